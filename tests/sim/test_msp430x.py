"""The MSP430X gives the GNU simulator's results, but where TI's manual is against them."""

import random
from pathlib import Path

import pytest

from tests.effort import scaled
from tests.sim.board import (
    ACCESS,
    CHIP,
    CLASSIC,
    GIE,
    IDLE,
    PC,
    READ,
    SP,
    SR,
    WRITE,
    Board,
    C,
    N,
    V,
)
from tests.sim.extended_cases import Bench, Case, random_case

# Made by `random_case`, with the results of the simulator in GDB 13.
RECORDED = Path(__file__).with_name("extended_cases.txt").read_text(encoding="ascii").splitlines()
FAR, DATA, STACK = 0x10100, 0x12000, 0x2000

# The words; registers and words of memory before; those that matter after.
# They follow SLAU445I, or what others have seen on a chip where it is silent.
BY_THE_MANUAL = {
    "suba sets V": ([0x00B4, 1], {4: 0x80000}, {4: 0x7FFFF, SR: V | C}),
    "rrcx clears V": ([0x1800, 0x1044], {4: 2, SR: C | V}, {4: 0x80001, SR: N}),
    "sxt fills 20 bits": ([0x1184], {4: 0x1280}, {4: 0xFFF80, SR: N | C}),
    "sxtx.a in memory": ([0x1800, 0x11A4], {4: DATA, DATA: 0x80}, {DATA: 0xFF80, DATA + 2: 0xF}),
    "sxtx in memory": ([0x1840, 0x11A4], {4: DATA, DATA: 0x80, DATA + 2: 7}, {DATA + 2: 7}),
    "swpbx.a keeps the top": ([0x1800, 0x1084], {4: 0x51234}, {4: 0x53412}),
    "swpbx clears the top": ([0x1840, 0x1084], {4: 0x51234}, {4: 0x3412}),
    "daddx.a has five digits": ([0x1800, 0xA544], {4: 0x99999, 5: 2}, {4: 1, SR: C}),
    "ZC holds for every turn": ([0x1941, 0x6504], {4: 0xFFFF, 5: 2, SR: C}, {4: 3, SR: 0}),
    "one operand's page": ([0x1841, 0x1112, 0x2000], {DATA: 6}, {DATA: 3}),
    "pushx.a of a constant": ([0x1805, 0x1270, 0x1234], {}, {STACK - 4: 0x1234, STACK - 2: 5}),
    "one operand is stepped once": ([0x1840, 0x1134], {4: DATA, DATA: 6}, {4: DATA + 2, DATA: 3}),
    "popx.b keeps SP even": ([0x1840, 0x4174], {STACK: 0x1234}, {4: 0x34, SP: STACK + 2}),
    "repeated pushx": ([0x1841, 0x1205], {5: 9}, {STACK - 2: 9, STACK - 4: 9, SP: STACK - 4}),
    "pushx reads before SP moves": ([0x1840, 0x1221], {STACK: 9}, {STACK - 2: 9}),
    "symbolic mode looks back": ([0x4014, 0xFF7E], {FAR - 0x80: 9}, {4: 9}),
    "mova, symbolic": ([0x0034, 0x1EFE], {DATA: 9, DATA + 2: 0xFFF3}, {4: 0x30009}),
    "calla, symbolic": ([0x1390, 0x1EFE], {DATA: 0x3000, DATA + 2: 1}, {PC: 0x13000}),
    "calla's index is signed": (
        [0x1354, 0xFFFC],
        {4: DATA + 4, DATA: 8, DATA + 2: 1},
        {PC: 0x10008},
    ),
    "a plain index wraps": ([0x4415, 0x3000], {4: 0xF000, 0x2000: 9, DATA: 7}, {5: 9}),
    "mova's index does not": ([0x0435, 0x3000], {4: 0xF000, DATA: 7, DATA + 2: 0}, {5: 7}),
    "call clears the page": ([0x1284], {4: 0x15000}, {PC: 0x5000, STACK - 2: 0x0102}),
    "reti restores the page": ([0x1300], {STACK: 0x1000 | V, STACK + 2: 8}, {PC: 0x10008, SR: V}),
    "clra": ([0x03C4], {4: 10}, {4: 0}),
    "tsta": ([0x03D4], {4: 2}, {SR: C}),
    "incda": ([0x03E4], {4: 10}, {4: 12}),
    "decda": ([0x03F4], {4: 10}, {4: 8}),
    "suba takes SR for 4": ([0x02F4], {4: 10}, {4: 6}),
    "popm drops SP": ([0x1711], {STACK: 0x2200, STACK + 2: V}, {SP: STACK + 4, SR: V}),
    "popm reaches SR": ([0x1722], {STACK: V, STACK + 2: 5, STACK + 4: 6}, {SR: V, 3: 0, 4: 6}),
}


def encoded(words):
    return b"".join(word.to_bytes(2, "little") for word in words)


@pytest.fixture(scope="module")
def bench():
    return Bench()


@pytest.mark.parametrize("interpreted", [False, True])
def test_recorded_cases_give_the_results_of_the_gnu_simulator(bench, interpreted):
    assert len(RECORDED) > 500
    for line in RECORDED:
        case = Case.of_line(line)
        assert bench.run(case, interpreted=interpreted) == line, case.instruction.text


def test_the_fast_handlers_agree_with_the_interpreter(bench):
    chance = random.Random(1)
    for _ in range(scaled(2000)):
        case = random_case(chance)
        assert bench.run(case, interpreted=False) == bench.run(case, interpreted=True)


@pytest.mark.parametrize("name", BY_THE_MANUAL)
def test_the_manual_decides_where_the_gnu_simulator_differs_or_is_silent(name):
    words, before, after = BY_THE_MANUAL[name]
    board = Board.at_main("")
    board.write(FAR, encoded(words))
    for place, value in ({PC: FAR, SP: STACK, SR: 0} | before).items():
        (board.set_register if place < 16 else board.set_word)(place, value)
    board.run(instructions=1)
    assert {at: board.register(at) if at < 16 else board.word(at) for at in after} == after


def test_an_interrupt_stacks_the_page_with_sr_and_returns_to_it():
    board = Board.at_main("""
        mov     #WDTPW+WDTTMSEL+WDTCNTCL+BY_64, &WDTCTL
        bis     #1, &SFRIE1
        mov     #GIE, sr
        .short  0x0180, 0x0100  ; bra #0x10100
on_timer:
        reti
    """)
    board.write(FAR, encoded([0x3FFF]))
    board.run_to("on_timer")
    assert board.read(board.register(SP), 4) == encoded([0x1000 | GIE, 0x0100])
    assert board.run(instructions=1).pc == FAR


def test_all_that_pushm_stores_is_one_access_to_a_watchpoint():
    board = Board.at_main(".short 0x14bf")  # pushm.a #12, r15
    board.set_register(SP, STACK)
    board.watch(STACK - 0x100, 0x100, READ | WRITE)
    stop = board.run()
    assert (stop.reason, stop.accesses) == (ACCESS, [(WRITE, STACK - 48, 48)])


def test_a_far_jump_to_itself_is_idle():
    board = Board.at_main("")
    board.write(FAR, encoded([0x0180, FAR & 0xFFFF]))
    board.set_register(PC, FAR)
    assert board.run()[:3:2] == (IDLE, FAR)


@pytest.mark.parametrize(
    ("chip", "pointer", "sign"), [(CLASSIC, 0, 0xFF80), (CHIP, 0x10000, 0xFFF80)]
)
def test_only_the_msp430x_carries_a_register_past_16_bits(chip, pointer, sign):
    board = Board.at_main("mov #0xfffe, r4\n mov @r4+, r6\n mov #0x80, r5\n sxt r5", chip=chip)
    board.run()
    assert (board.register(4), board.register(5)) == (pointer, sign)


@pytest.mark.parametrize(
    ("chip", "pushed"),
    [(CLASSIC, [1, 1, STACK - 6]), (CHIP, [1, 1, STACK - 4])],
    ids=["430", "430x"],
)
def test_push_indexes_the_lowered_sp_which_only_the_classic_cpu_also_pushes(chip, pushed):
    board = Board.at_main(".short 0x1211, 2, 0x1211, 2, 0x1201", chip=chip)  # 2(sp) twice, and sp
    board.set_register(SP, STACK)
    board.write(STACK, encoded([1, 2]))
    board.run()
    assert [board.word(STACK - depth) for depth in (2, 4, 6)] == pushed
