"""Follows a page of the manual as a user would, in a copy of the examples."""

import io
import os
import re
import shlex
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import ExitStack, chdir, closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from shutil import copytree
from unittest.mock import patch

from tests.docs.blocks import REPL_PROMPT, ROOT
from tests.docs.parsing import is_only_parsed, parse_block, parse_command
from tests.gdb.servers import PATIENCE, Client, serving
from tests.toolchain import require
from wringerx.cli import main

ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(ROOT),
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": "-p wringerx.pytest_plugin",
}
_WRITING_FLAGS = ("--csv", "--db", "--html", "--junit", "--save", "--trace")
_GDB_ADDRESS = "127.0.0.1:3333"


@dataclass(frozen=True)
class Page:
    """What a page takes for granted."""

    folder: str = "examples/checkpoints"
    # The flags for a script with no `firmware` form, and for a chip file.
    firmware: str = "--elf fixed.elf --until app_done"
    # Makes, in the current folder, the files that the page expects its reader to have.
    prepare: object = None
    # By a text that one block has: a function of the reader and that block, which checks it.
    checks: dict = field(default_factory=dict)


def follow(blocks, page, scratch, is_only_parsed=is_only_parsed):
    for text in page.checks:
        assert sum(text in block.text for block in blocks) == 1, f"not one block has {text!r}"
    copytree(ROOT / "examples", scratch / "examples")
    with chdir(scratch / page.folder), ExitStack() as servers:
        if page.prepare:
            page.prepare()
        for block in blocks:
            if block.file:
                Path(block.file).write_text(block.text)
        reader = Reader(page, blocks, servers, is_only_parsed)
        for block in blocks:
            try:
                reader.read(block)
            except Exception as error:
                error.add_note(f"in the block at line {block.line}:\n{block.text}")
                raise


def assert_shows(shown, output):
    """The output has these whole lines, with anything in place of each `...`."""
    parts = (re.escape(part.strip("\n")) for part in shown.split("..."))
    pattern = f"^{'.*'.join(parts)}$" if shown.strip() else r"\A\Z"
    assert re.search(pattern, output, re.S | re.M), f"expected:\n{shown}\nfound:\n{output}"


def _turns(prompt, transcript):
    """What comes before the first prompt, and each input with what it shows."""
    opening, *turns = re.split(f"(?m)^{re.escape(prompt)}", transcript)
    inputs = (re.fullmatch(r"(.*\n(?:   \.\.\.    .*\n)*)((?s:.*))", turn) for turn in turns)
    return opening, [(turn[1].replace("\n   ...    ", "\n"), turn[2]) for turn in inputs]


def _expected_code(command, shown):
    if said := re.search(r"#.*\bexits with (\d+)", command):
        return int(said[1])
    is_shown = re.search(r"(?m)^violation: ", shown or "")
    return 1 if is_shown or command.startswith("wringerx replay ") else 0


class _Typist:
    """Stands in for standard input, and notes how much was printed before each input."""

    def __init__(self, inputs, output):
        self.inputs, self.output, self.marks = inputs, output, []
        self._lines = self._type()

    def isatty(self):
        return False

    def readline(self, size=-1):
        return next(self._lines, "")

    def _type(self):
        for typed in self.inputs:
            self.marks.append(self.output.tell())
            yield from typed.splitlines(keepends=True)


def wringerx(arguments, inputs=()):
    """The exit code, and what is printed before the first input and after each."""
    typist = _Typist(inputs, output := io.StringIO())
    with redirect_stdout(output), redirect_stderr(output), patch("sys.stdin", typist):
        code = main(arguments)
    text, cuts = output.getvalue(), [0, *typist.marks, None]
    return code, [text[start:end] for start, end in pairwise(cuts)]


def spawn(*command):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, env=ENVIRONMENT, text=True, timeout=5 * PATIENCE, **pipes)
    return done.returncode, done.stdout


class Reader:
    """Each method that is named after a language runs a block of it."""

    LANGUAGES = ("sh", "console", "scheme", "toml", "python", "sql", "gdb")

    def __init__(self, page, blocks, servers, is_only_parsed):
        self.page, self.blocks, self.servers = page, blocks, servers
        self.is_only_parsed = is_only_parsed
        self.store = self.port = self.debugger = None

    def read(self, block):
        checks = [check for text, check in self.page.checks.items() if text in block.text]
        if checks:
            checks[0](self, block)
        elif block.language not in ("sh", "console") and self.is_only_parsed(block.text):
            parse_block(block)
        else:
            assert block.language in self.LANGUAGES, f"nothing runs `{block.language}`"
            getattr(self, block.language)(block)

    def sh(self, block):
        for command in block.text.replace("\\\n", "").splitlines():
            if shlex.split(command, comments=True):
                self.command(command)

    def console(self, block):
        opening, turns = _turns("$ ", block.text.replace("\\\n", ""))
        assert not opening, "no command opens this session"
        for command, shown in turns:
            self.command(command, shown)

    def command(self, command, shown=None):
        """Gives what it prints, or None if it does not run to an end."""
        program, *arguments = words = shlex.split(command, comments=True)
        if self.is_only_parsed(shlex.join(words)):
            return parse_command(words)
        if program == "cd":
            return os.chdir(*arguments)
        if words[:2] == ["wringerx", "gdbserver"]:
            return self._serve(arguments[1:])
        opening, turns = _turns(REPL_PROMPT, shown or "")
        code, outputs = self._execute(words, [typed for typed, _ in turns])
        output = "".join(outputs)
        assert code == _expected_code(command, shown), f"{command}\nexits with {code}:\n{output}"
        if shown is not None:
            assert len(outputs) == 1 + len(turns), f"{command}\ndoes not take all its input"
            expected = [opening, *(answer for _, answer in turns)]
            for text, printed in zip(expected, outputs, strict=True):
                assert_shows(text, printed)
        for flag, path in pairwise(arguments):
            assert flag not in _WRITING_FLAGS or Path(path).exists(), f"{path} is not written"
        return output

    def _execute(self, words, inputs):
        program, *arguments = words
        if program == "wringerx":
            return wringerx(arguments, inputs)
        if program in ("gdb-multiarch", "avr-gdb"):
            assert self.port and _GDB_ADDRESS in words[-1], "GDB must go to the page's own server"
            ours = [word.replace(_GDB_ADDRESS, f"127.0.0.1:{self.port}") for word in arguments]
            patient = ("-iex", f"set remotetimeout {PATIENCE}")
            command = self.debugger = [require(program), "-nx", "-batch", *patient, *ours]
        else:
            assert program in ("python", "pytest"), f"nothing runs `{program}`"
            command = [sys.executable, *["-m", "pytest"] * (program == "pytest"), *arguments]
        code, output = spawn(*command)
        return code, [output]

    def _serve(self, arguments):
        """On a free port, until the page ends."""
        self.port = self.servers.enter_context(serving(*arguments, folder=Path.cwd()))
        with Client(self.port) as client:
            assert client.ask("?").startswith("T")

    def gdb(self, block):
        """In a GDB that is started as the page last started one. It stops at the first error."""
        assert self.debugger, "the page has not started GDB"
        commands, turns = _turns("(gdb) ", block.text)
        script = commands + "".join(f"echo (gdb) \\n\n{typed}" for typed, _ in turns)
        Path("example.gdb").write_text(script)
        code, output = spawn(*self.debugger, "-x", "example.gdb")
        assert code == 0, output
        for (_, shown), printed in zip(turns, output.split("(gdb) \n")[1:], strict=True):
            assert_shows(shown, printed)

    def scheme(self, block, firmware=None):
        """By itself, it must find nothing, and each of its triggers must fire."""
        own = "" if "(firmware " in block.text else self.page.firmware
        output = self.command(f"wringerx load {self.save(block, 'scm')} {firmware or own}")
        assert "never fired" not in output, output

    def toml(self, block):
        path = self.save(block, "toml")
        if {"faults", "hunts"} & set(tomllib.loads(block.text)):
            self.command(f"wringerx campaign run {path}")
            self.store = path.with_suffix(".db")
        else:
            self.command(f"wringerx load -e '(expect finish)' --chip {path} {self.page.firmware}")

    def python(self, block):
        """A comment after a `print` is what it prints."""
        if "def test_" in block.text:
            Path(f"test_line_{block.line}.py").write_text(block.text)
            later = self.blocks[self.blocks.index(block) :]
            if not any(one.text.startswith("$ pytest\n") for one in later):
                self.command("pytest")
            return
        with redirect_stdout(output := io.StringIO()):
            exec(block.text, {})
        for shown in re.findall(r"print\(.*\)  # (.*)", block.text):
            assert_shows(shown, output.getvalue())

    def sql(self, block):
        """On the store of the page's last campaign file."""
        assert self.store, "the page has no campaign file"
        with closing(sqlite3.connect(self.store)) as connection:
            assert connection.execute(block.text).fetchall(), "it gives no rows"

    @staticmethod
    def save(block, suffix):
        (path := Path(block.file or f"line-{block.line}.{suffix}")).write_text(block.text)
        return path
