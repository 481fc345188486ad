"""TinyOS applications, as in Bucur's "Intelligible TinyOS Sensor Systems"."""

import pytest

from tests.explain.boards import explain
from tests.published.images import image

LEDS = {"PA0", "PA1", "PA2"}  # of the MICA boards


@pytest.mark.parametrize(
    ("name", "inputs", "leds", "others"),
    [
        ("Blink_micaz", {"time"}, LEDS, []),
        ("Blink", {"time"}, {"PA2"}, []),
        ("Sense", {"time", "analog"}, LEDS, ["PORTE"]),  # It powers the light sensor.
        ("Oscilloscope", {"time", "analog", "serial"}, {"PA0", "PA2"}, ["USART0"]),
    ],
)
def test_tinyos_has_the_papers_inputs_and_outputs(name, inputs, leds, others):
    found = explain(image("ibr-cm/avrora", f"test/tinyos/{name}.elf"))
    assert {one["kind"] for one in found["inputs"]} == inputs
    assert [one["name"] for one in found["outputs"]] == ["LEDs", *others]
    assert (found["outputs"][0]["kind"], set(found["outputs"][0]["pins"])) == ("LEDs", leds)


def test_blink_counts_in_binary_and_how_to_reach_a_pattern():
    elf = image("ibr-cm/avrora", "test/tinyos/Blink_micaz.elf")
    # It reads the control register of I2C, which is not modelled, to choose how deep to sleep.
    fixed = {"since": "(interrupt TIMER0_COMP)", "input": "TWCR=0"}
    found = explain(elf, how_to="the LEDs are off on on", **fixed)
    assert found["shortest"]
    assert {event["name"] for event in found["events"]} == {"TIMER0_COMP"}
    assert found["events"][-1]["cycle"] - found["events"][0]["cycle"] > 7_372_800
    assert len(explain(elf, what_if="time=any", **fixed)["machine"]["states"]) == 1 + 8


def test_sense_shows_the_top_bits_of_a_reading():
    elf = image("ibr-cm/avrora", "test/tinyos/Sense.elf")
    since = "(interrupt TIMER0_COMP)"
    found = explain(elf, how_to="the LEDs are off on off", since=since, what_if="ADC=0x280")
    assert found["events"][-1]["text"] == "ADC1 = 0x280"
