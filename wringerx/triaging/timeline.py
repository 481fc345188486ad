"""Puts each call of a log in its context: what came before it, and its time less interrupts."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

from wringerx.triaging.log import Call, Hook, Log

FIRST = "first"


@dataclass(slots=True)
class Visit:
    """`site` is its function and caller. `after` is that of the call before it, at its depth."""

    index: int
    call: Call
    hook: Hook
    site: str
    after: str
    gap: int | None  # the cycles since that one returned
    cycles: int | None
    last_within: int  # the index of the last call that it encloses, or its own


class _Interrupts:
    """Those that interrupt no other."""

    def __init__(self, log: Log) -> None:
        spans: list[tuple[int, int]] = []
        for call in log.calls:
            is_timed = log.hooks[call.hook].is_handler and call.cycles is not None
            if is_timed and (not spans or (call.start or 0) >= sum(spans[-1])):
                spans.append((call.start or 0, call.cycles or 0))
        self._starts = [start for start, _ in spans]
        self._totals = [0, *accumulate(cycles for _, cycles in spans)]

    def own_cycles(self, start: int, end: int) -> int:
        first, last = bisect_left(self._starts, start + 1), bisect_left(self._starts, end)
        return max(end - start - self._totals[max(last, first)] + self._totals[first], 0)


def visits_of(log: Log) -> list[Visit]:
    interrupts, visits = _Interrupts(log), list[Visit]()
    enclosing: list[Visit] = []
    latest: dict[int, Visit] = {}  # by the index of what encloses it, or -1
    for index, call in enumerate(log.calls):
        if visits and visits[-1].call.boot != call.boot:
            enclosing, latest = [], {}
        del enclosing[call.depth :]
        hook, cycles = log.hooks[call.hook], None
        if call.start is not None and call.cycles is not None:
            cycles = interrupts.own_cycles(call.start, call.start + call.cycles)
        visit = Visit(index, call, hook, hook.name, FIRST, None, cycles, index)
        if not hook.is_handler:
            visit.site += f"@{call.stack[0]:#x}" if call.stack else ""
            parent = enclosing[-1].index if enclosing else -1
            if previous := latest.get(parent):
                visit.after, before = previous.site, previous.call
                if before.start is not None and before.cycles is not None and call.start:
                    visit.gap = interrupts.own_cycles(before.start + before.cycles, call.start)
            latest[parent] = visit
        for outer in enclosing:
            outer.last_within = index
        enclosing.append(visit)
        visits.append(visit)
    return visits
