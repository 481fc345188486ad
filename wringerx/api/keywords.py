"""The keywords of each function. They become the text of flags, which is checked in one place."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

from wringerx.errors import InputError
from wringerx.session.settings import Flags, given_flags
from wringerx.spelling import did_you_mean, listing

File = str | os.PathLike[str]
Log = Callable[[str], object]


class _Reporting(TypedDict, total=False):
    elf: File | None
    target: str | None
    power: str | None
    flash: bool
    time_limit: float | str | None
    like_hardware: bool
    accept: File | None
    allow_inconclusive: bool


class _Shared(_Reporting, total=False):
    chip: File | None
    svd: File | None
    nv: str | Sequence[str]
    until: str | None
    seed: int | None
    uart_in: File | Sequence[File]
    supply: str | None
    network: File | None
    max_cycles: int | None
    arena: int | str | None
    handler_steps: int | None


class _Tracing(TypedDict, total=False):
    trace: File | None
    trace_variable: str | Sequence[str]
    html: File | None


class LoadSettings(_Shared, _Tracing, total=False):
    fail_every: int | tuple[int, int] | None
    keep_going: bool
    in_band: bool
    save: File | None


class HuntSettings(_Shared, _Tracing, total=False):
    depth: int | None
    timeout: float | str | None
    all: bool
    jobs: int | None
    memory: int | str | None
    save: File | None


class BudgetSettings(_Shared, total=False):
    on: str | None
    off: str | None
    timeout: float | str | None
    current: str | None
    resolution: float | str | None
    longest: int | None
    save: File | None


class ProfileSettings(_Shared, total=False):
    fail_every: int | tuple[int, int] | None
    keep_going: bool
    against: File | Sequence[File]
    pin: int | str | Sequence[int | str]
    html: File | None


class ExplainSettings(_Shared, total=False):
    how_to: str | None
    what_if: str | Sequence[str]
    input: str | Sequence[str]
    show: str | Sequence[str]
    since: str | None
    leds: str | None
    depth: int | None
    timeout: float | str | None
    memory: int | str | None
    save: File | None
    dot: File | None
    html: File | None


class TriageSettings(_Shared, total=False):
    fail_every: int | tuple[int, int] | None
    keep_going: bool
    learn: File | None
    runs: int | None
    record: File | None
    baseline: File | None
    repeat: int | None
    once: File | Sequence[File]
    failed: bool
    alpha: float | str | None
    read_only: bool


class ReplaySettings(_Reporting, _Tracing, total=False):
    row: int | None
    finding: int | None


class CampaignSettings(_Shared, total=False):
    db: File | None
    restart: bool
    jobs: int | None
    scheduler: str | None
    html: File | None
    csv: File | None


_REPEATED = (
    "nv",
    "uart_in",
    "trace_variable",
    "against",
    "pin",
    "what_if",
    "input",
    "show",
    "once",
)


def flags_of(settings: Mapping[str, object], allowed: type) -> Flags:
    kinds = allowed.__annotations__
    flags: Flags = {}
    for name, value in settings.items():
        if name not in kinds:
            hint = did_you_mean(name, list(kinds)) or f"there are {listing(list(kinds), most=30)}"
            raise InputError(f"there is no setting `{name}` here", hint)
        if value is None:
            continue
        if kinds[name] is bool:
            if not isinstance(value, bool):
                raise InputError(f"`{name}` must be True or False, not {value!r}")
            flags[name] = value
        elif name in _REPEATED:
            values = value if isinstance(value, list | tuple) else [value]
            flags[name] = tuple(_text(name, one) for one in values)
        elif name == "fail_every" and isinstance(value, list | tuple) and len(value) == 2:
            flags[name] = "..".join(_text(name, one) for one in value)
        else:
            flags[name] = _text(name, value)
    return given_flags(flags)


def pairs_of(name: str, value: object) -> list[tuple[str, str]]:
    pairs = []
    for pair in value if isinstance(value, list | tuple) else [value] * (value is not None):
        match pair:
            case [str(first), str(second)]:
                pairs.append((first, second))
            case _:
                hint = 'write it as [("checkpoint-start", "checkpoint")]'
                raise InputError(f"`{name}` takes a list of pairs of strings", hint)
    return pairs


def _text(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | os.PathLike | int | float):
        raise InputError(f"`{name}` cannot be {value!r}")
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    return file_name(name, value)


def file_name(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) or "\0" in os.fsdecode(value):
        raise InputError(f"`{name}` cannot be {value!r}")
    return os.fsdecode(value)
