"""A debugger for each node of a network. One is chosen, and the others run whenever it does."""

from collections.abc import Callable
from dataclasses import replace

from wringerx.debugging.debugger import Debugger, Loaded
from wringerx.debugging.stepper import Stepper
from wringerx.debugging.stops import Position, Stop
from wringerx.debugging.timeline import Timeline
from wringerx.errors import InputError
from wringerx.lang.compiler import Program
from wringerx.native import lib
from wringerx.network.member import Member
from wringerx.network.network import Network
from wringerx.network.outcome import NodeViolation
from wringerx.network.running import NetworkRun
from wringerx.network.wording import named, seconds_text
from wringerx.probe.events import Event, Stopped
from wringerx.session.outcome import Violation
from wringerx.session.playback import Playback
from wringerx.session.run import Run

Hear = Callable[[Event], None]

_ENDINGS = (
    lib.WX_STOPPED_FINISH,
    lib.WX_STOPPED_CRASH,
    lib.WX_STOPPED_UNSUPPORTED,
    lib.WX_STOPPED_SUPPLY,
)
_FLOOD = "a message flood has filled the radios' queues, so the network cannot go on"
_UNWATCHED = (
    "this invariant reads a variable of other nodes that no script's invariant does, and does not "
    "wake when that changes; put it in a script"
)


class NetworkDebugger:
    """`elsewhere` is the node, and its stop, that has last cut the chosen one's run short."""

    def __init__(self, network: Network, log: Callable[[str], None]) -> None:
        self.run, self.log = NetworkRun(network, log), log
        self.members, self.medium = self.run.members, self.run.medium
        self._debuggers: dict[int, NodeDebugger] = {}
        self._deadline_ns = network.layout.duration_ns
        self._ended: set[int] = set()
        self._cause: Stop | None = None  # for which the chosen node was halted
        self.elsewhere: tuple[int, Stop] | None = None
        self.chosen = self._debugger_of(next(iter(self.members)))
        self.chosen.halt()

    def _debugger_of(self, id: int) -> "NodeDebugger":
        if id not in self._debuggers:
            self._debuggers[id] = NodeDebugger(self, self.members[id])
        return self._debuggers[id]

    def choose(self, id: int) -> "NodeDebugger":
        if id not in self.members:
            raise InputError(f"there is no node {id}", f"the network has {named(self.members)}")
        if id != self.chosen.id:
            if self.chosen.id not in self._ended:
                self.chosen.let_run()
            self.chosen = self._debugger_of(id)
            self.chosen.halt()
        return self.chosen

    def allow(self, ns: int | None = None) -> None:
        """So much more time; by default, up to the next multiple of the network's duration."""
        now, duration = self.run.ns, self.run.network.layout.duration_ns
        self._deadline_ns = (now // duration + 1) * duration if ns is None else now + ns

    def take_cause(self) -> Stop | None:
        cause, self._cause = self._cause, None
        return cause

    def note_stop(self, id: int, stopped: Stopped) -> None:
        is_over = stopped.reason in _ENDINGS
        (self._ended.add if is_over else self._ended.discard)(id)
        self.members[id].last_stop, self.members[id].is_running = stopped, not is_over

    def until_stop(self, hear: Hear) -> Stopped:
        """Of the chosen node, whose probe has just been told to run."""
        chosen = self.chosen
        self.medium.review(chosen.id)
        while True:
            id, pause = self.medium.run(self._deadline_ns, briefly=True)
            self.run.ns = max(self.run.ns, pause.ns)
            if pause.news == lib.WX_NET_WANTS_HOST and id == chosen.id:
                if stopped := chosen.listen(hear):
                    return stopped
            elif pause.news == lib.WX_NET_WANTS_HOST:
                self._attend(self._debugger_of(id))
            elif pause.news == lib.WX_NET_TIME_IS_UP:
                self._cause = Stop("timeout", chosen.position)
                self.allow()
            elif pause.news == lib.WX_NET_FLOODED:
                self._cause = Stop("error", chosen.position, message=_FLOOD)
            if self.elsewhere or (not self._cause and chosen.must_stop()):
                self._cause = Stop("interrupted", chosen.position)
            if self._cause:
                return chosen.halt(hear)

    def _attend(self, other: "NodeDebugger") -> None:
        if not (stopped := other.listen()):
            return
        stop = other.judge(stopped)
        if stop is None:
            other.let_run()
        elif stop.reason in ("finished", "idle") and not stop.violations:
            self.log(f"node {other.id}: {stop.message or stop.reason}")
        else:
            self.elsewhere = other.id, stop


class _NodeStepper(Stepper):
    def __init__(self, run: Run, network: NetworkDebugger) -> None:
        super().__init__(run)
        self._network = network

    def _await_stop(self, hear: Hear) -> Stopped:
        stopped = self._network.until_stop(hear)
        self.note_change()  # It may have been asked where it stands, while it ran.
        return stopped

    def let_run(self, limit: int) -> None:
        self.aim()
        assert self._goal
        self._controls.go(self._goal, limit, lib.WX_HANGS_IGNORED)
        self._goal = self._standing = None

    def run_slice(self, limit: int, hangs: int, hear: Hear) -> Stopped | None:
        return super().run_slice(limit, lib.WX_HANGS_IGNORED, hear)  # A packet may yet come.


class NodeDebugger(Debugger):
    _stepper: _NodeStepper

    def __init__(self, network: NetworkDebugger, member: Member) -> None:
        self.network, self._member, self.id = network, member, member.id

        def log(line: str) -> None:
            network.log(line if network.chosen is self else f"node {self.id} {line}")

        super().__init__(member.kind.session, None, log)

    def _start(self, playback: Playback | None) -> tuple[Run, Stepper]:
        return self._member.run, _NodeStepper(self._member.run, self.network)

    def _new_timeline(self) -> None:
        return None

    def _first_stop(self) -> Stop:
        return Stop("step", self.position)

    @property
    def timeline(self) -> Timeline:
        raise InputError(
            "a network cannot go back in time, and has no marks",
            "the same seed gives the same run: start again, and `,wait` up to that time",
        )

    def when(self, position: Position) -> str:
        state = ", without power" * (self._member.state == "off")
        return (
            f"node {self.id}{state}, {seconds_text(self.network.run.ns)}, {super().when(position)}"
        )

    def boot(self) -> Stop:
        """Up to its first instruction."""
        return self._go(0)

    def listen(self, hear: Hear | None = None) -> Stopped | None:
        """Takes what its probe has sent, up to a stop."""
        probe, stopped = self.node.probe, None
        while not stopped and probe.has_event():
            if isinstance(event := probe.next_event(), Stopped):
                self.network.note_stop(self.id, stopped := event)
            else:
                (hear or self._hear)(event)
        self.network.medium.review(self.id)
        return stopped

    def halt(self, hear: Hear | None = None) -> Stopped:
        """At the network's time, if it rests."""
        self.network.medium.catch_up(self.id, self.network.run.ns)
        probe = self.node.probe
        probe.halt()
        lib.wx_node_poll(self.node.native)  # It stops at once, unless it has before.
        stopped = self.listen(hear) or probe.last_stop
        self._stepper.note_change()
        assert stopped
        return stopped

    def let_run(self) -> None:
        self.arm()
        self._stepper.let_run(self.session.settings.max_cycles)
        self.network.medium.review(self.id)

    def judge(self, stopped: Stopped) -> Stop | None:
        """Of a node that is not the chosen one. None if it is to go on."""
        self._stepper.note_change()
        self._run.examine_violations()
        return super()._judge(stopped)

    def _judge(self, stopped: Stopped) -> Stop | None:
        cause = self.network.take_cause()
        if cause and stopped.reason == lib.WX_STOPPED_HALT:
            return replace(cause, position=self.position, violations=self._tell())
        return super()._judge(stopped)

    def _tell(self) -> list[Violation]:
        ns = self.network.run.ns
        return [
            NodeViolation(
                **vars(one),
                node=self.id,
                ns=ns,
                hops=self.network.medium.record.leading_to(self.id, ns),
            )
            for one in super()._tell()
        ]

    def load(self, slot: int, program: Program, image: bytes) -> Loaded:
        peers = self.network.run.network.peers
        if any(rule.follows for rule in program.module.rules):
            for key in peers.watched.keys() - peers.published:
                del peers.watched[key]
                program.module.warnings += [_UNWATCHED]
        return super().load(slot, program, image)
