"""The `wringerx` command: parses arguments, calls down, and renders."""

import gc
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """Without arguments, it takes those of the process."""
    if arguments is None:  # What is imported lasts to the end, so collections can pass over it.
        gc.disable()
    from wringerx.cli.entry import run

    if arguments is None:
        gc.freeze()
        gc.enable()
    return run(arguments)
