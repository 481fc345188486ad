"""A simulated ATmega, programmed in assembly or in C."""

import functools
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.sim.board import Board, Program
from tests.toolchain import build_avr
from wringerx.chips import load_chip
from wringerx.native import lib

DATA, EEPROM = 0x800000, 0x810000
SR, SP, PC, X, Y, Z = range(32, 38)
CHIPS = ("atmega128", "atmega328p")

_ASSEMBLY = """
#define __SFR_OFFSET 0
#include <avr/io.h>
        .global main, __vector_default
main:   {}
end:    rjmp end
"""
C_HEADER = """
#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#define MARK(name) __asm__ volatile(".global " #name "\\n" #name ":")
#define SLEEP(mode) do { set_sleep_mode(SLEEP_MODE_##mode); sei(); sleep_mode(); } while (0)
"""


@functools.cache
def _program(file, text, chip):
    with tempfile.TemporaryDirectory() as folder:
        return Program.load(build_avr(Path(folder), {file: text}, chip=chip))


class Mega(Board):
    def __init__(self, chip="atmega328p", changes=None, **options):
        super().__init__(chip=replace(load_chip(chip), **changes or {}), **options)
        self.chip = self.simulator.chip

    @classmethod
    def assembled(cls, source, chip="atmega328p"):
        """At `main`, which runs into `end`, a jump to itself. `;` separates statements."""
        text = _ASSEMBLY.format(source.replace(";", "\n"))
        return cls(chip).start(_program("app.S", text, chip))

    @classmethod
    def compiled(cls, body, others="", chip="atmega328p"):
        """At `main`, which has `body`, then the label `end`, and then a jump to itself."""
        text = f"{C_HEADER}{others}\nint main(void) {{ {body}; MARK(end); for (;;); }}"
        return cls(chip).start(_program("app.c", text, chip))

    def start(self, program):
        self.flash(program)
        self.power(True)
        self.run_to("main")
        return self

    def byte(self, place):
        return self.read(place, 1)[0]

    def registers(self):
        return [self.register(number) for number in range(PC + 1)]

    def peripheral(self, name):
        return next(one for one in self.chip.peripherals if one.name == name)

    def set_pin(self, pin, level):
        index = self.chip.peripherals.index(self.peripheral(f"PORT{pin[1]}"))
        assert self.call("input", lib.WX_INPUT_PIN, 32 * index + int(pin[2]), level)

    def visits(self, place, count, cycles=10**9):
        """The clock at each of the next arrivals there."""
        self.break_at(place)
        stops = [self.run(cycles=cycles, resume=bool(n)) for n in range(count)]
        self.disarm()
        assert {(stop.reason, stop.pc) for stop in stops} == {(lib.WX_STOP_BREAKPOINT, self[place])}
        return [stop.clock for stop in stops]
