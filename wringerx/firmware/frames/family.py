"""What a CPU family must say for its locals, arguments and backtraces to be found."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from wringerx.firmware.c_types import CType
from wringerx.firmware.catalogue import Catalogue
from wringerx.firmware.definitions import Definition
from wringerx.firmware.dwarf.expressions import UnavailableError
from wringerx.firmware.dwarf.frames import CallFrames
from wringerx.firmware.elf import Elf
from wringerx.firmware.entities import InRegister, Piece
from wringerx.firmware.frames.stack import Reader, StackFrame
from wringerx.firmware.frames.steps import Flow, Step
from wringerx.firmware.toolchains import Compiler


class Activation(NamedTuple):
    """A function that is running, with those of its registers that are known."""

    pc: int
    registers: Mapping[int, int]
    # It waits for a call to return, rather than having stopped or been interrupted at `pc`.
    is_calling: bool = False

    @property
    def site(self) -> int:
        """An address inside the instruction that it is at."""
        return self.pc - 1 if self.is_calling else self.pc


class CallFrame(NamedTuple):
    """A function's frame while it waits for a call. Both distances are from the stack's start."""

    resume: int  # where the call returns to
    return_slot: int  # where the function's own return address is
    size: int  # with all that its own call pushed


class Signature(NamedTuple):
    """What a calling convention goes by. `returned` is None without debug information."""

    compiler: Compiler
    returned: CType | None
    named_if_variadic: int | None
    is_cplusplus: bool = False
    is_private: bool = False  # LLVM has optimised it, and sees all of its callers


class Family(ABC):
    """Registers have the simulator's numbers. Stack offsets count from SP at a function's entry."""

    sp: int
    frame_pointers: tuple[int, ...]
    callee_saved: Sequence[int]
    register_size: int
    int_size: int
    link_register: int | None = None
    moves_frame_pointer = False  # to make room and to reach far slots, which DWARF does not follow

    def __init__(self, elf: Elf, catalogue: Catalogue, tables: CallFrames) -> None:
        self.elf = elf
        self.catalogue = catalogue
        self.tables = tables
        self._frames: dict[Definition, StackFrame] = {}
        self.decode = cache(self._decode)

    def frame_of(self, function: Definition) -> StackFrame:
        if function not in self._frames:
            self._frames[function] = StackFrame(
                self.decode, self.sp, self.frame_pointers, function.address or 0, function.ranges
            )
        return self._frames[function]

    def call_frames(self, function: Definition) -> Iterator[CallFrame]:
        """For those of its calls at which the frame has a fixed size."""
        frame = self.frame_of(function)
        for address, state in frame.states.items():
            step, link = frame.steps[address], self.link_register
            if step.flow is not Flow.CALL or self.sp not in state.pointers:
                continue
            if link is None or link in state.saved:
                slot = state.return_at if link is None else state.saved[link][0]
                depth = -state.pointers[self.sp]
                yield CallFrame(
                    address + step.size, depth + slot, depth + self.return_size(function)
                )

    def is_entry(self, address: int) -> bool:
        function = self.catalogue.code.at(address)
        return function is not None and function.address == address

    def registers_in(self, type: CType) -> int:
        return -(-type.size // self.register_size)

    def in_registers(self, type: CType, first: int) -> tuple[Piece, ...]:
        """A value in the registers from `first` up, its low end first."""
        count, size = self.registers_in(type), self.register_size
        if count == 1:
            return (Piece(type.size, InRegister(first)),)
        return tuple(
            Piece(min(size, type.size - size * i), InRegister(first + i)) for i in range(count)
        )

    def renumbered(self, piece: Piece, compiler: Compiler) -> tuple[Piece, ...]:
        """A piece that DWARF describes, in the family's own numbers."""
        if piece.register is None:
            return (piece,)
        number = self.register_number(piece.register, compiler)
        if number is None:
            raise UnavailableError
        if isinstance(piece.source, InRegister):
            return (Piece(piece.size, InRegister(number)),)
        return (Piece(piece.size, replace(piece.source, register=number)),)

    def for_target(self, location: tuple[Piece, ...]) -> tuple[Piece, ...]:
        """For a family whose frames are followed in other terms than the simulator's."""
        return location

    def copies_in_prologue(self, compiler: Compiler) -> bool:
        """Whether a struct parameter is in its slot by where the prologue is said to end."""
        return True

    def frame_address(self, function: Definition) -> int | None:
        """The stack offset of DWARF's canonical frame address."""
        return self.return_size(function)

    def miscounts_lists(self, frame: StackFrame, pc: int) -> bool:
        """Whether GCC's location lists give wrong stack slots in this function."""
        return False

    def bottom_of(self, frame: StackFrame) -> int | None:
        """The stack offset of SP in the function's body, which compilers count from."""
        return frame.bottom

    def frame_pointer_origin(self, frame: StackFrame, producer: str, actual: int) -> int | None:
        """The stack offset that a compiler counts from, if its frame pointer is at `actual`."""
        return actual

    @abstractmethod
    def _decode(self, address: int) -> Step | None:
        """None if there is no instruction at `address`."""

    @abstractmethod
    def register_number(self, dwarf_number: int, compiler: Compiler) -> int | None: ...

    @abstractmethod
    def return_size(self, function: Definition) -> int:
        """How many bytes entering the function has pushed."""

    @abstractmethod
    def argument_location(
        self, function: Definition, signature: Signature, types: Sequence[CType]
    ) -> tuple[Piece, ...] | None:
        """Where the last of `types` is at the entry. None where the rules are not known."""

    @abstractmethod
    def result_location(self, signature: Signature, type: CType) -> tuple[Piece, ...] | None:
        """None for a value that is returned through memory. It may raise UnavailableError."""

    @abstractmethod
    def caller(self, current: Activation, read: Reader) -> Activation | None:
        """None at the start-up code, and wherever the stack does not make sense."""


def family_for(elf: Elf, catalogue: Catalogue, tables: CallFrames) -> Family | None:
    """From `wringerx.firmware.MACHINE.family`, which is imported only when it is needed."""
    package = f"wringerx.firmware.{elf.machine}"
    if find_spec(package) is None:
        return None
    family: Family = import_module(f"{package}.family").FAMILY(elf, catalogue, tables)
    return family
