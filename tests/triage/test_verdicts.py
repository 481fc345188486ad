"""Each criterion, on a fault that should set it off."""

import pytest
from msgspec.structs import replace

from tests.scripts import session
from tests.toolchain import build_cortex_m
from tests.triage.logs import hooks, log_of, record
from wringerx.firmware import Firmware
from wringerx.triaging.baseline import learn
from wringerx.triaging.log import ChipTests
from wringerx.triaging.verdict import judge, signs_in

PROGRAM = """
#define KEEP __attribute__((noinline, used))
#define READY (*(volatile int *)0x40000000)
#define DATA (*(volatile int *)0x40000004)
volatile int total, ticks, rounds = 30, patience = 10;
volatile int *volatile target = &total;
const volatile int table[2] = {1, 2};
void IRQ0_Handler(void) { ticks++; }
KEEP int get(int port) {
    for (int i = 0; !READY; i++) if (i == patience) return -1;
    return DATA + port;
}
KEEP void work(void) { for (int i = 0; i < rounds; i++) *target += table[i & 1]; }
KEEP void done(void) { ticks = 0; }
int main(void) {
    *(volatile int *)0xe000e100 = 1;
    for (int i = 0; i < 8; i++) {
        total += get(3);
        work();
        __asm__ volatile("cpsid i; .global locked; nop; locked: nop; cpsie i; nop; nop");
    }
    done();
    for (;;) continue;
}
"""
WORLD = """(define is-ready #t) (answer #x40000000 (if is-ready 1 0))
    (answer #x40000004 (random 100))
    (on (every (+ 60 (random 60))) (raise! IRQ0)) (on finish (output total))"""
HOOKS = hooks("get", "IRQ0_Handler")
SEED = 500


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_cortex_m(tmp_path_factory.mktemp("app"), PROGRAM)


@pytest.fixture(scope="module")
def baseline(elf):
    one = session(WORLD, HOOKS, elf=elf, until="done")
    return learn(("a run", record(one, seed)) for seed in range(25))


def faulty(elf, action="#f", seed=SEED, trigger="(nth 4 (call get))"):
    return log_of(elf, f"{WORLD} (on {trigger} {action})", HOOKS, seed=seed, max_cycles=40_000)


def first_sign(verdict):
    return next(sign for sign in verdict.signs if sign.cause)


CASES = {
    "(set-reg! 'r0 4)": ("software", None, "parameter"),
    "(flip! (reg 'r0) 20)": ("hardware", "execute", "one-bit"),
    "(set! is-ready #f) (poke! patience 0)": ("software", None, "error-return"),
    "(set! is-ready #f)": ("software", None, "slow-io"),
    "(set! is-ready #f) (poke! patience -1)": ("software", None, "liveness"),
    "(poke! rounds 200)": ("hardware", "execute", "cycles"),
    "(poke! rounds 1000000)": ("hardware", "execute", "liveness"),
    "(flip! target 24)": ("hardware", "execute", "one-bit"),
    "(poke! target #x20010000)": ("software", None, "crash"),
    "(stick! total 30 1)": ("hardware", "memory", "stuck-bit"),
    "(flip! table[1] 4)": ("hardware", "memory", "changed-image"),
    "(flip! total 2)": ("undecided", None, None),
}


@pytest.mark.parametrize("action", CASES)
def test_the_log_alone(action, elf, baseline):
    verdict = judge(faulty(elf, action), baseline, has_failed=True)
    cause, unit, criterion = CASES[action]
    assert (verdict.cause, verdict.unit) == (cause, unit)
    # An interrupt may fall in a loop that no healthy run has waited in.
    others = [sign.criterion for sign in verdict.signs if sign.criterion != "interrupt"]
    assert others[:1] == [criterion] * bool(criterion)
    assert verdict.is_firm == (criterion in ("stuck-bit", "changed-image"))


def test_a_healthy_run_has_no_verdict(elf, baseline):
    verdict = judge(faulty(elf), baseline)
    assert (verdict.cause, verdict.signs) == (None, [])


def test_an_interrupt_inside_a_lock_is_a_race_even_if_it_does_not_come_back(elf, baseline):
    address = Firmware.load(elf).lookup("locked").address
    log = faulty(elf, "(set-reg! 'primask 0) (raise! IRQ0)", trigger=f"(nth 3 (pc {address}))")
    assert first_sign(judge(log, baseline, has_failed=True)).criterion == "interrupt"
    log.ending = replace(log.ending, kind="check", checks=("sum",))
    verdict = judge(log, baseline, [faulty(elf)])
    assert (verdict.cause, verdict.is_firm, verdict.came_back) == ("software", False, 0)


def test_an_undefined_instruction_where_the_image_is_sound_proves_a_fetch_fault(elf, baseline):
    log = faulty(elf, "(poke! (at (- work 1) 'u16) #xde00)")
    log.tests = replace(log.tests, code=())  # as after a transient fault
    verdict = judge(log, baseline)
    assert (verdict.cause, verdict.unit, verdict.is_firm) == ("hardware", "fetch", True)
    log.calls[0].fault_flags = log.ending.fault_flags  # as if left by a fault that was handled
    assert not judge(log, baseline).is_firm


def test_stalls_and_memory_errors_which_the_simulator_never_has(elf, baseline):
    log = faulty(elf)
    index, call = next((n, c) for n, c in enumerate(log.calls) if c.hook == 0 and c.cycles < 25)
    log.calls[index] = replace(call, stalls=call.stalls + 15)
    assert [sign.criterion for sign in signs_in(log, baseline)] == ["stalls"]
    log.calls[index] = replace(call, memory_errors=4)
    verdict = judge(log, baseline)
    assert (verdict.cause, verdict.unit, verdict.is_firm) == ("hardware", "memory", True)


def test_repetition_tells_a_flip_from_a_bug_with_the_same_log(elf, baseline):
    log, clean = faulty(elf, "(flip! total 2)"), faulty(elf)
    once, always = (judge(log, baseline, [again], True) for again in (clean, log))
    assert (once.cause, once.is_firm, once.came_back) == ("hardware", True, 0)
    assert (always.cause, always.is_firm, always.came_back) == ("software", True, 1)


def test_repetition_is_not_firm_where_it_can_mislead(elf, baseline):
    log = faulty(elf, "(flip! total 2)")
    assert not judge(log, baseline, [faulty(elf, seed=SEED + 1)], True).is_firm
    assert not judge(
        replace(log, unlogged_handlers=("NMI",)), baseline, [faulty(elf)], True
    ).is_firm
    assert not judge(log, baseline, [log, faulty(elf)], True).is_firm
    stuck = replace(faulty(elf, "(stick! total 30 1)"), tests=ChipTests())
    verdict = judge(stuck, baseline, [stuck], True)
    assert (verdict.cause, verdict.is_firm) == ("software", False) and "stuck" in verdict.reason
