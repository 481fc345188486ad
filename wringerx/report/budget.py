"""A budget as text, and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from decimal import ROUND_CEILING, Context

from click import style

from wringerx.energy.budget.result import Budget, Cost, JustInTime, Milestone, Stretch, Trial
from wringerx.firmware import Frame
from wringerx.report.documents import (
    Document,
    chip_fields,
    frame_fields,
    success,
    violation_fields,
)
from wringerx.report.terminal import (
    borrowed_currents,
    chip_line,
    frame_text,
    labelled,
    printable,
    replay_line,
    violation_details,
    warning_lines,
)
from wringerx.spelling import counted
from wringerx.supply.units import Unit, show

_MOST_FRAMES = 2
_DIGITS = 4


def _cost_fields(cost: Cost | None) -> Document | None:
    return asdict(cost) if cost else None


def _milestone_fields(milestone: Milestone) -> Document:
    frames = milestone.frames
    return {
        "checkpoint": milestone.number,
        **frame_fields(frames[0] if frames else None),
        "backtrace": [frame_fields(frame) for frame in frames],
    }


def _stretch_fields(stretch: Stretch) -> Document:
    return {
        **asdict(stretch.need),
        "from": _milestone_fields(stretch.start),
        "to": _milestone_fields(stretch.end),
        "whole": _cost_fields(stretch.whole),
        "restore": _cost_fields(stretch.restore),
        "failure": frame_fields(stretch.failure) if stretch.failure else None,
        "functions": [frame_fields(frame) | {"share": share} for frame, share in stretch.functions],
        "alike": stretch.alike,
    }


def _trial_fields(trial: Trial | None) -> Document | None:
    if trial is None:
        return None
    return asdict(trial.burst) | {
        "ending": trial.ending,
        "bursts": trial.bursts,
        "from_start": trial.is_from_start,
        "violation": trial.violation,
    }


def _just_in_time_fields(found: JustInTime) -> Document:
    return {
        "restore": _cost_fields(found.restore),
        "checkpoint": _cost_fields(found.checkpoint),
        "warning_volts": found.warning_volts,
        "checkpoints": found.checkpoints,
        **frame_fields(found.frames[0] if found.frames else None),
    }


def budget_document(budget: Budget) -> Document:
    outcome, sensed = budget.outcome, budget.just_in_time
    return success([*outcome.doubts, *outcome.warnings], outcome.complete) | {
        "firmware": outcome.firmware,
        **chip_fields(outcome.chip),
        "seed": outcome.seed,
        "target": outcome.target.name if outcome.target else "sim",
        **asdict(budget.need or Cost(None)),
        "supply": budget.supply and str(budget.supply),
        "on_volts": budget.on_volts,
        "off_volts": budget.off_volts or None,
        "method": budget.method,
        "confirmed": budget.is_confirmed,
        "estimated_amperes": budget.estimated_amperes,
        "checkpoints": budget.checkpoints,
        "failures_tried": budget.failures_tried,
        "failures_left_out": budget.failures_left_out,
        "stretches": [_stretch_fields(stretch) for stretch in budget.stretches],
        "above": _trial_fields(budget.above),
        "below": _trial_fields(budget.below),
        "just_in_time": _just_in_time_fields(sensed) if sensed else None,
        "search": asdict(budget.sequence) if budget.sequence else None,
        "capacitor": asdict(budget.given) if budget.given else None,
        "violations": [violation_fields(violation) for violation in outcome.violations],
        "replay": outcome.saved_as and str(outcome.saved_as),
    }


def _at_least(value: float, unit: Unit) -> str:
    """Rounded up, since a capacitor that is a little too small starves."""
    return show(
        float(Context(_DIGITS, ROUND_CEILING).create_decimal(f"{value:.9g}")), unit, _DIGITS
    )


def _cost_text(cost: Cost) -> str:
    parts = [_at_least(cost.joules, "J")] if cost.joules else []
    parts += [counted(cost.cycles, "cycle")] if cost.cycles is not None else []
    return ", ".join(parts)


def _place(frames: list[Frame]) -> str:
    return ", called from ".join(map(frame_text, frames[:_MOST_FRAMES]))


def _name(milestone: Milestone) -> str:
    if milestone.number is None:
        return "the end"
    return f"checkpoint {milestone.number:,}" if milestone.number else "the start"


def _share(part: Cost, whole: Cost) -> str:
    share = (part.joules or part.cycles or 0) / (whole.joules or whole.cycles or 1)
    return f"{_cost_text(part)} ({share:.0%})"


def _stretch_lines(stretch: Stretch) -> Iterator[str]:
    for label, end in (("from", stretch.start), ("to", stretch.end)):
        yield f"{label:9}{_name(end)}" + f", in {_place(end.frames)}" * bool(end.frames)
    if stretch.failure:
        yield f"{'after':9}a failure on the way, before {frame_text(stretch.failure)}"
    if stretch.need.cycles is not None:
        yield f"{'needs':9}{_cost_text(stretch.need)}"
    if stretch.whole and stretch.whole.cycles != stretch.need.cycles:
        yield f"{'':9}by then its work is saved; up to its end it takes {_cost_text(stretch.whole)}"
    if stretch.restore:
        yield f"{'restore':9}{_share(stretch.restore, stretch.need)}, with the boot"
    for index, (frame, share) in enumerate(stretch.functions):
        yield f"{'' if index else 'time in':9}{share:4.0%} {frame_text(frame)}"
    if stretch.alike > 1:
        yield f"{'':9}{stretch.alike:,} stretches are alike"


def _runner_up(stretch: Stretch) -> str:
    text = f"{_name(stretch.start)} to {_name(stretch.end)}"
    if stretch.need.cycles is not None:
        text = f"{_cost_text(stretch.need)}: {text}"
    if stretch.alike > 1:
        text += f" and {stretch.alike - 1:,} alike"
    return text + "".join(f", most in {frame_text(frame)}" for frame, _ in stretch.functions[:1])


def _just_in_time_lines(budget: Budget, found: JustInTime) -> Iterator[str]:
    yield ""
    yield "it heeds its supply: a burst must restore, get some work done, and still have enough"
    yield "left for a checkpoint after the warning"
    if found.restore:
        yield f"  {'restore':12}{_cost_text(found.restore)}, with the boot"
    if found.checkpoint:
        yield f"  {'checkpoint':12}{_cost_text(found.checkpoint)}, in {_place(found.frames)}"
    if found.warning_volts and budget.need and budget.need.farads:
        left = budget.need.farads * (found.warning_volts**2 - budget.off_volts**2) / 2
        volts = show(found.warning_volts, "V", _DIGITS)
        yield f"  {'warning':12}at {volts} or above, with {show(left, 'J', _DIGITS)} left"


def _trial_text(trial: Trial, origin: str) -> str:
    burst = trial.burst
    size = show(burst.farads, "F", _DIGITS + 1) if burst.farads else _cost_text(burst)
    ending = f"{trial.ending} `{trial.violation}`" if trial.violation else trial.ending
    origin = "" if trial.is_from_start else f", {origin}"
    failures = counted(trial.bursts, "failure")
    return f"on {size} it {ending}" + (f", after {failures}" if trial.finishes else origin)


def _finding_lines(budget: Budget) -> Iterator[str]:
    if budget.stretches:
        yield from ("", "the costliest stretch")
        yield from (f"  {line}" for line in _stretch_lines(budget.stretches[0]))
    if budget.stretches[1:]:
        yield "and the next"
        yield from (f"  {_runner_up(stretch)}" for stretch in budget.stretches[1:])
    if budget.just_in_time:
        yield from _just_in_time_lines(budget, budget.just_in_time)
    if budget.above or budget.sequence:
        yield ""
    origin = "once the power has failed in that stretch"
    if budget.just_in_time:
        origin = "if it is warned at the worst place"
    for label, trial in (("above", budget.above), ("below", budget.below)):
        if trial:
            yield f"{label:9}{_trial_text(trial, origin)}"
    if search := budget.sequence:
        yield (
            f"{'search':9}{counted(search.bursts, 'burst')}, in steps of "
            f"{show(search.resolution, '%')}, of at most {counted(search.longest, 'cycle')}"
        )
        if search.starved_at:
            yield f"{'below':9}on {counted(search.starved_at, 'cycle')} or more it starves"
    if given := budget.given:
        verdict = {True: "; it finishes", False: "; it does not finish", None: ""}[given.finishes]
        too_costly = f", too little for {given.too_costly or 0:,} of the stretches"
        gives = f"{show(given.farads, 'F', _DIGITS)} gives {show(given.joules, 'J', _DIGITS)}"
        yield f"{'yours':9}{gives}{too_costly * bool(given.too_costly)}{verdict}"


def _summary(budget: Budget) -> str:
    outcome, need = budget.outcome, budget.need
    colour = "red" if outcome.failures else "yellow" if outcome.doubts else "green"
    if need is None:
        why = counted(len(outcome.failures), "violation") if outcome.failures else "inconclusive"
        return f"{style('no budget', fg=colour, bold=True)}: {why}"
    text = f"{_cost_text(need)} a burst"
    if need.joules and need.farads:
        volts = f"from {show(budget.on_volts, 'V')} to {show(budget.off_volts, 'V')}"
        cycles = (
            f" ({counted(need.cycles, 'cycle')})" if need.cycles and not budget.just_in_time else ""
        )
        joules, farads = _at_least(need.joules, "J"), _at_least(need.farads, "F")
        text = f"{joules} a burst{cycles}, so {farads} {volts}"
    if budget.estimated_amperes:
        text += f"; the energy is an estimate, at {show(budget.estimated_amperes, 'A')}"
    elif need.joules:
        text += printable(borrowed_currents(outcome.chip))
    return f"{style('budget', fg=colour, bold=True)}: {text}"


def budget_lines(budget: Budget) -> Iterator[str]:
    outcome = budget.outcome
    yield printable(f"{outcome.firmware} on {chip_line(outcome.chip)}; seed {outcome.seed}")
    if real := outcome.target:
        yield printable(f"through {real.name}; power failures by {real.power}")
    yield from map(printable, _finding_lines(budget))
    for violation in outcome.violations:
        label, colour = ("accepted", "yellow") if violation.accepted else ("violation", "red")
        yield from ("", labelled(label, violation.name, colour))
        yield from (f"  {printable(line)}" for line in violation_details(violation))
    if outcome.saved_as:
        yield f"  {printable(replay_line(outcome.saved_as))}"
    yield ""
    yield from warning_lines(outcome.warnings)
    yield from warning_lines(outcome.doubts, "inconclusive")
    yield _summary(budget)
