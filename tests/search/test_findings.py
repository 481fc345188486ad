"""What a hunt says of the bugs that it finds."""

import pytest

from tests.search.hunts import build, hunt, points_by_name
from wringerx.errors import InputError

RESULT = "(on finish (output total))"
SUMS = """
struct ledger { uint16_t spare, entries[3]; };
NV volatile struct ledger ledger;
NV volatile uint8_t total, next;
int main(void) {
    while (next < 3) {
        ledger.entries[next] = 5;
        total += 5; // adds
        next++; // moves on
    }
    done();
}"""


def line_of(tmp_path, text):
    lines = (tmp_path / "app.c").read_text().split("\n")
    return next(number for number, line in enumerate(lines, start=1) if text in line)


def test_a_finding_names_its_window_its_hazard_and_what_differs(tmp_path):
    found = hunt(RESULT, **build(tmp_path, "msp430", SUMS), all=True, replays_in=tmp_path)
    (finding,) = found.findings
    (strike,) = finding.strikes
    adds, moves_on = line_of(tmp_path, "// adds"), line_of(tmp_path, "// moves on")
    assert (strike.after.variable, strike.after.frame.line) == ("total", adds)
    assert (strike.before.variable, strike.before.frame.line) == ("next", moves_on)
    assert (finding.hazard.variable, finding.hazard.read.line) == ("total", adds)
    differences = {shown.name: shown.json for shown in finding.differences}
    assert differences == {"total": {"expected": 15, "found": 20}}
    assert [(v.name, v.text) for v in finding.violation.values] == [("total", "20, expected 15")]
    assert (finding.points, finding.is_bricked) == (3, False)


def test_an_end_that_counts_is_named_as_a_cause_of_a_wrong_result(tmp_path):
    flags = build(tmp_path, "msp430", SUMS)
    for until, warnings in (("done", 0), ("(nth 3 (write next))", 1)):
        outcome = hunt(RESULT, **{**flags, "until": until}).outcome
        assert outcome.failures
        assert sum("counts across boots" in text for text in outcome.warnings) == warnings


STUCK = """
NV volatile uint8_t is_busy, other;
int main(void) {
    if (is_busy) { %s }
    other = 1;
    is_busy = 1;
    other = 2;
    is_busy = 0;
    done();
}"""


@pytest.mark.parametrize(
    ("recovery", "id", "explanation", "power_cycles"),
    [
        ("for (;;) {}", "hang-in-main", "spins", None),
        ("for (;;) other ^= 4;", "hang-in-main", "state repeats", None),
        ("is_busy = 0; for (;;) {}", "hang-in-main", "spins", 1),
        ("for (volatile uint32_t n = 1; n; n++) {}", "hang", "ten times", None),
        ("((void (*)(void))0x3000)();", "crash-in-main", "no memory", None),
    ],
)
def test_with_no_script_it_finds_hangs_and_crashes_and_tells_if_they_last(
    tmp_path, recovery, id, explanation, power_cycles
):
    flags = build(tmp_path, "msp430", STUCK % recovery)
    (finding,) = hunt(**flags, replays_in=tmp_path).findings
    assert (finding.violation.id, finding.power_cycles) == (id, power_cycles)
    assert explanation in finding.violation.explanation
    assert finding.is_bricked == (power_cycles is None)
    # The window takes in the write to `other`, after which a failure does the same.
    assert {finding.strikes[0].after.variable, finding.strikes[0].before.variable} == {"is_busy"}


def test_a_write_that_nothing_read_first_is_no_hazard(tmp_path):
    source = """
    NV volatile uint8_t is_valid, total;
    int main(void) { if (!is_valid) {} is_valid = 0; total = 1; done(); }"""
    script = '(on boot (check "x" (or (= (boots) 1) (= total 0))))'
    (finding,) = hunt(script, **build(tmp_path, "msp430", source)).findings
    assert (finding.strikes[0].after.variable, finding.hazard) == ("total", None)


def test_a_bug_that_needs_three_failures_gets_exactly_three(tmp_path):
    source = """
    NV volatile uint8_t tries;
    int main(void) { if (++tries == 4) for (;;) {} tries = 0; done(); }"""
    flags = build(tmp_path, "msp430", source)
    found = hunt(**flags, replays_in=tmp_path)
    assert (found.depth, [f.boot for f in found.findings[0].playback.failures]) == (3, [1, 2, 3])
    shallow = hunt(**flags, depth=2)
    assert (shallow.verdict, shallow.depth, shallow.outcome.exit_code()) == ("bounded", 2, 0)


def test_more_failures_than_the_probe_can_queue_still_replay(tmp_path):
    source = """
    NV volatile uint8_t tries;
    int main(void) { if (++tries == 41) for (;;) {} tries = 0; done(); }"""
    assert hunt(**build(tmp_path, "msp430", source), replays_in=tmp_path).depth == 40


def test_a_steady_run_that_fails_is_the_only_finding(tmp_path):
    flags = build(tmp_path, "msp430", SUMS)
    found = hunt('(on finish (check "x" (= total 1)))', **flags, replays_in=tmp_path)
    assert (found.verdict, found.depth, found.findings[0].strikes) == ("violated", 0, [])


def test_a_steady_run_that_does_not_finish_proves_nothing(tmp_path):
    found = hunt(**build(tmp_path, "msp430", SUMS), max_cycles=20)
    assert (found.verdict, found.depth, found.outcome.exit_code()) == ("bounded", 0, 4)


def test_reads_of_unwritten_ram_are_reported_even_if_only_a_failure_leads_to_them(tmp_path):
    source = """
    NV volatile uint8_t is_ready;
    NV volatile uint16_t total;
    int main(void) {
        volatile uint16_t *scratch = (uint16_t *)0x2000;
        if (!is_ready) { *scratch = 7; is_ready = 1; }
        total = *scratch; // reads
        done();
    }"""
    flags = build(tmp_path, "msp430", source)
    silent = hunt(**flags)
    (read,) = silent.unwritten_reads
    assert (read.variable, read.frame.line) == ("0x2000", line_of(tmp_path, "// reads"))
    assert any("nothing has written" in warning for warning in silent.outcome.warnings)
    assert any("some of that RAM is read" in text for text in silent.assumptions)
    assert hunt(RESULT, **flags).findings[0].unwritten_reads == [read]
    assert hunt(**build(tmp_path, "msp430", SUMS)).unwritten_reads == []


def test_a_read_of_unwritten_ram_is_found_beside_a_watch_on_reads(tmp_path):
    source = """
    volatile uint8_t seen;
    int main(void) { seen = 1; seen += *(volatile uint8_t *)0x2000; seen += seen; done(); }"""
    script = """(define reads 0) (on boot (set! reads 0)) (on (read seen) (set! reads (+ reads 1)))
        (on finish (check "all are seen" (>= reads 2)))"""
    found = hunt(script, **build(tmp_path, "msp430", source))
    assert (found.verdict, [read.variable for read in found.unwritten_reads]) == (
        "exhausted",
        ["0x2000"],
    )


def test_only_the_outputs_at_the_end_are_compared(tmp_path):
    flags = build(tmp_path, "msp430", SUMS)
    early = hunt("(on (change total) (output total))", **flags)
    assert (early.verdict, early.outcome.exit_code()) == ("bounded", 4)
    assert "not compared" in early.outcome.doubts[0]
    at_the_end = hunt(
        "(on boot (output 1)) (on (call done) (output total))", **flags, replays_in=tmp_path
    )
    assert points_by_name(at_the_end).keys() == {"wrong-result"}


@pytest.mark.parametrize("value", ["ledger", "(list 1.5 (/ 0. 0.) 'a (vector next 4294967296))"])
def test_equal_results_of_any_shape_are_equal(tmp_path, value):
    found = hunt(f"(on finish (output {value}))", **build(tmp_path, "msp430", SUMS), depth=1)
    assert found.findings == []


@pytest.mark.parametrize(
    "script",
    [
        "(on (after 50) (power-fail!))",
        "(on (change next) (log next) (power-fail!))",
        (
            "(import (wringerx power)) (fail-randomly step 0.5) (fail-at boot (delay 9)) "
            "(fail-every 5 9)"
        ),
        "(firmware (fail-every 30))",
    ],
)
def test_the_scripts_own_failures_are_ignored_with_a_warning(tmp_path, script):
    flags = build(tmp_path, "msp430", STUCK % "")
    script = script.replace("next", "other")
    found = hunt(script, **flags)
    assert (found.verdict, found.outcome.boots, found.states) == (
        "exhausted",
        1,
        hunt(**flags).states,
    )
    assert all("ignored" in warning for warning in found.outcome.warnings)
    assert found.outcome.warnings


def test_an_accepted_check_hides_no_other_bug(tmp_path):
    (tmp_path / "accepted").write_text("too-much\nunused\n")
    flags = build(tmp_path, "msp430", SUMS) | {"accept": tmp_path / "accepted"}
    check = '(on (change total) (check "too much" (< total 20)))'
    found = hunt(check, RESULT, **flags, replays_in=tmp_path)
    assert {f.violation.id: f.violation.accepted for f in found.findings} == {
        "wrong-result": False,
        "too-much": True,
    }
    alone = hunt(check, **flags, depth=2)
    assert (alone.outcome.exit_code(), [f.violation.id for f in alone.findings]) == (
        0,
        ["too-much"],
    )


def test_an_accepted_hang_leaves_the_hunt_incomplete(tmp_path):
    (tmp_path / "accepted").write_text("hang-in-main\nunused\n")
    found = hunt(**build(tmp_path, "msp430", STUCK % "for (;;) {}"), accept=tmp_path / "accepted")
    assert (found.outcome.exit_code(), found.outcome.complete) == (0, False)
    assert (found.verdict, found.bound, found.covered) == ("bounded", "accepted", 1)
    assert any("`unused` matches no violation" in warning for warning in found.outcome.warnings)


def test_a_wait_for_what_is_not_simulated_is_neither_a_hang_nor_a_pass(tmp_path):
    waits = "while (!*(volatile uint16_t *)0x4a0) {}"
    found = hunt(**build(tmp_path, "msp430", STUCK % waits))
    assert (found.verdict, found.findings, found.outcome.exit_code()) == ("bounded", [], 4)
    assert "after the power failed" in found.outcome.doubts[0]


def test_an_error_in_the_script_that_only_a_failure_shows_says_which(tmp_path):
    with pytest.raises(InputError, match=r"(?s)1.scm:1.*after the power failed.*`main`"):
        hunt("(on boot (quotient 1 (- is_busy 1)))", **build(tmp_path, "msp430", STUCK % ""))


ENDS_TWO_WAYS = """
NV volatile uint8_t phase, other;
KEPT void known(void) { %(end)s }
KEPT void unknown(void) { __asm__ volatile("nop"); %(end)s }
int main(void) {
    if (phase == 1) known();
    if (phase == 2) unknown();
    phase = 1;
    other = 1;
    phase = 2; // opens
    other = 2;
    phase = 0; // closes
    done();
}"""
ENDS = {"hang": 'for (;;) __asm__ volatile("nop");', "crash": '__asm__ volatile("br #0x2000");'}


@pytest.mark.parametrize("name", ENDS)
def test_an_accepted_crash_or_hang_hides_no_other(tmp_path, name):
    flags = build(tmp_path, "msp430", ENDS_TWO_WAYS % {"end": ENDS[name]})
    (tmp_path / "accepted").write_text(f"{name}-in-known\n")
    found = hunt(**flags, accept=tmp_path / "accepted", all=True, replays_in=tmp_path)
    assert [(f.violation.id, f.violation.accepted, f.points) for f in found.findings] == [
        (f"{name}-in-known", True, 2),
        (f"{name}-in-unknown", False, 2),
    ]
    (strike,) = found.findings[1].strikes
    window = (strike.after.frame.line, strike.before.frame.line)
    assert window == (line_of(tmp_path, "// opens"), line_of(tmp_path, "// closes"))
    assert hunt(**flags, accept=tmp_path / "accepted").verdict == "violated"


@pytest.mark.parametrize("recovery", ["for (;;) {}", "for (;;) other ^= 4;"])
def test_a_hang_is_found_where_the_script_says_when_to_finish(tmp_path, recovery):
    flags = build(tmp_path, "msp430", STUCK % recovery) | {"until": None}
    (finding,) = hunt("(on (call done) (finish!))", **flags, replays_in=tmp_path).findings
    assert finding.violation.id == "hang-in-main"
    assert "never reach `finish!`" in finding.violation.explanation


def test_a_hazard_is_found_behind_a_later_read_that_does_not_run_again(tmp_path):
    source = """
    NV volatile uint8_t total, is_done;
    volatile uint8_t first;
    int main(void) {
        if (!is_done) {
            uint8_t before = total; // reads
            if (!before) first = total;
            total = before + 1;
            is_done = 1;
        }
        done();
    }"""
    (finding,) = hunt(RESULT, **build(tmp_path, "msp430", source)).findings
    assert finding.hazard.read.line == line_of(tmp_path, "// reads")


def test_an_end_that_is_a_time_claims_nothing_about_hangs(tmp_path):
    flags = build(tmp_path, "msp430", STUCK % "for (;;) {}") | {"until": "(after 500)"}
    found = hunt(**flags)
    assert "hang" not in found.assumptions[0]
    assert any("a stuck device reaches" in warning for warning in found.outcome.warnings)
    (finding,) = hunt("(on finish (output is_busy))", **flags).findings
    assert finding.is_bricked is None
