"""`import`, `define-library` and `include`, and the standard library under every script."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wringerx.bundled import bundled_folder
from wringerx.errors import InputError
from wringerx.lang.forms import (
    Form,
    Identifier,
    ListForm,
    Literal,
    elements,
    identifier,
    keyword_of,
    malformed,
    operands,
)
from wringerx.lang.limits import MAX_INCLUDES
from wringerx.lang.radio import NO_NETWORK_HINT
from wringerx.lang.reader import read
from wringerx.lang.scope import FormTable, Pending, Scope, SpecialForm, resolve
from wringerx.lang.source import ScriptError, Source
from wringerx.lang.tree import Node, Variable, sequence
from wringerx.lang.values import Special
from wringerx.native.definitions import PRIMITIVES
from wringerx.spelling import did_you_mean, listing
from wringerx.userfiles import is_file

if TYPE_CHECKING:
    from wringerx.lang.expander import Expander
    from wringerx.lang.scope import Binding

FORMS = FormTable()

_INTERNAL = ("wringerx", "%forms")  # for the bundled libraries
_STANDARD_FILE = Path(__file__).with_name("standard.scm")
_DEFINITION = re.compile(r"^\(define \(?([^\s()]+).*(?:\n .*)*", re.M)
_EXPORTS = re.compile(r"\(export ([^()]*)\)")
_STANDARD_NAMES = {
    *(("scheme", name) for name in ("base", "cxr", "inexact", "write")),
    *(("srfi", number) for number in ("1", "60", "151")),
    ("wringerx", "base"),
}
_BUNDLED_FOLDERS = ("predicates", "injection")

Name = tuple[str, ...]


class Loaded(NamedTuple):
    definitions: dict[Name, ListForm]
    exports: dict[Name, dict[str, Binding] | None]


class Libraries:
    def __init__(self, special_forms: Mapping[str, SpecialForm]) -> None:
        self._built_in = Scope(None, is_imports=True)
        self._built_in.bindings.update(PRIMITIVES.items())
        self._built_in.bindings.update(special_forms.items())
        self._internal_forms: dict[str, Binding] = {
            name: form for name, form in special_forms.items() if name.startswith("%")
        }
        self.standard = Scope(self._built_in, is_top=True)
        self._public = Scope(None, is_imports=True)
        self._definitions: dict[Name, ListForm] = {}
        self._exports: dict[Name, dict[str, Binding] | None] = {}  # None while it loads
        self._roots: dict[Source, Path] = {}
        self._includers: dict[Source, Source] = {}

    def loaded(self) -> Loaded:
        return Loaded(dict(self._definitions), dict(self._exports))

    def go_back_to(self, loaded: Loaded) -> None:
        self._definitions, self._exports = dict(loaded.definitions), dict(loaded.exports)
        self._includers = {}

    def load_standard(self, expander: Expander) -> None:
        """To start quickly, a definition is not even read until something uses it."""
        for found in _standard_definitions():
            variable = Variable(found[1], is_global=True, is_bundled=True)
            variable.define_lazily = partial(self._define_standard, expander, variable, found[0])
            self.standard.bindings[variable.name] = variable
        everything = self._built_in.bindings | self.standard.bindings
        public = {str(name): b for name, b in everything.items() if not str(name).startswith("%")}
        public["eq?"] = self.standard.bindings["eq?"] = PRIMITIVES["eqv?"]
        self._public.bindings.update(public.items())
        self._exports = dict.fromkeys(_STANDARD_NAMES, public)
        self._exports[_INTERNAL] = self._internal_forms

    def _define_standard(self, expander: Expander, variable: Variable, text: str) -> None:
        scope = Scope(self.standard)
        (pending,) = expander.declare(_standard_forms(text), scope)
        scope.bindings.clear()  # Its name is `variable`, also within itself.
        expander.prologue.append(expander.complete(pending._replace(variable=variable))[1])

    def new_top(self) -> Scope:
        """For one script or library: its own definitions, its imports, and the standard names."""
        return Scope(Scope(self._public, is_imports=True), is_top=True)

    def define(self, form: ListForm) -> None:
        name = _name(operands(form, "(define-library (NAME ...) DECLARATION ...)", 1, None)[0])
        if name in self._definitions or name in self._exports:
            raise ScriptError(form.items[1].span, f"the library {form.items[1]} is defined already")
        self._definitions[name] = form

    def include(self, form: ListForm) -> list[Form]:
        forms = []
        for operand in operands(form, '(include "FILE" ...)', 1, None):
            if not (isinstance(operand, Literal) and isinstance(operand.value, str)):
                raise malformed(form, '(include "FILE" ...)')
            includer: Source | None = operand.span.source
            source = Source.read(operand.span.source.folder / operand.value)
            self._includers[source] = operand.span.source
            if len(self._includers) > MAX_INCLUDES:
                raise ScriptError(form.span, f"more than {MAX_INCLUDES} files are included")
            while includer:
                if includer.text == source.text and _is_same(includer.folder, source.folder):
                    raise ScriptError(operand.span, f"{includer.name} includes itself")
                includer = self._includers.get(includer)
            forms += read(source)
        return forms

    def import_into(self, expander: Expander, form: Form, scope: Scope) -> list[Pending]:
        """Gives the bodies of the libraries that have not run yet."""
        assert scope.parent
        pending: list[Pending] = []
        for wanted in operands(form, "(import (LIBRARY NAME) ...)", 1, None):
            for name, binding in self._import_set(expander, wanted, pending).items():
                if self._public.bindings.get(name) is binding:
                    continue
                if scope.parent.bindings.setdefault(name, binding) is not binding:
                    hint = "leave one out with `except`, or use `rename` or `prefix`"
                    raise ScriptError(wanted.span, f"`{name}` is imported from two libraries", hint)
        return pending

    def _import_set(
        self, expander: Expander, form: Form, pending: list[Pending]
    ) -> dict[str, Binding]:
        keyword, items = keyword_of(form), elements(form, "(import (LIBRARY NAME) ...)")
        if keyword not in ("only", "except", "prefix", "rename") or not isinstance(
            items[1:] and items[1], ListForm
        ):
            return self._load(expander, form, pending)
        found = self._import_set(expander, items[1], pending)
        if keyword == "prefix":
            usage = "(prefix LIBRARY PREFIX)"
            prefix = identifier(operands(form, usage, 2)[1], usage).name
            return {prefix + name: binding for name, binding in found.items()}
        usage = f"({keyword} LIBRARY {'(NAME NEW-NAME)' if keyword == 'rename' else 'NAME'} ...)"
        chosen = [_renaming(item, keyword == "rename", usage) for item in items[2:]]
        for old, _ in chosen:
            if old.name not in found:
                raise ScriptError(
                    old.span, f"{items[1]} has no `{old.name}`", did_you_mean(old.name, found)
                )
        named = {old.name for old, _ in chosen}
        others = {name: binding for name, binding in found.items() if name not in named}
        taken = {new: found[old.name] for old, new in chosen}
        return taken if keyword == "only" else others if keyword == "except" else others | taken

    def _load(self, expander: Expander, form: Form, pending: list[Pending]) -> dict[str, Binding]:
        name = _name(form)
        if name not in self._exports:
            self._exports[name] = None
            with expander.inside(form), _at_user(f"cannot import {form}: "):
                definition = self._definitions.get(name) or self._find(name, form)
                self._exports[name] = self._instantiate(expander, definition, pending)
        exports = self._exports[name]
        if exports is None:
            raise ScriptError(form.span, f"the library {form} imports itself")
        return exports

    def _find(self, name: Name, form: Form) -> ListForm:
        bundled = name[0] == "wringerx"
        if bundled:
            paths = [path for path in _bundled_files() if name[1:] == (path.stem,)]
        else:
            # In team/b.sld, (team c) is looked for from where (team b) was, and then beside it.
            folder = form.span.source.folder
            roots = (self._roots.get(form.span.source, folder), folder)
            paths = [Path(f"{r.joinpath(*name)}{end}") for r in roots for end in (".sld", ".scm")]
        for path in filter(is_file, paths):
            source, forms = _bundled_library(path) if bundled else _library(path)
            self._roots[source] = path.parents[min(len(name), len(path.parents)) - 1]
            for found in forms:
                if (
                    isinstance(found, ListForm)
                    and keyword_of(found) == "define-library"
                    and found.items[1:]
                    and _name(found.items[1]) == name
                ):
                    return found
            raise ScriptError(
                form.span,
                f"{path} does not define {form}",
                f"write (define-library {form} ...) in it",
            )
        stems = [path.stem for path in _bundled_files()]
        known = listing((f"(wringerx {stem})" for stem in stems), most=len(stems))
        hint = f"the bundled libraries are {known}"
        raise ScriptError(
            form.span,
            f"no library {form}",
            hint if bundled else f"there is no {paths[0]} or .scm; {hint}",
        )

    def _instantiate(
        self, expander: Expander, definition: ListForm, pending: list[Pending]
    ) -> dict[str, Binding]:
        scope = self.new_top()
        exported: list[tuple[Identifier, str]] = []
        body: list[Form] = []
        for declaration in definition.items[2:]:
            keyword = keyword_of(declaration)
            if keyword == "export":
                usage = "(export NAME ... (rename NAME NEW-NAME) ...)"
                for item in operands(declaration, usage, 0, None):
                    renamed = keyword_of(item) == "rename"
                    item = ListForm(item.span, operands(item, usage, 2)) if renamed else item
                    exported.append(_renaming(item, renamed, usage))
            elif keyword == "import":
                pending += self.import_into(expander, declaration, scope)
            elif keyword in ("begin", "include"):
                body.append(declaration)
            else:
                message = "a library holds only `export`, `import`, `begin` and `include`"
                raise ScriptError(
                    declaration.span, message, "put its definitions inside (begin ...)"
                )
        if definition.span.source.bundled:
            pending += _defer(expander, expander.declare(body, scope))
        else:
            pending += expander.declare(body, scope)
        exports = {}
        for name, public in exported:
            if (binding := resolve(name, scope).binding) is None:
                raise ScriptError(name.span, f"`{name.name}` is exported but not defined")
            exports[public] = binding
        return exports


def _library(path: Path, bundled: bool = False) -> tuple[Source, Sequence[Form]]:
    source = Source.read(path, bundled)
    return source, read(source)


# Compiling changes no form, so what is bundled is read once for all scripts.


@cache
def _bundled_library(path: Path) -> tuple[Source, Sequence[Form]]:
    return _library(path, bundled=True)


@cache
def _standard_definitions() -> Sequence[re.Match[str]]:
    return list(_DEFINITION.finditer(_STANDARD_FILE.read_text(encoding="utf-8")))


@cache
def _standard_forms(text: str) -> Sequence[Form]:
    return read(Source(_STANDARD_FILE.name, text, bundled=True))


def _is_same(folder: Path, other: Path) -> bool:
    return os.path.realpath(folder) == os.path.realpath(other)


def bundled_library_with(name: str) -> str | None:
    """The bundled library that exports a name."""
    return _bundled_exports().get(name)


@cache
def _bundled_exports() -> dict[str, str]:
    """From the text, since parsing them all would hold up an error message."""
    return {
        name: f"(wringerx {path.stem})"
        for path in _bundled_files()
        for names in _EXPORTS.findall(path.read_text(encoding="utf-8"))
        for name in names.split()
    }


@cache
def _bundled_files() -> Sequence[Path]:
    return [
        path for name in _BUNDLED_FOLDERS for path in sorted(bundled_folder(name).glob("*.scm"))
    ]


@contextmanager
def _at_user(prefix: str = "") -> Iterator[None]:
    """Takes the place off an error in a bundled library, so that it gets that of the user's form.
    Such an error means that the library does not fit the firmware or the other scripts."""
    try:
        yield
    except ScriptError as error:
        if not error.span.source.bundled:
            raise
        hint = "import one preset, that of the firmware's runtime, or else use `define-event`"
        hint = NO_NETWORK_HINT if error.hint == NO_NETWORK_HINT else hint
        raise InputError(prefix + error.reason, hint) from None


def _defer(expander: Expander, body: Sequence[Pending]) -> list[Pending]:
    """Of a bundled library's procedures, only those that are used are compiled, so that it fits a
    small probe. The rest is compiled now, so that the import gets the blame for an error."""

    def define(pending: Pending) -> None:
        with _at_user():
            expander.prologue.append(expander.complete(pending)[1])

    def compiled(pending: Pending) -> Pending:
        _, node = expander.complete(pending)
        return Pending(pending.span, None, lambda: node)

    rest = []
    for pending in body:
        source, start, _ = pending.span
        if pending.variable and source.text.startswith("(define (", start):
            pending.variable.is_bundled = True
            pending.variable.define_lazily = partial(define, pending)
        else:
            rest.append(pending)
    return [compiled(pending) for pending in rest]


def _name(form: Form) -> Name:
    parts = form.items if isinstance(form, ListForm) and form.tail is None else ()
    if not parts or not all(isinstance(p, Identifier) or str(p).isdecimal() for p in parts):
        raise ScriptError(
            form.span, f"`{form}` is not a library's name", "write it as (wringerx intermittent)"
        )
    return tuple(map(str, parts))


def _renaming(form: Form, is_pair: bool, usage: str) -> tuple[Identifier, str]:
    names = elements(form, usage) if is_pair else (form, form)
    if len(names) != 2:
        raise malformed(form, usage)
    return identifier(names[0], usage), identifier(names[1], usage).name


def require_top(form: Form, scope: Scope) -> None:
    if not scope.is_top:
        raise ScriptError(form.span, f"`{keyword_of(form)}` belongs at the top level")


@FORMS.declaration("import")
def _import(expander: Expander, form: ListForm, scope: Scope) -> list[Pending]:
    require_top(form, scope)
    return expander.libraries.import_into(expander, form, scope)


@FORMS.declaration("define-library")
def _define_library(expander: Expander, form: ListForm, scope: Scope) -> list[Pending]:
    require_top(form, scope)
    expander.libraries.define(form)
    return []


@FORMS.declaration("include")
def _include(expander: Expander, form: ListForm, scope: Scope) -> list[Form]:
    return expander.libraries.include(form)


@FORMS.expression("include")
def _include_expressions(expander: Expander, form: ListForm, scope: Scope) -> Node:
    nodes = expander.expressions(expander.libraries.include(form), scope)
    return sequence(form.span, Special.UNSPECIFIED, *nodes)
