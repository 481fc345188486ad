"""What a handler can ask about the trigger that it runs for."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from wringerx import firmware as fw
from wringerx.errors import InputError
from wringerx.isa import Isa
from wringerx.lang.forms import Form
from wringerx.lang.module import Signal
from wringerx.lang.places import Held, Memory, Place, choice, stack_start
from wringerx.lang.reading import format_of
from wringerx.lang.register_writes import registers_of
from wringerx.lang.source import Span
from wringerx.lang.tree import Node, Operand, Variable, branch, primitive
from wringerx.native import lib
from wringerx.records import dataclass


@dataclass(frozen=True)
class Cause:
    """One of the simple triggers that a trigger is made of."""

    keyword: str
    signal: Signal
    place: Place | None = None
    function: fw.Function | None = None

    @property
    def addresses(self) -> list[int]:
        """Of the instructions before which it stops."""
        sites = self.signal.sites if self.keyword != "return" else ()
        return [site.address for site in sites if site.kind == lib.WX_SITE_BEFORE]


class Occasion:
    def __init__(self, causes: Sequence[Cause], firmware: fw.Firmware, isa: Isa) -> None:
        self._causes, self._firmware, self._isa = causes, firmware, isa
        self.hits: Variable | None = None  # made when the handler first asks
        self.asked_by: Form | None = None  # for a local, from outside any handler

    @property
    def keywords(self) -> set[str]:
        return {cause.keyword for cause in self._causes}

    def _by_cause(
        self, span: Span, text: str, needs: str, find: Callable[[Cause], Place | None]
    ) -> Place:
        options = [
            (primitive(span, "%fired?", cause.signal.number), place)
            for cause in self._causes
            if (place := find(cause))
        ]
        if not options:
            raise InputError(f"`{text}` needs {needs}")
        return options[0][1] if len(self._causes) == 1 else choice(text, options)

    def watched(self, span: Span, text: str, old: bool) -> Place:
        def find(cause: Cause) -> Place | None:
            place = cause.place
            if not isinstance(place, Memory):
                return None
            cause.signal.flags |= lib.WX_WATCH_COPY * old
            return old_value(cause.signal, place, text) if old else replace(place, text=text)

        return self._by_cause(
            span, text, "a `write`, `change` or `read` of one place in memory", find
        )

    def return_value(self, span: Span, text: str) -> Place:
        def find(cause: Cause) -> Place | None:
            if cause.keyword != "return" or not cause.function:
                return None
            if any(not copy.is_clone for copy in cause.function.inlined):
                raise InputError(
                    f"`{text}` is unknown where `{cause.function.name}` is inlined",
                    "declare it `__attribute__((noinline))`, or read the variable that receives it",
                )
            return self._place(span, text, self._firmware.return_value(cause.function))

        return self._by_cause(span, text, "a `return` trigger", find)

    def argument(self, span: Span, text: str, index: int) -> Place:
        def where(function: fw.Function, pc: int) -> fw.Local:
            parameters = function.parameters or ()
            is_thunk = any(copy.is_thunk and copy.entry == pc for copy in function.inlined)
            if is_thunk and index == 0:
                raise InputError(
                    f"`{text}` is unknown in the thunk of `{function.name}` at {pc:#x}, "
                    "where `this` points to a base class",
                    "declare it `__attribute__((noinline))`",
                )
            if pc == function.address or is_thunk or not 0 <= index < len(parameters):
                return self._firmware.argument(function, index)
            return self._firmware.local(parameters[index].name, pc)

        def find(cause: Cause) -> Place | None:
            if cause.keyword != "call" or not cause.function:
                return None
            return self._by_address(
                span, text, {pc: where(cause.function, pc) for pc in cause.addresses}
            )

        return self._by_cause(span, text, "a `call` trigger, or a `message`", find)

    def has_local(self, name: str) -> bool:
        addresses = (pc for cause in self._causes for pc in cause.addresses)
        return any(name in self._firmware.local_names(pc) for pc in addresses)

    def local(self, span: Span, text: str, name: str) -> Place:
        def find(cause: Cause) -> Place | None:
            found = {pc: self._firmware.local(name, pc) for pc in cause.addresses}
            return self._by_address(span, text, found) if found else None

        needs = "a trigger that stops at a known instruction: `call`, `line`, `pc` or `interrupt`"
        return self._by_cause(span, text, needs, find)

    def callers_sp(self, span: Span) -> Node:
        """Where the stack starts, less the return address of a call that has just been made."""
        sp = result = stack_start(span, self._isa)
        for cause in self._causes if self._isa.link_register is None else ():
            if cause.keyword == "call" and cause.function and cause.function.address is not None:
                here = primitive(
                    span, "=", self._register(span, self._isa.pc), cause.function.address
                )
                result = branch(
                    span, here, primitive(span, "+", sp, self._firmware.return_address_size), result
                )
        return result

    def _by_address(self, span: Span, text: str, found: dict[int, fw.Local]) -> Place:
        first, *others = found.values()
        if all(other.location == first.location and other.type is first.type for other in others):
            return self._place(span, text, first)
        pc = self._register(span, self._isa.pc)
        return choice(
            text,
            [
                (primitive(span, "=", pc, at), self._place(span, text, local))
                for at, local in found.items()
            ],
        )

    def _register(self, span: Span, number: int) -> Node:
        return primitive(span, "%register", number)

    def _place(self, span: Span, text: str, local: fw.Local) -> Place:
        first, *others = local.location
        if isinstance(first.source, fw.InMemory) and not others:
            return self._in_memory(span, text, local.type, first.source)
        if local.type.size > 8:
            raise InputError(
                f"`{text}` is split into pieces, and is larger than the limit of 8 bytes for that"
            )
        parts, shift = [], 0
        for piece in local.location:
            bits = primitive(
                span, "bitwise-and", self._piece(span, text, piece), (1 << 8 * piece.size) - 1
            )
            parts.append(primitive(span, "arithmetic-shift", bits, shift) if shift else bits)
            shift += 8 * piece.size
        return Held(
            text,
            local.type,
            contents=primitive(span, "bitwise-ior", *parts) if others else parts[0],
            pieces=registers_of(local.location),
        )

    def _in_memory(self, span: Span, text: str, type: fw.CType, source: fw.InMemory) -> Memory:
        if source.register is None:
            return Memory(text, type, offset=source.offset)
        return Memory(
            text,
            type,
            base=primitive(
                span,
                "+",
                self._register(span, source.register),
                source.offset + self._isa.data_base,
            ),
        )

    def _piece(self, span: Span, text: str, piece: fw.Piece) -> Operand:
        source = piece.source
        if isinstance(source, fw.InRegister):
            return self._register(span, source.number)
        if isinstance(source, fw.InMemory):
            place = self._in_memory(
                span, text, fw.IntegerType("piece", piece.size, signed=False), source
            )
            return primitive(span, "%load", place.address(span), format_of(place), note=text)
        if source.register is None:
            return source.offset
        return primitive(span, "+", self._register(span, source.register), source.offset)


def old_value(signal: Signal, place: Memory, text: str) -> Memory:
    return Memory(
        text,
        place.type,
        place.bit_offset,
        place.bit_size,
        copy=signal.number,
        is_plain=place.is_plain,
    )
