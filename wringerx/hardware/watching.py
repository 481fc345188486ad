"""Covers watched ranges with a server's watchpoints."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wringerx.hardware.accesses import Touch
from wringerx.hardware.trials import Abilities
from wringerx.remote.device import ON_ACCESS, ON_READ, ON_WRITE, Trigger


class Watched(NamedTuple):
    start: int
    size: int
    reads: bool
    writes: bool

    @property
    def end(self) -> int:
        return self.start + self.size

    def sees(self, touch: Touch) -> bool:
        is_wanted = self.writes if touch.writes else self.reads
        return is_wanted and touch.overlaps(self.start, self.size)

    @property
    def trigger(self) -> Trigger:
        kind = ON_ACCESS if self.reads and self.writes else ON_READ if self.reads else ON_WRITE
        return Trigger(kind, self.start, self.size)


def _pieces(watched: Watched, can: Abilities) -> Iterator[tuple[int, int]]:
    start, end = watched.start, watched.end
    if can.matches_start_only:  # A word's access starts at its even address.
        yield from ((address, 1) for address in range(start & -2, end))
    elif can.widest:
        yield from (
            (address, can.widest) for address in range(start & -can.widest, end, can.widest)
        )
    elif can.takes_any_range:
        yield start, watched.size
    else:
        size = 1 << (start ^ (end - 1)).bit_length()
        yield start & -size, size


class Watching:
    """`covers` are what the comparators see, which may be more than the `ranges`."""

    def __init__(self, ranges: Sequence[Watched], can: Abilities) -> None:
        self.ranges = ranges
        by_start: dict[int, Watched] = {}  # OpenOCD takes only one watchpoint at an address.
        for one in ranges:
            for start, size in _pieces(one, can):
                known = by_start.get(start, Watched(start, size, False, False))
                by_start[start] = Watched(
                    start,
                    max(size, known.size),
                    one.reads or known.reads,
                    one.writes or known.writes,
                )
        self.covers = list(by_start.values())
        self.triggers = [cover.trigger for cover in self.covers]

    def wanted(self, made: Sequence[Touch]) -> list[Touch]:
        return [touch for touch in made if any(one.sees(touch) for one in self.ranges)]

    def hit_by(self, made: Sequence[Touch]) -> list[Watched]:
        return [cover for cover in self.covers if any(map(cover.sees, made))]
