"""The commands as functions. They print nothing, and raise only `WringerxError` for bad input."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from click import unstyle

from wringerx.api.keywords import (
    BudgetSettings,
    CampaignSettings,
    ExplainSettings,
    File,
    HuntSettings,
    LoadSettings,
    ProfileSettings,
    ReplaySettings,
    TriageSettings,
    file_name,
    flags_of,
    pairs_of,
)
from wringerx.api.results import Result, result_of
from wringerx.errors import InputError, TargetError
from wringerx.lang.compiler import Script
from wringerx.lang.source import Source
from wringerx.report.documents import run_document
from wringerx.report.hunt import hunt_document, hunt_lines
from wringerx.report.terminal import run_lines
from wringerx.report.trace.files import TraceFiles
from wringerx.search.hunt import Hunter
from wringerx.search.saving import prepare_hunt, wind_up_hunt
from wringerx.session.outcome import Held, Outcome
from wringerx.session.replay import open_replay, read_saved
from wringerx.session.saving import run_and_save
from wringerx.session.session import Session
from wringerx.session.settings import Settings, from_flags, settle

_TEXT = "<text>"


def load(
    *scripts: File,
    text: str | None = None,
    log: Callable[[str], object] | None = None,
    **settings: Unpack[LoadSettings],
) -> Result:
    """Runs the firmware under the script files, and then the Scheme in `text`."""
    flags = flags_of(settings, LoadSettings.__annotations__)
    tracing = _take_tracing(flags)
    parsed, settled = _read(scripts, text, flags)
    if settled.network:
        from wringerx.api.networks import load_network, open_network

        with _holding(open_network(parsed, settled)) as network:
            return _run_result(load_network(network, _logger(log), tracing), settled)
    with _holding(Session(parsed, settled)) as session:
        files = TraceFiles(session, **tracing)
        if session.settings.save is None:
            outcome = session.run(_logger(log))
        else:
            outcome = run_and_save(session, _logger(log))
    files.write_run(outcome)
    return _run_result(outcome, session.settings)


def hunt(*scripts: File, text: str | None = None, **settings: Unpack[HuntSettings]) -> Result:
    """Searches every schedule of power failures for one that breaks the firmware."""
    flags = flags_of(settings, HuntSettings.__annotations__)
    tracing = _take_tracing(flags)
    parsed, settled = _read(scripts, text, flags)
    session = prepare_hunt(parsed, settled)
    files = TraceFiles(session, **tracing)
    found = Hunter(session).run()
    wind_up_hunt(session, found, settled)
    files.write_hunt(found)
    ok = not found.outcome.exit_code(settled.allow_inconclusive)
    return result_of(ok, hunt_document(found), hunt_lines(found))


def budget(*scripts: File, text: str | None = None, **settings: Unpack[BudgetSettings]) -> Result:
    """Finds the least energy in a burst that keeps the firmware progressing."""
    from wringerx.energy.budget.finder import BudgetFinder, take_choices
    from wringerx.report.budget import budget_document, budget_lines

    flags = flags_of(settings, BudgetSettings.__annotations__)
    choices = take_choices(flags)
    finder = BudgetFinder(*_read(scripts, text, flags), choices)
    with _holding(finder.session) as session:
        found = finder.run()
    ok = not found.outcome.exit_code(session.settings.allow_inconclusive)
    return result_of(ok, budget_document(found), budget_lines(found))


def profile(
    *files: File,
    text: str | None = None,
    between: Sequence[tuple[str, str]] = (),
    log: Callable[[str], object] | None = None,
    **settings: Unpack[ProfileSettings],
) -> Result:
    """Measures overheads, and time and energy by function. Each ELF comes after its scripts."""
    from wringerx.energy.profile.profiler import Build, Profiler, read_builds
    from wringerx.report.profile.document import comparison_document
    from wringerx.report.profile.files import check_page, write_page
    from wringerx.report.profile.terminal import comparison_lines

    def read(scripts: Sequence[Path], given: dict[str, Any], is_plain: bool) -> Build:
        return Build(*_read(scripts, None if is_plain else text, given))

    flags = flags_of(settings, ProfileSettings.__annotations__)
    profiler = Profiler(pairs_of("between", between), flags.pop("pin", ()), _logger(log))
    html = Path(flags.pop("html")) if "html" in flags else None
    against = list(map(Path, flags.pop("against", ())))
    builds, plain = read_builds(list(map(_script_path, files)), against, flags, read)
    check_page(html, [*builds, plain])
    comparison = profiler.compare(builds, plain)
    write_page(html, comparison)
    document = comparison_document(comparison)
    return result_of(not comparison.exit_code, document, comparison_lines(comparison))


def explain(*files: File, text: str | None = None, **settings: Unpack[ExplainSettings]) -> Result:
    """Tells how inputs lead to outputs, or to a saved violation. `files` are scripts, or that."""
    from wringerx.api.explaining import answer
    from wringerx.explaining.search import Watcher

    flags = flags_of(settings, ExplainSettings.__annotations__)
    paths = list(map(_script_path, files))
    told = answer(paths, flags, lambda scripts, given: _read(scripts, text, given), Watcher())
    return result_of(not told.exit_code, told.document, told.lines)


def replay(
    file: File,
    /,
    *,
    log: Callable[[str], object] | None = None,
    **settings: Unpack[ReplaySettings],
) -> Result:
    """Brings back a violation that was saved."""
    flags = flags_of(settings, ReplaySettings.__annotations__)
    tracing, path = _take_tracing(flags), Path(file_name("file", file))
    if (content := read_saved(path)).network is not None:
        from wringerx.api.networks import replay_network

        return _run_result(*replay_network(path, content, flags, _logger(log), tracing))
    saved = open_replay(path, content, **flags)
    with _holding(saved.session):
        files = TraceFiles(saved.session, **tracing, replay_file=path)
        outcome = saved.run(_logger(log))
    files.write_run(outcome, saved.playback)
    return _run_result(outcome, saved.session.settings)


def run_campaign(file: File, /, *scripts: File, **settings: Unpack[CampaignSettings]) -> Result:
    """Runs a campaign file or a ready-made campaign, or goes on with it where it stopped."""
    from wringerx.campaign.file import read_campaign
    from wringerx.campaign.runner import Runner
    from wringerx.report.campaign.document import campaign_document, untried_document
    from wringerx.report.campaign.terminal import summary_lines
    from wringerx.report.campaign.verdict import verdict

    flags = flags_of(settings, CampaignSettings.__annotations__)
    campaign = read_campaign(Path(file_name("file", file)))
    campaign = replace(campaign, scripts=(*campaign.scripts, *map(_script_path, scripts)))
    db, restart = Path(flags.pop("db", campaign.db)), flags.pop("restart", False)
    runner = Runner(campaign, flags)
    summary, is_lenient = runner.run(db, restart), runner.settings.allow_inconclusive
    if isinstance(summary, Outcome):
        ok = not summary.exit_code(is_lenient)
        return result_of(ok, untried_document(summary), run_lines(summary))
    word = verdict(summary).word
    return result_of(
        word != "failed" and (word != "inconclusive" or is_lenient),
        campaign_document(summary) | {"db": str(db)},
        summary_lines(summary, str(db)),
    )


def triage(
    *files: File,
    text: str | None = None,
    log: Callable[[str], object] | None = None,
    **settings: Unpack[TriageSettings],
) -> Result:
    """Learns a baseline, records a log, or says whether a failure is the software's."""
    from wringerx.report.triage import triage_document, triage_lines
    from wringerx.triaging import job
    from wringerx.triaging.request import Request

    flags = flags_of(settings, TriageSettings.__annotations__)
    request, paths = Request.take_from(flags), list(map(_script_path, files))
    found = job.triage(
        paths, request, flags, lambda own, given: _read(own, text, given), _logger(log)
    )
    return result_of(not found.exit_code, triage_document(found), triage_lines(found))


@contextmanager
def _holding(session: Held) -> Iterator[Held]:
    """Lets a real device go afterwards. If it fails, what it has shown goes with the error."""
    try:
        yield session
    except TargetError as error:
        if session.cut_short:
            error.add_note(unstyle("\n".join(run_lines(session.cut_short))))
        raise
    finally:
        session.close()


def _script_path(script: File) -> Path:
    name = file_name("scripts", script)
    if (
        isinstance(script, str)
        and name.lstrip().startswith(("(", ";"))
        and not os.path.exists(name)
    ):
        raise InputError("a script is named by its path", "give Scheme itself as `text=`")
    return Path(name)


def _read(
    paths: Sequence[File], text: str | None, flags: dict[str, Any]
) -> tuple[list[Script], Settings]:
    sources = [Source.read(_script_path(path)) for path in paths]
    if text is not None:
        if not isinstance(text, str):
            raise InputError(f"`text` must be a string of Scheme, not {text!r}")
        # With a path it counts as a script, and not as a flag, in messages and replay files.
        sources.append(Source(_TEXT, text, Path(_TEXT)))
    scripts = [Script.parse(source) for source in sources]
    return scripts, settle([form for one in scripts for form in one.forms], from_flags(flags))


def _take_tracing(flags: dict[str, Any]) -> dict[str, Any]:
    files = {name: Path(flags.pop(name)) if name in flags else None for name in ("trace", "html")}
    return {**files, "trace_variable": flags.pop("trace_variable", ())}


def _logger(log: Callable[[str], object] | None) -> Callable[[str], None]:
    def write(line: str) -> None:
        if log:
            log(line)

    return write


def _run_result(outcome: Outcome, settings: Settings) -> Result:
    ok = not outcome.exit_code(settings.allow_inconclusive)
    return result_of(ok, run_document(outcome), run_lines(outcome))
