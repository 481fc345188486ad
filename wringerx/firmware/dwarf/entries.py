"""The tree of debugging entries.

pyelftools decodes every attribute of every entry that it passes, and refuses 2-byte addresses.
This reader only steps over the entries, and decodes the attributes of those that are asked for.
Tags, attributes and forms go by their standard names, less the `DW_TAG_` and like prefixes.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_TAG

from wringerx.firmware.dwarf.cursor import Cursor, DamagedError
from wringerx.firmware.dwarf.forms import Encoding, RawValue, read_form

_TAGS = {
    code: name.removeprefix("DW_TAG_")
    for name, code in ENUM_DW_TAG.items()
    if name != "DW_TAG_lo_user"  # the first number for vendors, which TI's compiler uses
}
_ATTRIBUTES = {code: name.removeprefix("DW_AT_") for name, code in ENUM_DW_AT.items()}
_UNIT_REFERENCES = ("ref1", "ref2", "ref4", "ref8", "ref_udata")
_TYPE_UNITS, _SPLIT_UNITS = (2, 6), (4, 5)
_ASSEMBLY = 0x8001  # the language code
_MAX_ORIGINS = 8
_MAX_NESTING = 200
_encoding = cache(Encoding)


class _Abbreviation(NamedTuple):
    tag: str
    has_children: bool
    attributes: tuple[tuple[str, str, int], ...]  # name, form and implicit value
    # To step over the attributes: runs of so many bytes, each followed by a form of varying size.
    runs: tuple[tuple[int, str], ...]
    last_run: int


class Entry:
    """A debugging information entry. An attribute of an unexpected class reads as absent."""

    __slots__ = ("_abbreviation", "_name", "_start", "_values", "children", "parent", "tag", "unit")

    def __init__(
        self, unit: Unit, abbreviation: _Abbreviation, start: int, parent: Entry | None
    ) -> None:
        self.unit = unit
        self.tag = abbreviation.tag
        self.parent = parent
        self.children: list[Entry] = []
        self._abbreviation = abbreviation
        self._start = start
        self._name: str | None = None
        self._values: dict[str, tuple[str, RawValue]] | None = None

    def raw(self, attribute: str) -> tuple[str, RawValue | None]:
        """The attribute's form and value as stored."""
        if self._values is None:
            cursor, read = Cursor(self.unit.data, self._start), self.unit.encoding.read
            self._values = {}
            for name, form, implicit in self._abbreviation.attributes:
                if form == "indirect":
                    form = read_form(cursor)
                is_implicit = form in ("implicit_const", "flag_present")
                self._values[name] = form, implicit if is_implicit else read(cursor, form)
        return self._values.get(attribute, ("", None))

    def has(self, attribute: str) -> bool:
        return self.raw(attribute)[1] is not None

    def number(self, attribute: str) -> int | None:
        form, value = self.raw(attribute)
        if not isinstance(value, int) or form.startswith("ref"):
            return None
        return self.unit.address(value) if form.startswith(("addrx", "GNU_addr")) else value

    def text(self, attribute: str) -> str | None:
        return self.unit.string(*self.raw(attribute))

    def reference(self, attribute: str) -> Entry | None:
        form, value = self.raw(attribute)
        if value is None:
            return None
        if isinstance(value, int):
            if form in _UNIT_REFERENCES:
                return self.unit.entry_at(self.unit.offset + value)
            if form == "ref_addr":
                return self.unit.info.entry_at(value)
            if form == "ref_sig8":
                return self.unit.info.type_signed(value)
        raise DamagedError(f"a reference of form {form} leads nowhere")

    def origins(self) -> Iterator[Entry]:
        """This entry, then those that it is an instance or the definition of."""
        entry: Entry | None = self
        for _ in range(_MAX_ORIGINS):
            if entry is None:
                return
            yield entry
            entry = entry.reference("abstract_origin") or entry.reference("specification")
        raise DamagedError("an entry is its own origin")

    @property
    def origin(self) -> Entry:
        """The entry that stands for the declaration in the source."""
        *_, last = self.origins()
        return last

    def holder(self, attribute: str) -> Entry:
        """The first of the origins that has `attribute`, or else this entry."""
        if self.has(attribute):
            return self
        return next((entry for entry in self.origins() if entry.has(attribute)), self)

    @property
    def name(self) -> str | None:
        if self._name is None:
            self._name = self.holder("name").text("name")
        return self._name

    def ancestors(self) -> Iterator[Entry]:
        entry = self.parent
        while entry is not None:
            yield entry
            entry = entry.parent


class Unit:
    """A compilation unit or a type unit."""

    def __init__(self, info: DebugInfo, section: str, offset: int) -> None:
        self.info = info
        self.data = info.sections[section]
        self.offset = offset
        cursor = Cursor(self.data, offset)
        self.end, offset_size = cursor.initial_length()
        version = cursor.unsigned(2)
        if version == 5:
            kind, address_size = cursor.take(2)
            table = cursor.unsigned(offset_size)
        else:
            kind = _TYPE_UNITS[0] if section == ".debug_types" else 0
            table, address_size = cursor.unsigned(offset_size), cursor.unsigned(1)
        if not 2 <= version <= 5 or address_size not in (2, 3, 4, 8):
            raise DamagedError(f"a unit has version {version} and {address_size}-byte addresses")
        self.encoding = _encoding(version, address_size, offset_size)
        self.signature = cursor.unsigned(8) if kind in _TYPE_UNITS + _SPLIT_UNITS else None
        self.type_offset = offset + cursor.unsigned(offset_size) if kind in _TYPE_UNITS else None
        self.entries = self._read_entries(cursor, info.abbreviations(table, self.encoding))
        if not self.entries:
            raise DamagedError("a unit is empty")
        self.root = next(iter(self.entries.values()))

    def _read_entries(self, cursor: Cursor, table: dict[int, _Abbreviation]) -> dict[int, Entry]:
        entries: dict[int, Entry] = {}
        parent: Entry | None = None
        depth, read = 0, self.encoding.read
        while (offset := cursor.position) < self.end:
            code = cursor.uleb()
            if code == 0:
                if parent is not None:
                    parent, depth = parent.parent, depth - 1
                continue
            abbreviation = table.get(code)
            if abbreviation is None or depth > _MAX_NESTING:
                raise DamagedError(f"the entry at {offset:#x} cannot be decoded")
            entries[offset] = entry = Entry(self, abbreviation, cursor.position, parent)
            for size, form in abbreviation.runs:
                cursor.position += size
                read(cursor, read_form(cursor) if form == "indirect" else form)
            cursor.position += abbreviation.last_run
            if parent is not None:
                parent.children.append(entry)
            if abbreviation.has_children:
                parent, depth = entry, depth + 1
        if cursor.position > self.end:
            raise DamagedError("an entry runs past the end of its unit")
        return entries

    def entry_at(self, offset: int) -> Entry:
        entry = self.entries.get(offset)
        if entry is None:
            raise DamagedError(f"a reference to {offset:#x} leads nowhere")
        return entry

    @cached_property
    def name(self) -> str:
        return (self.root.text("name") or "").replace("\\", "/")

    @cached_property
    def producer(self) -> str:
        return self.root.text("producer") or ""

    @cached_property
    def has_types(self) -> bool:
        """False if it was compiled for line numbers only."""
        return any(
            entry.tag.endswith("_type") and entry.tag != "unspecified_type"
            for entry in self.entries.values()
        )

    @property
    def is_assembly(self) -> bool:
        return self.root.number("language") in (None, _ASSEMBLY) or "Assembler" in self.producer

    @property
    def is_split(self) -> bool:
        return self.root.has("dwo_name") or self.root.has("GNU_dwo_name")

    def string(self, form: str, value: RawValue | None) -> str | None:
        if not isinstance(value, int):
            return value if isinstance(value, str) else None
        if form.startswith("strx"):
            size = self.encoding.offset_size
            value = self.indexed(".debug_str_offsets", "str_offsets_base", value, size)
        elif form not in ("strp", "line_strp"):
            return None
        section = ".debug_line_str" if form == "line_strp" else ".debug_str"
        return self.info.cursor(section, value).string()

    def address(self, index: int) -> int:
        return self.indexed(".debug_addr", "addr_base", index, self.encoding.address_size)

    def base(self, attribute: str) -> int:
        """Where this unit's part of a DWARF 5 table begins."""
        _, base = self.root.raw(attribute)
        if not isinstance(base, int):
            raise DamagedError(f"a unit has no {attribute}")
        return base

    def indexed(self, section: str, base: str, index: int, size: int) -> int:
        return self.info.cursor(section, self.base(base) + index * size).unsigned(size)


class DebugInfo:
    """All units of an image. One that is damaged is reported to `warn` and left out."""

    def __init__(self, sections: Mapping[str, bytes], warn: Callable[[str], None]) -> None:
        self.sections = sections
        self._warn = warn
        self._tables: dict[tuple[int, Encoding], dict[int, _Abbreviation]] = {}
        self._main_units = list(self._read_units(".debug_info"))
        self._offsets = [unit.offset for unit in self._main_units]
        units = self._main_units + list(self._read_units(".debug_types"))
        self.units = [unit for unit in units if not _lists_registers(unit)]
        self._signed = {unit.signature: unit for unit in self.units}

    def report(self, error: DamagedError) -> None:
        """Say that damage was met, by a reader that can go on without the damaged part."""
        self._warn(error.cause)

    def cursor(self, section: str, position: int) -> Cursor:
        return Cursor(self.sections.get(section, b""), position)

    def entry_at(self, offset: int) -> Entry:
        return self._main_units[bisect_right(self._offsets, offset) - 1].entry_at(offset)

    def type_signed(self, signature: int) -> Entry:
        unit = self._signed.get(signature)
        if unit is None or unit.type_offset is None:
            raise DamagedError("a type unit is missing")
        return unit.entry_at(unit.type_offset)

    def _read_units(self, section: str) -> Iterator[Unit]:
        cursor = self.cursor(section, 0)
        while (offset := cursor.position) < len(cursor.data):
            end = len(cursor.data)
            try:
                end, _ = cursor.initial_length()
                if end > cursor.position:  # else it is padding
                    yield Unit(self, section, offset)
            except DamagedError as error:
                self.report(error)
            cursor.position = end

    def abbreviations(self, offset: int, encoding: Encoding) -> dict[int, _Abbreviation]:
        if (offset, encoding) not in self._tables:
            cursor, table = self.cursor(".debug_abbrev", offset), {}
            while cursor.position < len(cursor.data) and (code := cursor.uleb()):
                table[code] = _read_abbreviation(cursor, encoding.fixed_sizes)
            self._tables[offset, encoding] = table
        return self._tables[offset, encoding]


def _read_abbreviation(cursor: Cursor, sizes: dict[str, int]) -> _Abbreviation:
    tag, has_children = _TAGS.get(cursor.uleb(), "unknown"), cursor.uleb() != 0
    attributes: list[tuple[str, str, int]] = []
    runs: list[tuple[int, str]] = []
    run = 0
    while True:
        code, form = cursor.uleb(), read_form(cursor)
        if code == 0:
            return _Abbreviation(tag, has_children, tuple(attributes), tuple(runs), run)
        implicit = cursor.sleb() if form == "implicit_const" else 1
        attributes.append((_ATTRIBUTES.get(code, "unknown"), form, implicit))
        if form in sizes:
            run += sizes[form]
        else:
            runs.append((run, form))
            run = 0


def _lists_registers(unit: Unit) -> bool:
    """avr-libc's start-up code describes the chip's registers, as if they were variables."""
    try:
        return unit.producer.startswith("avr-libc")
    except DamagedError:
        return False
