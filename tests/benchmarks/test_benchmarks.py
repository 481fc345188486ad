"""The benchmarks still run, at a small size. How fast they run is not tested."""

import re

import pytest

from benchmarks import (
    campaigns,
    energy,
    explain,
    handlers,
    hunt,
    interactive,
    memory,
    network,
    probe,
    simulation,
    simulation_avr,
    simulation_cortex_m,
    startup,
    supply_traces,
    through_gdb,
    triage,
)
from benchmarks.figures import Figure, table
from tests.toolchain import require

pytestmark = pytest.mark.slow


def test_both_simulators_finish_the_workload_with_one_checksum(tmp_path):
    require("mspdebug")
    (figure,) = simulation.measure(tmp_path, repeats=1, batches=2)
    assert figure.beside.startswith("mspdebug: ")
    assert figure.holds is not None


def test_simavr_agrees_on_the_workload_for_avr(tmp_path):
    require("simavr")
    (figure,) = simulation_avr.measure(tmp_path, repeats=1, batches=1)
    assert figure.beside.startswith("simavr: ")


def test_unicorn_agrees_on_the_workload_for_cortex_m(tmp_path):
    figures = simulation_cortex_m.measure(tmp_path, repeats=1, batches=1)
    assert [figure.beside.split()[0] for figure in figures] == ["Unicorn:"] * 2


def test_each_kind_of_handler_gets_a_rate(tmp_path):
    require("mspdebug")
    figures = handlers.measure(tmp_path, repeats=1, cycles=100_000, stops=2000)
    assert len(figures) == 5
    assert all(re.fullmatch(r"[\d.]+ million/s", figure.measured) for figure in figures)


def test_a_hunt_takes_far_fewer_instructions_than_brute_force(tmp_path):
    saving, *others = hunt.measure(tmp_path, repeats=1, words=8, samples=4)
    assert saving.holds
    assert len(others) == 5


def test_unicorn_agrees_on_how_many_flips_do_harm(tmp_path):
    buffer, *others = campaigns.measure(
        tmp_path, items=16, samples=2000, peer_faults=500, many=5000, repeats=1
    )
    assert buffer.beside.startswith("Unicorn: ")
    assert " experiments" in buffer.measured
    assert len(others) == 4


def test_each_step_back_arrives_where_it_should(tmp_path):
    answer, back, history = interactive.measure(tmp_path, instructions=200_000)
    assert re.fullmatch(r"\d+ ms at worst", answer.measured)
    assert re.fullmatch(r"[\d.]+ s at worst", back.measured)
    assert history.holds


def test_the_probes_image_and_both_wires_are_within_their_targets(tmp_path):
    require("arm-none-eabi-gcc")
    figures = probe.measure(tmp_path, triggers=4, failures=2, step=100_000)
    assert [figure.holds for figure in figures if figure.target] == [True] * 4


def test_start_up_is_timed_on_an_example_that_finds_its_bug(tmp_path):
    (figure,) = startup.measure(tmp_path, repeats=1)
    assert re.fullmatch(r"[\d.]+ s", figure.measured)


def test_peak_memory_is_that_of_a_whole_command(tmp_path):
    (figure,) = memory.measure(tmp_path, cycles=200_000)
    assert 10 < float(figure.measured.removesuffix(" MiB")) < 500


def test_each_device_fails_on_its_capacitor(tmp_path):
    figures = energy.measure(tmp_path, repeats=1, cycles=1_000_000, seconds=300)
    assert [bool(re.search(r"[1-9]\d* failures", one.measured)) for one in figures] == [True] * 4


def test_every_sample_of_each_long_trace_is_read(tmp_path):
    figures = supply_traces.measure(tmp_path, size=2_000_000)
    assert [figure.holds for figure in figures] == [True] * 2


def test_the_table_says_which_targets_hold():
    figures = [Figure("speed", "1", "2", "3", holds) for holds in (True, False, None)]
    verdicts = [line.split()[-1] for line in table(figures).splitlines()[1:]]
    assert verdicts == ["holds", "MISSED", "unknown"]


def test_an_aim_that_is_not_reached_is_shown_and_fails_no_run():
    aim, target = (Figure("speed", "1", "2", "3", False, is_aim) for is_aim in (True, False))
    assert table([aim]).endswith("SHORT of this aim")
    assert (aim.is_missed, target.is_missed) == (False, True)


def test_gdb_and_wringerx_stop_at_the_same_value_on_qemu(tmp_path):
    require("qemu-system-arm"), require("gdb-multiarch")
    (figure,) = through_gdb.measure(tmp_path, repeats=1, hits=20)
    assert figure.beside.startswith("GDB: ")


def test_both_grids_run_to_their_end(tmp_path):
    few, _, peak = network.measure(tmp_path, nodes=4, seconds=2, repeats=1)
    assert re.fullmatch(r"[1-9]\d packets received", few.beside)
    assert peak.holds


def test_each_kind_of_fault_is_injected_and_triaged(tmp_path, capsys):
    """On a program of the tuning set, so that no change is steered by the others."""
    figures = {one.name: one for one in triage.measure(tmp_path, ["thermostat"], each=2, healthy=8)}
    assert figures["repeated exactly: detected"].measured == "100.00% of 18"
    assert figures["overhead in the device's cycles"].measured == "0.00%"
    matrices = capsys.readouterr().out
    assert len(re.findall(r"stuck \w+ +2 +0 +0 +2\n", matrices)) == 9


def test_each_explanation_is_timed_as_a_whole_command(tmp_path):
    figures = explain.measure(tmp_path, repeats=1, count=2)
    assert [figure.measured.partition(", ")[2] for figure in figures] == ["25 states", "7 states"]
