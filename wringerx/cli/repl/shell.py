"""The state of one REPL, and how it tells where the device has stopped."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

import click

from wringerx.debugging.debugger import Debugger
from wringerx.debugging.stops import HEADINGS, Position, Stop
from wringerx.debugging.timeline import Mark
from wringerx.debugging.workspace import Evaluation, Workspace
from wringerx.errors import InputError, WringerxError
from wringerx.firmware import Frame
from wringerx.probe.stepping import Watchpoint
from wringerx.report.terminal import frame_text, labelled, printable, violation_details
from wringerx.session.outcome import Violation
from wringerx.textfile import read_text


@dataclass(frozen=True)
class Point:
    """A breakpoint or a watchpoint, as the user gave it."""

    text: str
    addresses: frozenset[int] = frozenset()
    watchpoint: Watchpoint | None = None


@dataclass
class Shell:
    debugger: Debugger
    workspace: Workspace
    marks: dict[str, Mark] = field(default_factory=dict)
    points: dict[int, Point] = field(default_factory=dict)
    exit_code: int = 0  # of the worst that has happened
    is_over: bool = False
    was_interrupted: bool = False  # during this input

    def say(self, lines: Iterable[str]) -> None:
        for line in lines:
            click.echo(printable(line))

    def fail(self, error: WringerxError) -> None:
        """Raises it again if the device is lost."""
        self.report(self.debugger.take_violations(error))
        if self.debugger.is_fatal(error):
            raise error
        self.exit_code = max(self.exit_code, error.exit_code)
        click.echo(labelled("error", str(error).removeprefix("input: "), "red"), err=True)

    def set_points(self, points: dict[int, Point]) -> None:
        self.points = points
        self.debugger.breakpoints = {at for point in points.values() for at in point.addresses}
        self.debugger.watchpoints = {p.watchpoint for p in points.values() if p.watchpoint}

    def show(self, evaluations: Iterable[Evaluation]) -> None:
        for evaluation in evaluations:
            self.say(evaluation.lines)
            if evaluation.stop:
                self.stopped(evaluation.stop)

    def report(self, violations: Iterable[Violation]) -> None:
        for violation in (one for one in violations if not one.accepted):
            self.exit_code = max(self.exit_code, 1)
            click.echo(labelled("violation", violation.name, "red"))
            self.say(f"  {line}" for line in violation_details(violation, has_json=False))

    def stopped(self, stop: Stop, by_instruction: bool = False) -> None:
        self.report(stop.violations)
        if stop.reason == "error":
            self.fail(InputError(stop.message or "the device cannot go on"))
        elif heading := HEADINGS.get(stop.reason):
            details = [*self._points_hit(stop), *filter(None, [stop.message])]
            text = "; ".join(details)
            click.echo(labelled(heading, text, "cyan") if text else click.style(heading, "cyan"))
        self.say(self.where(stop.position, by_instruction))

    def _points_hit(self, stop: Stop) -> Iterator[str]:
        address, kind = stop.access or (-1, "")
        for point in self.points.values():
            watched = point.watchpoint
            if stop.reason == "breakpoint" and stop.position.pc in point.addresses:
                yield point.text
            elif watched and watched.address - 3 <= address < watched.address + watched.size:
                yield f"{kind} of {point.text}{self.value_now(point.text)}"

    def value_now(self, place: str, when: str = "now") -> str:
        with suppress(InputError):  # A local may be out of scope here.
            return f", which is {when} {self.workspace.evaluate(place).lines[0]}"
        return ""

    def where(self, position: Position, by_instruction: bool = False) -> Iterator[str]:
        if not position.is_powered:
            when = f"after {self.debugger.when(position)}" if position.boots else "before boot 1"
            yield f"without power, {when}"
            return
        frame = self.debugger.node.frame_at(position.pc)
        yield f"in {frame_text(frame)}, {self.debugger.when(position)}"
        source = [] if by_instruction else self.source_of(frame)
        if frame.line and frame.line <= len(source):
            yield f"{frame.line:5}  {source[frame.line - 1].rstrip()}"
        elif instruction := self.debugger.node.code.instruction(position.pc):
            yield f"       {instruction.text}"

    def require_power(self) -> None:
        if not self.debugger.position.is_powered:
            raise InputError(
                "the device has no power, so its registers and its stack hold nothing",
                "`,back` goes to its last instruction" if self.debugger.position.boots else None,
            )

    def source_of(self, frame: Frame) -> list[str]:
        """The file's lines, if it is found from the ELF's folder or from the current one."""
        folder, file = self.debugger.node.firmware.path.parent, frame.file or ""
        for path in (folder / file, folder.cwd() / file, folder / PureWindowsPath(file).name):
            with suppress(InputError, OSError):
                if path.is_file():
                    return read_text(path).split("\n")
        return []
