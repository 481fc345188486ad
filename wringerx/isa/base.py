"""What every instruction set says of its registers, its vectors and an image's code."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from wringerx.decoding.instruction import LONGEST_INSTRUCTION, Instruction
from wringerx.firmware import Firmware


class Isa(ABC):
    """Addresses are the ELF's. Pointers are what the firmware's C holds for them."""

    register_names: tuple[str, ...]
    register_bits: int  # of those that hold an address
    pc: int
    sp: int
    status: int
    callee_saved: tuple[int, ...]
    result_registers: tuple[int, ...] = ()  # of an `int`, from its low end
    link_register: int | None = None  # without one, a call pushes its return address
    pushes_big_endian = False
    stack_bias = 0  # from SP to the last byte that was pushed
    aligns_accesses = False  # the CPU ignores bit 0 of the address of more than a byte
    data_base = 0  # a data address less its pointer
    constant_registers: tuple[int, ...] = ()  # which hold nothing
    aliases: tuple[int, ...] = ()  # registers that are only other views of the rest
    # Labels of library code that `decoder` does not lead all through.
    shared_code: tuple[str, ...] = ()

    def bits_of(self, register: int) -> int:
        return self.register_bits

    def general_registers(self) -> list[int]:
        """Those that only hold a value: to set one does nothing else."""
        special = {self.register_number(name) for name in ("pc", "sp", "sr")}
        return [
            number
            for number, name in enumerate(self.register_names)
            if re.fullmatch(r"[rs]\d+|lr", name)
            and number not in {*special, *self.constant_registers}
        ]

    def unsupported_name(self, data: bytes) -> str | None:
        """Of the instruction that `data` starts with, which the simulator lacks."""
        return None

    def code_pointer(self, address: int) -> int:
        return address

    def code_address(self, pointer: int) -> int:
        return pointer

    def initial_sp(self, firmware: Firmware) -> int | None:
        """What a reset sets SP to, if that is in the image."""
        return None

    def unseen_accesses(self, address: int, writes: bool) -> str | None:
        """What reads, or else writes, this address without being an instruction's data access."""
        return None

    def decoder(self, firmware: Firmware) -> Callable[[int], Instruction | None]:
        """Decodes at an address of an image, with whatever the image tells besides the bytes."""

        def decode(address: int) -> Instruction | None:
            for section in firmware.sections:
                offset = address - section.address
                if section.data is not None and 0 <= offset < section.size:
                    data = section.data[offset : offset + LONGEST_INSTRUCTION]
                    return self.decode(data, address)
            return None

        return decode

    @abstractmethod
    def register_number(self, name: str) -> int | None: ...

    @abstractmethod
    def vector_target(self, firmware: Firmware, vector: int) -> int | None:
        """Where a vector of the chip leads, if the firmware sets it."""

    @abstractmethod
    def decode(self, data: bytes, address: int) -> Instruction | None:
        """The instruction that `data` starts with, if it is whole and the simulator can run it."""
