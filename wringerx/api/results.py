"""What the functions give. It is all taken from the JSON, which is a public format already."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from click import unstyle

from wringerx.jobs.answer import Answer
from wringerx.report.documents import dumps


@dataclass(frozen=True, kw_only=True)
class Violation:
    """Its first occurrence. `values` are the evidence, by its source text."""

    id: str
    name: str
    boot: int
    cycle: int | None  # None where a real target cannot count
    function: str | None
    file: str | None
    line: int | None
    values: Mapping[str, Any]
    accepted: bool
    replay: Path | None
    node: int | None = None  # in a network


@dataclass(frozen=True, kw_only=True)
class Result:
    """`ok` is whether the command would exit with 0, so it is false for an inconclusive run too."""

    ok: bool
    violations: tuple[Violation, ...]
    outputs: tuple[Any, ...] = field(repr=False)
    warnings: tuple[str, ...]
    report: str = field(repr=False)
    json: Mapping[str, Any] = field(repr=False)

    def __bool__(self) -> bool:
        """Or `assert load(...)` would always pass."""
        return self.ok


def result_of(answer: Answer) -> Result:
    data = json.loads(dumps(answer.document()))
    runs = [*data.get("profiles", [data]), *filter(None, [data.get("plain")])]
    violations = [
        *(_violation(one, run["replay"]) for run in runs for one in run.get("violations", ())),
        *(_violation(one["violation"], one["replay"]) for one in data.get("findings", ())),
    ]
    return Result(
        ok=not answer.exit_code,
        violations=tuple(violations),
        outputs=tuple(data.get("steady", runs[0]).get("outputs", ())),
        warnings=tuple(data["warnings"]),
        report=unstyle("\n".join(answer.lines)),
        json=data,
    )


def _violation(fields: dict[str, Any], replay: str | None) -> Violation:
    names = ("id", "name", "boot", "cycle", "function", "file", "line", "values", "accepted")
    return Violation(
        **{name: fields[name] for name in names},
        node=fields.get("node"),
        replay=Path(replay).absolute() if replay else None,
    )
