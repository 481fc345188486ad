"""Over Spy-Bi-Wire a device stops where the simulator does, for the same accesses."""

import random

import pytest

from tests.boards.sbw.rig import HALTS_LATE, Wired
from tests.effort import seeds
from tests.random_firmware import random_program
from tests.sim.board import (
    ACCESS,
    BREAKPOINT,
    FRAM,
    GIE,
    LIMIT,
    PC,
    READ,
    SR,
    WRITE,
    Board,
    Program,
    assemble,
)
from tests.sim.extended_cases import MEMORY, random_case
from tests.toolchain import build_msp430
from wringerx.native import lib

pytestmark = pytest.mark.slow

TICKING = "mov #WDTPW+WDTTMSEL+WDTCNTCL+BY_64, &WDTCTL\n mov #1, &SFRIE1\n"


def watched_bytes(stop, watches):
    return {
        (kind, byte)
        for kind, address, size in stop.accesses
        for byte in range(address, address + size)
        if any(kind & kinds and 0 <= byte - start < length for start, length, kinds in watches)
    }


def history(board, program, watches=(), breakpoints=(), end="end", slice=10**6):
    """Every stop up to `end`. A run is cut short after each `slice` of cycles."""
    board.flash(program)
    board.power(True)
    watches = [(board[place], size, kinds) for place, size, kinds in watches]
    assert all(board.watch(*watch) for watch in watches)
    assert all(board.break_at(place) for place in (*breakpoints, end))
    stops, resume = [], False
    while True:
        stop = board.run(cycles=slice, resume=resume, report_idle=False)
        assert stop.reason in (ACCESS, BREAKPOINT, LIMIT)
        assert stop.clock.cycles < 10**6
        assert not board.target.failure
        resume = stop.reason == BREAKPOINT
        if resume:
            stops.append((stop.pc, stop.clock.cycles))
        elif touched := watched_bytes(stop, watches):
            stops.append((stop.pc, stop.clock.cycles, touched))
        if resume and stop.pc == board[end]:
            return stops


def agree(program, *arguments, vague=0, **choices):
    """`vague` counts the accesses in doubt. None allows one."""
    wired = Wired()
    stops = history(wired, program, *arguments, **choices)
    assert stops == history(Board(), program, *arguments, **choices)
    assert wired.is_sound()
    assert wired.target.vague_accesses in ((0, 1) if vague is None else (vague,))
    return stops


def test_a_step_tells_the_accesses_of_any_instruction():
    chance, memory = random.Random(1), {"extra_nv": [range(FRAM.stop, len(MEMORY))]}
    boards = Board.at_main("", **memory), Wired.at_main("", **memory)
    everything = [(FRAM.start, len(MEMORY) - FRAM.start, READ | WRITE)]
    direct = boards[0], boards[1].behind
    for board, plain in zip(boards, direct, strict=True):
        plain.write(FRAM.start, MEMORY[FRAM.start :])
        board.watch(*everything[0])
    kinds = set()
    for _ in range(400):
        case, seen = random_case(chance), []
        if "{ pushx" in case.instruction.text and ".b" in case.instruction.text:
            continue  # the simulator tells only the first few of its stores
        if case.words[0] == 0x1300 or (case.words[0] >> 9 == 0xB and case.words[0] % 16 <= SR):
            continue  # what `reti` or `popm` loads into SR may put it to sleep
        for board, plain in zip(boards, direct, strict=True):
            plain.write(case.before[PC], case.code)
            for number, value in enumerate(case.before):
                board.set_register(number, value)
            board.call("skip")
            after = board.register(PC)
            board.set_register(PC, case.before[PC])
            stop = board.run_until(instructions=0, resume=True)
            seen.append((after, watched_bytes(stop, everything), board.registers()))
        assert seen[0] == seen[1], case.instruction.text
        kinds |= {kind for kind, _ in seen[0][1]}
    assert kinds == {READ, WRITE}
    assert boards[1].is_sound()


@pytest.mark.parametrize("seed", seeds())
def test_random_programs_under_random_triggers(seed, tmp_path):
    chance = random.Random(seed)
    source = random_program(chance, computed_goto=seed % 2, rounds=1)
    program = Program.load(build_msp430(tmp_path, source, "-fno-inline"))
    sizes = {"g0": 2, "g1": 2, "g3": 2, "table": 16, "r0": 14, "r2": 14, "entropy": 2}
    sizes = {name: size for name, size in sizes.items() if name in program.labels}
    count = 0
    for _ in range(2):
        watches = []
        for name in chance.sample(sorted(sizes), chance.randint(1, 3)):
            skipped = chance.randrange(sizes[name])
            size = chance.randint(1, sizes[name] - skipped)
            watches.append((program.labels[name] + skipped, size, WRITE))
        breakpoints = chance.sample(["f0", "f1", "f2", "f3", "put"], chance.randint(0, 2))
        count += len(agree(program, watches, breakpoints, end="done", vague=None))
    assert count > 2


STORES = """
        mov #a, r4
        mov #3, r5
1:      mov.b r5, 1(r4)
        add r5, &b
        rra @r4
        mov &a, &kept
        mov.b &a+1, r6
        mov r4, r7
        mov @r7+, r8
        mov @r7+, r8
        .word 0x1212, a     ; push &a
        mov @sp+, r9
        dec r5
        jnz 1b
"""


@pytest.mark.parametrize("kinds", [READ, WRITE, READ | WRITE])
@pytest.mark.parametrize("breakpoints", [[], ["main"]])
@pytest.mark.parametrize(("offset", "size"), [(0, 2), (0, 1), (1, 1), (1, 2)])
def test_a_part_of_a_word(kinds, breakpoints, offset, size):
    program = assemble(STORES)
    assert len(agree(program, [(program.labels["a"] + offset, size, kinds)], breakpoints)) > 3


def test_the_instruction_that_made_the_access_is_found():
    board = Wired.at_main("mov #a, r4\n nop\n store: mov #0x4584, 0(r4)\n nop")
    board.watch("a")
    stop = board.run()
    assert (stop.last_pc, stop.accesses) == (board["store"], [(WRITE, board["a"], 2)])


@pytest.mark.parametrize("source", ["mov #a, r4\n mov @r4, r4", "mov #end, &a\n br &a"])
def test_a_read_that_leaves_no_trace_of_its_address_is_vague(source):
    assert len(agree(assemble(f"{source}\n nop"), [("a", 2, READ)], vague=1)) == 2


@pytest.mark.parametrize("call", ["call &a", "mov &a, r4\n call r4", "mov #a, r4\n call @r4"])
def test_a_call_through_a_watched_pointer_reads_it_once(call):
    program = assemble(f"mov #callee, &a\n {call}\n jmp end\n nop\n callee: ret")
    assert len(agree(program, [("a", 2, READ)])) == 2
    assert len(agree(program, [("a", 2, READ)], ["callee"], vague=None)) == 3


@pytest.mark.parametrize(("loop", "is_vague"), [("jmp 1b", False), ("nop\n jmp 1b", True)])
def test_a_loop_after_a_store_does_not_repeat_it(loop, is_vague):
    board = Wired.at_main(f"mov #1, &a\n 1: {loop}")
    board.watch("a")
    assert [board.run(cycles=999).reason for _ in range(20)] == [ACCESS] + [LIMIT] * 19
    assert is_vague or not board.target.vague_accesses


def test_calls_and_interrupts_that_store_to_a_watched_stack():
    source = f"""{TICKING} mov #9, r5\n eint
        1: call #2f\n dec r5\n jnz 1b\n dint\n jmp end
        2: push r5\n pop r5\n ret
        on_timer: reti"""
    assert len(agree(assemble(source), [(0x23F0, 16, READ | WRITE)])) > 36


SOMETIMES = """
        mov #a, r4
        mov #200, r5
1:      bit #15, r5
        jnz joined
        {}
joined: dec r5
        jnz 1b
"""


@pytest.mark.parametrize("store", ["mov #1, &a", "bis #0, 0(r4)"])
def test_a_breakpoint_after_a_store_that_is_often_jumped_over(store):
    stops = agree(assemble(SOMETIMES.format(store)), [("a", 2, WRITE)], ["joined"])
    assert sum(len(stop) == 3 for stop in stops) == 1 + 12  # the start-up code clears it


@pytest.mark.parametrize("store", ["mov r5, &a", "inc 0(r4)"])
def test_a_run_that_is_cut_short_there_invents_no_store(store):
    program = assemble(SOMETIMES.format(store).replace("200", "3000").replace("15", "255"))
    assert len(agree(program, [("a", 2, WRITE)], slice=601)) == 2 + 11


@pytest.mark.parametrize(("access", "kinds"), [("mov #1, &a", WRITE), ("cmp #1, &a", READ)])
def test_a_run_that_is_cut_short_loses_no_access_that_leaves_memory_as_it_was(access, kinds):
    loop = f"mov #40, r5\n 1: mov r5, r6\n 2: inc &b\n dec r6\n jnz 2b\n {access}\n dec r5\n jnz 1b"
    program, watches = assemble(loop), [("a", 2, kinds)]
    stops = history(Wired(), program, watches, slice=521)
    assert stops == history(Board(), program, watches)
    assert len(stops) > 40


@pytest.mark.parametrize("breakpoints", [[], ["main"]])
def test_a_chip_that_halts_late_is_stepped_from_its_first_hit_on(breakpoints):
    program, board = assemble(SOMETIMES.format("inc &a")), Wired(HALTS_LATE)
    first, *stops = history(board, program, [("a", 2, WRITE)], breakpoints)
    expected, *rest = history(Board(), program, [("a", 2, WRITE)], breakpoints)
    assert (first[2], stops) == (expected[2], rest)
    assert board.target.vague_accesses == 1


def test_interrupts_and_sleep_leave_each_breakpoint_one_stop():
    source = f"""{TICKING} mov #9, r5
        asleep: bis #GIE+CPUOFF, sr
        woken: dec r5\n jnz asleep\n dint\n jmp end
        on_timer: inc &a\n bic #CPUOFF, 0(sp)\n reti"""
    arguments = assemble(source), [("a", 2, WRITE)], ["asleep", "woken", "on_timer"]
    board = Wired()
    stops = [stop[::2] for stop in history(board, *arguments)]  # but for the cycles in sleep
    assert stops == [stop[::2] for stop in history(Board(), *arguments)]
    assert len(stops) > 36
    assert board.is_sound()


@pytest.mark.parametrize(
    "instruction",
    ["nop", "dint", "eint", "push sr", "mov sr, r9", "clrc", "and #7, sr", "clr sr", "pop sr"],
)
def test_the_instruction_at_a_breakpoint_runs_before_a_waiting_interrupt(instruction):
    source = f"push #0\n mov #1, &SFRIE1\n here: {instruction}\n nop\n jmp end\n on_timer: reti"
    seen = []
    for board in Board.at_main(source), Wired.at_main(source):
        board.run_to("here")
        board.set_word("WDTCTL", 0x5A90)
        board.set_word("SFRIFG1", 1)
        board.set_register(SR, GIE)
        board.break_at("here")
        board.run_until(instructions=0, resume=True)
        seen.append((board.registers(), board.read(board.register(1), 2)))
    assert seen[0] == seen[1]
    assert seen[0][0][PC] == board["here"] + (4 if "7" in instruction else 2)


def test_a_step_into_an_interrupt_tells_where_it_will_return():
    board = Wired.at_main(f"{TICKING} eint\n loop: inc r5\n jmp loop\n on_timer: reti")
    for _ in range(99):
        if (stop := board.run(instructions=1)).reason != LIMIT:
            break
    assert (stop.reason, stop.pc) == (lib.WX_STOP_INTERRUPT, board["on_timer"])
    assert stop.detail == board.word(board.register(1) + 2) in (board["loop"], board["loop"] + 2)
