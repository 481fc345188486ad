"""What a Thumb instruction does to the stack and to the flow of control."""

from collections.abc import Iterator

from wringerx.decoding import instruction as isa
from wringerx.decoding.thumb import LR, PC, S0, SP, ThumbInstruction
from wringerx.decoding.thumb_code import ThumbCode
from wringerx.firmware.frames.steps import Assign, Effect, Flow, Load, Pop, Push, Step, Store

_CALL_EFFECTS = tuple(map(Assign, (0, 1, 2, 3, 12, LR, *range(S0, S0 + 16))))
_FLOWS = {
    isa.Flow.NEXT: Flow.NEXT,
    isa.Flow.JUMP: Flow.JUMP,
    isa.Flow.BRANCH: Flow.BRANCH,
    isa.Flow.CALL: Flow.CALL,
    isa.Flow.RETURN: Flow.RETURN,
    isa.Flow.INDIRECT_JUMP: Flow.JUMP,
    isa.Flow.INDIRECT_CALL: Flow.CALL,
}


def step_at(code: ThumbCode, address: int) -> Step | None:
    found = code.instruction(address)
    if found is None:
        return None
    flow = _FLOWS[found.flow]
    if flow is Flow.CALL:
        step = Step(found.size, flow, effects=_CALL_EFFECTS, reads=found.reads, callee=found.target)
    else:
        step = Step(found.size, flow, found.target, (*_effects(found),), found.reads, found.cases)
    if not found.skipped:
        return step
    last = found
    while (following := code.instruction(last.address + last.size)) and _joins(last, following):
        last = following
    previous = code.before(address)
    previous = previous and code.instruction(previous.address)
    return step._replace(
        flow=Flow.JUMP if flow is Flow.BRANCH else flow,
        skips_to=last.address + last.size,
        continues_run=previous is not None and _joins(previous, found),
    )


def _joins(first: ThumbInstruction, second: ThumbInstruction) -> bool:
    """Whether both run or neither does. Only an instruction that moves SP has to be known so."""
    keeps_flags = first.name in ("pop", "vpop", "push", "add", "sub", "mov", "ldr", "str")
    return keeps_flags and first.flow is isa.Flow.NEXT and first.skipped == second.skipped


def _effects(found: ThumbInstruction) -> Iterator[Effect]:
    changes = {change.register: change for change in found.assignments}
    for access in found.accesses:
        if access.base is None or access.index is not None:
            continue
        moves = changes[SP].offset if access.base == SP and SP in changes else None
        if not access.write:
            yield from (Load(access.base, access.offset + at) for at in range(0, access.size, 4))
        if moves == access.offset == -4 * len(found.moved) and access.write:
            yield from (Push(register, 4) for register in reversed(found.moved))
            return
        if moves == 4 * len(found.moved) and access.offset == 0 and not access.write:
            yield from (Pop(None if register == PC else register, 4) for register in found.moved)
            return
        if access.write:
            yield Store(access.base, access.offset, access.size)
    for register, change in changes.items():
        # Code sets PSP while it runs on MSP.
        if register == SP and found.text.startswith("msr psp"):
            continue
        if change.source is None or change.offset is None or change.mask != -1:
            yield Assign(register)
        else:
            yield Assign(register, change.source, change.offset)
