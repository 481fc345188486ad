"""The [[links]] of a network file, listed or generated, and the parts that they leave."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from wringerx.errors import InputError
from wringerx.network import keys
from wringerx.network.layout import Layout, Position, Quality
from wringerx.network.wording import named
from wringerx.supply.numbers import share
from wringerx.tomlfile import Table

MAX_LINKS = 200_000
LONGEST_DELAY_NS = 60 * 10**9

Pair = tuple[int, int]
_Shape = tuple[list[Position], list[Pair]]  # the pairs are of places in the list

_QUALITY_KEYS = ("loss", "delay", "rssi", "after")
_SHAPE_KEYS = {"line": (), "grid": ("columns",), "random": ("degree", "seed"), "full": ()}


def read_links(
    top: Table, ids: Sequence[int], seed: int
) -> tuple[dict[Pair, tuple[Quality, ...]], dict[int, Position]]:
    changes: dict[Pair, list[dict[str, Any]]] = defaultdict(list)
    positions: dict[int, Position] = {}
    homes: dict[tuple[Pair, int], str] = {}
    known, count = set(ids), 0
    for table in keys.entries(top, "links"):
        change, is_generated = _change(table), "shape" in table.values
        pairs = _generated(table, ids, seed, positions) if is_generated else _listed(table, known)
        for pair in pairs:
            home = table.prefix[:-1]
            if not is_generated and homes.setdefault((pair, change["from_ns"]), home) != home:
                raise InputError(
                    f"{top.path}: `{home}` repeats the link from {pair[0]} to {pair[1]}, which "
                    f"`{homes[pair, change['from_ns']]}` has already",
                    "to change a link during the run, say when with `after`",
                )
            changes[pair].append(change)
            if (count := count + 1) > MAX_LINKS:
                raise InputError(f"{top.path} has more than the limit of {MAX_LINKS:,} links")
    return {pair: _course(changes[pair]) for pair in sorted(changes)}, positions


def _change(table: Table) -> dict[str, Any]:
    change: dict[str, Any] = {"from_ns": keys.time_at(table, "after", 0)}
    if (loss := table.values.get("loss")) is not None:
        change["loss"] = keys.parsed(table, "loss", str(loss), share)
    if "delay" in table.values:
        change["delay_ns"] = keys.time_at(table, "delay")
        if change["delay_ns"] > LONGEST_DELAY_NS:
            raise table.error("delay", "is more than the limit of 60 s")
    if (rssi := table.values.get("rssi")) is not None:
        if type(rssi) not in (int, float) or not -128 <= rssi <= 0:
            raise table.error("rssi", "must be a number of dBm from -128 to 0")
        change["rssi"] = round(rssi)
    return change


def _course(changes: Sequence[dict[str, Any]]) -> tuple[Quality, ...]:
    """Each keeps what it does not name. Before the first, nothing comes through."""
    course, quality = {0: Quality(loss=1)}, Quality()
    for change in sorted(changes, key=lambda change: change["from_ns"]):
        course[change["from_ns"]] = quality = replace(quality, **change)
    return tuple(course.values())


def _nodes(table: Table, key: str, known: set[int]) -> list[int]:
    ids = list(dict.fromkeys(keys.ids_at(table, key)))
    if unknown := [id for id in ids if id not in known]:
        raise table.error(
            key, f"names the unknown {named(unknown)}", f"the file has {named(known)}"
        )
    return ids


def _listed(table: Table, known: set[int]) -> Iterator[Pair]:
    table.allow("from", "to", "both", "shape", *_QUALITY_KEYS)
    senders, receivers = _nodes(table, "from", known), _nodes(table, "to", known)
    if senders == receivers and len(senders) == 1:
        raise table.error("to", f"is node {senders[0]}, as `from` is")
    is_both = table.take("both", bool, False)
    for pair in ((a, b) for a in senders for b in receivers if a != b):
        yield from (pair, pair[::-1])[: 1 + is_both]


def _generated(
    table: Table, ids: Sequence[int], seed: int, positions: dict[int, Position]
) -> Iterator[Pair]:
    shape = table.known("shape", table.take("shape", str).strip().lower(), "shape", _SHAPE_KEYS)
    table.allow("shape", "nodes", *_SHAPE_KEYS[shape], *_QUALITY_KEYS)
    ids = _nodes(table, "nodes", set(ids)) if "nodes" in table.values else ids
    count = len(ids)
    if shape == "full":
        yield from ((a, b) for a in ids for b in ids if a != b)
        return
    if shape == "random":
        draw = random.Random(f"links {table.number('seed', 0, 2**63, seed % 2**63)}")
        points, pairs = _scattered(count, table.number("degree", 2, 64, 6), draw)
    elif shape == "grid":
        square = math.isqrt(count - 1) + 1
        points, pairs = _grid(count, table.number("columns", 1, keys.MAX_NODES, square))
    else:
        points, pairs = [(float(i), 0.0) for i in range(count)], list(pairwise(range(count)))
    positions.update(zip(ids, points, strict=True))
    for a, b in pairs:
        yield from ((ids[a], ids[b]), (ids[b], ids[a]))


def _grid(count: int, columns: int) -> _Shape:
    across = [(i, i + 1) for i in range(count - 1) if (i + 1) % columns]
    down = [(i, i + columns) for i in range(count - columns)]
    return [(float(i % columns), float(i // columns)) for i in range(count)], across + down


def _scattered(count: int, degree: int, draw: random.Random) -> _Shape:
    """Those in range are linked. So are those of the shortest spanning tree, to make it whole."""
    side = math.sqrt(count)
    points = [(draw.random() * side, draw.random() * side) for _ in range(count)]
    reach, pairs = math.sqrt(degree / math.pi), set()
    nearest, last = dict.fromkeys(range(1, count), (math.inf, 0)), 0
    while nearest:
        for other, (best, _) in nearest.items():
            distance = math.dist(points[last], points[other])
            if distance <= reach:
                pairs.add((last, other))
            if distance < best:
                nearest[other] = distance, last
        last = min(nearest, key=nearest.__getitem__)
        pairs.add((nearest.pop(last)[1], last))
    return points, sorted(pairs)


def parts_of(layout: Layout) -> list[set[int]]:
    """Between two of them no frame can pass in either direction, at any time of the run."""
    neighbours: dict[int, set[int]] = {id: set() for id in layout.sites}
    for (a, b), course in layout.links.items():
        if any(one.loss < 1 and one.from_ns < layout.duration_ns for one in course):
            neighbours[a].add(b)
            neighbours[b].add(a)
    parts = []
    while neighbours:
        pending = [next(iter(neighbours))]
        parts.append(part := set(pending))
        while pending:
            found = neighbours.pop(pending.pop()) - part
            part |= found
            pending += found
    return parts
