"""Where a command's result goes: to the terminal or as JSON, and perhaps to a JUnit file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from wringerx.cli.progress import ProgressDisplay, on_interrupt
from wringerx.errors import WringerxError
from wringerx.jobs.answer import Answer
from wringerx.jobs.caller import Caller, Progress, take_path
from wringerx.outputfiles import check_output, refuse_other_kind
from wringerx.report import documents
from wringerx.report.junit import error_suite, write_junit
from wringerx.report.terminal import printable, run_lines
from wringerx.session.session import typed_source
from wringerx.session.settings import Flags, given_flags


class Console(Caller):
    def __init__(self, json: bool) -> None:
        super().__init__()
        self._json = json
        self._junit: Path | None = None
        self._display: ProgressDisplay[Any] | None = None

    def begin(self, flags: Flags) -> Flags:
        """Gives those of a command's flags that are for its job."""
        given = given_flags(flags)
        self.typed = typed_source(given.pop("expressions", ()))
        self.choose_reports("json" in given, take_path(dict(given), "junit"))
        return given

    def choose_reports(
        self, json: bool, junit: Path | None, others: Iterable[Path | None] = ()
    ) -> None:
        self._json |= json
        if junit:
            self._junit = None  # or the refusal would be written there
            # An error may come before the inputs are known, so this goes by what the file holds.
            refuse_other_kind("--junit", junit, "JUnit report", b"<testsuite")
            check_output("--junit", junit, others)
            self._junit = junit

    def log(self, line: str) -> None:
        click.echo(printable(line), err=self._json)

    def progress(self, line_of: Callable[[Progress], str]) -> Callable[[Progress], None]:
        self._display = display = ProgressDisplay(line_of)
        return display.show

    @contextmanager
    def working(self, interrupt: Callable[[], Any]) -> Iterator[None]:
        try:
            with on_interrupt(interrupt, only_first=True):
                yield
        finally:
            if self._display:
                self._display.clear()

    def tell(self, answer: Answer) -> int:
        try:
            if self._junit:
                write_junit(self._junit, answer.suites())
        except WringerxError:
            if not self._json:  # What was found is still shown.
                click.echo("\n".join(answer.lines))
            raise
        click.echo(documents.dumps(answer.document()) if self._json else "\n".join(answer.lines))
        return answer.exit_code

    def fail(self, message: str) -> None:
        so_far = self.cut_short
        if self._junit:
            with suppress(WringerxError):  # The first error is the one to tell.
                write_junit(self._junit, [error_suite(message, so_far)])
        if self._json:
            click.echo(documents.dumps(documents.failure(message, so_far)))
        elif so_far:
            click.echo("\n".join(run_lines(so_far)))
        click.echo(printable(message), err=True)
