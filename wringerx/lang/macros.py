"""`syntax-rules`, made hygienic by giving each name that a use brings in an alias of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from wringerx.lang.forms import (
    Form,
    Identifier,
    ListForm,
    Literal,
    VectorForm,
    dotted,
    elements,
    identifier,
    malformed,
    operands,
)
from wringerx.lang.scope import Alias, Scope, is_keyword, resolve
from wringerx.lang.source import ScriptError, Span
from wringerx.records import dataclass

_USAGE = "(syntax-rules (LITERAL ...) (PATTERN TEMPLATE) ...)"

Key = str | Alias
Matched = Form | list["Matched"]  # a list for each ellipsis that the variable is under
Spend = Callable[[int, Span], None]


@dataclass(frozen=True)
class _Hole:
    """A pattern variable in a template. Of the ellipses around it, counted from the outside, those
    from `first` on repeat it: as many as it had in the pattern."""

    key: Key
    first: int


@dataclass(frozen=True)
class _Repeat:
    template: _Template
    holes: set[_Hole]  # that this ellipsis steps through


@dataclass(frozen=True)
class _Compound:
    items: list[_Template]
    tail: _Template | None
    is_vector: bool


_Template = Identifier | Literal | _Hole | _Repeat | _Compound


class Macro:
    def __init__(self, name: str, rules: Form, scope: Scope, spend: Spend) -> None:
        head = rules.items[0] if isinstance(rules, ListForm) and rules.items else rules
        if not is_keyword(head, "syntax-rules", scope):
            raise ScriptError(
                rules.span, "a macro must be made with `syntax-rules`", f"write {_USAGE}"
            )
        self.name, self.scope, self.spend = name, scope, spend
        parts = list(operands(rules, _USAGE, 1, None))
        chosen = parts.pop(0) if isinstance(parts[0], Identifier) and parts[1:] else None
        self._ellipsis = chosen.name if isinstance(chosen, Identifier) else "..."
        self.literals = {identifier(item, _USAGE).key for item in elements(parts[0], _USAGE)}
        self._written = parts[1:]
        # A user's faults show where the macro is defined. Most bundled macros are never used.
        if not rules.span.source.bundled:
            self._rules = list(map(self._rule, self._written))

    @cached_property
    def _rules(self) -> list[tuple[ListForm, _Template]]:
        return list(map(self._rule, self._written))

    def _rule(self, rule: Form) -> tuple[ListForm, _Template]:
        pair = elements(rule, _USAGE)
        if len(pair) != 2 or not isinstance(pair[0], ListForm) or not pair[0].items:
            raise malformed(rule, _USAGE)
        pattern = ListForm(pair[0].span, pair[0].items[1:], pair[0].tail)
        return pattern, self._template(pair[1], self.depths(pattern), 0, [])

    def _is_ellipsis(self, form: Form) -> bool:
        return (
            isinstance(form, Identifier)
            and form.name == self._ellipsis
            and form.key not in self.literals
        )

    def depths(self, pattern: Form) -> dict[Key, int]:
        """The variables of a pattern, with the number of ellipses that each is under."""
        found: dict[Key, int] = {}
        pending = [(pattern, 0)]
        while pending:
            form, depth = pending.pop()
            self.spend(1, form.span)
            if self._is_ellipsis(form):
                raise ScriptError(
                    form.span, f"`{self._ellipsis}` must follow a pattern, once in a list"
                )
            if isinstance(form, Identifier) and form.key not in self.literals and form.name != "_":
                if form.key in found:
                    raise ScriptError(form.span, f"`{form.name}` is in this pattern twice")
                found[form.key] = depth
            parts = [(part, depth) for part in _parts(form)]
            if (at := self.repeated_at(form)) is not None:
                parts[at : at + 2] = [(parts[at][0], depth + 1)]
            pending += reversed(parts)
        return found

    def _template(
        self,
        form: Form,
        depths: dict[Key, int],
        level: int,
        holes: list[_Hole],
        escaped: bool = False,
    ) -> _Template:
        """`level` counts the ellipses around the form. Its holes are added to `holes`."""
        self.spend(1, form.span)
        if isinstance(form, Identifier) and form.key in depths:
            if depths[form.key] > level:
                raise ScriptError(form.span, f"`{form.name}` needs an ellipsis after it")
            holes.append(_Hole(form.key, level - depths[form.key]))
            return holes[-1]
        if not escaped and self._is_ellipsis(form):
            raise self._idle_ellipsis(form)
        if isinstance(form, Identifier | Literal):
            return form
        assert isinstance(form, ListForm | VectorForm)
        parts, tail = form.items, form.tail if isinstance(form, ListForm) else None
        if not escaped and not tail and len(parts) == 2 and self._is_ellipsis(parts[0]):
            return self._template(parts[1], depths, level, holes, escaped=True)
        items, at = [], 0
        while at < len(parts):
            count, start = 0, len(holes)
            while not escaped and any(
                map(self._is_ellipsis, parts[at + count + 1 : at + count + 2])
            ):
                count += 1
            item = self._template(parts[at], depths, level + count, holes, escaped)
            for outer in reversed(range(count)):
                stepped = {hole for hole in holes[start:] if hole.first <= level + outer}
                if not stepped:
                    raise self._idle_ellipsis(parts[at + count - outer])
                item = _Repeat(item, stepped)
            items.append(item)
            at += count + 1
        rest = self._template(tail, depths, level, holes, escaped) if tail else None
        return _Compound(items, rest, isinstance(form, VectorForm))

    def _idle_ellipsis(self, form: Form) -> ScriptError:
        return ScriptError(
            form.span,
            f"this `{form}` follows nothing that the pattern repeats",
            f"for the ellipsis itself, write ({form} {form})",
        )

    def repeated_at(self, pattern: Form) -> int | None:
        items = pattern.items if isinstance(pattern, ListForm | VectorForm) else ()
        return next((at for at, item in enumerate(items[1:]) if self._is_ellipsis(item)), None)

    def apply(self, form: ListForm, scope: Scope) -> Form:
        arguments = ListForm(form.span, form.items[1:], form.tail)
        use = _Use(self, form.span, scope)
        for pattern, template in self._rules:
            matched: dict[Key, Matched] = {}
            if use.match(pattern, arguments, matched):
                return use.fill(template, matched, ())[0]
        shapes = [
            f"({self.name} {str(pattern)[1:]}".replace(" )", ")") for pattern, _ in self._rules
        ]
        hint = f"write {' or '.join(shapes[:4])}" if shapes else None
        raise ScriptError(form.span, f"malformed `{self.name}`", hint)


def _parts(form: Form) -> list[Form]:
    if isinstance(form, ListForm) and form.tail:
        return [*form.items, form.tail]
    return list(form.items) if isinstance(form, ListForm | VectorForm) else []


class _Use:
    """One use of a macro. What it brings in takes the position of the use."""

    def __init__(self, macro: Macro, span: Span, scope: Scope) -> None:
        self._macro, self._span, self._scope, self._spend = macro, span, scope, macro.spend
        self._aliases: dict[Key, Alias] = {}

    def match(self, pattern: Form, form: Form, matched: dict[Key, Matched]) -> bool:
        self._spend(1, self._span)
        if isinstance(pattern, Identifier):
            if pattern.key in self._macro.literals:
                return isinstance(form, Identifier) and self._means_the_same(pattern, form)
            if pattern.name != "_":
                matched[pattern.key] = form
            return True
        if isinstance(pattern, Literal):
            return isinstance(form, Literal) and repr(form.value) == repr(pattern.value)
        if isinstance(pattern, VectorForm):
            return isinstance(form, VectorForm) and self._match_items(pattern, form.items, matched)
        assert isinstance(pattern, ListForm)
        items, tail = (form.items, form.tail) if isinstance(form, ListForm) else ((), form)
        if pattern.tail is None:
            return tail is None and self._match_items(pattern, items, matched)
        taken = len(pattern.items) if self._macro.repeated_at(pattern) is None else len(items)
        rest = dotted(form.span, items[taken:], tail)
        return self._match_items(pattern, items[:taken], matched) and self.match(
            pattern.tail, rest, matched
        )

    def _means_the_same(self, literal: Identifier, form: Identifier) -> bool:
        binding = resolve(literal, self._macro.scope).binding
        return binding is resolve(form, self._scope).binding and (
            binding is not None or literal.name == form.name
        )

    def _match_items(
        self, pattern: ListForm | VectorForm, items: Sequence[Form], matched: dict[Key, Matched]
    ) -> bool:
        patterns, at = pattern.items, self._macro.repeated_at(pattern)
        if at is not None:
            end = len(items) - len(patterns[at + 2 :])
            rounds: list[dict[Key, Matched]] = [{} for _ in items[at:end]]
            if end < at or not all(
                map(self.match, [patterns[at]] * len(rounds), items[at:end], rounds)
            ):
                return False
            for key in self._macro.depths(patterns[at]):
                matched[key] = [found[key] for found in rounds]
            patterns, items = [*patterns[:at], *patterns[at + 2 :]], [*items[:at], *items[end:]]
        return len(patterns) == len(items) and all(
            map(self.match, patterns, items, [matched] * len(items))
        )

    def fill(
        self, template: _Template, matched: dict[Key, Matched], rounds: tuple[int, ...]
    ) -> list[Form]:
        """`rounds` says how far each ellipsis around the template has come."""
        span = self._span
        self._spend(1, span)
        if isinstance(template, _Hole):
            found = _select(template, matched, rounds)
            assert isinstance(found, Form)
            return [found]
        if isinstance(template, Identifier):
            if template.key not in self._aliases:
                self._aliases[template.key] = Alias(template.key, self._macro.scope, self._scope)
            return [Identifier(span, template.name, self._aliases[template.key])]
        if isinstance(template, Literal):
            return [Literal(span, template.value, template.text)]
        if isinstance(template, _Repeat):
            return [
                form
                for count in range(self._length(template, matched, rounds))
                for form in self.fill(template.template, matched, (*rounds, count))
            ]
        items = [form for item in template.items for form in self.fill(item, matched, rounds)]
        if template.is_vector:
            return [VectorForm(span, items)]
        tail = self.fill(template.tail, matched, rounds)[0] if template.tail else None
        self._spend(len(_parts(tail)) if tail else 0, span)
        return [dotted(span, items, tail)]

    def _length(self, repeat: _Repeat, matched: dict[Key, Matched], rounds: tuple[int, ...]) -> int:
        lists = (_select(hole, matched, rounds) for hole in repeat.holes)
        lengths = {len(found) for found in lists if isinstance(found, list)}
        if len(lengths) > 1:
            message = f"an ellipsis in `{self._macro.name}` follows lists of different lengths"
            raise ScriptError(self._span, message)
        return lengths.pop()


def _select(hole: _Hole, matched: dict[Key, Matched], rounds: tuple[int, ...]) -> Matched:
    found = matched[hole.key]
    for count in rounds[hole.first :]:
        assert isinstance(found, list)
        found = found[count]
    return found
