"""Questions about an image's code that need no whole-program analysis."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from wringerx.analysis.frames import stack_change, unframed
from wringerx.analysis.routine import Routine, disassemble, span_of
from wringerx.chips import Chip
from wringerx.errors import InputError
from wringerx.firmware import Firmware, Variable
from wringerx.isa import Flow, Instruction, isa_for
from wringerx.records import dataclass

_STACK_TOP_SYMBOLS = ("__stack", "__STACK_END", "__stack_top", "__StackTop", "_estack")


@dataclass(frozen=True)
class Exits:
    """The instructions by which control leaves a function."""

    returns: tuple[int, ...]  # its own
    tail_jumps: tuple[int, ...]  # into other code: tail calls and shared epilogues
    shared_returns: tuple[int, ...]  # the returns that those reach, transitively
    unknown: tuple[int, ...]  # unresolved indirect jumps, here or in the code that those reach


class Code:
    """An image's instructions, disassembled when they are first asked for."""

    def __init__(self, firmware: Firmware, chip: Chip) -> None:
        self.firmware = firmware
        self.chip = chip
        self.isa = isa_for(chip)
        self._decode = self.isa.decoder(firmware)
        self._instructions: dict[int, Instruction | None] = {}
        self._routines: dict[int, Routine] = {}
        if chip.machine == "avr":  # avr-libc's names are macros, so the image lacks them
            for name, entry in self.handlers().items():
                firmware.add_alias(f"{name}_vect", entry)

    def instruction(self, address: int) -> Instruction | None:
        """What the image's bytes at `address` decode as, if anything."""
        if address not in self._instructions:
            self._instructions[address] = self._decode(address)
        return self._instructions[address]

    def routine(self, entry: int) -> Routine:
        if entry not in self._routines:
            self._routines[entry] = disassemble(self.firmware, self.isa, self.instruction, entry)
        return self._routines[entry]

    def vector_targets(self) -> dict[str, int]:
        """Where each vector in use points, by the vector's name. It may be outside the image."""
        return {
            name: target
            for name, vector in self.chip.vectors.items()
            if (target := self.isa.vector_target(self.firmware, vector)) is not None
        }

    def handlers(self) -> dict[str, int]:
        """The vector targets that are in the image."""
        return {name: to for name, to in self.vector_targets().items() if self.firmware.read(to, 1)}

    def exits(self, entry: int) -> Exits:
        own, *others = self._with_tails(entry)
        returns = _returns(own)
        return Exits(
            tuple(sorted(returns)),
            tuple(sorted(_jumps_out(own))),
            tuple(sorted({at for routine in others for at in _returns(routine)} - returns)),
            tuple(sorted({at for routine in (own, *others) for at in routine.unresolved})),
        )

    def tail_calls(self, entry: int) -> frozenset[int]:
        """The routine's jumps that may enter a function as its own caller entered it."""
        routine = self.routine(entry)
        # An MSP430's handler may change what it returns with.
        if self.chip.machine == "msp430" and entry in self.handlers().values():
            return frozenset()
        without_table = {
            at
            for at in routine.unresolved
            if set(routine.successors[at]) <= {span_of(routine.instructions[at]).stop}
        }
        jumps = {
            at
            for at in _jumps_out(routine) | without_table
            if not stack_change(self.isa, routine.instructions[at])
        }
        return unframed(self.isa, routine, entry) & jumps if jumps else frozenset()

    def tail_calls_by_pointer(self, entry: int) -> set[int]:
        """Those among its exits that are `unknown`."""
        return {
            at
            for start, routine in self._entries_with_tails(entry)
            if routine.unresolved
            for at in routine.unresolved & self.tail_calls(start)
        }

    @cached_property
    def all_returns(self) -> set[int]:
        entries = {one.address for one in self.firmware.functions() if one.address is not None}
        return {at for start in entries for one in self._with_tails(start) for at in _returns(one)}

    def loops_to(self, entry: int, ranges: Sequence[range]) -> tuple[int, ...]:
        """The instructions in `ranges` that jump, branch or fall through to `entry`."""
        routines = (self.routine(self.function_entry(entry)), self.routine(entry))
        sources = {
            address
            for routine in routines
            for address, targets in routine.successors.items()
            if entry in targets and any(address in span for span in ranges)
        }
        return tuple(sorted(sources))

    def paths(self, entry: int) -> dict[int, tuple[int, ...]]:
        """A routine's successors, less those after calls that never return."""
        routine = self.routine(entry)
        return {
            address: () if self._is_last_call(routine.instructions[address]) else targets
            for address, targets in routine.successors.items()
        }

    def _is_last_call(self, call: Instruction) -> bool:
        if call.flow is not Flow.CALL or call.target is None or call.skipped:
            return False
        return all(
            routine.instructions
            and not _returns(routine)
            and not routine.unresolved
            and all(
                self.instruction(to) for targets in routine.successors.values() for to in targets
            )
            for routine in self._with_tails(call.target)
        )

    def is_constant(self, address: int) -> bool:
        """Whether it is in a section that the firmware does not write."""
        sections = self.firmware.sections
        return any(not s.writable and 0 <= address - s.address < s.size for s in sections)

    def stack_top(self) -> int:
        """Where the stack starts: SP before the first push."""
        if initial := self.isa.initial_sp(self.firmware):
            return initial
        for routine in self._with_tails(self.handlers().get("RESET", self.firmware.entry)):
            for instruction in routine.instructions.values():
                for assignment in instruction.assignments:
                    constant = assignment.offset if assignment.source is None else None
                    if assignment.register == self.isa.sp and constant is not None:
                        return constant % (1 << self.isa.register_bits)
        for name in _STACK_TOP_SYMBOLS:
            try:
                symbol = self.firmware.lookup(name)
            except InputError:  # Several variables of that name are no linker symbol.
                continue
            if isinstance(symbol, Variable) and symbol.type.size == 0:
                return symbol.address
        regions = [region for region in self.chip.regions if region.kind == "ram"]
        return max(region.start + region.size for region in regions or self.chip.regions)

    def function_entry(self, address: int) -> int:
        function = self.firmware.function_at(address)
        return address if function is None or function.address is None else function.address

    def _with_tails(self, entry: int) -> Iterator[Routine]:
        return (routine for _, routine in self._entries_with_tails(entry))

    def _entries_with_tails(self, entry: int) -> Iterator[tuple[int, Routine]]:
        """The routine at `entry`, then all that it goes on into without a call."""
        pending, seen = deque([entry]), {entry}
        while pending:
            routine = self.routine(start := pending.popleft())
            yield start, routine
            pending.extend(sorted(routine.leaving - seen))
            seen |= routine.leaving


def _returns(routine: Routine) -> set[int]:
    return {at for at, found in routine.instructions.items() if found.flow is Flow.RETURN}


def _jumps_out(routine: Routine) -> set[int]:
    return {at for at, to in routine.successors.items() if not routine.leaving.isdisjoint(to)}
