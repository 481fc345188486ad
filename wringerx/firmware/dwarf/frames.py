"""Call frame information, from `.debug_frame`.

`.eh_frame` is not read: for MSP430, LLVM fills it with absolute addresses and calls them relative.
"""

from collections.abc import Iterator
from dataclasses import field, replace
from functools import cached_property
from typing import NamedTuple

from elftools.dwarf.constants import DW_CFA

from wringerx.firmware.dwarf.cursor import Cursor, DamagedError
from wringerx.firmware.dwarf.entries import DebugInfo
from wringerx.firmware.elf import Elf
from wringerx.firmware.spans import SpanIndex
from wringerx.records import dataclass

_ADVANCES = {DW_CFA.advance_loc1: 1, DW_CFA.advance_loc2: 2, DW_CFA.advance_loc4: 4}


@dataclass
class FrameRow:
    """The canonical frame address (CFA) is `register` + `offset`."""

    register: int | None = None
    offset: int = 0
    # Offsets from the CFA at which the caller's registers are saved.
    saved: dict[int, int] = field(default_factory=dict)


class _Common(NamedTuple):
    code_factor: int
    data_factor: int
    address_size: int
    program: bytes


class CallFrames:
    def __init__(self, elf: Elf, info: DebugInfo) -> None:
        self._elf = elf
        self._info = info

    def row_at(self, pc: int) -> FrameRow | None:
        """None where there is no row, or one that is more than a register and offsets."""
        found = self._descriptions.at(pc)
        if found is None:
            return None
        start, common, program = found
        try:
            initial = _run(common.program, common, FrameRow(), 0)
            row = initial and _run(program, common, initial, pc - start)
        except DamagedError as error:
            self._info.report(error)
            return None
        return row if row and row.register is not None else None

    @cached_property
    def _descriptions(self) -> SpanIndex[tuple[int, _Common, bytes]]:
        # Before DWARF 4 the section does not say how long its addresses are.
        size = next((unit.encoding.address_size for unit in self._info.units), 4)
        found = []
        try:
            for span, common, program in _read_table(self._info.cursor(".debug_frame", 0), size):
                if span.start > 1 and self._elf.is_code(span.start):
                    found.append((span, (span.start, common, program)))
        except DamagedError as error:
            self._info.report(error)
        return SpanIndex(found)


def _read_table(cursor: Cursor, address_size: int) -> Iterator[tuple[range, _Common, bytes]]:
    commons = {}
    while (offset := cursor.position) < len(cursor.data):
        end, offset_size = cursor.initial_length()
        if end > cursor.position:
            link = cursor.unsigned(offset_size)
            if link == (1 << 8 * offset_size) - 1:
                commons[offset] = _read_common(cursor, end, address_size)
            elif common := commons.get(link):
                start = cursor.unsigned(common.address_size)
                span = range(start, start + cursor.unsigned(common.address_size))
                yield span, common, cursor.data[cursor.position : end]
        cursor.position = end


def _read_common(cursor: Cursor, end: int, address_size: int) -> _Common | None:
    version, augmentation = cursor.unsigned(1), cursor.string()
    if augmentation:
        return None
    if version >= 4:
        address_size = cursor.take(2)[0]
    code_factor, data_factor, _return_column = cursor.uleb(), cursor.sleb(), cursor.uleb()
    return _Common(code_factor, data_factor, address_size, cursor.data[cursor.position : end])


def _run(program: bytes, common: _Common, initial: FrameRow, distance: int) -> FrameRow | None:
    """The row `distance` bytes into the code that `program` describes."""
    cursor, row = Cursor(program), replace(initial, saved=dict(initial.saved))
    remembered: list[FrameRow] = []
    while cursor.position < len(program):
        byte = cursor.unsigned(1)
        opcode, operand = (byte & 0xC0, byte & 0x3F) if byte & 0xC0 else (byte, None)
        if opcode == DW_CFA.advance_loc or opcode in _ADVANCES:
            steps = cursor.unsigned(_ADVANCES[DW_CFA(opcode)]) if operand is None else operand
            distance -= steps * common.code_factor
            if distance < 0:
                break
        elif opcode in (DW_CFA.offset, DW_CFA.offset_extended, DW_CFA.offset_extended_sf):
            register = cursor.uleb() if operand is None else operand
            factored = cursor.sleb() if opcode == DW_CFA.offset_extended_sf else cursor.uleb()
            row.saved[register] = factored * common.data_factor
        elif opcode in (DW_CFA.restore, DW_CFA.restore_extended):
            register = cursor.uleb() if operand is None else operand
            row.saved.pop(register, None)
            if register in initial.saved:
                row.saved[register] = initial.saved[register]
        elif opcode in (DW_CFA.same_value, DW_CFA.undefined):
            row.saved.pop(cursor.uleb(), None)
        elif opcode == DW_CFA.def_cfa:
            row.register, row.offset = cursor.uleb(), cursor.uleb()
        elif opcode == DW_CFA.def_cfa_sf:
            row.register, row.offset = cursor.uleb(), cursor.sleb() * common.data_factor
        elif opcode == DW_CFA.def_cfa_register:
            row.register = cursor.uleb()
        elif opcode == DW_CFA.def_cfa_offset:
            row.offset = cursor.uleb()
        elif opcode == DW_CFA.def_cfa_offset_sf:
            row.offset = cursor.sleb() * common.data_factor
        elif opcode == DW_CFA.remember_state:
            remembered.append(replace(row, saved=dict(row.saved)))
        elif opcode == DW_CFA.restore_state and remembered:
            row = remembered.pop()
        elif opcode == DW_CFA.GNU_args_size:
            cursor.uleb()
        elif opcode != DW_CFA.nop:
            return None
    return row
