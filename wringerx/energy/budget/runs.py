"""Real runs on bursts of energy, and the search among them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from wringerx.energy.budget.result import Cost, Ending, Trial
from wringerx.energy.budget.storage import Storage
from wringerx.energy.budget.walks import Chart, Walker
from wringerx.native import ffi, lib
from wringerx.session.outcome import Outcome
from wringerx.session.playback import Playback
from wringerx.session.session import Session
from wringerx.supply import Supply, Wave
from wringerx.supply.numbers import LARGEST_COUNT

RESOLUTION = 0.001
# A larger burst ends somewhere else, and may meet a costlier recovery there.
MARGINS = (2.0, 1.5, 1.2, 1.1, 1.05, 1.02, 1.01, 1.005, 1 + RESOLUTION)
CRAWL = 100  # times the steady run's instructions

_LEAST_INSTRUCTIONS = 10_000_000
_LATELY = 0.5  # of those instructions: a run that has moved on since is not stuck
_REPEATS = 16
_REPEATS_ON_A_VARYING_HARVEST = 10_000
_ENDINGS: dict[int, Ending] = {
    lib.WX_TRIP_FINISHED: "finishes",
    lib.WX_TRIP_STARVED: "starves",
    lib.WX_TRIP_CRAWLED: "crawls",
    lib.WX_TRIP_CUT: "cuts a checkpoint short",
    lib.WX_TRIP_HALTED: "stops",
    lib.WX_TRIP_FAULTY: "violates",
}


@dataclass
class FaultyRunError(Exception):
    """A violation that no larger capacitor would excuse. A playback brings it back."""

    session: Session
    playback: Playback | None
    outcome: Outcome


class NoBudgetError(Exception):
    """No burst is enough."""


class Runs:
    """A size is in farads, or in cycles on a chip whose currents are not known."""

    def __init__(self, chart: Chart, storage: Storage, steady: Outcome) -> None:
        self.chart, self.storage, self._result = chart, storage, tuple(steady.result)
        self.senses_supply = False
        self.latest: Walker | None = None

    @property
    def is_metered(self) -> bool:
        return bool(self.chart.totals.cost.coulombs)

    @property
    def is_just_in_time(self) -> bool:
        totals = self.chart.totals
        return self.senses_supply and not totals.checkpoints and not totals.checkpoint_starts

    @property
    def has_doubtful_retakes(self) -> bool:
        """A little code between a checkpoint and the next may be rightly skipped by a boot."""
        retakes = self.chart.totals.retakes
        return bool(retakes.count and 2 * retakes.put_off < retakes.compared)

    @property
    def most_instructions(self) -> int:
        return int(CRAWL * self.chart.totals.instructions + _LEAST_INSTRUCTIONS)

    def burst(self, size: float) -> Cost:
        if self.is_metered:
            return Cost(None, None, self.storage.joules(size), size)
        return Cost(math.ceil(size))

    def walk(
        self, size: float, point: int | None = None, supply: Supply | None = None, cycle: int = 0
    ) -> int:
        """From a failure at `point`, or from `cycle` of the steady run. Gives a `wx_trip_end`."""
        self.latest = walker = Walker(self.chart, point)
        if cycle:
            walker.do(lib.wx_walker_go_to_cycle, cycle)
        if self.is_metered:
            walker.node.simulator.attach(supply or self.storage.bursts(size))
        limits = {
            "instructions": self.most_instructions,
            "cycles": 0 if self.is_metered else math.ceil(size),
            "repeats": _REPEATS_ON_A_VARYING_HARVEST if supply and varies(supply) else _REPEATS,
            "checkpoints_must_fit": self.is_just_in_time,
        }
        end = walker.do(lib.wx_walker_run_bursts, ffi.new("wx_burst_limits *", limits))
        walker.node.simulator.energy()  # raises the error of a trace that could not be read
        return end

    def run(
        self, size: float, point: int | None = None, supply: Supply | None = None, cycle: int = 0
    ) -> Trial:
        end = self.walk(size, point, supply, cycle)
        assert self.latest
        trip = self.latest.trip
        trial = Trial(self.burst(size), _ENDINGS[end], trip.bursts, point is None and not cycle)
        if end == lib.WX_TRIP_CRAWLED:
            return replace(trial, is_only_slow=trip.advanced_at > _LATELY * self.most_instructions)
        if end != lib.WX_TRIP_FAULTY:
            return trial
        if self.senses_supply:
            error = self._fault_on(supply or self.storage.bursts(size), cycle)
        else:
            error = self.fault_of(self.latest)
        # A just-in-time runtime counts on a checkpoint before each failure.
        if self.is_just_in_time and trip.unsaved and error.outcome.failures:
            return replace(trial, violation=error.outcome.failures[0].name)
        raise error

    def fault_of(self, walker: Walker) -> FaultyRunError:
        """Runs it again in the usual way, which gives a violation its names and evidence."""
        session = self.chart.session
        playback = Playback(walker.failures(), self.chart.allowance, self._result, is_hunt=True)
        return FaultyRunError(session, playback, session.run(playback=playback))

    def _fault_on(self, supply: Supply, cycle: int) -> FaultyRunError:
        session, playback = self.chart.session, Playback(result=self._result, is_hunt=True)
        if cycle:
            run = session.start(playback, max_cycles=LARGEST_COUNT)
            while run.until_stop(cycle, run.hangs).reason == lib.WX_STOPPED_VIOLATION:
                continue  # an accepted one
            run.node.simulator.attach(supply)
            run.to_end()
            return FaultyRunError(session, None, run.outcome)
        settings = replace(session.settings, supply=supply, max_cycles=LARGEST_COUNT)
        session = Session(session.scripts, settings, is_hunt=True, copies=session.copies)
        return FaultyRunError(session, playback, session.run(playback=playback))


def varies(supply: Supply) -> bool:
    """Whether one burst can differ from the next."""
    feed = supply.feed
    return feed is not None and not (isinstance(feed, Wave) and feed.shape == "constant")


Attempt = Callable[[float], Trial]


class SuppliedAttempt(Protocol):
    def __call__(self, size: float, given: Supply | None = None, /) -> Trial: ...


def narrow(attempt: Attempt, low: float, high: float, below: Trial) -> tuple[float, Trial]:
    """Between a size that is too small and one that finishes. Gives the last trial below too."""
    while high > low * (1 + RESOLUTION):
        middle = math.sqrt(low * high)
        if (trial := attempt(middle)).finishes:
            high = middle
        else:
            low, below = middle, trial
    return high, below


def raise_until_safe(
    attempt: Attempt, size: float, most: float
) -> tuple[float, Trial, Trial | None]:
    """The size from which every margin finishes, the trial just above it, and the one just below
    if it had to be raised."""
    below = None
    while True:
        for margin in MARGINS:
            if not (trial := attempt(low := size * margin)).finishes:
                break
        else:
            return size, trial, below
        step = 0.01
        while not (later := attempt(high := low * (1 + step))).finishes:
            if high > most:
                raise NoBudgetError
            low, trial, step = high, later, 2 * step
        size, below = narrow(attempt, low, high, trial)


def raise_past_given(
    runs: Runs, attempt: SuppliedAttempt, size: float, most: float
) -> tuple[float, Trial, Trial | None] | None:
    """As `raise_until_safe`, if the user's capacitor is no less than `size` and yet too small."""
    supply = runs.storage.given
    if not (supply and supply.capacitor and runs.is_metered) or supply.capacitor.farads < size:
        return None
    farads = supply.capacitor.farads
    trial = attempt(farads)
    if trial.finishes and supply.feed and not varies(supply):
        trial = attempt(farads, supply)
    if trial.finishes or trial.ending == "stops":
        return None
    size, above, below = raise_until_safe(attempt, farads, max(most, 2 * farads))
    return (size, above, below) if below else (size * (1 + RESOLUTION), above, trial)


def first_below(attempt: Attempt, size: float, step: float) -> Trial | None:
    """The largest burst that it finds too small, going down by shares that double from `step`."""
    high = size
    while step < 1:
        if not (trial := attempt(low := size * (1 - step))).finishes:
            return trial if high == size else narrow(attempt, low, high, trial)[1]
        high, step = low, min(2 * step, (1 + step) / 2) if step < 0.99 else 1
    return None
