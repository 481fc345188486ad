"""The REPL on a target that only halts, steps and goes, against the simulator."""

import io
import re

import pytest

from tests.scripts import EXAMPLES
from tests.session.mock_board import MockBoard
from wringerx.cli import main
from wringerx.debugging.debugger import Debugger
from wringerx.session.session import Session, read_scripts

TASKS = ("--elf", str(EXAMPLES / "tasks" / "buggy.elf"), "--until", "task_done")
TARGET = ("--target", "serial://mock")
LIMITS = ("--max-cycles", "1e15", "--time-limit", "0.01")
TOUR = """,break run_task
,continue
,step 2
,next
,stepi 3
,backtrace
,delete
,watch thread.next
,continue
,delete
,finish
,call task_hash 0
thread
,power-fail
(invariant "low" (= thread.valid 0) thread)
,continue
,unload low
,continue
result.found
"""


class Bench:
    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys, self.options = monkeypatch, capsys, {}
        monkeypatch.setattr("wringerx.session.session.connect", self._connect)

    def _connect(self, _, code, *rest):
        self.board = MockBoard(code, **self.options)
        return self.board

    def simulated(self, text, *arguments):
        self._monkeypatch.setattr("sys.stdin", io.StringIO(text))
        return main(["repl", *TASKS, *arguments]), *self._capsys.readouterr()

    def real(self, text, *arguments):
        result = self.simulated(text, *TARGET, *arguments)
        assert self.board.is_closed
        return result


@pytest.fixture
def bench(monkeypatch, capsys):
    return Bench(monkeypatch, capsys)


def timeless(text):
    """Without what only the simulator knows."""
    lines = re.sub(r", cycle \d+(,\d+)*", "", text).splitlines()
    return [line for line in lines if not re.match(r"\s+(last )?(written|flashed)", line)]


def test_a_tour_gives_what_the_simulator_gives_but_no_counts(bench):
    code, out, err = bench.real(TOUR + ",where")
    expected = bench.simulated(TOUR)
    assert (code, err) == (expected[0], expected[2]) == (1, "")
    lines = [line for line in out.splitlines() if "so the probe steps" not in line]
    assert lines[: len(timeless(expected[1]))] == timeless(expected[1])
    assert "watchpoint: write of thread.next" in out and "violation: low" in out
    assert not re.search("cycle|instruction", out)


@pytest.mark.parametrize(
    "text", [",back", ",rc", ",last-write thread", ",last-boot", ",mark", ",mark a", ",goto start"]
)
def test_time_travel_is_refused(bench, text):
    code, out, err = bench.real(f"{text}\n(+ 1 2)")
    assert (code, out) == (2, "3\n") and "a real device cannot go back in time" in err


def test_a_breakpoint_without_a_comparator_is_met_by_steps(bench):
    text = ",break task_done\n,break task_insert\n,break task_init\n,continue\n"
    code, out, _ = bench.real(text)
    assert code == 0 and "so the probe steps" in out and "breakpoint: task_init" in out


def test_a_watchpoint_without_a_comparator_is_never_dropped_silently(bench):
    code, out, err = bench.real(",watch thread.next\n,watch thread.valid\n,break\n")
    assert code == 2 and "no comparator left" in err and "thread.valid" not in out
    text = ",watch thread.next\n(on (write thread.valid) 1)\n,continue\n,unload 1\n,continue"
    code, out, err = bench.real(text)
    assert code == 2 and "no comparator left" in err and "write of thread.next" in out


def test_a_definition_that_fails_leaves_the_old_one(bench):
    code, out, err = bench.real("(define (f) 1)\n(begin (define (f) 2) (car 0))\n(f)")
    assert (code, out, err.count("error: ")) == (2, "1\n", 1)


def test_an_answer_is_refused(bench):
    code, out, err = bench.real("(answer P1IN 1)\n1")
    assert (code, out) == (2, "1\n") and "needs the simulator" in err


def test_a_call_that_does_not_return_gets_its_registers_back(bench):
    start = ",break run_task\n,continue\n,registers\n"
    text = "(on (call task_hash) (halt!))\n,call task_hash 0\n,registers\n,delete\n,unload 1\n,c"
    code, out, err = bench.real(start + text)
    registers = [line for line in out.splitlines() if re.search(r"r\d+ 0x", line)]
    assert code == 2 and "the registers have been put back" in err and "finished" in out
    assert registers[: len(registers) // 2] == registers[len(registers) // 2 :] != []


def test_a_run_with_no_end_stops_at_the_limit_of_time(bench):
    code, out, _ = bench.real(",continue\n,delete", "--until", "(given boot #f)", *LIMITS)
    assert code == 0 and out.startswith("stopped at the limit of time\n")


def test_a_device_that_is_lost_at_any_moment_is_never_shown_as_anything_else(bench):
    text = (
        ',b run_task\n,c\n,si\nthread.next\n,call task_hash 0\n,d\n,fail\n(invariant "low" '
        "(= thread.valid 0))\n,c\n,regs\n"
    )
    whole = bench.real(text)[1].splitlines()
    calls, lengths = bench.board.calls, set()
    for calls_left in [*range(0, calls, calls // 40 | 1), calls - 1]:
        bench.options = {"calls_left": calls_left}
        code, out, err = bench.real(text)
        assert (code, err.splitlines()[0]) == (3, "the device does not answer the probe")
        # A violation that the probe had told of is shown with what is known of it.
        shown = out.partition("violation: low\n")[0].splitlines()
        assert shown == whole[: len(shown)]
        lengths.add(len(shown))
    assert len(lengths) > 4


def test_steps_are_exact_take_one_round_trip_and_can_be_interrupted(bench):
    flags = {"elf": TASKS[1], "until": "(given boot #f)"}
    real = Debugger(Session(*read_scripts([], target=TARGET[1], **flags)))
    simulated = Debugger(Session(*read_scripts([], **flags)))
    before = bench.board.link.sent
    assert [real.step().position.pc for _ in range(20)] == [
        simulated.step().position.pc for _ in range(20)
    ]
    assert bench.board.link.sent - before == 20
    real.step(1000), simulated.step(1000)
    assert real.node.probe.registers() == simulated.node.probe.registers()
    real.poll = real.interrupt
    start = real.position.instructions
    assert real.step(10**9).position.instructions - start < 200
    assert real.resume().reason == "interrupted"
