"""What a `[[faults]]` table asks for, and the units in which it is settled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import repeat
from typing import Literal, NamedTuple

# Where several apply, the first wins.
OUTCOMES = ("detected", "crash", "hang", "wrong-result", "diverged", "not-manifested")
UNJUDGED = len(OUTCOMES)  # in a row's place for one, if a real device gave none
AREAS = ("ram", "nv", "stack", "code", "registers", "sp", "sr", "pc")
# The others are those that the scripts give with `define-fault`.
MODELS = (
    "bit-flip",
    "burst",
    "stuck-at-0",
    "stuck-at-1",
    "stuck-at-value",
    "instruction-skip",
    "power-failure",
    "flip-and-failure",
)


class Doubt(IntEnum):
    """Why a fault has no outcome. Stores keep the numbers."""

    NO_ROUTE = 1
    NOT_REACHED = 2
    STRAYED = 3
    NOT_TAKEN = 4
    UNSEEN_WRITE = 5
    LINK_LOST = 6
    EVENTS_LOST = 7
    RESET = 8
    BLIND = 9


DOUBTS: dict[int, str] = {
    Doubt.NO_ROUTE: "breakpoints cannot find its moment",
    Doubt.NOT_REACHED: "the device did not come to its moment",
    Doubt.STRAYED: "the device had strayed from the simulator's run",
    Doubt.NOT_TAKEN: "the device did not take it",
    Doubt.UNSEEN_WRITE: "a watched place changed unseen",
    Doubt.LINK_LOST: "the link was lost after it, twice",
    Doubt.EVENTS_LOST: "the probe dropped some of its reports",
    Doubt.RESET: "the device reset itself, which may have been a crash",
    Doubt.BLIND: "the device may have finished while it ran unwatched",
}


@dataclass(frozen=True)
class Faults:
    """`name` is unique in its campaign, and is what `campaign diff` goes by."""

    name: str
    model: str
    variables: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    during: tuple[str, ...] = ()  # functions
    samples: int | None = None  # None for all
    weight: Literal["instructions", "time"] = "instructions"
    width: int | None = None  # of a burst, in bits
    value: int | None = None  # at which a byte is stuck
    nodes: tuple[int, ...] = ()  # of a network; none for all


class Chunk(NamedTuple):
    """A share of one table's work. The same campaign always has the same chunks."""

    number: int  # from 0, across the tables
    table: int
    first_site: int
    end_site: int
    first_moment: int
    end_moment: int


class Row(NamedTuple):
    """Faults that one experiment settles: those at a site, from one moment to another.

    A site is a bit or whatever else the model strikes, and a moment an instruction or a cycle.
    Faults with no row are not manifested.
    """

    id: int  # unique in the campaign, and rising with the chunk
    table: int
    site: int
    first_moment: int
    last_moment: int
    faults: int
    outcome: int  # its place in OUTCOMES, or UNJUDGED
    detector: int  # for the engine to name; or a `Doubt`


def as_rows(records: Iterable[Sequence[int]]) -> list[Row]:
    """Unlike `Row._make`, it runs no Python for a row."""
    return list(map(tuple.__new__, repeat(Row), records))


class Settled(NamedTuple):
    chunk: int
    experiments: int
    rows: list[Row]
