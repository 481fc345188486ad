"""One halted device, to run, step and change."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from wringerx.debugging.lines import LineStepper
from wringerx.debugging.stepper import NEVER, Module, Stepper
from wringerx.debugging.stops import Position, Reason, Stop
from wringerx.debugging.timeline import Timeline
from wringerx.errors import InputError, TargetError, WringerxError
from wringerx.lang.compiler import Program
from wringerx.lang.effects import Effects
from wringerx.lang.module import Role
from wringerx.lang.values import Value, write
from wringerx.native import lib
from wringerx.probe import RefusedError
from wringerx.probe.events import Event, Report, Stopped
from wringerx.probe.stepping import Watchpoint
from wringerx.session import endings, supplies
from wringerx.session.outcome import Shown, Violation
from wringerx.session.playback import Playback
from wringerx.session.run import Run
from wringerx.session.session import Session

_UNCHECKED = "a check was entered after the run had finished, and has had nothing to check"
_STEPS = "no comparator is left for a breakpoint, so the probe steps, which is slow"
_BLIND = "after a boot the device runs unwatched until the probe is back, so it may miss a stop"
_VAGUE = "the target cannot tell which bytes an access touches, so each counts for the whole place"
_REASONS: dict[int, Reason] = {
    lib.WX_STOPPED_LIMIT: "limit",
    lib.WX_STOPPED_HALT: "halt",
    lib.WX_STOPPED_FINISH: "finished",
    lib.WX_STOPPED_PROBLEM: "error",
}


@dataclass(frozen=True)
class Loaded:
    """What a module's top level gave to `output` and to `log`, and where it left the device."""

    outputs: list[Value]
    logs: list[list[Shown]]
    stop: Stop | None

    @property
    def shown(self) -> list[Shown]:
        return [one for log in self.logs for one in log]


class Debugger:
    """It starts before the first instruction. Breakpoints and watchpoints are no part of the state,
    so they outlast power failures and time travel."""

    def __init__(
        self,
        session: Session,
        playback: Playback | None = None,
        log: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.session, self.log = session, log
        self.breakpoints: set[int] = set()
        self.watchpoints: set[Watchpoint] = set()
        self.poll: Callable[[], None] = lambda: None  # called every few ms while the device runs
        self._run, self._stepper = self._start(playback)
        self.node, self.is_real = self._run.node, not self._run.node.is_simulated
        self._timeline = self._new_timeline()
        self._lines = LineStepper(self.node, self._step, self._run_to, self.must_stop)
        self.wanted: dict[int, Module] = {}  # what the user has loaded, by slot
        self._unchecked: set[int] = set()  # the slots of checks that came after the finish
        self._warned: set[str] = set()
        self._is_interrupted = False
        self._error: str | None = None
        self._deadline = (playback and playback.deadline) or NEVER
        self.first_stop = self._first_stop()

    def _start(self, playback: Playback | None) -> tuple[Run, Stepper]:
        run = self.session.start(playback, self.log)
        return run, Stepper(run)

    def _new_timeline(self) -> Timeline | None:
        return None if self.is_real else Timeline(self, self._run, self._stepper)

    def _first_stop(self) -> Stop:
        return self._go(0)  # A handler of `boot` may have something to say.

    @property
    def position(self) -> Position:
        return self._stepper.position

    @property
    def has_finished(self) -> bool:
        return bool(self._stepper.standing.has_finished)

    @property
    def is_announced(self) -> bool:
        """Whether the handlers before the next instruction have run."""
        return self._stepper.place.is_before

    @property
    def registers(self) -> dict[int, int]:
        """By number, without those that a real target cannot reach."""
        connection = self.session.connection
        missing = connection.missing_registers if connection else frozenset()
        return {n: value for n, value in enumerate(self.node.probe.registers()) if n not in missing}

    @property
    def doubts(self) -> list[str]:
        """Why it would prove nothing that no violation has been shown."""
        return [*self._run.outcome.doubts, *[_UNCHECKED] * bool(self._unchecked)]

    @property
    def timeline(self) -> Timeline:
        if not self._timeline:
            raise InputError(
                "a real device cannot go back in time, and has no marks",
                "time travel needs the simulator: leave out --target",
            )
        return self._timeline

    def is_fatal(self, error: WringerxError) -> bool:
        """Whether the device is lost, so that nothing more can be said of it."""
        return self.is_real and isinstance(error, TargetError)

    def take_violations(self, error: WringerxError) -> list[Violation]:
        """Those that came before the error, and that no stop has brought."""
        if self.is_fatal(error) and not self.node.is_lost:
            self._run.salvage()
        return self._tell()

    def when(self, position: Position) -> str:
        """It leaves out what the target cannot count."""
        return f"boot {position.boots}" + f", cycle {position.cycles:,}" * self.node.counts_cycles

    def interrupt(self) -> None:
        """Safe from a signal handler or another thread. It acts on the run that is under way."""
        self._is_interrupted = True

    def forget_interrupt(self) -> None:
        self._is_interrupted = False

    def arm(self, also_at: int | None = None) -> None:
        """Each run does this. It raises InputError if the probe cannot keep all the points."""
        extra = () if also_at is None else (also_at,)
        self._stepper.arm({*self.breakpoints, *extra}, self.watchpoints)
        if self.is_real and self._stepper.standing.steps:
            self._warn(_STEPS)

    # Running

    def resume(self, cycles: int | None = None) -> Stop:
        """A run with a limit of cycles also ends at a real device's limit of time."""
        self._is_interrupted = False
        now = self._stepper.cycles
        limit = NEVER if cycles is None else now + cycles
        limit = min(limit, self._deadline) if now < self._deadline else limit
        is_timed = self.is_real and cycles is not None
        return self._go(limit=limit, seconds=self.session.settings.time_limit if is_timed else None)

    def step(self, count: int = 1) -> Stop:
        self._is_interrupted = False
        return self._step(count)

    def _step(self, count: int = 1) -> Stop:
        return self._go(min(self._stepper.place.instructions + count, NEVER))

    def step_line(self, over: bool = False) -> Stop:
        """To another line. Code with no lines is passed, and so with `over` are calls and
        interrupts. A power failure on the way leads to the next boot's first line."""
        self._is_interrupted = False
        return self._lines.step(self.position, over)

    def step_out(self) -> Stop:
        """Out of the innermost function, even if it is inlined."""
        self._is_interrupted = False
        return self._lines.step_out(self.position)

    def must_stop(self) -> bool:
        self.poll()
        return self._is_interrupted

    def _run_to(self, address: int, sp: int) -> Stop:
        """Until it is there with the stack no deeper, or has booted again."""
        boot = self._stepper.place.boots + 1
        while True:
            stop = self._go(boot=boot, also_at=address)
            if stop.reason != "breakpoint" or stop.position.pc in self.breakpoints:
                return stop
            if stop.position.sp >= sp:
                return replace(stop, reason="step")

    def _go(
        self,
        instructions: int = NEVER,
        boot: int = 0,
        limit: int = NEVER,
        also_at: int | None = None,
        seconds: float | None = None,
    ) -> Stop:
        stepper, run = self._stepper, self._run
        self.arm(also_at)
        stepper.aim(instructions, boot)
        self._started_at, started = stepper.cycles, time.monotonic()
        while True:
            if self._timeline:
                self._timeline.keep_up()
            stopped = stepper.run_slice(
                limit, lib.WX_HANGS_REPORTED if self.wanted else run.hangs, self._hear
            )
            run.examine_violations()
            if stepper.cycles > self._started_at:
                self._unchecked.clear()
            if stop := stopped and self._judge(stopped):
                return stop
            self._tell()
            if self.must_stop():
                return Stop("interrupted", self.position)
            if seconds and time.monotonic() - started >= seconds:
                return Stop("timeout", self.position)

    def _hear(self, event: Event) -> None:
        try:
            self._run.hear(event)
        except WringerxError as error:
            if self.is_fatal(error):
                raise
            self._error = str(error)
        if isinstance(event, Report) and event.kind == lib.WX_REPORT_OUTPUT:
            outputs, self._run.outcome.outputs = self._run.outcome.outputs, []
            for value in outputs:
                self.log(f"output: {write(value)}")

    def _tell(self) -> list[Violation]:
        violations, _, warnings = self._run.take_findings()
        for violation in violations:
            warnings += [f"the accepted `{violation.id}` has happened"] * violation.accepted
        if connection := self.session.connection:
            warnings += [*connection.warnings, *self._run.outcome.doubts] * (not self.node.is_lost)
        if last := self.node.probe.last_stop:
            warnings += [_BLIND] * bool(last.blind_nanoseconds) + [_VAGUE] * bool(
                last.vague_accesses
            )
        for text in warnings:
            self._warn(text)
        return violations

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.log(f"warning: {text}")

    def _judge(self, stopped: Stopped) -> Stop | None:
        """None if the device is to go on."""
        run, reason = self._run, _REASONS.get(stopped.reason)
        message, self._error = self._error, None
        if stopped.reason == lib.WX_STOPPED_OBSERVER:
            self._tell()
            return self._stepper.stop_at(self._stepper.standing.cause, self._stepper.standing)
        if stopped.reason == lib.WX_STOPPED_FINISH:
            run.judge_result(stopped)
        elif (
            stopped.reason == lib.WX_STOPPED_LIMIT
            and stopped.cycles >= self._deadline > self._started_at
        ):
            run.report_overdue(stopped, self.node.backtrace(stopped.pc))
        elif stopped.reason in (lib.WX_STOPPED_CRASH, lib.WX_STOPPED_UNSUPPORTED):
            reason = "violation"
            try:
                run.die(stopped, endings.crash(self.node, stopped))
            except WringerxError as error:
                if self.is_fatal(error):
                    raise
                reason, message = "error", str(error)
        elif stopped.reason == lib.WX_STOPPED_SUPPLY:
            reason, message = "idle", supplies.why_it_ended(self.node, stopped)
        elif stopped.reason in (lib.WX_STOPPED_IDLE, lib.WX_STOPPED_REPEATING):
            reason, until = "idle", self.session.settings.until
            message = endings.awaited(self.node, stopped)
            if until and not message:
                run.die(stopped, endings.hang(stopped, until))
            else:
                message = message or "it sleeps or loops, with nothing to end that"
        violations = self._tell()
        if reason != "error" and any(not violation.accepted for violation in violations):
            reason = "violation"
        return reason and Stop(reason, self.position, violations, message=message)

    # Changes

    def write(self, address: int, data: bytes) -> bool:
        """False, with nothing changed, if some of it is not mapped. False too if a real device
        does not take it."""
        if (
            not 0 <= address <= 2**32 - 1 - len(data)
            or self.node.probe.read(address, len(data)) is None
        ):
            return False
        self._stepper.note_change()
        try:
            self.node.probe.write(address, data)
        except RefusedError as error:
            if error.refusal != lib.WX_REFUSAL_UNMAPPED:
                raise
            return False
        return True

    def set_register(self, number: int, value: int) -> None:
        if (connection := self.session.connection) and number in connection.missing_registers:
            raise InputError("this target cannot reach that register")
        self._stepper.set_register(number, value & 0xFFFF_FFFF)

    def set_announced(self, is_announced: bool) -> None:
        self._stepper.steer(lib.WX_STEER_ANNOUNCED if is_announced else lib.WX_STEER_UNANNOUNCED)

    @contextmanager
    def discreetly(self) -> Iterator[None]:
        """Changes made meanwhile are no faults, so reports leave them out."""
        with self._steered(lib.WX_STEER_DISCREETLY, lib.WX_STEER_OPENLY, lib.WX_STEER_OPENLY):
            yield

    def undoably(self) -> AbstractContextManager[None]:
        """After an error the scripts' variables are as before, and a simulated device is too."""
        if self._timeline:
            return self._timeline.undoably()
        return self._steered(
            lib.WX_STEER_KEEP_GLOBALS, lib.WX_STEER_DROP_GLOBALS, lib.WX_STEER_RESTORE_GLOBALS
        )

    @contextmanager
    def _steered(self, before: int, after: int, after_error: int) -> Iterator[None]:
        self._stepper.steer(before)
        try:
            yield
        except WringerxError as error:
            if not self.is_fatal(error):  # A lost device's next error would hide the cause.
                self._stepper.steer(after_error)
            raise
        self._stepper.steer(after)

    def power_fail(self) -> Stop:
        self._is_interrupted = False
        self._stepper.steer(lib.WX_STEER_FAIL_POWER)
        return self._go(boot=self._stepper.place.boots + 1)

    def load(self, slot: int, program: Program, image: bytes) -> Loaded:
        """Runs its top level. If that fails, nothing stays loaded."""
        stepper, run, outputs, logs = self._stepper, self._run, list[Value](), list[list[Shown]]()
        pending, was_finished = stepper.standing.requests, self.has_finished
        stepper.load(slot, module := Module(program, image))
        self.wanted[slot] = module
        while self.node.probe.events:
            event = self.node.probe.events.popleft()
            if isinstance(event, Report) and event.kind == lib.WX_REPORT_OUTPUT:
                outputs += run.values_of(event)
            elif (
                isinstance(event, Report)
                and event.kind == lib.WX_REPORT_LOG
                and not run.is_doubt(event)
            ):
                logs.append(run.logged(event))
            else:
                run.hear(event)
        try:  # What was asked for before the halt waits for the device to go on.
            stop = self._settle() if stepper.standing.requests & ~pending else None
        except InputError:
            self.unload(slot)
            raise
        if was_finished and _judges(program):
            self._unchecked.add(slot)
        self._tell()
        return Loaded(outputs, logs, stop)

    def _settle(self) -> Stop | None:
        """Lets the probe do what a top level has asked for, with no cycle passing."""
        before = self.position
        self._is_interrupted = False
        stop = self._go(limit=before.cycles)
        if stop.reason == "limit" and stop.position.boots > before.boots:
            return self._go(boot=stop.position.boots)
        if stop.reason == "limit":
            return None if stop.position == before else replace(stop, reason="step")
        return stop

    def unload(self, slot: int) -> None:
        self.wanted.pop(slot, None)
        self._unchecked.discard(slot)
        if slot in self._stepper.modules:
            self._stepper.unload(slot)


def _judges(program: Program) -> bool:
    effects = Effects(program.tree)
    return any(rule.role is Role.CHECK or effects.may_report(rule) for rule in program.module.rules)
