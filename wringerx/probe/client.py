"""Commands for a probe, as methods."""

import time
from collections import deque
from collections.abc import Mapping
from dataclasses import asdict

from wringerx.analysis import Capabilities
from wringerx.errors import TargetError
from wringerx.native import ffi, lib
from wringerx.native.definitions import MESSAGES
from wringerx.probe.events import Event, Fault, Hits, Repeats, Report, Stopped, event_of
from wringerx.probe.failures import DeviceError
from wringerx.probe.frames import Decoder, Message, check_version, encode
from wringerx.probe.readings import Readings, readings_of
from wringerx.probe.transports import Absences, Transport
from wringerx.records import dataclass
from wringerx.varint import numbers_in

_LOST = "a message from the probe was lost, so the run cannot be trusted"
# The rest get `done`.
_REPLIES = {
    "hello": "about",
    "attach": "about",
    "last_write": "written",
    "tally": "tallied",
    "measure": "measured",
}


class RefusedError(TargetError):
    """`refusal` is a `wx_refusal`."""

    def __init__(self, command: str, refusal: int) -> None:
        name = ffi.typeof("wx_refusal").elements.get(refusal, str(refusal))
        cause = name.removeprefix("WX_REFUSAL_").lower().replace("_", " ")
        if refusal == lib.WX_REFUSAL_NO_COMPARATOR:
            cause = "the device's comparators cannot cover an address that the scripts need"
        super().__init__(f"the probe refused `{command}`: {cause}")
        self.refusal = refusal


@dataclass(frozen=True)
class Write:
    """`by_probe`: flashed or injected, and so with no `pc`."""

    cycle: int
    boot: int
    pc: int
    by_probe: bool


class Probe:
    """Events that arrive during a command wait in `events`."""

    def __init__(self, transport: Transport, is_arena_fixed: bool = False) -> None:
        self.is_arena_fixed = is_arena_fixed
        self._transport, self._decoder = transport, Decoder()
        self._commands_sent = self._commands_answered = 0
        self._events_received = self._events_missed = 0
        self._drops_taken = Absences()
        self._streams_faults = self._is_deaf = False
        self._reply: Message | None = None
        self.events: deque[Event] = deque()
        self.last_stop: Stopped | None = None
        about = self._call("hello", version=lib.WX_PROTOCOL_VERSION).fields
        check_version(about["version"])
        self.arena_size = about["arena_size"]
        self.capabilities = _capabilities(about)

    def attach(self, wire: int, clock_hz: int) -> None:
        """Has a real target find its device. Whatever the probe was doing is forgotten."""
        self.capabilities = _capabilities(
            self._end_run("attach", wire=wire, clock_hz=clock_hz).fields
        )
        self.events.clear()
        self.last_stop = None
        self.take_drops()

    def release(self) -> None:
        """Leaves the device powered, with nothing armed."""
        self._end_run("release")

    def measure(self, then_clear: bool = False) -> Readings:
        """Only a board can. `then_clear` starts the count of pulses afresh."""
        reply = self._call("measure", then_clear=then_clear)
        return readings_of(reply.fields, numbers_in(reply.tail))

    def configure(
        self, seed: int, step_budget: int, stream_faults: bool = False, owns_failures: bool = False
    ) -> None:
        """If the schedule `owns_failures`, a script's `power-fail!` does nothing."""
        self._call(
            "configure",
            seed=seed,
            step_budget=step_budget,
            stream_faults=stream_faults,
            owns_failures=owns_failures,
        )
        self._streams_faults = stream_faults

    def read(self, address: int, size: int) -> bytes | None:
        """None if some of it is not mapped."""
        data = b""
        while len(data) < size:
            part = min(size - len(data), lib.WX_MAX_TAIL)
            reply = self._ask(
                "read", lib.WX_REFUSAL_UNMAPPED, address=address + len(data), size=part
            )
            if reply is None:
                return None
            if len(reply.tail) != part:
                raise TargetError(f"the probe read {len(reply.tail)} bytes in place of {part}")
            data += reply.tail
        return data

    def write(self, address: int, data: bytes) -> None:
        for done in range(0, len(data), lib.WX_MAX_TAIL):
            self._call("write", data[done : done + lib.WX_MAX_TAIL], address=address + done)

    def registers(self) -> list[int]:
        return numbers_in(self._call("registers").tail)

    def last_write(self, address: int, size: int) -> Write | None:
        reply = self._ask("last_write", lib.WX_REFUSAL_UNKNOWN, address=address, size=size)
        if reply is None:
            return None
        fields = reply.fields
        return Write(fields["cycle"], fields["boot"], fields["pc"], bool(fields["by_probe"]))

    def load(self, slot: int, image: bytes) -> None:
        for done in range(0, len(image), lib.WX_MAX_TAIL):
            self._call(
                "upload", image[done : done + lib.WX_MAX_TAIL], offset=done, total=len(image)
            )
        self._call("load", slot=slot)

    def unload(self, slot: int) -> None:
        self._call("unload", slot=slot)

    def run(
        self,
        until_cycle: int,
        hangs: int = lib.WX_HANGS_IGNORED,
        search_now: bool = False,
        goes_on: bool = False,
    ) -> None:
        """The device runs until a `Stopped` event. `search_now`, for a hang, is slow. If the run
        `goes_on`, no violation holds it up while the host is away: see `has_passed`."""
        self._call("run", cycles=until_cycle, hangs=hangs, search_now=search_now, goes_on=goes_on)

    def has_passed(self, violation: Report) -> bool:
        """Whether the device had moved on from it, by the time of the latest reply."""
        return violation.sequence < self._absences.passed

    def take_drops(self) -> tuple[int, int]:
        """The events that the probe has dropped since the last call, and the violations in them."""
        before, now = self._drops_taken, self._absences
        self._drops_taken = now
        return now.dropped - before.dropped, now.dropped_violations - before.dropped_violations

    @property
    def _absences(self) -> Absences:
        return getattr(self._transport, "absences", Absences())

    def halt(self) -> None:
        self._call("halt")

    def schedule(self, fault: Fault, then_halt: bool = False) -> None:
        """Up to WX_MAX_SCHEDULED can wait. Halt after the last of them, to queue more in time."""
        self._call("schedule", b"", then_halt=then_halt, **asdict(fault))

    def fingerprints(self) -> tuple[int, int]:
        """Of the device, and of the probe."""
        device, probe = numbers_in(self._call("fingerprint").tail)
        return device, probe

    def tally(self, only_faults: bool = False) -> list[Event]:
        """Hits, repeats and the latest faults, which are kept out of `events`."""
        waiting = len(self.events)
        reply = self._call("tally", only_faults=only_faults)
        self._skip_to(max(reply.fields["events"], self._events_received))
        arrived = [self.events.pop() for _ in range(len(self.events) - waiting)][::-1]
        # A running device may have had things of its own to tell meanwhile.
        kinds = (Hits, Repeats) if self._streams_faults else (Hits, Repeats, Fault)
        self.events.extend(event for event in arrived if not isinstance(event, kinds))
        return [event for event in arrived if isinstance(event, kinds)]

    def command(self, name: str, tail: bytes = b"", /, **fields: int) -> list[int]:
        """Any whose reply is `done`. Gives the numbers in that one's tail."""
        return numbers_in(self._call(name, tail, **fields).tail)

    def next_event(self, deadline: float | None = None) -> Event:
        """At the `deadline`, a time as `time.monotonic` gives it, the device is halted."""
        while not self.events:
            left = None if deadline is None else deadline - time.monotonic()
            if left is None or (left > 0 and self._transport.wait(left)):
                self._receive()
            else:
                self.halt()
                deadline = None
        event = self.events.popleft()
        if isinstance(event, Stopped):
            self.last_stop = event
            if event.reason == lib.WX_STOPPED_FAILURE:
                raise self._error_for(event.detail)
        return event

    def has_event(self, seconds: float = 0) -> bool:
        """Waits so long at most. With no time to wait, a device in this process is not run."""
        while not self.events and self._transport.wait(seconds):
            self._receive()
            seconds = 0
        return bool(self.events)

    def _error_for(self, failure: int) -> BaseException:
        """A transport to a port on the host has the `error` that made that port fail."""
        return getattr(self._transport, "error", None) or DeviceError(failure)

    def _end_run(self, name: str, **fields: int) -> Message:
        """The run's last events no longer matter, and Ctrl-C may have lost some of them."""
        self._is_deaf = True
        try:
            return self._call(name, b"", **fields)
        finally:
            self._is_deaf = False

    def _ask(self, name: str, harmless: int, **fields: int) -> Message | None:
        try:
            return self._call(name, b"", **fields)
        except RefusedError as error:
            if error.refusal != harmless:
                raise
            return None

    def _call(self, name: str, tail: bytes = b"", /, **fields: int) -> Message:
        self._commands_sent += 1
        self._reply = None
        self._transport.send(
            encode(Message(MESSAGES[name], {"sequence": self._commands_sent, **fields}, tail))
        )
        while self._reply is None:
            self._receive()
        reply, self._commands_answered = self._reply, self._commands_sent
        if reply.type.name == "refused":
            if reply.fields["failure"]:
                raise self._error_for(reply.fields["failure"])
            raise RefusedError(name, reply.fields["refusal"])
        expected = (_REPLIES.get(name, "done"), self._commands_sent)
        if (reply.type.name, reply.fields["sequence"]) != expected:
            raise TargetError(f"the probe answered another command than `{name}`")
        return reply

    def _receive(self) -> None:
        data = self._transport.receive()
        if not data:
            raise TargetError("the probe does not answer")
        for message in self._decoder.feed(data):
            sequence = message.fields["sequence"]
            if message.type.role != "event":
                # Ctrl-C leaves a command behind, whose reply still comes.
                if not self._commands_answered < sequence < self._commands_sent:
                    self._reply = message
            elif self._is_deaf:
                self._events_received = sequence + 1
            else:
                self._skip_to(sequence)
                self._events_received += 1
                self.events.append(event_of(message))

    def _skip_to(self, sequence: int) -> None:
        """Only the events that the probe says it has dropped may be missing."""
        if gap := sequence - self._events_received:
            if not 0 < gap <= self._absences.dropped - self._events_missed:
                raise TargetError(_LOST)
            self._events_received, self._events_missed = sequence, self._events_missed + gap


def _capabilities(about: Mapping[str, int]) -> Capabilities:
    return Capabilities(
        comparators=None if about["comparators"] == lib.WX_UNLIMITED else about["comparators"],
        watch_comparators=about["watch_comparators"],
        watch_cost=about["watch_cost"],
        sees_dma=bool(about["sees_dma"]),
        armed_before_boot=bool(about["armed_before_boot"]),
        can_patch=bool(about["can_patch"]),
        halt_latency=about["halt_latency"],
        cycle_counter=bool(about["cycle_counter"]),
        is_real=bool(about["is_real"]),
        watch_span=about["watch_span"],
    )
