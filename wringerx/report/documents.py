"""The objects that `--json` prints."""

import json
from collections.abc import Sequence
from typing import Any

from wringerx.chips import Chip
from wringerx.firmware import Frame
from wringerx.lang.values import to_json
from wringerx.network.outcome import NetworkOutcome, NodeViolation
from wringerx.report import in_band, network
from wringerx.session.outcome import Moment, Outcome, Violation

FORMAT = 1

Document = dict[str, object]


def dumps(document: Document) -> str:
    return json.dumps(document, allow_nan=False)


def success(warnings: Sequence[str], complete: bool = True) -> Document:
    return {"format": FORMAT, "complete": complete, "warnings": list(warnings)}


def failure(message: str, so_far: Outcome | None = None) -> Document:
    return {"format": FORMAT, "error": message} | (
        {"so_far": run_document(so_far)} if so_far else {}
    )


def chip_fields(chip: Chip) -> Document:
    return {"chip": chip.name, "nv": nv_fields(chip.nv)}


def nv_fields(nv: Sequence[tuple[int, int]]) -> list[Document]:
    return [{"start": start, "size": size} for start, size in nv]


def run_document(outcome: Outcome) -> Document:
    document = success([*outcome.doubts, *outcome.warnings], outcome.complete) | _device(outcome)
    document |= {
        "violations": [violation_fields(violation) for violation in outcome.violations],
        "replay": outcome.saved_as and str(outcome.saved_as),
    }
    if isinstance(outcome, NetworkOutcome):
        nodes = [_device(one.outcome) | network.node_fields(one) for one in outcome.nodes]
        for node in nodes:
            del node["stop"]
            node["seed"] = outcome.seed  # Its own is derived, and no flag takes that.
        for key in ("powered_seconds", "joules", "coulombs", "brownouts"):
            parts: list[Any] = [node[key] for node in nodes]
            document[key] = None if None in parts else sum(parts)
        document |= {
            "network": str(outcome.layout.path),
            "seconds": outcome.ns / 1e9,
            "nodes": nodes,
            "in_band": outcome.in_band and in_band.fields(outcome.in_band),
        }
    return document


def _device(outcome: Outcome) -> Document:
    real = outcome.target
    return {
        "firmware": outcome.firmware,
        **chip_fields(outcome.chip),
        "seed": outcome.seed,
        "stop": outcome.stop,
        "target": real.name if real else "sim",
        "power": real and real.power,
        "blind_seconds": real.blind_seconds if real else 0,
        "instructions": None if real else outcome.instructions,
        "cycles": None if real and not real.counts_cycles else outcome.cycles,
        "boots": outcome.boots,
        **energy_fields(outcome),
        "outputs": [to_json(value) for value in outcome.outputs],
        "serial": {
            port: data.decode(errors="backslashreplace") for port, data in outcome.serial.items()
        },
    }


def energy_fields(outcome: Outcome) -> Document:
    energy = outcome.energy
    drawn = energy if outcome.chip.currents else None
    return {
        "supply": outcome.supply and str(outcome.supply),
        "seconds": energy and energy.seconds,
        "powered_seconds": energy and energy.powered_seconds,
        "joules": drawn and drawn.joules,
        "coulombs": drawn and drawn.coulombs,
        "brownouts": energy and energy.brownouts,
    }


def frame_fields(frame: Frame | None) -> Document:
    return {key: getattr(frame, key, None) for key in ("pc", "function", "file", "line")}


def _moment(moment: Moment) -> Document:
    return {
        "what": moment.what,
        "boot": moment.boot,
        "cycle": moment.cycle if moment.is_cycle_exact else None,
        **frame_fields(moment.frame),
    }


def violation_fields(violation: Violation) -> Document:
    span = violation.span
    return {
        "id": violation.id,
        "name": violation.name,
        "count": violation.count,
        "cycle": violation.cycle if violation.is_cycle_exact else None,
        "boot": violation.boot,
        **frame_fields(violation.frames[0] if violation.frames else None),
        "values": {shown.name: shown.json for shown in violation.values},
        "accepted": violation.accepted,
        "explanation": violation.explanation,
        "script": span and {"file": span.source.name, "line": span.line},
        "backtrace": [frame_fields(frame) for frame in violation.frames],
        "last_writes": {s.name: _moment(s.last_write) for s in violation.values if s.last_write},
        "faults": [_moment(fault) for fault in violation.faults],
        **(network.violation_fields(violation) if isinstance(violation, NodeViolation) else {}),
    }
