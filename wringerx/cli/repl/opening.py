"""Opens a REPL on a session or on a saved violation, for a terminal or for a pipe."""

import io
import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TextIO

import click

from wringerx.cli.leaving import holding
from wringerx.cli.repl.interpreter import execute, is_unfinished
from wringerx.cli.repl.moving import START
from wringerx.cli.repl.networking import NetworkShell
from wringerx.cli.repl.shell import Shell
from wringerx.debugging.debugger import Debugger
from wringerx.debugging.workspace import Workspace
from wringerx.errors import INCONCLUSIVE, InputError, WringerxError
from wringerx.lang.compiler import Script
from wringerx.network.debugging import NetworkDebugger
from wringerx.network.network import Network
from wringerx.network.wording import named
from wringerx.report.terminal import chip_line, labelled, printable
from wringerx.session.playback import Playback
from wringerx.session.replay import Replay
from wringerx.session.session import Session
from wringerx.session.settings import Settings
from wringerx.textfile import MAX_TEXT_BYTES

_REPORTS = ("json", "junit")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|;.*')


def refuse_reports(flags: Mapping[str, object]) -> None:
    if given := next((name for name in _REPORTS if flags.get(name)), None):
        raise InputError(f"the REPL writes no report, so it takes no --{given}")


def run_repl(session: Session) -> int:
    with _opened(session, None) as shell:
        stop = shell.debugger.first_stop
        if _is_at_terminal() or stop.reason != "step":
            shell.stopped(stop)
        return _serve(shell)


def run_network_repl(scripts: Sequence[Script], settings: Settings) -> int:
    network = Network(scripts, settings, may_reach_devices=False, is_read=True)
    if _is_at_terminal():
        click.echo(
            printable(f"{network.layout.path}: {named(network.layout.sites)}; seed {settings.seed}")
        )
        click.echo("Type Scheme, or a command such as ,node or ,wait. ,help lists them.")
    for warning in network.warnings():
        click.echo(labelled("warning", warning, "yellow"))
    debugger = NetworkDebugger(network, lambda line: click.echo(printable(line)))
    shell = NetworkShell(debugger.chosen, Workspace(debugger.chosen), network=debugger)
    stop = debugger.chosen.boot()
    if _is_at_terminal() or stop.reason != "step":
        shell.stopped(stop)
    return _serve(shell)


def run_replay(saved: Replay) -> int:
    with _opened(saved.session, saved.playback) as shell:
        stop = shell.debugger.first_stop
        if stop.reason == "step":
            last = max((cycle for _, cycle in saved.expected.values()), default=0)
            stop = shell.debugger.resume(last + saved.session.settings.max_cycles)
        shell.stopped(stop)
        if shell.exit_code == 0:
            shell.say(["warning: the saved violation has not come back so far"])
        _mark(shell, "violation")
        return _serve(shell)


def _mark(shell: Shell, name: str) -> None:
    if not shell.debugger.is_real:
        shell.marks[name] = shell.debugger.timeline.mark()


@contextmanager
def _opened(session: Session, playback: Playback | None) -> Iterator[Shell]:
    with holding(session):
        shell = _open(session, playback)
        try:
            yield shell
        except WringerxError as error:
            shell.report(shell.debugger.take_violations(error))
            raise


def _is_at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def _open(session: Session, playback: Playback | None) -> Shell:
    if _is_at_terminal():
        name, chip = session.code.firmware.path, chip_line(session.code.chip)
        click.echo(printable(f"{name} on {chip}; seed {session.settings.seed}"))
        if real := session.connection:
            click.echo(printable(f"through {real.name}; power failures by {real.power}"))
        click.echo(
            "Type Scheme, or a command such as ,continue. ,help lists them and ,quit leaves."
        )
    for warning in session.warnings():
        click.echo(labelled("warning", warning, "yellow"))
    debugger = Debugger(session, playback, lambda line: click.echo(printable(line)))
    _mark(shell := Shell(debugger, Workspace(debugger)), START)
    return shell


def _serve(shell: Shell) -> int:
    if _is_at_terminal():
        from wringerx.cli.repl.terminal import converse

        converse(shell)
        return 0
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    for text in _inputs(sys.stdin or io.StringIO()):
        execute(shell, text)
        if shell.was_interrupted:
            raise KeyboardInterrupt
        if shell.is_over:
            break
    settings = shell.debugger.session.settings
    if shell.debugger.doubts and not (shell.exit_code or settings.allow_inconclusive):
        click.echo(labelled("inconclusive", "; ".join(shell.debugger.doubts), "yellow"))
        return INCONCLUSIVE
    return shell.exit_code


def _inputs(stream: TextIO) -> Iterator[str]:
    text, depth = "", 0.0
    while line := stream.readline(MAX_TEXT_BYTES + 1):
        # Only a line that closes all that is open can finish a form, so a long one is read once.
        depth += _opened_by(line)
        could_finish = not text or (depth <= 0 and any(mark in line for mark in ')]"|'))
        text += line
        if len(text) > MAX_TEXT_BYTES:
            raise InputError(f"an input is longer than the limit of {MAX_TEXT_BYTES >> 20} MiB")
        if could_finish and not is_unfinished(text):
            yield text
            text, depth = "", 0
    if text:
        yield text


def _opened_by(line: str) -> float:
    """The parentheses that it adds. Where a string or a comment may go on, any may be closed."""
    code = _STRING_OR_COMMENT.sub("", line)
    if '"' in code or "|" in line or "#;" in line:
        return -math.inf
    return sum(map(code.count, "([")) - sum(map(code.count, ")]"))
