"""Where two failure points look alike and are not. A hunt must tell them apart."""

from dataclasses import replace

import pytest

from tests.scripts import session
from tests.search.hunts import build, hunt, points_by_name
from wringerx.report.hunt import finding_details
from wringerx.session.playback import Failure, Playback

RESULT = "(on finish (output result))"
COUNTS_IN_RAM = """
volatile uint8_t turn;
KEPT void work(void) { for (turn = 0; turn < 9; turn++) {} }
int main(void) { work(); done(); }
"""


def names_at_every_cycle(*texts, **flags):
    """By a plain run for each cycle at which the power can fail."""
    hunting = session(*texts, is_hunt=True, **flags)
    steady = hunting.run(playback=Playback(is_hunt=True))
    playback = Playback((), 10 * steady.cycles + 10_000, tuple(steady.result), is_hunt=True)
    runs = (
        hunting.run(playback=replace(playback, failures=(Failure(1, delay=cycle),)))
        for cycle in range(steady.cycles + 1)
    )
    return {violation.name for outcome in runs for violation in outcome.violations}


SEEN_OR_KEPT = {
    "RAM": '(on power-fail (check "x" (not (= turn 7))))',
    "a register": """(on power-fail (check "x" (not (= (reg 'pc) (address-of work)))))""",
    "RAM, kept": """(define seen 0) (on power-fail (set! seen turn))
        (on finish (check "x" (not (= seen 4))))""",
    "events": """(define inside #f) (on (call work) (set! inside #t))
        (on (return work) (set! inside #f)) (on boot (check "x" (not inside)))""",
    "boots": '(on finish (check "x" (not (= (boots) 2))))',
    "cycles": """(define at 0) (on power-fail (set! at (cycles)))
        (on boot (check "x" (not (< 60 at 70))))""",
    "a poke": """(on power-fail (when (= turn 3) (poke! (at #x1800 'u8) 1)))
        (on finish (check "x" (= (peek #x1800 'u8) 255)))""",
    "a stuck bit": """(on (given power-fail (= turn 5)) (stick! turn 0 0))
        (makes-progress turn (within 500))""",
    "an early end": """(on (given power-fail (= turn 5)) (finish!))
        (on finish (check "x" (= turn 9)))""",
    "an early result": "(on (given power-fail (= turn 5)) (finish!)) (on finish (output turn))",
    "hits": '(on (nth 2 (call work)) (violation "x"))',
    "random": "(on (call work) (random 9)) (on finish (output (random 1000000)))",
    "a stub": "(define calls 0) (stub work (set! calls (+ calls 1))) (on finish (output calls))",
}


@pytest.mark.parametrize("script", SEEN_OR_KEPT.values(), ids=SEEN_OR_KEPT)
def test_what_the_script_sees_or_keeps_tells_failures_apart(tmp_path, script):
    flags = build(tmp_path, "msp430", COUNTS_IN_RAM)
    script = f"(import (wringerx intermittent)) {script}"
    found = hunt(script, **flags, all=True, depth=1, replays_in=tmp_path)
    assert points_by_name(found).keys() == names_at_every_cycle(script, **flags) != set()


def test_handlers_of_power_fail_leave_no_trace_on_the_run_that_goes_on(tmp_path):
    script = """
    (define failed #f)
    (on power-fail (set! failed #t) (poke! turn 200) (poke! (at #x1800 'u8) 1) (set-reg! 'r4 0))
    (on finish (check "untouched" (and (= turn 9) (eq? failed (= (peek #x1800 'u8) 1)))))"""
    assert hunt(script, **build(tmp_path, "msp430", COUNTS_IN_RAM)).verdict == "exhausted"


def test_handlers_of_power_fail_run_at_every_instruction(tmp_path):
    flags = build(tmp_path, "msp430", COUNTS_IN_RAM)
    found = hunt('(on power-fail (check "never" (< (reg \'pc) 0)))', **flags, all=True)
    assert points_by_name(found) == {"never": found.outcome.instructions + 1}


def test_a_check_that_only_a_failure_triggers_is_not_taken_for_unfired(tmp_path):
    flags = build(tmp_path, "msp430", COUNTS_IN_RAM)
    fired = hunt(
        '(on (nth 2 boot) (check "x" (< turn 300))) (on power-fail (check "y" #t))', **flags
    )
    assert (fired.verdict, fired.outcome.doubts) == ("exhausted", [])
    unfired = hunt('(on (given (call work) #f) (check "x" (< turn 300)))', **flags)
    assert unfired.outcome.exit_code() == 4
    assert "never fired" in unfired.outcome.doubts[0]


TORN = """
#define low (*(volatile %(word)s *)kept)
#define high (*((volatile %(word)s *)kept + 1))
volatile uint8_t result;
int main(void) {
    result = (low == (%(word)s)-1) == (high == (%(word)s)-1);
    %(store)s;
    done();
}"""
STORES = {
    "mova": ("msp430", "uint16_t", '__asm__ volatile("clr r12\\n.word 0x0c60, 0x1800" ::: "r12")'),
    "strd": ("cortex-m4", "uint32_t", '__asm__ volatile("strd %0, %0, [%1]" :: "r"(0), "r"(kept))'),
    "stm": (
        "cortex-m0plus",
        "uint32_t",
        (
            '__asm__ volatile("mov r0, %0\\nmovs r1, #0\\nmovs r2, #0\\nstm r0!, {r1, r2}" :: '
            '"r"(kept) : "r0", "r1", "r2")'
        ),
    ),
}


@pytest.mark.parametrize("name", STORES)
def test_the_power_can_fail_between_the_words_of_one_store(tmp_path, name):
    family, word, store = STORES[name]
    flags = build(tmp_path, family, TORN % {"word": word, "store": store})
    assert names_at_every_cycle(RESULT, **flags) == set()
    (finding,) = hunt(RESULT, **flags, all=True, replays_in=tmp_path).findings
    (failure,) = finding.playback.failures
    assert (finding.points, failure.words_kept, failure.pc) == (1, 1, failure.address)
    assert finding.strikes[0].after.frame.pc == finding.strikes[0].before.frame.pc == failure.pc


def test_the_power_can_fail_inside_a_block_of_dma(tmp_path):
    source = """
    #define WORD(address) (*(volatile uint16_t *)(address))
    const uint16_t fresh[6] = {1, 2, 3, 4, 5, 6};
    NV volatile uint16_t copy[6] = {9, 9, 9, 9, 9, 9};
    volatile uint8_t result;
    int main(void) {
        result = (copy[0] == 9) == (copy[5] == 9);
        WORD(0x512) = (uint16_t)fresh; WORD(0x516) = (uint16_t)copy; WORD(0x51a) = 6;
        WORD(0x510) = 0x1f10;
        WORD(0x510) |= 1;
        done();
    }"""
    flags = build(tmp_path, "msp430", source)
    (finding,) = hunt(RESULT, **flags, all=True, replays_in=tmp_path).findings
    (strike,), (failure,) = finding.strikes, finding.playback.failures
    assert (finding.points, strike.after.variable, strike.before.variable) == (
        5,
        "copy[0]",
        "copy[5]",
    )
    assert failure.delay > 0


def test_a_write_to_eeprom_that_is_cut_short_leaves_it_erased(tmp_path):
    source = """
    #include <avr/eeprom.h>
    uint8_t EEMEM level = 1;
    volatile uint8_t result;
    int main(void) {
        result = eeprom_read_byte(&level) < 3;
        eeprom_write_byte(&level, 2);
        eeprom_busy_wait();
        done();
    }"""
    flags = build(tmp_path, "avr", source) | {"nv": ()}
    (finding,) = hunt(RESULT, **flags, all=True, replays_in=tmp_path).findings
    (strike,) = finding.strikes
    assert (strike.after.variable, strike.before.variable) == ("level", "level")
    assert finding.points > 10_000
    assert finding.hazard.variable == "level"
    text = "\n".join(finding_details(finding, True))
    assert "after the start of the write to level by" in text and "before its end" in text


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("(or seen (not (= level 2)))", "violated"),
        ("(or (not seen) (not (= level 1)))", "exhausted"),
    ],
)
@pytest.mark.parametrize("meanwhile", ["", "CLKPR = 0x80; CLKPR = 2;"])
def test_a_write_to_eeprom_lasts_from_the_cycle_in_which_it_is_due(
    tmp_path, meanwhile, condition, verdict
):
    source = f"""
    #include <avr/eeprom.h>
    uint8_t EEMEM level = 1;
    int main(void) {{
        eeprom_write_byte(&level, 2);
        {meanwhile}
        __builtin_avr_delay_cycles(60000);
        done();
    }}"""
    script = f"""(define seen #f)
    (on (write level) (set! seen #t))
    (on boot (check "in order" {condition}))"""
    found = hunt(script, **build(tmp_path, "avr", source) | {"nv": ()}, replays_in=tmp_path)
    assert found.verdict == verdict
    assert not any(strike.cuts_write for one in found.findings for strike in one.strikes)


def test_a_byte_that_a_serial_port_has_taken_is_lost_to_a_failure(tmp_path):
    source = """
    #include <avr/io.h>
    volatile uint8_t result;
    int main(void) {
        UCSR0B = 1 << RXEN0;
        while (!(UCSR0A & 1 << RXC0)) {}
        result = UDR0;
        done();
    }"""
    (tmp_path / "input").write_bytes(b"ab" + bytes(100))
    flags = build(tmp_path, "avr", source)
    found = hunt(RESULT, **flags, uart_in=(str(tmp_path / "input"),), replays_in=tmp_path)
    assert [shown.json for shown in found.findings[0].violation.values] == [
        {"expected": ord("a"), "found": ord("b")}
    ]


TIMED = """
#define WORD(address) (*(volatile uint16_t *)(address))
NV volatile uint8_t phase, ticks;
volatile uint8_t result;
__attribute__((interrupt(0))) void on_timer(void) {
    ticks = %s;
    __asm__ volatile("bic #0x10, 0(sp)");
}
int main(void) {
    WORD(0xfff2) = (uint16_t)on_timer;
    WORD(0x15c) = 0x5a1f;
    WORD(0x100) = 1;
    while (phase < 2) {
        __asm__ volatile("nop\\nbis #0x18, sr\\nnop\\ndint\\nnop" ::: "memory");
        phase++;
    }
    result = ticks;
    done();
}"""


@pytest.mark.parametrize(("ticks", "names"), [("ticks + 1", {"wrong-result"}), ("7", set())])
def test_failures_in_sleep_and_in_interrupts_agree_with_plain_runs(tmp_path, ticks, names):
    flags = build(tmp_path, "msp430", TIMED % ticks)
    found = hunt(RESULT, **flags, all=True, replays_in=tmp_path)
    assert points_by_name(found).keys() == names_at_every_cycle(RESULT, **flags) == names
    assert found.verdict == ("violated" if names else "exhausted")


def test_runs_that_differ_only_in_a_timer_do_not_rejoin(tmp_path):
    """The watchdog bites only in a boot that has had to recover first."""
    source = """
    #define WDTCTL (*(volatile uint16_t *)0x15c)
    NV volatile uint8_t is_busy, count;
    KEPT void wait(uint8_t turns) { while (turns--) __asm__ volatile("nop"); }
    int main(void) {
        WDTCTL = 0x5a0e;
        wait(is_busy ? 60 : 1);
        is_busy = 1;
        for (count = 0; count < 20; count++) {}
        WDTCTL = 0x5a80;
        is_busy = 0;
        done();
    }"""
    script = '(on boot (check "no bite" (not (eq? (boot-cause) \'watchdog))))'
    found = hunt(script, **build(tmp_path, "msp430", source), replays_in=tmp_path)
    assert (found.depth, found.findings[0].violation.name) == (1, "no bite")


def test_a_failure_after_a_reset_counts_the_boots_before_it(tmp_path):
    source = """
    NV volatile uint8_t was_reset, result;
    int main(void) {
        if (!was_reset) { was_reset = 1; *(volatile uint16_t *)0x120 = 0xa508; for (;;) {} }
        result++;
        done();
    }"""
    (finding,) = hunt(RESULT, **build(tmp_path, "msp430", source), replays_in=tmp_path).findings
    assert [failure.boot for failure in finding.playback.failures] == [2]


def test_what_was_loaded_into_ram_lasts_only_until_the_first_failure(tmp_path):
    flags = build(tmp_path, "msp430", "int main(void) { done(); }")
    script = "(poke! (at #x2000 'u16) 1234) (on finish (output (peek #x2000 'u16)))"
    assert points_by_name(hunt(script, **flags, replays_in=tmp_path)).keys() == {"wrong-result"}


def test_eeprom_that_is_written_with_its_own_value_is_whole_again(tmp_path):
    source = """
    #include <avr/eeprom.h>
    uint8_t EEMEM level = 1;
    volatile uint8_t result;
    int main(void) {
        result = kept[0] == 1 && eeprom_read_byte(&level) == 1;
        kept[0] = 0;
        eeprom_write_byte(&level, 1);
        kept[0] = 1;
        eeprom_busy_wait();
        kept[0] = 0;
        done();
    }"""
    found = hunt(RESULT, **build(tmp_path, "avr", source), replays_in=tmp_path)
    assert (found.verdict, found.depth) == ("violated", 1)


@pytest.mark.parametrize(("turns", "names"), [(8000, set()), (9700, {"hang"})])
def test_a_run_that_rejoins_late_can_still_be_overdue(tmp_path, turns, names):
    source = """
    NV volatile uint8_t is_busy, count;
    KEPT void wait(int turns) { __asm__ volatile("1: nop\\ndec %%0\\njnz 1b" : "+r"(turns)); }
    int main(void) {
        wait(is_busy ? %d : 1);
        is_busy = 1;
        is_busy = 0;
        for (count = 0; count < 4; count++) wait(250);
        done();
    }"""
    flags = build(tmp_path, "msp430", source % turns)
    found = hunt(**flags, replays_in=tmp_path)
    assert points_by_name(found).keys() == names
    assert found.verdict == ("violated" if names else "exhausted")


CLOCK = """
static uint32_t centiseconds(void) {
    register uint32_t r0 __asm__("r0") = 0x10, r1 __asm__("r1") = 0;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}
volatile uint32_t result, spin;
"""


def test_the_clock_of_semihosting_starts_again_with_the_power(tmp_path):
    source = """int main(void) {
        result = centiseconds();
        while (centiseconds() < result + 2) {}
        kept[0] = 1;
        done();
    }"""
    flags = build(tmp_path, "cortex-m0plus", CLOCK + source)
    check = '(on finish (check "starts at 0" (= result 0)))'
    fail = "(import (wringerx power)) (fail-at (nth 1 (write (range #x60000000 #x60000001))))"
    outcome = session(check, fail, **flags).run()
    assert (outcome.boots, outcome.stop, outcome.violations) == (2, "finished", [])
    assert hunt(check, **flags).verdict == "exhausted"


@pytest.mark.parametrize(("turns", "verdict"), [(30_000, "violated"), (1, "exhausted")])
def test_runs_that_will_read_another_time_do_not_merge(tmp_path, turns, verdict):
    source = f"""int main(void) {{
        if (kept[0] == 1) for (spin = {turns}; spin; spin--) {{}}
        kept[0] = 1;
        for (spin = 40; spin; spin--) {{}}
        __asm__ volatile("movs r0, #0; movs r1, #0; movs r2, #0" ::: "r0", "r1", "r2");
        kept[0] = 2;
        for (spin = 40; spin; spin--) {{}}
        result = centiseconds();
        for (spin = 10000; spin; spin--) {{}}
        done();
    }}"""
    flags = build(tmp_path, "cortex-m0plus", CLOCK + source)
    found = hunt(RESULT, **flags, replays_in=tmp_path)
    assert found.verdict == verdict
    assert {finding.violation.name for finding in found.findings} <= {"wrong-result"}


@pytest.mark.parametrize(("cycles", "verdict"), [(100_000, "exhausted"), (5, "violated")])
def test_an_alarm_that_a_handler_makes_outlasts_a_failure(tmp_path, cycles, verdict):
    script = f"""
    (define deadline #f)
    (on boot (if deadline (set-alarm! deadline {cycles}) (set! deadline (make-alarm))))
    (on (alarm deadline) (check "in time" #f))"""
    found = hunt(script, **build(tmp_path, "msp430", COUNTS_IN_RAM), replays_in=tmp_path)
    assert found.verdict == verdict
