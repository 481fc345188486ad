"""`hunt`: the search of all schedules, with its replay files and traces."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wringerx.errors import INTERRUPTED, InputError
from wringerx.jobs.answer import Answer, answer_of
from wringerx.jobs.caller import Caller
from wringerx.jobs.tracing import Tracing
from wringerx.report.hunt import hunt_document, hunt_lines, progress_line
from wringerx.search.hunt import Hunter
from wringerx.search.result import Hunt
from wringerx.session.saving import check_destination, save_all
from wringerx.session.session import Session
from wringerx.session.settings import Flags


def hunt(caller: Caller, paths: Sequence[Path], flags: Flags) -> Answer:
    tracing = Tracing.take_from(flags)
    scripts, settings = caller.read(paths, flags)
    if settings.target:
        raise InputError(
            "a hunt needs the simulator's snapshots",
            "hunt with --target sim and --save, and then replay that with this target",
        )
    session = Session(
        scripts, replace(settings, like_hardware=False, keep_going=False), is_hunt=True
    )
    if settings.save is not None:
        check_destination(session)
    files = tracing.files_for(session)
    hunter = Hunter(session, caller.progress(progress_line))
    with caller.working(lambda: _interrupt(hunter)):
        found = hunter.run()
    if settings.like_hardware:
        found.outcome.warnings.append(
            "a hunt needs the simulator's own debug resources; `replay --like-hardware` does not"
        )
    if settings.save is not None:
        _save(session, found)
    if files:
        files.write_hunt(found)
    answer = answer_of(found.outcome, settings, hunt_lines(found), lambda: hunt_document(found))
    is_cut_off = found.bound == "interrupt" and not found.outcome.failures
    return replace(answer, exit_code=INTERRUPTED) if is_cut_off else answer


def _interrupt(hunter: Hunter) -> None:
    """Before the search there is nothing to keep."""
    if not hunter.is_searching:
        raise KeyboardInterrupt
    hunter.interrupt()


def _save(session: Session, found: Hunt) -> None:
    findings = found.ranked_findings
    paths = save_all(session, found.outcome, [(f.playback, [f.violation]) for f in findings])
    for finding, path in zip(findings, paths, strict=True):
        finding.saved_as = path
