"""`wringerx campaign`, and `wringerx replay` of its stores."""

import re
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.campaign.projects import CHECKS, PEAK, SAMPLED, TOP, Project
from wringerx.campaign import runner, worker
from wringerx.campaign.file import ready_made
from wringerx.campaign.store import Store
from wringerx.errors import TargetError

HUNT = "[[hunts]]\ndepth = 1\n"

# Ends the process with a chunk written to the file, but not committed.
KILL_IN_A_TRANSACTION = """
import os, signal
from wringerx.campaign.store import Store
add, added = Store.add, []
def dying(store, batch, seconds):
    added.append(batch)
    if len(added) == 4:
        store._sql.execute("PRAGMA cache_size = 1")
        die = lambda statement: statement == "COMMIT" and os.kill(os.getpid(), signal.SIGKILL)
        store._sql.set_trace_callback(die)
    add(store, batch, seconds)
Store.add = dying
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project.at(tmp_path)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project.at(tmp_path_factory.mktemp("undisturbed"))
    assert project.run("--jobs", 1)[0] == 0
    return project


def forbid_work(monkeypatch):
    monkeypatch.setattr(runner, "new_engine", lambda *_: pytest.fail("it started an engine"))


def test_the_rows_add_up_to_the_report(undisturbed):
    report, _ = undisturbed.result()
    assert report["tables"][0]["faults"] == 16 * report["golden"]["instructions"]
    assert sum(report["outcomes"].values()) == report["faults"] > report["experiments"]
    in_rows = undisturbed.sql(
        "SELECT outcome, sum(faults) FROM results WHERE outcome != 'not-manifested' GROUP BY 1"
    )
    outcomes = report["outcomes"].items()
    assert dict(in_rows) == {name: n for name, n in outcomes if n and name != "not-manifested"}
    assert undisturbed.sql(
        "SELECT DISTINCT place, area, detector FROM results "
        "WHERE table_name = 'peak' AND outcome = 'detected'"
    ) == [("state.peak", "ram", "peak-is-a-reading")]


def test_the_result_does_not_depend_on_jobs(project, undisturbed):
    project.run("--jobs", 3)
    assert project.result() == undisturbed.result()


def test_a_killed_run_resumes_to_the_same_result(project, undisturbed):
    for kept in (3, 6):
        assert project.run_apart(KILL_IN_A_TRANSACTION).returncode == -signal.SIGKILL
        code, text = project.text("campaign", "report", "c.db")
        assert code == 2 and f"it has {kept} of its" in text
    assert project.run()[0] == 0
    assert project.result() == undisturbed.result()


def test_a_full_disk_loses_nothing(project, undisturbed):
    whole = (undisturbed.folder / "c.db").stat().st_size
    ((summary,),) = undisturbed.sql("SELECT length(content) FROM documents WHERE name = 'summary'")
    kept = []
    for room in (5000, whole - summary - 20_000, whole - summary // 2):
        limit = f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
        ended = project.run_apart(limit)
        assert ended.returncode == 2 and "Traceback" not in ended.stderr
        assert "the disk is full" in ended.stderr
        kept += project.sql("SELECT count(*) FROM chunks")[0] if room > 5000 else ()
    assert 0 < kept[0] < kept[1]
    assert project.run()[0] == 0
    assert project.result() == undisturbed.result()


def interrupted(project, monkeypatch):
    add = Store.add
    with monkeypatch.context() as patch:
        patch.setattr(Store, "add", lambda *a: (signal.raise_signal(signal.SIGINT), add(*a)))
        return project.run()


def test_ctrl_c_keeps_what_is_done(project, undisturbed, monkeypatch):
    code, report = interrupted(project, monkeypatch)
    assert code == 130 and "what was settled is in" in report["error"]
    assert project.sql("SELECT count(*) FROM chunks") == [(1,)]
    project.run()
    assert project.result() == undisturbed.result()


def test_another_version_starts_again_and_keeps_what_was_done(project, undisturbed, monkeypatch):
    interrupted(project, monkeypatch)
    rows = project.sql("SELECT * FROM results")
    Path("c.old-1.db").write_text("taken")
    monkeypatch.setattr(worker, "ENGINE_VERSION", 1000)
    _, report = project.run()
    assert any("the earlier results are in c.old-2.db" in text for text in report["warnings"])
    assert project.sql("SELECT * FROM results") == undisturbed.sql("SELECT * FROM results")
    assert project.sql("SELECT * FROM results", "c.old-2.db") == rows != []
    assert project.json("replay", "c.old-2.db", "--row", rows[0][0])[1]["outcome"] == rows[0][3]
    assert Path("c.old-1.db").read_text() == "taken"


def test_a_result_of_another_version_is_said_to_be_that(project, monkeypatch):
    project.write(TOP + PEAK + "samples = 1")
    _, first = project.run()
    build = worker.this_build()
    with monkeypatch.context() as patch:
        patch.setattr(runner, "this_build", lambda: "99")
        _, later = project.run()
    assert later["warnings"][:-1] == first["warnings"] == project.run()[1]["warnings"]
    assert build in later["warnings"][-1] and "--restart" in later["warnings"][-1]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("UPDATE fault_rows SET site = (site + 3) % 16", 1),
        ("UPDATE fault_rows SET site = 1000, detector_code = 12345", 1),
        ("UPDATE places SET name = 'another name'", 1),
        ("UPDATE fault_rows SET address = 7", 2),
    ],
)
def test_a_row_replays_though_its_site_had_another_number_or_name(project, change, code):
    project.write(TOP + PEAK + "samples = 100")
    project.run()
    ((row,),) = project.sql("SELECT min(id) FROM results WHERE outcome = 'detected'")
    _, before = project.json("replay", "c.db", "--row", row)
    with closing(sqlite3.connect("c.db")) as store, store:
        store.execute(change)
    refusal = {"format": 1, "error": f"row {row} is not one of this campaign's faults"}
    assert project.json("replay", "c.db", "--row", row) == (code, before if code == 1 else refusal)


def test_a_thread_that_fails_ends_the_run(project, monkeypatch):
    def fail(*_):
        raise TargetError("no more")

    monkeypatch.setattr(worker.Engine, "run", fail)
    assert project.run("--jobs", 2) == (3, {"format": 1, "error": "no more"})


def test_limits_judge_a_finished_campaign_again_with_no_work(project, monkeypatch):
    project.write(TOP + PEAK + SAMPLED)
    code, report = project.run()
    detected = report["tables"][0]["outcomes"]["detected"]
    assert code == 0 and detected > 0
    forbid_work(monkeypatch)
    for most, code in ((detected, 0), (detected - 1, 1)):
        project.write(f"{TOP}{PEAK}limits.detected = {most}\n{SAMPLED}")
        assert project.run()[0] == code
    code, report = project.json("campaign", "report", "c.db")
    assert (code, report["verdict"]) == (0, "failed")
    sample = report["tables"][1]
    share = 100 * sample["outcomes"]["not-manifested"] / sample["faults"]
    project.write(f'{TOP}{PEAK}{SAMPLED}limits.not-manifested = "{share:.1f}%"')
    code, report = project.run("--junit", "j.xml")
    assert (code, report["complete"]) == (4, False)
    assert ElementTree.parse("j.xml").getroot().get("errors") == "1"
    assert project.run("--allow-inconclusive")[0] == 0


def test_changed_inputs_are_refused_until_it_is_restarted(project):
    project.write(TOP + PEAK)
    project.run()
    before = Path("c.db").read_bytes()
    shutil.copy("buggy.elf", "fixed.elf")
    code, report = project.run()
    assert code == 2 and re.search("the firmware changed\n.*--restart", report["error"])
    project.write(TOP + PEAK.replace("state.peak", "stat"))
    assert project.run("--restart")[0] == 2
    assert Path("c.db").read_bytes() == before
    project.write(TOP + SAMPLED)
    assert project.run("--restart")[1]["faults"] == 150
    assert project.sql("SELECT sum(faults) <= 150 FROM results") == [(1,)]


@pytest.mark.parametrize(
    ("campaign", "flags", "code", "message"),
    [
        (TOP + PEAK.replace("state.peak", "stat"), (), 2, "did you mean `state`"),
        (TOP + PEAK.replace("bit-flip", "bit-flop"), (), 2, "did you mean `bit-flip`"),
        (TOP + PEAK + 'during = ["mian"]', (), 2, "did you mean `main`"),
        (PEAK, (), 2, "no firmware is named"),
        ('firmware = "fixed.elf"\n' + HUNT, (), 2, "`schedules`: a hunt needs an end point"),
        (TOP + PEAK, ("--max-cycles", 100), 4, "does not finish, so no fault was tried"),
        (TOP + PEAK, ("--script", "never.scm"), 1, "violation: never"),
        (TOP + PEAK, ("--html", "c.db"), 2, "--html would overwrite c.db"),
        (TOP + PEAK, ("--junit", "checks.scm"), 2, "--junit would overwrite checks.scm"),
        (TOP + PEAK, ("--csv", "x", "--html", "x"), 2, "--csv would overwrite x"),
        (TOP + PEAK, ("--db", "checks.scm", "--restart"), 2, "is not a campaign store"),
        (TOP + PEAK, ("--db", "."), 2, "is not a campaign store"),
        (TOP + PEAK, ("--db", "checks.scm/c.db"), 2, "cannot use"),
    ],
)
def test_no_store_is_made_for_a_campaign_that_cannot_start(project, campaign, flags, code, message):
    project.write(campaign)
    Path("never.scm").write_text('(on finish (violation "never"))')
    ended, text = project.text("campaign", "run", "c.toml", *flags)
    assert ended == code and message in text, text
    assert not Path("c.db").exists() and Path("checks.scm").read_text() == CHECKS


def test_flags_win_over_the_file_and_the_file_over_the_scripts(project):
    Path("a.scm").write_text('(firmware "fixed.elf" (until app_done) (seed 2))')
    seeds = []
    for top, flags in (("", ()), ("seed = 3", ()), ("seed = 3", ("--seed", 0))):
        project.write(f'scripts = "a.scm"\n{top}\n{PEAK}')
        seeds.append(project.run("--restart", *flags)[1]["seed"])
    assert seeds == [2, 3, 0]


def test_reports_are_written_where_the_file_or_the_flags_say(project):
    project.write(f'{TOP}db = "out/s.db"\nhtml = "out/a.html"\njunit = "out/a.xml"\n{PEAK}')
    project.run("--csv", "out/a.csv")
    flags = ("--html", "out/b.html", "--csv", "out/b.csv", "--junit", "out/b.xml")
    assert project.text("campaign", "report", project.folder / "out/s.db", *flags)[0] == 0
    for kind in ("html", "csv", "xml"):
        assert "peak" in Path(f"out/a.{kind}").read_text()
        assert Path(f"out/a.{kind}").read_bytes() == Path(f"out/b.{kind}").read_bytes()


def test_a_row_of_each_outcome_replays_from_the_store_alone(undisturbed, tmp_path, monkeypatch):
    shutil.copy(undisturbed.folder / "c.db", tmp_path)
    monkeypatch.chdir(tmp_path)
    rows = undisturbed.sql("SELECT outcome, min(id), detector FROM results GROUP BY 1")
    assert len(rows) >= 4
    for outcome, row, detector in rows:
        code, report = undisturbed.json("replay", "c.db", "--row", row)
        is_harmless = outcome in ("diverged", "not-manifested")
        assert (code, report["outcome"]) == (0 if is_harmless else 1, outcome)
        names = [violation[("name", "id")[bool(detector)]] for violation in report["violations"]]
        assert names == ([] if is_harmless else [detector or outcome])
    for flags, message in (
        ((), "one of --row N and --finding N"),
        (("--row", 2**62), "has no row"),
        (("--finding", 1), "has no finding"),
        (("--row", "x"), "--row: `x` is not a whole number"),
        (("--row", row, "--elf", undisturbed.folder / "buggy.elf"), "another ELF"),
    ):
        code, text = undisturbed.text("replay", "c.db", *flags)
        assert code == 2 and message in text


def test_a_hunt_fails_the_campaign_and_its_finding_replays(project):
    project.write(TOP + PEAK + HUNT)
    assert project.run("--db", "old.db")[0] == 0
    code, report = project.run("--elf", "buggy.elf")
    ((id, violation),) = project.sql("SELECT id, violation FROM findings")
    assert (code, report["hunts"][0]["verdict"]) == (1, "violated")
    Path("buggy.elf").unlink(), Path("checks.scm").unlink()
    code, report = project.json("replay", "c.db", "--finding", id)
    assert (code, report["boots"], report["violations"][0]["id"]) == (1, 2, violation)
    code, text = project.text("campaign", "diff", "old.db", "c.db")
    assert code == 1 and f"{violation} is new" in text


def test_accepted_violations_reach_every_thread_and_hunt(project):
    Path("accepted.txt").write_text("peak-is-a-reading\nwrong-result")
    project.write(f'{TOP}accept = "accepted.txt"\n{PEAK}{SAMPLED * 6}{HUNT}')
    code, report = project.run("--elf", "buggy.elf", "--jobs", 3)
    assert (code, report["outcomes"]["detected"], report["hunts"][0]["findings"]) == (0, 0, [])
    assert "schedules: found `wrong-result`, which is accepted" in report["warnings"]
    assert not any("matches no violation" in text for text in report["warnings"])


def test_a_hunt_that_timed_out_is_run_again_when_it_has_more_time(project):
    Path("counting.scm").write_text('(on boot (check "few boots" (< (boots) 1e9)))')
    hunt = f'{TOP}[[hunts]]\nscripts = ["counting.scm"]\n'
    project.write(hunt + "timeout = 0.000001")
    code, report = project.run()
    assert code == 4 and "timed out" in report["warnings"][0]
    project.write(hunt + "depth = 1")
    assert project.run()[0] == 0


def test_a_hunt_takes_from_the_campaign_what_its_scripts_leave_out(project):
    Path("a.scm").write_text('(firmware "buggy.elf" (until app_done))')
    Path("b.scm").write_text('(firmware "fixed.elf")')
    project.write(f'scripts = ["a.scm"]\n{HUNT}scripts = ["checks.scm"]')
    assert project.run()[1]["hunts"][0]["verdict"] == "violated"
    project.write(f'scripts = ["a.scm"]\n{HUNT}scripts = ["b.scm"]')
    assert "the scripts name both" in project.run()[1]["error"]


def test_diff_names_what_got_worse_across_a_rebuild(project):
    project.write(f'{TOP}[[faults]]\nmodel = "power-fail"\nduring = ["save_state"]')
    project.run("--db", "old.db"), project.run("--elf", "buggy.elf")
    code, report = project.json("campaign", "diff", "old.db", "c.db", "--junit", "diff.xml")
    assert '<failure message="it got worse">' in Path("diff.xml").read_text()
    assert code == 1 and "save_state" in [change["name"] for change in report["worse"]]
    code, text = project.text("campaign", "diff", "c.db", "old.db")
    assert code == 0 and "better: power-failure during save_state" in text
    assert project.text("campaign", "diff", "c.db", "none.db")[0] == 2
    assert not Path("none.db").exists()


@pytest.mark.parametrize("name", ready_made())
def test_a_ready_made_campaign_needs_only_the_firmware_and_its_end(project, name):
    flags = ("--elf", "fixed.elf", "--until", "save_state")
    code, report = project.json("campaign", "run", name, *flags)
    assert (code, report["verdict"]) == (0, "finished")
    lines = [line for table in report["tables"] for line in table["lines"]]
    assert min(count for line in lines for count in line["outcomes"].values()) >= 0
    settled = project.sql("SELECT DISTINCT table_id FROM chunks WHERE experiments", f"{name}.db")
    assert len(settled) == ready_made()[name].read_text().count("[[faults]]")


@pytest.mark.parametrize(
    ("table", "is_warned"),
    [
        (PEAK + "samples = 1\n", True),
        ('[[faults]]\nmodel = "power-failure"\nsamples = 1\n', False),
        (PEAK + "samples = 1\n[[hunts]]\ntimeout = 0.000001\n", False),
    ],
)
def test_hints_name_what_a_campaign_has(project, table, is_warned):
    (project.folder / "checks.scm").write_text(
        """(import (wringerx intermittent))
           (define-event checkpoint (return save_state)) (define-event restore (return load_state))
           (restores-match state)"""
    )
    project.write(TOP + table)
    _, text = project.text("campaign", "run", project.folder / "c.toml", "--jobs", 1)
    assert "--fail-every" not in text and "--timeout" not in text
    assert ("no checkpoint was ever restored" in text) == is_warned
    assert ('model = "power-failure"' in text) == is_warned
    assert ("`timeout` in its table" in text) == ("timeout" in table)
