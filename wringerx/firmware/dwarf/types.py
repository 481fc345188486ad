"""C types from debugging entries."""

import struct
from dataclasses import replace
from functools import cached_property

from wringerx.firmware.c_types import (
    ArrayType,
    BoolType,
    CType,
    EnumType,
    FloatType,
    FunctionType,
    IntegerType,
    Member,
    PointerType,
    StructType,
    VoidType,
    array_of,
    untyped,
)
from wringerx.firmware.dwarf.classes import (
    Vtables,
    as_base,
    as_pointed_at,
    end_of,
    gaps,
    unknown_bytes,
    up_to_next,
    with_unknown_end,
)
from wringerx.firmware.dwarf.cursor import DamagedError
from wringerx.firmware.dwarf.entries import DebugInfo, Entry
from wringerx.firmware.dwarf.expressions import UnavailableError, member_offset
from wringerx.firmware.elf import Elf

MAX_DEPTH = 100
_MAX_SIZE = 1 << 32
# A few entries can describe a type that takes for ever to walk or to name.
_MAX_MEMBERS = 100_000
_MAX_NAME_LENGTH = 10_000
_KEYWORDS = {
    "structure_type": "struct",
    "class_type": "class",
    "union_type": "union",
    "enumeration_type": "enum",
}
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_QUALIFIERS = ("const_type", "volatile_type", "restrict_type", "atomic_type", "packed_type")
_EMPTY_IN_RUST = ("()", "!")
_NULL_POINTER_TYPES = ("decltype(nullptr)", "nullptr_t")
_BOOLEAN, _COMPLEX, _FLOAT = 2, 3, 4
_SIGNED = (5, 6, 13)  # integer, character and fixed point
_TI_POINTER_SIZES = {16: 2, 20: 4}  # by address class, which TI's compiler sets to the bits


class TypeReader:
    def __init__(
        self, elf: Elf, info: DebugInfo, pointer_size: int, code_pointer_size: int
    ) -> None:
        self._info = info
        self._vtables = Vtables(elf, pointer_size)
        self._pointer_size = pointer_size
        self._code_pointer_size = code_pointer_size
        self._types: dict[Entry, CType] = {}
        self._member_counts: dict[CType, int] = {}

    def type_of(self, entry: Entry, depth: int = 0) -> CType:
        """The type of a variable, member or parameter, or the one that a function returns."""
        target = entry.holder("type").reference("type")
        if target is None and entry.tag == "formal_parameter" and entry.parent is not None:
            return self._declared_type(entry, entry.parent, depth)
        return VoidType() if target is None else self.read(target, depth + 1)

    def _declared_type(self, parameter: Entry, function: Entry, depth: int) -> CType:
        """TI's C++ compiler types a method's parameters only in its class, and `this` nowhere."""
        declaration = function.reference("specification")
        owner = declaration.parent if declaration else None
        if declaration is None or owner is None:
            return VoidType()
        if parameter.name == "this":
            name = f"{owner.name} *"
            return PointerType(name, self._pointer_size, lambda: as_pointed_at(self.read(owner)))
        own, declared = (
            [child for child in one.children if child.tag == "formal_parameter"]
            for one in (function, declaration)
        )
        twin = dict(zip(reversed(own), reversed(declared), strict=False)).get(parameter)
        target = twin.reference("type") if twin else None
        return VoidType() if target is None else self.read(target, depth + 1)

    def read(self, entry: Entry, depth: int = 0) -> CType:
        if entry not in self._types:
            if depth > MAX_DEPTH:
                raise DamagedError(f"a type contains itself, or nests over {MAX_DEPTH} deep")
            type = self._build(entry, depth)
            if not 0 <= type.size < _MAX_SIZE:
                raise DamagedError(f"`{type.name}` has {type.size} bytes")
            if self._count_members(type) > _MAX_MEMBERS:
                raise DamagedError(f"`{type.name}` has over {_MAX_MEMBERS} members")
            self._types[entry] = type
        return self._types[entry]

    def _count_members(self, type: CType) -> int:
        """At all depths, with those of an array's element once."""
        if isinstance(type, ArrayType):
            return self._count_members(type.element)
        if isinstance(type, StructType) and type not in self._member_counts:
            self._member_counts[type] = sum(1 + self._count_members(m.type) for m in type.members)
        return self._member_counts.get(type, 0)

    def _target_of(self, pointer: Entry) -> CType:
        try:
            return as_pointed_at(self.type_of(pointer))
        except DamagedError as error:
            self._info.report(error)
            return VoidType()

    @cached_property
    def by_name(self) -> dict[str, list[Entry]]:
        """Entries that define a type, under names such as `uint16_t` and `struct queue`."""
        found: dict[str, list[Entry]] = {}
        for unit in self._info.units:
            try:
                for entry in unit.entries.values():
                    is_named = entry.tag in _KEYWORDS or entry.tag in ("typedef", "base_type")
                    if is_named and entry.has("name") and not entry.has("declaration"):
                        found.setdefault(_spelling(entry), []).append(entry)
            except DamagedError as error:
                self._info.report(error)
        return found

    def _build(self, entry: Entry, depth: int) -> CType:
        tag = entry.tag
        if entry.has("signature"):
            return self.read(entry.reference("signature") or entry, depth + 1)
        if tag == "base_type":
            return _base_type(entry)
        if tag == "typedef":
            return replace(self.type_of(entry, depth), name=_spelling(entry))
        if tag in _POINTERS:
            size = self._size_of_pointer(entry)
            return PointerType(_spelling(entry), size, lambda: self._target_of(entry))
        if tag == "array_type":
            return self._array(entry, depth)
        if tag == "subroutine_type":
            return FunctionType(_spelling(entry))
        if tag in _KEYWORDS and entry.has("declaration"):
            return self._completed(entry, depth)
        if tag == "enumeration_type":
            return self._enum(entry, depth)
        if tag in _KEYWORDS:
            return self._struct(entry, depth)
        if tag == "ptr_to_member_type" or entry.name in _NULL_POINTER_TYPES:
            return replace(untyped(self._size_of_member_pointer(entry)), name=entry.name or "T::*")
        # Vendors' own tags, such as TI's for far and near, qualify a type as `const` does.
        if tag in _QUALIFIERS or tag == "unknown":
            return self.type_of(entry, depth)
        return replace(untyped(entry.number("byte_size") or 0), name=entry.name or "void")

    def _completed(self, declaration: Entry, depth: int) -> CType:
        """Another unit's definition of a type, if all units that define it agree."""
        name = _spelling(declaration)
        types = [self.read(entry, depth + 1) for entry in self.by_name.get(name, ())]
        return types[0] if len({layout(type) for type in types}) == 1 else VoidType(name)

    def _size_of_pointer(self, entry: Entry) -> int:
        size = entry.number("byte_size") or _TI_POINTER_SIZES.get(
            entry.number("address_class") or 0
        )
        if size:
            return size
        # Not the unit's address size: LLVM gives MSP430 4-byte addresses and 2-byte pointers.
        target = entry.reference("type")
        is_code = target is not None and target.tag == "subroutine_type"
        return self._code_pointer_size if is_code else self._pointer_size

    def _size_of_member_pointer(self, entry: Entry) -> int:
        """One to a method also holds what to add to `this`."""
        target = entry.reference("type")
        is_method = target is not None and target.tag == "subroutine_type"
        return entry.number("byte_size") or self._pointer_size * (2 if is_method else 1)

    def _array(self, entry: Entry, depth: int) -> CType:
        type = self.type_of(entry, depth)
        counts = _dimensions(entry)
        if depth + len(counts) > MAX_DEPTH:
            raise DamagedError(f"an array has {len(counts)} dimensions")
        for count in reversed(counts):
            type = array_of(type, count)
        return type

    def _enum(self, entry: Entry, depth: int) -> EnumType:
        underlying = self.type_of(entry, depth)
        size = _scalar_size(entry.number("byte_size") or underlying.size)
        items = [child for child in entry.children if child.tag == "enumerator"]
        if isinstance(underlying, IntegerType):
            signed = underlying.signed
        elif entry.has("encoding"):
            signed = entry.number("encoding") in _SIGNED
        else:
            signed = any((item.number("const_value") or 0) < 0 for item in items)
        values = tuple(
            (item.name or "", _wrap(item.number("const_value") or 0, size, signed))
            for item in items
        )
        return EnumType(_spelling(entry), size, signed, values)

    def _struct(self, entry: Entry, depth: int) -> StructType:
        name, size = _spelling(entry), entry.number("byte_size") or 0
        members: list[Member] = []
        virtual_bases: list[CType] = []
        is_all_placed = True
        for child in entry.children:
            if child.tag not in ("member", "inheritance") or child.has("declaration"):
                continue
            type = self.type_of(child, depth) if child.has("type") else VoidType("unknown")
            if child.tag == "inheritance":
                is_virtual = bool(child.number("virtuality"))
                inherited = type.virtual_bases if isinstance(type, StructType) else ()
                type = as_base(type)
                # A base that is nowhere defined may have virtual bases of its own.
                virtual_bases += [type] * (is_virtual or _is_undefined(type)) + [*inherited]
                if is_virtual:
                    continue
            try:
                member = _member(child, type)
            except UnavailableError:
                is_all_placed = False
                continue
            if member.offset < 0 or member.bits.stop > 8 * size:
                raise DamagedError(f"`{member.name}` lies outside `{name}`")
            members.append(member)
        members = [up_to_next(m, members, size) if _is_undefined(m.type) else m for m in members]
        if not is_all_placed:
            members += [unknown_bytes(gap) for gap in gaps(members, size)]
        elif virtual_bases and size and not any(m.offset == 0 and m.type.size > 1 for m in members):
            # It shares the vtable pointer of a virtual base.
            members.insert(0, unknown_bytes(range(min(size, self._pointer_size))))
        type = StructType(name, size, tuple(members))
        return self._with_virtual_bases(entry, type, virtual_bases) if virtual_bases else type

    def _with_virtual_bases(self, entry: Entry, type: StructType, bases: list[CType]) -> StructType:
        own = type.members
        type = replace(
            type,
            virtual_bases=tuple(dict.fromkeys(bases)),
            subobject=replace(type, size=end_of(own)),
        )
        scopes = (outer for outer in (entry, *entry.ancestors()) if outer.parent is not None)
        path = tuple(reversed([name for scope in scopes if (name := scope.name)]))
        placed = self._vtables.placed_bases(path, type)
        return replace(type, members=(*own, *placed)) if placed else with_unknown_end(type, own)


def _is_undefined(type: CType) -> bool:
    """Compilers leave a class's definition to the unit with its vtable, which may have no DWARF."""
    if isinstance(type, ArrayType):
        return _is_undefined(type.element)
    return isinstance(type, VoidType) and type.name != "void"


def layout(type: CType) -> object:
    """Equal for the copies of one type that each unit has."""
    if isinstance(type, StructType):
        return type.size, tuple((m.name, m.offset, m.bit_offset, m.type.size) for m in type.members)
    if isinstance(type, EnumType):
        return type.size, type.enumerators
    return type.__class__, type.size, isinstance(type, IntegerType) and type.signed


def scalar_value(bits: int, type: CType) -> int | float | None:
    """The number that `bits` are as a `type`; None if that is no scalar."""
    if not 0 < type.size <= 16:
        return None
    bits = _wrap(bits, type.size, signed=False)
    if isinstance(type, FloatType) and type.size in (4, 8):
        data = bits.to_bytes(type.size, "little")
        return float(struct.unpack("<f" if type.size == 4 else "<d", data)[0])
    if isinstance(type, IntegerType | EnumType):
        return _wrap(bits, type.size, type.signed)
    return bits if isinstance(type, BoolType | PointerType) else None


def constant_bits(entry: Entry, size: int) -> int | None:
    """An entry's `const_value` as the unsigned number that its `size` bytes make."""
    form, value = entry.raw("const_value")
    if isinstance(value, bytes):
        value = int.from_bytes(value, "little") if len(value) == size else None
    if not isinstance(value, int) or form.startswith("str") or not 0 < size <= 16:
        return None
    return _wrap(value, size, signed=False)


def _wrap(value: int, size: int, signed: bool) -> int:
    value %= 1 << 8 * size
    return value - (1 << 8 * size) if signed and value >> 8 * size - 1 else value


def _scalar_size(size: int | None) -> int:
    if size is None or not 0 < size <= 32:
        raise DamagedError(f"a number's type has {size} bytes")
    return size


def _base_type(entry: Entry) -> CType:
    name, encoding = _spelling(entry), entry.number("encoding")
    if name == "void":
        return VoidType()
    if name in _EMPTY_IN_RUST and entry.number("byte_size") == 0:
        return VoidType()
    size = _scalar_size(entry.number("byte_size"))
    if encoding == _BOOLEAN:
        return BoolType(name, size)
    if encoding == _FLOAT:
        return FloatType(name, size)
    if encoding == _COMPLEX:
        return replace(array_of(FloatType("float", size // 2), 2), name=name)
    return IntegerType(
        name, size, signed=encoding in _SIGNED, bits=20 if "__int20" in name else None
    )


def _dimensions(array: Entry) -> list[int | None]:
    counts: list[int | None] = []
    for child in array.children:
        if child.tag == "subrange_type":
            count, last = child.number("count"), child.number("upper_bound")
            if count is None and last is not None:
                # Old GCCs write the last index of `x[0]` as an unsigned -1.
                count = 0 if last in (0xFFFFFFFF, (1 << 64) - 1) else last + 1
            counts.append(count)
    return counts or [None]


def _member(entry: Entry, type: CType) -> Member:
    _, place = entry.raw("data_member_location")
    if isinstance(place, bytes):
        place = member_offset(place, entry.unit)
    # A bit field's storage unit may begin before its struct, at an offset written as unsigned.
    start = 8 * _wrap(place, 4, signed=True) if isinstance(place, int) else 0
    start += entry.number("data_bit_offset") or 0
    width = entry.number("bit_size") or 0
    from_top = entry.number("bit_offset")
    if width and from_top is not None:
        # The older style counts from the top bit of a storage unit, and is negative for a
        # packed field that overhangs the unit.
        if entry.raw("bit_offset")[0] in ("data4", "data8"):
            from_top = _wrap(from_top, 4, signed=True)
        start += 8 * (entry.number("byte_size") or type.size) - from_top - width
    if entry.parent and entry.parent.tag == "union_type":
        start = 0  # GCC leaves out the offset of such a unit in a union
    if width < 0 or (width and not isinstance(type, IntegerType | EnumType | BoolType)):
        raise DamagedError(f"`{entry.name}` is a bit field of type `{type.name}`")
    # GCC's `_vptr.Base`, as clang writes it, since a dot in a script selects a member.
    name = (entry.name or "").replace("_vptr.", "_vptr$")
    return Member(name or None, type, start // 8, start % 8, width)


def _spelling(entry: Entry | None, declarator: str = "", depth: int = 0) -> str:
    """A type as C writes it, without qualifiers. Reads no members, so it ends on cyclic types."""
    if depth > MAX_DEPTH:
        raise DamagedError("a type contains itself")
    if entry is None:
        name = "void"
    elif entry.has("signature"):
        return _spelling(entry.reference("signature"), declarator, depth + 1)
    elif entry.tag in _KEYWORDS:
        name = f"{_KEYWORDS[entry.tag]} {entry.name or '{...}'}"
    elif entry.tag in ("typedef", "base_type", "unspecified_type"):
        name = entry.name or "void"
    else:
        if entry.tag in _POINTERS:
            declarator = f"*{declarator}"
        elif entry.tag in ("array_type", "subroutine_type"):
            declarator = f"({declarator})" if declarator.startswith("*") else declarator
            if entry.tag == "array_type":
                declarator += "".join(f"[{'' if n is None else n}]" for n in _dimensions(entry))
            else:
                declarator += f"({_parameter_list(entry, depth)})"
        return _spelling(entry.reference("type"), declarator, depth + 1)
    return f"{name} {declarator}" if declarator[:1] in ("*", "(") else name + declarator


def _parameter_list(function: Entry, depth: int) -> str:
    names = [
        _spelling(child.reference("type"), "", depth + 1) if child.has("type") else "..."
        for child in function.children
    ]
    if sum(map(len, names)) > _MAX_NAME_LENGTH:
        raise DamagedError("a function's type has no end")
    return ", ".join(names) or "void"
