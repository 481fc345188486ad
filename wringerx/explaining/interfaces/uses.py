"""The instructions that read or write a peripheral's register."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from wringerx.analysis.constants import Registers, address_of, propagate_from
from wringerx.analysis.flow_graph import FlowGraph
from wringerx.isa import Flow, Instruction

_MOST_CALLS = 200  # that are followed from one call site


@dataclass(frozen=True)
class Use:
    address: int
    size: int
    writes: bool
    instruction: Instruction
    site: int  # the instruction, or the call that has handed it the address


class Uses:
    """A driver often gets its peripheral's address as an argument, so those are followed."""

    def __init__(self, flow: FlowGraph, known: Mapping[int, Registers]) -> None:
        self._flow, self._known, self._code = flow, known, flow.code
        self._calls: dict[object, dict[int, Registers]] = {}

    def among(self, live: Collection[int]) -> Iterator[Use]:
        for at in sorted(live):
            yield from self._made_by(at, self._known[at], at)
            yield from self._handed_on(at)

    def unresolved(self, live: Collection[int]) -> set[int]:
        """Those with an access whose address is known only as they run."""
        return {
            at
            for at in live
            for access in self._flow.instructions[at].accesses
            if address_of(self._code.isa, self._known[at], access) is None
        }

    def _is_peripheral(self, pointer: int) -> bool:
        region = self._code.chip.region_at(self._code.isa.data_base + pointer)
        return region is not None and region.kind == "peripheral"

    def _made_by(self, at: int, known: Registers, site: int) -> Iterator[Use]:
        isa, instruction = self._code.isa, self._flow.instructions[at]
        for access in instruction.accesses:
            value = address_of(isa, known, access)
            if value and not value.on_stack and self._is_peripheral(value.offset):
                address = isa.data_base + value.offset
                yield Use(address, access.size, access.write, instruction, site)

    def _handed_on(self, site: int) -> Iterator[Use]:
        pending, seen = [(site, self._known[site])], set[object]()
        while pending and len(seen) < _MOST_CALLS:
            at, known = pending.pop()
            if not (entry := self._entered_by(at)):
                continue
            given = {
                number: value
                for number, value in known.items()
                if not value.on_stack and number not in self._code.isa.callee_saved
            }
            key = (entry, frozenset(given.items()))
            if key in seen or not any(self._is_peripheral(one.offset) for one in given.values()):
                continue
            seen.add(key)
            if key not in self._calls:
                self._calls[key] = propagate_from(self._flow, entry, given)
            for inner, there in self._calls[key].items():
                if there != self._known[inner]:
                    plain = set(self._made_by(inner, self._known[inner], site))
                    yield from (u for u in self._made_by(inner, there, site) if u not in plain)
                    pending.append((inner, there))

    def _entered_by(self, at: int) -> int | None:
        found = self._flow.instructions[at]
        is_call = found.flow in (Flow.CALL, Flow.JUMP) and found.target in self._flow.entries
        return found.target if is_call else None
