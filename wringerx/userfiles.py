"""Opens the files that users name, and keeps copies so that a run can be repeated without them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from wringerx.bundled import bundled_folder
from wringerx.errors import InputError, WringerxError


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
    return _key(path) in copies.files if copies and copies.is_sealed else os.path.isfile(path)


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
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if copies:
        copies.files[_key(path)] = data
    return data


def read_firmware(path: Path, read: Callable[[Path], bytes]) -> bytes:
    if (copies := _in_use.get()) is None:
        return read(path)
    if copies.elf is None:
        copies.elf = read(path)
    return copies.elf


def write_file(path: Path, data: bytes) -> None:
    """An older file is replaced only by a whole new one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)
            return
        partial = path.with_name(f".{path.name[:100]}.{os.getpid()}.part")
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def shortest_path(path: Path) -> Path:
    """As it is, or from the current folder."""
    try:
        return min(path, Path(os.path.relpath(path)), key=lambda choice: len(str(choice)))
    except ValueError:  # It is on another drive.
        return path


def write_or_warn(path: Path | None, warnings: list[str], contents: Callable[[], bytes]) -> None:
    """So that what was found is still reported."""
    try:
        if path:
            write_file(path, contents())
    except WringerxError as error:
        warnings.append(f"{path} is not written: {error.message}")


def check_output(flag: str, path: Path | None, others: Iterable[Path | None]) -> None:
    """Before the work, so that neither an input nor the result is lost."""
    if path is None or (os.path.exists(path) and path.is_char_device()):
        return
    if os.path.isdir(path):
        raise InputError(f"{flag}: {path} is a folder", "give the name of a file")
    refuse_overwriting(flag, path, others)
    check_writable(flag, path)


def refuse_overwriting(flag: str, path: Path, others: Iterable[Path | None]) -> None:
    for other in others:
        if other and os.path.realpath(other) == os.path.realpath(path):
            raise InputError(f"{flag} would overwrite {other}", "choose another name")


def refuse_other_kind(flag: str, path: Path | None, noun: str, mark: bytes) -> None:
    """It replaces only an empty file, or one that has `mark` near its start."""
    start = read_start(path, 500) if path and os.path.isfile(path) else b""
    if start.strip() and mark not in start:
        raise InputError(
            f"{flag} would overwrite {path}, which is no {noun}", "choose another name"
        )


def check_writable(flag: str, path: Path) -> None:
    """In it, if it is a folder, and else in the nearest one above it."""
    above = (one for one in path.absolute().parents if os.path.exists(one))
    folder = path if os.path.isdir(path) else next(above)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(
            f"{flag}: cannot write in {folder}", "choose a folder that you can write in"
        )
