"""A campaign's summary as CSV: a record for each table, each of its groups and each finding."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from wringerx.campaign.faults import OUTCOMES
from wringerx.campaign.statistics import failures, hit_ratio, scaled, told
from wringerx.campaign.summary import Group, Summary, TableSummary
from wringerx.outputfiles import write_file
from wringerx.report.campaign.ranking import example, whole, worst_first
from wringerx.report.campaign.wording import replay_finding, replay_row
from wringerx.report.terminal import one_line

COLUMNS = (
    *("table", "model", "kind", "name", "area", "file", "line", "faults"),
    *OUTCOMES,
    *("failures", "hit_ratio", "scale", "scaled_failures", "scaled_low", "scaled_high"),
    *("points", "replay"),
)

Record = dict[str, str | float | None]


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, quoted or not."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _record(table: TableSummary, kind: str, group: Group, db: str) -> Record:
    estimate, shown = scaled(failures(group.outcomes), table), example(group)
    return {
        "table": table.name,
        "model": table.model,
        "kind": kind,
        "name": group.name,
        "area": group.area,
        "file": group.file,
        "line": group.line,
        "faults": sum(group.outcomes.values()),
        **told(group.outcomes, table.tells_diverged),
        "failures": failures(group.outcomes),
        "hit_ratio": hit_ratio(group.outcomes) if table.tells_diverged else None,
        "scale": table.space / table.faults if table.faults else None,
        "scaled_failures": estimate.value,
        "scaled_low": estimate.low,
        "scaled_high": estimate.high,
        "replay": shown and replay_row(db, shown[1]),
    }


def _records(summary: Summary, db: str) -> Iterator[Record]:
    for table in summary.tables:
        kinds = {
            "table": [whole(table)],
            "area": table.areas,
            "place": table.places,
            "function": table.functions,
            "line": table.lines,
            "detector": table.detectors,
        }
        for kind, groups in kinds.items():
            yield from (_record(table, kind, group, db) for group in worst_first(groups))
        for cause, count in table.unjudged.items():
            yield {
                "table": table.name,
                "model": table.model,
                "kind": "unjudged",
                "name": cause,
                "faults": count,
            }
    for hunt in summary.hunts:
        yield {"table": hunt.name, "kind": "hunt", "name": hunt.verdict}
        for finding in hunt.findings:
            yield {
                "table": hunt.name,
                "kind": "finding",
                "name": finding.name,
                "points": finding.outcomes.get("points"),
                "replay": replay_finding(db, finding),
            }


def write_csv(path: Path, summary: Summary, db: str) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    writer.writerows(
        {key: _as_text(cell) if isinstance(cell, str) else cell for key, cell in record.items()}
        for record in _records(summary, db)
    )
    write_file(path, text.getvalue().encode())
