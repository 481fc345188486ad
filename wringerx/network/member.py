"""One node of a running network, as the host sees it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from wringerx.errors import TargetError
from wringerx.lang.source import ScriptError
from wringerx.lang.values import Symbol
from wringerx.native import ffi, lib
from wringerx.network.layout import Site
from wringerx.network.medium import Medium
from wringerx.network.network import LAST_WORD, Kind, on_nodes
from wringerx.network.outcome import NodeResult
from wringerx.network.wording import log_line
from wringerx.probe.events import Event, Hits, Repeats, Sent, Stopped
from wringerx.session import endings
from wringerx.session.outcome import Violation
from wringerx.varint import varints


class Member:
    """`clock` gives the network's time."""

    def __init__(
        self,
        kind: Kind,
        site: Site,
        medium: Medium,
        seed: int,
        log: Callable[[str], None],
        clock: Callable[[], int],
    ) -> None:
        self.id, self.kind, self._medium, self._clock = site.id, kind, medium, clock
        self.last_stop: Stopped | None = None
        self.is_running = False
        self.is_on_trial = False  # so what the simulator cannot run is a fault's doing
        self._violations_taken = 0

        def log_here(line: str) -> None:
            log(log_line(site.id, clock(), line))

        with self.blamed():
            self.run = kind.start(site, medium, seed, log_here)
        self.node, self.outcome = self.run.node, self.run.outcome

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except ScriptError as error:
            raise on_nodes([self.id], error) from None

    def resume(self) -> None:
        self.node.probe.run(self.kind.session.settings.max_cycles)
        self.is_running = True

    def listen(self, seconds: float = 0) -> Stopped | None:
        """Takes what its probe has sent, up to a stop."""
        probe = self.node.probe
        with self.blamed():
            while probe.has_event(seconds * self.is_running):
                event, seconds = probe.next_event(), 0
                if isinstance(event, Stopped):
                    self._note_stop(event)
                    return event
                if isinstance(event, Sent):
                    is_message = bool(event.is_message)
                    self._medium.send(
                        self.id, self._clock(), event.destination, is_message, event.tail
                    )
                else:
                    self.take(event)
        return None

    def take(self, event: Event) -> None:
        self.run.hear(event)

    def hear(self, hop: Any, heard: int, out_of: int) -> None:
        """Carries a `wx_hop` to a real node."""
        fields = {
            name: getattr(hop, name) for name in ("is_message", "sender", "destination", "weakness")
        }
        if self.is_running:
            data = bytes(ffi.buffer(hop.bytes, hop.size))
            self.node.probe.command("hear", data, heard=heard, out_of=out_of, **fields)

    def finish(self) -> bool:
        """Has its probe end the run. False if it has no power."""
        if self.node.is_simulated:
            return self._medium.finish(self.id)
        word = self.run.programs[0].module.texts.immediate(Symbol(LAST_WORD)) or 0
        fields = dict.fromkeys(("weakness", "heard", "out_of"), 0) | {"destination": self.id}
        self.node.probe.command("hear", varints(word), is_message=True, sender=self.id, **fields)
        return True

    def until_stop(self) -> Stopped:
        while not (stop := self.listen(1)):
            continue
        return stop

    def _note_stop(self, stop: Stopped) -> None:
        self.last_stop, self.is_running = stop, False
        self.run.examine_violations()
        if stop.reason in (lib.WX_STOPPED_CRASH, lib.WX_STOPPED_UNSUPPORTED):
            self.run.die(stop, self._crash(stop))

    def _crash(self, stop: Stopped) -> endings.Fatality:
        try:
            return endings.crash(self.node, stop)
        except TargetError as error:
            if not self.is_on_trial:
                raise
            return endings.Fatality("crash", stop.pc, error.message)

    def take_violations(self) -> list[Violation]:
        """Those that are new on this node."""
        new = self.outcome.violations[self._violations_taken :]
        self._violations_taken += len(new)
        return new

    def tally(self) -> list[Hits]:
        """Also counts the repeats of its violations."""
        events = self.node.probe.tally()
        for event in events:
            if isinstance(event, Repeats):
                self.run.count_repeats(event)
        return [event for event in events if isinstance(event, Hits)]

    @property
    def state(self) -> str:
        reason = None if self.is_running or not self.last_stop else self.last_stop.reason
        if reason in (lib.WX_STOPPED_CRASH, lib.WX_STOPPED_UNSUPPORTED):
            return "crashed"
        if reason == lib.WX_STOPPED_FINISH:
            return "finished"
        is_off = self.node.is_simulated and not self._medium.standing(self.id).has_power
        return "off" if is_off or reason == lib.WX_STOPPED_SUPPLY else "on"

    def result(self) -> NodeResult:
        outcome, medium = self.outcome, self._medium
        if self.last_stop:
            self.run.count(self.last_stop)
        if self.node.is_simulated:
            standing = medium.standing(self.id)
            outcome.instructions, outcome.cycles = (
                standing.clock.instructions,
                standing.clock.cycles,
            )
            outcome.boots, outcome.energy = standing.boots, self.node.simulator.energy()
            if not standing.has_power:  # Its clock stands at its last event, or at its next boot.
                seconds = max(self._clock() / 1e9, outcome.energy.powered_seconds)
                outcome.energy = replace(outcome.energy, seconds=seconds)
            outcome.supply = self.node.simulator.supply
            self.kind.session.note_simulator(self.node, outcome)
        traffic = medium.traffic(self.id, False), medium.traffic(self.id, True)
        return NodeResult(self.id, outcome, self.state, *traffic)
