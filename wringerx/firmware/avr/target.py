"""What an AVR image says of the chip that it was built for."""

import re

from wringerx.firmware.elf import AVR_DEVICE_NOTE, Elf
from wringerx.records import dataclass

_ARCHITECTURE = 0x7F
_TINY = 100  # and the XMEGAs follow
_THREE_BYTE_PC = 6
_NAME_IN_NOTE = 49


@dataclass(frozen=True)
class Target:
    architecture: str  # as GCC calls it
    is_classic: bool  # it has 32 registers in data space, and a PC of two bytes
    device: str | None
    last_vector: int | None


def target_of(elf: Elf) -> Target:
    number = elf.flags & _ARCHITECTURE
    architecture = f"avr{number}"
    if number >= _TINY:
        architecture = "avrtiny" if number == _TINY else f"avrxmega{number - _TINY}"
    device = re.match(rb"\w+", elf.metadata.get(AVR_DEVICE_NOTE, b"")[_NAME_IN_NOTE:])
    vectors = (re.fullmatch(r"__vector_(\d{1,3})", symbol.name) for symbol in elf.symbols)
    numbers = {int(vector[1]) for vector in vectors if vector}
    # avr-libc names every vector. A table of the firmware's own may name only some.
    is_whole = numbers == set(range(1, len(numbers) + 1)) and len(numbers) > 1
    return Target(
        architecture,
        number < _TINY and number != _THREE_BYTE_PC,
        device[0].decode() if device else None,
        max(numbers) if is_whole else None,
    )
