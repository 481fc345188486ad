"""The static inputs and outputs, held against what the source does."""

import struct

import pytest

from tests.explain.boards import explain
from tests.toolchain import build_avr, build_cortex_m, build_msp430
from wringerx.explaining.interfaces import interfaces_of
from wringerx.firmware import Firmware
from wringerx.report.explain.interfaces import interface_fields, interface_lines
from wringerx.session.device import open_device
from wringerx.session.settings import Settings


def found_in(elf, **settings):
    return interfaces_of(open_device(Settings(elf=elf, **settings)))


def summary(interfaces):
    return {one.name: (one.kind, *sorted(one.pins)) for one in interfaces}


AVR = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
volatile uint8_t due, sink;
void (*volatile task)(void);
__attribute__((noinline)) static void blink(void) { PORTB ^= 0x20; }
__attribute__((noinline, used)) void unused(void) { SPDR = ADCL; }
__attribute__((noinline)) static void settle(void) { PORTC = 3; }
ISR(TIMER0_OVF_vect) { task = blink; OCR0A = 9; }
int main(void) {
    settle();
    DDRB = 0x20; TCCR0B = 5; TIMSK0 = 1;
    sei();
    for (;;) {
        sleep_mode();
        if (task) task();
#ifdef RADIO
        if (PIND & 4) UDR0 = UDR0 + 1;
#endif
    }
}"""


@pytest.mark.parametrize("level", ["-O1", "-Os", "-O2"])
def test_a_blinker_has_time_in_and_one_pin_out(tmp_path, level):
    found = found_in(build_avr(tmp_path, AVR, level))
    assert summary(found.inputs) == {"TIMER0": ("time",)}
    assert summary(found.outputs) == {"PORTB": ("pins", "PB5")}
    assert [one.name for one in found.startup_outputs] == ["PORTC"]
    assert found.outputs[0].functions == {"blink"}


def test_a_serial_radio_is_both(tmp_path):
    found = found_in(build_avr(tmp_path, AVR, "-DRADIO"))
    assert summary(found.inputs) == {
        "PORTD": ("pins", "PD2"),
        "TIMER0": ("time",),
        "USART0": ("serial",),
    }
    assert summary(found.outputs)["USART0"] == ("serial",)
    assert next(iter(interface_lines(found))).count("inputs: pins, serial, time") == 1


MSP430 = """
#define BYTE(at) (*(volatile unsigned char *)(at))
#define WORD(at) (*(volatile unsigned *)(at))
volatile unsigned sink;
__attribute__((noinline)) void send(unsigned base, unsigned byte) { WORD(base + 0x0e) = byte; }
__attribute__((noinline)) void wait(void) { __asm__ volatile("bis #0x18, r2"); }
int main(void) {
    BYTE(0x222) = 1;
    wait();
    sink = WORD(0x860);
    BYTE(0x202) |= 0x41;
    WORD(0x202) &= ~0x0100;
    send(0x5e0, sink);
    WORD(0x510) = 0;
    return 0;
}"""


def test_startup_ends_at_a_sleep_in_a_callee_and_a_drivers_base_address_is_followed(tmp_path):
    found = found_in(build_msp430(tmp_path, MSP430))
    assert summary(found.inputs) == {"ADC12_B": ("analog",)}
    assert summary(found.outputs) == {
        "P1": ("pins", "P1.0", "P1.6"),
        "P2": ("pins", "P2.0"),
        "UCA1": ("serial",),
    }
    assert [one.name for one in found.startup_outputs] == ["P3"]
    assert found.warnings == ["the firmware uses DMA, whose reads and writes are not listed"]


def test_leds_are_listed_apart_from_their_ports(tmp_path):
    outputs = explain(build_msp430(tmp_path, MSP430), leds="P1.6,!P2.0")["outputs"]
    assert [(one["name"], one["kind"], one["pins"]) for one in outputs] == [
        ("LEDs", "LEDs", ["P1.6", "P2.0"]),
        ("P1", "pins", ["P1.0"]),
        ("UCA1", "serial", []),
    ]


CORTEX_M = """
#define WORD(at) (*(volatile unsigned *)(at))
volatile unsigned ticks, *volatile somewhere;
void SysTick_Handler(void) { ticks++; }
int main(void) {
    WORD(0x40023830) = 1;
    for (;;) {
        WORD(0x40020014) ^= 32;
        *somewhere = WORD(0x40011004);
    }
}"""


def svd(folder, peripherals):
    def peripheral(name, base, register, offset):
        return f"""<peripheral><name>{name}</name><baseAddress>{base}</baseAddress><registers>
            <register><name>{register}</name><addressOffset>{offset}</addressOffset></register>
            </registers></peripheral>"""

    (path := folder / "chip.svd").write_text(
        f"""<device><name>chip</name><addressUnitBits>8</addressUnitBits><width>32</width>
        <size>32</size><peripherals>{"".join(peripheral(*one) for one in peripherals)}</peripherals>
        </device>"""
    )
    return path


def test_a_cortex_ms_peripherals_have_addresses_until_an_svd_names_them(tmp_path):
    elf = build_cortex_m(tmp_path, CORTEX_M)
    bare = found_in(elf)
    assert summary(bare.outputs) == {"0x40020000": ("other",)}
    assert bare.unresolved_accesses and "--svd" in bare.warnings[0]
    names = [
        ("RCC", 0x40023800, "AHB1ENR", 0x30),
        ("GPIOA", 0x40020000, "ODR", 0x14),
        ("USART1", 0x40011000, "DR", 4),
    ]
    named = found_in(elf, svd=svd(tmp_path, names))
    assert summary(named.inputs) == {"USART1": ("serial",), "SysTick": ("time",)}
    assert (summary(named.outputs), named.startup_outputs) == ({"GPIOA": ("pins",)}, [])
    assert interface_fields(named)["outputs"][0]["registers"] == ["GPIOA_ODR"]


def test_a_link_whose_data_register_has_an_unusual_name_gets_a_warning(tmp_path):
    names = [("GPIOA", 0x40020000, "ODR", 0x14), ("UART0", 0x40011000, "MOUTH", 4)]
    found = found_in(build_cortex_m(tmp_path, CORTEX_M), svd=svd(tmp_path, names))
    assert found.warnings[-1].endswith("carry data: `UART0`")


def test_on_avr_what_follows_a_wait_is_no_start_up(tmp_path):
    source = "#include <avr/io.h>\nint main(void) { while (PINC & 1); UDR0 = 1; for (;;); }"
    assert summary(found_in(build_avr(tmp_path, source)).outputs) == {"USART0": ("serial",)}


RTOS = """
#define WORD(at) (*(volatile unsigned *)(at))
void (*volatile first_task)(void);
static void blink(void) { for (;;) WORD(0x40020014) = 32; }
void IRQ3_Handler(void) { for (;;) {} }
int main(void) { WORD(0x40023830) = 1; first_task = blink; __asm__ volatile("svc 0"); }
__asm__(".global start\\n.thumb_func\\nstart: b start");
"""


def test_main_and_tasks_count_though_no_call_leads_there_and_a_spin_is_no_input(tmp_path):
    elf = build_cortex_m(tmp_path, RTOS, "-Wl,-e,start")
    reset = Firmware.load(elf).lookup("Reset_Handler").address + 1
    start = Firmware.load(elf).entry + 1
    elf.write_bytes(
        elf.read_bytes().replace(
            struct.pack("<2I", 0x20010000, reset), struct.pack("<2I", 0x20010000, start)
        )
    )
    found = found_in(elf)
    assert [
        list(summary(kind)) for kind in (found.inputs, found.outputs, found.startup_outputs)
    ] == [[], ["0x40020000"], ["0x40023800"]]
