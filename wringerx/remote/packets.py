"""The protocol's framing, `$DATA#CHECKSUM`, which is the same at either end."""

import re
from enum import Enum, auto

LARGEST_PACKET = 0x4000

_ESCAPE = 0x20  # what `}` flips in the byte after it
_ACK = ord("+")
_BETWEEN_PACKETS = re.compile(rb"[$+\-\x03]")
_WHOLE_PACKET = re.compile(rb"\$([^$#]*)#([^$]{2})")
_END_OF_DATA = re.compile(rb"[$#]")


class Notice(Enum):
    """What can arrive in place of a packet."""

    ACK = auto()
    NAK = auto()
    INTERRUPT = auto()
    CORRUPT = auto()
    TOO_LARGE = auto()


_SINGLE_BYTES = {b"+": Notice.ACK, b"-": Notice.NAK, b"\x03": Notice.INTERRUPT}


def _checksum(data: bytes | bytearray) -> bytes:
    return b"%02x" % (sum(data) % 256)


def frame(data: bytes) -> bytes:
    """What is binary in `data` must have been escaped."""
    return b"$%b#%b" % (data, _checksum(data))


def escape(data: bytes) -> bytes:
    return re.sub(rb"[$#}*]", lambda match: b"}%c" % (match[0][0] ^ _ESCAPE), data)


def unescape(data: bytes) -> bytes:
    """Raises ValueError if it ends within an escape."""

    def restored(match: re.Match[bytes]) -> bytes:
        if not match[1]:
            raise ValueError("nothing follows the escape")
        return bytes([match[1][0] ^ _ESCAPE])

    return re.sub(rb"(?s)\}(.?)", restored, data)


class Decoder:
    """Takes a stream in pieces of any size, and holds at most one packet's worth of it.

    A `$` always starts a packet, so one that was cut short does not take the next with it.
    """

    def __init__(self, largest: int = LARGEST_PACKET) -> None:
        self._largest = largest
        self._data: bytearray | None = None
        self._digits: bytes | None = None

    @property
    def is_within_packet(self) -> bool:
        return self._data is not None

    def feed(self, stream: bytes) -> list[bytes | Notice]:
        found: list[bytes | Notice] = []
        at = 0
        while at < len(stream):
            if self._data is None and stream[at] == _ACK:
                found.append(Notice.ACK)
                at += 1
            elif self._data is None and (whole := _WHOLE_PACKET.match(stream, at)):
                found.append(_checked(whole[1], whole[2], self._largest))
                at = whole.end()
            elif stream[at] == ord("$"):
                self._data, self._digits = bytearray(), None
                at += 1
            elif self._data is None:
                match = _BETWEEN_PACKETS.search(stream, at)
                at = match.start() if match else len(stream)
                if match and match[0] != b"$":
                    found.append(_SINGLE_BYTES[match[0]])
                    at += 1
            elif self._digits is None:
                match = _END_OF_DATA.search(stream, at)
                end = match.start() if match else len(stream)
                self._data += stream[at:end][: self._largest + 1 - len(self._data)]
                at = end
                if match and match[0] == b"#":
                    self._digits = b""
                    at += 1
            else:
                self._digits += stream[at : at + 1]
                at += 1
                if len(self._digits) == 2:
                    found.append(_checked(self._data, self._digits, self._largest))
                    self._data = self._digits = None
        return found


def _checked(data: bytes | bytearray, digits: bytes, largest: int) -> bytes | Notice:
    if len(data) > largest:
        return Notice.TOO_LARGE
    return bytes(data) if digits.lower() == _checksum(data) else Notice.CORRUPT
