"""What a job needs of whoever asks for it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from wringerx.lang.compiler import Script
from wringerx.lang.source import Source
from wringerx.session.outcome import Held, Holder, Outcome
from wringerx.session.session import parse_scripts
from wringerx.session.settings import Flags, Settings

Progress = TypeVar("Progress")


class Caller:
    """This one shows nothing, and leaves Ctrl-C alone. Close it when the job has ended."""

    def __init__(self) -> None:
        self.typed: Source | None = None  # the script that was given as text
        self._held: Holder | None = None
        self._closing = ExitStack()

    def read(
        self, paths: Sequence[Path], flags: Flags, with_typed: bool = True, judges: bool = True
    ) -> tuple[list[Script], Settings]:
        """Unless the job `judges` the checks, it leaves the scripts' own JUnit report alone."""
        typed = [self.typed] if self.typed and with_typed else []
        scripts, settings = parse_scripts([*map(Source.read, paths), *typed], flags)
        self.choose_reports(settings.json, settings.junit if judges else None)
        return scripts, settings

    def hold(self, session: Held) -> Held:
        """Its real devices are let go at the end, however that comes."""
        self._held = session
        self._closing.callback(session.close)
        return session

    @property
    def cut_short(self) -> Outcome | None:
        """What a real device had shown, if its run has failed."""
        return self._held.cut_short if self._held else None

    def close(self) -> None:
        self._closing.close()

    def log(self, line: str) -> None:
        """Takes each line that a script logs."""

    def choose_reports(
        self, json: bool, junit: Path | None, others: Iterable[Path | None] = ()
    ) -> None:
        """Is told as soon as a file asks for them, since errors go there too."""

    def progress(self, line_of: Callable[[Progress], str]) -> Callable[[Progress], None]:
        return lambda _: None

    @contextmanager
    def working(self, interrupt: Callable[[], Any]) -> Iterator[None]:
        """About the part of a job that shows its progress, and that `interrupt` can end early."""
        yield


def take_path(flags: Flags, name: str) -> Path | None:
    return Path(flags.pop(name)) if name in flags else None
