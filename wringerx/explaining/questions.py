"""How to, and what if: both search the sequences of inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wringerx.analysis import Code
from wringerx.errors import InputError, TargetError
from wringerx.explaining import script
from wringerx.explaining.coverage import coverage_of
from wringerx.explaining.inputs import Freedom
from wringerx.explaining.interfaces import Interfaces
from wringerx.explaining.machine import State, Step, machine_of_all, machine_of_run, namer_of
from wringerx.explaining.outputs import Outputs
from wringerx.explaining.pins import leds_of, pins_of
from wringerx.explaining.predicate import Goal, Part, goal_of, shown_parts
from wringerx.explaining.result import Explanation
from wringerx.explaining.search import Search, Watcher
from wringerx.explaining.sight import sight_of
from wringerx.explaining.story import Happening
from wringerx.lang.compiler import Script
from wringerx.lang.source import ScriptError, Source
from wringerx.native import lib
from wringerx.session.accepted import violation_id
from wringerx.session.outcome import Outcome
from wringerx.session.playback import INPUT_KINDS, Failure, Input, Playback
from wringerx.session.saving import check_destination, save_all
from wringerx.session.session import Session
from wringerx.session.settings import Settings, from_flags

_SHORT_OF = {
    "timeout": "the search ran out of time; raise --timeout, or narrow the inputs with --input",
    "memory": "the search ran out of memory; raise --memory, or narrow the inputs with --input",
    "transitions": f"there are over {lib.WX_MOST_TRANSITIONS:,} transitions; --show less",
    "interrupt": "the search was interrupted",
}
_AFTER_GOAL = 1000  # cycles


@dataclass(frozen=True)
class Question:
    how_to: str | None = None
    since: str | None = None
    what_if: Sequence[str] = ()
    input: Sequence[str] = ()
    show: Sequence[str] = ()


class Explainer:
    def __init__(
        self,
        scripts: Sequence[Script],
        settings: Settings,
        code: Code,
        question: Question,
        watcher: Watcher,
    ) -> None:
        _refuse_settings(settings, question)
        self._scripts, self._code, self._question, self._watcher = scripts, code, question, watcher
        choices = [("--what-if", one) for one in question.what_if]
        self._freedom = Freedom.parse(
            code.chip, choices + [("--input", one) for one in question.input]
        )
        if time := self._freedom.time:
            if settings.until:
                raise InputError("`time` and `until` both say where a run ends", "give only one")
            settings = replace(settings, **from_flags({"until": script.after_text(time, "time")}))
        self._settings = replace(settings, like_hardware=False, keep_going=False, accept=None)
        self._arming = script.Arming(code, question.since)
        self._leds, self._board = leds_of(code.chip, settings.leds)
        self._shown = tuple(
            part for one in question.show for part in shown_parts(one, code.chip, self._leds)
        )

    def _prepare(self, goal: Goal | None, parts: Sequence[Part]) -> Search:
        text = self._freedom.script() + script.reporting(self._arming, goal, parts)
        source = Source("--how-to" if goal else "--show", text)
        session = Session(script.with_forms(self._scripts, source), self._settings, is_hunt=True)
        script.refuse_unwatchable(session.program, self._code, source)
        if self._settings.save is not None:
            check_destination(session)
        return Search(session, self._freedom, parts, not goal, sight_of(session, source))

    def how_to(self) -> Explanation:
        goal = goal_of(self._question.how_to or "", self._code.chip, self._leds)
        parts = tuple(dict.fromkeys(goal.parts + self._shown))
        search = self._prepare(goal, parts)
        if len(goal.parts) < 2:
            search.run(self._watcher)
        elif not self._can_split(search):
            parts = goal.whole + self._shown
            (search := self._prepare(goal, parts)).run(self._watcher)
        found = self._conclude("how-to", goal.text, search, [part.name for part in parts])
        if search.progress.has_answer:
            self._tell_answer(found, search, goal, parts)
        return found

    def _can_split(self, search: Search) -> bool:
        """Runs it. A part may mean nothing alone, as `p->x` does while `p` is null."""

        def has_bad_value() -> bool:
            kinds = ((one.kind, one.subject) for one in search.remarks())
            return (lib.WX_REMARK_VIOLATION, lib.WX_REPORT_BAD_VALUE) in kinds

        try:
            search.run(self._watcher, has_bad_value)
        except ScriptError:
            return False
        return not has_bad_value()

    def what_if(self, interfaces: Interfaces) -> Explanation:
        chip = self._code.chip
        outputs = None if self._shown else Outputs(chip, interfaces, self._leds)
        search = self._prepare(None, outputs.parts if outputs else self._shown)
        search.run(self._watcher)
        transitions = search.transitions()
        name, names = namer_of(self._shown), [part.name for part in self._shown]
        if outputs:
            name, names = outputs.namer(search.teller.valuation(one.target) for one in transitions)
        found = self._conclude("what-if", ", ".join(self._question.what_if), search, names)
        ports = [one.name for one in chip.peripherals]
        found.machine = machine_of_all(search.teller, name, transitions, ports)
        if not names:
            found.warnings.append("no output is known to follow; name what to show with --show")
        elif outputs and not pins_of(chip) and interfaces.unresolved_accesses:
            found.coverage.assumptions.append(
                "no other output is written by a pointer from memory, or by DMA (--show)"
            )
        return found

    def _conclude(
        self, question: Literal["how-to", "what-if"], subject: str, search: Search, parts: list[str]
    ) -> Explanation:
        now, coverage = search.progress, coverage_of(search, self._freedom)
        found = Explanation(
            question,
            subject,
            str(self._code.firmware.path),
            self._code.chip,
        )
        found.parts, found.coverage, found.bound = parts, coverage, search.bound
        found.states, found.instructions, found.seconds = (
            now.states,
            now.instructions,
            search.seconds,
        )
        found.covered = now.covered if now.covered >= 0 and not now.is_closed else None
        found.doubts += [one.text for one in coverage.unvaried]
        found.doubts += [_SHORT_OF[search.bound]] if search.bound in _SHORT_OF else []
        found.warnings += dict.fromkeys([*search.session.warnings(), *coverage.warnings])
        if coverage.unvaried and not found.bound:
            found.bound = "unvaried"
        found.verdict = "bounded" if found.bound else "exhausted"
        if since := self._question.since:
            coverage.assumptions.append(f"nothing counts before `{since}` in a boot (--since)")
        pins = {pin.name for pin in pins_of(self._code.chip).values()}
        if any(name in pins or name.startswith("LED ") for name in parts):
            coverage.assumptions.append("pins follow their ports, and no timer or link drives them")
        if self._board and any(name.startswith("LED ") for name in parts):
            lit = ", ".join(led.pin.name for led in self._leds)
            coverage.assumptions.append(
                f"the LEDs are a {self._board}'s, lit by a low level on {lit} (--leds)"
            )
        return found

    def _tell_answer(
        self, found: Explanation, search: Search, goal: Goal, parts: Sequence[Part]
    ) -> None:
        answer, teller = search.answer(), search.teller
        found.verdict, found.length = "found", search.progress.answer_cost
        found.is_shortest = not found.doubts or not found.length
        if found.is_shortest:
            found.doubts, found.bound = [], None
        if not found.length and self._question.since is None:
            found.warnings.append(
                "that takes no event; to pass over start-up, give --since TIME or --since FUNCTION"
            )
        found.events = [event for one in answer for event in teller.events(one)]
        ending = (
            Step((), teller.frames(answer[-1].pc), State(title=goal.text))
            if goal.is_trigger
            else None
        )
        found.machine = machine_of_run(teller, namer_of(parts), answer, ending)
        session, playback, outcome = self._replay(goal, answer)
        if self._settings.save is not None:
            (found.saved_as,) = save_all(session, outcome, [(playback, outcome.failures)])
            found.warnings += [text for text in outcome.warnings if "is not saved" in text]

    def _replay(self, goal: Goal, answer: Sequence[Happening]) -> tuple[Session, Playback, Outcome]:
        """A plain run, apart from the search, in which the goal is the one violation."""
        text = self._freedom.script() + script.violating(self._arming, goal)
        limit = max(self._settings.max_cycles, answer[-1].cycle + _AFTER_GOAL)
        scripts = script.with_text(self._scripts, Source("--how-to", text))
        settings = replace(self._settings, max_cycles=limit)
        session, playback = Session(scripts, settings, is_hunt=True), _playback_of(answer)
        wanted = violation_id(script.GOAL_PREFIX + goal.text)
        while True:
            outcome = session.run(playback=playback)
            others = {one.id for one in outcome.failures} - {wanted}
            if not others:
                break
            session.accepted |= dict.fromkeys(others, 0)
        if [(one.boot, one.cycle) for one in outcome.failures] != [
            (answer[-1].boot, answer[-1].cycle)
        ]:
            raise TargetError("the search found an answer that a plain run does not repeat")
        return session, playback, outcome


def _playback_of(answer: Sequence[Happening]) -> Playback:
    kinds = {number: name for name, number in INPUT_KINDS.items()}
    boots = {one.boot: one.cycle for one in answer if one.kind == lib.WX_HAPPENS_BOOT}
    failures = tuple(
        Failure(
            one.boot,
            delay=one.cycle - boots[one.boot],
            announced=one.announced,
            pc=one.pc,
            cycle=one.cycle,
        )
        for one in answer
        if one.kind == lib.WX_HAPPENS_FAILURE
    )
    inputs = tuple(
        Input(
            kinds[one.subject],
            one.boot,
            one.cycle,
            one.channel,
            one.value,
            one.announced,
            one.usual,
        )
        for one in answer
        if one.kind == lib.WX_HAPPENS_INPUT
        and not (one.subject == lib.WX_INPUT_LOAD and one.value == one.usual)
    )
    return Playback(failures, is_hunt=True, inputs=inputs)


def _refuse_settings(settings: Settings, question: Question) -> None:
    if settings.target:
        raise InputError("the search needs the simulator's snapshots", "leave out --target")
    if settings.supply and not settings.supply.is_steady:
        raise InputError(
            "the search fails the power itself", "give --supply one voltage, or leave it out"
        )
    if settings.save is not None and question.how_to is None:
        raise InputError("only an answer to --how-to can be saved")
