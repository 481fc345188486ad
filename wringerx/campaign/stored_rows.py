"""Finds a stored row's fault in today's engine, which may number or name its sites otherwise."""

from itertools import chain
from typing import Any

from wringerx.campaign.faults import Row
from wringerx.campaign.worker import AnyEngine
from wringerx.errors import InputError
from wringerx.native import lib

Names = dict[str, Any]  # as an engine's `describe` gives them


def find_fault(engine: AnyEngine, row: Row, stored: Names) -> tuple[Row, list[str]]:
    """A row that the engine can replay, and warnings."""
    # A detector's number is of the bytecode that stored it.
    row = row._replace(outcome=lib.WX_NOT_MANIFESTED, detector=0)
    sites = range(engine.site_count(row.table))
    own = [row.site] * (row.site in sites)

    def strikes(site: int, *keys: str) -> bool:
        names = engine.describe(row._replace(site=site))
        return all(names[key] == stored[key] for key in keys)

    same = (site for site in chain(own, sites) if strikes(site, "place", "address", "bit"))
    renamed = (site for site in own if strikes(site, "area", "address", "bit"))
    if (site := next(chain(same, renamed), None)) is None:
        raise InputError(f"row {row.id} is not one of this campaign's faults")
    row = row._replace(site=site)
    line = engine.describe(row)["line"]
    if line is None or stored["line"] in (None, line):
        return row, []
    return row, [
        f"the run with no fault is not as it was: the fault came at line {stored['line']} of "
        f"{stored['file']}, and now at another"
    ]
