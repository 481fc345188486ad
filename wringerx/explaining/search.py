"""Drives the search of input sequences, which is in the C extension."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from wringerx.explaining.inputs import Freedom
from wringerx.explaining.machine import Transition
from wringerx.explaining.predicate import Part
from wringerx.explaining.sight import Sight
from wringerx.explaining.story import Happening, Teller, happenings_of, story_config
from wringerx.native import ffi, lib
from wringerx.probe.events import Problem
from wringerx.session.playback import Playback
from wringerx.session.session import Session

DEFAULT_DEPTH = 1000

Bound = Literal["depth", "timeout", "memory", "transitions", "interrupt", "unvaried"]

_DEEPEST = 2**31


class Remark(NamedTuple):
    """A copy of a `wx_remark`."""

    kind: int
    subject: int
    channel: int
    value: int
    pc: int


@dataclass(frozen=True)
class Progress:
    covered: int
    states: int
    seconds: float


class Watcher:
    """It is told of the progress, and may ask for an end."""

    def __init__(self, show: Callable[[Progress], None] = lambda _: None) -> None:
        self.show, self.is_searching, self.is_interrupted = show, False, False

    def interrupt(self) -> None:
        """For a signal handler. Before the search there is nothing to keep."""
        if not self.is_searching:
            raise KeyboardInterrupt
        self.is_interrupted = True


class Search:
    """The session's scripts must log `parts`."""

    def __init__(
        self,
        session: Session,
        freedom: Freedom,
        parts: Sequence[Part],
        maps: bool,
        sight: Sight,
    ) -> None:
        settings, self.sight = session.settings, sight
        self.session, self.depth = session, min(settings.depth or DEFAULT_DEPTH, _DEEPEST)
        self._run = session.start(Playback(is_hunt=True))
        self.node = self._run.node
        config = freedom.native() | {
            "depth": self.depth,
            "memory": settings.memory,
            "maps_machine": maps,
            **asdict(sight),
        }
        explorer = lib.wx_explorer_new(
            self.node.native, story_config(session, parts), ffi.new("wx_explorer_config *", config)
        )
        self._explorer = self.node.own(explorer, lib.wx_explorer_free)
        self.teller = Teller(session, lib.wx_explorer_story(self._explorer), parts)
        self.bound: Bound | None = None
        self.seconds = 0.0

    @property
    def progress(self) -> Any:
        """A `wx_explorer_progress`."""
        return lib.wx_explorer_progress_of(self._explorer)

    def run(self, watcher: Watcher, gives_up: Callable[[], bool] = lambda: False) -> None:
        started, watcher.is_searching = time.monotonic(), True
        while not self.bound and lib.wx_explorer_work(self._explorer) and not gives_up():
            now, seconds = self.progress, time.monotonic() - started
            watcher.show(Progress(now.covered, now.states, seconds))
            if watcher.is_interrupted or seconds > self.session.settings.timeout:
                self.bound = "interrupt" if watcher.is_interrupted else "timeout"
        now, self.seconds = self.progress, time.monotonic() - started
        if now.is_broken:
            self.node.probe.tally()  # which brings in the probe's events
            self._run.hear(next(one for one in self.node.probe.events if isinstance(one, Problem)))
        if now.is_full or now.is_crowded:
            self.bound = "memory" if now.is_full else "transitions"
        elif now.is_done and not now.is_closed and not now.has_answer:
            self.bound = "depth"

    def answer(self) -> list[Happening]:
        return happenings_of(lib.wx_explorer_answer(self._explorer))

    def remarks(self) -> list[Remark]:
        found = (
            lib.wx_explorer_remark(self._explorer, n) for n in range(self.progress.remark_count)
        )
        return [Remark(*(getattr(one, name) for name in Remark._fields)) for one in found]

    def transitions(self) -> list[Transition]:
        def copy(one: Any) -> Transition:
            bits = int.from_bytes(bytes(one.values), "little") if one.has_values else 0
            values = [value for value, bit in enumerate(f"{bits:b}"[::-1]) if bit == "1"]
            events = happenings_of(lib.wx_explorer_events_of(self._explorer, one))
            return Transition(
                getattr(one, "from"), Happening.of(one.change), one.cost, events, values
            )

        count = self.progress.transition_count
        return [copy(lib.wx_explorer_transition(self._explorer, n)) for n in range(count)]
