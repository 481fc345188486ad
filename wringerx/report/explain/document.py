"""An explanation as JSON."""

from wringerx.explaining.coverage import Varied
from wringerx.explaining.machine import Machine
from wringerx.explaining.result import Explanation
from wringerx.explaining.story import Event
from wringerx.report.documents import Document, chip_fields, frame_fields, success, violation_fields


def explanation_document(found: Explanation) -> Document:
    coverage = found.coverage
    return success([*found.doubts, *found.warnings], not found.doubts) | {
        "firmware": found.firmware,
        **chip_fields(found.chip),
        "question": found.question,
        "subject": found.subject,
        "verdict": found.verdict,
        "bound": found.bound,
        "covered": found.covered,
        "length": found.length,
        "shortest": found.is_shortest,
        "events": list(map(_event_fields, found.events)),
        "machine": found.machine and _machine_fields(found.machine, found.parts),
        "violation": found.violation and violation_fields(found.violation),
        "varied": list(map(_varied_fields, coverage.varied)),
        "unvaried": [
            {"name": one.name, "how": "awaited" if one.is_awaited else "read", "pc": one.pc}
            for one in coverage.unvaried
        ],
        "assumptions": coverage.assumptions,
        "states": found.states,
        "instructions": found.instructions,
        "elapsed_seconds": round(found.seconds, 3),
        "replay": found.saved_as and str(found.saved_as),
    }


def _event_fields(event: Event) -> Document:
    at = event.at
    return {
        "kind": event.kind,
        "name": event.name,
        "value": event.value,
        "text": event.text,
        "boot": at and at.boot,
        "cycle": at and at.cycle,
    }


def _varied_fields(one: Varied) -> Document:
    low, high = (one.values[0], one.values[-1]) if one.values else (None, None)
    return {"name": one.name, "kind": one.kind, "low": low, "high": high, "text": one.text}


def _machine_fields(machine: Machine, parts: list[str]) -> Document:
    numbers = machine.numbers
    return {
        "parts": parts,
        "states": [
            {"text": ", ".join(state.lines), "values": None if state.title else dict(state.values)}
            for state in numbers
        ],
        "final": numbers[machine.final] if machine.final else None,
        "edges": [
            {
                "from": numbers[state],
                "to": numbers[target],
                "events": label.events,
                "sends": label.sends or None,
                "frames": list(map(frame_fields, label.frames)),
                "steps": steps,
            }
            for state in numbers
            for target, label, steps in machine.edges_from(state)
        ],
    }
