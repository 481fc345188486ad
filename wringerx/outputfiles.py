"""Writes the files that users ask for, and refuses beforehand those that would lose something."""

import errno
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from wringerx.errors import InputError, WringerxError
from wringerx.userfiles import read_start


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
    try:
        os.lstat(folder / path.name)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            message = f"{flag}: the file's name is too long"
            raise InputError(message, "choose a shorter one") from None
