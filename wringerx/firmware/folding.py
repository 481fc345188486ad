"""Functions with the same code, which the compiler or the linker has folded into one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from wringerx.firmware.definitions import Definition
from wringerx.firmware.dwarf.entries import Entry
from wringerx.firmware.elf import Elf, Symbol
from wringerx.firmware.frames.steps import Flow
from wringerx.firmware.mangling import demangled
from wringerx.firmware.thunks import Decoder

# Two copies of one body differ only where they refer to something by its distance.
_LEAST_LIKENESS = 0.75


def linker_name(entry: Entry) -> str:
    linked = (entry.holder(key).text(key) for key in ("linkage_name", "MIPS_linkage_name"))
    return next(filter(None, linked), "")


def adopt_symbols(elf: Elf, definitions: Sequence[Definition]) -> None:
    """A function that was folded is described with no code, but its symbol is still there."""
    functions = [(d, d.entry) for d in definitions if d.kind == "function" and d.entry]
    taken = {symbol for function, _ in functions for symbol in function.symbols}
    starts = {function.address for function, _ in functions}
    spare: dict[object, list[Symbol]] = defaultdict(list)
    for symbol in dict.fromkeys(elf.symbols):
        if symbol.kind == "function" and symbol.size and symbol not in taken:
            name = symbol.name.partition(".lto_priv.")[0]
            spare[name].append(symbol)
            spare[demangled(name)].append(symbol)
    claims: dict[Symbol, list[tuple[Definition, Entry]]] = defaultdict(list)
    for function, entry in functions:
        if function.address is not None or entry.origin.unit.is_assembly:
            continue
        # GCC gives a static function of C++ no linkage name.
        linked = linker_name(entry)
        names = (linked,) if linked else (function.name, (*function.scope, function.name))
        symbols = [s for name in names for s in spare.get(name, ()) if _fits(s, function)]
        is_left_by_gcc = entry.unit.producer.startswith("GNU") and not entry.has("low_pc")
        if len(symbols) == 1 and (is_left_by_gcc or symbols[0].address in starts):
            claims[symbols[0]].append((function, entry))
    for symbol, claimants in claims.items():
        # Each unit may describe a global, while two statics are two functions.
        for function, entry in claimants if len(claimants) == 1 or symbol.is_global else ():
            function.address, function.symbols, function.absence = symbol.address, [symbol], None
            function.ranges = (range(symbol.address, symbol.address + symbol.size),)
            # The code of an inline function may just be in a unit with no debug information.
            is_elsewhere = symbol.is_global and entry.origin.has("inline")
            function.is_folded = symbol.address in starts or not is_elsewhere


def _fits(symbol: Symbol, function: Definition) -> bool:
    file = (symbol.file or "").rpartition("/")[2]
    if function.is_global:
        return symbol.is_global or file in ("", "<artificial>")  # as link-time optimisation has it
    own = (path.rpartition("/")[2] for path in function.files)
    return not symbol.is_global and file in ("", "<artificial>", *own)


class Folds:
    def __init__(self, elf: Elf, definitions: Sequence[Definition], decode: Decoder) -> None:
        self._elf = elf
        self._decode = decode
        functions = [d for d in definitions if d.kind == "function" and d.ranges]
        self._functions = [function for function in functions if function.entry]
        self._undescribed = [function for function in functions if not function.entry]

    def twins(self, function: Definition) -> list[Definition] | None:
        """None if it is not folded, and empty if it is not known with what."""
        group = self._groups.get(function)
        return None if group is None else [other for other in group if other is not function]

    @cached_property
    def _groups(self) -> dict[Definition, list[Definition]]:
        by_body: dict[int | None, list[Definition]] = defaultdict(list)
        for function in self._functions:
            if function.entry and not function.entry.unit.is_assembly:
                by_body[self._body_of(function)].append(function)
        # GCC 5 does not describe a folded function at all, but a static's symbol tells its file.
        for function in self._undescribed:
            symbol = function.symbols[0] if function.symbols else None
            if symbol and symbol.file and symbol.kind == "function" and _is_plain(symbol.name):
                step = self._decode(symbol.address)
                is_jump = step is not None and step.flow is Flow.JUMP and step.size == symbol.size
                group = by_body.get(step.target if step and is_jump else symbol.address, [])
                if group and _fits(symbol, group[0]):
                    group.append(function)
        return {
            function: group
            for group in by_body.values()
            if len(set(map(_source_of, group))) > 1 or any(one.is_folded for one in group)
            for function in group
        }

    @cached_property
    def _kept(self) -> dict[int | None, Definition]:
        return {one.address: one for one in self._functions if not one.is_folded}

    def _body_of(self, function: Definition) -> int | None:
        """GCC leaves an alias of the function that it keeps, a jump to it, or a copy of it."""
        if not function.is_folded or function.address is None:
            return function.address
        kept = self._kept
        if function.address in kept:
            return function.address
        copies = {
            at: (_parameter_types(other) == _parameter_types(function), likeness)
            for at, other in kept.items()
            if (likeness := self._likeness(function, other)) >= _LEAST_LIKENESS
        }
        if copies:
            return max(copies, key=copies.__getitem__)
        transfers = list(self._transfers(function.ranges[0]))
        return transfers[0] if len(transfers) == 1 and transfers[0] in kept else function.address

    def _transfers(self, code: range) -> Iterator[int | None]:
        """Where it jumps and calls to, up to its first jump or return."""
        address = code.start
        while address in code and (step := self._decode(address)):
            if step.flow in (Flow.JUMP, Flow.BRANCH, Flow.CALL):
                yield step.target if step.callee is None else step.callee
            if step.flow not in (Flow.NEXT, Flow.CALL):
                return
            address += step.size

    def _likeness(self, one: Definition, other: Definition) -> float:
        spans = one.ranges[0], other.ranges[0]
        if len(spans[0]) != len(spans[1]):
            return 0
        first, second = (self._elf.read(span.start, len(span)) or b"" for span in spans)
        return sum(a == b for a, b in zip(first, second, strict=False)) / len(spans[0])


def _is_plain(name: str) -> bool:
    """Not a clone's, a thunk's or a constructor's, which stand for the function they lead to."""
    return name.isidentifier() and (not name.startswith("_Z") or demangled(name) is not None)


def _parameter_types(function: Definition) -> list[object]:
    children = function.entry.origin.children if function.entry else ()
    return [child.raw("type") for child in children if child.tag == "formal_parameter"]


def _source_of(function: Definition) -> object:
    """The same for what several units say of one inline function."""
    return function.scope, function.name, function.entry and linker_name(function.entry)
