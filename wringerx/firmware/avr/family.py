"""AVR's stack frames. Registers and SP are as `steps` has them, until they leave this package."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from wringerx.decoding import avr_fields
from wringerx.decoding.avr_code import SHARED_EPILOGUE, SHARED_PROLOGUE, TABLE_JUMP, Idioms, Owner
from wringerx.decoding.avr_fields import SP
from wringerx.firmware.avr import convention, steps
from wringerx.firmware.avr.convention import RETURN_SIZE
from wringerx.firmware.avr.steps import Y
from wringerx.firmware.c_types import CType
from wringerx.firmware.definitions import Definition
from wringerx.firmware.dwarf.expressions import UnavailableError
from wringerx.firmware.elf import AVR_DATA_SPACE
from wringerx.firmware.entities import Computed, InMemory, InRegister, Piece
from wringerx.firmware.frames.family import Activation, Family, Signature
from wringerx.firmware.frames.stack import Reader, StackFrame, StackState, look_ahead
from wringerx.firmware.frames.steps import Flow, Step
from wringerx.firmware.toolchains import Compiler, clang_version

_DWARF_SP = 32
_CLANGS_THAT_COUNT_FROM_ABOVE_Y = range(14, 23)
_UNKNOWN = StackState({}, {}, frozenset())
_VECTORS = "__vectors"
# They run in the frame of whoever jumped to them.
_SHARED_CODE = (SHARED_PROLOGUE, SHARED_EPILOGUE, TABLE_JUMP)


class Avr(Family):
    sp = SP
    frame_pointers = callee_saved = (Y,)
    register_size = 1
    int_size = 2
    moves_frame_pointer = True

    @cached_property
    def _idioms(self) -> Idioms:
        return Idioms(self.elf.read, self._owner)

    def _owner(self, address: int) -> Owner | None:
        function = self.catalogue.code.at(address)
        return Owner(function.name, function.ranges) if function else None

    def _decode(self, address: int) -> Step | None:
        return steps.decode(self._idioms, address)

    def register_number(self, dwarf_number: int, compiler: Compiler) -> int | None:
        return dwarf_number if dwarf_number < _DWARF_SP else None

    def renumbered(self, piece: Piece, compiler: Compiler) -> tuple[Piece, ...]:
        source = piece.source
        if isinstance(source, InRegister):
            # LLVM gives a pair the number of its low half.
            is_pair = piece.size == 2 and source.number % 2 == 0 and source.number < _DWARF_SP
            if is_pair and compiler is Compiler.LLVM:
                return (Piece(1, source), Piece(1, InRegister(source.number + 1)))
            return super().renumbered(piece, compiler)
        if source.register == _DWARF_SP:
            return (Piece(piece.size, replace(source, register=SP, offset=source.offset - 1)),)
        if source.register is None and isinstance(source, InMemory):
            if source.offset < AVR_DATA_SPACE:  # it is in flash, or LLVM has left the offset out
                raise UnavailableError
        elif source.register is None:
            # The address of data, or of code, is not what a pointer to it holds.
            if piece.size == 2 and source.offset >= AVR_DATA_SPACE:
                return (Piece(2, Computed(None, source.offset & 0xFFFF)),)
        elif source.register not in (Y, SP):
            raise UnavailableError
        return (piece,)

    def for_target(self, location: tuple[Piece, ...]) -> tuple[Piece, ...]:
        def converted(piece: Piece) -> Piece:
            source = piece.source
            if isinstance(source, InRegister) or source.register is None:
                return piece
            if source.register == SP:
                return Piece(piece.size, replace(source, offset=source.offset + 1))
            return Piece(piece.size, replace(source, register=avr_fields.Y))

        return tuple(map(converted, location))

    def return_size(self, function: Definition) -> int:
        return RETURN_SIZE

    def copies_in_prologue(self, compiler: Compiler) -> bool:
        return compiler is not Compiler.LLVM

    def frame_address(self, function: Definition) -> int | None:
        return RETURN_SIZE - 1

    def bottom_of(self, frame: StackFrame) -> int | None:
        return None  # no compiler counts from SP

    def frame_pointer_origin(self, frame: StackFrame, producer: str, actual: int) -> int | None:
        """Y moves up to reach a far slot, and in the epilogue."""
        body = min(state.pointers[Y] for state in frame.states.values() if Y in state.pointers)
        if "clang" not in producer:
            return body
        if clang_version(producer) not in _CLANGS_THAT_COUNT_FROM_ABOVE_Y:
            raise UnavailableError("this clang's offsets from the frame pointer are not known")
        return body + 1

    def argument_location(
        self, function: Definition, signature: Signature, types: Sequence[CType]
    ) -> tuple[Piece, ...] | None:
        return convention.argument_location(signature, types)

    def result_location(self, signature: Signature, type: CType) -> tuple[Piece, ...] | None:
        return convention.result_location(signature, type)

    def caller(self, current: Activation, read: Reader) -> Activation | None:
        def number_at(pointer: int, size: int) -> int | None:
            data = read(AVR_DATA_SPACE + pointer, size) if 0 <= pointer <= 0x10000 - size else None
            return None if data is None else int.from_bytes(data, "big")

        function = self.catalogue.code.at(current.site)
        state, exit = self._frame_at(function, current)
        pointers = _pointers(current.registers)
        base = next((r for r in (SP, Y, *pointers) if r in pointers and r in state.pointers), None)
        if base is None:
            return None
        top = pointers[base] - state.pointers[base]
        word = number_at(top, RETURN_SIZE)
        is_calling = exit is not Flow.RETURN_FROM_INTERRUPT
        if word is None or (base == SP and top < pointers[SP]):
            return None
        if not (self._follows_call(2 * word) if is_calling else self.elf.is_code(2 * word)):
            return None
        registers = {SP: top + RETURN_SIZE - 1}
        for half in (Y, Y + 1):
            if half in state.saved:
                value = number_at(top + state.saved[half][0], 1)
            else:
                value = current.registers.get(half) if state.holder_of(half) == half else None
            if value is not None:
                registers[half] = value
        return Activation(2 * word, registers, is_calling)

    def _frame_at(
        self, function: Definition | None, current: Activation
    ) -> tuple[StackState, Flow | None]:
        if function is None:
            return self._frame_ahead(current)
        if function.name in _SHARED_CODE:
            return _UNKNOWN, None
        if function.address == self.elf.entry:
            is_vector = function.name == _VECTORS and current.pc != self.elf.entry
            step = self.decode(current.pc) if is_vector and not current.is_calling else None
            if step and step.flow is Flow.JUMP:
                return StackState({SP: 0}, {}, frozenset()), Flow.RETURN_FROM_INTERRUPT
            return _UNKNOWN, None
        frame = self.frame_of(function)
        addresses = (current.pc - 2, current.pc - 4) if current.is_calling else (current.pc,)
        state = next((frame.states[at] for at in addresses if at in frame.states), None)
        if state:
            is_handler = function.name.startswith("__vector_") or function.name == "__bad_interrupt"
            return state, Flow.RETURN_FROM_INTERRUPT if is_handler else frame.exit
        return self._frame_ahead(current)

    def _frame_ahead(self, current: Activation) -> tuple[StackState, Flow | None]:
        ahead = look_ahead(self.decode, SP, current.pc, self.is_entry)
        if ahead is None or (current.is_calling and self.is_entry(current.pc)):
            return _UNKNOWN, None
        return StackState({SP: -ahead[0]}, {}, frozenset(), copies={Y: None, Y + 1: None}), ahead[1]

    def _follows_call(self, address: int) -> bool:
        for size in (2, 4):
            step = self.decode(address - size)
            if step and (step.flow, step.size) == (Flow.CALL, size):
                return self.elf.is_code(address - size)
        return False


FAMILY = Avr


def _pointers(registers: Mapping[int, int]) -> dict[int, int]:
    lows = (low for low in range(0, 32, 2) if low in registers and low + 1 in registers)
    pairs = {steps.pair(low): registers[low + 1] << 8 | registers[low] for low in lows}
    return pairs | {SP: registers[SP] + 1}
