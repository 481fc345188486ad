"""The criteria that hold each call of a log against the baseline."""

import math
from bisect import bisect_left
from collections.abc import Iterator

from wringerx.triaging.baseline import Baseline, Range, Site, number
from wringerx.triaging.log import Log, Scalar
from wringerx.triaging.signs import Sign, is_one_bit_from
from wringerx.triaging.timeline import FIRST, Visit

DEFAULT_ALPHA = 0.45  # the paper's

_INTERRUPT_SLACK = 24  # cycles to enter and leave a handler, which its own time leaves out
_LOWEST_FLIPPED_BIT = 4  # Below it, a slip in arithmetic is as likely.
_NEARBY = 32  # bytes of code
_FEWEST_INTERRUPTS_NEARBY = 2


class CallCriteria:
    def __init__(self, log: Log, baseline: Baseline, alpha: float) -> None:
        self._log, self._baseline, self._alpha = log, baseline, alpha
        self._interrupted = {name: sorted(at) for name, at in baseline.interrupted.items()}

    def signs(self, visit: Visit) -> Iterator[Sign]:
        site = self._baseline.sites.get(visit.site)
        if visit.hook.is_handler:
            yield from self._interrupt(visit, site)
        else:
            yield from self._way_there(visit, site)
        if site:
            yield from self._arguments(visit, site)
        if visit.call.has_returned:
            yield from self._flags(visit)
        if site and visit.call.has_returned:
            yield from self._result(visit, site)
            yield from self._counters(visit, site)

    def _name(self, visit: Visit) -> str:
        stack = () if visit.hook.is_handler else visit.call.stack
        return f"`{visit.hook.name}`" + (f" from {self._log.place(stack[0])}" if stack else "")

    def _is_unusual(self, value: Scalar, usual: Range | None) -> bool:
        if value is None or usual is None:
            return False
        if usual.only:
            return value not in usual.only
        margin = self._alpha * (usual.most - usual.least)
        # Counts and codes that were never negative do not become so by a margin.
        least = max(usual.least - margin, 0) if usual.least >= 0 else usual.least - margin
        return not least <= value <= usual.most + margin

    def _side_of_band(self, count: int | None, usual: Range | None, slack: int = 0) -> int:
        if count is None or usual is None:
            return 0
        is_above = count > (1 + self._alpha) * usual.most + slack
        return is_above - (count < (1 - self._alpha) * usual.least - slack)

    def _way_there(self, visit: Visit, site: Site | None) -> Iterator[Sign]:
        name, at = self._name(visit), visit.index
        if site is None or visit.call.stack not in site.stacks:
            text = f"no healthy run has called {name} with these callers"
            yield Sign("call-stack", text, "hardware", "execute", at, at)
        elif visit.after not in site.after:
            before = "first" if visit.after == FIRST else f"after `{visit.after.partition('@')[0]}`"
            text = f"no healthy run has called {name} {before}"
            yield Sign("order", text, "hardware", "execute", at, at)
        elif self._side_of_band(visit.gap, usual := site.after[visit.after], _INTERRUPT_SLACK):
            text = f"the code before {name} took {visit.gap} cycles, and in healthy runs {usual}"
            yield Sign("cycles", text, "hardware", "execute", at, at)

    def _interrupt(self, visit: Visit, site: Site | None) -> Iterator[Sign]:
        at = visit.index
        if site is None:
            text = f"no healthy run has had the interrupt {self._name(visit)}"
            yield Sign("interrupt", text, "software", None, at, at, is_timing=True)
        elif visit.call.stack and self._is_hole(visit.site, visit.call.stack[0]):
            pc = visit.call.stack[0]
            text = (
                f"{self._name(visit)} interrupted {self._log.place(pc)} ({pc:#x}), where it never "
                "has in a healthy run, though it has on both sides: a race"
            )
            yield Sign("interrupt", text, "software", None, at, at, is_timing=True)

    def _is_hole(self, handler: str, pc: int) -> bool:
        """Code that seldom runs is seldom interrupted, so only a hole among many hits counts."""
        counts, places = (
            self._baseline.interrupted.get(handler, {}),
            self._interrupted.get(handler, []),
        )
        index = bisect_left(places, pc)
        return (
            pc not in counts
            and 0 < index < len(places)
            and all(
                abs(near - pc) <= _NEARBY and counts[near] >= _FEWEST_INTERRUPTS_NEARBY
                for near in places[index - 1 : index + 1]
            )
        )

    def _arguments(self, visit: Visit, site: Site) -> Iterator[Sign]:
        at = visit.index
        triples = zip(visit.hook.parameters, visit.call.arguments, site.arguments, strict=False)
        for parameter, value, usual in triples:
            if value is None or usual is None or not self._is_unusual(value, usual):
                continue
            text = f"{self._name(visit)} got {parameter} = {number(value)}"
            text += f", and in healthy runs {usual}"
            if (bit := _flipped_bit(value, usual)) is None:
                yield Sign("parameter", text, "software", None, at, at)
            else:
                yield Sign(
                    "one-bit", f"{text}: only bit {bit} is off", "hardware", "execute", at, at
                )

    def _result(self, visit: Visit, site: Site) -> Iterator[Sign]:
        value, usual, end = visit.call.result, site.result, visit.last_within + 0.5
        if value is None or usual is None or not self._is_unusual(value, usual):
            return
        text = f"{self._name(visit)} returned {number(value)}, and in healthy runs {usual}"
        is_error = value < 0 or usual.only is not None
        if (bit := _flipped_bit(value, usual)) is not None:
            text += f": only bit {bit} is off"
            yield Sign("one-bit", text, "hardware", "execute", end, visit.index)
        elif is_error:
            yield Sign("error-return", text, "software", None, end, visit.index, is_timing=True)
        else:
            yield Sign("result", text, "hardware", "execute", end, visit.index)

    def _counters(self, visit: Visit, site: Site) -> Iterator[Sign]:
        call, at, end = visit.call, visit.index, visit.last_within + 0.5
        if side := self._side_of_band(visit.cycles, site.cycles, _INTERRUPT_SLACK):
            text = (
                f"{self._name(visit)} took {visit.cycles} cycles, and in healthy runs {site.cycles}"
            )
            if side > 0 and not visit.hook.is_handler:
                # It comes before the result, which is often the driver's word for it.
                text += ": it has waited for I/O"
                yield Sign("slow-io", text, "software", None, end - 0.25, at, is_timing=True)
            else:
                yield Sign("cycles", text, "hardware", "execute", end - 0.25, at)
        elif visit.cycles == call.cycles and self._has_stalled(visit, site):
            text = (
                f"{self._name(visit)} stalled for {call.stalls} cycles in {call.instructions} "
                f"instructions, and in healthy runs for {site.stalls} in {site.instructions}"
            )
            yield Sign("stalls", text, "hardware", "execute", end, at)

    def _has_stalled(self, visit: Visit, site: Site) -> bool:
        """More instructions would explain more stalls."""
        return self._side_of_band(visit.call.stalls, site.stalls, 2) > 0 and not self._side_of_band(
            visit.call.instructions, site.instructions
        )

    def _flags(self, visit: Visit) -> Iterator[Sign]:
        end, when = visit.last_within + 0.5, f"after {self._name(visit)}"
        yield from flag_signs(visit.call.memory_errors, self._baseline, when, end, visit.index)
        if flags := (visit.call.fault_flags or 0) & ~self._baseline.fault_flags:
            yield Sign("fault-flags", f"CFSR had {flags:#x} {when}", None, None, end, visit.index)


def flag_signs(
    flags: int | None, baseline: Baseline, when: str, moment: float, call: int | None
) -> Iterator[Sign]:
    """The bits are those of an MSP430's GCCTL1."""
    errors = (flags or 0) & ~baseline.memory_errors
    if errors & 4:
        text = f"the memory had flagged an uncorrectable bit error {when}"
        yield Sign("memory-error", text, "hardware", "memory", moment, call, is_proof=True)
    elif errors & 8:
        text = f"the memory had flagged too few wait states {when}"
        yield Sign("memory-error", text, "software", None, moment, call)
    elif errors & 2:
        text = f"the memory had corrected a bit error {when}"
        yield Sign("memory-error", text, None, None, moment, call)


def _flipped_bit(value: int | float, usual: Range) -> int | None:
    """Only a bit that is well above the usual spread says anything. Null is the software's."""
    if not isinstance(value, int) or value <= 0:
        return None
    spans = [(one, one) for one in usual.only] if usual.only else [(usual.least, usual.most)]
    for least, most in spans:
        lowest = max(_LOWEST_FLIPPED_BIT, int(most - least).bit_length())
        bit = is_one_bit_from(value, math.ceil(least), math.floor(most), lowest)
        if bit is not None:
            return bit
    return None
