"""Which Cortex-M core a firmware needs, and a chip of that family fitted to the firmware."""

from dataclasses import replace
from typing import TYPE_CHECKING

from wringerx.chips.chip import Chip
from wringerx.chips.cortex_m_memory import find_vector_table, memory_of
from wringerx.chips.families import FAMILIES
from wringerx.errors import InputError, TargetError
from wringerx.firmware.toolchains import (
    ARM_ARCHITECTURE,
    ARM_FLOAT_USE,
    ARM_FPU,
    ARM_PROFILE,
    FPV4,
    SINGLE_ONLY,
)
from wringerx.tomlfile import Table

if TYPE_CHECKING:
    from wringerx.firmware import Firmware

_CORES = FAMILIES["arm"].cores  # each runs the code of those before it
_SYSTEM_SPACE = (0xE000E000, 0x1000)
_SYSTEM_MODELS = ["arm-scb", "arm-nvic", "arm-systick", "arm-semihosting"]
_TABLE_ALIGNMENT = 128

# By the architecture in the build attributes.
_CORE_OF = {10: "cortex-m3", 11: "cortex-m0plus", 12: "cortex-m0plus", 13: "cortex-m4"}
_TOO_NEW = {16: "ARMv8-M baseline", 17: "ARMv8-M mainline", 21: "ARMv8.1-M"}


def with_system_checked(chip: Chip, file: Table) -> Chip:
    """The simulator's core relies on its own peripherals, as the built-in chips have them."""
    system = chip.region_at(_SYSTEM_SPACE[0])
    models = [peripheral.model for peripheral in chip.peripherals]
    if (
        not system
        or (system.start, system.size, system.kind) != (*_SYSTEM_SPACE, "peripheral")
        or models[: len(_SYSTEM_MODELS)] != _SYSTEM_MODELS
        or len(set(models)) < len(models)
    ):
        raise InputError(
            f"{file.path} lacks the core's own registers and peripherals, or has them twice",
            f'start it with extends = "{chip.core}", and leave those as they are',
        )
    entry = file.table("peripherals").table(chip.peripherals[0].name)
    entry.number("priority_bits", 2, 8)
    if (table := entry.take("vector_table", int)) % _TABLE_ALIGNMENT:
        raise entry.error("vector_table", f"must be a multiple of {_TABLE_ALIGNMENT}")
    return replace(chip, vector_table=table)


def with_system_settings(chip: Chip, **settings: int) -> Chip:
    block, *others = chip.peripherals
    block = replace(block, settings={**block.settings, **settings})
    return replace(chip, peripherals=(block, *others))


def core_for(firmware: "Firmware") -> str:
    if core := _least_core(firmware):
        return core
    raise InputError(
        f"{firmware.path} has no build attributes, so the core that it is for is not known",
        f"name it with --chip {', '.join(_CORES[:-1])} or {_CORES[-1]}",
    )


def fitted(chip: Chip, firmware: "Firmware") -> Chip:
    """With the firmware's vector table, and its memory, unless the chip has its own."""
    needed = _least_core(firmware)
    if needed and _CORES.index(needed) > _CORES.index(chip.core):
        raise TargetError(
            f"{firmware.path} is built for {needed}, whose instructions {chip.name} lacks",
            f"use --chip {needed}",
        )
    table = chip.vector_table or find_vector_table(firmware, _TABLE_ALIGNMENT)
    chip = replace(with_system_settings(chip, vector_table=table), vector_table=table)
    if any(region.kind != "peripheral" for region in chip.regions):
        return chip
    return replace(chip, regions=memory_of(firmware, chip))


def _least_core(firmware: "Firmware") -> str | None:
    attributes = firmware.build_attributes("aeabi")
    if ARM_ARCHITECTURE not in attributes:
        return None
    architecture, fpu = attributes[ARM_ARCHITECTURE], attributes.get(ARM_FPU, 0)
    if architecture in _TOO_NEW:
        lack = _TOO_NEW[architecture]
    elif attributes.get(ARM_PROFILE) in (ord("A"), ord("R")):
        lack = f"the {chr(attributes[ARM_PROFILE])} profile"
    elif architecture not in _CORE_OF:
        lack = "an ARM core that is no Cortex-M"
    elif fpu and attributes.get(ARM_FLOAT_USE) != SINGLE_ONLY:
        lack = "an FPU with double precision, as a Cortex-M7 has"
    elif fpu > FPV4:
        lack = "the FPv5 unit of a Cortex-M7"
    else:
        return "cortex-m4" if fpu else _CORE_OF[architecture]
    raise TargetError(
        f"{firmware.path} is built for {lack}, which the simulator does not have",
        "build it for a Cortex-M0+, an M3, or an M4 with -mfpu=fpv4-sp-d16",
    )
