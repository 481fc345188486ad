"""A table reads alike however it was saved, or else gets a message with the line."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.effort import scaled
from tests.supply.samples import read_all
from wringerx.errors import InputError
from wringerx.supply.traces import table

CLEAN = "time (s),voltage (V)\n0,3.3\n0.5,2.25\n1,0\n1.5,1.8\n"
SECONDS, VOLTS = [0, 0.5, 1, 1.5], [3.3, 2.25, 0, 1.8]


def rows(pattern, times=SECONDS, values=VOLTS):
    return "".join(pattern.format(*row) + "\n" for row in zip(times, values, strict=True))


BODY = rows("{},{}")
MILLI = rows("{},{}", [0, 500, 1000, 1500], [3300, 2250, 0, 1800])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": "time (s)   voltage (V)\n" + rows("  {}    {} "),
    "quotes": '"time (s)","voltage (V)"\n' + rows('"{}","{}"'),
    "quoted decimal commas": 't (s),U (V)\n0,"3,3"\n"0,5","2,25"\n1,0\n"1,5","1,8"\n',
    "a quoted remark": "t (s),note,U (V)\n" + rows('{},"a, 1, b",{}'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n,\n\n"),
    "no last newline": CLEAN.strip(),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "titles": "Bench 3, 2024\nSamples,4\n2024-01-05\n\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "footer": CLEAN + "\nAverage,1.84\nEnd of data\n\x1a",
    "comments": "# made by a logger\n# time_s,voltage_v\n" + BODY.replace("1,0", "# gap\n1,0"),
    "upper case": "TIME (MS),VOLTAGE (MV)\n" + MILLI,
    "suffixes": "time_ms,vcc_mv\n" + MILLI,
    "camel case": "timeMs,voltageMv\n" + MILLI,
    "slashes": "t/ms,U/mV\n" + MILLI,
    "words": "Time in milliseconds,Voltage [millivolts]\n" + MILLI,
    "a row of units": "Time,Channel A\n(ms),(mV)\n\n" + MILLI,
    "units in the cells": "time,level\n0 s,3.3V\n500ms,2250 mV\n1 s,0 V\n1.5s,1.8 v\n",
    "thousands": "t (ms);U (mV)\n0,0;3.300\n500,0;2.250\n1.000,0;0\n1 500,0;1'800\n",
    "three decimals": "t (ms);U (V)\n0;3,300\n500;2,250\n1000;0\n1500;1,800\n",
    "other columns": "n,I (mA),U (V),time (s)\n" + rows("7,1.5,{1},{0}"),
    "since 1970": "timestamp (s),V\n" + rows("{},{}", [1.7e9 + t for t in SECONDS]),
    "iso times": "when,U (V)\n"
    + rows(
        "2024-{}Z,{}",
        ["02-29T23:59:59", "02-29T23:59:59.5", "03-01T00:00:00", "03-01T00:00:00.500"],
    ),
    **{
        f"dates like {later}": "when;U (V)\n"
        + rows(
            "{};{}",
            [f"{day} 23:59:59", f"{day} 23:59:59.5", f"{later} 00:00:00", f"{later} 00:00:00.5"],
        )
        for day, later in [
            ("29 Feb 2024", "1 Mar 2024"),
            ("30-SEP-24", "01-OCT-24"),
            ("December 31, 2023", "January 1, 2024"),
        ]
    },
    "units in two words": "time_m_s,Voltage M V\n" + MILLI,
    "us times": "when,U (V)\n"
    + rows("01/02/2024 {},{}", ["11:59:59 AM", "11:59:59.5 AM", "12:00 PM", "12:00:00.5 PM"]),
    "minutes": "time,U (V)\n" + rows("{},{}", ["00:59.0", "00:59.5", "01:00.0", "01:00.5"]),
    "keysight": "x-axis,1\nsecond,Volt\n" + rows("{:+E},{:+E}", [t - 1 for t in SECONDS]),
    "rigol": "X,CH1,Start,Increment,\nSequence,Volt,-1e0,5e-1,\n" + rows("{},{},", range(4)),
    "newer rigol": "Time(s),CH1V\n" + BODY,
    "tektronix": "Model,MSO\nHorizontal Units,S\nSample Interval,0.5\nVertical Units,V\n"
    "Label,\nTIME,CH1\n" + BODY,
    "older tektronix": "Record Length,4,,0,3.3,\nVertical Units,V,,0.5,2.25,\n"
    "Horizontal Units,s,,1,0,\n,,,1.5,1.8,\n",
    "siglent": "Record Length,Analog:4\nVertical Units,CH1:V\nSource,CH1\nSecond,Value\n" + BODY,
    "otii": '"Timestamp (S)","Arc Main Current (A)","Arc Main Voltage (V)","Arc UART (TXT)"\n'
    + rows("{},0.001,{},"),
    "joulescope": "#time,current,voltage,power,charge,energy\n" + rows("{},0.1,{},0.3,0,0"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, is_harvest=False, encoding="utf-8", **options):
        path = tmp_path / "trace.csv"
        path.write_bytes(text.encode(encoding))
        return read_all(path, is_harvest, **options)

    return read


@pytest.mark.parametrize("name", SAVED)
def test_it_reads_like_a_clean_one(read, name):
    assert read(SAVED[name]) == ("V", approx(SECONDS), approx(VOLTS))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_micro_sign_survives_each_encoding(read, encoding):
    text = "Zeit (µs);Strom (µA)\r\n0;1,5\r\n10;2,5\r\n"
    assert read(text, True, encoding) == ("A", approx([0, 1e-5]), approx([1.5e-6, 2.5e-6]))


def test_a_power_profiler_kits_export_is_a_current(read):
    text = "Timestamp(ms),Current(uA),D0-D7\n0,5.000,00000000\n0.01,1200.125,00000001\n"
    assert read(text, True) == ("A", approx([0, 1e-5]), approx([5e-6, 1.200125e-3]))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (MILLI, {"time_unit": "ms", "unit": "mV"}),
        ("Time,Ampl\n" + BODY, {"time_unit": "s", "unit": "V"}),
        ("U (V)\n3,3\n2,25\n0\n1,8\n", {"rate": "2Hz"}),
        ("3.3\n2.25\n0\n1.8\n", {"rate": "500ms", "unit": "V"}),
        ("t (s),CH1 (V),CH2 (V)\n" + rows("{},9,{}"), {"column": "ch2"}),
        ("t (s),CH1 (V),CH2 (V)\n" + rows("{},9,{}"), {"column": "3"}),
        ("up (s),t (s),U (V)\n" + rows("9,{},{}"), {"time": "t"}),
        ("t (ms);U (mV)\n0;3.300\n500;2.250\n1.000;0\n1.500;1.800\n", {"decimal": "comma"}),
    ],
)
def test_options_say_what_the_file_does_not(read, text, options):
    assert read(text, **options) == ("V", approx(SECONDS), approx(VOLTS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\ntime,voltage (V)\n" + BODY, ":2: `time` has no unit\nhint: add time-unit=s"),
        ("time (s),voltage_U_V\n" + BODY, ":1: `voltage_U_V` has no unit"),
        (
            't (s),U (V),note\n0,3,"a\nb"\n1,2,c\n',
            ':3: `b"` is not a number, and samples follow it\nhint: a quoted cell must be on one',
        ),
        ("time (s),voltage\n" + BODY, ":1: `voltage` has no unit"),
        ("time (s),voltage (furlongs)\n" + BODY, ":1: `voltage (furlongs)` has no unit"),
        (BODY, ":1: column 1 has no unit"),
        ("t (s),a (V),b (V)\n0,1,2\n", ":1: the voltage could be `a (V)` or `b (V)`"),
        ("t (s),I (mA)\n0,1\n", ":1: no column holds a voltage\nhint: a current or a power"),
        ("U (V)\n1\n2\n", ":1: no column holds the time"),
        ("t (ms);U (mV)\n0;3\n5;3,300\n", ":3: `3,300` could have a decimal mark, or one for"),
        (CLEAN + "1.25,3\n", ":6: time runs backwards, by 0.25 s to `1.25`"),
        (CLEAN.replace("2.25", "2.2x"), ":3: `2.2x` is not a number"),
        (CLEAN.replace("3.3", "#N/A"), ":2: `#N/A` is not a number"),
        (CLEAN.replace("0,3.3", "x,3.3"), ":2: `x` is not a number"),
        (CLEAN.replace("0.5", "oops"), ":3: `oops` is not a number, and samples follow it"),
        (CLEAN.replace("0.5", "#REF!"), ":3: `#REF!` is not a number, and samples follow it"),
        (CLEAN.replace("2.25", "nan"), ":3: `nan` is not a number"),
        (CLEAN.replace("2.25", "2_2"), ":3: `2_2` is not a number"),
        (CLEAN.replace("2.25", ""), ":3: the row has nothing under `voltage (V)`"),
        (CLEAN.replace("2.25", "2,25"), ":3: the row has 3 cells, and the table 2 columns"),
        (CLEAN.replace("2.25", "2 mA"), ":3: `2 mA` is in A, and not in V"),
        (CLEAN.replace("2.25", "9.9e37"), ":3: `9.9e37` is 9.9e+37 V, past the limit"),
        (CLEAN.replace("1.5", "1e999"), ":5: `1e999` is too large"),
        (GERMAN.replace("2,25", "2.25"), ":3: `2.25` is not a number with a decimal comma"),
        (GERMAN.replace(";", ","), "the row has"),
        ("t,U (V)\n12:30,1\n12:31,1\n", ":2: `12:30` could be hours and minutes"),
        ("t,U (V)\n01/02/24 23:00,1\n02/02/24 01:00,1\n", ":3: the days from"),
        ("time (s),voltage (V)\n", "has no samples"),
        ("", "is empty"),
        ("PK\x03\x04", "is a workbook"),
        ("12345\0\0\0", "is not text"),
    ],
)
def test_a_doubt_gets_a_message(read, text, message):
    with pytest.raises(InputError) as caught:
        read(text)
    assert message in str(caught.value)


def test_channel_a_is_not_in_amperes(read):
    with pytest.raises(InputError, match="`Channel A` has no unit"):
        read("t (s),Channel A\n" + BODY, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_blocks_join_up_and_count_their_lines(read, monkeypatch, encoding):
    monkeypatch.setattr(table, "_BLOCK_CHARACTERS", 100)
    lines = ["t (ms);U (V)", *(f"{n};{n % 4},5" for n in range(300))]
    volts = [n % 4 + 0.5 for n in range(300)]
    expected = ("V", approx([n / 1000 for n in range(300)]), volts)
    assert read("\r\n".join(lines) + "\r\n" * 300, encoding=encoding) == expected
    assert read("\r\n".join(lines), encoding=encoding, rate="1kHz") == expected
    for line in range(100, 130):
        for spoilt in ("5;1,5", "restart" + "\n" * 200):
            with pytest.raises(InputError, match=f":{line}: "):
                read("\n".join([*lines[: line - 1], spoilt, *lines[line:]]), encoding=encoding)


@settings(max_examples=scaled(100), deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(sorted(SAVED.values())), st.data())
def test_a_damaged_table_reads_alike_by_columns_and_by_rows(read, text, data):
    at = data.draw(st.integers(0, len(text)))
    text = text[:at] + data.draw(st.text('019.,;:"e-_ \t\n#Vµ', max_size=3)) + text[at + 1 :]

    def outcome():
        try:
            return read(text)
        except InputError as error:
            return str(error)

    by_columns = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table.TableTrace, "_read_quickly", lambda *_: None)
        assert outcome() == by_columns
