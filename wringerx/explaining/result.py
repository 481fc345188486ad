"""What an explanation has found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from wringerx.chips import Chip
from wringerx.explaining.coverage import Coverage
from wringerx.explaining.machine import Machine
from wringerx.explaining.search import Bound
from wringerx.explaining.story import Event
from wringerx.session.outcome import Violation


@dataclass
class Explanation:
    question: Literal["how-to", "what-if", "why"]
    subject: str
    firmware: str
    chip: Chip
    verdict: Literal["found", "exhausted", "bounded"] = "found"
    parts: list[str] = field(default_factory=list)
    machine: Machine | None = None
    events: list[Event] = field(default_factory=list)  # of the one run
    violation: Violation | None = None  # of a saved file
    length: int | None = None  # of the answer, in events
    is_shortest: bool | None = None
    bound: Bound | None = None
    covered: int | None = None  # every run of so many events was tried; None for all or for none
    states: int = 0
    instructions: int = 0
    seconds: float = 0.0
    coverage: Coverage = field(default_factory=Coverage)
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    saved_as: Path | None = None

    @property
    def is_answered(self) -> bool:
        return self.verdict == "found" or not self.doubts
