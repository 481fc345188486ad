"""Small boards for the tests of the search: C for each family that waits for the next sample."""

from dataclasses import dataclass

import wringerx
from examples.build import build_avr_image
from tests.toolchain import build_cortex_m, build_msp430

REGISTERS = """
#include <stdint.h>
#define B(address) (*(volatile uint8_t *)(address))
#define W(address) (*(volatile uint16_t *)(address))
#define L(address) (*(volatile uint32_t *)(address))
#define APART __attribute__((noinline))
"""
MSP430_SLEEP = '__asm__ volatile("nop\\n bis #0x18, r2\\n nop" ::: "memory")'
# Clears CPUOFF in the status register that the interrupt has saved, and goes on to C.
MSP430_WAKER = """
__asm__(".section __interrupt_vector_{0},\\"a\\"\\n .short wake{0}\\n .text\\n"
        "wake{0}: bic #0x10, 0(r1)\\n br #{1}");
"""
AVR_SLEEP = '__asm__ volatile("sei\\n sleep" ::: "memory")'


def build_atmega128(folder, source, *flags):
    (folder / "app.c").write_text(source)
    build_avr_image(folder, ["app.c"], flags, folder / "app.elf")
    return folder / "app.elf"


BUILDERS = {"msp430": build_msp430, "avr": build_atmega128, "arm": build_cortex_m}


def build(family, folder, source, *flags):
    return BUILDERS[family](folder, REGISTERS + source, *flags)


def explain(elf, **settings):
    return wringerx.explain(elf=elf, **settings).json


def texts(document):
    return [event["text"] for event in document["events"]]


@dataclass(frozen=True)
class Sampler:
    """Its C has `start` and `sample`, and its handler passes each sample through `on_sample`."""

    source: str
    input: str
    give: str  # Scheme that makes `(next!)` the coming sample
    events: int  # for each sample


SAMPLERS = {
    "msp430": Sampler(
        MSP430_WAKER.format(47, "converted")
        + f"""
        __attribute__((interrupt(31))) void converted(void) {{ on_sample(W(0x860)); }}
        static void start(void) {{ W(0x800) = 0x10; W(0x802) = 0x200; W(0x812) = 1; }}
        APART void begin(void) {{ W(0x800) |= 3; }}
        #define sample() ({{ __asm__ volatile("dint\\n nop"); begin(); {MSP430_SLEEP}; latest; }})
        """,
        "A0",
        "(on (call begin) (set-adc! 0 (next!)))",
        1,
    ),
    "avr": Sampler(
        f"""
        __attribute__((signal)) void converted(void) __asm__("__vector_21");
        void converted(void) {{ uint8_t low = B(0x24); on_sample(low | B(0x25) << 8); }}
        static void start(void) {{ B(0x26) = 0x8d; B(0x55) = 0x20; }}
        APART void begin(void) {{ B(0x26) |= 0x40; }}
        #define sample() ({{ __asm__ volatile("cli"); begin(); {AVR_SLEEP}; latest; }})
        """,
        "ADC0",
        "(on (call begin) (set-adc! 0 (next!)))",
        1,
    ),
    "arm": Sampler(
        """
        void SysTick_Handler(void) { on_sample(L(0x40001000)); }
        static void start(void) { L(0xe000e014) = 5000; L(0xe000e018) = 0; L(0xe000e010) = 7; }
        #define sample() ({ __asm__ volatile("wfi" ::: "memory"); latest; })
        """,
        "0x40001000",
        "(answer #x40001000 (next!))",
        2,
    ),
}
