"""Shares a target's comparators out among watchpoints, breakpoints and patching."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from math import comb

from wringerx.analysis.plan import Capabilities, Watchpoint
from wringerx.native import lib
from wringerx.records import dataclass

_MOST_CHOICES = 200  # to compare for each number of watchpoints


@dataclass(frozen=True)
class Allocation:
    watched: frozenset[int]  # the candidates that get a watchpoint, by index
    hardware: tuple[int, ...]
    patched: tuple[int, ...]


def watch_cost(capabilities: Capabilities, watchpoint: Watchpoint) -> int:
    span, last = capabilities.watch_span, watchpoint.start + watchpoint.size - 1
    if any(one.start <= last and watchpoint.start < one.stop for one in capabilities.unwatchable):
        return int(lib.WX_UNLIMITED)  # more than any real target has
    return capabilities.watch_cost * (last // span - watchpoint.start // span + 1 if span else 1)


def affordable(capabilities: Capabilities, costs: Sequence[int]) -> list[int]:
    """Which of these watchpoints fit, taken in turn, if no breakpoint takes a comparator."""
    pool = capabilities.watch_comparators or capabilities.comparators
    if pool is None:
        return list(range(len(costs)))
    chosen = []
    for index, cost in enumerate(costs):
        if cost <= pool:
            pool -= cost
            chosen.append(index)
    return chosen[: lib.WX_MAX_ARMED_WATCHPOINTS if capabilities.is_real else None]


def breakpoint_limit(capabilities: Capabilities, costs: Sequence[int], wanted: int) -> int:
    """How many comparators these watchpoints leave for breakpoints: `wanted`, if there is no limit,
    and -1 if they do not fit."""
    if len(affordable(capabilities, costs)) < len(costs):
        return -1
    if capabilities.comparators is None:
        return wanted
    return capabilities.comparators - (0 if capabilities.watch_comparators else sum(costs))


def allocate(
    capabilities: Capabilities,
    breakpoints: frozenset[int],
    candidates: Sequence[frozenset[int]],
    costs: Sequence[int],
    heat: Callable[[int], int],
    can_patch: Callable[[int], bool],
) -> Allocation | None:
    """Gives out as many watchpoints as leave room for the breakpoints that are still needed.

    Each candidate for a watchpoint is the set of breakpoints that it needs without one, and
    has its cost in comparators. Of the choices that fit, the one with the fewest expected stops
    wins. None: no choice fits.
    """
    everything = breakpoints.union(*candidates)
    heats = {address: heat(address) for address in everything}
    patching = capabilities.can_patch and capabilities.armed_before_boot
    patchable = frozenset(filter(can_patch, everything) if patching else ())

    def stops(addresses: Iterable[int]) -> int:
        return sum(map(heats.__getitem__, addresses))

    costliest = sorted(range(len(candidates)), key=lambda index: -stops(candidates[index]))
    costliest = [index for index in costliest if affordable(capabilities, [costs[index]])]
    for count in range(len(affordable(capabilities, sorted(costs))), -1, -1):
        considered = len(costliest)
        while comb(considered, count) > _MOST_CHOICES:
            considered -= 1
        fitting = []
        for watched in combinations(costliest[:considered], count):
            needed = breakpoints.union(*(c for i, c in enumerate(candidates) if i not in watched))
            free = breakpoint_limit(capabilities, [costs[i] for i in watched], len(everything))
            if len(needed) <= free or len(needed - patchable) < free:
                fitting.append((watched, needed, free))
        if fitting:
            watched, needed, free = min(fitting, key=lambda choice: stops(choice[1]))
            # A patch must be taken out and put back at every stop, so it goes to the coldest.
            ranked = sorted(needed, key=lambda at: (at in patchable, -heats[at], at))
            split = free if len(needed) <= free else free - 1
            return Allocation(
                frozenset(watched), tuple(sorted(ranked[:split])), tuple(sorted(ranked[split:]))
            )
    return None
