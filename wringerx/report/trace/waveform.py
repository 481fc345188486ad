"""A recording as a Value Change Dump."""

import heapq
import io
import re
import struct
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from vcd.writer import VCDWriter

from wringerx.session.recording import Recording
from wringerx.session.traced import Traced
from wringerx.version import __version__

_TOP = "device"
_ELEMENT = re.compile(r"\[(\d+)\]")
_NAME_PARTS = re.compile(r"(?:[^.]+(?:\.\w+)?::)?[^.]+")  # `main.c::count` is one part


def _word(text: str) -> str:
    """VCD has no quoting: a space would end a name, and brackets would be a range of bits."""
    return re.sub(r"[^\w:()+-]", "_", _ELEMENT.sub(r"(\1)", text), flags=re.ASCII) or "_"


class _Signals:
    def __init__(self, writer: VCDWriter) -> None:
        self._writer = writer
        self._taken: set[tuple[str, ...]] = set()

    def add(self, path: list[str], type: str, size: int | None = None, init: Any = None) -> Any:
        *scope, name = _TOP, *map(_word, path)
        while (*scope, name) in self._taken:
            name += "_"
        self._taken.add((*scope, name))
        return self._writer.register_var(scope, name, type, size, init)

    def add_scalar(self, scalar: Traced) -> Any:
        path = ["variables", *_NAME_PARTS.findall(scalar.name)]
        if scalar.is_float:
            return self.add(path, "real", init=float("nan"))
        return self.add(path, "wire", scalar.bits)


def _value(scalar: Traced, stored: int | None) -> int | float | str:
    if stored is None:
        return float("nan") if scalar.is_float else "x"
    if scalar.is_float:
        data = stored.to_bytes(scalar.size, "little")
        return float(struct.unpack("<f" if scalar.size == 4 else "<d", data)[0])
    return stored >> scalar.shift & (1 << scalar.bits) - 1


def _voltage_changes(recording: Recording) -> Iterator[tuple[int, int, str, str, float]]:
    """In the shape of marks. A jump takes a nanosecond, so that both its ends show."""
    voltages, now = recording.voltages, -1
    for time, volts in voltages.between(0, recording.nanoseconds) if voltages else ():
        now = max(time, now + 1)
        yield now, 0, "voltage", "", volts


def waveform(recording: Recording) -> bytes:
    text = io.StringIO()
    writer = VCDWriter(text, timescale="1 ns", date="", version=f"wringerx {__version__}")
    signals = _Signals(writer)
    voltages = recording.voltages
    first_boot = next((mark.nanoseconds for mark in recording.marks if mark.kind == "boot"), None)
    power = signals.add(["power"], "wire", 1, int(not voltages or first_boot == 0))
    voltage: Any = voltages and signals.add(["voltage"], "real", init=voltages.points[0][1])
    boot = signals.add(["boot"], "integer", 32, 0)
    failure = signals.add(["failure"], "event")
    fault = signals.add(["fault"], "event")
    events = {name: signals.add(["events", name], "event") for name in recording.events}
    ids = [violation.id for violation in recording.violations]
    violations = {id: signals.add(["violations", id], "event") for id in ids}
    scalars = {scalar.name: (scalar, signals.add_scalar(scalar)) for scalar in recording.scalars}
    writer.flush()  # or the events at time 0 would be dropped

    now = 0
    changes: Iterator[Any] = heapq.merge(
        _voltage_changes(recording), recording.marks, key=itemgetter(0)
    )
    for time, _, kind, what, number in changes:
        now = max(now, time)
        if kind == "voltage":
            writer.change(voltage, now, number)
        elif kind == "value":
            scalar, signal = scalars[what]
            writer.change(signal, now, _value(scalar, number))
        elif kind == "event":
            writer.change(events[what], now, True)
        elif kind == "boot":
            writer.change(power, now, 1)
            writer.change(boot, now, number)
        elif kind == "failure":
            writer.change(power, now, 0)
            writer.change(failure, now, True)
            now += 1  # It may take no time, and would not show.
        elif kind == "fault":
            writer.change(fault, now, True)
        elif what in violations:
            writer.change(violations[what], now, True)
    writer.close(max(now, recording.nanoseconds) + 1)
    return text.getvalue().encode()
