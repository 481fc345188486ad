"""How GDB sees each family of CPU. It numbers registers and memory as the simulator does."""

from collections.abc import Mapping
from dataclasses import dataclass

from wringerx.chips import Chip

_XPSR, _MSP, _FPSCR, _S0 = 16, 17, 23, 24


@dataclass(frozen=True)
class Register:
    """It is made of the simulator's registers in `parts`, lowest first."""

    name: str
    size: int
    parts: tuple[int, ...]
    type: str = "int"

    def encode(self, values: Mapping[int, int]) -> bytes:
        size = self.size // len(self.parts)
        return b"".join(values[part].to_bytes(size, "little") for part in self.parts)

    def decode(self, data: bytes) -> dict[int, int]:
        """Raises ValueError if `data` is not of this size."""
        if len(data) != self.size:
            raise ValueError(f"{self.name} has {self.size} bytes")
        size = self.size // len(self.parts)
        return {
            part: int.from_bytes(data[index * size : (index + 1) * size], "little")
            for index, part in enumerate(self.parts)
        }


@dataclass(frozen=True)
class Layout:
    registers: tuple[Register, ...]  # by GDB's numbers
    description: bytes | None = None  # target.xml, where GDB's own idea will not do
    # GDB takes a watchpoint to fire before its instruction, and so steps once more.
    steps_after_watchpoint: bool = False

    def decode(self, data: bytes) -> dict[int, int]:
        """Raises ValueError if `data` is not all of the registers."""
        values: dict[int, int] = {}
        for register in self.registers:
            values |= register.decode(data[: register.size])
            data = data[register.size :]
        if data:
            raise ValueError("there are not so many registers")
        return values


def layout_of(chip: Chip) -> Layout:
    if chip.machine == "arm":
        return _cortex_m(chip.core)
    if chip.machine == "avr":
        general = (Register(f"r{number}", 1, (number,)) for number in range(32))
        special = Register("SREG", 1, (32,)), Register("SP", 2, (33,)), Register("PC", 4, (34,))
        return Layout((*general, *special))
    # msp430-elf-gdb has four bytes for each, with or without the 20-bit extension.
    return Layout(tuple(Register(f"r{number}", 4, (number,)) for number in range(16)))


def _cortex_m(core: str) -> Layout:
    system = [
        Register(name, 4, (_MSP + index,), "data_ptr" if name.endswith("sp") else "int")
        for index, name in enumerate(("msp", "psp", "primask", "basepri", "faultmask", "control"))
        if core != "cortex-m0plus" or name not in ("basepri", "faultmask")
    ]
    features = {
        "m-profile": [
            *(Register(f"r{number}", 4, (number,)) for number in range(13)),
            Register("sp", 4, (13,), "data_ptr"),
            Register("lr", 4, (14,)),
            Register("pc", 4, (15,), "code_ptr"),
            Register("xpsr", 4, (_XPSR,)),
        ],
        "m-system": system,
    }
    if core == "cortex-m4":  # GDB makes s0 to s31 from the halves of these.
        features["vfp"] = [
            *(
                Register(f"d{number}", 8, (_S0 + 2 * number, _S0 + 2 * number + 1), "ieee_double")
                for number in range(16)
            ),
            Register("fpscr", 4, (_FPSCR,)),
        ]
    lines = [
        '<?xml version="1.0"?>',
        '<!DOCTYPE target SYSTEM "gdb-target.dtd">',
        '<target version="1.0">',
        "<architecture>arm</architecture>",
        "<osabi>none</osabi>",  # or gdb-multiarch assumes Linux
    ]
    for feature, registers in features.items():
        lines.append(f'<feature name="org.gnu.gdb.arm.{feature}">')
        lines += (
            f'<reg name="{one.name}" bitsize="{8 * one.size}" type="{one.type}"/>'
            for one in registers
        )
        lines.append("</feature>")
    return Layout(
        tuple(register for registers in features.values() for register in registers),
        "\n".join([*lines, "</target>"]).encode(),
        steps_after_watchpoint=True,
    )
