"""The simulator agrees with mspdebug's, but for the cases in which TI's manual is against that."""

import random
import subprocess
from pathlib import Path

import pytest

from examples.build import IMAGES, MSP430, BuildError
from tests.effort import seeds
from tests.sim.board import (
    BREAKPOINT,
    CLASSIC,
    FRAM,
    IDLE,
    PC,
    RAM,
    SP,
    UNSUPPORTED,
    Board,
    Program,
)
from tests.sim.mspdebug import Mspdebug
from tests.sim.random_code import CODE, DATA, random_program
from tests.toolchain import build_msp430, require

# Programs from csmith need more than the chip's RAM, so the gap above that is filled in.
GAP = range(RAM.stop, FRAM.start)
MEMORY = [range(RAM.start, 0x10000)]

CSMITH_OPTIONS = ("--max-funcs", "4", "--max-array-dim", "2", "--max-array-len-per-dim", "4")
CSMITH_OPTIONS += ("--no-argc", "--no-packed-struct")
CSMITH_FLAGS = ("-w", "-Wno-implicit-function-declaration", "-Wl,-T,app.ld")
# In place of csmith's own header, which needs a C library.
CSMITH_HEADER = """
#include <float.h>
#include <limits.h>
#include <stdint.h>
#define STATIC static
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) (safe_##name)
#include "safe_math.h"
#define printf(...) 0
#define platform_main_begin()
#define crc32_gentab()
static volatile uint64_t crc32_context;
#define transparent_crc(value, name, flag) (crc32_context += (value))
#define platform_main_end(checksum, flag) done()
__attribute__((noinline)) void done(void) { __asm__ volatile(""); }
"""


def run_both(board, end, folder):
    """Runs the board to `end`, and mspdebug for as many instructions. They must then agree."""
    oracle = Mspdebug(folder)
    oracle.copy(board, MEMORY)
    start = board.clock.instructions
    board.break_at(end)
    stop = board.run(cycles=3_000_000)
    oracle.send(f"step {stop.clock.instructions - start}")
    states, memory = oracle.finish(MEMORY)
    assert board.registers() == states[-1]
    assert [board.read(span.start, len(span)) for span in MEMORY] == memory
    return stop


def started(path):
    board = Board(chip=CLASSIC, extra_nv=[GAP])
    board.flash(Program.load(path))
    board.power(True)
    return board


@pytest.mark.parametrize("seed", seeds(3))
def test_random_instructions_agree_at_every_step(seed, tmp_path):
    code = random_program(seed, blocks=2000)
    board = Board.at_main("", seed=seed, chip=CLASSIC, extra_nv=[GAP])
    board.write(CODE, code)
    board.write(DATA[1].start, random.Random(seed).randbytes(len(DATA[1])))
    board.set_register(PC, CODE)
    start = board.simulator.save()
    oracle = Mspdebug(tmp_path)
    oracle.copy(board, MEMORY)

    before = board.clock.instructions
    stop = board.run()
    assert (stop.reason, stop.pc) == (IDLE, CODE + len(code) - 2)
    steps = stop.clock.instructions - before
    oracle.send(*["step"] * steps)
    states, memory = oracle.finish(MEMORY)
    assert board.registers() == states[-1]

    # Decoded code runs in chains, and an instruction at a breakpoint runs alone.
    for stride, breakpoints in ((1, False), (1, True), (37, False)):
        board.simulator.restore(start)
        for done in range(stride, steps + 1, stride):
            pc = board.register(PC)
            if breakpoints:
                board.break_at(pc)
            board.run_until(instructions=before + done, resume=True)
            assert board.registers() == states[done - steps - 1], board.read(pc, 6).hex(" ", 2)
        board.disarm()
        board.run()
        assert [board.read(span.start, len(span)) for span in MEMORY] == memory


ENDS = {"tasks": "task_done", "checkpoints": "app_done"}  # mspdebug has no ADC12 for the third


@pytest.mark.parametrize(
    "image", [i for i in IMAGES if i.folder in ENDS], ids=lambda i: f"{i.folder}/{i.name}"
)
def test_the_examples_agree(image, tmp_path):
    assert run_both(started(image.path), ENDS[image.folder], tmp_path).reason == BREAKPOINT


@pytest.mark.parametrize("seed", seeds(3))
def test_csmith_programs_agree(seed, tmp_path):
    csmith = Path(require("csmith"))
    (tmp_path / "platform.info").write_text("integer size = 2\npointer size = 2\n")
    command = [csmith, "--seed", str(seed), *CSMITH_OPTIONS]
    source = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    headers = csmith.resolve().parents[1] / "include" / "csmith"
    layout = (MSP430 / "msp430fr5969.ld").read_text(encoding="utf-8")
    layout = layout.replace(f"LENGTH = {len(RAM):#06x}", f"LENGTH = {len(RAM) + len(GAP)}")
    sources = {"app.c": source.stdout, "csmith.h": CSMITH_HEADER, "app.ld": layout}
    level = ("-O0", "-O1", "-Os", "-O2")[seed % 4]
    try:
        path = build_msp430(tmp_path, sources, level, *CSMITH_FLAGS, f"-I{headers}")
    except BuildError as error:
        if "will not fit" in str(error):
            pytest.skip("the program is too large for the chip")
        raise
    # Some programs never end, and the compiler leaves nothing of a few.
    assert run_both(started(path), "done", tmp_path).reason != UNSUPPORTED


@pytest.mark.parametrize(
    ("source", "register", "ours", "theirs"),
    [
        pytest.param("mov #0x1234, &a\n mov &a+1, r4", 4, 0x1234, 0x0012, id="odd word address"),
        pytest.param("mov #0x2001, sp", SP, 0x2000, 0x2001, id="odd stack pointer"),
        pytest.param("mov #0x2000, sp\n mov.b @sp+, r4", SP, 0x2002, 0x2001, id="pop.b"),
        pytest.param("mov #-1, -2(sp)\n clr r4\n push.b r4\n pop r4", 4, 0xFF00, 0, id="push.b"),
        pytest.param("mov #0xfe00, sr", 2, 0, 0xFE00, id="reserved bits of SR"),
    ],
)
def test_the_known_differences_are_as_documented(source, register, ours, theirs, tmp_path):
    board = Board.at_main(source, chip=CLASSIC, extra_nv=[GAP])
    oracle = Mspdebug(tmp_path)
    oracle.copy(board, MEMORY)
    oracle.send(f"step {len(source.splitlines())}")
    board.run()
    states, _ = oracle.finish([])
    assert (board.register(register), states[-1][register]) == (ours, theirs)
