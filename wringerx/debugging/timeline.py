"""Takes a simulated device back in time, by running again from snapshots."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from wringerx.debugging.history import History, Snapshot, in_pages
from wringerx.debugging.stepper import NEVER, Stepper
from wringerx.debugging.stops import Position, Stop
from wringerx.errors import WringerxError
from wringerx.native import ffi, lib
from wringerx.probe.stepping import Watchpoint
from wringerx.session.run import Run

if TYPE_CHECKING:
    from wringerx.debugging.debugger import Debugger

_PASSING = (lib.WX_STOPPED_VIOLATION, lib.WX_STOPPED_HALT, lib.WX_STOPPED_PROBLEM)
_UNCHECKED = "a handler cannot be loaded here, so it checks nothing from here on"


@dataclass(frozen=True)
class Mark:
    position: Position
    history: tuple[Snapshot, ...]


class Timeline:
    def __init__(self, debugger: "Debugger", run: Run, stepper: Stepper) -> None:
        self._debugger, self._run, self._stepper = debugger, run, stepper
        self._rewinder = run.node.own(lib.wx_rewinder_new(run.node.native), lib.wx_rewinder_free)
        self._history = History()

    def keep_up(self) -> None:
        """To be called before each slice of a run."""
        if self._stepper.is_changed or self._history.is_due(self._stepper.seconds):
            self._take_snapshot()

    def step_back(self, count: int = 1) -> Stop:
        return self._back_to(self._stepper.place.instructions - count)

    def resume_back(self) -> Stop:
        debugger = self._debugger
        return self._back_to_hit(debugger.breakpoints, debugger.watchpoints) or self._back_to(-1)

    def back_to_write(self, address: int, size: int) -> Stop:
        """If there has been none, it stays where it is, and the reason is "start"."""
        here = self.mark()
        if stop := self._back_to_hit(set(), {Watchpoint(address, size)}):
            return stop
        return replace(
            self.go_to(here), reason="start", message="no instruction in the history has written it"
        )

    def back_to_boot(self) -> Stop:
        stepper, now = self._stepper, self._stepper.place
        cycles = self._take_snapshot().cycles
        for boot in (now.boots, now.boots - 1):
            earlier = (
                one for one in self._history.before(now.instructions) if one.place.boots < boot
            )
            if boot < 1 or not (snapshot := next(earlier, None)):
                break
            self._run_again(snapshot, now.instructions, boot, cycles + 1)
            if stepper.place < now:
                return self._arrive(snapshot, Stop("step", stepper.position))
        return self._back_to(-1)

    def mark(self) -> Mark:
        self._take_snapshot()
        return Mark(self._stepper.position, tuple(self._history.snapshots))

    def go_to(self, mark: Mark) -> Stop:
        """Forwards too. The history is then that which the mark had."""
        self._history.replace_with(mark.history)
        self._restore(mark.history[-1])
        return self._arrive(mark.history[-1], Stop("step", self._stepper.position))

    @contextmanager
    def undoably(self) -> Iterator[None]:
        before = self.mark()
        try:
            yield
        except WringerxError:
            self.go_to(before)
            raise

    def _back_to(self, instructions: int) -> Stop:
        history = self._history
        target = max(instructions, history.snapshots[0].place.instructions)
        snapshot = next(history.before(target))
        history.end_at(snapshot)
        self._run_again(snapshot, target, keeps_history=True)
        stop = Stop("step" if target == instructions else "start", self._stepper.position)
        return self._arrive(history.snapshots[-1], stop)

    def _back_to_hit(self, breakpoints: set[int], watchpoints: set[Watchpoint]) -> Stop | None:
        """Runs each stretch of the history again, from the latest, until one has a hit."""
        stepper, end = self._stepper, self._take_snapshot()
        self._debugger.forget_interrupt()
        stepper.arm(breakpoints, watchpoints)
        for snapshot in (
            list(self._history.before(end.place.instructions - 1))
            if breakpoints or watchpoints
            else ()
        ):
            self._run_again(snapshot, end.place.instructions, limit=end.cycles)
            if (hit := stepper.standing).hit_cause:
                stop = self._back_to(hit.hit_instructions)
                return stop if stop.reason == "error" else stepper.stop_at(hit.hit_cause, hit)
            end = snapshot
            if self._debugger.must_stop():
                return replace(self._back_to(end.place.instructions), reason="interrupted")
        return None

    def _arrive(self, snapshot: Snapshot, stop: Stop) -> Stop:
        """Makes this the end of the history, with the modules that the user has now."""
        stepper, wanted = self._stepper, self._debugger.wanted
        self._history.end_at(snapshot)
        if stepper.modules == wanted:
            return stop
        lib.wx_rewinder_set_deaf(self._rewinder, True)
        for slot, module in reversed(list(stepper.modules.items())):
            if wanted.get(slot) is not module:
                stepper.unload(slot)
        for slot, module in list(wanted.items()):
            try:
                if slot not in stepper.modules:
                    stepper.load(slot, module)
            except WringerxError as error:
                self._run.take_findings()  # They were shown when it was entered.
                self._debugger.log(
                    f"warning: a later definition cannot be loaded here: {error.message}"
                )
                if module.program.module.rules:  # Or a run from here could pass unchecked.
                    stop = replace(stop, reason="error", message=_UNCHECKED)
        lib.wx_rewinder_set_deaf(self._rewinder, False)
        stepper.note_change()
        self._run.node.probe.events.clear()
        return stop

    def _take_snapshot(self) -> Snapshot:
        stepper, player, snapshots = self._stepper, self._run.player, self._history.snapshots
        probe = ffi.new("uint8_t[]", lib.wx_rewinder_size(self._rewinder))
        lib.wx_rewinder_save(self._rewinder, probe)
        last = snapshots[-1] if snapshots else None
        self._history.add(
            Snapshot(
                stepper.place,
                stepper.cycles,
                in_pages(self._run.node.simulator.save(), last.device if last else ()),
                in_pages(ffi.buffer(probe)[:], last.probe if last else ()),
                dict(stepper.modules),
                (player.queued, player.waiting),
                stepper.is_changed,
                stepper.seconds,
            )
        )
        stepper.is_changed = False
        return snapshots[-1]

    def _restore(self, snapshot: Snapshot) -> None:
        run, stepper = self._run, self._stepper
        stepper.note_change()
        run.node.simulator.restore(b"".join(snapshot.device))
        lib.wx_rewinder_restore(self._rewinder, b"".join(snapshot.probe))
        stepper.modules = dict(snapshot.modules)
        run.programs = {0: run.programs[0]} | {n: m.program for n, m in stepper.modules.items()}
        run.player.queued, run.player.waiting = snapshot.player
        stepper.seconds, stepper.is_changed = snapshot.seconds, False

    def _run_again(
        self,
        snapshot: Snapshot,
        instructions: int,
        boot: int = 0,
        limit: int = NEVER,
        keeps_history: bool = False,
    ) -> None:
        """Silently, from a snapshot to just before an instruction that has run, or a boot's first.
        Breakpoints and watchpoints are only noted."""
        self._restore(snapshot)
        self._stepper.aim(instructions, boot, only_notes=True)
        place = snapshot.place
        is_there = place.is_before and (
            place.instructions >= instructions or 0 < boot <= place.boots
        )
        while not is_there:
            if keeps_history:
                self.keep_up()
            stop = self._stepper.run_slice(limit, lib.WX_HANGS_IGNORED, lambda _: None)
            is_there = stop is not None and stop.reason not in _PASSING
