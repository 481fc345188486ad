"""Triggers and invariants on random programs, held against stepping the bare simulator."""

import random
from dataclasses import dataclass, field

import pytest

from tests.device import Device, chip_of
from tests.effort import crossed, seeds
from tests.firmware.compilers import compiler
from tests.random_firmware import random_program
from tests.scripts import outputs, run
from wringerx.firmware import Firmware
from wringerx.native import lib

WORDS = ("g0", "g1", "g2", "g3")
FUNCTIONS = ("f0", "f1", "f3", "draw")
TOOLS = ("msp430 -O0", "msp430 -Os", "cortex-m4 -O2", "cortex-m0plus-gcc -Os", "cortex-m3-gcc -O2")


@dataclass
class Truth:
    events: list = field(default_factory=list)  # [what, name, cycle]
    states: list = field(default_factory=list)  # (cycle, values), from `main` on, at each change


def observe(elf):
    device, truth = Device(elf), Truth()
    firmware = device.firmware
    address = {name: firmware.lookup(name).address for name in (*WORDS, *FUNCTIONS, "main", "done")}
    functions = {address[name]: name for name in FUNCTIONS}
    device.watch_everything()

    def values():
        words = {name: int.from_bytes(device.value(name), "little") for name in (*WORDS, "stray")}
        return words | {
            "table": device.value("table"),
            "*stray": int.from_bytes(device.read(words["stray"], 2), "little")
            if truth.states
            else 0,
        }

    pc, before, calls = device.pc, values(), []
    while pc != address["done"]:
        if pc == address["main"]:
            truth.states.append(None)
            truth.states[0] = (device.stop.clock.cycles, values())
        if pc in functions:
            truth.events.append(["call", functions[pc], device.stop.clock.cycles])
        code, sp = int.from_bytes(device.read(pc, 4), "little"), device.register(device.family.sp)
        device.run(instructions=1)
        cycle, after = device.stop.clock.cycles, values()
        for access in device.stop.accesses[0 : device.stop.access_count]:
            what = "write" if access.kind == lib.WX_ACCESS_WRITE else "read"
            truth.events += (
                [what, name, cycle]
                for name in WORDS
                if -2 < address[name] - access.address < access.size
            )
        truth.events += (["change", name, cycle] for name in WORDS if after[name] != before[name])
        while calls and calls[-1][:2] == (device.pc, device.register(device.family.sp)):
            truth.events.append(["return", calls.pop()[2], cycle])
        if entered := functions.get(device.pc):
            assert device.family.is_call(code)
            calls.append((device.family.resume(device), sp, entered))
        if truth.states and after != before:
            truth.states.append((cycle, after))
        pc, before = device.stop.pc, after
    return truth


@pytest.fixture(
    scope="module",
    params=crossed(seeds(2), TOOLS),
    ids=str,
)
def program(request, tmp_path_factory):
    seed, tool = request.param
    source = random_program(random.Random(seed), computed_goto=seed % 2, rounds=3).replace(
        "\nvoid f", "\n__attribute__((noinline)) void f"
    )
    elf = compiler(tool).build(
        tmp_path_factory.mktemp("random"), source, "-fno-optimize-sibling-calls"
    )
    return elf, observe(elf)


# The chip's own comparators, then too few for patches, so that the plan has to poll.
@pytest.fixture(params=["unrestricted", "like hardware", "polling"])
def target(request, tmp_path, program):
    if request.param != "polling":
        return {"until": "done", "like_hardware": request.param == "like hardware"}
    name = chip_of(Firmware.load(program[0])).name
    debug = "[debug]\ncomparators = 0\nwatch_comparators = 0"
    (chip := tmp_path / "poor.toml").write_text(f'extends = "{name}"\n{debug}')
    return {"until": "done", "like_hardware": True, "chip": chip}


def test_every_access_call_and_return_fires_at_its_cycle(program, target):
    elf, truth = program
    wanted = [(what, name) for what in ("read", "write", "change") for name in WORDS]
    wanted += [(what, name) for what in ("call", "return") for name in FUNCTIONS]
    script = " ".join(
        f"(on ({what} {name}) (output (list '{what} '{name} (cycles))))" for what, name in wanted
    )

    # Cortex-M's start-up code copies a byte at a time, and a torn word's `change` waits.
    def compared(events):
        return sorted(e for e in events if e[0] != "change" or e[2] >= truth.states[0][0])

    assert compared(outputs(script, elf=elf, **target)) == compared(truth.events)


INVARIANTS = {
    "(< (modulo (+ g0 g1 g3) 16) 15)": lambda v: (v["g0"] + v["g1"] + v["g3"]) % 16 < 15,
    "(< (modulo stray[0] 8) 7)": lambda v: v["*stray"] % 8 < 7,
    "(< (modulo (sum) 4) 3)": lambda v: (v["g2"] + v["g0"]) % 4 < 3,
    "(every (lambda (f) (even? (f))) (list (lambda () g0)))": lambda v: v["g0"] % 2 == 0,
}


@pytest.mark.sparse
@pytest.mark.parametrize("test", INVARIANTS)
def test_an_invariant_fails_at_the_first_state_that_breaks_it(program, target, test):
    elf, truth = program
    outcome = run(f'(define (sum) (+ g2 g0)) (invariant "holds" {test})', elf=elf, **target)
    broken = [cycle for cycle, values in truth.states if not INVARIANTS[test](values)]
    assert [violation.cycle for violation in outcome.violations] == broken[:1]
