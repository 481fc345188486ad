"""The forms that ask where a place is, and how large."""

from wringerx.errors import InputError
from wringerx.isa import Isa
from wringerx.lang.expander import Expander
from wringerx.lang.forms import (
    Form,
    Identifier,
    ListForm,
    identifier,
    keyword_of,
    operands,
    quoted,
    quoted_name,
)
from wringerx.lang.place_forms import AREAS, place_of, place_or_none
from wringerx.lang.places import Choice, Memory, Place, Spread, Stack, data_pointer, stack_start
from wringerx.lang.reading import choose, read, require_size
from wringerx.lang.scope import FormTable, Scope, resolve
from wringerx.lang.source import Span
from wringerx.lang.tree import Block, Constant, Node, bind, branch, known_integer, primitive
from wringerx.lang.type_forms import type_of

FORMS = FormTable()


def address_of(span: Span, isa: Isa, place: Place) -> Node:
    if isinstance(place, Choice):
        return choose(
            span, place.text, [(test, address_of(span, isa, one)) for test, one in place.options]
        )
    if isinstance(place, Spread) and len(place.parts) == 1:
        return address_of(span, isa, place.parts[0])
    if not isinstance(place, Memory) or place.copy is not None or place.bit_size:
        raise InputError(f"`{place.text}` has no address")
    if place.pointer is not None:
        return read(span, place)
    return data_pointer(span, isa, place.address(span))


@FORMS.expression("address-of")
def _address_of(expander: Expander, form: ListForm, scope: Scope) -> Node:
    return address_of(
        form.span,
        expander.isa,
        place_of(expander, operands(form, "(address-of PLACE)", 1)[0], scope),
    )


def stack_depth(span: Span, stack: Stack, sp: Node) -> Node:
    """In bytes. It is 0 until the start-up code has set SP."""
    step = bind(span, "sp", sp)
    is_set = primitive(span, "<", stack.unset, step[0], stack.top)
    return Block(span, [step], branch(span, is_set, primitive(span, "-", stack.top, step[0]), 0))


def bit_count(expander: Expander, span: Span, place: Place) -> Node:
    if isinstance(place, Stack):
        return primitive(span, "*", 8, stack_depth(span, place, stack_start(span, expander.isa)))
    if isinstance(place, Spread):
        return Constant(span, sum(part.bits for part in place.parts))
    require_size(place)
    return Constant(span, place.bits)


def _is_only_a_type(expander: Expander, form: Form, scope: Scope) -> bool:
    is_unknown = isinstance(form, Identifier) and not place_or_none(expander, form, scope)
    return is_unknown and expander.firmware.find_type(str(form)) is not None


@FORMS.expression("size-of", "bits-of")
def _size_of(expander: Expander, form: ListForm, scope: Scope) -> Node:
    operand = operands(form, f"({keyword_of(form)} PLACE-OR-TYPE)", 1)[0]
    in_bits = resolve(identifier(form.items[0], ""), scope).binding is FORMS["bits-of"]
    if (
        quoted_name(operand) not in (None, *AREAS)
        or keyword_of(quoted(operand) or operand) == "array"
        or _is_only_a_type(expander, operand, scope)
    ):
        place = Place(str(operand), type_of(expander, operand, scope))
    else:
        place = place_of(expander, operand, scope)
    if place.bit_size and not in_bits:
        raise InputError(f"`{place.text}` is a bit field", f"write (bits-of {place.text})")
    bits = bit_count(expander, form.span, place)
    known = known_integer(bits)
    if in_bits:
        return bits
    return (
        primitive(form.span, "quotient", bits, 8)
        if known is None
        else Constant(form.span, known // 8)
    )


@FORMS.expression("non-volatile?")
def _is_non_volatile(expander: Expander, form: ListForm, scope: Scope) -> Node:
    place = place_of(expander, operands(form, "(non-volatile? PLACE)", 1)[0], scope)
    span = form.span
    result: Node = Constant(span, False)
    if not isinstance(place, Memory):
        return result
    regions = [region for region in expander.chip.regions if region.is_lasting]
    if place.within or not place.base:
        return Constant(
            span, any(r.start <= (place.within or place).offset < r.end for r in regions)
        )
    for region in regions:
        result = branch(
            span,
            primitive(span, "<=", region.start, place.address(span), region.end - 1),
            True,
            result,
        )
    return result


@FORMS.expression("%is-fixed?")
def _is_fixed(expander: Expander, form: ListForm, scope: Scope) -> Node:
    """Whether it can be read at any time, since no pointer or index leads to it."""
    place = place_of(expander, operands(form, "(%is-fixed? PLACE)", 1)[0], scope)
    return Constant(form.span, not (isinstance(place, Memory) and place.base))


@FORMS.expression("%function-addresses")
def _function_addresses(expander: Expander, form: ListForm, scope: Scope) -> Node:
    """In order, four bytes each. An AVR's vectors are at 0, but that is a null pointer."""
    addresses = {
        expander.isa.code_pointer(f.address)
        for f in expander.firmware.functions()
        if f.address is not None
    } - {0}
    return Constant(
        form.span, b"".join(address.to_bytes(4, "little") for address in sorted(addresses))
    )
