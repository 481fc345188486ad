"""What another run with the same inputs says of a failure."""

from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from wringerx.triaging.log import Call, Log
from wringerx.triaging.timeline import visits_of

FAILURES = ("check", "crash", "hang")

_INTERRUPTS_COMPARED = 3
_LATENCY = 16  # cycles, by which the running instruction can hold an interrupt up


@dataclass(frozen=True)
class Parting:
    """Where two logs first differ. It is `by_world` if the world outside may have done that."""

    moment: float
    by_world: bool
    is_slower_or_faster: bool


def has_come_back(log: Log, again: Log) -> bool:
    """A failure that no check has caught is known only by what the run did."""
    if log.ending.kind in FAILURES or again.ending.kind in FAILURES:
        return (log.ending.kind, log.ending.checks) == (again.ending.kind, again.ending.checks)
    return log.ending.outputs == again.ending.outputs and _data(log) == _data(again)


def _data(log: Log) -> str:
    """Not where interrupts fall. As text, NaN equals itself."""
    own = (v for v in visits_of(log) if not v.hook.is_handler and not v.call.depth)
    return repr([(visit.site, visit.call.arguments, visit.call.result) for visit in own])


def parting_of(log: Log, again: Log) -> Parting:
    partings = [Parting(len(log.calls), False, log.ending.cycle != again.ending.cycle)]
    for visit, other in zip_longest(visits_of(log), again.calls):
        if visit is None or visit.index > min(one.moment for one in partings):
            break
        call = visit.call
        if other is None or repr(_entry(log, call)) != repr(_entry(again, other)):
            by_world = _is_interrupt_apart(log, call, again, other)
            is_late = other is None or call.start != other.start
            partings.append(Parting(visit.index, by_world, is_late))
            break
        if repr((call.result, call.cycles)) != repr((other.result, other.cycles)):
            is_late = call.cycles != other.cycles
            by_world = not visit.hook.is_handler  # Its device may have answered otherwise.
            partings.append(Parting(visit.last_within + 0.5, by_world, is_late))
    first = min(partings, key=lambda one: one.moment)
    # One interrupt may coincide by chance, and the next few hardly will.
    later = (call for call in log.calls[int(first.moment) :] if log.hooks[call.hook].is_handler)
    is_in_step = all(_has_interrupt(again, call) for call in islice(later, _INTERRUPTS_COMPARED))
    return first if is_in_step else replace(first, by_world=True)


def _entry(log: Log, call: Call) -> tuple[object, ...]:
    return log.hooks[call.hook].name, call.boot, call.start, call.arguments, call.stack


def _is_interrupt_apart(log: Log, call: Call, again: Log, other: Call | None) -> bool:
    """Whether one of the two calls is an interrupt that the other run does not have then."""
    pairs = ((log, call, again), (again, other, log))
    return any(
        one and own.hooks[one.hook].is_handler and not _has_interrupt(theirs, one)
        for own, one, theirs in pairs
    )


def _has_interrupt(log: Log, like: Call) -> bool:
    if like.start is None:
        return False
    if log.ending.cycle is not None and log.ending.cycle < like.start:
        return True  # It has ended before it could.
    return any(
        log.hooks[call.hook].is_handler and abs((call.start or 0) - like.start) <= _LATENCY
        for call in log.calls
    )
