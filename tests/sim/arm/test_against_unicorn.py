"""Random instructions and csmith programs, here and on Unicorn."""

import random
import struct
import subprocess
from pathlib import Path

import pytest
import unicorn
from unicorn import arm_const

from tests.cortex_m.build import CORES
from tests.effort import EFFORT
from tests.sim.arm.cortex_board import (
    CONTROL,
    FLASH,
    FPSCR,
    PC,
    RAM,
    S0,
    SP,
    THUMB,
    XPSR,
    CortexBoard,
)
from tests.sim.board import BREAKPOINT, CRASH, IDLE, LIMIT, Program
from tests.sim.test_against_mspdebug import CSMITH_HEADER
from tests.toolchain import build_cortex_m, require
from wringerx.chips import chip_for

SEEDS = range(1, 1 + EFFORT)
MODELS = {
    "cortex-m0plus": arm_const.UC_CPU_ARM_CORTEX_M0,
    "cortex-m3": arm_const.UC_CPU_ARM_CORTEX_M3,
    "cortex-m4": arm_const.UC_CPU_ARM_CORTEX_M4,
}
NAMES = [*(f"R{n}" for n in range(13)), "SP", "LR", "PC", "XPSR"]
INTEGERS = {n: getattr(arm_const, f"UC_ARM_REG_{name}") for n, name in enumerate(NAMES)}
FLOATS = {FPSCR: arm_const.UC_ARM_REG_FPSCR} | {
    S0 + n: arm_const.UC_ARM_REG_S0 + n for n in range(32)
}
CODE, IT_BITS = 0x800, 0xFC00
JUMP_TO_ITSELF, READ_FPSCR = bytes.fromhex("fee7"), bytes.fromhex("f1ee100a")
EDGES = [0, 1, 2, 31, 32, 33, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0x80008000, 0x7FFF7FFF]
EDGES += [0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]
FLOAT_EDGES = [0, 1, 0x7FFFFF, 0x800000, 0x3F000000, 0x3F800000, 0x3FC00000, 0x477FE000]
FLOAT_EDGES += [0x4F000000, 0x4F800000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00002, 0x7C00FC01]

# Encodings, with a dot for each bit that is drawn at random.
NARROW = ["0...............", "010000..........", "10..............", "110............."]
NARROW += ["11100..........."]
WIDE = [
    "1110100..0...... ..0.............",
    "1110100..1...... ................",
    "111010001101.... 11110000000.....",
    "1110101......... 0...............",
    "11110.0......... 0...............",
    "11110.10..00.... 0...............",
    "11110011...0.... 0.........0.....",
    "111100110010.... 0000....0000....",
    "11110........... 1..1............",
    "11110.0......... 10.0............",
    "1111100......... ................",
    "1111100.0....... ....000000......",
    "111110100....... 1111....0000....",
    "11111010........ 1111............",
    "1111101010.1.001 1111....10...001",
    "111110110....... ........00......",
    "111110111....... ................",
    "1111101110.1.... 1111....1111....",
    "111110111..0.... ........0000....",
]
FLOAT = [
    "11101110........ ....1010...0....",
    "111011101.11.... ....1010.1.0....",
    "111011101.11.... ....1010.1.0....",
    "111011101.110101 ....1010.1000000",
    "11101110000..... ....1010.0010000",
    "11101110111.0001 ....101000010000",
    "1110111000...... ....101100010000",
    "11101100010..... ....101.00.1....",
    "1110110......... ....101.0000....",
]


def new_oracle(core, board, spans):
    # With UC_MODE_MCLASS, Unicorn would take a Cortex-M33 whatever the model.
    oracle = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    oracle.ctl_set_cpu_model(MODELS[core])
    for span in spans:
        oracle.mem_map(span.start, len(span))
        oracle.mem_write(span.start, board.read(span.start, len(span)))
    return oracle


def drawn(rng, pattern):
    halves = ("".join(rng.choice("01") if b == "." else b for b in h) for h in pattern.split())
    return b"".join(struct.pack("<H", int(half, 2)) for half in halves)


def random_float(rng):
    kind = rng.random()
    if kind < 0.3:
        return rng.choice(FLOAT_EDGES) | rng.getrandbits(1) << 31
    exponent = rng.randrange(256) if kind < 0.6 else rng.randrange(100, 160)
    return rng.getrandbits(1) << 31 | exponent << 23 | rng.getrandbits(23) & -1 << rng.randrange(23)


def random_state(rng, core, uses_floats):
    def value():
        pointer = RAM.start + 0x400 + rng.randrange(0x800) & rng.choice([~0, ~3, ~3])
        return rng.choice([pointer, pointer, rng.choice(EDGES), rng.getrandbits(32)])

    flags = {"cortex-m0plus": 0xF0000000, "cortex-m3": 0xF8000000, "cortex-m4": 0xF80F0000}[core]
    state = {number: value() for number in range(15)}
    state |= {SP: RAM.start + 0x800, PC: CODE, XPSR: rng.getrandbits(32) & flags | THUMB}
    if core != "cortex-m0plus" and rng.random() < 0.2:  # as the last of an IT block
        state[XPSR] |= rng.randrange(15) << 12 | 8 << 8
    if uses_floats:
        state |= {S0 + number: random_float(rng) for number in range(32)}
        state[FPSCR] = rng.getrandbits(32) & rng.choice([0xF0000000, 0xF7C00000])
    return state


def is_comparable(code):
    """Hints, IT, CPS and semihosting have tests of their own."""
    return len(code) == 4 or code[1] not in (0xB6, 0xBE, 0xBF, 0xDF)


def is_unpredictable(code, state):
    """Of what runs here, Unicorn refuses a conditional branch in an IT block, and odd lists."""
    first, second = struct.unpack("<HH", code.ljust(4))
    if first & 0xFE40 == 0xE800:
        return second.bit_count() < 2 or (first & 0x20 and second >> (first & 15) & 1)
    is_branch = first >> 12 == 0xD or (first >> 11 == 0x1E and second & 0xD000 == 0x8000)
    return is_branch and state[XPSR] & IT_BITS


def step_oracle(oracle, state, numbers):
    for number, value in state.items():
        oracle.reg_write(numbers[number], value | (number == PC))
    oracle.reg_write(arm_const.UC_ARM_REG_XPSR_NZCVQG, state[XPSR])
    oracle.emu_start(CODE | 1, 0xFFFFFFFE, count=1)


def read_oracle(oracle, numbers):
    registers = {number: oracle.reg_read(name) for number, name in numbers.items()}
    registers[SP] &= ~3
    return registers


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("core", CORES)
def test_random_instructions_agree(core, seed):
    rng, board = random.Random(f"{core} {seed}"), CortexBoard.bare(core, seed)
    board.write(FLASH.start, rng.randbytes(len(FLASH)))
    oracle, blank = new_oracle(core, board, [FLASH, RAM]), board.simulator.save()
    if core == "cortex-m4":  # Its first use of the FPU resets FPSCR.
        oracle.mem_write(CODE, READ_FPSCR)
        oracle.emu_start(CODE | 1, CODE + 4)
    patterns = {"cortex-m0plus": [*NARROW, "11110........... 11.1............"]}.get(
        core, [*NARROW, *WIDE, *FLOAT * (core == "cortex-m4")]
    )
    compared, disagreements = dict.fromkeys(patterns, 0), []
    for _ in range(60 * len(patterns)):
        pattern = rng.choice(patterns)
        code, state = drawn(rng, pattern), random_state(rng, core, pattern in FLOAT)
        numbers = INTEGERS | FLOATS if pattern in FLOAT else INTEGERS
        if not is_comparable(code):
            continue
        board.write(CODE, code + JUMP_TO_ITSELF)
        before, results = board.read(RAM.start, len(RAM)), []
        for is_interpreted in (True, False):  # A breakpoint leaves it to the interpreter.
            board.write(RAM.start, before)
            board.disarm()
            if is_interpreted:
                board.break_at(CODE)
            board.set_register(CONTROL, 4)
            for number, value in state.items():
                board.set_register(number, value)
            start = board.clock
            stop = board.run_until(instructions=0, resume=True)
            registers = {number: board.register(number) for number in numbers}
            cycles = stop.clock.cycles - start.cycles
            results.append((stop.reason, registers, board.read(RAM.start, len(RAM)), cycles))
        assert results[0] == results[1], code.hex(" ", -2)
        _, registers, memory, _ = results[0]
        if stop.reason != LIMIT:
            if stop.reason != CRASH:  # It is out of pages.
                board.simulator.restore(blank)
            continue
        oracle.mem_write(FLASH.start, board.read(FLASH.start, len(FLASH)))
        oracle.mem_write(RAM.start, before)
        oracle.ctl_remove_cache(CODE, CODE + 8)
        try:
            step_oracle(oracle, state, numbers)
        except unicorn.UcError as error:
            if error.errno in (unicorn.UC_ERR_READ_UNMAPPED, unicorn.UC_ERR_WRITE_UNMAPPED):
                continue  # It has no peripheral space.
            if error.errno == unicorn.UC_ERR_INSN_INVALID and is_unpredictable(code, state):
                continue
        theirs = read_oracle(oracle, numbers)
        if state[XPSR] & IT_BITS and registers[PC] != CODE + len(code):
            continue  # In an IT block, Unicorn runs on past its limit, into the branch's target.
        compared[pattern] += 1
        if theirs != registers or oracle.mem_read(RAM.start, len(RAM)) != memory:
            differences = {
                number: (hex(state[number]), hex(registers[number]), hex(theirs[number]))
                for number in numbers
                if registers[number] != theirs[number]
            }
            disagreements.append(
                f"{code[::-1].hex(' ', 2)} {state[XPSR]:x} {state.get(FPSCR, 0):x} {differences}"
            )
    assert not disagreements, "\n".join([str(len(disagreements)), *disagreements[:40]])
    assert min(compared.values()) > 0, compared


def ends_alike(core, level, number, tmp_path):
    """False for a csmith program that ends neither here nor on Unicorn."""
    csmith = Path(require("csmith"))
    (tmp_path / "platform.info").write_text("integer size = 4\npointer size = 4\n")
    command = [csmith, "--seed", str(number), "--no-argc", "--no-packed-struct", "--max-funcs", "4"]
    source = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    headers = csmith.resolve().parents[1] / "include" / "csmith"
    sources = {"app.c": source.stdout, "csmith.h": CSMITH_HEADER}
    flags = (level, "-w", "-Wno-implicit-function-declaration", f"-I{headers}")
    program = Program.load(build_cortex_m(tmp_path, sources, *flags, core=core))
    chip = chip_for(program.firmware)
    assert chip.name == core
    board = CortexBoard.with_program(program, chip)
    board.run_to("main")
    spans = [range(r.start, r.end) for r in chip.regions if r.kind != "peripheral"]
    oracle = new_oracle(core, board, spans)
    for register, name in INTEGERS.items():
        oracle.reg_write(name, board.register(register))
    board.break_at("done")
    stop = board.run(cycles=5_000_000)
    if stop.reason in (LIMIT, IDLE):
        count = stop.clock.instructions // 2 if stop.reason == LIMIT else 1_000_000
        oracle.emu_start(board["main"] | 1, board["done"], count=count)
        assert oracle.reg_read(arm_const.UC_ARM_REG_PC) != board["done"]
        return False
    assert stop.reason == BREAKPOINT
    oracle.emu_start(board["main"] | 1, board["done"], count=10_000_000)
    assert list(read_oracle(oracle, INTEGERS).values()) == board.registers()[: XPSR + 1]
    for span in spans:
        assert oracle.mem_read(span.start, len(span)) == board.read(span.start, len(span))
    return True


@pytest.mark.sparse
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize("core", CORES)
def test_csmith_programs_agree(core, level, seed, tmp_path):
    first = 100 * seed + 10 * CORES.index(core) + ord(level[-1]) % 10
    assert any(ends_alike(core, level, first + 10**6 * turn, tmp_path) for turn in range(8))
