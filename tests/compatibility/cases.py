"""Runs a release's `cases.toml` in a copy of its folder."""

import contextlib
import io
import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from wringerx.cli import main
from wringerx.tomlfile import Table

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/cases.toml"))

_ENTRY = re.compile(r"\[\d+\]|(?:(?<=regions)|(?<=peripherals))\.\w+")


class Runs(NamedTuple):
    folder: Path
    results: list  # each case, with its exit code and JSON
    toml_keys: list  # each kind of table that was read, with the keys that it may have


def cases_of(release):
    return tomllib.loads((release / "cases.toml").read_text(encoding="utf-8"))["case"]


def run_cases(release, folder):
    runs, allow = Runs(shutil.copytree(release, folder), [], []), Table.allow

    def noting(table, *keys):
        kind = _ENTRY.sub("", table.prefix.rstrip("."))
        if (folder / table.path.name).exists() and kind != "peripherals":
            runs.toml_keys.append((f"toml {table.path.name} {kind}".rstrip(), keys))
        allow(table, *keys)

    with contextlib.chdir(folder), mock.patch.object(Table, "allow", noting):
        for case in cases_of(release):
            with contextlib.redirect_stdout(io.StringIO()) as out:
                code = main([*shlex.split(case["run"]), "--json"])
            runs.results.append((case, code, json.loads(out.getvalue())))
    return runs


def part_of(found, wanted):
    """What `found` has of the keys in `wanted`, at each depth."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return {key: part_of(found[key], wanted[key]) for key in wanted if key in found}
    if isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        return list(map(part_of, found, wanted))
    return found
