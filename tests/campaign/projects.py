"""A folder with firmware and a campaign of many short chunks, and commands that run in it."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from tests.scripts import EXAMPLES
from wringerx.cli import main

ENVIRONMENT = os.environ | {"PYTHONPATH": str(EXAMPLES.parent)}
CHECKS = """
(invariant "peak is a reading" (< state.peak 4096))
(on finish (output state.total state.peak))
"""
TOP = 'firmware = "fixed.elf"\nscripts = ["checks.scm"]\nuntil = "app_done"\n'
PEAK = '[[faults]]\nname = "peak"\nmodel = "bit-flip"\nvariables = ["state.peak"]\n'
SAMPLED = '[[faults]]\nmodel = "bit-flip"\nareas = ["registers", "sp"]\nsamples = 150\n'
MANY_CHUNKS = TOP.replace("app_done", "(nth 4 (call save_state))") + PEAK + SAMPLED * 7


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def at(cls, folder, campaign=MANY_CHUNKS):
        for name in ("fixed.elf", "buggy.elf"):
            shutil.copy(EXAMPLES / "checkpoints" / name, folder)
        (folder / "checks.scm").write_text(CHECKS)
        (folder / "c.toml").write_text(campaign)
        return cls(folder)

    def write(self, campaign):
        (self.folder / "c.toml").write_text(campaign)

    def text(self, *arguments):
        """The exit code, and all that is printed."""
        with redirect_stdout(out := io.StringIO()), redirect_stderr(out):
            return main(list(map(str, arguments))), out.getvalue()

    def json(self, *arguments):
        with redirect_stdout(out := io.StringIO()):
            return main([*map(str, arguments), "--json"]), json.loads(out.getvalue())

    def run(self, *flags):
        return self.json("campaign", "run", self.folder / "c.toml", *flags)

    def run_apart(self, prelude, *flags):
        """In a process of its own, after some Python."""
        program = f"{prelude}\nfrom wringerx.cli import main\nraise SystemExit(main())"
        command = [sys.executable, "-c", program, "campaign", "run", "c.toml", *flags]
        return subprocess.run(
            command, cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=300
        )

    def sql(self, query, db="c.db"):
        with closing(sqlite3.connect(self.folder / db)) as connection, connection:
            return connection.execute(query).fetchall()

    def result(self):
        """All of a finished campaign that must not depend on how it was run."""
        code, report = self.json("campaign", "report", self.folder / "c.db")
        assert code == 0, report
        rows = self.sql("SELECT * FROM results ORDER BY id")
        return report | dict.fromkeys(("elapsed_seconds", "firmware", "db")), rows
