"""What a benchmark finds, and the table that shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

_VERDICTS = {True: "holds", False: "MISSED", None: "unknown"}


@dataclass(frozen=True)
class Figure:
    """`holds` is None with no target, or one that is relative to a program that is missing.

    An aim is a target that is known to be out of reach so far. It is shown, and fails no run.
    """

    name: str
    measured: str
    beside: str
    target: str
    holds: bool | None
    is_aim: bool = False

    @property
    def is_missed(self) -> bool:
        return self.holds is False and not self.is_aim

    @property
    def verdict(self) -> str:
        if self.is_aim and self.holds is False:
            return "SHORT of this aim"
        return _VERDICTS[self.holds] if self.target else ""


def table(figures: Sequence[Figure]) -> str:
    rows = [("", "wringerx", "beside it", "target", "")]
    rows += [(f.name, f.measured, f.beside, f.target, f.verdict) for f in figures]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
