"""Holds plans against every access that programs really make on an AVR."""

import random

import pytest

from tests.analysis.images import BREAKPOINTS_ONLY, addresses, real_gaps
from tests.effort import seeds
from tests.random_firmware import random_program
from tests.sim.avr.mega import DATA, PC, Mega
from tests.sim.board import READ, WRITE, Program
from tests.toolchain import build_avr
from wringerx.analysis import Code, WatchRequest, plan_watches


def trace(board):
    """The addresses that ran, and each (instruction, address, kind) that they accessed."""
    board.watch(DATA, 0x10000, READ | WRITE)
    ran, accesses = set(), set()
    for count in range(1, 15_000):
        if (pc := board.register(PC)) == board["done"]:
            break
        ran.add(pc)
        accesses |= {(pc, at, kind) for kind, at, _ in board.run_until(instructions=count).accesses}
    return ran, accesses


@pytest.mark.sparse
@pytest.mark.parametrize("flags", ["-O0", "-Os -mcall-prologues", "-O2 -g0 -mrelax"])
@pytest.mark.parametrize("seed", seeds(2))
def test_every_access_of_a_random_program_is_at_a_site(tmp_path, seed, flags):
    source = random_program(random.Random(f"{seed} {flags}"), computed_goto=seed % 2)
    barrier = '-DNV_BARRIER()=__asm__ volatile("" ::: "memory")'
    program = Program.load(
        build_avr(tmp_path, source, "-w", barrier, *flags.split(), chip="atmega128")
    )
    board = Mega("atmega128")
    board.flash(program)
    board.power(True)
    code, (ran, accesses) = Code(program.firmware, board.chip), trace(board)

    assert code.stack_top() == DATA + 0x1100
    places = [(v.address, v.type.size) for v in code.firmware.variables() if v.address >= DATA]
    places += [(code.stack_top() - 64, 64), (DATA, 0x10000)]
    requests = [
        WatchRequest("", start, size, not writes, writes)
        for start, size in places
        for writes in (False, True)
    ]
    hits = 0
    for watch in plan_watches(code, BREAKPOINTS_ONLY, [], requests).watches:
        wanted = watch.request
        assert not real_gaps(watch)  # else a gap could stand in for any store
        hitting = {
            pc
            for pc, address, kind in accesses
            if kind == (WRITE if wanted.writes else READ)
            and 0 <= address - wanted.start < wanted.size
        }
        assert hitting <= addresses(watch.must + watch.may), wanted
        assert addresses(watch.must) & ran <= hitting, wanted
        hits += len(hitting)
    assert hits > 30
