"""An explanation as text."""

from collections.abc import Iterable, Iterator, Mapping

from click import style

from wringerx.explaining.machine import RESET, Machine, State, Step
from wringerx.explaining.result import Explanation
from wringerx.explaining.search import Progress
from wringerx.explaining.story import Repeat, events_text
from wringerx.report.explain import wording
from wringerx.report.terminal import chip_line, labelled, printable, replay_line, warning_lines
from wringerx.spelling import counted

_MOST_LINES = 120
_LONGEST_EVENTS = 400
_COLOURS = {"found": "green", "exhausted": "green", "bounded": "yellow"}


def progress_line(progress: Progress) -> str:
    covered = counted(max(progress.covered, 0), "event")
    return f"{covered} covered; {progress.states:,} states; {progress.seconds:.0f} s"


def explanation_lines(found: Explanation) -> Iterator[str]:
    yield printable(f"{found.firmware} on {chip_line(found.chip)}")
    yield style(printable(wording.title(found)), bold=True)
    if machine := found.machine:
        lines = _run_lines(machine) if machine.final else _graph_lines(machine)
        yield from _shortened([f"  {line}" for line in lines])
    for label, texts in (
        ("varied", wording.varied_texts(found)),
        ("assumes", found.coverage.assumptions),
    ):
        yield from (
            f"{'' if index else label:8}{printable(text)}" for index, text in enumerate(texts)
        )
    yield from warning_lines(found.warnings)
    label = "warning" if found.verdict == "found" else "inconclusive"
    yield from warning_lines(found.doubts, label)
    if found.saved_as:
        yield replay_line(found.saved_as)
    effort = f" ({wording.effort_text(found)})" * (found.question != "why")
    yield labelled(found.verdict, wording.verdict_text(found) + effort, _COLOURS[found.verdict])


def _shortened(lines: list[str]) -> list[str]:
    half = _MOST_LINES // 2
    if len(lines) > _MOST_LINES + 1:
        lines[half:-half] = [f"  ... {len(lines) - 2 * half:,} more lines; --json has them all"]
    return lines


def _state_line(state: State, numbers: Mapping[State, int]) -> str:
    return style(f"[{numbers[state]}] {printable(', '.join(state.lines))}", bold=True)


def _cause(events: str, code: str) -> str:
    if len(events) > _LONGEST_EVENTS:
        events = f"{events[: _LONGEST_EVENTS // 2]} ... {events[-_LONGEST_EVENTS // 2 :]}"
    pieces = (
        style(printable(text), fg=colour)
        for text, colour in ((events, "red"), (code, "blue"))
        if text
    )
    return " / ".join(pieces)


def _run_lines(machine: Machine) -> Iterator[str]:
    numbers = machine.numbers

    def lines(steps: Iterable[Step | Repeat[Step]]) -> Iterator[str]:
        for step in steps:
            if isinstance(step, Repeat):
                yield f"{step.count:,} times:"
                yield from (f"    {line}" for line in lines(step.items))
            else:
                yield f" |  {_cause(events_text(step.events), wording.code_text(step.frames))}"
                yield _state_line(step.state, numbers)

    yield _state_line(RESET, numbers)
    yield from lines(machine.steps)


def _graph_lines(machine: Machine) -> Iterator[str]:
    numbers = machine.numbers
    for state in numbers:
        yield _state_line(state, numbers)
        for target, label, steps in machine.edges_from(state):
            yield f"    -> [{numbers[target]}]  {_cause(*wording.label_texts(label, steps))}"
