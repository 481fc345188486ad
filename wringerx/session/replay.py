"""Replay files: all but the ELF that brings a violation back. docs/replay.md has the format."""

import base64
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from wringerx.errors import InputError
from wringerx.firmware import Firmware
from wringerx.lang.compiler import Script
from wringerx.lang.source import Source
from wringerx.outputfiles import write_file
from wringerx.session.outcome import Outcome, Shown, Violation
from wringerx.session.playback import FAILURE_FIELDS, INPUT_KINDS, Failure, Input, Playback
from wringerx.session.session import Session
from wringerx.session.settings import Settings, from_flags, settle
from wringerx.supply.numbers import LARGEST_COUNT
from wringerx.textfile import read_text
from wringerx.userfiles import Copies, peek, shortest_path

FORMAT = 1
MAX_REPLAY_BYTES = 256 << 20

_KIND = "wringerx replay"
# What decides a run. Where it reports, and how a hunt searches, are no part of that.
_SAVED = (
    "chip", "svd", "nv", "until", "seed", "like_hardware", "uart_in", "fail_every", "max_cycles",
    "keep_going", "arena", "handler_steps", "supply", "leds",
)  # fmt: skip
_WIDE_FIELDS = ("delay", "cycle", "fade")


def write_replay(
    path: Path, session: Session, playback: Playback, violations: Sequence[Violation]
) -> None:
    relative = seen_from(path, session.code.firmware.path)
    supply = session.settings.supply
    settings = replace(
        session.settings, supply=supply and supply.moved(lambda trace: seen_from(path, trace))
    )
    firmware = {"path": relative.as_posix(), "sha256": session.code.firmware.sha256}
    write_run(path, session, settings, session.scripts, playback, violations, firmware=firmware)


def write_run(
    path: Path,
    session: Session,
    settings: Settings,
    scripts: Sequence[Script],
    playback: Playback,
    violations: Sequence[Violation],
    **more: object,
) -> None:
    """The session gives the copies of other files, and what is accepted."""
    content = {
        "kind": _KIND,
        "format": FORMAT,
        **more,
        "violations": [{"id": v.id, "boot": v.boot, "cycle": v.cycle} for v in violations],
        "failures": [
            {name: value for name in FAILURE_FIELDS if (value := getattr(failure, name))}
            for failure in playback.failures
        ],
        "inputs": [asdict(one) for one in playback.inputs],
        "hunt": session.is_hunt,
        "allowance": playback.allowance,
        "result": playback.result and [[one.name, one.text, one.json] for one in playback.result],
        "accepted": sorted(session.accepted),
        "flags": _flags_of(settings),
        "scripts": [{"name": s.source.name, "text": s.source.text} for s in scripts],
        "files": {
            name: base64.b64encode(data).decode() for name, data in session.copies.files.items()
        },
    }
    text = json.dumps(content | {"checksum": _checksum(content)}, indent=1)
    if len(text) > MAX_REPLAY_BYTES:
        raise InputError(
            f"{path} would be larger than the limit of {MAX_REPLAY_BYTES >> 20} MiB",
            "lower --max-cycles, or fail the power less often",
        )
    write_file(path, f"{text}\n".encode())


def seen_from(replay: Path, file: Path) -> Path:
    try:
        return Path(os.path.relpath(os.path.realpath(file), os.path.realpath(replay.parent)))
    except ValueError:  # They are on two drives.
        return Path(os.path.realpath(file))


def beside(replay: Path, saved: Path | str) -> Path:
    try:
        return shortest_path(Path(os.path.realpath(replay.parent / saved)))
    except ValueError:
        raise _damaged(replay, f"no file can have the name {str(saved)!a}") from None


def is_replay(path: Path) -> bool:
    return _KIND.encode() in peek(path, 100)


def _checksum(content: dict[str, Any]) -> str:
    """Of the values, so that another layout or other line ends do no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _flags_of(settings: Settings) -> dict[str, object]:
    """As they would be typed. An `until` from a script must stay there, to see its definitions."""
    flags: dict[str, Any] = {name: getattr(settings, name) for name in _SAVED}
    until = settings.until and settings.until.span
    flags |= {
        "until": until.source.text if until and not until.source.path else None,
        "supply": settings.supply and str(settings.supply),
        "svd": settings.svd and str(settings.svd),
        "fail_every": settings.fail_every and "..".join(map(str, settings.fail_every)),
        "uart_in": [[port, str(path)] for port, path in settings.uart_in],
    }
    return {name: value for name, value in flags.items() if value is not None}


@dataclass(frozen=True)
class Replay:
    session: Session
    playback: Playback
    expected: dict[str, tuple[int, int]]  # the boot and cycle of each violation, by id

    def run(self, log: Callable[[str], None] = lambda _: None) -> Outcome:
        outcome = self.session.run(log, playback=self.playback)
        compare_with_saved(outcome, self.expected)
        return outcome


def compare_with_saved(outcome: Outcome, expected: dict[str, tuple[int, int]]) -> None:
    found = {one.id: (one.boot, one.cycle) for one in outcome.violations}
    for id, (boot, cycle) in expected.items():
        if id not in found:
            outcome.doubts.append(f"the saved violation `{id}` did not come back")
        elif found[id][0] != boot or (found[id][1] != cycle and not outcome.target):
            outcome.warnings.append(
                f"`{id}` came at another time when it was saved: boot {boot}, cycle {cycle:,}"
            )


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise _damaged(
            path,
            f"it lacks {error}" if isinstance(error, KeyError) else "a value is of the wrong kind",
        ) from None


def read_saved(path: Path) -> "Saved":
    content = _read(path)
    with parsing(path):
        return Saved.parse(content)


def open_replay(path: Path, saved: "Saved | None" = None, **flags: Any) -> Replay:
    """`flags` are as for `read_scripts`."""
    saved = saved or read_saved(path)
    if saved.network is not None:
        raise InputError(f"{path} is a network's run, which only `wringerx replay` alone can play")
    given = from_flags(flags)
    supply = saved.flags.get("supply")
    given["supply"] = supply and supply.moved(lambda trace: beside(path, trace))
    scripts, settings = saved.settle({"elf": beside(path, saved.elf)} | given)
    assert settings.elf
    check_firmware(path, settings.elf, saved.sha256, "elf" in given)
    session = Session(
        scripts, settings, saved.playback.is_hunt, Copies(saved.files, is_sealed=True)
    )
    session.accepted = dict.fromkeys(saved.accepted, 0) | session.accepted
    return Replay(session, saved.playback, saved.expected)


def check_firmware(path: Path, elf: Path, sha256: str, is_given: bool) -> None:
    if not is_given and not os.path.isfile(elf):
        raise InputError(
            f"{path} is for {elf}, which is not there", "name that firmware with --elf"
        )
    if Firmware.load(elf).sha256 != sha256:
        message = f"{path} was saved for another ELF than {elf}"
        hint = f"its addresses fit only that build, whose SHA-256 is {sha256}; name that with --elf"
        raise InputError(message, hint)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"the replay file {path} is damaged: {cause}", "save it again with --save")


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_REPLAY_BYTES)
    foreign = InputError(
        f"{path} is not a replay file", "`hunt --save` and `load --save` write them"
    )
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise (
            _damaged(path, f"it is not whole JSON ({error})") if _KIND in text[:100] else foreign
        ) from None
    if not isinstance(content, dict) or (
        content.get("kind") != _KIND and "checksum" not in content
    ):
        raise foreign
    version = content.get("format")
    if type(version) is int and version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this wringerx reads up to {FORMAT}",
            "update wringerx",
        )
    if content.pop("checksum", None) != _checksum(content):
        raise _damaged(path, "its checksum does not match")
    return content


def _of(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _count(value: Any, most: int) -> int:
    if not 0 <= _of(int, value) <= most:
        raise ValueError
    return int(value)


def _numbers(saved: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _count(value, LARGEST_COUNT if name in _WIDE_FIELDS else 2**32 - 1)
        for name, value in saved.items()
    }


def _failure(saved: dict[str, Any]) -> Failure:
    return Failure(**_numbers(saved))


def _input(saved: dict[str, Any]) -> Input:
    numbers = dict(saved)
    if (kind := numbers.pop("kind")) not in INPUT_KINDS:
        raise ValueError
    return Input(kind, **_numbers(numbers))


@dataclass(frozen=True)
class Saved:
    elf: str
    sha256: str
    sources: list[Source]
    files: dict[str, bytes]
    flags: dict[str, Any]
    accepted: list[str]
    playback: Playback
    expected: dict[str, tuple[int, int]]
    network: Any  # None for one device

    def settle(self, given: dict[str, Any]) -> tuple[list[Script], Settings]:
        # The scripts' own clauses must not make a replay read or write files.
        unsaved = {f.name: f.default for f in fields(Settings) if f.name not in _SAVED}
        scripts = [Script.parse(source) for source in self.sources]
        forms = [form for script in scripts for form in script.forms]
        return scripts, settle(forms, self.flags | unsaved | given)

    @classmethod
    def parse(cls, content: dict[str, Any]) -> "Saved":
        allowance, result = content["allowance"], content["result"]
        flags = {name: content["flags"].get(name) for name in _SAVED}
        inputs = tuple(
            (_of(str | None, port), Path(file)) for port, file in flags.pop("uart_in") or ()
        )
        flags["nv"] = tuple(_of(str, text) for text in flags["nv"] or ())
        switches = {name: _of(bool, flags[name]) for name in ("like_hardware", "keep_going")}
        return cls(
            _of(str, content["firmware"]["path"]),
            _of(str, content["firmware"]["sha256"]),
            [Source(s["name"], _of(str, s["text"]), Path(s["name"])) for s in content["scripts"]],
            {
                name: base64.b64decode(data, validate=True)
                for name, data in content["files"].items()
            },
            from_flags(flags) | switches | {"uart_in": inputs, "nv": flags["nv"]},
            [_of(str, id) for id in content["accepted"]],
            Playback(
                tuple(map(_failure, content["failures"])),
                None if allowance is None else _count(allowance, LARGEST_COUNT),
                None
                if result is None
                else tuple(Shown(_of(str, n), _of(str, t), j) for n, t, j in result),
                _of(bool, content["hunt"]),
                tuple(map(_input, content.get("inputs", ()))),
            ),
            {
                _of(str, one["id"]): (_of(int, one["boot"]), _of(int, one["cycle"]))
                for one in content["violations"]
            },
            content.get("network"),
        )
