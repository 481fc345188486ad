"""A campaign as JUnit XML: a test case for each limit, table and hunt."""

from collections.abc import Iterator

from click import unstyle

from wringerx.campaign.statistics import FAILURES
from wringerx.campaign.summary import HuntSummary, Limit, Summary, TableSummary
from wringerx.report.campaign.ranking import whole
from wringerx.report.campaign.terminal import finding_lines, summary_lines
from wringerx.report.campaign.verdict import table_doubts
from wringerx.report.campaign.wording import hunt_result, limit_name, replay_row
from wringerx.report.junit import Case, Suite, doubted
from wringerx.report.terminal import one_line


def _evidence(limit: Limit, summary: Summary, db: str) -> Iterator[str]:
    outcomes = FAILURES if limit.outcome == "failures" else (limit.outcome,)
    for table in summary.tables:
        rows = whole(table).rows if limit.table in (None, table.name) else {}
        for outcome in (outcome for outcome in outcomes if outcome in rows):
            yield f"{one_line(table.name)}: {table.outcomes[outcome]:,} {outcome}"
            yield f"  replay  {replay_row(db, rows[outcome])}"


def _limit_case(limit: Limit, summary: Summary, db: str, allow_inconclusive: bool) -> Case:
    name = one_line(f"limit: {limit_name(limit)}")
    if limit.holds:
        return name, None, "", ""
    kind = doubted(allow_inconclusive) if limit.is_undecided else "failure"
    return name, kind, f"found {limit.found}", "\n".join(_evidence(limit, summary, db))


def _table_case(table: TableSummary, allow_inconclusive: bool) -> Case:
    """Only limits judge the outcomes."""
    name = one_line(f"faults: {table.name} is settled")
    if doubts := table_doubts(table):
        details = "\n".join(map(one_line, doubts))
        return name, doubted(allow_inconclusive), "faults are unjudged", details
    return name, None if table.faults else "skipped", "no faults to try", ""


def _hunt_case(hunt: HuntSummary, db: str, allow_inconclusive: bool) -> Case:
    unviolated = doubted(allow_inconclusive) if hunt.doubts else None
    kind = "failure" if hunt.verdict == "violated" else unviolated
    details = "\n".join([*finding_lines(hunt.findings, db), *hunt.doubts])
    return one_line(f"hunt: {hunt.name}"), kind, hunt_result(hunt), details


def campaign_suite(summary: Summary, db: str, allow_inconclusive: bool) -> Suite:
    cases = [
        *(_limit_case(limit, summary, db, allow_inconclusive) for limit in summary.limits),
        *(_table_case(table, allow_inconclusive) for table in summary.tables),
        *(_hunt_case(hunt, db, allow_inconclusive) for hunt in summary.hunts),
    ]
    notes = unstyle("\n".join(summary_lines(summary, db)))
    return Suite(one_line(summary.campaign), cases, notes)
