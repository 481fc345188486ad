"""Hunts and campaigns with a capacitor, against a bare simulator that is warned in every cycle."""

from collections import Counter

import pytest

from tests.campaign.engines import Settlement
from tests.effort import fewer, seeds
from tests.scripts import EXAMPLES, session
from tests.search.hunts import hunt, points_by_name
from tests.search.just_in_time import KINDS, PINS, WARNING, Burst, generate


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("kind", KINDS)
def test_a_hunt_and_a_campaign_find_what_brute_force_does(tmp_path, kind, seed):
    family = [*PINS][([*KINDS].index(kind) + seed // 2 + 1) % len(PINS)]
    script, flags = generate(tmp_path, family, kind, seed)
    oracle = Burst.of(family, script, flags)
    assert 0 <= oracle.hold - WARNING < 0.0011
    points = oracle.points(oracle.flashed)
    once = {cycle: oracle.verdict(oracle.flashed, cycle) for cycle in range(points.stop)}

    first = hunt(script, **flags, all=True, depth=1, replays_in=tmp_path)
    assert points_by_name(first) == Counter(filter(None, map(once.get, points)))
    assert first.first_point == points.start

    fewest, names = oracle.fewest_failures()
    assert fewest == KINDS[kind][0]
    whole = hunt(script, **flags, all=True, jobs=1 + seed % 3, replays_in=tmp_path)
    assert (whole.verdict, fewest and whole.depth) == (
        "violated" if fewest else "exhausted",
        fewest,
    )
    assert {finding.violation.name for finding in whole.findings} == names

    faults = Settlement(script, flags, "power-failure", weight="time").manifested()
    harmful = {cycle: name for (_, cycle), name in faults.items() if name != "diverged"}
    assert harmful == {cycle: name for cycle, name in once.items() if name}


@pytest.mark.slow
@pytest.mark.parametrize("twin", fewer(["buggy", "fixed"], 1))
def test_the_example_fails_at_the_points_where_brute_force_does(tmp_path, twin):
    supply = "4.7uF,on=2.58V,off=1.8V"
    flags = {
        "elf": EXAMPLES / "just_in_time" / f"{twin}.elf",
        "until": "app_done",
        "supply": supply,
    }
    hunting = session(**flags, is_hunt=True)
    firmware = hunting.code.firmware
    (kept,) = (section for section in firmware.sections if section.name == ".persistent")
    (journal,) = (variable for variable in firmware.variables() if variable.name == "journal")
    lasting, result = (kept.address, kept.size), (journal.address, journal.type.size)
    oracle = Burst(hunting.code, supply, hunting.hold, "app_done", lasting, result)
    oracle.settled, oracle.limit = 1000, 200_000
    points = oracle.points(oracle.flashed)
    expected = Counter(filter(None, (oracle.verdict(oracle.flashed, cycle) for cycle in points)))

    script = "(on finish (output journal.entries journal.total))"
    found = hunt(script, **flags, all=True, depth=1, timeout=600, replays_in=tmp_path)
    assert points_by_name(found) == expected
    assert (bool(expected), found.first_point) == (twin == "buggy", points.start)
