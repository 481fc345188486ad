"""Where in a function the stack is as it was on entry, so that a jump can be a tail call."""

from wringerx.analysis.routine import Routine
from wringerx.isa import CALLS, Flow, Instruction, Isa

Offsets = dict[int, int]  # by register, from SP on entry. The others are not known


def unframed(isa: Isa, routine: Routine, entry: int) -> frozenset[int]:
    """The instructions before which that is known. Compilers keep SP the same on every path to an
    instruction, so one path will do."""
    before: dict[int, Offsets] = {}
    pending = [(entry, {isa.sp: 0})]
    while pending:
        address, offsets = pending.pop()
        if address in routine.instructions and address not in before:
            before[address] = offsets
            after = _after(isa, routine.instructions[address], offsets)
            pending += ((to, after) for to in routine.successors[address])
    return frozenset(at for at, offsets in before.items() if offsets.get(isa.sp) == 0)


def stack_change(isa: Isa, instruction: Instruction) -> int:
    """By a constant."""
    changes = (one for one in instruction.assignments if one.register == one.source == isa.sp)
    return sum(one.offset or 0 for one in changes)


def _after(isa: Isa, instruction: Instruction, before: Offsets) -> Offsets:
    # AVR makes room on the stack by calling the next instruction.
    if instruction.flow in CALLS and instruction.target != instruction.address + instruction.size:
        is_shared_prologue = isa.link_register is None and not stack_change(isa, instruction)
        kept = () if is_shared_prologue else (isa.sp, *isa.callee_saved)
        return {register: before[register] for register in kept if register in before}
    if instruction.flow is Flow.RETURN:  # It goes on only if its condition fails.
        return before
    after = dict(before)
    for one in instruction.assignments:
        # A conditional `pop` before a tail call has another SP on each side.
        if (
            one.source in before
            and one.offset is not None
            and one.mask == -1
            and not instruction.skipped
        ):
            after[one.register] = before[one.source] + one.offset
        else:
            after.pop(one.register, None)
    return after
