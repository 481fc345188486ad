"""Writes the files that `--trace` and `--html` name."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from wringerx.errors import InputError
from wringerx.outputfiles import check_output, write_or_warn
from wringerx.search.result import Hunt
from wringerx.session.outcome import Outcome
from wringerx.session.playback import Playback
from wringerx.session.recording import Recording, record
from wringerx.session.session import Session
from wringerx.session.traced import Traced, traced_scalars


class TraceFiles:
    """Make it before the run: it refuses what is wrong. A file that cannot be written afterwards is
    a warning, so that what was found is still reported."""

    def __init__(
        self,
        session: Session,
        trace: Path | None,
        trace_variable: Sequence[str],
        html: Path | None,
        replay_file: Path | None = None,
    ) -> None:
        if trace_variable and not trace:
            raise InputError("--trace-variable needs --trace", "add --trace FILE.vcd")
        settings = session.settings
        if session.connection and (trace or html):
            raise InputError("--trace and --html need the simulator", "leave out --target")
        others = [
            replay_file,
            *(script.source.path for script in session.scripts),
            *map(Path, session.copies.files),
            *settings.files,
        ]
        check_output("--trace", trace, others)
        check_output("--html", html, [*others, trace])
        self._session, self._trace, self._html = session, trace, html
        self._scalars = traced_scalars(session.code, trace_variable)

    def write_run(self, outcome: Outcome, playback: Playback | None = None) -> None:
        @cache
        def recording(scalars: tuple[Traced, ...]) -> Recording:
            return _with_warnings(outcome, record(self._session, playback, outcome, scalars))

        def page() -> bytes:
            from wringerx.report.trace.page import run_page

            return run_page(self._session.nodes[0], outcome, recording(()))

        write_or_warn(
            self._trace, outcome.warnings, lambda: _waveform(recording(tuple(self._scalars)))
        )
        write_or_warn(self._html, outcome.warnings, page)

    def write_hunt(self, hunt: Hunt) -> None:
        outcome = hunt.outcome
        playbacks = [finding.playback for finding in hunt.ranked_findings]
        playbacks = playbacks or [Playback(is_hunt=True)]

        def recording(playback: Playback, scalars: Sequence[Traced] = ()) -> Recording:
            return _with_warnings(outcome, record(self._session, playback, None, scalars))

        def page() -> bytes:
            from wringerx.report.trace.page import MOST_SECTIONS, hunt_page

            recordings = list(map(recording, playbacks[:MOST_SECTIONS]))
            return hunt_page(self._session.nodes[0], hunt, recordings)

        write_or_warn(
            self._trace, outcome.warnings, lambda: _waveform(recording(playbacks[0], self._scalars))
        )
        write_or_warn(self._html, outcome.warnings, page)


def _waveform(recording: Recording) -> bytes:
    from wringerx.report.trace.waveform import waveform

    return waveform(recording)


def _with_warnings(outcome: Outcome, recording: Recording) -> Recording:
    outcome.warnings += [text for text in recording.warnings if text not in outcome.warnings]
    return recording
