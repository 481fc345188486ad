"""A script as it was read: nested forms that know where they came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from wringerx.lang.source import ScriptError, Span
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.lang.scope import Alias

PREFIXES = {"quote": "'", "quasiquote": "`", "unquote": ",", "unquote-splicing": ",@"}
_LONGEST_TEXT = 200


@dataclass(slots=True, eq=False)
class Form:
    span: Span

    def __str__(self) -> str:
        text = ""
        for piece in _pieces(self):
            text += piece
            if len(text) > _LONGEST_TEXT:
                return text[:_LONGEST_TEXT] + "..."
        return text


@dataclass(slots=True, eq=False)
class Literal(Form):
    value: bool | int | float | str | bytes
    text: str


@dataclass(slots=True, eq=False)
class Identifier(Form):
    """`key` is the name, unless a macro brought the identifier in."""

    name: str
    key: str | Alias


@dataclass(slots=True, eq=False)
class ListForm(Form):
    """`tail` is what follows the dot, and is never a list."""

    items: Sequence[Form]
    tail: Form | None = None


@dataclass(slots=True, eq=False)
class VectorForm(Form):
    items: Sequence[Form]


def dotted(span: Span, items: Sequence[Form], tail: Form | None) -> Form:
    if isinstance(tail, ListForm):
        return ListForm(span, [*items, *tail.items], tail.tail)
    return ListForm(span, items, tail) if items or tail is None else tail


def keyword_of(form: Form) -> str | None:
    """The name that a list starts with, whatever that name is bound to."""
    if isinstance(form, ListForm) and form.items and isinstance(form.items[0], Identifier):
        return form.items[0].name
    return None


def operands(form: Form, usage: str, fewest: int, most: int | None = -1) -> Sequence[Form]:
    """What follows a list's keyword. `most` is as `fewest` unless given, and None for no limit."""
    items = form.items[1:] if isinstance(form, ListForm) and form.tail is None else None
    most = fewest if most == -1 else most
    if items is None or len(items) < fewest or (most is not None and len(items) > most):
        raise malformed(form, usage)
    return items


def malformed(form: Form, usage: str) -> ScriptError:
    keyword = usage.lstrip("(").partition(" ")[0].rstrip(")")
    return ScriptError(form.span, f"malformed `{keyword}`", f"write {usage}")


def elements(form: Form, usage: str) -> Sequence[Form]:
    if not isinstance(form, ListForm) or form.tail is not None:
        raise malformed(form, usage)
    return form.items


def identifier(form: Form, usage: str) -> Identifier:
    if not isinstance(form, Identifier):
        raise malformed(form, usage)
    return form


def quoted(form: Form) -> Form | None:
    """The X of 'X."""
    if isinstance(form, ListForm) and keyword_of(form) == "quote" and len(form.items) == 2:
        return form.items[1]
    return None


def quoted_name(form: Form) -> str | None:
    """The text of 'NAME or "NAME"."""
    if isinstance(form, Literal) and isinstance(form.value, str):
        return form.value
    inner = quoted(form)
    return inner.name if isinstance(inner, Identifier) else None


def any_name(form: Form) -> str | None:
    """The text of NAME, 'NAME or "NAME"."""
    return form.name if isinstance(form, Identifier) else quoted_name(form)


def _pieces(form: Form) -> Iterator[str]:
    if isinstance(form, Literal | Identifier):
        yield form.text if isinstance(form, Literal) else form.name
    elif isinstance(form, ListForm) and len(form.items) == 2 and keyword_of(form) in PREFIXES:
        yield PREFIXES[keyword_of(form) or ""]
        yield from _pieces(form.items[1])
    elif isinstance(form, ListForm | VectorForm):
        yield "(" if isinstance(form, ListForm) else "#("
        for index, item in enumerate(form.items):
            yield " " * (index > 0)
            yield from _pieces(item)
        if isinstance(form, ListForm) and form.tail is not None:
            yield " . "
            yield from _pieces(form.tail)
        yield ")"
