"""Lays a machine out for SVG. The states are in a column, each with a row for each of its edges.
An edge to the next state goes straight down, and any other by a lane on the left, so no text is
ever crossed."""

import textwrap
from dataclasses import dataclass, field

from wringerx.explaining.machine import RESET, Machine, State
from wringerx.report.explain.wording import label_texts

MOST_STATES = 64
MOST_EDGES = 12  # of one state

LINE, CHARACTER = 18, 7.9  # pixels, of the monospaced font
_PAD, _LANE, _SPINE, _COLUMNS, _MOST_LINES = 8, 14, 22, 100, 6


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    kind: str
    text: str


@dataclass(frozen=True)
class Box:
    y: int
    width: float
    height: int
    kind: str


@dataclass
class Picture:
    """The column of states starts at an x of 0, and the lanes go `left` of that."""

    left: int = _PAD
    width: float = 0
    height: int = _PAD
    boxes: list[Box] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    arrows: list[str] = field(default_factory=list)  # as SVG paths
    lines: list[str] = field(default_factory=list)
    omitted_states: int = 0

    def write(self, x: float, kind: str, text: str) -> None:
        lines = textwrap.wrap(text, _COLUMNS, max_lines=_MOST_LINES, placeholder=" ...")
        for line in lines:
            self.height += LINE
            self.texts.append(Text(x, self.height - 5, kind, line))
            self.width = max(self.width, x + len(line) * CHARACTER + 2 * _PAD)


def picture_of(machine: Machine) -> Picture:
    numbers, picture = machine.numbers, Picture()
    states = list(numbers)[:MOST_STATES]
    picture.omitted_states = len(numbers) - len(states)
    middles: dict[State, int] = {}
    detours: dict[State, list[int]] = {}  # the rows that lead to each
    for state, below in zip(states, [*states[1:], None], strict=True):
        middles[state] = _draw_state(picture, machine, state, numbers[state])
        top = last_row = picture.height
        edges = list(machine.edges_from(state))
        edges.sort(key=lambda edge: edge[0] == below)
        for target, label, steps in edges[-MOST_EDGES:]:
            picture.height += _PAD
            last_row = picture.height + LINE // 2
            events, code = label_texts(label, steps)
            picture.write(_SPINE + 12, "events", events)
            picture.write(_SPINE + 12, "code", f"{code} \N{RIGHTWARDS ARROW} {numbers[target]}")
            if target != below and numbers[target] < MOST_STATES:
                detours.setdefault(target, []).append(last_row)
        if len(edges) > MOST_EDGES:
            picture.write(_SPINE + 12, "aside", f"and {len(edges) - MOST_EDGES:,} more edges")
        picture.height += 2 * _PAD
        if edges and edges[-1][0] == below:
            picture.arrows.append(f"M{_SPINE} {top}V{picture.height}")
        else:
            picture.lines.append(f"M{_SPINE} {top}V{last_row}")
    _draw_detours(picture, middles, detours)
    return picture


def _draw_state(picture: Picture, machine: Machine, state: State, number: int) -> int:
    """Gives the height of its middle."""
    top, first = picture.height, len(picture.texts)
    picture.height += _PAD // 2
    indent = _PAD + (len(str(number)) + 1) * CHARACTER + _PAD
    for line in state.lines:
        picture.write(indent, "state", line)
    picture.height += _PAD // 2
    width = indent + max(len(one.text) for one in picture.texts[first:]) * CHARACTER + _PAD
    picture.texts.append(Text(_PAD, picture.texts[first].y, "aside", str(number)))
    kind = "reset" if state == RESET else "final" if state == machine.final else "plain"
    picture.boxes.append(Box(top, width, picture.height - top, kind))
    return (top + picture.height) // 2


def _draw_detours(
    picture: Picture, middles: dict[State, int], detours: dict[State, list[int]]
) -> None:
    """Each target has one lane, and the shortest are nearest."""
    spans = {to: (min(middles[to], *rows), max(middles[to], *rows)) for to, rows in detours.items()}
    lanes: list[list[tuple[int, int]]] = []
    for target, (low, high) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        free = (n for n, lane in enumerate(lanes) if all(b < low or high < a for a, b in lane))
        if (number := next(free, len(lanes))) == len(lanes):
            lanes.append([])
        lanes[number].append((low, high))
        x, end = -_LANE * (number + 2), middles[target]
        for row in detours[target]:
            turn = 6 if end > row else -6
            picture.arrows.append(
                f"M{_SPINE} {row}H{x + 6}q-6 0 -6 {turn}V{end - turn}q0 {turn} 6 {turn}H0"
            )
    picture.left += _LANE * (len(lanes) + 1)
