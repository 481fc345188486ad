"""A profile, or several, as text."""

from collections.abc import Iterator
from dataclasses import replace

from click import style

from wringerx.energy.profile.figures import Breakdown, Comparison
from wringerx.report.profile import tables
from wringerx.report.terminal import borrowed_currents, one_line, printable, run_lines
from wringerx.session.outcome import Outcome

_MOST_FUNCTIONS = 15


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    plain = comparison.plain
    if plain and (plain.outcome.violations or plain.outcome.doubts or plain.outcome.warnings):
        yield from (*_verdict_lines(plain.outcome), "")
    for index, profile in enumerate(comparison.profiles):
        yield from [""] * bool(index)
        yield from _verdict_lines(profile.outcome)
        yield from _table_lines(tables.overheads(profile))
        if isinstance(profile.breakdown, Breakdown):
            yield from _table_lines(
                tables.functions(profile.breakdown, profile.total, _MOST_FUNCTIONS)
            )
    if len(comparison.everyone) > 1:
        yield from _table_lines(tables.side_by_side(comparison))


def _verdict_lines(outcome: Outcome) -> Iterator[str]:
    *lines, summary = run_lines(replace(outcome, outputs=[], serial={}))
    yield from lines
    # The line of a supply names them, and a real device has no energy to show.
    is_unnamed = not outcome.supply and not outcome.target
    yield summary + printable(borrowed_currents(outcome.chip)) * is_unnamed


def _table_lines(table: tables.Table) -> Iterator[str]:
    rows = [[one_line(cell) for cell in row] for row in (table.head, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    for index, (name, *cells) in enumerate(rows if table.rows else ()):
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        line = "  ".join([name.ljust(widths[0]), *figures]).rstrip()
        yield line if index else style(line, bold=True)
    yield from (f"  {one_line(note)}" for note in table.notes)
