"""What AVR instructions do to the stack.

A pointer is a pair of registers, and is changed a half at a time. So pairs have numbers of their
own here, but for Y, which goes by r28 as it does in DWARF. SP counts from the last byte that was
pushed, which is one above the real register.
"""

from collections.abc import Iterator

from wringerx.decoding.avr_code import SHARED_EPILOGUE, SHARED_PROLOGUE, TABLE_JUMP, Idioms
from wringerx.decoding.avr_fields import AT_SPH, AT_SPL, SP, Fields
from wringerx.decoding.instruction import Flow as IsaFlow
from wringerx.firmware.frames.steps import Assign, Effect, Flow, Load, Pop, Push, Step, Store

Y = 28
_FIRST_PAIR = 100
_HALF_DONE = 99  # the pointer that a pair was made from, between its two instructions
_CALLER_SAVED = (0, *range(18, 28), 30, 31)
_FLOWS = {
    IsaFlow.BRANCH: Flow.BRANCH,
    IsaFlow.JUMP: Flow.JUMP,
    IsaFlow.INDIRECT_JUMP: Flow.JUMP,
    IsaFlow.CALL: Flow.CALL,
    IsaFlow.INDIRECT_CALL: Flow.CALL,
    IsaFlow.RETURN: Flow.RETURN,
}
_WRITE_ONLY = ("mov", "movw", "ldi", "lds", "in", "ld", "lpm", "elpm", "pop")


def pair(register: int) -> int:
    low = register & ~1
    return Y if low == Y else _FIRST_PAIR + low


def decode(idioms: Idioms, address: int) -> Step | None:
    fields = idioms.at(address)
    if fields is None or fields.name == "illegal":
        return None
    if idioms.jumps_into(fields, TABLE_JUMP):
        effects = tuple(_lost({0, 30, 31}))
        return Step(fields.size, Flow.JUMP, effects=effects, cases=idioms.cases(fields))
    if idioms.jumps_into(fields, SHARED_PROLOGUE):
        return Step(fields.size, effects=tuple(_shared_prologue(idioms, fields)))
    if idioms.jumps_into(fields, SHARED_EPILOGUE):
        count = idioms.loaded(fields, 30)
        back = Assign(SP) if count is None else Assign(SP, Y, count + 1)
        return Step(fields.size, Flow.RETURN, effects=(back,))
    if idioms.jumps_by_return(fields):
        return Step(fields.size, Flow.JUMP, effects=(Pop(None, 2),))
    flow = _FLOWS.get(fields.flow, Flow.NEXT)
    if flow is Flow.CALL:
        lost = tuple(_lost(set(_CALLER_SAVED)))
        return Step(fields.size, flow, effects=lost, callee=fields.target)
    if fields.name == "reti":
        flow = Flow.RETURN_FROM_INTERRUPT
    return Step(fields.size, flow, fields.target, tuple(_effects(idioms, fields)), _reads(fields))


def _lost(registers: set[int]) -> Iterator[Effect]:
    return map(Assign, sorted(registers | set(map(pair, registers))))


def _shared_prologue(idioms: Idioms, jump: Fields) -> Iterator[Effect]:
    size = idioms.loaded(jump, 26, 27)
    yield from (Push(register, 1) for register in idioms.saved_by(jump))
    yield from _lost({0, Y, Y + 1})
    if size is not None:
        yield Assign(Y, SP, -1 - size)
    yield Assign(SP, Y, 1)


def _effects(idioms: Idioms, fields: Fields) -> Iterator[Effect]:
    name, d = fields.name, fields.d
    if name == "push" or fields.reserves_stack:
        yield Push(d, 1) if name == "push" else Push(None, 2)
    elif name == "pop":
        yield Assign(pair(d))
        yield Pop(d, 1)
    elif name == "out" and fields.k in (AT_SPL, AT_SPH):
        others = [one for one in idioms.before(fields, 2) if one.name == "out"]
        halves = {(one.k, one.d) for one in (*others, fields)}
        is_whole = halves >= {(AT_SPL, d & ~1), (AT_SPH, d | 1)}
        yield Assign(SP, pair(d), 1) if is_whole else Assign(SP)
    else:
        if name in ("ld", "st"):
            base, offset = pair(fields.r), fields.k + min(fields.step, 0)
            yield Store(base, offset, 1) if name == "st" else Load(base, offset)
        yield from _changes(idioms, fields)


def _changes(idioms: Idioms, fields: Fields) -> Iterator[Effect]:
    name, changed = fields.name, fields.changed()
    made = fields.r if fields.step else fields.d
    source, offset, is_half = None, 0, False
    if name in ("adiw", "sbiw"):
        source, offset = pair(made), fields.k if name == "adiw" else -fields.k
    elif name == "movw":
        source = pair(fields.r)
    elif fields.step and (name == "st" or pair(fields.d) != pair(made)):
        source, offset = pair(made), fields.step
    elif made % 2 == 0 and (name == "subi" or (name == "in" and fields.k == AT_SPL)):
        source, offset = (pair(made), -fields.k) if name == "subi" else (SP, -1)
        is_half = True
    elif (high := _high_half(idioms, fields)) is not None:
        source, offset = _HALF_DONE, high
    if source is not None:
        yield Assign(_HALF_DONE, source, offset)
    yield from _lost(changed)
    if source is not None and not is_half:
        yield Assign(pair(made), _HALF_DONE)
        yield Assign(_HALF_DONE)


def _high_half(idioms: Idioms, fields: Fields) -> int | None:
    """What it adds to its pair, if it finishes what the instruction before it began."""
    low = idioms.at(fields.address - 2)
    if low is None or fields.d % 2 == 0 or low.d != fields.d - 1:
        return None
    if (low.name, low.k, fields.name, fields.k) == ("in", AT_SPL, "in", AT_SPH):
        return 0
    if low.name == "subi" and fields.name == "sbci":
        return -256 * ((fields.k ^ 0x80) - 0x80)
    return 0 if (low.name, fields.name, fields.r) == ("subi", "sbc", 1) else None


def _reads(fields: Fields) -> tuple[int, ...]:
    if fields.name == "movw":
        return (fields.r, fields.r + 1)
    if fields.name == "push":  # which may only save it for the caller
        return ()
    if fields.name in ("eor", "sub", "sbc") and fields.d == fields.r:
        return ()
    reads = {fields.r} if fields.has_two_registers else set()
    if fields.name in ("adiw", "sbiw"):
        reads |= {fields.d, fields.d + 1}
    elif fields.name not in _WRITE_ONLY:
        reads.add(fields.d)
    if fields.name in ("ld", "st", "lpm"):
        reads |= {fields.r, fields.r + 1}
    return tuple(sorted(reads))
