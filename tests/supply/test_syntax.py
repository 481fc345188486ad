"""The text of `--supply`."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.effort import scaled
from tests.scripts import error
from wringerx.errors import InputError
from wringerx.supply import Capacitor, Supply, Wave, parse_supply
from wringerx.supply.units import exact, parse, show

MICRO, MU, OHM = "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}", "\N{OHM SIGN}"
SPACE = "\N{NARROW NO-BREAK SPACE}"


@pytest.mark.parametrize(
    ("value", "unit", "spellings"),
    [
        (47e-6, "F", f"47uF|47 {MICRO}F|47{SPACE}{MU}F|47UF|47uf|0.047mF|47e-6F|47 microfarads"),
        (4.7e-6, "F", "4,7uF|4700nF|4u7F"),
        (3.3, "V", "3.3V|3,3 V|3300mV|3300mv|+3.3v| 3.3 volts |3V3"),
        (1e7, "ohm", f"10M|10Mohm|10 M{OHM}|10000k|10 megaohms"),
        (4700, "ohm", "4k7|4.7K"),
        (5400, "s", "1.5h|90 min|5400 seconds"),
        (0.25, "%", "25%|25 %"),
    ],
)
def test_units_are_written_as_people_write_them(value, unit, spellings):
    assert {text: parse(text, unit) for text in spellings.split("|")} == dict.fromkeys(
        spellings.split("|"), value
    )


@pytest.mark.parametrize(
    "text",
    ["47uF,in=1mA", f"47 {MICRO}F, in = 1 mA", "47UF IN=1mA", "capacitor:47uF,in=constant:1mA"],
)
def test_a_supply_has_many_spellings(text):
    assert parse_supply(text) == Supply(Capacitor(47e-6, Wave("constant", "A", 1e-3)))


@pytest.mark.parametrize(
    "text",
    [
        "3.3V,for=2s",
        "triangle:3V,period=5ms,low=1V,duty=10%,on=2.5V,off=2V",
        "10uF,in=square:2mW,period=1s,leak=1uA,max=5V,start=0V,leak=10Mohm",
        "10uF,adc=3/2.5,good=P1.3@2.2V..2.6V,warn=P2.0@2V",
        "10uF,in=trace:a, b.csv,end=repeat,column=CH2,unit=mA",
    ],
)
def test_a_supply_is_written_as_it_is_read(text):
    assert str(parse_supply(text)) == text


@settings(derandomize=True, max_examples=scaled(200), database=None)
@given(st.floats(1e-15, 1e12), st.sampled_from(["V", "F", "s", "Hz"]))
def test_a_number_comes_back_from_its_text(value, unit):
    assert parse(exact(value, unit), unit) == value
    assert parse(show(value, unit), unit) == pytest.approx(value, rel=0.005)


def test_a_traces_path_is_relative_to_the_folder():
    assert parse_supply("trace:a.csv", Path("lab")).feed.path == Path("lab/a.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a voltage or a capacitance"),
        ("3.3", "has no unit"),
        ("47u", "has no unit"),
        ("47MF", "the M in `47MF` is ambiguous"),
        ("4,700uF", "write 4700uF or 4.700uF"),
        ("1mA", "is a current, not a voltage or a capacitance"),
        ("-3V", "is not from 0 V to 100 V"),
        ("0uF", "is not from 1 pF"),
        ("1e999V", "too large"),
        ("sqare:3V", "square"),
        ("sun.csv", "trace:sun.csv"),
        ("./sun.csv", "trace:./sun.csv"),
        ("47uF,in=2024-05.h5", "trace:2024-05.h5"),
        ("square:3V", "needs a period"),
        ("square:3V,period=1ms,low=3V", "`low` must be below 3 V"),
        ("sawtooth:3V,period=1ms,duty=5%", "a sawtooth has no `duty`"),
        ("3V,leak=1uA", "an option of a capacitor"),
        ("47uF,leek=1uA", "leak"),
        ("47uF,leak=1mohm", "the m in `1mohm` is ambiguous"),
        ("47uF,in=1mA,in=2mA", "given twice"),
        ("47uF,in=3V", "is a voltage, not a current or a power"),
        ("47uF,1mA", "an option needs its name"),
        ("47uF,on=3V;off=2V", "commas"),
        ("47uF,adc=3/0", "is not a channel and a divisor"),
        ("47uF,good=P1.3@3V..2V", "lower voltage first"),
        ("47uF,good=P1.3@2V,warn=P1.3@2V", "wired twice"),
    ],
)
def test_a_wrong_supply_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError) as caught:
        parse_supply(text)
    assert message in f"{caught.value.message} {caught.value.hint}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("47uF,on=1.5V", "not above the 1.8 V at which it turns off"),
        ("47uF,max=2V", "is above `max`"),
        ("47uF,start=0V", "nothing would charge"),
        ("47uF,good=P9.9@2V", "has no pin `P9.9`"),
        ("47uF,adc=40", "the last channel is 31"),
        ("trace:absent.csv", "absent.csv"),
    ],
)
def test_a_supply_that_does_not_suit_the_chip_is_refused(text, message):
    assert message in error("", supply=text)
