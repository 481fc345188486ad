"""Messages, and the frames that carry them: SLIP around a message and its CRC-32."""

import zlib
from collections.abc import Mapping

from wringerx.errors import TargetError
from wringerx.native import ffi, lib
from wringerx.native.definitions import MESSAGES, MessageType
from wringerx.records import dataclass
from wringerx.varint import VarintReader, varints

END, ESCAPE = bytes([lib.WX_FRAME_END]), bytes([lib.WX_FRAME_ESCAPE])
_ESCAPED_END = ESCAPE + bytes([lib.WX_FRAME_ESCAPED_END])
_ESCAPED_ESCAPE = ESCAPE + bytes([lib.WX_FRAME_ESCAPED_ESCAPE])
_CHECKSUM_SIZE = 4
_TYPES = list(MESSAGES.values())
_BOUNDS = {
    "reason": len(ffi.typeof("wx_stopped_reason").elements),
    **dict.fromkeys(("pc", "last_pc", "address"), 1 << 32),
}


@dataclass(frozen=True)
class Message:
    type: MessageType
    fields: Mapping[str, int]
    tail: bytes = b""


def frame(body: bytes) -> bytes:
    body += zlib.crc32(body).to_bytes(_CHECKSUM_SIZE, "little")
    return END + body.replace(ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END


def encode(message: Message) -> bytes:
    fields = (message.fields[name] for name in message.type.fields)
    return frame(varints(message.type.number, *fields) + message.tail)


def check_version(version: int) -> None:
    if version != lib.WX_PROTOCOL_VERSION:
        raise TargetError(
            f"the probe speaks protocol {version}, not {lib.WX_PROTOCOL_VERSION}",
            "flash the probe with the firmware of this version of wringerx",
        )


def unescape(escaped: bytes) -> bytes:
    return escaped.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, ESCAPE)


def unframe(escaped: bytes) -> bytes | None:
    """The body of what lies between two ends. None if it is damaged."""
    data = unescape(escaped)
    body, checksum = data[:-_CHECKSUM_SIZE], data[-_CHECKSUM_SIZE:]
    return body if body and zlib.crc32(body) == int.from_bytes(checksum, "little") else None


class Decoder:
    """Takes bytes as they arrive, however they are split."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Message]:
        *frames, self._unfinished = (self._unfinished + data).split(END)
        return [_decode(frame) for frame in frames if frame]


def _decode(escaped: bytes) -> Message:
    body = unframe(escaped)
    if body is None:
        raise TargetError("a message from the probe was damaged on its way")
    reader = VarintReader(body)
    try:
        type = _TYPES[reader.number()]
        fields = {name: reader.number() for name in type.fields}
        if any(value >= _BOUNDS.get(name, 1 << 64) for name, value in fields.items()):
            raise IndexError
        return Message(type, fields, reader.rest())
    except IndexError:
        raise TargetError("the probe sent a message that this version does not know") from None
