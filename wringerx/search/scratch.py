"""The memory that a hunt with a supply takes for dead between checkpoints. See `scratch.h`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from wringerx.analysis import Code
from wringerx.errors import InputError


@dataclass(frozen=True)
class Scratch:
    """The default forgets nothing."""

    lasting: tuple[range, ...] = ()
    stack: range = range(0)
    may_have_heap: bool = True  # at the start of `stack`

    @classmethod
    def guess(cls, code: Code) -> "Scratch":
        """All that could be. A first run shows which of it the program uses."""
        fixed = [
            range(section.load_address, section.load_address + section.size)
            for section in code.firmware.sections
            if section.data is not None
            and (
                section.executable
                or not section.writable
                or section.load_address != section.address
            )
        ]
        regions = (range(r.start, r.end) for r in code.chip.regions if r.kind == "nv")
        return cls(tuple(_without(regions, fixed)), _room_for_stack(code))

    def without(self, needed: Iterable[range]) -> "Scratch":
        return replace(self, lasting=tuple(_without(self.lasting, list(needed))))


def runs_of(start: int, flags: Iterable[bool]) -> Iterator[range]:
    for flag, group in groupby(flags):
        end = start + len(list(group))
        if flag:
            yield range(start, end)
        start = end


def _without(wholes: Iterable[range], holes: list[range]) -> Iterator[range]:
    holes = sorted(holes, key=lambda hole: hole.start)
    for whole in wholes:
        start = whole.start
        for hole in holes:
            if part := range(start, min(hole.start, whole.stop)):
                yield part
            start = max(start, hole.stop)
        if part := range(start, whole.stop):
            yield part


def _room_for_stack(code: Code) -> range:
    """From the last variable up."""
    try:
        top = code.stack_top()
    except InputError:
        return range(0)
    region = code.chip.region_at(top - 1)
    if region is None or region.kind != "ram":
        return range(0)
    ends = [s.address + s.size for s in code.firmware.sections if s.address + s.size < top]
    ends += [v.address + v.type.size for v in code.firmware.variables() if v.address < top]
    return range(max(region.start, *ends, 0), top)
