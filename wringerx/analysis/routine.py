"""Disassembly of one function by recursive descent."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from wringerx.analysis.jump_tables import find_jump_table
from wringerx.firmware import Firmware
from wringerx.isa import Flow, Instruction, Isa
from wringerx.records import dataclass

INSTRUCTION_ALIGNMENT = 2

Decoder = Callable[[int], Instruction | None]


@dataclass(frozen=True)
class Routine:
    """The code that runs from one entry until it returns or leaves its function.

    Swept instructions are guesses: whatever decodes, at any aligned address, in the bytes that the
    descent left over. They include all the real instructions there, and some that are not.
    """

    instructions: Mapping[int, Instruction]
    successors: Mapping[int, tuple[int, ...]]  # a call's is the instruction after it
    leaving: frozenset[int]  # successors that are in other code
    unresolved: frozenset[int]  # indirect jumps that could go anywhere
    swept: frozenset[int]
    tables: tuple[range, ...]


def disassemble(firmware: Firmware, isa: Isa, decode: Decoder, entry: int) -> Routine:
    function = firmware.function_at(entry)
    extent = function.ranges if function else ()

    def inside(address: int) -> bool:
        if function is None:
            return firmware.function_at(address) is None
        return any(address in span for span in extent)

    instructions: dict[int, Instruction] = {}
    successors: dict[int, tuple[int, ...]] = {}
    tables: dict[int, range] = {}
    pending = [entry]
    while pending:
        address = pending.pop()
        if address in instructions or not inside(address):
            continue
        instruction = decode(address)
        if instruction is None:
            continue
        instructions[address] = instruction
        successors[address] = _successors(instruction, inside)
        if _goes_anywhere(instruction):
            table = find_jump_table(firmware, isa, _leading_to(instruction, instructions), extent)
            if table:
                tables[address] = table.span
                successors[address] += table.targets
        pending.extend(successors[address])

    indirect = {at for at, found in instructions.items() if _goes_anywhere(found)}
    unresolved = indirect - tables.keys()
    swept: list[Instruction] = []
    if indirect:
        known = [*map(span_of, instructions.values()), *tables.values()]
        swept = [found for span in uncovered(extent, known) for found in sweep(decode, span)]
        # Padding makes no accesses. Anything else that the tables do not explain discredits them.
        if function and entry == function.address and any(found.accesses for found in swept):
            unresolved = indirect
        if not unresolved:
            swept = []
    leaving = {to for targets in successors.values() for to in targets if not inside(to)}
    for found in swept:
        instructions[found.address] = found
        successors[found.address] = _successors(found, inside)

    return Routine(
        instructions,
        successors,
        frozenset(leaving),
        frozenset(unresolved),
        frozenset(found.address for found in swept),
        tuple(tables.values()),
    )


def span_of(instruction: Instruction) -> range:
    return range(instruction.address, instruction.address + instruction.size)


def uncovered(spans: Iterable[range], covered: Iterable[range]) -> Iterator[range]:
    """The parts of `spans` that are in none of `covered`."""
    ordered = sorted(covered, key=lambda span: span.start)
    for span in spans:
        start = span.start
        for other in ordered:
            if other.start >= span.stop:
                break
            if other.start > start:
                yield range(start, other.start)
            start = max(start, other.stop)
        if start < span.stop:
            yield range(start, span.stop)


def sweep(decode: Decoder, span: range) -> Iterator[Instruction]:
    """Every instruction that could lie in `span`. They may overlap one another."""
    first = span.start + -span.start % INSTRUCTION_ALIGNMENT
    for address in range(first, span.stop, INSTRUCTION_ALIGNMENT):
        instruction = decode(address)
        if instruction and address + instruction.size <= span.stop:
            yield instruction


def _goes_anywhere(instruction: Instruction) -> bool:
    return instruction.flow is Flow.INDIRECT_JUMP and not instruction.cases


def _successors(instruction: Instruction, inside: Callable[[int], bool]) -> tuple[int, ...]:
    after = instruction.address + instruction.size
    target = () if instruction.target is None else (instruction.target,)
    match instruction.flow:
        case Flow.NEXT:
            return (after,)
        case Flow.JUMP:
            return target
        case Flow.BRANCH:
            return (*target, after)
        case Flow.CALL | Flow.INDIRECT_CALL if inside(after) and not instruction.is_final:
            return (after,)
        case _:  # A call that ends its function does not return.
            return (*instruction.cases, after) if instruction.skipped else instruction.cases


def _leading_to(jump: Instruction, known: Mapping[int, Instruction]) -> Iterator[Instruction]:
    """`jump`, then backwards the instructions that run straight into it."""
    by_end = {found.address + found.size: found for found in known.values()}
    instruction: Instruction | None = jump
    while instruction and (instruction is jump or instruction.flow in (Flow.NEXT, Flow.BRANCH)):
        yield instruction
        instruction = by_end.get(instruction.address)
