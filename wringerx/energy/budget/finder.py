"""Finds the least energy in a burst that keeps the firmware progressing. See docs/budget.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from wringerx.energy.budget.computed import compute
from wringerx.energy.budget.device import DeviceSearch
from wringerx.energy.budget.marks import device_marks, simulator_marks
from wringerx.energy.budget.result import Budget
from wringerx.energy.budget.runs import FaultyRunError, NoBudgetError, Runs
from wringerx.energy.budget.sensing import search, senses_supply
from wringerx.energy.budget.storage import Storage, active_amperes
from wringerx.energy.budget.stretches import cost_of
from wringerx.energy.budget.walks import Chart, OutOfTimeError
from wringerx.errors import InputError
from wringerx.hardware.connection import Connection
from wringerx.lang.compiler import Script
from wringerx.session.device import nv_hint, open_device
from wringerx.session.playback import Playback
from wringerx.session.results import FOR_SMALLER_OUTPUTS, TOO_LARGE_TO_COMPARE, has_whole_result
from wringerx.session.saving import check_destination, located, save_all
from wringerx.session.session import Session
from wringerx.session.settings import Flags, Settings, naming_flag
from wringerx.supply.numbers import share, whole_number
from wringerx.supply.units import Unit, parse, show

_FIRST_BURST = 64  # cycles
_UNITS: dict[str, Unit] = {"on": "V", "off": "V", "current": "A", "resolution": "%"}
_RANGES = {"V": (0.001, 100), "A": (1e-12, 100), "%": (0.0001, 1)}
# Scripts are compiled as for a hunt, which also takes the power into its own hands.
_AS_A_BUDGET = {
    "since the hunt tries them all": "since `budget` fails the power itself",
    "a hunt leaves out `not-starved`: failures that come soon enough starve anything": (
        "`budget` leaves out `not-starved`, since it starves the firmware on purpose"
    ),
}


@dataclass(frozen=True)
class Choices:
    """The flags that only `budget` has. The last three are for a real device."""

    on: float | None = None
    off: float | None = None
    current: float | None = None
    resolution: float = 0.05
    longest: int = 10_000_000


def take_choices(flags: Flags) -> Choices:
    """Takes them out of the flags, which hold their text."""
    chosen: dict[str, Any] = {}
    for name in (*_UNITS, "longest"):
        with naming_flag(name):
            if (text := flags.pop(name, None)) is not None:
                chosen[name] = _quantity(text, _UNITS[name]) if name in _UNITS else _length(text)
    return Choices(**chosen)


def _length(text: str) -> int:
    return whole_number(text, _FIRST_BURST, 10**12)


def _quantity(text: str, unit: Unit) -> float:
    value, (least, most) = share(text) if unit == "%" else parse(text, unit), _RANGES[unit]
    if not least <= value <= most:
        raise InputError(f"`{text}` is not from {show(least, unit)} to {show(most, unit)}")
    return value


class BudgetFinder:
    """Its session is to be closed, since it may hold a real device."""

    def __init__(
        self,
        scripts: Sequence[Script],
        settings: Settings,
        choices: Choices,
        connection: Connection | None = None,
    ) -> None:
        self._choices, self._asked = choices, settings
        self._is_real = bool(settings.target or connection)
        chip = open_device(settings).chip
        self._storage = Storage.of(chip, settings.supply, choices.on, choices.off)
        if self._is_real and choices.current and not self._storage.off_volts:
            raise InputError(
                f"the voltage at which {chip.name} turns off is not known", "give --off"
            )
        if self._is_real:
            marks, supply = device_marks(_FIRST_BURST, choices.resolution, choices.longest), None
        else:
            marks, supply = simulator_marks(), self._storage.steady() if chip.currents else None
        settings = replace(settings, supply=supply, keep_going=False, like_hardware=False)
        settings = settings.with_usual_limit()
        # The marks go first, since `--until` sees the definitions of the last script.
        self.session = Session([marks, *scripts], settings, is_hunt=True, connection=connection)
        try:
            _refuse_futile(self.session)
            if settings.save is not None:
                check_destination(self.session)
        except BaseException:
            self.session.close()
            raise

    def run(self) -> Budget:
        budget = self._on_device() if self._is_real else self._on_simulator()
        outcome, budget.supply = budget.outcome, self._asked.supply
        outcome.warnings += self._unused() + self._storage.undervoltage(self.session.code.chip)
        for old, new in _AS_A_BUDGET.items():
            outcome.warnings = [text.replace(old, new) for text in outcome.warnings]
        return budget

    def _unused(self) -> list[str]:
        asked, choices, unused = self._asked, self._choices, []
        if asked.fail_every:
            unused.append("`fail-every` is ignored, since `budget` fails the power itself")
        if asked.supply and not asked.supply.capacitor and not asked.supply.is_steady:
            unused.append("the supply is no capacitor, so only its thresholds and wires are used")
        if asked.like_hardware and not self._is_real:
            unused.append("`budget` uses all of the simulator's debug resources")
        if not self._is_real and choices != Choices(choices.on, choices.off):
            unused.append("--current, --resolution and --longest are only for a real device")
        if self._is_real and asked.save is not None:
            unused.append("nothing is saved from a real device")
        return unused

    def _on_device(self) -> Budget:
        choices = self._choices
        amperes = choices.current or active_amperes(self.session.code.chip)
        finder = DeviceSearch(self.session, self._storage, amperes)
        return finder.run(choices.resolution, choices.longest)

    def _on_simulator(self) -> Budget:
        session, storage = self.session, self._storage
        steady = session.run(playback=Playback(is_hunt=True))
        budget = Budget(steady, storage.on_volts, storage.off_volts)
        if steady.failures:
            self._take_fault(budget, FaultyRunError(session, Playback(is_hunt=True), steady))
        elif steady.stop != "finished":
            steady.doubts.append("the run on steady power does not finish, so it has no budget")
        elif not has_whole_result(steady):
            steady.doubts.append(f"{TOO_LARGE_TO_COMPARE}; {FOR_SMALLER_OUTPUTS}")
        else:
            try:
                self._measure(
                    budget, Runs(Chart(session, steady, storage.leak_amperes), storage, steady)
                )
            except FaultyRunError as error:
                self._take_fault(budget, error)
            except OutOfTimeError:
                steady.doubts.append(
                    f"it was not done in {session.settings.timeout:g} s (--timeout)"
                )
            except NoBudgetError:
                steady.doubts.append("after a failure it does not finish, on a burst of any size")
        return budget

    def _measure(self, budget: Budget, runs: Runs) -> None:
        runs.chart.draw()
        totals, outcome = runs.chart.totals, budget.outcome
        budget.checkpoints = totals.checkpoints
        runs.senses_supply = senses_supply(runs)
        if not runs.is_metered:
            outcome.warnings.append(
                f"the currents of {outcome.chip.name} are unknown, so the budget is only in cycles"
            )
            outcome.doubts += ["the capacitor could not be tried"] * bool(runs.storage.given)
        if runs.senses_supply:
            search(budget, runs)
        elif totals.checkpoints:
            compute(budget, runs)
        else:
            # A just-in-time runtime that is never warned would take a failure for a violation.
            budget.method, budget.need = "computed", cost_of(runs.storage, totals.cost)
            outcome.doubts.append(
                "`checkpoint` never fired, on a falling supply either, so the figure is for the "
                "whole run; if the firmware waits for a warning, wire that with --supply"
            )

    def _take_fault(self, budget: Budget, error: FaultyRunError) -> None:
        outcome, faulty = budget.outcome, error.outcome
        budget.need, budget.is_confirmed = None, False
        if faulty is not outcome:
            known = {violation.id for violation in outcome.violations}
            outcome.violations += [one for one in faulty.violations if one.id not in known]
            outcome.doubts += faulty.doubts
        if not faulty.failures:
            outcome.doubts.append("after a failure it does not reach `until`, so it has no budget")
            return
        outcome.stop = "violation"
        if self._asked.save is not None and error.playback is None:
            outcome.warnings.append("nothing is saved; `wringerx hunt` with this capacitor can")
        elif self._asked.save is not None and (playback := error.playback):
            if playback.failures:
                playback = located(error.session, playback)
            (outcome.saved_as,) = save_all(error.session, outcome, [(playback, faulty.failures)])


def _refuse_futile(session: Session) -> None:
    program, chip = session.program, session.code.chip
    assert program.context
    if "checkpoint" not in program.context.events:
        raise InputError(
            "a budget needs the event `checkpoint`, which says when progress is saved",
            "add (define-event checkpoint (return save_state)), or import your runtime's preset",
        )
    if not session.settings.until and not program.uses_of("finish!"):
        raise InputError(
            "a budget needs an end point",
            "name the function where a run is done with --until, or write --until "
            "'(nth 100 checkpoint)'",
        )
    if program.ends_by_time:
        raise InputError(
            "a budget cannot end at a time, since that counts from each boot",
            "end at a function, or write --until '(nth 100 checkpoint)'",
        )
    if not chip.nv:
        raise InputError(
            f"{chip.name} has no non-volatile memory, so no checkpoint would last",
            nv_hint(session.code),
        )
