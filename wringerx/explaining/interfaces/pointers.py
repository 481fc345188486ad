"""The functions whose addresses an image holds, and so that an indirect call may reach."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from wringerx.analysis.constants import Registers, assigned
from wringerx.analysis.flow_graph import FlowGraph

_LOAD = re.compile(r"ldi r(\d+), (\w+)")


def functions_pointed_to(flow: FlowGraph, known: Mapping[int, Registers]) -> set[int]:
    code = flow.code
    width = 4 if code.chip.machine == "arm" else 2
    held = _words(flow, width)
    if code.chip.machine != "arm":  # A direct call has its target as a word.
        held.subtract(
            code.isa.code_pointer(one.target) % 256**width
            for one in flow.instructions.values()
            if one.target is not None and one.size > width
        )
    built = {*_constants(flow, known), *_byte_pairs(flow)}
    entries = {one.address for one in code.firmware.functions() if one.name != "main"}
    return {
        entry
        for entry in (flow.entries & entries) - set(code.handlers().values())
        if entry  # 0 is a null pointer
        if (pointer := code.isa.code_pointer(entry)) in built or held[pointer % 256**width] > 0
    }


def _words(flow: FlowGraph, width: int) -> Counter[int]:
    step = 1 if flow.code.chip.machine == "avr" else 2
    return Counter(
        int.from_bytes(section.data[at : at + width], "little")
        for section in flow.code.firmware.sections
        if section.data
        for at in range(0, len(section.data), step)
    )


def _constants(flow: FlowGraph, known: Mapping[int, Registers]) -> Iterator[int]:
    for at, instruction in flow.instructions.items():
        for assignment in instruction.assignments:
            if (value := assigned(flow.code.isa, known[at], assignment)) and not value.on_stack:
                yield value.offset


def _byte_pairs(flow: FlowGraph) -> Iterator[int]:
    """An AVR loads a pointer's halves one by one, anywhere in a function."""
    loaded: dict[tuple[int, int], set[int]] = defaultdict(set)
    for at, instruction in flow.instructions.items():
        if load := _LOAD.fullmatch(instruction.text):
            loaded[flow.code.function_entry(at), int(load[1])].add(int(load[2], 0))
    for (function, register), lows in loaded.items():
        for high in () if register % 2 else loaded.get((function, register + 1), ()):
            yield from (high << 8 | low for low in lows)
