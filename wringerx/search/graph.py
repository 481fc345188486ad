"""The graph of the states that power failures leave, which the C extension explores on threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any

from wringerx.native import ffi, lib
from wringerx.native.ownership import owned
from wringerx.search.scratch import Scratch, runs_of
from wringerx.session.accepted import accepted_words
from wringerx.session.node import Node
from wringerx.session.playback import Failure, Playback
from wringerx.session.run import hang_policy
from wringerx.session.session import Session

_TICK = 0.05  # seconds
_WORK_FOR_A_WORKER = 200_000  # instructions; one takes about as long to set up


@dataclass(frozen=True)
class Edge:
    """Where a window starts or ends: at a write to `address`, or else before the instruction."""

    pc: int
    address: int | None

    @classmethod
    def of(cls, edge: Any) -> "Edge":
        return cls(edge.pc, None if edge.address == lib.WX_SIM_ABSENT else edge.address)


@dataclass(frozen=True)
class Step:
    """One failure of a schedule, with the window that it is the first point of."""

    failure: Failure
    after: Edge
    before: Edge
    cuts_write: bool  # `after` is then where that write starts


@dataclass(frozen=True)
class Window:
    """A copy of a `wx_window`: cffi would free a struct while its parts are still in use."""

    step: Step  # its boot counts from 0, in its own run
    parent: int
    points: int
    follows: bool

    @classmethod
    def of(cls, window: Any) -> "Window":
        point = window.point
        failure = Failure(
            point.boot, 0, 0, point.cycle, point.instants, point.announced, point.words_kept
        )
        step = Step(failure, Edge.of(window.after), Edge.of(window.before), point.cuts_write)
        return cls(step, window.parent, window.points, window.follows)


@dataclass(frozen=True)
class Cause:
    """See `wx_cause`."""

    first: Window
    points: int
    is_closed: bool


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Graph:
    """Use it in a `with` block, which ends its threads."""

    def __init__(self, session: Session, allowance: int, scratch: Scratch) -> None:
        settings, program = session.settings, session.program
        self.scratch = scratch
        self._ranges = ffi.new("wx_sim_range[]", [(r.start, len(r)) for r in scratch.lasting])
        self._session, self._jobs = session, settings.jobs or core_count()
        self.endings_told_apart = {
            name for name in ("crash", "hang") for id in session.accepted if id.startswith(name)
        }
        config = {
            "steady_cycles": settings.max_cycles,
            "cycles": allowance,
            "memory": settings.memory,
            "hangs": hang_policy(program),
            "reads_cycles": bool(program.uses_of("cycles")),
            "reads_boots": bool(program.uses_of("boots")),
            "reads_boot_cause": bool(program.uses_of("%boot-cause")),
            "accepts_crashes": "crash" in self.endings_told_apart,
            "accepts_hangs": "hang" in self.endings_told_apart,
            "fades": session.hold is not None,
            "stack": (scratch.stack.start, len(scratch.stack)),
            "may_have_heap": scratch.may_have_heap,
            "scratch": self._ranges,
            "scratch_count": len(scratch.lasting),
        }
        search = lib.wx_search_new(ffi.new("wx_search_config *", config))
        self._search = owned(search, lib.wx_search_free)
        self._threads = ThreadPoolExecutor(self._jobs)
        self.nodes: list[Node] = []
        self._add_worker()
        for kind, word in accepted_words(program, session.accepted):
            if not lib.wx_search_accept(self._search, kind, word):
                raise MemoryError

    def __enter__(self) -> "Graph":
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self._threads.shutdown()
        ffi.release(self._search)

    def _add_worker(self) -> None:
        self.nodes.append(self._session.start(Playback(is_hunt=True)).node)
        if not lib.wx_search_add_worker(self._search, self.nodes[-1].native):
            raise MemoryError

    def progress(self) -> Any:
        """A `wx_search_progress`."""
        return lib.wx_search_progress_of(self._search)

    def cancel(self) -> None:
        lib.wx_search_cancel(self._search)

    def run_round(self, is_last: bool, tick: Callable[[], None]) -> bool:
        """Runs some more states of this depth, if any is left. It calls `tick` now and then."""
        now = self.progress()
        wanted = min(
            self._jobs, now.depth_end - now.settled, 1 + now.instructions // _WORK_FOR_A_WORKER
        )
        while len(self.nodes) < wanted:
            self._add_worker()
        workers = lib.wx_search_plan_round(self._search, is_last)
        running = {
            self._threads.submit(lib.wx_search_work, self._search, n) for n in range(workers)
        }
        while running := wait(running, _TICK).not_done:
            tick()
        lib.wx_search_end_round(self._search)
        return bool(workers)

    def true_scratch(self) -> Scratch:
        """Without what its runs have turned out to need."""
        needed: list[range] = []
        for part in self.scratch.lasting:
            flags = ffi.new("bool[]", len(part))
            lib.wx_search_needed(self._search, (part.start, len(part)), flags)
            needed += runs_of(part.start, ffi.unpack(flags, len(part)))
        scratch, now = self.scratch.without(needed), self.progress()
        if now.needs_stack:
            return replace(scratch, stack=range(0))
        if now.needs_heap:
            return replace(scratch, stack=scratch.stack[now.never_stack :], may_have_heap=False)
        return scratch

    def go_deeper(self) -> bool:
        return bool(lib.wx_search_go_deeper(self._search))

    def cause(self, index: int) -> Cause:
        cause = lib.wx_search_cause(self._search, index)
        return Cause(Window.of(cause.first), cause.points, cause.is_closed)

    def notes(self) -> list[Any]:
        """Each is a `wx_note`."""
        return [lib.wx_search_note(self._search, n) for n in range(self.progress().note_count)]

    def window_to(self, state: int) -> Window:
        return Window.of(lib.wx_search_window_to(self._search, state))

    def schedule_through(self, window: Window) -> list[Step]:
        """The fewest failures that lead to a window's state. They are placed by cycles."""
        windows = [window]
        while windows[-1].parent:
            windows.append(self.window_to(windows[-1].parent))
        steps, boot = [], 0
        for step in (one.step for one in reversed(windows)):
            boot += 1 + step.failure.boot
            steps.append(replace(step, failure=replace(step.failure, boot=boot)))
        return steps

    def visit(self, state: int) -> None:
        """Puts the first node in a state other than 0, for the next three to look at."""
        lib.wx_search_visit(self._search, state)

    def memory(self, start: int, size: int) -> bytes:
        target, data = self.nodes[0].simulator.target, ffi.new("uint8_t[]", size)
        target.read(target, start, data, size)
        return bytes(ffi.buffer(data))

    def script_hashes(self) -> tuple[int, list[int]]:
        """Of the state of `random`, and of each global."""
        count = len(self._session.program.bytecode.globals)
        hashes = [lib.wx_search_global_hash(self._search, number) for number in range(count)]
        return lib.wx_search_random(self._search), hashes

    def handlers(self) -> Any:
        """An array of `wx_handler`."""
        handlers = ffi.new("wx_handler[]", lib.wx_search_handler_count(self._search))
        lib.wx_search_handlers(self._search, handlers)
        return handlers
