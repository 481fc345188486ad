"""Recognises the tables of addresses that compilers make of `switch` statements.

Every form is a read of the table just before the jump, and the table's address as a constant in
that read or shortly before it. What confirms a table is its content: constant addresses inside the
jump's own function.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from wringerx.firmware import Firmware
from wringerx.isa import Instruction, Isa
from wringerx.records import dataclass

# In instructions, the jump included. GCC may put a NOP between the read and the jump.
_LOAD_DISTANCE = 3
_LOOK_BACK = 7


@dataclass(frozen=True)
class JumpTable:
    span: range
    targets: tuple[int, ...]


def find_jump_table(
    firmware: Firmware, isa: Isa, backwards: Iterable[Instruction], extent: Sequence[range]
) -> JumpTable | None:
    """The table of the indirect jump that `backwards` starts with, in the function at `extent`."""
    recent = list(islice(backwards, _LOOK_BACK))
    loads = [
        (index, access)
        for index, instruction in enumerate(recent[:_LOAD_DISTANCE])
        for access in instruction.accesses
        if not access.write
    ]
    if not loads or loads[0][1].base is None:
        return None
    index, load = loads[0]
    constants = [load.offset] + [
        assignment.offset
        for instruction in recent[index + 1 :]
        for assignment in instruction.assignments
        if assignment.offset is not None
    ]
    for constant in constants:
        # A decoder may give an offset that is an address as a negative number.
        table = _read_table(firmware, isa, constant % 2 ** (8 * load.size), load.size, extent)
        if table:
            return table
    return None


def _read_table(
    firmware: Firmware, isa: Isa, start: int, entry_size: int, extent: Sequence[range]
) -> JumpTable | None:
    section = next((s for s in firmware.sections if 0 <= start - s.address < s.size), None)
    if section is None or section.writable or section.data is None:
        return None
    owner = firmware.variable_at(start)
    targets: dict[int, None] = {}
    end = start
    while end + entry_size <= section.address + section.size and firmware.variable_at(end) is owner:
        # Among code, a table ends at its first case, whose opcode may well look like an address.
        if end in targets:
            break
        offset = end - section.address
        pointer = int.from_bytes(section.data[offset : offset + entry_size], "little")
        target = isa.code_address(pointer)
        if any(target in span for span in extent):
            targets[target] = None
        elif all(target != span.stop for span in extent):  # clang's target for an unreachable case
            break
        end += entry_size
    return JumpTable(range(start, end), tuple(targets)) if len(targets) > 1 else None
