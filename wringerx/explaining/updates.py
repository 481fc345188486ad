"""Whether a load only serves to change some bits of a register, as in `REG |= 1`.

What the register held then decides nothing, so the search need not vary it. An echo, or a status
that is read, cleared and then tested, has a store just as near to its load.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from wringerx.analysis import Code
from wringerx.isa import CALLS, Flow, Instruction

_MOST_STEPS = 2000
_REGISTER = re.compile(r"\b(?:r\d+|lr|sb|sl|fp|ip)\b")
_AVR_POINTERS = {"X": 26, "Y": 28, "Z": 30}
_AVR_PAIRS = ("movw", "adiw", "sbiw")


class _Mnemonics(NamedTuple):
    """Patterns."""

    copies: str  # which set their destination without reading it, and leave a value as it is
    sets_flags: str  # all that a branch is likely to test
    reads_flags: str  # but for branches


_MNEMONICS = {
    "msp430": _Mnemonics(
        r"(mov|clr|pop|popm)[ax]?",
        r"(cmp|tst|bit|and|xor|add|sub|incd?|decd?|inv|rla|rra|sxt)[axm]?",
        r"(addc|adc|subc|sbc|rlc|rrc|dadd)[xm]?",
    ),
    "avr": _Mnemonics(
        r"movw?|ld[ids]?|e?lpm|in|pop|clr|ser",
        r"cpi?|tst|andi?|ori?|eor|add|subi?|adiw|sbiw|inc|dec|com|neg|ls[lr]|asr",
        r"adc|sbci?|cpc|ro[lr]",
    ),
    "arm": _Mnemonics(
        r"mov[sw]?|ldr\w*|adr|pop|[su]xt[bh]",
        r"cm[pn]|tst|teq|(mov|mvn|and|orr|eor|bic|add|sub|rsb|ls[lr]|asr|mul)s",
        r"it[te]*|adcs?|sbcs?|rrxs?",
    ),
}


class _Trace(NamedTuple):
    """Where something of the value is, before the instruction `at`."""

    at: int
    whole: frozenset[int]  # the registers that have it as it was read
    changed: frozenset[int]
    in_flags: bool


def is_update(code: Code, load: int, store: int) -> bool:
    """`store` is the instruction that has stored to the register after `load`."""
    return _Follower(code, store).is_only_stored(load)


class _Follower:
    """It follows the value within a function. Past that, a changed one is taken to be dead."""

    def __init__(self, code: Code, store: int) -> None:
        self._isa, self._machine, self._store = code.isa, code.chip.machine, store
        self._decode: Callable[[int], Instruction | None] = code.isa.decoder(code.firmware)
        self._mnemonics = _MNEMONICS[self._machine]

    def is_only_stored(self, load: int) -> bool:
        first = self._decode(load)
        if first is None or first.flow is not Flow.NEXT:
            return False
        held = frozenset(one.register for one in first.assignments)
        stores = any(access.write for access in first.accesses)
        if stores != (load == self._store) or not (held or stores):
            return False
        in_flags = bool(re.fullmatch(self._mnemonics.sets_flags, _word(first)))
        pending, seen = [_Trace(load + first.size, held, frozenset(), in_flags)], set[_Trace]()
        while pending:
            trace = pending.pop()
            if trace in seen or not (trace.whole or trace.changed or trace.in_flags):
                continue
            seen.add(trace)
            if len(seen) > _MOST_STEPS or (later := self._after(trace)) is None:
                return False
            pending += later
        return True

    def _after(self, trace: _Trace) -> list[_Trace] | None:
        """None if the instruction puts the value to some other use."""
        at, whole, changed, in_flags = trace
        if (one := self._decode(at)) is None:
            return None
        word, sources, following = _word(one), self._sources(one), at + one.size
        uses = bool(sources & (whole | changed))
        results = frozenset(assignment.register for assignment in one.assignments)
        tests_flags = re.fullmatch(self._mnemonics.reads_flags, word) or (
            one.flow is Flow.BRANCH and not sources
        )
        is_computed = bool(results) and one.flow is Flow.NEXT and not one.accesses
        if (in_flags and tests_flags) or (uses and not is_computed and at != self._store):
            return None
        if one.flow in CALLS:
            kept = frozenset(self._isa.callee_saved)
            return None if whole - kept else [_Trace(following, whole, changed & kept, False)]
        if not one.skipped:
            whole, changed = whole - results, changed - results
        if uses and sources & trace.whole and re.fullmatch(self._mnemonics.copies, word):
            whole |= results
        elif uses:
            changed |= results
        if re.fullmatch(self._mnemonics.sets_flags, word):
            in_flags = uses
        if one.flow in (Flow.RETURN, Flow.INDIRECT_JUMP) and whole:
            return None
        targets = [*one.cases, *([] if one.target is None else [one.target])]
        if one.flow in (Flow.NEXT, Flow.BRANCH) or one.skipped:
            targets.append(following)
        return [_Trace(target, whole, changed, in_flags) for target in targets]

    def _sources(self, one: Instruction) -> set[int]:
        word, operands = _word(one), one.text.partition(" ")[2].split(",")
        names = [name for operand in operands for name in _REGISTER.findall(operand)]
        results = {assignment.register for assignment in one.assignments}
        numbers = [n for name in names if (n := self._isa.register_number(name)) is not None]
        is_clear = word == "eor" and len(numbers) == 2 and len(set(numbers)) == 1
        if is_clear or word.startswith("pop"):
            return set()
        has_three = self._machine == "arm" and len(operands) > 2 and not word.startswith("bf")
        place = -1 if self._machine == "msp430" else 0
        is_destination = numbers and _REGISTER.search(operands[place]) and numbers[place] in results
        if is_destination and (has_three or re.fullmatch(self._mnemonics.copies, word)):
            del numbers[place]
        if self._machine == "avr":
            pairs = [n for name, n in _AVR_POINTERS.items() if name in one.text]
            pairs += numbers * (word in _AVR_PAIRS)
            numbers += [half for low in pairs for half in (low, low + 1)]
        return set(numbers)


def _word(instruction: Instruction) -> str:
    return instruction.text.split()[0].partition(".")[0]
