"""The budget of firmware that does the same at any voltage: computed, and then confirmed."""

from dataclasses import replace
from typing import Any

from wringerx.energy.budget.result import Budget, Cost, Trial
from wringerx.energy.budget.runs import (
    RESOLUTION,
    Runs,
    first_below,
    raise_past_given,
    raise_until_safe,
)
from wringerx.energy.budget.stretches import cost_of, costliest, describe, ranked, size_of
from wringerx.energy.budget.verdict import (
    SLACK_CYCLES,
    given_of,
    judge_given,
    note_below,
    starvation,
)
from wringerx.energy.budget.walks import Walker
from wringerx.native import lib
from wringerx.supply import Supply

_MOST_WHOLE_RUNS = 20
_STARVING = (
    "runs starve on more than any one stretch was measured to need, so the figure comes from a "
    "search; a second failure may make recovery costlier, or `checkpoint` may fire with no progress"
)
_TOO_SLOW = (
    "runs on what the costliest stretch needs are too slow to follow to their end, so the figure "
    "comes from a search"
)


def compute(budget: Budget, runs: Runs) -> None:
    chart, storage, totals = runs.chart, runs.storage, runs.chart.totals
    walker = Walker(chart)
    end = walker.do(lib.wx_walker_survey)
    budget.failures_tried, budget.failures_left_out = totals.tried, totals.left_out
    if end != lib.WX_TRIP_FINISHED:
        raise runs.fault_of(walker)
    if totals.left_out:
        budget.outcome.warnings.append(
            f"failures were tried at {totals.tried:,} of {totals.tried + totals.left_out:,} states "
            "of non-volatile memory; a recovery from one of the others could cost more"
        )
    if runs.has_doubtful_retakes:
        budget.outcome.doubts.append(
            "the first `checkpoint` after a boot skips some of its stretch's code, so it is taken "
            "for no progress, and the figure may be too high; end at what only progress brings, "
            "as with --until '(nth 100 (change samples))'"
        )
    stretches = ranked(chart, storage)
    shown = costliest(stretches)
    budget.stretches = [describe(chart, storage, one, alike) for one, alike in shown]
    _confirm(budget, runs, stretches[0].point)
    if storage.given and runs.is_metered:
        _try_given(budget, runs, stretches, [one for one, _ in shown])


def _confirm(budget: Budget, runs: Runs, point: int) -> None:
    """From the start, the worst stretch may by luck never be the first of its burst."""

    def attempt(size: float, given: Supply | None = None) -> Trial:
        trial = runs.run(size, None, given)
        if trial.finishes and not (later := runs.run(size, point, given)).finishes:
            return later
        return trial

    need = budget.stretches[0].need
    most = _MOST_WHOLE_RUNS * size_of(need) + _MOST_WHOLE_RUNS * size_of(
        cost_of(runs.storage, runs.chart.totals.cost)
    )
    size, budget.above, budget.below = raise_until_safe(attempt, size_of(need), most)
    if raised := raise_past_given(runs, attempt, size, most):
        size, budget.above, budget.below = raised
    cycles = max(need.cycles or 1, 1)
    if budget.below:
        budget.method, need = "searched", _burst_of(runs, size, point)
        budget.outcome.warnings.append(_TOO_SLOW if budget.below.is_only_slow else _STARVING)
    else:
        budget.method = "computed"
        budget.below = first_below(attempt, size, min(max(RESOLUTION, 2 / cycles), 0.5))
    budget.need = need
    note_below(budget, runs, SLACK_CYCLES / cycles)


def _burst_of(runs: Runs, size: float, point: int) -> Cost:
    runs.run(size, point)
    assert runs.latest
    longest = max((failure.delay for failure in runs.latest.failures()[1:]), default=None)
    burst = runs.burst(size)
    return replace(burst, cycles=burst.cycles or longest)


def _try_given(budget: Budget, runs: Runs, stretches: list[Any], shown: list[Any]) -> None:
    supply = runs.storage.given
    assert supply and supply.capacitor
    farads = supply.capacitor.farads

    def is_too_costly(stretch: Any) -> bool:
        return size_of(cost_of(runs.storage, stretch.need)) > farads

    trial, starved = runs.run(farads, None, supply), []
    for measured, stretch in zip(shown, budget.stretches, strict=True):
        if is_too_costly(measured):
            later = runs.run(farads, measured.point, supply)
            if trial.finishes or (trial.is_only_slow and not later.finishes):
                trial = later
            assert runs.latest
            # It must be this stretch that it is stuck in, and not one further on.
            if later.ending == "starves" and runs.latest.trip.furthest < measured.end_point:
                starved.append(starvation(runs, later, stretch))
    count = sum(map(is_too_costly, stretches))
    budget.given = given_of(runs, farads, count, trial)
    if not trial.finishes and not starved:
        runs.run(farads, None if trial.is_from_start else stretches[0].point, supply)
        starved.append(starvation(runs, trial))
    judge_given(budget, runs, supply, trial, starved)
