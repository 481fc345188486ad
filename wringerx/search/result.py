"""What a hunt found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from wringerx.firmware import Frame
from wringerx.session.outcome import Outcome, Shown, Violation
from wringerx.session.playback import Playback

Verdict = Literal["violated", "exhausted", "bounded"]
Bound = Literal["depth", "timeout", "memory", "interrupt", "accepted"]


@dataclass(frozen=True)
class Access:
    """An instruction, and the variable that it reads or writes, if that is what matters."""

    frame: Frame
    variable: str | None


@dataclass(frozen=True)
class Notice:
    """The first instruction that runs because the supply falls, and the one that ran before it."""

    cycle: int
    frame: Frame
    after: Frame


@dataclass(frozen=True)
class BrownOut:
    cycle: int
    frames: list[Frame]
    is_asleep: bool


@dataclass(frozen=True)
class Fade:
    """What follows when the harvest stops. The run may end before either."""

    warning: Notice | None
    brown_out: BrownOut | None


@dataclass(frozen=True)
class Strike:
    """One power failure of a finding: where it strikes, and the window of points that do the same.
    `before` is None if the search ended before the window did."""

    frame: Frame
    after: Access
    before: Access | None
    cuts_write: bool = False  # `after` is the start of a slow write, as an EEPROM's is
    fade: Fade | None = None  # with a supply
    callers: tuple[Frame, ...] = ()  # out to the firmware's own source, if it strikes in a library


@dataclass(frozen=True)
class Hazard:
    """A read that runs again after a failure, and finds what a later write left."""

    variable: str
    read: Frame
    write: Frame


@dataclass
class Finding:
    violation: Violation
    playback: Playback
    points: int  # 0 on steady power, and for an accepted check
    strikes: list[Strike]  # as many as the playback has failures
    is_explained: bool = False  # the next six are filled in
    differences: list[Shown] = field(default_factory=list)
    compared_cycle: int | None = None  # of the steady run; None for its end
    hazard: Hazard | None = None
    power_cycles: int | None = None  # more of them, before it finishes
    is_bricked: bool | None = None
    unwritten_reads: list[Access] = field(default_factory=list)
    saved_as: Path | None = None


@dataclass(frozen=True)
class Progress:
    depth: int
    settled: int  # of the states of this depth
    waiting: int
    states: int
    findings: int
    seconds: float


@dataclass
class Hunt:
    """`outcome` is the steady run's, with the whole search's violations, warnings and doubts."""

    outcome: Outcome
    steady_finishes: bool
    verdict: Verdict = "bounded"
    bound: Bound | None = None  # what ended the search before its time
    covered: int = 0  # every schedule of up to so many failures was tried
    states: int = 1
    instructions: int = 0
    seconds: float = 0.0
    memory: int = 0
    findings: list[Finding] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    unwritten_reads: list[Access] = field(default_factory=list)
    open_by: list[str] = field(default_factory=list)  # what makes new states at every depth
    has_all_points: bool = False
    has_forgotten_stack: bool = False  # below SP, when it compared runs
    first_point: int = 0  # the cycle of the steady run until which the first charge lasts

    @property
    def ranked_findings(self) -> list[Finding]:
        """With the accepted ones last."""
        return sorted(self.findings, key=lambda finding: finding.violation.accepted)

    @property
    def accepted_endings(self) -> list[Finding]:
        """Accepted crashes, hangs and wrong results. No more failures are tried in their runs."""
        return [f for f in self.findings if f.violation.accepted and f.points]

    @property
    def depth(self) -> int:
        """The fewest failures that break the firmware, or else the most that were covered."""
        depths = [len(f.strikes) for f in self.findings if not f.violation.accepted]
        return min(depths, default=self.covered)
