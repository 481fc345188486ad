"""The REPL through a real pty, as a terminal would show it."""

import os
import sys
import time
from pathlib import Path

import pexpect
import pyte
import pytest

from tests.scripts import EXAMPLES

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 120  # seconds
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


class Terminal:
    def __init__(self, state, *arguments):
        self.screen = pyte.Screen(100, 200)
        self._stream = pyte.ByteStream(self.screen)
        variables = {"TERM": "xterm", "XDG_STATE_HOME": str(state), "PYTHONPATH": str(ROOT)}
        variables["PROMPT_TOOLKIT_NO_CPR"] = "1"  # It would time out on a busy machine.
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "wringerx", "repl", "--elf", "buggy.elf", *arguments],
            cwd=EXAMPLES / "tasks",
            env={**os.environ, **variables},
            dimensions=(200, 100),
        )
        self.type("", "\nwringerx>")

    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_until(self, is_so):
        deadline = time.monotonic() + PATIENCE
        while not is_so():
            assert time.monotonic() < deadline, self.text()
            try:
                self._stream.feed(self.child.read_nonblocking(65536, 1))
            except pexpect.TIMEOUT:
                continue

    def type(self, keys, shown):
        self.child.send(keys)
        self.wait_until(lambda: shown in self.text())

    def enter(self, keys, shown):
        """Waits for the answer and the next prompt."""
        self.type(f"{keys}\r", shown)
        self.wait_until(lambda: self.text().endswith("\nwringerx>"))

    def leave(self, keys):
        self.child.send(keys)
        self.child.expect(pexpect.EOF, timeout=PATIENCE)
        return self.child.wait()


@pytest.fixture
def open_terminal(tmp_path):
    opened = []

    def open_terminal(*arguments):
        opened.append(Terminal(tmp_path, *arguments))
        return opened[-1]

    yield open_terminal
    for terminal in opened:
        terminal.child.close(force=True)


def test_editing_completion_highlighting_and_history(open_terminal):
    terminal = open_terminal()
    terminal.type("(defi", "(defi")
    terminal.type("ne (twice x)\r", "\n   ...")
    terminal.enter("(* 2 x))", "   ...      (* 2 x))")
    row = next(n for n, line in enumerate(terminal.screen.display) if "(define" in line)
    assert terminal.screen.buffer[row][len("wringerx> (d")].fg == "cyan"
    terminal.type("(twi\t", "wringerx> (twice")
    terminal.enter(" 21)", "\n42\n")
    terminal.type("threa\t", "wringerx> thread")
    terminal.type(".ne\t", "wringerx> thread.next")
    terminal.enter("", "\ntask_init\n")
    terminal.type("buffers[1].counts.fo\t", "buffers[1].counts.found")
    terminal.enter("", "found\n0\n")
    terminal.type(",bre\t", ",break")
    terminal.type(" run_t\t", ",break run_task")
    terminal.enter("", "breakpoint 1: run_task")
    assert terminal.leave(CTRL_D) == 0
    again = open_terminal()
    again.type(UP, "wringerx> ,break run_task")
    again.enter("", "breakpoint 1")
    assert again.leave(",quit\r") == 0


def test_errors_violations_and_ctrl_c_return_to_the_prompt(open_terminal):
    terminal = open_terminal("--max-cycles", "1e15")
    terminal.enter("(define kept 'safe)", "'safe)")
    terminal.enter("(car kept)", "error: ")
    terminal.type("(half an input", "(half an input")
    terminal.type(CTRL_C, "(half an input\nwringerx>")
    terminal.enter('(invariant "first" (= thread.valid 0))', "loaded as #2")
    terminal.enter(",continue", "violation: first")
    terminal.enter(",unload first", "unloaded")
    terminal.enter('(on (after 1000) (when (= (boots) 2) (log "under" "way")) (power-fail!))', "#3")
    terminal.type(",continue\r", "under way")
    terminal.type(CTRL_C, "interrupted")
    terminal.wait_until(lambda: terminal.text().endswith("\nwringerx>"))
    terminal.enter("(list kept (> (boots) 1))", "(safe #t)")
    assert terminal.leave(CTRL_D) == 0
