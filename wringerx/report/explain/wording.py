"""The phrases that the terminal, DOT and the page share."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from wringerx.explaining.machine import Label
from wringerx.explaining.result import Explanation
from wringerx.firmware import Frame
from wringerx.spelling import counted, phrase

_MOST_STEPS = 4


def title(found: Explanation) -> str:
    return f"{found.question.replace('-', ' ')}: {found.subject}"


def code_text(frames: Sequence[Frame]) -> str:
    """The function, inside those that it is inlined into."""
    if not frames:
        return ""
    names = " in ".join(frame.function or f"{frame.pc:#x}" for frame in frames)
    return names + (
        f" ({frames[0].file}:{frames[0].line})" if frames[0].file and frames[0].line else ""
    )


def label_texts(label: Label, steps: Sequence[int]) -> tuple[str, str]:
    """The events, and what the firmware does about them."""
    code = " by ".join(filter(None, [label.sends, code_text(label.frames)]))
    numbers = ", ".join(map(str, steps[:_MOST_STEPS]))
    numbers += f", ... {len(steps):,} times" * (len(steps) > _MOST_STEPS)
    order = f"[step{'s' * (len(steps) > 1)} {numbers}]" * bool(steps)
    return label.events, f"{code} {order}".strip()


def verdict_text(found: Explanation) -> str:
    if found.question == "why":
        return (
            counted(len(found.events), "event") + " to the violation"
            if found.machine
            else "it did not come back"
        )
    within = "" if found.covered is None else f" in runs of up to {counted(found.covered, 'event')}"
    if found.length is not None:
        if found.is_shortest:
            return f"{counted(found.length, 'event')}, and no fewer will do"
        return f"{counted(found.length, 'event')}, though fewer may do"
    if found.bound not in (None, "unvaried") and found.covered is None:
        return "not even the runs with no event were all tried"
    within += " (--depth)" * (found.bound == "depth")
    within += " with the inputs that were varied" * bool(found.coverage.unvaried)
    if found.question == "how-to":
        return f"none exists{within or ', however many events come'}"
    count = len(found.machine.graph) - 1 if found.machine else 0
    return f"{counted(count, 'state')}, and no other{within or ' however many events come'}"


def effort_text(found: Explanation) -> str:
    return f"{counted(found.states, 'state')} of the device in {found.seconds:.2f} s"


def varied_texts(found: Explanation) -> Iterator[str]:
    for text, group in groupby(found.coverage.varied, lambda one: one.text):
        yield f"{phrase((one.name for one in group), most=100)}: {text}"
