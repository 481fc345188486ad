"""The criteria for how a run has ended, and for the state in which it has left the chip."""

from collections.abc import Iterator, Sequence

from wringerx.spelling import phrase
from wringerx.triaging.baseline import Baseline
from wringerx.triaging.call_criteria import flag_signs
from wringerx.triaging.log import BadBits, Log
from wringerx.triaging.signs import Sign, Unit, is_one_bit_from
from wringerx.triaging.timeline import Visit

# In a Cortex-M's CFSR
_DATA_FAULTS = 1 << 9 | 1 << 24
_UNDEFINED_INSTRUCTION = 1 << 16
_DIVISION_BY_ZERO = 1 << 25

_NEAR = 0x400  # bytes past a null pointer, or past an end of the memory


def chip_signs(log: Log, baseline: Baseline) -> Iterator[Sign]:
    tests = log.tests
    stuck: Sequence[tuple[Unit, Sequence[BadBits] | None]] = (
        ("execute", tests.registers),
        ("memory", tests.ram),
    )
    for unit, found in stuck:
        if found:
            text = f"{_bits(found)} did not take what was written to it"
            yield Sign("stuck-bit", text, "hardware", unit, is_proof=True)
    changed = [*(tests.code or ()), *(tests.constants or ())]
    if changed and not baseline.changes_image:
        text = f"the chip no longer holds what the ELF has, at {_bits(changed)}"
        if sum(bad.mask.bit_count() for bad in changed) == 1:
            unit = "fetch" if tests.code else "memory"
            if tests.is_image_writable:
                text += ", which a stray store can reach too"
                yield Sign("changed-image", text, "hardware", unit, moment=-1)
            else:
                yield Sign("changed-image", text, "hardware", unit, is_proof=True)
        else:
            yield Sign("changed-image", f"{text}: a store has hit it", "software", moment=-1)
    yield from flag_signs(log.ending.memory_errors, baseline, "at the end", len(log.calls), None)


def _bits(found: Sequence[BadBits]) -> str:
    return phrase(
        (
            f"bit {bad.mask.bit_length() - 1} of {bad.place}"
            if bad.mask.bit_count() == 1
            else f"bits {bad.mask:#x} of {bad.place}"
            for bad in found
        ),
        most=3,
    )


def ending_signs(log: Log, baseline: Baseline, visits: Sequence[Visit]) -> Iterator[Sign]:
    if late := next((visit for visit in visits if visit.call.boot > baseline.boots), None):
        text = f"it has come to boot {late.call.boot}, and no healthy run past {baseline.boots}"
        yield Sign("reboot", text, moment=late.index, call=late.index)
    if log.ending.kind == "crash":
        yield _crash(log)
    elif log.ending.kind == "hang":
        yield _hang(log, visits)


def _crash(log: Log) -> Sign:
    ending, end = log.ending, len(log.calls)
    flags, where = ending.fault_flags or 0, log.place(ending.pc)
    for call in log.calls:  # The flags of a fault that was handled stay set.
        flags &= ~(call.fault_flags or 0)
    if flags & _UNDEFINED_INSTRUCTION and ending.instruction in ("access", "plain"):
        text = f"the CPU found an undefined instruction in {where}, where the ELF has a sound one"
        return Sign("impossible-fault", text, "hardware", "fetch", end, is_proof=True)
    if flags & _DATA_FAULTS and ending.instruction == "plain":
        text = f"the CPU faulted on data in {where}, where the ELF's instruction accesses none"
        return Sign("impossible-fault", text, "hardware", "fetch", end, is_proof=True)
    if flags & _DIVISION_BY_ZERO:
        return Sign("crash", f"it divided by zero in {where}", "software", None, end)
    address, verb = ending.fault_address, f"in {where} it accessed"
    if address is None and ending.pc is not None and not _is_near_memory(log, ending.pc, 0):
        address, verb = ending.pc, "it went to"
    if address is None:
        return Sign("crash", f"it crashed in {where}", "hardware", "execute", end)
    text = f"{verb} {address:#x}"
    if address < _NEAR:
        return Sign("crash", f"{text}, by a null pointer", "software", None, end)
    if _is_near_memory(log, address, _NEAR):
        return Sign("crash", f"{text}, just outside its memory", "software", None, end)
    for start, size in log.memory:
        if (bit := is_one_bit_from(address, start, start + size - 1, 0)) is not None:
            text += f", which but for bit {bit} is in its memory"
            return Sign("one-bit", text, "hardware", "execute", end)
    return Sign("crash", f"{text}, where it has no memory", "hardware", "execute", end)


def _is_near_memory(log: Log, address: int, margin: int) -> bool:
    return any(-margin <= address - start < size + margin for start, size in log.memory)


def _hang(log: Log, visits: Sequence[Visit]) -> Sign:
    end, last_boot = len(log.calls), visits[-1].call.boot if visits else 0
    waiting = [v for v in visits if not v.call.has_returned and v.call.boot == last_boot]
    where = log.place(log.ending.pc)
    if log.ending.pc not in log.places:
        return Sign("liveness", f"it is lost, at {where}", "hardware", "execute", end)
    inner = next((visit for visit in reversed(waiting) if not visit.hook.is_handler), None)
    if inner is None:
        text = f"it hangs outside any logged call, in {where}"
        return Sign("liveness", text, "hardware", "execute", end)
    served = sum(visit.hook.is_handler for visit in visits[inner.index :])
    text = f"`{inner.hook.name}` never returned, but the CPU is alive: it runs in {where}"
    text += f", and has served interrupts since ({served:,})" * bool(served)
    moment = inner.last_within + 0.25
    return Sign("liveness", text, "software", None, moment, inner.index, is_timing=True)
