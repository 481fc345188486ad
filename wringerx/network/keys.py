"""The kinds of value that a network file has beyond those of any TOML table."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from wringerx.errors import InputError
from wringerx.native import lib
from wringerx.supply.units import parse
from wringerx.tomlfile import Table

T = TypeVar("T")

MAX_NODES = 4096
LONGEST_NS = 100 * 86_400 * 10**9


def entries(table: Table, key: str) -> Iterator[Table]:
    """Of an array of tables. Messages count them from 1."""
    found = table.values.get(key, [])
    if not isinstance(found, list) or not all(isinstance(one, dict) for one in found):
        raise table.error(key, "must be an array of tables", f"start each with [[{key}]]")
    for number, values in enumerate(found, start=1):
        yield Table(table.path, f"{table.prefix}{key}[{number}].", values)


def listed(table: Table, key: str) -> list[Any]:
    """One value stands for an array of it."""
    value = table.values.get(key, [])
    return value if isinstance(value, list) else [value]


def strings(table: Table, key: str) -> list[str]:
    if not all(isinstance(one, str) for one in listed(table, key)):
        raise table.error(key, "must be a string, or an array of strings")
    return listed(table, key)


def parsed(table: Table, key: str, text: str, convert: Callable[[str], T]) -> T:
    try:
        return convert(text)
    except InputError as error:
        raise table.error(key, f"is wrong: {error.message}", error.hint) from None


def nanoseconds(text: str) -> int:
    ns = 0 if text.strip() == "0" else parse(text, "s") * 1e9
    if not 0 <= ns <= LONGEST_NS:
        raise InputError(f"`{text}` is not from 0 to 100 days")
    return round(ns)


def time_at(table: Table, key: str, default: int | None = None) -> int:
    if key not in table.values:
        return table.take(key, int, default)
    return parsed(table, key, str(table.values[key]), nanoseconds)


def period(text: str) -> tuple[int, int | None]:
    """`1s..2s`, or `1s..` with no end."""
    first, dots, last = text.partition("..")
    if not dots:
        raise InputError(f"`{text}` is not a period", 'write "2s..3s", or "2s.." for good')
    start, end = nanoseconds(first), nanoseconds(last) if last.strip() else None
    if end is not None and end < start:
        raise InputError(f"`{text}` ends before it starts")
    return start, end


def ids_at(table: Table, key: str) -> list[int]:
    """A number, a range such as "0..99", or an array of those."""
    if key not in table.values:
        raise table.error(key, "is missing")
    ids: list[int] = []
    for value in listed(table, key):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:\.\.\s*(\d{1,9})\s*)?", str(value), re.A)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not first <= last < lib.WX_BROADCAST:
            hint = 'write a number from 0 to 65534, or a range such as "0..99"'
            raise table.error(key, f"has `{value}`, which is no node's id", hint)
        ids += range(first, last + 1)
        if len(ids) > MAX_NODES:
            raise table.error(key, f"has more than the limit of {MAX_NODES:,} nodes")
    if not ids:
        raise table.error(key, "is empty")
    return ids
