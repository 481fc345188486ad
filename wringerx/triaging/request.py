"""The flags that only `wringerx triage` has, and which of them go together."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from wringerx.errors import InputError
from wringerx.outputfiles import check_output, refuse_other_kind
from wringerx.session.settings import Flags, naming_flag
from wringerx.spelling import as_flag
from wringerx.supply.numbers import share, whole_number
from wringerx.triaging.call_criteria import DEFAULT_ALPHA

_OF_JUDGING = ("repeat", "failed", "alpha")
_OF_RUNS = ("record", "runs", "repeat", "once", "read_only")
_OF_LOGS = ("elf", "json", "junit", "allow_inconclusive")


@dataclass(frozen=True)
class Request:
    learn: Path | None = None
    runs: int | None = None
    record: Path | None = None
    baseline: Path | None = None
    repeat: int = 0
    once: tuple[Path, ...] = ()
    failed: bool = False
    alpha: float = DEFAULT_ALPHA
    read_only: bool = False

    @classmethod
    def take_from(cls, flags: Flags) -> "Request":
        """Takes their text out of `flags`."""
        given = {one.name: flags.pop(one.name) for one in fields(cls) if one.name in flags}
        _check_together(given)
        request = cls(**{name: _parse(name, value) for name, value in given.items()})
        for flag, path, kind in (
            ("--learn", request.learn, "baseline"),
            ("--record", request.record, "log"),
        ):
            check_output(flag, path, [flags.get("junit")])
            refuse_other_kind(flag, path, kind, f"wringerx triage {kind}".encode())
        return request

    def refuse_those_of_runs(self, flags: Flags) -> None:
        """For logs that are recorded already."""
        own = (name for name in _OF_RUNS if getattr(self, name))
        shared = (name for name in flags if name not in _OF_LOGS)
        if name := next(own, None) or next(shared, None):
            raise InputError(
                f"{as_flag(name)} is for a run, and these are logs", "name scripts instead"
            )


def _check_together(given: dict[str, Any]) -> None:
    if not given.keys() & {"learn", "record", "baseline"}:
        hint = "first --learn FILE from healthy runs; then judge a failing one with --baseline FILE"
        raise InputError("`triage` needs --learn, --record or --baseline", hint)
    for name in given:
        if "learn" in given and name in ("record", "baseline", "once", *_OF_JUDGING):
            raise InputError(f"{as_flag(name)} does not go with --learn")
        needed = "baseline" if name in _OF_JUDGING else "learn" if name == "runs" else name
        if needed not in given:
            raise InputError(f"{as_flag(name)} needs {as_flag(needed)}")


def _parse(name: str, value: Any) -> Any:
    with naming_flag(name):
        match name:
            case "runs" | "repeat":
                return whole_number(value, int(name == "runs"), 100_000)
            case "alpha":
                return share(value)
            case "once":
                return tuple(map(Path, value))
            case "learn" | "record" | "baseline":
                return Path(value)
    return value
