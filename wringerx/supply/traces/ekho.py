"""Ekho's I-V surfaces: a file of curves, each of 65 currents at even steps of voltage."""

import math
import struct
from array import array
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from wringerx.errors import InputError
from wringerx.supply.recorded import Block, Measure
from wringerx.supply.traces.samples import LARGEST, sample_period
from wringerx.userfiles import cannot_read

_POINTS = 65
_CURVES_IN_BLOCK = 256
_CURVES_THAT_TELL = 100  # which layout it is, where the size fits two
_USUAL_PERIOD = 0.055


@dataclass(frozen=True)
class _Layout:
    """The file has no header, and Ekho's recorders have written three kinds."""

    time_size: int
    current_size: int
    step_volts: float

    @property
    def size(self) -> int:
        return self.time_size + _POINTS * self.current_size

    def times(self, data: bytes) -> list[float]:
        return [struct.unpack_from("<d", data, at)[0] for at in range(0, len(data), self.size)]

    def currents(self, curve: bytes) -> list[float]:
        data = curve[self.time_size :]
        if self.current_size == 8:
            return list(struct.unpack(f"<{_POINTS}d", data))
        return [_long_double(*parts) for parts in struct.iter_unpack("<QH6x", data)]


_LAYOUTS = (
    _Layout(8, 16, 10.8 / _POINTS),
    _Layout(8, 8, 0.12085189123076923),
    _Layout(0, 8, 0.12085189123076923),
)


def _long_double(mantissa: int, top: int) -> float:
    """The 80 bits of x86."""
    exponent = (top & 0x7FFF) - 16383
    size = math.ldexp(mantissa, exponent - 63) if exponent < 1023 else math.inf
    return -size if top & 0x8000 else size


class EkhoTrace:
    measure: Measure = "IV"

    def __init__(self, path: Path, rate: str | None, is_harvest: bool) -> None:
        if not is_harvest:
            raise InputError(
                f"{path} holds a harvester's I-V curves, and not a voltage",
                "let it feed a capacitor, as in 47uF,in=trace:FILE",
            )
        self._path = path
        self._layout = self._find_layout()
        self._is_timed = bool(self._layout.time_size) and rate is None
        self._period = _USUAL_PERIOD if rate is None else sample_period(rate)
        self._origin = self._layout.times(self._read(0, self._layout.size))[0]

    def _read(self, offset: int, size: int) -> bytes:
        try:
            with self._path.open("rb") as stream:
                stream.seek(offset)
                return stream.read(size)
        except OSError as error:
            raise cannot_read(self._path, error) from None

    def _find_layout(self) -> _Layout:
        size = self._path.stat().st_size
        fitting = [layout for layout in _LAYOUTS if size % layout.size == 0]
        if not fitting:
            raise InputError(
                f"{self._path} is cut short, or is not an Ekho surface",
                f"its {size:,} bytes are no whole number of curves of 520, 528 or 1,048 bytes",
            )
        for layout in fitting[:-1]:
            times = layout.times(self._read(0, _CURVES_THAT_TELL * layout.size))
            if all(earlier < later for earlier, later in pairwise(times)):
                return layout
        return fitting[-1]

    def block(self, index: int) -> Block | None:
        layout, first = self._layout, index * _CURVES_IN_BLOCK
        data = self._read(first * layout.size, _CURVES_IN_BLOCK * layout.size)
        count = len(data) // layout.size
        if not count:
            return None
        volts = [point * layout.step_volts for point in range(_POINTS)]
        values = array("d")
        for n in range(count):
            currents = layout.currents(data[n * layout.size : (n + 1) * layout.size])
            for current in currents:
                if not abs(current) <= LARGEST:
                    raise self._error(first + n, f"has a current of {current:g} A")
            # A curve is a polynomial's fit, which goes below 0 past the open-circuit voltage.
            values.extend(volts + [max(current, 0.0) for current in currents])
        return Block(array("d", self._seconds(first, count, data)), values, _POINTS)

    def _seconds(self, first: int, count: int, data: bytes) -> list[float]:
        if not self._is_timed:
            return [(first + n) * self._period for n in range(count)]
        layout = self._layout
        before = self._read(max(first - 1, 0) * layout.size, layout.size)
        times = layout.times(before + data[: count * layout.size])
        for n, (earlier, later) in enumerate(pairwise(times)):
            if not earlier <= later < math.inf:
                raise self._error(first + n, f"is at {later:g} s, but follows one at {earlier:g} s")
        return [time - self._origin for time in times[1:]]

    def _error(self, curve: int, text: str) -> InputError:
        return InputError(f"{self._path}: curve {curve + 1:,} {text}")

    def close(self) -> None:
        pass
