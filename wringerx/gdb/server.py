"""Answers one client's packets, as in GDB's manual under "Remote Protocol"."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wringerx.errors import WringerxError
from wringerx.gdb.connection import ERROR, Connection
from wringerx.gdb.device import Device
from wringerx.gdb.layouts import Register
from wringerx.gdb.monitor import run_monitor
from wringerx.gdb.motion import Kind, Motion, Point, Signal, stop_reply
from wringerx.remote.packets import LARGEST_PACKET, escape, unescape

_OK, _UNSUPPORTED = b"OK", b""
_FEATURES = b"QStartNoAckMode+;vContSupported+"
_REVERSE = b";ReverseStep+;ReverseContinue+"
_FIXED_REPLIES = {
    b"vCont?": b"vCont;c;C;s;S",
    b"qAttached": b"1",  # so GDB detaches when it quits
    b"qC": b"QC1",
    b"qfThreadInfo": b"m1",
    b"qsThreadInfo": b"l",
    b"qSymbol": _OK,
    b"H": _OK,
    b"T": _OK,
}
_NAME = re.compile(rb"(?s)(vCont\?|[qQv][A-Za-z]*|b[sc]|[zZ][0-4]|.?)")


def _fields(pattern: bytes, text: bytes) -> tuple[bytes, ...]:
    """In `pattern`, N stands for a number in hexadecimal."""
    match = re.fullmatch(pattern.replace(b"N", rb"([0-9a-fA-F]{1,16})"), text, re.S)
    if not match:
        raise ValueError("the packet is malformed")
    return match.groups()


def _from_hex(text: bytes) -> bytes:
    return bytes.fromhex(text.decode("ascii"))


class Server:
    """A handler gets what follows the packet's name. It raises ValueError if that is malformed, and
    gives None where the protocol has no reply."""

    def __init__(self, device: Device, connection: Connection) -> None:
        self._device, self._connection = device, connection
        self._motion = Motion(device)
        self._is_extended = self._is_over = False
        self._handlers: dict[bytes, Callable[[bytes], bytes | None]] = {
            b"?": lambda _: stop_reply(Signal.TRAP),
            b"!": self._extend,
            b"qSupported": self._features,
            b"QStartNoAckMode": self._stop_acknowledging,
            b"qXfer": self._describe,
            b"qRcmd": self._monitor,
            b"g": lambda _: device.register_text(device.layout.registers),
            b"G": self._write_registers,
            b"p": self._read_register,
            b"P": self._write_register,
            b"m": self._read_memory,
            b"M": lambda text: self._write_memory(text, _from_hex),
            b"X": lambda text: self._write_memory(text, unescape),
            b"c": lambda text: self._resume(False, *_fields(b"N?", text)),
            b"s": lambda text: self._resume(True, *_fields(b"N?", text)),
            # A device has no signals to be given.
            b"C": lambda text: self._resume(False, _fields(b"N(?:;N)?", text)[1]),
            b"S": lambda text: self._resume(True, _fields(b"N(?:;N)?", text)[1]),
            b"vCont": self._resume_threads,
            b"bc": lambda _: self._move(is_step=False, is_reverse=True),
            b"bs": lambda _: self._move(is_step=True, is_reverse=True),
            b"D": self._detach,
            b"k": self._kill_silently,
            b"vKill": lambda _: self._kill(),
            b"vRun": self._run_afresh,
        }

    def serve(self) -> None:
        """Until the client goes. The device then stays halted where it is.

        The loss of a real device is raised, and gets no reply that could pass for its state."""
        while not self._is_over and (packet := self._connection.receive()) is not None:
            try:
                reply = self._answer(packet)
            except ValueError:
                reply = ERROR
            except WringerxError as error:
                self._device.complain(error)
                reply = ERROR
            if reply is not None:
                self._connection.send(reply)
        self._motion.disarm()

    def _answer(self, packet: bytes) -> bytes | None:
        _, name, text = _NAME.split(packet, maxsplit=1)
        if name[:1] in (b"z", b"Z") and name[1:]:
            return self._change_point(name, text)
        if name in self._handlers:
            return self._handlers[name](text)
        return _FIXED_REPLIES.get(name, _UNSUPPORTED)

    @contextmanager
    def _console(self) -> Iterator[None]:
        self._device.attend(self._connection)
        try:
            yield
        finally:
            self._device.attend(None)

    def _features(self, _: bytes) -> bytes:
        description = b";qXfer:features:read+" if self._device.layout.description else b""
        reverse = b"" if self._device.debugger.is_real else _REVERSE
        return b"PacketSize=%x;%b%b%b" % (LARGEST_PACKET, _FEATURES, reverse, description)

    def _extend(self, _: bytes) -> bytes:
        self._is_extended = True
        return _OK

    def _stop_acknowledging(self, _: bytes) -> bytes:
        self._connection.acknowledges = False
        return _OK

    def _describe(self, text: bytes) -> bytes:
        description = self._device.layout.description
        if not description or not text.startswith(b":features:read:"):
            return _UNSUPPORTED
        start, size = (int(n, 16) for n in _fields(rb":features:read:target\.xml:N,N", text))
        end = start + min(size, LARGEST_PACKET // 2)
        return (b"m" if end < len(description) else b"l") + escape(description[start:end])

    def _monitor(self, text: bytes) -> bytes:
        command = _from_hex(*_fields(b",(.*)", text)).decode(errors="replace")
        self._motion.disarm()
        with self._console():
            return _OK if run_monitor(self._device, command) else ERROR

    def _write_registers(self, text: bytes) -> bytes:
        self._device.set_registers(self._device.layout.decode(_from_hex(text)))
        return _OK

    def _register(self, number: bytes) -> Register:
        registers = self._device.layout.registers
        if int(number, 16) >= len(registers):
            raise ValueError("there is no such register")
        return registers[int(number, 16)]

    def _read_register(self, text: bytes) -> bytes:
        return self._device.register_text([self._register(*_fields(b"N", text))])

    def _write_register(self, text: bytes) -> bytes:
        number, value = _fields(b"N=(.*)", text)
        self._device.set_registers(self._register(number).decode(_from_hex(value)))
        return _OK

    def _read_memory(self, text: bytes) -> bytes:
        address, size = (int(n, 16) for n in _fields(b"N,N", text))
        return self._device.read(address, min(size, LARGEST_PACKET // 2)).hex().encode() or ERROR

    def _write_memory(self, text: bytes, decode: Callable[[bytes], bytes]) -> bytes:
        address, size, encoded = _fields(b"N,N:(.*)", text)
        data = decode(encoded)
        is_done = len(data) == int(size, 16) and self._device.write(int(address, 16), data)
        return _OK if is_done else ERROR

    def _change_point(self, name: bytes, text: bytes) -> bytes:
        point = Point(Kind(int(name[1:])), *(int(n, 16) for n in _fields(b",N,N", text)))
        if name.startswith(b"Z"):
            return _OK if self._motion.insert(point) else ERROR
        self._motion.remove(point)
        return _OK

    def _resume_threads(self, text: bytes) -> bytes:
        """There is one thread, so the first action is the one for it."""
        action, _ = _fields(b";([cs]|[CS]N)(?:[:;].*)?", text)
        return self._move(action[:1] in b"sS", is_reverse=False)

    def _resume(self, is_step: bool, address: bytes | None) -> bytes:
        if address:
            pc = self._device.debugger.node.code.isa.pc
            self._device.set_registers({pc: int(address, 16)})
        return self._move(is_step, is_reverse=False)

    def _move(self, is_step: bool, is_reverse: bool) -> bytes:
        if is_reverse and self._device.debugger.is_real:
            return _UNSUPPORTED
        with self._console():
            # A long `next` is many short steps, and Ctrl-C may fall between two.
            if self._connection.wants_halt():
                return stop_reply(Signal.INT)
            try:
                return self._motion.move(is_step, is_reverse)
            except WringerxError as error:
                self._device.complain(error)
                return stop_reply(Signal.STOP)

    def _detach(self, _: bytes) -> bytes:
        self._is_over = not self._is_extended
        return _OK

    def _kill(self) -> bytes:
        self._is_over = not self._is_extended
        try:
            self._device.restart()
        except WringerxError as error:  # GDB has no way to hear of it now.
            self._device.complain(error, "the device was not started again: ")
        return _OK

    def _run_afresh(self, _: bytes) -> bytes:
        self._device.restart()
        return stop_reply(Signal.TRAP)

    def _kill_silently(self, _: bytes) -> None:
        self._kill()
