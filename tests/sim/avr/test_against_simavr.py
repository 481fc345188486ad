"""Registers, memory and cycles beside libsimavr's."""

import subprocess
from pathlib import Path
from random import Random

import pytest

from benchmarks import simavr
from tests.effort import seeds
from tests.sim.avr.mega import CHIPS, DATA, PC, SP, SR, Mega, X
from tests.sim.board import ACCESS, BREAKPOINT, LIMIT, READ, WRITE, Program
from tests.toolchain import build_avr, require
from wringerx.decoding.avr_fields import Fields
from wringerx.isa import isa_for

RAM = range(DATA + 0x100, DATA + 0x900)
EDGES = (0, 1, 0x0F, 0x10, 0x7F, 0x80, 0x81, 0xFE, 0xFF)
CSMITH_HEADER = """
#include <float.h>
#include <limits.h>
#include <stdint.h>
#define STATIC static
#define UNDEFINED(name) name
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) (safe_##name)
#include "safe_math.h"
volatile uint32_t sum;
__attribute__((noinline)) void done(void) { for (;;) __asm__ volatile(""); }
#define platform_main_begin()
#define crc32_gentab()
#define platform_main_end(crc, flag) done()
#define transparent_crc(value, name, flag) (sum = sum * 33 + (uint32_t)(value))
#define printf(...) 0
"""


def peer_of(board):
    require("simavr")
    peer = simavr.Simavr(board.chip.name)
    for region in board.chip.regions:
        if region.name in ("flash", "sram"):
            peer.write(region.start, board.read(region.start, region.size))
    peer.set_registers(board.registers())
    return peer


def random_opcode(chance):
    """Weighted, since many operations share the opcodes from 0 and from 0x9000."""
    kind = chance.random()
    if kind < 0.05:
        return chance.choice([0, 0x9409, 0x9508, 0x9509, 0x9518, 0x95A8, 0x95C8, 0x95D8])
    return chance.choice(
        [range(0x10000), range(0x9000, 0x9800), range(0x400)][(kind > 0.6) + (kind > 0.92)]
    )


def random_case(chance, isa, flash_size):
    """An instruction that the chip runs, with an address in plain memory if it needs one."""
    while True:
        pc, opcode = chance.randrange(0x1000, flash_size - 0x1008, 2), random_opcode(chance)
        second = chance.choice([chance.getrandbits(16), chance.randrange(0x100, 0x900), 0x940E])
        code = opcode.to_bytes(2, "little") + second.to_bytes(2, "little")
        instruction, fields = isa.decode(code, pc), Fields(code, pc, 0xFFFFFF)
        registers = [
            chance.choice([chance.getrandbits(8), chance.choice(EDGES)]) for _ in range(32)
        ]
        if fields.name in ("ld", "st", "ijmp", "icall", "lpm"):
            registers[27::2] = [chance.randrange(1, 8) for _ in range(3)]
        registers += [chance.getrandbits(8), chance.randrange(0x110, 0x8F0), pc]
        if instruction is None or fields.name in ("sleep", "break"):
            continue
        is_undefined = fields.step and fields.d & ~1 == fields.r
        fixed = [access.offset - DATA for access in instruction.accesses if access.base is None]
        is_plain = all(at < 0x20 or 0x5D <= at < 0x60 or 0x100 <= at < 0x900 for at in fixed)
        if is_plain and not is_undefined and (fields.target or 0) < flash_size:
            return code, instruction, registers


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("chip", CHIPS)
def test_random_instructions_agree_with_the_peer_and_with_their_static_effects(chip, seed):
    # To the peer, reserved I/O addresses are plain memory.
    chance, board = Random(seed), Mega(chip, {"reserves_the_rest": False})
    isa, flash_size = isa_for(board.chip), board.chip.regions[0].size
    board.write(0, chance.randbytes(flash_size))
    board.power(True)
    peer = peer_of(board)
    for _ in range(2000):
        code, instruction, before = random_case(chance, isa, flash_size)
        for device in (board, peer):
            device.write(instruction.address, code)
        for number, value in enumerate(before):
            board.set_register(number, value)
        peer.set_registers(before)
        before += [board.register(pair) for pair in range(X, X + 3)]
        board.disarm()
        is_watched = chance.random() < 0.5  # which takes the slow path
        if is_watched:
            board.watch(DATA, 0x900, READ | WRITE)
        start, peer_start = board.clock.cycles, peer.cycles()
        stop = board.run(instructions=1, resume=True)
        peer.run(1)
        expected = peer.registers()
        expected[PC] %= flash_size  # which the peer does not wrap
        assert stop.reason in (LIMIT, ACCESS)
        assert board.registers() == expected, instruction
        assert stop.clock.cycles - start == peer.cycles() - peer_start, instruction
        check_effects(board, instruction, before, stop if is_watched else None)
    assert board.read(RAM.start, len(RAM)) == peer.read(RAM.start, len(RAM))


def check_effects(board, instruction, before, stop):
    def value(base, offset):
        return offset if base is None else (before[base] + offset) & 0xFFFF

    if stop:
        assert [access for access in stop.accesses if access[0] in (READ, WRITE)] == [
            (WRITE if one.write else READ, DATA | value(one.base, one.offset), one.size)
            for one in instruction.accesses
        ], instruction
    assigned = {assignment.register: assignment for assignment in instruction.assignments}
    for number in {*range(32), SP, *range(X, X + 3)} - {SR}:
        assignment = assigned.get(number)
        if assignment is None:
            assert board.register(number) == before[number], instruction
        elif assignment.offset is not None:
            assert board.register(number) == value(assignment.source, assignment.offset), (
                instruction
            )
    if instruction.target is not None:
        assert board.register(PC) in (instruction.target, instruction.address + instruction.size)


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
def test_csmith_programs_agree(level, seed, tmp_path):
    csmith = Path(require("csmith"))
    (tmp_path / "platform.info").write_text("integer size = 2\npointer size = 2\n")
    options = [
        "--no-argc",
        "--max-funcs",
        "4",
        "--max-array-dim",
        "2",
        "--max-array-len-per-dim",
        "4",
    ]
    command = [csmith, "--seed", str(seed + 1), *options]
    source = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    headers = csmith.resolve().parents[1] / "include" / "csmith"
    sources = {"app.c": source.stdout, "csmith.h": CSMITH_HEADER}
    flags = [level, "-w", "-g0", f"-I{headers}", *["-mcall-prologues"] * (seed % 2)]
    board = Mega("atmega128")
    board.flash(Program.load(build_avr(tmp_path, sources, *flags, chip="atmega128")))
    board.power(True)
    peer = peer_of(board)
    board.break_at("done")
    stop = board.run(instructions=2_000_000, report_idle=False)  # some programs never end
    assert stop.reason in (BREAKPOINT, LIMIT)
    assert peer.run(stop.clock.instructions) == stop.clock.instructions
    assert (board.registers(), stop.clock.cycles) == (peer.registers(), peer.cycles())
    assert board.read(RAM.start, 0x1000) == peer.read(RAM.start, 0x1000)
