"""Settles sampled faults on a network, each by a whole run. It has the methods of an `Engine`."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache

from wringerx.campaign.faults import OUTCOMES, Chunk, Faults, Row, Settled
from wringerx.campaign.network_space import MOMENT_NS, NetworkSpace, Site
from wringerx.campaign.summary import Strip, TableSummary
from wringerx.campaign.tally import MOST_STRIPS, Sum, worst_first
from wringerx.errors import InputError
from wringerx.firmware import SourceLocation
from wringerx.lang.source import ScriptError
from wringerx.native import lib
from wringerx.network.network import Network
from wringerx.network.outcome import NetworkOutcome, NodeResult, NodeViolation
from wringerx.network.running import NetworkRun
from wringerx.session.accepted import violation_id
from wringerx.session.outcome import Outcome
from wringerx.session.results import (
    FOR_SMALLER_OUTPUTS,
    TOO_LARGE_TO_COMPARE,
    has_whole_result,
    result_differences,
)

WEIGHT = "network-time"

_SAMPLES_IN_CHUNK = 8
_PC_BITS = 32  # A row's `detector` has the PC at the strike, under the number of the detector.
_STEPS = 16  # of a run, between which it can be cancelled
_BAD_VALUE, _SCRIPT_ERROR = "bad-value", "script-error"

Log = Callable[[str], None]


class NetworkEngine:
    def __init__(self, network: Network, tables: Sequence[Faults]) -> None:
        self._network, self._is_cancelled = network, False
        self._spaces = [NetworkSpace(network, table) for table in tables]
        self.golden = golden = NetworkRun(network).to_end()
        self.warnings = [text for space in self._spaces for text in space.warnings]
        self.fails_power = any(space.fails_power for space in self._spaces)
        self._moments = max(golden.ns // MOMENT_NS, 1)
        self._samples = [space.draw(golden.seed, self._moments) for space in self._spaces]
        ids = sorted({violation_id(text) for text in network.peers.texts.all})
        self._detectors = [_BAD_VALUE, _SCRIPT_ERROR, *ids]
        self._locate = cache(self._location)
        if not all(has_whole_result(node.outcome) for node in golden.nodes):
            raise InputError(TOO_LARGE_TO_COMPARE, FOR_SMALLER_OUTPUTS)
        has_result = any(node.outcome.result for node in golden.nodes)
        self.judged_by = "its nodes' outputs at `finish`" if has_result else "whether it finishes"
        if not has_result:
            self.warnings.append(
                "no result is compared, so a wrong one goes unseen; add (on finish (output ...)) "
                "to a script"
            )

    def chunks(self) -> list[Chunk]:
        """Their sites are places in the list of samples."""
        spans = [
            (table, first, min(first + _SAMPLES_IN_CHUNK, len(samples)))
            for table, samples in enumerate(self._samples)
            for first in range(0, len(samples), _SAMPLES_IN_CHUNK)
        ]
        return [Chunk(number, *span, 0, self._moments) for number, span in enumerate(spans)]

    def cancel(self) -> None:
        self._is_cancelled = True

    def run(self, chunk: Chunk) -> Settled | None:
        """None if it is cancelled."""
        rows = []
        samples = self._samples[chunk.table][chunk.first_site : chunk.end_site]
        for id, (site, moment) in enumerate(samples, start=(chunk.number << lib.WX_ROW_BITS) + 1):
            run, pc = self._strike(self._spaces[chunk.table].site(site), moment)
            try:
                name, detector = self._judge(self._finish(run))
            except ScriptError:
                name, detector = "detected", _SCRIPT_ERROR
            if self._is_cancelled:
                return None
            number = self._detectors.index(detector) if detector in self._detectors else 0
            code = number << _PC_BITS | pc
            rows.append(Row(id, chunk.table, site, moment, moment, 1, OUTCOMES.index(name), code))
        return Settled(chunk.number, len(rows), rows)

    def _strike(self, site: Site, moment: int, log: Log = lambda _: None) -> tuple[NetworkRun, int]:
        """A run that has come to that moment, and where the node stands."""
        run = NetworkRun(self._network, log)
        for member in run.members.values():
            member.is_on_trial = True
        self._advance(run, ns := moment * MOMENT_NS)
        site.plan(run.medium, ns)
        node = run.members[site.node].node
        has_power = run.medium.standing(site.node).has_power
        return run, node.probe.registers()[node.code.isa.pc] if has_power else 0

    def _advance(self, run: NetworkRun, until_ns: int) -> None:
        step = self._network.layout.duration_ns // _STEPS + 1
        for ns in (*range(run.ns + step, until_ns, step), until_ns):
            if not self._is_cancelled:
                run.advance(ns)

    def _finish(self, run: NetworkRun) -> NetworkOutcome:
        self._advance(run, self._network.layout.duration_ns)
        return run.conclude()

    def _judge(self, outcome: NetworkOutcome) -> tuple[str, str | None]:
        if detected := [one for one in outcome.failures if one.span]:
            return "detected", detected[0].id
        if any(node.state == "crashed" for node in outcome.nodes):
            return "crash", None
        if outcome.stop != "finished":
            return "hang", None
        if self._wrong_nodes(outcome):
            return "wrong-result", None
        is_same = list(map(_course, outcome.nodes)) == list(map(_course, self.golden.nodes))
        return "not-manifested" if is_same else "diverged", None

    def _wrong_nodes(self, outcome: NetworkOutcome) -> list[int]:
        return [
            one.id
            for one, golden in zip(outcome.nodes, self.golden.nodes, strict=True)
            if _result(one) != _result(golden)
        ]

    def site_count(self, table: int) -> int:
        return self._spaces[table].site_count if table in range(len(self._spaces)) else 0

    def _site_of(self, row: Row) -> Site:
        if not (
            0 <= row.site < self.site_count(row.table)
            and 0 <= row.last_moment < self._moments
            and 0 <= row.outcome < len(OUTCOMES)
            and 0 <= row.detector >> _PC_BITS < len(self._detectors)
        ):
            raise InputError(f"row {row.id} is not one of this campaign's faults")
        return self._spaces[row.table].site(row.site)

    def _location(self, firmware: int, pc: int) -> SourceLocation:
        return self._network.peers.codes[firmware].firmware.locate(pc)

    def _where(self, site: Site, row: Row) -> SourceLocation:
        pc = row.detector % (1 << _PC_BITS)
        if not pc:
            return SourceLocation("without power", None, None)
        return self._locate(self._network.peers.firmwares[site.node], pc)

    def _detector_of(self, row: Row) -> str | None:
        return self._detectors[row.detector >> _PC_BITS] if row.outcome == lib.WX_DETECTED else None

    def describe(self, row: Row) -> dict[str, str | int | None]:
        where = self._where(site := self._site_of(row), row)
        return {
            "place": f"{site.target.name} on node {site.node}",
            "area": site.target.area,
            "bit": site.bit if site.target.area else None,
            "address": site.address,
            "function": where.function,
            "file": where.file,
            "line": where.line,
            "detector": self._detector_of(row),
        }

    def summarise(self, table: int, rows: Iterable[Row], experiments: int) -> TableSummary:
        """Places are summed over the nodes, and the strips are the nodes."""
        space, whole = self._spaces[table], Sum()
        areas, places, functions, lines, detectors, nodes = (
            defaultdict[Hashable, Sum](Sum) for _ in range(6)
        )
        bins: dict[tuple[int, int], Sum] = defaultdict(Sum)
        for row in rows:
            where = self._where(site := self._site_of(row), row)
            area, function = site.target.area, where.function or "outside any function"
            sums = [
                whole,
                places[site.target.name, area],
                functions[function, area],
                nodes[site.node],
            ]
            sums.append(bins[site.node, row.last_moment * lib.WX_TIME_BINS // self._moments])
            sums += [areas[area, area]] if area else []
            sums += [lines[function, None, where.file, where.line]] if where.line else []
            sums += [detectors[id,]] if (id := self._detector_of(row)) else []
            for total in sums:
                total.add(row.outcome, 1, row.id)
                total.add(len(OUTCOMES), 1)
        groups = (
            [total.group(*key) for key, total in worst_first(sums_by_key)]
            for sums_by_key in (areas, places, functions, lines, detectors)
        )
        by_area, by_place, by_function, by_line, by_detector = groups
        return TableSummary(
            space.faults.name,
            space.faults.model,
            WEIGHT,
            self._moments,
            space.site_count * self._moments,
            len(self._samples[table]),
            experiments,
            whole.counts(),
            by_area,
            by_place,
            by_function,
            by_line,
            by_detector,
            _strips([id for id, _ in worst_first(nodes)], bins),
        )

    def replay(self, row: Row, log: Log = lambda _: None) -> tuple[Outcome, str]:
        run, _ = self._strike(self._site_of(row), row.last_moment, log)
        outcome = self._finish(run)
        name, _ = self._judge(outcome)
        if name == "wrong-result":
            outcome.violations.append(self._wrong_result(outcome))
        return outcome, name

    def _wrong_result(self, outcome: NetworkOutcome) -> NodeViolation:
        first, *_ = wrong = self._wrong_nodes(outcome)
        found, expected = (
            next(node.outcome for node in run.nodes if node.id == first)
            for run in (outcome, self.golden)
        )
        return NodeViolation(
            "wrong-result",
            "wrong-result",
            found.boots,
            found.cycles,
            [],
            result_differences(found.result, expected.result),
            [],
            explanation="its outputs differ from those of the run with no fault",
            count=len(wrong),
            node=first,
            ns=outcome.ns,
            nodes=wrong,
        )


def _result(node: NodeResult) -> list[str]:
    return [one.text for one in node.outcome.result]


def _course(node: NodeResult) -> object:
    own = node.outcome
    return own.instructions, own.boots, own.outputs, own.serial, node.packets, node.messages


def _strips(ranked: Sequence[int], bins: dict[tuple[int, int], Sum]) -> list[Strip]:
    shown = ranked if len(ranked) <= MOST_STRIPS else ranked[: MOST_STRIPS - 1]
    names = {id: f"node {id}" if id in shown else "all other nodes" for id in ranked}
    strips = {name: [Sum() for _ in range(lib.WX_TIME_BINS)] for name in names.values()}
    for (id, time), part in bins.items():
        for outcome, faults in enumerate(part.faults):
            strips[names[id]][time].add(outcome, faults)
    return [Strip(name, [one.counts() for one in strip]) for name, strip in strips.items()]
