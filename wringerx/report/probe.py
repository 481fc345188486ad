"""What `wringerx probe status` prints."""

from collections.abc import Iterator

from wringerx.hardware.status import Status
from wringerx.probe.readings import Pulses
from wringerx.report.documents import Document, success
from wringerx.report.terminal import printable, warning_lines

_CLOCK_WARNINGS = {
    "internal": "the probe runs on its own oscillator, so its times may be some percent off",
    "emulated": "the probe's clock is emulated, so its times mean nothing",
}


def status_document(status: Status) -> Document:
    readings = status.readings
    return success(list(_warnings(status))) | {
        "target": status.target,
        "protocol": status.protocol,
        "arena_bytes": status.arena,
        "clock_hz": readings.clock_hz,
        "clock_source": readings.clock_source,
        "volts": None if readings.millivolts is None else readings.millivolts / 1000,
        "pins": [
            {
                "count": pin.count,
                "least_seconds": pin.least / 1e9 if pin.count else None,
                "most_seconds": pin.most / 1e9 if pin.count else None,
                "total_seconds": pin.total / 1e9,
                "overruns": pin.overruns,
            }
            for pin in readings.pins
        ],
    }


def status_lines(status: Status) -> Iterator[str]:
    readings = status.readings
    yield printable(f"{status.target}: protocol {status.protocol}, self-test passed")
    yield f"arena:  {status.arena:,} bytes"
    yield f"clock:  {readings.clock_hz / 1e6:g} MHz, {readings.clock_source}"
    yield f"supply: {'unknown' if readings.millivolts is None else f'{readings.millivolts:,} mV'}"
    yield from (f"pin {number}:  {_pulses(pin)}" for number, pin in enumerate(readings.pins))
    yield from warning_lines(_warnings(status))


def _pulses(pin: Pulses) -> str:
    if not pin.count:
        return "no pulses timed"
    times = {"least": pin.least, "most": pin.most, "total": pin.total}
    shown = ", ".join(f"{name} {nanoseconds / 1000:,.2f} us" for name, nanoseconds in times.items())
    return f"{pin.count:,} pulse{'s' * (pin.count > 1)}; {shown}"


def _warnings(status: Status) -> Iterator[str]:
    readings = status.readings
    if readings.clock_source in _CLOCK_WARNINGS:
        yield _CLOCK_WARNINGS[readings.clock_source]
    if readings.millivolts is None:
        yield "the probe's converter gives no reading, so it cannot confirm a power failure"
    for number, pin in enumerate(readings.pins):
        if pin.overruns:
            times = "once" if pin.overruns == 1 else f"{pin.overruns:,} times"
            yield f"pin {number} changed too fast {times}, and those pulses are not counted"
