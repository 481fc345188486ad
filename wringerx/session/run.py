"""Runs a loaded program on its node to the end, and judges how it ended."""

import time
from collections.abc import Callable, Container

from wringerx.firmware import Frame
from wringerx.lang.compiler import Program
from wringerx.lang.module import Role, Rule
from wringerx.native import lib
from wringerx.probe.events import Hits, Repeats, Report, Stopped, decoding
from wringerx.session import endings, supplies
from wringerx.session.listener import Listener
from wringerx.session.missed_triggers import missed_by
from wringerx.session.node import Node
from wringerx.session.outcome import Outcome, Violation
from wringerx.session.playback import Playback, Player
from wringerx.session.results import named_outputs, result_differences
from wringerx.session.settings import Settings
from wringerx.session.waiting import as_stuck, find_wait, waits_for_voltage
from wringerx.supply.numbers import LARGEST_COUNT

CUT_SHORT = "the run was cut short"
_STUCK = (lib.WX_STOPPED_IDLE, lib.WX_STOPPED_REPEATING)
_WRONG = "wrong-result"
_RECENTLY = 2000  # cycles
_MANY_BOOTS = 100
_LONGEST_LOOK = 2_000_000  # cycles, of stepping


class Run(Listener):
    def __init__(
        self,
        node: Node,
        program: Program,
        settings: Settings,
        outcome: Outcome,
        accepted: Container[str],
        log: Callable[[str], None],
        playback: Playback,
    ) -> None:
        super().__init__(node, program, settings, outcome, accepted, log)
        self._playback, self.player = playback, Player(node, playback)
        # A hunt with no `until` has seen the script end its steady run.
        self._goal = settings.until or ("finish!" if playback.allowance else None)
        self.hangs = hang_policy(program)
        self._has_told_wait = False

    def to_end(self) -> None:
        settings, hangs = self._settings, self.hangs
        limit, excused = self._next_limit(0), 0
        if settings.time_limit and not self.node.is_simulated:
            self.deadline = time.monotonic() + settings.time_limit
        while True:
            event = self.until_stop(limit, hangs)
            if self.is_out_of_time(event):
                break
            # A device may sleep for long until its brown-out, and that is no sign of a hang.
            faded = self.node.faded_cycles if self._playback.allowance else 0
            if event.reason == lib.WX_STOPPED_HALT and self.player.waiting:
                limit, excused = self._next_limit(event.cycles), faded
            elif event.reason == lib.WX_STOPPED_LIMIT and faded > excused:
                limit, excused = limit + faded - excused, faded
            elif _starves(event) and not self._goal:
                hangs = lib.WX_HANGS_IGNORED
                self._warn(supplies.why_it_ended(self.node, event))
            elif event.reason in _STUCK and not self._goal:
                # With no end to reach it is no hang, and the script's timers may have more to do.
                hangs = lib.WX_HANGS_IGNORED
                if wait := endings.awaited(self.node, event):
                    self._blind_spot(wait)
                    self._has_told_wait = True
            elif event.reason != lib.WX_STOPPED_VIOLATION or (
                self.outcome.failures and not settings.keep_going
            ):
                break
        self.conclude(event)

    def is_out_of_time(self, stop: Stopped) -> bool:
        is_late = self.deadline is not None and time.monotonic() >= self.deadline
        return is_late and stop.reason == lib.WX_STOPPED_HALT

    def _next_limit(self, now: int) -> int:
        self.player.queue_batch()
        allowance = self._playback.allowance
        if allowance is None:
            return self._settings.max_cycles
        return min(now + allowance * max(self.player.waiting, 1), LARGEST_COUNT)

    def salvage(self) -> None:
        """Keeps what a real device has shown, when its run cannot go on."""
        self.take_last_words()
        self.outcome.doubts.append(CUT_SHORT)

    def take_last_words(self) -> None:
        self.node.is_lost = True
        probe = self.node.probe
        for event in probe.events:
            if isinstance(event, Report):
                self.hear(event)
        probe.events.clear()
        self.examine_violations()
        if probe.last_stop:
            self.count(probe.last_stop)

    def count(self, stop: Stopped) -> None:
        outcome = self.outcome
        outcome.instructions, outcome.cycles = stop.instructions, stop.cycles
        outcome.boots, outcome.faults = stop.boots, stop.faults
        if self.node.is_simulated:
            outcome.supply, outcome.energy = (
                self.node.simulator.supply,
                self.node.simulator.energy(),
            )
            if warning := supplies.overvoltage(self.node):
                self._warn(warning)
        if outcome.target:
            outcome.target.blind_seconds = stop.blind_nanoseconds / 1e9
        if stop.blind_nanoseconds:
            self._blind_spot(
                "after its boots the device ran unwatched until the probe was back, for up to "
                f"{stop.blind_nanoseconds / 1e6:,.1f} ms in all"
            )
        if stop.vague_accesses:
            self._blind_spot(
                f"the target could not tell which bytes {stop.vague_accesses:,} of the accesses "
                "touched, so a `read` or `write` may have fired too seldom, or too often"
            )

    def conclude(self, stop: Stopped) -> None:
        outcome = self.outcome
        self.count(stop)
        if stop.reason == lib.WX_STOPPED_FINISH:
            self.judge_result(stop)
        if stop.reason in (lib.WX_STOPPED_CRASH, lib.WX_STOPPED_UNSUPPORTED):
            self.die(stop, endings.crash(self.node, stop))
        elif stop.reason in (lib.WX_STOPPED_FINISH, lib.WX_STOPPED_VIOLATION):
            outcome.stop = "finished" if stop.reason == lib.WX_STOPPED_FINISH else "violation"
            if outcome.stop == "violation" and self.node.is_simulated:
                self._note_wait_at_timeout(stop)
        else:
            self._unfinished(stop)
        outcome.doubts += missed_by(stop)
        misses_trigger = False
        for event in self.node.probe.tally():
            if isinstance(event, Repeats):
                self.count_repeats(event)
            elif isinstance(event, Hits) and event.unfired_handlers and not self._playback.is_hunt:
                with decoding():
                    rule = self.programs[0].module.rules[event.rule]
                if rule.role is Role.LASTING and self._went_straight_to_goal():
                    continue
                never_fired(outcome, rule, event.unfired_handlers, bool(event.count))
                misses_trigger |= rule.role in (Role.CHECK, Role.NOTABLE)
        if self._ends_by_clock(stop):
            self._note_wait(stop, misses_trigger)

    def _ends_by_clock(self, stop: Stopped) -> bool:
        if not self.node.is_simulated or self._playback.is_hunt or self._has_told_wait:
            return False
        if stop.reason == lib.WX_STOPPED_FINISH:
            return self.programs[0].ends_by_time
        return stop.reason == lib.WX_STOPPED_LIMIT and not self._goal

    def _note_wait(self, stop: Stopped, misses_trigger: bool) -> None:
        """Time passes for firmware that is stuck in its start-up too."""
        wait = find_wait(self.node, stop)
        if wait is None:
            return
        # The copy that tells whether it is stuck has no script, and no input.
        has_input = self.programs[0].uses_of("%input!") or self._settings.uart_in
        is_served = self.node.simulator.supply or (has_input and not wait.is_polled)
        stuck = None if is_served else as_stuck(self.node, stop)
        if stuck and (
            text := endings.awaited(self.node, stuck) or endings.awaited(self.node, stop)
        ):
            self._blind_spot(text)
        elif misses_trigger and (text := endings.awaited(self.node, stop)):
            self._warn(text)

    def _went_straight_to_goal(self) -> bool:
        """Then it was never stuck, however short it was."""
        is_first = self.outcome.stop == "finished" and self.outcome.boots == 1
        return is_first and not self.programs[0].ends_by_time

    def _note_wait_at_timeout(self, stop: Stopped) -> None:
        """A check that is timed may fail only because the world has not answered."""
        module = self.programs[0].module
        spans = [one.span for one in self.outcome.failures if one.span]
        is_timed = any(
            module.signals[signal].kind == lib.WX_SOURCE_TIMER
            for rule in module.rules
            for span in spans
            if span.source is rule.span.source and rule.span.start <= span.start < rule.span.end
            for signal in rule.signals
        )
        if is_timed and self._may_wait() and (wait := endings.awaited(self.node, stop)):
            self._warn(wait)

    def _may_wait(self) -> bool:
        simulator = self.node.simulator
        polled = simulator.could_be_waiting(_RECENTLY)
        return bool(simulator.could_be_waiting(0) or (polled and polled.is_polled))

    def judge_result(self, stop: Stopped) -> None:
        is_here = self._last_output_at == (stop.boots, stop.cycles, stop.last_pc)
        result = self.outcome.result = named_outputs(self._last_outputs if is_here else [])
        expected = self._playback.result
        if expected is None or self._drops:  # An output that is missing is then no finding.
            return
        if not (values := result_differences(result, expected)):
            return
        frames = self.node.backtrace(stop.pc)
        explanation = "its outputs differ from those of the run on steady power"
        self._add(
            Violation(
                _WRONG, _WRONG, stop.boots, stop.cycles, frames, values, [], None, explanation
            )
        )

    def _overdue(self, stop: Stopped, allowance: int) -> None:
        """Names the loop, if a closer look finds that its state repeats."""
        node, until = self.node, self._goal
        if not node.is_simulated:
            self.report_overdue(stop, node.backtrace(stop.pc))
            return
        may_wait = self._may_wait() or waits_for_voltage(node, stop)
        wait, frames = may_wait and endings.awaited(node, stop), node.backtrace(stop.pc)
        node.probe.run(
            stop.cycles + min(allowance, _LONGEST_LOOK),
            lib.WX_HANGS_DESPITE_SCRIPT,
            search_now=True,
        )
        while not isinstance(later := node.probe.next_event(), Stopped):
            continue
        if later.reason == lib.WX_STOPPED_REPEATING:
            self._unfinished(later)
        elif wait:
            self.outcome.doubts.append(f"`{until}` was not reached: {wait}")
        else:
            self.report_overdue(stop, frames)

    def report_overdue(self, stop: Stopped, frames: list[Frame]) -> None:
        explanation = (
            f"it has not reached `{self._goal}` in {self._playback.allowance:,} cycles, ten times "
            "the steady run or more"
        )
        self._add(
            Violation("hang", "hang", stop.boots, stop.cycles, frames, [], [], None, explanation)
        )
        self.outcome.stop = "violation"

    def _unfinished(self, stop: Stopped) -> None:
        until, doubts = self._goal, self.outcome.doubts
        if self.is_out_of_time(stop):
            limit = f"{self._settings.time_limit:g} s (--time-limit)"
            doubts += [f"`{until}` was not reached in {limit}"] * bool(until)
        elif stop.reason == lib.WX_STOPPED_HALT:
            self._warn(f"`halt!` stopped the run at {endings.describe_code(self.node, stop.pc)}")
            doubts += [f"`{until}` was not reached before `halt!`"] * bool(until)
        elif stop.reason == lib.WX_STOPPED_SUPPLY:
            cause = supplies.why_it_ended(self.node, stop)
            if until or not supplies.is_as_asked(stop):
                doubts.append(f"`{until}` was not reached: {cause}" if until else cause)
            if until and supplies.is_as_asked(stop):
                doubts += filter(None, [supplies.brownouts(self.node, stop)])
        elif stop.reason == lib.WX_STOPPED_LIMIT and self._playback.allowance:
            if not self.player.waiting:
                self._overdue(stop, self._playback.allowance)
        elif until and stop.reason == lib.WX_STOPPED_LIMIT:
            doubts.append(
                f"`{until}` was not reached in {self._settings.max_cycles:,} cycles (--max-cycles)"
            )
            restarts = supplies.brownouts(self.node, stop) or _short_boots(stop)
            causes = endings.awaited(self.node, stop), restarts
            doubts += filter(None, causes)
        elif until and (wait := endings.awaited(self.node, stop)):
            doubts.append(f"`{until}` was not reached: {wait}")
        elif until:
            self.die(stop, endings.hang(stop, until))


def _short_boots(stop: Stopped) -> str | None:
    if stop.boots < _MANY_BOOTS:
        return None
    return (
        f"it booted {stop.boots:,} times, for {stop.cycles // stop.boots:,} cycles on average; "
        "if the power fails too soon for it to get on, `wringerx budget` tells what it needs"
    )


def _starves(stop: Stopped) -> bool:
    return bool(stop.reason == lib.WX_STOPPED_SUPPLY and stop.detail == lib.WX_SUPPLY_STARVES)


def hang_policy(program: Program) -> int:
    return int(lib.WX_HANGS_DESPITE_SCRIPT if program.only_watches else lib.WX_HANGS_REPORTED)


def never_fired(
    outcome: Outcome, rule: Rule, handlers: int, others_fired: bool, where: str = ""
) -> None:
    text = f"{rule.span}: the trigger `{rule.trigger_text}` never fired{where}"
    if others_fired:
        text += f" for {handlers} of its handlers"
    if rule.role is Role.SILENT or (outcome.stop == "violation" and outcome.failures):
        return
    is_doubt = rule.role is Role.CHECK and outcome.stop != "violation"
    if is_doubt:
        text += ", so its check never ran"
    elif rule.role in (Role.LASTING, Role.LASTING_CHECK):
        is_doubt = outcome.stop == "limit" or rule.role is Role.LASTING_CHECK
        text = (
            f"{rule.span}: `{rule.trigger_text}` could not judge, since no boot{where} lasted that "
            "long; shorten it, or use `not-starved`"
        )
    notes = outcome.doubts if is_doubt else outcome.warnings
    notes += [text] * (text not in notes)
