"""The capacitor that a budget is for, and the exchange between charge, energy and farads."""

from dataclasses import dataclass, replace

from wringerx.chips import Chip
from wringerx.energy.budget.result import Cost
from wringerx.errors import InputError
from wringerx.sim import Simulator
from wringerx.supply import Capacitor, Divider, Monitor, Supply, Wave
from wringerx.supply.spec import NOMINAL_VOLTS, burst_joules
from wringerx.supply.units import show


@dataclass(frozen=True)
class Storage:
    """`supply` is the user's, for its wires and its leaks. An `off_volts` of 0 is not known."""

    on_volts: float
    off_volts: float
    supply: Supply

    @classmethod
    def of(
        cls, chip: Chip, supply: Supply | None, on: float | None, off: float | None
    ) -> "Storage":
        supply = supply or Supply(Wave("constant", "V", NOMINAL_VOLTS))
        if supply.capacitor:  # Nothing comes in during a burst, not even to hold it.
            supply = replace(supply, source=replace(supply.capacitor, hold_volts=None))
        source = supply.source
        usual = source.high if isinstance(source, Wave) else NOMINAL_VOLTS
        on = next(volts for volts in (on, supply.on_volts, usual) if volts is not None)
        own = chip.currents.off_volts if chip.currents else 0.0
        off = next(volts for volts in (off, supply.off_volts, own) if volts is not None)
        if on <= off:
            raise InputError(
                f"the device would turn on at {show(on, 'V')}, and off at {show(off, 'V')}",
                "give an --on that is above --off",
            )
        return cls(on, off, supply)

    def undervoltage(self, chip: Chip) -> list[str]:
        if not (own := chip.currents) or self.off_volts >= own.off_volts:
            return []
        return [
            f"the {own.part} needs at least {show(own.off_volts, 'V')}, so without a regulator the "
            "capacitor must be larger"
        ]

    @property
    def given(self) -> Supply | None:
        if not self.supply.capacitor:
            return None
        return replace(self.supply, on_volts=self.on_volts, off_volts=self.off_volts)

    @property
    def leak_amperes(self) -> float:
        capacitor = self.supply.capacitor or Capacitor(1)
        mean_volts = (self.on_volts + self.off_volts) / 2
        return capacitor.leak_amperes + mean_volts / (capacitor.leak_ohms or float("inf"))

    def steady(self) -> Supply | None:
        if self.on_volts == NOMINAL_VOLTS and not any(self._wires):
            return None
        source = Wave("constant", "V", self.on_volts)
        return Supply(source, self.on_volts, self.off_volts, *self._wires)

    def bursts(self, farads: float) -> Supply:
        """With nothing coming in while the device is on, which is the worst case."""
        given = self.supply.capacitor or Capacitor(farads)
        source = replace(given, farads=farads, harvester=None, start_volts=None)
        return Supply(source, self.on_volts, self.off_volts, *self._wires)

    @property
    def _wires(self) -> tuple[tuple[Divider, ...], tuple[Monitor, ...]]:
        return self.supply.dividers, self.supply.monitors

    def joules(self, farads: float) -> float:
        return burst_joules(farads, self.on_volts, self.off_volts)

    def cost(self, cycles: int, seconds: float, coulombs: float) -> Cost:
        """The current does not depend on the voltage, so it is charge that a burst must hold."""
        if not coulombs:
            return Cost(cycles, seconds)
        farads = (coulombs + self.leak_amperes * seconds) / (self.on_volts - self.off_volts)
        return Cost(cycles, seconds, self.joules(farads), farads)


def active_amperes(chip: Chip) -> float | None:
    """What it draws just after a boot, at the clock of its file."""
    if chip.currents is None:
        return None
    simulator = Simulator(chip, 1)
    simulator.target.power(simulator.target, True)
    return simulator.energy().amperes
