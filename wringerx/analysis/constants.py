"""Constant propagation over the registers, within functions.

A register is known if it holds a constant, or a copy of SP plus a constant, on every path to an
instruction. Memory is not followed: whatever is loaded is unknown.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from wringerx.analysis.flow_graph import FlowGraph
from wringerx.isa import CALLS, Access, Assignment, Instruction, Isa


@dataclass(frozen=True)
class Value:
    on_stack: bool  # relative to SP as it was when it was copied
    offset: int  # modulo the width of a register


# Those that are known. SP is never among them, since it is on the stack by definition.
Registers = Mapping[int, Value]


def evaluate(isa: Isa, registers: Registers, base: int | None, offset: int | None) -> Value | None:
    """The value of register `base` (0 if there is none) plus `offset`, if it is known."""
    value = Value(base is not None, 0) if base is None or base == isa.sp else registers.get(base)
    if value is None or offset is None:
        return None
    return Value(value.on_stack, (value.offset + offset) % (1 << isa.register_bits))


def address_of(isa: Isa, registers: Registers, access: Access) -> Value | None:
    index = Value(False, 0) if access.index is None else registers.get(access.index)
    if index is None or index.on_stack:
        return None
    value = evaluate(isa, registers, access.base, access.offset + (index.offset << access.shift))
    base = evaluate(isa, registers, access.base, 0) if access.wraps else None
    return _cut(value, 16) if base and base.offset < 1 << 16 else value


def assigned(isa: Isa, registers: Registers, assignment: Assignment) -> Value | None:
    if assignment.mask == -1:
        return _cut(evaluate(isa, registers, assignment.source, assignment.offset), assignment.bits)
    source = evaluate(isa, registers, assignment.source, 0)
    if source is None or source.on_stack or assignment.offset is None:
        return None
    return evaluate(isa, registers, None, (source.offset & assignment.mask) + assignment.offset)


def _cut(value: Value | None, bits: int | None) -> Value | None:
    """Code that cuts a copy of SP short has its stack low enough for that."""
    if value is None or value.on_stack or bits is None:
        return value
    return Value(False, value.offset % (1 << bits))


def propagate(flow: FlowGraph) -> dict[int, Registers]:
    """The known registers before each instruction."""
    before: dict[int, Registers] = {}
    _spread(flow, before, {entry: {} for entry in flow.entries})
    _spread(flow, before, {at: {} for at in flow.instructions.keys() - before.keys()})
    return before


def propagate_from(flow: FlowGraph, entry: int, known: Registers) -> dict[int, Registers]:
    """The same for one call of one function, whose caller has left these registers."""
    before: dict[int, Registers] = {}
    _spread(flow, before, {entry: known})
    return before


def _spread(flow: FlowGraph, before: dict[int, Registers], starts: dict[int, Registers]) -> None:
    pending = list(starts)
    before.update(starts)
    while pending:
        address = pending.pop()
        after = _execute(flow.code.isa, flow.instructions[address], before[address])
        for successor in flow.graph[address]:
            old = before.get(successor)
            new = after if old is None else {r: v for r, v in old.items() if after.get(r) == v}
            if new != old:
                before[successor] = new
                pending.append(successor)


def _execute(isa: Isa, instruction: Instruction, before: Registers) -> Registers:
    after = dict(before)
    for assignment in instruction.assignments:
        value = assigned(isa, before, assignment)
        if instruction.skipped and value != before.get(assignment.register):
            value = None
        if value is None or assignment.register == isa.sp:
            after.pop(assignment.register, None)
        else:
            after[assignment.register] = value
    if instruction.flow in CALLS:
        return {number: value for number, value in after.items() if number in isa.callee_saved}
    return after
