"""One run of a device that has no snapshots: to a moment, through a fault, and on to its end."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from wringerx.campaign.route import Hop
from wringerx.lang.values import write
from wringerx.native import lib
from wringerx.probe.events import Fault, Stopped
from wringerx.probe.stepping import Controls, standing_at
from wringerx.session.faults import moment_of
from wringerx.session.run import Run
from wringerx.supply.numbers import LARGEST_COUNT

# No turn counts for more, so that one stall of the host, or a slow switch, cannot make a hang.
_LONGEST_TURN = 0.25  # seconds
_BUSY_TURN = 16  # stops and steps


class Likeness(NamedTuple):
    """What a device has in common with the simulator at a moment, however their clocks differ."""

    sp: int
    outputs: list[str]


class Trial:
    """`limit` is in seconds. `check` is called between turns, to raise for Ctrl-C."""

    def __init__(
        self,
        run: Run,
        limit: float,
        check: Callable[[], None] = lambda: None,
        last_cycle: int = LARGEST_COUNT,
    ) -> None:
        self.run, self._probe, self._limit, self._check = run, run.node.probe, limit, check
        Controls(self._probe)  # As for a debugger, each stop then tells where the device stands.
        self._last_cycle = last_cycle
        self.seconds = 0.0  # of the last `go_on`
        self.is_overdue = False
        self._stops = 0
        self._is_on_route = False
        self._script_halts = bool(run.programs[0].uses_of("halt!"))

    def go_on(self, most_stops: int = 0) -> Stopped:
        """Until it stops, or `is_overdue`. While the probe is busy with the device's stops no time
        is too long, unless the run has had `most_stops` of them."""
        self.seconds = waited = 0.0
        while True:
            self._check()
            stop, seconds = self._take_turn()
            stops, self._stops = stop.instructions - self._stops, stop.instructions
            self.seconds += seconds
            waited += seconds if stops < _BUSY_TURN or self._stops > most_stops else 0
            if self._has_stopped(stop, is_late=seconds == _LONGEST_TURN):
                return stop
            if waited > self._limit:
                self.is_overdue = True
                return stop

    def _take_turn(self) -> tuple[Stopped, float]:
        started = time.monotonic()
        self.run.deadline = None if self.run.node.is_simulated else started + _LONGEST_TURN
        try:
            stop = self.run.until_stop(self._last_cycle, lib.WX_HANGS_IGNORED)
        finally:
            self.run.deadline = None
        return stop, min(time.monotonic() - started, _LONGEST_TURN)

    def _has_stopped(self, stop: Stopped, is_late: bool) -> bool:
        if self.run.outcome.failures:
            return True
        if stop.reason == lib.WX_STOPPED_HALT:  # at a waypoint, by the script, or by the turn's end
            return self._has_arrived(stop) or (self._script_halts and not is_late)
        return stop.reason not in (lib.WX_STOPPED_OBSERVER, lib.WX_STOPPED_VIOLATION)

    def _has_arrived(self, stop: Stopped) -> bool:
        is_halt = stop.reason == lib.WX_STOPPED_HALT
        return self._is_on_route and is_halt and not standing_at(stop).scheduled

    def follow(self, route: Sequence[Hop], boot: int, most_stops: int) -> Stopped | None:
        """None if the device does not come to the route's end."""
        stop, self._is_on_route = None, True
        for address, hits in route:
            self._probe.schedule(_waypoint(boot, address, hits), then_halt=True)
            stop = self.go_on(most_stops)
            if not self._has_arrived(stop):
                return None
        self._is_on_route = False
        return stop

    def likeness(self, at: Stopped) -> Likeness:
        return Likeness(standing_at(at).sp, list(map(write, self.run.outcome.outputs)))

    def inject(self, fault: Fault, at: Stopped) -> int | None:
        """At once. Gives the bits that changed in what it strikes, or None if it was not done."""
        before = self._struck(fault)
        now = replace(fault, boot=0, cycle=0, announced=False, instants=0)
        self._probe.schedule(now, then_halt=True)
        stop = self.run.until_stop(LARGEST_COUNT, lib.WX_HANGS_IGNORED)
        after = self._struck(fault)
        if stop.faults == at.faults or before is None or after is None:
            return None
        return int(before != after) if fault.kind == lib.WX_FAULT_SKIP else before ^ after

    def _struck(self, fault: Fault) -> int | None:
        if fault.kind == lib.WX_FAULT_FLIP:
            data = self._probe.read(fault.address, fault.size)
            return None if data is None else int.from_bytes(data, "little")
        is_register = fault.kind == lib.WX_FAULT_FLIP_REGISTER
        number = fault.address if is_register else self.run.node.code.isa.pc
        registers = self._probe.registers()
        return registers[number] if number < len(registers) else None

    def fail_power(self) -> None:
        self._probe.schedule(Fault(lib.WX_FAULT_POWER_FAIL, 0, 0, 0, 0, 0, 0, False))

    def conclude_early(self, stop: Stopped) -> None:
        """For a run that ends by the host's judgement."""
        self.run.conclude(replace(stop, reason=lib.WX_STOPPED_VIOLATION))

    def hide_waypoints(self) -> None:
        """To the probe they are faults, and the violations would list them."""
        waypoint = moment_of(self.run.node, _waypoint(0, 0, 0)).what
        for violation in self.run.outcome.violations:
            violation.faults = [one for one in violation.faults if one.what != waypoint]


def _waypoint(boot: int, address: int, hits: int) -> Fault:
    """A flip of nothing, after the handlers that come before the instruction."""
    return Fault(lib.WX_FAULT_FLIP, 0, 0, 0, 0, boot, 0, True, address, relative=True, hits=hits)
