"""Runs a node to a goal, in slices, and knows where it stands without asking each time."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from wringerx.debugging.stops import Position, Stop
from wringerx.lang.compiler import Program
from wringerx.native import lib
from wringerx.probe.events import Event, Stopped
from wringerx.probe.stepping import Controls, Goal, Standing, Watchpoint, standing_at
from wringerx.session.run import Run
from wringerx.supply.numbers import LARGEST_COUNT

NEVER = 2**64 - 1

_SLICE_SECONDS = 0.005
_SHORTEST_SLICE = 1000  # cycles
_LONGEST_SLICE = 1 << 23
# A board times its turns, and is slow to ask. A GDB server's stops can each take long, untimed.
_FAR_TURN, _NEAR_TURN = 64, 3


class Place(NamedTuple):
    """In a run, as a `wx_place_in_run`. Later ones are greater."""

    instructions: int
    boots: int
    is_before: bool


@dataclass(frozen=True, eq=False)
class Module:
    program: Program
    image: bytes


class Stepper:
    def __init__(self, run: Run) -> None:
        self._run, self._probe = run, run.node.probe
        is_board = self._probe.is_arena_fixed
        self._controls = Controls(self._probe, _FAR_TURN if is_board else _NEAR_TURN)
        self.modules: dict[int, Module] = {}  # in the probe now, but for the session's
        self.seconds = 0.0  # of running
        self.is_changed = True  # by the user, so running again would not lead here
        self._armed: tuple[frozenset[int], frozenset[Watchpoint]] | None = (
            frozenset(),
            frozenset(),
        )
        self._standing: Standing | None = None
        self._goal: Goal | None = None  # until the probe has it
        self._slice = _SHORTEST_SLICE
        run.player.queue_batch()

    @property
    def standing(self) -> Standing:
        self._standing = self._standing or self._controls.steer(lib.WX_STEER_NOWHERE)
        return self._standing

    @property
    def place(self) -> Place:
        now = self.standing
        return Place(now.instructions, now.boots, bool(now.is_before))

    @property
    def cycles(self) -> int:
        return self.standing.cycles

    @property
    def position(self) -> Position:
        now, node = self.standing, self._run.node
        is_powered = not node.is_simulated or node.simulator.is_powered
        return Position(now.instructions, now.cycles, now.boots, now.pc, now.sp, is_powered)

    def note_change(self) -> None:
        """The device or the probe is changed from outside."""
        self.is_changed, self._standing = True, None

    def steer(self, steering: int) -> None:
        self.note_change()
        self._standing = self._controls.steer(steering)

    def set_register(self, number: int, value: int) -> None:
        self.note_change()
        self._standing = self._controls.set_register(number, value)

    def load(self, slot: int, module: Module) -> None:
        self.note_change()
        self._run.load(slot, module.program, module.image)
        self.modules[slot] = module

    def unload(self, slot: int) -> None:
        self.is_changed = True
        self._probe.unload(slot)
        del self.modules[slot], self._run.programs[slot]

    def arm(self, breakpoints: Collection[int], watchpoints: Collection[Watchpoint]) -> None:
        if (wanted := (frozenset(breakpoints), frozenset(watchpoints))) != self._armed:
            self._armed = self._standing = None
            self._standing = self._controls.set_points(*wanted)
            self._armed = wanted

    def aim(self, instructions: int = NEVER, boot: int = 0, only_notes: bool = False) -> None:
        """For the slices from now on."""
        self._goal = Goal(instructions, boot, only_notes)

    def run_slice(self, limit: int, hangs: int, hear: Callable[[Event], None]) -> Stopped | None:
        """A moment of the run, up to this cycle. None if nothing else has stopped it."""
        probe, player, limit = self._probe, self._run.player, min(limit, LARGEST_COUNT)
        # A real device's cycles are no measure of the wait, so its probe ends the slices.
        until = limit if probe.capabilities.is_real else min(self.cycles + self._slice, limit)
        started, goal, self._goal, self._standing = time.thread_time(), self._goal, None, None
        if goal:
            self._controls.go(goal, until, hangs)
        else:
            probe.run(until, hangs)
        stop = self._await_stop(hear)
        self._standing = now = standing_at(stop)
        spent = time.thread_time() - started
        self.seconds += spent
        if stop.reason == lib.WX_STOPPED_OBSERVER and now.cause == lib.WX_AT_BLINDNESS:
            raise self._controls.no_comparator()
        if stop.reason == lib.WX_STOPPED_OBSERVER and now.cause == lib.WX_AT_TURN:
            return None
        if stop.reason == lib.WX_STOPPED_HALT and player.waiting and not now.scheduled:
            player.queue_batch()
            return None
        if stop.reason != lib.WX_STOPPED_LIMIT or stop.cycles >= limit:
            return stop
        self._slice = max(
            _SHORTEST_SLICE, self._slice * 2 if spent < _SLICE_SECONDS else self._slice // 2
        )
        self._slice = min(self._slice, _LONGEST_SLICE)
        return None

    def _await_stop(self, hear: Callable[[Event], None]) -> Stopped:
        while not isinstance(event := self._probe.next_event(), Stopped):
            hear(event)
        return event

    def stop_at(self, cause: int, hit: Standing) -> Stop:
        """Where it stands now. `hit` has the access, if the cause is a watchpoint."""
        if cause != lib.WX_AT_WATCHPOINT:
            return Stop("breakpoint" if cause == lib.WX_AT_BREAKPOINT else "step", self.position)
        message = None
        if self.place.boots > hit.hit_boots:
            message = "a power failure tore this store; step back to see it"
        elif latency := self._probe.capabilities.halt_latency:
            message = f"this target may halt up to {latency} instructions late"
        is_read = hit.hit_kind == lib.WX_ACCESS_READ
        return Stop(
            "watchpoint",
            self.position,
            access=(hit.hit_address, "read" if is_read else "write"),
            message=message,
        )
