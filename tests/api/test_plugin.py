"""The pytest plugin, in a user's project. tests/test_packaging.py has its entry point."""

import re
import shlex
import shutil

import pytest

from tests.scripts import EXAMPLES
from wringerx.cli import main

pytestmark = pytest.mark.slow

ROOT = EXAMPLES.parent


@pytest.fixture
def run(pytester, project, monkeypatch):
    """Runs pytest on a test file, from the folder above that file and its firmware."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    folder = shutil.copytree(project, pytester.path / "firmware")

    def run(tests, *arguments):
        (folder / "test_it.py").write_text(tests)
        return pytester.runpytest_subprocess("-p", "wringerx.pytest_plugin", "-Werror", *arguments)

    return run


def test_the_manuals_example_fails_with_the_report_and_a_command_that_replays(run, capsys):
    text = (ROOT / "docs" / "python.md").read_text()
    tests, shown = re.search(r"(?s)```python\n(.*?)```.*?\$ pytest\n(.*?)```", text).groups()
    output = run(tests).stdout.str()
    assert re.search(
        ".*".join(re.escape(part.strip()) for part in shown.split("...")), output, re.S
    )
    assert "pytest_plugin" not in output
    capsys.readouterr()
    assert main(shlex.split(re.search(r"replay  wringerx (.*)", output)[1])) == 1
    assert "violation: bad restore of state" in capsys.readouterr().out


def test_each_way_to_fail_says_why_and_keeps_its_own_files(run, pytester):
    tests = """
import pytest
FIXED = {"elf": "fixed.elf", "until": "app_done"}

@pytest.mark.parametrize("name", ["../a", "../a?"])
def test_violation(wringerx, name):
    wringerx.load(text='(on finish (log "last words") (check "no" #f))', **FIXED)

def test_inconclusive(wringerx):
    wringerx.load("result.scm", max_cycles=10, **FIXED)

def test_error(wringerx):
    wringerx.hunt("missing.scm")

def test_campaign(wringerx):
    wringerx.run_campaign("lax.toml")
    wringerx.run_campaign("strict.toml")

def test_no_limits(wringerx):
    assert wringerx.run_campaign("open.toml", allow_inconclusive=True).json["faults"]
    wringerx.run_campaign("open.toml")

def test_triage(wringerx):
    hooks = "(import (wringerx triage)) (log-calls save_state) (on finish (check \\"no\\" #f))"
    wringerx.triage(text=hooks, record="a.log", **FIXED)

def test_clean(wringerx, request):
    assert wringerx.load("result.scm", **FIXED).outputs
    saving = "(define-event checkpoint (return save_state))"
    assert wringerx.budget(text=saving, supply="1uF", **FIXED).json["farads"] < 1e-6
    assert wringerx.profile(**FIXED).json["profiles"] and wringerx.explain(**FIXED).json["chip"]
    assert request.path.cwd() == request.config.invocation_params.dir
"""
    result = run(tests, "--wringerx-save=out", "-vv")
    result.assert_outcomes(failed=7, passed=1)
    result.stdout.fnmatch_lines_random(
        [
            "FAILED *test_violation* - Failed: violation: no",
            "[[]boot 1, cycle *] last words",
            "FAILED *test_inconclusive - Failed: inconclusive",
            "inconclusive: `app_done` was not reached in 10 cycles*",
            "FAILED *test_error - Failed: cannot read missing.scm*",
            "FAILED *test_campaign - Failed: the campaign failed",
            "FAILED *test_triage - Failed: failure: check",
            "FAILED *test_no_limits - Failed: the campaign has no limits*",
        ]
    )
    kept = sorted(path.name for path in pytester.path.glob("out/*/*") if "db-" not in path.name)
    assert kept == ["campaign.db", "campaign.db", "no.json", "no.json"]


def test_other_projects_pay_nothing_and_keep_their_names(run, pytester):
    pytester.makeconftest("import pytest\n@pytest.fixture\ndef wringerx(): return 'mine'")
    tests = """
import sys

def test_it(wringerx, request):
    assert wringerx == "mine"
    loaded = {name for name in sys.modules if name.startswith(("wringerx", "click", "cffi"))}
    assert loaded == {"wringerx", "wringerx.errors", "wringerx.version", "wringerx.pytest_plugin"}
    plugin = sys.modules["wringerx.pytest_plugin"]
    assert [name for name in vars(plugin) if name.startswith("pytest_")] == ["pytest_addoption"]
"""
    run(tests).assert_outcomes(passed=1)
    assert not (pytester.path / "wringerx-results").exists()
