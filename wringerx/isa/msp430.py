"""The effects of MSP430 and MSP430X instructions, from what the simulator's decoder finds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wringerx.chips import Chip
from wringerx.decoding.instruction import Access, Assignment, Flow, Instruction
from wringerx.isa.base import Isa
from wringerx.native import ffi, lib
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.firmware import Firmware

PC, SP, SR, CG = range(4)
_NAMES = ("pc", "sp", "sr", *(f"r{number}" for number in range(CG, 16)))
_NUMBERS = {name: n for n, usual in enumerate(_NAMES) for name in (usual, f"r{n}")}
_WORD_MASK = 0xFFFF

_MNEMONICS = {
    value: name.removeprefix("WX_MSP430_").lower()
    for value, name in ffi.typeof("wx_msp430_operation").elements.items()
}
_IN_PLACE = ("rrc", "swpb", "rra", "sxt")
_ONLY_FLAGS = ("cmp", "bit")
_PUSHES = ("push", "call", "pushm")
_BITS = {lib.WX_MSP430_BYTE: 8, lib.WX_MSP430_WORD: 16, lib.WX_MSP430_ADDRESS: 20}
_SUFFIXES = {lib.WX_MSP430_BYTE: ".b", lib.WX_MSP430_WORD: "", lib.WX_MSP430_ADDRESS: ".a"}
_MOST_TURNS = 16
_SHIFT, _SHIFT_MASK = 0x0040, 0xF0E0  # the opcodes of RRCM and its kin


@dataclass(frozen=True)
class _Operand:
    mode: int
    register: int
    value: int  # an index is signed
    wraps: bool

    @property
    def constant(self) -> bool:
        return self.mode in (lib.WX_MSP430_CONSTANT, lib.WX_MSP430_IMMEDIATE)

    @property
    def in_register(self) -> bool:
        return bool(self.mode == lib.WX_MSP430_REGISTER)

    @property
    def in_memory(self) -> bool:
        return bool(self.mode >= lib.WX_MSP430_INDIRECT)

    def text(self, bits: int) -> str:
        name = _NAMES[self.register]
        match self.mode:
            case lib.WX_MSP430_REGISTER:
                return name
            case lib.WX_MSP430_INDIRECT:
                return f"@{name}"
            case lib.WX_MSP430_INCREMENT:
                return f"@{name}+"
            case lib.WX_MSP430_INDEXED:
                return f"{_number(self.value, 16 if self.wraps else 20)}({name})"
            case lib.WX_MSP430_ABSOLUTE:
                return f"&{self.value:#06x}"
        return name if self.register == PC else f"#{_number(self.value, max(bits, 16))}"


def for_chip(chip: Chip) -> Isa:
    return Msp430(is_msp430x=chip.core == "msp430x")


class Msp430(Isa):
    register_names = _NAMES
    pc = PC
    sp = SP
    status = SR
    constant_registers = (3,)
    callee_saved = tuple(range(4, 11))
    aligns_accesses = True
    result_registers = (12,)

    def __init__(self, *, is_msp430x: bool) -> None:
        self._is_msp430x = is_msp430x
        self.register_bits = 20 if is_msp430x else 16

    def bits_of(self, register: int) -> int:
        return 16 if register == SR else self.register_bits

    def unsupported_name(self, data: bytes) -> str | None:
        fields = self._fields(data, 0)
        if not self._is_msp430x and self.decode(data, 0) is None:
            extended = Msp430(is_msp430x=True).decode(data, 0)
            return extended.text if extended else None
        if fields.operation != lib.WX_MSP430_UNDEFINED:
            return None
        words = (int.from_bytes(data[at : at + 2], "little") for at in range(0, fields.size, 2))
        return f".word {', '.join(f'{word:#06x}' for word in words)}"

    def register_number(self, name: str) -> int | None:
        return _NUMBERS.get(name.lower())

    def vector_target(self, firmware: "Firmware", vector: int) -> int | None:
        target = int.from_bytes(firmware.read(vector, 2) or b"", "little")
        return None if target in (0, _WORD_MASK) else target & ~1

    def decode(self, data: bytes, address: int) -> Instruction | None:
        fields = self._fields(data, address)
        if fields.operation >= lib.WX_MSP430_UNDEFINED or fields.size > len(data):
            return None
        effects = _Effects(fields, address, self.register_bits)
        return Instruction(
            address,
            fields.size,
            effects.text(int.from_bytes(data[:2], "little")),
            *effects.flow(),
            tuple(effects.accesses()),
            effects.assignments(),
        )

    def _fields(self, data: bytes, address: int) -> Any:
        fields = ffi.new("wx_msp430_instruction *")
        padded = bytes(data[: lib.WX_MSP430_LONGEST]).ljust(lib.WX_MSP430_LONGEST, b"\0")
        lib.wx_msp430_decode(padded, address, self._is_msp430x, fields)
        return fields


class _Effects:
    def __init__(self, fields: Any, address: int, register_bits: int) -> None:
        self.fields = fields
        self.name = _MNEMONICS[fields.operation]
        self.width: int = fields.width
        self.bits = _BITS[self.width]
        # Of a result in a register, if it is cut short.
        self.narrow_bits = self.bits if self.bits < register_bits else None
        self.is_msp430x = register_bits > 16
        self.next = address + fields.size
        self.source, self.destination = (
            _Operand(operand.mode, operand.reg, _signed(operand.value, 32), operand.wraps)
            for operand in (fields.source, fields.destination)
        )
        self.is_jump = self.name.startswith("j")
        # How many times it is done. None if a register says.
        self.turns: int | None = None if fields.repeats_by_register else fields.repeats + 1
        # The stack pointer stays even.
        self.stack_size = max(self.width, 2)
        # What `@Rn+` adds to its register.
        self.step = 0
        if self.source.mode == lib.WX_MSP430_INCREMENT:
            self.step = self.stack_size if self.source.register == SP else self.width
        self.result = self.source if self.name in _IN_PLACE else self.destination
        # The register that takes the result.
        stores = self.result.in_register and self.name not in _ONLY_FLAGS
        self.assigned = self.result.register if stores else None
        self.pops = self.name == "mov" and self.step > 0 and self.source.register == SP
        first = self.source.register
        self.popped = range(first, first + fields.repeats + 1) if self.name == "popm" else range(0)

    def text(self, opcode: int) -> str:
        if self.is_jump:
            return f"{self.name} {self.source.value:#06x}"
        is_compact = self.fields.form == lib.WX_MSP430_COMPACT
        name, suffix = self.name, _SUFFIXES[self.width]
        source = self.source
        is_early = not self.is_msp430x or (
            (name, self.fields.form) == ("push", lib.WX_MSP430_PLAIN)
            and source.mode == lib.WX_MSP430_INDEXED
        )
        if name in _PUSHES and source.register == SP and is_early:
            source = replace(source, value=source.value + 2)  # as written, from the lowered SP
        operands = [o.text(self.bits) for o in (source, self.destination) if o.mode]
        if name == "rrc" and self.fields.zero_carry:
            name = "rru"
        if name in ("pushm", "popm"):
            last = self.popped[-1] if self.popped else self.source.register
            return f"{name}{suffix} #{self.turns}, {_NAMES[last]}"
        if is_compact and opcode & _SHIFT_MASK == _SHIFT:
            return f"{'rla' if name == 'add' else name}m{suffix} #{self.turns}, {operands[0]}"
        if self.fields.form == lib.WX_MSP430_EXTENDED:
            name, operands = ("pop", operands[1:]) if self.pops else (name, operands)
            return f"{self._prefix(name)}{name}x{suffix} {', '.join(operands)}"
        if name == "mov" and self.assigned == PC and self.width > 1:
            name, operands = ("ret", []) if self.pops else ("br", operands[:1])
        elif self.pops and not is_compact:
            name, operands = "pop", operands[1:]
        return f"{name}{'a' if is_compact else suffix} {', '.join(operands)}".rstrip()

    def _prefix(self, name: str) -> str:
        count = _NAMES[self.fields.repeats] if self.turns is None else f"#{self.turns}"
        if self.fields.zero_carry and name != "rru":
            return f"rptz {count} {{ "
        return "" if self.turns == 1 else f"rpt {count} {{ "

    def flow(self) -> tuple[Flow, int | None]:
        if self.is_jump:
            return Flow.JUMP if self.name == "jmp" else Flow.BRANCH, self.source.value
        if self.name == "call":
            if self.source.constant:
                return Flow.CALL, self.source.value & ~1
            return Flow.INDIRECT_CALL, None
        if self.name == "reti" or (self.assigned == PC and self.pops and self.width > 1):
            return Flow.RETURN, None
        if PC in self.popped:
            return Flow.INDIRECT_JUMP, None
        if self.assigned != PC:
            return Flow.NEXT, None
        value = self._value(PC)
        if value.offset is None or value.source not in (None, PC):
            return Flow.INDIRECT_JUMP, None
        base = 0 if value.source is None else self.next
        return Flow.JUMP, (base + value.offset) % (1 << self.bits) & ~1

    def accesses(self) -> Iterator[Access]:
        if self.source.in_memory:
            yield self._access(False, self.source, 0)
            if self.name in _IN_PLACE:
                yield self._access(True, self.source, 0)
        if self.destination.in_memory:
            moved = self._step_of(self.destination.register)
            if self.name != "mov":
                yield self._access(False, self.destination, moved)
            if self.name not in _ONLY_FLAGS:
                yield self._access(True, self.destination, moved)
        if self.name in _PUSHES:
            # With a count in a register, it is all that the instruction could push.
            size = self.stack_size * (self.turns or _MOST_TURNS)
            padding = self.stack_size - self.width
            yield Access(True, SP, self._step_of(SP) - size, size - padding)
        if self.popped:
            yield Access(False, SP, 0, self.width * len(self.popped))
        if self.name == "reti":
            yield from (Access(False, SP, 0, 2), Access(False, SP, 2, 2))

    def assignments(self) -> tuple[Assignment, ...]:
        moves = {self.source.register: self.step} if self.step else {}
        if self.name in _PUSHES and self.turns:
            moves[SP] = self._step_of(SP) - self.stack_size * self.turns
        if self.popped:
            moves[SP] = self.width * len(self.popped)
        if self.name == "reti":
            moves[SP] = 4
        changes = {number: Assignment(number, number, by) for number, by in moves.items()}
        unknown = [SP] if self.name in _PUSHES and not self.turns else {*self.popped} - {SP}
        changes |= {number: Assignment(number, None, None) for number in unknown}
        if self.assigned is not None:
            changes[self.assigned] = self._value(self.assigned)
        return tuple(change for number, change in changes.items() if number not in (PC, SR, CG))

    def _value(self, register: int) -> Assignment:
        source = self.source
        if self.name == "mov" and source.constant:
            return Assignment(register, None, source.value % (1 << self.bits))
        if self.width > 1:
            if self.name == "mov" and source.in_register and source.register != SR:
                return Assignment(register, source.register, 0, bits=self.narrow_bits)
            if self.name in ("add", "sub") and source.constant and self.turns == 1:
                amount = _signed(source.value if self.name == "add" else -source.value, self.bits)
                return Assignment(register, register, amount, bits=self.narrow_bits)
        return Assignment(register, None, None)

    def _step_of(self, register: int) -> int:
        return self.step if register == self.source.register else 0

    def _access(self, write: bool, operand: _Operand, moved: int) -> Access:
        if operand.mode == lib.WX_MSP430_ABSOLUTE:
            return Access(write, None, operand.value, self.width)
        wraps = operand.wraps and self.is_msp430x
        return Access(write, operand.register, operand.value + moved, self.width, wraps=wraps)


def _signed(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def _number(value: int, bits: int) -> str:
    signed = _signed(value, bits)
    return str(signed) if abs(signed) < 256 else f"{value % (1 << bits):#06x}"
