"""One `wringerx triage`: gets the logs, from files or from runs, and learns from them or judges."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from wringerx.errors import INCONCLUSIVE, InputError, TargetError
from wringerx.firmware import Firmware
from wringerx.hardware.connection import Connection
from wringerx.lang.compiler import Script
from wringerx.lang.source import Source
from wringerx.session.playback import Playback
from wringerx.session.replay import is_replay, open_replay
from wringerx.session.session import Session
from wringerx.session.settings import Settings
from wringerx.spelling import listing, phrase
from wringerx.triaging import baseline as baselines
from wringerx.triaging.baseline import Baseline
from wringerx.triaging.log import Image, Log, is_log, read_log, write_log
from wringerx.triaging.recording import Recorder
from wringerx.triaging.repetition import FAILURES
from wringerx.triaging.request import Request
from wringerx.triaging.verdict import Verdict, judge

PATIENCE = 10  # times the longest healthy run, as in a campaign

_LEAST_PATIENCE = 10_000  # cycles
_FEW_RUNS = 10

ScriptReader = Callable[[Sequence[Path], dict[str, Any]], tuple[list[Script], Settings]]


@dataclass
class Triaged:
    """With no `log` it has learnt. With no `verdict` it has only recorded."""

    request: Request
    baseline: Baseline | None = None
    log: Log | None = None
    verdict: Verdict | None = None
    warnings: list[str] = field(default_factory=list)
    allows_inconclusive: bool = False
    has_doubts: bool = False  # of the run that is judged, such as a check that never ran

    @property
    def is_conclusive(self) -> bool:
        if self.verdict and self.verdict.cause:
            return self.verdict.cause != "undecided"
        if self.log is None or self.log.ending.kind in FAILURES:
            return True
        return self.log.ending.kind != "cut" and not self.has_doubts

    @property
    def exit_code(self) -> int:
        if not self.is_conclusive:
            return 0 if self.allows_inconclusive else INCONCLUSIVE
        if self.verdict:
            return int(self.verdict.cause is not None)
        return int(self.log is not None and self.log.ending.kind in FAILURES)


def triage(
    files: Sequence[Path],
    request: Request,
    flags: dict[str, Any],
    read: ScriptReader,
    show: Callable[[str], None],
) -> Triaged:
    """`files` are logs, or else scripts, perhaps with a replay file."""
    result = Triaged(request)
    if request.baseline:
        result.baseline = baselines.read_baseline(request.baseline)
    if any(map(is_log, files)):
        _from_files(result, files, flags)
    else:
        session, playback = _open(files, flags, read)
        with closing(session):
            result.allows_inconclusive = session.settings.allow_inconclusive
            _Runs(result, session, playback, show).carry_out()
    result.warnings = list(dict.fromkeys([*result.warnings, *_caveats(result)]))
    return result


def _from_files(result: Triaged, files: Sequence[Path], flags: dict[str, Any]) -> None:
    request = result.request
    result.allows_inconclusive = bool(flags.get("allow_inconclusive"))
    request.refuse_those_of_runs(flags)
    logs = ((str(path), read_log(path)) for path in files)
    if request.learn:
        _learn(result, logs)
    else:
        if len(set(map(os.path.realpath, files))) < len(files):
            raise InputError("a log is named twice", "a repetition is another run's log")
        _judge(result, list(logs))
    if elf := flags.get("elf"):
        assert result.baseline
        name = str(request.baseline or files[0])
        baselines.require_same_image(result.baseline, name, _image(Firmware.load(elf)), str(elf))


def _learn(result: Triaged, logs: Iterator[tuple[str, Log]]) -> None:
    assert result.request.learn
    cut: list[str] = []

    def noting_cuts() -> Iterator[tuple[str, Log]]:
        for name, log in logs:
            cut.extend([name] * (log.ending.kind == "cut"))
            yield name, log

    result.baseline = baselines.learn(noting_cuts())
    if cut:
        result.warnings.append(
            f"{phrase(cut, most=2)} ended early: what would have followed is not learnt, and a "
            "failure there is not seen"
        )
    baselines.write_baseline(result.request.learn, result.baseline)


def _judge(result: Triaged, logs: Sequence[tuple[str, Log]]) -> None:
    request, baseline = result.request, result.baseline
    assert baseline
    for name, log in logs:
        baselines.require_fit(baseline, str(request.baseline), log, name)
    result.log, *repeats = (log for _, log in logs)
    whole = [log for log in repeats if log.ending.kind != "cut"]
    result.warnings += ["a repetition was cut short, and is left out"] * (whole != repeats)
    result.warnings += result.log.warnings
    result.verdict = judge(result.log, baseline, whole, request.failed, request.alpha)


def _image(firmware: Firmware) -> Image:
    return Image(firmware.path.name, firmware.sha256)


def _open(
    files: Sequence[Path], flags: dict[str, Any], read: ScriptReader
) -> tuple[Session, Playback | None]:
    saved = [path for path in files if is_replay(path)]
    if not saved:
        return Session(*read(files, flags)), None
    if len(saved) > 1:
        raise InputError("`triage` takes one replay file")
    replay = open_replay(saved[0], **flags)
    more, _ = read([path for path in files if path not in saved], flags)
    replay.session.close()
    return _with_scripts(replay.session, more, None), replay.playback


def _with_scripts(
    session: Session, more: Sequence[Script], connection: Connection | None
) -> Session:
    """They come first, so that an argument which they change is logged as the function gets it."""
    copies = replace(session.copies, is_sealed=False)
    return session.with_scripts([*more, *session.scripts], copies, connection)


class _Runs:
    def __init__(
        self,
        result: Triaged,
        session: Session,
        playback: Playback | None,
        show: Callable[[str], None],
    ) -> None:
        self._result, self._request = result, result.request
        self._session, self._playback, self._show = session, playback, show

    def carry_out(self) -> None:
        request, session = self._request, self._session
        if request.learn:
            count = request.runs or (_FEW_RUNS if session.connection else 100)
            seeds = ((session.settings.seed + n) % 2**64 for n in range(count))
            _learn(self._result, ((f"the run with seed {s}", self._run(session, s)) for s in seeds))
            return
        if baseline := self._result.baseline:
            firmware = session.code.firmware
            name = str(request.baseline)
            baselines.require_same_image(baseline, name, _image(firmware), str(firmware.path))
            session.settings = _with_patience(session.settings, baseline)
        once = [Script.parse(Source.read(path)) for path in request.once]
        first = _with_scripts(session, once, session.connection) if once else session
        log = self._result.log = self._run(first, path=request.record)
        session.has_started = True
        if baseline:
            repeats = [("a repetition", self._run(session)) for _ in range(request.repeat)]
            _judge(self._result, [("this run", log), *repeats])
        if request.repeat and not session.connection and not once:
            self._result.warnings.append(
                "the simulator repeats the scripts' faults too; give a transient one with --once"
            )

    def _run(self, session: Session, seed: int | None = None, path: Path | None = None) -> Log:
        # To test all of a FRAM takes longer than most runs, and `--learn` makes many.
        recorder = Recorder(session, not self._request.read_only, tests_nv=not self._request.learn)
        try:
            outcome = session.run(self._show, seed, self._playback, recorder.attach)
        except (TargetError, KeyboardInterrupt):
            if path and session.cut_short:
                write_log(path, recorder.conclude(session.cut_short))
            raise
        log = recorder.conclude(outcome)
        if self._result.log is None:
            self._result.has_doubts = bool(outcome.doubts)
        if path:
            write_log(path, log)
        # A hook that this run has not come to is no news.
        notes = (*outcome.doubts, *outcome.warnings)
        self._result.warnings += (
            note for note in notes if "never fired" not in note or note in outcome.doubts
        )
        return log


def _with_patience(settings: Settings, baseline: Baseline) -> Settings:
    if not settings.until or baseline.cycles is None or settings.max_cycles != Settings.max_cycles:
        return settings
    return replace(settings, max_cycles=max(PATIENCE * baseline.cycles, _LEAST_PATIENCE))


def _caveats(result: Triaged) -> Iterator[str]:
    baseline, log = result.baseline, result.log
    if baseline and baseline.runs < _FEW_RUNS:
        yield f"the baseline has fewer than {_FEW_RUNS} runs, so the normal may look unusual"
    if baseline and not log:
        called = {site.partition("@")[0] for site in baseline.sites}
        if idle := [name for name in baseline.hooks if name not in called]:
            yield f"no healthy run has called {listing(idle, 'or')}"
    if baseline and log and (baseline.target == "sim") != (log.target == "sim"):
        yield "only one of the baseline and the log is from the simulator, so times may differ"
    if log and log.unlogged_handlers:
        names = listing(log.unlogged_handlers, "or")
        yield f"no handler of {names} is logged, so a race with it is not seen"
    if log and log.ending.kind == "cut":
        yield "the log ends early: at its limit of calls, at a `halt!`, or with a lost device"
