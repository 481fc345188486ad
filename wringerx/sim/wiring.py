"""Hands a supply to the C simulator, and its trace block by block."""

import hashlib
import weakref
from typing import Any

from wringerx.chips import Chip
from wringerx.chips.models import peripheral_model
from wringerx.errors import InputError
from wringerx.native import ffi, lib
from wringerx.records import dataclass
from wringerx.spelling import did_you_mean, listing
from wringerx.supply.levels import levels_of
from wringerx.supply.spec import Recorded, Supply, Wave
from wringerx.supply.waves import WaveTrace

PINS_IN_PORT = 32
_MEASURES = {
    "V": lib.WX_FEED_VOLTS,
    "A": lib.WX_FEED_AMPERES,
    "W": lib.WX_FEED_WATTS,
    "IV": lib.WX_FEED_CURVES,
}
_ENDINGS = {"stop": lib.WX_FEED_STOPS, "repeat": lib.WX_FEED_REPEATS, "hold": lib.WX_FEED_HOLDS}


@dataclass(frozen=True)
class Patience:
    """The limits of a run whose cycles are not limited, since most of them may be sleep."""

    awake_cycles: int = 100_000_000
    powered_seconds: float = 3600


class Feeder:
    """C calls it for the samples. An error cannot pass through C, and so is kept."""

    def __init__(self, supply: Supply) -> None:
        feed = supply.feed or Wave("constant", "A", 0)
        if isinstance(feed, Recorded):
            from wringerx.supply.traces import open_trace

            self.trace = open_trace(feed.path, dict(feed.options), supply.capacitor is not None)
        else:
            self.trace = WaveTrace(feed)
        weakref.finalize(self, self.trace.close)
        self.ending = _ENDINGS[feed.end if isinstance(feed, Recorded) else "repeat"]
        self.is_linear = (
            self.trace.measure == "V" if isinstance(feed, Recorded) else feed.shape != "square"
        )
        self.error: BaseException | None = None
        self.handle = ffi.new_handle(weakref.ref(self))
        self._held: list[object] = [None, None]

    def fetch(self, index: int, native: Any) -> None:
        block = self.trace.block(index)
        if block is None:
            if not index:
                raise InputError("the supply's trace has no samples")
            native.count = 0
            return
        seconds, values = (ffi.from_buffer("double[]", v) for v in (block.seconds, block.values))
        is_curves = self.trace.measure == "IV"
        if not (0 < len(seconds) * max(2 * block.points, 1) == len(values)) or (
            is_curves != bool(block.points)
        ):
            raise ValueError(f"block {index} of a trace has the wrong number of values")
        self._held[index % 2] = seconds, values
        native[0] = seconds, values, len(seconds), block.points


def _keep_error(_: object, error: BaseException, traceback: Any) -> None:
    if traceback:
        ffi.from_handle(traceback.tb_frame.f_locals["context"])().error = error


@ffi.def_extern(error=False, onerror=_keep_error)  # type: ignore[untyped-decorator]
def wx_host_fetch(context: Any, index: int, native: Any) -> bool:
    feeder = ffi.from_handle(context)()
    if feeder is None or feeder.error:
        return False
    feeder.fetch(index, native)
    return True


def native_supply(supply: Supply, chip: Chip, feeder: Feeder, patience: Patience | None) -> Any:
    levels, capacitor = levels_of(supply, chip), supply.capacitor
    _check_channels(supply, chip)
    monitors = [
        (_pin(one.pin, chip), round(one.falling * 1e6), round(one.rising * 1e6), one.is_warning)
        for one in supply.monitors
    ]
    config = {
        "fetch": lib.wx_host_fetch,
        "context": feeder.handle,
        "measure": _MEASURES[feeder.trace.measure],
        "ending": feeder.ending,
        "is_linear": feeder.is_linear,
        "on_volts": levels.on,
        "off_volts": levels.off,
        "max_volts": levels.most,
        "start_volts": levels.start,
        "most_ns": round((supply.seconds or 0) * 1e9),
        "most_powered_ns": round(patience.powered_seconds * 1e9) if patience else 0,
        "most_awake_cycles": patience.awake_cycles if patience else 0,
        "dividers": [(one.channel, 1 / one.divisor) for one in supply.dividers],
        "divider_count": len(supply.dividers),
        "monitors": monitors,
        "monitor_count": len(monitors),
        "hash": int.from_bytes(hashlib.sha256(ascii(supply).encode()).digest()[:8]),
    }
    if capacitor:
        config |= {
            "is_burst": capacitor.harvester is None,
            "hold_volts": capacitor.hold_volts or 0,
            "farads": capacitor.farads,
            "leak_amperes": capacitor.leak_amperes,
            "leak_siemens": 1 / capacitor.leak_ohms if capacitor.leak_ohms else 0,
        }
    return ffi.new("wx_sim_supply *", config)


def _pin(name: str, chip: Chip) -> int:
    pins = {
        pin.upper(): index * PINS_IN_PORT + bit
        for index, port in enumerate(chip.peripherals)
        for bit, pin in enumerate(port.pins)
    }
    if name.upper() not in pins:
        otherwise = f"it has {listing(pins)}" if pins else "`answer` can give `(voltage)` to it"
        raise InputError(
            f"--supply: {chip.name} has no pin `{name}`", did_you_mean(name, pins) or otherwise
        )
    return pins[name.upper()]


def _check_channels(supply: Supply, chip: Chip) -> None:
    for divider in supply.dividers:
        if not any(peripheral_model(one.model).is_analog for one in chip.peripherals):
            raise InputError(
                f"--supply: {chip.name} has no converter that is modelled",
                "`answer` can give `(voltage)` to its registers",
            )
        if divider.channel >= lib.WX_SIM_ANALOG_CHANNELS:
            raise InputError(f"--supply: the last channel is {lib.WX_SIM_ANALOG_CHANNELS - 1}")
