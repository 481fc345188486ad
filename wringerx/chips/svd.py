"""Gives a Cortex-M chip the registers and interrupts of a vendor's SVD file."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from wringerx.chips.chip import Chip, Region, Register, overlaid
from wringerx.chips.cortex_m import with_system_settings
from wringerx.errors import InputError
from wringerx.userfiles import read_start

_SYSTEM_SPACE = range(0xE000E000, 0xE000F000)
_BIT_BAND_ALIAS = range(0x4200_0000, 0x4400_0000)
_LARGEST_FILE = 64 << 20
_MOST_REGISTERS = 200_000
_BLOCK = 0x1_0000


def with_svd(chip: Chip, path: Path) -> Chip:
    """What the chip already names keeps its name and its model."""
    if chip.machine != "arm":
        raise InputError(f"--svd is for Cortex-M, and the chip is {chip.name}")
    registers, interrupts, priority_bits = _read(path)
    known = {register.address for register in chip.registers.values()}
    named = dict(chip.registers)
    for register in registers:
        if register.address in known or register.address in _SYSTEM_SPACE:
            continue
        chip = _with_room_for(chip, register)
        region = chip.region_at(register.address)
        if region and region.kind == "peripheral":
            named.setdefault(register.name, register)
    first = chip.vectors["IRQ0"]
    vectors = {name: first + n for name, n in interrupts.items() if f"IRQ{n}" in chip.vectors}
    if priority_bits in range(2, 9):
        chip = with_system_settings(chip, priority_bits=priority_bits)
    if any(register.address in _BIT_BAND_ALIAS for register in registers):
        chip = with_system_settings(chip, bit_band=0)
    return replace(chip, registers=named, vectors={**vectors, **chip.vectors})


def _with_room_for(chip: Chip, register: Register) -> Chip:
    if chip.maps(register.address, register.size):
        return chip
    start = register.address // _BLOCK * _BLOCK
    end = -(-(register.address + register.size) // _BLOCK) * _BLOCK
    regions: tuple[Region, ...] = (Region("svd", start, end - start, "peripheral"),)
    for region in chip.regions:
        regions = overlaid(regions, region)
    return replace(chip, regions=regions)


def _read(path: Path) -> tuple[list[Register], dict[str, int], int]:
    try:
        from cmsis_svd.parser import SVDParser
        from lxml import etree
    except ImportError:
        raise InputError(
            "--svd needs the package cmsis-svd", "install it with: pip install 'wringerx[svd]'"
        ) from None
    data = read_start(path, _LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {_LARGEST_FILE >> 20} MiB")
    try:
        tree = etree.parse(io.BytesIO(data), etree.XMLParser(resolve_entities=False))
        etree.strip_elements(tree, "fields")  # Most of a file, and of no use here.
        if _expanded_count(tree.getroot()) > _MOST_REGISTERS:
            raise InputError(f"{path} has more than the limit of {_MOST_REGISTERS:,} registers")
        device: Any = SVDParser(tree).get_device()
        peripherals = device.get_peripherals()
        registers = [_register(p, register) for p in peripherals for register in p.get_registers()]
        interrupts = {_name(i.name): i.value for p in peripherals for i in p.interrupts or ()}
    except InputError:
        raise
    except Exception as error:  # cmsis-svd lets many kinds escape on a damaged file
        raise InputError(f"{path} is not a valid SVD file: {error}") from None
    if not registers:
        raise InputError(f"{path} describes no registers", "give the vendor's .svd file")
    return registers, interrupts, (device.cpu and device.cpu.nvic_prio_bits) or 0


def _expanded_count(element: Any) -> int:
    """cmsis-svd makes a copy for each place in an array, and a text for each of its indices."""
    size = (element.findtext("dim") or "").strip().lower().replace("#", "0b") or "1"
    ends = re.fullmatch(r"\s*(\d+)-(\d+)\s*", element.findtext("dimIndex") or "")
    indices = int(ends[2]) - int(ends[1]) + 1 if ends else 1
    copies = max(int(size, 0 if size.startswith(("0x", "0b")) else 10), indices)
    inner = element.iterchildren("peripherals", "peripheral", "registers", "cluster", "register")
    return copies * max(sum(map(_expanded_count, inner)), 1)


def _name(text: str) -> str:
    return re.sub(r"\W", "", text)


def _register(peripheral: Any, register: Any) -> Register:
    prefix, name = f"{_name(peripheral.name)}_", _name(register.name)
    address = peripheral.base_address + register.address_offset
    size = next(size for size in (1, 2, 4, 8) if 8 * size >= min(register.size or 32, 64))
    if not 0 <= address <= (1 << 32) - size:
        raise ValueError(f"{prefix}{name} is at {address:#x}")
    value = (register.reset_value or 0) % (1 << 8 * size)
    return Register(prefix + name.removeprefix(prefix), address, size, value)
