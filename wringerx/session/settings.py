"""How a run is set up: by flags, else by the scripts' `firmware` forms, else by default."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from wringerx.errors import InputError
from wringerx.hardware.address import Address, parse_target
from wringerx.lang.forms import (
    Form,
    Identifier,
    ListForm,
    Literal,
    any_name,
    keyword_of,
    malformed,
    operands,
)
from wringerx.lang.reader import read_one
from wringerx.lang.source import ScriptError
from wringerx.native import lib
from wringerx.power import parse_power
from wringerx.records import dataclass
from wringerx.spelling import as_flag, did_you_mean, listing
from wringerx.supply import Supply, parse_supply
from wringerx.supply.numbers import LARGEST_COUNT, byte_count, cycle_range, seconds, whole_number

Flags = dict[str, Any]  # by name, with `_` for `-`: their text, or True for a switch

ARENA_OF_A_NODE = 128 << 10
_STEPS_ON_A_BOARD = 1_000_000  # An endless loop must end before the host gives the probe up.


@dataclass(frozen=True)
class Settings:
    elf: Path | None = None
    chip: str | None = None
    svd: Path | None = None
    nv: tuple[str, ...] = ()
    until: Form | None = None
    seed: int = 1
    target: Address | None = None  # None: the simulator
    power: str = "reset"
    supply: Supply | None = None
    flash: bool = False
    time_limit: float | None = None
    network: Path | None = None
    in_band: bool = False
    like_hardware: bool = False
    json: bool = False
    junit: Path | None = None
    accept: Path | None = None
    allow_inconclusive: bool = False
    uart_in: tuple[tuple[str | None, Path], ...] = ()
    fail_every: tuple[int, int] | None = None
    max_cycles: int = 100_000_000
    keep_going: bool = False
    arena: int = 4 << 20
    handler_steps: int = 20_000_000
    save: str | None = None  # as it was written, since a folder may end with a slash
    depth: int | None = None
    timeout: float = 60.0
    all: bool = False
    jobs: int | None = None
    memory: int = 2 << 30
    leds: str | None = None

    def with_usual_limit(self) -> "Settings":
        """For a run on steady power: a supply that varies has lifted the limit on cycles."""
        is_lifted = self.max_cycles == LARGEST_COUNT
        return replace(self, max_cycles=Settings.max_cycles) if is_lifted else self

    @property
    def files(self) -> list[Path]:
        """Those that it names, which no other output may overwrite."""
        named = (self.elf, self.svd, self.network, self.accept, self.junit, self.save)
        return [Path(one) for one in named if one]


def _destination(text: str) -> str:
    if not text.strip():
        raise InputError("it needs the name of a file or a folder")
    return text


def _power(text: str) -> str:
    parse_power(text)
    return text


def _serial_input(text: str, folder: Path = Path()) -> tuple[str | None, Path]:
    match = re.fullmatch(r"(\w+)=(.+)", text, re.S)
    return (match[1], folder / match[2]) if match else (None, folder / text)


_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "elf": Path,
    "chip": str,
    "svd": Path,
    "seed": lambda text: whole_number(text, 0, 2**64 - 1),
    "target": parse_target,
    "power": _power,
    "supply": parse_supply,
    "time_limit": seconds,
    "network": Path,
    "junit": Path,
    "accept": Path,
    "fail_every": cycle_range,
    "max_cycles": lambda text: whole_number(text, 0),
    "arena": lambda text: byte_count(text, lib.WX_MIN_ARENA, lib.WX_MAX_ARENA) // 8 * 8,
    "handler_steps": lambda text: whole_number(text, 1, 10**18),
    "save": _destination,
    "leds": str,
    "depth": lambda text: whole_number(text, 1),
    "timeout": seconds,
    "jobs": lambda text: whole_number(text, 1, 1024),
    "memory": lambda text: byte_count(text, 64 << 10),
}
_SWITCHES = [field.name for field in fields(Settings) if field.type is bool]
_CLAUSES = [field.name.replace("_", "-") for field in fields(Settings)]


def given_flags(flags: Flags) -> Flags:
    return {
        name: value
        for name, value in flags.items()
        if value is not None and value is not False and value != ()
    }


@contextmanager
def naming_flag(name: str) -> Iterator[None]:
    """About the reading of its text, so that an error says which flag is wrong."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{as_flag(name)}: {error.message}", error.hint) from None


def from_flags(flags: Flags) -> dict[str, Any]:
    """The settings that were given, from their text."""
    given = given_flags(flags)
    for name, value in given.items():
        if name == "until":
            given[name] = read_one("--until", str(value), "function or trigger")
        elif name == "uart_in":
            given[name] = tuple(map(_serial_input, value))
        elif name in _FROM_TEXT:
            with naming_flag(name):
                given[name] = _FROM_TEXT[name](str(value))
    return given


def settle(forms: Sequence[Form], flags: dict[str, Any]) -> Settings:
    """`forms` are those at the top level of all the scripts."""
    chosen: dict[str, Any] = {}
    origins: dict[str, Form] = {}
    for form in forms:
        for clause in (
            operands(form, '(firmware "FILE.elf" CLAUSE ...)', 1, None)
            if keyword_of(form) == "firmware"
            else ()
        ):
            name, value = _clause(clause)
            if name in ("nv", "uart_in"):
                value = chosen.get(name, ()) + value
            elif (
                name in chosen and name not in flags and _identity(value) != _identity(chosen[name])
            ):
                message = f"this differs from `{origins[name]}` at {origins[name].span}"
                raise ScriptError(
                    clause.span,
                    message,
                    f"make them agree, or choose with {as_flag(name)}",
                )
            chosen[name], origins[name] = value, clause
    given = chosen | flags
    if (target := given.get("target")) and target.scheme == "serial":
        given.setdefault("handler_steps", _STEPS_ON_A_BOARD)
    if (supply := given.get("supply")) and not supply.is_steady:
        # Sleep would use them up, so the simulator limits the run in other ways.
        given.setdefault("max_cycles", LARGEST_COUNT)
    if given.get("network"):  # Its duration is the limit, and it may have many arenas.
        given = {"max_cycles": LARGEST_COUNT, "arena": ARENA_OF_A_NODE} | given
    return replace(Settings(), **given)


def _identity(value: object) -> str:
    return str(value.resolve() if isinstance(value, Path) else value).lower()


def _clause(form: Form) -> tuple[str, Any]:
    if isinstance(form, Literal) and isinstance(form.value, str):
        return "elf", form.span.source.folder / form.value
    keyword = form.name if isinstance(form, Identifier) else keyword_of(form) or str(form)
    if keyword not in _CLAUSES:
        hint = (
            did_you_mean(keyword, _CLAUSES)
            or f"put the file's name in quotes; the clauses are {listing(_CLAUSES, most=40)}"
        )
        raise ScriptError(form.span, f"`firmware` has no clause `{keyword}`", hint)
    name = keyword.replace("-", "_")
    if name in _SWITCHES:
        values = (
            [getattr(item, "value", None) for item in form.items[1:]]
            if isinstance(form, ListForm)
            else []
        )
        if len(values) > 1 or not all(isinstance(value, bool) for value in values):
            raise malformed(form, f"({keyword})")
        return name, all(values)
    items = operands(
        form, f"({keyword} VALUE)", 1, {"nv": None, "uart_in": 2, "fail_every": 2}.get(name, 1)
    )
    if name == "until":
        return name, items[0]
    texts = [any_name(item) or str(getattr(item, "value", item)) for item in items]
    if name == "uart_in":
        return name, (_serial_input("=".join(texts), form.span.source.folder),)
    if name == "leds":
        return name, texts[0]
    if name == "nv":
        is_range = len(items) == 2 and all(text.isdecimal() for text in texts)
        return name, (":".join(texts),) if is_range else tuple(texts)
    try:
        if name == "supply":
            return name, parse_supply(texts[0], form.span.source.folder)
        value = _FROM_TEXT[name]("..".join(text.removesuffix(".0") for text in texts))
    except InputError as error:
        raise ScriptError(form.span, error.message, error.hint) from None
    if isinstance(value, Path):
        return name, form.span.source.folder / value
    if name == "save":
        return name, os.path.join(form.span.source.folder, texts[0])
    is_file = name == "chip" and texts[0].lower().endswith(".toml")
    return name, str(form.span.source.folder / texts[0]) if is_file else value
