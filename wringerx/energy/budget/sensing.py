"""The budget of firmware that heeds its supply, as a just-in-time runtime does. What it does
depends on the capacitor, so only runs can tell."""

from dataclasses import dataclass, field, replace

from wringerx.energy.budget.result import Budget, Cost, JustInTime, Trial
from wringerx.energy.budget.runs import (
    RESOLUTION,
    Runs,
    first_below,
    raise_past_given,
    raise_until_safe,
)
from wringerx.energy.budget.stretches import cost_of, size_of
from wringerx.energy.budget.verdict import given_of, judge_given, note_below, starvation
from wringerx.energy.budget.walks import WORK, Walker
from wringerx.native import ffi, lib
from wringerx.supply import Supply

_MOST_PHASES = 24
_ENOUGH_CHECKPOINTS = 500
_SPREAD = 0.6  # of the way from on to off, that a run's first burst may lack
_GOLDEN = 0.6180339887  # steps of it spread evenly, wherever they stop
_MOST_WHOLE_RUNS = 1000
_HARDLY_DRAINS = 100_000  # whole runs
_SHORTEST_PERIOD = 16  # cycles, from one fall of the supply to the next
_WORK_FOR_A_FALL = 5000  # cycles, beside its checkpoint
_PATIENCE = 100  # times the longest checkpoint so far
_AIMS = 4


def senses_supply(runs: Runs) -> bool:
    """Whether it takes another route when the voltage falls from on to off during the run."""
    if not runs.is_metered:
        return False
    whole = size_of(cost_of(runs.storage, runs.chart.totals.cost))
    end = runs.walk(whole * (1 + RESOLUTION))
    assert runs.latest
    return bool(end != lib.WX_TRIP_FINISHED or runs.latest.trip.route != runs.chart.totals.route)


@dataclass
class _Seen:
    """In the runs that have finished on one capacitor."""

    restores: list[Cost] = field(default_factory=list)
    saves: list[Cost] = field(default_factory=list)
    warnings: list[float] = field(default_factory=list)  # volts
    warning_pc: int = 0
    checkpoints: int = 0


class _Attempts:
    """Runs that start with different charges, so that the warnings fall in different places, and
    runs whose supply falls to the warning at the `aims`, which are cycles of the steady run."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self.seen = _Seen()
        self.aims: list[int] = []
        self.warning_volts = 0.0

    def __call__(self, farads: float, given: Supply | None = None) -> Trial:
        runs, storage = self._runs, self._runs.storage
        self.seen, supply = _Seen(), given or storage.bursts(farads)
        span = _SPREAD * (storage.on_volts - storage.off_volts)
        starts = [(cycle, self.warning_volts) for cycle in self.aims]
        starts += [(0, storage.on_volts - n * _GOLDEN % 1 * span) for n in range(1, _MOST_PHASES)]
        first = trial = runs.run(farads, None, supply)
        for cycle, volts in starts:
            if not trial.finishes or not (cycle or self.seen.checkpoints < _ENOUGH_CHECKPOINTS):
                break
            self._note()
            assert supply.capacitor
            capacitor = replace(supply.capacitor, start_volts=round(volts, 6))
            trial = runs.run(farads, None, replace(supply, source=capacitor), cycle)
        self._note()
        return first if trial.finishes else trial

    def _note(self) -> None:
        assert self._runs.latest
        seen, trip, storage = self.seen, self._runs.latest.trip, self._runs.storage
        seen.restores += [cost_of(storage, trip.restore)] * bool(trip.restore.cycles)
        seen.saves += [cost_of(storage, trip.checkpoint)] * bool(trip.checkpoint.cycles)
        seen.warnings += filter(None, (trip.lowest_warning, trip.highest_warning))
        seen.warning_pc = trip.warning_pc or trip.checkpoint_pc or seen.warning_pc
        seen.checkpoints += trip.checkpoints


def search(budget: Budget, runs: Runs) -> None:
    attempt, storage = _Attempts(runs), runs.storage
    size = whole = size_of(cost_of(storage, runs.chart.totals.cost))
    while size > whole / 2**40 and attempt(size / 2).finishes:
        size /= 2
    size, _, below = raise_until_safe(attempt, size / 2, _MOST_WHOLE_RUNS * whole)
    swept = _Seen()
    if runs.is_just_in_time and attempt.seen.saves:
        swept, worst = _sweep(runs, attempt, whole)
        start = max(size, worst)
        higher, _, short = raise_until_safe(attempt, start, _MOST_WHOLE_RUNS * whole)
        size, below = higher, below if higher == size else short
    if raised := raise_past_given(runs, attempt, size, _MOST_WHOLE_RUNS * whole):
        size, _, below = raised
    budget.method, budget.above, seen = "searched", attempt(size * (1 + RESOLUTION)), attempt.seen
    budget.below = below or first_below(attempt, size, RESOLUTION)
    seen.saves += swept.saves
    seen.checkpoints += swept.checkpoints
    _describe(budget, runs, size, seen)
    note_below(budget, runs)
    if supply := storage.given:
        assert supply.capacitor
        farads = supply.capacitor.farads
        trial = attempt(farads, supply)
        budget.given = given_of(runs, farads, None, trial)
        starved = [] if trial.finishes else [starvation(runs, trial)]
        judge_given(budget, runs, supply, trial, starved)


def _sweep(runs: Runs, attempt: _Attempts, whole: float) -> tuple[_Seen, float]:
    """Warns it all along the run, and aims the attempts at the costliest way from a warning to the
    end of its checkpoint. Gives the farads that hold so much below the warning."""
    seen, totals, storage = attempt.seen, runs.chart.totals, runs.storage
    longest = max(save.cycles or 0 for save in seen.saves)
    period = max(_SHORTEST_PERIOD, totals.cost.cycles * (longest + _WORK_FOR_A_FALL) // WORK)
    falls = ffi.new(
        "wx_falls *", (min(seen.warnings), period, _PATIENCE * longest + _WORK_FOR_A_FALL)
    )
    walker, tester = Walker(runs.chart), Walker(runs.chart)
    for one in (walker, tester):
        one.node.simulator.attach(storage.bursts(_HARDLY_DRAINS * whole))
    walker.do(lib.wx_walker_try_falls, falls)
    if not walker.trip.checkpoints:
        return _Seen(), 0
    tester.do(lib.wx_walker_find_threshold, falls, storage.on_volts)
    # An earlier fall that is noticed at the same place leaves less for the checkpoint.
    attempt.aims = [max(1, falls.worst_cycle - period * n // _AIMS) for n in range(_AIMS)]
    attempt.warning_volts = falls.volts
    share = (falls.volts - storage.off_volts) / (storage.on_volts - storage.off_volts)
    swept = _Seen(saves=[cost_of(storage, walker.trip.checkpoint)])
    swept.checkpoints = walker.trip.checkpoints
    return swept, size_of(cost_of(storage, falls.worst)) / share


def _describe(budget: Budget, runs: Runs, farads: float, seen: _Seen) -> None:
    on, off = runs.storage.on_volts, runs.storage.off_volts

    def costliest(costs: list[Cost], volts: float, direction: int) -> Cost | None:
        """A charge is worth more at the top of a burst than at its end."""
        if not (cost := max(costs, key=size_of, default=None)):
            return None
        coulombs = size_of(cost) * (on - off)
        return Cost(
            cost.cycles, cost.seconds, coulombs * (volts + direction * coulombs / farads / 2)
        )

    restore, save = costliest(seen.restores, on, -1), costliest(seen.saves, off, 1)
    frames = runs.chart.session.code.firmware.calls_at(seen.warning_pc) if seen.checkpoints else []
    lowest = min(seen.warnings, default=None)
    budget.just_in_time = JustInTime(restore, save, lowest, frames, seen.checkpoints)
    cycles = (restore.cycles or 0) + (save.cycles or 0) if restore and save else None
    budget.need = replace(runs.burst(farads), cycles=cycles)
    if seen.checkpoints:
        budget.outcome.warnings.append(
            f"the figure holds for the {seen.checkpoints:,} checkpoints that were tried; one at "
            "another place could cost more"
            + ", and with the event `checkpoint-start` the costliest would be sought"
            * (not save)
        )
    else:
        budget.outcome.doubts.append(
            "`checkpoint` never fired, on a falling supply either, so the figure is for a run that "
            "saves nothing"
        )
