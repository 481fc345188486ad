"""Which instructions can run, and which of them after start-up."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import networkx as nx

from wringerx.analysis.constants import Registers
from wringerx.analysis.flow_graph import FlowGraph
from wringerx.explaining.interfaces.bits import parts_of
from wringerx.explaining.interfaces.pointers import functions_pointed_to
from wringerx.isa import Flow, Instruction

_CPUOFF = 0x10


class Calls:
    """An indirect call may lead to any function whose address the image holds."""

    def __init__(self, flow: FlowGraph, known: Mapping[int, Registers]) -> None:
        self._flow = flow
        reset = flow.code.handlers().get("RESET")  # A jump there starts another boot.
        self.pointed_to = functions_pointed_to(flow, known)
        self._paths = {
            at: tuple(to for to in flow.graph[at] if to != reset) for at in flow.instructions
        }

    def within(self, entries: Iterable[int]) -> set[int]:
        """All that can run from these instructions until their functions return."""
        reached = {at for at in entries if at in self._paths}
        pending = list(reached)
        while pending:
            at = pending.pop()
            found = {*self._paths[at], *self._callees(at)} - reached
            reached |= found
            pending += found
        return reached

    def after(self, seeds: Collection[int], live: Collection[int]) -> set[int]:
        """All that can run from these instructions on, in the `live` callers too."""
        callers, earlier = defaultdict(list), defaultdict(list)
        for at in live:
            for callee in self._callees(at):
                callers[callee].append(at)
            for to in self._paths[at]:
                earlier[to].append(at)
        starts, pending, seen = set(seeds), list(seeds), set(seeds)
        while pending:  # Backwards to the entries of their functions, and on to the callers.
            at = pending.pop()
            starts.update(to for call in callers[at] for to in self._paths[call])
            found = {*earlier[at], *callers[at]} - seen
            seen |= found
            pending += found
        return self.within(starts)

    def in_loops(self, live: Collection[int]) -> set[int]:
        """With all that those call."""
        graph: nx.DiGraph[int] = nx.DiGraph((at, to) for at in live for to in self._paths[at])
        parts = nx.strongly_connected_components(graph)
        looping = {at for part in parts if len(part) > 1 for at in part}
        return looping | self.within(callee for at in looping for callee in self._callees(at))

    def _callees(self, at: int) -> Collection[int]:
        found = self._flow.instructions[at]
        if found.flow is Flow.CALL and found.target in self._paths:
            return [found.target]
        is_indirect = found.flow is Flow.INDIRECT_CALL or at in self._flow.unresolved
        return self.pointed_to if is_indirect else ()


def sleeps(instruction: Instruction) -> bool:
    word, operands = parts_of(instruction)
    if word == "bis" and operands[-1] in ("sr", "r2"):
        return not operands[0].startswith("#") or bool(int(operands[0][1:], 0) & _CPUOFF)
    return word in ("sleep", "wfi", "wfe")
