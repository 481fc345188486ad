"""Turns whatever a command ends with into an exit code, and never into a traceback."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import closing

import click

from wringerx.cli.commands import wringerx
from wringerx.cli.console import Console
from wringerx.errors import BROKEN_PIPE, INTERRUPTED, InputError, TargetError, WringerxError
from wringerx.userfiles import cannot_encode


def run(arguments: Sequence[str] | None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    console = Console(json="--json" in arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _run(arguments, console)
    except OSError as failure:  # Not even the error could be told.
        return BROKEN_PIPE if isinstance(failure, BrokenPipeError) else InputError.exit_code
    finally:
        _flush_or_discard()


def _flush_or_discard() -> None:
    """Or Python would complain while it flushes at exit, and change the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(arguments: list[str], console: Console) -> int:
    try:
        with closing(console), wringerx.make_context("wringerx", arguments, obj=console) as context:
            return int(wringerx.invoke(context))
    except click.exceptions.Exit as ending:
        return ending.exit_code
    except click.exceptions.NoArgsIsHelpError as usage:
        console.fail(usage.format_message())
        return InputError.exit_code
    except click.UsageError as usage:
        command = usage.ctx.command_path if usage.ctx else "wringerx"
        error: WringerxError = InputError(usage.format_message(), f"see `{command} --help`")
    except WringerxError as failure:
        error = failure
    except MemoryError:
        error = TargetError("this computer is out of memory")
    except KeyboardInterrupt as interruption:
        console.fail("; ".join(["interrupted", *getattr(interruption, "__notes__", ())]))
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except UnicodeEncodeError as failure:
        error = cannot_encode(failure)
    except OSError as failure:
        what = f"cannot use {failure.filename}" if failure.filename else "input or output failed"
        error = InputError(f"{what}: {failure.strerror or failure}")
    console.fail(str(error))
    return error.exit_code
