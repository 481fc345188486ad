"""Finds the accesses that have hit watchpoints, on a device that halts only after them.

They are exact if all the paths that fit the evidence agree. If not, only what is sure is given."""

from collections.abc import Container
from dataclasses import dataclass, field

from wringerx.hardware import cortex_m
from wringerx.hardware.accesses import Touch
from wringerx.hardware.paths import Path, Paths
from wringerx.hardware.watching import Watched, Watching
from wringerx.ranges import as_ranges
from wringerx.remote.device import Device

_LARGEST_COPY = 256  # bytes

_Hit = tuple[int, Touch]  # with the address of its instruction


@dataclass
class Blame:
    """The accesses behind a halt, and the instruction that made the last."""

    touches: list[Touch] = field(default_factory=list)
    pc: int | None = None
    is_vague: bool = False


@dataclass
class _Evidence:
    has_fired: bool  # for certain
    fired: set[Watched] | None  # all the covers that have, if that is known
    changed: set[int]  # addresses


@dataclass
class _Account:
    """What a path has done."""

    hits: tuple[_Hit, ...]
    is_whole: bool
    explains_changes: bool


def _bytes_written(touches: list[Touch]) -> set[int]:
    return {at for one in touches if one.writes for at in range(one.address, one.end)}


def _as_stores(addresses: set[int]) -> list[Touch]:
    return [Touch(run.start, len(run), True) for run in as_ranges(addresses)]


class Hindsight:
    def __init__(self, device: Device, late: int, comparators: int) -> None:
        self._device, self._late, self._paths = device, late, Paths(device, late + 1)
        self._comparators = comparators * cortex_m.tells_matches(device)
        self._has_stepped = True

    def note_step(self) -> None:
        self._has_stepped = True

    def note_start(self, watching: Watching) -> None:
        """Before a free run."""
        device = self._device
        self._watching, self._start = watching, device.pc
        self._copies = {
            one: device.memory.read(one.start, one.size)
            for one in watching.ranges
            if one.writes
            and one.size <= _LARGEST_COPY
            and getattr(device.code.chip.region_at(one.start), "kind", None) != "peripheral"
        }
        if self._has_stepped and self._comparators:
            cortex_m.take_matches(device, self._comparators)
        self._has_stepped = False

    def find(self, has_fired: bool, named: int | None, breakpoints: Container[int]) -> Blame:
        """`named` is the address of a watchpoint, if the stop gives one."""
        evidence, covers = _Evidence(has_fired, None, self._changes()), self._watching.covers
        if self._comparators:
            matches = cortex_m.take_matches(self._device, self._comparators)
            if any(cover.start not in matches for cover in covers):
                # The firmware has turned the unit off, and so anything may have been missed.
                cortex_m.start_units(self._device)
                return Blame(_as_stores(evidence.changed), is_vague=True)
            fired = {one for one in covers if matches[one.start] or one.start == named}
            if not (fired or has_fired or evidence.changed):
                return Blame()
            evidence = _Evidence(bool(fired) or has_fired, fired or None, evidence.changed)
        paths = self._paths.since(self._start, breakpoints)
        accounts = [one for path in paths if (one := self._account(path, evidence))]
        accounts = [one for one in accounts if one.explains_changes] or accounts
        if not self._late:  # The one instruction that a known path leaves out is a jump.
            accounts = [one for one in accounts if one.is_whole] or accounts
        return self._agreed(accounts, evidence)

    def _changes(self) -> set[int]:
        changed: set[int] = set()
        for one, old in self._copies.items():
            if old and (new := self._device.memory.read(one.start, one.size)):
                changed.update(one.start + n for n in range(one.size) if old[n] != new[n])
        return changed

    def _account(self, path: Path, evidence: _Evidence) -> _Account | None:
        """None if the watchpoints rule the path out."""
        watching, fired = self._watching, evidence.fired
        hits = [(step.address, touch) for step in path.steps for touch in step.touches]
        made = [touch for _, touch in hits]
        seen = set(watching.hit_by(made))
        lost = [
            (step.address, access)
            for step in path.steps
            for access in step.lost
            if any(one.writes if access.write else one.reads for one in fired or watching.covers)
        ]
        unseen, changed = (fired or seen) - seen, evidence.changed - _bytes_written(made)
        lacks_cause = bool(unseen) or (evidence.has_fired and not seen)
        if (fired and seen - fired) or (lacks_cause and not (lost or path.is_open)):
            return None
        if len(lost) == 1 and not path.is_open and (lacks_cause or changed):
            # Nothing else can have done it, and its size may leave it only one place.
            ((pc, access),) = lost
            suspects = (unseen or watching.covers) if lacks_cause else ()
            places = changed or {at for one in suspects for at in (one.start, one.end - 1)}
            starts = {at - at % access.size for at in places}
            if len(starts) == 1 and (access.write or not changed):
                hits.append((pc, Touch(min(starts), access.size, access.write)))
                lost, changed = [], set()
        # Where nothing hints at an access, an unknown instruction is not suspected of one.
        is_open = path.is_open and bool(evidence.has_fired or changed)
        return _Account(
            tuple(hit for hit in hits if watching.wanted([hit[1]])),
            not (lost or is_open),
            not changed or path.is_open or any(access.write for _, access in lost),
        )

    def _agreed(self, accounts: list[_Account], evidence: _Evidence) -> Blame:
        made = [[touch for _, touch in one.hits] for one in accounts]
        sure = [touch for touch in made[0] if all(touch in one for one in made)] if made else []
        is_exact = (
            bool(made) and all(one.is_whole for one in accounts) and made.count(sure) == len(made)
        )
        # A byte that has changed was stored to, most likely by a store that some path has.
        for touch in (touch for one in made for touch in one):
            if _bytes_written([touch]) & (evidence.changed - _bytes_written(sure)):
                sure = [*sure, touch]
        unexplained = evidence.changed - _bytes_written(sure)
        hits = {hit for one in accounts for hit in one.hits if hit[1] in sure}
        last_pcs = {pc for pc, touch in hits if touch == sure[-1]}
        # The accesses of one halt fire a trigger only once.
        is_merged = any(
            len({pc for pc, touch in one.hits if watched.sees(touch)}) > 1
            for one in accounts
            for watched in self._watching.ranges
        )
        is_quiet = not (accounts or evidence.has_fired or evidence.changed)
        return Blame(
            [*sure, *_as_stores(unexplained)],
            last_pcs.pop() if len(last_pcs) == 1 else None,
            not is_quiet and (not is_exact or is_merged or bool(unexplained)),
        )
