"""What long jobs share at the terminal: a line of progress, and Ctrl-C."""

import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")

_ERASE_LINE = "\r\x1b[K"


class ProgressDisplay(Generic[T]):
    """A terminal gets one line that changes. A log gets a new line now and then."""

    def __init__(self, line_of: Callable[[T], str]) -> None:
        self._line_of, self._is_terminal = line_of, sys.stderr.isatty()
        self._period = 0.2 if self._is_terminal else 10.0
        self._next, self._is_showing = time.monotonic() + self._period, False

    def show(self, progress: T) -> None:
        if (now := time.monotonic()) < self._next:
            return
        self._next, self._is_showing = now + self._period, self._is_terminal
        line = self._line_of(progress)
        if self._is_terminal:  # A line that wraps could not be erased.
            sys.stderr.write(_ERASE_LINE + line[: shutil.get_terminal_size().columns - 1])
        else:
            sys.stderr.write(f"{line}\n")
        sys.stderr.flush()

    def clear(self) -> None:
        if self._is_showing:
            self._is_showing = False
            sys.stderr.write(_ERASE_LINE)
            sys.stderr.flush()


@contextmanager
def on_interrupt(action: Callable[[], None], only_first: bool = False) -> Iterator[None]:
    """With `only_first`, a second Ctrl-C does what it always does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(*_: object) -> None:
        if only_first:
            signal.signal(signal.SIGINT, usual)
        action()

    usual = signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
