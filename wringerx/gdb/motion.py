"""One client's breakpoints and watchpoints, its steps and runs, and how their stops are told."""

from dataclasses import dataclass, replace
from enum import IntEnum

from wringerx.chips.families import FAMILIES
from wringerx.debugging.stops import Stop
from wringerx.firmware.elf import AVR_DATA_SPACE
from wringerx.gdb.device import Device
from wringerx.probe.stepping import Watchpoint
from wringerx.spelling import counted


class Signal(IntEnum):
    """By GDB's own numbers. It takes TRAP for the end of a step, and may go on without a word."""

    INT = 2
    TRAP = 5
    ABRT = 6
    STOP = 17


_SIGNALS = {
    "step": Signal.TRAP,
    "breakpoint": Signal.TRAP,
    "watchpoint": Signal.TRAP,
    "start": Signal.TRAP,
    "interrupted": Signal.INT,
    "violation": Signal.ABRT,
}


class Kind(IntEnum):
    """As in the `Z` packet."""

    SOFTWARE = 0
    HARDWARE = 1
    WRITE = 2
    READ = 3
    ACCESS = 4


_WATCH_NAMES = {Kind.WRITE: b"watch", Kind.READ: b"rwatch", Kind.ACCESS: b"awatch"}


@dataclass(frozen=True, order=True)
class Point:
    kind: Kind
    address: int
    size: int

    @property
    def watchpoint(self) -> Watchpoint:
        return Watchpoint(self.address, self.size, self.kind != Kind.WRITE, self.kind != Kind.READ)


def stop_reply(signal: Signal, reason: bytes = b"") -> bytes:
    return b"T%02x%bthread:1;" % (signal, reason)


class Motion:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._breakpoints: set[Point] = set()
        self._watches: set[Point] = set()
        # The watchpoint that was just reported, and whether that was in reverse.
        self._passed: tuple[Point, bool] | None = None

    def insert(self, point: Point) -> bool:
        chip = self._device.chip
        if point.kind in _WATCH_NAMES:
            if is_sound := point.size > 0 and chip.maps(point.address, point.size):
                self._watches.add(point)
            return is_sound
        # GDB puts its own at what it takes for return addresses, so these need not be mapped.
        end = AVR_DATA_SPACE if chip.machine == "avr" else FAMILIES[chip.machine].address_space
        if is_sound := point.address < end:
            self._breakpoints.add(replace(point, size=0))
        return is_sound

    def remove(self, point: Point) -> None:
        self._watches.discard(point)
        self._breakpoints.discard(replace(point, size=0))

    def disarm(self) -> None:
        self._device.debugger.breakpoints.clear()
        self._device.debugger.watchpoints.clear()

    def move(self, is_step: bool, is_reverse: bool) -> bytes:
        """Gives the stop reply."""
        device, debugger = self._device, self._device.debugger
        passed, self._passed = self._passed, None
        if is_step and passed and passed[1] == is_reverse and passed[0] not in self._watches:
            return stop_reply(Signal.TRAP)  # GDB steps over an access that has been made already.
        self.disarm()
        debugger.breakpoints.update(
            point.address for point in self._breakpoints if device.chip.maps(point.address, 1)
        )
        debugger.watchpoints.update(point.watchpoint for point in self._watches)
        start = debugger.position
        if is_reverse:
            stop = self._step_back() if is_step else debugger.timeline.resume_back()
        elif is_step:
            stop = debugger.step()
        elif start.pc in debugger.breakpoints:  # As after `jump`. Otherwise GDB steps off it first.
            stop = Stop("breakpoint", start)
        else:
            stop = debugger.resume()
        if boots := stop.position.boots - start.boots:
            change = f"{counted(boots, 'reboot')}, now" if boots > 0 else "back"
            device.say(f"[{change} in boot {stop.position.boots}]")
        device.report(stop)
        return self._reply(stop, is_reverse)

    def _step_back(self) -> Stop:
        """The debugger's steps back pass watchpoints, so changes are looked for here."""
        device = self._device
        before = {
            point: device.read(point.address, point.size)
            for point in self._watches
            if point.kind != Kind.READ
        }
        boots = device.debugger.position.boots
        stop = device.debugger.timeline.step_back()
        for point, data in before.items():
            if stop.position.boots == boots and device.read(point.address, point.size) != data:
                return replace(stop, reason="watchpoint", access=(point.address, "write"))
        return stop

    def _reply(self, stop: Stop, is_reverse: bool) -> bytes:
        signal = _SIGNALS.get(stop.reason, Signal.STOP)
        if stop.reason == "start":
            return stop_reply(signal, b"replaylog:begin;")
        if not stop.access:
            return stop_reply(signal)
        address, access = stop.access
        point = min(
            point
            for point in self._watches
            if point.kind != (Kind.WRITE if access == "read" else Kind.READ)
            and 0 <= address - point.address < point.size
        )
        if self._device.layout.steps_after_watchpoint:
            self._passed = point, is_reverse
        return stop_reply(signal, b"%b:%x;" % (_WATCH_NAMES[point.kind], address))
