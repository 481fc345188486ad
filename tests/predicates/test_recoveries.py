"""What a restore may and may not hide from the predicates."""

import pytest

from tests.scripts import run
from tests.search.hunts import hunt
from tests.toolchain import build_msp430

SOURCE = """
#define KEPT __attribute__((noinline))
enum { PLAIN, HAS_DEFAULT, ROLLS_BACK, SAMPLES_EARLY, ADDS_FIRST, HANDS_ON };
NV volatile int how, stage, saved, started, total, sent;
volatile int reading, sink;
KEPT void restore(void) { stage = saved; }
KEPT void commit(void) { saved = stage; sink = 0; }
KEPT void spin(int n) { while (n--) sink++; }
KEPT void done(void) { for (;;) NV_BARRIER(); }
int main(void) {
    if (how == HAS_DEFAULT) stage = 0;
    if (how == SAMPLES_EARLY) { reading = 20; spin(500); }
    if (started || how != ADDS_FIRST) restore(); else total = 5;
    started = 1;
    sink = reading;
    while (stage < 5) {
        if (how == ADDS_FIRST && stage == 0) total += 10;
        if (how == HANDS_ON) { if (stage % 2) sink = sent; else sent = stage + 1; }
        if (how == ROLLS_BACK) { stage++; spin(stage == 4 ? 900 : 5); }
        else { spin(stage == 3 && how < SAMPLES_EARLY ? 900 : 5); stage++; }
        commit();
    }
    done();
}
"""
EVENTS = """(import (wringerx intermittent) (wringerx tasks) (wringerx power))
            (define-event checkpoint (return commit)) (define-event restore (return restore))"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_msp430(tmp_path_factory.mktemp("recoveries"), SOURCE)


@pytest.fixture
def found(elf):
    def found(how, script, **flags):
        outcome = run(f"{EVENTS} (poke! how {how}) {script}", elf=elf, **flags)
        return [(violation.name, violation.boot) for violation in outcome.violations]

    return found


@pytest.mark.parametrize("how", ["PLAIN", "HAS_DEFAULT", "ROLLS_BACK"])
def test_a_recovery_is_no_progress(found, how):
    script = "(not-starved stage (boots 3))"
    ((name, boot),) = found(how, script, fail_every=3000, max_cycles=100_000)
    assert name == "stage is starved" and boot in (4, 5)
    two_short_boots = "(fail-every (if (< (boots) 4) 3000 100000))"
    assert found(how, script + two_short_boots, until="done") == []


def test_a_restore_does_not_freshen_what_it_leaves_alone(found):
    script = "(stays-fresh reading (within {}))"
    assert found("SAMPLES_EARLY", script.format(1000), until="done") == [("reading is stale", 1)]
    assert found("SAMPLES_EARLY", script.format(100_000), until="done") == []


@pytest.mark.parametrize(("write", "is_found"), [(1, False), (2, True)])
def test_the_first_task_must_repeat_its_reads_too(found, write, is_found):
    failure = "(given (write total) (= (new) 15))" if write == 2 else "(write started)"
    script = f"(reads-repeat total) (fail-at (nth 1 {failure}))"
    assert bool(found("ADDS_FIRST", script, until="done")) == is_found


def test_a_commit_that_was_begun_may_have_been_made(elf):
    script = f"{EVENTS} (poke! how HANDS_ON) (reads-repeat sent)"
    assert hunt(script, elf=elf, until="done", depth=1).verdict == "violated"
    script += "(define-event checkpoint-start (call commit))"
    assert hunt(script, elf=elf, until="done").verdict == "exhausted"
