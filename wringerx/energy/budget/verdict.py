"""What the runs say of a figure, and of the capacitor that the user has."""

from collections.abc import Sequence

from wringerx.energy.budget.result import Budget, Given, Stretch, Trial
from wringerx.energy.budget.runs import CRAWL, Runs, varies
from wringerx.energy.budget.stretches import size_of
from wringerx.session.accepted import violation_id
from wringerx.session.outcome import Violation
from wringerx.supply import Supply
from wringerx.supply.units import show

# The last instruction of a burst need only begin, and the longest takes about so many cycles.
SLACK_CYCLES = 16

_TIGHT = 0.01


def _stopped_at_limit(runs: Runs) -> str:
    return (
        f"was still moving on when it was stopped at {runs.most_instructions:,} instructions, "
        f"over {CRAWL} times the steady run's"
    )


def note_below(budget: Budget, runs: Runs, slack: float = 0) -> None:
    """`slack` is a share of the figure."""
    assert budget.need
    if budget.below and budget.below.is_only_slow:
        budget.outcome.warnings.append(
            f"the figure is not confirmed as the least: the run below it {_stopped_at_limit(runs)}"
        )
        return
    gap = 1 - size_of(budget.below.burst) / size_of(budget.need) if budget.below else 1
    budget.is_confirmed = gap <= max(_TIGHT, slack)
    if not budget.is_confirmed:
        smaller = f"bursts up to {gap:.1%} smaller" if budget.below else "every smaller burst too"
        budget.outcome.warnings.append(
            f"the figure is not confirmed as the least: runs finished on {smaller}, by luck of "
            "where the failures fell, or by progress that is no `checkpoint`"
        )


def starvation(runs: Runs, trial: Trial, stretch: Stretch | None = None) -> Violation:
    """Of the latest run, which has not finished. The stretch is the one that it is stuck in."""
    assert runs.latest and trial.burst.farads and trial.burst.joules
    node, failures = runs.latest.node, runs.latest.failures()
    burst = f"{show(trial.burst.farads, 'F')} gives {show(trial.burst.joules, 'J')} a burst"
    frames = node.firmware.calls_at(runs.latest.trip.stop_pc) or [node.frame_at(0)]
    name = "starved"
    if stretch and stretch.need.joules:
        frames = [frame for frame, _ in stretch.functions[:1]] or frames
        start = f"checkpoint {stretch.start.number:,}" if stretch.start.number else "the start"
        why = f"and the stretch from {start} needs {show(stretch.need.joules, 'J')}"
    elif trial.ending == "cuts a checkpoint short":
        name, why = "checkpoint does not fit", "and too little of it is left after the warning"
    elif trial.ending == "violates":
        name = "checkpoint does not fit"
        why = f"and the power goes before one is taken, which brings `{trial.violation}`"
    elif trial.ending == "crawls":
        why = f"and it has not finished in {CRAWL} times the steady run's instructions"
    else:
        why = "and no burst gets further than the last"
    function = node.firmware.function_at(frames[0].pc)
    id = violation_id(f"{name} in {function.name}" if function else name)
    boot, cycle = (failures[-1].boot, failures[-1].cycle) if failures else (1, 0)
    return Violation(id, name, boot, cycle, frames, [], [], None, f"{burst}, {why}")


def add_violations(budget: Budget, accepted: Sequence[str], found: Sequence[Violation]) -> None:
    known = {violation.id: violation for violation in budget.outcome.violations}
    for violation in found:
        if violation.id in known:
            known[violation.id].count += 1
        else:
            violation.accepted = violation.id in accepted
            budget.outcome.violations.append(known.setdefault(violation.id, violation))


def given_of(runs: Runs, farads: float, too_costly: int | None, trial: Trial) -> Given:
    finishes = None if trial.is_only_slow else trial.finishes
    return Given(farads, runs.storage.joules(farads), too_costly, finishes)


def judge_given(
    budget: Budget, runs: Runs, supply: Supply, trial: Trial, starved: Sequence[Violation]
) -> None:
    assert budget.given and budget.need
    outcome, farads = budget.outcome, show(budget.given.farads, "F")
    is_short = budget.given.farads < size_of(budget.need)
    if trial.ending == "stops":
        outcome.doubts.append(f"the run on {farads} ended before `until`, as by its supply's end")
    elif trial.is_only_slow:
        outcome.doubts.append(f"the run on {farads} {_stopped_at_limit(runs)}")
    elif not trial.finishes and varies(supply) and trial.ending in ("starves", "crawls"):
        outcome.doubts.append(
            f"the run on {farads} got no further in {trial.bursts:,} bursts, though more could yet "
            "be harvested"
        )
    elif trial.ending == "starves" and runs.has_doubtful_retakes:
        outcome.doubts.append(f"on {farads} no burst gets past the first `checkpoint` after a boot")
    elif not trial.finishes:
        add_violations(budget, list(runs.chart.session.accepted), starved)
    elif is_short and supply.feed:
        outcome.warnings.append(
            f"{farads} is below the budget, so it relies on what is harvested while the device runs"
        )
    elif is_short:
        outcome.doubts.append(f"{farads} is below the budget, though the runs on it finished")
