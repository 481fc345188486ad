"""(wringerx intermittent), on a runtime that each test steers through its variables."""

import pytest

from tests.effort import seeds
from tests.scripts import error, run, session
from tests.search.hunts import hunt
from tests.toolchain import build_msp430

SOURCE = """
#include <stdint.h>
#include <string.h>
#define KEPT __attribute__((noinline))
struct state { uint8_t step; uint16_t sum; uint8_t flag : 1, scratch : 3; } state, spare;
NV struct state slots[3];
NV volatile uint8_t newest = 0xff, lag, forgets;
NV volatile uint16_t reading;
KEPT void save(void) {
    uint8_t slot = (uint8_t)(newest + 1) % 3;
    memcpy(&slots[slot], &state, sizeof state);
    NV_BARRIER();
    newest = slot;
}
KEPT void load(void) {
    if (newest != 0xff) memcpy(&state, &slots[(newest + 3 - lag) % 3], sizeof state);
}
KEPT void sample(void) { reading = 5; }
KEPT void pause(void) { for (volatile int i = 0; i < 50; i++) {} }
KEPT void done(void) { for (;;) NV_BARRIER(); }
int main(void) {
    if (!forgets) load();
    if (!reading) sample();
    while (state.step < 5) {
        state.step++;
        state.sum += reading;
        pause();
        save();
    }
    done();
}
"""
EVENTS = """(import (wringerx intermittent) (wringerx power))
            (define-event checkpoint (return save)) (define-event restore (return load))"""
START = "(define-event checkpoint-start (call save))"


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_msp430(tmp_path_factory.mktemp("intermittent"), SOURCE)


@pytest.fixture
def check(elf):
    return lambda script, **flags: run(f"{EVENTS} {script}", elf=elf, until="done", **flags)


def differences(outcome):
    (violation,) = outcome.violations
    return {shown.name: shown.json for shown in violation.values}


def test_no_single_failure_makes_a_correct_runtime_look_wrong(check):
    steady = check(START)
    outcome = check(f"{START} (restores-match state) (fail-at (nth 1 (call sample)))")
    assert outcome.exit_code() == 0
    script = (
        f"{EVENTS} {START} (restores-match state) (fail-at (nth (+ 1 (random "
        f"{steady.instructions})) step))"
    )
    compiled = session(script, elf=steady.firmware, until="done")
    assert {compiled.run(seed=seed).exit_code() for seed in seeds(100)} == {0}


def test_a_checkpoint_that_was_begun_may_be_restored(check):
    outcome = check(f"{START} (restores-match state) (fail-at (nth 3 (write newest)))")
    assert (outcome.exit_code(), outcome.boots, outcome.warnings) == (0, 2, [])


@pytest.mark.parametrize("start", [START, ""])
def test_an_older_checkpoint_is_a_bad_restore(check, start):
    outcome = check(f"{start} (poke! lag 1) (restores-match state) (fail-at (nth 3 checkpoint))")
    assert differences(outcome) == {
        "state.step": {"expected": 3, "found": 2},
        "state.sum": {"expected": 15, "found": 10},
    }


def test_an_accepted_restore_becomes_the_only_baseline(check):
    script = f"""{START} (restores-match state) (fail-at (nth 3 (write newest)))
                 (fail-at (nth 2 restore)) (on (nth 3 boot) (poke! lag 1))"""
    assert [violation.boot for violation in check(script).violations] == [3]


def test_a_failure_before_the_first_checkpoint_must_give_the_initial_state(check):
    script = f"{START} (restores-match state) (fail-at (nth 1 (call pause)))"
    assert check(script).exit_code() == 0
    spoilt = check(script + "(on (nth 2 (call load)) (poke! state.sum 1))")
    assert list(differences(spoilt)) == ["state.sum"]


SPOIL = "(fail-at (nth 2 checkpoint)) (on (nth 2 restore) {})"


def test_padding_and_exceptions_are_not_compared(check):
    padding = (
        "(poke! (at (+ (address-of state) 1) 'u8) 99) (flip! (at (+ (address-of state) 4) 'u8) 7)"
    )
    assert check(SPOIL.format(padding) + "(restores-match state)").exit_code() == 0
    scratch = SPOIL.format("(poke! state.scratch 5)")
    assert check(scratch + "(restores-match state (except state.scratch))").exit_code() == 0
    assert list(
        differences(check(scratch + "(restores-match spare state (except state.flag))"))
    ) == ["state.scratch"]


@pytest.mark.parametrize("area", ["'ram", '(section ".bss")'])
def test_differences_in_plain_memory_are_named_by_their_variables(check, area):
    script = f"{START} (restores-match {area} (except 'stack))"
    assert check(SPOIL.format("#t") + script).exit_code() == 0
    assert list(differences(check(SPOIL.format("(poke! spare.sum 3)") + script))) == ["spare.sum"]


def test_the_stack_and_registers_are_compared_as_a_caller_sees_them(elf):
    script = """(import (wringerx intermittent)) (define-event checkpoint-start (call save))
                (define-event checkpoint (call pause)) (define-event restore (return save))
                {} (restores-match 'stack 'registers)"""
    assert run(script.format(""), elf=elf, until="done").exit_code() == 0
    spoilt = run(script.format("(on (nth 2 restore) (flip! (reg 'r4) 0))"), elf=elf, until="done")
    assert list(differences(spoilt)) == ["r4"]


def test_a_boot_that_does_not_restore_is_a_warning(check):
    outcome = check(
        "(restores-match state) (fail-at (nth 2 checkpoint)) (on power-fail (poke! forgets 1))"
    )
    assert outcome.violations == []
    assert any("without restoring" in warning for warning in outcome.warnings)


def test_a_run_with_no_restore_to_compare_says_so(check):
    assert "no checkpoint was ever restored" in check("(restores-match state)").warnings[0]
    assert check("(restores-match state) (poke! forgets 1)").exit_code() == 4


def test_restores_match_needs_its_events(elf):
    assert "add (define-event restore TRIGGER)" in error(
        "(import (wringerx intermittent)) (restores-match state)", elf=elf
    )
    assert "add (import (wringerx intermittent))" in error("(restores-match state)", elf=elf)


@pytest.mark.parametrize("subject", ["state.step", "checkpoint", "(call pause)"])
def test_progress_is_judged_within_one_boot(check, subject):
    assert check(f"(makes-progress {subject} (within 1500))").exit_code() == 0
    (violation,) = check(f"(makes-progress {subject} (within 300))").violations
    assert violation.name == f"{subject} makes no progress"
    short_boots = check(f"(makes-progress {subject} (within 300))", fail_every=200, max_cycles=5000)
    assert short_boots.violations == []


def test_progress_is_not_judged_if_no_boot_lasts_that_long(check, elf):
    def doubted(notes):
        return any("`(makes-progress newest (within 9000))` could not judge" in n for n in notes)

    script = "(makes-progress newest (within 9000))"
    endless = run(EVENTS + script, elf=elf, fail_every=200, max_cycles=20_000)
    assert (endless.exit_code(), doubted(endless.doubts)) == (4, True)
    finished = check(script, fail_every=1500)
    assert (finished.exit_code(), doubted(finished.warnings)) == (0, True)
    assert doubted(run(EVENTS + script, elf=elf, until="(after 100)").doubts)
    assert doubted(hunt(EVENTS + script, elf=elf, until="(after 100)").outcome.doubts)
    assert check(script).warnings == []
    assert check("(makes-progress newest (within 1400))", fail_every=1500).warnings == []


def test_a_run_of_short_boots_says_so(check):
    assert "it booted 1" in check("", fail_every=100, max_cycles=15_000).doubts[-1]


def test_progress_is_due_at_the_exact_cycle(check):
    outcome = check(
        "(on (change state.step) (output (cycles))) (makes-progress state.step (within 400))"
    )
    assert 400 <= outcome.violations[0].cycle - outcome.outputs[-1] < 406


@pytest.mark.parametrize("subject", ["newest", "checkpoint"])
def test_starvation_is_judged_over_several_boots(check, subject):
    script = f"(not-starved {subject} (boots 4))"
    assert check(script, fail_every=1500).exit_code() == 0
    assert [(v.name, v.boot) for v in check(script, fail_every=300).violations] == [
        (f"{subject} is starved", 4)
    ]
    three_short_boots = "(fail-every (if (zero? (modulo (boots) 4)) 1500 300))"
    assert check(script + three_short_boots).exit_code() == 0


def test_data_goes_stale_with_time_and_with_a_power_failure(check):
    assert check("(stays-fresh reading (within (ms 50)))").exit_code() == 0
    assert [v.boot for v in check("(stays-fresh reading (within 1000))").violations] == [1]
    failing = check(
        "(stays-fresh reading (within (ms 50)) (at (call pause))) (fail-at (nth 1 checkpoint))"
    )
    assert [(v.name, v.boot, v.frames[0].function) for v in failing.violations] == [
        ("reading is stale", 2, "pause")
    ]


def test_work_in_ram_that_is_done_again_in_each_boot_is_no_progress(check):
    script = "(not-starved state.step (boots 4))"
    assert check(script, fail_every=1500).exit_code() == 0
    assert [v.name for v in check(script, fail_every=400).violations] == ["state.step is starved"]


def test_what_start_up_or_a_restore_stores_is_not_fresh(check):
    script = "(stays-fresh state.sum (within (ms 50)) (at (write state.step)))"
    assert check(script).exit_code() == 0
    assert [v.boot for v in check(script + "(fail-at (nth 1 checkpoint))").violations] == [2]


def test_a_runtime_that_never_finishes_a_checkpoint_is_inconclusive(elf):
    script = EVENTS.replace("(return save)", "(nth 99 boot)") + START + "(restores-match state)"
    assert (
        run(script + "(fail-at (nth 2 checkpoint-start))", elf=elf, until="done").exit_code() == 4
    )


@pytest.mark.parametrize(
    ("subject", "hint"), [("pause", "write (call pause)"), ("lag", "both a variable and an event")]
)
def test_a_name_that_could_mislead_is_refused(elf, subject, hint):
    assert hint in error(
        f"{EVENTS} (define-event lag boot) (makes-progress {subject} (within 9))", elf=elf
    )


def test_a_place_that_only_moves_makes_progress(check):
    assert (
        check("(makes-progress (ref slots (modulo state.step 2) 'flag) (within 1500))").exit_code()
        == 0
    )


def test_a_snapshot_of_the_stack_warns_if_the_firmware_has_left_it(check):
    outcome = check("(on finish (set-reg! 'sp #x6000) (snapshot 'stack))")
    assert "SP is outside the stack" in outcome.warnings[0]


def test_a_librarys_trigger_is_named_as_the_user_wrote_it(check):
    outcome = check("(fail-at (nth 99 checkpoint)\n (delay 5))")
    assert outcome.warnings == [
        "1.scm:2: the trigger `(fail-at (nth 99 checkpoint) (delay 5))` never fired"
    ]
