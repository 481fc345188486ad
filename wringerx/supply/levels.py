"""A supply's voltages, with the chip's own in place of those that it leaves out."""

from wringerx.chips import Chip
from wringerx.errors import InputError
from wringerx.records import dataclass
from wringerx.supply.spec import NOMINAL_VOLTS, Supply
from wringerx.supply.units import show


@dataclass(frozen=True)
class Levels:
    on: float
    off: float
    most: float  # these two mean something only for a capacitor
    start: float


def levels_of(supply: Supply, chip: Chip) -> Levels:
    own, capacitor = chip.currents, supply.capacitor
    if own is None:
        raise InputError(
            f"--supply needs to know what {chip.name} draws", "add an [energy] table to its file"
        )
    off = own.off_volts if supply.off_volts is None else supply.off_volts
    on = supply.on_volts
    if on is None:
        on = NOMINAL_VOLTS if capacitor else round(off + own.on_volts - own.off_volts, 9)
    if on - off < 1e-6:
        raise InputError(
            f"--supply: the device would turn on at {show(on, 'V')}, which is not above the "
            f"{show(off, 'V')} at which it turns off",
            "give both, like on=3V,off=2V",
        )
    if capacitor is None:
        return Levels(on, off, own.max_volts, on)
    start = on if capacitor.start_volts is None else capacitor.start_volts
    most = max(own.max_volts, on, start) if capacitor.max_volts is None else capacitor.max_volts
    for name, volts in (("on", on), ("start", start)):
        if volts > most:
            raise InputError(f"--supply: `{name}`, at {show(volts, 'V')}, is above `max`")
    if capacitor.harvester is None and start <= off:
        raise InputError(
            f"--supply: nothing would charge the capacitor from {show(start, 'V')}",
            "give it a harvester, like in=1mA, or leave out `start`",
        )
    if capacitor.hold_volts is not None and capacitor.harvester:
        raise InputError("--supply: `hold` stands in for a harvester", "leave out `in`")
    if capacitor.hold_volts is not None and not off < capacitor.hold_volts <= min(on, start):
        highest = show(min(on, start), "V")
        raise InputError(f"--supply: `hold` must be above {show(off, 'V')}, and at most {highest}")
    return Levels(on, off, most, start)
