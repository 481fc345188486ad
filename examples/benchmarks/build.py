"""Builds each benchmark on each runtime: `python -m examples.benchmarks.build [FOLDER]`."""

import functools
import sys
from pathlib import Path

from examples.build import EXAMPLES, WARNINGS, BuildError, build_image

HERE = EXAMPLES / "benchmarks"
# The source of each, which is a chain of tasks as `../tasks/kernel.h` describes.
BENCHMARKS = {
    "bitcount": "bitcount.c",
    "blowfish": "blowfish.c",
    "cem": "cem.c",
    "crc": "crc.c",
    "cuckoo": "../tasks/cuckoo.c",
    "rsa": "rsa.c",
}
RUNTIMES = ("plain", "checkpoints", "tasks", "just_in_time")
BLOWFISH_SUBKEYS = 18 + 4 * 256


def script_for(runtime: str) -> Path:
    return HERE / f"{runtime}.scm"


def build_benchmark(benchmark: str, runtime: str, folder: Path, *extra_flags: str) -> Path:
    """Writes `BENCHMARK-RUNTIME.elf` to `folder`. With `-UFIXED` the runtime has its defect."""
    source = BENCHMARKS[benchmark]
    sources = {
        "plain": ["plain.c"],
        "checkpoints": ["checkpoints.c", "../checkpoints/checkpoint.c"],
        "tasks": [source, "../tasks/kernel.c"],
        "just_in_time": [
            "just_in_time.c",
            "../just_in_time/hibernate.c",
            "../just_in_time/context.S",
        ],
    }[runtime]
    folders = ("-I../tasks", "-I../checkpoints", "-I../just_in_time")
    flags = [*WARNINGS, "-DFIXED", *folders, f'-DBENCHMARK="{source}"']
    if benchmark == "blowfish":
        flags.append("-DPI_WORDS=" + ",".join(map(hex, pi_words(BLOWFISH_SUBKEYS))))
    output = folder / f"{benchmark}-{runtime}.elf"
    build_image(HERE, sources, [*flags, *extra_flags], output)
    return output


@functools.cache
def pi_words(count: int) -> list[int]:
    """The fraction of pi in 32-bit words, by Machin's formula."""
    bits = 32 * (count + 1)  # the extra word absorbs the rounding

    def arctan_of_inverse(x: int) -> int:
        total, power, divisor = 0, (1 << bits) // x, 1
        while power:
            total += power // divisor if divisor % 4 == 1 else -(power // divisor)
            power, divisor = power // (x * x), divisor + 2
        return total

    pi = 16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)
    return [pi >> (bits - 32 * (word + 1)) & 0xFFFFFFFF for word in range(count)]


if __name__ == "__main__":
    destination = Path(sys.argv[1] if len(sys.argv) > 1 else "build/benchmarks")
    try:
        destination.mkdir(parents=True, exist_ok=True)
        for name in BENCHMARKS:
            for runtime in RUNTIMES:
                print(build_benchmark(name, runtime, destination))
    except (BuildError, OSError) as error:
        raise SystemExit(str(error)) from None
