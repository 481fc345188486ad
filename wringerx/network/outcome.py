"""What a network's run found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING

from wringerx.lang.values import Value
from wringerx.records import dataclass
from wringerx.session.outcome import Outcome, Violation

if TYPE_CHECKING:
    from wringerx.network.in_band.reach import Reach
    from wringerx.network.layout import Layout
    from wringerx.network.medium import Record

# In the order of `wx_hop_fate`.
FATES = ("heard", "lost", "receiver-off", "receiver-full", "queue-full", "sender-off")


@dataclass(frozen=True)
class Hop:
    """One frame on one link: a script's message, or with no `tag` an application's packet.

    `cause` is the frame whose handler sent this one. One that never left has no number."""

    frame: int | None
    cause: int | None
    sent_ns: int
    arrived_ns: int  # or when it would have
    sender: int
    receiver: int | None
    destination: int | None  # None: all
    fate: str
    rssi: int
    data: bytes
    tag: str | None
    values: tuple[Value, ...]


@dataclass
class NodeViolation(Violation):
    """The first on any node. `hops` are the latest to that node, and those that led to them."""

    node: int = 0
    ns: int = 0
    nodes: list[int] = field(default_factory=list)  # all on which it occurred
    hops: list[Hop] = field(default_factory=list)


@dataclass(frozen=True)
class Traffic:
    """`fates` counts the frames that were for a node, and those that it could not send."""

    sent: int
    fates: Mapping[str, int]


@dataclass(frozen=True)
class NodeResult:
    id: int
    outcome: Outcome  # its own counts, outputs and serial ports
    state: str  # at the end: on, off, finished or crashed
    packets: Traffic
    messages: Traffic


@dataclass(kw_only=True)
class NetworkOutcome(Outcome):
    """Its counts are sums. `firmware` and `chip` are those of the first node."""

    layout: Layout
    record: Record
    ns: int = 0
    nodes: list[NodeResult] = field(default_factory=list)
    in_band: Reach | None = None
