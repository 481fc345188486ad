"""Where arguments and results are, in the convention of avr-gcc, which clang follows."""

from collections.abc import Sequence

from wringerx.decoding.avr_fields import SP
from wringerx.firmware.c_types import ArrayType, CType, StructType
from wringerx.firmware.dwarf.expressions import UnavailableError
from wringerx.firmware.entities import InMemory, InRegister, Piece
from wringerx.firmware.frames.family import Signature
from wringerx.firmware.toolchains import Compiler

RETURN_SIZE = 2
_END, _LOWEST = 26, 8  # of the registers that take arguments, from the top down
_LARGEST_RESULT = 8


def result_location(signature: Signature, type: CType) -> tuple[Piece, ...] | None:
    if type.size > _LARGEST_RESULT:
        return None
    if _has_own_rules(signature, type):
        raise UnavailableError("compilers differ in how they return it")
    room = next(size for size in (2, 4, _LARGEST_RESULT) if size >= type.size)
    return _in_registers(type, _END - room)


def argument_location(signature: Signature, types: Sequence[CType]) -> tuple[Piece, ...] | None:
    returned = [] if signature.returned is None else [signature.returned]
    if any(_has_own_rules(signature, type) for type in (*returned, *types)):
        return None
    hidden = [2 for type in returned if type.size > _LARGEST_RESULT]
    free, stack = _END if signature.named_if_variadic is None else 0, RETURN_SIZE
    for size in (*hidden, *(type.size for type in types)):
        # Once one goes on the stack, so do all that follow it.
        free -= size + size % 2
        stack += size if free < _LOWEST else 0
    last = types[-1]
    if free >= _LOWEST:
        return _in_registers(last, free)
    return (Piece(last.size, InMemory(SP, stack - last.size)),)


def _in_registers(type: CType, first: int) -> tuple[Piece, ...]:
    return tuple(Piece(1, InRegister(first + byte)) for byte in range(type.size))


def _has_own_rules(signature: Signature, type: CType) -> bool:
    is_plain_gcc = signature.compiler is Compiler.GCC and not signature.is_cplusplus
    if isinstance(type, StructType):
        return not is_plain_gcc or not type.size
    return isinstance(type, ArrayType)
