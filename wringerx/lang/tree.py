"""The few kinds of expression that all forms expand to."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from typing import TYPE_CHECKING

from wringerx.lang.source import Span
from wringerx.lang.values import Atom, Special
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.lang.module import ReportSite
    from wringerx.lang.places import Place


@dataclass(slots=True, eq=False)
class Variable:
    name: str
    is_global: bool = False
    values: list[Node] = field(default_factory=list)  # all that it is given, but for arguments
    is_parameter: bool = False
    assigned: bool = False
    referenced: bool = False
    early: bool = False  # it is used where its definition may not have run yet
    escapes: bool = False  # it is used for more than being called
    folded_at: Span | None = None  # where the compiler relied on its first value
    define_lazily: Callable[[], None] | None = None
    is_bundled: bool = False


@dataclass(slots=True, eq=False)
class Node:
    span: Span


@dataclass(slots=True, eq=False)
class Constant(Node):
    value: Atom


@dataclass(slots=True, eq=False)
class Reference(Node):
    variable: Variable


@dataclass(slots=True, eq=False)
class Assign(Node):
    variable: Variable
    value: Node


@dataclass(slots=True, eq=False)
class If(Node):
    test: Node
    then: Node
    otherwise: Node


@dataclass(slots=True, eq=False)
class Lambda(Node):
    parameters: Sequence[Variable]
    has_rest: bool  # the last parameter takes a list
    body: Node
    is_handler: bool = False


Step = tuple[Variable | None, Node]


@dataclass(slots=True, eq=False)
class Block(Node):
    """Runs the steps in order, binding their variables, and then gives the result."""

    steps: Sequence[Step]
    result: Node


@dataclass(slots=True, eq=False)
class Call(Node):
    callee: Node
    arguments: Sequence[Node]


@dataclass(slots=True, eq=False)
class Primitive(Node):
    """With no `arguments` this is the procedure itself. `note` explains its reports and errors."""

    name: str
    arguments: Sequence[Node] | None
    note: ReportSite | str | None = None


@dataclass(slots=True, eq=False)
class Read(Node):
    """Marks `value` as what a place holds."""

    place: Place
    value: Node


def children(node: Node) -> Iterator[Node]:
    match node:
        case Assign(value=child) | Read(value=child) | Lambda(body=child):
            yield child
        case If():
            yield from (node.test, node.then, node.otherwise)
        case Block():
            yield from (value for _, value in node.steps)
            yield node.result
        case Call():
            yield from (node.callee, *node.arguments)
        case Primitive():
            yield from node.arguments or ()


def descendants(root: Node) -> Iterator[Node]:
    """The node and all within it, in the order written."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(list(children(node))))


Operand = Node | Variable | Atom


def node_of(span: Span, operand: Operand) -> Node:
    if isinstance(operand, Variable):
        return Reference(span, operand)
    return operand if isinstance(operand, Node) else Constant(span, operand)


def primitive(
    span: Span, name: str, *arguments: Operand, note: ReportSite | str | None = None
) -> Node:
    return Primitive(span, name, [node_of(span, argument) for argument in arguments], note)


def branch(
    span: Span, test: Operand, then: Operand, otherwise: Operand = Special.UNSPECIFIED
) -> Node:
    return If(span, node_of(span, test), node_of(span, then), node_of(span, otherwise))


def sequence(span: Span, *operands: Operand) -> Node:
    *first, last = [node_of(span, operand) for operand in operands]
    return Block(span, [(None, node) for node in first], last) if first else last


def assign(span: Span, variable: Variable, value: Operand) -> Node:
    variable.assigned = True
    variable.values.append(node := node_of(span, value))
    return Assign(span, variable, node)


def bind(span: Span, name: str, value: Operand) -> tuple[Variable, Node]:
    """A step for a block, with a variable that no script can name."""
    node = node_of(span, value)
    return Variable(name, values=[node], escapes=True), node


_FOLDS: dict[str, Callable[[list[int]], int]] = {
    "+": sum,
    "*": math.prod,
    "-": lambda numbers: numbers[0] - sum(numbers[1:]) if numbers[1:] else -numbers[0],
}


def known_integer(node: Node, through_variables: bool = False) -> int | None:
    """The node's value, if that is an integer which the compiler can work out."""
    match node:
        case Constant(value=int(number)) if not isinstance(number, bool):
            return number
        case Read():
            return known_integer(node.value, through_variables)
        case Reference(variable=Variable(values=[value], assigned=False) as variable) if (
            through_variables
        ):
            # Set aside meanwhile, since a definition can refer to itself.
            variable.values = []
            found = known_integer(value, through_variables)
            variable.values = [value if found is None else Constant(value.span, found)]
            variable.folded_at = None if found is None else node.span
            return found
        case Primitive(name=name, arguments=[*arguments]) if name in _FOLDS:
            numbers = []
            for argument in arguments:
                if (found := known_integer(argument, through_variables)) is None:
                    return None
                numbers.append(found)
            result = _FOLDS[name](numbers)
            return result if abs(result) < 2**63 else None
    return None
