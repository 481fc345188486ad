"""Inputs compiled one at a time, against a halted device."""

import pytest

from tests.scripts import EXAMPLES
from wringerx.debugging.debugger import Debugger
from wringerx.debugging.workspace import MOST_ENTRIES, Workspace
from wringerx.errors import InputError
from wringerx.lang.compiler import Script
from wringerx.lang.source import Source
from wringerx.session.session import Session
from wringerx.session.settings import from_flags, settle


class Bench:
    def __init__(self, script="", at="kernel_run", **flags):
        scripts = [Script.parse(Source("test.scm", script))]
        flags = {"elf": str(EXAMPLES / "tasks" / "buggy.elf"), "until": "task_done", **flags}
        self.log = []
        session = Session(scripts, settle(scripts[0].forms, from_flags(flags)))
        self.debugger = Debugger(session, log=self.log.append)
        self.workspace = Workspace(self.debugger)
        if at:
            self.run_to(at)

    def run_to(self, function):
        self.debugger.breakpoints.add(self.debugger.node.firmware.lookup(function).address)
        assert self.debugger.resume().reason == "breakpoint"
        self.debugger.breakpoints.clear()

    def __call__(self, text):
        return "\n".join(self.workspace.evaluate(text).lines)

    def refuses(self, text, message):
        with pytest.raises(InputError, match=message):
            self(text)


def names(stop):
    return [violation.name for violation in stop.violations]


def test_values_print_by_type():
    bench = Bench()
    assert bench("thread") == "{state = READY, next = task_init, valid = 0, staging = 0}"
    assert bench('thread.state (+ thread.state 1) "a" \'(b 1.5) #f') == 'READY\n1\n"a"\n(b 1.5)\n#f'
    assert bench("(reg 'pc)") == f"{bench.debugger.position.pc:#06x}"
    assert bench("(begin (log thread.state 1) (log 2) (output 3) 4)") == "READY 1\n2\noutput: 3\n4"
    assert bench("(poke! thread.valid 1)") == ""
    assert bench("thread.valid") == "1"


def test_everything_that_is_defined_persists():
    bench = Bench()
    bench("(define n 2) (define (twice x) (* n x))")
    bench("(define-syntax swap (syntax-rules () ((_ f a b) (f b a))))")
    bench("(define-place mode thread.state) (define-event moved (nth 2 (change thread.next)))")
    bench("(import (wringerx power))")
    assert bench("(swap - 1 (twice 4)) mode (map twice '(1 2))") == "7\nREADY\n(2 4)"
    bench('(on moved (violation "moved twice"))')
    assert names(bench.debugger.resume()) == ["moved twice"]
    bench("(fail-at (change thread.valid))")
    assert bench.debugger.resume(20_000).position.boots > 1


def test_the_scripts_definitions_are_visible_and_shared():
    bench = Bench(
        "(import (wringerx integrity)) (define moves 0) (define tag 'old)"
        "(define-event moved (change thread.next))"
        "(on moved (set! moves (+ moves 1))) (on finish (log tag))"
    )
    bench("(set! tag 'fresh) (stays-function thread.next) (on (nth 3 moved) (halt!))")
    assert bench.debugger.resume().reason == "halt"
    assert bench("moves") == "3"
    assert bench.debugger.resume().reason == "finished"
    assert bench.log[-1].endswith("fresh")


def test_definitions_can_be_made_again():
    bench = Bench()
    bench("(define (f) 1) (define (g) (f))")
    bench("(define (f) 2)")
    bench("(define n 2)")
    assert bench("(g) (size-of (array 'u16 n))") == "2\n4"
    bench("(define n 3)")
    assert bench("(size-of (array 'u16 n))") == "6"
    bench("(define-place n thread.valid) (define-place n thread.state)")
    assert bench("n") == "READY"


def test_a_failed_input_loses_nothing():
    bench = Bench()
    bench("(define x 1) (define (f) x)")
    bench.refuses("(define x (car 1))", "pair")
    bench.refuses("(define (f) x) (define y (car 1))", "pair")
    bench.refuses("(define y (nonsense))", "nonsense")
    bench.refuses("(begin (import (wringerx power)) (iota 3) (car 1))", "pair")
    bench.refuses("(let loop () (loop))", "20,000,000")
    bench.refuses("y", "no variable `y`")
    bench.refuses("(fail-every 100)", "not imported")
    assert bench("(f) (iota 2)") == "1\n(0 1)"


@pytest.mark.parametrize(
    "change", ["(define (f) 2)", "(set! f (lambda () 2))", "(define f 2) (poke! thread.valid 1)"]
)
def test_a_definition_that_fails_halfway_is_undone(change):
    bench = Bench()
    bench("(define (f) 1)")
    bench.refuses(f"(begin {change} (car 1))", "pair")
    assert bench("(f) thread.valid") == "1\n0"


@pytest.mark.parametrize("count", ["(n)", "(m)", "k"])
def test_a_handler_outlasts_time_travel_and_new_definitions_of_what_it_was_built_on(count):
    bench = Bench(at=None)
    start = bench.debugger.timeline.mark()
    bench.run_to("kernel_run")
    for text in ("(define (n) 2)", "(define (m) (n))", "(define k (n))"):
        bench(text)
    bench(f'(on (nth {count} (call task_insert)) (violation "second"))')
    for number in (3, 4, 5):
        bench(f"(define (n) {number})")
    assert [entry.number for entry in bench.workspace.entries] == [1, 2, 3, 4, 7]
    with pytest.raises(InputError, match="is built on #1"):
        bench.workspace.unload(bench.workspace.find("1"))
    forward = bench.debugger.resume()
    bench.debugger.timeline.go_to(start)
    again = bench.debugger.resume()
    assert names(again) == ["second"] and again.position == forward.position
    assert bench("(n) k") == "5\n2" and not bench.log


def test_a_predicate_entered_after_the_finish_says_that_it_checks_nothing():
    bench = Bench()
    assert "warning" not in bench('(invariant "few" (< result.found 99))')
    assert bench.debugger.resume().reason == "finished"
    assert "the run has finished" in bench('(invariant "none" (= result.found 0))')
    bench.debugger.timeline.step_back(5)
    assert names(bench.debugger.resume()) == ["none"]


def test_an_error_points_into_the_input_that_defined_the_procedure():
    bench = Bench("(define (first-of x) (car x))")
    bench("(define (f x) (vector-ref x 9))")
    bench.refuses("(f (vector))", r"\(vector-ref x 9\)")
    bench.refuses("(first-of 1)", r"\(car x\)")


def test_expressions_and_redefinitions_use_up_no_slots():
    bench = Bench()
    for number in range(MOST_ENTRIES + 9):
        bench(f"(define (f) {number})")
        bench(f'(invariant "small" (< thread.valid {number + 2}))')
        assert bench("(apply + (map (lambda (x) (* x (f))) '(1 2)))") == str(3 * number)
    assert len(bench.workspace.entries) == 2


def test_a_closure_that_is_stored_stays_callable():
    bench = Bench()
    bench("(define f #f) (define box (vector 0))")
    bench("(set! f (lambda () 1)) (vector-set! box 0 (lambda () 2))")
    assert bench("(f) ((vector-ref box 0))") == "1\n2"


def test_a_full_probe_says_so_and_still_answers():
    bench = Bench()
    for number in range(MOST_ENTRIES):
        bench(f"(define v{number} {number})")
    bench.refuses("(define more 1)", "the probe is full")
    assert bench("(+ v1 v60)") == "61"
    bench.workspace.unload(bench.workspace.find("v0"))
    assert bench("(define more 7) more") == "7"
    bench.refuses("v0", "no variable")


def test_an_invariant_arms_at_once_and_can_be_replaced_and_unloaded():
    bench = Bench()
    before = bench.debugger.position
    assert names(bench.workspace.evaluate('(invariant "v" (= thread.valid 9))').stop) == ["v"]
    assert bench('(invariant "v" (= thread.valid 0))') == "loaded as #2, in place of #1"
    assert bench.debugger.position == before
    assert names(bench.debugger.resume()) == ["v"]
    bench('(invariant "w" (not (= thread.state FINISHED)))')
    for name in "vw":
        bench.workspace.unload(bench.workspace.find(name))
    assert bench.debugger.resume().reason == "finished"


def test_a_scripts_invariant_is_not_replaced_in_silence():
    bench = Bench('(invariant "v" (= thread.valid 0))')
    assert "stays in force too" in bench('(invariant "v" #t)')


def test_handlers_fire_when_the_comparators_have_run_out():
    bench = Bench("(on (change thread) 1) (on (change result) 1)", like_hardware=True)
    assert "the probe steps" in bench('(invariant "keyless" (= buffers[1].key 0))')
    assert names(bench.debugger.resume()) == ["keyless"]
    bench("(on (call task_hash) (halt!))")
    bench.workspace.unload(bench.workspace.find("keyless"))
    assert bench.debugger.node.frame_at(bench.debugger.resume().position.pc).function == "task_hash"


def test_an_invariant_follows_an_earlier_procedure():
    bench = Bench()
    bench("(define (fine?) (= thread.valid 0))")
    bench('(invariant "fine" (fine?))')
    assert names(bench.debugger.resume()) == ["fine"]
    assert "enter that invariant again" in bench("(define (fine?) (= thread.staging 0))")
    with pytest.raises(InputError, match="#2 uses `fine\\?`"):
        bench.workspace.unload(bench.workspace.find("fine?"))


@pytest.mark.parametrize("goes_back", [False, True])
def test_an_invariant_waits_for_main_during_start_up(goes_back):
    bench = Bench(at="kernel_run" if goes_back else None)
    bench('(invariant "in main" (not (= (reg \'pc) main)))')
    bench("(on (arming) (log (cycles)))")
    if goes_back:
        bench.debugger.timeline.back_to_boot()
    bench.log.clear()
    stop = bench.debugger.resume()
    assert names(stop) == ["in main"]
    assert [line.split()[-1] for line in bench.log] == [str(stop.position.cycles)]


def test_locals_are_read_where_the_device_stands():
    bench = Bench()
    assert bench('(local "size")') == bench("(arg 1)") == bench("size") != ""
    assert bench('(define kept (local "size")) kept') == bench("size")
    bench.refuses('(define (later) (local "size"))', "only where the device stands")
    bench.refuses('(invariant "size" (> size 0))', "only where the device stands")


def test_definitions_come_along_in_time_travel():
    bench = Bench()
    bench.debugger.step(100)
    bench("(define n 4) (define (f) n)")
    bench("(define m 0)")
    bench("(define m (+ m 1))")
    bench.debugger.timeline.step_back(150)
    assert bench("(+ (f) m)") == "5"


def test_a_null_pointer_is_an_error_and_no_violation():
    with pytest.raises(InputError, match="leads nowhere") as refusal:
        Bench()("(at (* 0 (boots)) 'u8)")
    assert refusal.value.hint is None
