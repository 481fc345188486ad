"""The state machine of an explanation: a state for each valuation of the parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import networkx

from wringerx.explaining.inputs import values_text
from wringerx.explaining.predicate import Part
from wringerx.explaining.story import (
    Event,
    Happening,
    Repeat,
    Teller,
    Valuation,
    byte_text,
    events_text,
    folded,
)
from wringerx.firmware import Frame
from wringerx.native import lib
from wringerx.ranges import as_ranges

_MOST_RANGES = 4

Values = tuple[tuple[str, int | bool | str], ...]  # each with its part's name


@dataclass(frozen=True)
class State:
    """One that is no valuation has a `title`."""

    values: Values = ()
    title: str | None = None

    @property
    def lines(self) -> list[str]:
        def line(name: str, value: int | bool | str) -> str:
            if isinstance(value, bool | str):
                return f"{name} is {str(value).lower() if isinstance(value, bool) else value}"
            return f"{name} = {value}" + f" ({value:#x})" * (value > 9)

        return [self.title] if self.title else [line(*one) for one in self.values] or ["running"]


RESET = State(title="reset")


@dataclass(frozen=True)
class Step:
    """From wherever the run was. `frames` are of the code that made the change, innermost first."""

    events: tuple[Event | Repeat[Event], ...]
    frames: tuple[Frame, ...]
    state: State


@dataclass(frozen=True)
class Label:
    events: str
    frames: tuple[Frame, ...] = ()
    sends: str = ""

    @property
    def functions(self) -> list[str]:
        return [frame.function or f"{frame.pc:#x}" for frame in self.frames]


@dataclass
class Machine:
    """An edge's key is its `Label`. If it is of one run, `steps` says when that takes it."""

    graph: "networkx.MultiDiGraph[State]" = field(default_factory=networkx.MultiDiGraph)
    steps: tuple[Step | Repeat[Step], ...] = ()
    final: State | None = None

    def add(self, source: State, target: State, label: Label, step: int | None = None) -> None:
        self.graph.add_edge(source, target, label)
        steps = self.graph.get_edge_data(source, target, label).setdefault("steps", [])
        steps += [] if step is None else [step]

    def edges_from(self, state: State) -> Iterator[tuple[State, Label, list[int]]]:
        """Loops first."""
        edges: Any = self.graph.out_edges(state, keys=True, data="steps")
        for _, target, label, steps in sorted(edges, key=lambda edge: edge[1] != state):
            yield target, label, steps

    @property
    def numbers(self) -> dict[State, int]:
        return {state: number for number, state in enumerate(self.graph)}


Namer = Callable[[Valuation], State]


def namer_of(parts: Sequence[Part]) -> Namer:
    def name(valuation: Valuation) -> State:
        if valuation is None:
            return RESET
        pairs = zip(parts, valuation, strict=True)
        return State(tuple((p.name, p.words[value] if p.words else value) for p, value in pairs))

    return name


def _add_step(
    machine: Machine, source: State, events: Sequence[Event], step: Step, number: int
) -> None:
    """What repeats before the last event is a loop on the state."""
    earlier = folded(events[:-1])
    if any(isinstance(one, Repeat) for one in earlier):
        machine.add(source, source, Label(events_text(earlier)), number)
        events = events[-1:]
    machine.add(source, step.state, Label(events_text(folded(events)), step.frames), number)


def machine_of_run(
    teller: Teller, name: Namer, happenings: Iterable[Happening | Event], ending: Step | None
) -> Machine:
    """The `ending` follows the last valuation."""
    machine, steps, state = Machine(), [], RESET
    machine.graph.add_node(RESET)
    events: list[Event] = []

    def go(frames: tuple[Frame, ...], target: State) -> None:
        nonlocal state
        steps.append(step := Step(folded(events), frames, target))
        _add_step(machine, state, events, step, len(steps))
        events.clear()
        state = target

    for one in happenings:
        events += [one] if isinstance(one, Event) else teller.events(one)
        if isinstance(one, Event):
            continue
        if one.kind == lib.WX_HAPPENS_VALUATION:
            go(teller.frames(one.pc), name(teller.valuation(one.subject)))
        elif one.kind == lib.WX_HAPPENS_BOOT and one.boot > 1:
            go((), RESET)
    if ending:
        go(ending.frames, ending.state)
    machine.steps, machine.final = folded(steps), state
    return machine


@dataclass(frozen=True)
class Transition:
    """See `wx_transition`."""

    source: int
    change: Happening
    cost: int
    events: list[Happening]
    values: list[int]

    @property
    def target(self) -> int:
        if self.change.kind == lib.WX_HAPPENS_VALUATION:
            return self.change.subject
        return 0 if self.change.kind == lib.WX_HAPPENS_BOOT else self.source


def _set_text(values: Sequence[int]) -> str:
    ranges = list(map(values_text, as_ranges(values)))
    if len(ranges) > _MOST_RANGES:
        return f"{' | '.join(ranges[: _MOST_RANGES - 1])} | ... ({len(values):,} values)"
    return " | ".join(ranges)


def _with_values(event: Event, values: Sequence[int]) -> Event:
    verb = {"analog": "=", "byte": "receives"}.get(event.kind, "reads")
    return Event(event.kind, event.name, event.value, f"{event.name} {verb} {_set_text(values)}")


def machine_of_all(
    teller: Teller, name: Namer, transitions: Iterable[Transition], ports: Sequence[str]
) -> Machine:
    """States are in the order of how soon they can come. `ports` names the chip's peripherals."""
    found = Machine()
    found.graph.add_node(RESET)
    for one in sorted(transitions, key=lambda one: one.cost):
        source, target = (name(teller.valuation(number)) for number in (one.source, one.target))
        frames = teller.frames(one.change.pc) if one.change.kind != lib.WX_HAPPENS_BOOT else ()
        if one.change.kind == lib.WX_HAPPENS_SENDING:
            sent = byte_text(one.values[0]) if len(one.values) == 1 else _set_text(one.values)
            found.add(
                source, source, Label("", frames, f"{ports[one.change.subject]} sends {sent}")
            )
        elif source != target:
            events = [
                event for cause in (*one.events, one.change) for event in teller.events(cause)
            ]
            if len(one.values) > 1 and events:
                events[-1] = _with_values(events[-1], one.values)
            label = Label(events_text(folded(events)), frames)
            found.add(source, target, label)
    return found
