"""One script does the same on every family of CPU."""

import pytest

from tests.scripts import error, outputs, run
from tests.toolchain import build_avr, build_cortex_m, build_msp430
from wringerx.errors import TargetError

SOURCE = """
#include <stdint.h>
#define KEPT __attribute__((noinline, used))
#define STATUS (*(volatile uint8_t *)UNMODELLED)
struct node { int32_t value; struct node *next; } tail = {-70000, 0}, head = {1, &tail};
volatile int32_t sum, zero;
volatile uint8_t polls, ticks, stage;
KEPT int32_t measure(int8_t offset, int32_t scale) { return offset + scale + zero; }
KEPT void done(void) { for (;;) __asm__ volatile(""); }
void (*volatile hook)(void) = done;
HANDLER { ticks++; }
int main(void) {
    sum = measure(-2 + zero, 100000 + zero);
    if (stage == 1) while (!(STATUS & 4)) polls++;
    if (stage == 2) { ENABLE; while (ticks < 2) {} }
    hook();
}
"""
FAMILIES = {
    "msp430": (
        build_msp430,
        "PORT1",
        ("UNMODELLED 0xf00", "HANDLER __attribute__((interrupt(40))) void edge(void)"),
        r'__asm__ volatile("nop\n eint\n nop")',
    ),
    "avr": (
        build_avr,
        "INT0",
        ("UNMODELLED 0xbc", "HANDLER __attribute__((signal, used)) void __vector_1(void)"),
        '__asm__ volatile("sei")',
    ),
    "arm": (
        build_cortex_m,
        "IRQ1",
        ("UNMODELLED 0x40021000", "HANDLER void IRQ1_Handler(void)"),
        "*(volatile uint32_t *)0xe000e100 = 2",
    ),
}


@pytest.fixture(scope="module", params=FAMILIES)
def firmware(request, tmp_path_factory):
    build, interrupt, macros, enable = FAMILIES[request.param]
    source = "".join(f"#define {macro}\n" for macro in (*macros, f"ENABLE {enable}")) + SOURCE
    return build(tmp_path_factory.mktemp(request.param), source), interrupt


SCRIPTS = {
    "(on finish (output head.next->value (= head.next (address-of tail))))": [-70000, True],
    "(on finish (output (at (address-of tail) 's32) (peek head.next 's32)))": [-70000, -70000],
    "(on finish (output (function? hook) (= hook done (address-of done))))": [True, True],
    "(on (pc measure) (output (< 0 (size-of 'stack) 40)))": [True],
    "(on (call measure) (output (arg 0) (arg 1)))": [-2, 100000],
    "(on (call measure) (poke! (arg 0) -9) (flip! (arg 1) 20)) (on finish (output sum))": [1148567],
    "(on (return measure) (poke! (return-value) -1)) (on finish (output sum))": [-1],
    "(stub measure (- (arg 1))) (on (return measure) (output (return-value)))"
    "(on finish (output sum))": [-100000] * 2,
    "(on (call measure) (set-reg! 'pc done)) (on finish (output sum))": [0],
    "(on (given (change sum) (> (new) 0)) (output (old) (new)))": [0, 99998],
    "(on (call main) (poke! stage 2)) (on (every 3000) (raise! '{interrupt}))"
    "(on (interrupt {interrupt}) (output ticks))": [0, 1],
    "(on (nth 1 (call measure)) (power-fail!)) (on finish (output (boots) sum))": [2, 99998],
}


@pytest.mark.parametrize("like_hardware", [False, True])
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_means_the_same(firmware, script, like_hardware):
    elf, interrupt = firmware
    text = script.format(interrupt=interrupt)
    assert outputs(text, elf=elf, until="done", like_hardware=like_hardware) == SCRIPTS[script]


def test_a_violation_has_callers_names_and_the_last_write(firmware):
    script = '(on (call measure) (violation "x" hook head.next))'
    (violation,) = run(script, elf=firmware[0], until="done").violations
    assert [frame.function for frame in violation.frames][:2] == ["measure", "main"]
    assert [shown.text for shown in violation.values] == ["done", "&tail"]
    assert all(shown.last_write.boot == 1 for shown in violation.values)


def test_the_fix_that_a_spin_suggests_works(firmware):
    script, flags = "(on (call main) (poke! stage 1))", {"elf": firmware[0], "until": "done"}
    stuck = run(script, max_cycles=1_000_000, **flags)
    assert (stuck.exit_code(), "in `main` (app.c:" in stuck.doubts[-1]) == (4, True)
    fix = stuck.doubts[-1].partition("; add ")[2].replace("VALUE", "(if (> (hits) 3) 4 0)")
    assert outputs(f"{script} {fix} (on finish (output polls))", **flags) == [3]


@pytest.mark.parametrize(
    "chip",
    [
        "msp430fr2355",
        "cortex-m7",
        "ATmega2560",
        "stm32f103",
        "esp32",
        "atmega168",
        "atmega1281",
        "msp430fr5964",
    ],
)
def test_a_chip_that_is_not_simulated_is_named(chip):
    with pytest.raises(TargetError, match=f"`{chip}` is not simulated"):
        run("", chip=chip)


@pytest.mark.parametrize("chip", ["msp430fr596", "msp430fr5996", "cortex-m5", "atmega328", "mine"])
def test_a_misspelt_chip_is_bad_input(chip):
    assert f"no chip is called `{chip}`" in error("", chip=chip)


def test_a_null_pointer_is_no_function(firmware):
    script = "(on (call main) (output (function? 0) (function? hook)))"
    assert outputs(script, elf=firmware[0], until="done") == [False, True]
