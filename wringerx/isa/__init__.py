"""Instructions as static analysis sees them, from the decoders that the simulator runs on."""

from importlib import import_module

from wringerx.chips import Chip
from wringerx.decoding.instruction import (
    CALLS,
    LONGEST_INSTRUCTION,
    Access,
    Assignment,
    Flow,
    Instruction,
)
from wringerx.isa.base import Isa

__all__ = [
    "CALLS",
    "LONGEST_INSTRUCTION",
    "Access",
    "Assignment",
    "Flow",
    "Instruction",
    "Isa",
    "isa_for",
]


def isa_for(chip: Chip) -> Isa:
    """Each family's module is imported only when it is needed."""
    isa: Isa = import_module(f"wringerx.isa.{chip.machine}").for_chip(chip)
    return isa
