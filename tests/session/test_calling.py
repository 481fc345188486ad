"""Calling the firmware's functions, and evaluating beside them, on every family of CPU."""

import pytest

from tests.toolchain import build_avr, build_cortex_m, build_msp430
from wringerx.debugging.calling import call_function
from wringerx.debugging.debugger import Debugger
from wringerx.debugging.workspace import Workspace
from wringerx.errors import InputError
from wringerx.session.session import Session, read_scripts

SOURCE = """
#include <stdint.h>
#define KEPT __attribute__((noinline, used))
volatile int32_t sum, zero;
volatile uint8_t seeded = 7;
KEPT int32_t measure(int8_t offset, int32_t scale) { return offset + scale + zero; }
KEPT int64_t many(int32_t a, int32_t b, int32_t c, int32_t d, int32_t e, int32_t f) {
    return (int64_t)a - b + c - d + e * f;
}
KEPT void add(int16_t n) { sum += n; }
KEPT void spin(void) { sum = -1; for (;;) __asm__ volatile(""); }
KEPT void done(void) { for (;;) __asm__ volatile(""); }
int main(void) {
    sum += measure(-2 + zero, 100000 + zero);
    if (zero) { add(many(zero, zero, zero, zero, zero, zero)); spin(); }
    done();
}
"""


@pytest.fixture(scope="module", params=[build_msp430, build_avr, build_cortex_m])
def elf(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("calling"), SOURCE)


def opened(elf):
    debugger = Debugger(Session(*read_scripts([], elf=str(elf), until="done")))
    return debugger, Workspace(debugger)


def test_calls_keep_their_stores_and_leave_the_run_undisturbed(elf):
    debugger, workspace = opened(elf)
    firmware = debugger.node.firmware

    def call(name, *arguments):
        return call_function(debugger, workspace, firmware.lookup(name), arguments)

    debugger.breakpoints.add(firmware.lookup("measure").address)
    assert debugger.resume().reason == "breakpoint"
    registers = debugger.node.probe.registers()
    assert call("measure", -5, 70000) == "69995"
    assert call("many", 1, 2, 3, 4, 50000, -6) == "-300002"
    assert call("spin").stop.reason == "violation"
    with pytest.raises(InputError, match="argument 0 of `measure`"):
        call("measure", 999, 1)
    assert workspace.evaluate("sum offset (arg 1)").lines == ["0", "-2", "100000"]
    assert debugger.node.probe.registers() == registers
    debugger.breakpoints.clear()
    assert debugger.resume().reason == "finished"
    assert workspace.evaluate("sum").lines == ["99998"]


def test_a_call_can_change_memory(elf):
    debugger, workspace = opened(elf)
    workspace.evaluate("(on (call measure) (halt!))")
    assert debugger.resume().reason == "halt"
    assert call_function(debugger, workspace, debugger.node.firmware.lookup("add"), [-3]) is None
    assert workspace.evaluate("sum").lines == ["-3"]


def test_a_call_is_no_fault_and_crowds_out_none(elf):
    debugger, workspace = opened(elf)
    workspace.evaluate('(on (call measure) (halt!)) (on finish (violation "end"))')
    assert debugger.resume().reason == "halt"
    workspace.evaluate("(poke! seeded 8) (on (call many) (poke! zero 0))")
    call_function(debugger, workspace, debugger.node.firmware.lookup("many"), [1, 2, 3, 4, 5, 6])
    (violation,) = debugger.resume().violations
    assert [fault.what for fault in violation.faults] == ["seeded was poked", "zero was poked"]


def test_a_handler_fires_once_for_each_call_also_where_the_device_stands(elf):
    debugger, workspace = opened(elf)
    measure = debugger.node.firmware.lookup("measure")
    workspace.evaluate("(define calls 0) (on (call measure) (set! calls (+ calls 1)))")
    debugger.breakpoints.add(measure.address)
    assert debugger.resume().reason == "breakpoint"
    call_function(debugger, workspace, measure, [1, 2])
    assert workspace.evaluate("calls").lines == ["2"]
    assert debugger.resume().reason == "finished"
    assert workspace.evaluate("calls").lines == ["2"]


@pytest.mark.parametrize("steps", [0, 6])
def test_an_invariant_entered_in_start_up_code_waits_for_main(elf, steps):
    debugger, workspace = opened(elf)
    debugger.step(steps)
    assert workspace.evaluate('(invariant "seeded" (= seeded 7))').stop is None
    assert debugger.resume().reason == "finished"
