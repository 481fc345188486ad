"""A function's stack frame at each of its instructions, worked out from its code.

Compilers' frame tables are often absent, and often skip epilogues and what an
interrupt pushes. All offsets here are from the stack pointer at the function's entry.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import cached_property

from wringerx.firmware.frames.steps import Assign, Flow, Load, Pop, Push, Step, Store
from wringerx.records import dataclass

Reader = Callable[[int, int], bytes | None]
Decoder = Callable[[int], Step | None]

RETURNS = (Flow.RETURN, Flow.RETURN_FAR, Flow.RETURN_FROM_INTERRUPT)
_MAX_STEPS = 200_000
_MAX_STEPS_AHEAD = 2000


@dataclass(frozen=True)
class StackState:
    """What holds before an instruction, on every path to it."""

    # The registers that point into the stack.
    pointers: Mapping[int, int]
    # The offset and size of the slot that holds a register's value from before the call.
    saved: Mapping[int, tuple[int, int]]
    # The bytes of the frame that were written.
    written: frozenset[int]
    # Where a pushed return address is. GCC for MSP430 moves it to join a split argument's halves.
    return_at: int = 0
    # For each register that has changed, the one whose value at the entry it now holds, if any.
    copies: Mapping[int, int | None] = field(default_factory=dict)

    def holder_of(self, register: int) -> int | None:
        """A register that holds what this one held at the entry."""
        holders = (holder for holder, source in self.copies.items() if source == register)
        return next(holders, None) if self.copies.get(register, register) != register else register

    def after(self, step: Step, sp: int) -> "StackState":
        if not step.effects:
            return self
        pointers, saved, written = dict(self.pointers), dict(self.saved), self.written
        copies = dict(self.copies)
        for effect in step.effects:
            if isinstance(effect, Push) and sp in pointers:
                pointers[sp] -= effect.size
                written |= frozenset(range(pointers[sp], pointers[sp] + effect.size))
                if (original := _original(copies, effect.register)) is not None:
                    saved.setdefault(original, (pointers[sp], effect.size))
            elif isinstance(effect, Pop):
                if effect.register is not None:
                    owners = (r for r, slot in saved.items() if slot[0] == pointers.get(sp))
                    copies[effect.register] = next(owners, None)
                if sp in pointers:
                    pointers[sp] += effect.size
                pointers = {r: offset for r, offset in pointers.items() if r != effect.register}
            elif isinstance(effect, Assign):
                copies[effect.register] = (
                    None if effect.offset else _original(copies, effect.source)
                )
                if effect.source in pointers:
                    pointers[effect.register] = pointers[effect.source] + effect.offset
                else:
                    pointers.pop(effect.register, None)
            elif isinstance(effect, Store) and effect.base in pointers:
                start = pointers[effect.base] + effect.offset
                written |= frozenset(range(start, start + effect.size))
        if sp in pointers:
            saved = {r: slot for r, slot in saved.items() if slot[0] >= pointers[sp]}
        return StackState(pointers, saved, written, self._return_after(step, sp), copies)

    def _return_after(self, step: Step, sp: int) -> int:
        match step.effects:
            case Load(base, source), Store(other, target) if base == other == sp in self.pointers:
                source, target = source + self.pointers[sp], target + self.pointers[sp]
                if source == self.return_at and {source, target} == {0, -2}:
                    return target
        return self.return_at

    def common_with(self, other: "StackState") -> "StackState":
        return StackState(
            dict(self.pointers.items() & other.pointers.items()),
            dict(self.saved.items() & other.saved.items()),
            self.written & other.written,
            self.return_at,
            {
                r: self.copies.get(r, r)
                if self.copies.get(r, r) == other.copies.get(r, r)
                else None
                for r in self.copies.keys() | other.copies.keys()
            },
        )


def _original(copies: Mapping[int, int | None], register: int | None) -> int | None:
    return None if register is None else copies.get(register, register)


class StackFrame:
    """Empty if the code does not use the stack as a called function does."""

    def __init__(
        self,
        decode: Decoder,
        sp: int,
        frame_pointers: Sequence[int],
        entry: int,
        ranges: tuple[range, ...],
    ) -> None:
        self._decode = decode
        self._sp = sp
        self._sets_frame_pointer = {Assign(register, sp) for register in frame_pointers}
        self._entry = entry
        self._ranges = ranges
        self.steps: dict[int, Step] = {}
        self.states: dict[int, StackState] = {}
        self._spread(entry, StackState({self._sp: 0}, {}, frozenset()))
        self._spread_through_jump_tables()
        exits = {step.flow for step in self.steps.values()} & set(RETURNS)
        # How it returns: None if it never does.
        self.exit = exits.pop() if len(exits) == 1 else None
        if len(exits) > 1 or not self._is_balanced():
            self.states = {}
        self.moves_return_address = any(state.return_at for state in self.states.values())
        # The stack pointer once the registers are saved, and after the whole prologue.
        self.below_saved, self.bottom = (
            (None, None) if self.moves_return_address else self._follow_prologue(entry)
        )

    def state_at(self, pc: int) -> StackState | None:
        """In a run of instructions with one condition, only what holds whether or not it fails."""
        state, step = self.states.get(pc), self.steps.get(pc)
        while state and step and step.continues_run:
            pc = next((at for at in (pc - 2, pc - 4) if at in self.states), -1)
            step = self.steps.get(pc)
            state = state.common_with(self.states[pc]) if step else None
        return state

    def first_pointer_in(self, register: int) -> int | None:
        """The offset that a register is first set to, if that is one into the stack."""
        for address in sorted(self.states):
            if self.steps[address].writes(register):
                after = self.states[address].after(self.steps[address], self._sp)
                return after.pointers.get(register)
        return None

    def receives(self, register: int) -> bool:
        """Whether the code itself reads the value that an argument register has at the entry."""
        pending, seen = [self._entry], set()
        while pending:
            address = pending.pop()
            step = self.steps.get(address)
            if step is None or address in seen:
                continue
            if register in step.reads:
                return True
            seen.add(address)
            if not step.writes(register):
                pending += _successors(address, step) + _skips(step)
        return False

    def may_lose(self, register: int, spans: Sequence[range], pc: int, *, updates: bool) -> bool:
        """Whether a register that is said to hold a variable in `spans` may not at `pc`.

        It is lost once overwritten, and after a jump into a span's middle from outside. With
        `updates`, a change in place and a loop's first entry are taken to be the variable's own.
        """
        inside = {address for address in self.steps if any(address in span for span in spans)}
        middles = inside - {span.start for span in spans}
        pending = list(self.steps.keys() - inside)
        for address in inside:
            step = self.steps[address]
            if step.writes(register) and not (updates and register in step.reads):
                pending.append(address)
            # A span that a jump from another leads to is no new beginning.
            is_onward = step.target is not None and step.target > address
            if step.target is not None and step.target in inside and (is_onward or not updates):
                middles.add(step.target)
        lost: set[int] = set()
        while pending:
            address = pending.pop()
            step, reached = self.steps[address], inside if address in inside else middles
            if not _goes_anywhere(step):
                reached = reached.intersection(_successors(address, step) + _skips(step))
            pending += reached - lost
            lost |= reached
        return pc in lost or pc not in inside

    def uses(self, offset: int, size: int) -> bool:
        """Whether the code loads from any of these bytes, or takes the address of one."""
        return any(offset <= place < offset + size for place in self._used)

    @cached_property
    def _used(self) -> set[int]:
        places: set[int] = set()
        for address, state in self.states.items():
            places.update(at for register, at in state.pointers.items() if register != self._sp)
            for effect in self.steps[address].effects:
                if isinstance(effect, Load) and effect.base in state.pointers:
                    places.add(state.pointers[effect.base] + effect.offset)
        return places

    def _spread(self, start: int, state: StackState) -> None:
        settled = set(self.states)
        pending = deque([(start, state)])
        for _ in range(_MAX_STEPS):
            if not pending:
                return
            address, state = pending.popleft()
            if address in settled or not any(address in span for span in self._ranges):
                continue
            step = self.steps.get(address) or self._decode(address)
            known = self.states.get(address)
            state = state if known is None else state.common_with(known)
            if step is not None and state != known:
                self.steps[address], self.states[address] = step, state
                after = state.after(step, self._sp)
                pending.extend((following, after) for following in _successors(address, step))
                pending.extend((following, state) for following in _skips(step))
        self.states, self.steps = {}, {}

    def _spread_through_jump_tables(self) -> None:
        """Code that nothing leads to is a case of a `switch`, and has the frame of its jump."""
        jumps = [address for address, step in self.steps.items() if _goes_anywhere(step)]
        if not jumps:
            return
        # A jump with no frame left is a call through a pointer, if others have one.
        after = [self.states[jump].after(self.steps[jump], self._sp) for jump in jumps]
        framed = [state for state in after if state.pointers.get(self._sp) != 0] or after
        state = framed[0]
        for other in framed:
            state = state.common_with(other)
        for span in self._ranges:
            address = span.start
            while address < span.stop and self.states and address - span.start < _MAX_STEPS:
                if address not in self.states:
                    self._spread(address, state)
                address += self.steps[address].size if address in self.steps else 2

    def _is_balanced(self) -> bool:
        for address, state in self.states.items():
            step = self.steps[address]
            depth = state.after(step, self._sp).pointers.get(self._sp, 0)
            if depth > 0 or (depth and step.flow in RETURNS):
                return False
        return True

    def _follow_prologue(self, address: int) -> tuple[int | None, int | None]:
        """It saves registers, may set the frame pointer, then makes room by one subtraction."""
        below_saved, is_saving = None, True
        while address in self.states:
            state, step = self.states[address], self.steps[address]
            if is_saving:
                below_saved = state.pointers.get(self._sp)
            if any(isinstance(e, Assign) and e.register == self._sp for e in step.effects):
                return below_saved, state.after(step, self._sp).pointers.get(self._sp)
            if step.flow is not Flow.NEXT:
                break
            is_saving = is_saving and any(
                isinstance(e, Push) or e in self._sets_frame_pointer for e in step.effects
            )
            address += step.size
        return below_saved, below_saved


def look_ahead(
    decode: Decoder, sp: int, pc: int, is_entry: Callable[[int], bool]
) -> tuple[int, Flow] | None:
    """How far above the stack pointer the return address is, by following the code to a return.

    For code with no prologue of its own: shared epilogues, and assembly that has no symbol.
    """
    pending, seen = deque([(pc, StackState({sp: 0}, {}, frozenset()))]), {pc}
    while pending and len(seen) < _MAX_STEPS_AHEAD:
        address, state = pending.popleft()
        step = decode(address)
        if step is None or sp not in state.pointers:
            continue
        if step.flow in RETURNS:
            return (state.pointers[sp], step.flow) if state.pointers[sp] >= 0 else None
        for following in _successors(address, step):
            # A call that never returns may be the last instruction of its function.
            if following not in seen and not (step.flow is Flow.CALL and is_entry(following)):
                seen.add(following)
                pending.append((following, state.after(step, sp)))
    return None


def _successors(address: int, step: Step) -> list[int]:
    following = [address + step.size] if step.flow in (Flow.NEXT, Flow.BRANCH, Flow.CALL) else []
    return [*following, *step.cases] if step.target is None else [*following, step.target]


def _skips(step: Step) -> list[int]:
    return [] if step.skips_to is None or step.continues_run else [step.skips_to]


def _goes_anywhere(step: Step) -> bool:
    return step.flow is Flow.JUMP and step.target is None and not step.cases
