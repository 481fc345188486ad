"""The examples' scripts find the bugs, and leave the fixed twins alone."""

import re

import pytest

from tests.effort import seeds
from tests.scripts import EXAMPLES, run, session
from tests.toolchain import build_msp430
from wringerx.report.documents import run_document

NAMES = ("tasks", "checkpoints")


def script(example, failures=None):
    """The example's own script, with its failure replaced if others are given."""
    text = (EXAMPLES / example / "predicate.scm").read_text()
    return text if failures is None else re.sub(r"(?m)^\(fail-at.*", failures, text)


def elf(example, twin):
    return EXAMPLES / example / f"{twin}.elf"


def test_the_stuck_task_pointer_is_found_with_the_failure_that_caused_it():
    (violation,) = run(script("tasks"), elf=elf("tasks", "buggy")).violations
    (shown,) = violation.values
    assert (violation.name, violation.boot) == ("thread.next makes no progress", 2)
    assert (shown.json, shown.last_write.frame.function) == ("task_hash", "run_task")
    assert [frame.function for frame in violation.frames][-3:] == ["kernel_run", "main", "_start"]
    assert [(fault.what, fault.frame.function) for fault in violation.faults] == [
        ("power failed", "run_task")
    ]


def test_the_bad_restore_is_found_with_the_fields_that_differ():
    (violation,) = run(script("checkpoints"), elf=elf("checkpoints", "buggy")).violations
    assert (violation.name, violation.frames[0].function) == ("bad restore of state", "load_state")
    assert violation.values
    for shown in violation.values:
        assert shown.name.startswith("state.")
        assert shown.json["expected"] != shown.json["found"]
        assert shown.last_write.boot == 2


@pytest.mark.parametrize("twin", ["buggy", "fixed"])
@pytest.mark.parametrize("example", NAMES)
@pytest.mark.parametrize("failures", [None, "(fail-every 3000 9000)"])
def test_a_real_chips_comparators_and_a_16_kib_arena_give_the_same_run(example, twin, failures):
    flags = {"elf": elf(example, twin), "keep_going": True, "max_cycles": 1_000_000}
    free = run(script(example, failures), **flags)
    limited = run(script(example, failures), like_hardware=True, arena="16K", **flags)
    assert run_document(limited) == run_document(free)


STRAY = """
volatile unsigned guarded = 1, a, b, c;
unsigned buffer[4];
volatile int distance;
__attribute__((noinline)) void scribble(unsigned *to) { to[distance] = 0; }
__attribute__((noinline)) void done(void) { for (;;) __asm__ volatile(""); }
int main(void) {
    for (int i = 0; i < 50; i++) a++, b++, c++;
    distance = (unsigned *)&guarded - buffer;
    scribble(buffer);
    done();
}
"""


def test_a_write_through_a_stray_pointer_is_seen_with_no_watchpoint_for_it(tmp_path):
    text = " ".join(f'(invariant "{name} is sane" (< {name} 99))' for name in "abc")
    text += '(invariant "guarded is kept" (= guarded 1))'
    flags = {"elf": build_msp430(tmp_path, STRAY), "until": "done"}
    limited = session(text, like_hardware=True, **flags)
    methods = {watch.request.label: watch.method.value for watch in limited.image().plan.watches}
    assert methods["guarded"] == "breakpoints"
    outcome = limited.run()
    assert [(v.name, v.frames[0].function) for v in outcome.violations] == [
        ("guarded is kept", "scribble")
    ]
    assert run_document(outcome) == run_document(run(text, **flags))


# Bursts of short boots strike inside restores, checkpoints and commits, again and again.
SCHEDULES = {
    "tasks": """(fail-randomly (write thread) 0.02)
                (fail-every (if (zero? (random 3)) (+ 3000 (random 9000)) (+ 1 (random 900))))""",
    "checkpoints": """(fail-at (given checkpoint-start (zero? (random 3))) (delay (random 250)))
                      (fail-at (given (call load_state) (zero? (random 2))) (delay (random 250)))
                      (fail-every 3000 9000)""",
}


def stormy(example):
    # These schedules starve any firmware now and then.
    return re.sub(r"(?m)^\(not-starved.*", "", script(example, SCHEDULES[example]))


@pytest.mark.parametrize("example", NAMES)
def test_a_fixed_twin_is_silent_under_many_failure_schedules(example):
    steady = run(script(example, ""), elf=elf(example, "fixed"))
    compiled = session(stormy(example), elf=elf(example, "fixed"))
    boots = set()
    for seed in seeds(100):
        outcome = compiled.run(seed=seed)
        assert (seed, outcome.exit_code(), outcome.stop) == (seed, 0, "finished")
        assert outcome.outputs == steady.outputs
        boots.add(outcome.boots)
    assert len(boots) > 20


@pytest.mark.parametrize("example", NAMES)
def test_those_schedules_do_expose_a_buggy_twin(example):
    compiled = session(stormy(example), elf=elf(example, "buggy"), max_cycles=1_000_000)
    assert sum(compiled.run(seed=seed).exit_code() != 0 for seed in range(20)) >= 15


def test_a_seed_gives_one_run():
    flags = {"elf": elf("tasks", "fixed"), "fail_every": "3000..9000"}
    first, again, other = (
        run(script("tasks", "(on boot (output (cycles)))"), seed=seed, **flags)
        for seed in (7, 7, 8)
    )
    assert run_document(first) == run_document(again)
    assert first.outputs != other.outputs
