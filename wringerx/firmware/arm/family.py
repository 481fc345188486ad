"""Cortex-M as a family: its frames, and the way from one to its caller's."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from wringerx.decoding.thumb import LR, PC, PSP, S0, SP, XPSR
from wringerx.decoding.thumb_code import ThumbCode
from wringerx.firmware.arm import convention
from wringerx.firmware.arm.convention import Floats
from wringerx.firmware.arm.steps import step_at
from wringerx.firmware.c_types import CType
from wringerx.firmware.definitions import Definition
from wringerx.firmware.dwarf.expressions import UnavailableError
from wringerx.firmware.entities import Piece
from wringerx.firmware.frames.family import Activation, Family, Signature
from wringerx.firmware.frames.stack import Reader, StackFrame, StackState
from wringerx.firmware.frames.steps import Assign, Effect, Flow, Push, Step, Store
from wringerx.firmware.toolchains import ARM_ARCHITECTURE, Compiler, build_attributes

_CALLEE_SAVED = range(4, 12)
_DWARF_SINGLES, _DWARF_DOUBLES = range(64, 96), range(256, 272)
_SOFT_FLOAT, _HARD_FLOAT = 0x200, 0x400  # in the ELF header's flags
_WITHOUT_FPU = (10, 11, 12)  # ARMv7-M, ARMv6-M and ARMv6S-M

# What LR holds in a handler, and what the CPU has pushed.
_EXCEPTION_RETURNS = {0xFFFFFFE0 | mode | basic for mode in (1, 9, 13) for basic in (0, 0x10)}
_ON_PROCESS_STACK, _BASIC_FRAME = 0x4, 0x10
_STACKED = (0, 1, 2, 3, 12, LR, PC, XPSR)
_FLOAT_FRAME_SIZE = 72
_REALIGNED = 1 << 9  # in the stacked xPSR


class _Layout(NamedTuple):
    """At the entry SP was `register` + `offset`. The caller's registers are by their numbers."""

    register: int
    offset: int
    slots: Mapping[int, int]  # from that SP
    holders: Mapping[int, int | None]


class Arm(Family):
    sp = SP
    link_register = LR
    frame_pointers = (7, 11)
    callee_saved = _CALLEE_SAVED
    register_size = int_size = 4

    @cached_property
    def _code(self) -> ThumbCode:
        return ThumbCode(self.elf.sections, self.elf.mapping_symbols, self.catalogue.outline_at)

    def _decode(self, address: int) -> Step | None:
        return step_at(self._code, address)

    def register_number(self, dwarf_number: int, compiler: Compiler) -> int | None:
        if dwarf_number in _DWARF_SINGLES:
            return S0 + _DWARF_SINGLES.index(dwarf_number)
        if dwarf_number in _DWARF_DOUBLES:
            return S0 + 2 * _DWARF_DOUBLES.index(dwarf_number)
        return dwarf_number if dwarf_number < PC else None

    def return_size(self, function: Definition) -> int:
        return 0

    def copies_in_prologue(self, compiler: Compiler) -> bool:
        return False

    def miscounts_lists(self, frame: StackFrame, pc: int) -> bool:
        """It does so with a frame pointer, and where the prologue starts by pushing arguments."""
        row = self.tables.row_at(pc)
        restores = any(Assign(SP, 7) in step.effects for step in frame.steps.values())
        if restores or (row is not None and row.register != SP):
            return True
        steps = (frame.steps[address] for address in sorted(frame.steps))
        drops = [step.effects for step in steps if any(map(_lowers_sp, step.effects))]
        if drops and isinstance(drops[0][0], Push):
            return drops[0][0].register in range(4)  # the highest that it pushes
        return len(drops) > 1

    def bottom_of(self, frame: StackFrame) -> int | None:
        """The prologue may come late and take many steps, so this is the lowest SP.

        SP goes lower still around a call with very large arguments. Then the body is seen to run
        above it: it calls, or stores to its frame.
        """
        depths = {at: s.pointers[SP] for at, s in frame.states.items() if SP in s.pointers}
        bottom = min(depths.values(), default=None)
        for step in (frame.steps[at] for at, depth in depths.items() if depth != bottom):
            if step.flow is Flow.CALL or any(
                isinstance(e, Store) and e.base == SP for e in step.effects
            ):
                return None
        return bottom

    def argument_location(
        self, function: Definition, signature: Signature, types: Sequence[CType]
    ) -> tuple[Piece, ...] | None:
        try:
            return convention.argument_location(types, signature, self._floats(signature))
        except UnavailableError:
            return None

    def result_location(self, signature: Signature, type: CType) -> tuple[Piece, ...] | None:
        return convention.result_location(type, signature, self._floats(signature))

    def _floats(self, signature: Signature) -> Floats:
        if self.elf.flags & _HARD_FLOAT:
            return Floats.IN_FLOAT_REGISTERS
        if build_attributes(self.elf, "aeabi").get(ARM_ARCHITECTURE) in _WITHOUT_FPU:
            return Floats.IN_CORE_REGISTERS
        # Where it sees all the callers, LLVM uses an FPU's registers whatever the ABI.
        is_soft = self.elf.flags & _SOFT_FLOAT and not signature.is_private
        return Floats.IN_CORE_REGISTERS if is_soft else Floats.UNKNOWN

    def caller(self, current: Activation, read: Reader) -> Activation | None:
        function = self.catalogue.code.at(current.site)
        if function is not None and function.address == self.elf.entry:
            return None
        state = self._state(function, current) if function else None
        layout = (state and _from_code(state)) or self._from_table(current, state)
        if layout is None or layout.register not in current.registers:
            return None
        top = current.registers[layout.register] + layout.offset
        if top < current.registers[SP]:
            return None
        registers = {SP: top}
        for number in (*_CALLEE_SAVED, LR, PSP):
            if number in layout.slots:
                value = _word(read, top + layout.slots[number])
            else:
                holder = layout.holders.get(number, number)
                value = None if holder is None else current.registers.get(holder)
            if value is not None:
                registers[number] = value
        link = registers.pop(LR, 0)
        if link in _EXCEPTION_RETURNS:
            return self._interrupted(link, registers, read)
        call = self._code.before(link - 1) if link % 2 else None
        is_called = call is not None and call.name in ("bl", "blx")
        return Activation(link - 1, registers, is_calling=True) if is_called else None

    def _state(self, function: Definition, current: Activation) -> StackState | None:
        frame = self.frame_of(function)
        if current.is_calling:
            call = self._code.before(current.pc)
            return frame.states.get(call.address) if call else None
        found, step = self._code.instruction(current.pc), frame.steps.get(current.pc)
        if not (found and step and step.continues_run) or XPSR not in current.registers:
            return frame.state_at(current.pc)
        address = current.pc
        if found.skipped >> (current.registers[XPSR] >> 28) & 1:  # Nothing of this run was done.
            while frame.steps[address].continues_run:
                address -= 2 if address - 2 in frame.steps else 4
                if address not in frame.steps:
                    return None
        return frame.states.get(address)

    def _from_table(self, current: Activation, state: StackState | None) -> _Layout | None:
        row = self.tables.row_at(current.site)
        if row is None or row.register is None:
            return None
        # A table for assembly may say nothing of a prologue that the code shows.
        if state is not None and LR not in row.saved and state.holder_of(LR) != LR:
            return None
        return _Layout(row.register, row.offset, row.saved, {})

    def _interrupted(self, link: int, registers: dict[int, int], read: Reader) -> Activation | None:
        frame = registers.get(PSP if link & _ON_PROCESS_STACK else SP)
        if frame is None:
            return None
        for index, number in enumerate(_STACKED):
            value = _word(read, frame + 4 * index)
            if value is None:
                return None
            registers[number] = value
        size = 4 * len(_STACKED) + (0 if link & _BASIC_FRAME else _FLOAT_FRAME_SIZE)
        registers[SP] = frame + size + (4 if registers[XPSR] & _REALIGNED else 0)
        pc = registers.pop(PC)
        return Activation(pc, registers) if self._code.instruction(pc) else None


FAMILY = Arm


def _lowers_sp(effect: Effect) -> bool:
    is_subtraction = isinstance(effect, Assign) and effect[:2] == (SP, SP) and effect.offset < 0
    return is_subtraction or isinstance(effect, Push)


def _from_code(state: StackState) -> _Layout | None:
    if LR not in state.saved and state.holder_of(LR) is None:
        return None
    for register in (SP, *_CALLEE_SAVED):
        if register in state.pointers:
            slots = {number: offset for number, (offset, _) in state.saved.items()}
            holders = {number: state.holder_of(number) for number in (*_CALLEE_SAVED, LR, PSP)}
            return _Layout(register, -state.pointers[register], slots, holders)
    return None


def _word(read: Reader, address: int) -> int | None:
    data = read(address, 4) if 0 <= address < 1 << 32 and address % 4 == 0 else None
    return None if data is None else int.from_bytes(data, "little")
