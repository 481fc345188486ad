"""Which inputs a search varies, over which values, and what they are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from wringerx.chips import Chip, Register
from wringerx.chips.models import peripheral_model
from wringerx.errors import InputError
from wringerx.explaining.pins import Pin, pins_of
from wringerx.firmware.elf import AVR_DATA_SPACE
from wringerx.native import lib
from wringerx.spelling import did_you_mean
from wringerx.supply.numbers import whole_number

ANY = range(1 << 16)
NEVER = range(0)
UNLIMITED = 2**32 - 1
UNMASKABLE = ("NMI", "UNMI")  # vectors that a pin can raise, and the search does not

_BYTES = range(256)
_REGISTER_SIZES = {"arm": 4, "msp430": 2, "avr": 1}
_PIN_LEVELS = {"0": False, "low": False, "1": True, "high": True}
_KINDS = (
    "an input is a channel such as A0, a pin, a serial port, a Cortex-M's interrupt, a register, "
    "`power` or `time`"
)


def channel_name(chip: Chip, channel: int) -> str:
    return f"{'ADC' if chip.machine == 'avr' else 'A'}{channel}"


def vector_name(chip: Chip, vector: int) -> str:
    names = [name for name, number in chip.vectors.items() if number == vector]
    return min(names, key=lambda name: name.startswith("IRQ"), default=f"{vector:#x}")


def register_name(chip: Chip, address: int) -> str:
    return (
        chip.register_name(address)
        or f"{address % AVR_DATA_SPACE if chip.machine == 'avr' else address:#x}"
    )


def values_text(values: range) -> str:
    return f"{values[0]:#x}" + f"..{values[-1]:#x}" * (len(values) > 1)


@dataclass
class Freedom:
    """What is not listed is free over all its values. Ports go by their place in the chip file."""

    chip: Chip
    samples: dict[int, range] = field(default_factory=dict)
    bytes: dict[int, range] = field(default_factory=dict)
    registers: dict[Register, range] = field(default_factory=dict)
    levels: dict[Pin, bool] = field(default_factory=dict)
    edge_pins: set[Pin] = field(default_factory=set)
    silent_vectors: set[int] = field(default_factory=set)
    failures: int = UNLIMITED
    time: str | None = None  # for which a boot runs

    @classmethod
    def parse(cls, chip: Chip, choices: Sequence[tuple[str, str]]) -> "Freedom":
        """Each choice is a flag and its NAME=VALUE."""
        freedom, seen = cls(chip), set()
        for flag, text in choices:
            name, _, value = (piece.strip() for piece in text.partition("="))
            try:
                if not name or not value:
                    raise InputError(
                        f"`{text}` is not INPUT=VALUE", "write it as A0=0x13 or time=any"
                    )
                if name.upper() in seen:
                    raise InputError(f"`{name}` is given twice")
                seen.add(name.upper())
                freedom._choose(name, value)
            except InputError as error:
                raise InputError(f"{flag}: {error.message}", error.hint) from None
        return freedom

    def _choose(self, name: str, value: str) -> None:
        chip, key = self.chip, name.upper()
        ports = {
            one.name.upper(): index
            for index, one in enumerate(chip.peripherals)
            if _is_uart(one.model)
        }
        first_irq = chip.vectors.get("IRQ0", UNLIMITED)
        irqs = {
            name.upper(): vector for name, vector in chip.vectors.items() if vector >= first_irq
        }
        pins = pins_of(chip)
        has_converter = any(peripheral_model(one.model).is_analog for one in chip.peripherals)
        if key == "TIME":
            self.time = None if value == "any" else value
        elif key == "POWER":
            self.failures = {"any": UNLIMITED, "never": 0}.get(value, -1)
            if self.failures < 0:
                self.failures = whole_number(value, 0, UNLIMITED - 1)
        elif has_converter and (match := re.fullmatch(r"A(?:DC)?(\d{1,2})|ADC", key)):
            channels = [int(match[1])] if match[1] else range(lib.WX_SIM_ANALOG_CHANNELS)
            if channels[0] >= lib.WX_SIM_ANALOG_CHANNELS:
                raise InputError(f"there is no channel {channels[0]}")
            chosen = dict.fromkeys(channels, _values(value, ANY))
            self.samples = self.samples | chosen if match[1] else chosen | self.samples
        elif key in pins:
            self._choose_for_pin(pins[key], value)
        elif key in ports:
            self.bytes[ports[key]] = NEVER if value == "never" else _values(value, _BYTES)
        elif key in UNMASKABLE and key in chip.vectors:
            if value != "never":
                raise InputError(f"`{name}` is not varied, so it can only be `never`")
            self.silent_vectors.add(chip.vectors[key])
        elif key in irqs:
            if value not in ("any", "never"):
                raise InputError(f"`{name}` can be `any` or `never`, not `{value}`")
            self.silent_vectors |= {irqs[key]} if value == "never" else set()
        elif register := self._register(name):
            if len(self.registers) == lib.WX_MOST_FREE_REGISTERS:
                raise InputError(f"at most {len(self.registers)} registers can be inputs")
            self.registers[register] = _values(value, range(1 << 8 * register.size))
        else:
            known = [*pins, *ports, *irqs, *chip.registers, "power", "time"]
            raise InputError(
                f"{chip.name} has no input `{name}`", did_you_mean(name, known) or _KINDS
            )

    def _choose_for_pin(self, pin: Pin, value: str) -> None:
        if value in _PIN_LEVELS:
            self.levels[pin] = _PIN_LEVELS[value]
        elif value == "edges":
            self.edge_pins.add(pin)
        elif value != "any":
            raise InputError(f"`{pin.name}` can be 0, 1, `edges` or `any`, not `{value}`")

    def _register(self, name: str) -> Register | None:
        chip = self.chip
        if not name[0].isdigit():
            return next(
                (r for r in chip.registers.values() if r.name.upper() == name.upper()), None
            )
        address = whole_number(name, 0, UNLIMITED) | (
            AVR_DATA_SPACE if chip.machine == "avr" else 0
        )
        region = chip.region_at(address)
        if not region or region.kind != "peripheral":
            raise InputError(f"{name} is not the address of a peripheral's register")
        return Register(register_name(chip, address), address, _REGISTER_SIZES[chip.machine])

    def script(self) -> str:
        return "".join(f"(set-pin! '{pin.name} {level:d})\n" for pin, level in self.levels.items())

    def native(self) -> dict[str, Any]:
        """The fields of `wx_explorer_config` that it decides."""
        places = range(lib.WX_SIM_MAX_PERIPHERALS)
        first_irq = self.chip.vectors.get("IRQ0", UNLIMITED)

        def masks(pins: Any) -> list[int]:
            return [sum(1 << pin.bit for pin in pins if pin.port == port) for port in places]

        def span(values: range) -> tuple[int, int]:
            return values.start, len(values)

        return {
            "free_pins": masks(pins_of(self.chip).values()),
            "edge_pins": masks(self.edge_pins),
            "samples": [span(self.samples.get(n, ANY)) for n in range(lib.WX_SIM_ANALOG_CHANNELS)],
            "bytes": [span(self.bytes.get(port, _BYTES)) for port in places],
            "registers": [
                (r.address, r.size, span(values)) for r, values in self.registers.items()
            ],
            "register_count": len(self.registers),
            "is_raised": [n >= first_irq and n not in self.silent_vectors for n in range(256)],
            "failures": self.failures,
        }


def _is_uart(model: str) -> bool:
    return model.endswith(("usart", "eusci"))


def _values(text: str, possible: range) -> range:
    def number(piece: str) -> int:
        if re.fullmatch(r"'[ -~]'", piece.strip()):
            return ord(piece.strip()[1])
        return whole_number(piece, 0, possible[-1])

    first, dots, last = text.partition("..")
    values = (
        possible if text == "any" else range(number(first), number(last if dots else first) + 1)
    )
    if not values:
        raise InputError(f"the range {text} is empty", "write the smaller number first")
    if len(values) > len(ANY):
        raise InputError(
            f"`{text}` is more than {len(ANY):,} values", "give a range, such as 0..4095"
        )
    return values
