"""Which MSP430 an image is for. Many have the same memory, and their registers elsewhere."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wringerx.errors import TargetError

if TYPE_CHECKING:
    from wringerx.chips.chip import Chip
    from wringerx.firmware import Firmware

_ISA, _MSP430X = 4, 2  # a build attribute and its value
_REGISTERS_END = 0x1000
_LEAST_MAIN = 0x4000  # RAM and the information memory lie below


def _has_instructions(chip: "Chip", firmware: "Firmware") -> bool:
    return chip.core == "msp430x" or firmware.build_attributes("mspabi").get(_ISA) != _MSP430X


def check_core(firmware: "Firmware", chip: "Chip") -> None:
    if not _has_instructions(chip, firmware):
        raise TargetError(
            f"{firmware.path} is built for the MSP430X, whose instructions {chip.name} lacks",
            'choose another --chip, or give its file core = "msp430x"',
        )


def _fills_from_start(chip: "Chip", firmware: "Firmware") -> bool:
    """An image for a small chip fits a bigger one too, but starts in the middle of its memory."""
    main = chip.region_at(chip.vectors["RESET"])
    lowest = min(
        (s.load_address for s in firmware.sections if s.load_address >= _LEAST_MAIN), default=0
    )
    return main is not None and main.kind == "nv" and main.start == lowest


def possible_chips(firmware: "Firmware", chips: Sequence["Chip"]) -> list["Chip"]:
    """Those whose registers are where the image's symbols say, as vendors' toolchains link them."""
    linked = {
        symbol.name.lstrip("_"): symbol.address
        for symbol in firmware.symbols
        if symbol.address < _REGISTERS_END and symbol.kind == "data"
    }
    misplaced = {
        chip: [
            register
            for name, register in chip.registers.items()
            if linked.get(name, register.address) != register.address
        ]
        for chip in chips
        if _has_instructions(chip, firmware)
    }
    if possible := [chip for chip, registers in misplaced.items() if not registers]:
        return sorted(possible, key=lambda chip: not _fills_from_start(chip, firmware))
    roomy = [
        chip for chip in misplaced if all(chip.maps(s.address, s.size) for s in firmware.sections)
    ]
    nearest = min(roomy or misplaced, key=lambda chip: len(misplaced[chip]))
    register = misplaced[nearest][0]
    otherwise = f", or run it on --chip {nearest.name} all the same" if roomy else ""
    raise TargetError(
        f"{firmware.path} is for an MSP430 that is not simulated: its {register.name} is at "
        f"{linked[register.name]:#06x}, and that of {nearest.name} at {register.address:#06x}",
        f"describe the chip with --chip FILE.toml{otherwise}",
    )
