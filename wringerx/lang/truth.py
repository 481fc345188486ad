"""0 is true in Scheme and false in C. A script that confuses the two would pass every check."""

from wringerx.firmware import ArrayType, BoolType, FloatType
from wringerx.lang.places import Memory
from wringerx.lang.source import ScriptError
from wringerx.lang.tree import (
    Block,
    Call,
    Constant,
    If,
    Lambda,
    Node,
    Primitive,
    Read,
    Reference,
    descendants,
    known_integer,
)
from wringerx.lang.values import write

SNAPSHOT = "a snapshot"  # the note on its list

_ARITHMETIC = {
    *("+", "-", "*", "/", "quotient", "remainder", "modulo"),
    *("bitwise-and", "bitwise-ior", "bitwise-xor", "bitwise-not", "arithmetic-shift"),
}
_COMPARISONS = {"=", "<", ">", "<=", ">=", "not"}


def as_test(node: Node) -> Node:
    if read := _firmware_value(node):
        raise _always_true(node, read)
    return node


def _always_true(test: Node, read: Read) -> ScriptError:
    text = read.place.text
    return ScriptError(
        test.span,
        f"`{text}` is not a boolean, and as a test it would always be true: 0 is true in Scheme",
        f"compare it, as in (not (zero? {text if read is test else '...'}))",
    )


def refuse_indirect_tests(program: Node) -> None:
    """Variables and procedures that give only such values, once all assignments are known."""
    for node in descendants(program):
        test = node.test if isinstance(node, If) else None
        if isinstance(node, Primitive) and node.name == "not" and node.arguments:
            test = node.arguments[0]
        if test is None or test.span.source.bundled or not (origin := _origin(test)):
            continue
        reads = [_firmware_value(outcome) for outcome in _outcomes(origin)]
        if reads[0] and all(reads):
            raise _always_true(test, reads[0])


def _origin(node: Node) -> Node | None:
    reference = node.callee if isinstance(node, Call) else node
    if not isinstance(reference, Reference):
        return None
    variable = reference.variable
    if variable.assigned or variable.is_parameter or len(variable.values) != 1:
        return None
    (value,) = variable.values
    return value if reference is node else value.body if isinstance(value, Lambda) else None


def refuse_futile_comparison(node: Node) -> Node:
    """A firmware's number is never a symbol, a string or a boolean, nor its boolean a number."""
    arguments = (node.arguments or ()) if isinstance(node, Primitive | Call) else ()
    if len(arguments) != 2:
        return node
    first, second = arguments
    if _name(node) in ("eqv?", "equal?"):
        refuse_mismatch(first, second)
        refuse_mismatch(second, first)
        if (one := _labels(first)) and (other := _labels(second)) and one != other:
            message = "snapshots of different places are never equal"
            raise ScriptError(node.span, message, "compare the places themselves")
    elif _name(node) in ("memq", "memv", "member"):
        items = second if isinstance(second, Primitive) else _origin(second)
        for item in (
            (items.arguments or ())
            if items and isinstance(items, Primitive) and items.name == "list"
            else ()
        ):
            refuse_mismatch(first, item)
    return node


def _labels(node: Node) -> list[int | None]:
    """Of a snapshot's entries."""
    entries = node.arguments if isinstance(node, Primitive) and node.note == SNAPSHOT else ()
    pairs = (one.arguments for one in entries or () if isinstance(one, Primitive))
    return [known_integer(pair[0]) for pair in pairs if pair]


def _refuse_other_kind(value: Read, other: Node) -> None:
    type, text = value.place.type, value.place.text
    constant = other.value if isinstance(other, Constant) else None
    is_bytes = isinstance(constant, bytes) or _name(other) in ("bytevector", "make-bytevector")
    is_plain = isinstance(value.place, Memory) and value.place.is_plain
    if isinstance(type, ArrayType) and not is_plain and (is_bytes or _name(other) == "list"):
        message = f"`{text}` reads as a vector, so it is never equal to this"
        raise ScriptError(other.span, message, "write (vector ...)")
    if isinstance(type, FloatType) and isinstance(constant, int) and not isinstance(constant, bool):
        message = f"`{text}` is a float, so it is never equal to the exact {constant}"
        raise ScriptError(other.span, message, f"compare with `=`, or write {constant}.0")


def refuse_mismatch(value: Node, other: Node) -> None:
    if isinstance(value, Read):
        _refuse_other_kind(value, other)
    is_bool = isinstance(value, Read) and isinstance(value.place.type, BoolType)
    read = value if is_bool and isinstance(value, Read) else _firmware_value(value)
    if read and isinstance(other, Reference) and other.variable.is_bundled:
        name = other.variable.name
        hint = f"for the firmware's function, write (address-of {name})"
        raise ScriptError(other.span, f"`{name}` is a built-in procedure here", hint)
    if not read or not isinstance(other, Constant) or isinstance(other.value, bytes):
        return
    is_number = isinstance(other.value, int | float) and not isinstance(other.value, bool)
    if not (isinstance(other.value, bool) if is_bool else is_number):
        hint = "compare it with a number, or with an enumerator or function that is not quoted"
        message = f"`{read.place.text}` is never equal to {write(other.value)}"
        raise ScriptError(other.span, message, "a `_Bool` is #t or #f" if is_bool else hint)


def _outcomes(node: Node) -> list[Node]:
    """The expressions whose value the node can have."""
    found, pending = [], [node]
    while pending:
        match pending.pop():
            case If(then=then, otherwise=otherwise):
                pending += (otherwise, then)
            case Block(result=result):
                pending.append(result)
            case other:
                found.append(other)
    return found


def _firmware_value(node: Node) -> Read | None:
    for outcome in _outcomes(node):
        if isinstance(outcome, Read) and not isinstance(outcome.place.type, BoolType):
            return outcome
        if isinstance(outcome, Primitive | Call) and _name(outcome) in _ARITHMETIC:
            for argument in outcome.arguments or ():
                if read := _firmware_value(argument):
                    return read
    return None


def _name(node: Node) -> str:
    """Of the built-in procedure that the node calls."""
    if isinstance(node, Call) and isinstance(node.callee, Reference):
        return node.callee.variable.name if node.callee.variable.is_bundled else ""
    return node.name if isinstance(node, Primitive) and node.arguments is not None else ""


def is_boolean(node: Node) -> bool:
    """Whether the node is sure to give #t or #f."""
    return all(
        _name(outcome) in _COMPARISONS
        or _name(outcome).endswith("?")
        or (isinstance(outcome, Constant) and isinstance(outcome.value, bool))
        for outcome in _outcomes(node)
    )
