"""Where a piece of a script is, and errors that point at it."""

from pathlib import Path
from typing import NamedTuple

from wringerx.errors import InputError
from wringerx.records import dataclass
from wringerx.textfile import read_text

_WIDEST_EXCERPT = 100


@dataclass(frozen=True, eq=False)
class Source:
    """`path` is None for text that came from an option."""

    name: str
    text: str
    path: Path | None = None
    bundled: bool = False

    @classmethod
    def read(cls, path: Path, bundled: bool = False) -> "Source":
        return cls(str(path), read_text(path), path, bundled)

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}" if self.source.path else self.source.name

    def excerpt(self) -> str:
        """The first line of the span, with carets under it."""
        text, column = self.source.text, self.column - 1
        skipped = max(0, column - _WIDEST_EXCERPT // 2) if column > _WIDEST_EXCERPT - 20 else 0
        first = self.start - column + skipped
        line = text[first : first + _WIDEST_EXCERPT].partition("\n")[0]
        line = "".join(c if c.isprintable() else " " for c in line)
        indent = min(len(line) - len(line.lstrip()), column - skipped)
        column -= skipped + indent
        line = line[indent:].rstrip()
        width = max(1, min(self.end - self.start, len(line) - column))
        return f"  {line}\n  {' ' * column}{'^' * width}"


class ScriptError(InputError):
    def __init__(self, span: Span, message: str, hint: str | None = None) -> None:
        where = f"{span}:{span.column}" if span.source.path else str(span)
        super().__init__(f"{where}: {message}\n{span.excerpt()}", hint)
        self.span, self.reason = span, message


def wrong_count(name: str, fewest: int, most: int | None, given: int) -> str | None:
    """What to say of a call, if it has too few arguments or too many."""
    if fewest <= given and (most is None or given <= most):
        return None
    wanted = (
        f"at least {fewest}"
        if most is None
        else f"{most}"
        if most == fewest
        else f"{fewest} or {most}"
    )
    return f"`{name}` takes {wanted} argument{'' if (most or fewest) == 1 else 's'}, not {given}"
