"""The flags that only `wringerx triage` has, and which of them go together."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from wringerx.errors import InputError
from wringerx.supply.numbers import share, whole_number
from wringerx.triaging.call_criteria import DEFAULT_ALPHA
from wringerx.userfiles import read_start

_OF_JUDGING = ("repeat", "failed", "alpha")
_OF_RUNS = ("record", "runs", "repeat", "once", "read_only")
_OF_LOGS = ("elf", "json", "allow_inconclusive")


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
    def take_from(cls, flags: dict[str, Any]) -> "Request":
        """Takes their text out of `flags`."""
        taken = {field.name: flags.pop(field.name, None) for field in fields(cls)}
        given = {name: value for name, value in taken.items() if _is_given(value)}
        _check_together(given)
        if flags.get("junit"):
            raise InputError("`triage` writes no JUnit", "use --json")
        request = cls(**{name: _parse(name, value) for name, value in given.items()})
        for name, path in (("learn", request.learn), ("record", request.record)):
            _check_destination(name, path, b"baseline" if name == "learn" else b"log")
        return request

    def refuse_those_of_runs(self, flags: dict[str, Any]) -> None:
        """For logs that are recorded already."""
        own = (name for name in _OF_RUNS if getattr(self, name))
        shared = (
            name for name, value in flags.items() if name not in _OF_LOGS and _is_given(value)
        )
        if name := next(own, None) or next(shared, None):
            raise InputError(
                f"{_flag(name)} is for a run, and these are logs", "name scripts instead"
            )


def _is_given(value: object) -> bool:
    return value is not None and value is not False and value != ()


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _check_together(given: dict[str, Any]) -> None:
    if not given.keys() & {"learn", "record", "baseline"}:
        hint = "first --learn FILE from healthy runs; then judge a failing one with --baseline FILE"
        raise InputError("`triage` needs --learn, --record or --baseline", hint)
    for name in given:
        if "learn" in given and name in ("record", "baseline", "once", *_OF_JUDGING):
            raise InputError(f"{_flag(name)} does not go with --learn")
        needed = "baseline" if name in _OF_JUDGING else "learn" if name == "runs" else name
        if needed not in given:
            raise InputError(f"{_flag(name)} needs {_flag(needed)}")


def _parse(name: str, value: Any) -> Any:
    try:
        match name:
            case "runs" | "repeat":
                return whole_number(value, int(name == "runs"), 100_000)
            case "alpha":
                return share(value)
            case "once":
                return tuple(map(Path, value))
            case "learn" | "record" | "baseline":
                return Path(value)
    except InputError as error:
        raise InputError(f"{_flag(name)}: {error.message}", error.hint) from None
    return value


def _check_destination(name: str, path: Path | None, kind: bytes) -> None:
    """Before the work, so that neither an input nor the result is lost."""
    if path and path.is_dir():
        raise InputError(f"{_flag(name)}: {path} is a folder", "name a file")
    start = read_start(path, 100) if path and path.is_file() else b""
    if start and b"wringerx triage " + kind not in start:
        message = f"{_flag(name)} would overwrite {path}, which is no {kind.decode()}"
        raise InputError(message, "choose another name")
