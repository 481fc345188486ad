"""The simulator's meter."""

from dataclasses import fields
from typing import Any

from wringerx.chips import Chip
from wringerx.chips.currents import Draw, mode_names
from wringerx.native import ffi, lib
from wringerx.records import dataclass


@dataclass(frozen=True)
class Energy:
    """What the device has drawn since it was flashed. In C it is `wx_sim_energy(sim)`.

    A chip with no `[energy]` table, whose `currents` are None, draws nothing.
    """

    seconds: float  # time without power included
    powered_seconds: float
    coulombs: float
    joules: float
    volts: float  # now; with no supply, always NOMINAL_VOLTS
    amperes: float  # now
    brownouts: int  # the power failures that the supply has caused
    slept_cycles: int
    peak_volts: float
    is_powered: bool  # now


def read_meter(device: Any) -> Energy:
    reading = lib.wx_sim_energy(device)
    return Energy(*(getattr(reading, field.name) for field in fields(Energy)))


def set_currents(device: Any, chip: Chip) -> None:
    if chip.currents is None:
        return
    names = mode_names(chip.machine)
    loads = [
        {
            "address": load.register.address,
            "size": load.register.size,
            "mask": load.mask,
            "value": load.equals or 0,
            "is_on_if_equal": load.equals is not None,
            "modes": sum(1 << index for index, name in enumerate(names) if name in load.modes),
            "draw": _draw(load.draw),
        }
        for load in chip.currents.loads
    ]
    modes = [_draw(chip.currents.modes.get(name, ())) for name in names]
    lib.wx_sim_set_currents(device, ffi.new("wx_sim_currents *", (modes, loads, len(loads))))


def _draw(points: Draw) -> tuple[int, list[float], list[float]]:
    return len(points), [hz for hz, _ in points], [amperes for _, amperes in points]
