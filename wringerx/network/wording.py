"""How messages name nodes and times."""

from collections.abc import Iterable

from wringerx.ranges import as_ranges
from wringerx.spelling import phrase


def seconds_text(ns: int) -> str:
    return f"{ns / 1e9:,.6f} s"


def log_line(id: int, ns: int, line: str) -> str:
    """Puts the node and the network's time into the brackets that a script's line starts with."""
    return f"[node {id}, {seconds_text(ns)}, {line.removeprefix('[')}"


def named(ids: Iterable[int]) -> str:
    """`node 3`, or `nodes 1, 2 and 5..9`."""
    ordered = sorted(ids)
    parts: list[str] = []
    for run in as_ranges(ordered):
        parts += [f"{run[0]}..{run[-1]}"] if len(run) > 2 else map(str, run)
    return f"node{'s' * (len(ordered) != 1)} {phrase(parts)}"
