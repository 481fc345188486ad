"""The terminal, JSON, CSV and JUnit reports of a campaign."""

import csv
import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click import unstyle

from tests.campaign.projects import PEAK, SAMPLED, TOP, Project
from tests.report import summaries
from tests.report.summaries import (
    AWKWARD,
    DOUBTED,
    EXCEEDED,
    EXHAUSTED,
    HOLDS,
    SMALL,
    UNDECIDED,
    VIOLATED,
    counts,
    summary_of,
    table_of,
    typical,
)
from tests.toolchain import require
from wringerx.campaign.statistics import FAILURES, wilson
from wringerx.errors import InputError
from wringerx.report.campaign import wording
from wringerx.report.campaign.document import campaign_document
from wringerx.report.campaign.junit import campaign_suite
from wringerx.report.campaign.page import write_html
from wringerx.report.campaign.table import COLUMNS, write_csv
from wringerx.report.campaign.terminal import summary_lines
from wringerx.report.documents import dumps
from wringerx.report.junit import write_junit

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "campaign-reports.md"


def text_of(summary, db="n.db"):
    return [unstyle(line) for line in summary_lines(summary, db)]


def document_of(summary):
    return json.loads(dumps(campaign_document(summary)))


@pytest.fixture
def records_of(tmp_path):
    def read(summary, db="n.db"):
        write_csv(tmp_path / "r.csv", summary, db)
        with (tmp_path / "r.csv").open(newline="", encoding="utf-8") as stream:
            return list(csv.DictReader(stream))

    return read


@pytest.fixture
def cases_of(tmp_path):
    def read(summary, allow_inconclusive=False):
        write_junit(tmp_path / "r.xml", [campaign_suite(summary, "n.db", allow_inconclusive)])
        cases = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
        return {case.get("name"): next(iter(case), None) for case in cases}

    return read


@pytest.mark.parametrize(
    ("limits", "hunts", "line"),
    [
        ([], [], "finished: 1,500 failures, with no limit set"),
        (
            [],
            [EXHAUSTED],
            "finished: 1,500 failures, with no limit set, and no violation in 1 hunt",
        ),
        ([HOLDS], [], "passed: within its 1 limit"),
        ([HOLDS, EXCEEDED], [DOUBTED], "failed: 1 of 2 limits exceeded"),
        ([HOLDS], [EXHAUSTED, VIOLATED], "failed: 1 hunt found a violation"),
        ([HOLDS, UNDECIDED], [], "inconclusive: 1 of 2 limits undecided"),
        ([HOLDS], [DOUBTED], "inconclusive: 1 hunt left doubts"),
    ],
)
def test_the_verdict_is_the_last_line(limits, hunts, line):
    summary = summary_of(table_of("memory", SMALL), limits=limits, hunts=hunts)
    assert text_of(summary)[-1] == f"{line} (10,000 faults in 2.5 s)"
    assert document_of(summary)["verdict"] == line.partition(":")[0]


def test_the_terminal_ranks_by_absolute_failures_and_replays_the_commonest():
    lines = [" ".join(line.split()) for line in text_of(summary_of(table_of("memory", SMALL)))]
    assert "wrong-result 1,200 12.0%" in lines
    assert "worst places queue (1,290), sp (200), flag (10)" in lines
    assert "worst during push (1,400), pop (90), idle (10)" in lines
    assert "worst lines push.c:10 (1,400), pop.c:20 (90), idle.c:30 (10)" in lines
    assert "detected by queue-in-bounds (300)" in lines
    assert "replay wringerx replay n.db --row 0" in lines


def test_a_sample_with_no_crash_does_not_claim_that_there_is_none():
    table = table_of("few", [("x", "ram", "f", 1, 0, "not-manifested", 100)], scale=1000)
    lines = [" ".join(line.split()) for line in text_of(summary_of(table))]
    assert "crash 0 0% (0% to 3.7%) 0 to 3,700 in the space" in lines


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0%"), (1, "<0.01%"), (5000, "0.50%"), (999_999, ">99.9%"), (10**6, "100%")],
)
def test_rounding_never_makes_some_into_none_or_all(count, text):
    assert wording.percent(count, 10**6) == text


def test_a_narrow_interval_keeps_a_width():
    assert wording.interval(198_618, 200_000) == "99.2% to 99.4%"


def test_json_sums_the_tables_and_gives_intervals_only_for_samples():
    document = document_of(typical())
    assert (document["format"], document["faults"], document["experiments"]) == (1, 20_000, 16)
    assert document["outcomes"] == counts(
        crash=580, hang=20, wrong_result=2400, detected=600, diverged=400, not_manifested=16_000
    )
    exact, sampled = document["tables"]
    assert [place["name"] for place in exact["places"]] == ["queue", "sp", "flag", "padding"]
    assert not exact["sampled"] and "intervals" not in exact
    assert sampled["intervals"]["failures"] == list(wilson(1500, 10_000))
    sp = sampled["places"][1]
    assert (sp["faults"], sp["hit_ratio"], sp["rows"]) == (400, 1, {"crash": 5, "diverged": 6})
    assert sp["intervals"]["crash"] == list(wilson(200, 400))
    assert sp["scaled"]["crash"] == {"value": 200_000, "low": 174_347, "high": 229_340}
    assert exact["map"][1]["outcomes"]["hang"] == [0] * 63 + [10]
    assert document["hunts"][0]["findings"] == [{"id": "lost-key", "points": 12, "finding": 0}]
    assert [limit["holds"] for limit in document["limits"]] == [True, False]


def test_a_hunts_doubt_makes_the_json_incomplete():
    assert document_of(summary_of(hunts=[EXHAUSTED]))["complete"]
    document = document_of(summary_of(hunts=[DOUBTED], warnings=["other"]))
    assert not document["complete"]
    assert document["warnings"] == ["hunt radio: the search timed out", "other"]


def test_each_kind_of_record_adds_up_to_its_table(records_of):
    records = records_of(typical())
    for kind in ("table", "area", "place", "function", "line"):
        own = [r for r in records if (r["table"], r["kind"]) == ("sampled", kind)]
        assert sum(int(record["faults"]) for record in own) == 10_000
        assert sum(int(record["crash"]) for record in own) == 290
        assert sum(int(record["scaled_failures"]) for record in own) == 1_500_000
    replays = {r["name"]: r["replay"] for r in records if r["kind"] in ("place", "finding")}
    assert replays["sp"] == "wringerx replay n.db --row 5"
    assert replays["lost-key"] == "wringerx replay n.db --finding 0"
    assert replays["padding"] == ""


def test_junit_fails_by_limits_and_hunts_alone(cases_of):
    cases = cases_of(typical())
    assert {name: getattr(result, "tag", None) for name, result in cases.items()} == {
        "limit: hang in the campaign is at most 1%": None,
        "limit: crash in memory is at most 0": "failure",
        "faults: memory is settled": None,
        "faults: sampled is settled": None,
        "hunt: tasks": "failure",
        "hunt: log": None,
        "hunt: radio": "error",
    }
    assert "n.db --row 5" in cases["limit: crash in memory is at most 0"].text
    assert "n.db --finding 0" in cases["hunt: tasks"].text
    assert cases_of(typical(), allow_inconclusive=True)["hunt: radio"].tag == "skipped"


def test_an_undecided_limit_is_neither_a_pass_nor_a_failure(cases_of):
    summary = summary_of(limits=[UNDECIDED])
    assert [case.tag for case in cases_of(summary).values()] == ["error"]
    assert [case.tag for case in cases_of(summary, allow_inconclusive=True).values()] == ["skipped"]
    assert not document_of(summary)["complete"]


def test_a_table_with_no_faults_is_said_to_have_none(cases_of, records_of, tmp_path):
    summary = summary_of(table_of("none", []))
    assert "none: bit-flip; no faults to try" in text_of(summary)
    assert document_of(summary)["tables"][0]["hit_ratio"] is None
    assert [record["faults"] for record in records_of(summary)] == ["0"]
    assert cases_of(summary)["faults: none is settled"].tag == "skipped"
    write_html(tmp_path / "r.html", summary, "n.db")
    assert "no faults to try" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_names_cannot_steer_the_terminal_or_forge_a_line():
    lines = list(summary_lines(summaries.awkward(), "".join(AWKWARD)))
    assert all(unstyle(line).isprintable() for line in lines)
    assert "warning: bell\\x07 escape\\x1b[31m null\\x00 return\\r\\npassed: forged" in map(
        unstyle, lines
    )


def test_names_are_exact_in_json():
    assert [table["name"] for table in document_of(summaries.awkward())["tables"]] == list(AWKWARD)


def test_names_are_text_in_csv(records_of):
    records = records_of(summaries.awkward(), "=db")
    cells = {cell for record in records for cell in record.values()}
    assert all(cell.isprintable() and not re.match(r"\s*[-=+@]", cell) for cell in cells)
    assert {"'" + AWKWARD[4], "' +1", AWKWARD[0], AWKWARD[1], AWKWARD[-1]} <= cells


def test_names_are_text_in_junit(cases_of):
    cases = cases_of(summaries.awkward())
    assert len(cases) == 3 * len(AWKWARD)
    assert AWKWARD[1] in cases[f"hunt: {AWKWARD[1]}"].text
    assert "hunt: lone \\ud800 \\udcff \\ufffe \\u202e" in cases


@pytest.mark.parametrize("db", ["a b's $HOME.db", "tab\t'\\1\n!.db", "é\udcff.db", "-n.db"])
def test_a_shell_reads_the_stores_path_back(db):
    command = wording.replay_row(db, 7)
    assert command.isprintable()
    script = f"wringerx() {{ printf '%s\\0' \"$@\"; }}; {command}"
    words = subprocess.check_output([require("bash"), "-c", script]).split(b"\0")
    assert words == [b"replay", os.fsencode(re.sub("^-", "./-", db)), b"--row", b"7", b""]


@pytest.mark.parametrize("write", [write_html, write_csv])
def test_a_file_that_cannot_be_written_is_one_error(write, tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write(tmp_path, typical(), "n.db")


def test_a_real_campaigns_commands_replay_the_outcomes_that_they_stand_for(tmp_path):
    project, db = Project.at(tmp_path, TOP + PEAK + SAMPLED), tmp_path / "last night's.db"
    files = ("--csv", tmp_path / "r.csv", "--html", tmp_path / "r.html")
    assert project.text("campaign", "run", tmp_path / "c.toml", "--db", db, *files)[0] == 0
    with (tmp_path / "r.csv").open(newline="", encoding="utf-8") as stream:
        records = [r for r in csv.DictReader(stream) if r["kind"] == "place" and int(r["failures"])]
    assert len(records) > 2
    for record in records[:4]:
        _, *arguments = shlex.split(record["replay"])
        commonest = max(FAILURES, key=lambda outcome: int(record[outcome]))
        assert project.json(*arguments)[1]["outcome"] == commonest
        assert f'data-row="{arguments[-1]}"' in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_manual_has_every_key_and_column():
    def keys(value):
        if isinstance(value, dict):
            yield from value
            value = list(value.values())
        for item in value if isinstance(value, list) else ():
            yield from keys(item)

    named = set(re.findall(r"`([\w-]+)`", MANUAL.read_text(encoding="utf-8")))
    assert {*keys(document_of(typical())), *COLUMNS} - named == set()
