"""The ways by which a halted device's last few instructions can have led to its PC."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from wringerx.hardware.accesses import Registers, Touch, touches, undone
from wringerx.isa import CALLS, Access, Flow, Instruction
from wringerx.remote.device import Device

if TYPE_CHECKING:
    from wringerx.analysis.constants import Value

# How far below SP a Cortex-M's exception leaves its return address: with padding, with the FPU.
_STACKED_PCS = (8, 12, 80, 84)


class Step(NamedTuple):
    address: int
    touches: tuple[Touch, ...]
    lost: tuple[Access, ...]  # whose address is no longer in the registers


class Path(NamedTuple):
    steps: tuple[Step, ...]  # the earliest first
    is_open: bool  # something unknown came before them


class Paths:
    def __init__(self, device: Device, length: int) -> None:
        self._device, self._code, self._length = device, device.code, length
        self._sources = cache(self._sources_in_function)
        self._handlers = set(device.code.handlers().values())

    def since(self, start: int, breakpoints: Container[int]) -> Iterator[Path]:
        """Of a run from `start`, which has passed none of the `breakpoints`."""

        def walk(pc: int, after: Registers, steps: tuple[Step, ...], back: int) -> Iterator[Path]:
            if pc == start or len(steps) == self._length:
                yield Path(steps, False)
            if len(steps) == self._length:
                return
            sources, is_complete = self._before(pc, after, back)
            if not is_complete or self._may_be_returned_to(pc, after):
                yield Path(steps, True)
            for one in sources:
                if one.address in breakpoints and one.address != start:
                    continue
                if one.skipped:  # The flags may have changed since.
                    yield from walk(one.address, after, (Step(one.address, (), ()), *steps), back)
                before = undone(self._code.isa, one, after)
                returns_to = pc if one.flow is Flow.RETURN else 0 if one.flow in CALLS else back
                yield from walk(one.address, before, (self._step(one, before), *steps), returns_to)

        return walk(self._device.pc, self._device.registers.get, (), 0)

    def _step(self, instruction: Instruction, before: Registers) -> Step:
        def known(number: int) -> int | None:
            if (value := before(number)) is not None:
                return value
            constant = self._constants.get(instruction.address, {}).get(number)
            return constant.offset if constant and not constant.on_stack else None

        made, lost = [], []
        for access in instruction.accesses:
            alone = replace(instruction, accesses=(access,), skipped=0)
            made += (found := touches(self._code.isa, alone, known))
            lost += [access] * (not found)
        return Step(instruction.address, tuple(made), tuple(lost))

    @cached_property
    def _constants(self) -> "Mapping[int, Mapping[int, Value]]":
        from wringerx.analysis.constants import propagate  # networkx
        from wringerx.analysis.flow_graph import FlowGraph

        return propagate(FlowGraph(self._code))

    def _before(self, pc: int, after: Registers, back: int) -> tuple[list[Instruction], bool]:
        """Also gives whether there can be no other. `back` is the return address, if not 0."""
        sources, is_complete = self._sources(pc)
        if not self._code.firmware.function_at(pc) or self._code.function_entry(pc) != pc:
            return sources, is_complete
        callers = list(self._callers(pc, back or self._return_address(after) or 0))
        return sources + callers, is_complete and bool(callers) and pc not in self._handlers

    def _callers(self, entry: int, back: int) -> Iterator[Instruction]:
        """The call that returns to `back`, or a jump at the end of what that called."""
        code = self._code
        for size in (2, 4, 6):
            call = code.instruction(back - size) if back else None
            if not call or call.size != size or call.flow not in CALLS:
                continue
            if call.target in (entry, None):
                yield call
            elif call.target is not None:
                jumps = map(code.instruction, code.exits(call.target).tail_jumps)
                yield from (jump for jump in jumps if jump and jump.target == entry)

    def _sources_in_function(self, pc: int) -> tuple[list[Instruction], bool]:
        code = self._code
        entry = code.function_entry(pc)
        if not code.firmware.function_at(pc):
            entry = code.handlers().get("RESET", code.firmware.entry)
        routine = code.routine(entry)
        is_complete, sources = pc in routine.instructions and not routine.unresolved, []
        for at, successors in routine.successors.items():
            one = routine.instructions[at]
            if pc not in successors:
                continue
            if one.flow not in CALLS or one.skipped:
                sources.append(one)
            if one.flow in CALLS:  # What comes just before its successor is a return.
                exits = None if one.target is None else code.exits(one.target)
                returns = exits.returns + exits.shared_returns if exits else ()
                sources += filter(None, map(code.instruction, returns))
                is_complete &= bool(exits and returns and not exits.unknown)
        return sources, is_complete

    def _return_address(self, registers: Registers) -> int | None:
        code, isa = self._code, self._code.isa
        if isa.link_register is not None:
            pointer = registers(isa.link_register)
        elif (sp := registers(isa.sp)) is not None:
            top = isa.data_base + isa.stack_bias + sp
            data = self._device.memory.read(top, code.firmware.return_address_size) or b""
            pointer = int.from_bytes(data, "big" if isa.pushes_big_endian else "little")
        else:
            return None
        return isa.code_address(pointer) if pointer else None

    def _may_be_returned_to(self, pc: int, registers: Registers) -> bool:
        """From a handler, within the time that a Cortex-M takes to halt."""
        if self._length == 1 or self._code.chip.machine != "arm":
            return False
        if (sp := registers(self._code.isa.sp)) is None:
            return True
        read = self._device.memory.read
        return any(read(sp - below, 4) == pc.to_bytes(4, "little") for below in _STACKED_PCS)
