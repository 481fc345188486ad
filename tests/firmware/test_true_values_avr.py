"""On AVR, locals, arguments, results and backtraces before every instruction of random programs."""

import re
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import groupby, islice
from random import Random

import pytest

from tests.effort import EFFORT
from tests.firmware.compilers import run
from tests.firmware.programs import random_program
from tests.firmware.stepping import Novelty, answer, in_turn
from tests.sim.avr.mega import DATA, PC, SP, Mega
from tests.sim.board import Program
from tests.toolchain import build_avr
from wringerx.decoding.avr_code import SHARED_EPILOGUE, SHARED_PROLOGUE, TABLE_JUMP
from wringerx.firmware import Computed, InRegister
from wringerx.isa import Flow, isa_for

pytestmark = pytest.mark.slow

# With the least share of values that must be given, of those which the program uses.
TOOLS = {
    "gcc -O0": 0.8,
    "gcc -O1 -gdwarf-2 -gstrict-dwarf": 0.3,
    "gcc -Os": 0.3,
    "gcc -Os -mcall-prologues -mrelax": 0.3,
    "gcc -O2": 0.3,
    "clang -O0": 0.5,
    "clang -O2": 0.1,
    "zig -O0": 0.5,
    "zig -Os": 0.1,
}
INTERNAL_COMPILER_ERROR = 4
START_TIMER = '*(volatile char *)0x45 = 2; *(volatile char *)0x6e = 1; __asm__ volatile("sei");'


def built(folder, tool, source):
    source = source.replace("interrupt(50))) void on_timer", "signal, used)) void __vector_16")
    source = re.sub(r'\*\(volatile int \*\)0x15c.*?nop"\);', START_TIMER, source, flags=re.S)
    name, *flags = tool.split()
    if name == "gcc":
        return Program.load(build_avr(folder, source, "-w", *flags))
    (folder / "app.c").write_text(source)
    target = ("--target=avr", "-mmcu=atmega328p", "-g", "-w")
    if name == "clang":
        run("clang", *target, *flags, "-c", "app.c", folder=folder)
    else:  # the pinned clang, which is much newer
        zig = ("-m", "ziglang", "cc", "-target", "avr-freestanding", "-mcpu=atmega328p", "-g", "-w")
        run(
            sys.executable,
            *zig,
            "-fno-sanitize=all",
            *flags,
            "-c",
            "app.c",
            "-o",
            "app.o",
            folder=folder,
        )
    return Program.load(build_avr(folder, {}, "app.o"))


class Audit:
    def __init__(self, program, callees):
        self.firmware, self.board = program.firmware, Mega()
        self.board.start(program)
        self.callees = {callee.name: callee for callee in callees}
        self.asked, self.given = Counter(), Counter()
        self.answer = cache(answer)
        self.is_worth_a_backtrace, self.functions = Novelty(), {}

    def run(self):
        board, isa = self.board, isa_for(self.board.chip)
        stack = [(self.pushed_address(), board["main"])]  # where each resumes, and what it entered
        clock, flow_at = board.clock, cache(lambda pc: isa.decode(board.read(pc, 4), pc).flow)
        while (pc := board.register(PC)) != board["done"]:
            self.check_moment(pc, [resume for resume, _ in reversed(stack)])
            flow = flow_at(pc)
            before, clock = clock, board.run_until(cycles=clock.cycles + 1).clock
            assert clock.instructions < 100_000
            is_interrupt = clock.instructions == before.instructions
            if is_interrupt or flow in (Flow.CALL, Flow.INDIRECT_CALL):
                stack.append((self.pushed_address(), board.register(PC)))
                function, callee = self.callee_at(board.register(PC))
                for index, known in enumerate(callee.parameters if callee else ()):
                    self.check("argument", known, self.firmware.argument, function, index)
            elif flow is Flow.RETURN:
                function, callee = self.callee_at(stack.pop()[1])
                if callee:
                    self.check("result", callee.result, self.firmware.return_value, function)

    def pushed_address(self):
        return 2 * int.from_bytes(self.board.read(DATA + self.board.register(SP) + 1, 2), "big")

    def callee_at(self, address):
        function = self.firmware.function_at(address)
        return function, self.callees.get(function and function.name)

    def check_moment(self, pc, resumes):
        if self.is_worth_a_backtrace(pc, resumes):
            frames = self.firmware.backtrace(pc, self.board.registers(), self.board.read)
            found, whole = [at for at, _ in groupby(f.pc for f in frames)], [pc, *resumes]
            is_cut = frames[-1].function in (SHARED_PROLOGUE, SHARED_EPILOGUE, TABLE_JUMP)
            assert found == (whole[: len(found)] if is_cut else whole), frames
            self.functions[pc] = [frame.function for frame in frames if frame.pc == pc]
        for function in self.functions[pc]:
            if callee := self.callees.get(function):
                is_ready = self.board.byte(f"{callee.name}_ready")
                for known in in_turn(callee.parameters + (callee.locals if is_ready else []), pc):
                    self.check("local", known, self.firmware.local, known.name, pc)

    def check(self, kind, known, find, *arguments):
        self.asked[kind] += known.is_used
        if (local := self.answer(find, *arguments)) is None:
            return
        self.given[kind] += known.is_used
        size = local.type.size
        truth = self.board.read(
            self.board[f"{known.name}_is"] + size * self.board.byte("pass"), size
        )
        where = f"{kind} {known.name} at {self.board.register(PC):#x}: {local.location}"
        assert b"".join(map(self.read, local.location)) == truth, where

    def read(self, piece):
        source = piece.source
        number = 0 if piece.register is None else self.board.register(piece.register)
        number += 0 if isinstance(source, InRegister) else source.offset
        if isinstance(source, InRegister | Computed):
            return (number % 256**piece.size).to_bytes(piece.size, "little")
        return self.board.read(DATA | number, piece.size)


def is_miscompiled(program, callees):
    """clang 14 can overwrite an argument as it makes room for it on the stack."""
    board = Mega().start(program)
    board.run_to("done")
    for known in (k for callee in callees for k in callee.parameters if k.is_used):
        size = program.firmware.lookup(f"{known.name}_seen").type.size
        if board.read(f"{known.name}_seen", size) != board.read(
            board[f"{known.name}_is"] + size, size
        ):
            return True
    return False


def programs(folder, tool):
    for seed in range(2 * EFFORT + 5):
        source, callees = random_program(Random(f"{tool} {seed}"), 3)
        try:
            program = built(folder, tool, source)
        except subprocess.CalledProcessError as error:
            if error.returncode != INTERNAL_COMPILER_ERROR:
                raise
        else:
            if not is_miscompiled(program, callees):
                yield program, callees


@pytest.mark.parametrize(("tool", "share"), TOOLS.items())
def test_no_value_is_wrong_and_no_caller_is_missing(tmp_path, tool, share):
    asked, given = Counter(), Counter()
    for program, callees in islice(programs(tmp_path, tool), EFFORT):
        audit = Audit(program, callees)
        audit.run()
        asked += audit.asked
        given += audit.given
    assert given.total() > share * asked.total()
    assert given["argument"] > 0 or tool == "clang -O0"  # whose first argument here is a struct
