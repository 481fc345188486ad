"""A campaign's summary as one HTML file, which loads nothing else and reads well with no script."""

import base64
import hashlib
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from wringerx.campaign import statistics
from wringerx.campaign.faults import AREAS
from wringerx.campaign.summary import Counts, Group, Summary, TableSummary
from wringerx.outputfiles import write_file
from wringerx.report.campaign import fault_map, wording
from wringerx.report.campaign.ranking import SHOWN_ORDER, by_function, example, whole, worst_first
from wringerx.report.campaign.verdict import table_doubts, verdict
from wringerx.report.pages import asset, templates
from wringerx.report.terminal import nv_text
from wringerx.spelling import counted
from wringerx.version import __version__

MOST_ENTRIES = 5000
_THINNEST = 1.5  # per cent of a bar, so that a rare outcome still shows


@dataclass(frozen=True)
class Entry:
    """A line of a listing, with the lines that split it by area."""

    name: str
    note: str | None
    group: Group
    parts: list[Group] = field(default_factory=list)


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    harmless: int  # groups left out because no fault in them had any effect
    cut: int  # those left out for room


def _listing(entries: list[Entry], harmless: int = 0) -> Listing:
    return Listing(entries[:MOST_ENTRIES], harmless, max(0, len(entries) - MOST_ENTRIES))


def _affected(groups: list[Group]) -> list[Group]:
    return worst_first(group for group in groups if statistics.manifested(group.outcomes))


def _in_area_order(groups: list[Group]) -> list[Group]:
    return sorted((g for g in groups if g.area), key=lambda group: AREAS.index(group.area))


def _split(name: str, note: str | None, total: Group, parts: list[Group]) -> Entry:
    parts = _in_area_order(parts)
    if len(parts) == 1:
        return Entry(name, f"{note}, {parts[0].area}" if note else parts[0].area, total)
    return Entry(name, note, total, parts)


def _overview(table: TableSummary) -> Entry:
    model = None if table.model == table.name else table.model
    return _split(table.name, model, whole(table), table.areas)


def _places(table: TableSummary) -> Listing:
    places = [group for group in table.places if group.area]
    entries = [
        Entry(group.name, None if group.area == group.name else group.area, group)
        for group in _affected(places)
    ]
    return _listing(entries, len(places) - len(entries))


def _functions(table: TableSummary) -> Listing:
    is_split = len(table.areas) > 1
    return _listing(
        [
            _split(total.name, None, total, parts if is_split else [])
            for total, parts in by_function(table)
        ]
    )


def _lines(table: TableSummary) -> Listing:
    if not any(group.file for group in table.lines):
        return _listing([])
    entries = [Entry(wording.source_line(g), g.name, g) for g in _affected(table.lines)]
    return _listing(entries, len(table.lines) - len(entries))


def _detectors(table: TableSummary) -> list[Group]:
    return sorted(table.detectors, key=lambda group: (-sum(group.outcomes.values()), group.name))


def _bar(counts: Counts) -> str:
    """Where each outcome's share ends, as CSS: one element draws the whole bar."""
    total = sum(counts.values())
    widths = [counts[name] and max(_THINNEST, 100 * counts[name] / total) for name in SHOWN_ORDER]
    ends = list(accumulate(widths))
    return ";".join(
        f"--{letter}:{100 * end / (ends[-1] or 1):.3g}%"
        for letter, end in zip("abcde", ends, strict=False)
    )


def _span(text: str) -> str:
    """A range at its narrowest, for a table's cell: the unit is written once."""
    low, high = text.split(" to ")
    unit = high.lstrip("<>0123456789,.")
    return f"{low.removesuffix(unit)}\N{EN DASH}{high}"


def _render(summary: Summary, db: str) -> str:
    from markupsafe import Markup

    environment = templates("campaign")
    environment.filters["span"] = _span
    environment.globals |= {
        "statistics": statistics,
        "wording": wording,
        "fault_map": fault_map,
        "ORDER": SHOWN_ORDER,
        "counted": counted,
        "example": example,
        "bar": _bar,
    }
    script = asset("campaign", "page.js")
    return environment.get_template("page.html").render(
        summary=summary,
        nv=nv_text(summary.nv),
        db=db,
        version=__version__,
        verdict=verdict(summary),
        unjudged=[doubt for table in summary.tables for doubt in table_doubts(table)],
        told=[name for name in SHOWN_ORDER if name != "diverged" or not summary.device],
        overview=_overview,
        places=_places,
        functions=_functions,
        lines=_lines,
        detectors=_detectors,
        style=Markup(asset("campaign", "page.css")),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def write_html(path: Path, summary: Summary, db: str) -> None:
    write_file(path, _render(summary, db).encode())
