"""Hunts that cannot close their graph, and those that are refused."""

import pytest

import wringerx
from tests.campaign.engines import Settlement
from tests.scripts import session
from tests.search.hunts import build, hunt
from wringerx.errors import InputError
from wringerx.report.hunt import hunt_lines
from wringerx.search.hunt import Hunter

COUNTS_BOOTS = """
struct statistics { uint8_t level; uint32_t boots; };
NV volatile struct statistics statistics;
KEPT void work(void) { for (statistics.level = 0; statistics.level < 5; statistics.level++) {} }
int main(void) { statistics.boots += %d; work(); done(); }
"""


@pytest.mark.parametrize("depth", [1, 2, 6])
def test_a_boot_counter_is_named(tmp_path, depth):
    found = hunt(**build(tmp_path, "msp430", COUNTS_BOOTS % 1), depth=depth)
    assert (found.verdict, found.depth, found.bound) == ("bounded", depth, "depth")
    assert found.open_by == ["`statistics.boots`"]


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("(define n 0) (on boot (set! n (+ n 1)))", "the script's `n`"),
        ("(on boot (when (= (hits) -1) (log 1)))", "what the handler at 1.scm:1 keeps"),
        ("(on boot (random 5))", "the script's `random`"),
        ('(on finish (check "x" (> (boots) 0)))', "`(boots)` at 1.scm:1"),
        ('(on finish (check "x" (> (cycles) 0)))', "`(cycles)` at 1.scm:1"),
    ],
)
def test_what_a_script_counts_or_reads_is_named(tmp_path, script, name):
    found = hunt(script, **build(tmp_path, "msp430", COUNTS_BOOTS % 0), depth=5)
    assert (found.verdict, found.open_by) == ("bounded", [name])


def test_time_that_is_only_shown_does_not_keep_the_graph_open(tmp_path):
    script = '(on boot (log (cycles) (boots))) (on finish (check "x" #t (cycles)))'
    assert hunt(script, **build(tmp_path, "msp430", COUNTS_BOOTS % 0)).verdict == "exhausted"


def test_a_depth_that_closes_the_graph_is_exhaustive(tmp_path):
    assert hunt(**build(tmp_path, "msp430", COUNTS_BOOTS % 0), depth=1).verdict == "exhausted"


def test_a_timeout_is_inconclusive(tmp_path):
    found = hunt(**build(tmp_path, "msp430", COUNTS_BOOTS % 1), timeout="0.2")
    assert (found.verdict, found.bound, found.outcome.exit_code()) == ("bounded", "timeout", 4)


@pytest.mark.parametrize("memory", ["64K", "200K", "1M"])
@pytest.mark.parametrize("jobs", [1, 3])
def test_a_memory_cap_ends_in_bounded(tmp_path, memory, jobs):
    flags = build(tmp_path, "msp430", COUNTS_BOOTS % 1)
    found = hunt(**flags, memory=memory, jobs=jobs)
    assert (found.verdict, found.bound, found.outcome.exit_code()) == ("bounded", "memory", 4)
    assert found.memory <= session(**flags, memory=memory).settings.memory
    # All that it claims to have covered, it has.
    assert not found.covered or found.states >= hunt(**flags, depth=found.covered).states


def test_an_interrupt_keeps_what_is_covered(tmp_path):
    def interrupt_at_depth_5(progress):
        if progress.depth == 5:
            hunter.interrupt()

    hunter = Hunter(
        session(**build(tmp_path, "msp430", COUNTS_BOOTS % 1), is_hunt=True), interrupt_at_depth_5
    )
    found = hunter.run()
    assert (found.verdict, found.bound) == ("bounded", "interrupt")
    assert found.covered in (4, 5)


def test_a_hunt_with_no_end_or_nothing_that_lasts_is_refused(tmp_path):
    flags = build(tmp_path, "cortex-m0plus", "int main(void) { done(); }")
    with pytest.raises(InputError, match=r"(?s)needs an end point.*--until"):
        hunt(**flags | {"until": None})
    with pytest.raises(InputError, match=r"(?s)no non-volatile memory.*--nv"):
        hunt(**flags | {"nv": ()})
    assert hunt("(on (call done) (finish!))", **flags | {"until": None}).verdict == "exhausted"


def test_after_an_interrupt_only_the_first_finding_must_be_explained(tmp_path, monkeypatch):
    source = """
    NV volatile uint8_t is_busy;
    int main(void) {
        while (is_busy) {}
        is_busy = 1; is_busy = 0;
        is_busy = 2; is_busy = 0;
        is_busy = 3; is_busy = 0;
        is_busy = 4; is_busy = 0;
        done();
    }"""

    def interrupt_at_the_second(progress):
        if progress.findings == 2:
            hunter.interrupt()

    monkeypatch.setattr("wringerx.search.hunt.GRACE", -1.0)
    flags = build(tmp_path, "msp430", source)
    hunter = Hunter(session(**flags, all=True, is_hunt=True), interrupt_at_the_second)
    found = hunter.run()
    assert [finding.is_bricked for finding in found.findings] == [True, None]
    assert (found.bound, found.outcome.complete) == ("interrupt", False)
    assert any("no time to explain 1 " in warning for warning in found.outcome.warnings)


def test_no_fewest_failures_are_claimed_beyond_an_accepted_ending(tmp_path):
    source = """
    NV volatile uint8_t boots, is_busy;
    int main(void) {
        while (is_busy) {}
        if (++boots == 4) __asm__ volatile("br #0x2000");
        is_busy = 1;
        is_busy = 0;
        done();
    }"""
    (tmp_path / "accepted").write_text("hang-in-main\n")
    flags = build(tmp_path, "msp430", source)
    *_, summary = hunt_lines(hunt(**flags, accept=tmp_path / "accepted"))
    assert "it takes at most 3 power failures" in summary


@pytest.mark.parametrize(
    ("until", "is_said"), [("(write finished)", True), ("(write busy)", False), ("done", False)]
)
def test_an_end_at_a_lasting_store_is_among_the_assumptions(tmp_path, until, is_said):
    source = """
    NV volatile uint8_t finished = 0;
    volatile uint8_t busy;
    int main(void) { finished = 1; busy = 1; done(); }"""
    found = hunt(**build(tmp_path, "msp430", source) | {"until": until})
    assert found.verdict == "exhausted"
    assert any("over once `until` fires" in text for text in found.assumptions) == is_said


STEPS = "int main(void) { for (kept[0] = 0; kept[0] < 9; kept[0]++) {} done(); }"
NESTED = """
(define boots-seen 0)
(on boot (set! boots-seen (min 2 (+ boots-seen 1))))
(define (nest depth x) (if (= depth 0) x (nest (- depth 1) (list x))))
(on finish (output (nest %d %s)))"""


def test_a_result_that_is_cut_short_proves_nothing(tmp_path):
    flags, deep = build(tmp_path, "msp430", STEPS), NESTED % (40, "boots-seen")
    found = hunt(deep, **flags)
    assert (found.verdict, found.outcome.exit_code()) == ("bounded", 4)
    assert "too large to compare" in found.outcome.doubts[0]
    with pytest.raises(InputError, match="too large to compare"):
        Settlement(deep, flags, "power-failure")
    budget = wringerx.budget(text=deep + "(define-event checkpoint (call done))", **flags)
    assert not budget.ok and "too large to compare" in str(budget.json)

    assert hunt(NESTED % (30, "boots-seen"), **flags).verdict == "violated"
    assert hunt(NESTED % (30, "1"), **flags).verdict == "exhausted"
