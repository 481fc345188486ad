"""Peak memory and speed of reading a long recorded trace."""

import json
import math
import sys
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.memory import run_for_peak

MOST_BYTES = 200_000_000
_MILLIVOLTS = [1800 + n * 37 % 1500 for n in range(10_000)]  # repeated all along the trace
_READER = """
import json, sys, time
from pathlib import Path
from wringerx.supply.traces import open_trace

trace, index, samples, volts = open_trace(Path(sys.argv[1]), {}, False), 0, 0, 0.0
seconds, start = 0.0, time.process_time()
while block := trace.block(index):
    seconds += time.process_time() - start
    index, samples, volts = index + 1, samples + len(block.values), volts + sum(block.values)
    start = time.process_time()
print(json.dumps([samples, volts, seconds]))
"""


def measure(folder: Path, size: int = 1_000_000_000) -> list[Figure]:
    figures = []
    for name, file, write in (("CSV", "long.csv", _csv), ("Shepherd", "long.h5", _shepherd)):
        path = folder / file
        repeats = write(path, size)
        output, peak = run_for_peak([sys.executable, "-c", _READER, str(path)])
        path.unlink()
        samples, volts, seconds = json.loads(output)
        if not math.isclose(volts, repeats * sum(_MILLIVOLTS) / 1000, rel_tol=1e-9):
            raise RuntimeError(f"the {name} trace was misread")
        figures.append(
            Figure(
                f"peak memory, {size / 1e9:g} GB of {name}",
                f"{peak / 1e6:.0f} MB, at {samples / seconds / 1e6:.1f} million samples/s",
                "",
                f"under {MOST_BYTES // 10**6} MB",
                peak < MOST_BYTES,
            )
        )
    return figures


def _csv(path: Path, size: int) -> int:
    """One repeat takes a second."""
    rows = "".join(
        f"@,{n:04};{level // 1000},{level % 1000:03};{n % 97},25\r\n"
        for n, level in enumerate(_MILLIVOLTS)
    ).encode()
    repeats = 0
    with path.open("wb") as stream:
        stream.write(b"Time (s);Voltage (V);Current (mA)\r\n")
        while stream.tell() < size:
            stream.write(rows.replace(b"@", str(repeats).encode()))
            repeats += 1
    return repeats


def _shepherd(path: Path, size: int) -> int:
    import h5py
    import numpy

    length = len(_MILLIVOLTS)
    repeats = size // (16 * length)
    levels, steps = numpy.array(_MILLIVOLTS, "u4"), numpy.arange(length, dtype="u8")
    with h5py.File(path, "w") as file:
        time, voltage, current = (
            file.create_dataset(
                f"data/{name}", (repeats * length,), kind, chunks=(length,), compression="lzf"
            )
            for name, kind in (("time", "u8"), ("voltage", "u4"), ("current", "u4"))
        )
        voltage.attrs["gain"], current.attrs["gain"] = 1e-3, 1e-6
        for start in range(0, repeats * length, length):
            span = slice(start, start + length)
            time[span], voltage[span], current[span] = (start + steps) * 10_000, levels, levels
    return repeats
