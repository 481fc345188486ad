"""What all the commands do alike."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from wringerx.campaign.file import read_campaign
from wringerx.cli import commands
from wringerx.session.settings import from_flags

BAD = '(on finish (check "no" #f))'
HOOKS = "(import (wringerx triage)) (log-calls save_state)"


def cases():
    found = ElementTree.parse("r.xml").iter("testcase")
    return {case.get("name"): next((one.tag for one in case), None) for case in found}


@pytest.mark.parametrize(
    ("command", "code", "expected"),
    [
        (["profile", "-e", BAD], 1, {"no": "failure", "the run is conclusive": None}),
        (["plan", "-e", BAD], 0, {"the scripts compile": None}),
        (["explain"], 0, {"the inputs and outputs are listed": None}),
        (["triage", "--record=a.log", "-e", HOOKS], 0, {"the run is healthy": None}),
        (["triage", "--record=a.log", "-e", HOOKS + BAD], 1, {"the run is healthy": "failure"}),
        (["explain", "-e", "("], 2, {"the run is conclusive": "error"}),
    ],
)
def test_junit_agrees_with_the_exit_code(wringerx, command, code, expected):
    assert wringerx(*command, "a.scm", "--junit=r.xml")[0] == code
    assert cases() == expected


@pytest.mark.parametrize("command", ["load", "hunt", "plan", "explain", "replay"])
@pytest.mark.parametrize("name", ["a.scm", "app.elf"])
def test_junit_overwrites_no_input_even_to_tell_an_error(wringerx, command, name):
    code, _, err = wringerx(command, "a.scm", "--junit", name, script="(")
    assert (code, f"--junit would overwrite {name}" in err) == (2, True)
    assert b"testsuite" not in Path(name).read_bytes()


def test_whatever_takes_scripts_takes_one_liners():
    for command in (*commands.wringerx.commands.values(), commands.campaign_run):
        names = {one.name for one in command.params}
        assert ("expressions" in names) == bool(names & {"scripts", "files"}), command.name


def test_help_lists_no_flag_that_is_refused(wringerx):
    assert "--junit" in wringerx("load", "--help")[1]
    assert "--junit" not in wringerx("repl", "--help")[1] + wringerx("gdbserver", "--help")[1]


@pytest.mark.parametrize("command", ["plan", "explain"])
def test_what_judges_no_check_leaves_a_scripts_report_alone(wringerx, command):
    failing = {"script": BAD, "clauses": '(until app_done) (junit "r.xml")'}
    wringerx("load", "a.scm", **failing)
    assert wringerx(command, "a.scm", **failing)[0] == 0
    assert cases()["no"] == "failure"


def test_the_command_that_replays_works_for_a_name_like_a_flag(wringerx):
    out = wringerx("load", "a.scm", "--save=-x.json", script=BAD)[1]
    assert "wringerx replay ./-x.json" in out and wringerx("replay", "./-x.json")[0] == 1


def test_a_trace_is_beside_the_campaign_file_that_names_it(tmp_path):
    path = tmp_path / "c.toml"
    path.write_text('supply = "trace:day.csv"\n[[hunts]]')
    assert from_flags(read_campaign(path).flags)["supply"].feed.path == tmp_path / "day.csv"
