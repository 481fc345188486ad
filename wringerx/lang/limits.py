"""What keeps a script, however it is written, from taking long to compile."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_NAME = 1000  # characters
MAX_FORMS = 100_000  # in one file
MAX_NESTING = 200  # of parentheses
MAX_ITEMS = 5000  # in one list
MAX_INCLUDES = 200
MAX_EXPANSION_DEPTH = 1000
MAX_EXPANSION = 200_000  # forms, on top of one for each character of the scripts
MAX_ENTRIES = 0xFFFF  # functions, rules or sources in a module, and values in a frame

_PYTHON_FRAMES = 30_000
_recursing = threading.RLock()  # All threads have one limit on recursion.


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """The compiler recurses over its input, which the limits above keep within this."""
    with _recursing:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual, _PYTHON_FRAMES))
        try:
            yield
        finally:
            sys.setrecursionlimit(usual)
