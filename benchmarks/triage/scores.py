"""Judges the trials' logs, and counts how often that was right."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from benchmarks.triage.rig import KINDS, Trial
from wringerx.triaging.baseline import Baseline
from wringerx.triaging.log import ChipTests
from wringerx.triaging.verdict import Verdict, judge

ALONE, REPEATED, RETIMED = "the log alone", "repeated exactly", "repeated with other timing"
UNTESTED = ", no chip tests"
VERDICTS = ("hardware", "software", "undecided")


@dataclass
class Score:
    verdicts: Counter = field(default_factory=Counter)  # by kind and verdict
    counts: Counter = field(default_factory=Counter)

    def add(self, kind: str, verdict: Verdict) -> None:
        cause, unit = KINDS[kind]
        is_right = verdict.cause == cause
        self.verdicts[kind, verdict.cause] += 1
        self.verdicts[kind, "right unit"] += is_right and unit is not None and verdict.unit == unit
        self.counts.update(
            faults=1,
            detected=verdict.cause != "undecided",
            right=is_right,
            firm=verdict.is_firm,
            firm_and_right=verdict.is_firm and is_right,
        )

    def share(self, part: str, whole: str) -> float:
        return self.counts[part] / max(self.counts[whole], 1)

    def matrix(self, title: str) -> Iterator[str]:
        columns = (*VERDICTS, "right unit")
        yield f"{title:30}" + "".join(f"{name:>12}" for name in columns)
        for kind in KINDS:
            yield f"  {kind:28}" + "".join(f"{self.verdicts[kind, name]:12,}" for name in columns)


def verdicts_on(trial: Trial, baseline: Baseline, **options) -> Iterator[tuple[str, Verdict]]:
    """The judge gets logs, and that the run has failed, which the paper assumes too."""
    for view, repeats in ((ALONE, ()), (REPEATED, (trial.repeated,)), (RETIMED, (trial.retimed,))):
        logs = [trial.log, *repeats]
        untested = [replace(log, tests=ChipTests()) for log in logs]
        for name, (log, *others) in ((view, logs), (view + UNTESTED, untested)):
            yield name, judge(log, baseline, others, has_failed=True, **options)
