"""What a restore may and may not hide from the predicates."""

import pytest

from tests.scripts import run
from tests.search.hunts import hunt
from tests.toolchain import build_msp430

SOURCE = """
#define KEPT __attribute__((noinline))
enum { PLAIN, HAS_DEFAULT, ROLLS_BACK, SAMPLES_EARLY, ADDS_FIRST, HANDS_ON, RETURNS_TWICE, IDLES };
NV volatile int how, stage, saved, started, total, sent;
volatile int reading, sink, *pointer;
KEPT void spin(int n) { while (n--) sink++; }
KEPT void restore(void) { stage = saved; spin(how == ROLLS_BACK ? 60 : 0); }
KEPT void committed(void) { NV_BARRIER(); }
KEPT void commit(void) { saved = stage; committed(); sink = 0; }
KEPT void done(void) { for (;;) NV_BARRIER(); }
int main(void) {
    if (how == HAS_DEFAULT) stage = 0;
    if (how == SAMPLES_EARLY) { reading = 20; spin(500); }
    pointer = &stage;
    if (how == IDLES) committed();
    if (started || how != ADDS_FIRST) restore(); else total = 5;
    if (how == RETURNS_TWICE && started) committed();
    started = 1;
    sink = reading;
    while (stage < 5) {
        if (how == ADDS_FIRST && stage == 0) total += 10;
        if (how == RETURNS_TWICE && stage == 2) total += 10;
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


def test_boots_that_end_within_the_restore_hide_no_starvation(found):
    script = "(not-starved stage (boots 12)) (fail-every (if (even? (boots)) 3000 400))"
    assert [name for name, _ in found("ROLLS_BACK", script, max_cycles=100_000)] == [
        "stage is starved"
    ]


def test_the_boot_before_the_first_restore_is_not_taken_for_barren(elf):
    script = f"""{EVENTS} (poke! how ADDS_FIRST) (not-starved reading (boots 1))
                 (on (call restore) (poke! reading saved)) (fail-at (nth 1 checkpoint))
                 (fail-at (nth 3 checkpoint))"""
    outcome = run(script, elf=elf, until="done")
    assert (outcome.violations, outcome.boots) == ([], 3)


def test_what_was_never_written_goes_stale(found):
    script = "(stays-fresh sent (within {}) (at (call done)))"
    assert found("PLAIN", script.format(1000), until="done") == [("sent is stale", 1)]
    assert found("PLAIN", script.format(100_000), until="done") == []


NARROW = EVENTS.replace("(return commit)", "(call committed)")


def test_a_second_return_from_a_checkpoint_commits_nothing(elf):
    script = f"""{NARROW} (define-event checkpoint-start (call commit)) (poke! how RETURNS_TWICE)
                 (reads-repeat total) (fail-at (nth 1 (change total)))"""
    assert run(script, elf=elf, until="done").exit_code() == 1


@pytest.mark.parametrize("predicate", ["reads-repeat", "restores-match"])
@pytest.mark.parametrize("how", ["PLAIN", "IDLES"])
def test_a_checkpoint_that_saves_nothing_is_named(elf, predicate, how):
    warnings = run(
        f"{NARROW} (poke! how {how}) ({predicate} saved)", elf=elf, until="done"
    ).warnings
    assert any("before the first `restore`" in text for text in warnings) == (how == "IDLES")


@pytest.mark.parametrize("predicate", ["reads-repeat", "restores-match"])
def test_a_pointer_may_be_null_until_main_sets_it(found, predicate):
    script = f"({predicate} pointer[0]) (fail-at (nth 2 checkpoint))"
    assert found("PLAIN", script, until="done") == []
