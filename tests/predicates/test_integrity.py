"""(wringerx integrity)."""

import pytest

from tests.scripts import run
from tests.toolchain import build_msp430

SOURCE = """
#include <stdint.h>
#define KEPT __attribute__((noinline))
enum phase { OFF, WARM, RUN };
volatile enum phase phase;
NV volatile uint32_t total = 0xfffe;
volatile uint8_t serial = 253;
volatile uint16_t laps;
KEPT void tick(void) { total++; serial++; laps++; }
KEPT int deep(int n) { volatile int pad[8] = {n}; return n ? deep(n - 1) + pad[0] : 0; }
KEPT void done(void) { for (;;) NV_BARRIER(); }
void (*volatile hook)(void) = tick;
int main(void) {
    phase = WARM; phase = RUN;
    for (int i = 0; i < 5; i++) hook();
    hook = 0;
    phase = OFF;
    laps += deep(4);
    done();
}
"""
REBOOT = "(on (nth 3 (call tick)) (power-fail!))"


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_msp430(tmp_path_factory.mktemp("integrity"), SOURCE)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("(stays-function hook (or-null))", None),
        ("(stays-function hook)", {"hook": 0}),
        ("(stays-function hook (at (call tick)))", None),
        ("(stays-function hook (or-null)) (on (call done) (poke! hook (+ tick 2)))", {}),
        ("(monotonic total)", None),
        (f"(monotonic total) (monotonic laps) {REBOOT}", None),
        (
            f"(monotonic total) {REBOOT} (on power-fail (poke! total 1))",
            {"previous": 0x10000, "total": 1},
        ),
        (
            "(monotonic total) (on (call done) (flip! total 0))",
            {"previous": 0x10003, "total": 0x10002},
        ),
        ("(monotonic serial)", {"previous": 255, "serial": 0}),
        ("(monotonic serial (wrapping))", None),
        (
            "(monotonic serial (wrapping)) (on (call done) (poke! serial 255))",
            {"previous": 2, "serial": 255},
        ),
        (
            "(monotonic serial (wrapping)) (on (call done) (poke! serial 1))",
            {"previous": 2, "serial": 1},
        ),
        (f"(transitions phase (OFF WARM) (WARM RUN) (RUN OFF WARM)) {REBOOT}", None),
        ("(transitions phase (OFF WARM) (WARM RUN OFF))", {"previous": "RUN", "phase": "OFF"}),
        ("(transitions phase (RUN OFF) (from (call tick)))", None),
        ("(stack-bound 200)", None),
        ("(stack-bound 60)", {}),
    ],
)
def test_a_predicate_reports_just_what_breaks_it(elf, script, expected):
    outcome = run(f"(import (wringerx integrity)) {script}", elf=elf, until="done")
    assert outcome.exit_code() == (expected is not None)
    if expected:
        assert {shown.name: shown.json for shown in outcome.violations[0].values} == expected


def test_the_stack_bound_is_the_deepest_that_the_stack_gets(elf):
    deepest = (
        "(define most 0) (on step (set! most (max most (size-of 'stack)))) (on finish (output "
        "most))"
    )
    (most,) = run(deepest, elf=elf, until="done").outputs
    codes = [
        run(f"(import (wringerx integrity)) (stack-bound {n})", elf=elf, until="done").exit_code()
        for n in (most, most - 1)
    ]
    assert codes == [0, 1]


THREAD = """
NV unsigned stack[32];
_Bool volatile flag;
__attribute__((noinline)) void done(void) { for (;;) NV_BARRIER(); }
__attribute__((noinline)) int deep(int n) {
    volatile int pad = n;
    return n ? deep(n - 1) + pad : 0;
}
int main(void) {
    flag = 1;
    __asm__ volatile("mov %0, r1" :: "r"(stack + 32));
    flag = deep(8) == 0;
    done();
}
"""


@pytest.fixture(scope="module")
def on_thread(tmp_path_factory):
    elf = build_msp430(tmp_path_factory.mktemp("thread"), THREAD)
    return lambda script: run(f"(import (wringerx integrity)) {script}", elf=elf, until="done")


def test_a_stack_that_the_bound_does_not_see_is_named(on_thread, elf):
    assert any("sees no other" in text for text in on_thread("(stack-bound 10)").warnings)
    plain = run("(import (wringerx integrity)) (stack-bound 200)", elf=elf, until="done")
    assert plain.warnings == []


@pytest.mark.parametrize(
    ("steps", "code"), [("(0 1) (1 0)", 0), ("(#f #t) (#t #f)", 0), ("(0 1)", 1)]
)
def test_a_boolean_has_the_states_0_and_1(on_thread, steps, code):
    assert on_thread(f"(transitions flag {steps})").exit_code() == code
