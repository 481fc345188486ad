"""What the scripts can see that is not in the device's memory, so that the search must heed it."""

from dataclasses import dataclass

from wringerx.lang.compiler import Program
from wringerx.lang.effects import Effects
from wringerx.lang.source import Source
from wringerx.lang.tree import Assign, Constant, Lambda, Node, Primitive, descendants, sequence
from wringerx.native import lib
from wringerx.session.session import Session

_READERS_OF_THE_PAST = ("cycles", "boots", "%boot-cause", "random")
# Any other primitive whose name ends in `!` is taken to leave something for the next boot.
_ACTS_WITHIN_A_BOOT = ("finish!", "%signal!", "%count-hit!", "%start-timer!", "%aim!")


@dataclass(frozen=True)
class Sight:
    """These are fields of `wx_explorer_config`."""

    reads_cycles: bool
    reads_boots: bool
    reads_registers: bool  # but for SP and PC, which always tell states apart
    sees_failures: bool  # a boot after one may differ from the first, though memory does not
    handles_failures: bool  # so it may see the very instruction


def sight_of(session: Session, own: Source) -> Sight:
    """`own` is what the explanation has added to the scripts."""
    program, isa, until = session.program, session.code.isa, session.settings.until

    def uses_of(*names: str) -> list[Primitive]:
        return [use for name in names for use in program.uses_of(name)]

    handles_failures = any(
        signal.kind == lib.WX_SOURCE_POWER_FAIL for signal in program.module.live_signals()
    )
    has_other_rules = any(
        rule.span.source is not own and not (until and rule.span == until.span)
        for rule in program.module.rules
    )
    return Sight(
        reads_cycles=bool(uses_of("cycles")),
        reads_boots=bool(uses_of("boots")),
        reads_registers=any(
            not use.arguments or getattr(use.arguments[0], "value", None) not in (isa.sp, isa.pc)
            for use in uses_of("%register", "%set-register!")
        ),
        sees_failures=handles_failures
        or has_other_rules
        or bool(uses_of(*_READERS_OF_THE_PAST))
        or _may_remember(program),
        handles_failures=handles_failures,
    )


def _may_remember(program: Program) -> bool:
    """Whether a handler, or the test of its trigger, may change what the next boot finds."""
    module, tree = program.module, program.tree
    boot = {signal.number for signal in module.signals if signal.kind == lib.WX_SOURCE_BOOT}
    # These are the flags that arm the parts and the goal.
    cleared_at_boot = {
        rule.handler.variable
        for rule in module.rules
        if boot.intersection(rule.signals)
        and not rule.flags & lib.WX_RULE_COUNTS_ITSELF  # its trigger has no test
        and isinstance(rule.handler, Assign)
        and isinstance(rule.handler.value, Constant)
    }

    def outlasts_boot(node: Node) -> bool:
        if isinstance(node, Primitive):
            return node.name.endswith("!") and node.name not in _ACTS_WITHIN_A_BOOT
        return isinstance(node, Assign) and node.variable not in cleared_at_boot

    handlers = [node for node in descendants(tree) if isinstance(node, Lambda) and node.is_handler]
    return any(map(outlasts_boot, Effects(tree).reachable(sequence(tree.span, *handlers, False))))
