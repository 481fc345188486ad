"""The data in a struct or class that the debug information gives no place or no size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from wringerx.firmware.c_types import CType, Member, StructType, untyped
from wringerx.firmware.elf import Elf, Symbol
from wringerx.firmware.mangling import demangled


def end_of(members: Sequence[Member]) -> int:
    return max(((member.bits.stop + 7) // 8 for member in members), default=0)


def gaps(members: Sequence[Member], size: int) -> Iterator[range]:
    """The whole bytes that no member covers."""
    start = 0
    for member in sorted(members, key=lambda member: member.offset):
        if member.offset > start:
            yield range(start, member.offset)
        start = max(start, end_of([member]))
    if start < size:
        yield range(start, size)


def unknown_bytes(span: range) -> Member:
    """As a member they are compared and shown, and not taken for padding."""
    return Member(f"_bytes_at_{span.start}", untyped(len(span)), span.start)


def up_to_next(member: Member, members: Sequence[Member], size: int) -> Member:
    """A member whose type is nowhere defined, as all the bytes that it may have."""
    later = (other.offset for other in members if other.offset > member.offset)
    span = range(member.offset, min(later, default=size))
    return replace(unknown_bytes(span), name=member.name) if member.name else unknown_bytes(span)


def with_unknown_end(type: StructType, members: Sequence[Member]) -> StructType:
    rest = range(end_of(members), type.size)
    return replace(type, members=(*members, unknown_bytes(rest)) if rest else tuple(members))


def as_base(type: CType) -> CType:
    """Less its virtual bases, which the class that inherits it places anew."""
    return (type.subobject or type) if isinstance(type, StructType) else type


def as_pointed_at(type: CType) -> CType:
    """A pointer may lead to a base of another class, whose virtual bases lie elsewhere."""
    if not isinstance(type, StructType) or type.subobject is None:
        return type
    return replace(with_unknown_end(type, type.subobject.members), may_be_scattered=True)


class Vtables:
    """They hold where the virtual bases of a whole object are, by the Itanium C++ ABI."""

    def __init__(self, elf: Elf, word_size: int) -> None:
        self._elf = elf
        self._word_size = word_size

    @cached_property
    def _by_class(self) -> dict[tuple[str, ...] | None, list[Symbol]]:
        found = defaultdict(list)
        for symbol in self._elf.symbols:
            if symbol.name.startswith("_ZTV"):
                found[demangled(f"_Z{symbol.name[4:].partition('.')[0]}")].append(symbol)
        return found

    def placed_bases(self, path: tuple[str, ...], type: StructType) -> list[Member] | None:
        """None unless it is certain."""
        tables, bases, word = self._by_class.get(path, []), type.virtual_bases, self._word_size
        # A base with no data of its own may be out of order, and may lengthen the table's start.
        if len(tables) != 1 or not all(map(_has_data, bases)):
            return None
        content = self._elf.read(tables[0].address, word * (len(bases) + 1)) or bytes(word)
        *offsets, to_top = (
            int.from_bytes(content[at : at + word], "little") for at in range(0, len(content), word)
        )
        if to_top or len(set(offsets)) != len(bases):
            return None
        placed = [Member(None, base, at) for base, at in zip(bases, sorted(offsets), strict=True)]
        return placed if min(offsets) > 0 and end_of(placed) <= type.size else None


def _has_data(type: CType) -> bool:
    members = type.named_members() if isinstance(type, StructType) else ()
    return any(not (m.name or "").startswith(("_vptr", "_bytes_at_")) for m in members)
