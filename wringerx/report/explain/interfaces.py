"""The firmware's inputs and outputs, in the terminal and as JSON."""

from collections.abc import Iterable, Iterator, Sequence

import click

from wringerx.explaining.interfaces import Interface, Interfaces
from wringerx.report.documents import Document

_MOST_NAMES = 4


def interface_fields(found: Interfaces) -> Document:
    return {
        "inputs": list(map(_fields, found.inputs)),
        "outputs": list(map(_fields, found.outputs)),
        "startup_outputs": list(map(_fields, found.startup_outputs)),
        "unresolved_accesses": found.unresolved_accesses,
    }


def _fields(one: Interface) -> Document:
    return {
        "name": one.name,
        "kind": one.kind,
        "interrupts": sorted(one.interrupts),
        "registers": sorted(one.registers),
        "pins": sorted(one.pins),
        "functions": sorted(one.functions),
    }


def interface_lines(found: Interfaces, board: str | None = None) -> Iterator[str]:
    """`board` is the one whose LEDs are assumed."""
    nothing = "none, unless through a pointer" if found.unresolved_accesses else "none"
    yield from _part("inputs", found.inputs, nothing)
    yield from _part("outputs", found.outputs, nothing)
    if found.startup_outputs:
        yield f"written only at start-up: {', '.join(one.name for one in found.startup_outputs)}"
    if board and any(one.kind == "LEDs" for one in (*found.outputs, *found.startup_outputs)):
        yield f"the LEDs are taken to be a {board}'s (--leds)"
    if count := found.unresolved_accesses:
        yield f"not followed: {count:,} access{'es' * (count > 1)} through pointers"


def _part(title: str, interfaces: Sequence[Interface], nothing: str) -> Iterator[str]:
    kinds = ", ".join(dict.fromkeys(one.kind for one in interfaces))
    yield click.style(f"{title}: {kinds or nothing}", bold=True)
    width = max((len(one.name) for one in interfaces), default=0)
    for one in interfaces:
        means = [
            *(f"interrupt {name}" for name in sorted(one.interrupts)),
            *sorted(one.pins or one.registers),
        ]
        yield f"  {one.name:{width}}  {_some(means, 8)}; in {_some(sorted(one.functions))}"


def _some(names: Iterable[str], most: int = _MOST_NAMES) -> str:
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
