"""Builds a harness with clang's libFuzzer and sanitizers, and runs it. All lies in build/fuzz."""

import hashlib
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.native.devices import as_c
from tests.fuzz.native.targets import TARGETS

ROOT = Path(__file__).parents[3]
WORK = ROOT / "build" / "fuzz"
_HERE = Path(__file__).parent
_FOLDERS = ["probe_fw/core", "probe_fw/serial", "wringerx/native/sim"]
_PRODUCT = [
    *(path for folder in _FOLDERS for path in sorted((ROOT / folder).rglob("*.c"))),
    ROOT / "wringerx/native/network/compact.c",
]
_COMMON = ["-std=c11", "-fno-strict-aliasing", f"-I{ROOT}"]
_SANITIZED = ["-O1", "-gline-tables-only", "-fsanitize=address,undefined"]
# Following each comparison would halve the speed, and the inputs have few magic numbers.
_FUZZING = [
    "-fno-sanitize-recover=all",
    "-fsanitize=fuzzer-no-link",
    "-fno-sanitize-coverage=trace-cmp",
]
_FLAGS = {
    "sanitized": _SANITIZED + _FUZZING,
    "counting": ["-fprofile-instr-generate", "-fcoverage-mapping"],
}


def fuzz(name, seconds, seed):
    """False if it finds a fault, whose input is then in the target's folder."""
    target, folder = TARGETS[name], WORK / name
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for data in target.seeds():
        (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
    limits = [
        f"-max_total_time={max(seconds, 1)}",
        f"-max_len={target.longest_input}",
        "-timeout=20",
    ]
    output = [
        f"-artifact_prefix={folder}/",
        "-verbosity=0",
        "-print_funcs=0",
        "-print_final_stats=1",
    ]
    command = [build(name, "sanitized"), corpus, f"-seed={seed}", "-entropic=0", *limits, *output]
    return subprocess.run(command).returncode == 0


def report_coverage(name):
    """Of the inputs that the fuzzer has kept, by file."""
    program, folder = build(name, "counting"), WORK / name
    raw, merged = folder / "counts.profraw", folder / "counts.profdata"
    environment = os.environ | {"LLVM_PROFILE_FILE": str(raw)}
    command = [program, "-runs=0", folder / "corpus"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    subprocess.run(["llvm-profdata", "merge", raw, "-o", merged], check=True)
    subprocess.run(["llvm-cov", "report", program, f"-instr-profile={merged}"], check=True)


def build(name, kind):
    clang = [*shlex.split(os.environ.get("CLANG", "clang")), *_COMMON, *_FLAGS[kind]]
    devices, text = WORK / name / "devices.c", as_c(TARGETS[name].devices())
    devices.parent.mkdir(parents=True, exist_ok=True)
    if not devices.exists() or devices.read_text() != text:
        devices.write_text(text)

    def compiled(source):
        output = (WORK / kind / source.relative_to(ROOT)).with_suffix(".o")
        if not _is_fresh(output):
            output.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run([*clang, "-MMD", "-c", source, "-o", output], check=True)
        return output

    sources = [*(_HERE / file for file in TARGETS[name].sources), devices, *_PRODUCT]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compiled, sources))
    program = WORK / name / kind
    subprocess.run([*clang, "-fsanitize=fuzzer", *objects, "-o", program], check=True)
    return program


def _is_fresh(output):
    if not output.exists():
        return False
    _, *sources = shlex.split(output.with_suffix(".d").read_text().replace("\\\n", " "))
    made = output.stat().st_mtime
    return all(os.path.exists(path) and os.stat(path).st_mtime < made for path in sources)
