"""Scripts give the same results through the SWD driver as on the plain simulator."""

import pytest

from tests.boards.firmware import build_checkpoints
from tests.boards.swd.rig import Option, Port, outcome_of, session_for
from tests.toolchain import build_cortex_m
from wringerx.debugging.debugger import Debugger
from wringerx.debugging.workspace import Workspace
from wringerx.errors import InputError
from wringerx.native import lib
from wringerx.probe.stepping import Watchpoint

NOISY, PROMPT = Option.WAITS | Option.PARITY_ERRORS, Option.PROMPT_WATCHES


def summary(outcome):
    violations = [(v.id, v.boot, v.count) for v in outcome.violations]
    return outcome.stop, outcome.boots, outcome.outputs, violations


@pytest.mark.sparse
@pytest.mark.parametrize("is_fixed", [False, True])
@pytest.mark.parametrize(
    ("core", "options"),
    [("cortex-m4", 0), ("cortex-m3", NOISY | Option.FPB_REVISION_2), ("cortex-m0plus", NOISY)],
)
def test_finds_the_bad_restore_and_passes_the_fix(tmp_path, core, options, is_fixed):
    # With no tail call, the breakpoints fit an M3's or an M4's comparators. An M0+ is stepped.
    script = build_checkpoints(tmp_path, core, is_fixed, ("-fno-optimize-sibling-calls",))
    outcome = outcome_of(None, script, options)
    assert [v.id for v in outcome.violations] == ["bad-restore-of-state"] * (not is_fixed)
    assert summary(outcome) == summary(outcome_of(None, script))
    assert outcome.target.blind_seconds == 0
    assert not outcome.doubts


TICKING = """
volatile unsigned ticks, wakes, done;
void SysTick_Handler(void) { ticks++; }
__attribute__((noinline)) void finish(void) { for (;;) done = 1; }
int main(void) {
    ((volatile unsigned *)0xe000e010)[1] = PERIOD;
    ((volatile unsigned *)0xe000e010)[2] = 0;
    ((volatile unsigned *)0xe000e010)[0] = 7;
    while (ticks < 6) {
        __asm__ volatile("wfi");
        wakes++;
    }
    finish();
}
"""


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4"])
@pytest.mark.parametrize(
    ("period", "trigger"),
    [(40_000, "(every 9000)"), (9_000, "(change ticks)"), (9_000, "step"), (6_000_000, "boot")],
)
def test_halts_neither_end_a_sleep_nor_prolong_it(tmp_path, core, period, trigger):
    elf = build_cortex_m(tmp_path, TICKING, f"-DPERIOD={period}", core=core)
    script = f"(on {trigger} (log ticks)) (on finish (output ticks wakes))"
    assert outcome_of(elf, script, 0, until="finish").outputs == [6, 6]
    assert outcome_of(elf, script, until="finish").outputs == [6, 6]


COUNTING = """
volatile unsigned count, limit = 40, *volatile pointer = &count;
volatile unsigned long long wide = 0xfffffff0;
__attribute__((noinline)) void add(unsigned amount) { *pointer += amount; }
__attribute__((noinline)) void finish(void) { for (;;) limit = 0; }
int main(void) {
    for (unsigned i = 0; i < limit; i++) {
        add(1);
        wide++;
    }
    finish();
}
"""
SCRIPTS = {
    "calls": "(on (call add) (output (arg 0) count)) (on (return add) (output count))",
    "changes": "(on (change count) (output (old) (new)))",
    "reads": "(on (read pointer) (output (hits)))",
    "invariant": '(invariant "small" (< count 30))',
    "flip": "(on (nth 5 (call add)) (flip! count 8)) (on finish (output count))",
    "register": "(on (nth 5 (call add)) (set-reg! 'r0 70)) (on finish (output count))",
    "skip": "(on (nth 5 (call add)) (skip!)) (on finish (output limit))",
    "wild pointer": "(on (nth 5 (call add)) (poke! pointer #x30000000))",
    "failure": "(on (nth 9 (call add)) (power-fail!)) (on boot (output (boots)))",
    "more places than comparators": " ".join(
        f"(on (write {place}) (output (hits)))" for place in ("count", "limit", "pointer")
    ),
}


@pytest.fixture(scope="module", params=["cortex-m0plus", "cortex-m4"])
def counting(request, tmp_path_factory):
    return build_cortex_m(tmp_path_factory.mktemp("swd"), COUNTING, core=request.param)


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_gives_what_it_gives_on_the_simulator(counting, name):
    expected = summary(outcome_of(counting, SCRIPTS[name], until="finish"))
    assert expected[2] or expected[3]
    assert summary(outcome_of(counting, SCRIPTS[name], NOISY, until="finish")) == expected


@pytest.mark.parametrize("name", ["invariant", "wild pointer"])
def test_a_violation_is_at_the_simulators_instruction(counting, name):
    found = [outcome_of(counting, SCRIPTS[name], o, until="finish") for o in (None, PROMPT)]
    expected, frames = ([frame.pc for frame in one.violations[0].frames] for one in found)
    assert frames == expected


def test_a_torn_scalar_is_not_judged(counting):
    script = '(invariant "rises" (<= #xfffffff0 wide #x100000018))'
    outcome = outcome_of(counting, script, 0, until="finish")
    assert (outcome.stop, outcome.violations) == ("finished", [])


def test_timers_fire_at_the_simulators_cycle(tmp_path):
    elf = build_cortex_m(tmp_path, COUNTING.replace("limit = 40", "limit = 400"))
    script = "(on (every 2500) (output (cycles) (reg 'pc) count))"
    expected = outcome_of(elf, script, until="finish").outputs
    assert len(expected) > 6
    assert outcome_of(elf, script, 0, until="finish").outputs == expected


def test_without_a_reset_pin_the_blind_time_is_said(counting):
    outcome = outcome_of(counting, SCRIPTS["failure"], Option.NO_RESET_PIN, until="finish")
    assert outcome.outputs == [1, 2]
    assert outcome.target.blind_seconds > 0 and not outcome.complete
    assert any("unwatched" in warning for warning in outcome.warnings)


LOOP = """
volatile unsigned count;
__attribute__((noinline)) void add(void) { count++; __asm__ volatile("nop; nop; nop"); }
int main(void) { for (;;) add(); }
"""


@pytest.mark.parametrize(
    ("core", "most"),
    [
        ("cortex-m0plus", (900, 2000, 3100, 3700, 3300)),
        ("cortex-m4", (1100, 2300, 3400, 4000, 3500)),
    ],
)
def test_wire_clocks(tmp_path, core, most):
    """With -s, it prints the figures of docs/drivers/swd.md."""
    elf = build_cortex_m(tmp_path, LOOP, core=core)

    def clocks(trigger, action, hits):
        script = f"(on {trigger} {action}) (on (nth {hits} {trigger}) (finish!))"
        session = session_for(elf, script, 0)
        assert session.run().stop == "finished"
        return session.connection.pins.clocks

    cases = [("step", 0), ("(call add)", 0), ("(write count)", 0), ("(change count)", "count")]
    found = [(clocks(*case, 60) - clocks(*case, 20)) // 40 for case in cases]
    port = Port(elf)
    before = port.pins.clocks
    port.call("power_cycle")
    port.arm([2, 4, 6], [(port.address("count"), 4, lib.WX_ACCESS_WRITE)])
    found.append(port.pins.clocks - before)
    print(core, dict(zip([*cases, "power failure"], found, strict=True)))
    assert all(0 < count <= limit for count, limit in zip(found, most, strict=True))


def test_what_no_comparator_covers_does_not_end_a_debugging_session(tmp_path):
    elf = build_cortex_m(tmp_path, TICKING, "-DPERIOD=99")
    session = session_for(elf, "", 0, nv=("0x20010000:0x40000",))
    debugger, ram = Debugger(session), 0x20000000
    debugger.watchpoints = {Watchpoint(ram, 0x28000)}
    with pytest.raises(InputError, match="too few for its size"):
        debugger.step()
    debugger.watchpoints, debugger.breakpoints = set(), {ram}
    assert debugger.step().reason == "step"
    debugger.breakpoints = set()
    Workspace(debugger).evaluate(f"(on (write (range {ram} {ram + 0x28000})) (halt!))")
    assert debugger.resume().reason == "halt"
    session.close()
