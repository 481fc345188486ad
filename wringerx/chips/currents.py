"""The `[energy]` table of a chip file. docs/energy.md describes it."""

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from wringerx.chips.families import FAMILIES
from wringerx.native import lib
from wringerx.records import dataclass
from wringerx.tomlfile import Table

if TYPE_CHECKING:
    from wringerx.chips.chip import Chip, Register

Draw = tuple[tuple[float, float], ...]  # hertz and amperes; one point holds for every clock


@dataclass(frozen=True)
class Load:
    """A peripheral. It is on while the masked bits are `equals`, or with None, not all 0."""

    name: str
    register: "Register"
    mask: int
    equals: int | None
    modes: tuple[str, ...]
    draw: Draw


@dataclass(frozen=True)
class Currents:
    part: str  # whose data sheet the figures are from
    off_volts: float
    on_volts: float
    max_volts: float
    modes: Mapping[str, Draw]  # `active_in_ram` may be missing
    loads: tuple[Load, ...]


def mode_names(machine: str) -> tuple[str, ...]:
    """In the simulator's order."""
    return ("active", "active_in_ram", *FAMILIES[machine].sleep_modes)


def read_currents(table: Table, chip: "Chip") -> Currents:
    table.allow("part", "off_volts", "on_volts", "max_volts", "microamps", "peripherals")
    off, on, most = (_volts(table, f"{name}_volts") for name in ("off", "on", "max"))
    if not off < on <= most:
        raise table.error("on_volts", "must be above `off_volts`, and at most `max_volts`")
    names = [
        name
        for name in dict.fromkeys(mode_names(chip.machine))
        if name != "active_in_ram" or FAMILIES[chip.machine].meters_code_in_ram
    ]
    figures = table.table("microamps")
    figures.allow(*names)
    modes = {n: _draw(figures, n) for n in names if n != "active_in_ram" or n in figures}
    peripherals = table.table("peripherals", optional=True)
    loads = tuple(_load(peripherals.table(name), name, chip, names) for name in peripherals)
    if len(loads) > lib.WX_SIM_MAX_LOADS:
        raise table.error("peripherals", f"can have at most {lib.WX_SIM_MAX_LOADS} entries")
    return Currents(table.take("part", str, chip.name), off, on, most, modes, loads)


def _is_amount(value: object, most: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= most


def _volts(table: Table, key: str) -> float:
    if not _is_amount(table.values.get(key), 100):
        raise table.error(key, "must be a number of volts" if key in table else "is missing")
    return float(table.values[key])


def _draw(table: Table, key: str) -> Draw:
    value = table.values.get(key)
    if value is None:
        raise table.error(key, "is missing")
    points = value if isinstance(value, list) else [[0, value]]
    if (
        not 1 <= len(points) <= lib.WX_SIM_MAX_POINTS
        or not all(isinstance(point, list) and len(point) == 2 for point in points)
        or not all(_is_amount(number, 1e8) for point in points for number in point)
        or any(lower[0] >= upper[0] for lower, upper in pairwise(points))
    ):
        raise table.error(
            key,
            f"must be microamperes, or up to {lib.WX_SIM_MAX_POINTS} pairs of MHz and microamperes",
            "write it like 0.4, or with rising clocks like [[1, 210], [8, 1220]]",
        )
    return tuple((mhz * 1e6, microamps / 1e6) for mhz, microamps in points)


def _load(table: Table, name: str, chip: "Chip", modes: list[str]) -> Load:
    table.allow("register", "mask", "equals", "modes", "microamps")
    register = chip.registers[table.choice("register", "register", chip.registers)]
    mask = table.number("mask", 1, (1 << 8 * register.size) - 1)
    equals = table.number("equals", 0, mask) if "equals" in table else None
    if equals and equals & ~mask:
        raise table.error("equals", "has bits outside `mask`")
    unpowered = FAMILIES[chip.machine].modes_without_peripherals
    chosen = table.take("modes", list, [mode for mode in modes if mode not in unpowered])
    known = [table.known("modes", str(mode), "mode", modes) for mode in chosen]
    known += ["active_in_ram"] * ("active" in known)
    return Load(name, register, mask, equals, tuple(known), _draw(table, "microamps"))
