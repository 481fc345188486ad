"""From addresses to source lines and back, for the code that the linker kept."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

from wringerx.errors import InputError
from wringerx.firmware.dwarf.cursor import DamagedError
from wringerx.firmware.dwarf.entries import DebugInfo, Entry, Unit
from wringerx.firmware.dwarf.lines import LineProgram, Row, Run, SourceFile
from wringerx.firmware.elf import Elf
from wringerx.firmware.names import has_suffix
from wringerx.firmware.spans import SpanIndex
from wringerx.firmware.survival import is_kept, kept_code
from wringerx.spelling import did_you_mean, listing


class SourceLines:
    """A damaged table is reported once, and then counts as empty."""

    def __init__(self, elf: Elf, info: DebugInfo) -> None:
        self._elf = elf
        self._info = info
        self._programs: dict[Unit, LineProgram | None] = {}
        self._runs: dict[Unit, list[Run]] = {}
        self._starts: dict[str, dict[int, list[Row]]] = {}

    def file_of(self, entry: Entry, attribute: str) -> SourceFile | None:
        """The file that an attribute such as `decl_file` stands for."""
        program, number = self._program(entry.unit), entry.number(attribute)
        return None if program is None or number is None else program.files.get(number)

    def row_at(self, address: int, unit: Unit | None) -> Row | None:
        """Knowing the unit saves reading all the tables."""
        run = self._run_at(address, unit)
        return run and run.rows[bisect_right(run.rows, address, key=_address) - 1]

    def rows_in(self, span: range, unit: Unit) -> list[Row]:
        run = self._run_at(span.start, unit)
        rows = run.rows if run else []
        first, last = (bisect_left(rows, edge, key=_address) for edge in (span.start, span.stop))
        return rows[first:last]

    def starts(self, file: str, line: int) -> list[Row]:
        """The rows at which the statements of a line start."""
        if file not in self._starts:
            self._starts[file] = self._starts_by_line(file)
        lines = self._starts[file]
        if line not in lines:
            before = max((number for number in lines if number < line), default=None)
            after = min((number for number in lines if number > line), default=None)
            nearest = " or ".join(str(number) for number in (before, after) if number)
            raise InputError(
                f"line {line} of {file} has no code", f"the nearest line with code is {nearest}"
            )
        return sorted(lines[line], key=_address)

    def _starts_by_line(self, file: str) -> dict[int, list[Row]]:
        wanted = file.replace("\\", "/").removeprefix("./")
        rows: dict[str, list[Row]] = {}
        for unit, source in self._files():
            if has_suffix(source.path, wanted) or source.shown == wanted:
                rows.setdefault(source.path, []).extend(
                    row
                    for run in self._kept_runs(unit)
                    for row in _statement_starts(run)
                    if row.file == source and row.line > 0
                )
        with_code = [path for path in rows if rows[path]]
        if len(with_code) > 1:
            raise InputError(f"`{file}` is ambiguous", f"write {listing(sorted(with_code), 'or')}")
        if not with_code:
            raise self._no_such_file(file)
        lines: dict[int, list[Row]] = {}
        for row in rows[with_code[0]]:
            lines.setdefault(row.line, []).append(row)
        return lines

    def _no_such_file(self, file: str) -> InputError:
        name = self._elf.path.name
        known = {source.path.rpartition("/")[2] for _, source in self._files()}
        if not known:
            return InputError(f"{name} has no source lines", "compile it with -g (DWARF)")
        hint = None if file in known else did_you_mean(file.rpartition("/")[2], known)
        return InputError(f"{name} has no code from a file `{file}`", hint)

    def _files(self) -> Iterator[tuple[Unit, SourceFile]]:
        for unit in self._info.units:
            if program := self._program(unit):
                yield from ((unit, source) for source in set(program.files.values()))

    def _run_at(self, address: int, unit: Unit | None) -> Run | None:
        if unit is None:
            return self._all_runs.at(address)
        return next((run for run in self._kept_runs(unit) if address in run.span), None)

    @cached_property
    def _all_runs(self) -> SpanIndex[Run]:
        return SpanIndex((run.span, run) for u in self._info.units for run in self._kept_runs(u))

    def _program(self, unit: Unit) -> LineProgram | None:
        if unit not in self._programs:
            self._programs[unit] = None
            try:
                offset = unit.root.number("stmt_list")
                if offset is not None:
                    self._programs[unit] = LineProgram(unit, offset)
            except DamagedError as error:
                self._info.report(error)
        return self._programs[unit]

    def _kept_runs(self, unit: Unit) -> list[Run]:
        if unit not in self._runs:
            self._runs[unit] = []
            try:
                if unit.type_offset is None and (program := self._program(unit)):
                    self._runs[unit] = [run for run in program.runs if self._is_kept(run, unit)]
            except DamagedError as error:
                self._info.report(error)
        return self._runs[unit]

    def _is_kept(self, run: Run, unit: Unit) -> bool:
        if (kept := is_kept(self._elf, run.span)) is not None:
            return kept
        # It starts at 0, as does the real code. It is that code if a kept function ends with it.
        functions = [entry for entry in unit.entries.values() if entry.tag == "subprogram"]
        spans = [span for entry in functions for span in kept_code(self._elf, entry)]
        starts, stops = {span.start for span in spans}, {span.stop for span in spans}
        return not functions or (run.span.start in starts and run.span.stop in stops)


def _statement_starts(run: Run) -> Iterator[Row]:
    """Not the later parts of a line, which GCC marks as statements too. A copy has its column."""
    for _, rows in groupby(run.rows, key=lambda row: (row.file, row.line)):
        statements = [row for row in rows if row.is_statement]
        yield from (row for row in statements if row.column == statements[0].column)


def _address(row: Row) -> int:
    return row.address
