"""Firmware that waits for the world is told what to add, and that line gets it to its end."""

import json

import pytest

from tests.scripts import outputs, run
from tests.toolchain import build_avr, build_cortex_m, build_msp430
from wringerx.cli import main

COMMON = """
#define KEPT __attribute__((noinline))
#define BYTE(address) (*(volatile unsigned char *)(address))
#define WORD(address) (*(volatile unsigned *)(address))
volatile unsigned how, flag, ticks, got;
KEPT void done(void) { for (;;) __asm__ volatile(""); }
KEPT void give_up(void) { for (;;) __asm__ volatile("nop"::); }
KEPT void die(void) { for (;;) {} }
"""
MSP430 = """
#define EINT() __asm__ volatile("nop\\n eint\\n nop")
#define DINT() __asm__ volatile("dint\\n nop")
__attribute__((interrupt(PORT1))) void on_pin(void) { BYTE(0x21c) = 0; flag = 1; }
static void enable_pin(void) { WORD(0x130) = 0; BYTE(0x218) = BYTE(0x21a) = 1 << 3; }
int main(void) {
    switch (how) {
    case 1: enable_pin(); EINT(); while (!flag) {} break;
    case 2: enable_pin(); while (!flag) { EINT(); DINT(); } break;
    case 3: enable_pin(); while (!flag) {} break;
    case 4: /* A3 to ADC12MEM0, until it is high */
        WORD(0x800) = 0x10, WORD(0x802) = 0x200, WORD(0x820) = 3;
        do {
            WORD(0x800) |= 3;
            while (!(WORD(0x80c) & 1)) {}
        } while ((got = WORD(0x860)) < 100);
        break;
    case 6: while (!(BYTE(0x201) & 0x20)) {} break;
    case 7: for (got = 8; !(BYTE(0x200) & got);) {} break;
    case 10: got = WORD(2); die();
    case 5: /* UCA0 sends back each byte's successor, up to a full stop */
        WORD(0x5c0) = 0x81, WORD(0x5c6) = 104, WORD(0x5c0) = 0x80;
        for (;;) {
            while (!(WORD(0x5dc) & 1)) {}
            if ((got = WORD(0x5cc)) == '.') break;
            while (!(WORD(0x5dc) & 2)) {}
            WORD(0x5ce) = got + 1;
        }
    }
    done();
}
"""
CORTEX_M = """
#define READY (WORD(0x40021000) & 2)
void SysTick_Handler(void) { ticks++; }
void IRQ5_Handler(void) { flag = 1; }
static void enable_irq(void) { WORD(0xe000e100) = 1 << 5; }
static void tick(void) { WORD(0xe000e014) = 15999, WORD(0xe000e018) = 0, WORD(0xe000e010) = 7; }
static int host(int operation, const void *argument) {
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}
int main(void) {
    switch (how) {
    case 1: enable_irq(); while (!flag) __asm__ volatile("wfi"); break;
    case 2: enable_irq(); while (!flag) __asm__ volatile("cpsie i; isb; cpsid i"); break;
    case 3: enable_irq(); __asm__ volatile("cpsid i"); while (!flag) {} break;
    case 5: for (char c; (c = host(7, 0)) != '.';) c++, host(3, &c); break;
    case 6: enable_irq(); tick(); while (!flag) __asm__ volatile("wfi"); break;
    case 7: tick(); while (!READY) for (unsigned from = ticks; ticks - from < 3;) {} break;
    case 8: while (!READY) if (++got == 100) die(); break;
    case 9: tick(); while (!READY) if (ticks > 2) give_up(); break;
    case 10: WORD(0x40021000) |= 1; die();
    }
    done();
}
"""
AVR = """
#include <avr/interrupt.h>
ISR(INT1_vect) { flag = 1; }
ISR(PCINT0_vect) { flag = 1; }
int main(void) {
    switch (how) {
    case 1: EICRA = 8, EIMSK = 2; sei(); while (!flag) {} break;
    case 2: PCMSK0 = 16, PCICR = 1; while (!flag) __asm__ volatile("sei\\n nop\\n cli"); break;
    case 3: PCMSK0 = 16, PCICR = 1; while (!flag) {} break;
    case 6: PORTC = 16; while (PINC & 16) for (ticks = 3000; --ticks;) {} break;
    case 4:
        ADMUX = 0x43;
        do {
            ADCSRA = 0xc7;
            while (ADCSRA & 0x40) {}
        } while ((got = ADC) < 100);
        break;
    case 5:
        UBRR0 = 103, UCSR0B = 0x18;
        for (;;) {
            while (!(UCSR0A & 0x80)) {}
            if ((got = UDR0) == '.') break;
            while (!(UCSR0A & 0x20)) {}
            UDR0 = got + 1;
        }
    }
    done();
}
"""
PORT1 = (0xFFDE - 0xFF8E) // 2


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waiting")
    return {
        "msp430": build_msp430(folder, COMMON + MSP430, f"-DPORT1={PORT1}", name="msp430"),
        "arm": build_cortex_m(folder, COMMON + CORTEX_M, name="arm"),
        "avr": build_avr(folder, COMMON + AVR, name="avr"),
    }


def choosing(how):
    return f"(on (call main) (poke! how {how}))"


@pytest.mark.parametrize(
    ("family", "how", "said", "named"),
    [
        ("msp430", 1, "waits at", "'P1.3"),
        ("msp430", 2, "waits at", "'P1.3"),
        ("msp430", 6, "polls P2IN", "'P2.5"),
        ("msp430", 7, "polls P1IN", "'P1.3"),
        ("avr", 6, "PINC", "'PC4"),
        ("avr", 1, "waits at", "'PD3"),
        ("avr", 2, "waits at", "'PB4"),
        ("arm", 1, "waits at", "(raise! IRQ5)"),
        ("arm", 2, "waits at", "(raise! IRQ5)"),
        ("arm", 6, "may be waiting at", "(raise! IRQ5)"),
        ("arm", 7, "may be polling 0x40021000", "(answer"),
        ("arm", 8, "in `die` (arm.c:8) just after it read 0x40021000", "(answer"),
        ("arm", 9, "may be polling 0x40021000", "(answer"),
    ],
)
def test_the_line_in_the_message_ends_the_wait(images, family, how, said, named):
    flags = {"elf": images[family], "until": "done", "max_cycles": 2_000_000}
    stuck = run(choosing(how), **flags)
    message, _, fix = stuck.doubts[-1].partition("; add ")
    assert (stuck.exit_code(), said in message, named in fix) == (4, True, True), stuck.doubts
    assert run(choosing(how) + fix.replace("VALUE", "2"), **flags).stop == "finished"


@pytest.mark.parametrize(
    ("family", "how", "said"),
    [("msp430", 1, "waits at"), ("avr", 5, "polls UCSR0A"), ("arm", 8, "0x40021000")],
)
def test_a_run_that_ends_by_time_says_that_the_firmware_is_stuck(images, family, how, said):
    flags = {"elf": images[family], "until": "(after (ms 20))"}
    stuck = run(choosing(how), **flags)
    assert stuck.has_blind_spot and said in stuck.warnings[0], stuck.warnings
    assert not run(choosing(0), **flags).has_blind_spot


def test_each_enabled_interrupt_is_offered(images):
    script = choosing(1) + "(on (after 50) (poke! NVIC_ISER1 6))"
    doubt = run(script, elf=images["arm"], until="done").doubts[-1]
    assert doubt.endswith("(raise! IRQ5)), or the same for `IRQ33` or `IRQ34`")


def test_a_port_whose_file_is_used_up_needs_more_of_it(images, tmp_path):
    (tmp_path / "typed").write_bytes(b"no stop")
    flags = {"elf": images["avr"], "until": "done", "uart_in": (str(tmp_path / "typed"),)}
    assert run(choosing(5), **flags).doubts[-1].endswith("add more bytes to its --uart-in")


def test_a_wait_that_the_script_serves_is_not_told(images):
    script = "(on (every (ms 1)) (set-pin! 'P1.3 (modulo (hits) 2)))"
    assert run(choosing(1) + script, elf=images["msp430"], until="(after (ms 20))").warnings == []


@pytest.mark.parametrize("end", [{"until": "(after (ms 20))"}, {"max_cycles": 300_000}])
def test_a_guess_at_a_wait_comes_with_a_trigger_that_never_fired(images, end):
    def guesses(script):
        warnings = run(choosing(7) + script, elf=images["arm"], **end).warnings
        return sum("may be polling 0x40021000" in text for text in warnings)

    assert (guesses(""), guesses("(on (call done) (output got))")) == (0, 1)


@pytest.mark.parametrize("like_hardware", [False, True])
@pytest.mark.parametrize("family", ["msp430", "arm", "avr"])
def test_a_loop_that_keeps_interrupts_off_is_a_hang(images, family, like_hardware):
    outcome = run(choosing(3), elf=images[family], until="done", like_hardware=like_hardware)
    assert [violation.id for violation in outcome.violations] == ["hang-in-main"]


@pytest.mark.parametrize("family", ["msp430", "arm"], ids=["null pointer", "setting a bit"])
def test_not_every_read_of_a_register_is_a_poll(images, family):
    outcome = run(choosing(10), elf=images[family], until="done")
    assert [violation.id for violation in outcome.violations] == ["hang-in-die"]


@pytest.mark.parametrize(
    ("family", "value", "code"),
    [("msp430", "1234", 1234), ("msp430", "1.5", 2048), ("avr", "234", 234), ("avr", "1.5", 512)],
)
def test_a_converter_reads_what_a_script_sets(images, family, value, code):
    flags = {"elf": images[family], "until": "done"}
    assert "(set-adc! CHANNEL VALUE)" in run(choosing(4), **flags, max_cycles=3_000_000).doubts[-1]
    script = f"(on (after 9000) (set-adc! 3 {value})) (on finish (output got))"
    assert outputs(choosing(4) + script, **flags) == [code]


@pytest.mark.parametrize(
    ("family", "port"), [("msp430", "UCA0"), ("arm", "semihosting"), ("avr", "USART0")]
)
def test_a_serial_port_reads_a_file_and_writes_to_the_report(
    images, family, port, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.scm").write_text(choosing(5))
    (tmp_path / "typed").write_bytes(b"HAL.and more")
    command = ["load", "a.scm", "--elf", str(images[family]), "--until", "done"]
    assert main([*command, "--uart-in", "typed"]) == 0
    assert f"{port}: IBM\n" in capsys.readouterr().out
    assert main([*command, "--uart-in", f"{port}=typed", "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["serial"] == {port: "IBM"}
    assert "did not receive the last" in document["warnings"][-1]


def test_a_timed_check_that_fails_in_a_wait_names_the_wait(images):
    flags = {"elf": images["msp430"], "until": "done"}
    late = run(choosing(6) + '(on (after 3000) (violation "late"))', **flags)
    assert late.exit_code() == 1
    assert "(set-pin! 'P2.5" in late.warnings[-1]
    other = run(choosing(6) + '(on (nth 9 (read P2IN)) (violation "often"))', **flags)
    assert (other.exit_code(), other.warnings) == (1, [])
