"""The effects of AVR instructions, from the fields that the simulator's decoder finds.

Only the pairs X, Y and Z and SP hold addresses, so assignments to them are what analysis needs. A
change to half of one leaves the whole unknown.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from wringerx.chips import Chip
from wringerx.decoding.avr_code import SHARED_EPILOGUE, SHARED_PROLOGUE, TABLE_JUMP, Idioms, Owner
from wringerx.decoding.avr_fields import (
    AT_SPH,
    AT_SPL,
    DATA_BASE,
    LARGEST_FLASH,
    PAIR_OF,
    PC,
    SP,
    SR,
    Fields,
    X,
    Y,
    Z,
)
from wringerx.decoding.instruction import Access, Assignment, Flow, Instruction
from wringerx.isa.base import Isa
from wringerx.native import lib

if TYPE_CHECKING:
    from wringerx.firmware import Firmware

_NAMES = (*(f"r{number}" for number in range(32)), "sr", "sp", "pc", "x", "y", "z")
_NUMBERS = {name: number for number, name in enumerate(_NAMES)} | {"sreg": SR}
_EEPROM = 0x810000
_SMALL_FLASH = 0x2000  # whose vectors have room for an RJMP only


def for_chip(chip: Chip) -> Isa:
    end = max((region.end for region in chip.regions if region.start < DATA_BASE), default=1)
    return Avr(min(1 << (end - 1).bit_length(), LARGEST_FLASH))


class Avr(Isa):
    register_names = _NAMES
    register_bits = 16
    pc = PC
    sp = SP
    status = SR
    callee_saved = (*range(2, 18), 28, 29, Y)
    result_registers = (24, 25)
    pushes_big_endian = True
    stack_bias = 1
    data_base = DATA_BASE
    aliases = (X, Y, Z)
    shared_code = (SHARED_PROLOGUE, SHARED_EPILOGUE, TABLE_JUMP)

    def __init__(self, flash_size: int) -> None:
        self._flash_size = flash_size

    def bits_of(self, register: int) -> int:
        if register == PC:
            return (self._flash_size - 1).bit_length()
        return 8 if register <= SR else 16

    def code_pointer(self, address: int) -> int:
        return address // 2

    def code_address(self, pointer: int) -> int:
        return pointer * 2

    def register_number(self, name: str) -> int | None:
        return _NUMBERS.get(name.lower())

    def vector_target(self, firmware: "Firmware", vector: int) -> int | None:
        """Where its jump leads. A vector that holds other code is its own target."""
        address = vector * (4 if self._flash_size > _SMALL_FLASH else 2)
        data = firmware.read(address, 4) or firmware.read(address, 2)
        if not data:
            return None
        fields = self._fields(data, address)
        target = fields.k if fields.flow is Flow.JUMP else address
        # avr-libc's handler for the unused vectors only jumps to 0.
        first = self._fields(firmware.read(target, 4) or firmware.read(target, 2) or b"", target)
        return None if vector and first.flow is Flow.JUMP and first.k == 0 else target

    def initial_sp(self, firmware: "Firmware") -> int | None:
        """As the address just above the stack."""
        sp = _idioms(firmware).first_sp()
        return None if sp is None else DATA_BASE + sp.value + self.stack_bias

    def unseen_accesses(self, address: int, writes: bool) -> str | None:
        if address >= _EEPROM:
            return "the EEPROM's controller, which neither a comparator nor an operand shows"
        if address < DATA_BASE:
            return None if writes else "LPM, which reads flash and not data"
        return None

    def decoder(self, firmware: "Firmware") -> Callable[[int], Instruction | None]:
        plain, idioms = super().decoder(firmware), _idioms(firmware)
        first_sp = idioms.first_sp()

        def decode(address: int) -> Instruction | None:
            instruction, fields = plain(address), idioms.at(address)
            if instruction is None or fields is None:
                return None
            if idioms.jumps_into(fields, TABLE_JUMP):
                lost = tuple(Assignment(number, None, None) for number in (0, 30, 31, Z))
                jump = replace(instruction, flow=Flow.INDIRECT_JUMP, target=None)
                return replace(jump, assignments=lost, cases=idioms.cases(fields))
            # The shared prologue comes back to the next instruction, as if it had been called.
            if idioms.jumps_into(fields, SHARED_PROLOGUE):
                lost = tuple(Assignment(number, None, None) for number in (28, 29, Y))
                return replace(instruction, flow=Flow.CALL, assignments=lost)
            if idioms.jumps_by_return(fields):
                return replace(instruction, flow=Flow.INDIRECT_JUMP)
            if fields.name == "out" and fields.k in (AT_SPL, AT_SPH):
                if idioms.moves_frame(fields):  # by an amount that no analysis needs
                    return replace(instruction, assignments=(Assignment(SP, SP, 0),))
                if first_sp and fields.address in first_sp.stores:
                    return replace(instruction, assignments=(Assignment(SP, None, first_sp.value),))
            return instruction

        return decode

    def unsupported_name(self, data: bytes) -> str | None:
        fields = self._fields(data, 0)
        return fields.name if fields.name != "illegal" and not self._can_run(fields) else None

    def decode(self, data: bytes, address: int) -> Instruction | None:
        fields = self._fields(data, address)
        if not self._can_run(fields) or fields.size > len(data):
            return None
        accesses, assignments = tuple(_accesses(fields)), tuple(_assignments(fields))
        return Instruction(
            address, fields.size, str(fields), fields.flow, fields.target, accesses, assignments
        )

    def _fields(self, data: bytes, address: int) -> Fields:
        return Fields(data, address, self._flash_size - 1)

    def _can_run(self, fields: Fields) -> bool:
        if fields.name == "elpm":
            return self._flash_size > 0x10000
        return bool(fields.operation < lib.WX_AVR_SPM)


def _idioms(firmware: "Firmware") -> Idioms:
    def owner(address: int) -> Owner | None:
        function = firmware.function_at(address)
        return Owner(function.name, function.ranges) if function else None

    return Idioms(firmware.read, owner)


def _accesses(fields: Fields) -> Iterator[Access]:
    """In data space. An address with no base is the ELF's."""
    name = fields.name
    if name in ("lds", "in", "sbic", "sbis", "sbi", "cbi"):
        yield Access(False, None, DATA_BASE + fields.k, 1)
    if name in ("sts", "out", "sbi", "cbi"):
        yield Access(True, None, DATA_BASE + fields.k, 1)
    if name in ("ld", "st"):
        yield Access(name == "st", PAIR_OF[fields.r], fields.k + min(fields.step, 0), 1)
    moved = _stack_step(fields)
    for count in range(abs(moved)):
        yield Access(moved < 0, SP, -count if moved < 0 else count + 1, 1)


def _stack_step(fields: Fields) -> int:
    steps = {"push": -1, "pop": 1, "rcall": -2, "call": -2, "icall": -2, "ret": 2, "reti": 2}
    return steps.get(fields.name, 0)


def _assignments(fields: Fields) -> Iterator[Assignment]:
    name, changed = fields.name, fields.changed()
    for register in sorted(changed):
        if name == "ldi":
            yield Assignment(register, None, fields.k)
        elif name in ("mov", "movw"):
            yield Assignment(register, fields.r + register - fields.d, 0)
        else:
            yield Assignment(register, None, None)
    for pair in sorted({PAIR_OF[register] for register in changed if register in PAIR_OF}):
        if name in ("adiw", "sbiw"):
            yield Assignment(pair, pair, fields.k if name == "adiw" else -fields.k)
        elif name == "movw" and fields.r in PAIR_OF:
            yield Assignment(pair, PAIR_OF[fields.r], 0)
        elif fields.step and (name == "st" or PAIR_OF.get(fields.d) != pair):
            yield Assignment(pair, pair, fields.step)
        else:
            yield Assignment(pair, None, None)
    if moved := _stack_step(fields):
        yield Assignment(SP, SP, moved)
    elif name in ("out", "sts") and fields.k in (AT_SPL, AT_SPH):
        yield Assignment(SP, None, None)
