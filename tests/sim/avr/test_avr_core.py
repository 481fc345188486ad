"""What simavr cannot vouch for: interrupts, stops, crashes, and guests that run wild."""

from random import Random

import pytest

from tests.effort import seeds
from tests.sim.avr.mega import CHIPS, DATA, PC, SP, SR, Mega, X, Z
from tests.sim.board import ACCESS, CRASH, IDLE, LIMIT, RESET, UNSUPPORTED
from wringerx.isa import isa_for
from wringerx.native import lib

COUNTING_HANDLER = "rjmp end; .global __vector_1; __vector_1: mov r21, r20; reti"


def raise_first_vector(board):
    assert board.call("input", lib.WX_INPUT_INTERRUPT, 1, 0)


@pytest.mark.parametrize("enable", ["sei", "out SREG, r16", "sts SREG + 0x20, r16"])
def test_one_instruction_runs_after_interrupts_are_enabled(enable):
    board = Mega.assembled(
        f"ldi r16, 0x80; clr r20; {enable}; inc r20; inc r20; {COUNTING_HANDLER}"
    )
    raise_first_vector(board)
    board.run()
    assert (board.register(21), board.register(20)) == (1, 2)


def test_the_delay_holds_when_the_interrupt_comes_just_after_sei():
    board = Mega.assembled(f"clr r20; sei; inc r20; inc r20; {COUNTING_HANDLER}")
    board.run(instructions=2)
    raise_first_vector(board)
    board.run()
    assert board.register(21) == 1


def test_one_instruction_runs_between_two_interrupts():
    board = Mega.assembled(
        "clr r20; sbi EECR, EERIE; sei; inc r20; inc r20; inc r20;"
        ".global EE_READY_vect; EE_READY_vect: reti"
    )
    seen = []
    board.break_at("__vector_22")
    for n in range(3):
        board.run(resume=bool(n))
        seen.append(board.register(20))
    assert seen == [1, 2, 3]


@pytest.mark.parametrize(("wait", "cycles"), [("nop", 4), ("sleep", 8)])
def test_entry_pushes_the_word_address_high_byte_lowest(wait, cycles):
    board = Mega.assembled(f"ldi r16, 1; out SMCR, r16; sei; {wait}; back: {COUNTING_HANDLER}")
    start = board.run(instructions=4).clock.cycles
    raise_first_vector(board)
    stop = board.run(cycles=1)
    assert (stop.pc, stop.clock.cycles - start, board.register(SR) & 0x80) == (4, cycles, 0)
    assert board.read(DATA + board.register(SP) + 1, 2) == (board["back"] // 2).to_bytes(2, "big")


def test_registers_and_their_pairs_are_in_data_space():
    board = Mega.assembled(
        "ldi r16, 7; clr r27; ldi r26, 16; ld r17, X+; sts 31, r17; lds r18, 0x5d"
    )
    board.run()
    assert [board.register(n) for n in (17, X, 31)] == [7, 17, 7]
    assert board.register(18) == board.byte("SPL") == board.register(SP) & 0xFF
    board.set_register(Z, 0x1234)
    assert board.read(DATA + 30, 2) == b"\x34\x12"
    board.write(DATA + 31, b"\x56")
    assert board.register(Z) == 0x5634


def test_a_skip_follows_a_change_in_the_size_of_what_it_skips():
    board = Mega.assembled("clr r20; cpse r0, r0; victim: nop; inc r20")
    board.run()
    assert board.register(20) == 1
    board.write("victim", b"\x00\x90")  # lds
    board.set_register(PC, board["main"])
    board.run()
    assert board.register(20) == 0


def test_elpm_carries_into_rampz():
    board = Mega.assembled(
        "ser r30; ser r31; out RAMPZ, r1; elpm r16, Z+; elpm r17, Z", "atmega128"
    )
    board.write(0xFFFF, b"\x11\x22")
    board.run()
    assert (board.register(16), board.register(17), board.byte("RAMPZ")) == (0x11, 0x22, 1)


def test_a_jump_to_zero_resets_no_peripheral():
    board = Mega.assembled("sbic PORTB, 0; rjmp end; sbi PORTB, 0; jmp 0")
    stop = board.run()
    assert (stop.reason, stop.pc) == (IDLE, board["end"])


@pytest.mark.parametrize(
    ("opcode", "name"), [(0x95E8, "spm"), (0x9519, "eicall"), (0x95D8, "elpm")]
)
def test_an_instruction_that_is_not_simulated_has_a_name(opcode, name):
    board = Mega.assembled(f".word {opcode}")
    assert board.run()[:3] == (UNSUPPORTED, opcode, board["main"])
    assert isa_for(board.chip).unsupported_name(board.read("main", 4)) == name


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (".word 0xffff", lib.WX_CRASH_ILLEGAL_INSTRUCTION),
        ("jmp 0x4000", lib.WX_CRASH_FETCH_UNWRITTEN),
    ],
)
def test_what_is_no_code_is_a_crash(source, cause):
    assert Mega.assembled(source).run()[:2] == (CRASH, cause)


def test_a_store_is_recorded_alike_whether_or_not_it_is_watched():
    records = []
    for is_watched in (False, True):
        board = Mega.assembled("nop; store: sts 0x200, r1; nop")
        if is_watched:
            board.watch(DATA + 0x200, 1)
        assert board.run().reason == (ACCESS if is_watched else IDLE)
        records.append(board.last_write(DATA + 0x200, 1))
    assert records[0] == records[1]
    assert records[0].pc == board["store"]


def run_wild(board, cycles, stride):
    """Passes over whatever cannot run."""
    while (now := board.clock.cycles) < cycles:
        stop = board.run_until(cycles=min(cycles, now + stride()))
        assert stop.reason in (LIMIT, ACCESS, RESET, CRASH, UNSUPPORTED)
        if stop.reason in (CRASH, UNSUPPORTED):
            board.call("skip")


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("chip", CHIPS)
def test_random_bytes_run_alike_however_they_are_stopped_watched_or_restored(chip, seed):
    chance, plain, disturbed = Random(seed), Mega(chip), Mega(chip)
    code = chance.randbytes(plain.chip.regions[0].size)
    disturbed.watch(DATA, 0x10000)
    for board in (plain, disturbed):
        board.write(0, code)
        board.power(True)
    for turn in range(1, 25):
        pc, sp, settings = chance.getrandbits(17), chance.getrandbits(16), chance.randbytes(0xE0)
        for board in (plain, disturbed):
            board.reboot()
            board.write(DATA + 0x20, settings)
            board.set_register(PC, pc)
            board.set_register(SP, sp)
        run_wild(plain, turn * 1500, lambda: 1500)
        run_wild(disturbed, turn * 1500, lambda: disturbed.fingerprint() % 40 + 1)
        assert (plain.clock, plain.fingerprint()) == (disturbed.clock, disturbed.fingerprint())
        disturbed.simulator.restore(plain.simulator.save())
