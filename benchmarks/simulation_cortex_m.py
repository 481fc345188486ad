"""Instructions a second on Cortex-M under a watch, beside Unicorn's with an instruction limit."""

import time
from pathlib import Path

import unicorn
from unicorn import arm_const

from benchmarks.figures import Figure
from benchmarks.workloads import run_script
from tests.cortex_m.build import build_cortex_m_image
from wringerx.analysis import Code

LEAST_RATIO = 2
_SOURCES = Path(__file__).resolve().parent / "workload"
_SCRIPT = """
(define writes 0)
(on (write batches) (set! writes (+ writes 1)))
(on finish (output writes checksum))
"""


def measure(folder: Path, repeats: int = 3, batches: int = 20) -> list[Figure]:
    return [_measure(core, folder, repeats, batches) for core in ("cortex-m0plus", "cortex-m3")]


def _measure(core: str, folder: Path, repeats: int, batches: int) -> Figure:
    elf = folder / f"sorting-{core}.elf"
    build_cortex_m_image(_SOURCES, ["sorting.c"], [f"-DBATCHES={batches}"], core, elf)
    ours, theirs = [], []
    for _ in range(repeats):  # in turns, so that a busy machine slows both alike
        run = run_script(elf, _SCRIPT, until="done", max_cycles="1e10")
        seconds, checksum = _run_unicorn(run.session.code, 2 * run.outcome.instructions)
        if checksum != run.outcome.outputs[1]:
            raise RuntimeError("the simulators disagree on the workload's checksum")
        ours.append(run.seconds)
        theirs.append(seconds)
    millions, ratio = run.outcome.instructions / 1e6, min(theirs) / min(ours)
    return Figure(
        f"{core} with a watch armed",
        f"{millions / min(ours):.0f} MIPS, {ratio:.1f} times",
        f"Unicorn: {millions / min(theirs):.0f} MIPS",
        f"{LEAST_RATIO} times or more",
        ratio >= LEAST_RATIO,
    )


def unicorn_at_reset(code: Code) -> unicorn.Uc:
    peer = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    for region in code.chip.regions:
        if region.kind != "peripheral":
            peer.mem_map(region.start, region.size)
    for section in code.firmware.sections:
        if section.data:
            peer.mem_write(section.load_address, section.data)
    sp = int.from_bytes(peer.mem_read(code.chip.vector_table, 4), "little")
    peer.reg_write(arm_const.UC_ARM_REG_SP, sp)
    return peer


def _run_unicorn(code: Code, limit: int) -> tuple[float, int]:
    """Its CPU time from reset to `done`, with no watch, and the checksum."""
    peer = unicorn_at_reset(code)
    done, checksum = (code.firmware.lookup(name).address for name in ("done", "checksum"))
    start = time.process_time()
    peer.emu_start(code.firmware.entry | 1, done, count=limit)
    return time.process_time() - start, int.from_bytes(peer.mem_read(checksum, 2), "little")
