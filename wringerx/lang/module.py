"""What a module listens to and reports, gathered while its scripts are expanded."""

from collections.abc import Hashable
from dataclasses import field
from enum import Enum, auto

from wringerx.firmware import CType
from wringerx.lang.source import Span
from wringerx.lang.tree import Node
from wringerx.lang.values import Texts
from wringerx.records import dataclass

# Lower ranks run first. Named events lie between the first two, each after those that it uses.
TIMER_RANK, HANDLER_RANK, UNTIL_RANK, STUB_RANK, AIM_RANK = 0, 200, 201, 202, 255


@dataclass(frozen=True)
class Site:
    """An instruction at which the device stops. `kind` is a `wx_site_kind`."""

    address: int
    kind: int
    operand: int = 1  # an odd address, to which nothing goes
    skipped: int = 0  # as for an instruction
    # Of a return or a tail jump
    frame: int = 0  # from SP before it
    link: int | None = None  # the register with the return address after it; or else the frame


@dataclass(eq=False)
class Signal:
    """Something that can fire: the probe's `wx_source`."""

    number: int
    kind: int
    label: str
    start: int = 0
    size: int = 0
    flags: int = 0
    joins: int = 0  # a bit for each byte that continues a scalar
    reach: range = range(0)  # where it can be, which is more than its size if it moves
    sites: tuple[Site, ...] = ()


class Role(Enum):
    """What it means if a rule never fires."""

    CHECK = auto()  # the run proves nothing
    LASTING = auto()  # no boot was long enough for a check, whose timer could never expire
    LASTING_CHECK = auto()  # the same, where a stuck device comes to the end too
    NOTABLE = auto()  # the user should know
    SILENT = auto()


@dataclass(eq=False)
class Rule:
    """`role` is None until the whole program is known."""

    number: int
    span: Span
    trigger_text: str
    signals: list[int]
    rank: int
    flags: int
    handler: Node
    role: Role | None
    follows: Node | None = None  # it also wakes when a place that this reads changes
    follows_registers: bool = False  # and at every step, if it reads a register
    is_written_out: bool = False  # by the user, and not by a bundled library


@dataclass(frozen=True)
class Layout:
    """Says what some bytes are. With no type, they are plain memory."""

    text: str
    type: CType | None
    bit_offset: int = 0
    bit_size: int = 0
    start: int | None = None
    end: int | None = None  # for the stack, which has no fixed start


@dataclass(frozen=True)
class Evidence:
    """With a layout, it is (address . bytes) or an integer; for differences, two snapshots."""

    text: str
    layout: Layout | None = None
    is_differences: bool = False


@dataclass(frozen=True)
class ReportSite:
    evidence: tuple[Evidence, ...]


class DoubtSite(ReportSite):
    """Its log is a text, and whether that is now a reason to doubt the run."""


@dataclass(frozen=True)
class FaultModel:
    """With one parameter it strikes a byte, and with two a bit."""

    span: Span
    signal: int
    parameters: int


@dataclass(eq=False)
class Module:
    texts: Texts = field(default_factory=Texts)
    signals: list[Signal] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    layouts: list[Layout] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fault_models: dict[str, FaultModel] = field(default_factory=dict)
    handlers: dict[str, int] = field(default_factory=dict)  # where `interrupt` stops, by vector
    waits_for_voltage: bool = False
    _shared: dict[Hashable, Signal] = field(default_factory=dict)

    def signal(self, kind: int, label: str, identity: Hashable | None) -> Signal:
        """One for each kind and identity; with no identity, a new one."""
        if identity is None or (kind, identity) not in self._shared:
            self.signals.append(Signal(len(self.signals), kind, label))
            self._shared[kind, identity] = self.signals[-1]
        return self._shared[kind, identity]

    def live_signals(self) -> list[Signal]:
        """Those that a rule listens to."""
        numbers = {number for rule in self.rules for number in rule.signals}
        return [self.signals[number] for number in sorted(numbers)]

    def warn(self, span: Span, text: str) -> None:
        self.warnings.append(f"{span}: {text}")

    def ignore_failure(self, span: Span) -> None:
        self.warn(span, "this power failure is ignored, since the hunt tries them all")
