"""Chooses how to watch each place with the resources that a target has."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wringerx.analysis.code import Code
from wringerx.analysis.comparators import (
    Allocation,
    affordable,
    allocate,
    breakpoint_limit,
    watch_cost,
)
from wringerx.analysis.plan import (
    Capabilities,
    Gap,
    Method,
    PlannedWatch,
    WatchPlan,
    Watchpoint,
    WatchRequest,
)
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.analysis.survey import Reach, Survey

_UNARMED = Gap(None, "whatever runs after a boot until the probe has armed the target", False)


@dataclass(frozen=True)
class _Group:
    """Requests that one watchpoint would serve."""

    watchpoint: Watchpoint
    requests: tuple[WatchRequest, ...]


def plan_watches(
    code: Code,
    capabilities: Capabilities,
    breakpoints: Sequence[int],
    watches: Sequence[WatchRequest],
    explain: bool = False,
) -> WatchPlan:
    """Gives each place a watchpoint, else breakpoints on its accesses, else polling.

    `breakpoints` share the comparators; if they cannot all be placed, the plan steps. The image is
    analysed only if the target falls short somewhere, or to `explain` the plan.
    """
    wanted = frozenset(breakpoints)

    def costs(groups: Sequence[_Group]) -> list[int]:
        return [watch_cost(capabilities, group.watchpoint) for group in groups]

    def fits(groups: Sequence[_Group]) -> bool:
        return breakpoint_limit(capabilities, costs(groups), len(wanted)) >= len(wanted)

    # A watchpoint for both kinds stops more often than either needs, so mix only if need be.
    groups = _group(watches, mix_kinds=False)
    if not fits(groups):
        groups = _group(watches, mix_kinds=True)
    allocation: Allocation | None
    allocation = Allocation(frozenset(range(len(groups))), tuple(sorted(wanted)), ())
    if fits(groups) and not explain and (capabilities.sees_dma or not watches):
        gaps = _target_gaps(capabilities, Method.WATCHPOINT)
        planned = [PlannedWatch(request, Method.WATCHPOINT, (), (), gaps) for request in watches]
        return _assemble(capabilities, planned, groups, allocation)

    # networkx takes longer to import than most runs take in all.
    from wringerx.analysis.survey import survey_of

    survey = survey_of(code)
    reaches = {request: survey.reach(request) for request in watches}
    if not fits(groups):
        candidates = [
            frozenset(s.address for r in group.requests for s in reaches[r].must + reaches[r].may)
            for group in groups
        ]
        allocation = allocate(
            capabilities, wanted, candidates, costs(groups), survey.heat, survey.can_patch
        )
    if allocation is None:
        # Polling is at its worst on reads, which change nothing, and on large places.
        groups.sort(key=lambda group: (not group.watchpoint.reads, -group.watchpoint.size))
        groups = [groups[index] for index in affordable(capabilities, costs(groups))]
    else:
        groups = [groups[index] for index in sorted(allocation.watched)]

    served = {request for group in groups for request in group.requests}
    fallback = Method.POLLING if allocation is None else Method.BREAKPOINTS
    planned = []
    for request in watches:
        method = Method.WATCHPOINT if request in served else fallback
        planned.append(_describe(survey, capabilities, request, reaches[request], method, explain))
    return _assemble(capabilities, planned, groups, allocation)


def _target_gaps(capabilities: Capabilities, method: Method) -> tuple[Gap, ...]:
    gaps = [] if capabilities.armed_before_boot else [_UNARMED]
    if method is Method.WATCHPOINT and (late := capabilities.halt_latency):
        reason = f"a value that is replaced before the device halts, up to {late} instructions late"
        gaps.append(Gap(None, reason, False))
    return tuple(gaps)


def _group(requests: Sequence[WatchRequest], mix_kinds: bool) -> list[_Group]:
    """Merges requests that overlap."""

    def kinds(of: WatchRequest | Watchpoint) -> tuple[bool, ...]:
        return () if mix_kinds else (of.reads, of.writes)

    groups: list[_Group] = []
    for request in sorted(requests, key=lambda request: (kinds(request), request.start)):
        last = groups[-1].watchpoint if groups else None
        if last and kinds(last) == kinds(request) and request.start < last.start + last.size:
            merged = Watchpoint(
                last.start,
                max(last.size, request.start + request.size - last.start),
                last.reads or request.reads,
                last.writes or request.writes,
            )
            groups[-1] = _Group(merged, (*groups[-1].requests, request))
        else:
            alone = Watchpoint(request.start, request.size, request.reads, request.writes)
            groups.append(_Group(alone, (request,)))
    return groups


def _describe(
    survey: "Survey",
    capabilities: Capabilities,
    request: WatchRequest,
    reach: "Reach",
    method: Method,
    explain: bool,
) -> PlannedWatch:
    must, may = reach.must, reach.may
    gaps = list(_target_gaps(capabilities, method))
    if method is not Method.WATCHPOINT or not capabilities.sees_dma:
        gaps += (*survey.dma_gaps(), *survey.other_gaps(request))
    if method is Method.WATCHPOINT:
        if not explain:
            must = may = ()
    else:
        gaps += survey.unseen_code(request)
    if method is Method.BREAKPOINTS:
        gaps += (gap for _, gap in survey.unlikely(request, reach))
    elif method is Method.POLLING:
        # Every instruction is a stop already, so to look at the unlikely ones costs nothing.
        may += tuple(site for site, _ in survey.unlikely(request, reach))
    return PlannedWatch(
        request,
        method,
        must,
        tuple(sorted(may, key=lambda site: site.address)),
        tuple(sorted(dict.fromkeys(gaps), key=lambda gap: gap.assumed)),
    )


def _assemble(
    capabilities: Capabilities,
    planned: Sequence[PlannedWatch],
    groups: Sequence[_Group],
    allocation: Allocation | None,
) -> WatchPlan:
    sites = {
        id(site): site  # Watches share them, and they are slow to hash.
        for watch in planned
        if watch.method is not Method.WATCHPOINT
        for site in watch.must + watch.may
    }.values()
    hardware, patched = (allocation.hardware, allocation.patched) if allocation else ((), ())
    return WatchPlan(
        watches=tuple(planned),
        hardware_breakpoints=hardware,
        patched_breakpoints=patched,
        sites=tuple(sorted(sites, key=lambda site: (site.address, site.access.write))),
        stepping=allocation is None,
        comparators_used=sum(watch_cost(capabilities, group.watchpoint) for group in groups)
        + len(hardware)
        + bool(patched),
        watchpoints=tuple(group.watchpoint for group in groups),
    )
