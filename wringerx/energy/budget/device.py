"""The budget on a real device, by a sequential search over the length of a burst.

A device cannot go back, so a length that is too short is raised by a step, and never lowered."""

import time
from dataclasses import dataclass
from itertools import pairwise

from wringerx.energy.budget import marks
from wringerx.energy.budget.result import Budget, Cost, Given, Milestone, SearchOnDevice, Stretch
from wringerx.energy.budget.storage import Storage
from wringerx.energy.budget.stretches import MOST_SHOWN, busiest
from wringerx.energy.budget.verdict import SLACK_CYCLES, add_violations
from wringerx.errors import TargetError
from wringerx.firmware import Frame
from wringerx.native import lib
from wringerx.probe.events import Report, Stopped
from wringerx.session.accepted import violation_id
from wringerx.session.outcome import Violation
from wringerx.session.playback import Failure, Playback
from wringerx.session.session import Session
from wringerx.supply.units import show


@dataclass(frozen=True)
class _Burst:
    how: int
    spent: int  # cycles, as the target counts them
    length: int  # that it was to have, or has had if that is more
    restored: int | None
    report: Report


class DeviceSearch:
    def __init__(self, session: Session, storage: Storage, amperes: float | None) -> None:
        self._session, self._storage, self._amperes = session, storage, amperes
        limit = session.settings.time_limit or session.settings.timeout
        self._run = session.start(Playback(is_hunt=True), time_limit=limit)
        self._run.deadline = time.monotonic() + limit
        self._bursts: list[_Burst] = []

    def run(self, resolution: float, longest: int) -> Budget:
        run, storage = self._run, self._storage
        run.outcome.warnings[:0] = self._session.warnings()
        try:
            self._search(longest)
        except (TargetError, KeyboardInterrupt):
            run.salvage()
            raise
        budget = Budget(run.outcome, storage.on_volts, storage.off_volts, "sequential")
        self._conclude(budget, resolution, longest)
        return budget

    def _search(self, longest: int) -> None:
        run = self._run
        while True:
            stop = self._until_stop()
            is_late = time.monotonic() >= (run.deadline or 0)
            if stop.reason == lib.WX_STOPPED_VIOLATION and not run.outcome.failures:
                continue
            if stop.reason != lib.WX_STOPPED_HALT or is_late or not self._is_pending(stop):
                run.conclude(stop)
                return
            last = self._bursts[-1]
            if last.how == marks.STARVED and last.length >= longest:
                run.outcome.boots, run.outcome.cycles = stop.boots, stop.cycles
                run.outcome.doubts.append(
                    f"no burst of up to {longest:,} cycles (--longest) reaches the next checkpoint"
                )
                return
            run.node.probe.schedule(Failure(stop.boots).as_fault())

    def _is_pending(self, stop: Stopped) -> bool:
        """Whether it is the end of a burst that has halted it, and not a script."""
        return bool(self._bursts) and self._bursts[-1].report.boot == stop.boots

    def _until_stop(self) -> Stopped:
        run, probe = self._run, self._run.node.probe
        probe.run(self._session.settings.max_cycles, run.hangs)
        while not isinstance(event := probe.next_event(run.deadline), Stopped):
            if not isinstance(event, Report) or event.kind != lib.WX_REPORT_LOG:
                run.hear(event)
                continue
            match run.values_of(event):  # The scripts' own lines are not shown.
                case [marks.MARK, int(how), int(spent), int(length), int(restored)]:
                    self._bursts.append(_Burst(how, spent, length, restored or None, event))
        run.examine_violations()
        return event

    def _cost(self, cycles: int) -> Cost:
        seconds = cycles / self._session.code.chip.clock_hz
        return self._storage.cost(cycles, seconds, seconds * (self._amperes or 0))

    def _conclude(self, budget: Budget, resolution: float, longest: int) -> None:
        outcome, bursts = budget.outcome, self._bursts
        assert outcome.target
        starved = [burst for burst in bursts if burst.how == marks.STARVED]
        budget.checkpoints = sum(burst.how == marks.PROGRESSED for burst in bursts)
        at_least = max((burst.spent for burst in starved), default=0)
        budget.sequence = SearchOnDevice(resolution, longest, at_least or None, len(bursts))
        is_timed = outcome.target.counts_cycles and not outcome.target.blind_seconds
        if outcome.failures:
            return
        budget.stretches = self._stretches(is_timed)
        if not is_timed:
            why = (
                "runs unwatched after a boot"
                if outcome.target.counts_cycles
                else "counts no cycles"
            )
            outcome.doubts.append(
                f"this target {why}, so a burst may be far longer than was asked for, and only a "
                "lower bound is known"
            )
        if outcome.stop == "finished" and not budget.checkpoints:
            outcome.doubts.append("`checkpoint` never fired, so the figure is for the whole run")
        if self._amperes:
            budget.estimated_amperes = self._amperes
        if is_timed and outcome.stop == "finished" and bursts:
            budget.need = self._cost(bursts[-1].length)
            budget.is_confirmed = bursts[-1].length <= at_least * (1 + resolution) + SLACK_CYCLES
            if not budget.is_confirmed:
                outcome.warnings.append(
                    "the figure is not confirmed as the least: no burst within the resolution of "
                    "it has starved"
                )
        if self._storage.given:
            self._judge_given(budget, starved)

    def _stretches(self, is_timed: bool) -> list[Stretch]:
        firmware, start, found = self._session.code.firmware, Milestone(0, []), []
        tries: list[_Burst] = []
        for burst in self._bursts:
            tries.append(burst)
            if burst.how in (marks.PROGRESSED, marks.FINISHED):
                number = (start.number or 0) + 1 if burst.how == marks.PROGRESSED else None
                end = Milestone(number, firmware.calls_at(burst.report.pc))
                longest = max(one.spent for one in tries)
                stretch = Stretch(start, end, Cost(None))
                if is_timed:
                    restore = self._cost(burst.restored) if burst.restored else None
                    functions = busiest(self._samples(tries[:-1]), longest)
                    stretch = Stretch(
                        start, end, self._cost(longest), restore=restore, functions=functions
                    )
                found.append((longest, stretch))
                start, tries = end, []
        return [one for _, one in sorted(found, key=lambda pair: -pair[0])[:MOST_SHOWN]]

    def _samples(self, cut: list[_Burst]) -> list[tuple[Frame, int]]:
        """Where a burst was cut stands for the cycles by which it is longer than the one before."""
        return [
            (self._run.node.frame_at(longer.report.pc), longer.spent - shorter.spent)
            for shorter, longer in pairwise(sorted(cut, key=lambda burst: burst.spent))
        ]

    def _judge_given(self, budget: Budget, starved: list[_Burst]) -> None:
        supply, outcome = self._storage.given, budget.outcome
        assert supply and supply.capacitor
        farads = supply.capacitor.farads
        short = [burst for burst in starved if (self._cost(burst.spent).farads or 0) >= farads]
        is_enough = bool(budget.need and budget.need.farads and budget.need.farads <= farads)
        is_short = bool(short) and not supply.feed
        verdict = True if is_enough else False if is_short else None
        budget.given = Given(farads, self._storage.joules(farads), None, verdict)
        if is_short:
            report = short[0].report
            function = self._session.code.firmware.function_at(report.pc)
            violation = Violation(
                violation_id(f"starved in {function.name}" if function else "starved"),
                "starved",
                report.boot,
                report.cycle,
                self._session.code.firmware.calls_at(report.pc),
                [],
                [],
                explanation=f"by the estimate, {show(farads, 'F')} gives no more than a burst of "
                f"{short[0].spent:,} cycles, and that reached no checkpoint",
                is_cycle_exact=self._run.node.counts_cycles,
            )
            add_violations(budget, list(self._session.accepted), [violation])
        elif not is_enough:
            outcome.doubts.append(f"whether {show(farads, 'F')} is enough could not be told")
