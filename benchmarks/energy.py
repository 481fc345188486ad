"""What a virtual capacitor costs: on a busy device, and over an hour of a sleeping one."""

from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.workloads import build, run_script

MOST_SLOWING = 4 / 3
MOST_SECONDS_FOR_AN_HOUR = 10
_CAPACITORS = {
    "steady harvest": "47uF,in=200uW,leak=10M",
    "varying harvest": "47uF,in=triangle:400uW,period=1s,leak=10M",
    "short bursts": "1uF,in=100uW",
}
_DAYLIGHT = "4.7uF,in=triangle:4uW,period=1min,leak=10M"
_SAMPLES_IN_SECOND = 10


def measure(
    folder: Path, repeats: int = 5, cycles: int = 200_000_000, seconds: int = 3600
) -> list[Figure]:
    busy = [_busy(folder, repeats, cycles, case) for case in _CAPACITORS]
    return [*busy, _sleeping(folder, repeats, seconds)]


def _busy(folder: Path, repeats: int, cycles: int, case: str) -> Figure:
    elf = build("sorting", folder, "-DBATCHES=60000")
    steady, supplied = [], []
    for _ in range(repeats):  # in turns, so that a busy machine slows both alike
        steady.append(run_script(elf, "", max_cycles=str(cycles)).seconds)
        run = run_script(elf, "", max_cycles=str(cycles), supply=_CAPACITORS[case])
        supplied.append(run.seconds)
    if run.outcome.cycles < cycles or run.outcome.boots < 2:
        raise RuntimeError("the capacitor has cut the run short, or has never failed")
    ratio = min(supplied) / min(steady)
    return Figure(
        f"simulation on a capacitor, {case}",
        f"{ratio:.2f} times as long, with {run.outcome.boots - 1:,} failures",
        f"no supply: {min(steady):.2f} s",
        f"{MOST_SLOWING:.2f} times or less",
        ratio <= MOST_SLOWING,
    )


def _sleeping(folder: Path, repeats: int, seconds: int) -> Figure:
    elf, script = build("sensor", folder), "(on power-fail (output samples))"
    runs = [run_script(elf, script, supply=f"{_DAYLIGHT},for={seconds}s") for _ in range(repeats)]
    best = min(runs, key=lambda run: run.seconds)
    energy = best.outcome.energy
    assert energy
    samples = best.outcome.outputs[-1]
    if not isinstance(samples, int) or samples < energy.powered_seconds * _SAMPLES_IN_SECOND / 2:
        raise RuntimeError("the sensor has not woken as it should")
    return Figure(
        f"{seconds:,} s of a sleeping sensor",
        f"{best.seconds:.2f} s, with {samples:,} samples and {energy.brownouts:,} failures",
        "",
        f"an hour in under {MOST_SECONDS_FOR_AN_HOUR} s",
        best.seconds * 3600 / seconds < MOST_SECONDS_FOR_AN_HOUR,
    )
