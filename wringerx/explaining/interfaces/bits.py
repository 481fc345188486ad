"""Which bits of a port an instruction is about, where its operands tell."""

from wringerx.analysis.flow_graph import FlowGraph
from wringerx.explaining.interfaces.uses import Use
from wringerx.isa import Flow, Instruction

ALL = 0xFFFF
_FARTHEST = 12  # instructions before an AVR's `out`


def bits_of(flow: FlowGraph, use: Use) -> int:
    word, operands = parts_of(use.instruction)
    if word in ("sbi", "cbi", "sbic", "sbis"):
        return 1 << int(operands[1], 0)
    if word in ("bis", "bic", "xor", "bit", "and") and operands[0].startswith("#"):
        return (int(operands[0][1:], 0) ^ ALL * (word == "and")) & ALL
    if word in ("out", "sts"):
        return _changed(flow, use.instruction.address, operands[1], operands[0], _FARTHEST)
    return ALL


def parts_of(instruction: Instruction) -> tuple[str, list[str]]:
    """The mnemonic, without its width, and the operands."""
    word, *operands = instruction.text.replace(",", " ").split()
    return word.partition(".")[0], operands


def _setters(flow: FlowGraph, at: int, register: str, room: int) -> list[Instruction] | None:
    """The last on each path to `at` that may set the register. None if that is out of sight."""
    if not room or at in flow.entries:
        return None
    found = []
    for earlier in map(flow.instructions.__getitem__, flow.graph.predecessors(at)):
        word, operands = parts_of(earlier)
        if operands[:1] == [register] and word not in ("cp", "cpc", "cpi", "sbrc", "sbrs"):
            found.append(earlier)
            continue
        is_plain = word in ("ldi", "in", "lds", "out", "sts", "cli", "sei", "cpi", "cp")
        if not (is_plain or earlier.flow in (Flow.JUMP, Flow.BRANCH)):
            return None
        if (further := _setters(flow, earlier.address, register, room - 1)) is None:
            return None
        found += further
    return found or None


def _changed(flow: FlowGraph, at: int, register: str, port: str, room: int) -> int:
    """The bits in which a register may differ from what was read from the port."""
    if (setters := _setters(flow, at, register, room)) is None:
        return ALL
    bits = 0
    for setter in setters:
        word, operands = parts_of(setter)
        if word in ("in", "lds") and operands[1] == port:
            continue
        if word in ("ori", "andi"):
            values, source = [int(operands[1], 0)], register
        elif word in ("or", "eor", "and"):
            source, other = operands
            if not (values := _constants(flow, setter.address, other, room)):
                values, source = _constants(flow, setter.address, source, room), other
        else:
            return ALL
        if not values:
            return ALL
        for value in values:
            bits |= value ^ 0xFF * word.startswith("and")
        bits |= _changed(flow, setter.address, source, port, room - 1)
    return bits


def _constants(flow: FlowGraph, at: int, register: str, room: int) -> list[int]:
    """All that a register can hold, or none if that is not known."""
    loads = list(map(parts_of, _setters(flow, at, register, room) or ()))
    is_known = all(word == "ldi" for word, _ in loads)
    return [int(operands[1], 0) for _, operands in loads] if is_known else []
