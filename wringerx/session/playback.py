"""Power failures and inputs that are placed beforehand, and their playing on a node."""

from dataclasses import fields

from wringerx.errors import InputError
from wringerx.native import ffi, lib
from wringerx.probe.events import Fault
from wringerx.records import dataclass
from wringerx.session.node import Node
from wringerx.session.outcome import Shown


@dataclass(frozen=True)
class Failure:
    """It strikes `delay` cycles after the device has come to `address` for the `hits`th time in
    this boot; with no hits, after the boot. The last three fields only say where that was."""

    boot: int
    address: int = 0
    hits: int = 0
    delay: int = 0
    instants: int = 0  # of handlers, which run in that cycle before it
    announced: bool = False  # the handlers that come before the next instruction have run
    words_kept: int = 0  # if it tears the store that ends there
    pc: int = 0
    cycle: int = 0
    fade: int = 0  # cycles until the brown-out, if the supply is held

    def as_fault(self) -> Fault:
        return Fault(
            lib.WX_FAULT_POWER_FAIL, 0, 0, self.words_kept, 0, self.boot, self.delay,
            self.announced, pc=self.address, instants=self.instants, relative=True, hits=self.hits,
        )  # fmt: skip


FAILURE_FIELDS = tuple(field.name for field in fields(Failure))

INPUT_KINDS = {
    "edge": lib.WX_INPUT_EDGE,
    "start": lib.WX_INPUT_START,
    "byte": lib.WX_INPUT_BYTE,
    "sample": lib.WX_INPUT_SAMPLE,
    "load": lib.WX_INPUT_LOAD,
    "interrupt": lib.WX_INPUT_INTERRUPT,
}


@dataclass(frozen=True)
class Input:
    """See `wx_input_kind`. Only the simulator takes it."""

    kind: str
    boot: int
    cycle: int
    channel: int = 0
    value: int = 0
    announced: bool = False
    usual: int = 0  # what a load would read without it, for the reader

    def as_fault(self) -> Fault:
        return Fault(
            lib.WX_FAULT_INPUT, self.channel, 0, INPUT_KINDS[self.kind], self.value, self.boot,
            self.cycle, self.announced,
        )  # fmt: skip


@dataclass(frozen=True)
class Playback:
    """These failures take the place of the scripts' own. A hunt also gives the `allowance` of
    cycles after which a boot is a hang, and the `result` of the steady run."""

    failures: tuple[Failure, ...] = ()
    allowance: int | None = None
    result: tuple[Shown, ...] | None = None
    is_hunt: bool = False  # where a trigger need fire in only one of the runs
    inputs: tuple[Input, ...] = ()

    @property
    def deadline(self) -> int | None:
        """The cycle at which the last boot has used up its allowance."""
        start = self.failures[-1].cycle + self.failures[-1].fade if self.failures else 0
        return None if self.allowance is None else start + self.allowance


class Player:
    """Hands its entries to the probe in batches. The probe halts as it takes the last of each."""

    def __init__(self, node: Node, playback: Playback) -> None:
        if playback.inputs and not node.is_simulated:
            raise InputError("only the simulator can play a file's inputs", "leave out --target")
        self._node = node
        entries: list[Input | Failure] = [*playback.inputs, *playback.failures]
        self._entries = sorted(entries, key=lambda entry: entry.boot)  # a failure ends its boot
        self.queued = 0  # so far
        self.waiting = 0  # in the probe's queue
        if node.is_simulated and any(failure.words_kept for failure in playback.failures):
            node.simulator.allow_torn_stores()

    def queue_batch(self) -> None:
        batch = self._entries[self.queued : self.queued + lib.WX_MAX_SCHEDULED]
        self.waiting, self.queued = len(batch), self.queued + len(batch)
        for number, entry in enumerate(batch, start=1):
            self._node.probe.schedule(entry.as_fault(), then_halt=number == len(batch))


class Locator:
    """Watches a node that is yet to run, and places its failures by address and hit count."""

    def __init__(self, node: Node) -> None:
        self._locator = node.own(lib.wx_locator_new(node.native), lib.wx_locator_free)

    def failures(self) -> tuple[Failure, ...]:
        start, count = ffi.new("wx_located_failure **"), ffi.new("size_t *")
        if not lib.wx_locator_failures(self._locator, start, count):
            raise MemoryError
        located = (start[0][index] for index in range(count[0]))
        return tuple(
            Failure(**{name: getattr(one, name) for name in FAILURE_FIELDS}) for one in located
        )
