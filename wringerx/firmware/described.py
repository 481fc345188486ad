"""Definitions from the debug information, held against the symbols to see what the linker kept."""

from collections import defaultdict
from collections.abc import Iterator

from wringerx.firmware.definitions import Definition, Kind
from wringerx.firmware.dwarf.cursor import DamagedError
from wringerx.firmware.dwarf.entries import DebugInfo, Entry
from wringerx.firmware.dwarf.expressions import UnavailableError, evaluate, operations
from wringerx.firmware.dwarf.lists import code_ranges
from wringerx.firmware.elf import AVR_DATA_SPACE, Elf, Symbol
from wringerx.firmware.entities import Computed, InMemory
from wringerx.firmware.folding import adopt_symbols, linker_name
from wringerx.firmware.source_lines import SourceLines
from wringerx.firmware.survival import kept_code
from wringerx.firmware.symbols import is_clone, is_fragment, symbols_for

_SCOPES = ("subprogram", "namespace", "structure_type", "class_type")
_KINDS: dict[str, Kind] = {"subprogram": "function", "enumerator": "constant"}
_NO_STORAGE = "the compiler gave it no storage"
_DROPPED = "the linker dropped it as unused"
_RESHAPED = "the compiler split it up or stores it in another form"


def entry_address(entry: Entry, ranges: tuple[range, ...]) -> int:
    """The first instruction of a function or of an inlined copy."""
    start = entry.number("entry_pc")
    if start is not None and not entry.raw("entry_pc")[0].startswith("addr"):
        start += ranges[0].start
    return start if start is not None and any(start in r for r in ranges) else ranges[0].start


def _is_scope(entry: Entry) -> bool:
    return entry.tag in _SCOPES or entry.has("enum_class")


class Described:
    """Every function, static variable and enumerator that has a debugging entry."""

    def __init__(self, elf: Elf, info: DebugInfo, lines: SourceLines) -> None:
        self._elf = elf
        self._lines = lines
        self._symbols_named: dict[str, list[Symbol]] = defaultdict(list)
        for symbol in elf.symbols:
            self._symbols_named[symbol.name].append(symbol)
        # Entries by their origin: inlining and link-time optimisation describe a thing many times.
        self._instances: dict[Entry, list[Entry]] = defaultdict(list)
        self._code: dict[Entry, tuple[range, ...]] = {}
        self._enumerators: dict[tuple[str | None, str, int | None], Definition] = {}
        self.declarations: dict[str, Entry] = {}
        found: list[Definition] = []
        for unit in info.units:
            for entry in unit.entries.values():
                try:
                    self._collect(entry)
                except DamagedError as error:
                    info.report(error)
        for origin, instances in self._instances.items():
            try:
                define = self._functions if origin.tag == "subprogram" else self._variables
                found.extend(define(origin, instances) if instances[0].name else ())
            except DamagedError as error:
                info.report(error)
        try:
            adopt_symbols(elf, found)
        except DamagedError as error:
            info.report(error)
        self.definitions = [*self._merged(found), *self._enumerators.values()]

    def _collect(self, entry: Entry) -> None:
        tag = entry.tag
        if tag == "variable":
            if entry.has("declaration") and not entry.has("const_value"):
                self.declarations.setdefault(entry.name or "", entry)
            elif self._is_static(entry):
                self._instances[entry.origin].append(entry)
        elif tag == "subprogram":
            if not entry.has("declaration"):
                self._instances[entry.origin].append(entry)
                if ranges := kept_code(self._elf, entry):
                    self._code[entry] = ranges
        elif tag == "inlined_subroutine":
            if self._is_inlined_call(entry):
                self._instances[entry.origin].append(entry)
        elif tag == "enumerator" and (name := entry.name):
            enum = entry.parent.name if entry.parent and _is_scope(entry.parent) else None
            key = enum, name, entry.number("const_value")
            if key in self._enumerators:
                self._enumerators[key].files.append(self._file_of(entry))
            else:
                self._enumerators[key] = self._definition(entry, entry)

    def _definition(self, origin: Entry, entry: Entry) -> Definition:
        around = [outer for outer in origin.ancestors() if _is_scope(outer)]
        return Definition(
            entry.name or "",
            _KINDS.get(origin.tag, "variable"),
            files=[self._file_of(origin)],
            scope=tuple(name for outer in reversed(around) if (name := outer.name)),
            is_global=bool(entry.holder("external").number("external")),
            is_minor=bool(around),
            entry=entry,
        )

    def _file_of(self, entry: Entry) -> str:
        """With link-time optimisation, GCC before version 8 writes one unit for all files."""
        is_joint = entry.unit.name == "<artificial>"
        file = self._lines.file_of(entry, "decl_file") if is_joint else None
        return file.shown if file else entry.unit.name

    def _is_static(self, variable: Entry) -> bool:
        if all(outer.tag != "subprogram" for outer in variable.ancestors()):
            return True
        _, code = variable.raw("location")
        if isinstance(code, bytes):
            names = [operation.name for operation in operations(code, variable.unit)]
            is_address_itself = names[-1:] == ["stack_value"]
            return "addr" in names and not is_address_itself and not {"reg", "breg"} & {*names}
        return False

    def _is_inlined_call(self, copy: Entry) -> bool:
        callers = [e for e in copy.ancestors() if e.tag in ("subprogram", "inlined_subroutine")]
        host = next((caller for caller in callers if caller.tag == "subprogram"), None)
        if host not in self._code or not code_ranges(copy):
            return False
        # GCC may split a function and inline the tail back, "called" from its own declaration.
        declared = copy.holder("decl_line").number("decl_line")
        return callers[0].origin is not copy.origin or copy.number("call_line") != declared

    def _symbols_for(self, entry: Entry, address: int) -> list[Symbol]:
        """A function with an `asm` label, as an AVR's handler may have, has another name there."""
        return symbols_for(self._elf, entry.name or "", address, linker_name(entry))

    def _functions(self, origin: Entry, instances: list[Entry]) -> Iterator[Definition]:
        bodies = []
        for entry in instances:
            if entry in self._code:
                body = self._definition(origin, entry)
                body.ranges = self._code[entry]
                body.address = entry_address(entry, body.ranges)
                body.symbols = self._symbols_for(entry, body.address)
                bodies.append(body)
        bodies.sort(key=lambda body: any(map(is_clone, body.symbols)))
        whole = [body for body in bodies if not any(map(is_fragment, body.symbols))]
        function = whole[0] if whole else self._definition(origin, instances[0])
        function.copies = [entry for entry in instances if entry.tag == "inlined_subroutine"]
        function.copies += [body.entry for body in whole[1:] if body.entry]
        for body in bodies:
            if body is not function:
                body.name = body.symbols[0].name if body.symbols else body.name
                body.is_minor = True
                yield body
        # Keil's assembler describes the weak handlers that the linker has passed over.
        if origin.unit.is_assembly and not function.symbols:
            function.is_minor |= any(
                s.is_global for s in self._symbols_named.get(function.name, ())
            )
        if not whole and not function.copies:
            function.absence = "no code is left of it"
            if bodies:
                function.absence = f"only a part of it is left, `{bodies[0].name}`"
            elif any(entry.has("low_pc") for entry in instances):
                function.absence = _DROPPED
        yield function

    def _variables(self, origin: Entry, instances: list[Entry]) -> Iterator[Definition]:
        placed = [e for e in instances if e.has("location") or e.has("const_value")]
        for entry in placed or instances[:1]:
            variable = self._definition(origin, entry)
            _, code = entry.raw("location")
            if isinstance(code, bytes) and code:
                self._place(variable, entry, code)
            elif entry.has("const_value"):
                variable.kind = "constant"
            else:
                variable.absence = _NO_STORAGE
            if variable.address is None and not variable.is_global and not variable.scope:
                # A symbol that the compiler left behind holds something else than the value.
                file = origin.unit.name.rpartition("/")[2]
                variable.symbols += [
                    symbol
                    for symbol in self._symbols_named.get(variable.name, ())
                    if symbol.file and symbol.file.rpartition("/")[2] == file
                ]
            yield variable

    def _place(self, variable: Definition, entry: Entry, code: bytes) -> None:
        bases = [op.operand for op in operations(code, entry.unit) if op.name == "addr"]
        try:
            source = evaluate(code, entry.unit, 0)[0].source
        except UnavailableError:
            source = None
        if isinstance(source, Computed) and source.register is None and not bases:
            variable.kind = "constant"
        elif not isinstance(source, InMemory) or source.register is not None or not bases:
            variable.absence = _RESHAPED
            named = self._symbols_named.get(variable.name, [])
            variable.symbols = [s for s in named if s.address % AVR_DATA_SPACE in bases]
            variable.symbols += [s for s in named if s.address in bases]
        else:
            address = self._in_data_space(entry, source.offset)
            symbols = self._symbols_for(entry, address)
            if symbols or (0 not in bases and self._elf.section_at(address)):
                variable.address, variable.symbols = address, symbols
            else:
                variable.absence = _DROPPED

    def _in_data_space(self, variable: Entry, address: int) -> int:
        """LLVM leaves out the offset that tells AVR's data addresses from those in flash."""
        if self._elf.machine != "avr" or self._symbols_for(variable, address):
            return address
        return address | AVR_DATA_SPACE

    def _merged(self, found: list[Definition]) -> Iterator[Definition]:
        """Joins what several units say about one thing."""
        groups: dict[tuple[tuple[str, ...], str, bool], list[Definition]] = defaultdict(list)
        for definition in found:
            groups[definition.scope, definition.name, definition.is_global].append(definition)
        for (scope, name, is_global), group in groups.items():
            exported = [s for s in self._symbols_named.get(name, ()) if s.is_global]
            # Link-time optimisation makes the symbols of globals local.
            exported += [s for d in group for s in d.symbols if s.address == d.address]
            if is_global and not scope and exported:
                group = self._linked(group, exported[0])
            same: dict[object, list[Definition]] = defaultdict(list)
            for definition in group:
                same[self._identity(definition) if len(group) > 1 else None].append(definition)
            for twins in same.values():
                yield from _joined(twins)

    def _linked(self, group: list[Definition], symbol: Symbol) -> list[Definition]:
        """Of weak, tentative and inline definitions of a global, the one that the linker chose."""
        chosen = [d for d in group if d.address == symbol.address]
        if chosen:
            chosen[0].copies += [c for d in group if d is not chosen[0] for c in d.copies]
            losers = [d for d in group if d.kind == "function" and d not in chosen and d.ranges]
            for loser in losers:
                loser.is_minor, loser.is_global, loser.copies = True, False, []
            return chosen + losers
        if any(d.copies for d in group):
            group[0].address, group[0].symbols, group[0].absence = symbol.address, [symbol], None
            group[0].ranges = (range(symbol.address, symbol.address + symbol.size),)
            return group
        for definition in group:
            if definition.entry is not None and definition.kind != "function":
                self.declarations[symbol.name] = definition.entry
        return [d for d in group if d.symbols and d.absence == _RESHAPED]

    def _identity(self, definition: Definition) -> object:
        """What two definitions of one name share if they are the same thing in the source."""
        entry = definition.entry
        if entry is None or (definition.kind == "variable" and definition.address is not None):
            return definition.address
        if definition.is_global:
            return definition.kind
        try:
            file = self._lines.file_of(entry.holder("decl_file"), "decl_file")
            line = entry.holder("decl_line").number("decl_line")
        except DamagedError as error:
            entry.unit.info.report(error)
            return definition
        value = entry.raw("const_value")[1], definition.kind == "constant" and entry.raw("location")
        return (definition.kind, file.path, line, value) if file and line else definition


def _joined(twins: list[Definition]) -> list[Definition]:
    """One definition for all of `twins`, unless several have code of their own."""
    if len({twin.address for twin in twins} - {None}) > 1:
        return twins
    twins.sort(key=lambda twin: (twin.address is None, twin.absence is not None))
    first = twins[0]
    for twin in twins[1:]:
        first.files += twin.files
        first.copies = list(dict.fromkeys(first.copies + twin.copies))
    return [first]
