"""Settles chunks from a campaign's inputs alone, on a thread here or on another machine."""

import hashlib
from functools import cache

from wringerx.bundled import bundled_folder
from wringerx.campaign.engine import ENGINE_VERSION, Engine
from wringerx.campaign.faults import Chunk, Settled
from wringerx.campaign.inputs import Inputs
from wringerx.campaign.network_engine import NetworkEngine
from wringerx.campaign.store import Batch, Name, Plan
from wringerx.errors import TargetError
from wringerx.session.session import Session
from wringerx.version import __version__

AnyEngine = Engine | NetworkEngine


@cache
def this_build() -> str:
    """Scripts import the bundled libraries, so those are a part of it."""
    libraries = hashlib.sha256()
    for folder in ("predicates", "injection"):
        for path in sorted(bundled_folder(folder).glob("*.scm")):
            libraries.update(path.read_text(encoding="utf-8").encode())
    return f"{__version__} (engine {ENGINE_VERSION}, libraries {libraries.hexdigest()[:8]})"


def plan_of(engine: AnyEngine | None) -> Plan:
    if engine is None:
        return Plan(this_build(), ENGINE_VERSION, 0, "")
    chunks, golden = engine.chunks(), engine.golden
    digest = hashlib.sha256(repr((golden.instructions, golden.cycles)).encode())
    for chunk in chunks:
        digest.update(repr(tuple(chunk)).encode())
    return Plan(this_build(), ENGINE_VERSION, len(chunks), digest.hexdigest())


def new_engine(inputs: Inputs, session: Session | None = None) -> AnyEngine:
    recipe = inputs.recipe
    if recipe.elves:
        return NetworkEngine(inputs.network(), recipe.tables)
    return Engine(session or inputs.session(), recipe.tables, recipe.is_for_device)


def engine_for(inputs: Inputs, digest: str) -> AnyEngine:
    """With a session of its own, since sessions read the ELF's debug information as they go."""
    engine = new_engine(inputs)
    if engine.golden.stop != "finished" or plan_of(engine).digest != digest:
        raise TargetError(
            "the run with no fault is not as it was when the campaign began",
            "use the same build of wringerx throughout",
        )
    return engine


def settle(engine: AnyEngine, chunk: Chunk) -> Batch | None:
    """None if the engine is cancelled."""
    settled = engine.run(chunk)
    return settled and named(engine, chunk.table, settled)


def named(engine: AnyEngine, table: int, settled: Settled) -> Batch:
    places: dict[Name, int] = {}
    lines: dict[Name, int] = {}
    detectors: dict[Name, int] = {}
    # Most rows share all three with earlier ones, and naming them holds the other threads up.
    by_site: dict[int, tuple[int, object, object]] = {}
    by_moment: dict[int, int] = {}
    by_cause: dict[tuple[int, ...], int] = {}
    rows = []
    for row in settled.rows:
        site, moment, cause = row.site, row.last_moment, row[6:]
        if site not in by_site or moment not in by_moment or cause not in by_cause:
            it = engine.describe(row)
            place = places.setdefault((it["place"], it["area"]), len(places))
            by_site[site] = place, it["bit"], it["address"]
            line = (it["function"], it["file"], it["line"])
            by_moment[moment] = lines.setdefault(line, len(lines))
            by_cause[cause] = detectors.setdefault((it["detector"],), len(detectors))
        place, bit, address = by_site[site]
        rows.append((*row, place, by_moment[moment], by_cause[cause], bit, address))
    names = (list(places), list(lines), list(detectors))
    return Batch(settled.chunk, table, settled.experiments, rows, names)
