"""Triggers that a run is known to have missed, so that finding nothing proves nothing."""

from collections.abc import Iterator, Sequence

from wringerx.lang.module import Module
from wringerx.native import lib
from wringerx.probe.events import Stopped
from wringerx.session.node import Node

_UNSEEN_WRITE = (
    "a watched place changed with no breakpoint seeing it; `wringerx plan` lists what could do that"
)
_LOST_RETURN = (
    "more tail calls were under way than the probe keeps, so a `return` may not have fired; "
    "compile with -fno-optimize-sibling-calls"
)


def missed_by(stop: Stopped) -> list[str]:
    return [_UNSEEN_WRITE] * bool(stop.unseen_writes) + [_LOST_RETURN] * bool(stop.has_lost_return)


def lost_returns(nodes: Sequence[Node]) -> list[str]:
    """In any run on these simulated nodes."""
    return [_LOST_RETURN] * any(lib.wx_node_has_lost_return(node.native) for node in nodes)


def replaced_handlers(nodes: Sequence[Node], module: Module) -> Iterator[str]:
    """The same. A Cortex-M's firmware can move its table of vectors."""
    for name, flashed in module.handlers.items():
        taken = {at for node in nodes for at in node.simulator.handlers_taken(name)}
        if others := taken - {flashed}:
            yield (
                f"(interrupt {name}) stops at the handler that was flashed, but the firmware has "
                f"installed the one at {min(others):#x}; write `call` of that function"
            )
