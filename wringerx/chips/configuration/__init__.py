"""Which bits of a chip's registers are configuration, and not counts, flags, data or inputs.

Each family has a file here, which goes by the vendor's names. A table is a peripheral, and a key a
register, in which `{n}` and `{m}` stand for digits and `{x}` for a letter. Its value is the mask of
its configuration bits, "all", or a table of:

    bits    that mask
    under   a register whose ones say which of the bits count
    if      {register = mask}: it counts only while one of those bits is set
    unless  {register = mask}: nor while one of those is
    beside  a register that the chip must have too, where one name has two meanings

Of two rules for a register, the first that fits holds. `on_request = true` keeps a peripheral out
of the default.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from wringerx.chips.catalogue import chip_names, load_chip
from wringerx.chips.chip import Chip, Register
from wringerx.records import dataclass

Bits = tuple[Register, int]

_WILDCARDS = {"n": r"(?P<n>\d*)", "m": r"(?P<m>\d+)", "x": r"(?P<x>[A-Z])"}


@dataclass(frozen=True)
class Setting:
    peripheral: str
    register: Register
    bits: int
    under: Register | None = None
    if_any: tuple[Bits, ...] = ()
    unless_any: tuple[Bits, ...] = ()
    is_default: bool = True


def bytes_of(register: Register) -> range:
    return range(register.address, register.address + register.size)


def settings_of(chip: Chip) -> list[Setting]:
    """In address order, with one name for each register."""
    rules = tomllib.loads((Path(__file__).parent / f"{chip.machine}.toml").read_text("utf-8"))
    place = {name: index for index, name in enumerate(chip.registers)}
    found = (one for name, table in rules.items() for one in _peripheral(chip, name, table))
    by_address: dict[int, Setting] = {}
    for setting in sorted(found, key=lambda each: place[each.register.name]):
        by_address.setdefault(setting.register.address, setting)
    return [by_address[address] for address in sorted(by_address)]


def unsorted_registers(chip: Chip) -> list[str]:
    """Those of a user's chip that no rule fits, and that no built-in chip shows to be data."""
    if chip.name in chip_names():
        return []
    relatives = (each for each in map(load_chip, chip_names()) if each.machine == chip.machine)
    names = {name for relative in relatives for name in relative.registers}
    taken = {at for each in settings_of(chip) for at in bytes_of(each.register)}
    unsorted = []
    for register in chip.registers.values():  # A word comes before its halves.
        if register.name not in names and not taken.issuperset(bytes_of(register)):
            unsorted.append(register.name)
            taken.update(bytes_of(register))
    return unsorted


def _peripheral(chip: Chip, name: str, table: dict[str, Any]) -> Iterator[Setting]:
    is_default = not table.pop("on_request", False)
    for key, value in table.items():
        pattern = re.compile(key.format(**_WILDCARDS))
        rule = value if isinstance(value, dict) else {"bits": value}
        for register in chip.registers.values():
            if not (match := pattern.fullmatch(register.name)):
                continue
            parts = match.groupdict()
            needed = (rule[each].format(**parts) for each in ("under", "beside") if each in rule)
            if all(other in chip.registers for other in needed):
                whole, bits = (1 << 8 * register.size) - 1, rule.get("bits", "all")
                yield Setting(
                    name.format(**parts),
                    register,
                    whole if bits == "all" else bits & whole,
                    chip.registers.get(rule.get("under", "").format(**parts)),
                    _bits(chip, rule.get("if", {}), parts),
                    _bits(chip, rule.get("unless", {}), parts),
                    is_default,
                )


def _bits(chip: Chip, masks: Mapping[str, int], parts: Mapping[str, str]) -> tuple[Bits, ...]:
    named = ((name.format(**parts), mask) for name, mask in masks.items())
    return tuple((chip.registers[name], mask) for name, mask in named if name in chip.registers)
