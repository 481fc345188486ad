"""The code that a source line or an inlined call became, as the debug information describes it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import pairwise

from wringerx.firmware.catalogue import Catalogue
from wringerx.firmware.definitions import Definition
from wringerx.firmware.described import entry_address
from wringerx.firmware.dwarf.entries import Entry
from wringerx.firmware.dwarf.lines import Row
from wringerx.firmware.dwarf.lists import code_ranges
from wringerx.firmware.scopes import scopes_at
from wringerx.firmware.source_lines import SourceLines
from wringerx.firmware.toolchains import marks_statements, may_be_optimised
from wringerx.records import dataclass


@dataclass(frozen=True)
class Excerpt:
    """One instance, in one function. An unrolled loop may hold several copies of it."""

    # Its code, with a value that tells each part's place in the source from the others'.
    parts: Mapping[range, Hashable]
    # Where the compiler says that a statement of the line, or the call, starts.
    starts: tuple[int, ...]
    is_call: bool
    is_optimised: bool
    # The compiler keeps a start for each copy, and no others. Two copies may start at one place.
    is_marked: bool = False
    inlined: tuple[range, ...] = ()  # the code of the calls that a line makes
    unplaced: tuple[range, ...] = ()  # the function's code that has no line, as if merged from two
    is_merged: bool = False  # a call that has no line, and so may be a part of several


class Excerpts:
    def __init__(self, catalogue: Catalogue, lines: SourceLines) -> None:
        self._catalogue = catalogue
        self._lines = lines

    def of_line(self, file: str, line: int) -> Iterator[Excerpt]:
        groups: dict[tuple[Definition | None, Entry | None], list[Row]] = defaultdict(list)
        for row in self._lines.starts(file, line):
            host = self._catalogue.code.at(row.address)
            entry = host.entry if host else None
            # A mark need not lie in the code of its instance.
            is_apart = entry is not None and not marks_statements(entry.unit.producer)
            groups[host, _instance(entry, row.address) if entry and is_apart else None].append(row)
        for (host, instance), rows in groups.items():
            if host is None or host.entry is None:
                yield Excerpt({}, tuple(row.address for row in rows), False, is_optimised=False)
            else:
                yield self._line_in(host, host.entry, instance, rows)

    def of_calls(self, function: Definition) -> Iterator[Excerpt]:
        """Where a function was inlined. Its clones are not among them."""
        groups: dict[Definition, list[Entry]] = defaultdict(list)
        for copy in function.copies if function.entry else ():
            is_call = copy.tag == "inlined_subroutine"
            if is_call and (host := self._catalogue.code.at(code_ranges(copy)[0].start)):
                groups[host].append(copy)
        for host, copies in groups.items():
            entry = next(outer for outer in copies[0].ancestors() if outer.tag == "subprogram")
            if marks := self._entry_marks(host, entry, copies[0]):
                parts = dict(
                    pair
                    for copy in copies
                    for span in code_ranges(copy)
                    for pair in self._positions(entry, span)
                )
                yield Excerpt(parts, marks, is_call=True, is_optimised=True, is_marked=True)
                continue
            unplaced = self._unplaced(host, entry)
            for copy in copies:
                ranges = code_ranges(copy)
                yield Excerpt(
                    {part: at for span in ranges for part, at in self._positions(entry, span)},
                    (entry_address(copy, ranges),),
                    is_call=True,
                    is_optimised=may_be_optimised(entry),
                    unplaced=unplaced,
                    is_merged=any(c.number("call_line") == 0 for c in (copy, *copy.ancestors())),
                )

    def _line_in(
        self, host: Definition, entry: Entry, instance: Entry | None, starts: list[Row]
    ) -> Excerpt:
        wanted = starts[0].file, starts[0].line
        parts = {
            span: row.column
            for code in host.ranges
            for span, row in self._rows(entry, code)
            if span and (row.file, row.line) == wanted
            if instance is None or _instance(entry, span.start) is instance
        }
        is_marked = marks_statements(entry.unit.producer)
        if is_marked:  # The others are further statements of the line, or a loop's next round.
            column = min(row.column for row in starts)
            starts = [row for row in starts if row.column == column]
        calls = (
            call for call in _calls_in(instance or entry) if call.number("call_line") == wanted[1]
        )
        return Excerpt(
            parts,
            tuple(row.address for row in starts),
            is_call=False,
            is_optimised=may_be_optimised(entry),
            is_marked=is_marked,
            unplaced=self._unplaced(host, entry),
            inlined=tuple(span for call in calls for span in code_ranges(call)),
        )

    def _unplaced(self, host: Definition, entry: Entry) -> tuple[range, ...]:
        rows = (pair for code in host.ranges for pair in self._rows(entry, code))
        return tuple(span for span, row in rows if row.line == 0)

    def _entry_marks(self, host: Definition, entry: Entry, copy: Entry) -> tuple[int, ...]:
        """GCC marks each entry into inlined code by a statement at the function's own name."""
        if not marks_statements(entry.unit.producer):
            return ()
        file = self._lines.file_of(copy.holder("decl_file"), "decl_file")
        line, column = (copy.holder(name).number(name) for name in ("decl_line", "decl_column"))
        return tuple(
            row.address
            for code in host.ranges
            for row in self._lines.rows_in(code, entry.unit)
            if row.is_statement and (row.file, row.line, row.column) == (file, line, column)
        )

    def _rows(self, entry: Entry, code: range) -> Iterator[tuple[range, Row]]:
        first = self._lines.row_at(code.start, entry.unit)
        rows = [first._replace(address=code.start)] if first else []
        rows += (row for row in self._lines.rows_in(code, entry.unit) if row.address > code.start)
        for row, after in pairwise([*rows, None]):
            if row is not None:
                yield range(row.address, after.address if after else code.stop), row

    def _positions(self, entry: Entry, code: range) -> Iterator[tuple[range, Hashable]]:
        rows = [(span, row) for span, row in self._rows(entry, code) if span]
        for span, row in rows:
            yield span, (_instance(entry, span.start), row.line, row.column)
        if not rows:
            yield code, None


def _instance(function: Entry, address: int) -> Entry:
    """The innermost inlined call that holds `address`, or else the function."""
    calls = [scope for scope in scopes_at(function, address) if scope.tag == "inlined_subroutine"]
    return calls[-1] if calls else function


def _calls_in(scope: Entry) -> Iterator[Entry]:
    for child in scope.children:
        if child.tag == "inlined_subroutine":
            yield child
        elif child.tag == "lexical_block":
            yield from _calls_in(child)
