"""The public API, used as a user would."""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import click
import pytest

import wringerx
from tests.scripts import EXAMPLES
from wringerx.api import keywords
from wringerx.cli import commands, main
from wringerx.pytest_plugin import Wringerx

FIXED = {"elf": "fixed.elf", "until": "app_done"}


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


def test_a_result_is_what_the_command_prints(capsys):
    result = wringerx.load(Path("predicate.scm"), fail_every=(1500, 3000), seed=0, max_cycles=1e6)
    assert capsys.readouterr() == ("", "")
    command = ["load", "predicate.scm", "--fail-every=1500..3000", "--seed=0"]
    main(command)
    assert capsys.readouterr().out == result.report + "\n"
    main([*command, "--json"])
    assert json.loads(capsys.readouterr().out) == result.json
    (violation,) = result.violations
    assert (violation.name, violation.function) == ("bad restore of state", "load_state")
    assert result.ok is False and not result and violation.replay is None
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.ok = True


def test_text_loads_after_the_files_and_can_log():
    lines = []
    text = '(on finish (log "done") (output \'last (list 1.5 #t)))'
    result = wringerx.load("result.scm", text=text, log=lines.append, **FIXED)
    assert result and result.outputs[1:] == ("last", [1.5, True]) and result.warnings == ()
    assert len(lines) == 1 and lines[0].endswith("done")


def test_an_inconclusive_run_is_not_ok_unless_that_is_allowed():
    result = wringerx.load("result.scm", max_cycles=10, **FIXED)
    assert not result.ok and not result.violations and "was not reached" in result.warnings[0]
    assert wringerx.load("result.scm", max_cycles=10, allow_inconclusive=True, **FIXED).ok
    assert not wringerx.hunt("result.scm", max_cycles=10, **FIXED).ok


def test_an_accepted_violation_is_listed_and_ok():
    Path("known.txt").write_text("bad-restore-of-state")
    result = wringerx.load("predicate.scm", accept="known.txt")
    assert result.ok and [violation.accepted for violation in result.violations] == [True]


@pytest.mark.parametrize("job", ["load", "hunt"])
def test_what_text_found_replays_from_another_folder(job, monkeypatch, tmp_path):
    text = Path("predicate.scm").read_text()
    (found,) = getattr(wringerx, job)(text=text, save="found/", html="a.html").violations
    assert "bad restore of state" in Path("a.html").read_text()
    monkeypatch.chdir(tmp_path)
    (again,) = wringerx.replay(found.replay).violations
    assert again == dataclasses.replace(found, replay=None)


def test_a_clean_hunt_has_the_steady_outputs():
    result = wringerx.hunt("result.scm", depth=1, **FIXED)
    assert result.ok and result.outputs == wringerx.load("result.scm", **FIXED).outputs != ()


def test_a_campaign_is_ok_within_its_limits():
    strict, lax = wringerx.run_campaign("strict.toml"), wringerx.run_campaign("lax.toml", db="b.db")
    assert (strict.ok, strict.json["verdict"], strict.json["db"]) == (False, "failed", "strict.db")
    assert (lax.ok, lax.json["verdict"]) == (True, "passed") and Path("b.db").exists()
    with pytest.raises(wringerx.InputError, match="restart"):
        wringerx.run_campaign("lax.toml", db="b.db", seed=0)
    assert wringerx.run_campaign("lax.toml", db="b.db", seed=0, restart=True).json["seed"] == 0
    row = wringerx.run_campaign("strict.toml", csv="a.csv").json["tables"][0]["places"][0]["rows"]
    for outcome, number in row.items():
        assert wringerx.replay("strict.db", row=number).json["outcome"] == outcome
    assert row and Path("a.csv").exists()
    assert not wringerx.run_campaign("lax.toml", text='(on finish (violation "typed"))').ok
    Path("no.scm").write_text('(on finish (check "no" #f))')
    golden = wringerx.run_campaign("lax.toml", "no.scm")
    assert not golden.ok and [violation.id for violation in golden.violations] == ["no"]


@pytest.mark.parametrize(
    ("scripts", "settings", "message"),
    [
        (["missing.scm"], {}, "cannot read missing.scm"),
        (["(on boot 1)" * 99], {}, "give Scheme itself as `text=`"),
        ([["result.scm"]], {}, "`scripts` cannot be ['result.scm']"),
        (["a\0"], {}, "`scripts` cannot be"),
        ([], {"text": b"1"}, "`text` must be a string"),
        ([], {"text": "\n(nonsense)"}, "<text>:2:2: no procedure or form `nonsense`"),
        ([], {"max_cycle": 5}, "did you mean `max_cycles`"),
        ([], {"depth": 1}, "no setting `depth`"),
        ([], {"allow_inconclusive": "no"}, "must be True or False"),
        ([], {"seed": True}, "`seed` cannot be True"),
        ([], {"seed": -1}, "not a whole number"),
        ([], {"fail_every": (1, 2, 3)}, "`fail_every` cannot be"),
        ([], {"nv": "nowhere"}, "nowhere"),
        ([], {"elf": None}, "firmware"),
    ],
)
def test_bad_input_is_an_input_error(scripts, settings, message):
    with pytest.raises(wringerx.InputError, match=re.escape(message)):
        wringerx.load(*scripts, **FIXED | settings)


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        (commands.load, keywords.LoadSettings),
        (commands.hunt, keywords.HuntSettings),
        (commands.budget, keywords.BudgetSettings),
        (commands.explain, keywords.ExplainSettings),
        (commands.profile, keywords.ProfileSettings),
        (commands.triage, keywords.TriageSettings),
        (commands.replay, keywords.ReplaySettings),
        (commands.campaign_run, keywords.CampaignSettings),
    ],
)
def test_the_keywords_are_the_flags_of_the_command(command, settings):
    flags = {one.name for one in command.params if isinstance(one, click.Option)}
    apart = {"json", "junit", "repl", "expressions", "scripts", "between"}
    assert set(settings.__annotations__) == flags - apart


def test_the_fixture_has_every_function_with_the_same_parameters():
    for name in (name for name in wringerx.__all__ if name.islower()):
        _, *own = inspect.signature(getattr(Wringerx, name)).parameters
        assert own == list(inspect.signature(getattr(wringerx, name)).parameters)


def test_the_manual_names_all_that_is_public():
    text = (EXAMPLES.parent / "docs" / "python.md").read_text()
    fields = (*dataclasses.fields(wringerx.Result), *dataclasses.fields(wringerx.Violation))
    assert {*wringerx.__all__, *(one.name for one in fields)} <= set(re.findall(r"`(\w+)", text))
    assert all(getattr(wringerx, name) and name in dir(wringerx) for name in wringerx.__all__)
    assert not hasattr(wringerx, "Session")


@pytest.mark.parametrize("log", [True, False, "run.log"])
@pytest.mark.parametrize(
    "function", [wringerx.load, wringerx.profile, wringerx.triage, wringerx.replay]
)
def test_a_log_that_cannot_be_called_is_refused(function, log):
    with pytest.raises(wringerx.InputError, match="`log` must be a function"):
        function("result.scm", log=log)
