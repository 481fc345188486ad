"""Cycles that the CPU waits for FRAM, whose cache has two sets of two 64-bit lines."""

import pytest

from tests.sim.board import ACCESS, PC, RAM, READ, SP, WRITE, Board
from tests.sim.random_code import CODE, DATA, random_program

TABLE = 0x9000
SET_UP = "mov #0xa500 + {} * 16, &FRCTL0"


def waits(source, count=1):
    """The cycles that `count` wait states add to `source`, which starts a line of the cache."""
    cycles = []
    for setting in (0, count):
        board = Board.at_main(f"{SET_UP.format(setting)}\n jmp 1f\n .balign 16\n1: first: {source}")
        start = board.run_to("first").clock.cycles
        cycles.append(board.run_to("end").clock.cycles - start)
    return cycles[1] - cycles[0]


def waits_from_ram(addresses, opcode):
    """The same for `opcode` on each address, in code that does not go through the cache itself."""
    words = [word for address in addresses for word in (opcode, address)]
    code = b"".join(word.to_bytes(2, "little") for word in words)
    cycles = []
    for setting in (0, 1):
        board = Board.at_main(SET_UP.format(setting))
        start = board.run_to("end").clock.cycles
        board.write(RAM.start, code)
        board.set_register(PC, RAM.start)
        cycles.append(board.run(instructions=len(addresses)).clock.cycles - start)
    return cycles[1] - cycles[0]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_straight_code_waits_once_in_four_words(count):
    assert waits(".rept 40\n nop\n .endr", count) == 10 * count


def test_a_loop_waits_only_the_first_time_if_it_fits_the_cache():
    loop = "mov #50, r4\n nop\n nop\n2: .rept {}\n nop\n .endr\n dec r4\n jne 2b"
    assert waits(loop.format(14)) == 1 + 4
    assert waits(loop.format(22)) == 1 + 6 * 50


@pytest.mark.parametrize(
    ("offsets", "misses"),
    [
        pytest.param([0, 2, 4, 6], 1, id="one line"),
        pytest.param([0, 8, 16, 24] * 3, 4, id="four lines fit"),
        pytest.param([0, 16, 32] * 3, 9, id="three lines of one set do not"),
        pytest.param([0, 16, 0, 32, 0, 16], 4, id="the least recent goes"),
    ],
)
def test_reads_wait_when_they_miss(offsets, misses):
    assert waits_from_ram([TABLE + offset for offset in offsets], 0x4214) == misses  # mov &x, r4


def test_every_write_to_fram_waits_and_none_to_ram():
    assert waits_from_ram([TABLE] * 5, 0x4482) == 5  # mov r4, &x
    assert waits_from_ram([RAM.start + 0x100] * 5, 0x4482) == 0


def test_a_jump_to_itself_waits_once_for_wait_states_that_are_poked():
    board = Board.at_main("nop")
    board.run_to("end")
    start = board.run_until(board.clock.instructions + 3).clock
    board.set_word(board.simulator.chip.registers["FRCTL0"].address, 0xA530)
    assert board.run_until(start.instructions + 10).clock.cycles - start.cycles == 10 * 2 + 3


def test_the_cycles_are_the_same_however_the_run_is_cut_up():
    board = Board.at_main(SET_UP.format(2))
    board.run_to("end")
    board.write(CODE, random_program(1, blocks=500))
    board.set_register(PC, CODE)
    board.set_register(SP, DATA[1].start + 0x20)
    start, end = board.simulator.save(), board.clock.instructions + 700
    board.run_until(instructions=end)
    whole = board.simulator.save()

    board.simulator.restore(start)
    while board.clock.instructions < end:
        board.run_until(end, board.clock.cycles + 7)
    assert board.simulator.save() == whole

    board.simulator.restore(start)
    board.watch(0, 0x10000, READ | WRITE)
    while board.run_until(instructions=end).reason == ACCESS:
        pass
    assert board.simulator.save() == whole
