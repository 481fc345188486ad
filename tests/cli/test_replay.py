"""`--save` and `wringerx replay`."""

import json
import random
import shutil
from pathlib import Path

import pytest

from tests.scripts import EXAMPLES
from tests.toolchain import build_avr
from wringerx.session.replay import _checksum

TASKS = str(EXAMPLES / "tasks" / "predicate.scm")
RESTORES = """
(import (wringerx intermittent) (wringerx power) (wringerx bits))
(define-event checkpoint-start (call save_state))
(define-event checkpoint (return save_state))
(define-event restore (return load_state))
(restores-match state)
"""
SAME = ("violations", "cycles", "instructions", "boots", "outputs", "stop")


@pytest.fixture
def saved(wringerx):
    """A hunt's finding in app.elf, in found.json."""
    shutil.copy(EXAMPLES / "checkpoints" / "buggy.elf", "app.elf")
    _, document, _ = wringerx("hunt", "a.scm", "--save", "found.json", "--json", script=RESTORES)
    return document["findings"][0]


def rewrite(change):
    content = json.loads(Path("found.json").read_text())
    del content["checksum"]
    change(content)
    Path("found.json").write_text(json.dumps(content | {"checksum": _checksum(content)}))


@pytest.mark.parametrize("flags", [(), ("--like-hardware",)])
def test_a_finding_comes_back_at_the_same_cycle(wringerx, saved, flags):
    code, document, _ = wringerx("replay", saved["replay"], "--json", *flags)
    assert (code, document["violations"]) == (1, [saved["violation"]])


def test_a_failure_is_placed_by_address_and_hit_count(wringerx, saved):
    (failure,) = json.loads(Path("found.json").read_text())["failures"]
    assert (failure["address"], failure["hits"]) == (saved["failures"][0]["pc"], 1)
    assert "delay" not in failure
    rewrite(lambda content: content["failures"][0].update(hits=3))
    (violation,) = wringerx("replay", "found.json", "--json")[1]["violations"]
    assert violation["faults"][0]["pc"] == failure["address"]
    assert violation["faults"][0]["cycle"] > failure["cycle"]


@pytest.mark.parametrize(
    ("script", "flags"),
    [
        ("", ("--fail-every", "700..1500")),
        ("", ("--fail-every", "700..1500", "--keep-going", "--max-cycles", "100000")),
        ("", ("--fail-every", "700..1500", "--like-hardware", "--seed", "9")),
        ("(fail-at (nth 7 checkpoint-start) (delay 100))", ()),
        ("(fail-at (nth 3 (write valid_slot)))", ()),
        ("(fail-randomly step 0.002) (flip-randomly checkpoint state.peak 0.1)", ()),
        (
            '(fail-at (nth 1 boot)) (fail-at (nth 1 (call app_done))) (on finish (violation "x"))',
            ("--keep-going",),
        ),
        ('(on finish (violation "with no failure"))', ()),
    ],
)
def test_what_load_saves_runs_just_as_it_did(wringerx, script, flags):
    shutil.copy(EXAMPLES / "checkpoints" / "buggy.elf", "app.elf")
    _, first, _ = wringerx(
        "load", "a.scm", "--json", "--save", "x.json", *flags, script=RESTORES + script
    )
    code, again, _ = wringerx("replay", first["replay"], "--json")
    assert (code, [again[key] for key in SAME]) == (1, [first[key] for key in SAME])


def test_it_needs_nothing_but_the_elf(wringerx, tmp_path, monkeypatch):
    source = """
    #include <avr/io.h>
    volatile char got;
    __attribute__((noinline)) void done(void) { for (;;) __asm__ volatile(""); }
    int main(void) { UCSR0B = 1 << RXEN0; while (!(UCSR0A & 1 << RXC0)) {} got = UDR0; done(); }"""
    work = tmp_path / "work"
    (work / "team").mkdir(parents=True)
    build_avr(work, source)
    files = {
        "team/limits.sld": "(define-library (team limits) (export most) (begin (define most 64)))",
        "more.scm": '(on finish (check "small" (< got most)))',
        "chip.toml": 'extends = "atmega328p"\nclock_hz = 1_000_000',
        "input": "z",
        "main.scm": """(firmware "app.elf" (chip "chip.toml") (until done) (uart-in "input")
            (junit "out.xml")) (import (team limits)) (include "more.scm")""",
    }
    for name, text in files.items():
        (work / name).write_text(text)
    _, first, _ = wringerx("load", "work/main.scm", "--json", "--save", "work/found/")
    (tmp_path / "moved" / "deep").mkdir(parents=True)
    shutil.move(work / "app.elf", "moved")
    shutil.move(first["replay"], "moved/deep/x.json")
    shutil.rmtree(work)
    monkeypatch.chdir("moved/deep")
    code, again, _ = wringerx("replay", "x.json", "--json")
    assert (code, again["violations"]) == (1, first["violations"])
    assert not list(tmp_path.rglob("out.xml"))


def test_each_finding_gets_a_file(wringerx):
    for destination, second in (
        ("x.json", "x-2.json"),
        ("all/", "all/thread.next-stays-a-function.json"),
    ):
        _, document, _ = wringerx(
            "hunt", TASKS, "--all", "--depth", "1", "--json", "--save", destination
        )
        assert document["findings"][1]["replay"] == second
        for finding in document["findings"]:
            assert wringerx("replay", finding["replay"], "--json")[1]["violations"] == [
                finding["violation"]
            ]


def test_nothing_is_saved_if_nothing_is_found(wringerx):
    assert wringerx("hunt", "a.scm", "--save", "x.json")[0] == 0
    assert wringerx("load", "a.scm", "--save", "x.json")[0] == 0
    assert not Path("x.json").exists()


@pytest.mark.parametrize("command", ["hunt", "load"])
@pytest.mark.parametrize("destination", ["app.elf", "./a.scm", "app.elf/x.json", ""])
def test_a_bad_destination_is_refused_before_any_work(wringerx, command, destination):
    code, _, err = wringerx(command, "a.scm", "--save", destination)
    assert (code, err.startswith("--save")) == (2, True)


def test_another_elf_or_none_gets_a_clear_error(wringerx, saved):
    shutil.move("app.elf", "old.elf")
    code, _, err = wringerx("replay", "found.json")
    assert (code, "is not there" in err, "--elf" in err) == (2, True, True)
    shutil.copy(EXAMPLES / "checkpoints" / "fixed.elf", "app.elf")
    code, _, err = wringerx("replay", "found.json")
    assert (code, "was saved for another ELF than app.elf" in err) == (2, True)
    assert wringerx("replay", "found.json", "--elf", "old.elf")[0] == 1


def test_any_damage_gets_a_clear_error(wringerx, saved):
    whole, rng = Path("found.json").read_bytes(), random.Random(1)
    places = [at for at, byte in enumerate(whole) if chr(byte).isalnum()]
    flipped = (
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in rng.sample(places, 100)
    )
    cut = (whole[: rng.randrange(len(whole) - 2)] for _ in range(30))
    for damaged in (*flipped, *cut, b"[]", b"[" * 100_000, b"(on boot 1)"):
        Path("x.json").write_bytes(damaged)
        code, _, err = wringerx("replay", "x.json")
        assert code == 2
        assert "x.json is damaged" in err or "x.json is not a replay file" in err


@pytest.mark.parametrize("wrong", [None, -1, "x", [[]], {"a": 1}, 2**70])
def test_a_wrong_value_under_a_right_checksum_is_no_traceback(wringerx, saved, wrong):
    whole = Path("found.json").read_text()
    content = json.loads(whole)
    paths = [(key,) for key in content] + [("flags", key) for key in content["flags"]]
    paths += [("failures", 0, key) for key in content["failures"][0]] + [("scripts", 0, "name")]
    for *outer, last in paths:

        def change(content, outer=outer, last=last):
            for key in outer:
                content = content[key]
            content[last] = wrong

        Path("found.json").write_text(whole)
        rewrite(change)
        assert wringerx("replay", "found.json")[0] in (1, 2, 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_outlasts_an_editor(wringerx, saved, encoding):
    text = json.dumps(json.loads(Path("found.json").read_text()), indent=4, sort_keys=True)
    Path("found.json").write_text(text, encoding=encoding, newline="\r\n")
    assert wringerx("replay", "found.json")[0] == 1


def test_a_later_format_asks_for_an_update(wringerx, saved):
    rewrite(lambda content: content.update(format=2))
    assert "update wringerx" in wringerx("replay", "found.json")[2]


def test_a_violation_that_does_not_come_back_is_inconclusive(wringerx, saved):
    rewrite(lambda content: content["failures"][0].update(hits=10**6))
    code, text, _ = wringerx("replay", "found.json")
    assert (code, "did not come back" in text) == (4, True)


def test_a_violation_that_comes_at_another_cycle_gets_a_warning(wringerx, saved):
    assert "another time" not in wringerx("replay", "found.json")[1]
    rewrite(lambda content: content["violations"][0].update(cycle=5))
    code, text, _ = wringerx("replay", "found.json")
    assert (code, "came at another time" in text) == (1, True)


def test_further_findings_replace_only_replay_files(wringerx):
    Path("bug-2.json").write_text("mine")
    for _ in range(2):
        findings = wringerx("hunt", TASKS, "--all", "--depth", "1", "--save", "bug.json", "--json")[
            1
        ]["findings"]
        assert [one["replay"] for one in findings] == ["bug.json", "bug-3.json", "bug-4.json"]
    assert Path("bug-2.json").read_text() == "mine"


def test_the_replay_and_the_junit_report_cannot_be_one_file(wringerx):
    code, _, err = wringerx("hunt", TASKS, "--save", "out", "--junit", "./out")
    assert (code, "both name" in err) == (2, True)
