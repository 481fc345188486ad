"""What got worse, and better, from one campaign to another. It goes by names, not addresses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

from wringerx.campaign.scaling import Scaled, count_of, total
from wringerx.campaign.statistics import FAILURES, is_sampled
from wringerx.campaign.summary import Group, HuntSummary, Summary, TableSummary
from wringerx.errors import InputError

FALSE_ALARMS = 0.05  # the chance that samples of two equal programs show any change at all

Key = tuple[str, str | None, str]  # a change's kind, name and outcome


@dataclass(frozen=True)
class Change:
    """`old` and `new` count faults in the whole space, or the points of a hunt's finding."""

    table: str  # or the hunt
    kind: str  # `table`, `place`, `function` or `finding`
    name: str | None  # None for the table
    outcome: str
    old: int
    new: int
    is_estimate: bool = False


@dataclass
class Difference:
    worse: list[Change] = field(default_factory=list)
    better: list[Change] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # what could not be compared
    warnings: list[str] = field(default_factory=list)


def compare(old: Summary, new: Summary) -> Difference:
    difference = Difference()
    pairs = list(_table_pairs(old, new, difference))
    counts = [(_counts(before), _counts(after)) for before, after in pairs]
    # Bonferroni's correction, or some of a hundred places would always seem to have changed.
    tests = sum(
        len(one.keys() | other.keys())
        for pair, (one, other) in zip(pairs, counts, strict=True)
        if any(map(is_sampled, pair))
    )
    z = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / max(tests, 1))
    for (before, after), (one, other) in zip(pairs, counts, strict=True):
        for key in dict.fromkeys((*other, *one)):
            was, now = Scaled.of(one[key], before, z), Scaled.of(other[key], after, z)
            growth = total((now, -was))
            if growth.low > 0 or growth.high < 0:
                numbers = round(was.faults), round(now.faults), not growth.is_exact
                changes = difference.worse if growth.low > 0 else difference.better
                changes.append(Change(after.name, *key, *numbers))
    _compare_hunts(old.hunts, new.hunts, difference)
    if not difference.compared:
        raise InputError(
            "the two campaigns have no table or hunt in common",
            "they are matched by `name`, and must have the same model and weight",
        )
    for what in ("chip", "until", "seed", "supply", "judged_by"):
        if (first := getattr(old, what)) != (second := getattr(new, what)):
            first, second = ("none" if one is None else one for one in (first, second))
            difference.warnings.append(f"`{what}` was {first}, and is now {second}")
    was_on, is_on = (one.device.target if one.device else "the simulator" for one in (old, new))
    if was_on != is_on:
        difference.warnings.append(f"the target was {was_on}, and is now {is_on}")
    difference.gaps += (
        f"the table `{after.name}` has unjudged faults, which are not compared"
        for before, after in pairs
        if before.unjudged or after.unjudged
    )
    for changes in (difference.worse, difference.better):
        changes.sort(key=lambda c: (c.table, c.kind != "table", c.kind, -abs(c.new - c.old)))
    return difference


def _table_pairs(
    old: Summary, new: Summary, difference: Difference
) -> Iterator[tuple[TableSummary, TableSummary]]:
    earlier = {table.name: table for table in old.tables}
    for table in new.tables:
        before = earlier.pop(table.name, None)
        if before is None:
            difference.gaps.append(f"the table `{table.name}` is new, and is not compared")
        elif (before.model, before.weight) != (table.model, table.weight):
            difference.gaps.append(
                f"the table `{table.name}` has another model or weight, and is not compared"
            )
        else:
            difference.compared.append(table.name)
            yield before, table
    difference.gaps += (f"the table `{name}` is gone, and is not compared" for name in earlier)


def _counts(table: TableSummary) -> Counter[Key]:
    # Firmware is meant to survive power failures, so there a check that fires is a bug.
    is_bug_if_detected = table.model == "power-failure"
    subjects = ("failures", *["detected"] * is_bug_if_detected)
    counts: Counter[Key] = Counter()
    for subject in (*subjects, *FAILURES):
        counts["table", None, subject] = count_of(subject, table.outcomes)
    for kind, groups in (("place", table.places), ("function", table.functions)):
        if kind == "place" and [group.area for group in groups] == [None]:
            continue  # The whole device would repeat the table.
        for group in groups:
            for subject in subjects:
                counts[kind, group.name, subject] += count_of(subject, group.outcomes)
    return +counts


def _compare_hunts(
    old: Sequence[HuntSummary], new: Sequence[HuntSummary], difference: Difference
) -> None:
    earlier = {hunt.name: hunt for hunt in old}
    for hunt in new:
        if (before := earlier.pop(hunt.name, None)) is None:
            difference.gaps.append(f"the hunt `{hunt.name}` is new, and is not compared")
            continue
        difference.compared.append(hunt.name)
        was, now = _points(before.findings), _points(hunt.findings)
        for id in dict.fromkeys((*now, *was)):
            change = Change(hunt.name, "finding", id, "points", was[id], now[id])
            if id not in was:
                difference.worse.append(change)
            # A hunt that stopped early may not have come to it.
            elif hunt.verdict == "exhausted" or (
                not now and not hunt.doubts and hunt.depth >= before.depth
            ):
                difference.better.append(change)
        if hunt.doubts:
            difference.gaps.append(f"the hunt `{hunt.name}` is inconclusive: {hunt.doubts[0]}")
    difference.gaps += (f"the hunt `{name}` is gone, and is not compared" for name in earlier)


def _points(findings: Sequence[Group]) -> Counter[str]:
    points: Counter[str] = Counter()
    for finding in findings:
        points[finding.name] += finding.outcomes["points"]
    return points
