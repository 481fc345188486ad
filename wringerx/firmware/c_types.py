"""C types, with typedefs and qualifiers resolved away."""

import re
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from functools import cached_property

from wringerx.records import dataclass

# Where a declaration would have its name, in `int (*)(void)`, `int[3]` and `int`.
_DECLARED_NAME = re.compile(r"(?<=\*)(?=\))|(?=\[)|$")


@dataclass(frozen=True, eq=False)
class CType:
    """`name` is what a user would call the type, such as `uint16_t` or `struct queue`."""

    name: str
    size: int


@dataclass(frozen=True, eq=False)
class IntegerType(CType):
    """`bits` is set if the value has fewer than its bytes hold, as MSP430X's `__int20` has."""

    signed: bool
    bits: int | None = None


@dataclass(frozen=True, eq=False)
class BoolType(CType):
    pass


@dataclass(frozen=True, eq=False)
class FloatType(CType):
    pass


@dataclass(frozen=True, eq=False)
class EnumType(CType):
    signed: bool
    enumerators: tuple[tuple[str, int], ...]


@dataclass(frozen=True, eq=False)
class PointerType(CType):
    """The target is found on first use, since types refer to themselves through pointers."""

    find_target: Callable[[], CType] = field(repr=False)

    @cached_property
    def target(self) -> CType:
        return self.find_target()


@dataclass(frozen=True, eq=False)
class ArrayType(CType):
    """`count` is None for a flexible array, whose size is 0."""

    element: CType
    count: int | None


@dataclass(frozen=True)
class Member:
    """A bit field is bits [bit_offset, bit_offset + bit_size) of the bytes from `offset` on."""

    name: str | None
    type: CType
    offset: int
    bit_offset: int = 0
    bit_size: int = 0

    @property
    def bits(self) -> range:
        """Counted from the start of its struct."""
        first = 8 * self.offset + self.bit_offset
        return range(first, first + (self.bit_size or 8 * self.type.size))


@dataclass(frozen=True, eq=False)
class StructType(CType):
    """`members` are those of a whole object. The rest is for a class with virtual bases."""

    members: tuple[Member, ...]
    virtual_bases: tuple[CType, ...] = ()  # indirect ones too, in the order of their addresses
    subobject: "StructType | None" = None  # what it is without them
    may_be_scattered: bool = False  # they may lie outside its bytes

    def named_members(self) -> Iterator[Member]:
        """Every member that `.name` reaches, those inside anonymous members included."""
        for member in self.members:
            if member.name is not None:
                yield member
            elif isinstance(member.type, StructType):
                for inner in member.type.named_members():
                    yield replace(inner, offset=member.offset + inner.offset)

    def member(self, name: str) -> Member | None:
        # A C++ class's own member hides that of its base, which is an anonymous member here.
        candidates = (*self.members, *self.named_members())
        return next((member for member in candidates if member.name == name), None)

    def neighbours_of(self, field: Member) -> tuple[str, ...]:
        """The other bit fields in the words of a bit field, which compilers load and store whole.

        A union's other view of the same bits is no neighbour.
        """
        return tuple(
            other.name or ""
            for other in self.named_members()
            if other.bit_size and not _overlap(other.bits, field.bits)
            if _overlap(_storage_units(other), _storage_units(field))
        )


def _storage_units(field: Member) -> range:
    unit, bits = 8 * field.type.size, field.bits
    return range(bits.start - bits.start % unit, bits.stop + -bits.stop % unit)


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


@dataclass(frozen=True, eq=False)
class FunctionType(CType):
    size: int = 0


@dataclass(frozen=True, eq=False)
class VoidType(CType):
    """`void`, or a type that is declared and nowhere defined."""

    name: str = "void"
    size: int = 0


@dataclass(frozen=True)
class Scalar:
    """A leaf of a type. `path` leads to it, such as `.items[2].key`."""

    path: str
    type: CType
    offset: int
    bit_offset: int = 0
    bit_size: int = 0


def scalars(type: CType) -> Iterator[Scalar]:
    """Each leaf of `type`: all members of a union, and no padding."""
    return _leaves(Scalar("", type, 0))


def _leaves(part: Scalar) -> Iterator[Scalar]:
    type = part.type
    if type.size == 0:
        return
    if isinstance(type, ArrayType):
        for index in range(type.count or 0):
            offset = part.offset + index * type.element.size
            yield from _leaves(Scalar(f"{part.path}[{index}]", type.element, offset))
    elif isinstance(type, StructType):
        for member in type.named_members():
            path, offset = f"{part.path}.{member.name}", part.offset + member.offset
            yield from _leaves(
                Scalar(path, member.type, offset, member.bit_offset, member.bit_size)
            )
    else:
        yield part


def array_of(element: CType, count: int | None) -> ArrayType:
    bound = "" if count is None else count
    name = _DECLARED_NAME.sub(f"[{bound}]", element.name, count=1)
    return ArrayType(name, element.size * (count or 0), element, count)


def flexible_member(type: CType) -> Member | None:
    """The array at the end of a struct that is declared with `[]` or `[0]`, or what ends so."""
    last = type.members[-1] if isinstance(type, StructType) and type.members else None
    if last and isinstance(last.type, ArrayType):
        return None if last.type.count else last
    return last if last and flexible_member(last.type) else None


def untyped(size: int) -> CType:
    """The type of `size` bytes about which nothing else is known."""
    if size in (1, 2, 4, 8):
        return IntegerType(f"uint{8 * size}_t", size, signed=False)
    return array_of(untyped(1), size) if size else VoidType()
