"""Locals, arguments, results and backtraces before every instruction of random programs.

A value may be refused, but one that is given must be true. A backtrace must be whole.
"""

from collections import Counter
from functools import cache
from itertools import groupby
from random import Random

import pytest

from tests.device import Device
from tests.effort import seeds
from tests.firmware.compilers import compiler
from tests.firmware.programs import random_program
from tests.firmware.stepping import Novelty, answer, backtrace, in_turn, moments, read_local

pytestmark = pytest.mark.slow

# With the least share of values that must be given, of those which the program uses.
TOOLS = {
    "msp430 -O0": 0.9,
    "msp430 -O0 -fno-omit-frame-pointer -gdwarf-2": 0.7,
    "msp430 -O1 -fno-omit-frame-pointer": 0.5,
    "msp430 -Os": 0.5,
    "msp430 -O2 -gdwarf-4": 0.5,
    "msp430 -O3 -flto": 0.3,
    "msp430-clang -O0": 0.9,
    "msp430-clang -O2": 0.3,
    "msp430-clang -Os -gdwarf-3": 0.3,
    "cortex-m0plus -O0": 0.8,
    "cortex-m0plus -Os": 0.3,
    "cortex-m4 -O2": 0.3,
    "cortex-m3-clang -O1 -fno-omit-frame-pointer": 0.3,
    "cortex-m0plus-gcc -Os": 0.3,
    "cortex-m3-gcc -O0": 0.8,
    "cortex-m4-gcc -O2": 0.3,
    "cortex-m4-gcc -O1 -mfloat-abi=softfp -gdwarf-3": 0.3,
}


class Audit:
    def __init__(self, firmware, callees):
        self.firmware = firmware
        self.device = Device(firmware)
        self.callees = {callee.name: callee for callee in callees}
        self.asked, self.given = Counter(), Counter()
        self.answer = cache(answer)

    def run(self):
        is_worth_a_backtrace, functions = Novelty(), {}
        for moment in moments(self.device):
            if is_worth_a_backtrace(moment.pc, moment.resumes):
                frames = self.checked_backtrace(moment)
                functions[moment.pc] = [f.function for f in frames if f.pc == moment.pc]
            for function in functions[moment.pc]:
                if function in self.callees:
                    self.check_variables(self.callees[function], moment.pc)
            if moment.called:
                self.check_arguments(self.firmware.function_at(moment.called))
            if moment.left:
                self.check_result(self.firmware.function_at(moment.left))

    def checked_backtrace(self, moment):
        frames = backtrace(self.device)
        found = [pc for pc, _ in groupby(f.pc for f in frames)]
        whole = [pc for pc, _ in groupby([moment.pc, *moment.resumes])]
        # GCC's helpers for a Thumb-1 `switch` are no calls, and change their return address.
        is_switching = any(f.function.startswith("__gnu_thumb1_case") for f in frames)
        assert found == whole or is_switching, frames
        return frames

    def check_variables(self, callee, pc):
        is_ready = self.device.value(f"{callee.name}_ready")[0]
        for known in in_turn(callee.parameters + (callee.locals if is_ready else []), pc):
            self.check("local", known, self.firmware.local, known.name, pc)

    def check_arguments(self, function):
        if function.name in self.callees:
            for index, known in enumerate(self.callees[function.name].parameters):
                self.check("argument", known, self.firmware.argument, function, index)

    def check_result(self, function):
        if function.name in self.callees:
            self.check(
                "result", self.callees[function.name].result, self.firmware.return_value, function
            )

    def check(self, kind, known, find, *arguments):
        counts = known.is_used and not (kind == "result" and known.type.startswith("struct"))
        self.asked[kind] += counts
        if (local := self.answer(find, *arguments)) is None:
            return
        self.given[kind] += counts
        both = self.device.value(f"{known.name}_is")
        size, second = len(both) // 2, self.device.value("pass")[0]
        where = f"{kind} {known.name} at {self.device.pc:#x}: {local.location}"
        assert read_local(self.device, local) == (both[size:] if second else both[:size]), where


@pytest.mark.parametrize(("tool", "share"), TOOLS.items())
def test_no_value_is_wrong_and_no_caller_is_missing(tmp_path, tool, share):
    asked, given = Counter(), Counter()
    for seed in seeds():
        source, callees = random_program(Random(f"{tool} {seed + 1}"), 5, compiler(tool).family)
        audit = Audit(compiler(tool).load(tmp_path, source), callees)
        audit.run()
        assert audit.firmware.warnings == ()
        asked += audit.asked
        given += audit.given
    assert given.total() > share * asked.total()
    assert given["argument"] > 0
