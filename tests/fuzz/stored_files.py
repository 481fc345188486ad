"""The files that wringerx saves. Each holds a failure, which no damage may turn into a pass."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from tests.fuzz.mutation import mutated_bytes, mutated_tree
from tests.fuzz.trials import command, is_accepted, require_exit
from tests.fuzz.written_files import lay_out_campaign, lay_out_network
from tests.scripts import EXAMPLES
from wringerx.session.replay import _checksum

_JSON_STRAYS = (None, "\ud800")


def _is_still_failing(*arguments):
    code, _ = command(*arguments)
    assert code != 0
    return code not in (2, 3)


def _replays(*load):
    require_exit(1, "load", *load, "--save", "found.json")
    whole = Path("found.json").read_bytes()
    content = json.loads(whole)
    del content["checksum"]

    def attempt(draw):
        if draw.random() < 0.2:
            Path("a.json").write_bytes(mutated_bytes(draw, whole))
            return _is_still_failing("replay", "a.json")
        changed = mutated_tree(draw, content, _JSON_STRAYS)
        Path("a.json").write_text(json.dumps(changed | {"checksum": _checksum(changed)}))
        # Under a right checksum it is another run, which may well pass if it expects no violation.
        is_expected = changed.get("violations") and changed.get("accepted") == []
        return (_is_still_failing if is_expected else is_accepted)("replay", "a.json")

    return attempt


def replays():
    shutil.copy(EXAMPLES / "checkpoints" / "buggy.elf", ".")
    Path("input").write_text("abc")
    script = '(on (nth 3 boot) (violation "again")) (on (after 9000) (finish!))'
    flags = ("--fail-every", "500..900", "--uart-in", "UCA0=input", "--nv", "0x1c00:0x10")
    return _replays(
        "--elf", "buggy.elf", "-e", script, *flags, "--supply", "3V", "--max-cycles", 9999
    )


def network_replays():
    script = '(on (after 900) (violation "late"))'
    return _replays("--network", lay_out_network(), "-e", script, "--time-limit", 0.01)


def _lay_out_triage():
    shutil.copytree(EXAMPLES / "triage", ".", dirs_exist_ok=True)
    require_exit(0, "triage", "io.scm", "--learn", "good.baseline", "--runs", 3)
    require_exit(1, "triage", "io.scm", "late.scm", "--record", "bad.log")


def triage_logs():
    _lay_out_triage()
    whole = Path("bad.log").read_bytes()
    head, _, body = whole[: -hashlib.sha256().digest_size].partition(b"\n")
    log, judge = msgspec.msgpack.decode(body), ("triage", "a.log", "--baseline", "good.baseline")

    def attempt(draw):
        if draw.random() < 0.1:
            Path("a.log").write_bytes(mutated_bytes(draw, whole))
            return _is_still_failing(*judge)
        changed = mutated_tree(draw, log, [None])
        if is_for_learning := draw.random() < 0.2:
            changed["ending"] = {"kind": "finished"}
        try:
            content = b"%b\n%b" % (head, msgspec.msgpack.encode(changed))
        except OverflowError:
            content = b"%b\n%b" % (head, mutated_bytes(draw, body))
        Path("a.log").write_bytes(content + hashlib.sha256(content).digest())
        return is_accepted(*(("triage", "a.log", "--learn", "b") if is_for_learning else judge))

    return attempt


def baselines():
    _lay_out_triage()
    baseline = json.loads(Path("good.baseline").read_text())

    def attempt(draw):
        Path("a.baseline").write_text(json.dumps(mutated_tree(draw, baseline, _JSON_STRAYS)))
        return _is_still_failing("triage", "bad.log", "--baseline", "a.baseline")

    return attempt


def _change_a_cell(draw, sql):
    tables = sql.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
    (table,) = draw.choice([*tables, *[("fault_rows",), ("chunks",)] * 3])
    rows = sql.execute(f"SELECT rowid, * FROM {table}")
    columns = [column[0] for column in rows.description]
    row, at = draw.choice(rows.fetchall() or [[0] * len(columns)]), draw.randrange(1, len(columns))
    changed = mutated_tree(draw, [row[at]], [None, b"\xff"])
    with suppress(sqlite3.Error, OverflowError):  # SQLite has no such value.
        if changed:
            update = f"UPDATE {table} SET {columns[at]} = ? WHERE rowid = ?"
            sql.execute(update, (changed[0], row[0]))
        else:
            sql.execute(f"DELETE FROM {table} WHERE rowid = ?", row[:1])


def stores():
    """Finished or not, it is refused, or gives the outcomes that it gave when it was whole."""
    run = ("campaign", "run", lay_out_campaign(), "--jobs", 1, "--json")
    text = require_exit(1, *run)
    outcomes, whole = json.loads(text)["outcomes"], Path("c.db").read_bytes()
    report = ("campaign", "report", "c.db", "--json")
    others = [
        (*report, "--html", "a.html", "--csv", "a.csv"),
        ("campaign", "diff", "c.db", "whole.db"),
        ("replay", "c.db", "--row", 1),
    ]
    Path("whole.db").write_bytes(whole)

    def attempt(draw):
        Path("c.db").write_bytes(whole)
        with closing(sqlite3.connect("c.db")) as sql, sql:
            sql.execute("PRAGMA synchronous = OFF")
            if is_unfinished := draw.random() < 0.5:
                sql.execute("DELETE FROM documents WHERE name = 'summary'")
            if is_by_cell := draw.random() < 0.7:
                _change_a_cell(draw, sql)
        if not is_by_cell:
            Path("c.db").write_bytes(mutated_bytes(draw, Path("c.db").read_bytes(), True))
        arguments = run if is_unfinished else draw.choice((run, report, *others))
        code, text = command(*arguments)
        if code not in (2, 3) and arguments in (run, report):
            found = json.loads(text[text.index("{") :])
            assert (found["verdict"], found["outcomes"]) == ("failed", outcomes)
        return code not in (2, 3)

    return attempt
