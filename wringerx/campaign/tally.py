"""Adds a table's rows up by area, place, function, line, detector and time."""

import struct
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, starmap
from typing import Any

from wringerx.campaign.faults import AREAS, OUTCOMES, Row
from wringerx.campaign.row_replay import detector_id
from wringerx.campaign.space import Space
from wringerx.campaign.summary import Counts, Group, Strip, TableSummary
from wringerx.errors import InputError
from wringerx.native import ffi, lib
from wringerx.native.ownership import owned
from wringerx.session.session import Session

ROW = struct.Struct("8Q")  # a `wx_row`

_BATCH = 1 << 14
MOST_STRIPS = 24
_ALL = len(OUTCOMES)
_FAILURES = slice(lib.WX_CRASH, lib.WX_WRONG + 1)


@dataclass
class Sum:
    """By outcome, and then all the faults. What is in no row is not manifested."""

    faults: list[int] = field(default_factory=lambda: [0] * (_ALL + 1))
    rows: dict[str, int] = field(default_factory=dict)

    def add(self, outcome: int, faults: int, row: int = 0) -> None:
        self.faults[outcome] += faults
        if row and faults:
            self.rows.setdefault(OUTCOMES[outcome], row)

    def counts(self) -> Counts:
        *manifested, _, total = self.faults
        return dict(zip(OUTCOMES, (*manifested, total - sum(manifested)), strict=True))

    def weight(self) -> tuple[int, int]:
        return sum(self.faults[_FAILURES]), self.faults[lib.WX_DETECTED]

    def group(
        self, name: str, area: str | None = None, file: str | None = None, line: int | None = None
    ) -> Group:
        return Group(name, self.counts(), self.rows, area, file, line)


def worst_first(sums: dict[Any, Sum]) -> list[tuple[Any, Sum]]:
    ordered = sorted(sums.items(), key=lambda item: repr(item[0]))
    return sorted(
        (item for item in ordered if any(item[1].faults)),
        key=lambda item: item[1].weight(),
        reverse=True,
    )


class Tally:
    def __init__(self, session: Session, space: Space, native: Any, rows: Iterable[Row]) -> None:
        self._session, self._space = session, space
        self._sheet = owned(lib.wx_sheet_new(native), lib.wx_sheet_free, needs=native)
        self._detectors: dict[int, Sum] = defaultdict(Sum)
        left = iter(rows)
        while batch := list(islice(left, _BATCH)):
            self._add(batch)

    def _add(self, batch: list[Row]) -> None:
        try:
            data = b"".join(starmap(ROW.pack, batch))
        except struct.error:
            data = b""
        if not data or not lib.wx_sheet_add(
            self._sheet, ffi.from_buffer("wx_row[]", data), len(batch)
        ):
            raise InputError(f"a stored row is not one of the faults `{self._space.faults.name}`")
        detected = lib.WX_DETECTED
        for id, _, _, _, _, faults, _, detector in [row for row in batch if row[6] == detected]:
            self._detectors[detector].add(detected, faults, id)

    def summary(self, moments: int, space: int, faults: int, experiments: int) -> TableSummary:
        table, (functions, lines) = self._space.faults, self._by_code()
        places: dict[Hashable, Sum] = defaultdict(Sum)
        areas: dict[Hashable, Sum] = defaultdict(Sum)
        whole = Sum()
        for index, target in enumerate(self._space.targets):
            for outcome, bins, row in self._bins_of(index):
                for total in (places[target.name, target.area], areas[target.area], whole):
                    total.add(outcome, sum(bins), row)
        ranked = worst_first(places)
        return TableSummary(
            table.name,
            table.model,
            table.weight,
            moments,
            space,
            faults,
            experiments,
            whole.counts(),
            [total.group(str(area), str(area)) for area, total in areas.items() if area],
            [total.group(name, area) for (name, area), total in ranked],
            functions,
            lines,
            self._by_detector(),
            self._strips([key for key, _ in ranked]),
        )

    def _bins_of(self, place: int) -> Iterator[tuple[int, list[int], int]]:
        size = lib.WX_TIME_BINS + 1
        numbers = ffi.unpack(lib.wx_sheet_place(self._sheet, place), (_ALL + 1) * size)
        for outcome in range(_ALL + 1):
            *bins, row = numbers[outcome * size : (outcome + 1) * size]
            if any(bins):
                yield outcome, bins, row

    def _strips(self, ranked: list[Hashable]) -> list[Strip]:
        shown = ranked if len(ranked) <= MOST_STRIPS else ranked[: MOST_STRIPS - 1]
        strips = {key: [Sum() for _ in range(lib.WX_TIME_BINS)] for key in [*shown, None]}
        for index, target in enumerate(self._space.targets):
            strip = strips.get((target.name, target.area), strips[None])
            for outcome, bins, _ in self._bins_of(index):
                for total, faults in zip(strip, bins, strict=True):
                    total.add(outcome, faults)
        return [
            Strip(
                key[0] if isinstance(key, tuple) else "all other places",
                [total.counts() for total in strip],
            )
            for key, strip in strips.items()
            if key or len(shown) < len(ranked)
        ]

    def _by_code(self) -> tuple[list[Group], list[Group]]:
        count = ffi.new("size_t *")
        if not (counts := lib.wx_sheet_close(self._sheet, count)):
            raise MemoryError
        functions: dict[Hashable, Sum] = defaultdict(Sum)
        lines: dict[Hashable, Sum] = defaultdict(Sum)
        firmware = self._session.code.firmware
        locate = cache(firmware.locate)
        for at in counts[0 : count[0]]:
            where = locate(at.pc)
            name, whole = where.function or "outside any function", firmware.function_at(at.pc)
            if whole and whole.name.endswith(f"::{name}"):  # Others may have its plain name.
                name = whole.name
            functions[name, (None, *AREAS)[at.area]].add(at.outcome, at.faults, at.row)
            if where.line:
                lines[name, None, where.file, where.line].add(at.outcome, at.faults, at.row)
        return [total.group(*key) for key, total in worst_first(functions)], [
            total.group(*key) for key, total in worst_first(lines)
        ]

    def _by_detector(self) -> list[Group]:
        named: dict[Hashable, Sum] = defaultdict(Sum)
        for detector, part in self._detectors.items():
            total = named[detector_id(self._session.program, detector)]
            total.add(lib.WX_DETECTED, part.faults[lib.WX_DETECTED], part.rows["detected"])
            total.add(_ALL, part.faults[lib.WX_DETECTED])
        return [total.group(id) for id, total in worst_first(named)]
