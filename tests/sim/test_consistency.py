"""However a run is cut up or watched, the device ends in the same state. The code here is wild."""

import functools
import random

import pytest

from tests.effort import seeds
from tests.sim.board import (
    ACCESS,
    BREAKPOINT,
    CHIP,
    CLASSIC,
    CPUOFF,
    CRASH,
    GIE,
    LIMIT,
    PC,
    RAM,
    READ,
    SR,
    WRITE,
    Board,
)
from wringerx.chips import load_chip

# The chip, and where the code is: low, high, up to the end of FRAM, and in memory that is not flat.
APART = range(0x20000, 0x20400)
SETTINGS = [
    (CLASSIC, range(0x8000, 0x8400)),
    (CHIP, range(0x8000, 0x8400)),
    (CHIP, range(0x10000, 0x10400)),
    (CHIP, range(0x13C00, 0x14000)),
    (CHIP, APART),
]
TIMER = """
        mov     #WDTPW+WDTTMSEL+WDTCNTCL+BY_64, &WDTCTL
        bis     #1, &SFRIE1
        jmp     end
on_timer:
        reti
"""


def wild_word(chance, chip, code):
    """An opcode that is mostly valid. As an operand it often points into the code."""
    kinds = {
        range(0x1000, 0x1302): 2,
        range(0x2000, 0x4000): 1,
        range(0x4000, 0x10000): 12,
        code: 2,
    }
    if chip is CHIP:
        kinds |= {range(0x1000): 4, range(0x1340, 0x1800): 1, range(0x1800, 0x1A00): 4}
    return chance.choice(chance.choices([*kinds], weights=kinds.values())[0]) & 0xFFFF


def straight(board, cycles):
    return board.run_until(cycles=cycles)


def in_pieces(board, cycles):
    while True:
        now = board.clock
        stop = board.run_until(now.instructions + 3, min(cycles, now.cycles + 5))
        if stop.reason != LIMIT or stop.clock.cycles >= cycles:
            return stop


def all_watched(board, cycles):
    board.watch(0, 1 << 20, READ | WRITE)
    while (stop := board.run_until(cycles=cycles)).reason == ACCESS:
        pass
    board.disarm()
    return stop


def stepped(board, cycles):
    """A breakpoint takes its instruction away from the specialised handlers."""
    stop = board.run_until(cycles=cycles, stepping=True)
    while stop.reason == BREAKPOINT:
        board.break_at(stop.pc)
        stop = board.run_until(cycles=cycles, stepping=True, resume=True)
    board.disarm()
    return stop


@functools.cache
def history(seed, drive):
    chance = random.Random(seed)
    chip, code = SETTINGS[seed % len(SETTINGS)]
    board = Board.at_main(TIMER, seed=seed, chip=chip, extra_nv=[APART])
    board.run_to("end")
    stops = []
    for burst in range(300):
        if burst % 20 == 0:
            words = (wild_word(chance, chip, code).to_bytes(2, "little") for _ in code[::2])
            board.write(code.start, b"".join(words))
        for number in range(16):
            board.set_register(number, chance.choice(chance.choice((RAM, code))))
        board.set_register(PC, chance.choice(code))
        board.set_register(SR, chance.getrandbits(9) & ~CPUOFF | GIE * (burst % 2))
        stop = drive(board, board.clock.cycles + 150)
        stops.append((stop._replace(accesses=[]), board.fingerprint()))
    return stops, board.simulator.save()


@pytest.mark.sparse
@pytest.mark.parametrize("seed", seeds(2 * len(SETTINGS)))
@pytest.mark.parametrize("drive", [in_pieces, all_watched, stepped])
def test_every_way_to_run_gives_the_same_stops_and_the_same_state(drive, seed):
    stops, state = history(seed, straight)
    other_stops, other_state = history(seed, drive)
    assert other_stops == stops
    assert other_state == state
    reasons = {stop.reason for stop, _ in stops}
    assert reasons >= {LIMIT, CRASH}


@pytest.mark.parametrize("name", ["msp430fr5969", "msp430fr5994", "msp430f1611"])
def test_random_bytes_on_a_wild_stack_run_alike_in_one_go_and_in_pieces(name):
    """The registers point anywhere: at the code, at peripherals, at nothing, and at either end."""
    chip = load_chip(name)
    memory = [range(r.start, r.end) for r in chip.regions if r.kind != "peripheral"]
    places = [*memory, range(8), range(0x1000), range(0xFFFF8, 0x100000), range(0x100000)]
    ends = []
    for drive in (straight, in_pieces):
        board, chance, stops = Board(chip=chip), random.Random(name), []
        for span in memory:
            board.write(span.start, chance.randbytes(len(span)))
        board.power(True)
        for _ in range(1500):
            for number in range(16):
                board.set_register(number, chance.choice(chance.choice(places)))
            board.set_register(PC, chance.choice(chance.choice(memory)))
            board.set_register(SR, board.register(SR) & ~CPUOFF)
            stops.append((drive(board, board.clock.cycles + 150), board.fingerprint()))
        ends.append(stops)
    assert ends[0] == ends[1]
    assert board.clock.instructions > 3000
