"""Reads and checks a chip file. docs/simulator.md describes the format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import cast, get_args

from wringerx.chips.chip import (
    Chip,
    DebugResources,
    Region,
    RegionKind,
    Register,
)
from wringerx.chips.cortex_m import with_system_checked
from wringerx.chips.currents import read_currents
from wringerx.chips.families import FAMILIES
from wringerx.chips.peripherals import read_peripherals
from wringerx.native import lib
from wringerx.tomlfile import Table

_REGISTER_SIZES = {"byte": 1, "word": 2, "long": 4}
_MOST_COMPARATORS = 255


def read_chip_file(path: Path) -> Chip:
    file = _with_base(Table.read(path))
    file.allow(
        "name",
        "machine",
        "core",
        "clock_hz",
        "interrupt_enables",
        "reserves_the_rest",
        "regions",
        "debug",
        "peripherals",
        "vectors",
        "registers",
        "energy",
    )
    machine = file.choice("machine", "machine", FAMILIES)
    cores = FAMILIES[machine].cores
    # Each step checks its names and addresses against what the earlier ones read.
    chip = Chip(
        name=file.take("name", str, path.stem),
        machine=machine,
        core=file.known("core", file.take("core", str, cores[0]), "core", cores),
        regions=_regions(file.table("regions"), FAMILIES[machine].address_space),
        registers={},
        vectors={},
        clock_hz=file.number("clock_hz", lib.WX_SIM_MIN_HZ, lib.WX_SIM_MAX_HZ),
        debug=_debug(file.table("debug", optional=True)),
        peripherals=(),
        interrupt_enables=None,
        reserves_the_rest=file.take("reserves_the_rest", bool, default=False),
    )
    chip = replace(
        chip,
        registers=_registers(file.table("registers", optional=True), chip),
        vectors=_vectors(file.table("vectors"), chip),
    )
    chip = replace(
        chip,
        peripherals=tuple(read_peripherals(file.table("peripherals", optional=True), chip)),
        interrupt_enables=_interrupt_enables(file, chip),
        currents=read_currents(file.table("energy"), chip) if "energy" in file else None,
    )
    return with_system_checked(chip, file) if machine == "arm" else chip


def _with_base(file: Table) -> Table:
    """The file laid over the built-in chip that it extends."""
    if "extends" not in file:
        return file
    built_in = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
    base = _with_base(Table.read(built_in[file.choice("extends", "chip", built_in)]))
    del file.values["extends"]
    base.values.pop("name", None)
    return file.over(base)


def _regions(table: Table, address_space: int) -> tuple[Region, ...]:
    regions = []
    for name in table:
        entry = table.table(name)
        entry.allow("start", "size", "kind")
        start = entry.number("start", 0, address_space - 1)
        size = entry.number("size", 1, address_space - start)
        kind = cast(RegionKind, entry.choice("kind", "kind of memory", get_args(RegionKind)))
        regions.append(Region(name, start, size, kind))
    regions.sort(key=lambda region: region.start)
    for lower, upper in pairwise(regions):
        if lower.end > upper.start:
            raise table.error(upper.name, f"overlaps {lower}")
    return tuple(regions)


def _debug(table: Table) -> DebugResources:
    table.allow("comparators", "watch_comparators", "watch_cost", "sees_dma")
    return DebugResources(
        comparators=table.number("comparators", 0, _MOST_COMPARATORS, default=2),
        watch_comparators=table.number("watch_comparators", 0, _MOST_COMPARATORS, default=0),
        watch_cost=table.number("watch_cost", 1, _MOST_COMPARATORS, default=2),
        sees_dma=table.take("sees_dma", bool, default=False),
    )


def _addresses(group: Table, size: int) -> Iterator[tuple[str, str, int]]:
    """Each key, name and address. `"MEM{0..3}"` is four registers in a row."""
    for key in group:
        address = group.take(key, int)
        if not (row := re.fullmatch(r"(.+)\{(\d{1,3})\.\.(\d{1,3})\}", key)):
            yield key, key, address
            continue
        for place, number in enumerate(range(int(row[2]), int(row[3]) + 1)):
            yield key, f"{row[1]}{number}", address + place * size


def _registers(table: Table, chip: Chip) -> dict[str, Register]:
    table.allow(*_REGISTER_SIZES)
    registers: dict[str, Register] = {}
    for width, size in _REGISTER_SIZES.items():
        group = table.table(width, optional=True)
        for key, name, address in _addresses(group, size):
            region = chip.region_at(address)
            if not region or region.kind != "peripheral" or address + size > region.end:
                raise group.error(key, "is not in a region of kind `peripheral`")
            if size > 1 and address % 2:
                raise group.error(key, "must be at an even address")
            if name in registers:
                raise group.error(key, "is defined twice")
            registers[name] = Register(name, address, size)
    for word in [register for register in registers.values() if register.size == 2]:
        for offset, name in enumerate((f"{word.name}_L", f"{word.name}_H")):
            registers.setdefault(name, Register(name, word.address + offset, 1))
    return registers


def _vectors(table: Table, chip: Chip) -> dict[str, int]:
    family = FAMILIES[chip.machine]
    if table.take("RESET", int) != family.reset_vector:
        raise table.error("RESET", f"must be {family.reset_vector:#x} on an {chip.machine.upper()}")
    vectors = {name: vector for _, name, vector in _addresses(table, 1)}
    by_address = family.vectors.start > 0
    for name, vector in vectors.items():
        if vector not in family.vectors:
            wanted = (
                f"an even address from {family.vectors[0]:#x} up"
                if by_address
                else f"a number from 0 to {family.vectors[-1]}"
            )
            raise table.error(name, f"must be {wanted}")
        if by_address and not chip.maps(vector, 2):
            raise table.error(name, "is in no region")
    return vectors


def _interrupt_enables(file: Table, chip: Chip) -> tuple[Register, ...] | None:
    key = "interrupt_enables"
    if key not in file:
        return None
    names = (
        file.known(key, str(name), "register", chip.registers) for name in file.take(key, list)
    )
    return tuple(chip.registers[name] for name in names)
