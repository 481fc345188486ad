"""What a report says of a run with --in-band."""

from collections.abc import Iterator

from wringerx.network.in_band.reach import Reach, Spread
from wringerx.network.wording import named, seconds_text
from wringerx.spelling import counted, phrase


def lines(reach: Reach) -> Iterator[str]:
    total = len(reach.last_heard_ns)
    for version in reach.versions:
        yield _version_line(version, total)
    never = f"; never heard: {named(reach.never_heard)}" * bool(reach.never_heard)
    heard = f"{total - len(reach.never_heard):,} of {counted(total, 'node')}"
    yield f"base station: node {reach.base} heard {heard}{never}"


def _version_line(version: Spread, total: int) -> str:
    size = f"{counted(version.size, 'byte')} in {counted(len(version.frames), 'frame')}"
    what = f"{phrase(version.scripts)}, {size}," if version.scripts else "the unloading"
    times = version.installed_ns.values()
    by = f" by {seconds_text(max(times))}" if times else ""
    missed = f"; missed by {named(version.missed)}" * bool(version.missed)
    reached = f"{len(times):,} of {counted(total, 'node')}"
    return f"version {version.number}: {what} reached {reached}{by}{missed}"


def fields(reach: Reach) -> dict[str, object]:
    return {
        "base": reach.base,
        "resident_bytes": reach.resident_size,
        "never_loaded": reach.never_loaded,
        "never_heard": reach.never_heard,
        "unconfirmed": list(reach.unconfirmed),
        "dropped_reports": sum(reach.dropped.values()),
        "versions": [
            {
                "version": one.number,
                "seconds": one.ns / 1e9,
                "scripts": list(one.scripts),
                "bytes": one.size,
                "frames": list(one.frames),
                "installed_seconds": {str(id): ns / 1e9 for id, ns in one.installed_ns.items()},
                "missed": list(one.missed),
            }
            for one in reach.versions
        ],
    }
