"""The known ways in which a place that a compiler describes does not hold the variable."""

from wringerx.firmware.c_types import CType, PointerType, StructType
from wringerx.firmware.dwarf.entries import Entry
from wringerx.firmware.dwarf.expressions import UnavailableError, operations
from wringerx.firmware.dwarf.lists import location_list
from wringerx.firmware.entities import InMemory, InRegister, Piece
from wringerx.firmware.frames.site import NO_FRAME, Site
from wringerx.firmware.toolchains import Compiler, may_be_optimised_by_llvm
from wringerx.records import dataclass


@dataclass(frozen=True)
class Claim:
    """The expression `code` says that `variable` is in `pieces`."""

    variable: Entry
    type: CType
    code: bytes
    pieces: tuple[Piece, ...]


def check_claim(site: Site, claim: Claim) -> None:
    """Raises UnavailableError if there is reason to doubt it."""
    if site.compiler is Compiler.LLVM:
        _check_llvm(site, claim)
    elif site.compiler is Compiler.TI:
        _check_ti(site, claim)
    else:
        _check_gcc(site, claim)
    for piece in claim.pieces:
        source = piece.source
        if isinstance(source, InMemory) and source.register is not None:
            if source.register in site.pointers:
                start = site.pointers[source.register] + source.offset
                _check_slot(site, claim, range(start, start + piece.size))
            elif _is_parameter(claim) and not (site.past_prologue or location_list(claim.variable)):
                raise UnavailableError(NO_FRAME)


def _check_llvm(site: Site, claim: Claim) -> None:
    if not any(isinstance(piece.source, InMemory) for piece in claim.pieces):
        return
    # A base pointer is named for the whole scope, though the epilogue takes it for other work.
    bases = {p.register for p in claim.pieces} & {*site.family.callee_saved}
    is_followed = site.family.moves_frame_pointer or location_list(claim.variable)
    for base in () if is_followed else bases:
        if base is not None and site.pointers.get(base) != site.frame.first_pointer_in(base):
            raise UnavailableError(NO_FRAME)
    unit, is_whole = claim.variable.unit, len(claim.pieces) == 1
    # It may take a value's low word for all of it, and follow that word to the stack.
    if is_whole and claim.type.size > site.family.register_size:
        for _, code in location_list(claim.variable):
            if [step.name for step in operations(code, unit)] == ["reg"]:
                raise UnavailableError("only a part of it is described")
    # Before DWARF 4, it writes a computed value just as it writes an address.
    if unit.encoding.version < 4:
        first = next(operations(claim.code, unit))
        is_in_frame = first.name == "breg" and site.is_frame_register(first.register)
        is_at_home = is_in_frame or first.name in ("addr", "fbreg")
        if not (is_at_home and is_whole) or isinstance(claim.type, PointerType):
            raise UnavailableError("clang says where it is only with -gdwarf-4 or later")


def _check_ti(site: Site, claim: Claim) -> None:
    """It gives a parameter as it is passed, then again as a variable with one home."""
    if claim.variable.tag == "formal_parameter" and site.pc == site.function.address:
        return
    if any(isinstance(piece.source, InRegister) for piece in claim.pieces):
        raise UnavailableError("TI's compiler does not say when its register holds it")
    if sum(twin.tag == "variable" for twin in _namesakes(claim.variable)) > 1:
        raise UnavailableError("TI's compiler lists several variables of that name")


def _check_gcc(site: Site, claim: Claim) -> None:
    """It overlooks some writes: most of all those to or by a value of several registers."""
    spans = [span for span, code in location_list(claim.variable) if code == claim.code]
    steps = operations(claim.code, claim.variable.unit)
    if any(step.name in ("fbreg", "call_frame_cfa") for step in steps):
        return
    registers = {piece.register for piece in claim.pieces if piece.register is not None}
    registers.discard(site.family.sp)
    if not spans:
        registers -= site.pointers.keys() & site.family.frame_pointers
    # It miscounts from a copy of SP, if the prologue has pushed arguments.
    others = (operations(code, claim.variable.unit) for _, code in location_list(claim.variable))
    if registers & site.pointers.keys() and any(s.name == "fbreg" for ops in others for s in ops):
        raise UnavailableError("its place is given from a register that may be miscounted")
    updates = bool(spans) and len(claim.pieces) == 1
    for register in registers:
        if site.frame.may_lose(register, spans or site.function.ranges, site.pc, updates=updates):
            raise UnavailableError("its register may have been given to something else")


def _check_slot(site: Site, claim: Claim, slot: range) -> None:
    """`slot` counts from the stack pointer at the entry."""
    state, passed_from = site.state, site.family.return_size(site.function)
    if state is None or slot.start < site.pointers.get(site.family.sp, slot.start):
        raise UnavailableError(NO_FRAME)
    if max(slot.start, state.return_at) < min(slot.stop, state.return_at + passed_from):
        raise UnavailableError(NO_FRAME)
    if slot.start < 0 and site.frame.moves_return_address and location_list(claim.variable):
        raise UnavailableError("GCC miscounts the frame of a function with a split argument")
    is_listed = site.compiler is Compiler.GCC and location_list(claim.variable)
    if is_listed and site.family.miscounts_lists(site.frame, site.pc):
        raise UnavailableError("GCC miscounts the frame of such a function")
    # A slot that a list names is a spill's, and GCC may name it though the spill went elsewhere.
    if is_listed and slot.start < 0 and not state.written.issuperset(slot):
        raise UnavailableError("nothing is stored in its place on the stack")
    if not _is_parameter(claim):
        return
    # The prologue may copy a struct in by a call, which the code's stores do not show.
    is_copied = isinstance(claim.type, StructType) and claim.variable.parent is site.entry
    is_stored = all(
        byte in state.written for byte in range(slot.start, min(slot.stop, passed_from))
    )
    if not is_stored and not (
        is_copied and site.past_prologue and site.family.copies_in_prologue(site.compiler)
    ):
        raise UnavailableError("it is not yet stored in its place on the stack")
    may_be_left_out = slot.start >= passed_from and may_be_optimised_by_llvm(site.entry)
    if may_be_left_out and not site.frame.uses(slot.start, slot.stop - slot.start):
        raise UnavailableError("the function ignores it, so its callers may not pass it")


def _is_parameter(claim: Claim) -> bool:
    return any(twin.tag == "formal_parameter" for twin in _namesakes(claim.variable))


def _namesakes(variable: Entry) -> list[Entry]:
    """The entries of its scope that have its name, itself included."""
    siblings = variable.parent.children if variable.parent else []
    return [sibling for sibling in siblings if sibling.name == variable.name]
