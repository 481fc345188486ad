"""`snapshot`: the bytes of some places, with all that means nothing in them cleared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wringerx import firmware as fw
from wringerx.errors import InputError
from wringerx.lang.expander import Expander
from wringerx.lang.forms import ListForm, keyword_of, operands
from wringerx.lang.measures import stack_depth
from wringerx.lang.module import Layout
from wringerx.lang.place_forms import place_of, stack_of
from wringerx.lang.places import Held, Memory, Place, Spread, Stack, stack_start
from wringerx.lang.reading import bytes_format, read_bytes, require_size
from wringerx.lang.scope import FormTable, Scope
from wringerx.lang.source import Span
from wringerx.lang.tree import Block, Node, Operand, Read, bind, branch, primitive
from wringerx.lang.truth import SNAPSHOT
from wringerx.native import lib

FORMS = FormTable()

_USAGE = "(snapshot PLACE ... (except PLACE ...))"
_ANOTHER_STACK = (
    "SP is outside the stack that the firmware starts with, which is all that 'stack is"
)


def _flattened(places: Sequence[Place]) -> Iterator[Place]:
    for place in places:
        yield from place.parts if isinstance(place, Spread) else [place]


def _meaningful_bits(type: fw.CType) -> int:
    if isinstance(type, fw.ArrayType):
        stride = 8 * type.element.size
        return (
            _meaningful_bits(type.element) * ((1 << 8 * type.size) - 1) // ((1 << stride) - 1)
            if stride
            else 0
        )
    if not isinstance(type, fw.StructType) or not type.members:
        return (1 << 8 * type.size) - 1
    bits = 0
    for member in type.members:
        own = (1 << member.bit_size) - 1 if member.bit_size else _meaningful_bits(member.type)
        bits |= own << 8 * member.offset + member.bit_offset
    last = fw.flexible_member(type)
    if last and isinstance(last.type, fw.ArrayType):  # Its first elements may be in the padding.
        bits |= -1 << 8 * last.offset
    return bits & (1 << 8 * type.size) - 1


def _mask(place: Place) -> bytes:
    """Ones but for padding and the neighbours of a bit field. It repeats along an array."""
    if place.bit_size:
        return ((1 << place.bit_size) - 1 << place.bit_offset).to_bytes(place.size, "little")
    type = place.type
    while isinstance(type, fw.ArrayType):
        type = type.element
    return _meaningful_bits(type).to_bytes(type.size, "little")


def labelled(expander: Expander, span: Span, layout: Layout, data: Node) -> Node:
    """One entry of a snapshot."""
    layouts = expander.module.layouts
    known = [(one.text, one.start, one.end) for one in layouts]
    # Two snapshots of the same places must be `equal?`, wherever they are written.
    if (layout.text, layout.start, layout.end) not in known:
        layouts.append(layout)
        known.append((layout.text, layout.start, layout.end))
    return primitive(span, "cons", known.index((layout.text, layout.start, layout.end)), data)


class _Snapshot:
    """The stack and the registers are taken as a caller sees them, so that one from the start of a
    call can equal one from after a return."""

    def __init__(
        self, expander: Expander, span: Span, scope: Scope, excepted: Sequence[Place]
    ) -> None:
        self._expander, self._span, self._excepted = expander, span, excepted
        own_sp = stack_start(span, expander.isa)
        self._sp = scope.occasion.callers_sp(span) if scope.occasion else own_sp

    def entries(self, place: Place) -> list[Node]:
        isa = self._expander.isa
        if not isinstance(place, Spread):
            return self._entry(place)
        kept = (None, isa.sp, *isa.callee_saved)
        parts = (part for part in place.parts if getattr(part, "register", None) in kept)
        return [entry for part in parts for entry in self._entry(part)]

    def _entry(self, place: Place) -> list[Node]:
        span = self._span
        if isinstance(place, Stack):
            depth, _ = step = bind(span, "depth", stack_depth(span, place, self._sp))
            start = primitive(span, "-", place.top, depth)
            is_inside = primitive(span, "<=", place.floor, self._sp, place.top)
            warning = primitive(span, "%report", lib.WX_REPORT_WARNING, _ANOTHER_STACK)
            format = primitive(
                span,
                "+",
                bytes_format(0),
                primitive(span, "*", depth, bytes_format(1) - bytes_format(0)),
            )
            loaded = Read(span, place, primitive(span, "%load", start, format, note=place.text))
            return [
                self._labelled(
                    Layout(place.text, None, end=place.top),
                    Block(
                        span,
                        [(None, branch(span, is_inside, False, warning)), step],
                        self._blanked(loaded, start),
                    ),
                )
            ]
        if not isinstance(place, Memory | Held):
            raise InputError(
                f"`{place.text}` differs from one stop to another, so it cannot be in a snapshot"
            )
        require_size(place)
        self._warn_of_data_outside(place)
        if isinstance(place, Held) and place.register is not None:
            if any(getattr(other, "register", None) == place.register for other in self._excepted):
                return []
            if place.register == self._expander.isa.sp:
                place = replace(place, contents=self._sp)
            # Code with 16-bit addresses saves no more than that of a 20-bit register.
            if place.bit_size and self._expander.firmware.return_address_size == 2:
                place = replace(place, bit_size=16)
        data: Node = Read(span, place, read_bytes(span, place))
        if (mask := _mask(place)).strip(b"\xff"):
            data = primitive(span, "%mask!", data, mask)
        layout = Layout(place.text, place.type, place.bit_offset, place.bit_size)
        if isinstance(place, Memory) and place.copy is None:
            data = self._blanked(data, place.address(span))
            layout = replace(layout, start=None if place.base else place.offset)
            if place.is_plain or isinstance(place.type, fw.FunctionType):
                layout = Layout(place.text, None, start=place.offset)
                data = (
                    self._without_dead_stack(data, place) if place.text in ("'ram", "'nv") else data
                )
        return [self._labelled(layout, data)]

    def _warn_of_data_outside(self, place: Place) -> None:
        type = place.type
        if isinstance(type, fw.StructType) and type.may_be_scattered:
            self._expander.module.warn(
                self._span,
                f"a snapshot of `{place.text}` misses its virtual bases if it is a part of a "
                "larger object; name the whole object",
            )
        elif isinstance(place, Memory) and place.base and fw.flexible_member(type):
            self._expander.module.warn(
                self._span,
                f"a snapshot of `{place.text}` misses the flexible array at its end, whose length "
                "is not known; add that with (at ADDRESS (array TYPE N))",
            )

    def _labelled(self, layout: Layout, data: Node) -> Node:
        return labelled(self._expander, self._span, layout, data)

    def _blank(
        self, data: Node, start: Operand, address: Operand, first_bit: int, bits: Operand
    ) -> Node:
        return primitive(self._span, "%blank!", data, start, address, first_bit, bits)

    def _blanked(self, data: Node, start: Node) -> Node:
        for other in self._excepted:
            if isinstance(other, Stack):
                data = self._blank(data, start, other.floor, 0, 8 * (other.top - other.floor))
            elif isinstance(other, Memory):
                require_size(other)
                data = self._blank(
                    data, start, other.address(self._span), other.bit_offset, other.bits
                )
        return data

    def _without_dead_stack(self, data: Node, place: Memory) -> Node:
        span, stack = self._span, stack_of(self._expander)
        dead = primitive(span, "-", stack.top - stack.floor, stack_depth(span, stack, self._sp))
        bits = self._expander.call_standard(span, "max", 0, primitive(span, "*", 8, dead))
        return self._blank(data, place.offset, stack.floor, 0, bits)


@FORMS.expression("snapshot")
def _snapshot(expander: Expander, form: ListForm, scope: Scope) -> Node:
    """A list of (layout . bytes)."""
    places, excepted = [], []
    for operand in operands(form, _USAGE, 1, None):
        if keyword_of(operand) == "except":
            excepted += [
                place_of(expander, one, scope) for one in operands(operand, _USAGE, 0, None)
            ]
        else:
            places.append(place_of(expander, operand, scope))
    snapshot = _Snapshot(expander, form.span, scope, list(_flattened(excepted)))
    entries = [entry for place in places for entry in snapshot.entries(place)]
    if not entries:
        raise InputError("this names no place", f"write {_USAGE}")
    return primitive(form.span, "list", *entries, note=SNAPSHOT)
