"""What a hunt found, as text and as JSON."""

from collections.abc import Iterator

from click import style

from wringerx.lang.values import to_json
from wringerx.report.documents import Document, chip_fields, frame_fields, success, violation_fields
from wringerx.report.terminal import (
    chip_line,
    frame_text,
    labelled,
    printable,
    replay_line,
    shown_lines,
    violation_details,
    warning_lines,
)
from wringerx.search.diagnosis import POWER_CYCLES
from wringerx.search.result import Access, Fade, Finding, Hunt, Progress, Strike
from wringerx.session.holding import lasts_on_one_charge
from wringerx.session.playback import Failure
from wringerx.spelling import counted

_MOST_FINDINGS = 20
_MOST_STRIKES = 6
_MOST_CALLERS = 3
_MOST_DIFFERENCES = 8


def progress_line(progress: Progress) -> str:
    found = f", {counted(progress.findings, 'finding')}" if progress.findings else ""
    return (
        f"{counted(progress.depth, 'failure')}: {progress.settled:,} of {progress.waiting:,} "
        "states; "
        f"{progress.states:,} known{found}; {progress.seconds:.0f} s"
    )


def _edge_text(edge: Access, word: str) -> str:
    what = f"the write to {edge.variable} by" if edge.variable else "coming to"
    return f"{word} {what} {frame_text(edge.frame)}"


def _fade_lines(fade: Fade) -> Iterator[str]:
    if warning := fade.warning:
        yield f"warning in cycle {warning.cycle:,}, after {frame_text(warning.after)}"
        yield f"{'':8}leads to {frame_text(warning.frame)}"
    else:
        yield "warning none reaches the firmware"
    if end := fade.brown_out:
        first, *callers = end.frames
        state = "asleep in" if end.is_asleep else "before"
        yield f"power   goes in cycle {end.cycle:,}, {state} {frame_text(first)}"
        yield from (f"{'':8}from {frame_text(frame)}" for frame in callers[:_MOST_CALLERS])
    else:
        yield "power   has not gone when the run ends"


def _strike_lines(strike: Strike, failure: Failure) -> Iterator[str]:
    where = f"before {frame_text(strike.frame)}"
    if strike.fade:
        yield f"harvest stops in boot {failure.boot}, cycle {failure.cycle:,}, {where}"
        yield from _fade_lines(strike.fade)
        return
    if failure.words_kept:
        where = (
            f"{counted(failure.words_kept, 'word')} into the store by {frame_text(strike.frame)}"
        )
    yield f"failure in boot {failure.boot}, cycle {failure.cycle:,}, {where}"
    yield from (f"{'':8}from {frame_text(frame)}" for frame in strike.callers[-_MOST_CALLERS:])
    opening = "after the start of" if strike.cuts_write else "after"
    yield f"window  {_edge_text(strike.after, opening)}"
    yield f"{'':8}{_closing(strike)}"


def _closing(strike: Strike) -> str:
    if strike.before is None:
        return "up to a point that --all finds"
    if strike.before != strike.after or not strike.before.variable:
        return _edge_text(strike.before, "before")
    return "before its end" if strike.cuts_write else "before that instruction writes it again"


def _aftermath(finding: Finding) -> str:
    if finding.is_bricked:
        return f"stays bricked: it does not finish after {POWER_CYCLES} more power cycles"
    if finding.power_cycles:
        return (
            f"is not bricked: it finishes after {counted(finding.power_cycles, 'more power cycle')}"
        )
    return "is not bricked: it finishes"


def finding_details(finding: Finding, has_all_points: bool) -> Iterator[str]:
    strikes = list(zip(finding.strikes, finding.playback.failures, strict=False))
    if not strikes:
        yield "it happens on steady power, with no failure"
    if len(strikes) > _MOST_STRIKES:
        yield f"after {len(strikes) - _MOST_STRIKES:,} earlier failures, which --json lists:"
    for strike, failure in strikes[-_MOST_STRIKES:]:
        yield from _strike_lines(strike, failure)
    if finding.points:
        scope = (
            "with this cause" if has_all_points else "so far; --all counts them all, given the time"
        )
        yield f"points  {finding.points:,} {scope}"
    if hazard := finding.hazard:
        yield f"hazard  write after read: {hazard.variable} is read by {frame_text(hazard.read)},"
        yield f"{'':8}written by {frame_text(hazard.write)}, and read there again after the failure"
    *details, id = violation_details(finding.violation, with_faults=False)
    yield from details
    if finding.differences:
        when = (
            "its end"
            if finding.compared_cycle is None
            else f"cycle {finding.compared_cycle:,}, where it is most alike"
        )
        yield f"differs from the steady run at {when}:"
        yield from shown_lines("", finding.differences, _MOST_DIFFERENCES)
    for read in finding.unwritten_reads[:_MOST_DIFFERENCES]:
        yield f"garbage {read.variable} is read by {frame_text(read.frame)} before it is written"
    if finding.is_bricked is not None:
        yield f"device  {_aftermath(finding)}"
    yield id
    if finding.saved_as:
        yield replay_line(finding.saved_as)


def hunt_lines(hunt: Hunt) -> Iterator[str]:
    outcome = hunt.outcome
    yield printable(f"{outcome.firmware} on {chip_line(outcome.chip)}; seed {outcome.seed}")
    if outcome.supply:
        yield printable(f"the supply is {outcome.supply}")
    verb = "finishes" if hunt.steady_finishes else "stops"
    if hunt.verdict == "violated" and not hunt.depth:
        verb = style("fails", fg="red", bold=True)
    yield (
        f"on steady power it {verb} after {counted(outcome.instructions, 'instruction')} and "
        f"{counted(outcome.cycles, 'cycle')}"
    )
    for finding in hunt.findings[:_MOST_FINDINGS]:
        violation = finding.violation
        label, colour = ("accepted", "yellow") if violation.accepted else ("violation", "red")
        yield from ("", labelled(label, violation.name, colour))
        yield from (
            f"  {printable(line)}" for line in finding_details(finding, hunt.has_all_points)
        )
    if len(hunt.findings) > _MOST_FINDINGS:
        yield from (
            "",
            f"and {len(hunt.findings) - _MOST_FINDINGS:,} more findings, which --json lists",
        )
    if hunt.findings:
        yield ""
    yield from warning_lines(outcome.warnings)
    yield from (labelled("assumed", text, "cyan") for text in hunt.assumptions)
    yield from warning_lines(outcome.doubts, "inconclusive")
    yield hunt_summary(hunt)


def hunt_summary(hunt: Hunt) -> str:
    failing = [finding for finding in hunt.findings if not finding.violation.accepted]
    colour = "red" if failing else "yellow" if hunt.outcome.doubts or hunt.bound else "green"
    one = "another violation" if hunt.findings else "a violation"
    none = "no other violation" if hunt.findings else "no violation"
    effort = f"{counted(hunt.states, 'state')} in {hunt.seconds:.1f} s"
    if failing and not hunt.depth:
        text = "mend the run on steady power first; no failure was tried"
    elif failing:
        points = counted(sum(finding.points for finding in failing), "failure point")
        counts = f" at {points}" if hunt.has_all_points else ""
        cut = f"; cut short ({hunt.bound})" if hunt.bound not in (None, "depth") else ""
        at_most = "at most " if hunt.covered < hunt.depth - 1 else ""
        text = (
            f"{counted(len(failing), 'finding')}{counts}; it takes {at_most}"
            f"{counted(hunt.depth, 'power failure')}{cut} ({effort})"
        )
    elif not hunt.steady_finishes or lasts_on_one_charge(hunt.outcome):
        text = "no failure was tried"
    elif hunt.verdict == "exhausted":
        text = f"no number of power failures, at any points, gives {one} ({effort})"
    elif hunt.covered:
        failures = counted(hunt.covered, "power failure")
        text = f"{none} found in any schedule of up to {failures} ({effort})"
    else:
        text = f"{none} found, but not every single failure was tried ({effort})"
    return f"{style(hunt.verdict, fg=colour, bold=True)}: {text}"


def _access(access: Access | None) -> Document | None:
    return {**frame_fields(access.frame), "variable": access.variable} if access else None


def _fade(fade: Fade) -> Document:
    warning, end = fade.warning, fade.brown_out
    return {
        "warning": warning
        and {
            **frame_fields(warning.frame),
            "cycle": warning.cycle,
            "after": frame_fields(warning.after),
        },
        "brownout": end
        and {**frame_fields(end.frames[0]), "cycle": end.cycle, "asleep": end.is_asleep},
    }


def _failure(strike: Strike, failure: Failure) -> Document:
    return {
        **frame_fields(strike.frame),
        "boot": failure.boot,
        "cycle": failure.cycle,
        "words_kept": failure.words_kept or None,
        "after": None if strike.fade else _access(strike.after),
        "before": _access(strike.before),
        **_fade(strike.fade or Fade(None, None)),
    }


def _finding(finding: Finding) -> Document:
    violation, hazard = finding.violation, finding.hazard
    return {
        "id": violation.id,
        "name": violation.name,
        "points": finding.points,
        "failures": list(map(_failure, finding.strikes, finding.playback.failures)),
        "violation": violation_fields(violation),
        "differences": {shown.name: shown.json for shown in finding.differences},
        "hazard": hazard
        and {
            "variable": hazard.variable,
            "read": frame_fields(hazard.read),
            "write": frame_fields(hazard.write),
        },
        "bricked": finding.is_bricked,
        "unwritten_reads": list(map(_access, finding.unwritten_reads)),
        "replay": finding.saved_as and str(finding.saved_as),
    }


def hunt_document(hunt: Hunt) -> Document:
    outcome = hunt.outcome
    return success([*outcome.doubts, *outcome.warnings], outcome.complete) | {
        "firmware": outcome.firmware,
        **chip_fields(outcome.chip),
        "seed": outcome.seed,
        "verdict": hunt.verdict,
        "depth": hunt.depth,
        "covered": hunt.covered,
        "bound": hunt.bound,
        "states": hunt.states,
        "supply": outcome.supply and str(outcome.supply),
        "instructions": hunt.instructions,
        "elapsed_seconds": round(hunt.seconds, 3),
        "steady": {
            "instructions": outcome.instructions,
            "cycles": outcome.cycles,
            "outputs": [to_json(value) for value in outcome.outputs],
        },
        "findings": list(map(_finding, hunt.findings)),
        "assumptions": hunt.assumptions,
        "open_by": hunt.open_by,
        "unwritten_reads": list(map(_access, hunt.unwritten_reads)),
    }
