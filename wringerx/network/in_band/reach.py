"""How far the modules got and what came back, and what that leaves in doubt."""

from collections.abc import Iterator, Mapping, Sequence

from wringerx.network.wording import named, seconds_text
from wringerx.records import dataclass


@dataclass(frozen=True)
class Spread:
    """One version. With no scripts it unloads. `frames` are their sizes."""

    number: int
    ns: int
    scripts: Sequence[str]
    size: int
    frames: Sequence[int]
    installed_ns: Mapping[int, int]  # by node
    missed: Sequence[int]  # nodes that it has a module for, and did not reach before the next


@dataclass(frozen=True)
class Reach:
    base: int
    resident_size: int  # of the largest image
    versions: Sequence[Spread]
    last_heard_ns: Mapping[int, int | None]
    unconfirmed: Sequence[int]  # heard, but not up to their last report
    dropped: Mapping[int, int]  # reports, by node

    @property
    def never_loaded(self) -> list[int]:
        return sorted({id for version in self.versions for id in version.missed})

    @property
    def never_heard(self) -> list[int]:
        return [id for id, ns in self.last_heard_ns.items() if ns is None]

    def doubts(self) -> Iterator[str]:
        modules = [version for version in self.versions if version.scripts]
        for version in (one for one in modules if one.missed):
            which = f"version {version.number} of " * (len(modules) > 1)
            yield f"{named(version.missed)} never got {which}the module" + " in time" * any(
                id in version.installed_ns for id in version.missed
            )
        if self.never_heard:
            yield f"the base station, node {self.base}, never heard {named(self.never_heard)}"
        if self.unconfirmed:
            last = max(self.last_heard_ns[id] or 0 for id in self.unconfirmed)
            yield (
                f"reports of {named(self.unconfirmed)} may be lost: the base station does not have "
                f"them all up to the unloading, and heard the last at {seconds_text(last)}"
            )
        if self.dropped:
            yield (
                f"{named(self.dropped)} reported faster than the tree carries, and dropped "
                f"{sum(self.dropped.values()):,} reports"
            )
