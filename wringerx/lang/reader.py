"""Turns a script's text into forms."""

import re

from wringerx.errors import InputError
from wringerx.lang.atoms import atom, named, unescape
from wringerx.lang.forms import PREFIXES, Form, Identifier, ListForm, Literal, VectorForm, dotted
from wringerx.lang.limits import MAX_FORMS, MAX_ITEMS, MAX_NESTING
from wringerx.lang.source import ScriptError, Source, Span

# An index such as the [2] of `grid[2]` is a part of the name; other brackets are parentheses.
_TOKEN = re.compile(
    r"""
    (?P<blank>      (?:\s|;[^\n]*+)++ )
  | (?P<open>       [(\[] | \#\( | \#u8\( )
  | (?P<close>      [)\]] )
  | (?P<skip>       \#; )
  | (?P<dot>        \.(?![^\s()\[\]";'`,]) )
  | (?P<prefix>     ['`] | ,@? )
  | (?P<string>     "(?:[^"\\]|\\.)*+" )
  | (?P<barred>     \|(?:[^|\\]|\\.)*+\| )
  | (?P<atom>       [^\s()\[\]"|;'`,](?:[^\s()\[\]";'`,]|\[[^\s()\[\]";]+\])*+ )
  | (?P<unclosed>   . )
    """,
    re.S | re.X,
)
_KEYWORDS = {prefix: keyword for keyword, prefix in PREFIXES.items()}
_OUTSIDE_COMMENTS = re.compile(
    r""" "(?:[^"\\]|\\.)*+"? | (?<![^\s()'`,])\|(?:[^|\\]|\\.)*+\|? | \#; | ;[^\n]* | \#\| """,
    re.S | re.X,
)
_COMMENT_MARKS = re.compile(r"#\||\|#")
_DOTS = "a dot goes before the last item of a list, as in (a b . c)"
_INVISIBLE = dict.fromkeys((0x200B, 0x2060), " ")


class _Open:
    """A list, or a prefix or `#;` that still lacks its datum. The file itself is the outermost."""

    def __init__(self, kind: str | None, text: str, span: Span) -> None:
        self.kind, self.text, self.span = kind, text, span
        self.items: list[Form] = []
        self.dot: Span | None = None
        self.tail: Form | None = None


def read(source: Source) -> list[Form]:
    opened = [_Open("file", "", Span(source, 0, 0))]
    forms = 0
    for token in _TOKEN.finditer(_without_block_comments(source).translate(_INVISIBLE)):
        kind = token.lastgroup
        if kind == "blank":
            continue
        text, span, inner = token[0], Span(source, *token.span()), opened[-1]
        if kind == "unclosed":
            raise ScriptError(span, f"this `{text}` is never closed")
        if kind == "close":
            _add(opened, _closed(opened.pop(), text, span))
            continue
        forms += 1
        if forms > MAX_FORMS:
            raise ScriptError(span, f"this file has more than {MAX_FORMS:,} forms")
        if (inner.tail and kind != "skip") or (
            kind == "dot" and (inner.kind != "open" or inner.dot)
        ):
            raise _unexpected(span, text)
        if kind == "dot":
            inner.dot = span
        elif kind in ("open", "prefix", "skip"):
            if len(opened) > MAX_NESTING:
                raise ScriptError(span, f"forms are nested more than {MAX_NESTING} deep")
            opened.append(_Open(kind, text, span))
        else:
            _add(opened, _simple(kind, text, span))
    if outermost := next((one for one in opened if one.kind == "open"), None):
        raise ScriptError(outermost.span, f"this `{outermost.text}` is never closed")
    if len(opened) > 1:
        raise ScriptError(opened[-1].span, "nothing follows this")
    return opened[0].items


def _without_block_comments(source: Source) -> str:
    """They nest, which is more than the lexer can follow. Spaces keep the positions."""
    text = source.text
    if text.startswith(("#!/", "#! ")):
        first, newline, rest = text.partition("\n")
        text = " " * len(first) + newline + rest
    if "#|" not in text:
        return text
    pieces, done, at = [], 0, 0
    while found := _OUTSIDE_COMMENTS.search(text, at):
        at, depth = found.end(), found[0] == "#|" and 1
        while depth:
            if not (mark := _COMMENT_MARKS.search(text, at)):
                raise ScriptError(Span(source, *found.span()), "this comment is never closed")
            at, depth = mark.end(), depth + (1 if mark[0] == "#|" else -1)
        if found[0] == "#|":
            pieces += [text[done : found.start()], " " * (at - found.start())]
            done = at
    return "".join([*pieces, text[done:]])


def _simple(kind: str | None, text: str, span: Span) -> Form:
    if kind == "atom":
        return atom(span, text)
    inside = unescape(span, text[1:-1])
    return Literal(span, inside, text) if kind == "string" else named(span, inside)


def _add(opened: list[_Open], form: Form) -> None:
    """Gives a finished form to what waits for it."""
    while opened[-1].kind == "prefix":
        mark = opened.pop()
        name = _KEYWORDS[mark.text]
        keyword = Identifier(mark.span, name, name)
        form = ListForm(mark.span._replace(end=form.span.end), [keyword, form])
    inner = opened[-1]
    if inner.kind == "skip":
        opened.pop()
        return
    if inner.kind == "open" and len(inner.items) == MAX_ITEMS:
        raise ScriptError(inner.span, f"this list has more than {MAX_ITEMS:,} items")
    if inner.dot:
        inner.tail = form
    else:
        inner.items.append(form)


def _closed(inner: _Open, closing: str, at: Span) -> Form:
    opening, items = inner.text, inner.items
    if inner.kind == "file":
        raise ScriptError(at, f"this `{closing}` closes nothing")
    if inner.kind != "open":
        raise ScriptError(inner.span, "nothing follows this")
    if (opening == "[") != (closing == "]"):
        message = f"this `{closing}` does not match the `{opening}` on line {inner.span.line}"
        raise ScriptError(at, message)
    span = Span(at.source, inner.span.start, at.end)
    if inner.dot:
        if not inner.tail:
            raise _unexpected(at, closing)
        if not items or opening.startswith("#"):
            raise _unexpected(inner.dot, ".")
        return dotted(span, items, inner.tail)
    if opening == "#u8(":
        data = bytes(map(_byte, items))
        return Literal(span, data, f"#u8({' '.join(map(str, data))})")
    return VectorForm(span, items) if opening == "#(" else ListForm(span, items)


def _unexpected(span: Span, text: str) -> ScriptError:
    return ScriptError(span, f"unexpected `{text[:40]}`", _DOTS)


def _byte(form: Form) -> int:
    if not (isinstance(form, Literal) and type(form.value) is int and 0 <= form.value < 256):
        raise ScriptError(form.span, "a bytevector holds integers from 0 to 255")
    return form.value


def read_one(flag: str, text: str, noun: str = "expression", hint: str | None = None) -> Form:
    """The text of a flag."""
    forms = read(Source(flag, text))
    if len(forms) != 1:
        raise InputError(f"{flag}: `{text}` is not one {noun}", hint)
    return forms[0]
