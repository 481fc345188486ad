"""Runs a session once more, and records when things happen. The first run is what gets reported, so
no recording can change a verdict."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from wringerx.errors import TargetError, WringerxError
from wringerx.lang.compiler import Script
from wringerx.lang.source import Source
from wringerx.lang.values import Symbol, write
from wringerx.native import ffi, lib
from wringerx.probe.events import Fault
from wringerx.session.accepted import reported_id
from wringerx.session.faults import moment_of
from wringerx.session.node import Node
from wringerx.session.outcome import Outcome, Violation
from wringerx.session.playback import Playback
from wringerx.session.session import Session
from wringerx.session.traced import Traced
from wringerx.session.voltages import Voltages, read_voltages
from wringerx.supply.levels import levels_of

MOST_RECORDS = 2_000_000
POWER_ON = "power-on"

_RECORD = struct.Struct("=QQQII")  # a wx_record
_BOOT_CAUSES = {
    lib.WX_BOOT_POWER_ON: POWER_ON,
    lib.WX_BOOT_WATCHDOG: "watchdog reset",
    lib.WX_BOOT_SOFTWARE: "software reset",
    lib.WX_BOOT_PASSWORD: "password reset",
    lib.WX_BOOT_WAKE: "wake-up reset",
    lib.WX_BOOT_PROTECTION: "protection reset",
}


class Mark(NamedTuple):
    """`what` is a boot's cause, an event's name, a fault in words, a violation's id, or the name of
    a traced scalar. `number` is the boot, a pc, or the scalar's bytes: None for garbage."""

    nanoseconds: int
    cycle: int
    kind: Literal["boot", "failure", "event", "fault", "violation", "value"]
    what: str
    number: int | None = None


@dataclass
class Recording:
    events: Sequence[str]
    scalars: Sequence[Traced]
    marks: list[Mark]  # in order
    nanoseconds: int  # where it ends
    cycle: int
    is_cut: bool
    violations: Sequence[Violation]
    voltages: Voltages | None  # None with no supply
    warnings: list[str] = field(default_factory=list)


def record(
    session: Session,
    playback: Playback | None,
    reported: Outcome | None,
    scalars: Sequence[Traced] = (),
) -> Recording:
    """Of the run that gave `reported`, or of the playback if that is None."""
    reported = reported or session.run(playback=playback)
    assert session.program.context
    events = list(session.program.context.events)
    try:
        recording = _record(session, playback, reported, scalars, events)
    except WringerxError:  # The events may need more comparators or arena than there is.
        if not events:
            raise
        recording = None
    if not recording and events and (recording := _record(session, playback, reported, scalars)):
        recording.warnings.append("the trace has no named events: watching them changes the run")
    if not recording:
        raise TargetError("the run did not repeat itself")
    if recording.is_cut:
        recording.warnings.append(
            f"the trace ends at cycle {recording.cycle:,}, at the limit of {MOST_RECORDS:,} records"
        )
    return recording


def _course(outcome: Outcome) -> object:
    violations = [(one.id, one.boot, one.cycle, one.count) for one in outcome.violations]
    return outcome.instructions, outcome.cycles, outcome.boots, outcome.faults, violations


def _record(
    session: Session,
    playback: Playback | None,
    reported: Outcome,
    scalars: Sequence[Traced],
    events: Sequence[str] = (),
) -> Recording | None:
    """None if the run takes another course."""
    source = Source("--trace", "".join(f"(on {write(Symbol(name))} (log 0))" for name in events))
    if events:
        session = session.with_scripts([Script.parse(source), *session.scripts])
    rules = [rule.number for rule in session.program.module.rules if rule.span.source is source]
    assert len(rules) == len(events)
    run = session.start(playback)
    ranges = [(one.address, one.size) for one in scalars]
    recorder = run.node.own(
        lib.wx_recorder_new(run.node.native, ranges, len(ranges), rules, len(rules), MOST_RECORDS),
        lib.wx_recorder_free,
    )
    supply, log, voltages = run.node.simulator.supply, None, None
    try:
        if supply and reported.energy:
            end = round(reported.energy.seconds * 1e9)
            log = run.node.own(
                lib.wx_voltage_log_new(run.node.native, end), lib.wx_voltage_log_free
            )
        run.to_end()
        if _course(run.outcome) != _course(reported):
            return None
        result = lib.wx_recorder_result(recorder)
        marks = list(_marks(session, run.node, result, events, scalars))
        if supply and log:
            voltages = read_voltages(log, levels_of(supply, session.code.chip))
    finally:
        for observer in filter(None, (log, recorder)):
            ffi.release(observer)
    recording = Recording(
        events,
        scalars,
        marks,
        result.nanoseconds,
        result.cycle,
        result.is_cut,
        reported.violations,
        voltages,
    )
    _add_unrecorded_violations(recording)
    return recording


def _marks(
    session: Session, node: Node, result: Any, events: Sequence[str], scalars: Sequence[Traced]
) -> Iterator[Mark]:
    @cache
    def id_of(offset: int, word: int) -> str:
        return reported_id(session.program, word, offset)

    @cache
    def words_for(kind: int, address: int, size: int, mask: int, value: int) -> str:
        return moment_of(node, Fault(kind, address, size, mask, value, 0, 0, False)).what

    data = ffi.buffer(result.records, result.count * _RECORD.size) if result.count else b""
    for time, cycle, value, kind, number in _RECORD.iter_unpack(data):
        if kind == lib.WX_RECORD_VALUE:
            yield Mark(time, cycle, "value", scalars[number].name, value)
        elif kind == lib.WX_RECORD_UNWRITTEN:
            yield Mark(time, cycle, "value", scalars[number].name)
        elif kind == lib.WX_RECORD_EVENT:
            yield Mark(time, cycle, "event", events[number], value)
        elif kind == lib.WX_RECORD_BOOT:
            yield Mark(time, cycle, "boot", _BOOT_CAUSES[value], number)
        elif kind == lib.WX_RECORD_FAILURE:
            yield Mark(time, cycle, "failure", "", value)
        elif kind == lib.WX_RECORD_VIOLATION:
            yield Mark(time, cycle, "violation", id_of(number, value))
        else:
            fault = result.faults[number]
            what = words_for(fault.kind, fault.address, fault.size, fault.mask, fault.value)
            yield Mark(time, cycle, "fault", what, fault.pc if fault.boot else None)


def _add_unrecorded_violations(recording: Recording) -> None:
    """Crashes, hangs and wrong results are found by the host, which knows only their cycles."""
    marks = recording.marks
    recorded = {mark.what for mark in marks if mark.kind == "violation"}
    for violation in recording.violations:
        if violation.id in recorded or violation.cycle > recording.cycle:
            continue
        index = bisect_right(marks, violation.cycle, key=lambda mark: mark.cycle)
        start, first = marks[index - 1][:2] if index else (0, 0)
        end, last = (
            marks[index][:2] if index < len(marks) else (recording.nanoseconds, recording.cycle)
        )
        time = start + (end - start) * (violation.cycle - first) // max(last - first, 1)
        marks.insert(index, Mark(time, violation.cycle, "violation", violation.id))
