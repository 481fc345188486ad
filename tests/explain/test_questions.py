"""The questions as a user asks them, on the examples."""

import subprocess
from xml.etree import ElementTree

import pytest

import wringerx
from examples.build import EXAMPLES
from tests.explain.boards import SAMPLERS, build, explain, texts
from tests.toolchain import require
from wringerx.explaining.story import Repeat, folded

BLINK, SENSE = EXAMPLES / "sensing" / "blink.elf", EXAMPLES / "sensing" / "sense.scm"
COUNTER = f"""
volatile uint8_t latest, open;
uint32_t total;
void on_sample(unsigned value) {{ total += value; open = total == 0x7fffffff; }}
{SAMPLERS["msp430"].source}
int main(void) {{ start(); for (;;) sample(); }}
"""


def sense(**settings):
    return wringerx.explain(SENSE, **settings).json


def patterns(document):
    states = document["machine"]["states"]
    return [" ".join(state["values"].values()) if state["values"] else None for state in states]


def edges(document):
    return [
        (one["from"], one["to"], one["events"], *(frame["function"] for frame in one["frames"]))
        for one in document["machine"]["edges"]
    ]


def test_how_to_light_an_led():
    found = explain(BLINK, how_to="LED 1 is on")
    assert (found["verdict"], found["length"], found["shortest"]) == ("found", 4, True)
    assert patterns(found) == [None, "off", "on"]
    assert edges(found) == [
        (0, 1, "", "main"),
        (1, 1, "tick TIMER0_COMP \N{MULTIPLICATION SIGN}3"),
        (1, 2, "tick TIMER0_COMP", "led1_toggle"),
    ]
    assert [one["kind"] for one in found["inputs"]] == ["time"]


def test_a_template_means_what_its_scheme_does():
    scheme = "(and (= DDRA 7) (not (zero? (bitwise-and PORTA 4))) (zero? (bitwise-and PORTA 3)))"
    sentences = ["the LEDs are off-on-on", "LED 1 is off, LED 2 is on and PA0 is low"]
    assert {explain(BLINK, how_to=goal)["length"] for goal in (scheme, *sentences)} == {24}
    assert explain(BLINK, how_to="ticks is 9 or LED 3 is on")["length"] == 9


def test_none_exists():
    bounded = wringerx.explain(elf=BLINK, how_to="(> ticks 15)")
    assert "none exists in runs of up to 1,000 events (--depth)" in bounded.report
    found = wringerx.explain(SENSE, how_to="(> P1OUT 7)", input="A0=0..63")
    assert (found.ok, found.json["verdict"], found.json["machine"]) == (True, "exhausted", None)
    assert "none exists, however many events come" in found.report


def test_what_if_the_sensor_reads_0x13():
    found = sense(what_if="A0=0x13")
    assert (found["verdict"], patterns(found)) == ("exhausted", [None, "off off off", "off on on"])
    assert edges(found)[1] == (1, 2, "tick TIMER0_A0, A0 = 0x13", "leds_set")
    assert patterns(sense(what_if="A0=0x08")) == [None, "off off off"]


def test_an_edge_has_all_the_values_that_take_it():
    found = sense(what_if="A0=0..9", show="LED 1 is on")
    assert (1, 2, "tick TIMER0_A0, A0 = 0x4..0x7", "leds_set") in edges(found)
    assert (2, 1, "tick TIMER0_A0, A0 = 0x0..0x3 | 0x8..0x9", "leds_set") in edges(found)


def test_what_if_time_passes():
    assert len(patterns(explain(BLINK, what_if="time=any"))) == 1 + 8
    assert patterns(explain(BLINK, what_if="time=300ms")) == [None, "off off off", "on off off"]


def test_what_is_sent_is_an_output():
    found = explain(EXAMPLES / "schedulers" / "events.elf", what_if="time=1100ms")
    sent = {one["sends"] for one in found["machine"]["edges"]}
    assert "USART0 sends 0x30 '0'" in sent


def test_two_exact_readings_are_found_and_replay(tmp_path):
    found = sense(how_to="enter_service is called", save=tmp_path / "answer.json")
    assert texts(found) == ["tick TIMER0_A0", "A0 = 0xa5c", "tick TIMER0_A0", "A0 = 0x3e7"]
    assert found["states"] < 200  # not one for each reading
    again = wringerx.replay(found["replay"])
    assert [one.function for one in again.violations] == ["enter_service"]
    assert again.warnings == ()


def test_the_goal_sees_the_scripts_definitions_and_passes_their_checks(tmp_path):
    text = '(define limit 6) (define (late?) (> ticks limit)) (invariant "early" (< ticks 3))'
    found = explain(BLINK, text=text, how_to="(late?)", save=tmp_path / "answer.json")
    assert found["length"] == 7
    assert "some runs violate `early`, and go on" in found["warnings"]
    violations = wringerx.replay(found["replay"]).violations
    assert [(one.name, one.accepted) for one in violations] == [
        ("early", True),
        ("reached (late?)", False),
    ]
    assert len(wringerx.explain(found["replay"]).json["events"]) == 7


def test_start_up_can_be_passed_over(tmp_path):
    assert explain(BLINK, how_to="LED 1 is off")["length"] == 0
    assert explain(BLINK, how_to="LED 1 is off", since="led1_toggle")["length"] == 4
    assert explain(BLINK, how_to="LED 1 is off", since="300ms")["length"] == 8
    assert (
        explain(BLINK, how_to="led1_toggle is called", since="300ms", save=tmp_path)["length"] == 8
    )


def test_a_part_that_means_nothing_alone_is_not_split_off():
    found = explain(BLINK, how_to="(and (positive? ticks) (= (quotient 10 ticks) 2))")
    assert (found["length"], len(found["machine"]["parts"])) == (4, 1)


def test_repetition_is_folded():
    found = wringerx.explain(elf=BLINK, how_to="(nth 5 (call led3_toggle))", show="LED 1 is on")
    assert "10 times:" in found.report
    assert max(len(one["steps"]) for one in found.json["machine"]["edges"]) == 10


@pytest.mark.parametrize(
    "text", ["", "a", "aaab", "abababc", "aabaabaab", "abcabcaabbaabb", "aaaabaaaab"]
)
def test_folding_loses_nothing(text):
    def unfolded(items):
        return "".join(unfolded(i.items) * i.count if isinstance(i, Repeat) else i for i in items)

    assert unfolded(folded(text)) == text
    assert folded("aabaabaab") == (Repeat((Repeat(("a",), 2), "b"), 3),)


@pytest.mark.parametrize(
    ("settings", "bound", "ok"),
    [
        ({"depth": 1}, "depth", True),
        ({"timeout": 0.1}, "timeout", False),
        ({"memory": "1M"}, "memory", False),
    ],
)
def test_a_search_that_hits_its_bound_says_so(tmp_path, settings, bound, ok):
    elf = build("msp430", tmp_path, COUNTER)
    for question in ({"how_to": "open is 1"}, {"what_if": "A0=any", "show": "open"}):
        result = wringerx.explain(elf=elf, **question, **settings)
        found = result.json
        assert (found["verdict"], found["bound"]) == ("bounded", bound)
        assert (result.ok, found["complete"]) == (ok, ok)
        assert "however many" not in result.report
        assert ok == ("in runs of up to 1 event (--depth)" in result.report)


def test_an_answer_is_found_beside_a_run_that_never_repeats(tmp_path):
    source = """volatile uint32_t turns; volatile uint8_t open;
    int main(void) {
        W(0x130) = 0;
        while (!(B(0x200) & 1)) turns++;
        while (!(B(0x200) & 2)) turns++;
        for (;;) open = 1;
    }"""
    found = explain(build("msp430", tmp_path, source), how_to="open is 1", timeout=1)
    assert (texts(found), found["shortest"]) == (["P1.0 reads 1", "P1.1 reads 1"], False)


def test_why_a_saved_violation_comes(tmp_path):
    saved = tmp_path / "bug.json"
    hunt = wringerx.hunt(EXAMPLES / "checkpoints" / "predicate.scm", save=saved)
    found = wringerx.explain(saved).json
    assert found["violation"]["cycle"] == hunt.violations[0].cycle
    assert texts(found) == ["power fails in save_state"]
    states = found["machine"]["states"]
    assert states[found["machine"]["final"]]["text"] == "violation: bad restore of state"
    assert any(one["to"] == 0 for one in found["machine"]["edges"])


def test_why_has_a_state_for_each_valuation_of_the_checks_parts(tmp_path):
    text = """(invariant "not both" (or (< ticks 100) (= PORTA 0)))
              (on (nth 2 (call led1_toggle)) (flip! ticks 7))"""
    wringerx.load(elf=BLINK, text=text, save=tmp_path / "bug.json")
    found = wringerx.explain(tmp_path / "bug.json").json
    assert found["machine"]["parts"] == ["(< ticks 100)", "(= PORTA 0)"]
    assert [one["kind"] for one in found["events"]] == [*["tick"] * 8, "fault"]


def test_why_passes_over_an_accepted_violation(tmp_path):
    text = """(on (nth 1 (call led1_toggle)) (violation "early"))
              (on (nth 2 (call led1_toggle)) (violation "late"))"""
    (tmp_path / "accepted").write_text("early\n")
    wringerx.load(elf=BLINK, text=text, accept=tmp_path / "accepted", save=tmp_path / "bug.json")
    found = wringerx.explain(tmp_path / "bug.json").json
    assert (found["violation"]["name"], found["warnings"]) == ("late", [])
    assert [one["kind"] for one in found["events"]] == ["tick"] * 8


@pytest.mark.parametrize(
    ("sentence", "length"), [("ticks is true", 1), ("ticks is not false", 1), ("ticks is false", 0)]
)
def test_an_integer_is_true_as_in_c(sentence, length):
    assert explain(BLINK, how_to=sentence)["length"] == length


def test_a_float_cannot_be_shown():
    with pytest.raises(wringerx.InputError, match=r"--show: .*a float has too many values"):
        explain(BLINK, what_if=["time=any"], show=["(* ticks 0.5)"])


def test_dot_and_the_page_keep_text_as_text(tmp_path):
    goal = '(and (< 5 ticks) (eq? "<b>&\\"\\\\N" "<b>&\\"\\\\N"))'
    found = explain(BLINK, how_to=goal, dot=tmp_path / "a.dot", html=tmp_path / "a.html")
    part = found["machine"]["parts"][1]
    page = (tmp_path / "a.html").read_text()
    assert "://" not in page
    own = page[page.index("<svg") : page.index("</svg>") + len("</svg>")]
    drawn = subprocess.run(
        [require("dot"), "-Tsvg", tmp_path / "a.dot"], capture_output=True, check=True
    )
    for picture in (own, drawn.stdout):
        assert f"{part} is true" in "".join(ElementTree.fromstring(picture).itertext())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"how_to": "LED 4 is on"}, "there is no LED 4"),
        ({"how_to": "LED 1 is on", "leds": "none"}, "the LEDs' pins are not known"),
        ({"how_to": "it all goes well"}, "fits no template"),
        ({"how_to": ""}, "is not one expression"),
        ({"how_to": "(> tick 1)"}, "ticks"),
        ({"how_to": "(> TCNT0 9)"}, "`TCNT0` can change with no store"),
        ({"how_to": "(> (cycles) 9)"}, "can change with no store"),
        ({"how_to": "(> n 3)", "text": "(define n 0) (on boot (set! n (+ n 1)))"}, "script's `n`"),
        ({"how_to": "(= 1 (quotient 1 ticks))"}, "zero"),
        ({"how_to": "LED 1 is on", "until": "main", "input": "time=1s"}, "give only one"),
        ({"how_to": "LED 1 is on", "supply": "47uF"}, "fails the power itself"),
        ({"how_to": "LED 1 is on", "html": BLINK}, "would overwrite"),
        ({"what_if": "A0"}, "is not INPUT=VALUE"),
        ({"what_if": "PB9=1"}, "has no input `PB9`"),
        ({"what_if": "PB1=2"}, "can be 0, 1"),
        ({"what_if": "A0=9..1"}, "is empty"),
        ({"what_if": ["A0=1", "a0=2"]}, "given twice"),
        ({"what_if": "0x100=1"}, "not the address of a peripheral's register"),
        ({"what_if": "time=any", "show": "(list ticks)"}, "integer"),
        ({"what_if": "time=any", "save": "x.json"}, "only an answer to --how-to"),
        ({"show": "ticks"}, "there is no question"),
    ],
)
def test_a_bad_question_is_refused(settings, message):
    with pytest.raises(wringerx.InputError) as error:
        explain(BLINK, **settings)
    assert message in str(error.value)


def test_a_reading_that_the_converter_cannot_give_is_refused():
    with pytest.raises(wringerx.InputError, match="its converter has 12 bits"):
        sense(what_if="A0=5000")
    assert (
        "no run that was tried takes `A3` from the search"
        in sense(what_if=["A0=1", "A3=1"])["warnings"]
    )
