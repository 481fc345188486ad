"""Recorded traces, which stream in blocks so that a long one takes little memory."""

from array import array
from typing import Literal, Protocol

from wringerx.records import dataclass

# Volts at the device, harvested amperes or watts, or a harvester's I-V curves.
Measure = Literal["V", "A", "W", "IV"]

# The keys of `--supply` that go to `open_trace`, as they were written.
TRACE_OPTIONS = ("column", "unit", "time", "time-unit", "rate", "decimal", "format")


@dataclass(frozen=True)
class Block:
    """One or more samples, as contiguous doubles: `array("d")`, or a memoryview of format `d`.

    `seconds` count from the trace's first sample, and never fall, within a block or from one to the
    next. `values` has one finite number for each sample, with no prefix. For "IV" it has
    `2 * points` for each: the curve's volts, rising, and then the amperes at each of those. The
    current is linear between two points, that of the first below them, and 0 above the last.
    """

    seconds: "array[float] | memoryview"
    values: "array[float] | memoryview"
    points: int = 0


class Trace(Protocol):
    """Volts are joined by straight lines. Any other sample holds until the next one's time.

    The trace ends at the time of its last sample. `Recorded.end` says what happens then.
    """

    @property
    def measure(self) -> Measure: ...

    def block(self, index: int) -> Block | None:
        """None past the last. An InputError, with the file and the line, ends the run.

        Blocks are first asked for in order from 0. Any earlier one may be asked for again, when the
        trace repeats or the run goes back in time, and must then be the same. Two are kept at once.
        """
        ...

    def close(self) -> None: ...
