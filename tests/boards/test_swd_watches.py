"""Holds the accesses that the SWD driver reports against those that the simulator makes."""

import random
from collections import Counter

import pytest

from tests.boards.swd.rig import Option, Port, accesses_of
from tests.device import Device
from tests.effort import seeds
from tests.random_firmware import random_program
from tests.toolchain import build_cortex_m
from wringerx.native import lib

READ, WRITE = lib.WX_ACCESS_READ, lib.WX_ACCESS_WRITE
START_TICKS = "((volatile int *)0xe000e010)[1] = 499; ((volatile int *)0xe000e010)[0] = 7;"
HANDLER = "void SysTick_Handler(void) { g0++; r0.tag = 1; }"


def overlaps(a, b):
    return a[2] & b[2] and a[0] < b[0] + b[1] and b[0] < a[0] + a[1]


class Twin:
    """The same firmware on a bare simulator, which follows the one behind the wires."""

    def __init__(self, port):
        self.port, self.device = port, Device(port.code.firmware)
        self.device.watch_everything()
        self.start = port.true_clock()[1]

    def catch_up(self, ranges):
        """Each (pc, access) since the last call that touched one of the ranges."""
        device, found = self.device, []
        while device.stop.clock.cycles < (cycles := self.port.true_clock()[1] - self.start):
            device.run(cycles=cycles - device.stop.clock.cycles)
            touching = [a for a in accesses_of(device.stop) if any(overlaps(a, r) for r in ranges)]
            found += [(device.stop.last_pc, access) for access in touching]
        assert device.pc == self.port.pc
        return found


def judge(halt, truth, ranges):
    reported = accesses_of(halt)
    if not halt.is_vague:
        assert reported == [access for _, access in truth]
        assert not truth or halt.reason == lib.WX_HALT_STEPPED or halt.last_pc == truth[-1][0]
        return "exact" if truth else "none"
    for _, (address, size, kind) in truth:
        for byte in ((at, 1, kind) for at in range(address, address + size)):
            if any(overlaps(byte, wanted) for wanted in ranges):
                assert any(overlaps(byte, access) for access in reported)
    assert halt.last_pc in (lib.WX_UNKNOWN_PC, *(pc for pc, _ in truth)) or not truth
    return "vague"


def follow(port, ranges, halts, how=lib.WX_GO_FREELY, twin=None):
    twin, verdicts = twin or Twin(port), Counter()
    port.arm([], ranges)
    for _ in range(halts):
        halt = port.go(how, 100_000)
        verdicts[judge(halt, twin.catch_up(ranges), ranges)] += 1
    return verdicts


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize(
    ("core", "level"), [("cortex-m4", "-O2"), ("cortex-m3", "-Os"), ("cortex-m0plus", "-O1")]
)
def test_no_access_of_a_random_program_is_lost_or_invented(tmp_path, core, level, seed):
    chance = random.Random(f"{core} {seed}")
    source = random_program(chance, computed_goto=True)
    main = "for (int i = 0; i < 8; i++) { f0"
    assert main in source
    source = source.replace(main, f"{START_TICKS} for (;;) {{ f0") + HANDLER
    flags = (level, "-DNV=", "-DNV_BARRIER()=")
    port = Port(build_cortex_m(tmp_path, source, *flags, core=core), 0, seed)
    twin, verdicts = Twin(port), Counter()
    port.run_to("main")
    twin.catch_up([])
    variables = [v for v in port.code.firmware.variables() if v.address >> 28 == 2]
    for how in (lib.WX_GO_FREELY,) * 3 + (lib.WX_GO_STEP,):
        count = chance.randint(2, port.probe.capabilities.watch_comparators)
        ranges = [
            (v.address, v.type.size, chance.choice([WRITE, WRITE, READ, READ | WRITE]))
            for v in chance.sample(variables, count)
        ]
        verdicts += follow(port, ranges, 60, how, twin)
    assert verdicts["exact"]


def port_for(folder, body, options=Option.LATE_WATCHES, more=""):
    """`body` is assembly, with r0 at `words`."""
    text = "\\n".join(["ldr r0, =words", *body.split(";"), "b .", ".ltorg"])
    source = f"""
        __attribute__((aligned(64))) unsigned words[16];
        __attribute__((naked)) int main(void) {{ __asm__("{text}"); }}
        {more}
    """
    port = Port(build_cortex_m(folder, source), options)
    twin = Twin(port)
    port.run_to("main")
    twin.catch_up([])
    return port, twin, port.address("words")


# Each leads to the second of two stores.
CASES = "1: str r1, [r0]; 2: str r1, [r0, #4]; nop; nop"
COMPUTED_JUMPS = [
    "0: tbb [pc, r2]; .byte (2f - 0b - 4) / 2, (1f - 0b - 4) / 2; nop; nop",
    "0: tbh [pc, r2, lsl #1]; .short (2f - 0b - 4) / 2, (1f - 0b - 4) / 2; nop; nop",
    "adr r3, 0f; ldr pc, [r3, r2, lsl #2]; .align 2; 0: .word 2f + 1, 1f + 1; nop; nop",
    ".align 2; add r2, pc; ldrb r2, [r2, #4]; lsls r2, #1; 0: add pc, r2;"
    " .byte (2f - 0b - 4) / 2, (1f - 0b - 4) / 2; nop; nop",
    "ldr r3, =2f + 1; bx r3; nop; nop",
    "ldr r3, =2f; mov pc, r3; nop; nop",
]


@pytest.mark.parametrize("jump", COMPUTED_JUMPS)
def test_a_case_that_is_fallen_into_does_not_take_on_the_store_before_it(tmp_path, jump):
    port, twin, words = port_for(tmp_path, f"movs r2, #0; {jump}; {CASES}", Option.PROMPT_WATCHES)
    assert follow(port, [(words, 16, WRITE)], 1, twin=twin) == {"vague": 1}


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("nop; str r1, [r0, #4]; nop; nop", "exact"),
        ("nop; strd r1, r2, [r0], #8; adds r0, #4; strb r1, [r0, #-2]!; nop", "exact"),
        ("nop; stm r0!, {r1-r3}; cmp r1, r1; nop", "exact"),
        ("nop; vstr d0, [r0, #8]; nop; nop", "exact"),
        # The halt comes after a jump, with another store just before where it has led.
        ("nop; str r1, [r0]; b 1f; b .; 1: nop; nop", "exact"),
        ("b 2f; nop; nop; str r1, [r0, #4]; 1: nop; b .; 2: str r1, [r0]; b 1b", "vague"),
        # The address is lost, or it is not known whether the second store has run.
        ("nop; str r1, [r0]; movs r0, #0; nop", "vague"),
        ("cmp r0, #0; str r1, [r0]; it eq; streq r1, [r0, #4]", "vague"),
        ("cmp r0, #0; it ne; strne r1, [r0, #4]; nop; nop", "exact"),
        # Into a function, and out of one.
        ("nop; str r1, [r0]; bl 1f; b .; 1: nop", "exact"),
        ("bl 1f; str r1, [r0, #4]; b .; 1: str r1, [r0]; bx lr", "vague"),
    ],
)
def test_a_late_halt_is_traced_back_or_called_vague(tmp_path, body, verdict):
    port, twin, words = port_for(tmp_path, body)
    assert follow(port, [(words, 16, WRITE)], 1, twin=twin) == {verdict: 1}


def test_stores_beside_the_range_are_left_out(tmp_path):
    """Four ranges leave no comparator to make a block fit better."""
    body = "; nop; nop; nop; ".join(["nop", *(f"strb r1, [r0, #{n}]" for n in range(8)), "nop"])
    port, twin, words = port_for(tmp_path, body)
    ranges = [(words + 3, 2, WRITE), *((words + 32 + 4 * n, 4, WRITE) for n in range(3))]
    assert follow(port, ranges, 8, twin=twin) == {"exact": 2, "none": 6}


def test_spare_comparators_make_the_blocks_fit(tmp_path):
    body = "strb r1, [r0, #2]; strb r1, [r0, #15]; nop; nop; strb r1, [r0, #14]; nop; nop"
    port, _, words = port_for(tmp_path, body, Option.PROMPT_WATCHES)
    port.arm([], [(words + 4, 11, WRITE)])
    assert accesses_of(port.go()) == [(words + 14, 1, WRITE)]


@pytest.mark.parametrize(
    ("gap", "sleeps"), [("wfi", True), ("nop; wfi", True), ("b 1f; wfi", False)]
)
def test_a_late_halt_does_not_cut_a_sleep_short(tmp_path, gap, sleeps):
    body = f"nop; nop; str r1, [r0]; {gap}; 1: nop; nop; nop; str r1, [r0, #4]"
    port, _, words = port_for(tmp_path, body)
    port.arm([], [(words, 8, WRITE)])
    first, second = port.go(), port.go()
    assert first.access_count and first.is_asleep == second.is_asleep == sleeps
    assert bool(second.access_count) != sleeps


def test_a_handlers_store_is_not_taken_for_one_that_it_interrupted(tmp_path):
    ticks = "ldr r2, =0xe000e010; movs r3, #97; str r3, [r2, #4]; movs r3, #7; str r3, [r2]"
    handler = """__attribute__((naked)) void SysTick_Handler(void) {
        __asm__("nop; nop; nop; str r1, [r0, #4]; bx lr");
    }"""
    body = f"{ticks}; 1: nop; nop; nop; str r1, [r0]; nop; nop; nop; nop; b 1b"
    port, twin, words = port_for(tmp_path, body, 0, handler)
    verdicts = follow(port, [(words, 8, WRITE)], 300, twin=twin)
    assert verdicts["exact"] > verdicts["vague"] > 0
