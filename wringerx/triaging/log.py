"""A run's log, and its file. docs/triage-files.md has the format."""

import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from wringerx.errors import InputError
from wringerx.outputfiles import write_file
from wringerx.userfiles import read_start

FORMAT = 1
MAX_HOOKS = 128  # so that a hook's number takes one byte, and so does the depth
MAX_DEPTH = 127
MAX_LOG_BYTES = 64 << 20

_KIND = b"wringerx triage log "
_FIRST_LINE = re.compile(re.escape(_KIND) + rb"([1-9][0-9]{0,8})\n")
_CHECKSUM_BYTES = 32

Count = Annotated[int, Meta(ge=0)]
Scalar = int | float | None


class Image(Struct, frozen=True):
    name: str
    sha256: str


class Hook(Struct, frozen=True):
    name: str
    parameters: tuple[str, ...]
    is_handler: bool


class Call(Struct, array_like=True):
    """`depth` counts the logged calls that it is within. `stack` starts with its own caller."""

    hook: Count
    depth: Annotated[int, Meta(ge=0, le=MAX_DEPTH)]
    boot: Count
    start: Count | None
    arguments: tuple[Scalar, ...]
    stack: tuple[Count, ...]
    has_returned: bool = False
    result: Scalar = None
    cycles: Count | None = None
    instructions: Count | None = None
    stalls: Count | None = None
    fault_flags: Count | None = None
    memory_errors: Count | None = None


class Ending(Struct):
    """`instruction` is what the ELF has at `pc` of a crash, if that is known and in flash."""

    kind: Literal["finished", "check", "crash", "hang", "stopped", "cut"]
    checks: tuple[str, ...] = ()
    pc: Count | None = None
    cycle: Count | None = None
    instruction: Literal["access", "plain", "trap"] | None = None
    fault_flags: Count | None = None
    fault_address: Count | None = None
    memory_errors: Count | None = None
    outputs: str = ""


class BadBits(Struct, array_like=True, frozen=True):
    place: str
    mask: Count


class ChipTests(Struct):
    """What read back wrong after the run. None was not tested."""

    code: tuple[BadBits, ...] | None = None
    constants: tuple[BadBits, ...] | None = None
    registers: tuple[BadBits, ...] | None = None
    ram: tuple[BadBits, ...] | None = None
    is_image_writable: bool = False  # by a plain store, as in FRAM


class Log(Struct):
    firmware: Image
    chip: str
    target: str
    memory: tuple[tuple[Count, Count], ...]  # start and size
    hooks: tuple[Hook, ...]
    places: dict[int, str]  # the names of the addresses in it
    ending: Ending
    tests: ChipTests
    warnings: tuple[str, ...]
    calls: list[Call]
    unlogged_handlers: tuple[str, ...] = ()

    def place(self, address: int | None) -> str:
        return "an unknown place" if address is None else self.places.get(address, hex(address))


def write_log(path: Path, log: Log) -> None:
    content = b"%s%d\n%s" % (_KIND, FORMAT, msgspec.msgpack.encode(log))
    write_file(path, content + hashlib.sha256(content).digest())


def is_log(path: Path) -> bool:
    """By its start alone, or what is left of that."""
    start = read_start(path, len(_KIND)) if os.path.isfile(path) else None
    return start is not None and _KIND.startswith(start) and (bool(start) or path.suffix == ".log")


def read_log(path: Path) -> Log:
    data = read_start(path, MAX_LOG_BYTES + 1)
    if not _KIND.startswith(data[: len(_KIND)]):
        raise InputError(f"{path} is not a log of `wringerx triage`", "--record writes one")
    if len(data) > MAX_LOG_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_LOG_BYTES >> 20} MiB for a log")
    first_line = _FIRST_LINE.match(data)
    if first_line and int(first_line[1]) > FORMAT:
        message = f"{path} has format {int(first_line[1])}, and this wringerx reads up to {FORMAT}"
        raise InputError(message, "update wringerx")
    content, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
    if not first_line or hashlib.sha256(content).digest() != checksum:
        raise InputError(
            f"the log {path} is truncated or damaged: it does not end with its checksum",
            "copy it again, as a binary file, or record it again",
        )
    try:
        log = msgspec.msgpack.decode(content[first_line.end() :], type=Log)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"the log {path} is damaged: {error}") from None
    if any(call.hook >= len(log.hooks) for call in log.calls):
        raise InputError(f"the log {path} is damaged: a call is of no function in `hooks`")
    return log
