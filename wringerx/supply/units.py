"""Quantities as people write them: 47uF, 47 µF, 3.3V, 3,3 V, 10mA, 5 ms, 1k."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Literal

from wringerx.errors import InputError
from wringerx.records import dataclass
from wringerx.spelling import phrase

Unit = Literal["V", "A", "W", "F", "J", "s", "Hz", "ohm", "%"]


@dataclass(frozen=True)
class _Kind:
    noun: str
    example: str
    names: tuple[str, ...]  # in lower case
    prefixes: str  # those that make sense here


_KINDS: dict[Unit, _Kind] = {
    "V": _Kind("a voltage", "3.3V", ("v", "volt", "volts"), "num"),
    "A": _Kind("a current", "10mA", ("a", "amp", "amps", "ampere", "amperes"), "pnum"),
    "W": _Kind("a power", "2mW", ("w", "watt", "watts"), "pnum"),
    "F": _Kind("a capacitance", "47uF", ("f", "farad", "farads"), "pnum"),
    "J": _Kind("an energy", "20uJ", ("j", "joule", "joules"), "pnumk"),
    "s": _Kind("a time", "5ms", ("s", "sec", "secs", "second", "seconds"), "pnum"),
    "Hz": _Kind("a frequency", "50Hz", ("hz", "hertz"), "mkMG"),
    "ohm": _Kind("a resistance", "10Mohm", ("ohm", "ohms", "\N{GREEK SMALL LETTER OMEGA}"), "mkMG"),
    "%": _Kind("a share", "50%", ("%",), ""),
}
_EXPONENTS = {"p": -12, "n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9}
_SPELT_OUT = {"pico": "p", "nano": "n", "micro": "u", "milli": "m", "kilo": "k", "mega": "M"}
_LONG_TIMES = {
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_NUMBER = re.compile(
    r"([-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?)\s*(.*)", re.S
)
_SCHEMATIC = re.compile(r"^([0-9]+)([VvpnukKM])([0-9]+)")  # 3V3, 4u7F, 4k7
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class Quantity:
    value: float  # with no prefix: volts, farads, seconds; a share is from 0 to 1
    unit: Unit


def parse(text: str, unit: Unit) -> float:
    """`parse("47 µF", "F")` is 47e-6. The unit must be there."""
    return parse_any(text, unit).value


def parse_any(text: str, *units: Unit) -> Quantity:
    """A quantity in any one of these units."""
    match = _NUMBER.fullmatch(_SCHEMATIC.sub(r"\1.\3\2", _plain(text)))
    if not match:
        raise InputError(f"`{text}` is not {_nouns(units)}", _examples(units))
    number, written = match.groups()
    if _THOUSANDS.fullmatch(number):
        whole, part = number.replace(",", ""), number.replace(",", ".")
        raise InputError(
            f"the comma in `{text}` is ambiguous", f"write {whole}{written} or {part}{written}"
        )
    if "ohm" in units and written in ("k", "K", "M", "G"):  # as on a schematic
        written += "ohm"
    if not written or written in _EXPONENTS:
        raise InputError(f"`{text}` has no unit", _examples(units))
    factor, unit = _unit(written, units, text)
    value = float(Decimal(number.replace(",", ".")) * factor)
    if not math.isfinite(value):
        raise InputError(f"`{text}` is too large")
    return Quantity(value, unit)


def parse_unit(text: str, *units: Unit) -> Quantity:
    """A unit alone, as in a column's heading: `parse_unit("mA", "A", "W")` is 0.001 A."""
    factor, unit = _unit(_plain(text), units, text)
    return Quantity(float(factor), unit)


def show(value: float, unit: Unit, digits: int = 3) -> str:
    """For people: `show(47e-6, "F")` is `47 µF`."""
    if unit == "%":
        return f"{value * 100:.{digits}g}%"
    rounded = Decimal(f"{value:.{digits}g}")
    fitting = [p for p in ("", *_KINDS[unit].prefixes) if _EXPONENTS[p] <= rounded.adjusted()]
    prefix = max(fitting, key=_EXPONENTS.__getitem__, default=_KINDS[unit].prefixes[0])
    if not rounded or not rounded.is_finite():
        return f"{abs(value):g} {unit}"
    number = rounded.scaleb(-_EXPONENTS[prefix]).normalize()
    return f"{number:f} {prefix.replace('u', 'µ')}{unit}"


def exact(value: float, unit: Unit) -> str:
    """For a command line: ASCII with no space, which `parse` reads as the very same number."""
    number = Decimal(repr(float(value)))
    if unit == "%":
        return f"{number.scaleb(2).normalize():f}%"
    fitting = [p for p in ("", *_KINDS[unit].prefixes) if _EXPONENTS[p] <= number.adjusted()]
    prefix = max(fitting, key=_EXPONENTS.__getitem__, default="") if value else ""
    return f"{number.scaleb(-_EXPONENTS[prefix]).normalize():f}{prefix}{unit}"


def _plain(text: str) -> str:
    """Both signs for micro become one, as do those for ohm, and every kind of space."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return plain.replace("\N{GREEK SMALL LETTER MU}", "u").strip()


def _unit(written: str, units: tuple[Unit, ...], text: str) -> tuple[Decimal, Unit]:
    folded = written.lower()
    found = _split(written)
    if folded in _LONG_TIMES:
        found = ("", "s")
    if found is None:
        raise InputError(f"`{text}` has no unit that is known", _examples(units))
    prefix, unit = found
    kind = _KINDS[unit]
    if unit not in units:
        raise InputError(f"`{text}` is {kind.noun}, not {_nouns(units)}", _examples(units))
    if folded in _LONG_TIMES:
        return Decimal(_LONG_TIMES[folded]), unit
    if prefix == "M" and "M" not in kind.prefixes:
        micro = " or uF for microfarads" if unit == "F" else ""
        raise InputError(f"the M in `{text}` is ambiguous", f"write m{unit} for thousandths{micro}")
    if prefix == "m" and "M" in kind.prefixes and written != "mHz":
        raise InputError(f"the m in `{text}` is ambiguous", f"write M{unit} for millions")
    if prefix and prefix not in kind.prefixes:
        raise InputError(f"`{text}` is out of range for {kind.noun}", _examples(units))
    return Decimal(1).scaleb(-2 if unit == "%" else _EXPONENTS[prefix]), unit


def _split(written: str) -> tuple[str, Unit] | None:
    """The prefix, in which only m and M differ by case, and the unit."""
    for unit, kind in _KINDS.items():
        for name in kind.names:
            if written.lower().endswith(name):
                prefix = written[: -len(name)].strip()
                if prefix not in _EXPONENTS:
                    prefix = _SPELT_OUT.get(prefix.lower(), prefix.swapcase())
                if prefix in _EXPONENTS:
                    return prefix, unit
    return None


def _nouns(units: tuple[Unit, ...]) -> str:
    return phrase((_KINDS[unit].noun for unit in units), "or")


def _examples(units: tuple[Unit, ...]) -> str:
    return "write it like " + phrase((_KINDS[unit].example for unit in units), "or")
