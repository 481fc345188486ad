"""A campaign's summary as text."""

from collections.abc import Iterator

from click import style

from wringerx.campaign.statistics import FAILURES, failures, is_sampled, scaled
from wringerx.campaign.summary import Group, HuntSummary, Summary, TableSummary
from wringerx.report.campaign import wording
from wringerx.report.campaign.ranking import SHOWN_ORDER, by_function, example, whole, worst_first
from wringerx.report.campaign.verdict import doubts, verdict
from wringerx.report.campaign.wording import percent
from wringerx.report.terminal import labelled, nv_text, one_line
from wringerx.spelling import counted

_MOST_GROUPS = 3
_MOST_FINDINGS = 10
_COLOURS = {"failed": "red", "inconclusive": "yellow", "passed": "green", "finished": "cyan"}


def _outcome_lines(table: TableSummary) -> Iterator[str]:
    width = len(f"{max(table.outcomes.values()):,}")
    for outcome in SHOWN_ORDER:
        count = table.outcomes[outcome]
        if outcome == "diverged" and not table.tells_diverged:
            yield f"  {outcome:15}cannot be told from not-manifested"
            continue
        line = f"  {outcome:15}{count:{width},}  {percent(count, table.faults):>6}"
        if is_sampled(table):
            shares = f"({wording.interval(count, table.faults)})"
            line += f"  {shares:18}  {wording.bounds(scaled(count, table))} in the space"
        yield style(line, fg="red") if count and outcome in FAILURES else line


def _worst(groups: list[Group]) -> list[Group]:
    return [group for group in worst_first(groups) if failures(group.outcomes)][:_MOST_GROUPS]


def _ranked_lines(label: str, ranked: list[tuple[str, int]]) -> Iterator[str]:
    if ranked:
        yield f"  {label:15}" + ", ".join(f"{one_line(name)} ({count:,})" for name, count in ranked)


def _table_lines(table: TableSummary, db: str) -> Iterator[str]:
    model = "" if f"{table.name} ".startswith(f"{table.model} ") else f"{one_line(table.model)}; "
    yield f"{style(one_line(table.name), bold=True)}: {model}{wording.scope(table)}"
    if not table.faults:
        return
    yield from _outcome_lines(table)
    places = [group for group in table.places if group.area]
    functions = [total for total, _ in by_function(table)]
    lines = [group for group in table.lines if group.file]
    for label, groups in (("worst places", places), ("worst during", functions)):
        yield from _ranked_lines(label, [(g.name, failures(g.outcomes)) for g in _worst(groups)])
    yield from _ranked_lines(
        "worst lines", [(wording.source_line(g), failures(g.outcomes)) for g in _worst(lines)]
    )
    detectors = sorted(table.detectors, key=lambda group: -group.outcomes["detected"])
    yield from _ranked_lines(
        "detected by",
        [(g.name, count) for g in detectors[:_MOST_GROUPS] if (count := g.outcomes["detected"])],
    )
    if shown := example(whole(table)):
        yield f"  {'replay':15}{wording.replay_row(db, shown[1])}"


def finding_lines(findings: list[Group], db: str) -> Iterator[str]:
    for finding in findings:
        points = finding.outcomes.get("points")
        yield one_line(finding.name) + (f" at {counted(points, 'failure point')}" if points else "")
        if command := wording.replay_finding(db, finding):
            yield f"  replay  {command}"


def _hunt_lines(hunt: HuntSummary, db: str) -> Iterator[str]:
    colour = "red" if hunt.verdict == "violated" else "yellow" if hunt.doubts else "green"
    name = style(f"hunt {one_line(hunt.name)}", bold=True)
    yield f"{name}: {style(one_line(hunt.verdict), fg=colour)}; {wording.hunt_result(hunt)}"
    yield from (f"  {line}" for line in finding_lines(hunt.findings[:_MOST_FINDINGS], db))
    if len(hunt.findings) > _MOST_FINDINGS:
        yield f"  and {len(hunt.findings) - _MOST_FINDINGS:,} more, which --json lists"


def summary_lines(summary: Summary, db: str) -> Iterator[str]:
    yield one_line(
        f"{summary.firmware} on {summary.chip}, {nv_text(summary.nv)}; seed {summary.seed}"
    )
    if device := summary.device:
        yield one_line(f"through {device.target}; power failures by {device.power}")
    if summary.tables:
        yield one_line(
            f"with no fault {'the simulator' if device else 'it'} takes "
            f"{counted(summary.instructions, 'instruction')} and "
            f"{counted(summary.cycles, 'cycle')}; runs are judged by {summary.judged_by}"
        )
    for table in summary.tables:
        yield from ("", *_table_lines(table, db))
    for hunt in summary.hunts:
        yield from ("", *_hunt_lines(hunt, db))
    yield ""
    yield from (labelled("warning", one_line(text), "yellow") for text in summary.warnings)
    yield from (labelled("inconclusive", one_line(text), "yellow") for text in doubts(summary))
    for limit in summary.limits:
        label, colour = ("limit holds", "green") if limit.holds else ("limit exceeded", "red")
        if limit.is_undecided:
            label, colour = "limit undecided", "yellow"
        yield labelled(label, one_line(f"{wording.limit_name(limit)}; found {limit.found}"), colour)
    word, reason = verdict(summary)
    effort = wording.duration(summary.seconds)
    if summary.tables:
        effort = f"{counted(sum(table.faults for table in summary.tables), 'fault')} in {effort}"
    yield labelled(word, f"{reason} ({effort})", _COLOURS[word])
