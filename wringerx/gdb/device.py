"""The device as GDB drives it. It outlasts its clients."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from wringerx.debugging.debugger import Debugger
from wringerx.debugging.stops import HEADINGS, Stop
from wringerx.errors import InputError, TargetError, WringerxError
from wringerx.gdb.connection import Connection
from wringerx.gdb.layouts import Register, layout_of
from wringerx.report.terminal import frame_text, printable, violation_details
from wringerx.session.outcome import Violation
from wringerx.session.playback import Playback
from wringerx.session.session import Session
from wringerx.spelling import counted

if TYPE_CHECKING:
    from wringerx.debugging.workspace import Workspace

_MOST_HELD_LINES = 1000

Opener = Callable[[], tuple[Session, Playback | None]]


class Device:
    """`reopen` reads the ELF and the scripts again, for each restart of a simulated device."""

    def __init__(self, session: Session, playback: Playback | None, reopen: Opener) -> None:
        self._reopen, self._playback = reopen, playback
        self._held: deque[str] = deque(maxlen=_MOST_HELD_LINES)
        self._audience: Connection | None = None
        self._start(session, playback)

    def restart(self) -> None:
        """If this raises, a simulated device is as it was, and a real one is lost."""
        if not self.debugger.is_real:
            self._start(*self._reopen())
            return
        try:  # Its connection was made for this ELF.
            self._start(self.debugger.session, self._playback)
        except InputError as error:
            raise TargetError(f"the device was not started again: {error}") from None

    def _start(self, session: Session, playback: Playback | None) -> None:
        self.debugger = Debugger(session, playback, self.say)
        self.debugger.poll = self._poll
        self.chip = session.code.chip
        self.layout = layout_of(self.chip)
        self._workspace: Workspace | None = None
        for warning in session.warnings():
            self.say(f"warning: {warning}")
        self.report(self.debugger.first_stop)

    @property
    def workspace(self) -> "Workspace":
        from wringerx.debugging.workspace import Workspace

        self._workspace = self._workspace or Workspace(self.debugger)
        return self._workspace

    def attend(self, audience: Connection | None) -> None:
        """The client that gets the console's lines, and may interrupt. With none, lines wait."""
        self._audience = audience
        while audience and self._held:
            self.say(self._held.popleft())

    def say(self, line: str) -> None:
        if self._audience:
            self._audience.print(printable(line) + "\n")
        else:
            self._held.append(line)

    def _poll(self) -> None:
        if self._audience and self._audience.wants_halt():
            self.debugger.interrupt()

    def where(self) -> str:
        debugger, position = self.debugger, self.debugger.position
        count = f", after {counted(position.instructions, 'instruction')}" * (not debugger.is_real)
        frame = debugger.node.frame_at(position.pc)
        return f"{debugger.when(position)}{count}, in {frame_text(frame)}"

    def complain(self, error: WringerxError, preface: str = "error: ") -> None:
        """Raises it again if the device is lost."""
        self._tell_of(self.debugger.take_violations(error))
        self.say(f"{preface}{error}")
        if self.debugger.is_fatal(error):
            raise error

    def _tell_of(self, violations: list[Violation]) -> None:
        for violation in violations:
            self.say(f"{'accepted' if violation.accepted else 'violation'}: {violation.name}")
            for line in violation_details(violation, has_json=False):
                self.say(f"  {line}")

    def report(self, stop: Stop) -> None:
        """Says what GDB cannot know of a stop."""
        self._tell_of(stop.violations)
        if stop.reason in ("finished", "limit", "halt", "idle", "error"):
            self.say(f"{HEADINGS[stop.reason]}: {stop.message or self.where()}")
        elif stop.message:
            self.say(f"[{stop.message}]")

    def register_text(self, registers: Iterable[Register]) -> bytes:
        """An `x` stands for each digit that a real target cannot reach."""
        values = self.debugger.registers
        return "".join(
            one.encode(values).hex() if values.keys() >= set(one.parts) else "xx" * one.size
            for one in registers
        ).encode()

    def set_registers(self, values: Mapping[int, int]) -> None:
        """Only those that differ, or a stale copy of a banked register would undo a change."""
        before = self.debugger.registers
        for number, value in values.items():
            if value != before.get(number):
                self.debugger.set_register(number, value)

    def read(self, address: int, size: int) -> bytes:
        """As far as there is memory."""
        end = address
        while end < address + size and (region := self.chip.region_at(end)):
            end = region.end
        return self.debugger.node.probe.read(address, min(size, end - address)) or b""

    def write(self, address: int, data: bytes) -> bool:
        if not self.chip.maps(address, len(data)):
            return False
        # `load` of the image that is there already must not count as a fault.
        region = self.chip.region_at(address)
        is_same = region and region.is_lasting and self.read(address, len(data)) == data
        return bool(not data or is_same) or self.debugger.write(address, data)
