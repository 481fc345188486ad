"""A debugger's commands for a probe, and what the probe tells it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from wringerx.errors import InputError, TargetError
from wringerx.native import lib
from wringerx.probe.client import Probe, RefusedError
from wringerx.probe.events import Stopped
from wringerx.varint import numbers_in, varints

_POINTS_IN_COMMAND = lib.WX_MAX_TAIL // 11  # the longest has two varints of 5 bytes, and its kinds
_BY_HANDLER = "a handler can do without one: (on (write PLACE) (halt!))"


class Watchpoint(NamedTuple):
    address: int
    size: int
    reads: bool = False
    writes: bool = True


class Goal(NamedTuple):
    """As a `wx_stepper_goal`."""

    instructions: int
    boot: int
    only_notes: bool


class Standing(NamedTuple):
    """Where the device stands, and why. The causes are a `wx_stepper_cause`."""

    instructions: int
    boots: int
    is_before: int  # the next instruction is sure to run, and its handlers have
    cycles: int
    pc: int
    sp: int
    has_finished: int
    requests: int  # a bit for each thing that the probe has yet to do before the device goes on
    scheduled: int  # faults that wait in its queue
    steps: int  # since a breakpoint has no comparator
    cause: int  # of the last stop
    # The last breakpoint or watchpoint since the goal was set.
    hit_cause: int
    hit_instructions: int
    hit_boots: int
    hit_address: int
    hit_kind: int


class Controls:
    """From now on the probe's stops tell their standing. A real device also stops after a `turn`
    of so many stops and steps."""

    def __init__(self, probe: Probe, turn: int = 1) -> None:
        self._probe = probe
        self._most_breakpoints, self._most_watchpoints = probe.command("debug", turn=turn)

    def set_points(
        self, breakpoints: Collection[int], watchpoints: Collection[Watchpoint]
    ) -> Standing:
        """After an InputError the probe may have none."""
        for points, most, name in (
            (breakpoints, self._most_breakpoints, "breakpoint addresses"),
            (watchpoints, self._most_watchpoints, "watchpoints"),
        ):
            if len(points) > most:
                message = f"the probe keeps at most {most:,} {name}, and not {len(points):,}"
                raise InputError(message, "delete some")
        for span in self._probe.capabilities.unwatchable:
            for one in watchpoints:
                if span.start < one.address + one.size and one.address < span.stop:
                    message = f"this target's watchpoints miss accesses to {one.address:#x}"
                    raise InputError(message, _BY_HANDLER)
        try:
            for number, tail in enumerate(_tails(breakpoints, watchpoints)):
                numbers = self._probe.command("points", tail, replaces=number == 0)
        except RefusedError as error:
            if error.refusal != lib.WX_REFUSAL_NO_COMPARATOR:
                raise
            raise self.no_comparator() from None
        return _standing(numbers)

    def no_comparator(self) -> InputError:
        is_real = self._probe.capabilities.is_real
        return InputError(
            "the chip has no comparator left for that watchpoint, or too few for its size",
            _BY_HANDLER if is_real else "leave out --like-hardware",
        )

    def go(self, goal: Goal, until_cycle: int, hangs: int) -> None:
        """As `Probe.run`, which from then on goes to this goal too."""
        self._probe.command("go", cycles=until_cycle, hangs=hangs, **goal._asdict())

    def steer(self, steering: int) -> Standing:
        """Takes a `wx_steering`."""
        try:
            return _standing(self._probe.command("steer", steering=steering))
        except RefusedError as error:
            if error.refusal != lib.WX_REFUSAL_NO_ROOM:
                raise
            raise InputError("the probe's arena is exhausted", "unload something") from None

    def set_register(self, number: int, value: int) -> Standing:
        try:
            return _standing(self._probe.command("set_register", number=number, value=value))
        except RefusedError as error:
            if error.refusal != lib.WX_REFUSAL_UNKNOWN:
                raise
            raise InputError("this target cannot reach that register") from None


def standing_at(stop: Stopped) -> Standing:
    return _standing(numbers_in(stop.tail))


def _standing(numbers: list[int]) -> Standing:
    if len(numbers) != len(Standing._fields):
        raise TargetError("the probe does not say where the device stands")
    return Standing(*numbers)


def _tails(breakpoints: Collection[int], watchpoints: Collection[Watchpoint]) -> Iterator[bytes]:
    """At least one. In order, so that the same points get the same comparators."""
    points = [varints(address, 0, 0) for address in sorted(breakpoints)]
    points += (
        varints(w.address, w.size, w.reads * lib.WX_ACCESS_READ | w.writes * lib.WX_ACCESS_WRITE)
        for w in sorted(watchpoints)
    )
    for start in range(0, max(len(points), 1), _POINTS_IN_COMMAND):
        yield b"".join(points[start : start + _POINTS_IN_COMMAND])
