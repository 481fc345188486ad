"""`wringerx triage` and its files."""

import json
from pathlib import Path

import pytest

import wringerx
from tests.compatibility.cases import RELEASES
from tests.scripts import ANY_FIRMWARE
from tests.triage.logs import small_device_on
from tests.triage.test_logging import PROGRAM
from wringerx.cli import main
from wringerx.triaging.baseline import read_baseline
from wringerx.triaging.log import read_log


@pytest.mark.parametrize(
    ("arguments", "code", "verdict", "is_firm"),
    [
        ("", 0, None, False),
        ("--failed", 4, "undecided", False),
        ("late.scm", 1, "software", False),
        ("late.scm --repeat 2", 1, "software", True),
        ("--once late.scm --repeat 1", 1, "software", False),
        ("flip.scm", 4, "undecided", False),
        ("flip.scm --allow-inconclusive", 0, "undecided", False),
        ("--once flip.scm --repeat 1", 1, "hardware", True),
        ("stuck.scm --repeat 1", 1, "hardware", True),
        ("stuck.scm --repeat 1 --read-only", 1, "software", False),
    ],
)
def test_verdicts(triage, arguments, code, verdict, is_firm):
    found, document = triage(f"io.scm {arguments} --baseline a.baseline")
    assert (found, document["verdict"], document["firm"]) == (code, verdict, is_firm)
    assert document["complete"] == (verdict != "undecided")


def test_saved_logs_give_the_verdict_of_the_runs_with_no_elf(triage):
    assert triage("io.scm late.scm --record bad.log")[0] == 1
    assert triage("io.scm --record good.log")[0] == 0
    _, direct = triage("io.scm --once late.scm --repeat 1 --baseline a.baseline")
    Path("sensor.elf").unlink()
    assert triage("bad.log good.log --baseline a.baseline") == (1, direct)
    assert [sign["criterion"] for sign in direct["evidence"]] == ["slow-io", "error-return"]
    code, learnt = triage("good.log --learn b.baseline")
    assert (code, learnt["runs"]) == (0, 1) and "fewer than 10" in learnt["warnings"][0]


def test_a_reboot_is_a_sign_of_neither(triage):
    _, document = triage(
        "io.scm --baseline a.baseline -e", "(on (nth 6 (call sensor_read)) (power-fail!))"
    )
    assert document["verdict"] == "undecided"
    assert [(one["criterion"], one["points_to"]) for one in document["evidence"]] == [
        ("reboot", None)
    ]


def test_a_replay_file_is_judged(triage):
    Path("own.scm").write_text("(define-library (own) (export one) (begin (define one 1)))")
    assert not wringerx.load("io.scm", "late.scm", text="(import (own))", save="bug.json").ok
    Path("own.scm").unlink()  # The replay file has a copy.
    assert triage("bug.json --baseline a.baseline")[1]["verdict"] == "software"


def test_the_python_function(triage):
    result = wringerx.triage("io.scm", once="flip.scm", repeat=1, baseline="a.baseline")
    assert not result.ok and result.json["verdict"] == "hardware"
    assert "did not come back" in result.report
    with pytest.raises(wringerx.InputError, match="needs --baseline"):
        wringerx.triage("io.scm", record="a.log", repeat=1)


def test_a_log_or_a_baseline_that_is_cut_anywhere_is_refused(triage):
    triage("io.scm --record a.log")
    for name, read, shortest in (("a.log", read_log, 0), ("a.baseline", read_baseline, 40)):
        whole = Path(name).read_bytes().rstrip(b"\n" * (read is read_baseline))
        for size in (*range(shortest, len(whole), 7), len(whole) - 1):
            Path("cut").write_bytes(whole[:size])
            with pytest.raises(wringerx.InputError, match="truncated"):
                read(Path("cut"))
    Path("a.log").write_bytes(Path("a.log").read_bytes()[:10])
    code, document = triage("a.log --baseline a.baseline")
    assert code == 2 and "a.log is truncated" in document["error"]


def test_a_baseline_from_another_elf_is_refused(triage):
    Path("other.scm").write_text("(import (wringerx triage)) (log-calls save_state)")
    other = ("--elf", ANY_FIRMWARE, "--until", "app_done")
    assert triage("other.scm --record other.log", *other)[0] == 0
    for arguments, more in (("other.scm", other), ("other.log", ())):
        code, document = triage(f"{arguments} --baseline a.baseline", *more)
        assert code == 2 and "a.baseline is from another ELF" in document["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("io.scm", "needs --learn, --record or --baseline"),
        ("io.scm late.scm --learn b", "seed 1 is no healthy run: it fails `the sum is right`"),
        ("io.scm --learn b --repeat 1", "--repeat does not go with --learn"),
        ("io.scm --learn b --runs 0", "--runs: "),
        ("io.scm --baseline a.baseline --alpha 45", "not a share from 0 to 1"),
        ("io.scm --baseline io.scm", "io.scm is not a baseline"),
        ("io.scm --baseline newer.baseline", "update wringerx"),
        ("io.scm --baseline wrong.baseline", "$.runs"),
        ("io.scm --record io.scm", "would overwrite io.scm"),
        ("io.scm --learn a.log", "would overwrite a.log"),
        ("late.scm --elf sensor.elf --record b", "log no calls"),
        ("io.scm twice.scm --record b", "twice"),
        ("twice.scm --elf sensor.elf --until done --baseline a.baseline", "same `log-calls`"),
        ("a.log io.scm --baseline a.baseline", "io.scm is not a log"),
        ("a.log a.log --baseline a.baseline", "named twice"),
        ("a.log --baseline a.baseline --repeat 1", "--repeat is for a run"),
        ("newer.log --baseline a.baseline", "update wringerx"),
    ],
)
def test_bad_input(triage, arguments, message):
    Path("a.log").write_bytes(log := (RELEASES[0] / "failed.log").read_bytes())
    Path("newer.log").write_bytes(log.replace(b"log 1", b"log 2", 1))
    baseline = json.loads(Path("a.baseline").read_text())
    Path("newer.baseline").write_text(json.dumps(baseline | {"format": 2}))
    Path("wrong.baseline").write_text(json.dumps(baseline | {"runs": "many"}))
    Path("twice.scm").write_text("(import (wringerx triage)) (log-calls sensor_read)")
    code, document = triage(arguments)
    assert code == 2 and message in document["error"]


def test_it_learns_and_judges_through_qemu(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("io.scm").write_text("(import (wringerx triage)) (log-calls io)")
    Path("flip.scm").write_text("(on (nth 2 (call io)) (flip! target 28))")
    with small_device_on("qemu", tmp_path, PROGRAM) as device:
        run = ["triage", "io.scm", "--elf", str(device.elf), "--until", "done", "--json"]
        run += ["--target", device.target, "--time-limit", "60"]
        assert main([*run, "--learn", "a.baseline", "--runs", "2"]) == 0
        assert main([*run, "--baseline", "a.baseline", "--once", "flip.scm", "--repeat", "1"]) == 1
    document = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert (document["ending"], document["verdict"], document["came_back"]) == (
        "crash",
        "hardware",
        0,
    )
    assert "bit 28" in document["evidence"][0]["text"]


def test_a_log_that_is_cut_short_is_no_pass_and_is_learnt_with_a_warning(triage):
    halt = "(on (nth 6 (call sensor_read)) (halt!))"
    assert triage("io.scm --record cut.log -e", halt)[0] == 4
    code, judged = triage("cut.log --baseline a.baseline")
    assert (code, judged["complete"]) == (4, False)
    assert triage("io.scm --record whole.log")[0] == 0
    for logs, warnings in (("whole.log", 0), ("whole.log cut.log", 1)):
        code, learnt = triage(f"{logs} --learn b.baseline")
        found = [text for text in learnt["warnings"] if text.startswith("cut.log ended early")]
        assert (code, len(found)) == (0, warnings)


def test_a_check_that_never_ran_is_no_pass(triage):
    never = '(on (nth 999 (call sensor_read)) (check "never" (= sum 0)))'
    assert triage("io.scm --baseline a.baseline -e", never)[0] == 4
