"""Reads a campaign file. docs/campaigns.md has its keys."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from wringerx.bundled import bundled_folder
from wringerx.campaign.faults import AREAS, MODELS, Faults
from wringerx.campaign.limits import SUBJECTS, Rule
from wringerx.errors import InputError
from wringerx.lang.source import Source
from wringerx.network.keys import ids_at, parsed
from wringerx.network.wording import named as phrase_for_nodes
from wringerx.session.settings import Flags, from_flags
from wringerx.spelling import did_you_mean, listing, phrase
from wringerx.supply import parse_supply
from wringerx.supply.numbers import whole_number
from wringerx.tomlfile import Table

_MOST_NAMED = 12  # places or functions, in a table's default name
_TEXTS = (
    "chip", "until", "seed", "target", "max-cycles", "arena", "handler-steps", "jobs", "depth",
    "timeout", "memory", "power", "time-limit", "supply",
)  # fmt: skip
_PATHS = ("firmware", "elf", "svd", "network", "junit", "accept")
_SWITCHES = ("like-hardware", "json", "allow-inconclusive", "all", "flash")
_BOUNDS = ("depth", "timeout", "all", "memory")
_TOP_KEYS = (
    *(key for key in (*_PATHS, *_TEXTS, *_SWITCHES) if key not in _BOUNDS),
    "nv", "uart-in", "scripts", "db", "html", "csv", "weight", "faults", "hunts", "limits",
)  # fmt: skip
_FAULT_KEYS = (
    "name", "model", "variables", "areas", "during", "samples", "weight", "width", "value",
    "nodes", "limits",
)  # fmt: skip
_HUNT_KEYS = ("name", "scripts", "until", *_BOUNDS)

_OTHER_MODEL_NAMES = {
    "flip": "bit-flip",
    "burst-flip": "burst",
    "stuck-at-zero": "stuck-at-0",
    "stuck-at-one": "stuck-at-1",
    "skip": "instruction-skip",
    "skip-instruction": "instruction-skip",
    "power-fail": "power-failure",
    "power-loss": "power-failure",
    "flip-and-fail": "flip-and-failure",
    "flip-and-power-failure": "flip-and-failure",
}


@dataclass(frozen=True)
class HuntTable:
    name: str
    scripts: tuple[Path, ...] | None = None  # None for the campaign's
    until: str | None = None
    bounds: tuple[tuple[str, str | bool], ...] = ()  # the flags that say how far it searches


@dataclass(frozen=True)
class CampaignFile:
    path: Path
    flags: Flags
    scripts: tuple[Path, ...]
    tables: tuple[Faults, ...]
    hunts: tuple[HuntTable, ...]
    limits: tuple[Rule, ...]
    db: Path
    html: Path | None
    csv: Path | None
    typed: Source | None = None  # a script that the command has as text


def ready_made() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled_folder("injection").glob("*.toml"))}


def read_campaign(path: Path) -> CampaignFile:
    """`path` may be the bare name of a ready-made campaign."""
    path = _find(path)
    top = _with_keys(Table.read(path), _TOP_KEYS)
    weight = _weight(top, "instructions")
    sources = list(_array(top, "faults", _FAULT_KEYS))
    tables = _with_names(sources, [_faults(source, weight) for source in sources])
    hunt_sources = list(_array(top, "hunts", _HUNT_KEYS))
    hunts = _with_names(hunt_sources, list(map(_hunt, hunt_sources)))
    if not tables and not hunts:
        hint = 'add a [[faults]] table, such as one with model = "bit-flip" and areas = ["ram"]'
        raise InputError(f"{path} has no [[faults]] and no [[hunts]]", hint)
    limits = list(_limits(top, None))
    if limits and not tables:
        raise top.error("limits", "count faults, and there is no [[faults]] table")
    for source, table in zip(sources, tables, strict=True):
        limits += _limits(source, table.name)
    is_ready_made = path.resolve() in ready_made().values()
    db = Path(f"{path.stem}.db") if is_ready_made else path.with_suffix(".db")
    return CampaignFile(
        path,
        _flags(top),
        _scripts(top),
        tables,
        hunts,
        tuple(limits),
        _path(top, "db") or db,
        _path(top, "html"),
        _path(top, "csv"),
    )


def _find(path: Path) -> Path:
    if os.path.isfile(path) or path.parent not in (Path(), Path("injection")):
        return path
    known, name = ready_made(), path.name.removesuffix(".toml")
    if name in known:
        return known[name]
    if path.suffix or os.path.exists(path):
        return path
    raise InputError(
        f"there is no file or ready-made campaign `{path}`",
        did_you_mean(name, known) or f"the ready-made ones are {listing(known)}",
    )


def _with_keys(table: Table, keys: Sequence[str]) -> Table:
    for written in table:
        if (key := written.replace("_", "-")) not in keys:
            raise table.error(written, "is not a known key", _key_hint(key, keys))
    return table.hyphenated()


def _key_hint(key: str, keys: Sequence[str]) -> str:
    if key in _TOP_KEYS:
        return "it belongs at the top of the file, before the first [table]"
    for name, others in (("faults", _FAULT_KEYS), ("hunts", _HUNT_KEYS)):
        if key in others:
            return f"it belongs in a [[{name}]] table"
    return did_you_mean(key, keys) or f"the keys here are {listing(keys, most=40)}"


def _array(top: Table, key: str, keys: Sequence[str]) -> Iterator[Table]:
    entries = top.values.get(key, [])
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise top.error(key, "must be tables", f"start each with a line [[{key}]]")
    for number, entry in enumerate(entries, start=1):
        yield _with_keys(Table(top.path, f"{key}[{number}].", entry), keys)


def _text(table: Table, key: str) -> str:
    """As it would be typed after a flag."""
    value = table.values[key]
    if type(value) is float and value.is_integer():
        return str(int(value))
    if type(value) not in (str, int, float):
        raise table.error(key, "must be a string or a number")
    return _checked(table, key, str(value))


def _checked(table: Table, key: str, text: str) -> str:
    if not text.strip():
        raise table.error(key, "is empty", "give it a value, or leave it out")
    if "\0" in text:
        raise table.error(key, "has a null character")
    return text.strip()


def _texts(table: Table, key: str) -> tuple[str, ...]:
    value = table.values.get(key, [])
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise table.error(key, "must be an array of strings")
    return tuple(dict.fromkeys(_checked(table, key, item) for item in items))


def _names(table: Table, key: str) -> tuple[str, ...]:
    if table.values.get(key) == []:
        raise table.error(key, "is empty", "name at least one, or leave it out")
    return _texts(table, key)


def _number(table: Table, key: str, least: int, hint: str | None = None) -> int | None:
    if key not in table.values:
        return None
    text = _text(table, key)
    try:
        return whole_number(text, least)
    except InputError as error:
        raise table.error(key, f"is wrong: {error.message}", error.hint or hint) from None


def _path(table: Table, key: str) -> Path | None:
    if key not in table.values:
        return None
    return table.path.parent / _checked(table, key, table.take(key, str))


def _scripts(table: Table) -> tuple[Path, ...]:
    return tuple(table.path.parent / name for name in _texts(table, "scripts"))


def _flags(table: Table) -> Flags:
    if "firmware" in table.values and "elf" in table.values:
        raise table.error("elf", "is another name for `firmware`", "give only one of them")
    flags: Flags = {}
    for key in table:
        if (value := _flag(table, key)) is None:
            continue
        name = "elf" if key == "firmware" else key.replace("-", "_")
        try:
            from_flags({name: value})
        except InputError as error:
            problem = error.message.removeprefix(f"--{key}: ")
            raise table.error(key, f"is wrong: {problem}", error.hint) from None
        flags[name] = value
    return flags


def _flag(table: Table, key: str) -> str | bool | tuple[str, ...] | None:
    if key in _PATHS:
        return str(_path(table, key))
    if key in _SWITCHES:
        return table.take(key, bool)
    if key == "supply":
        folder = table.path.parent
        return str(parsed(table, key, _text(table, key), lambda text: parse_supply(text, folder)))
    if key in _TEXTS:
        text = _text(table, key)
        is_file = key == "chip" and text.lower().endswith(".toml")
        return str(table.path.parent / text) if is_file else text
    if key == "uart-in":
        inputs = from_flags({"uart_in": _texts(table, key)}).get("uart_in", ())
        # The dot keeps a folder with `=` in its name from being taken for a port.
        return tuple(
            (f"{port}=" if port else "") + os.path.join(".", table.path.parent / path)
            for port, path in inputs
        )
    return _texts(table, key) if key == "nv" else None


def _weight(
    table: Table, default: Literal["instructions", "time"]
) -> Literal["instructions", "time"]:
    name = table.take("weight", str, default).lower()
    name = {"cycles": "time", "instruction": "instructions"}.get(name, name)
    table.known("weight", name, "weight", ("instructions", "time"))
    return "time" if name == "time" else "instructions"


def _model(table: Table) -> str:
    """Names that are not built in are left for the engine to find in the scripts."""

    def folded(name: str) -> str:
        return re.sub(r"[-_\s]", "", name.lower()).removesuffix("s")

    if "model" not in table.values:
        raise table.error("model", "is missing", f"use {listing(MODELS, 'or')}")
    written = _checked(table, "model", table.take("model", str))
    spellings = {model: model for model in MODELS} | _OTHER_MODEL_NAMES
    return {folded(name): model for name, model in spellings.items()}.get(folded(written), written)


def _faults(table: Table, weight: Literal["instructions", "time"]) -> Faults:
    is_all = str(table.values.get("samples", "all")).strip().lower() == "all"
    areas = (table.known("areas", area.lower(), "area", AREAS) for area in _names(table, "areas"))
    faults = Faults(
        "",
        _model(table),
        _names(table, "variables"),
        tuple(dict.fromkeys(areas)),
        _names(table, "during"),
        None if is_all else _number(table, "samples", 1, 'write a number, or "all"'),
        _weight(table, weight),
        _number(table, "width", 1),
        _number(table, "value", 0),
        tuple(sorted(set(ids_at(table, "nodes")))) if "nodes" in table.values else (),
    )
    return replace(faults, name=_default_name(faults))


def _default_name(faults: Faults) -> str:
    """It says all that makes two tables' counts differ, so that `diff` compares like with like."""
    words = [faults.model]
    if faults.width is not None:
        words.append(f"of {faults.width}")
    if faults.value is not None:
        words.append(f"{faults.value:#x}")
    if faults.variables or faults.areas:
        words.append(f"in {_brief([*sorted(faults.variables), *sorted(faults.areas)])}")
    if faults.during:
        words.append(f"during {_brief(sorted(faults.during))}")
    if faults.nodes:
        words.append(f"on {phrase_for_nodes(faults.nodes)}")
    if faults.weight == "time":
        words.append("by time")
    return " ".join(words)


def _brief(names: Sequence[str]) -> str:
    """A checksum keeps long lists apart."""
    whole = ", ".join(names)
    if len(names) <= _MOST_NAMED:
        return whole
    return f"{phrase(names, most=3)} ({zlib.crc32(whole.encode()):08x})"


def _hunt(table: Table) -> HuntTable:
    flags = _flags(table)
    scripts = _scripts(table) if "scripts" in table.values else None
    name = f"schedules with {', '.join(path.name for path in scripts)}" if scripts else "schedules"
    return HuntTable(name, scripts, flags.pop("until", None), tuple(sorted(flags.items())))


Named = TypeVar("Named", Faults, HuntTable)


def _with_names(sources: Sequence[Table], entries: Sequence[Named]) -> tuple[Named, ...]:
    """The entries come with their default names, which give way to those that are written."""
    written = [_text(source, "name") if "name" in source.values else None for source in sources]
    taken, named = set(written), []
    for index, (source, entry) in enumerate(zip(sources, entries, strict=True)):
        if (name := written[index]) is None:
            numbered: list[str] = [f"{entry.name} ({n})" for n in range(2, len(taken) + 2)]
            name = next(one for one in (entry.name, *numbered) if one not in taken)
            taken.add(name)
        elif name in written[:index]:
            raise source.error("name", f"is `{name}`, as an earlier one is", "rename one of them")
        named.append(replace(entry, name=name))
    return tuple(named)


def _limits(owner: Table, name: str | None) -> Iterator[Rule]:
    table = _with_keys(owner.table("limits", optional=True), SUBJECTS)
    hint = 'write a count, or a percentage such as "0.5%"'
    for subject, value in table.values.items():
        if not (isinstance(value, str) and value.strip().endswith("%")):
            yield Rule(name, subject, str(_number(table, subject, 0, hint)))
            continue
        match = re.fullmatch(r"(\d{1,3}(?:\.\d{0,30})?|\.\d{1,30})\s*%", value.strip())
        if not match or float(match[1]) > 100:
            raise table.error(subject, f"is `{value}`, not a percentage from 0 to 100", hint)
        yield Rule(name, subject, f"{match[1]}%")
