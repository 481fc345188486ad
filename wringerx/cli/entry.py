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


def run(arguments: Sequence[str] | None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    console = Console(json="--json" in arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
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
        # Or Python would complain again while it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    console.fail(str(error))
    return error.exit_code
