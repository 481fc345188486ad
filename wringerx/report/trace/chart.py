"""Lays out a stretch of a recording as lanes, whose size does not grow with the run's."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from wringerx.report.trace.plot import Plot, plot
from wringerx.session.outcome import Violation
from wringerx.session.recording import POWER_ON, Mark, Recording
from wringerx.spelling import counted
from wringerx.supply.units import show

COLUMNS = 200
_MOST_TICKS = 150  # in a lane. With more, it has a bar for each column
_MOST_BOOTS = 60  # that are drawn one by one
_MOST_LANES = 30  # of events
_CLOSE_MARKS = 40
_CLOSE_BOOTS = 3
_LISTED_MARKS = 10
_LOWEST_BAR = 15  # per cent


@dataclass(frozen=True)
class Shape:
    """In per cent of its lane. With no width, it is a tick."""

    left: float
    tip: str
    width: float = 0
    height: float = 100
    label: str = ""


@dataclass(frozen=True)
class Lane:
    name: str
    kind: str
    count: int
    shapes: list[Shape]
    is_dense: bool = False


@dataclass(frozen=True)
class Measure:
    """What a chart's axis counts."""

    name: str
    of: Callable[[Mark | Recording], int]
    label: Callable[[int], str]
    prefix: str = ""

    def words(self, mark: Mark) -> str:
        return self.prefix + self.label(self.of(mark))


CYCLES = Measure("cycle", attrgetter("cycle"), "{:,}".format, "cycle ")
TIME = Measure("time", attrgetter("nanoseconds"), lambda time: show(time / 1e9, "s", 12))


@dataclass(frozen=True)
class Chart:
    measure: Measure
    first: int
    last: int
    voltage: Plot | None
    lanes: list[Lane]
    hidden_events: int
    cursors: list[float]  # where the violations are

    @property
    def axis(self) -> list[tuple[float, str]]:
        """Round values, with their places."""
        length = self.last - self.first
        steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
        step = next(step for step in steps if length <= 6 * step)
        values = range(-(-self.first // step) * step, self.last + 1, step)
        return [(100 * (one - self.first) / length, self.measure.label(one)) for one in values]


def in_words(mark: Mark) -> str:
    if mark.kind == "boot":
        return f"boot {mark.number:,}" + f", by a {mark.what}" * (mark.what != POWER_ON)
    return "power failed" if mark.kind == "failure" else mark.what


class Timeline:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._marks = [mark for mark in recording.marks if mark.kind != "value"]
        self._boots = [mark for mark in self._marks if mark.kind == "boot"]
        self._firsts: dict[str, int] = {}
        self._failures: dict[int | None, Mark] = {}  # by the boot that each ends
        boot = None
        for index, mark in enumerate(self._marks):
            if mark.kind == "violation":
                self._firsts.setdefault(mark.what, index)
            elif mark.kind == "boot":
                boot = mark.number
            elif mark.kind == "failure":
                self._failures[boot] = mark
        # Time shows the supply, and cycles spread out what the waits for it squeeze together.
        self._measures = (TIME, CYCLES) if recording.voltages else (CYCLES,)

    def whole(self) -> list[Chart]:
        found = [self._marks[index] for index in self._firsts.values()]
        return [self._chart(one, 0, one.of(self._recording), found) for one in self._measures]

    def close_up(self, violation: Violation) -> list[Chart]:
        """The last boots and events before it, unless the whole run shows those as well."""
        if (index := self._firsts.get(violation.id)) is None:
            return []
        starts = [self._marks[max(index - _CLOSE_MARKS, 0)]]
        if violation.boot:
            starts.append(self._boots[max(violation.boot - _CLOSE_BOOTS, 0)])
        charts, found, voltages = [], self._marks[index], self._recording.voltages
        for measure in self._measures:
            first, last = max(map(measure.of, starts)), measure.of(found)
            margin, end = (last - first) // 50 + 1, measure.of(self._recording)
            first, last = max(first - margin, 0), min(last + margin, end)
            is_coarse = measure is TIME and voltages and first < voltages.full_from
            if 2 * (last - first) <= end and not is_coarse:
                charts.append(self._chart(measure, first, last, [found]))
        return charts

    def leading_to(self, violation: Violation) -> list[Mark]:
        end = self._firsts.get(violation.id, -1) + 1
        return self._marks[max(end - _LISTED_MARKS, 0) : end]

    def _chart(self, measure: Measure, first: int, last: int, found: Sequence[Mark]) -> Chart:
        scale = _Scale(measure, first, max(last, first + 1))
        groups: dict[tuple[str, str], list[Mark]] = defaultdict(list)
        for mark in scale.within(self._marks):
            groups[mark.kind, mark.what if mark.kind == "event" else ""].append(mark)
        events = self._recording.events
        lanes = [
            self._boot_lane(scale),
            scale.lane("power failures", "failure", groups["failure", ""]),
            *(scale.lane(name, "event", groups["event", name]) for name in events[:_MOST_LANES]),
            *(
                scale.lane(name, kind, groups[kind, ""])
                for name, kind in (("injected faults", "fault"), ("violations", "violation"))
                if groups[kind, ""]
            ),
        ]
        cursors = {scale.place(measure.of(one)) for one in found}
        hidden = max(len(events) - _MOST_LANES, 0)
        voltages = self._recording.voltages
        voltage = plot(voltages, scale.first, scale.last) if voltages and measure is TIME else None
        return Chart(
            measure, scale.first, scale.last, voltage, lanes, hidden, sorted(cursors)[:_MOST_TICKS]
        )

    def _boot_lane(self, scale: "_Scale") -> Lane:
        at = scale.measure.of
        start = max(bisect_left(self._boots, scale.first, key=at) - 1, 0)
        boots = self._boots[start : bisect_right(self._boots, scale.last, key=at)]
        if len(boots) > _MOST_BOOTS:
            return scale.lane("boots", "boot", scale.within(boots))
        shapes = []
        for boot, end in zip(boots, [*map(at, boots[1:]), scale.last], strict=False):
            if failure := self._failures.get(boot.number):
                end = min(end, at(failure))
            if end < scale.first:
                continue
            left = scale.place(max(at(boot), scale.first))
            width, label = scale.place(end) - left, f"{boot.number:,}"
            tip = f"{in_words(boot)}, from {scale.measure.words(boot)}"
            shapes.append(Shape(left, tip, width, label=label * (width > len(label) + 1)))
        return Lane("boots", "boot", len(shapes), shapes)


@dataclass(frozen=True)
class _Scale:
    measure: Measure
    first: int
    last: int

    def place(self, value: int) -> float:
        return 100 * (value - self.first) / (self.last - self.first)

    def within(self, marks: list[Mark]) -> list[Mark]:
        start = bisect_left(marks, self.first, key=self.measure.of)
        return marks[start : bisect_right(marks, self.last, key=self.measure.of)]

    def lane(self, name: str, kind: str, marks: list[Mark]) -> Lane:
        if len(marks) > _MOST_TICKS:
            return Lane(name, kind, len(marks), list(self._bars(marks)), is_dense=True)
        at, words = self.measure.of, self.measure.words
        ticks = [Shape(self.place(at(m)), f"{in_words(m)}, {words(m)}") for m in marks]
        return Lane(name, kind, len(marks), ticks)

    def _bars(self, marks: list[Mark]) -> Iterator[Shape]:
        length, at = self.last - self.first, self.measure.of
        columns = [
            (column, list(group))
            for column, group in groupby(
                marks, lambda mark: min((at(mark) - self.first) * COLUMNS // length, COLUMNS - 1)
            )
        ]
        most = max(len(group) for _, group in columns)
        for column, group in columns:
            tip = f"{counted(len(group), 'time')} from {self.measure.words(group[0])}"
            height = max(100 * len(group) / most, _LOWEST_BAR)
            yield Shape(100 * column / COLUMNS, tip, 100 / COLUMNS, height)
