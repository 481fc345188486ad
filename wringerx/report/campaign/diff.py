"""What changed between two campaigns, as text and as JSON."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from click import style

from wringerx.campaign.diff import Change, Difference
from wringerx.report.campaign.wording import roughly
from wringerx.report.documents import Document, success
from wringerx.report.junit import Case, Suite
from wringerx.report.terminal import labelled, one_line
from wringerx.spelling import counted

_MOST_OF_A_KIND = 10
_PREPOSITIONS = {"place": "in", "function": "during"}


def diff_document(difference: Difference) -> Document:
    return success([*difference.gaps, *difference.warnings], not difference.gaps) | {
        "compared": difference.compared,
        "worse": list(map(_change_fields, difference.worse)),
        "better": list(map(_change_fields, difference.better)),
    }


def _change_fields(change: Change) -> Document:
    names = ("table", "kind", "name", "outcome", "old", "new")
    return {name: getattr(change, name) for name in names} | {"estimated": change.is_estimate}


def _change_text(change: Change) -> str:
    if change.kind == "finding":
        return f"{change.name} is {'new' if change.new else 'gone'}"
    where = f" {_PREPOSITIONS[change.kind]} {change.name}" if change.name is not None else ""
    if change.is_estimate:
        return f"{change.outcome}{where}: about {roughly(change.old)} -> {roughly(change.new)}"
    growth = change.new - change.old
    return f"{change.outcome}{where}: {change.old:,} -> {change.new:,} ({growth:+,})"


def _change_lines(label: str, colour: str, changes: Sequence[Change]) -> Iterator[str]:
    for table, of_table in groupby(changes, lambda change: change.table):
        yield labelled(label, one_line(table), colour)
        for kind, group in groupby(of_table, lambda change: change.kind):
            of_kind = list(group)
            yield from (f"  {one_line(_change_text(one))}" for one in of_kind[:_MOST_OF_A_KIND])
            if more := len(of_kind[_MOST_OF_A_KIND:]):
                yield f"  and {counted(more, f'more {kind}')}, which --json lists"


def diff_lines(difference: Difference) -> Iterator[str]:
    yield from _change_lines("worse", "red", difference.worse)
    yield from _change_lines("better", "green", difference.better)
    for text in (*difference.gaps, *difference.warnings):
        yield labelled("warning", one_line(text), "yellow")
    if difference.worse:
        names = {change.table for change in difference.worse}
        verdict = style(f"{len(names)} got worse", fg="red", bold=True)
    else:
        verdict = style("nothing got worse", fg="green", bold=True)
    yield f"{verdict}, of the {len(difference.compared)} compared"


def diff_suite(difference: Difference, name: str) -> Suite:
    """A case for each table or hunt that was compared, and one that is skipped for each gap."""
    cases: list[Case] = []
    for table in dict.fromkeys([*difference.compared, *(one.table for one in difference.worse)]):
        worse = [one_line(_change_text(one)) for one in difference.worse if one.table == table]
        kind = "failure" if worse else None
        cases.append((one_line(f"{table} is no worse"), kind, "it got worse", "\n".join(worse)))
    cases += ((one_line(gap), "skipped", "it was not compared", "") for gap in difference.gaps)
    return Suite(name, cases, "\n".join(difference.warnings))
