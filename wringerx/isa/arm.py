"""Cortex-M as the analysis sees it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from wringerx.chips import Chip
from wringerx.decoding import thumb
from wringerx.decoding.instruction import Instruction
from wringerx.decoding.thumb_code import ThumbCode
from wringerx.isa.base import Isa

if TYPE_CHECKING:
    from wringerx.firmware import Firmware

_NAMES = (
    *(f"r{number}" for number in range(13)),
    *("sp", "lr", "pc", "xpsr", "msp", "psp", "primask", "basepri", "faultmask", "control"),
    "fpscr",
    *(f"s{number}" for number in range(32)),
)
_OTHER_NAMES = {"r13": thumb.SP, "r14": thumb.LR, "r15": thumb.PC, "sr": thumb.XPSR}
_NARROW = {thumb.PRIMASK: 1, thumb.BASEPRI: 8, thumb.FAULTMASK: 1, thumb.CONTROL: 3}
_RESET = 1


def for_chip(chip: Chip) -> Isa:
    return Arm(chip)


class Arm(Isa):
    register_bits = 32
    pc = thumb.PC
    sp = thumb.SP
    status = thumb.XPSR
    link_register = thumb.LR
    result_registers = (0,)
    callee_saved = tuple(range(4, 12))
    aliases = (thumb.SP,)  # It is MSP or PSP.

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        has_fpu = chip.core == "cortex-m4"
        self.register_names = _NAMES if has_fpu else _NAMES[: thumb.FPSCR]

    def bits_of(self, register: int) -> int:
        return _NARROW.get(register, self.register_bits)

    def code_pointer(self, address: int) -> int:
        return address | 1

    def code_address(self, pointer: int) -> int:
        return pointer & ~1

    def register_number(self, name: str) -> int | None:
        name = name.lower()
        return _NAMES.index(name) if name in self.register_names else _OTHER_NAMES.get(name)

    def vector_target(self, firmware: "Firmware", vector: int) -> int | None:
        pointer = self._vector(firmware, vector)
        is_set = pointer % 2 and pointer != 0xFFFFFFFF
        return pointer & ~1 if is_set and vector < self._vector_count(firmware) else None

    def initial_sp(self, firmware: "Firmware") -> int | None:
        return self._vector(firmware, 0) & ~3 or None

    def decode(self, data: bytes, address: int) -> Instruction | None:
        return thumb.decode(data, address)

    def unsupported_name(self, data: bytes) -> str | None:
        return thumb.any_cores_mnemonic(data)

    def decoder(self, firmware: "Firmware") -> Callable[[int], Instruction | None]:
        code = ThumbCode(firmware.sections, firmware.mapping_symbols, firmware.function_at)
        return code.instruction

    def _vector(self, firmware: "Firmware", number: int) -> int:
        data = firmware.read(self._chip.vector_table + 4 * number, 4)
        return int.from_bytes(data or b"", "little")

    def _vector_count(self, firmware: "Firmware") -> int:
        """A firmware's table may be shorter than the chip's, with anything after it."""
        start = self._chip.vector_table
        ends = [s.address + s.size for s in firmware.sections if 0 <= start - s.address < s.size]
        ends += (at for at, is_code in firmware.mapping_symbols if is_code and at > start)
        ends.append(self._vector(firmware, _RESET) & ~1)
        table = firmware.variable_at(start)
        if table and table.type.size > 4 * _RESET:
            ends.append(table.address + table.type.size)
        return (min((end for end in ends if end > start), default=start) - start) // 4
