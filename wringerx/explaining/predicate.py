"""A goal and its parts, from Scheme or from a sentence such as "LED 1 is on"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wringerx.chips import Chip
from wringerx.errors import InputError
from wringerx.explaining.pins import Led, pin_named
from wringerx.lang.forms import Form, ListForm, keyword_of
from wringerx.lang.reader import read_one
from wringerx.lang.triggers import TRIGGER_KEYWORDS

_TEMPLATES = (
    'write Scheme, or "LED 1 is on", "the LEDs are off on on", "P1.0 is high", "mode is IDLE" or '
    '"unlock is called"; join those with "and" or "or"'
)


@dataclass(frozen=True)
class Part:
    """A state has a value for each. `words` stand for false and true."""

    name: str
    scheme: str
    words: tuple[str, str] | None = None


@dataclass(frozen=True)
class Goal:
    text: str
    scheme: str
    parts: tuple[Part, ...]
    is_trigger: bool = False

    @property
    def whole(self) -> tuple[Part, ...]:
        return () if self.is_trigger else (Part(self.text, _truth(self.scheme)),)


def _truth(scheme: str) -> str:
    return f"(if\n{scheme}\n#t #f)"  # on a line of its own, for an error to show


def parts_of(test: Form) -> tuple[Part, ...]:
    """What `and`, `or` and `not` make it of."""

    def leaves(form: Form) -> Iterator[Form]:
        if isinstance(form, ListForm) and keyword_of(form) in ("and", "or", "not"):
            for item in form.items[1:]:
                yield from leaves(item)
        else:
            yield form

    return tuple(dict.fromkeys(Part(str(one), _truth(one.span.text)) for one in leaves(test)))


def shown_parts(text: str, chip: Chip, leds: Sequence[Led]) -> tuple[Part, ...]:
    """Of `--show`: a whole number, a boolean, or a sentence."""
    if _is_sentence(text):
        return goal_of(text, chip, leds, "--show").parts
    form = read_one("--show", text)
    scheme = (
        f"(let ((value\n{form.span.text}\n)) (cond ((boolean? value) value)"
        " ((and (number? value) (inexact? value))\n"
        '(error "a float has too many values to be a state; compare it, as in (< x 1.5)")\n'
        ") (else (bitwise-ior value 0))))"
    )
    return (Part(str(form), scheme),)


def _is_sentence(text: str) -> bool:
    return not text.lstrip().startswith("(") and len(text.split()) > 1


def goal_of(text: str, chip: Chip, leds: Sequence[Led], origin: str = "--how-to") -> Goal:
    if not _is_sentence(text):
        form = read_one(origin, text)
        is_trigger = keyword_of(form) in TRIGGER_KEYWORDS
        return Goal(str(form), form.span.text, () if is_trigger else parts_of(form), is_trigger)
    text = " ".join(text.split())
    if match := re.fullmatch(r"(\S+) is called", text):
        return Goal(text, f"(call {match[1]})", (), is_trigger=True)
    choices = [
        [
            one
            for clause in re.split(r",? and |, ", choice)
            for one in _clause(clause, chip, leds, origin)
        ]
        for choice in re.split(r",? or ", text)
    ]
    tests = (
        " ".join(p.scheme if holds else f"(not {p.scheme})" for p, holds in c) for c in choices
    )
    scheme = f"(or {' '.join(f'(and {test})' for test in tests)})"
    return Goal(text, scheme, tuple(dict.fromkeys(part for one in choices for part, _ in one)))


def _led_part(led: Led) -> Part:
    return Part(led.name, led.pin.is_driven(led.lit_by), ("off", "on"))


def _clause(text: str, chip: Chip, leds: Sequence[Led], origin: str) -> list[tuple[Part, bool]]:
    """Its parts, each with the value that it asks for."""
    one = re.fullmatch(r"(?i)LED ?(\d{1,4}) is (on|off)", text)
    every = re.fullmatch(r"(?i)(?:the )?LEDs are ((?:on|off)(?:[- ](?:on|off))*)", text)
    if (one or every) and not leds:
        hint = "list them as in --leds 'P1.0,!P4.6', where `!` means lit by a low level"
        raise InputError(f"{origin}: the LEDs' pins are not known", hint)
    known = f"there are LEDs 1 to {len(leds)}; --leds names others"
    if one:
        if not 1 <= int(one[1]) <= len(leds):
            raise InputError(f"{origin}: there is no LED {one[1]}", known)
        return [(_led_part(leds[int(one[1]) - 1]), one[2].lower() == "on")]
    if every:
        words = re.split("[- ]", every[1].lower())
        words *= len(leds) if len(words) == 1 else 1
        if len(words) != len(leds):
            raise InputError(f"{origin}: `{text}` is about {len(words)} LEDs", known)
        return [(_led_part(led), word == "on") for led, word in zip(leds, words, strict=True)]
    if match := re.fullmatch(r"(\S+) is (high|low)", text):
        pin = pin_named(chip, match[1], origin)
        return [
            (Part(pin.name, pin.is_driven(match[2] == "high"), (f"not {match[2]}", match[2])), True)
        ]
    match = re.fullmatch(r"([^\s()]+) is (not )?([^\s()]+)", text)
    if not match or match[3] == "called":
        raise InputError(f"{origin}: `{text}` fits no template", _TEMPLATES)
    # As in C, where a flag is often an integer.
    is_false = f"(let ((value {match[1]})) (or (eq? value #f) (and (number? value) (zero? value))))"
    truths = {"true": f"(not {is_false})", "false": is_false}
    test = truths.get(match[3], f"(= {match[1]} {match[3]})")
    return [(Part(match[1], _truth(test), (f"not {match[3]}", match[3])), not match[2])]
