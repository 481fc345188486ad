"""The parts of a place that members, indices and pointers lead to."""

from dataclasses import replace

from wringerx.errors import InputError
from wringerx.firmware import ArrayType, CType, FunctionType, Member, PointerType, StructType
from wringerx.isa import Isa
from wringerx.lang.places import Choice, Held, Memory, Place, choice, part_of
from wringerx.lang.reading import read
from wringerx.lang.source import Span
from wringerx.lang.tree import Node, Operand, known_integer, primitive
from wringerx.spelling import did_you_mean, in_script, listing


def pointed_at(
    span: Span, text: str, pointer: Node, origin: int, type: CType, index: Node | None = None
) -> Memory:
    """`origin` is the address that a pointer counts from."""
    distance: Operand = origin
    if index is not None:
        distance = primitive(span, "+", origin, primitive(span, "*", index, type.size))
        known = known_integer(distance)
        distance = distance if known is None else known
    return Memory(
        text, type, base=primitive(span, "%follow", pointer, distance, type.size, note=text)
    )


def select(span: Span, isa: Isa, place: Place, selector: str | Node, text: str) -> Place:
    """The member with a name, or the element at an index. Pointers are followed."""
    type = place.type
    if isinstance(place, Choice):
        return choice(
            text, [(test, select(span, isa, one, selector, text)) for test, one in place.options]
        )
    if not isinstance(place, Memory | Held):
        raise InputError(f"`{place.text}` has no members or elements")
    if isinstance(type, PointerType):
        if not type.target.size or isinstance(type.target, FunctionType):
            hint = f'say what it points to, with (at {_as_written(place.text)} "TYPE")'
            raise InputError(
                f"`{place.text}` is a `{type.name}`, which points to nothing readable", hint
            )
        if isinstance(selector, Node):
            return pointed_at(span, text, read(span, place), isa.data_base, type.target, selector)
        target = pointed_at(span, text, read(span, place), isa.data_base, type.target)
        return _member_of(target, place.text, selector, text)
    if isinstance(selector, str):
        return _member_of(place, place.text, selector, text)
    if not isinstance(type, ArrayType):
        raise InputError(f"`{place.text}` is a `{type.name}`, not an array")
    return _element(span, place, type, selector, text)


def _member_of(whole: Memory | Held, whole_text: str, name: str, text: str) -> Place:
    member = _member(whole_text, whole.type, name)
    part = part_of(whole, text, member)
    if isinstance(part, Memory) and isinstance(whole.type, StructType) and member.bit_size:
        return replace(part, neighbours=whole.type.neighbours_of(member))
    return part


def _member(text: str, type: CType, name: str) -> Member:
    if not isinstance(type, StructType):
        first = _as_written(f"{text}[0]")
        hint = f"index it first, as in {first}" if isinstance(type, ArrayType) else None
        raise InputError(f"`{text}` is a `{type.name}`, which has no member `{name}`", hint)
    member = type.member(name)
    if member is None:
        names = [member.name or "" for member in type.named_members()]
        close = did_you_mean(name, names) if len(names) > 12 else None
        raise InputError(
            f"`{text}` has no member `{name}`", close or f"`{type.name}` has {listing(names)}"
        )
    return member


def _as_written(text: str) -> str:
    """The text of a place is a name, or a form."""
    return text if text.startswith(("(", "'")) else in_script(text)


def _element(span: Span, place: Memory | Held, type: ArrayType, index: Node, text: str) -> Place:
    element, known = type.element, known_integer(index)
    if known is not None:
        if known < 0 or (type.count and known >= type.count):
            raise InputError(f"index {known} is outside `{place.text}`, which is a `{type.name}`")
        return part_of(place, text, Member(None, element, known * element.size))
    if not isinstance(place, Memory):
        raise InputError(f"`{place.text}` is in registers, so its index must be a constant")
    if not type.count:
        return pointed_at(span, text, place.address(span), 0, element, index)
    distance = primitive(
        span, "*", primitive(span, "%index", index, type.count, note=text), element.size
    )
    if place.base is None:
        return Memory(
            text, element, offset=place.offset, base=distance, within=place, copy=place.copy
        )
    base = primitive(span, "+", place.base, distance)
    return replace(place, text=text, type=element, base=base, is_plain=False)
