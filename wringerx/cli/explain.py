"""`wringerx explain` at the terminal: its progress line, and Ctrl-C."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wringerx.api.explaining import Reader, answer
from wringerx.cli.console import INTERRUPTED, Console
from wringerx.cli.progress import ProgressDisplay, on_first_interrupt
from wringerx.explaining.search import Watcher
from wringerx.report.explain.terminal import progress_line


def run_explain(
    console: Console, files: Sequence[Path], flags: dict[str, Any], read: Reader
) -> int:
    display = ProgressDisplay(progress_line)
    watcher = Watcher(display.show)
    try:
        with on_first_interrupt(watcher.interrupt):
            told = answer(files, flags, read, watcher)
    finally:
        display.clear()
    console.show(lambda: told.document, told.lines)
    return INTERRUPTED if watcher.is_interrupted else told.exit_code
