"""The `[in-band]` table of a network file."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wringerx.network import keys
from wringerx.tomlfile import Table

_USUAL_DRAIN_NS = 60 * 10**9


@dataclass(frozen=True)
class Update:
    ns: int
    scripts: tuple[Path, ...]  # none: it unloads


@dataclass(frozen=True)
class Plan:
    base: int
    drain_ns: int  # for which the base station waits after the run's time
    updates: tuple[Update, ...]


def read_plan(top: Table, ids: Collection[int]) -> Plan:
    table = top.table("in-band", optional=True)
    table.allow("base", "drain", "updates")
    base = table.take("base", int, min(ids))
    if base not in ids:
        raise table.error("base", f"names an unknown node, {base}")
    updates: list[Update] = []
    for entry in keys.entries(table, "updates"):
        entry.allow("at", "scripts")
        ns = keys.time_at(entry, "at")
        if ns <= (updates[-1].ns if updates else 0):
            raise entry.error("at", "must be later than the version before", "the first is at 0")
        if "scripts" not in entry.values:
            raise entry.error("scripts", "is missing", "to unload, write scripts = []")
        names = keys.strings(entry, "scripts")
        updates.append(Update(ns, tuple(top.path.parent / name for name in names)))
    return Plan(base, keys.time_at(table, "drain", _USUAL_DRAIN_NS), tuple(updates))
