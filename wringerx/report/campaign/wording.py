"""Names, numbers and commands, written alike in all of a campaign's reports."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal

from wringerx.campaign.statistics import Estimate, is_sampled, wilson
from wringerx.campaign.summary import Group, HuntSummary, Limit, TableSummary
from wringerx.report.terminal import shell_word
from wringerx.spelling import counted

MEANINGS = {
    "crash": "the device crashed",
    "hang": "it did not reach the end",
    "wrong-result": "wrong, and nothing noticed",
    "detected": "a predicate fired",
    "diverged": "right, by another path",
    "not-manifested": "no effect was seen",
}

_MAGNITUDES = ((10**15, "P"), (10**12, "T"), (10**9, "G"), (10**6, "M"))


def percent(count: float, total: float = 1, rounding: str = ROUND_HALF_UP) -> str:
    """Only none is 0%, and only all is 100%."""
    if not total:
        return "-"
    share = 100 * count / total
    if count in (0, total):
        return f"{share:.0f}%"
    if not 0.01 <= share <= 99.9:
        return "<0.01%" if share < 1 else ">99.9%"
    step = Decimal("0.01" if share < 1 else "0.1")
    return f"{Decimal(str(share)).quantize(step, rounding)}%"


def interval(count: int, total: int) -> str:
    """Rounded outward, so that it never looks narrower than it is."""
    low, high = wilson(count, total)
    return f"{percent(low, 1, ROUND_FLOOR)} to {percent(high, 1, ROUND_CEILING)}"


def roughly(count: int, rounding: str = ROUND_HALF_UP) -> str:
    """A large estimate is cut to three figures."""
    rounded = count if count < 100_000 else int(Context(3, rounding).create_decimal(count))
    for size, prefix in _MAGNITUDES:
        if rounded >= size:
            return f"{rounded / size:g} {prefix}"
    return f"{rounded:,}"


def bounds(estimate: Estimate) -> str:
    return f"{roughly(estimate.low, ROUND_FLOOR)} to {roughly(estimate.high, ROUND_CEILING)}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def moment_noun(table: TableSummary) -> str:
    return {"time": "cycle", "network-time": "microsecond"}.get(table.weight, "instruction")


def scope(table: TableSummary) -> str:
    if not table.space:
        return "no faults to try"
    faults = (
        f"a sample of {table.faults:,} from {counted(table.space, 'fault')}"
        if is_sampled(table)
        else f"all {counted(table.faults, 'fault')}"
    )
    unjudged = sum(table.unjudged.values())
    more = f"; {unjudged:,} more unjudged" if unjudged else ""
    return f"{faults}, settled by {counted(table.experiments, 'experiment')}{more}"


def source_line(group: Group) -> str:
    if not group.file:
        return "no source line"
    return f"{group.file}:{group.line}" if group.line else group.file


def limit_name(limit: Limit) -> str:
    where = "the campaign" if limit.table is None else limit.table
    return f"{limit.outcome} in {where} is at most {limit.most}"


def hunt_result(hunt: HuntSummary) -> str:
    if hunt.verdict == "violated":
        cause = (
            f"with {counted(hunt.depth, 'power failure')}" if hunt.depth else "even on steady power"
        )
        text = f"{counted(len(hunt.findings), 'finding')}; {cause}"
    elif hunt.doubts:
        text = "inconclusive"
    elif hunt.verdict == "exhausted":
        text = "no number of power failures gives a violation"
    else:
        text = f"no violation found; the search stopped at {counted(hunt.depth, 'power failure')}"
    return f"{text} ({counted(hunt.states, 'state')})"


def replay_start(db: str) -> str:
    return f"wringerx replay {shell_word(db)}"


def replay_row(db: str, row: int) -> str:
    return f"{replay_start(db)} --row {row}"


def replay_finding(db: str, finding: Group) -> str | None:
    number = finding.rows.get("finding")
    return None if number is None else f"{replay_start(db)} --finding {number}"
