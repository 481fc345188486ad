"""Builds firmware for tests, and finds the programs that serve as oracles."""

import shutil
import subprocess
from pathlib import Path

import pytest

from examples.build import build_image
from tests.cortex_m.build import build_cortex_m_image

_INPUTS = (".c", ".cpp", ".h", ".inc", ".S", ".ld", ".o", ".a")
_images: dict[tuple, bytes] = {}


def build_msp430(folder: Path, sources: dict[str, str] | str, *flags: str, name="app") -> Path:
    """Writes `sources` (by file name; a string is `NAME.c`) to `folder` and builds `NAME.elf`.

    Files that end in `.c` or `.S` are compiled, with `-Os -g` unless `flags` say otherwise. The
    macro `NV` puts a variable in FRAM. The start-up code calls `main`, and spins if that returns.
    """
    units = _write_sources(folder, sources, name)
    return _build_once(build_image, folder, name, units, ("-include", "nv.h", *flags))


def build_cortex_m(
    folder: Path, sources: dict[str, str] | str, *flags: str, core="cortex-m4", name="app"
) -> Path:
    """As `build_msp430`, with flash at 0 and 64 KiB of RAM at 0x20000000, and no `NV`.

    A function named as in CMSIS (`SysTick_Handler`), or `IRQ0_Handler` to `IRQ7_Handler`, handles
    that exception. The M4 uses its FPU, which the start-up code turns on.
    """
    units = _write_sources(folder, sources, name)
    return _build_once(build_cortex_m_image, folder, name, units, flags, core)


def _build_once(build, folder: Path, name: str, units: list[str], *choices) -> Path:
    """These images hold no absolute path, so the same files give the same one in any folder."""
    inputs = (path for path in sorted(folder.rglob("*")) if path.suffix in _INPUTS)
    files = tuple((path.relative_to(folder), path.read_bytes()) for path in inputs)
    key, output = (build, tuple(units), choices, files), folder / f"{name}.elf"
    if key in _images:
        output.write_bytes(_images[key])
    else:
        build(folder, units, *choices, output)
        _images[key] = output.read_bytes()
    return output


def _write_sources(folder: Path, sources: dict[str, str] | str, name: str) -> list[str]:
    if isinstance(sources, str):
        sources = {f"{name}.c": sources}
    for file, text in sources.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text, encoding="utf-8")
    return [file for file in sources if file.endswith((".c", ".S"))]


def require(program: str) -> str:
    """The path of an oracle. Without it the test skips, or fails where oracles are required."""
    path = shutil.which(program)
    if path is None:
        pytest.skip(f"`{program}` is not installed")
    return path


def build_avr(
    folder: Path, sources: dict[str, str] | str, *flags: str, name="app", chip="atmega328p"
) -> Path:
    """As `build_msp430`, with avr-gcc and avr-libc. `NV` is RAM that start-up leaves alone."""
    if isinstance(sources, str):
        sources = {f"{name}.c": sources}
    for file, text in sources.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text, encoding="utf-8")
    units = [file for file in sources if file.endswith((".c", ".S"))]
    usual = [f"-mmcu={chip}", "-Os", "-gdwarf-4", '-DNV=__attribute__((section(".noinit")))']
    command = [require("avr-gcc"), *usual, *units, *flags, "-o", f"{name}.elf"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / f"{name}.elf"
