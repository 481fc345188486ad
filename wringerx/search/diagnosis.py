"""Explains a schedule that breaks the firmware, by running it again under observers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from wringerx.firmware import Frame, Variable
from wringerx.native import lib
from wringerx.probe.events import Stopped
from wringerx.search.caveats import ends_by_time
from wringerx.search.fades import follow_fade
from wringerx.search.graph import Edge, Step
from wringerx.search.result import Access, Finding, Hazard, Strike
from wringerx.session.evidence import MAX_DIFFERENCES, Describer, name_at
from wringerx.session.node import Node
from wringerx.session.playback import Failure, Playback
from wringerx.session.run import Run, hang_policy
from wringerx.session.saving import located
from wringerx.session.session import Session

POWER_CYCLES = 3


def access(node: Node, pc: int, address: int | None) -> Access:
    return Access(node.frame_at(pc), None if address is None else name_at(node.firmware, address))


def unwritten_reads(nodes: Sequence[Node]) -> list[Access]:
    lowest: dict[int, int] = {}
    for node in nodes:
        for pc, address in node.simulator.unwritten_reads().items():
            lowest[pc] = min(address, lowest.get(pc, address))
    return [access(nodes[0], pc, address) for pc, address in sorted(lowest.items())]


def place(session: Session, finding: Finding, steps: Sequence[Step], is_closed: bool) -> None:
    """The finding's failures are placed by cycles until this is done."""
    finding.playback = located(session, finding.playback)
    (node,) = session.nodes

    def edge(one: Edge) -> Access:
        return access(node, one.pc, one.address)

    finding.strikes = [
        Strike(node.frame_at(failure.pc), edge(step.after), edge(step.before), step.cuts_write)
        for step, failure in zip(steps, finding.playback.failures, strict=False)
    ]
    if session.hold is not None:
        finding.strikes = [
            replace(strike, before=None, fade=follow_fade(session, finding.playback, index))
            for index, strike in enumerate(finding.strikes)
        ]
    elif finding.strikes and not is_closed:
        finding.strikes[-1] = replace(finding.strikes[-1], before=None)


def explain(session: Session, finding: Finding, by_cycles: Playback, steps: Sequence[Step]) -> None:
    if not finding.strikes:
        return
    finding.strikes = [
        replace(strike, callers=_callers(session, finding.playback, index))
        if _is_in_library(strike.frame) and not strike.fade
        else strike
        for index, strike in enumerate(finding.strikes)
    ]
    run = session.start(by_cycles)
    run.node.simulator.follow_unwritten_reads()
    run.to_end()
    finding.is_explained = True
    finding.unwritten_reads = unwritten_reads([run.node])
    _compare_with_steady(session, finding, run)
    if not ends_by_time(session):
        _try_power_cycles(session, finding, run)
    hazards = (_hazard(session, by_cycles, step) for step in reversed(steps))
    finding.hazard = next(filter(None, hazards), None)


def _is_in_library(frame: Frame) -> bool:
    return not frame.line or (frame.file or "").startswith(("../../", "/"))


def _callers(session: Session, playback: Playback, index: int) -> tuple[Frame, ...]:
    failure = playback.failures[index]
    earlier = replace(playback, failures=playback.failures[:index], allowance=None)
    run = session.start(earlier, max_cycles=failure.cycle, keep_going=True)
    run.to_end()
    is_there = (run.outcome.boots, run.outcome.cycles) == (failure.boot, failure.cycle)
    callers = run.node.backtrace(failure.pc)[1:] if is_there else []
    own = next((n for n, frame in enumerate(callers) if not _is_in_library(frame)), 0)
    return tuple(callers[: own + 1])


def _variables(node: Node) -> list[Variable]:
    """Those that the firmware can change, with no byte in two."""
    found: list[Variable] = []
    for variable in sorted(node.firmware.variables(), key=lambda v: (v.address, -v.type.size)):
        region, size = node.code.chip.region_at(variable.address), variable.type.size
        is_apart = not found or variable.address >= found[-1].address + found[-1].type.size
        if (
            region
            and region.kind in ("ram", "nv")
            and 0 < size <= region.end - variable.address
            and is_apart
        ):
            found.append(variable)
    return found


def _contents(node: Node, variables: Sequence[Variable]) -> list[bytes]:
    return [node.probe.read(v.address, v.type.size) or bytes(v.type.size) for v in variables]


def _compare_with_steady(session: Session, finding: Finding, run: Run) -> None:
    """At the end if it finished. Otherwise, where the steady run was most like it."""
    variables = _variables(run.node)
    found, steady = _contents(run.node, variables), Playback(is_hunt=True)
    limit = session.settings.max_cycles
    if next(_endings(session, run, 0)) != lib.WX_STOPPED_FINISH:
        search = session.start(steady)
        ranges = [(variable.address, variable.type.size) for variable in variables]
        near = finding.playback.failures[0].cycle
        likeness = lib.wx_likeness_new(
            search.node.native, ranges, len(ranges), b"".join(found), near
        )
        likeness = search.node.own(likeness, lib.wx_likeness_free)
        search.to_end()
        limit = finding.compared_cycle = lib.wx_likeness_cycle(likeness)
    reference = session.start(steady, max_cycles=limit)
    reference.to_end()
    describer = Describer(run.node, (), traced=False)
    every = (
        shown
        for variable, before, after in zip(
            variables, _contents(reference.node, variables), found, strict=True
        )
        for shown in describer.changes(variable, before, after)
    )
    finding.differences = list(islice(every, MAX_DIFFERENCES))


def _endings(session: Session, run: Run, allowance: int) -> Iterator[int]:
    """How the run ends if it is left to go on, and then how it does after each power cycle."""
    probe, now = run.node.probe, run.outcome.cycles
    while True:
        limit, reason = now + allowance, lib.WX_STOPPED_VIOLATION
        faded = run.node.faded_cycles
        limit -= faded
        while reason == lib.WX_STOPPED_VIOLATION or (
            reason == lib.WX_STOPPED_LIMIT and run.node.faded_cycles > faded
        ):
            faded = run.node.faded_cycles
            probe.run(limit + faded, hang_policy(session.program))
            while not isinstance(stop := probe.next_event(), Stopped):
                continue
            now, reason = stop.cycles, stop.reason
        yield reason
        probe.schedule(replace(Failure(0, delay=now).as_fault(), relative=False))


def _try_power_cycles(session: Session, finding: Finding, run: Run) -> None:
    assert finding.playback.allowance
    endings = islice(_endings(session, run, finding.playback.allowance), 1 + POWER_CYCLES)
    for cycles, reason in enumerate(endings):
        if reason in (lib.WX_STOPPED_PROBLEM, lib.WX_STOPPED_HALT):
            return
        if reason == lib.WX_STOPPED_FINISH:
            finding.is_bricked, finding.power_cycles = False, cycles
            return
    finding.is_bricked = True


def _hazard(session: Session, playback: Playback, step: Step) -> Hazard | None:
    """A window's opening write is the one to blame, since a failure just before it does no harm."""
    write = step.after
    if write.address is None:
        return None
    run = session.start(playback)
    node = run.node
    hazard = lib.wx_hazard_new(node.native, write.address, write.pc, step.failure.boot)
    hazard = node.own(hazard, lib.wx_hazard_free)
    run.to_end()
    reader = lib.wx_hazard_reader(hazard)
    if reader == lib.WX_SIM_ABSENT:
        return None
    return Hazard(
        name_at(node.firmware, write.address), node.frame_at(reader), node.frame_at(write.pc)
    )
