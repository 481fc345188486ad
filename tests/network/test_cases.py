"""The four examples: each bug needs loss or a reboot, is caught, and is gone in the twin."""

import json
import re

import pytest

from examples.build import EXAMPLES
from tests.effort import scaled
from tests.network.motes import outputs, write
from wringerx import load

FOLDER = EXAMPLES / "network"
SEEDS = range(1, 1 + scaled(2))
# The violation, and what in the file provokes it.
CASES = {
    "election": ("one leader at a time", r"loss = 0\.1"),
    "versions": ("version jumps after a neighbour reboots", r"outages = .*"),
    "queues": ("queue.length stays within CAPACITY", r"outages = .*"),
    "routes": ("the path to SINK costs more than 4", r"loss = 0\.75"),
}
each_case = pytest.mark.parametrize("case", CASES)


def run(case, twin="", **settings):
    return load(FOLDER / f"{case}.scm", elf=FOLDER / f"{case}{twin}.elf", **settings)


def violations(case):
    for seed in SEEDS:
        (violation,) = run(case, seed=seed).json["violations"]
        assert violation["name"] == CASES[case][0]
        yield violation


def at_the_end(case, twin, variable):
    """By node, with no predicate loaded."""
    network, elf = FOLDER / f"{case}.toml", FOLDER / f"{case}{twin}.elf"
    result = load(text=f"(on finish (output {variable}))", network=network, elf=elf)
    return {id: value for id, (value,) in outputs(result).items()}


def test_two_sensors_report_one_round():
    for violation in violations("election"):
        reports = [hop for hop in violation["hops"] if hop["values"][0] == 3]
        last = reports[-1]["values"][1]
        senders = {hop["sender"] for hop in reports if hop["values"][1] == last}
        assert senders >= {violation["values"]["leader"], violation["values"]["rival"]}
        assert violation["values"]["leader"] != violation["values"]["rival"]


def test_a_neighbour_takes_the_rebooted_nodes_zero():
    for violation in violations("versions"):
        values = violation["values"]
        assert (values["rebooted-neighbour"], values["since"]) == (5, 0)
        assert values["before"] >= 171 and violation["node"] in (2, 4)


def test_the_relay_that_is_left_has_all_the_leaves():
    for violation in violations("queues"):
        assert violation["node"] == 1 and 2 < violation["seconds"] < 4
        assert violation["values"]["(senders)"] == list(range(3, 11))


def test_the_costly_hop_is_the_link_that_degrades():
    for violation in violations("routes"):
        assert violation["node"] in (2, 3) and violation["seconds"] > 3
        node, _, rssi = violation["values"]["hops"][-1]
        assert node == 0 and rssi in (-91, False)


@each_case
def test_the_fixed_twin_is_silent(case):
    for seed in SEEDS:
        result = run(case, "-fixed", seed=seed)
        assert result.ok and result.json["complete"] and not result.json["warnings"], result


@each_case
def test_the_bug_is_silent_without_its_loss_or_reboot(case, tmp_path):
    calm, count = re.subn(CASES[case][1], "", (FOLDER / f"{case}.toml").read_text())
    calm = calm.replace(f'"{case}.elf"', json.dumps(str(FOLDER / f"{case}.elf")))
    assert count == 1
    for seed in SEEDS[:2]:
        result = run(case, network=write(tmp_path, calm), seed=seed)
        assert result.ok and result.json["complete"] and not result.json["warnings"], result


def test_the_twins_still_do_their_work():
    assert 20 <= sum(at_the_end("election", "-fixed", "rounds_led").values()) <= 31
    assert sum(at_the_end("election", "", "rounds_led").values()) > 31  # the number of rounds
    versions = at_the_end("versions", "-fixed", "version").values()
    assert max(versions) - min(versions) <= 5
    assert at_the_end("queues", "-fixed", "delivered")[0] > 180  # of 8 times 28
    buggy, fixed = (at_the_end("routes", twin, "delivered")[0] for twin in ("", "-fixed"))
    assert buggy < 220 and fixed > 260  # of 3 times 98
