"""A run's result: the outputs that it makes where it finishes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from wringerx.lang.tree import Primitive
from wringerx.lang.values import Value, is_whole, to_json, write
from wringerx.session.outcome import Outcome, Shown

_LONGEST_NAME = 60
TOO_LARGE_TO_COMPARE = "an output is circular or too large to compare"
FOR_SMALLER_OUTPUTS = "give it in parts that are flatter or smaller"


def named_outputs(calls: Iterable[tuple[Primitive, Sequence[Value]]]) -> list[Shown]:
    """Each goes by its source text, if it has one of its own."""
    shown: list[Shown] = []
    for call, values in calls:
        spans = [node.span for node in (call.arguments or ())[1:]]
        for index, value in enumerate(values):
            span = spans[index] if len(spans) == len(values) else None
            name = " ".join(span.text.split()) if span else ""
            if not span or span.source.bundled or len(name) > _LONGEST_NAME:
                name = "output"
            shown.append(Shown(name, write(value), to_json(value)))
    names = Counter(one.name for one in shown)
    return [
        replace(one, name=f"{one.name} #{number}") if names[one.name] > 1 else one
        for number, one in enumerate(shown, start=1)
    ]


def has_whole_result(outcome: Outcome) -> bool:
    """If not, another result could differ where this one is cut short, and be taken for right."""
    return all(map(is_whole, outcome.outputs[len(outcome.outputs) - len(outcome.result) :]))


def result_differences(result: Sequence[Shown], expected: Sequence[Shown]) -> list[Shown]:
    return [
        Shown(
            (found or wanted).name,
            (
                f"{found.text if found else 'nothing'}, expected "
                f"{wanted.text if wanted else 'nothing'}"
            ),
            {"expected": wanted and wanted.json, "found": found and found.json},
        )
        for found, wanted in zip_longest(result, expected)
        if not (found and wanted and found.text == wanted.text)
    ]
