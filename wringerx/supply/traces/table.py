"""Streams a table of text: CSV, and all that spreadsheets and instruments save under that name."""

import json
import math
import re
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from wringerx.errors import InputError
from wringerx.supply.recorded import Block, Measure
from wringerx.supply.traces import cells
from wringerx.supply.traces.cells import quoted
from wringerx.supply.traces.columns import Column, choose_columns
from wringerx.supply.traces.outline import SPACES, Row, find_outline, rows_of
from wringerx.supply.traces.samples import LARGEST
from wringerx.userfiles import cannot_read

_BLOCK_CHARACTERS = 1 << 18
_LONGEST_LINE = 1 << 16
_OUTLINE_LINES = 1000
_STARTS_AS_NUMBER = re.compile(r"[-+.,]*[0-9]")


@dataclass(frozen=True)
class _Start:
    """Of a block: all that it takes to read it again."""

    position: int
    line: int
    samples: int = 0  # before it
    seconds: float = 0.0  # of the last of those
    footer: Row | None = None  # text that no sample may follow


class TableTrace:
    def __init__(self, path: Path, options: Mapping[str, str], is_harvest: bool) -> None:
        self._path = path
        with path.open("rb") as stream:
            encoding = json.detect_encoding(stream.read(4))  # which UTF, and whether it has a BOM
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        self._file = path.open(encoding=encoding, errors=errors)
        try:
            self._open(options, is_harvest)
        except BaseException:
            self.close()
            raise

    def _open(self, options: Mapping[str, str], is_harvest: bool) -> None:
        text = self._read(0, 1)
        if "\0" in text[:1000]:
            raise InputError(
                f"{self._path} is not text",
                "for a binary trace, add format=ekho or format=shepherd",
            )
        outline = find_outline(self._path, text.split("\n")[:-1][:_OUTLINE_LINES])
        self._delimiter = outline.delimiter
        self._columns = choose_columns(self._path, outline, options, is_harvest)
        self.measure = cast(Measure, self._columns.value.kind)
        first, time = outline.samples[0], self._columns.time
        self._clock = first.cell(time.index) if time else ""
        self._clock *= cells.is_clock(self._clock)
        self._origin = 0.0  # in the unit of its column, so that large stamps subtract exactly
        self._time_factor = time.unit.value if time and time.unit else 1.0
        if time and not self._clock:
            self._origin = self._scaled(first, time, self._time_factor)
        self._file.seek(0)
        for _ in range(first.line - 1):
            self._file.readline()
        self._starts = [_Start(self._file.tell(), first.line)]

    def _read(self, position: int, line: int) -> str:
        """Whole lines, each with its end."""
        try:
            self._file.seek(position)
            text = self._file.read(_BLOCK_CHARACTERS)
            rest = self._file.readline(_LONGEST_LINE)
        except OSError as error:
            raise cannot_read(self._path, error) from None
        if len(rest) == _LONGEST_LINE:
            line += text.count("\n")
            raise InputError(f"{self._path}:{line}: the line is too long for a row of samples")
        text += rest
        return text if text.endswith("\n") or not text else text + "\n"

    def block(self, index: int) -> Block | None:
        while len(self._starts) <= index:
            if self.block(len(self._starts) - 1) is None:
                return None
        start = self._starts[index]
        while text := self._read(start.position, start.line):
            lines = text.count("\n")
            quick = None if start.footer else self._read_quickly(text, lines, start)
            seconds, values, footer = (*quick, None) if quick else self._read_by_row(text, start)
            start = replace(
                start, position=self._file.tell(), line=start.line + lines, footer=footer
            )
            if not values:
                continue
            if self._columns.time is None:
                period = self._columns.period
                seconds = [n * period for n in range(start.samples, start.samples + len(values))]
            if len(self._starts) == index + 1:
                samples = start.samples + len(values)
                self._starts.append(replace(start, samples=samples, seconds=seconds[-1]))
            return Block(array("d", seconds), array("d", values))
        return None

    def _read_quickly(
        self, text: str, lines: int, start: _Start
    ) -> tuple[list[float], list[float]] | None:
        """A column at a time, if all is regular. None leaves it to `_read_by_row`, errors too."""
        columns, delimiter = self._columns, self._delimiter
        if self._clock:
            return None
        if delimiter == SPACES:
            text, delimiter = re.sub(r"[ \t]+", " ", text).replace("\n ", "\n").lstrip(" "), " "
        stride = text.count(delimiter, 0, text.index("\n")) + 2
        flat = text.replace("\n", f"{delimiter}\n{delimiter}").split(delimiter)[:-1]
        if len(flat) != lines * stride or flat[stride - 1 :: stride].count("\n") != lines:
            return None
        if any(any(flat[extra::stride]) for extra in range(columns.width, stride - 1)):
            return None
        if '"' in text and any(cell.count('"') % 2 for cell in flat):
            return None
        values = self._numbers(flat, stride, columns.value)
        if not values or not columns.value.unit:
            return None
        if (factor := columns.value.unit.value) != 1:
            values = [value * factor for value in values]
        if min(values) < -LARGEST or max(values) > LARGEST:
            return None
        if columns.time is None:
            return [], values
        times = self._numbers(flat, stride, columns.time)
        if not times or not columns.time.unit:
            return None
        origin, factor = self._origin, self._time_factor
        if origin or factor != 1:
            times = [(time - origin) * factor for time in times]
        is_in_order = times[0] >= start.seconds and sorted(times) == times
        return (times, values) if is_in_order and times[-1] < math.inf else None

    def _numbers(self, flat: list[str], stride: int, column: Column) -> list[float] | None:
        if column.index >= stride - 1:
            return None
        texts, mark = flat[column.index :: stride], self._columns.mark
        joined = "\n".join(texts)
        if not joined.isascii() or "_" in joined or (mark != "." and "." in joined):
            return None
        if '"' in joined:
            texts = [text[1:-1] if text[:1] == '"' == text[-1] else text for text in texts]
            joined = "\n".join(texts)
        if mark == ",":
            texts = joined.replace(",", ".").split("\n")
        try:
            numbers = list(map(float, texts))
        except ValueError:
            return None
        return numbers if math.isfinite(sum(numbers)) else None

    def _read_by_row(self, text: str, start: _Start) -> tuple[list[float], list[float], Row | None]:
        columns, footer, last = self._columns, start.footer, start.seconds
        key = (columns.time or columns.value).index
        seconds, values = [], []
        for row in rows_of(self._path, text.split("\n"), self._delimiter, start.line):
            if row.cells[0].startswith("#") and not cells.is_number(row.cell(columns.value.index)):
                continue
            is_sample = _STARTS_AS_NUMBER.match(row.cell(key)) or cells.is_clock(row.cell(key))
            if not is_sample and _has_words(row):
                footer = footer or row
                continue
            if footer:
                shown = quoted(footer.cell(key) or next(filter(None, footer.cells)))
                is_torn = any(cell.endswith('"') for cell in footer.cells)
                raise self._error(
                    footer,
                    f"{shown} is not a number, and samples follow it",
                    "a quoted cell must be on one line" if is_torn else None,
                )
            if any(row.cells[columns.width :]):
                hint = "decimal commas need quotes, or semicolons between the cells"
                raise self._error(
                    row,
                    f"the row has {len(row.cells)} cells, and the table {columns.width} columns",
                    hint if self._delimiter == "," else None,
                )
            if columns.time:
                now = self._seconds(row, columns.time)
                if now < last:
                    shown = quoted(row.cell(key))
                    raise self._error(row, f"time runs backwards, by {last - now:.6g} s to {shown}")
                seconds.append(last := now)
            values.append(self._value(row))
        return seconds, values, footer

    def _seconds(self, row: Row, column: Column) -> float:
        if not self._clock:
            return (self._scaled(row, column, self._time_factor) - self._origin) * self._time_factor
        try:
            return cells.seconds_between(self._clock, row.cell(column.index))
        except InputError as error:
            raise self._error(row, error.message, error.hint) from None

    def _value(self, row: Row) -> float:
        column = self._columns.value
        value = self._scaled(row, column, 1.0)
        if abs(value) > LARGEST:
            raise self._error(
                row,
                f"{quoted(row.cell(column.index))} is {value:g} {self.measure}, "
                f"past the limit of {LARGEST:g} {self.measure}",
                f"if the unit is wrong, add unit=m{self.measure} or the like",
            )
        return value

    def _scaled(self, row: Row, column: Column, factor: float) -> float:
        """In multiples of `factor`."""
        cell = row.cell(column.index)
        if not cell:
            raise self._error(row, f"the row has nothing under {column}")
        try:
            number, unit = cells.number(cell, self._columns.mark)
        except InputError as error:
            raise self._error(row, error.message, error.hint) from None
        if not (unit := unit or column.unit):
            raise self._error(row, f"{quoted(cell)} has no unit, unlike the cells above it")
        if unit.unit != column.kind:
            raise self._error(row, f"{quoted(cell)} is in {unit.unit}, and not in {column.kind}")
        if not math.isfinite(number * unit.value / factor):
            raise self._error(row, f"{quoted(cell)} is too large")
        return number * (unit.value / factor)

    def _error(self, row: Row, text: str, hint: str | None = None) -> InputError:
        return InputError(f"{self._path}:{row.line}: {text}", hint)

    def close(self) -> None:
        self._file.close()


def _has_words(row: Row) -> bool:
    """As a footer has. DOS ends a file with a control character, and some loggers with a rule."""
    return any(cell and not _STARTS_AS_NUMBER.match(cell) for cell in row.cells)
