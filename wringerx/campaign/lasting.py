"""Non-volatile memory that a run can change and the ELF has no bytes for."""

from collections.abc import Iterator

from wringerx.hardware.connection import Piece
from wringerx.ranges import as_ranges
from wringerx.session.session import Session


def fresh_lasting_data(simulated: Session) -> list[Piece]:
    """What the simulator starts with in lasting variables that have no first value, and wherever
    else the golden run stores outside the image."""
    code = simulated.code
    regions = [region for region in code.chip.regions if region.kind == "nv"]
    if not regions:
        return []
    fresh = simulated.start().node.probe
    simulated.run()
    used = simulated.nodes[0].probe
    loaded, reserved = set[int](), set[int]()
    for section in code.firmware.sections:
        if section.data:
            loaded.update(range(section.load_address, section.load_address + len(section.data)))
        elif (region := code.chip.region_at(section.address)) and region.kind == "nv":
            reserved.update(range(section.address, section.address + section.size))
    wanted: dict[int, int] = {}
    for region in regions:
        before, after = (p.read(region.start, region.end - region.start) for p in (fresh, used))
        pairs = enumerate(zip(before or b"", after or b"", strict=True), start=region.start)
        wanted |= {
            at: old
            for at, (old, new) in pairs
            if (old != new or at in reserved) and at not in loaded
        }
    return list(_pieces(wanted))


def _pieces(memory: dict[int, int]) -> Iterator[Piece]:
    for addresses in as_ranges(memory):
        yield addresses.start, bytes(memory[address] for address in addresses)
