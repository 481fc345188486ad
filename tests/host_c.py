"""Builds C for this machine into libraries, which all of the tests' processes share."""

import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_BUILT = ROOT / "build" / "tests"
_FLAGS = ("-std=c11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", f"-I{ROOT}")
_SANITIZERS = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def shared_library(name: str, sources: list[Path], *flags: str) -> Path:
    """It has the sanitizers if this process has. Any change of a source or a header renews it."""
    is_sanitized = "libasan" in os.environ.get("LD_PRELOAD", "")
    command = ["cc", *_FLAGS, *flags, *_SANITIZERS * is_sanitized, *map(str, sorted(sources))]
    folders = (ROOT / folder for folder in ("probe_fw", "wringerx/native", "tests"))
    headers = (path for one in folders for end in ("h", "def") for path in one.rglob(f"*.{end}"))
    digest = hashlib.sha256(" ".join(command).encode())
    for path in sorted({*sources, *headers}):
        digest.update(path.read_bytes())
    output = _BUILT / f"{name}-{digest.hexdigest()[:16]}.so"
    _BUILT.mkdir(parents=True, exist_ok=True)
    with (_BUILT / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            unfinished = _BUILT / f"{name}.part"
            subprocess.run([*command, "-o", unfinished], check=True)
            unfinished.rename(output)
    return output
