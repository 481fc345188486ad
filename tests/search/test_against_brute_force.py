"""Hunts in generated programs, against a bare simulator that fails at every instruction."""

import random
from collections import Counter

import pytest

from tests.effort import crossed, seeds
from tests.scripts import session
from tests.search.hunts import FAMILIES, LASTING, LASTING_BYTES, build, hunt, points_by_name
from tests.sim.board import BREAKPOINT, CRASH, LIMIT, NEVER, Board, Program
from wringerx.native import ffi

PHASE, A, B, LOG, FLAG, TRIES = (f"kept[{index}]" for index in range(6))

# Each is the body of a phase, and what a boot does first to recover from a failure in it.
CORRECT = [
    (f"{A} = ({B} + {{n}}) & 7;", ""),
    (f"{B} = ({A} ^ {{n}}) & 7;", ""),
    (f"{B} = {{n}}; {B} = ({B} + {A}) & 7;", ""),
    (
        f"{LOG} = {A}; {FLAG} = {{k}}; {A} = ({A} + {{n}}) & 7;",
        f"if ({FLAG} == {{k}} && {PHASE} == {{k}}) {A} = {LOG};",
    ),
]
BREAK_AT_ONE = [
    (f"{A} = ({A} + {{n}}) & 7;", ""),
    (f"{FLAG} = {{k}}; {FLAG} = 9;", f"while ({FLAG} == {{k}}) {{{{}}}}"),
    (f"{FLAG} = {{k}}; {FLAG} = 9;", f"while ({FLAG} == {{k}}) {LOG} = !{LOG};"),
    (f"{FLAG} = {{k}}; {B} = {{n}}; {FLAG} = 9;", f"if ({FLAG} == {{k}}) nowhere();"),
]
BREAK_AT_TWO = [
    (
        f"{LOG} = {A}; {FLAG} = {{k}}; {A} = ({A} + {{n}}) & 7;",
        f"if ({FLAG} == {{k}} && {PHASE} == {{k}}) {{{{ {FLAG} = 9; {A} = {LOG}; }}}}",
    ),
    (f"{TRIES} = ({TRIES} + 1) & 7; if ({TRIES} == 3) nowhere(); {B} = {{n}}; {TRIES} = 0;", ""),
]
NOWHERE = {"msp430": 0x3000, "cortex-m0plus": 0x1000_0001, "avr": 0x3000}


def generate(seed, family):
    rng = random.Random(seed)
    phases = [rng.choice(CORRECT) for _ in range(3)]
    if flawed := [None, BREAK_AT_ONE, BREAK_AT_TWO][seed % 3]:
        phases[rng.randrange(len(phases))] = flawed[seed // 3 % len(flawed)]
    numbered = [(k, rng.randrange(1, 8), *phase) for k, phase in enumerate(phases, start=1)]
    recovery = "\n".join(first.format(k=k) for k, _, _, first in numbered)
    work = "\n".join(
        f"if ({PHASE} == {k}) {{ {body.format(k=k, n=n)} {PHASE} = {k + 1}; }}"
        for k, n, body, _ in numbered
    )
    return f"""
    #define nowhere ((void (*)(void)){NOWHERE[family]})
    int main(void) {{
        if ({PHASE} == 0xff) {{ {A} = 1; {B} = 2; {TRIES} = 0; {PHASE} = 1; }}
        {recovery}
        {work}
        done();
    }}"""


class BruteForce:
    """It knows nothing of the probe, of fingerprints or of which stores change memory."""

    def __init__(self, family, flags):
        self.address = LASTING[family][1]
        self.board = board = Board(chip=session(**flags).code.chip)
        board.flash(Program.load(flags["elf"]))
        board.break_at(board["done"] & ~1)
        self._request, self._stop = ffi.new("wx_run *"), ffi.new("wx_stop *")
        self.flashed = self.memory()
        self.limit, self.steady = 10_000, None
        self.steady = self.play(self.flashed)[1][1:3]

    def memory(self):
        return self.board.read(self.address, LASTING_BYTES)

    def _run(self, instructions):
        request, stop, board = self._request, self._stop, self.board
        request.until = (stop.clock.instructions + instructions, NEVER, NEVER)
        board.call("run", request, stop)
        return stop.reason

    def play(self, memory, instructions=None):
        """A boot with this memory: how it ends, what it leaves, and after how many instructions."""
        self.board.power(False)
        self.board.write(self.address, memory)
        self.board.power(True)
        start = self._stop.clock.instructions
        reason = self._run(self.limit if instructions is None else instructions)
        left = self.memory()
        name = {CRASH: "crash", LIMIT: "hang"}.get(reason)
        if reason == BREAKPOINT and self.steady not in (None, left[1:3]):
            name = "wrong-result"
        return name, left, self._stop.clock.instructions - start

    def failures_in(self, memory):
        """What a failure leaves, at each instruction of a boot that ends well."""
        length = self.play(memory)[2]
        return [self.play(memory, count)[1] for count in range(length + 1)]


# In this order each family gets correct programs, and ones that break at one and at two failures.
SEEDS = sorted(seeds(14), key=lambda seed: seed % 3)


@pytest.mark.parametrize(("family", "seed"), crossed(FAMILIES, SEEDS))
def test_a_hunt_finds_what_brute_force_does(tmp_path, family, seed):
    flags = build(tmp_path, family, generate(seed, family), ("-Os", "-O1")[seed % 2])
    oracle = BruteForce(family, flags)
    once = oracle.failures_in(oracle.flashed)
    at_one = Counter(oracle.play(memory)[0] for memory in once)
    survivors = [memory for memory in once if oracle.play(memory)[0] is None]
    twice = [later for memory in survivors for later in oracle.failures_in(memory)]
    at_two = {oracle.play(memory)[0] for memory in twice if memory not in once} - {None}
    del at_one[None]

    script = f"(on finish (output (peek {oracle.address + 1} 'u8) (peek {oracle.address + 2} 'u8)))"
    first = hunt(script, **flags, all=True, depth=1, replays_in=tmp_path)
    assert points_by_name(first) == at_one
    assert first.states == 1 + len(set(once))

    second = hunt(script, **flags, all=True, depth=2, jobs=1 + seed % 3, replays_in=tmp_path)
    assert {f.violation.name for f in second.findings if len(f.strikes) == 2} == at_two
    assert second.states == 1 + len({*once, *twice})

    whole = hunt(script, **flags, replays_in=tmp_path)
    fewest = 1 if at_one else 2 if at_two else None
    assert (whole.verdict, fewest and whole.depth) == (
        "violated" if fewest else "exhausted",
        fewest,
    )
    assert fewest == [None, 1, 2][seed % 3] or (fewest is None and seed % 3)


def test_the_generated_programs_have_every_kind_of_bug(tmp_path):
    found = set()
    for seed in SEEDS:
        flags = build(tmp_path, "msp430", generate(seed, "msp430"))
        result = hunt("(on finish (output (peek #x1801 'u16)))", **flags)
        found |= {(finding.violation.name, result.depth) for finding in result.findings}
        found.add(result.verdict)
    kinds = {("wrong-result", 1), ("hang", 1), ("crash", 1), ("wrong-result", 2), ("crash", 2)}
    assert found == {"exhausted", "violated", *kinds}
