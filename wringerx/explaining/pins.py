"""A chip's pins by name, and the LEDs that a board has on them."""

import re
from dataclasses import dataclass

from wringerx.chips import Chip
from wringerx.errors import InputError
from wringerx.spelling import did_you_mean

PINS_IN_CHANNEL = 32

# The motes that these chips are best known from.
_BOARDS = {
    "msp430f1611": ("TelosB", "!P5.4,!P5.5,!P5.6"),
    "atmega128": ("MicaZ", "!PA2,!PA1,!PA0"),
}


@dataclass(frozen=True)
class Pin:
    name: str
    port: int  # its place in the chip file
    bit: int
    levels: str  # these two name registers
    directions: str

    @property
    def channel(self) -> int:
        return self.port * PINS_IN_CHANNEL + self.bit

    def is_driven(self, level: bool) -> str:
        """As Scheme."""
        levels = self.levels if level else f"(bitwise-not {self.levels})"
        return f"(positive? (bitwise-and {self.directions} {levels} {1 << self.bit}))"


@dataclass(frozen=True)
class Led:
    name: str
    pin: Pin
    lit_by: bool  # the level


def pins_of(chip: Chip) -> dict[str, Pin]:
    """By their names in upper case."""
    pins = {}
    for index, port in enumerate(chip.peripherals):
        keys = ("OUT", "DIR") if "OUT" in port.settings else ("PORT", "DDR")
        for bit, name in enumerate(port.pins):
            pins[name.upper()] = Pin(name, index, bit, *(str(port.settings[key]) for key in keys))
    return pins


def pin_named(chip: Chip, name: str, origin: str) -> Pin:
    pins = pins_of(chip)
    if name.upper() not in pins:
        hint = did_you_mean(name, pins) if pins else "none is modelled, so use the port's register"
        raise InputError(f"{origin}: {chip.name} has no pin `{name}`", hint)
    return pins[name.upper()]


def leds_of(chip: Chip, choice: str | None) -> tuple[list[Led], str | None]:
    """With the board that they are assumed from, if they are."""
    board, text = (None, choice) if choice is not None else _BOARDS.get(chip.name, (None, ""))
    names = [] if text.strip() == "none" else re.findall(r"[^\s,]+", text)
    return [
        Led(f"LED {number}", pin_named(chip, name.lstrip("!"), "--leds"), name[0] != "!")
        for number, name in enumerate(names, start=1)
    ], board
