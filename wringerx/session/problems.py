"""Turns a probe's report that a script cannot go on into an error at the script's line."""

from collections.abc import Mapping

from wringerx.lang.compiler import Program
from wringerx.lang.source import ScriptError, wrong_count
from wringerx.lang.tree import Call, Lambda, Node, Reference
from wringerx.lang.values import List, Value, display, write
from wringerx.native import lib
from wringerx.native.definitions import PRIMITIVES, PROBLEMS
from wringerx.probe.events import Problem
from wringerx.varint import VarintReader

_EXPECTED = {
    "n": "a number",
    "i": "an exact integer",
    "w": "a whole number",
    "k": "an exact integer from 0 up",
    "u": "an address",
    "p": "a pair",
    "l": "a list",
    "v": "a vector",
    "b": "a bytevector",
    "t": "a string or a symbol",
    "s": "a string",
    "y": "a symbol",
}
_AS_WRITTEN = {
    "%report": "check` or `warn",
    "%load": "peek",
    "%follow": "at",
    "%index": "ref",
    "%set-register!": "set-reg!",
    "%aim!": "ref",
    "%answer!": "answer",
    "%to-bits": "stub` or `poke!",
    "%input!": "raise!",
    "%heard": "arg",
    "%peer-load": "on-node",
    "%peer-firmware": "on-node` or `node-up?",
}
_OUT_OF_RANGE = next(kind for kind in PROBLEMS if kind.name == "RANGE")
_LONGEST_VALUE = 200


def script_error(
    problem: Problem, programs: Mapping[int, Program], step_budget: int
) -> ScriptError:
    """`programs` are by slot, in the order that they were loaded."""
    reader = VarintReader(problem.tail)
    places = [(reader.number(), reader.number()) for _ in range(problem.depth)]
    trace: list[Node] = [programs[slot].bytecode.origin(offset) for slot, offset in places]
    program = programs.get(problem.rule_slot) or [*programs.values()][-1]
    culprit = program.module.texts.read(reader)
    kind = PROBLEMS[problem.problem]
    primitive = list(PRIMITIVES)[problem.primitive]
    expected = chr(problem.expected)
    if kind.name == "TYPE" and expected == "k" and type(culprit) is int and culprit > 0:
        kind = _OUT_OF_RANGE  # It is too large for any index.
    words = {
        "operation": _AS_WRITTEN.get(primitive, primitive.lstrip("%")),
        "expected": _EXPECTED.get(expected, "something else"),
        "value": _text(culprit, is_message=kind.name == "RAISED"),
    }
    if kind.name == "RUNAWAY":
        words["value"] = f"{step_budget:,}"
    elif kind.name == "UNDEFINED" and isinstance(trace[0], Reference):
        words["operation"] = trace[0].variable.name
    elif kind.name == "UNMAPPED" and isinstance(culprit, int):
        words["value"] = f"{culprit:#x}"
    message = kind.message.format(**words)
    if kind.name == "UNMAPPED" and primitive == "%stick!":
        message += f", or the limit of {lib.WX_SIM_MAX_STUCK} bytes with stuck bits is reached"
    if kind.name == "ARGUMENT_COUNT" and trace and isinstance(culprit, int):
        message = _wrong_call(trace[0], culprit) or message
    own = next((node for node in trace if not node.span.source.bundled), None)
    if own and own is not trace[0] and (name := _library_call(own)):
        message = f"in `{name}`: {message}"
    if own:
        span = own.span
    elif problem.rule_slot < lib.WX_MAX_MODULES:
        span = program.module.rules[problem.rule].span
    else:
        span = program.bytecode.functions[0].node.span
    return ScriptError(span, message, kind.hint or None)


def _library_call(node: Node) -> str | None:
    """The bundled procedure that the node calls, unless a form or a macro wrote that call."""
    if isinstance(node, Call) and isinstance(node.callee, Reference):
        variable = node.callee.variable
        return variable.name if variable.is_bundled and node.callee.span != node.span else None
    return None


def _wrong_call(node: Node, given: int) -> str | None:
    """Names the procedure, where it is certain which one was called."""
    if not isinstance(node, Call) or not isinstance(node.callee, Reference):
        return None
    variable = node.callee.variable
    match variable.values:
        case [Lambda(parameters=parameters, has_rest=has_rest)] if not variable.is_parameter:
            fewest = len(parameters) - has_rest
            return wrong_count(variable.name, fewest, None if has_rest else fewest, given)
    return None


def _text(value: Value, is_message: bool) -> str:
    text = (
        " ".join(map(display, value.items))
        if is_message and isinstance(value, List)
        else write(value)
    )
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
