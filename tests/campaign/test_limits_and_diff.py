"""What is concluded from counts, exact and sampled."""

import random
from dataclasses import replace

import pytest

from tests.report.summaries import summary_of, table_of
from wringerx.campaign.diff import Change, compare
from wringerx.campaign.limits import Rule, judged
from wringerx.campaign.summary import Group, HuntSummary
from wringerx.errors import InputError
from wringerx.report.campaign.verdict import verdict


def table(failures, total, scale=1, name="flips", outcome="crash"):
    """`failures` are by place, or else all in one."""
    places = failures if isinstance(failures, dict) else {"queue": failures}
    faults = [(place, "ram", "main", 1, 0, outcome, count) for place, count in places.items()]
    rest = ("padding", "ram", "main", 1, 0, "not-manifested", total - sum(places.values()))
    return table_of(name, [*faults, rest], scale)


@pytest.mark.parametrize(
    ("found", "most", "word"),
    [
        (table(0, 1000), "0", "passed"),
        (table(1, 1000), "0%", "failed"),
        (table(7, 1000), "7", "passed"),
        (table(8, 1000), "7", "failed"),
        (table(7, 1000), "0.7%", "passed"),
        (table(8, 1000), "0.7%", "failed"),
        (table(2**60 + 1, 2**61), str(2**60), "failed"),
        # Wilson's interval of 10 in 1,000 is 0.544% to 1.831%.
        (table(10, 1000, 100), "1.84%", "passed"),
        (table(10, 1000, 100), "1.82%", "inconclusive"),
        (table(10, 1000, 100), "545", "inconclusive"),
        (table(10, 1000, 100), "543", "failed"),
        (table(0, 10, 100), "1%", "inconclusive"),
        (table(0, 10, 100), "0", "passed"),
        (table(1, 10, 100), "0", "failed"),
        (table(10, 10, 100), "100%", "passed"),
    ],
)
def test_a_limit_holds_only_if_all_of_the_interval_is_within_it(found, most, word):
    assert verdict(judged(summary_of(found), [Rule(None, "failures", most)])).word == word


def test_a_limit_counts_its_own_outcome_in_its_own_tables():
    tables = table(5, 100, name="a"), table(10, 1000, 100, name="b", outcome="hang")
    rules = [Rule("a", "failures", "5"), Rule("a", "hang", "0"), Rule(None, "failures", "5")]
    limits = judged(summary_of(*tables), rules).limits
    assert [(limit.found, limit.holds) for limit in limits] == [
        ("5", True),
        ("0", True),
        ("about 1,005 (549 to 1,836)", False),
    ]


def difference(old, new):
    return compare(summary_of(old), summary_of(new))


def test_padding_does_not_hide_more_failures():
    assert difference(table(10, 100), table(11, 100_000)).worse == [
        Change("flips", "table", None, "failures", 10, 11),
        Change("flips", "table", None, "crash", 10, 11),
        Change("flips", "function", "main", "failures", 10, 11),
        Change("flips", "place", "queue", "failures", 10, 11),
    ]
    assert difference(table(10, 100_000), table(10, 100)).worse == []


def test_a_place_can_get_worse_while_the_whole_gets_better():
    found = difference(table({"queue": 50}, 100), table({"ticks": 5}, 100))
    assert found.worse == [Change("flips", "place", "ticks", "failures", 0, 5)]
    assert Change("flips", "place", "queue", "failures", 50, 0) in found.better


def test_samples_are_scaled_to_their_spaces():
    assert difference(table(100, 1000, 10), table(115, 1000, 10)).worse == []
    assert difference(table(100, 1000, 10), table(1000, 10_000)).worse == []
    worse = difference(table(100, 1000, 10), table(100, 1000, 30)).worse
    assert worse[0] == Change("flips", "table", None, "failures", 1000, 3000, is_estimate=True)


def test_samples_of_one_program_seldom_differ_however_many_places_it_has():
    chance = random.Random(1)

    def sample():
        places = {f"v{n}": sum(chance.random() < 0.1 for _ in range(100)) for n in range(50)}
        return table(places, 5000, 1000)

    assert sum(bool(difference(sample(), sample()).worse) for _ in range(40)) <= 2


def test_a_check_that_fires_is_worse_only_after_a_power_failure():
    old, new = table(0, 100, outcome="detected"), table(9, 100, outcome="detected")
    assert difference(old, new).worse == []
    old, new = (replace(one, model="power-failure") for one in (old, new))
    assert difference(old, new).worse[0] == Change("flips", "table", None, "detected", 0, 9)


def test_the_whole_device_is_not_compared_again_as_a_place():
    old, new = (
        replace(one, places=[replace(one.places[0], name="the device", area=None)])
        for one in (table(1, 100), table(9, 100))
    )
    assert {change.kind for change in difference(old, new).worse} == {"table", "function"}


def test_what_cannot_be_compared_is_said():
    same, other = table(1, 100), table(1, 100, name="other")
    old = summary_of(same, other, table(1, 100, name="old"))
    new = summary_of(same, replace(other, weight="time"), table(1, 100, name="new"))
    found = compare(old, new)
    assert found.compared == ["flips"]
    assert [gap.split("`")[1] for gap in found.gaps] == ["other", "new", "old"]
    with pytest.raises(InputError, match="no table or hunt in common"):
        difference(same, other)


def test_a_finding_is_gone_only_if_the_hunt_looked_as_far():
    def hunted(verdict, depth, *ids, doubts=()):
        findings = [Group(id, {"points": 3}, {"finding": 1}) for id in ids]
        return summary_of(hunts=[HuntSummary("hunt", verdict, depth, 9, findings, list(doubts))])

    old = hunted("violated", 2, "hang")
    found = compare(old, hunted("violated", 1, "wrong-result"))
    assert ([change.name for change in found.worse], found.better) == (["wrong-result"], [])
    assert compare(old, hunted("bounded", 1)).better == []
    assert compare(old, hunted("bounded", 2, doubts=["timed out"])).gaps
    assert [change.name for change in compare(old, hunted("exhausted", 1)).better] == ["hang"]
