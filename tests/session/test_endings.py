"""How a run ends: finished, crashed, hung, or with nothing proved."""

import pytest

from tests.scripts import run
from tests.toolchain import build_msp430
from wringerx.errors import InputError, TargetError

SOURCE = """
#define KEPT __attribute__((noinline))
#define REGISTER(address) (*(volatile unsigned char *)address)
NV volatile unsigned how, flag, count;
KEPT void done(void) { for (;;) NV_BARRIER(); }
KEPT void never(void) { count = 0; }
KEPT void jump(unsigned to) { ((void (*)(void))to)(); count++; }
KEPT void spin(void) { for (;;) {} }
KEPT void sleep(void) { __asm__ volatile("bis #0x18, r2"); }
KEPT void poll(void) { while (!flag) count = (count + 1) % 100; }
KEPT void wait_for_pin(void) { while (!REGISTER(0x200)) {} }
KEPT void count_on(void) { for (;;) if (!++count) flag++; }
KEPT void undefined(void) { __asm__ volatile(".short 0x171f"); } /* POPM past R15 */
int main(void) {
    switch (how) {
    case 1: jump(0x3000); break;
    case 2: jump(0x2000); break;
    case 3: spin(); break;
    case 4: sleep(); break;
    case 5: REGISTER(0x202) = 1; poll(); break;
    case 6: wait_for_pin(); break;
    case 7: REGISTER(0x21a) = 1; sleep(); break;
    case 8: count_on(); break;
    case 9: undefined(); break;
    case 10: never(); break;
    }
    done();
}
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_msp430(tmp_path_factory.mktemp("endings"), SOURCE)


@pytest.fixture
def ending(elf):
    return lambda how, script="", **flags: run(
        f"(poke! how {how}) {script}", elf=elf, **{"until": "done", **flags}
    )


@pytest.mark.parametrize(
    ("how", "id"),
    [
        (1, "crash-in-jump"),
        (2, "crash-in-jump"),
        (3, "hang-in-spin"),
        (4, "hang-in-sleep"),
        (5, "hang-in-poll"),
    ],
)
@pytest.mark.parametrize("like_hardware", [False, True])
def test_a_crash_or_a_hang_is_a_violation(ending, how, id, like_hardware):
    outcome = ending(
        how, "(on (every 1000) (hits)) (on (change count) #t)", like_hardware=like_hardware
    )
    (violation,) = outcome.violations
    assert (violation.id, violation.name, outcome.stop) == (id, id.partition("-")[0], "violation")
    assert "main" in [frame.function for frame in violation.frames]


@pytest.mark.parametrize(
    "rescue",
    [
        "(on (after 3000000) (poke! flag 1))",
        "(on (nth 40 (every 50000)) (poke! flag 1))",
        "(on (nth 30000 (write count)) (poke! flag 1))",
        "(on (given (write count) (> (cycles) 500000)) (poke! flag 1))",
        "(on (given (write count) (zero? (random 50000))) (poke! flag 1))",
        "(on (nth 1 (after 500000)) (poke! how 0) (power-fail!))",
    ],
)
def test_a_loop_that_the_script_will_end_is_no_hang(ending, rescue):
    assert ending(5, rescue).stop == "finished"


def test_a_jump_to_itself_that_the_script_will_end_is_no_hang(ending):
    assert ending(3, "(on (nth 9 (pc spin)) (set-reg! 'pc done))").stop == "finished"
    assert ending(3, until="(after (ms 500))").stop == "finished"


@pytest.mark.parametrize("how", [6, 7])
def test_waiting_for_an_unmodelled_peripheral_is_inconclusive(ending, how):
    outcome = ending(how, max_cycles=3_000_000)
    assert (outcome.exit_code(), outcome.complete, outcome.exit_code(allow_inconclusive=True)) == (
        4,
        False,
        0,
    )
    register, function = (("P1IN", "wait_for_pin"), ("P1IE", "sleep"))[how - 6]
    assert all(part in outcome.doubts[0] for part in (register, f"`{function}` (app.c:", "; add ("))
    endless = ending(how, until=None, max_cycles=3_000_000)
    assert (endless.exit_code(), endless.complete) == (0, False)
    assert any(register in warning and "; add (" in warning for warning in endless.warnings)


def test_not_reaching_until_is_inconclusive(ending):
    outcome = ending(8, max_cycles=300_000)
    assert (outcome.exit_code(), outcome.stop) == (4, "limit")
    assert 300_000 <= outcome.cycles < 300_006
    assert ending(0, "(on (call main) (halt!))").exit_code() == 4


@pytest.mark.parametrize("how", [0, 3, 4])
def test_with_no_end_point_a_run_lasts_until_the_limit(ending, how):
    outcome = ending(how, until=None)
    assert (outcome.exit_code(), outcome.stop, outcome.cycles // 10) == (0, "limit", 10_000_000)


def test_an_instruction_that_the_simulator_lacks_is_its_own_failure(ending):
    with pytest.raises(TargetError, match=r"cannot run .*`.word 0x171f`.* `undefined`"):
        ending(9)


@pytest.mark.parametrize(
    ("handler", "exit_code", "warnings"),
    [
        ('(on (call never) (check "x" #t))', 4, 0),
        ('(on (call never) (when (= count 0) (violation "x")))', 4, 0),
        ('(define (judge) (check "x" #t)) (on (call never) (judge))', 4, 0),
        ('(on (given (call main) #f) (check "x" #t))', 4, 0),
        ('(on (call never) (violation "x"))', 0, 1),
        ("(on (call never) (power-fail!))", 0, 1),
        ("(on (call never) (log 1))", 0, 1),
    ],
)
def test_a_trigger_that_never_fired_is_told(ending, handler, exit_code, warnings):
    outcome = ending(0, handler)
    assert (outcome.exit_code(), len(outcome.warnings)) == (exit_code, warnings)
    assert "never fired" in (outcome.doubts + outcome.warnings)[0]


def test_a_check_at_a_finish_that_never_comes_is_inconclusive(ending):
    assert ending(0, '(on finish (check "x" #t))', until=None).exit_code() == 4


def test_a_run_stops_at_the_first_violation_unless_told_to_keep_going(ending):
    script = '(on (call main) (violation "first")) (on finish (violation "second"))'
    stopped, kept = ending(0, script), ending(0, script, keep_going=True)
    assert ([v.name for v in stopped.violations], stopped.stop) == (["first"], "violation")
    assert ([v.name for v in kept.violations], kept.stop) == (["first", "second"], "finished")


def test_more_kinds_of_violation_than_the_probe_can_tally_are_all_counted(ending):
    checks = " ".join(f'(check "c{n}" #f)' for n in range(40))
    outcome = ending(
        5, f"(on (write count) {checks} (when (= (hits) 7) (finish!)))", keep_going=True
    )
    assert [violation.count for violation in outcome.violations] == [7] * 40


def test_an_empty_script_is_a_warning(elf):
    assert run("; nothing", elf=elf, until="done").warnings == ["1.scm is empty"]


def test_each_handler_that_a_loop_adds_must_fire(ending):
    script = """(for-each (lambda (n) (on (nth n boot) (check "x" #t))) '({}))"""
    assert ending(0, script.format("1 1")).exit_code() == 0
    assert "never fired for 2 of its handlers" in ending(0, script.format("2 1 3")).doubts[0]
    assert ending(0, script.format("")).exit_code() == 0


def test_an_expected_trigger_must_fire(ending):
    assert [ending(how, "(expect (call never))").exit_code() for how in (10, 0)] == [0, 4]


def test_a_function_may_be_called_as_a_built_in_event_is(tmp_path):
    source = (
        "__attribute__((noinline)) void finish(void) { NV_BARRIER(); } int main(void) { finish(); }"
    )
    assert run("#t", elf=build_msp430(tmp_path, source), until="finish").stop == "finished"


def test_endless_output_is_refused(elf):
    with pytest.raises(InputError, match="limit of 4 MiB"):
        run("(on step (output (make-bytevector 9000)))", elf=elf)
