"""The parts of a what-if that names none: the pins and registers that the firmware drives."""

from collections.abc import Iterable, Sequence

from wringerx.chips import Chip
from wringerx.explaining.interfaces import Interfaces
from wringerx.explaining.machine import RESET, Namer, State, namer_of
from wringerx.explaining.pins import Led, Pin, pins_of
from wringerx.explaining.predicate import Part
from wringerx.explaining.story import Valuation


class Outputs:
    """All ports are followed. Which of their pins to show is known only after the search."""

    def __init__(self, chip: Chip, interfaces: Interfaces, leds: Sequence[Led]) -> None:
        self._pins, self._leds = list(pins_of(chip).values()), {led.pin: led for led in leds}
        self._listed = {name for one in interfaces.outputs for name in one.pins}
        ports = {pin.port: pin for pin in self._pins}
        self._places = {port: place for place, port in enumerate(ports)}
        self.parts = tuple(map(_port_part, ports.values())) or tuple(
            _register_part(name) for one in interfaces.outputs for name in sorted(one.registers)
        )

    def _level(self, pin: Pin, valuation: Sequence[int]) -> bool | None:
        """None unless the chip drives it."""
        value = valuation[self._places[pin.port]]
        return bool(value >> pin.bit & 1) if value >> 8 + pin.bit & 1 else None

    def _word(self, pin: Pin, valuation: Sequence[int]) -> tuple[str, str]:
        level, led = self._level(pin, valuation), self._leds.get(pin)
        if led:
            return led.name, "on" if level is led.lit_by else "off"
        return pin.name, {None: "an input", False: "low", True: "high"}[level]

    def namer(self, valuations: Iterable[Valuation]) -> tuple[Namer, list[str]]:
        """With the names that it gives."""
        if not self._pins:
            return namer_of(self.parts), [part.name for part in self.parts]
        known = [valuation for valuation in valuations if valuation is not None]

        def matters(pin: Pin) -> bool:
            levels = {self._level(pin, valuation) for valuation in known} - {None}
            return len(levels) > (pin not in self._leds and pin.name not in self._listed)

        shown = list(filter(matters, dict.fromkeys([*self._leds, *self._pins])))

        def name(valuation: Valuation) -> State:
            if valuation is None:
                return RESET
            return State(tuple(self._word(pin, valuation) for pin in shown))

        return name, [self._leds[pin].name if pin in self._leds else pin.name for pin in shown]


def _port_part(pin: Pin) -> Part:
    """Its directions, above the levels of its outputs."""
    scheme = f"(+ (* 256 {pin.directions}) (bitwise-and {pin.directions} {pin.levels}))"
    return Part(pin.levels, scheme)


def _register_part(name: str) -> Part:
    place = f"(peek {name} 'u32)" if name[0].isdigit() else name
    return Part(name, f"(+ {place} 0)")  # A place by itself would be logged as its bytes.
