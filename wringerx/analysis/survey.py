"""Which accesses in an image can touch a range of memory, and which could do so unseen."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from operator import itemgetter

from wringerx.analysis.code import Code
from wringerx.analysis.constants import Value, address_of, evaluate, propagate
from wringerx.analysis.flow_graph import FlowGraph
from wringerx.analysis.plan import AccessSite, Gap, WatchRequest
from wringerx.analysis.routine import span_of, sweep
from wringerx.isa import Access, Flow, Instruction

_ON_STACK = "a stack access, which gets here only if the stack overflows"
_IN_REGISTER = "an access elsewhere through a register, unless that register is corrupted"
_THROUGH_POINTER = "an indirect call or jump, if it leads to data or out of the image"
_ASTRAY = "a return or jump to a corrupted address, if it lands in data or inside an instruction"


@dataclass(frozen=True)
class Reach:
    """The accesses of the requested kinds. Any other has a known address elsewhere."""

    must: tuple[AccessSite, ...]
    may: tuple[AccessSite, ...]


class Survey:
    """Every data access in an image, with what is known of its address."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._flow = flow = FlowGraph(code)
        self._registers = propagate(flow)
        self._addresses: dict[AccessSite, Value | None] = {
            AccessSite(address, access, instruction.skipped): address_of(
                code.isa, self._registers.get(address, {}), access
            )
            for address, instruction in sorted(flow.instructions.items())
            if self._is_non_volatile(address)
            for access in instruction.accesses
        }
        self._stacks = self._find_stacks()
        self._sort_accesses()
        # Bytes that could be code, with all that they could decode as.
        self._unanalysed = {span: [*sweep(code.instruction, span)] for span in flow.unanalysed()}
        self._unanalysed |= {span_of(found): [found] for found in flow.swallowed()}
        self._code_gaps = tuple(self._find_code_gaps())
        self._dma_gaps = tuple(self._find_dma_gaps())

    def can_patch(self, address: int) -> bool:
        region = self._code.chip.region_at(address)
        return address in self._flow.certain and (region is None or region.kind == "nv")

    def heat(self, address: int) -> int:
        """A guess at how often the instruction runs, relative to others."""
        return 1 << (3 * self._flow.loop_depths[address])

    def reach(self, request: WatchRequest) -> Reach:
        place, must = _span(request), list[AccessSite]()
        may = [*self._anywhere, *(self._in_stack if self._on_stack(place) else ())]
        first, last = (
            bisect_left(self._fixed, edge, key=itemgetter(0))
            for edge in (place.start - self._widest, place.stop + 1)
        )
        for address, site in self._fixed[first:last]:
            if _touches(address, site.access.size, place):
                # Some CPUs ignore bit 0 of a word's address, and some do not.
                aligned = site.access.size == 1 or address % 2 == 0
                (must if aligned and not site.skipped else may).append(site)

        def wanted(sites: list[AccessSite]) -> tuple[AccessSite, ...]:
            chosen = (site for site in sites if _wanted(site.access, request))
            return tuple(sorted(chosen, key=lambda site: site.address))

        return Reach(wanted(must), wanted(may))

    def unlikely(self, request: WatchRequest, reach: Reach) -> Iterator[tuple[AccessSite, Gap]]:
        """The other accesses that could get there, each with what it would take."""
        likely = set(map(id, reach.must + reach.may))
        for site, gap in self._by_register:
            if id(site) not in likely and _wanted(site.access, request):
                yield site, gap

    def _sort_accesses(self) -> None:
        """Once, so that a place costs only the accesses that concern it."""
        self._anywhere: list[AccessSite] = []
        self._in_stack: list[AccessSite] = []
        self._fixed: list[tuple[int, AccessSite]] = []
        self._by_register: list[tuple[AccessSite, Gap]] = []
        for site, value in self._addresses.items():
            if value is None or (value.on_stack and self._beyond_stack(value)):
                self._anywhere.append(site)
            elif value.on_stack:
                self._in_stack.append(site)
                self._by_register.append((site, Gap(site.address, _ON_STACK, assumed=True)))
            else:
                self._fixed.append((self._code.isa.data_base + value.offset, site))
                if site.access.base is not None:
                    self._by_register.append((site, Gap(site.address, _IN_REGISTER, assumed=True)))
        self._fixed.sort(key=itemgetter(0))
        self._widest = max((site.access.size for _, site in self._fixed), default=0)

    def unseen_code(self, request: WatchRequest) -> Iterator[Gap]:
        """The CPU's accesses to the place that no instruction of the survey accounts for."""
        place = _span(request)
        for span, instructions in self._unanalysed.items():
            if self._is_non_volatile(span.start) and any(
                _wanted(access, request)
                and (
                    access.base is not None
                    or access.index is not None
                    or _touches(access.offset, access.size, place)
                )
                for instruction in instructions
                for access in instruction.accesses
            ):
                reason = f"{len(span)} executable bytes that nothing is known to reach"
                yield Gap(span.start, reason, assumed=False)
        yield from self._code_gaps

        handlers = {to for name, to in self._code.vector_targets().items() if name != "RESET"}
        on_stack = self._on_stack(place)
        # With a link register, no instruction of the handler reads back what the CPU pushed.
        is_unstacked = self._code.isa.link_register is not None
        for handler in sorted(handlers) if request.writes or is_unstacked else ():
            reason = "what the CPU pushes on entering this interrupt handler"
            if not request.writes:
                reason = "what the CPU pops on leaving this interrupt handler"
            if not on_stack:
                reason += ", which gets here only if the stack overflows"
            yield Gap(handler, reason, assumed=not on_stack)

    def other_gaps(self, request: WatchRequest) -> Iterator[Gap]:
        """For accesses to the place that a real chip's debug unit is not shown."""
        for writes in (True,) * request.writes + (False,) * request.reads:
            if reason := self._code.isa.unseen_accesses(request.start, writes):
                yield Gap(None, reason, assumed=False)

    def dma_gaps(self) -> tuple[Gap, ...]:
        """For a target or a method that does not see DMA."""
        return self._dma_gaps

    def _find_code_gaps(self) -> Iterator[Gap]:
        """Code that may run without being in the survey, and so may touch any place."""
        for address in self._volatile_code():
            yield Gap(address, "code that runs from RAM", assumed=False)
        for address in sorted(self._flow.dead_ends):
            if self._is_non_volatile(address):
                reason = "code that is not in the image, or that cannot be decoded"
                yield Gap(address, reason, assumed=False)
        for address in self._stores_into_code():
            yield Gap(address, "code that this instruction rewrites", assumed=False)
        for address, instruction in sorted(self._flow.instructions.items()):
            if instruction.flow is Flow.INDIRECT_CALL or address in self._flow.unresolved:
                yield Gap(address, _THROUGH_POINTER, assumed=True)
        yield Gap(None, _ASTRAY, assumed=True)

    def _stores_into_code(self) -> Iterator[int]:
        certain = self._flow.certain
        code = {byte for at in certain for byte in span_of(self._flow.instructions[at])}
        for site, value in self._addresses.items():
            constant = value.offset if value and not value.on_stack else None
            if constant is None or not site.access.write or site.address not in certain:
                continue
            if self._code.isa.data_base + constant in code:
                yield site.address

    def _find_dma_gaps(self) -> Iterator[Gap]:
        registers = [r for r in self._code.chip.registers.values() if r.name.startswith("DMA")]
        if not registers:
            return
        block = range(min(r.address for r in registers), max(r.address + r.size for r in registers))
        analysed = (found for _, found in sorted(self._flow.instructions.items()))
        for instruction in chain(analysed, *self._unanalysed.values()):
            if self._mentions(instruction, block):
                reason = "DMA, which this instruction may set up"
                yield Gap(instruction.address, reason, assumed=False)
                return
        if self._flow.dead_ends:
            yield Gap(None, "DMA, which code that was not analysed may set up", assumed=False)
        else:
            yield Gap(None, "DMA, though no instruction names its registers", assumed=True)

    def _mentions(self, instruction: Instruction, block: range) -> bool:
        """Drivers reach registers by index or by pointer, so any operand counts."""
        operands = [(each.source, each.offset) for each in instruction.assignments]
        operands += [(access.base, access.offset) for access in instruction.accesses]
        values = (self._evaluate(instruction.address, *operand) for operand in operands)
        numbers = [offset for _, offset in operands if offset is not None]
        numbers += [value.offset for value in values if value and not value.on_stack]
        return any(number in block for number in numbers)

    def _evaluate(self, address: int, base: int | None, offset: int | None) -> Value | None:
        return evaluate(self._code.isa, self._registers.get(address, {}), base, offset)

    def _is_non_volatile(self, address: int) -> bool:
        regions = self._code.chip.regions
        return not any(not r.is_lasting and 0 <= address - r.start < r.size for r in regions)

    def _volatile_code(self) -> list[int]:
        """Where each stretch of code outside non-volatile memory begins."""
        sections = [
            range(section.address, section.address + section.size)
            for section in self._code.firmware.sections
            if section.executable and not self._is_non_volatile(section.address)
        ]
        others = {
            address
            for address in self._flow.entries | self._flow.dead_ends | self._jumped_to()
            if not self._is_non_volatile(address) and all(address not in s for s in sections)
        }
        return sorted(others.union(section.start for section in sections))

    def _jumped_to(self) -> set[int]:
        return {
            found.target
            for address, found in self._flow.instructions.items()
            if found.target is not None and address in self._flow.certain
        }

    def _find_stacks(self) -> list[range] | None:
        """The memory that stacks take. None if SP is ever set to something unknown."""
        tops = {self._code.stack_top()}
        for address, instruction in self._flow.instructions.items():
            for assignment in instruction.assignments:
                if assignment.register == self._code.isa.sp:
                    value = self._evaluate(address, assignment.source, assignment.offset)
                    if value is None:
                        return None
                    if not value.on_stack:
                        tops.add(self._code.isa.data_base + value.offset)
        return [self._stack_below(top) for top in tops]

    def _stack_below(self, top: int) -> range:
        """From `top` down to the data of other sections, or to the start of its memory."""
        regions = self._code.chip.regions
        floors = [r.start for r in regions if r.start < top <= r.start + r.size]
        ends = (section.address + section.size for section in self._code.firmware.sections)
        return range(max([0, *floors, *(end for end in ends if end < top)]), top)

    def _on_stack(self, place: range) -> bool:
        return self._stacks is None or any(_overlap(place, stack) for stack in self._stacks)

    def _beyond_stack(self, value: Value) -> bool:
        """Whether the offset alone takes an access out of every stack, however empty."""
        distance = min(value.offset, (1 << self._code.isa.register_bits) - value.offset)
        return all(distance > len(stack) for stack in self._stacks or ())


@lru_cache(maxsize=2)
def survey_of(code: Code) -> Survey:
    return Survey(code)


def _span(request: WatchRequest) -> range:
    return range(request.start, request.start + request.size)


def _wanted(access: Access, request: WatchRequest) -> bool:
    return request.writes if access.write else request.reads


def _overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)


def _touches(address: int, size: int, place: range) -> bool:
    return _overlap(range(address - address % 2 if size > 1 else address, address + size), place)
