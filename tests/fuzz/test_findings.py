"""What the fuzzers have found, each at its smallest."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from tests.chips.test_svd import SVD
from tests.fuzz.trials import command, require_exit
from tests.fuzz.wires import load_on_lying_probe
from tests.fuzz.written_files import ARM_PROGRAM, MSP430, lay_out_campaign, lay_out_network
from tests.toolchain import build_cortex_m
from wringerx.chips import load_chip, with_svd
from wringerx.errors import InputError
from wringerx.probe.frames import encode
from wringerx.session.replay import _checksum
from wringerx.triaging.baseline import read_baseline


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_store_whose_failures_have_changed_is_not_summed_up_as_a_pass():
    run = ("campaign", "run", lay_out_campaign(), "--jobs", 1)
    require_exit(1, *run)
    whole = Path("c.db").read_bytes()
    harmless = "(SELECT id FROM outcomes WHERE name = 'not-manifested')"
    for change in (
        f"fault_rows SET outcome_id = {harmless}",
        "chunks SET row_count = 0",
        "chunks SET table_id = 99 WHERE table_id = 0",
        "hunts SET seconds = 9e999",
    ):
        Path("c.db").write_bytes(whole)
        with closing(sqlite3.connect("c.db")) as sql, sql:
            sql.execute("DELETE FROM documents WHERE name = 'summary'")
            sql.execute(f"UPDATE {change}")
        assert "c.db is damaged" in require_exit(2, *run)


@pytest.mark.parametrize(
    "array", ["<dim>4294967295</dim>", "<dim>2</dim><dimIndex>0-4294967295</dimIndex>"]
)
def test_an_svd_array_is_counted_before_it_is_made(array):
    Path("a.svd").write_text(SVD.replace("<dim>2</dim>", array))
    with pytest.raises(InputError, match="limit of 200,000 registers"):
        with_svd(load_chip("cortex-m4"), Path("a.svd"))


def test_a_baseline_holds_no_number_that_is_too_large_for_a_float():
    Path("a").write_text(f'{{"kind": "wringerx triage baseline", "cycles": {10**400}}}')
    with pytest.raises(InputError, match="more than 64 bits"):
        read_baseline(Path("a"))


@pytest.mark.parametrize(
    ("old", "new"), [("gossip.elf", "a\\u0000"), ("node.scm", "a\\u0000"), ("20ms", "1e308s")]
)
def test_a_network_names_a_file_or_a_time_that_cannot_be(old, new):
    path = Path(lay_out_network())
    path.write_text(path.read_text().replace(old, new))
    require_exit(2, "load", "-e", "1", "--network", path)


@pytest.mark.parametrize("name", ["a\0", "\ud800", "x" * 300], ids=["nul", "half", "long"])
def test_a_replay_names_a_file_that_cannot_be(name):
    require_exit(1, "load", "--elf", MSP430, "-e", "(on boot (violation 'a))", "--save", "a.json")
    content = json.loads(Path("a.json").read_text())
    del content["checksum"]
    content["firmware"]["path"] = name
    Path("a.json").write_text(json.dumps(content | {"checksum": _checksum(content)}))
    assert command("replay", "a.json")[0] == 2


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return build_cortex_m(tmp_path_factory.mktemp("arm"), ARM_PROGRAM)


@pytest.mark.parametrize(
    ("script", "kind", "lie"),
    [
        ("(on boot (violation 'a))", "report", {"slot": 9}),
        ("(on boot (violation 'a))", "report", {"offset": 9999}),
        ("(on boot (violation 'a))", "report", {"tail": b""}),
        ("(on boot (log 1))", "report", {"tail": b"\x01\x7f"}),
        ("(on boot (car (hits)))", "problem", {"problem": 999}),
        ("(on finish 1)", "hits", {"rule": 99}),
        ("(on finish 1)", "stopped", {"reason": 99}),
    ],
)
def test_a_probe_that_makes_no_sense_is_a_failure_of_the_target(arm, script, kind, lie):
    def change(_, message):
        if message.type.name == kind:
            tail = lie.get("tail", message.tail)
            message = replace(message, fields={**message.fields, **lie}, tail=tail)
        return encode(message)

    code, text, _ = load_on_lying_probe(arm, script, change)
    assert code == 3 and "the probe" in text
