"""Searches the schedules of power failures breadth first, and gives the verdict."""

import time
from collections import Counter
from collections.abc import Callable
from itertools import count

from wringerx.errors import InputError, TargetError
from wringerx.lang.values import display
from wringerx.native import lib
from wringerx.search import caveats
from wringerx.search.diagnosis import unwritten_reads
from wringerx.search.graph import Graph
from wringerx.search.leads import Leads
from wringerx.search.openness import open_by
from wringerx.search.result import Bound, Finding, Hunt, Progress
from wringerx.search.scratch import Scratch
from wringerx.session.device import nv_hint
from wringerx.session.holding import FOR_MORE_CHARGES, ONE_CHARGE, lasts_on_one_charge
from wringerx.session.missed_triggers import lost_returns, replaced_handlers
from wringerx.session.outcome import Outcome
from wringerx.session.playback import Playback
from wringerx.session.run import never_fired
from wringerx.session.session import Session, device_warnings

GRACE = 3.0  # seconds after a timeout or an interrupt, for what has been found

_OVERDUE = 10  # times the steady run
_LEAST_ALLOWANCE = 10_000  # cycles, since recovery can be longer than a very short run
_TO_CLOSE_A_WINDOW = 200_000_000  # instructions, once the first finding is made
_MOST_GUESSES = 8  # of what is scratch


class _ForgotTooMuchError(Exception):
    """The search took memory for dead that a run has then read."""


class Hunter:
    def __init__(self, session: Session, show: Callable[[Progress], None] = lambda _: None) -> None:
        _refuse_futile(session)
        self._session, self._settings, self._show = session, session.settings, show
        self._bound: Bound | None = None
        self._depth = self._settings.depth  # of the present search
        self._started = self._deadline = float("inf")
        self.is_searching = False  # the run on steady power is over

    def interrupt(self) -> None:
        """Safe in a signal handler. The search ends soon, with what it has."""
        self._bound = "interrupt"
        self._deadline = min(self._deadline, time.monotonic())

    def run(self) -> Hunt:
        session = self._session
        steady = session.run(playback=Playback(is_hunt=True))
        hunt = Hunt(steady, steady.stop == "finished", instructions=steady.instructions)
        if self._settings.fail_every:
            steady.warnings.append("`fail-every` is ignored, since the hunt tries every failure")
        hunt.findings = [Finding(v, Playback(is_hunt=True), 0, []) for v in steady.violations]
        if steady.failures:
            hunt.verdict = "violated"
            return hunt
        if steady.stop != "finished":
            steady.doubts.append("the run on steady power does not finish, so no failure was tried")
            return hunt
        if lasts_on_one_charge(steady):
            steady.doubts.append(f"{ONE_CHARGE}, so no failure was tried; {FOR_MORE_CHARGES}")
            return hunt
        allowance = max(_OVERDUE * steady.cycles, _LEAST_ALLOWANCE)
        playback = Playback((), allowance, tuple(steady.result), is_hunt=True)
        self._started, self.is_searching = time.monotonic(), True
        self._deadline = min(self._deadline, self._started + self._settings.timeout)
        self._search_and_conclude(hunt, playback, allowance)
        return hunt

    def _search_and_conclude(self, hunt: Hunt, playback: Playback, allowance: int) -> None:
        session, settings, scratch = self._session, self._settings, Scratch()
        if session.hold is not None:
            scratch = Scratch.guess(session.code)
            # To find the states of two fades can take far longer than to judge those of one.
            self._depth = settings.depth if settings.all and settings.depth else 1
        for guess in count(1):
            with Graph(session, allowance, scratch) as self._graph:
                self._leads = Leads(session, self._graph, playback, self._is_late)
                try:
                    covered, hunt.bound, is_closed = self._search()
                except _ForgotTooMuchError:
                    scratch = self._graph.true_scratch() if guess < _MOST_GUESSES else Scratch()
                    continue
                hunt.covered = max(hunt.covered, covered)
                if is_closed or hunt.bound or self._leads.failing or self._depth == settings.depth:
                    hunt.seconds = time.monotonic() - self._started
                    self._conclude(hunt, is_closed)
                    return
                hunt.states, self._depth = self._graph.progress().settled, settings.depth

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline + GRACE

    def _search(self) -> tuple[int, Bound | None, bool]:
        """The depth that it covers in full, what stops it there, and whether that covers all."""
        graph, covered, is_whole = self._graph, 0, True
        while self._settle_depth():
            now = graph.progress()
            if not now.is_steady:
                raise TargetError("the search could not repeat the run on steady power")
            covered = now.depth if is_whole else covered
            is_whole = not now.is_full
            if now.states == now.depth_end:
                return covered, None if is_whole else "memory", is_whole
            if covered < now.depth and self._is_last_depth():
                return covered, "memory", False
            if self._is_last_depth():
                return covered, "depth" if now.depth == self._settings.depth else None, False
            graph.go_deeper()
        has_gap = covered < graph.progress().depth - 1
        return covered, self._bound or ("memory" if has_gap else None), False

    def _is_last_depth(self) -> bool:
        settings = self._settings
        goes_on = settings.all and settings.depth
        return self._graph.progress().depth == self._depth or bool(
            self._leads.failing and not goes_on
        )

    def _settle_depth(self) -> bool:
        """False if it stops short."""
        graph, failing, enough = self._graph, self._leads.failing, None
        while graph.run_round(self._is_last_depth(), self._tick):
            if graph.progress().forgot_too_much:
                raise _ForgotTooMuchError
            while self._leads.follow_next():
                self._tick()
            self._tick()
            now = graph.progress()
            if now.is_cancelled:
                self._bound = self._bound or "memory"
                return False
            if failing and not self._settings.all and now.settled < now.depth_end:
                enough = enough or now.instructions + _TO_CLOSE_A_WINDOW
                if graph.cause(failing[0]).is_closed or now.instructions > enough:
                    return False
        return True

    def _tick(self) -> None:
        clock, now = time.monotonic(), self._graph.progress()
        if clock > self._deadline:
            self._bound = self._bound or "timeout"
        if self._bound:
            self._graph.cancel()
        settled, waiting = now.settled - now.depth_start, now.depth_end - now.depth_start
        found, seconds = len(self._leads.failing), clock - self._started
        self._show(Progress(now.depth, settled, waiting, now.states, found, seconds))

    def _conclude(self, hunt: Hunt, is_closed: bool) -> None:
        session, outcome, now = self._session, hunt.outcome, self._graph.progress()
        hunt.states = max(hunt.states, now.settled)
        hunt.instructions, hunt.memory = now.instructions, now.memory
        hunt.has_forgotten_stack = bool(self._graph.scratch.stack)
        hunt.first_point = max(hunt.first_point, now.first_point)
        hunt.findings += self._leads.findings({violation.id for violation in outcome.violations})
        hunt.has_all_points = self._settings.all and hunt.covered >= now.depth
        hunt.unwritten_reads = unwritten_reads(self._graph.nodes)
        outcome.violations = [finding.violation for finding in hunt.findings]
        outcome.doubts += self._leads.doubts()
        nodes = self._graph.nodes
        missed = [*lost_returns(nodes), *replaced_handlers(nodes, self._session.program.module)]
        outcome.doubts += [text for text in missed if text not in outcome.doubts]
        self._gather_warnings(outcome)
        if endings := hunt.accepted_endings:
            outcome.has_blind_spot = True
            hunt.covered = min(hunt.covered, *(len(finding.strikes) for finding in endings))
        if outcome.failures:
            hunt.verdict, outcome.stop = "violated", "violation"
            outcome.has_blind_spot |= self._settings.all and not hunt.has_all_points
        else:
            if endings and hunt.bound is None:
                hunt.bound = "accepted"
            outcome.doubts += caveats.doubts(session, hunt, self._settings.timeout)
            is_proof = is_closed and not endings and not outcome.doubts
            hunt.verdict = "exhausted" if is_proof else "bounded"
            hunt.assumptions = list(caveats.assumptions(session, hunt))
            hunt.open_by = [] if is_closed else open_by(session, self._graph)
            if now.is_steady:  # else the search has not seen even that run's triggers
                self._judge_handlers(outcome)
            outcome.warnings += session.unused_acceptances(outcome) if is_closed else ()
        outcome.warnings += caveats.warnings(session, hunt)

    def _gather_warnings(self, outcome: Outcome) -> None:
        """Those of the script and of the devices, in any of the runs."""
        program = self._session.program
        for note in self._graph.notes():
            if note.kind == lib.WX_REPORT_WARNING:
                name = display(program.module.texts.atom(note.name))
                text = f"{program.bytecode.origin(note.offset).span}: {name}"
                outcome.warnings += [text] * (text not in outcome.warnings)
        for text in device_warnings(self._graph.nodes):
            kind = text.partition(":")[0].partition(",")[0]
            outcome.warnings = [old for old in outcome.warnings if not old.startswith(kind)]
            outcome.warnings.append(text)

    def _judge_handlers(self, outcome: Outcome) -> None:
        """A trigger need fire in only one of the runs."""
        handlers = self._graph.handlers()
        unfired = Counter(handler.rule for handler in handlers if not handler.has_fired)
        fired = {handler.rule for handler in handlers if handler.has_fired}
        for rule, number in unfired.items():
            never_fired(outcome, self._session.program.module.rules[rule], number, rule in fired)


def _refuse_futile(session: Session) -> None:
    if not session.settings.until and not session.program.uses_of("finish!"):
        hint = (
            "name the function where a run is done with --until, or give a time, as --until "
            "'(after (ms 100))'"
        )
        raise InputError("a hunt needs an end point", hint)
    chip = session.code.chip
    if not chip.nv:
        raise InputError(
            f"{chip.name} has no non-volatile memory, so every boot would be like the first",
            nv_hint(session.code),
        )
