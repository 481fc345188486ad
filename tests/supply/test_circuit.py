"""The capacitor and the waveforms, against closed forms and a numerical integration."""

import math
import random
from array import array
from itertools import pairwise

import pytest

from tests.effort import seeds
from tests.sim.msp430.bench import LPM4
from tests.supply.rig import LOAD, Rig, drawing
from wringerx.supply import parse_supply

C, ON, OFF = 47e-6, 3.2, 1.9
CAPACITOR = "47uF,on=3.2V,off=1.9V"


def close(value):
    """A hundredth of the 0.1% that is promised. Awake, a failure waits for its instruction."""
    return pytest.approx(value, rel=1e-5, abs=1e-12)


def rig(supply, amperes=LOAD):
    return Rig(supply, LPM4, drawing(amperes))


@pytest.mark.parametrize("source", ["", LPM4], ids=["awake", "asleep"])
@pytest.mark.parametrize("farads", [1e-6, 47e-6, 0.1])
def test_a_burst_gives_the_energy_between_the_thresholds(farads, source):
    device = Rig(f"{farads}F,on=3.2V,off=1.9V", source)
    assert device.to_failure()
    energy = device.energy
    assert energy.joules == close(farads * (ON**2 - OFF**2) / 2)
    assert energy.coulombs == close(farads * (ON - OFF))
    assert 0 <= energy.seconds - farads * (ON - OFF) / LOAD + 1e-9 < 3e-6
    assert device.to_boot() and device.boots == device.failures
    assert (device.energy.volts, device.energy.brownouts) == (ON, 1)


def test_a_constant_current_discharges_it_in_a_straight_line():
    device = rig(CAPACITOR)
    for seconds in (0.001, 0.02, 0.1):
        assert not device.to_failure(seconds)
        assert device.energy.volts == close(ON - LOAD * seconds / C)


def test_a_leaking_current_adds_to_the_load_but_is_not_the_devices():
    device = rig(f"{CAPACITOR},leak=250uA")
    assert device.to_failure()
    assert device.energy.seconds == close(C * (ON - OFF) / (LOAD + 250e-6))
    assert device.energy.joules == close(C * (ON**2 - OFF**2) / 2 * 2 / 3)


@pytest.mark.parametrize("amperes", [0, LOAD])
def test_a_leaking_resistor_decays_it_with_or_without_power(amperes):
    device, ohms = rig(f"{CAPACITOR},leak=10k,in=0A", amperes), 1e4
    assert device.to_failure()
    (failure,) = device.failures
    assert failure == close(ohms * C * math.log((ON + amperes * ohms) / (OFF + amperes * ohms)))
    device.wait(failure + 2 * ohms * C)
    assert device.energy.volts == close(OFF / math.e**2)
    assert not device.to_boot()


def test_a_harvested_current_gives_its_duty_cycle():
    device = rig(f"{CAPACITOR},in=100uA")
    awake, recharge = (C * (ON - OFF) / amperes for amperes in (LOAD - 100e-6, 100e-6))
    lengths = [b - a for a, b in pairwise([0, *device.switchings(100 * (awake + recharge) + 0.01)])]
    assert lengths == close([awake, recharge] * 100)
    assert device.energy.powered_seconds == close(100 * awake + 0.01)


def test_a_harvested_power_follows_its_logarithm_down_and_its_root_up():
    device, watts = rig(f"{CAPACITOR},in=400uW"), 400e-6
    assert device.to_failure() and device.to_boot()
    level = watts / LOAD  # at which the harvester would keep up
    awake = C / LOAD * (ON - OFF + level * math.log((ON - level) / (OFF - level)))
    assert device.failures == close([awake])
    assert device.boots[0] - awake == close(C * (ON**2 - OFF**2) / 2 / watts)
    assert device.energy.joules == close(C * (ON**2 - OFF**2) / 2 + watts * awake)


@pytest.mark.parametrize(
    ("harvester", "seconds"),
    [
        ("in=1mA", C * ON / 1e-3),
        ("in=1mW", C * ON**2 / 2 / 1e-3),
        ("in=1mA,leak=4k", -4e3 * C * math.log(1 - ON / 4)),
    ],
)
def test_an_empty_capacitor_charges_before_the_first_boot(harvester, seconds):
    device = rig(f"{CAPACITOR},start=0V,{harvester}")
    assert device.to_failure() and device.to_boot()
    assert device.boots == pytest.approx([seconds], rel=1e-4)


@pytest.mark.parametrize(
    ("options", "volts"), [("in=2mA", 3.6), ("in=2mA,max=3.3V", 3.3), ("in=1.25mW", 2.5)]
)
def test_a_strong_harvester_settles_and_never_fails(options, volts):
    device = rig(f"{CAPACITOR},{options}")
    assert not device.to_failure(3600)
    assert device.energy.volts == close(volts)


@pytest.mark.parametrize(
    ("supply", "milliseconds", "mean_volts"),
    [
        ("3.3V", [], 3.3),
        ("square:3V,period=10ms", [5, 10, 15, 20], 3),
        ("square:3V,period=100Hz,duty=20%,low=1V", [2, 10, 12, 20], 3),
        ("square:3V,period=10ms,low=2V,duty=10%", [], (3 * 3 + 2 * 18) / 21),
        ("sawtooth:3V,period=10ms", [4, 10, 14, 20], (2.4 * 8 + 2.85) / 9),
        ("sawtooth:3V,period=10ms,low=1V", [6, 10, 16, 20], (2.4 * 12 + 2.9) / 13),
        ("triangle:3V,period=10ms", [2, 9, 12, 19], (2.4 * 4 + 2.7 * 3) / 7),
        ("triangle:3V,period=10ms,duty=75%", [3, 9.5, 13, 19.5], (2.4 * 6 + 2.7 + 2.8) / 8),
    ],
)
def test_a_waveform_switches_the_device_at_its_thresholds(supply, milliseconds, mean_volts):
    device = rig(f"{supply},off=1.8V,on=2.4V")
    assert [1e3 * time for time in device.switchings(0.021)] == pytest.approx(
        milliseconds, abs=2e-3
    )
    assert device.energy.joules / device.energy.coulombs == close(mean_volts)


def integrate(farads, net_amperes, seconds, steps=20_000):
    """By the midpoint rule: each time of switching, and the joules that the device has had."""
    time, volts, is_on, switchings, joules = 0, ON, True, [], 0
    for end in (seconds * step / steps for step in range(1, steps + 1)):
        while time < end:
            span, load = end - time, LOAD * is_on
            middle = volts + span / 2 * (net_amperes(time + span / 4, volts) - load) / farads
            change = span * (net_amperes(time + span / 2, middle) - load) / farads
            after = min(max(volts + change, 0), 3.6)
            if after <= OFF if is_on else after >= ON:
                after, is_on = OFF if is_on else ON, not is_on
                span *= (after - volts) / change
                switchings.append(time + span)
            time, joules, volts = time + span, joules + load * span * (volts + after) / 2, after
    return switchings, joules


def level_of(shape, phase, duty):
    """From 0 for `low` to 1 for the peak."""
    triangle = 1 - phase / duty if phase < duty else (phase - duty) / (1 - duty)
    return {"square": phase < duty, "sawtooth": 1 - phase, "triangle": triangle}[shape]


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("unit", ["A", "W"])
@pytest.mark.parametrize("shape", ["square", "sawtooth", "triangle"])
def test_any_harvester_and_leak_agree_with_a_numerical_integration(shape, unit, seed):
    draw = random.Random(f"{shape}{unit}{seed}")
    high = draw.uniform(300e-6, 900e-6) * (2.5 if unit == "W" else 1)
    low, period, duty = (
        high * draw.choice([0, 0.1]),
        draw.choice([0.02, 0.25]),
        draw.choice([25, 50]),
    )
    ohms, leak = draw.uniform(1e5, 1e6), draw.uniform(0, 1e-5)

    def net_amperes(time, volts):
        value = low + (high - low) * level_of(shape, time / period % 1, duty / 100)
        return (value / volts if unit == "W" else value) - volts / ohms - leak

    device = rig(
        f"10uF,on=3.2V,off=1.9V,leak={ohms}ohm,leak={leak}A,in={shape}:{high}{unit},"
        f"low={low}{unit},period={period}s" + f",duty={duty}%" * (shape != "sawtooth")
    )
    expected, joules = integrate(10e-6, net_amperes, 0.5)
    assert expected and device.switchings(0.5) == pytest.approx(expected, rel=1e-4)
    assert device.energy.joules == pytest.approx(joules, rel=1e-4)


@pytest.mark.parametrize(("unit", "scale"), [("uA", 1), ("uW", 2.5)])
def test_a_recorded_harvest_holds_each_sample_until_the_next(tmp_path, unit, scale):
    draw = random.Random(1)
    samples = [round(draw.uniform(0, 500) * scale) for _ in range(101)]
    rows = "".join(f"{10 * index},{sample}\n" for index, sample in enumerate(samples))
    (tmp_path / "sun.csv").write_text(f"Time (ms),Harvest ({unit})\n{rows}")

    def net_amperes(time, volts):
        return samples[int(time * 100)] / 1e6 / (volts if unit == "uW" else 1)

    device = rig(f"10uF,on=3.2V,off=1.9V,in=trace:{tmp_path / 'sun.csv'}")
    expected, _ = integrate(10e-6, net_amperes, 0.5)
    assert len(expected) > 5 and device.switchings(0.5) == pytest.approx(expected, rel=1e-4)


def test_recorded_curves_are_read_at_the_capacitors_voltage(tmp_path):
    """Those of a source behind a resistor, in the layout of Ekho's recorder."""
    sources = [(400e-6, 5.0), (250e-6, 4.0), (600e-6, 7.0)] * 4

    def amperes(source, volts):
        return max(source[0] * (1 - volts / source[1]), 0)

    curves = array("d", (amperes(one, 0.1209 * step) for one in sources for step in range(65)))
    (tmp_path / "cell.ivs").write_bytes(curves.tobytes())
    device = rig(f"10uF,on=3.2V,off=1.9V,in=trace:{tmp_path / 'cell.ivs'},rate=50ms")
    expected, _ = integrate(10e-6, lambda time, volts: amperes(sources[int(time * 20)], volts), 0.5)
    assert len(expected) > 5 and device.switchings(0.5) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("end", "milliseconds"), [("hold", [3, 9.5]), ("repeat", [3, 9.5, 13, 19.5])]
)
def test_a_recorded_voltage_joins_its_samples_by_lines(tmp_path, end, milliseconds):
    (tmp_path / "scope.csv").write_text("Time (ms);U (V)\n100;3\n107,5;0\n110;3\n")
    device = rig(f"trace:{tmp_path / 'scope.csv'},off=1.8V,on=2.4V,end={end}")
    assert [1e3 * t for t in device.switchings(0.021)] == pytest.approx(milliseconds, abs=2e-3)


def test_later_bursts_on_a_steady_power_are_exactly_as_the_first():
    """A new supply works out each step, which an old one recalls."""
    supply = "1uF,in=100uW,leak=1M,start=3V"
    device, bursts = Rig(supply), []
    assert device.to_failure() and device.to_boot()
    device.board.simulator.attach(parse_supply(supply))
    for _ in range(3):
        start = device.energy
        assert not device.to_failure(start.seconds + 0.002)
        halfway = device.energy.volts
        assert device.to_failure() and device.to_boot()
        end = device.energy
        bursts.append((round((end.seconds - start.seconds) * 1e9), halfway))
    assert bursts[1:] == bursts[:-1]
