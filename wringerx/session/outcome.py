"""What a run found."""

from dataclasses import field
from pathlib import Path
from typing import Literal, Protocol, TypeVar

from wringerx.chips import Chip
from wringerx.errors import INCONCLUSIVE
from wringerx.firmware import Frame
from wringerx.lang.source import Span
from wringerx.lang.values import Value
from wringerx.records import dataclass
from wringerx.sim.energy import Energy
from wringerx.supply import Supply


@dataclass(frozen=True)
class Moment:
    """Something that happened earlier, such as a write or a power failure."""

    what: str
    boot: int
    cycle: int
    frame: Frame | None
    is_cycle_exact: bool = True


@dataclass(frozen=True)
class Shown:
    """A value of the evidence, under its source text."""

    name: str
    text: str
    json: object
    last_write: Moment | None = None


@dataclass
class Violation:
    """Its first occurrence. `frames` start at the instruction that it is about."""

    id: str
    name: str
    boot: int
    cycle: int
    frames: list[Frame]
    values: list[Shown]
    faults: list[Moment]  # the latest that were injected before it
    span: Span | None = None
    explanation: str | None = None
    count: int = 1
    accepted: bool = False
    is_cycle_exact: bool = True


@dataclass
class RealTarget:
    name: str
    power: str  # how it was failed
    counts_cycles: bool
    blind_seconds: float = 0  # for which the device may have run with nothing armed


@dataclass
class Outcome:
    firmware: str
    chip: Chip
    seed: int
    checks: list[str]  # the names that the scripts spell out
    stop: Literal["finished", "violation", "limit"] = "limit"
    instructions: int = 0
    cycles: int = 0
    boots: int = 0
    faults: int = 0
    outputs: list[Value] = field(default_factory=list)
    result: list[Shown] = field(default_factory=list)  # the outputs made where it finished
    serial: dict[str, bytes] = field(default_factory=dict)  # what each port sent
    violations: list[Violation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why finding nothing would prove nothing
    unsettled: list[tuple[int, str]] = field(
        default_factory=list
    )  # by slot: doubts, if it ends now
    has_blind_spot: bool = False
    saved_as: Path | None = None
    target: RealTarget | None = None  # None: the simulator
    supply: Supply | None = None
    energy: Energy | None = None  # on the simulator

    @property
    def failures(self) -> list[Violation]:
        return [violation for violation in self.violations if not violation.accepted]

    @property
    def complete(self) -> bool:
        return not self.doubts and not self.has_blind_spot

    def exit_code(self, allow_inconclusive: bool = False) -> int:
        if self.failures:
            return 1
        return INCONCLUSIVE if self.doubts and not allow_inconclusive else 0


class Holder(Protocol):
    """Of real devices: a session or a network."""

    cut_short: Outcome | None

    def close(self) -> None: ...


Held = TypeVar("Held", bound=Holder)
