"""What every instruction set says of an instruction."""

from enum import Enum, auto

from wringerx.records import dataclass


class Flow(Enum):
    NEXT = auto()
    JUMP = auto()
    BRANCH = auto()
    CALL = auto()
    RETURN = auto()
    INDIRECT_JUMP = auto()
    INDIRECT_CALL = auto()


CALLS = (Flow.CALL, Flow.INDIRECT_CALL)
LONGEST_INSTRUCTION = 8  # bytes, in any family


@dataclass(frozen=True)
class Access:
    """A data access at register `base` (as it was before the instruction, or 0) plus `offset`.

    The sum wraps at the register's width, and an offset from a register is signed. A word access
    ignores bit 0 of its address, if the CPU `aligns_accesses`. With a base there may be an
    `index`, a register that is added once shifted left.
    """

    write: bool
    base: int | None
    offset: int
    size: int
    index: int | None = None
    shift: int = 0
    wraps: bool = False  # at 64 KiB instead, if the base is below that


@dataclass(frozen=True)
class Assignment:
    """`register` becomes register `source` (as it was before, or 0) plus `offset`.

    With no offset, it becomes something unknown. The stack pointer drops bit 0 of its new value.
    """

    register: int
    source: int | None
    offset: int | None
    bits: int | None = None  # that are kept of the sum, if fewer than the register has
    mask: int = -1  # the bits of `source` that count


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    text: str
    flow: Flow
    target: int | None
    accesses: tuple[Access, ...]  # in the order that they happen
    assignments: tuple[Assignment, ...]  # one for each register that changes, but for PC and SR
    # Bit N is set if it does nothing when the top four bits of the 32-bit status register are N.
    skipped: int = 0
    is_prefix: bool = False  # it only gives conditions to those that follow
    is_final: bool = False  # a call that only data follows
    cases: tuple[int, ...] = ()  # all the targets of an indirect jump, if they are known
