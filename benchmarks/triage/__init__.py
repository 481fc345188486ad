"""How often `triage` tells injected hardware faults from software ones, and what its log costs."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.triage.rig import EVALUATION, FIRST_UNSEEN_SEED, KINDS, Rig
from benchmarks.triage.scores import ALONE, REPEATED, RETIMED, Score, verdicts_on
from wringerx.triaging.verdict import signs_in

DETECTED, CLASSIFIED, OVERHEAD = 0.9906, 0.9577, 0.0607  # by Park and Choi


def measure(
    folder: Path, programs: Sequence[str] = tuple(EVALUATION), each: int = 100, healthy: int = 100
) -> list[Figure]:
    """`each` is the number of faults of each kind in each program."""
    rigs, scores = [Rig(name, folder, healthy) for name in programs], defaultdict(Score)
    for rig in rigs:
        for kind in KINDS:
            for trial in rig.trials(kind, each):
                for view, verdict in verdicts_on(trial, rig.baseline):
                    scores[view].add(kind, verdict)
    for view in (ALONE, REPEATED, RETIMED):
        print(*scores[view].matrix(view), "", sep="\n")
    shares = (figure for view, score in scores.items() for figure in _shares(view, score))
    return [*shares, _false_signs(rigs, healthy), *_overheads(rigs, healthy)]


def _shares(view: str, score: Score) -> Iterator[Figure]:
    has_target = view in (ALONE, REPEATED, RETIMED)
    for name, part, whole, theirs in (
        ("detected", "detected", "faults", DETECTED),
        ("classified", "right", "detected", CLASSIFIED),
    ):
        share = score.share(part, whole)
        measured = f"{share:.2%} of {score.counts[whole]:,}"
        if name == "classified":
            measured += (
                f"; {score.counts['firm_and_right']:,} of {score.counts['firm']:,} firm verdicts"
            )
        target = "more" * has_target
        holds = share > theirs if target else None
        yield Figure(
            f"{view}: {name}",
            measured,
            f"the paper: {theirs:.2%}",
            target,
            holds,
            is_aim=view == ALONE,
        )


def _false_signs(rigs: Sequence[Rig], runs: int) -> Figure:
    seeds = range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + runs)
    count = sum(bool(signs_in(rig.log_of(seed), rig.baseline)) for rig in rigs for seed in seeds)
    total = len(rigs) * runs
    measured = f"{count / total:.2%} of {total:,}"
    return Figure("new healthy runs with a sign", measured, "the paper: 2%", "", None)


def _overheads(rigs: Sequence[Rig], runs: int) -> Iterator[Figure]:
    cycles, seconds, calls = [0, 0], [0.0, 0.0], 0
    for rig in rigs:
        for seed in range(runs):
            for index, session in enumerate((rig.plain, rig.logged)):
                start = time.process_time()
                cycles[index] += rig.run(session, seed).cycles
                seconds[index] += time.process_time() - start
        calls += sum(site.calls for site in rig.baseline.sites.values())
    share, theirs = cycles[1] / cycles[0] - 1, f"the paper: {OVERHEAD:.2%}"
    yield Figure(
        "overhead in the device's cycles", f"{share:.2%}", theirs, "less", share < OVERHEAD
    )
    measured = (
        f"{seconds[1] / seconds[0] - 1:.0%}: {(seconds[1] - seconds[0]) / calls * 1e6:.0f} µs for "
        f"a call, which comes every {cycles[0] / calls:.0f} cycles"
    )
    yield Figure("overhead in the simulator's time", measured, theirs, "", None)
