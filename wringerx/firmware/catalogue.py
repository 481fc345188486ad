"""The firmware's variables, constants and functions, by name and by address."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from wringerx.errors import InputError
from wringerx.firmware.c_types import (
    ArrayType,
    CType,
    StructType,
    array_of,
    flexible_member,
    untyped,
)
from wringerx.firmware.definitions import Definition
from wringerx.firmware.described import Described, entry_address
from wringerx.firmware.dwarf.cursor import DamagedError
from wringerx.firmware.dwarf.entries import DebugInfo, Entry
from wringerx.firmware.dwarf.expressions import evaluate
from wringerx.firmware.dwarf.lists import code_ranges
from wringerx.firmware.dwarf.types import TypeReader, constant_bits, scalar_value
from wringerx.firmware.elf import Elf
from wringerx.firmware.entities import (
    Computed,
    Constant,
    Function,
    InlinedCopy,
    Parameter,
    Variable,
)
from wringerx.firmware.names import Names
from wringerx.firmware.spans import SpanIndex
from wringerx.firmware.symbols import symbol_definitions
from wringerx.firmware.thunks import Decoder, Thunks

Entity = Variable | Constant | Function


def children_of(scope: Entry) -> Iterator[Entry]:
    """Old GCCs list parameters a second time after the `...`, with the wrong locations."""
    is_past_parameters = False
    for child in scope.children:
        is_past_parameters |= child.tag == "unspecified_parameters"
        if child.tag != "formal_parameter" or not is_past_parameters:
            yield child


def declared_parameters(function: Entry) -> list[Entry]:
    """In the order of the source, which an optimised instance of the function may not keep."""
    *_, last = (e for e in function.origins() if e is function or not e.has("declaration"))
    return [child for child in children_of(last) if child.tag == "formal_parameter"]


class Catalogue:
    """Types are read when a thing is first asked for."""

    def __init__(
        self, elf: Elf, info: DebugInfo, described: Described, types: TypeReader, decode: Decoder
    ) -> None:
        self._elf = elf
        self._thunks = Thunks(elf, decode)
        self._info = info
        self._types = types
        self._declarations = described.declarations
        self.definitions = [*described.definitions, *symbol_definitions(elf, described.definitions)]
        self.names = Names(self.definitions)
        self._entities: dict[Definition, Entity | None] = {}
        self._outlines: dict[Definition, Function] = {}

    def lookup(self, name: str) -> Entity | None:
        definition = self.names.find(name)
        if definition is None:
            return None
        entity = self.entity(definition)
        if entity is None:
            keep = "noinline, used" if definition.kind == "function" else "used"
            also = "" if definition.kind == "function" else " and `volatile`"
            raise InputError(
                f"`{name}` is optimised out of {self._elf.path.name}: {definition.absence}",
                f"declare it `__attribute__(({keep}))`{also}, or optimise less",
            )
        return entity

    def entities(self, kind: str) -> Iterator[Entity]:
        """Those that are in the image, less labels inside functions and symbols with no size."""
        for definition in self.definitions:
            is_mark = definition.is_inner or not (definition.entry or definition.ranges)
            if definition.kind == kind and not is_mark and (entity := self.entity(definition)):
                yield entity

    @cached_property
    def code(self) -> SpanIndex[Definition]:
        """The function that owns each address. Described functions come before their aliases."""
        functions = (d for d in self.definitions if d.kind == "function" and not d.is_inner)
        ranked = sorted(functions, key=lambda d: (d.entry is None, d.is_folded))
        return SpanIndex((span, d) for d in ranked for span in d.ranges)

    def function_at(self, address: int) -> Function | None:
        owner = self.code.at(address)
        entity = owner and self.entity(owner)
        return entity if isinstance(entity, Function) else None

    def outline_at(self, address: int) -> Function | None:
        """As `function_at`, with no types or copies. For decoders, since finding copies decodes."""
        owner = self.code.at(address)
        if owner and owner not in self._outlines:
            self._outlines[owner] = Function(
                owner.name, owner.address, owner.ranges, None, None, is_label=owner.is_label
            )
        return self._outlines[owner] if owner else None

    def entity(self, definition: Definition) -> Entity | None:
        """None if it is optimised out; `definition.absence` then says how."""
        if definition not in self._entities:
            try:
                entity = self._build(definition, definition.entry)
            except DamagedError as error:
                self._info.report(error)
                definition.entry = None
                self._declarations.pop(definition.name, None)
                entity = self._build(definition, None)
            self._entities[definition] = entity
        return self._entities[definition]

    def _build(self, definition: Definition, entry: Entry | None) -> Entity | None:
        if definition.absence:
            return None
        name = self.names.written(definition)
        if definition.kind == "function":
            return self._function(name, definition, entry)
        if definition.address is not None:
            return self._variable(name, definition, definition.address, entry)
        constant = None if entry is None else self._constant(name, entry)
        if constant is None:
            definition.absence = "the compiler folded it into the code"
        return constant

    def _function(self, name: str, definition: Definition, entry: Entry | None) -> Function:
        copies = self._copies(definition)
        returned, parameters = None, None
        if entry is not None and _has_signature(entry):
            returned = self._types.type_of(entry)
            parameters = tuple(
                Parameter(parameter.name or "", self._types.type_of(parameter))
                for parameter in declared_parameters(entry)
            )
        address, ranges = definition.address, definition.ranges
        return Function(name, address, ranges, returned, parameters, copies, definition.is_label)

    def _copies(self, function: Definition) -> tuple[InlinedCopy, ...]:
        described = {copy: _copy_of(copy) for copy in function.copies if function.entry}
        entries = [function.address, *(copy.entry for copy in described.values() if copy.is_clone)]
        thunks = self._thunks.clones([entry for entry in entries if entry is not None])
        # clang also describes the body in a thunk as inlined, which would count it twice.
        for entry, copy in list(described.items()):
            is_outermost = entry.parent is not None and entry.parent.tag == "subprogram"
            if is_outermost and any(copy.entry in thunk.ranges[0] for thunk in thunks):
                function.copies.remove(entry)
                del described[entry]
        return (*described.values(), *thunks)

    def _variable(
        self, name: str, definition: Definition, address: int, entry: Entry | None
    ) -> Variable | None:
        size = max((symbol.size for symbol in definition.symbols), default=0)
        if entry is not None and entry.holder("type").has("type"):
            type = _completed(self._types.type_of(entry), size)
            if 0 < size < type.size:
                definition.absence = f"only {size} of its {type.size} bytes are stored"
                return None
            section = self._elf.section_at(address)
            if section and not size and address + type.size > section.address + section.size:
                raise DamagedError(f"`{name}` is larger than its section")
            return Variable(name, address, type, typed=True)
        declaration = self._declarations.get(definition.name) if definition.is_global else None
        if declaration is not None and size:
            type = _completed(self._types.type_of(declaration), size)
            if type.size == size:
                return Variable(name, address, type, typed=True)
        return Variable(name, address, untyped(size), typed=False)

    def _constant(self, name: str, entry: Entry) -> Constant | None:
        if entry.tag == "enumerator" and entry.parent is not None:
            type = self._types.read(entry.parent)
        else:
            type = self._types.type_of(entry)
        bits, (_, code) = constant_bits(entry, type.size), entry.raw("location")
        if isinstance(code, bytes) and code:
            source = evaluate(code, entry.unit, 0)[0].source
            bits = source.offset if isinstance(source, Computed) else None
        value = None if bits is None else scalar_value(bits, type)
        return None if value is None else Constant(name, value, type)


def _copy_of(entry: Entry) -> InlinedCopy:
    ranges = code_ranges(entry)
    return InlinedCopy(entry_address(entry, ranges), ranges, entry.tag == "subprogram")


def _has_signature(function: Entry) -> bool:
    """Assemblers and `-g1` describe functions too, but not what they take and return."""
    origin = function.origin
    unit = origin.unit
    if unit.is_assembly:
        return False
    # TI's compiler writes a unit for each function, and others for the types.
    if unit.producer.startswith("TI "):
        return any(other.has_types for other in unit.info.units)
    # Keil's does so too, and marks no prototypes.
    is_typed = any(entry.has("type") for entry in (origin, *declared_parameters(origin)))
    return unit.has_types or origin.has("prototyped") or is_typed


def _completed(type: CType, size: int) -> CType:
    """Gives an array declared with `[]`, in a struct too, the length that its symbol has."""
    if isinstance(type, ArrayType) and not type.count and 0 < type.element.size <= size:
        return array_of(type.element, size // type.element.size)
    if isinstance(type, StructType) and size > type.size and (last := flexible_member(type)):
        last = replace(last, type=_completed(last.type, size - last.offset))
        return replace(type, size=size, members=(*type.members[:-1], last))
    return type
