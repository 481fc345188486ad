"""Brings back a row or a hunt's finding from a store, which has all that they need."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from wringerx.campaign.bench import Bench
from wringerx.campaign.engine import Engine
from wringerx.campaign.faults import DOUBTS, OUTCOMES, UNJUDGED, Row
from wringerx.campaign.inputs import Inputs
from wringerx.campaign.store import Store
from wringerx.campaign.stored_rows import find_fault
from wringerx.campaign.worker import new_engine
from wringerx.errors import InputError
from wringerx.firmware import Firmware
from wringerx.session.accepted import read_accepted
from wringerx.session.outcome import Outcome
from wringerx.session.replay import Replay
from wringerx.session.settings import Settings

Log = Callable[[str], None]

_NOT_TRIED = "this is the run with no fault, so the fault was not tried"
_REPLAY_SETTINGS = ("accept", "like_hardware", "target", "power", "flash", "time_limit")


def replay_row(db: Path, id: int, given: dict[str, Any], log: Log) -> tuple[Outcome, str]:
    """With the name of its outcome. `given` are the settings that flags chose."""
    if given.get("like_hardware"):
        raise InputError("a row cannot be replayed with --like-hardware", "leave that out")
    with Store(db) as store:
        inputs, row, names = _inputs(store, given), store.row(id), store.names_of(id)
    if row is None or names is None:
        hint = "the reports give rows for each group, and the view `results` in it lists them all"
        raise InputError(f"{db} has no row {id}", hint)
    accepted = read_accepted(given["accept"]) if "accept" in given else {}
    engine, stored = new_engine(inputs), _name_of(row.outcome)
    if engine.golden.failures or engine.golden.stop != "finished":
        engine.golden.doubts.append(_NOT_TRIED)
        return engine.golden, "unjudged"
    fault, moved = find_fault(engine, row, names)
    is_real = inputs.recipe.is_for_device
    if given.get("target"):
        if not isinstance(engine, Engine):
            raise InputError("a network's row runs on the simulator", "leave out --target")
        outcome, name = _on_device(engine, inputs, fault, Settings(**given), log)
    else:
        outcome, name = engine.replay(fault, log)
        outcome.warnings += [
            "the row is a real device's, and this is the simulator: add --target to run it there"
        ] * is_real
    outcome.warnings += moved
    for violation in outcome.violations:
        violation.accepted |= violation.id in accepted
    is_alike = (is_real or outcome.target) and {name, stored} == {"diverged", "not-manifested"}
    if row.outcome == UNJUDGED:
        outcome.warnings.append(f"no outcome was stored: {DOUBTS.get(row.detector)}")
    elif name != stored and not is_alike:
        outcome.doubts.append(f"the stored outcome `{stored}` did not come back")
    return outcome, name


def _name_of(outcome: int) -> str:
    return OUTCOMES[outcome] if 0 <= outcome < len(OUTCOMES) else "unjudged"


def _on_device(
    engine: Engine, inputs: Inputs, row: Row, settings: Settings, log: Log
) -> tuple[Outcome, str]:
    engine.check_for_device(row.table)
    with Bench(engine, inputs, settings) as bench:
        outcome, is_usable = bench.run_without_fault()
        if not is_usable:
            outcome.doubts.append(_NOT_TRIED)
            return outcome, "unjudged"
        verdict, outcome = bench.try_fault(row, log)
    is_unjudged = verdict.outcome == UNJUDGED
    outcome.doubts = [f"the fault is unjudged: {DOUBTS[verdict.detector]}"] if is_unjudged else []
    return outcome, _name_of(verdict.outcome)


def replay_finding(db: Path, id: int, given: dict[str, Any], log: Log) -> tuple[Outcome, str]:
    with Store(db) as store:
        inputs, finding = _inputs(store, given), store.finding(id)
    if finding is None:
        raise InputError(f"{db} has no finding {id}", f"`wringerx campaign report {db}` lists them")
    changes = {name: given[name] for name in _REPLAY_SETTINGS if name in given}
    session = inputs.session(finding.hunt, **changes)
    expected = {finding.violation: (finding.boot, finding.cycle)}
    with closing(session):
        outcome = Replay(session, finding.playback, expected).run(log)
    found = next((v for v in outcome.violations if v.id == finding.violation), None)
    if found is None:
        return outcome, "not-manifested"
    return outcome, found.name if found.span is None and found.name in OUTCOMES else "detected"


def _inputs(store: Store, given: dict[str, Any]) -> Inputs:
    inputs = store.inputs()
    if "elf" in given and Firmware.load(given["elf"]).sha256 not in inputs.recipe.identity.values():
        raise InputError(
            f"{store.path} is for another ELF than {given['elf']}",
            "leave out --elf, since the store has a copy of its firmware",
        )
    return inputs
