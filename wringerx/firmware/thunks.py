"""C++'s thunks, which adjust `this` and then go to a virtual function, or hold a copy of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from wringerx.firmware.elf import Elf, Symbol
from wringerx.firmware.entities import InlinedCopy
from wringerx.firmware.frames.steps import Flow, Step
from wringerx.firmware.symbols import is_fragment

Decoder = Callable[[int], Step | None]

_ADJUSTMENT = r"(?:hn?\d+_|vn?\d+_n?\d+_)"
_THUNK = re.compile(rf"_ZT(?:c{_ADJUSTMENT})?{_ADJUSTMENT}([^.]+)(?:\..*)?")
# A linker name, also within that of a clone or of the linker's stub for a far jump.
_MENTIONED = re.compile(r"(_Z[^.]+?)(?:_veneer|\..*)?$")
_ONWARD = (Flow.NEXT, Flow.BRANCH, Flow.CALL)


def adjusts_result(symbol: Symbol) -> bool:
    return symbol.name.startswith("_ZTc")


class Thunks:
    def __init__(self, elf: Elf, decode: Decoder) -> None:
        self._elf = elf
        self._decode = decode
        self._by_target: dict[str, list[Symbol]] = defaultdict(list)
        for symbol in elf.symbols:
            is_thunk = symbol.kind == "function" and symbol.name.startswith("_ZT")
            if is_thunk and not is_fragment(symbol) and (match := _THUNK.fullmatch(symbol.name)):
                self._by_target[f"_Z{match[1]}"].append(symbol)

    def clones(self, entries: Sequence[int]) -> list[InlinedCopy]:
        """Of the function with these entries, the thunks that run its body without going to it."""
        if not self._by_target:
            return []
        own = [symbol for entry in entries for symbol in self._elf.symbols_at.get(entry, ())]
        thunks = {
            thunk.address: thunk
            for symbol in own
            for thunk in self._by_target.get(symbol.name.partition(".")[0], ())
            if thunk.address not in entries and _may_belong(thunk, symbol)
        }
        if not thunks:
            return []
        doors = {*entries, *thunks}
        for symbol in (*own, *thunks.values()):
            doors.update(self._mentions.get(symbol.name.partition(".")[0], ()))
        is_body_direct = not any(
            _is_indirect(step) for symbol in own for step in self._steps(_code_of(symbol))
        )
        return [
            InlinedCopy(address, (_code_of(thunk),), is_clone=True, is_thunk=True)
            for address, thunk in thunks.items()
            if not self._forwards(_code_of(thunk), doors - {address}, is_body_direct)
        ]

    @cached_property
    def _mentions(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = defaultdict(list)
        for symbol in self._elf.symbols:
            if not is_fragment(symbol) and (match := _MENTIONED.search(symbol.name)):
                found[match[1]].append(symbol.address)
        return found

    def _forwards(self, code: range, doors: set[int], is_body_direct: bool) -> bool:
        """Whether every way out goes to the function. A copy of one that recurses has another."""
        # Thumb-1's thunks, and those built for long calls, go through a register.
        is_indirect_a_door = is_body_direct or self._holds_pointer(code, doors)

        def is_door(step: Step) -> bool:
            if _is_indirect(step):
                return is_indirect_a_door
            return step.flow in (Flow.JUMP, Flow.CALL) and bool({step.target, step.callee} & doors)

        steps = list(self._steps(code, stops_at=is_door))
        return any(map(is_door, steps)) and not any(
            _leaves(step, code) for step in steps if not is_door(step)
        )

    def _holds_pointer(self, code: range, doors: set[int]) -> bool:
        content = self._elf.read(code.start, len(code)) or b""
        return any((door | 1).to_bytes(4, "little") in content for door in doors)

    def _steps(
        self, code: range, stops_at: Callable[[Step], bool] = lambda _: False
    ) -> Iterator[Step]:
        """Those that can be reached from the start of `code` without leaving it."""
        pending, seen = [code.start], set()
        while pending:
            address = pending.pop()
            if address in seen or address not in code or not (step := self._decode(address)):
                continue
            seen.add(address)
            yield step
            is_stop = stops_at(step)
            if step.skips_to is not None or (step.flow in _ONWARD and not is_stop):
                pending.append(address + step.size)
            if not is_stop:
                pending += [*step.cases, *(() if step.target is None else (step.target,))]


def _may_belong(thunk: Symbol, function: Symbol) -> bool:
    """Classes in the anonymous namespaces of two files may have one name."""
    return not (thunk.file and function.file) or thunk.file == function.file


def _code_of(symbol: Symbol) -> range:
    return range(symbol.address, symbol.address + symbol.size)


def _is_indirect(step: Step) -> bool:
    is_known = step.target is not None or step.callee is not None or bool(step.cases)
    return step.flow in (Flow.JUMP, Flow.CALL) and not is_known


def _leaves(step: Step, code: range) -> bool:
    if step.flow in (Flow.NEXT, Flow.CALL) or step.cases:
        return False
    return step.target is None or step.target not in code
