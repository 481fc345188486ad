"""The blocks and inlined calls around an address, and the source location that they give."""

from collections.abc import Iterator
from itertools import takewhile

from wringerx.firmware.catalogue import Catalogue
from wringerx.firmware.dwarf.cursor import DamagedError
from wringerx.firmware.dwarf.entries import Entry
from wringerx.firmware.dwarf.lists import code_ranges
from wringerx.firmware.entities import SourceLocation
from wringerx.firmware.names import without_arguments
from wringerx.firmware.source_lines import SourceLines

_BLOCKS = ("lexical_block", "inlined_subroutine", "try_block", "catch_block")
_CLASSES = ("structure_type", "class_type", "union_type")


def scopes_at(function: Entry, address: int) -> list[Entry]:
    """The function, and the blocks and inlined calls in it that hold `address`, outermost first."""
    return [function, *_blocks_at(function, address)]


def _blocks_at(parent: Entry, address: int) -> list[Entry]:
    for child in parent.children:
        if child.tag not in _BLOCKS:
            continue
        if child.has("low_pc") or child.has("ranges"):
            if any(address in span for span in code_ranges(child)):
                return scopes_at(child, address)
        elif inner := _blocks_at(child, address):
            return [child, *inner]
    return []


def _with_class(function: Entry) -> str | None:
    """`Meter::save`. Namespaces are left out, since Rust's are long and the line tells them."""
    classes = takewhile(lambda outer: outer.tag in _CLASSES, function.origin.ancestors())
    names = [without_arguments(name) for outer in classes if (name := outer.name)]
    return function.name and "::".join([*reversed(names), function.name])


def calls_at(catalogue: Catalogue, lines: SourceLines, address: int) -> Iterator[SourceLocation]:
    """Where `address` is, then where each inlined function around it was called."""
    owner = catalogue.code.at(address)
    entry = owner.entry if owner else None
    row = lines.row_at(address, entry.unit if entry else None)
    file, line = (row.file, row.line) if row else (None, 0)
    name = "::".join((*owner.scope, owner.name)) if owner else None
    if entry is not None:
        try:
            name = _with_class(entry)
            for scope in reversed(scopes_at(entry, address)):
                if scope.tag == "inlined_subroutine":
                    yield SourceLocation(
                        _with_class(scope), file.shown if file else None, line or None
                    )
                    file, line = lines.file_of(scope, "call_file"), scope.number("call_line") or 0
        except DamagedError as error:
            entry.unit.info.report(error)
            file, line = None, 0
    yield SourceLocation(name, file.shown if file else None, line or None)
