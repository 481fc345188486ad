"""Faults a second in a campaign, beside a Unicorn loop; then two cores, and memory at ten
million."""

import json
import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import unicorn_faults
from benchmarks.figures import Figure
from benchmarks.memory import MIB, run_for_peak
from benchmarks.workloads import caching_bytecode, run_script, write_script
from tests.cortex_m.build import build_cortex_m_image

LEAST_FOR_BUFFER, LEAST_FOR_VARIABLES, LEAST_FOR_REGISTERS = 300, 1000, 3
LEAST_FOR_TWO_CORES = 1.8
MOST_MEMORY = 500e6
_SOURCES = Path(__file__).resolve().parent / "workload"
_SCRIPT = "(on finish (output checksum))"
_VARIABLES = ["items", "checksum", "batches"]
_BUFFER = 'variables = ["items"]'
_AGREEMENT = 0.08  # between the shares of right results


@dataclass(frozen=True)
class _Campaign:
    """The whole command: start-up, the store and the summary are paid for."""

    document: dict[str, Any]
    cpu_seconds: float
    wall_seconds: float


def measure(
    folder: Path,
    items: int = 152,
    samples: int = 100_000,
    peer_faults: int = 3000,
    many: int = 10_000_000,
    repeats: int = 3,
) -> list[Figure]:
    elf = _build(folder, items)
    golden = run_script(elf, _SCRIPT, until="done")
    code, instructions = golden.session.code, golden.outcome.instructions
    variables = {name: code.firmware.lookup(name) for name in _VARIABLES}
    bytes_of = {
        name: range(one.address, one.address + one.type.size) for name, one in variables.items()
    }
    data = [address for span in bytes_of.values() for address in span]
    if len(data) != sum(section.size for section in code.firmware.sections if section.writable):
        raise RuntimeError("the variables are not all of the program's data")

    def beside_unicorn(name: str, ours: _Campaign, flip: unicorn_faults.Flip, least: int) -> Figure:
        peer_rate, results = unicorn_faults.inject(code, instructions, flip, peer_faults)
        faults, outcomes = ours.document["faults"], ours.document["outcomes"]
        right = (outcomes["diverged"] + outcomes["not-manifested"]) / faults
        if (
            abs(right - results[golden.outcome.outputs[0]] / peer_faults)
            > _AGREEMENT + 2 / peer_faults**0.5
        ):
            raise RuntimeError(f"Unicorn disagrees on how many {name} do harm")
        rate = faults / ours.cpu_seconds
        measured = (
            f"{rate:,.0f}/s, {rate / peer_rate:,.1f} times; {faults:,} in "
            f"{ours.document['experiments']:,} experiments"
        )
        return Figure(
            f"{name}, {instructions:,} instructions",
            measured,
            f"Unicorn: {peer_rate:,.0f}/s",
            f"{least} times or more",
            rate >= least * peer_rate,
        )

    _run(elf, f"{_BUFFER}\nsamples = 1", jobs=1)  # fills the cache of bytecode
    whole = _run(elf, _BUFFER, jobs=1)
    figures = [
        beside_unicorn(
            "flips in a buffer",
            whole,
            unicorn_faults.flip_in(bytes_of["items"]),
            LEAST_FOR_BUFFER,
        ),
        beside_unicorn(
            "flips in all variables",
            _run(elf, f"variables = {json.dumps(_VARIABLES)}", jobs=1),
            unicorn_faults.flip_in(data),
            LEAST_FOR_VARIABLES,
        ),
    ]
    sampled = _run(elf, f'areas = ["registers"]\nsamples = {samples}', jobs=1)
    figures.append(
        beside_unicorn(
            "flips in registers", sampled, unicorn_faults.flip_register, LEAST_FOR_REGISTERS
        )
    )
    alone = both = float("inf")
    for turn in range(repeats):
        alone = min(alone, (_run(elf, _BUFFER, jobs=1) if turn else whole).wall_seconds)
        both = min(both, _run(elf, _BUFFER, jobs=2).wall_seconds)
    gain = alone / both
    output, peak = run_for_peak(_command(elf, f'areas = ["ram"]\nsamples = {many}', jobs=2))
    if json.loads(output)["faults"] != many:
        raise RuntimeError("the large campaign has another size than was asked for")
    return [
        *figures,
        Figure(
            "the buffer on two cores",
            f"{both:.1f} s, {gain:.2f} times",
            f"one core: {alone:.1f} s",
            f"{LEAST_FOR_TWO_CORES} times or more",
            gain >= LEAST_FOR_TWO_CORES,
        ),
        Figure(
            f"peak memory, {many:,} rows",
            f"{peak / MIB:.0f} MiB",
            "",
            f"under {MOST_MEMORY / 1e6:.0f} MB",
            peak < MOST_MEMORY,
        ),
    ]


def _build(folder: Path, items: int) -> Path:
    elf = folder / f"sorting-{items}.elf"
    flags = [f"-DITEMS={items}", "-DBATCHES=1", "-DROUNDS_IN_BATCH=1"]
    build_cortex_m_image(_SOURCES, ["sorting.c"], flags, "cortex-m0plus", elf)
    return elf


def _command(elf: Path, table: str, jobs: int) -> list[str]:
    path = elf.with_suffix(".toml")
    script = write_script(elf, _SCRIPT).name
    path.write_text(
        f'firmware = "{elf.name}"\nscripts = ["{script}"]\nuntil = "done"\n[[faults]]\nmodel = '
        f'"bit-flip"\n{table}\n'
    )
    return [
        sys.executable,
        "-m",
        "wringerx",
        "campaign",
        "run",
        str(path),
        "--json",
        "--restart",
        "--jobs",
        str(jobs),
    ]


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _keep_to_cores(count: int) -> None:
    """Or a run with one job would write its store on a second core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-count:])


def _run(elf: Path, table: str, jobs: int) -> _Campaign:
    command, cpu, wall = _command(elf, table, jobs), _cpu_of_children(), time.monotonic()
    output = subprocess.run(
        command,
        capture_output=True,
        check=True,
        env=caching_bytecode(elf.parent),
        preexec_fn=lambda: _keep_to_cores(jobs),
    ).stdout
    return _Campaign(json.loads(output), _cpu_of_children() - cpu, time.monotonic() - wall)
