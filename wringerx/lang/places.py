"""The kinds of place in the device."""

from __future__ import annotations

from wringerx.firmware import (
    CType,
    IntegerType,
    Member,
    array_of,
)
from wringerx.isa import Isa
from wringerx.lang.source import Span
from wringerx.lang.tree import Node, Operand, known_integer, node_of, primitive
from wringerx.records import dataclass

BYTE = IntegerType("uint8_t", 1, signed=False)


@dataclass(frozen=True, eq=False)
class Place:
    """For a bit field, `bit_size` is not 0."""

    text: str
    type: CType
    bit_offset: int = 0
    bit_size: int = 0

    @property
    def bits(self) -> int:
        return self.bit_size or 8 * self.type.size

    @property
    def size(self) -> int:
        return (self.bit_offset + self.bits + 7) // 8


@dataclass(frozen=True, eq=False)
class Memory(Place):
    """At `offset`, plus `base` if that is known only at run time."""

    offset: int = 0
    base: Node | None = None
    within: Memory | None = None  # a fixed place that one with a `base` cannot leave
    copy: int | None = None  # it is in this signal's copy, and not in the device
    pointer: int | None = None  # of a function: what C holds for it
    is_plain: bool = False  # just bytes, which read as a bytevector
    neighbours: tuple[str, ...] = ()  # the bit fields that one instruction may access with it

    def address(self, span: Span) -> Node:
        if self.base is None or not self.offset:
            return self.base or node_of(span, self.offset)
        return primitive(span, "+", self.base, self.offset)


@dataclass(frozen=True, eq=False)
class Held(Place):
    """In registers, or known to the compiler: `contents` gives the bits as one integer."""

    contents: Operand = 0
    register: int | None = None  # if it is the whole of one
    pieces: tuple[tuple[int, int], ...] = ()  # a C value's registers, with the bytes in each


@dataclass(frozen=True, eq=False)
class Spread(Place):
    """Several places under one name."""

    parts: tuple[Place, ...] = ()


@dataclass(frozen=True, eq=False)
class Stack(Place):
    """From SP up to `top`. Below `floor` there is other data."""

    unset: int = 0  # where it starts while SP is 0
    floor: int = 0
    top: int = 0


@dataclass(frozen=True, eq=False)
class Choice(Place):
    """The first whose test holds, since it depends on where or why the device stopped."""

    options: tuple[tuple[Node, Place], ...] = ()


def data_pointer(span: Span, isa: Isa, address: Node) -> Node:
    """What C holds for an address."""
    known = known_integer(address)
    if known is not None:
        return node_of(span, known & ~isa.data_base)
    return primitive(span, "bitwise-and", address, ~isa.data_base) if isa.data_base else address


def data_address(span: Span, isa: Isa, pointer: Node) -> Node:
    known = known_integer(pointer)
    if known is not None:
        return node_of(span, known | isa.data_base)
    return primitive(span, "bitwise-ior", pointer, isa.data_base) if isa.data_base else pointer


def stack_start(span: Span, isa: Isa) -> Node:
    """The address of the last byte that was pushed."""
    sp, distance = primitive(span, "%register", isa.sp), isa.data_base + isa.stack_bias
    return primitive(span, "+", sp, distance) if distance else sp


def plain_memory(text: str, start: int, size: int) -> Memory:
    return Memory(text, array_of(BYTE, size), offset=start, is_plain=True)


def choice(text: str, options: list[tuple[Node, Place]]) -> Place:
    first = options[0][1]
    return Choice(text, first.type, first.bit_offset, first.bit_size, tuple(options))


def part_of(place: Place, text: str, part: Member) -> Place:
    if isinstance(place, Memory):
        whole_bytes, bit_offset = divmod(part.bit_offset, 8)
        offset = place.offset + part.offset + whole_bytes
        return Memory(
            text, part.type, bit_offset, part.bit_size, offset, place.base, place.within, place.copy
        )
    assert isinstance(place, Held)
    shift = 8 * part.offset + part.bit_offset
    return Held(text, part.type, 0, part.bit_size, _shifted(place.contents, shift))


def _shifted(contents: Operand, bits: int) -> Operand:
    if isinstance(contents, int):
        return contents >> bits
    assert isinstance(contents, Node)
    return primitive(contents.span, "arithmetic-shift", contents, -bits) if bits else contents
