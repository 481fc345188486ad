"""Identifiers that name something of the firmware's, such as `queue.items[2]->key`."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from wringerx import firmware as fw
from wringerx.errors import InputError
from wringerx.lang.atoms import atom
from wringerx.lang.forms import Identifier
from wringerx.lang.libraries import bundled_library_with
from wringerx.lang.places import Held, Memory, Place
from wringerx.lang.reading import read
from wringerx.lang.scope import PlaceAlias, Scope, resolve
from wringerx.lang.selection import select
from wringerx.lang.source import ScriptError
from wringerx.lang.tree import Node, Read, Variable, known_integer
from wringerx.lang.values import Symbol
from wringerx.spelling import did_you_mean, in_script

if TYPE_CHECKING:
    from wringerx.lang.expander import Expander

_ROOT = re.compile(r"(?:[^\[\]]*::)?(?:(?!->)[^.\[\]])+")
_SELECTOR = re.compile(r"(?:\.|->)([\w$]+)|\[([^\[\]]+)\]")
_IN_PLACE_OF = {
    **dict.fromkeys(("display", "write", "newline", "print"), "show values with (log X ...)"),
    **dict.fromkeys(("values", "call-with-values"), "there are no multiple values; return a list"),
    **dict.fromkeys(
        ("call/cc", "call-with-current-continuation", "dynamic-wind", "guard", "raise"),
        "there are no continuations or exceptions",
    ),
    **dict.fromkeys(
        ("string-append", "number->string", "substring"),
        "strings are constants; pass the parts as evidence, or to `log`",
    ),
    "define-record-type": "there are no records; use a vector",
    "assert": "write (check NAME TEST)",
    "==": "write =",
    "!=": "write (not (= A B))",
}
_TRIGGERS = ("call", "return", "change", "read", "line", "pc", "interrupt", "after", "nth", "given")


def operand(expander: Expander, name: Identifier, scope: Scope) -> Node | None:
    """The value of a name that stands for a place, or for a part of a script's own value."""
    binding, home, is_imported = resolve(name, scope)
    if binding is None:
        root, selectors = _split(name.name)
        whole = resolve(Identifier(name.span, root, root), home)
        if selectors and isinstance(whole.binding, Variable) and not whole.is_imported:
            value = expander.reference(name.span, whole.binding)
            for _, selector in _selectors(expander, name, len(root), home):
                key = Symbol(selector) if isinstance(selector, str) else selector
                value = expander.call_standard(name.span, "%ref", value, key)
            return value
    elif (
        is_imported
        and not isinstance(binding, PlaceAlias)
        and not expander.firmware.has_variable(name.name)
    ):
        return None
    place = named_place(expander, name, scope)
    return read(name.span, place) if place else None


def named_place(expander: Expander, name: Identifier, scope: Scope) -> Place | None:
    binding, home, is_imported = resolve(name, scope)
    if isinstance(binding, PlaceAlias):
        return replace(binding.resolve(), text=name.name)
    if binding is not None and not is_imported:
        return None
    root, _ = _split(name.name)
    alias = resolve(Identifier(name.span, root, root), home).binding
    if isinstance(alias, PlaceAlias):
        place: Place | None = replace(alias.resolve(), text=root)
    else:
        root, place = _rooted(expander, name.name, root) if home.sees_firmware else (root, None)
        if place is None and home.sees_firmware and not scope.occasion:
            root = _split(name.name)[0]
            place = _local_here(expander, name, root)
    for text, selector in _selectors(expander, name, len(root), home) if place else ():
        assert place
        try:
            place = select(name.span, expander.isa, place, selector, text)
        except InputError as error:
            error.hint = expander.firmware.lack_of_types or error.hint
            raise
    return place


def _local_here(expander: Expander, name: Identifier, root: str) -> Place | None:
    """An input may name a local of the function where the device has halted."""
    if expander.halt is None or not expander.halt.has_local(root):
        return None
    expander.halt.asked_by = name
    return expander.halt.local(name.span, root, root)


def _rooted(expander: Expander, name: str, root: str) -> tuple[str, Place | None]:
    """The shortest start of the name that the firmware knows: TinyOS has dots inside its names."""
    while not (place := entity_place(expander, root)):
        more = _SELECTOR.match(name, len(root))
        if not more or more[0][0] != ".":
            break
        root += more[0]
    return root, place


def entity_place(expander: Expander, name: str) -> Place | None:
    entity = expander.firmware.lookup(name)
    register = expander.chip.registers.get(name)
    # Linker scripts give registers their addresses but no size.
    if register and not (entity and _has_size(entity)):
        type = fw.IntegerType(f"uint{8 * register.size}_t", register.size, signed=False)
        return Memory(name, type, offset=register.address)
    if isinstance(entity, fw.Variable):
        return Memory(name, entity.type, offset=entity.address)
    if isinstance(entity, fw.Constant):
        return Held(name, entity.type, contents=_bits_of(entity))
    if entity is None:
        return None
    if entity.address is None:
        raise InputError(
            f"`{name}` has no address: it is inlined wherever it is called",
            "declare it `__attribute__((noinline))`",
        )
    size = sum(len(span) for span in entity.ranges if span.start == entity.address)
    pointer = expander.isa.code_pointer(entity.address)
    return Memory(name, fw.FunctionType("function", size), offset=entity.address, pointer=pointer)


def _has_size(entity: fw.Variable | fw.Constant | fw.Function) -> bool:
    return isinstance(entity, fw.Function) or entity.type.size > 0


def _bits_of(constant: fw.Constant) -> int:
    if isinstance(constant.value, float):
        packed = struct.pack("<f" if constant.type.size == 4 else "<d", constant.value)
        return int.from_bytes(packed, "little")
    return int(constant.value)


def _split(name: str) -> tuple[str, str]:
    root = _ROOT.match(name)
    rest = name[root.end() :] if root else ""
    return (root[0], rest) if root and not _SELECTOR.sub("", rest) else (name, "")


def _selectors(
    expander: Expander, name: Identifier, start: int, scope: Scope
) -> Iterator[tuple[str, str | Node]]:
    """Each member's name or index, with the text up to there."""
    for match in _SELECTOR.finditer(name.name, start):
        yield (
            name.name[: match.end()],
            match[1] or expander.expression(atom(name.span, match[2]), scope),
        )


def case_label(expander: Expander, name: Identifier, key: Node, scope: Scope) -> list[Node]:
    """In `case`, the name of an enumerator or a function also stands for its number."""
    place = (
        named_place(expander, name, scope)
        if isinstance(key, Read) or _is_constant(expander, name)
        else None
    )
    value = read(name.span, place) if place else None
    if value and known_integer(value) is not None:
        return [value]
    if isinstance(key, Read):
        message = f"`{key.place.text}` is a number, and `{name.name}` is no enumerator or function"
        raise ScriptError(
            name.span, message, did_you_mean(name.name, expander.firmware.names(), in_script)
        )
    return []


def _is_constant(expander: Expander, name: Identifier) -> bool:
    try:
        return isinstance(expander.firmware.lookup(name.name), fw.Constant)
    except InputError:  # It is just a symbol, which happens to be ambiguous as a name.
        return False


def unknown(expander: Expander, name: Identifier, scope: Scope, called: bool) -> ScriptError:
    root, _ = _split(name.name)
    home = resolve(name, scope).home
    firmware = expander.firmware
    if library := bundled_library_with(name.name):
        return ScriptError(name.span, f"`{name.name}` is not imported", f"add (import {library})")
    if called:
        hint = _IN_PLACE_OF.get(name.name) or did_you_mean(name.name, scope.names())
        if name.name in _TRIGGERS:
            hint = f"({name.name} ...) is a trigger: it goes first in (on TRIGGER BODY ...)"
        elif home.sees_firmware and root in firmware.names():
            hint = f"the firmware's `{root}` cannot be called; without parentheses it is a value"
            if expander.halt:
                hint = f"to call the firmware's `{root}`, use the REPL's `,call {root} ...`"
        return ScriptError(name.span, f"no procedure or form `{name.name}`", hint)
    if not home.sees_firmware:
        hint = "a library does not see the firmware's names; pass them to it"
        return ScriptError(
            name.span,
            f"no variable `{name.name}`",
            hint if root in firmware.names() else did_you_mean(root, scope.names()),
        )
    hint = did_you_mean(
        root, {*firmware.names(), *expander.chip.registers, *scope.names()}, in_script
    )
    if name.name in expander.events:
        hint = f"`{name.name}` is an event, which only a trigger can name"
    elif root.startswith(("&", "*")) and root[1:] in firmware.names():
        rest = name.name[1:]
        written = f"(address-of {in_script(rest)})" if root[0] == "&" else in_script(f"{rest}[0]")
        hint = f"write {written}"
    elif not hint:
        as_local = f'read a local variable with (local "{root}")' if scope.occasion else None
        hint = firmware.lack_of_types or as_local
    return ScriptError(name.span, f"no variable `{root}` in {firmware.path.name}", hint)
