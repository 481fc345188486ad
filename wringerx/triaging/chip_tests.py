"""Tests of a halted chip through its debug port, for the faults that last."""

from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice

from wringerx.firmware import Section
from wringerx.probe import RefusedError
from wringerx.session.evidence import name_at
from wringerx.session.flashing import is_constant
from wringerx.session.node import Node
from wringerx.triaging.log import BadBits, ChipTests

_MOST_LISTED = 16
_PATTERNS = (0x55, 0xAA)
_WIDEST_PORTABLE = {20: 16}  # A server may show only 16 bits of an MSP430X's register.


def examine_chip(
    node: Node, missing_registers: Container[int], may_write: bool, tests_nv: bool
) -> ChipTests:
    """What it writes over is put back."""
    sections = [s for s in node.firmware.sections if s.data and is_constant(node.code, s)]
    return ChipTests(
        code=_listed(bad for s in sections if s.executable for bad in _changes(node, s)),
        constants=_listed(bad for s in sections if not s.executable for bad in _changes(node, s)),
        registers=_stuck_registers(node, missing_registers) if may_write else None,
        ram=_stuck_in_memory(node, tests_nv) if may_write else None,
        is_image_writable=any(_takes_stores(node, section) for section in sections),
    )


def _takes_stores(node: Node, section: Section) -> bool:
    region = node.code.chip.region_at(section.load_address)
    return region is not None and region.kind == "nv"


def _listed(found: Iterator[BadBits]) -> tuple[BadBits, ...]:
    return tuple(islice(found, _MOST_LISTED))


def _changes(node: Node, section: Section) -> Iterator[BadBits]:
    wanted = section.data or b""
    found = node.probe.read(section.load_address, len(wanted)) or wanted
    for offset, (old, new) in enumerate(zip(wanted, found, strict=True) if found != wanted else ()):
        if old != new:
            address, function = section.address + offset, None
            if section.executable:
                function = node.firmware.function_at(address)
            name = (
                f"{address:#x} in {function.name}" if function else name_at(node.firmware, address)
            )
            yield BadBits(name, old ^ new)


def _stuck_in_memory(node: Node, tests_nv: bool) -> tuple[BadBits, ...] | None:
    # A real device that lost power during the test would lose what its FRAM or EEPROM held.
    kinds = ("ram", "nv") if tests_nv and node.is_simulated else ("ram",)
    wrong: dict[int, int] = {}
    for region in node.code.chip.regions:
        wrong |= _wrong_bits(node, region.start, region.size) if region.kind in kinds else {}
    # DMA may run on while the CPU is halted, but would spoil a whole byte, or other bits each time.
    stuck = _listed(
        BadBits(name_at(node.firmware, address), mask)
        for address, mask in wrong.items()
        if mask != 0xFF and _wrong_bits(node, address, 1) == {address: mask}
    )
    return stuck if stuck or not wrong else None


def _wrong_bits(node: Node, start: int, size: int) -> dict[int, int]:
    probe, wrong = node.probe, dict[int, int]()
    if (saved := probe.read(start, size)) is None:
        return wrong
    try:
        for pattern in _PATTERNS:
            probe.write(start, written := bytes([pattern]) * size)
            if (found := probe.read(start, size) or written) != written:
                for address, byte in enumerate(found, start):
                    if byte != pattern:
                        wrong[address] = wrong.get(address, 0) | byte ^ pattern
    finally:
        probe.write(start, saved)
    return wrong


def _stuck_registers(node: Node, missing: Container[int]) -> tuple[BadBits, ...] | None:
    isa, probe = node.code.isa, node.probe
    # The FPU's may be off, or absent.
    numbers = [
        n for n in isa.general_registers() if n not in missing and isa.register_names[n][0] != "s"
    ]
    saved, wrong = probe.registers(), dict.fromkeys(numbers, 0)
    masks = {n: (1 << _WIDEST_PORTABLE.get(isa.bits_of(n), isa.bits_of(n))) - 1 for n in numbers}
    try:
        for pattern in _PATTERNS:
            word = pattern * 0x01010101
            for number in numbers:
                probe.command("set_register", number=number, value=word & masks[number])
            found = probe.registers()
            for number in numbers:
                wrong[number] |= (found[number] ^ word) & masks[number]
    except RefusedError:
        return None
    finally:
        for number in numbers:
            with suppress(RefusedError):
                probe.command("set_register", number=number, value=saved[number])
    stuck = tuple(BadBits(isa.register_names[n], mask) for n, mask in wrong.items() if mask)
    # A real probe may answer from its copy of the registers, so a pass proves nothing.
    return stuck if stuck or node.is_simulated else None
