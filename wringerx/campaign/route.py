"""Ways to a moment of the golden run for a device that cannot count, by breakpoints alone."""

from array import array
from collections.abc import Collection, Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from wringerx.analysis import Code
from wringerx.isa import CALLS

_UNFIT = 2**31 - 1  # later than any instruction


class Hop(NamedTuple):
    """Go on until the device has come to `address` so many more times."""

    address: int
    hits: int


class Trace(NamedTuple):
    """For each instruction of the golden run, just before it."""

    addresses: "array[int]"
    stack_pointers: "array[int]"
    boots: "array[int]"


class Router:
    """Each hit stops the device. Counting those of the moment's own address would take a stop for
    each turn of all the loops around it, so a route counts the outer loop and then the inner."""

    def __init__(self, trace: Trace, handlers: Collection[int]) -> None:
        self._trace = trace
        self.is_in_interrupt = bytes(_in_interrupt(trace, handlers))
        # An interrupt comes at another point on the device, so its code is no landmark.
        unsteady = {
            at for at, is_so in zip(trace.addresses, self.is_in_interrupt, strict=True) if is_so
        }
        self._previous = array("i", _previous_visits(trace))
        self._as_landmark = array(
            "i",
            (
                _UNFIT if address in unsteady else previous
                for address, previous in zip(trace.addresses, self._previous, strict=True)
            ),
        )

    def visits(self, address: int) -> bool:
        return address in self._trace.addresses

    def to(self, moment: int) -> list[Hop]:
        """From the start of the moment's boot, with the fewest stops."""
        stops = [moment]
        while (previous := self._previous[at := stops[-1]]) >= 0:
            # One hit leads here from anywhere since the last visit. Take what reaches furthest.
            reaches = self._as_landmark[previous:at] if not self.is_in_interrupt[moment] else []
            furthest = min(reaches, default=_UNFIT)
            is_better = furthest < self._previous[previous]
            stops.append(previous + reaches.index(furthest) if is_better else previous)
        addresses = (self._trace.addresses[stop] for stop in reversed(stops))
        return [Hop(address, len(list(hits))) for address, hits in groupby(addresses)]


def interrupt_entries(code: Code, trace: Trace) -> set[int]:
    """Firmware may set its vectors as it runs, so the trace has a say: at an entry the stack has
    grown, and the instruction before does not lead there. An AVR runs the vectors themselves."""
    entries = {*code.handlers().values(), *code.chip.vectors.values()}
    steps = zip(pairwise(trace.addresses), pairwise(trace.stack_pointers), strict=True)
    for source, address in {jump for jump, (before, after) in steps if after < before}:
        instruction = code.instruction(source)
        if instruction and instruction.flow not in CALLS and address != source + instruction.size:
            entries.add(address)
    return entries - {trace.addresses[0], code.handlers().get("RESET")}


def _previous_visits(trace: Trace) -> Iterable[int]:
    """When each instruction last ran in the same boot, or -1."""
    latest: dict[int, int] = {}
    for moment, address in enumerate(trace.addresses):
        if moment and trace.boots[moment] != trace.boots[moment - 1]:
            latest = {}
        yield latest.get(address, -1)
        latest[address] = moment


def _in_interrupt(trace: Trace, handlers: Collection[int]) -> Iterable[bool]:
    """From a handler's first instruction until its frame is off the stack."""
    entry_sp, last_boot = None, 0
    for address, sp, boot in zip(*trace, strict=True):
        if boot != last_boot or (entry_sp is not None and sp > entry_sp):
            entry_sp = None
        if entry_sp is None and address in handlers and boot == last_boot:
            entry_sp = sp
        last_boot = boot
        yield entry_sp is not None
