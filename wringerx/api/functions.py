"""The commands as functions. They print nothing, and raise only `WringerxError` for bad input."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar, Unpack

from click import unstyle

from wringerx.api.keywords import (
    BudgetSettings,
    CampaignSettings,
    ExplainSettings,
    File,
    HuntSettings,
    LoadSettings,
    Log,
    ProfileSettings,
    ReplaySettings,
    TriageSettings,
    file_name,
    flags_of,
    pairs_of,
)
from wringerx.api.results import Result, result_of
from wringerx.errors import InputError, TargetError
from wringerx.jobs.answer import Answer
from wringerx.jobs.caller import Caller
from wringerx.lang.source import Source
from wringerx.report.terminal import run_lines
from wringerx.session.settings import Flags

Named = TypeVar("Named", Path, list[Path])

_TEXT = "<text>"


def load(
    *scripts: File,
    text: str | None = None,
    log: Log | None = None,
    **settings: Unpack[LoadSettings],
) -> Result:
    """Runs the firmware under the script files, and then the Scheme in `text`."""
    from wringerx.jobs import load as job

    return _call(job.load, _paths(scripts), flags_of(settings, LoadSettings), text, log)


def hunt(*scripts: File, text: str | None = None, **settings: Unpack[HuntSettings]) -> Result:
    """Searches every schedule of power failures for one that breaks the firmware."""
    from wringerx.jobs import hunt as job

    return _call(job.hunt, _paths(scripts), flags_of(settings, HuntSettings), text)


def budget(*scripts: File, text: str | None = None, **settings: Unpack[BudgetSettings]) -> Result:
    """Finds the least energy in a burst that keeps the firmware progressing."""
    from wringerx.jobs import budget as job

    return _call(job.budget, _paths(scripts), flags_of(settings, BudgetSettings), text)


def profile(
    *files: File,
    text: str | None = None,
    between: Sequence[tuple[str, str]] = (),
    log: Log | None = None,
    **settings: Unpack[ProfileSettings],
) -> Result:
    """Measures overheads, and time and energy by function. Each ELF comes after its scripts."""
    from wringerx.jobs import profile as job

    flags = flags_of(settings, ProfileSettings) | {"between": pairs_of("between", between)}
    return _call(job.profile, _paths(files), flags, text, log)


def explain(*files: File, text: str | None = None, **settings: Unpack[ExplainSettings]) -> Result:
    """Tells how inputs lead to outputs, or to a saved violation. `files` are scripts, or that."""
    from wringerx.jobs import explain as job

    return _call(job.explain, _paths(files), flags_of(settings, ExplainSettings), text)


def triage(
    *files: File,
    text: str | None = None,
    log: Log | None = None,
    **settings: Unpack[TriageSettings],
) -> Result:
    """Learns a baseline, records a log, or says whether a failure is the software's."""
    from wringerx.jobs import triage as job

    return _call(job.triage, _paths(files), flags_of(settings, TriageSettings), text, log)


def replay(file: File, /, *, log: Log | None = None, **settings: Unpack[ReplaySettings]) -> Result:
    """Brings back a violation that was saved, or a fault of a campaign."""
    from wringerx.jobs import replay as job

    path = Path(file_name("file", file))
    return _call(job.replay, path, flags_of(settings, ReplaySettings), None, log)


def run_campaign(
    file: File, /, *scripts: File, text: str | None = None, **settings: Unpack[CampaignSettings]
) -> Result:
    """Runs a campaign file or a ready-made campaign, or goes on with it where it stopped."""
    from wringerx.jobs import campaign as job

    flags = flags_of(settings, CampaignSettings) | {"scripts": _paths(scripts)}
    return _call(job.run, Path(file_name("file", file)), flags, text)


class _Program(Caller):
    def __init__(self, text: str | None, log: Log | None) -> None:
        super().__init__()
        if not isinstance(text, str | None):
            raise InputError(f"`text` must be a string of Scheme, not {text!r}")
        if log is not None and not callable(log):
            raise InputError(
                f"`log` must be a function that takes a line, not {log!r}", "write `log=print`"
            )
        # With a path it counts as a script, and not as a flag, in messages and replay files.
        self.typed = None if text is None else Source(_TEXT, text, Path(_TEXT))
        self._log = log

    def log(self, line: str) -> None:
        if self._log is not None:
            self._log(line)


def _call(
    job: Callable[[Caller, Named, Flags], Answer],
    files: Named,
    flags: Flags,
    text: str | None,
    log: Log | None = None,
) -> Result:
    with closing(_Program(text, log)) as caller:
        try:
            return result_of(job(caller, files, flags))
        except TargetError as error:
            if so_far := caller.cut_short:
                error.add_note(unstyle("\n".join(run_lines(so_far))))
            raise


def _paths(scripts: Sequence[File]) -> list[Path]:
    return list(map(_script_path, scripts))


def _script_path(script: File) -> Path:
    name = file_name("scripts", script)
    if (
        isinstance(script, str)
        and name.lstrip().startswith(("(", ";"))
        and not os.path.exists(name)
    ):
        raise InputError("a script is named by its path", "give Scheme itself as `text=`")
    return Path(name)
