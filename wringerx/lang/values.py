"""Scheme values on the host: as constants for the probe, and as they come back from it."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from enum import Enum

from wringerx.native import lib
from wringerx.records import dataclass
from wringerx.varint import VarintReader

TAG_BITS = 4
LARGEST_SMALL = 0x3FFFFFFF

_NEEDS_BARS = re.compile(r"""[ ()"|;'`,]|^#|^\.?$|^[+-]?\.?[0-9]""")
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


@dataclass(frozen=True)
class Symbol:
    name: str


class Special(Enum):
    EMPTY = "()"
    UNSPECIFIED = "#<unspecified>"
    UNDEFINED = "#<undefined>"
    PROCEDURE = "#<procedure>"
    TOO_LARGE = "#<too large to send>"


@dataclass(frozen=True)
class List:
    items: tuple["Value", ...]
    tail: "Value" = Special.EMPTY


@dataclass(frozen=True)
class Vector:
    items: tuple["Value", ...]


@dataclass(frozen=True)
class Struct:
    members: tuple[tuple[str, "Value"], ...]


Atom = bool | int | float | str | bytes | Symbol | Special
Value = Atom | List | Vector | Struct

_SPECIALS: dict[int, Atom] = {
    lib.WX_FALSE: False,
    lib.WX_TRUE: True,
    lib.WX_NIL: Special.EMPTY,
    lib.WX_UNSPECIFIED: Special.UNSPECIFIED,
    lib.WX_UNDEFINED: Special.UNDEFINED,
}


class Texts:
    """Symbols and strings stay here. The probe knows them by number."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._texts: list[str] = []

    def immediate(self, value: Atom) -> int | None:
        """The word for a value that needs no room in the heap."""
        if isinstance(value, bool | Special):
            return next(word for word, special in _SPECIALS.items() if special is value)
        if isinstance(value, int) and -LARGEST_SMALL - 1 <= value <= LARGEST_SMALL:
            return (value << 1 | 1) & 0xFFFFFFFF
        if not isinstance(value, str | Symbol):
            return None
        text = value if isinstance(value, str) else value.name
        if text not in self._numbers:
            self._numbers[text] = len(self._texts)
            self._texts.append(text)
        tag: int = lib.WX_TAG_STRING if isinstance(value, str) else lib.WX_TAG_SYMBOL
        return self._numbers[text] << TAG_BITS | tag

    @property
    def all(self) -> Sequence[str]:
        return self._texts

    def words_for(self, is_wanted: Callable[[str], bool]) -> list[int]:
        """Of the strings and symbols that have such a text."""
        numbers = [number for text, number in self._numbers.items() if is_wanted(text)]
        tags = (lib.WX_TAG_STRING, lib.WX_TAG_SYMBOL)
        return [number << TAG_BITS | tag for number in numbers for tag in tags]

    def atom(self, word: int) -> Atom:
        if word & 1:
            return (word >> 1) - (word >> 31 << 31)
        number, tag = divmod(word, 1 << TAG_BITS)
        if tag in (lib.WX_TAG_STRING, lib.WX_TAG_SYMBOL):
            text = self._texts[number]
            return text if tag == lib.WX_TAG_STRING else Symbol(text)
        return _SPECIALS.get(word, Special.PROCEDURE)

    def read(self, reader: VarintReader) -> Value:
        """One value, as the probe's report.c sends it."""
        items = []
        while (kind := reader.number()) == lib.WX_OBJECT_PAIR:
            items.append(self.read(reader))
        last = self._read_other(reader, kind)
        return List(tuple(items), last) if items else last

    def _read_other(self, reader: VarintReader, kind: int) -> Value:
        if kind == lib.WX_OBJECT_IMMEDIATE:
            return self.atom(reader.number())
        if kind in (lib.WX_OBJECT_VECTOR, lib.WX_OBJECT_STRUCT):
            items = tuple(self.read(reader) for _ in range(reader.number()))
            return Vector(items) if kind == lib.WX_OBJECT_VECTOR else struct_of(items[0])
        if kind == lib.WX_OBJECT_BYTES:
            return reader.take(reader.number())
        if kind in (lib.WX_OBJECT_POSITIVE, lib.WX_OBJECT_NEGATIVE, lib.WX_OBJECT_FLOAT):
            return wide_number(kind, reader.number())
        return Special.TOO_LARGE if kind == lib.WX_OBJECT_TOO_LARGE else Special.PROCEDURE


def struct_of(contents: Value) -> Value:
    if not isinstance(contents, Vector):
        return contents
    names, values = contents.items[::2], contents.items[1::2]
    return Struct(tuple(zip(map(display, names), values, strict=True)))


def wide_number(kind: int, bits: int) -> int | float:
    if kind == lib.WX_OBJECT_FLOAT:
        return float(struct.unpack("<d", bits.to_bytes(8, "little"))[0])
    return -bits if kind == lib.WX_OBJECT_NEGATIVE else bits


def wide_parts(number: int | float) -> tuple[int, int]:
    """The reverse of `wide_number`."""
    if isinstance(number, float):
        return lib.WX_OBJECT_FLOAT, int.from_bytes(struct.pack("<d", number), "little")
    return lib.WX_OBJECT_NEGATIVE if number < 0 else lib.WX_OBJECT_POSITIVE, abs(number)


def write(value: Value) -> str:
    """As Scheme's `write` would give it."""
    match value:
        case bool():
            return "#t" if value else "#f"
        case float() if not math.isfinite(value):
            return "+nan.0" if math.isnan(value) else "+inf.0" if value > 0 else "-inf.0"
        case str():
            return _quoted(value, '"')
        case bytes():
            return f"#u8({_spaced(value)})"
        case Symbol(name):
            is_plain = name.isprintable() and not _NEEDS_BARS.search(name)
            return name if is_plain else _quoted(name, "|")
        case Special():
            return value.value
        case List(items, tail):
            return f"({_spaced(items)}{'' if tail is Special.EMPTY else ' . ' + write(tail)})"
        case Vector(items):
            return f"#({_spaced(items)})"
        case Struct(members):
            return "{" + ", ".join(f"{name} = {write(member)}" for name, member in members) + "}"
    return repr(value)


def _quoted(text: str, mark: str) -> str:
    escapes = {**_ESCAPES, mark: f"\\{mark}"}
    parts = (escapes.get(c) or (c if c.isprintable() else f"\\x{ord(c):x};") for c in text)
    return f"{mark}{''.join(parts)}{mark}"


def display(value: Value) -> str:
    text = value.name if isinstance(value, Symbol) else value
    return text if isinstance(text, str) else write(text)


def _spaced(items: Sequence[Value]) -> str:
    return " ".join(map(write, items))


def to_json(value: Value) -> object:
    match value:
        case float() if not math.isfinite(value):
            return str(value)
        case bytes():
            return list(value)
        case Special.EMPTY:
            return []
        case Special.UNSPECIFIED:
            return None
        case Symbol() | Special():
            return display(value)
        case List(items, tail) if tail is not Special.EMPTY:
            return [to_json(item) for item in (*items, tail)]
        case List(items) | Vector(items):
            return [to_json(item) for item in items]
        case Struct(members):
            return {name: to_json(member) for name, member in members}
    return value


def is_whole(value: Value) -> bool:
    """Whether the probe could send all of it."""
    match value:
        case List(items, tail):
            return all(map(is_whole, items)) and is_whole(tail)
        case Vector(items):
            return all(map(is_whole, items))
        case Struct(members):
            return all(is_whole(member) for _, member in members)
    return value is not Special.TOO_LARGE
