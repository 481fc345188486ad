"""The board's own parts, with no device: clock, supply and profiling pins."""

import pytest

from tests.boards.nucleo.rig import FLOATING, MILLISECOND, NO_ADC, NO_HSE, NO_PLL, Nucleo
from wringerx.cli import main
from wringerx.native import lib

TICK = 12  # nanoseconds, rounded up
NO_PULSES = {
    "count": 0,
    "least_seconds": None,
    "most_seconds": None,
    "total_seconds": 0,
    "overruns": 0,
}


@pytest.fixture
def board():
    with Nucleo() as board:
        yield board


@pytest.fixture
def status(wringerx):
    def status(board, *flags):
        code, result = wringerx("probe", "status", board.target, *flags)
        assert code == 0, result
        return result

    return status


def about_ns(ns, within):
    return pytest.approx(ns / 1e9, abs=within / 1e9)


def test_a_new_probe_powers_its_device_and_passes_its_self_test(board, status):
    result = status(board)
    (arena,) = (section for section in board.firmware.sections if section.name == ".arena")
    assert (result["protocol"], result["arena_bytes"]) == (lib.WX_PROTOCOL_VERSION, arena.size)
    assert (result["clock_hz"], result["clock_source"]) == (84_000_000, "crystal")
    assert result["volts"] == pytest.approx(3.3, abs=0.002)
    assert (result["pins"], result["warnings"]) == ([NO_PULSES] * 2, [])
    assert (board.view.power_cuts, list(board.view.drives)) == (0, [FLOATING] * 3)


def test_the_supply_is_measured(board, status):
    with board.paused():
        board.view.is_switch_dead = True
        board.run(10 * MILLISECOND)
    assert status(board)["volts"] == 0


@pytest.mark.parametrize(("defects", "hz"), [(NO_HSE, 84_000_000), (NO_PLL, 16_000_000)])
def test_it_works_on_the_best_clock_that_it_can_get(defects, hz, status):
    with Nucleo(defects=defects) as board:
        board.pulse(0, 1, 500_000, 0)
        result = status(board)
    assert (result["clock_hz"], result["clock_source"]) == (hz, "internal")
    assert result["pins"][0]["total_seconds"] == about_ns(500_000, within=1e9 / hz + 1)
    assert "own oscillator" in result["warnings"][0]


def test_it_goes_on_when_the_st_links_clock_stops(board, status):
    board.stop_st_links_clock()
    board.pulse(0, 1, 500_000, 0)
    result = status(board)
    assert (result["clock_hz"], result["clock_source"]) == (84_000_000, "internal")
    assert result["pins"][0]["total_seconds"] == about_ns(500_000, within=TICK)


def test_a_converter_that_gives_nothing_is_no_reading(status):
    with Nucleo(defects=NO_ADC) as board:
        result = status(board)
    assert result["volts"] is None
    assert "cannot confirm a power failure" in result["warnings"][0]


@pytest.mark.parametrize("pin", [0, 1])
def test_pulses_are_timed_to_a_tick(pin, board, status):
    board.pulse(pin, 300, 100, 25_000)  # so short that both edges come before the interrupt
    board.pulse(pin, 200, 40_000, 5_000)
    pins = status(board, "--clear")["pins"]
    assert pins[1 - pin] == NO_PULSES
    assert pins[pin] == {
        "count": 500,
        "least_seconds": about_ns(100, within=TICK),
        "most_seconds": about_ns(40_000, within=TICK),
        "total_seconds": about_ns(300 * 100 + 200 * 40_000, within=500 * TICK),
        "overruns": 0,
    }
    assert status(board)["pins"] == [NO_PULSES] * 2


def test_both_pins_keep_up_with_the_stated_rate(board, status):
    board.pulse(0, 400, 20_000, 30_000, waits=False)
    board.pulse(1, 400, 10_000, 40_000)
    pins = status(board)["pins"]
    assert [(pin["count"], pin["overruns"]) for pin in pins] == [(400, 0)] * 2


def test_a_pulse_can_outlast_a_turn_of_the_timer(board, status):
    board.pulse(0, 1, 60_000 * MILLISECOND, 0)
    assert status(board)["pins"][0]["most_seconds"] == about_ns(60e9, within=TICK)


@pytest.mark.parametrize(("high", "low"), [(50, 50), (700, 100), (100, 1500), (3000, 3000)])
def test_pulses_that_come_too_fast_are_said_to_be_lost_and_none_is_mistimed(
    high, low, board, status
):
    board.pulse(0, 2000, high, low)
    result = status(board)
    pin = result["pins"][0]
    assert pin["count"] < 2000
    assert "pin 0 changed too fast" in result["warnings"][0]
    times = filter(None, (pin["least_seconds"], pin["most_seconds"]))
    assert all(time == about_ns(high, within=TICK) for time in times)


def test_the_probe_answers_while_a_pin_carries_a_megahertz(board, status):
    board.pulse(1, 10**9, 500, 500, waits=False)
    assert status(board)["pins"][1]["overruns"] > 0
    assert board.view.uart_overruns == 0


def test_the_status_in_words(board, capsys):
    board.pulse(1, 3, 250_000, 250_000)
    assert main(["probe", "status", board.target]) == 0
    assert capsys.readouterr().out.splitlines()[2:] == [
        "clock:  84 MHz, crystal",
        "supply: 3,300 mV",
        "pin 0:  no pulses timed",
        "pin 1:  3 pulses; least 250.00 us, most 250.00 us, total 750.00 us",
    ]


@pytest.mark.parametrize("target", ["sim", "/dev/ttyACM0", "gdb://localhost:1", "serial://"])
def test_the_status_needs_a_probes_address(target, wringerx):
    code, result = wringerx("probe", "status", target)
    assert code == 2
    assert "serial://DEVICE" in result["error"]
