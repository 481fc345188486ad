"""What a board measures by itself. instruments.h has the same in C."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

from wringerx.errors import TargetError
from wringerx.native import lib
from wringerx.records import dataclass

_CLOCKS = {
    lib.WX_CLOCK_CRYSTAL: "crystal",
    lib.WX_CLOCK_INTERNAL: "internal",
    lib.WX_CLOCK_EMULATED: "emulated",
}


@dataclass(frozen=True)
class Pulses:
    """On one profiling pin, in nanoseconds. Each overrun has left one or more uncounted."""

    count: int
    least: int
    most: int
    total: int
    overruns: int


@dataclass(frozen=True)
class Readings:
    millivolts: int | None
    clock_hz: int
    clock_source: str
    pins: tuple[Pulses, ...]


def readings_of(reply: Mapping[str, int], tail: Sequence[int]) -> Readings:
    size = len(fields(Pulses))
    if len(tail) % size or reply["clock_source"] not in _CLOCKS:
        raise TargetError("the probe sent readings that this version does not know")
    return Readings(
        reply["millivolts"] if reply["has_supply"] else None,
        reply["clock_hz"],
        _CLOCKS[reply["clock_source"]],
        tuple(Pulses(*tail[start : start + size]) for start in range(0, len(tail), size)),
    )
