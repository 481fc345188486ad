"""Numbers that follow each other, as ranges."""

from collections.abc import Iterable
from itertools import groupby


def as_ranges(numbers: Iterable[int]) -> list[range]:
    """In order. No number may come twice."""
    groups = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in run] for _, run in groups)
    return [range(run[0], run[-1] + 1) for run in runs]
