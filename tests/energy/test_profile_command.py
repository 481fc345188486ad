"""`wringerx profile`: its files, its comparison, and what it refuses."""

import json
import shutil

import pytest

import wringerx
from tests.examples.benchmarks import benchmark_files
from tests.scripts import EXAMPLES
from tests.search.hunts import build
from wringerx.cli import main

CHECKS = EXAMPLES / "checkpoints" / "checks.scm"
FIXED = CHECKS.with_name("fixed.elf")


@pytest.fixture
def command(capsys):
    def run(*arguments):
        code = main(["profile", *map(str, arguments)])
        return code, *capsys.readouterr()

    return run


def builds(*runtimes):
    return [file for one in runtimes for file in benchmark_files("cuckoo", one)[::-1]]


def test_builds_are_side_by_side_with_the_figures_that_each_has_alone(command):
    flags = ("--against", benchmark_files("cuckoo", "plain")[0], "--fail-every", "5000")
    code, out, _ = command(*builds("checkpoints", "tasks"), *flags, "--json")
    alone = [
        json.loads(command(*builds(runtime), *flags, "--json")[1])["profiles"][0]
        for runtime in ("checkpoints", "tasks")
    ]
    assert (code, json.loads(out)["profiles"]) == (0, alone)
    assert json.loads(out)["plain"]["boots"] == 1
    *_, head, plain, first, second = command(*builds("checkpoints", "tasks"), *flags)[
        1
    ].splitlines()
    assert head.split()[:3] == ["build", "run", "time"]
    assert "cuckoo-plain.elf (plain)" in plain
    for line, one in zip((first, second), alone, strict=True):
        assert line.startswith(one["firmware"])
        assert f" {one['runtime']['ratio']['seconds']:.2f}x " in line


def test_an_elf_with_no_scripts_has_the_last_ones_and_needs_no_suffix(tmp_path):
    other = shutil.copy(FIXED, tmp_path / "app.out")
    first, second = wringerx.profile(CHECKS, FIXED, other).json["profiles"]
    assert second["firmware"] == str(other)
    assert first["functions"] == second["functions"]
    assert second["stop"] == "finished"


def test_a_trigger_need_be_in_only_one_build():
    pair = ("(call save_state)", "(return save_state)")
    result = wringerx.profile(*builds("checkpoints", "tasks"), between=[pair])
    has, lacks = (one["between"][0] for one in result.json["profiles"])
    assert has["count"] > 0 == lacks["count"]
    assert lacks["missing"] == "no function `save_state` in cuckoo-tasks.elf"


def test_a_violation_is_reported_with_the_profile_up_to_it(command):
    script = CHECKS.with_name("predicate.scm")
    code, out, _ = command(script)
    assert code == 1
    assert "violation: bad restore of state" in out and "save_state" in out
    result = wringerx.profile(script)
    assert (result.ok, result.violations[0].id) == (False, "bad-restore-of-state")


def test_the_table_of_functions_adds_up_when_it_is_cut_short(command):
    code, out, _ = command(EXAMPLES / "schedulers" / "threads.elf", "--chip", "atmega128")
    rows = [line for line in out[out.index("\nfunction ") :].splitlines()[2:] if "%" in line]
    end = out[out.index("\nfunction ") + 1 :].index("cycles") + len("cycles")
    *parts, total = (int(row[:end].split()[-1].replace(",", "")) for row in rows)
    assert (code, sum(parts)) == (0, total)
    assert any(" more)" in row for row in rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no firmware is named"),
        (["absent.elf"], "absent.elf"),
        ([FIXED, CHECKS], "no ELF follows"),
        ([CHECKS, FIXED, "--elf", FIXED], "--elf does not go with"),
        ([CHECKS, "--against", FIXED, "--against", FIXED], "more than one ELF"),
        ([CHECKS, "--against", "absent.elf"], "absent.elf"),
        ([CHECKS, "--between", "boot"], "requires 2 arguments"),
        ([CHECKS, "--between", "boot", "save_state"], "write (call save_state)"),
        ([CHECKS, "--between", "boot", "(call absent)"], "no function `absent`"),
        ([CHECKS, "--between", "boot", "finish (power-fail!)"], "is not one trigger"),
        ([CHECKS, "--between", "boot", "finish 1) (on boot"], "--between"),
        ([CHECKS, "--between", "", "boot"], "is not one trigger"),
        ([CHECKS, "--pin", "0"], "--pin needs our own probe"),
        ([CHECKS, "--pin", "2"], "is not a timing pin"),
        ([CHECKS, "--pin", "-1"], "is not a timing pin"),
        ([CHECKS, "--pin", "0=lunch"], "is not a timing pin"),
        ([CHECKS, "--pin", "0=startup", "--pin", "1=Start-up"], "repeats"),
        ([CHECKS, "--pin", "0", "--between", "boot", "finish"], "do not go together"),
        ([CHECKS, "--html", CHECKS], "would overwrite"),
        ([CHECKS, "--html", EXAMPLES], "is a folder"),
    ],
)
def test_bad_input_is_named(arguments, message, command):
    code, out, error = command(*arguments)
    assert (code, out) == (2, "")
    assert message in error


@pytest.mark.parametrize("between", ["boot", ("boot", "finish"), [("boot",)], [("boot", 1)]])
def test_between_takes_pairs(between):
    with pytest.raises(wringerx.InputError, match="pairs of strings"):
        wringerx.profile(CHECKS, between=between)


@pytest.mark.parametrize("supply", [(), ("--supply", "1uF")])
def test_borrowed_currents_are_named_once(command, tmp_path, supply):
    elf = build(tmp_path, "cortex-m0plus", "int main(void) { done(); }")["elf"]
    code, out, _ = command(elf, "--until", "done", *supply, "--html", tmp_path / "a.html")
    assert code == 0 and out.count("currents as of STM32L073") == 1
    assert "currents as of STM32L073" in (tmp_path / "a.html").read_text()


def test_a_violation_in_only_the_steady_run_is_not_passed_over(command):
    check = '(on finish (check "it has rebooted" (> (boots) 1)))'
    code, out, _ = command(CHECKS, "--elf", FIXED, "--fail-every", "5000", "-e", check)
    assert code == 4 and "on steady power, violates `it has rebooted`" in out
