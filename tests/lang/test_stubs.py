"""`stub`, `answer` and `raise!`: scripts in place of code, registers and interrupts."""

import pytest

from tests.scripts import error, outputs, run
from tests.toolchain import build_avr, build_msp430

SOURCE = """
#include <stdbool.h>
#include <stdint.h>
#define KEPT __attribute__((noinline))
#define STATUS (*(volatile uint16_t *)0x0f00)
volatile long wide, narrow, zero;
volatile float real;
volatile uint16_t how, polls, high, ticks, rom, buffer;
volatile bool flag;
KEPT long read_sensor(int channel) { while (!zero) {} return channel + zero; }
KEPT int8_t read_byte(void) { while (!zero) {} return zero; }
KEPT float read_real(void) { while (!zero) {} return real; }
KEPT bool read_flag(void) { while (!zero) {} return flag; }
KEPT void fill(volatile uint16_t *to) { while (!zero) *to = 0; }
KEPT void done(void) { for (;;) NV_BARRIER(); }
__attribute__((interrupt(40))) void on_edge(void) { ticks++; }
int main(void) {
    if (how == 1) {
        wide = read_sensor(3) + read_sensor(4);
        narrow = read_byte(), real = read_real(), flag = read_flag();
        fill(&buffer);
    }
    if (how == 2) while (!(STATUS & 4)) polls++;
    if (how == 2) high = *(volatile uint8_t *)0x0f01;
    if (how == 3) __asm__ volatile("call #0x1000\\n mov r12, &rom" ::: "r12");
    if (how == 4) while (ticks < 3) __asm__ volatile("nop\\n eint\\n nop");
    done();
}
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_msp430(tmp_path_factory.mktemp("stubs"), SOURCE)


def choosing(how, script):
    return f"(on (call main) (poke! how {how})) {script}"


STUBS = """(stub read_sensor (* (arg 0) 100000)) (stub read_byte -5) (stub read_real 2.5)
           (stub read_flag #t) (stub fill (poke! (ref (arg 0) 0) 77))"""


@pytest.mark.parametrize("like_hardware", [False, True])
def test_a_stub_returns_its_value_by_the_functions_type(elf, like_hardware):
    script = choosing(1, STUBS + "(on finish (output wide narrow real flag buffer))")
    assert outputs(script, elf=elf, until="done", like_hardware=like_hardware) == [
        700000,
        -5,
        2.5,
        True,
        77,
    ]


def test_a_stubbed_function_is_still_called_and_returns_and_is_no_fault(elf):
    script = (
        STUBS
        + """(on (call read_sensor) (output (arg 0)))
                        (on (return read_sensor) (output (return-value)))
                        (on finish (violation "x"))"""
    )
    outcome = run(choosing(1, script), elf=elf, until="done")
    assert outcome.outputs == [3, 300000, 4, 400000]
    assert [fault.what for fault in outcome.violations[0].faults] == ["how was poked"]


def test_a_stub_stands_in_for_a_rom_that_the_crash_names(elf):
    (crash,) = run(choosing(3, ""), elf=elf, until="done").violations
    assert "(stub 0x1000 0)" in crash.explanation
    assert outputs(
        choosing(3, "(stub 0x1000 9) (on finish (output rom))"), elf=elf, until="done"
    ) == [9]


def test_a_spin_on_a_register_is_named_with_a_fix_that_works(elf):
    stuck = run(choosing(2, ""), elf=elf, until="done", max_cycles=100_000)
    assert "may be polling 0xf00 at 0x" in stuck.doubts[-1]
    assert "(app.c:23)" in stuck.doubts[-1]
    fix = stuck.doubts[-1].partition("; add ")[2].replace("VALUE", "4")
    fixed = run(choosing(2, fix), elf=elf, until="done")
    assert (fixed.stop, fixed.warnings) == ("finished", [])


def test_an_answer_is_worked_out_at_each_read(elf):
    script = "(answer (at #xf00 'u16) (if (< (hits) 6) 0 #xab04)) (on finish (output polls high))"
    assert outputs(choosing(2, script), elf=elf, until="done") == [5, 0xAB]


def test_an_answer_can_fail_the_power_just_after_the_read(elf):
    script = (
        "(answer #xf00 (begin (when (= (hits) 3) (power-fail!)) (if (> (hits) 3) 4 0))) (on "
        "power-fail (output polls))"
    )
    assert outputs(choosing(2, script), elf=elf, until="done") == [2]


@pytest.mark.parametrize("name", ["'PORT1", "PORT1_VECTOR", "on_edge"])
def test_a_raised_interrupt_waits_to_be_enabled_and_is_taken_once(elf, name):
    script = (
        f"(on (call main) (raise! {name})) (on (every 1000) (raise! {name})) (on finish (output "
        "ticks (cycles)))"
    )
    ticks, cycles = outputs(choosing(4, script), elf=elf, until="done")
    assert (ticks, cycles // 1000) == (3, 2)


REFUSED = {
    "(stub read_sensr 1)": "did you mean `read_sensor`",
    "(stub on_edge 1)": "entered by a vector",
    "(stub read_sensor 1) (stub read_byte 300)": "300 is out of range for `stub` or `poke!`",
    "(stub read_sensor #t)": "`stub` or `poke!` needs an exact integer",
    "(answer wide 1)": "not a peripheral's register",
    "(on boot (raise! 'PORT9))": "has no interrupt `PORT9`",
    "(on boot (answer WDTCTL 1))": "cannot be added from inside a handler",
    "(answer WDTCTL 1) (on boot (set-pin! 'Q7 1))": "has no pin `Q7`",
}


@pytest.mark.parametrize("script", REFUSED)
def test_a_mistake_is_named(elf, script):
    assert REFUSED[script] in error(choosing(1, script), elf=elf, until="done")


@pytest.mark.parametrize("form", ["stub read_byte", "answer #x0f00"])
def test_one_that_is_never_used_is_named(elf, form):
    (warning,) = run(f"({form} 1)", elf=elf, until="done").warnings
    assert f"({form.split()[0]} " in warning and "never fired" in warning


CONVERTS = """
#include <avr/io.h>
volatile uint16_t reading;
__attribute__((noinline)) void done(void) { for (;;) __asm__ volatile(""); }
int main(void) { reading = 1; reading = ADC; reading = ADC; reading = ADCH; reading = ADC; done(); }
"""


def test_the_two_loads_of_an_avrs_register_are_one_read(tmp_path):
    script = "(answer ADC (+ 254 (hits))) (on (change reading) (output (new)))"
    found = outputs(script, elf=build_avr(tmp_path, CONVERTS), until="done")
    assert found[-4:] == [255, 256, 1, 258]
