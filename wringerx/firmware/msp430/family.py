"""MSP430 and MSP430X as a family: its frames, and the way from one to its caller's."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from wringerx.firmware.c_types import CType
from wringerx.firmware.definitions import Definition
from wringerx.firmware.dwarf.expressions import UnavailableError
from wringerx.firmware.entities import Piece
from wringerx.firmware.frames.family import Activation, Family, Signature
from wringerx.firmware.frames.stack import Reader, StackFrame, look_ahead
from wringerx.firmware.frames.steps import Flow, Step
from wringerx.firmware.msp430 import convention
from wringerx.firmware.msp430.steps import SP, decode
from wringerx.firmware.toolchains import Compiler, clang_version, memory_model

CALLEE_SAVED = range(4, 11)
RETURN_SIZES = {Flow.RETURN: 2, Flow.RETURN_FAR: 4, Flow.RETURN_FROM_INTERRUPT: 4}
_VECTORS = range(0xFF80, 0xFFFE, 2)
_ADDRESS_MASK = 0xFFFFF
# Up to this version clang is known to give offsets from below the saved registers, though the
# frame pointer is above them. A later one may do either.
_LAST_CLANG_WITH_KNOWN_FRAME_POINTER = 22


class _Layout(NamedTuple):
    """At the entry SP was `register` + `offset`. Slots and `return_at` count from there."""

    register: int
    offset: int
    exit: Flow
    slots: Mapping[int, tuple[int, int]] | None
    return_at: int = 0


class Msp430(Family):
    sp = SP
    frame_pointers = (4,)
    callee_saved = CALLEE_SAVED
    register_size = int_size = 2

    def _decode(self, address: int) -> Step | None:
        return decode(self.elf.read, address)

    def register_number(self, dwarf_number: int, compiler: Compiler) -> int | None:
        return convention.register_number(dwarf_number, compiler)

    def registers_in(self, type: CType) -> int:
        return convention.words_in(type)

    def return_size(self, function: Definition) -> int:
        return RETURN_SIZES[self.exit_of(function)]

    def frame_address(self, function: Definition) -> int | None:
        if self.exit_of(function) is not Flow.RETURN_FROM_INTERRUPT:
            return self.return_size(function)
        # Where an interrupt's frame begins is each compiler's own choice.
        at_entry = self.tables.row_at(function.address or 0)
        return at_entry.offset if at_entry else None

    def frame_pointer_origin(self, frame: StackFrame, producer: str, actual: int) -> int | None:
        if "clang" not in producer or actual == frame.below_saved:
            return actual
        version = clang_version(producer)
        if version is None or version > _LAST_CLANG_WITH_KNOWN_FRAME_POINTER:
            raise UnavailableError("clang's offsets from a frame pointer are not reliable")
        return frame.below_saved

    def argument_location(
        self, function: Definition, signature: Signature, types: Sequence[CType]
    ) -> tuple[Piece, ...] | None:
        return convention.argument_location(
            types,
            signature.returned,
            signature.compiler,
            named_if_variadic=signature.named_if_variadic,
            return_size=self.return_size(function),
        )

    def result_location(self, signature: Signature, type: CType) -> tuple[Piece, ...] | None:
        return convention.result_location(type, signature.compiler)

    @cached_property
    def _usual_exit(self) -> Flow:
        return Flow.RETURN_FAR if memory_model(self.elf).code_pointer_size > 2 else Flow.RETURN

    def exit_of(self, function: Definition) -> Flow:
        """How a function returns, or would."""
        exit = self.frame_of(function).exit
        if exit is None and function.address is not None and function.address <= 0xFFFF:
            pointer = function.address.to_bytes(2, "little")
            if any(self.elf.read(vector, 2) == pointer for vector in _VECTORS):
                return Flow.RETURN_FROM_INTERRUPT
        return exit or self._usual_exit

    def caller(self, current: Activation, read: Reader) -> Activation | None:
        layout = self._layout(current)
        if layout is None or layout.register not in current.registers:
            return None
        top = current.registers[layout.register] + layout.offset
        size = RETURN_SIZES[layout.exit]
        pc = _read_number(read, top + layout.return_at, size)
        if pc is None or top < current.registers[SP]:
            return None
        is_calling = layout.exit is not Flow.RETURN_FROM_INTERRUPT
        # An interrupt pushes the PC, then the SR with the PC's bits 19 to 16 in its top four.
        pc = pc & _ADDRESS_MASK if is_calling else pc >> 16 | (pc & 0xF000) << 4
        if not (self._follows_call(pc) if is_calling else self._is_instruction(pc)):
            return None
        registers = {SP: top + size}
        for number in CALLEE_SAVED if layout.slots is not None else ():
            value = current.registers.get(number)
            if layout.slots and number in layout.slots:
                offset, width = layout.slots[number]
                value = _read_number(read, top + offset, width)
            if value is not None:
                registers[number] = value & _ADDRESS_MASK
        return Activation(pc, registers, is_calling)

    def _layout(self, current: Activation) -> _Layout | None:
        function = self.catalogue.code.at(current.site)
        if function is not None and function.address == self.elf.entry:
            return None
        layout = self._from_code(function, current) if function else None
        if layout is None:
            layout = self._from_table(function, current.site)
        if layout is None and not (current.is_calling and self.is_entry(current.pc)):
            ahead = look_ahead(self.decode, SP, current.pc, self.is_entry)
            layout = ahead and _Layout(SP, *ahead, slots=None)
        return layout

    def _from_code(self, function: Definition, current: Activation) -> _Layout | None:
        states = self.frame_of(function).states
        addresses = (current.pc - 2, current.pc - 4) if current.is_calling else (current.pc,)
        state = next((states[address] for address in addresses if address in states), None)
        for register in (SP, *CALLEE_SAVED) if state else ():
            if state and register in state.pointers:
                offset = -state.pointers[register]
                exit = self.exit_of(function)
                return _Layout(register, offset, exit, state.saved, state.return_at)
        return None

    def _from_table(self, function: Definition | None, site: int) -> _Layout | None:
        row = self.tables.row_at(site)
        exit = self.exit_of(function) if function else self._usual_exit
        if row is None or row.register is None or exit is Flow.RETURN_FROM_INTERRUPT:
            return None
        size = RETURN_SIZES[exit]
        slots = {number: (offset + size, size) for number, offset in row.saved.items()}
        return _Layout(row.register, row.offset - size, exit, slots)

    def _follows_call(self, address: int) -> bool:
        for size in (2, 4):
            step = self.decode(address - size)
            if step and (step.flow, step.size) == (Flow.CALL, size):
                return self._is_instruction(address - size)
        return False

    def _is_instruction(self, address: int) -> bool:
        if not self.elf.is_code(address) or self.decode(address) is None:
            return False
        function = self.catalogue.code.at(address)
        states = self.frame_of(function).states if function else {}
        if address in states:
            return True
        # Not if it is an operand of an instruction that is known.
        before = (a for a in range(address - 6, address, 2) if a in states)
        return not any((s := self.decode(a)) and a + s.size > address for a in before)


FAMILY = Msp430


def _read_number(read: Reader, address: int, size: int) -> int | None:
    data = read(address, size) if address >= 0 and address % 2 == 0 else None
    return None if data is None else int.from_bytes(data, "little")
