"""What `budget` found."""

from dataclasses import dataclass, field
from typing import Literal

from wringerx.firmware import Frame
from wringerx.session.outcome import Outcome
from wringerx.supply import Supply

Ending = Literal["finishes", "starves", "crawls", "cuts a checkpoint short", "stops", "violates"]


@dataclass(frozen=True)
class Cost:
    """`farads` is the capacitor whose burst pays for it. What cannot be told is None."""

    cycles: int | None
    seconds: float | None = None
    joules: float | None = None
    farads: float | None = None


@dataclass(frozen=True)
class Milestone:
    """A checkpoint, counted from 1. The start is 0, and the end has no number."""

    number: int | None
    frames: list[Frame]


@dataclass(frozen=True)
class Stretch:
    """Its costs count from the boot that follows a failure in it."""

    start: Milestone
    end: Milestone
    need: Cost  # until it has moved on for good
    whole: Cost | None = None  # until its end
    restore: Cost | None = None
    failure: Frame | None = None  # the worst place for one, unless that is the start
    functions: list[tuple[Frame, float]] = field(default_factory=list)  # with shares of the time
    alike: int = 1  # stretches between the same places, with the same cycles


@dataclass(frozen=True)
class Trial:
    """A run on bursts, from the start or from a failure in the worst stretch."""

    burst: Cost
    ending: Ending
    bursts: int
    is_from_start: bool
    violation: str | None = None  # its name, if that is how it ended
    is_only_slow: bool = False  # it crawls, but was still moving on when it was stopped

    @property
    def finishes(self) -> bool:
        return self.ending == "finishes"


@dataclass(frozen=True)
class JustInTime:
    """The costliest of each that the runs have shown."""

    restore: Cost | None
    checkpoint: Cost | None
    warning_volts: float | None  # the lowest at which a checkpoint began
    frames: list[Frame]  # of the checkpoint
    checkpoints: int


@dataclass(frozen=True)
class SearchOnDevice:
    """Lengths are in cycles."""

    resolution: float
    longest: int
    starved_at: int | None  # the longest burst that was not enough
    bursts: int


@dataclass(frozen=True)
class Given:
    """The capacitor of `--supply`."""

    farads: float
    joules: float
    too_costly: int | None  # stretches
    finishes: bool | None


@dataclass
class Budget:
    """`outcome` is that of the run on steady power, with all that was found since."""

    outcome: Outcome
    on_volts: float
    off_volts: float
    method: Literal["computed", "searched", "sequential"] | None = None
    need: Cost | None = None
    estimated_amperes: float | None = None  # if the energy is only time by this current
    checkpoints: int = 0
    failures_tried: int = 0
    failures_left_out: int = 0
    stretches: list[Stretch] = field(default_factory=list)  # the costliest first
    above: Trial | None = None
    below: Trial | None = None
    is_confirmed: bool = False  # by a run just above, and one just below
    just_in_time: JustInTime | None = None
    sequence: SearchOnDevice | None = None
    given: Given | None = None
    supply: Supply | None = None  # as the user gave it
