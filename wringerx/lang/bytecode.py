"""Generates bytecode from expressions."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import field
from enum import Enum, auto

from wringerx.lang.limits import MAX_ENTRIES
from wringerx.lang.source import ScriptError
from wringerx.lang.tree import (
    Assign,
    Block,
    Call,
    Constant,
    If,
    Lambda,
    Node,
    Primitive,
    Read,
    Reference,
    Variable,
)
from wringerx.lang.values import TAG_BITS, Special, Texts, wide_parts
from wringerx.native import lib
from wringerx.native.definitions import OPCODES, PRIMITIVES
from wringerx.records import dataclass
from wringerx.varint import varints


@dataclass(frozen=True)
class Function:
    name: str
    node: Lambda
    captures: int
    code: bytes
    origins: Sequence[tuple[int, Node]]  # of each instruction, by its offset


class Bytecode:
    """The first function runs when the module loads."""

    def __init__(self, functions: Sequence[Function], globals: Sequence[Variable]) -> None:
        self.functions, self.globals = functions, globals
        self._starts = [0]
        for function in functions:
            self._starts.append(self._starts[-1] + len(function.code))

    def nodes(self) -> list[Node]:
        """Those that have code."""
        return list(dict.fromkeys(node for f in self.functions for _, node in f.origins))

    def origin(self, offset: int) -> Node:
        """Of the instruction that holds this byte of the module's code."""
        index = bisect_right(self._starts, offset) - 1
        origins = self.functions[index].origins
        return origins[bisect_right(origins, offset - self._starts[index], key=lambda o: o[0]) - 1][
            1
        ]


Elsewhere = Callable[[Variable], int | None]


def generate(program: Node, texts: Texts, elsewhere: Elsewhere = lambda _: None) -> Bytecode:
    """`elsewhere` gives the operand for a global that another module owns."""
    generator = _Generator(texts, elsewhere)
    generator.function("top level", Lambda(program.span, [], False, program), None)
    return Bytecode(
        [generator.functions[n] for n in sorted(generator.functions)], list(generator.globals)
    )


class _Want(Enum):
    EFFECT = auto()
    VALUE = auto()
    RETURN = auto()


@dataclass(eq=False)
class _Label:
    bytes_after: int = 0


@dataclass(eq=False)
class _Generator:
    texts: Texts
    elsewhere: Elsewhere
    functions: dict[int, Function] = field(default_factory=dict)
    globals: dict[Variable, int] = field(default_factory=dict)
    started: int = 0

    def function(self, name: str, node: Lambda, own: Variable | None) -> tuple[int, list[Variable]]:
        """Gives its number, and the variables that it captures."""
        number, self.started = self.started, self.started + 1
        if number == MAX_ENTRIES:
            raise ScriptError(node.span, f"there are more than {MAX_ENTRIES:,} procedures")
        writer = _Writer(self, node, own)
        writer.emit(node.body, _Want.RETURN)
        self.functions[number] = Function(name, node, len(writer.captured), *writer.assemble())
        return number, list(writer.captured)


def _is_boxed(variable: Variable) -> bool:
    return variable.assigned or variable.early


class _Writer:
    """Writes one function. Its frame is the closure, the arguments, and then what it pushes."""

    def __init__(self, generator: _Generator, node: Lambda, own: Variable | None) -> None:
        self._generator = generator
        self._items: list[_Label | tuple[str, bytes | _Label, Node]] = []
        self._slots = {variable: slot for slot, variable in enumerate(node.parameters, start=1)}
        self._depth = 1 + len(node.parameters)
        self.captured: dict[Variable, int] = {}
        if own and not _is_boxed(own):
            self._slots[own] = 0
        for variable in filter(_is_boxed, node.parameters):
            self._op(node, "LOCAL", self._slots[variable], pushes=1)
            self._op(node, "BOX")
            self._slots[variable] = self._depth - 1

    def _op(
        self, node: Node, name: str, *operands: int, pushes: int = 0, data: bytes = b""
    ) -> None:
        self._items.append((name, varints(*operands) + data, node))
        self._depth += pushes
        if self._depth >= MAX_ENTRIES:
            raise ScriptError(node.span, f"this needs more than {MAX_ENTRIES:,} values at once")

    def assemble(self) -> tuple[bytes, list[tuple[int, Node]]]:
        """Jumps go forward, so from the end each one's length is known when it is reached."""
        pieces, ends, size = [], [], 0
        for item in reversed(self._items):
            if isinstance(item, _Label):
                item.bytes_after = size
                continue
            name, operands, node = item
            operands = (
                varints(size - operands.bytes_after) if isinstance(operands, _Label) else operands
            )
            pieces.append(bytes([OPCODES[name].number]) + operands)
            size += len(pieces[-1])
            ends.append((size, node))
        return b"".join(reversed(pieces)), [(size - end, node) for end, node in reversed(ends)]

    def emit(self, node: Node, want: _Want, name: Variable | None = None) -> None:
        match node:
            case Read():
                self.emit(node.value, want)
            case If():
                self._if(node, want)
            case Block():
                self._block(node, want)
            case Assign():
                self._assign(node)
                self.emit(Constant(node.span, Special.UNSPECIFIED), want)
            case Call() if want is _Want.RETURN and not _hides_its_caller(node):
                self._push_all([node.callee, *node.arguments])
                self._op(node, "TAIL_CALL", len(node.arguments))
            case Constant() if want is _Want.EFFECT:
                pass
            case _:
                self._push(node, name)
                if want is not _Want.VALUE:
                    self._op(node, "POP" if want is _Want.EFFECT else "RETURN", pushes=-1)

    def _push_all(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.emit(node, _Want.VALUE)

    def _push(self, node: Node, name: Variable | None) -> None:
        match node:
            case Constant():
                self._constant(node)
            case Reference(variable=variable) if variable.is_global:
                self._op(node, "GLOBAL", self._global(variable), pushes=1)
            case Reference(variable=variable):
                self._push_unopened(node, variable)
                if _is_boxed(variable):
                    self._op(node, "UNBOX")
            case Lambda():
                own = name if name and not name.is_global else None
                title = name.name if name else "handler" if node.is_handler else "lambda"
                number, captured = self._generator.function(title, node, own)
                for variable in captured:
                    self._push_unopened(node, variable)
                self._op(node, "CLOSURE", number, pushes=1 - len(captured))
            case Call():
                self._push_all([node.callee, *node.arguments])
                self._op(node, "CALL", len(node.arguments), pushes=-len(node.arguments))
            case Primitive(arguments=[*arguments]):
                self._push_all(arguments)
                self._op(
                    node,
                    "PRIMITIVE",
                    PRIMITIVES[node.name].number,
                    len(arguments),
                    pushes=1 - len(arguments),
                )
            case Primitive():
                self._op(
                    node,
                    "CONSTANT",
                    PRIMITIVES[node.name].number << TAG_BITS | lib.WX_TAG_PRIMITIVE,
                    pushes=1,
                )

    def _constant(self, node: Constant) -> None:
        value, word = node.value, self._generator.texts.immediate(node.value)
        if word is not None:
            self._op(node, "CONSTANT", word, pushes=1)
        elif isinstance(value, bytes):
            self._op(node, "BYTES", len(value), pushes=1, data=value)
        else:
            assert isinstance(value, int | float)
            kind, bits = wide_parts(value)
            self._op(node, "NUMBER", kind, bits & 0xFFFFFFFF, bits >> 32, pushes=1)

    def _global(self, variable: Variable) -> int:
        if (operand := self._generator.elsewhere(variable)) is not None:
            return operand
        return self._generator.globals.setdefault(variable, len(self._generator.globals))

    def _push_unopened(self, node: Node, variable: Variable) -> None:
        """The variable's value, or its box if it has one."""
        if variable in self._slots:
            self._op(node, "LOCAL", self._slots[variable], pushes=1)
        else:
            self._op(node, "FREE", self.captured.setdefault(variable, len(self.captured)), pushes=1)

    def _assign(self, node: Assign) -> None:
        self.emit(node.value, _Want.VALUE, node.variable)
        if node.variable.is_global:
            self._op(node, "SET_GLOBAL", self._global(node.variable), pushes=-1)
        else:
            self._push_unopened(node, node.variable)
            self._op(node, "SET_BOX", pushes=-2)

    def _if(self, node: If, want: _Want) -> None:
        otherwise, end, depth = _Label(), _Label(), self._depth
        self.emit(node.test, _Want.VALUE)
        self._items.append(("JUMP_IF_FALSE", otherwise, node))
        self._depth = depth
        self.emit(node.then, want)
        if want is _Want.VALUE or (
            want is _Want.EFFECT and not isinstance(node.otherwise, Constant)
        ):
            self._items.append(("JUMP", end, node))
        self._items.append(otherwise)
        self._depth = depth
        self.emit(node.otherwise, want)
        self._items.append(end)

    def _block(self, node: Block, want: _Want) -> None:
        depth = self._depth
        for variable, _ in node.steps:
            if variable and variable.early:
                self._constant(Constant(node.span, Special.UNDEFINED))
                self._op(node, "BOX")
                self._slots[variable] = self._depth - 1
        for variable, value in node.steps:
            if variable is None:
                self.emit(value, _Want.EFFECT)
            elif variable.early:
                self._assign(Assign(value.span, variable, value))
            else:
                self._define(variable, value)
        bound = self._depth - depth
        self.emit(node.result, _Want.VALUE if bound and want is _Want.EFFECT else want)
        if bound and want is not _Want.RETURN:
            self._op(node, "SLIDE", bound, pushes=-bound)
            if want is _Want.EFFECT:
                self._op(node, "POP", pushes=-1)

    def _define(self, variable: Variable, value: Node) -> None:
        if variable.assigned and isinstance(value, Lambda):  # It may refer to its own box.
            self._constant(Constant(value.span, Special.UNDEFINED))
            self._op(value, "BOX")
            self._slots[variable] = self._depth - 1
            self._assign(Assign(value.span, variable, value))
            return
        self.emit(value, _Want.VALUE, variable)
        if variable.assigned:
            self._op(value, "BOX")
        self._slots[variable] = self._depth - 1


def _hides_its_caller(call: Call) -> bool:
    """An error in the standard library is shown at the script's call, so that frame must stay."""
    callee = call.callee
    return (
        isinstance(callee, Reference)
        and callee.variable.is_bundled
        and not call.span.source.bundled
    )
