"""A few attempts on each parser, and a check that the harnesses for the C still fit it."""

import subprocess
from pathlib import Path

import pytest

from tests.effort import EFFORT, scaled
from tests.fuzz.native.devices import as_c
from tests.fuzz.native.running import ROOT
from tests.fuzz.native.targets import TARGETS
from tests.fuzz.parsers import PARSERS, QUICK_ATTEMPTS
from tests.fuzz.trials import try_parser


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_gives_a_result_or_a_message(name, tmp_path):
    least = scaled(QUICK_ATTEMPTS[PARSERS[name]])

    def is_done(tally):
        """A change to a sample may put off the first of either fate."""
        return tally.fates.total() >= least + 300 * (len(tally.fates) < 2)

    tally = try_parser(PARSERS[name], tmp_path, is_done)
    assert not tally.faults, tally
    assert tally.fates["accepted"] and tally.fates["refused"]


def test_the_harnesses_and_their_devices_compile(tmp_path):
    sources = sorted((Path(__file__).parent / "native").glob("*.c"))
    assert {path.name for path in sources} == {s for t in TARGETS.values() for s in t.sources}
    for number, devices in enumerate(dict.fromkeys(one.devices for one in TARGETS.values())):
        sources.append(tmp_path / f"{number}.c")
        sources[-1].write_text(as_c(devices()))
    strictly = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    subprocess.run(["cc", *strictly, f"-I{ROOT}", *sources], check=True)


def test_the_harnesses_have_inputs_to_start_from():
    """Most are compiled, which takes long."""
    for name in TARGETS if EFFORT > 1 else ["link", "line", "air"]:
        assert len(set(TARGETS[name].seeds())) > 50
