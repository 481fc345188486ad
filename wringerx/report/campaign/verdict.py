"""Whether the campaign passed, and why."""

from typing import Literal, NamedTuple

from wringerx.campaign.statistics import failures
from wringerx.campaign.summary import Summary, TableSummary
from wringerx.report.campaign.wording import limit_name
from wringerx.spelling import counted


class Verdict(NamedTuple):
    """A campaign that asks for nothing has only finished: it must not look like a pass."""

    word: Literal["failed", "inconclusive", "passed", "finished"]
    reason: str


def table_doubts(table: TableSummary) -> list[str]:
    return [
        f"{table.name}: {counted(count, 'fault')} unjudged, since {cause}"
        for cause, count in table.unjudged.items()
    ]


def doubts(summary: Summary) -> list[str]:
    return [
        *(doubt for table in summary.tables for doubt in table_doubts(table)),
        *(f"hunt {hunt.name}: {doubt}" for hunt in summary.hunts for doubt in hunt.doubts),
        *(
            f"there are too few samples to tell whether {limit_name(limit)}"
            for limit in summary.limits
            if limit.is_undecided
        ),
    ]


def verdict(summary: Summary) -> Verdict:
    limits = counted(len(summary.limits), "limit")
    reasons = []
    if broken := sum(not limit.holds and not limit.is_undecided for limit in summary.limits):
        reasons.append(f"{broken} of {limits} exceeded")
    if violated := sum(hunt.verdict == "violated" for hunt in summary.hunts):
        reasons.append(f"{counted(violated, 'hunt')} found a violation")
    if reasons:
        return Verdict("failed", ", and ".join(reasons))
    if undecided := sum(limit.is_undecided for limit in summary.limits):
        return Verdict("inconclusive", f"{undecided} of {limits} undecided")
    if unjudged := sum(sum(table.unjudged.values()) for table in summary.tables):
        return Verdict("inconclusive", f"{counted(unjudged, 'fault')} unjudged")
    if doubted := sum(bool(hunt.doubts) for hunt in summary.hunts):
        return Verdict("inconclusive", f"{counted(doubted, 'hunt')} left doubts")
    hunted = [f"no violation in {counted(len(summary.hunts), 'hunt')}"] if summary.hunts else []
    if summary.limits:
        return Verdict("passed", ", and ".join([f"within its {limits}", *hunted]))
    if hunted and not summary.tables:
        return Verdict("passed", hunted[0])
    failed = counted(sum(failures(table.outcomes) for table in summary.tables), "failure")
    return Verdict("finished", ", and ".join([f"{failed}, with no limit set", *hunted]))
