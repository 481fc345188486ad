"""What a probe tells of its own accord. messages.def names the fields."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from typing import Any

from wringerx.errors import TargetError
from wringerx.probe.frames import Message
from wringerx.records import dataclass


@dataclass(frozen=True)
class Stopped:
    reason: int
    detail: int
    pc: int
    last_pc: int  # of the instruction that the latest instant was about
    instructions: int
    cycles: int
    nanoseconds: int
    boots: int
    faults: int
    unseen_writes: int
    blind_nanoseconds: int = 0
    vague_accesses: int = 0
    has_lost_return: int = 0
    tail: bytes = b""  # for a debugger


@dataclass(frozen=True)
class Report:
    kind: int
    slot: int
    offset: int
    pc: int
    cycle: int
    boot: int
    tail: bytes = b""
    sequence: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Problem:
    problem: int
    primitive: int
    expected: int
    rule_slot: int
    rule: int
    depth: int
    tail: bytes = b""


@dataclass(frozen=True)
class Fault:
    """One entry of the schedule. For a register, `address` is its number."""

    kind: int
    address: int
    size: int
    mask: int
    value: int
    boot: int
    cycle: int
    announced: int
    pc: int = 0
    # These only place one that is to be played: see `wx_fault`.
    instants: int = 0
    relative: int = 0
    hits: int = 0


@dataclass(frozen=True)
class Hits:
    slot: int
    rule: int
    count: int
    unfired_handlers: int = 0


@dataclass(frozen=True)
class Repeats:
    slot: int
    offset: int
    count: int
    tail: bytes = b""


@dataclass(frozen=True)
class Sent:
    """A frame for the host to carry."""

    destination: int
    is_message: int
    tail: bytes = b""


Event = Stopped | Report | Problem | Fault | Hits | Repeats | Sent
_BY_NAME = {
    kind.__name__.lower(): kind for kind in (Stopped, Report, Problem, Fault, Hits, Repeats, Sent)
}


def event_of(message: Message) -> Event:
    fields: dict[str, Any] = dict(message.fields)
    kind = _BY_NAME[message.type.name]
    if not hasattr(kind, "sequence"):
        del fields["sequence"]
    if hasattr(kind, "tail"):
        fields["tail"] = message.tail
    event: Event = kind(**fields)
    return event


def misfit() -> TargetError:
    return TargetError(
        "the probe has sent what does not fit the scripts that it was given",
        "reset it, and check that it has the firmware of this version of wringerx",
    )


@contextmanager
def decoding() -> Iterator[None]:
    """About a look-up of what an event names. A checksum does not show that the probe is sound."""
    try:
        yield
    except (LookupError, ValueError, OverflowError, RecursionError) as error:
        raise misfit() from error
