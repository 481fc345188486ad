"""Opens the files that users name, and keeps copies so that a run can be repeated without them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import field
from pathlib import Path

from wringerx.bundled import bundled_folder
from wringerx.errors import InputError
from wringerx.records import dataclass


@dataclass
class Copies:
    """While in use it takes a copy of each file that is read; if sealed, it stands in for them."""

    files: dict[str, bytes] = field(default_factory=dict)
    is_sealed: bool = False
    elf: bytes | None = None  # once there is a copy, it stands in for the firmware

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)


_in_use: ContextVar[Copies | None] = ContextVar("copies", default=None)


def _copies_for(path: Path) -> Copies | None:
    own = (Path(__file__).parent / "chips", *map(bundled_folder, ("predicates", "injection")))
    return None if path.parent in own else _in_use.get()


def _key(path: Path) -> str:
    return path.as_posix()


def is_file(path: Path) -> bool:
    copies = _copies_for(path)
    if copies and _key(path) in copies.files:
        return True
    return not (copies and copies.is_sealed) and os.path.isfile(path)


def cannot_encode(error: UnicodeEncodeError) -> InputError:
    return InputError(
        f"this system's encoding, {error.encoding}, cannot hold `{error.object[:200]}`",
        "use a UTF-8 locale, or set PYTHONUTF8=1",
    )


def cannot_read(path: Path, error: OSError | ValueError) -> InputError:
    """In a string of a script or of TOML, the backslash of `build\\app.elf` starts an escape."""
    if isinstance(error, UnicodeEncodeError):
        return cannot_encode(error)
    if isinstance(error, ValueError):
        return InputError(f"cannot read {str(path)!a}: no file can have that name")
    is_from_windows = re.search(
        r"[\a\b\t\n\f\r]" if os.sep == "\\" else r"[\a\b\t\n\f\r\\]", str(path)
    )
    return InputError(
        f"cannot read {path}: {error.strerror or error}",
        "write / between folders, in place of a backslash" if is_from_windows else None,
    )


def peek(path: Path, size: int) -> bytes:
    """To tell a file's kind. It is empty for a pipe, which can be read only once, and for a file
    that cannot be read: whoever reads that says why."""
    with suppress(OSError):
        if os.path.isfile(path):
            with path.open("rb") as stream:
                return stream.read(size)
    return b""


def read_start(path: Path, size: int) -> bytes:
    """No more than this, since it may be a device or a pipe with no end."""
    copies = _copies_for(path)
    if copies and _key(path) in copies.files:
        return copies.files[_key(path)][:size]
    if copies and copies.is_sealed:
        raise InputError(f"the replay file has no copy of {path}")
    try:
        with path.open("rb") as stream:
            data = stream.read(size)
    except (OSError, ValueError) as error:
        raise cannot_read(path, error) from None
    if copies:
        copies.files[_key(path)] = data
    return data


def read_firmware(path: Path, read: Callable[[Path], bytes]) -> bytes:
    if (copies := _in_use.get()) is None:
        return read(path)
    if copies.elf is None:
        copies.elf = read(path)
    return copies.elf


def shortest_path(path: Path) -> Path:
    """As it is, or from the current folder."""
    try:
        return min(path, Path(os.path.relpath(path)), key=lambda choice: len(str(choice)))
    except ValueError:  # It is on another drive.
        return path
