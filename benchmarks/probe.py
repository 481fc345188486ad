"""Our probe's size, and its costs on each wire. The image runs on our Cortex-M4, in its time."""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.workloads import build
from tests.boards.nucleo.devices import Device
from tests.boards.nucleo.image import probe_image
from tests.boards.nucleo.rig import MILLISECOND, Nucleo
from tests.boards.nucleo.stack import stack_bound
from tests.toolchain import build_cortex_m
from wringerx.firmware import Firmware

MOST_FLASH, MOST_RAM = 64 << 10, 48 << 10
DIPS_REATTACH_MS = 175  # on an MSP430
_TICKS = Path(__file__).resolve().parent / "workload" / "ticks.c"
_SCRIPTS = {
    "a breakpoint": "(define sum 0) (on (call tick) (set! sum (+ sum level)))",
    "a watchpoint": "(define sum 0) (on (write level) (set! sum (+ sum level)))",
    "a logged call": "(import (wringerx triage)) (log-calls tick)",
}


def measure(
    folder: Path, triggers: int = 100, failures: int = 20, step: int = 1000
) -> list[Figure]:
    """It looks at the board each `step` nanoseconds."""
    arm = build_cortex_m(folder, _TICKS.read_text(encoding="utf-8"), name="ticks-arm")
    devices = {
        "SWD": Device(arm, "cortex-m4"),
        "Spy-Bi-Wire": Device(build("ticks", folder), "msp430fr5969"),
    }
    costs = (_costs(wire, device, triggers, failures, step) for wire, device in devices.items())
    return [*(figure for figures in costs for figure in figures), *_sizes()]


def _costs(wire: str, device: Device, triggers: int, failures: int, step: int) -> Iterator[Figure]:
    level = Firmware.load(device.elf).lookup("level").address

    def ticks(board: Nucleo) -> int:
        return int.from_bytes(board.peek(level, 2), "little")

    for name, script in _SCRIPTS.items():
        clocks, ms = _each(device, script, ticks, triggers, step)
        yield Figure(
            f"{name} over {wire}",
            f"{clocks:,.0f} clocks, {ms:.2f} ms",
            "",
            "",
            None,
        )
    script = "(on (call tick) (power-fail!))"
    clocks, ms = _each(device, script, lambda board: board.view.power_cuts, failures, step)
    yield Figure(
        f"a power failure and reattaching over {wire}",
        f"{clocks:,.0f} clocks, {ms:.1f} ms",
        f"DIPS+: {DIPS_REATTACH_MS} ms",
        "less",
        ms < DIPS_REATTACH_MS,
    )


def _each(
    device: Device, script: str, count: Callable[[Nucleo], int], times: int, step: int
) -> tuple[float, float]:
    """Clocks and milliseconds for each step of `count`. The host's own timing has no part in it."""

    def moment(later: int) -> tuple[int, int]:
        goal = count(board) + later
        board.run_until(lambda: count(board) >= goal, step)
        return board.pins.clocks, board.view.now

    with device.wired() as board, device.running(board, script), board.paused():
        board.view.is_unplugged = True
        board.run(100 * MILLISECOND)  # past the first boot
        (clocks, start), (last_clocks, end) = moment(1), moment(times)
        board.view.is_unplugged = False
    return (last_clocks - clocks) / times, (end - start) / times / MILLISECOND


def _sizes() -> Iterator[Figure]:
    image = probe_image()
    sizes = {section.name: section.size for section in Firmware.load(image).sections}
    flash = image.with_suffix(".bin").stat().st_size
    stack, arena, variables = sizes[".stack"], sizes[".arena"], sizes[".data"] + sizes[".bss"]
    yield Figure("the probe's flash", f"{flash:,} bytes", "", "64 KiB", flash <= MOST_FLASH)
    yield Figure(
        "the probe's RAM",
        f"{variables:,} of variables, {stack:,} of stack, {arena:,} of arena",
        f"the stack needs {(needed := stack_bound()):,} at most",
        "48 KiB",
        variables + stack + arena <= MOST_RAM and needed <= stack,
    )
