"""The engine on programs whose answers can be worked out by hand, and its refusals."""

import re

import pytest

from tests.campaign.engines import Settlement
from tests.campaign.programs import OUTPUTS, VARIABLES, generate
from tests.scripts import session
from tests.search.hunts import build
from wringerx.campaign.engine import Engine
from wringerx.campaign.faults import Faults
from wringerx.errors import InputError

RESULT = "(on finish (output result))"
COPIES = """
volatile uint8_t source = 0x0f, unused = 1, result;
KEPT void copy(void) { result = source; }
KEPT void never(void) { unused++; }
int main(void) { copy(); done(); }
"""
IN_COPY = {"during": ("copy",)}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """`copy` is two instructions: a move, and a return."""
    return build(tmp_path_factory.mktemp("copies"), "msp430", COPIES)


@pytest.mark.parametrize(
    ("table", "wrong", "harmless"),
    [
        ({"variables": ("source",)}, 8, 8),
        ({"variables": ("result",)}, 8, 8),
        ({"variables": ("unused",)}, 0, 16),
        ({"variables": ("source",), "model": "burst", "width": 3}, 6, 6),
        ({"variables": ("source",), "model": "stuck-at-0"}, 4, 12),
        ({"variables": ("result",), "model": "stuck-at-1"}, 8, 8),
        ({"variables": ("result", "source"), "model": "stuck-at-value", "value": 15}, 0, 4),
        ({"variables": ("source",), "model": "zeroed-byte"}, 1, 1),
        ({"variables": ("source",), "model": "leaking-bit"}, 4, 12),
        ({"model": "forgets"}, 1, 1),
        ({"variables": ("source",), "weight": "time"}, 8, 8 * 8),
    ],
)
def test_each_model_gives_the_counts_that_follow_from_the_code(copies, table, wrong, harmless):
    script = f"(import (wringerx faults)) (define-fault (forgets) (poke! result 0)) {RESULT}"
    expected = {"wrong-result": wrong, "not-manifested": harmless}
    assert Settlement(script, copies, **table, **IN_COPY).outcomes() == {
        k: n for k, n in expected.items() if n
    }


def test_a_failure_only_diverges_unless_a_flip_outlasts_it(tmp_path):
    flags = build(
        tmp_path,
        "msp430",
        COPIES.replace(
            "volatile uint8_t source = 0x0f,", "NV volatile uint8_t source = 15;\nvolatile uint8_t"
        ),
    )
    assert Settlement(RESULT, flags, "power-failure", **IN_COPY).outcomes() == {"diverged": 2}
    both = Settlement(RESULT, flags, "flip-and-failure", variables=("source", "result"), **IN_COPY)
    assert both.outcomes() == {"wrong-result": 16, "diverged": 16}
    outcome, _ = both.engine.replay(both.first_row("wrong-result"))
    assert [fault.what for fault in outcome.violations[0].faults] == [
        "bit 0 of source was flipped",
        "power failed",
    ]


def test_a_stuck_register_outlasts_a_write_to_it(tmp_path):
    source = """volatile uint8_t result;
    KEPT void copy(void) { __asm__ volatile("nop"); }
    int main(void) {
        copy(); __asm__ volatile("mov #15, r9\\nmov.b r9, &result" ::: "r9"); done();
    }"""
    flags = build(tmp_path, "msp430", source)
    assert Settlement(RESULT, flags, variables=("r9",), **IN_COPY).outcomes() == {
        "not-manifested": 40
    }
    stuck = Settlement(RESULT, flags, "stuck-at-0", variables=("r9",), **IN_COPY)
    assert stuck.outcomes() == {"wrong-result": 8, "not-manifested": 32}
    assert (
        stuck.engine.replay(stuck.first_row("wrong-result"))[0].violations[0].faults[0].what
        == "bit 0 of r9 was stuck at 0"
    )


def test_a_check_wins_over_a_wrong_result_unless_it_is_accepted(copies, tmp_path):
    script = f'(on finish (check "low bits" (< result 16))) {RESULT}'
    found = Settlement(script, copies, variables=("source",), **IN_COPY)
    assert found.outcomes() == {"detected": 4, "wrong-result": 4, "not-manifested": 8}
    assert [(group.name, group.outcomes["detected"]) for group in found.summary.detectors] == [
        ("low-bits", 4)
    ]
    (tmp_path / "accepted").write_text("low-bits")
    accepting = Settlement(
        script, copies | {"accept": tmp_path / "accepted"}, variables=("source",), **IN_COPY
    )
    assert accepting.outcomes() == {"wrong-result": 8, "not-manifested": 8}


def test_an_error_in_the_script_that_a_fault_causes_is_a_detection(copies):
    found = Settlement(
        "(on finish (output (quotient 99 (- result 14))))", copies, variables=("source",), **IN_COPY
    )
    assert (found.outcomes()["detected"], found.summary.detectors[0].name) == (1, "script-error")
    outcome, verdict = found.engine.replay(found.first_row("detected"))
    assert (verdict, outcome.violations[0].span.line, outcome.cycles > 0) == ("detected", 1, True)


def test_a_check_that_fires_late_wins_over_a_hang(tmp_path):
    flags = build(
        tmp_path,
        "msp430",
        COPIES.replace("copy(); done();", "copy(); while (result != 15) {} done();"),
    )
    script = '(define n 0) (on (every 100) (set! n (+ n 1)) (check "in time" (< n 60)))'
    assert Settlement("", flags, variables=("source",), **IN_COPY).outcomes()["hang"] == 8
    engine = Engine(
        session(script, **flags), [Faults("x", "bit-flip", ("source",), during=("copy",))]
    )
    assert {row.outcome for chunk in engine.chunks() for row in engine.run(chunk).rows} == {0}


INDIRECT_USES = {
    "DMA": (
        "msp430",
        """#define WORD(address) (*(volatile uint16_t *)(address))
        WORD(0x512) = (uint16_t)&source; WORD(0x516) = (uint16_t)&result; WORD(0x51a) = 1;
        WORD(0x510) = 0x10d0; WORD(0x510) |= 1;""",
    ),
    "a bit-band store": (
        "cortex-m4",
        """*(volatile uint32_t *)(0x22000000 + 32 * ((uint32_t)&source - 0x20000000)) = 1;
        result = source;""",
    ),
    "semihosting": (
        "cortex-m4",
        """register int r0 __asm__("r0") = 3; register volatile void *r1 __asm__("r1") = &source;
        __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1));""",
    ),
}


@pytest.mark.parametrize("use", INDIRECT_USES)
def test_a_use_need_not_be_a_load(tmp_path, use):
    family, code = INDIRECT_USES[use]
    source = f"""volatile uint8_t source = 15, result;
    KEPT void copy(void) {{ __asm__ volatile("nop"); }}
    int main(void) {{ copy();\n{code}\ndone(); }}"""
    found = Settlement(RESULT, build(tmp_path, family, source), variables=("source",), **IN_COPY)
    assert found.summary.outcomes["not-manifested"] == (2 if "bit-band" in use else 0)


BLINKS = """
#include <avr/io.h>
volatile uint8_t pattern = 1, pause = 100, is_alive = 1, padding = 2;
KEPT void copy(void) { __asm__ volatile("nop"); }
int main(void) {
    DDRB = 0xff; UCSR0B = 1 << TXEN0;
    copy();
    for (;;) {
        if (is_alive) { %s; }
        for (uint8_t i = 0; i < padding && i < 3; i++) __asm__ volatile("nop");
        for (uint8_t i = pause; i; i--) __builtin_avr_delay_cycles(40);
    }
}"""


@pytest.mark.parametrize("output", ["PORTB ^= pattern", "UDR0 = pattern"])
@pytest.mark.parametrize(
    ("place", "outcomes"),
    [
        ("pattern", {"wrong-result"}),
        ("is_alive", {"hang", "not-manifested"}),
        ("padding", {"diverged"}),
    ],
)
def test_firmware_that_never_ends_is_judged_by_its_pins_and_uart(tmp_path, output, place, outcomes):
    flags = build(tmp_path, "avr", BLINKS % output) | {"until": "(after (ms 3))"}
    found = Settlement("", flags, variables=(place,), **IN_COPY)
    assert found.engine.judged_by == "its pins and serial lines"
    # With no pattern, a pin stops changing.
    assert found.outcomes().keys() == outcomes | (
        {"hang"} if (place, output[0]) == ("pattern", "P") else set()
    )
    for name in found.outcomes().keys() & {"hang", "wrong-result"}:
        assert (
            "pins and serial"
            in found.engine.replay(found.first_row(name))[0].violations[0].explanation
        )


def test_a_replay_names_the_first_io_that_differs(tmp_path):
    flags = build(tmp_path, "avr", BLINKS % "UDR0 = pattern") | {"until": "(after (ms 3))"}
    found = Settlement("", flags, variables=("pattern",), **IN_COPY)
    row = found.first_row("wrong-result")
    (shown,) = found.engine.replay(row)[0].violations[0].values
    sent = 1 ^ 1 << row.site
    assert re.fullmatch(
        rf"{sent:#04x} on (\w+) at (\S+) ms, expected 0x01 on \1 at \2 ms", shown.text
    )


@pytest.mark.parametrize("stop", ["for (;;)", 'SMCR = 1 << SE; for (;;) __asm__("sleep")'])
@pytest.mark.parametrize(("goes_on", "outcome"), [(1, "hang"), (0, "diverged")])
def test_a_device_that_stops_for_good_after_its_last_io_hangs(tmp_path, stop, goes_on, outcome):
    source = f"""#include <avr/io.h>
    volatile uint8_t goes_on = {goes_on}, turns;
    KEPT void copy(void) {{ __asm__ volatile("nop"); }}
    int main(void) {{ DDRB = PORTB = 1; copy(); while (goes_on == 1) turns++; {stop}; }}"""
    flags = build(tmp_path, "avr", source) | {"until": "(after (ms 3))"}
    found = Settlement("", flags, variables=("goes_on",), **IN_COPY)
    assert found.outcomes().keys() - {"not-manifested"} == {outcome}


def test_blinking_too_fast_or_too_slowly_is_wrong(tmp_path):
    flags = build(tmp_path, "avr", BLINKS % "PORTB ^= pattern") | {"until": "(after (ms 3))"}
    found = Settlement("", flags, variables=("pause",), **IN_COPY)
    by_bit = {site: name for (site, _), name in found.manifested().items()}
    assert (by_bit[6], by_bit[4]) == ("wrong-result", "wrong-result")


def test_with_nothing_to_compare_it_says_so(copies):
    (warning,) = Settlement("", copies, variables=("source",)).engine.warnings
    assert "no result is compared" in warning


@pytest.mark.parametrize("family", ["msp430", "cortex-m4", "avr"])
def test_chunks_give_the_same_rows_in_any_order_on_any_engine(tmp_path, family):
    shared = session(OUTPUTS, **generate(tmp_path, family, 1))
    tables = [
        Faults("all", "bit-flip", areas=("ram", "code", "sp")),
        Faults("stuck", "stuck-at-1", VARIABLES),
        Faults("some", "bit-flip", areas=("registers", "stack"), samples=20_000),
    ]
    one, other = Engine(shared, tables), Engine(shared, tables)
    chunks = one.chunks()
    forwards = [one.run(chunk) for chunk in chunks]
    assert [other.run(chunk) for chunk in reversed(chunks)] == forwards[::-1]
    ids = [row.id for settled in forwards for row in settled.rows]
    assert (len(chunks) > 4, ids) == (True, sorted(set(ids)))
    one.cancel()
    assert one.run(chunks[0]) is None


def test_a_site_with_many_classes_is_cut_between_chunks_and_loses_none(tmp_path):
    source = """volatile uint8_t source = 1, result;
    int main(void) { for (uint16_t i = 0; i < 9000; i++) result |= source & 1; done(); }"""
    found = Settlement(
        RESULT, build(tmp_path, "msp430", source), "stuck-at-value", value=1, variables=("source",)
    )
    assert len(found.engine.chunks()) > 1
    covered = [
        moment for row in found.rows for moment in range(row.first_moment, row.last_moment + 1)
    ]
    assert covered == list(range(len(covered)))
    assert found.experiments in (9000, 9001)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"variables": ("sourec",)}, "did you mean `source`"),
        ({"model": "bit-flop", "areas": ("ram",)}, "did you mean `bit-flip`"),
        ({"areas": ("stak",)}, "did you mean `stack`"),
        ({"areas": ("ram",), "during": ("cpy",)}, "did you mean `copy`"),
        ({"areas": ("ram",), "during": ("never",)}, "none of its `during` functions runs"),
        ({}, "needs `variables` or `areas`"),
        ({"model": "power-failure", "areas": ("ram",)}, "strikes no place"),
        ({"variables": ("source", '(section ".data")')}, "overlap"),
        ({"variables": ("P1OUT",)}, "is not in RAM"),
        ({"variables": ("(at (reg 'sp) 'u8)",)}, "no fixed place"),
        ({"variables": ("source result",)}, "is not one name"),
        ({"variables": ("source",), "width": 2}, "only for the model `burst`"),
        ({"model": "burst", "variables": ("source",), "width": 9}, "has 8 bits"),
        ({"model": "burst", "variables": ("source",), "width": 33}, "from 2 to 32"),
        ({"model": "stuck-at-value", "variables": ("source",)}, "needs a `value`"),
        ({"model": "zeroed-byte", "areas": ("sp",)}, "is a register"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused_by_name(copies, table, message):
    with pytest.raises(InputError, match=f"(?s)the faults `mine`.*{re.escape(message)}"):
        Engine(
            session("(import (wringerx faults))", **copies),
            [Faults("mine", **{"model": "bit-flip"} | table)],
        )


def test_a_golden_run_that_is_too_long_is_refused(tmp_path):
    flags = build(
        tmp_path,
        "msp430",
        "int main(void) { for (volatile long i = 0; i < 2000000; i++) {} done(); }",
    )
    with pytest.raises(InputError, match="limit is 16,777,216"):
        Engine(session("", **flags, max_cycles="1e9"), [Faults("x", "instruction-skip")])


def test_a_row_from_elsewhere_is_refused(copies):
    found = Settlement(RESULT, copies, variables=("source",))
    for change in ({"site": 8}, {"last_moment": 10**9}, {"site": -1}):
        row = found.rows[0]._replace(**change)
        with pytest.raises(InputError, match="not one of"):
            found.engine.replay(row)
        with pytest.raises(InputError, match="not one of"):
            found.engine.summarise(0, [row], 1)


def test_a_detector_that_is_named_after_a_trigger_has_a_plain_id(tmp_path):
    source = "volatile uint8_t n; KEPT void f(void) { n++; } int main(void) { f(); f(); done(); }"
    script = "(import (wringerx intermittent)) (makes-progress (call f) (within 2000))"
    summary = Settlement(script, build(tmp_path, "avr", source), areas=("sr", "pc")).summary
    assert [group.name for group in summary.detectors] == ["call-f-makes-no-progress"]
