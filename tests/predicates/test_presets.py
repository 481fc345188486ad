"""The presets, each on a stand-in for its runtime from runtimes/."""

import functools
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.effort import seeds
from tests.scripts import error, outputs, run, session
from tests.toolchain import build_msp430

STAND_INS = Path(__file__).with_name("runtimes")
LIBRARIES = "(import (wringerx intermittent) (wringerx tasks) (wringerx power))"
SEEDS = seeds(30)


@dataclass(frozen=True)
class Runtime:
    source: str
    predicates: str
    lifetimes: str  # of a boot, in cycles: from too short for a step to enough for a few
    defects: tuple[str, ...]  # the violation that each value of `defect` causes, from 1
    flags: tuple[str, ...] = ()
    loses_checkpoints: bool = False  # It has one slot, which a failure can leave empty.


CPU = "'stack 'registers"
SAVED = f"(restores-match round {CPU})"
BAD_SAVE = f"bad restore of round {CPU}"
RUNTIMES = {
    "ink": Runtime(
        "scheduler.c",
        "(ink-commits-atomically 1 producer) (ink-commits-atomically 2 consumer)",
        "60 600",
        ("bad restore of task shared", "a commit keeps what the task wrote"),
    ),
    "chain": Runtime(
        "chain.c",
        "(restores-match chain-task chain-time) (reads-repeat to_first to_second)",
        "40 300",
        (
            "bad restore of chain-task chain-time",
            "a task reads what a failed attempt left in to_first",
        ),
    ),
    "alpaca": Runtime(
        "alpaca.c",
        "(alpaca-commits-all) (restores-match alpaca-task sum) (reads-repeat count doubled sum)",
        "40 600",
        ("a commit loses what the task wrote", "a task reads what a failed attempt left in count"),
    ),
    "coala": Runtime(
        "coala.c",
        """(define-place count (coala-value protected[0] 'u16))
           (define-place sum (coala-value protected[3] 'u16))
           (restores-match coala-task count sum)""",
        "300 1800",
        ("bad restore of coala-task count sum",),
        ("-Wl,--section-start=.p_vars=0xbf00",),
    ),
    "mementos": Runtime("mementos.c", SAVED, "100 1400", (BAD_SAVE,)),
    "dino": Runtime(
        "mementos.c",
        "(restores-match round 'stack) (reads-repeat total)",
        "100 1400",
        ("bad restore of round 'stack", "a task reads what a failed attempt left in total"),
        ("-DDINO",),
    ),
    "iclib": Runtime(
        "iclib.c",
        f"{SAVED} (define-place word (iclib-managed managed[64] 'u16)) (restores-match word)",
        "100 4000",
        (BAD_SAVE, "bad restore of word"),
        ("-Wl,--section-start=.mmdata=0x2000",),
        loses_checkpoints=True,
    ),
    "hibernus": Runtime("hibernus.c", SAVED, "100 4000", (BAD_SAVE,), ("-DSAVE=Hibernate",), True),
    "hibernus++": Runtime(
        "hibernus.c", SAVED, "100 4000", (BAD_SAVE,), ("-DSAVE=CheckPoint",), True
    ),
    "ctpl": Runtime(
        "ctpl.c", f"(restores-match {CPU})", "40 1200", (f"bad restore of {CPU}",), (), True
    ),
}
DEFECTS = [
    pytest.param(name, number, violation, id=f"{name}-{number}")
    for name, runtime in RUNTIMES.items()
    for number, violation in enumerate(runtime.defects, start=1)
]


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    @functools.cache
    def build(name):
        runtime = RUNTIMES[name]
        paths = [STAND_INS / runtime.source, *STAND_INS.glob("*.h")]
        sources = {path.name: path.read_text() for path in paths}
        return build_msp430(tmp_path_factory.mktemp("runtime"), sources, *runtime.flags)

    return build


def failing_runs(elf, name, defect):
    runtime = RUNTIMES[name]
    script = f"""{LIBRARIES} (import (wringerx {name})) (poke! defect {defect})
                 {runtime.predicates} (fail-every {runtime.lifetimes})"""
    compiled = session(script, elf=elf(name), until="done")
    return (compiled.run(seed=seed) for seed in SEEDS)


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_correct_runtime_is_silent_under_many_schedules(elf, name):
    outcomes = list(failing_runs(elf, name, 0))
    assert [violation.name for one in outcomes for violation in one.violations] == []
    assert {one.stop for one in outcomes} == {"finished"}
    assert sum(one.exit_code() == 0 for one in outcomes) > len(SEEDS) // 2
    if not RUNTIMES[name].loses_checkpoints:
        assert {warning for one in outcomes for warning in one.warnings} == set()


@pytest.mark.parametrize(("name", "defect", "violation"), DEFECTS)
def test_a_broken_runtime_is_caught(elf, name, defect, violation):
    found = (each.name for one in failing_runs(elf, name, defect) for each in one.violations)
    assert violation in found


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_restore_fires_once_in_a_boot_that_follows_a_checkpoint(elf, name):
    script = f"""{LIBRARIES} (import (wringerx {name})) (fail-at (nth 1 checkpoint))
                 (on (given restore (> (boots) 1)) (output (boots)))"""
    assert outputs(script, elf=elf(name), until="(after 5000)") == [2]


def test_inks_early_next_is_harmless_after_a_task_that_changes_nothing(elf):
    def after_task(number):
        script = f"""{LIBRARIES} (import (wringerx ink)) (poke! defect 1)
                     (ink-commits-atomically 1 producer)
                     (fail-at (nth {number} checkpoint-start))"""
        return run(script, elf=elf("ink"), until="done").exit_code()

    assert (after_task(1), after_task(2)) == (1, 0)


def test_inks_check_refuses_the_buffers_of_another_thread(elf):
    script = "(import (wringerx ink)) (ink-commits-atomically 2 producer)"
    message = error(script, elf=elf("ink"), until="done")
    assert "producer is not the shared data of the thread 2" in message


def test_inks_places_are_a_threads_task_and_its_shared_variables(elf):
    script = """(import (wringerx ink))
                (on (nth 1 checkpoint)
                  (output (ref (ink-shared 1 producer) 'rounds) (= (ink-task 1) idle)))"""
    assert outputs(script, elf=elf("ink"), until="done") == [1, True]


def test_a_restore_is_compared_with_the_checkpoint_that_was_saved_and_not_one_skipped(elf):
    script = f"""{LIBRARIES} (import (wringerx mementos)) {SAVED}
                 (fail-at (nth 1 (given (change round) (= round 4)))) (on restore (output round))"""
    assert outputs(script, elf=elf("mementos"), until="done") == [2]


@pytest.mark.parametrize("name", RUNTIMES)
def test_firmware_without_the_runtime_is_refused_at_the_import(name):
    first, excerpt, _, hint = error(f"\n(import (wringerx {name}))").splitlines()
    assert first.startswith(f"1.scm:2:9: cannot import (wringerx {name}): no variable `")
    assert first.endswith("` in fixed.elf")
    assert excerpt == f"  (import (wringerx {name}))"
    assert "define-event" in hint


@pytest.mark.parametrize(
    ("name", "other", "missing"),
    [
        ("chain", "alpaca", "chan_in"),
        ("alpaca", "chain", "num_dirty_gv"),
        ("dino", "mementos", "__dino_unset_recovery_bit"),
        ("hibernus", "hibernus++", "Hibernate"),
    ],
)
def test_the_preset_of_a_related_runtime_names_what_it_misses(elf, name, other, missing):
    assert f"no variable `{missing}`" in error(f"(import (wringerx {name}))", elf=elf(other))


def test_several_scripts_may_import_a_preset(elf):
    script = "(import (wringerx chain)) (on (nth 2 checkpoint) (output chain-time))"
    assert outputs(script, script, elf=elf("chain"), until="done") == [2, 2]


def test_a_script_that_does_not_import_the_preset_sees_its_events(elf):
    scripts = "(on (nth 1 restore) (output (boots)))", "(import (wringerx chain))"
    assert outputs(*scripts, elf=elf("chain"), until="done") == [1]


def test_an_event_that_is_defined_already_is_refused_at_the_import(elf):
    message = error("(define-event restore boot)\n(import (wringerx chain))", elf=elf("chain"))
    assert message.startswith(
        "1.scm:2:9: cannot import (wringerx chain): the event `restore` is defined already"
    )


def test_a_name_that_only_one_form_needs_is_missed_at_that_form(elf, tmp_path):
    sources = {path.name: path.read_text() for path in STAND_INS.glob("*.h")}
    sources["app.c"] = (STAND_INS / "alpaca.c").read_text().replace("data_size_base", "sizes")
    image = build_msp430(tmp_path, sources)
    assert run("(import (wringerx alpaca))", elf=image, until="done").exit_code() == 0
    message = error("(import (wringerx alpaca))\n(alpaca-commits-all)", elf=image)
    assert message.startswith("1.scm:2:1: no variable `data_size_base` in app.elf")


@pytest.mark.parametrize(
    ("name", "place", "message"),
    [
        ("coala", "(coala-value commit_flag 'u8)", "takes a protected variable"),
        ("coala", "(coala-value protected[1] 'u32)", "takes what lies in one page"),
        ("iclib", "(iclib-managed round 'u16)", "takes a variable in .mmdata"),
        ("iclib", "(iclib-managed managed[63] 'u32)", "takes what lies in one page"),
    ],
)
def test_a_paged_place_must_lie_in_one_page(elf, name, place, message):
    script = f"(import (wringerx {name})) (on checkpoint (output {place}))"
    assert message in error(script, elf=elf(name), until="done")


def test_a_presets_name_without_its_import_gets_a_hint():
    assert error("(on boot (log (ink-task 1)))").endswith("hint: add (import (wringerx ink))")
