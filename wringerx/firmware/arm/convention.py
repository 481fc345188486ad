"""Where arguments and results are: the AAPCS, in its base and its floating-point variant."""

from collections.abc import Sequence
from enum import Enum, auto

from wringerx.decoding.thumb import S0, SP
from wringerx.firmware.c_types import ArrayType, CType, FloatType, StructType, scalars
from wringerx.firmware.dwarf.expressions import UnavailableError
from wringerx.firmware.entities import InMemory, InRegister, Piece
from wringerx.firmware.frames.family import Signature

_CORE_REGISTERS, _FLOAT_REGISTERS = 4, 16
_MOST_FLOATS = 4  # in an aggregate that goes in floating-point registers


class Floats(Enum):
    IN_CORE_REGISTERS = auto()
    IN_FLOAT_REGISTERS = auto()
    UNKNOWN = auto()


def result_location(type: CType, signature: Signature, floats: Floats) -> tuple[Piece, ...] | None:
    if _float_size(type, signature, floats):
        return _in_registers(type.size, S0)
    fits = type.size <= (4 if _is_aggregate(type) else 8)
    return _in_registers(type.size, 0) if fits else None


def argument_location(
    types: Sequence[CType], signature: Signature, floats: Floats
) -> tuple[Piece, ...]:
    """Where the last of `types` is at a function's entry. Raises UnavailableError if in doubt."""
    returned = signature.returned
    allocator = _Allocator()
    if returned and returned.size and result_location(returned, signature, floats) is None:
        allocator.core = 1  # The first takes the result's address.
    location: tuple[Piece, ...] = ()
    for type in types:
        if type.size == 0:
            raise UnavailableError
        unit = _float_size(type, signature, floats)
        location = allocator.floating(type, unit) if unit else allocator.ordinary(type)
    return location


class _Allocator:
    def __init__(self) -> None:
        self.core = 0
        self._stack = 0
        self._free = set(range(_FLOAT_REGISTERS))

    def floating(self, type: CType, unit: int) -> tuple[Piece, ...]:
        """A `float` may fill the gap that aligning an earlier `double` has left."""
        for first in range(0, _FLOAT_REGISTERS, unit // 4):
            wanted = set(range(first, first + type.size // 4))
            if wanted <= self._free:
                self._free -= wanted
                return _in_registers(type.size, S0 + first)
        self._free.clear()
        return self._on_stack(type, type.size)

    def ordinary(self, type: CType) -> tuple[Piece, ...]:
        self.core += self.core % 2 and _is_doubly_aligned(type)
        first, room = self.core, 4 * (_CORE_REGISTERS - self.core)
        if type.size <= room:
            self.core += -(-type.size // 4)
            return _in_registers(type.size, first)
        self.core = _CORE_REGISTERS
        if room and not self._stack:
            return _in_registers(room, first) + self._on_stack(type, type.size - room)
        return self._on_stack(type, type.size)

    def _on_stack(self, type: CType, size: int) -> tuple[Piece, ...]:
        start = self._stack + 4 * (self._stack % 8 and _is_doubly_aligned(type))
        self._stack = start + size + -size % 4
        return (Piece(size, InMemory(SP, start)),)


def _in_registers(size: int, first: int) -> tuple[Piece, ...]:
    return tuple(Piece(min(4, size - at), InRegister(first + at // 4)) for at in range(0, size, 4))


def _is_aggregate(type: CType) -> bool:
    return isinstance(type, StructType | ArrayType)


def _is_doubly_aligned(type: CType) -> bool:
    """The debug information does not show whether a struct is packed, or a member over-aligned."""
    if type.size % 8 == 0 and _is_aggregate(type):
        raise UnavailableError
    return type.size == 8


def _float_size(type: CType, signature: Signature, floats: Floats) -> int:
    """The size of the floats of a value that goes in floating-point registers, else 0."""
    if isinstance(type, ArrayType):
        raise UnavailableError("vectors and complex numbers are not followed")
    if _is_aggregate(type) and signature.is_cplusplus:
        raise UnavailableError("C++ passes some classes by their address")
    if floats is Floats.IN_CORE_REGISTERS or signature.named_if_variadic is not None:
        return 0
    if type.size > 8 * _MOST_FLOATS:
        return 0
    leaves = list(scalars(type))
    sizes = {leaf.type.size if isinstance(leaf.type, FloatType) else 0 for leaf in leaves}
    size = sizes.pop() if len(sizes) == 1 else 0
    if not size or type.size > size * _MOST_FLOATS:
        return 0
    if {leaf.offset for leaf in leaves} != set(range(0, type.size, size)):
        return 0
    if floats is Floats.UNKNOWN or size not in (4, 8):
        raise UnavailableError("it may be in core or in floating-point registers")
    return size
