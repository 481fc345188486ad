"""`wringerx triage`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wringerx.cli.console import Console
from wringerx.errors import InputError
from wringerx.lang.compiler import Script
from wringerx.report.triage import triage_document, triage_lines
from wringerx.session.session import read_scripts
from wringerx.session.settings import Settings
from wringerx.triaging.job import triage
from wringerx.triaging.log import is_log
from wringerx.triaging.request import Request


def run_triage(console: Console, files: Sequence[Path], flags: dict[str, Any]) -> int:
    request, expressions = Request.take_from(flags), flags.pop("expressions")
    if expressions and any(map(is_log, files)):
        raise InputError("-e is for a run, and these are logs", "name scripts instead")

    def read(paths: Sequence[Path], given: dict[str, Any]) -> tuple[list[Script], Settings]:
        scripts, settings = read_scripts(paths, expressions, **given)
        console.json |= settings.json
        return scripts, settings

    result = triage(files, request, flags, read, console.log)
    console.show(lambda: triage_document(result), triage_lines(result))
    return result.exit_code
