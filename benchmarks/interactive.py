"""How long the prompt takes to answer and to go back in a long run, and what its history needs."""

import json
import random
import sys
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.memory import MIB, run_for_peak
from benchmarks.workloads import build, write_script
from wringerx.debugging.debugger import Debugger
from wringerx.debugging.workspace import Workspace
from wringerx.session.session import Session, read_scripts

MOST_SECONDS_TO_ANSWER = 0.05
MOST_SECONDS_BACK = 0.2
MOST_HISTORY = 200_000_000
_STEPS_BACK = 20
_SCRIPT = """
(define recent (make-vector 64 #f))
(on (change level) (vector-set! recent (bitwise-and level 63) (list (old) (new) (cycles))))
"""
_INPUTS = (
    "level",
    "(+ level 1)",
    "(define (twice x) (* 2 x))",
    "(map twice (list level 2 3))",
    "(vector-ref recent 0)",
    '(invariant "in range" (< level 65536))',
)


def measure(folder: Path, instructions: int = 100_000_000) -> list[Figure]:
    script = write_script(build("ticks", folder), _SCRIPT)
    command = [sys.executable, "-m", __name__, str(script)]
    output, peak = run_for_peak([*command, str(instructions)])
    _, bare = run_for_peak([*command, str(_STEPS_BACK * 2)])
    forwards, back = json.loads(output)
    first, slowest = _answer(script)
    return [
        Figure(
            "an input at the prompt",
            f"{slowest * 1000:.0f} ms at worst",
            f"the first: {first * 1000:.0f} ms",
            f"under {MOST_SECONDS_TO_ANSWER * 1000:.0f} ms",
            slowest < MOST_SECONDS_TO_ANSWER,
        ),
        Figure(
            f"a step back in {instructions:,} instructions",
            f"{back:.3f} s at worst",
            f"running there: {forwards:.1f} s",
            f"under {MOST_SECONDS_BACK} s",
            back < MOST_SECONDS_BACK,
        ),
        Figure(
            "the history of that run",
            f"{(peak - bare) / MIB:.0f} MiB",
            f"the process without it: {bare / MIB:.0f} MiB",
            f"under {MOST_HISTORY // 10**6} MB",
            peak - bare < MOST_HISTORY,
        ),
    ]


def _debugger(script: Path) -> Debugger:
    flags = {"elf": script.with_suffix(".elf"), "fail_every": "5000..20000"}
    return Debugger(Session(*read_scripts([script], **flags)))


def _answer(script: Path, rounds: int = 5) -> tuple[float, float]:
    """The seconds of the first input, and of the slowest of all."""
    debugger, seconds = _debugger(script), []
    workspace = Workspace(debugger)
    for text in _INPUTS * rounds:
        debugger.step(1000)
        start = time.perf_counter()
        workspace.evaluate(text)
        seconds.append(time.perf_counter() - start)
    return seconds[0], max(seconds)


def _travel(script: Path, instructions: int) -> tuple[float, float]:
    """The seconds of the run, and of the slowest step back to places all along it."""
    debugger, start = _debugger(script), time.perf_counter()
    debugger.step(instructions)
    forwards, slowest = time.perf_counter() - start, 0.0
    places = [instructions - 1, *random.Random(0).sample(range(instructions - 1), _STEPS_BACK)]
    for place in sorted(places, reverse=True):
        start = time.perf_counter()
        stop = debugger.timeline.step_back(debugger.position.instructions - place)
        slowest = max(slowest, time.perf_counter() - start)
        if (stop.reason, stop.position.instructions) != ("step", place):
            raise RuntimeError(f"a step back to {place} ended with {stop}")
    return forwards, slowest


if __name__ == "__main__":
    print(json.dumps(_travel(Path(sys.argv[1]), int(sys.argv[2]))))
