"""How far a campaign has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """`done` of `total` are in `unit`s, of which `before` were done by earlier runs."""

    task: str
    unit: str
    done: int
    total: int
    seconds: float  # at this task
    before: int = 0
    threads: int | None = None


Show = Callable[[Progress], None]
