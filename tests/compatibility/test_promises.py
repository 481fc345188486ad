"""The two promises of docs/compatibility.md."""

import pytest

from tests.compatibility.cases import RELEASES, cases_of, part_of, run_cases
from tests.compatibility.promised import lacking, read_promised
from tests.compatibility.surface import surface


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    return {release: run_cases(release, folder / release.name) for release in RELEASES}


@pytest.mark.parametrize(
    ("release", "number"),
    [
        pytest.param(release, number, id=f"{release.name}: {case['run']}")
        for release in RELEASES
        for number, case in enumerate(cases_of(release))
    ],
)
def test_the_files_and_commands_of_a_release_still_work(runs, release, number):
    case, code, document = runs[release].results[number]
    assert (code, part_of(document, case["json"])) == (case["exit"], case["json"]), document


def test_no_promised_name_is_gone(runs):
    assert lacking(read_promised(), surface(*runs.values())) == []


def test_each_public_name_is_promised(runs):
    hint = "if they are to stay for good, run `python -m tests.compatibility.promised`"
    assert lacking(surface(*runs.values()), read_promised()) == [], hint
