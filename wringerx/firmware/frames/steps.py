"""What an instruction does to the stack and to the flow of control, and nothing more."""

from enum import Enum, auto
from typing import NamedTuple


class Flow(Enum):
    NEXT = auto()
    BRANCH = auto()
    JUMP = auto()  # to a place that is not known, if there is no target
    CALL = auto()
    RETURN = auto()
    RETURN_FAR = auto()
    RETURN_FROM_INTERRUPT = auto()


class Push(NamedTuple):
    register: int | None
    size: int


class Pop(NamedTuple):
    register: int | None
    size: int


class Assign(NamedTuple):
    """`register` becomes `source` + `offset`, or something unknown if there is no source."""

    register: int
    source: int | None = None
    offset: int = 0


class Store(NamedTuple):
    base: int
    offset: int
    size: int


class Load(NamedTuple):
    base: int
    offset: int


Effect = Push | Pop | Assign | Store | Load


class Step(NamedTuple):
    size: int
    flow: Flow = Flow.NEXT
    target: int | None = None
    effects: tuple[Effect, ...] = ()  # a call's are to the registers that the callee may change
    # Registers whose values it needs. Leaving one out only makes for more refusals.
    reads: tuple[int, ...] = ()
    cases: tuple[int, ...] = ()  # of a jump through a table, if they are known
    # If it has a condition: where the run of instructions with that condition ends.
    skips_to: int | None = None
    continues_run: bool = False
    callee: int | None = None  # of a direct call

    def writes(self, register: int) -> bool:
        return any(isinstance(e, Assign | Pop) and e.register == register for e in self.effects)
