"""Snapshots along a run, from which any earlier place is reached by running again."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, repeat

from wringerx.debugging.stepper import Module, Place

MOST_BYTES = 128 << 20
_FEWEST = 2
_FIRST_SPACING = 0.02  # seconds
_PAGE = 1 << 13
_POINTER = 8

Pages = tuple[bytes, ...]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One that `follows_change` cannot be reached from the one before, since the user did
    something."""

    place: Place
    cycles: int
    device: Pages
    probe: Pages
    modules: Mapping[int, Module]
    player: tuple[int, int]
    follows_change: bool
    seconds: float  # of running, from the start of history


def in_pages(data: bytes, earlier: Pages) -> Pages:
    """A page that has not changed is shared with the earlier snapshot."""
    pages = (data[start : start + _PAGE] for start in range(0, len(data), _PAGE))
    return tuple(
        old if old == new else new
        for new, old in zip(pages, chain(earlier, repeat(b"")), strict=False)
    )


def _bytes_in(snapshots: list[Snapshot]) -> int:
    sizes = {id(page): len(page) for one in snapshots for page in one.device + one.probe}
    return sum(sizes.values()) + sum(_POINTER * len(one.device + one.probe) for one in snapshots)


class History:
    """It keeps snapshots evenly far apart in running time, so a step back always takes about as
    long."""

    def __init__(self) -> None:
        self.snapshots: list[Snapshot] = []
        self._spacing = _FIRST_SPACING
        self._most_bytes_used = 0  # counting exactly takes too long to do each time

    def is_due(self, seconds: float) -> bool:
        return seconds - self.snapshots[-1].seconds >= self._spacing

    def add(self, snapshot: Snapshot) -> None:
        snapshots = self.snapshots
        self._most_bytes_used += _bytes_in([*snapshots[-1:], snapshot]) - _bytes_in(snapshots[-1:])
        if snapshots and (snapshots[-1].place, snapshots[-1].cycles) == (
            snapshot.place,
            snapshot.cycles,
        ):
            was_changed = snapshots.pop().follows_change
            snapshot = replace(snapshot, follows_change=snapshot.follows_change or was_changed)
        snapshots.append(snapshot)
        if self._most_bytes_used > MOST_BYTES:
            while (used := _bytes_in(snapshots)) > MOST_BYTES * 3 // 4 and len(snapshots) > _FEWEST:
                self._thin()
            self._most_bytes_used = used

    def _thin(self) -> None:
        """Drops every other one that can be made again. If too few can, the oldest history goes."""
        spare = [one for one in self.snapshots[1:-1] if not one.follows_change]
        if 4 * len(spare) < len(self.snapshots):
            del self.snapshots[: max(1, len(self.snapshots) // 4)]
            return
        dropped = set(spare[::2])
        self.snapshots[:] = [one for one in self.snapshots if one not in dropped]
        self._spacing *= 2

    def before(self, instructions: int) -> Iterator[Snapshot]:
        """From the latest, those from which the instruction with this number is yet to run."""
        return (one for one in reversed(self.snapshots) if one.place.instructions <= instructions)

    def replace_with(self, snapshots: Iterable[Snapshot]) -> None:
        self.snapshots[:] = snapshots
        self._most_bytes_used = _bytes_in(self.snapshots)

    def end_at(self, snapshot: Snapshot) -> None:
        del self.snapshots[self.snapshots.index(snapshot) + 1 :]
