"""Where a debugged device stands, and why it has stopped there."""

from dataclasses import dataclass, field
from typing import Literal

from wringerx.session.outcome import Violation

Reason = Literal[
    "step", "breakpoint", "watchpoint", "violation", "finished", "limit", "halt", "idle",
    "interrupted", "timeout", "error", "start",
]  # fmt: skip


@dataclass(frozen=True)
class Position:
    """A real device counts only the instructions that it steps, and its cycles may be too few."""

    instructions: int
    cycles: int
    boots: int
    pc: int
    sp: int
    is_powered: bool  # if not, `pc` and `sp` mean nothing


@dataclass(frozen=True)
class Stop:
    """A crash or a hang is a violation. "start" is that of the history."""

    reason: Reason
    position: Position
    violations: list[Violation] = field(default_factory=list)
    access: tuple[int, Literal["read", "write"]] | None = None
    message: str | None = None


HEADINGS: dict[Reason, str] = {
    "breakpoint": "breakpoint",
    "watchpoint": "watchpoint",
    "finished": "finished",
    "limit": "stopped at the limit of cycles",
    "timeout": "stopped at the limit of time",
    "halt": "stopped by `halt!`",
    "idle": "idle",
    "error": "error",
    "interrupted": "interrupted",
    "start": "at the start of the history",
}
