"""What names mean, and where."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from wringerx.lang.forms import Form, Identifier, ListForm
from wringerx.lang.source import Span
from wringerx.lang.tree import Node, Variable
from wringerx.native.definitions import Primitive
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.lang.expander import Expander
    from wringerx.lang.macros import Macro
    from wringerx.lang.occasion import Occasion
    from wringerx.lang.places import Place


@dataclass(slots=True, eq=False)
class Alias:
    """A name that one use of a macro brought in. Unless that use binds it, it means what it did
    in the macro's own scope."""

    key: str | Alias
    scope: Scope
    used_in: Scope  # no scope around this one can bind it


class Pending(NamedTuple):
    """A definition or an expression of a body, to expand once all the body's names are known."""

    span: Span
    variable: Variable | None
    expand: Callable[[], Node]


Expand = Callable[["Expander", ListForm, "Scope"], Node]
Declare = Callable[["Expander", ListForm, "Scope"], Sequence[Pending | Form]]


@dataclass(eq=False)
class SpecialForm:
    """`declare` handles it in a body, where it may define names or give more forms."""

    name: str
    expand: Expand | None = None
    declare: Declare | None = None
    as_procedure: str | None = None  # what it stands for as an operand
    stands_alone: bool = False  # its name needs no parentheses
    belongs: str | None = None  # where it goes, if it is only a part of other forms


@dataclass(eq=False)
class PlaceAlias:
    resolve: Callable[[], Place]


if TYPE_CHECKING:
    Binding = Variable | Primitive | Macro | SpecialForm | PlaceAlias


class Scope:
    def __init__(
        self, parent: Scope | None, *, is_top: bool = False, is_imports: bool = False
    ) -> None:
        self.parent = parent
        self.is_top = is_top
        self.is_imports = is_imports
        self.bindings: dict[str | Alias, Binding] = {}
        self.sees_firmware: bool = parent.sees_firmware if parent else False
        self.occasion: Occasion | None = parent.occasion if parent else None

    def names(self) -> Iterator[str]:
        scope: Scope | None = self
        while scope:
            yield from (key for key in scope.bindings if isinstance(key, str) and key[:1] != "%")
            scope = scope.parent


class Meaning(NamedTuple):
    """`home` is the scope in which the name was written."""

    binding: Binding | None
    home: Scope
    is_imported: bool


def resolve(identifier: Identifier, scope: Scope) -> Meaning:
    key = identifier.key
    while True:
        outer: Scope | None = scope
        beyond = None if isinstance(key, str) else key.used_in.parent
        while outer and outer is not beyond:
            if key in outer.bindings:
                return Meaning(outer.bindings[key], scope, outer.is_imports)
            outer = outer.parent
        if isinstance(key, str):
            return Meaning(None, scope, False)
        scope, key = key.scope, key.key


def is_keyword(form: Form, name: str, scope: Scope) -> bool:
    """Whether this is a word such as `else`, and not a variable of that name."""
    if not isinstance(form, Identifier):
        return False
    binding = resolve(form, scope).binding
    if isinstance(binding, SpecialForm):  # An import may have renamed it.
        return binding.name == name
    return form.name == name and not isinstance(binding, Variable)


class FormTable(dict[str, SpecialForm]):
    """The special forms of one module."""

    def expression(
        self, *names: str, as_procedure: str | None = None
    ) -> Callable[[Expand], Expand]:
        def register(expand: Expand) -> Expand:
            for name in names:
                form = self.setdefault(name, SpecialForm(name))
                form.expand, form.as_procedure = expand, as_procedure
            return expand

        return register

    def part(self, name: str, belongs: str) -> None:
        self[name] = SpecialForm(name, belongs=belongs)

    def declaration(self, *names: str) -> Callable[[Declare], Declare]:
        def register(declare: Declare) -> Declare:
            for name in names:
                self.setdefault(name, SpecialForm(name)).declare = declare
            return declare

        return register
