"""Why: the machine of a saved violation's run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wringerx.errors import InputError
from wringerx.explaining import script
from wringerx.explaining.machine import State, Step, machine_of_run, namer_of
from wringerx.explaining.pins import leds_of
from wringerx.explaining.predicate import Part, goal_of, parts_of, shown_parts
from wringerx.explaining.result import Explanation
from wringerx.explaining.story import Event, Happening, Teller, happenings_of, story_config
from wringerx.lang.forms import Form, ListForm, keyword_of
from wringerx.lang.source import Source
from wringerx.native import lib
from wringerx.session.outcome import Violation
from wringerx.session.playback import INPUT_KINDS
from wringerx.session.replay import Replay
from wringerx.session.session import Session

_MOST_PLACES = 3


def why(file: Path, saved: Replay, show: Sequence[str], since: str | None) -> Explanation:
    session, outcome = saved.session, saved.run()
    found = Explanation("why", str(file), outcome.firmware, outcome.chip)
    found.warnings += (text for text in outcome.warnings if text not in session.warnings())
    arming = script.Arming(session.code, since)
    expected = [one for one in outcome.violations if one.id in saved.expected]
    violations = [one for one in expected if not one.accepted] or expected
    if not violations:
        found.verdict, found.doubts = "bounded", outcome.doubts or ["the file has no violation"]
        return found
    found.violation = violation = violations[0]
    found.subject = violation.name
    if len(violations) > 1:
        found.warnings.append(f"this is the first of the file's {len(violations)} violations")
    leds, _ = leds_of(outcome.chip, session.settings.leds)
    if show:
        _follow(
            found,
            saved,
            arming,
            [part for text in show for part in shown_parts(text, outcome.chip, leds)],
        )
        return found
    for parts in _candidates(session, violation):
        with suppress(InputError):  # It has a local, say, or means nothing at other times.
            _follow(found, saved, arming, parts)
            return found
    _follow(found, saved, arming, ())
    return found


def _forms(forms: Sequence[Form]) -> Iterator[ListForm]:
    for form in forms:
        if isinstance(form, ListForm):
            yield form
            yield from _forms(form.items)


def _candidates(session: Session, violation: Violation) -> Iterator[Sequence[Part]]:
    """A goal's parts, or those of the check's test, or else that the evidence is as it ends."""
    chip = session.code.chip
    if violation.name.startswith(script.GOAL_PREFIX):
        with suppress(InputError):
            leds, _ = leds_of(chip, session.settings.leds)
            yield goal_of(violation.name.removeprefix(script.GOAL_PREFIX), chip, leds).parts
    for form in _forms([form for one in session.scripts for form in one.forms]):
        if form.span == violation.span and keyword_of(form) in ("check", "invariant"):
            yield parts_of(form.items[2])
    values = (
        (one.name, one.json.get("found") if isinstance(one.json, dict) else one.json)
        for one in violation.values
    )
    parts = [
        Part(name, f"(equal? {name} {value})", (f"not {value}", str(value)))
        for name, value in values
        if type(value) is int
    ]
    if parts:
        yield parts[:_MOST_PLACES]


def _follow(
    found: Explanation, saved: Replay, arming: script.Arming, parts: Sequence[Part]
) -> None:
    plain, violation = saved.session, found.violation
    assert violation
    source = Source("--show", script.reporting(arming, None, parts))
    session = plain.with_scripts(script.with_forms(plain.scripts, source), like_hardware=False)
    script.refuse_unwatchable(session.program, plain.code, source)
    run = session.start(replace(saved.playback, allowance=None), max_cycles=violation.cycle + 1)
    story = run.node.own(
        lib.wx_story_follow(run.node.native, story_config(session, parts)), lib.wx_story_free
    )
    run.to_end()
    happenings = happenings_of(lib.wx_story_happenings(story))
    if run.outcome.boots and not happenings:
        raise InputError("the run has too many events to explain", "--show what changes less often")
    teller = Teller(session, story, parts)
    end = (violation.boot, violation.cycle)
    timed = [
        *_from_outside(saved, violation),
        *(((one.boot, one.cycle), one) for one in happenings),
    ]
    # Only a boot comes before an input of the same cycle.
    timed.sort(key=lambda pair: (pair[0], getattr(pair[1], "kind", None) != lib.WX_HAPPENS_BOOT))
    told = [one for when, one in timed if when <= end]
    ending = Step((), tuple(violation.frames[:1]), State(title=f"violation: {violation.name}"))
    found.parts, found.machine = (
        [part.name for part in parts],
        machine_of_run(teller, namer_of(parts), told, ending),
    )
    found.events = [
        event for one in told for event in ([one] if isinstance(one, Event) else teller.events(one))
    ]


def _from_outside(
    saved: Replay, violation: Violation
) -> Iterator[tuple[tuple[int, int], Happening | Event]]:
    for one in saved.playback.inputs:
        kind = INPUT_KINDS[one.kind]
        yield (
            (one.boot, one.cycle),
            Happening(
                lib.WX_HAPPENS_INPUT,
                kind,
                one.channel,
                one.value,
                one.usual,
                0,
                one.boot,
                one.cycle,
            ),
        )
    for fault in violation.faults:
        if not fault.what.startswith("power"):
            at = Happening(lib.WX_HAPPENS_INPUT, boot=fault.boot, cycle=fault.cycle)
            yield (fault.boot, fault.cycle), Event("fault", fault.what, None, fault.what, at)
