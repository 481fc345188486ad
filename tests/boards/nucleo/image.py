"""Builds the probe's image, as a user does."""

import fcntl
import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


@functools.cache
def probe_image() -> Path:
    unwanted = ("MAKEFLAGS", "MFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    with (ROOT / "Makefile").open() as lock:  # Tests may run in several processes.
        fcntl.flock(lock, fcntl.LOCK_EX)
        make = ["make", "--silent", "probe"]
        subprocess.run(make, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)
    return ROOT / "build/probe/nucleo_f4.elf"
