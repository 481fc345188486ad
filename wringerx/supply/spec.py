"""What `--supply` says. Numbers have no prefix: volts, amperes, watts, farads, ohms, seconds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from wringerx.records import dataclass
from wringerx.supply.units import exact

Shape = Literal["constant", "square", "sawtooth", "triangle"]
Ending = Literal["stop", "repeat", "hold"]

NOMINAL_VOLTS = 3.0  # with no supply, and where a capacitor turns the device on by default


@dataclass(frozen=True)
class Wave:
    """A voltage, or what a harvester gives. Each period starts at `high`.

    A square stays there for `duty` of the period. A sawtooth falls to `low` over the whole period,
    and a triangle falls for `duty` of it and then rises.
    """

    shape: Shape
    unit: Literal["V", "A", "W"]
    high: float
    low: float = 0.0
    period: float = 0.0
    duty: float = 0.5

    def __str__(self) -> str:
        high = exact(self.high, self.unit)
        if self.shape == "constant":
            return high
        low = f",low={exact(self.low, self.unit)}" if self.low else ""
        duty = f",duty={exact(self.duty, '%')}" if self.duty != 0.5 else ""
        return f"{self.shape}:{high},period={exact(self.period, 's')}{low}{duty}"


@dataclass(frozen=True)
class Recorded:
    """A file for `traces.open_trace`. At its end the run stops, or it repeats, or it holds."""

    path: Path
    end: Ending = "stop"
    options: tuple[tuple[str, str], ...] = ()  # the reader's own

    def __str__(self) -> str:
        end = f",end={self.end}" if self.end != "stop" else ""
        return f"trace:{self.path}{end}" + "".join(f",{k}={v}" for k, v in self.options)


@dataclass(frozen=True)
class Capacitor:
    farads: float
    # None gives bursts: nothing comes in while the device is on, and it recharges in no time.
    harvester: Wave | Recorded | None = None
    leak_amperes: float = 0.0
    leak_ohms: float | None = None
    max_volts: float | None = None  # None: the most that the chip takes
    start_volts: float | None = None  # None: `Supply.on_volts`
    # In place of a harvester: it falls no further than this, until a power failure is asked for.
    hold_volts: float | None = None

    def __str__(self) -> str:
        options = {
            "in": self.harvester,
            "leak": exact(self.leak_amperes, "A") if self.leak_amperes else None,
            "max": _volts(self.max_volts),
            "start": _volts(self.start_volts),
            "hold": _volts(self.hold_volts),
        }
        leak = f",leak={exact(self.leak_ohms, 'ohm')}" if self.leak_ohms else ""
        return exact(self.farads, "F") + _listed(options) + leak


@dataclass(frozen=True)
class Divider:
    """An analogue channel is at the supply's voltage over `divisor`."""

    channel: int
    divisor: float = 1.0

    def __str__(self) -> str:
        return f"adc={self.channel}/{repr(self.divisor).removesuffix('.0')}"


@dataclass(frozen=True)
class Monitor:
    """A pin that goes low at `falling` volts and high at `rising`; the reverse if `is_warning`."""

    pin: str
    falling: float
    rising: float
    is_warning: bool = False

    def __str__(self) -> str:
        rising = f"..{_volts(self.rising)}" if self.rising != self.falling else ""
        return f"{'warn' if self.is_warning else 'good'}={self.pin}@{_volts(self.falling)}{rising}"


@dataclass(frozen=True)
class Supply:
    """`str()` of it is text that `parse_supply` reads as an equal one."""

    source: Wave | Recorded | Capacitor  # the first two are voltages
    on_volts: float | None = None  # None: NOMINAL_VOLTS for a capacitor, else the chip's own
    off_volts: float | None = None  # None: the chip's own
    dividers: tuple[Divider, ...] = ()
    monitors: tuple[Monitor, ...] = ()
    seconds: float | None = None  # the run ends after so long, time without power included

    @property
    def capacitor(self) -> Capacitor | None:
        return self.source if isinstance(self.source, Capacitor) else None

    @property
    def feed(self) -> Wave | Recorded | None:
        """The voltage, or the capacitor's harvester."""
        return self.source.harvester if isinstance(self.source, Capacitor) else self.source

    @property
    def is_steady(self) -> bool:
        """Whether it is one voltage for ever."""
        is_constant = isinstance(self.source, Wave) and self.source.shape == "constant"
        return is_constant and self.seconds is None

    @property
    def ends(self) -> bool:
        """Whether it ends the run by itself, at a known time."""
        return self.seconds is not None or (
            isinstance(self.feed, Recorded) and self.feed.end == "stop"
        )

    def moved(self, place: Callable[[Path], Path]) -> "Supply":
        """With another path for its trace, if it has one."""
        if not isinstance(self.feed, Recorded):
            return self
        trace = replace(self.feed, path=place(self.feed.path))
        return replace(
            self, source=replace(self.capacitor, harvester=trace) if self.capacitor else trace
        )

    def __str__(self) -> str:
        options = {
            "on": _volts(self.on_volts),
            "off": _volts(self.off_volts),
            "for": None if self.seconds is None else exact(self.seconds, "s"),
        }
        wires = "".join(f",{wire}" for wire in (*self.dividers, *self.monitors))
        return f"{self.source}{_listed(options)}{wires}"


def burst_joules(farads: float, on_volts: float, off_volts: float) -> float:
    """What a capacitor gives between two voltages."""
    return farads * (on_volts**2 - off_volts**2) / 2


def _volts(volts: float | None) -> str | None:
    return None if volts is None else exact(volts, "V")


def _listed(options: Mapping[str, object]) -> str:
    return "".join(f",{key}={value}" for key, value in options.items() if value is not None)
