"""The REPL from a pipe, one-liners, and its help."""

import io
import re
from pathlib import Path

import pytest

from tests.scripts import EXAMPLES
from wringerx.cli import main
from wringerx.cli.repl.interpreter import COMMANDS
from wringerx.cli.repl.manual import topics
from wringerx.lang.compiler import SPECIAL_FORMS
from wringerx.lang.triggers import _TRIGGERS, BUILT_IN_EVENTS
from wringerx.native.definitions import PRIMITIVES

ROOT = Path(__file__).resolve().parents[2]
TASKS = ("--elf", str(EXAMPLES / "tasks" / "buggy.elf"), "--until", "task_done")


@pytest.fixture
def piped(monkeypatch, capsys):
    def piped(text, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        code = main(arguments or ("repl", *TASKS))
        return code, *capsys.readouterr()

    return piped


def test_a_pipe_gets_only_the_answers(piped):
    text = "; a comment\n\n(define (f x)\n  ; here too (\n  (* x 2))\n(f 4) thread.state\n,quit\n1"
    assert piped(text) == (0, "8\nREADY\n", "")


def test_the_exit_code_tells_of_errors_and_violations(piped):
    violating = '(invariant "low" (= thread.valid 0))\n,continue ; to the commit\n'
    code, out, _ = piped(violating + "thread.valid")
    assert code == 1 and "violation: low\n" in out and out.endswith("\n1\n") and "\x1b" not in out
    code, out, err = piped("(car 1)\n" + violating)
    assert code == 2 and "violation: low" in out and err.startswith("error: ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(+ 1", "never closed"),
        (")", "closes nothing"),
        (",", "no command `,`"),
        ("c", "for the command, write ,c"),
        ("thread.valid = 1", "write (poke! thread.valid 1)"),
        ("(task_hash 0)", "`,call task_hash ...`"),
        (",stpe", "did you mean `,step`"),
        (",step 0", "a count goes from 1"),
        (",back 1e30", "not one integer"),
        (",stepi 1 2", "not one integer"),
        (",finish now", "write ,finish"),
        (",watch", "write ,watch PLACE"),
        (",watch 5", "not a place"),
        (",watch (reg 'sp)", "sp"),
        (",break run_tsk", "did you mean `run_task`"),
        (",break kernel.c:9999", "9999"),
        (",break 0x4401", "no instruction"),
        (",delete 7", "no breakpoint or watchpoint `7`"),
        (",goto nowhere", "the marks are `start`"),
        (",last-write result", "no instruction has written `result`"),
        (",flip thread", "write ,flip PLACE BIT"),
        (",flip thread.valid 8", "no bit 8"),
        (",call task_hash", "takes 1 argument, not 0"),
        (",call task_hash 1", "has not set up its stack"),
        (",unload 3", "`,list` shows the numbers"),
        (",load missing.scm", "cannot read missing.scm"),
        (",help nonsense", "no help for `nonsense`"),
        ('(firmware "other.elf")', "cannot change now"),
    ],
)
def test_bad_input_gets_one_error(piped, text, message):
    code, out, err = piped(text)
    assert (code, out, err.count("error: ")) == (2, "", 1) and message in err


def test_the_comma_can_be_left_out_unless_the_name_is_taken(piped):
    _, out, err = piped(
        "break run_task\n(continue)\nstep\n(stepi 2)\n(define step 5)\nstep\n(list 1)\nexit\n1"
    )
    assert (out.count("\nin run_task"), out.splitlines()[-2:], err) == (3, ["5", "(1)"], "")


def test_locals_are_listed_and_named(piped):
    _, out, err = piped(",b kernel.c:32\n,c\n,locals\np size\nsuccessor\ncommitted")
    assert "\nsuccessor = task_insert\n" in out and out.endswith("\n76\ntask_insert\n")
    assert "\ncommitted = <optimised out>\n" in out and "`committed` is optimised out" in err


def places(out):
    return re.findall(r"(?m)^in (.*) \(0x.*boot (\d+)", out)


@pytest.mark.parametrize("back", [",goto start", ",b main\n,rc"])
def test_a_handler_that_time_travel_cannot_load_is_an_error(piped, back):
    handler = '(on (nth (quotient 9000 (quotient (cycles) 1000)) (call main)) (violation "x"))'
    code, out, err = piped(f",c 5000\n{handler}\n{back}\n,d\n,c")
    assert "loaded as #1" in out and "\nfinished\n" in out
    assert code == 2 and "a handler cannot be loaded here" in err


def test_stepping_by_lines_and_out_of_functions(piped):
    _, out, _ = piped(",b kernel.c:25\n,c\n,d\n,mark m\n,s\n,finish\n,goto m\n,n\n,finish\n,bt")
    here, inside, returned, again, over, outside = (place for place, _ in places(out))
    assert (here, again, over) == (*["run_task at kernel.c:25"] * 2, "run_task at kernel.c:26")
    assert inside.startswith("memcpy") and returned.startswith("run_task")
    assert outside.startswith("kernel_run") and "\nfrom main at cuckoo.c" in out


def test_watchpoints_outlast_a_failure_and_work_backwards(piped):
    _, out, _ = piped(",watch thread.valid\n,c\n,fail\n,c\n,rc\n,rc\n,last-boot\n,rc")
    assert [boot for _, boot in places(out)] == ["1", "2", "2", "2", "1", "1", "1"]
    assert "watchpoint: write of thread.valid, which is now 1" in out
    assert "at the start of the history" in out


def test_disassembly_shows_what_the_device_holds_now(piped):
    _, out, _ = piped(",dis main\n(poke! (at main 'u16) 0x4303)\n,dis main")
    before, after = out.split("main at cuckoo.c", 2)[1:]
    assert "; kernel_run" in before and "#0x4406" in before and "#0x4406" not in after


def test_a_long_violation_is_not_referred_to_a_flag_that_the_repl_lacks(piped):
    evidence = " ".join(f"(+ {n} thread.valid)" for n in range(14))
    _, out, _ = piped(f'(on (call kernel_run) (violation "long" {evidence}))\n,continue')
    assert "and 2 more\n" in out and "--json" not in out


def test_a_loaded_file_can_be_unloaded_form_by_form(piped):
    script = EXAMPLES / "tasks" / "predicate.scm"
    assert piped(f",load {script}\n,c")[0] == 1
    code, out, _ = piped(f",load {script}\n,list")
    (number,) = re.findall(r"#(\d+)  \(fail-at", out)
    code, out, _ = piped(f",load {script}\n,unload {number}\n,c")
    assert code == 0 and "output: {inserted = 32, found = 32}\nfinished" in out


def test_the_scripts_handlers_are_listed(piped):
    _, out, _ = piped(",list", "repl", str(EXAMPLES / "tasks" / "predicate.scm"))
    assert re.findall(r"(?m)scm:\d+  \((\S+)", out) == [
        *("makes-progress", "stays-function", "transitions", "on", "fail-at")
    ]


def test_the_repl_refuses_reports(piped):
    assert piped("", "repl", *TASKS, "--junit", "r.xml")[0] == 2


def test_one_liners_share_definitions_and_follow_scripts(wringerx):
    lines = ("-e", "(define n 7) ; seven", "-e", "(on done (output n))")
    code, report, _ = wringerx(
        "load", "a.scm", *lines, "--json", script="(define-event done finish)"
    )
    assert (code, report["outputs"]) == (0, [7])
    code, _, err = wringerx("load", "--elf", "app.elf", "-e", "1", "-e", "(car)")
    assert code == 2 and err.startswith("-e:2:1: ")
    assert wringerx("load", "--elf", "app.elf")[0] == 2


def test_a_one_liners_violation_opens_in_the_repl_with_its_history(wringerx, piped):
    line = '(firmware "app.elf" (until app_done)) (invariant "few" (< state.samples 9))'
    assert wringerx("load", "-e", line, "--save", "bug.json")[0] == 1
    text = "state.samples\n,last-write state.samples\n,goto violation\nstate.samples"
    code, out, _ = piped(text, "replay", "bug.json", "--repl")
    assert code == 1 and out.startswith("violation: few\n")
    assert "\n9\nbefore the write of state.samples, which is still 8\n" in out
    assert out.endswith("\n9\n")


def test_there_is_help_for_every_form_and_command(piped):
    libraries = [*(ROOT / "predicates").glob("*.scm"), *(ROOT / "injection").glob("*.scm")]
    exports = " ".join(re.search(r"\(export([^)]*)\)", path.read_text())[1] for path in libraries)
    standard = re.findall(
        r"(?m)^\(define \(?([^\s()]+)", (ROOT / "wringerx/lang/standard.scm").read_text()
    )
    plain = set(re.findall(r"`(\S+)`", (ROOT / "docs/scheme.md").read_text()))
    own = {n for n in (*PRIMITIVES, *standard) if n not in plain and not re.match("c[ad]+r$", n)}
    forms = {*SPECIAL_FORMS, *_TRIGGERS, *BUILT_IN_EVENTS, "packet", *exports.split(), *own}
    assert set(topics()) == {name for name in forms if not name.startswith("%")}
    code, out, _ = piped("\n".join(f",help {name}" for name in (*topics(), *COMMANDS, "forms", "")))
    assert code == 0 and "It needs (import (wringerx power))" in " ".join(out.split())
    manual = (ROOT / "docs" / "repl.md").read_text()
    assert [c.name for c in COMMANDS.values() if not c.summary or f"`,{c.name}" not in manual] == []


def test_a_violation_is_shown_though_its_input_then_fails(piped):
    for start in ("", "(define x 1) "):
        code, out, err = piped(f'(begin {start}(check "odd" #f thread.valid) (car 1))\n,stepi')
        assert code == 2 and out.count("violation: odd\n") == 1 and "`car`" in err
        assert "thread.valid = 0" in out


def test_a_check_that_comes_after_the_finish_is_no_pass(piped):
    late = ',continue\n(invariant "late" (< thread.valid 2))\n'
    code, out, _ = piped(late)
    assert code == 4 and "inconclusive: " in out
    assert piped(late, "repl", *TASKS, "--allow-inconclusive")[0] == 0
    assert piped(late + ",unload late")[0] == 0
    assert piped(late + ",goto start")[0] == 4
    assert piped(late + ",goto start\n,continue")[0] == 0
    assert piped(",continue\n(on boot (log 1))")[0] == 0
    assert piped(',continue\n(on (write thread) (violation "never"))')[0] == 4


def test_a_violation_does_not_hide_the_error_that_follows_it(piped):
    code, out, err = piped('(on (call main) (violation "first") (car 1))\n,continue')
    assert code == 2 and "violation: first" in out and "`car` needs a pair" in err


@pytest.mark.parametrize(
    ("supply", "where"),
    [("1V", "before boot 1"), ("100nF,in=1nA,for=100ms", "after boot 1, cycle 5")],
)
def test_a_device_without_power_stands_at_no_address(piped, supply, where):
    looks = [",backtrace", ",registers", ",locals", ",disassemble", ",finish", ",call task_hash 0"]
    text = "\n".join([",continue", ",where", ",mark off", *looks])
    _, out, err = piped(text, "repl", *TASKS, "--supply", supply)
    assert out.count(f"without power, {where}") >= 3 and "0x" not in out
    assert err.count("the device has no power") == len(looks)


def test_the_last_instruction_before_the_power_went_is_one_step_back(piped):
    code, out, _ = piped(",c\n,back\n,bt", "repl", *TASKS, "--supply", "100nF,in=1nA,for=100ms")
    assert code == 0 and "from _start" in out


@pytest.mark.parametrize(("build", "code"), [("fixed", 0), ("buggy", 1)])
def test_a_restore_of_what_was_saved_before_the_predicate_came_is_not_judged(piped, build, code):
    text = """,break save_state
        ,continue
        ,continue
        ,delete
        ,finish
        ,stepi 100
        (import (wringerx intermittent) (wringerx power))
        (define-event checkpoint-start (call save_state))
        (define-event checkpoint (return save_state))
        (define-event restore (return load_state))
        (restores-match state)
        (fail-at (nth 1 checkpoint-start))
        (fail-at (nth 7 checkpoint-start) (delay 100))
        ,continue"""
    elf = str(EXAMPLES / "checkpoints" / f"{build}.elf")
    result, out, err = piped(text, "repl", "--elf", elf, "--until", "app_done")
    assert (result, err) == (code, "") and "boot 3" in out
