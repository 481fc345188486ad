"""What goes into a watch plan, and what comes out."""

from enum import Enum

from wringerx.isa import Access
from wringerx.records import dataclass


@dataclass(frozen=True)
class Capabilities:
    """A target's debug resources, as `wx_capabilities` states them."""

    comparators: int | None  # None: unlimited
    watch_comparators: int  # a pool of its own for watchpoints; 0 if they share the first
    watch_cost: int  # comparators that one watched range takes
    sees_dma: bool
    armed_before_boot: bool
    can_patch: bool
    halt_latency: int = 0  # instructions that may run after a watchpoint hits
    cycle_counter: bool = True
    is_real: bool = False
    watch_span: int = 0  # if not 0, `watch_cost` is for each aligned block of so many bytes
    unwatchable: tuple[range, ...] = ()  # where its watchpoints are known to miss accesses


@dataclass(frozen=True)
class WatchRequest:
    label: str
    start: int
    size: int
    reads: bool
    writes: bool


@dataclass(frozen=True)
class Watchpoint:
    """A range to arm on the target. It serves every request that lies within it."""

    start: int
    size: int
    reads: bool
    writes: bool


class Method(Enum):
    WATCHPOINT = "watchpoint"
    BREAKPOINTS = "breakpoints"
    POLLING = "polling"


@dataclass(frozen=True)
class AccessSite:
    """One data access of the instruction at `address`."""

    address: int
    access: Access
    skipped: int = 0  # as for the instruction


@dataclass(frozen=True)
class Gap:
    """A way in which a place could be touched unseen."""

    address: int | None  # of the code, where it is known
    reason: str
    assumed: bool  # nothing in the image suggests that it happens, as with a stack overflow


@dataclass(frozen=True)
class PlannedWatch:
    """`must` and `may` are empty for a watchpoint, unless the plan was asked to explain."""

    request: WatchRequest
    method: Method
    must: tuple[AccessSite, ...]
    may: tuple[AccessSite, ...]
    could_miss: tuple[Gap, ...]


@dataclass(frozen=True)
class WatchPlan:
    watches: tuple[PlannedWatch, ...]  # in the order of the requests
    hardware_breakpoints: tuple[int, ...]
    patched_breakpoints: tuple[int, ...]
    sites: tuple[AccessSite, ...]  # where to stop and work out an access's address
    stepping: bool
    comparators_used: int  # from both pools
    watchpoints: tuple[Watchpoint, ...]
