"""Works out from the code which bytes an instruction touches, since no server says."""

from collections.abc import Callable
from typing import NamedTuple

from wringerx.isa import Instruction, Isa

Registers = Callable[[int], int | None]  # None: that register's value is not known


class Touch(NamedTuple):
    address: int
    size: int
    writes: bool

    @property
    def end(self) -> int:
        return self.address + self.size

    def overlaps(self, start: int, size: int) -> bool:
        return self.address < start + size and start < self.end


def is_skipped(isa: Isa, instruction: Instruction, registers: Registers) -> bool:
    return bool(
        instruction.skipped and instruction.skipped >> ((registers(isa.status) or 0) >> 28) & 1
    )


def touches(isa: Isa, instruction: Instruction, before: Registers) -> list[Touch]:
    """Those whose address is known, from the registers as they are before it runs."""
    found: list[Touch] = []
    for access in () if is_skipped(isa, instruction, before) else instruction.accesses:
        address = access.offset
        if access.base is not None:
            base, index = before(access.base), 0 if access.index is None else before(access.index)
            if base is None or index is None:
                continue
            bits = 16 if access.wraps and base < 1 << 16 else isa.register_bits
            address = (address + base + (index << access.shift)) % (1 << bits) + isa.data_base
        if access.size > 1 and isa.aligns_accesses:
            address &= ~1
        found.append(Touch(address, access.size, access.write))
    return found


def undone(isa: Isa, instruction: Instruction, after: Registers) -> Registers:
    """The registers before it ran, as far as those after it tell."""

    def before(number: int) -> int | None:
        change = next((one for one in instruction.assignments if one.register == number), None)
        value = after(number)
        if change is None or value is None:
            return value
        if change.source != number or change.offset is None:
            return None
        return (value - change.offset) % (1 << (change.bits or isa.register_bits))

    return before
