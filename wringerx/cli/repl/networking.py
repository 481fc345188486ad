"""The REPL on a network: its shell follows the chosen node."""

from dataclasses import dataclass, field

from wringerx.cli.repl.shell import Point, Shell
from wringerx.cli.repl.table import command, integer
from wringerx.debugging.stops import Stop
from wringerx.debugging.workspace import Workspace
from wringerx.errors import InputError
from wringerx.network import keys
from wringerx.network.debugging import NetworkDebugger
from wringerx.report.network import hop_text
from wringerx.spelling import counted

_MOST_LISTED = 50


@dataclass(kw_only=True)
class NetworkShell(Shell):
    network: NetworkDebugger
    _kept: dict[int, tuple[Workspace, dict[int, Point]]] = field(default_factory=dict)

    def choose(self, id: int) -> None:
        """What was entered on a node, and its breakpoints, stay there."""
        self._kept[self.network.chosen.id] = self.workspace, self.points
        poll, self.debugger = self.debugger.poll, self.network.choose(id)
        self.debugger.poll = poll
        self.workspace, self.points = self._kept.get(id) or (Workspace(self.debugger), {})

    def stopped(self, stop: Stop, by_instruction: bool = False) -> None:
        if self.network.elsewhere:
            self.report(stop.violations)
            (id, stop), self.network.elsewhere = self.network.elsewhere, None
            self.choose(id)
        super().stopped(stop, by_instruction)


def _on_network(shell: Shell) -> NetworkShell:
    if not isinstance(shell, NetworkShell):
        raise InputError("this is one device, not a network", "start the REPL with --network")
    return shell


@command("node [ID]")
def _node(shell: Shell, id: str) -> None:
    """On a network, choose the node that inputs and commands are for. With no id, list them."""
    shell = _on_network(shell)
    network = shell.network
    if id:
        shell.choose(integer(shell, id))
        shell.say(shell.where(shell.debugger.position))
        return
    shell.say(
        f"{'*' if one.id == network.chosen.id else ' '} node {one.id}: {one.state}, "
        f"{counted(network.medium.standing(one.id).boots, 'boot')}, {one.node.firmware.path.name}"
        for one in list(network.members.values())[:_MOST_LISTED]
    )
    shell.say([f"and {more:,} more"] if (more := len(network.members) - _MOST_LISTED) > 0 else [])


@command("wait TIME")
def _wait(shell: Shell, time: str) -> None:
    """Run a network for so long, as 250ms, unless something stops it."""
    network = _on_network(shell).network
    network.allow(keys.nanoseconds(time))
    try:
        shell.stopped(shell.debugger.resume())
    finally:
        network.allow()


@command("hops")
def _hops(shell: Shell, _: str) -> None:
    """On a network, show the last frames that came to this node or were lost on the way."""
    network = _on_network(shell).network
    hops = network.medium.record.leading_to(network.chosen.id, network.run.ns)
    shell.say([hop_text(hop) for hop in hops] or ["no frame has come so far"])
