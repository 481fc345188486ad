"""What is known of a chip."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from wringerx.chips import avr, msp430
from wringerx.chips.families import FAMILIES
from wringerx.errors import InputError
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.chips.currents import Currents
    from wringerx.firmware import Firmware

RegionKind = Literal["ram", "nv", "flash", "peripheral"]

_LARGEST_UNPAGED = 0x1000


@dataclass(frozen=True)
class Region:
    name: str
    start: int
    size: int
    kind: RegionKind

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def is_lasting(self) -> bool:
        """Flash lasts too, but only `nv` is changed by a plain store."""
        return self.kind in ("nv", "flash")

    def __str__(self) -> str:
        return f"{self.name} {self.start:#x}..{self.end - 1:#x}"


@dataclass(frozen=True)
class Register:
    name: str
    address: int
    size: int
    reset_value: int = 0


@dataclass(frozen=True)
class DebugResources:
    """The chip's comparators, in the terms of `wx_capabilities`."""

    comparators: int
    watch_comparators: int
    watch_cost: int
    sees_dma: bool


@dataclass(frozen=True)
class Peripheral:
    """One of the simulator's models, with the registers, vectors and numbers that it asks for."""

    name: str
    model: str
    settings: Mapping[str, str | int]
    pins: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Chip:
    name: str
    machine: str
    core: str
    regions: tuple[Region, ...]  # in address order
    registers: Mapping[str, Register]
    vectors: Mapping[str, int]
    clock_hz: int
    debug: DebugResources
    peripherals: tuple[Peripheral, ...]
    interrupt_enables: tuple[Register, ...] | None  # None: any register may be one
    vector_table: int = 0  # its address, where vectors go by number
    currents: "Currents | None" = None  # None: its file has no [energy]
    reserves_the_rest: bool = False  # of its peripheral regions, where it has no register

    def region_at(self, address: int) -> Region | None:
        for region in self.regions:
            if 0 <= address - region.start < region.size:
                return region
        return None

    @property
    def nv(self) -> list[tuple[int, int]]:
        """The start and size of each region that is taken as non-volatile."""
        return [(region.start, region.size) for region in self.regions if region.kind == "nv"]

    def register_name(self, address: int) -> str | None:
        """Of a register that holds this byte: one that starts there, and is no mere half."""
        holders = [r for r in self.registers.values() if 0 <= address - r.address < r.size]
        ranked = sorted(
            holders, key=lambda r: (r.name.endswith(("_L", "_H")), r.address != address, r.size)
        )
        return ranked[0].name if ranked else None

    def reserved(self) -> list[range]:
        """The addresses among its registers at which there is nothing."""
        if not self.reserves_the_rest:
            return []
        taken, gaps = sorted((r.address, r.address + r.size) for r in self.registers.values()), []
        for region in self.regions:
            if region.kind == "peripheral" and not self.is_paged(region):
                free = region.start
                for start, end in [*taken, (region.end, region.end)]:
                    gaps.append(range(free, min(start, region.end)))
                    free = max(free, end)
        return list(filter(None, gaps))

    def is_paged(self, region: Region) -> bool:
        is_large = region.kind == "peripheral" and region.size > _LARGEST_UNPAGED
        return is_large and FAMILIES[self.machine].has_pages

    def maps(self, start: int, size: int) -> bool:
        """Whether every byte of the range is in some region."""
        end = start + size
        while start < end and (region := self.region_at(start)):
            start = region.end
        return start >= end

    def check_fits(self, firmware: "Firmware") -> None:
        if firmware.machine != self.machine:
            raise InputError(
                f"{firmware.path} is for the {firmware.machine} architecture, "
                f"but {self.name} is for {self.machine}"
            )
        if self.machine == "avr":
            avr.check_core(firmware)
        elif self.machine == "msp430":
            msp430.check_core(firmware, self)
        for section in firmware.sections:
            starts = [section.address]
            if section.data is not None:
                starts.append(section.load_address)
            for start in starts:
                if not self.maps(start, section.size):
                    memory = ", ".join(str(r) for r in self.regions if r.kind != "peripheral")
                    raise InputError(
                        f"section `{section.name}` of {firmware.path} "
                        f"({start:#x}..{start + section.size - 1:#x}) "
                        f"is outside the memory of {self.name}",
                        f"it has {memory}; describe another chip with --chip FILE.toml, "
                        "or add memory with --nv START:SIZE",
                    )

    def with_nv(self, spans: Iterable[range]) -> "Chip":
        """This chip with non-volatile memory at `spans`, in place of RAM or of nothing."""
        regions = self.regions
        for span in filter(None, spans):
            added = Region("added", span.start, span.stop - span.start, "nv")
            where = f"non-volatile memory at {added.start:#x}..{added.end - 1:#x}"
            limit = FAMILIES[self.machine].address_space
            if added.start < 0 or added.end > limit:
                raise InputError(f"{where} is past the last address of {self.name}, {limit - 1:#x}")
            for region in regions:
                overlaps = region.start < added.end and added.start < region.end
                if overlaps and region.kind == "peripheral" and not self.is_paged(region):
                    raise InputError(f"{where} would cover registers of {self.name} ({region})")
            if any(
                r.kind == "nv" and r.start <= added.start <= r.end - added.size for r in regions
            ):
                continue
            regions = overlaid(regions, added)
        return self if regions is self.regions else replace(self, regions=regions)


def overlaid(regions: Iterable[Region], added: Region) -> tuple[Region, ...]:
    """The regions in address order, with `added` in place of whatever was there."""
    kept = [part for region in regions for part in _without(region, added)]
    return tuple(sorted([*kept, added], key=lambda region: region.start))


def _without(region: Region, hole: Region) -> Iterator[Region]:
    below = (region.start, min(region.end, hole.start))
    above = (max(region.start, hole.end), region.end)
    for start, end in (below, above):
        if start < end:
            yield replace(region, start=start, size=end - start)
