"""What code can do once all that it calls is known: the places it reads, and whether it checks."""

from collections.abc import Iterator
from functools import cached_property

from wringerx.chips import Chip
from wringerx.lang.expander import Expander
from wringerx.lang.ground_truth import news_for
from wringerx.lang.module import Module, Role, Rule
from wringerx.lang.places import Memory
from wringerx.lang.tree import (
    Assign,
    Block,
    Call,
    Constant,
    Lambda,
    Node,
    Primitive,
    Read,
    Reference,
    Variable,
    children,
    descendants,
    known_integer,
    sequence,
)
from wringerx.lang.watches import all_memory, watch, watch_range
from wringerx.native import lib

ACTIONS = {
    "power-fail!",
    "finish!",
    "halt!",
    "skip!",
    "%flip!",
    "%stick!",
    "%poke!",
    "%set-register!",
    "%input!",
    "%answer!",
}


class Effects:
    def __init__(self, program: Node) -> None:
        self._program = program

    @cached_property
    def escaping(self) -> list[Node]:
        """The procedures that can be called by another name than their own."""
        nodes = list(descendants(self._program))
        called = {node.callee for node in nodes if isinstance(node, Call)}
        defined = {node.variable for node in nodes if isinstance(node, Assign)}
        defined |= {v for node in nodes if isinstance(node, Block) for v, _ in node.steps if v}
        called |= {
            value
            for v in defined
            if not v.escapes
            for value in v.values
            if isinstance(value, Lambda)
        }
        return [n for n in nodes if isinstance(n, Lambda) and not n.is_handler and n not in called]

    def reachable(self, root: Node, trusts_libraries: bool = False) -> Iterator[Node]:
        """All that may run when `root` does. A trusted `map` calls only what it is given."""
        pending, seen = [root], set()
        has_all_procedures = False
        while pending:
            node = pending.pop()
            if node in seen:
                continue
            seen.add(node)
            yield node
            pending += children(node)
            if isinstance(node, Reference):
                pending += (value for value in node.variable.values if isinstance(value, Lambda))
            is_trusted = has_all_procedures or (trusts_libraries and node.span.source.bundled)
            if isinstance(node, Call) and not is_trusted and not _is_known(node.callee):
                has_all_procedures = True
                pending += self.escaping

    def role_of(self, rule: Rule) -> Role:
        """A handler that always reports a violation has done its job if it never runs."""
        always = set(_unconditional(rule.handler))
        primitives = [n for n in self.reachable(rule.handler, True) if isinstance(n, Primitive)]
        if any(_is_violation(node) and node not in always for node in primitives):
            return Role.CHECK
        acts = any(node.name in ACTIONS for node in primitives)
        return Role.NOTABLE if acts or rule.is_written_out else Role.SILENT

    def may_report(self, rule: Rule) -> bool:
        """Whether its handler can raise a violation."""
        nodes = self.reachable(rule.handler, True)
        return any(isinstance(node, Primitive) and _is_violation(node) for node in nodes)

    def count_actions(self) -> int:
        """Those that a handler may take."""
        handlers = [n for n in descendants(self._program) if isinstance(n, Lambda) and n.is_handler]
        nodes = self.reachable(sequence(self._program.span, False, *handlers))
        return sum(isinstance(node, Primitive) and node.name in ACTIONS for node in nodes)

    def ends_by_time(self, module: Module) -> bool:
        """Whether a timer, or an event that one fires, can finish the run."""
        timed = {s.number for s in module.signals if s.kind == lib.WX_SOURCE_TIMER}
        for rule in sorted(module.rules, key=lambda rule: rule.rank):
            for node in self.reachable(rule.handler) if timed.intersection(rule.signals) else ():
                if isinstance(node, Primitive) and node.name == "finish!":
                    return True
                if isinstance(node, Primitive) and node.name == "%signal!" and node.arguments:
                    timed.add(known_integer(node.arguments[0]) or 0)
        return False

    def has_restless_invariant(self, module: Module, chip: Chip) -> bool:
        def is_restless(node: Node) -> bool:
            if isinstance(node, Read) and isinstance(node.place, Memory) and not node.place.base:
                region = chip.region_at(node.place.offset)
                return region is not None and region.kind == "peripheral"
            return isinstance(node, Primitive) and node.name in (*ACTIONS, "cycles")

        tests = (rule.follows for rule in module.rules if rule.follows)
        return any(is_restless(node) for test in tests for node in self.reachable(test))

    def link_reads(self, expander: Expander, rule: Rule, expression: Node) -> None:
        """Makes the rule wake whenever something changes that the expression may read."""
        signals = []
        for node in self.reachable(expression):
            if isinstance(node, Primitive) and node.name == "%register" and rule.follows_registers:
                signals.append(expander.module.signal(lib.WX_SOURCE_STEP, "step", "step"))
            signals += filter(None, [news_for(expander, node)])
            place = node.place if isinstance(node, Read) else None
            if not isinstance(place, Memory) or place.copy is not None:
                continue
            if fixed := place.within if place.base else place:
                signals += watch(expander, lib.WX_SOURCE_CHANGE, fixed, lib.WX_WATCH_FAULTS)
            else:
                flags = lib.WX_WATCH_FAULTS | lib.WX_WATCH_FOLLOWED
                signals.append(
                    watch_range(
                        expander,
                        lib.WX_SOURCE_WRITE,
                        "what pointers lead to",
                        all_memory(expander),
                        flags,
                    )
                )
                rule.flags |= lib.WX_RULE_WILD
        rule.signals = list(dict.fromkeys([*rule.signals, *(signal.number for signal in signals)]))


def _is_known(callee: Node) -> bool:
    if not isinstance(callee, Reference):
        return isinstance(callee, Lambda)
    variable: Variable = callee.variable
    return not variable.is_parameter and all(isinstance(value, Lambda) for value in variable.values)


def _is_violation(node: Primitive) -> bool:
    kind = node.arguments[0] if node.name == "%report" and node.arguments else None
    return isinstance(kind, Constant) and kind.value == lib.WX_REPORT_VIOLATION


def _unconditional(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Block):
        for child in children(node):
            yield from _unconditional(child)
