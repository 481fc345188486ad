"""The bytes to and from a debug server, over TCP or a serial port."""

import os
import select
import socket
import time
from contextlib import suppress
from typing import Protocol

from wringerx.errors import TargetError

_CONNECT_SECONDS = 10
_MOST_BYTES = 1 << 16
_PROMPT_SECONDS = 0.0003


class LinkError(TargetError):
    """Nothing more can be asked of the server over this connection."""


class Channel(Protocol):
    def send(self, data: bytes) -> None: ...

    def receive(self, seconds: float) -> bytes:
        """What comes within that time, as soon as there is any."""

    def close(self) -> None: ...


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _lost(cause: str) -> LinkError:
    return LinkError(f"the link to the GDB server is lost: {cause}")


class TcpChannel:
    def __init__(self, host: str, port: int) -> None:
        try:
            self._socket = socket.create_connection((host, port), _CONNECT_SECONDS)
        except (OSError, UnicodeError) as error:
            cause = _cause(error) if isinstance(error, OSError) else "that is no host's name"
            raise LinkError(
                f"cannot connect to a GDB server at {host}:{port}: {cause}",
                "start the server, and close any other debugger that it serves",
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A server that sends its `+` alone would otherwise wait 40 ms for TCP's acknowledgement.
        self._quick_ack = getattr(socket, "TCP_QUICKACK", None)
        self._is_prompt = False  # the last bytes came within `_PROMPT_SECONDS`

    def send(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except OSError as error:
            raise _lost(_cause(error)) from None

    def receive(self, seconds: float) -> bytes:
        try:
            if self._quick_ack:
                self._socket.setsockopt(socket.IPPROTO_TCP, self._quick_ack, 1)
            if not self._wait(seconds):
                return b""
            data = self._socket.recv(_MOST_BYTES)
        except OSError as error:
            raise _lost(_cause(error)) from None
        if not data:
            raise _lost("it closed the connection")
        return data

    def _wait(self, seconds: float) -> bool:
        """An emulator answers sooner than a sleeping core wakes, so it is waited for awake."""
        began, sockets = time.monotonic(), [self._socket]
        if self._is_prompt and hasattr(os, "sched_yield"):
            while time.monotonic() - began < min(seconds, _PROMPT_SECONDS):
                if select.select(sockets, [], [], 0)[0]:
                    return True
                os.sched_yield()  # The server may need this core.
        left = max(began + seconds - time.monotonic(), 0)
        has_come = bool(select.select(sockets, [], [], left)[0])
        self._is_prompt = has_come and time.monotonic() - began < _PROMPT_SECONDS
        return has_come

    def close(self) -> None:
        self._socket.close()


class SerialChannel:
    def __init__(self, device: str, baud: int) -> None:
        import serial

        try:
            self._port = serial.Serial(device, baud, write_timeout=_CONNECT_SECONDS, exclusive=True)
        except (OSError, ValueError) as error:
            raise LinkError(f"cannot open {device}: {error}", "is the probe plugged in?") from None

    def send(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise _lost(_cause(error)) from None

    def receive(self, seconds: float) -> bytes:
        try:
            self._port.timeout = max(seconds, 0)
            return self._port.read(max(self._port.in_waiting, 1))
        except OSError as error:
            raise _lost(_cause(error)) from None

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()
