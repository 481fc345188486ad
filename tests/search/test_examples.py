"""Hunts in the bundled examples, under their own scripts."""

import pytest

from examples.benchmarks.build import BENCHMARKS, RUNTIMES
from tests.effort import EFFORT
from tests.examples.benchmarks import benchmark_files
from tests.scripts import EXAMPLES
from tests.search.hunts import hunt


def summary(found):
    return [(f.violation.id, f.points, f.playback.failures, f.strikes) for f in found.findings]


# The README hunts in the twin of `tasks` too, and tests/docs holds it to its verdict.
@pytest.mark.parametrize("folder", ["checkpoints", "just_in_time", *["tasks"] * (EFFORT > 1)])
def test_a_fixed_twin_is_exhausted(folder):
    script = (EXAMPLES / folder / "predicate.scm").read_text()
    found = hunt(script, elf=EXAMPLES / folder / "fixed.elf", timeout=600)
    assert (found.verdict, found.outcome.exit_code(), found.outcome.complete) == (
        "exhausted",
        0,
        True,
    )


@pytest.mark.parametrize(
    ("folder", "write"), [("tasks", "thread.next"), ("checkpoints", "valid_slot")]
)
def test_a_buggy_twin_is_blamed_on_its_defect_with_any_number_of_jobs(tmp_path, folder, write):
    script = (EXAMPLES / folder / "predicate.scm").read_text()
    flags = {"elf": EXAMPLES / folder / "buggy.elf", "all": True, "timeout": 600}
    found = hunt(script, **flags, jobs=1, replays_in=tmp_path)
    assert {finding.strikes[0].after.variable for finding in found.findings} == {write}
    assert summary(hunt(script, **flags, jobs=3)) == summary(found)


@pytest.mark.sparse
@pytest.mark.slow
@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_a_benchmark_is_exhausted(benchmark, runtime):
    elf, script = benchmark_files(benchmark, runtime)
    found = hunt(script.read_text(), elf=elf, timeout=600)
    assert (found.verdict, found.outcome.warnings, found.outcome.doubts) == ("exhausted", [], [])


@pytest.mark.sparse
@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["checkpoints", "tasks"])
@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_a_benchmark_on_a_defective_runtime_is_violated(tmp_path, benchmark, runtime):
    elf, script = benchmark_files(benchmark, runtime, "-UFIXED")
    assert hunt(script.read_text(), elf=elf, timeout=600, replays_in=tmp_path).verdict == "violated"
