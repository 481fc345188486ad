"""`triage`."""

from collections.abc import Sequence
from pathlib import Path

from wringerx.errors import InputError
from wringerx.jobs.answer import Answer
from wringerx.jobs.caller import Caller
from wringerx.report.triage import triage_document, triage_lines, triage_suite
from wringerx.session.settings import Flags
from wringerx.triaging import job
from wringerx.triaging.log import is_log
from wringerx.triaging.request import Request


def triage(caller: Caller, paths: Sequence[Path], flags: Flags) -> Answer:
    request = Request.take_from(flags)
    if caller.typed and any(map(is_log, paths)):
        raise InputError(
            f"{caller.typed.name} is for a run, and these are logs", "name scripts instead"
        )
    found = job.triage(paths, request, flags, caller.read, caller.log)
    return Answer(
        found.exit_code,
        triage_lines(found),
        lambda: triage_document(found),
        lambda: [triage_suite(found)],
    )
