"""How hard the seeded tests try. WRINGERX_EFFORT is 1 for `make test`, and more for `make soak`."""

import os
from itertools import product

EFFORT = int(os.environ.get("WRINGERX_EFFORT") or 1)
if EFFORT < 1:
    raise ValueError("WRINGERX_EFFORT is 1 or more")


def scaled(count):
    return count * EFFORT


def seeds(count=1):
    return range(scaled(count))


def crossed(*axes):
    """Every combination of the axes' values. At the least effort, just enough for each value to
    occur."""
    axes = [list(axis) for axis in axes]
    if EFFORT > 1:
        return list(product(*axes))
    return [tuple(axis[i % len(axis)] for axis in axes) for i in range(max(map(len, axes)))]


def fewer(values, count):
    """All of the values, or at the least effort only so many, evenly spaced from the first."""
    values = list(values)
    if EFFORT > 1 or len(values) <= count:
        return values
    return [values[index * len(values) // count] for index in range(count)]
