"""promised.txt has a line for each group of names. Run this module to add the new ones to it."""

import tempfile
from pathlib import Path

from tests.compatibility.cases import RELEASES, run_cases
from tests.compatibility.surface import surface

FILE = Path(__file__).with_suffix(".txt")


def read_promised():
    lines = (line.partition(" | ") for line in FILE.read_text(encoding="utf-8").splitlines())
    return {group: set(names.split()) for group, _, names in lines}


def lacking(wanted, groups):
    """A JSON key that was only ever seen as null may have any type."""
    return [
        f"{group} | {name}"
        for group, names in sorted(wanted.items())
        for name in sorted(names - groups.get(group, set()))
        if not name.endswith(":null")
        or not any(other.startswith(name[:-4]) for other in groups.get(group, ()))
    ]


def _add_new_names():
    with tempfile.TemporaryDirectory() as folder:
        groups = surface(*(run_cases(one, Path(folder, one.name)) for one in RELEASES))
    for group, names in read_promised().items():
        groups[group] |= names
    lines = (f"{group} | {' '.join(sorted(groups[group]))}\n" for group in sorted(groups))
    FILE.write_text("".join(line for line in lines if not line.endswith("| \n")), encoding="utf-8")


if __name__ == "__main__":
    _add_new_names()
