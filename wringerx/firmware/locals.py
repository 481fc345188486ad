"""Local variables, arguments and return values: their true place, or an error."""

from collections.abc import Iterable
from itertools import pairwise

from wringerx.errors import InputError
from wringerx.firmware.c_types import CType, untyped
from wringerx.firmware.catalogue import Catalogue, children_of, declared_parameters
from wringerx.firmware.definitions import Definition
from wringerx.firmware.described import entry_address
from wringerx.firmware.dwarf.entries import Entry
from wringerx.firmware.dwarf.expressions import UnavailableError
from wringerx.firmware.dwarf.lists import code_ranges
from wringerx.firmware.dwarf.types import TypeReader
from wringerx.firmware.elf import Elf
from wringerx.firmware.entities import Function, InRegister, Local
from wringerx.firmware.frames.family import Family, Signature
from wringerx.firmware.frames.placement import place
from wringerx.firmware.frames.site import Site
from wringerx.firmware.scopes import scopes_at
from wringerx.firmware.source_lines import SourceLines
from wringerx.firmware.symbols import is_clone
from wringerx.firmware.thunks import adjusts_result
from wringerx.firmware.toolchains import (
    Compiler,
    clang_version,
    compiler_of,
    may_be_optimised_by_llvm,
)
from wringerx.spelling import did_you_mean, listing

MAX_UNTYPED_ARGUMENTS = 32
_NO_CALL = 3  # the calling convention of a function whose signature the optimiser changed
_FIRST_CLANG_TO_MARK_NO_CALL = 15
_CPLUSPLUS = (0x04, 0x19, 0x1A, 0x21, 0x2A, 0x2B)  # the language codes
_KEEP_SIGNATURE = "declare it `__attribute__((noinline, used))` and not `static`"


class Locals:
    def __init__(
        self,
        elf: Elf,
        catalogue: Catalogue,
        types: TypeReader,
        lines: SourceLines,
        family: Family,
    ) -> None:
        self._elf = elf
        self._catalogue = catalogue
        self._types = types
        self._lines = lines
        self._family = family

    def local(self, name: str, pc: int) -> Local:
        function = self._catalogue.code.at(pc)
        if function is None or function.entry is None:
            where = f"`{function.name}`" if function else f"the code at {pc:#x}"
            raise InputError(
                f"cannot find `{name}`: {where} has no debug information", "compile it with -g"
            )
        variable = self._in_scope(name, function.entry, pc)
        if pc == function.address and variable.parent in [*function.entry.origins()]:
            parameters = [parameter.name for parameter in declared_parameters(function.entry)]
            if name in parameters:
                return self._argument(function, parameters.index(name))
        try:
            return self._placed(function, function.entry, variable, pc)
        except UnavailableError as error:
            raise InputError(
                f"`{name}` is optimised out at {pc:#x} in `{function.name}`"
                + (f": {error}" if error.args else ""),
                "read it at another line, declare it `volatile`, or optimise less",
            ) from None

    def names(self, pc: int) -> list[str]:
        function = self._catalogue.code.at(pc)
        scopes = scopes_at(function.entry, pc) if function and function.entry else ()
        return list(dict.fromkeys(name for s in reversed(scopes) for name in _variables_of(s)))

    def argument(self, function: Function, index: int) -> Local:
        definition = self._called(function)
        count = MAX_UNTYPED_ARGUMENTS if function.parameters is None else len(function.parameters)
        if not 0 <= index < count:
            raise InputError(
                f"`{function.name}` has no argument {index}",
                f"its arguments are numbered 0 to {count - 1}" if count else "it takes none",
            )
        if function.parameters is not None:
            return self._argument(definition, index)
        local = self._by_convention(
            definition, [untyped(self._family.int_size)] * (index + 1), None
        )
        if local is None or any(map(is_clone, definition.symbols)):
            raise InputError(
                f"cannot tell where argument {index} of `{function.name}` is", "compile it with -g"
            )
        return Local(local.type, self._family.for_target(local.location))

    def return_value(self, function: Function) -> Local:
        definition = self._called(function)
        type = function.return_type or untyped(self._family.int_size)
        if type.size == 0:
            raise InputError(f"`{function.name}` returns nothing: its type is `{type.name}`")
        if any(copy.tag == "subprogram" for copy in definition.copies) or self._is_reshaped(
            definition
        ):
            raise InputError(
                f"the return value of `{function.name}` may be optimised out: "
                "the compiler may have changed how it is called",
                _KEEP_SIGNATURE,
            )
        thunks = (copy.entry for copy in function.inlined if copy.is_thunk)
        if any(adjusts_result(symbol) for at in thunks for symbol in self._elf.symbols_at[at]):
            raise InputError(
                f"the return value of `{function.name}` is not known in its thunk, "
                "which returns a pointer to a base class",
                _KEEP_SIGNATURE,
            )
        try:
            location = self._family.result_location(self._signature(definition, type), type)
        except UnavailableError as error:
            raise InputError(
                f"cannot tell where `{function.name}` returns its `{type.name}`: {error}",
                "read the variable that receives it",
            ) from None
        if location is None:
            raise InputError(
                f"`{function.name}` returns its `{type.name}` through memory, "
                "at an address that is no longer known when it has returned",
                "read the variable that receives it",
            )
        return Local(type, location)

    def _called(self, function: Function) -> Definition:
        definition = self._catalogue.names.find(function.name)
        if definition is None or definition.address is None:
            raise InputError(
                f"`{function.name}` is inlined wherever it is used, so no call passes values to it",
                _KEEP_SIGNATURE,
            )
        return definition

    def _in_scope(self, name: str, function: Entry, pc: int) -> Entry:
        """As in C the innermost of that name, going on into the callers of inlined code."""
        found: list[Entry] = []
        known: set[str] = set()
        is_settled = False
        for scope in reversed(scopes_at(function, pc)):
            variables = _variables_of(scope)
            known.update(variables)
            if name in variables and not is_settled:
                found.append(variables[name])
                is_settled = True
            # Where an inlined call begins, the place is as much the caller's as the callee's.
            if scope.tag == "inlined_subroutine" and pc == entry_address(scope, code_ranges(scope)):
                is_settled = False
        if not found:
            have = f"there are {listing(sorted(known))}" if known else None
            raise InputError(
                f"no local `{name}` is in scope at {pc:#x} in `{function.name}`",
                did_you_mean(name, known) or have,
            )
        if len(found) > 1:
            raise InputError(
                f"`{name}` is ambiguous at {pc:#x}: an inlined function begins there, "
                f"and both it and its caller have a `{name}`",
                "read it at another line",
            )
        return found[0]

    def _placed(self, function: Definition, entry: Entry, variable: Entry, pc: int) -> Local:
        type = self._types.type_of(variable)
        if type.size == 0:
            raise UnavailableError("its size is not fixed")
        is_past = self._is_past_prologue(function.ranges[0], entry, pc)
        compiler = self._compiler(function)
        site = Site(self._family, function, entry, compiler, pc, past_prologue=is_past)
        return Local(type, place(site, variable, type))

    def _is_past_prologue(self, code: range, entry: Entry, pc: int) -> bool:
        """LLVM marks the place. With other compilers it is where the second line row begins."""
        rows = self._lines.rows_in(code, entry.unit)
        ends = [row.address for row in rows if row.ends_prologue]
        ends += [b.address for a, b in pairwise(rows) if b.address > a.address]
        return bool(ends) and pc not in range(code.start, ends[0])

    def _argument(self, function: Definition, index: int) -> Local:
        entry, address = function.entry, function.address
        if entry is None or address is None:
            raise InputError(f"`{function.name}` has no debug information", "compile it with -g")
        declared = declared_parameters(entry)
        instances = {c.origin: c for c in children_of(entry) if c.tag == "formal_parameter"}
        parameter = instances.get(declared[index].origin, declared[index])
        try:
            return self._placed(function, entry, parameter, address)
        except UnavailableError:
            pass
        if self._has_declared_signature(function, instances.values()):
            types = [self._types.type_of(earlier) for earlier in declared[: index + 1]]
            returned = self._types.type_of(entry)
            local = self._by_convention(function, types, returned)
            if local and self._is_passed(function, local):
                return Local(local.type, self._family.for_target(local.location))
        raise InputError(
            f"argument {index} of `{function.name}`, `{parameter.name}`, is optimised out: "
            "the debug information does not say where it is at the call",
            "use the argument in the function, and " + _KEEP_SIGNATURE,
        )

    def _has_declared_signature(self, function: Definition, parameters: Iterable[Entry]) -> bool:
        if self._is_reshaped(function):
            return False
        if not self._is_optimised_by_llvm(function) or _is_exported(function):
            return True
        # LLVM may pass what a pointer points to in its place, and shows that in no other way.
        return all(parameter.has("location") for parameter in parameters)

    def _is_passed(self, function: Definition, local: Local) -> bool:
        """LLVM's callers leave out an argument that the callee ignores or knows to be constant."""
        if not self._is_optimised_by_llvm(function):
            return True
        frame = self._family.frame_of(function)
        return any(
            frame.receives(piece.source.number)
            if isinstance(piece.source, InRegister)
            else frame.uses(piece.source.offset, piece.size)
            for piece in local.location
        )

    def _is_optimised_by_llvm(self, function: Definition) -> bool:
        return function.entry is not None and may_be_optimised_by_llvm(function.entry)

    def _is_reshaped(self, function: Definition) -> bool:
        """Whether the optimiser may have changed what a function takes and returns."""
        entry = function.entry
        if any(map(is_clone, function.symbols)):
            return True
        if entry is None or _is_exported(function):
            return False
        if entry.holder("calling_convention").number("calling_convention") == _NO_CALL:
            return True
        clang = clang_version(entry.unit.producer)
        return bool(
            clang and clang < _FIRST_CLANG_TO_MARK_NO_CALL and may_be_optimised_by_llvm(entry)
        )

    def _by_convention(
        self, function: Definition, types: list[CType], returned: CType | None
    ) -> Local | None:
        if not all(type.size for type in types):
            return None
        signature = self._signature(function, returned)
        location = self._family.argument_location(function, signature, types)
        return None if location is None else Local(types[-1], location)

    def _signature(self, function: Definition, returned: CType | None) -> Signature:
        entry = function.entry
        return Signature(
            self._compiler(function),
            returned,
            _named_if_variadic(entry),
            entry is not None and entry.origin.unit.root.number("language") in _CPLUSPLUS,
            self._is_optimised_by_llvm(function) and not _is_exported(function),
        )

    def _compiler(self, function: Definition) -> Compiler:
        return compiler_of(self._elf, function.entry.unit.producer if function.entry else "")


def _named_if_variadic(function: Entry | None) -> int | None:
    declared = declared_parameters(function) if function else []
    siblings = declared[0].parent.children if declared and declared[0].parent else []
    return len(declared) if any(c.tag == "unspecified_parameters" for c in siblings) else None


def _is_exported(function: Definition) -> bool:
    return any(symbol.is_global for symbol in function.symbols)


def _variables_of(scope: Entry) -> dict[str, Entry]:
    """By name. Those that only the scope's origin lists are optimised out, or are static."""
    variables: dict[str, Entry] = {}
    for version in reversed(list(scope.origins())):
        for child in children_of(version):
            is_variable = child.tag in ("variable", "formal_parameter")
            if is_variable and not child.has("declaration") and (name := child.name):
                variables[name] = child
    return variables
