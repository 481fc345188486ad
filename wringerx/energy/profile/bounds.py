"""Which triggers bound each figure of a profile, and the handlers that tell the ledger of them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from wringerx.lang.compiler import Script
from wringerx.lang.reader import read_one
from wringerx.lang.source import Source
from wringerx.native import lib

MAIN = "(call main)"
_FLAG = "--between"

Pair = tuple[str, str]


@dataclass(frozen=True)
class Hook:
    """A script of one handler, whose `log` is an entry in the ledger."""

    script: Script
    entry: int
    pair: Pair | None = None  # of `--between`


@dataclass(frozen=True)
class Bounds:
    """Each is a trigger's text, or None if the scripts have none for it."""

    main: str | None
    startup_end: str | None
    checkpoint_start: str | None
    checkpoint: str | None
    shutdown_start: str | None
    shutdown_end: str | None

    @classmethod
    def among(cls, events: Collection[str], has_main: bool) -> "Bounds":
        def first(*names: str) -> str | None:
            return next((name for name in names if name in events), None)

        main = MAIN if has_main else None
        return cls(
            main,
            first("startup-end", "restore") or main,
            first("checkpoint-start"),
            first("checkpoint"),
            first("shutdown-start"),
            first("shutdown-end", "checkpoint"),
        )

    @property
    def saving(self) -> str | None:
        """With no `shutdown-start`, a shut-down begins with the interrupt in which this fires."""
        return None if self.shutdown_start else self.checkpoint_start or self.checkpoint

    def hooks(self) -> list[Hook]:
        triggers = {  # in the order for those that fire at once
            lib.WX_ENTRY_BOOT: "boot",
            lib.WX_ENTRY_MAIN: self.main,
            lib.WX_ENTRY_SHUTDOWN_START: self.shutdown_start,
            lib.WX_ENTRY_SHUTDOWN_IF_INTERRUPT: self.saving,
            lib.WX_ENTRY_CHECKPOINT_START: self.checkpoint_start,
            lib.WX_ENTRY_CHECKPOINT: self.checkpoint,
            lib.WX_ENTRY_SHUTDOWN_END: self.shutdown_end,
            lib.WX_ENTRY_STARTUP_END: self.startup_end,
        }
        return [Hook(_handler("profile", text), entry) for entry, text in triggers.items() if text]


def read_pairs(pairs: Sequence[Sequence[str]]) -> list[Pair]:
    return list(dict.fromkeys((_trigger_text(start), _trigger_text(end)) for start, end in pairs))


def _trigger_text(text: str) -> str:
    hint = "write an event's name, or a trigger in quotes, as '(call save_state)'"
    return read_one(_FLAG, text, "trigger", hint).span.text


def stopwatch_hooks(pairs: Sequence[Pair]) -> Iterator[Hook]:
    for index, pair in enumerate(pairs):
        first = lib.WX_ENTRY_STOPWATCHES + 2 * index
        hooks = [Hook(_handler(_FLAG, text), first + i, pair) for i, text in enumerate(pair)]
        # From a trigger to itself is from one time to the next.
        is_period = str(hooks[0].script.forms[0]) == str(hooks[1].script.forms[0])
        yield from reversed(hooks) if is_period else hooks


def _handler(origin: str, trigger: str) -> Script:
    return Script.parse(Source(origin, f"(on {trigger}\n(log 0))"))
