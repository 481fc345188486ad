"""How names are written: `count`, `main.c::count`, `filter::history`, and linker names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from wringerx.errors import InputError
from wringerx.firmware.definitions import Definition
from wringerx.spelling import in_script, listing, without_bars

_TINYOS_NAME = re.compile(r"[A-Za-z].*(\$|__)[A-Za-z].*")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)(?<!\boperator)<.*>$")


def has_suffix(path: str, suffix: str) -> bool:
    """Whether `suffix` is the last components of `path`."""
    return path == suffix or path.endswith(f"/{suffix}")


def without_arguments(name: str) -> str:
    """`Store<app::State>` as `Store`."""
    return _TEMPLATE_ARGUMENTS.sub("", name) if name.endswith(">") else name


def _parts(text: str) -> list[str]:
    """Split at each `::` that is outside a template's arguments."""
    parts: list[str] = []
    for piece in text.split("::"):
        if parts and parts[-1].count("<") > parts[-1].count(">"):
            parts[-1] += f"::{piece}"
        else:
            parts.append(piece)
    return parts


class Names:
    def __init__(self, definitions: Sequence[Definition]) -> None:
        self._named: dict[str, list[Definition]] = defaultdict(list)
        self._written: dict[Definition, str] = {}
        for definition in definitions:
            symbols = (symbol.name for symbol in definition.symbols)
            for name in {definition.name, without_arguments(definition.name), *symbols}:
                self._named[name].append(definition)

    def add_alias(self, name: str, definition: Definition) -> None:
        self._named.setdefault(name, [definition])

    def find(self, text: str) -> Definition | None:
        found = self.matches(text)
        if len(found) > 1:
            choices = listing(map(in_script, sorted(map(self.written, found))), "or")
            raise InputError(f"`{text}` is ambiguous", f"write {choices}")
        return found[0] if found else None

    def written(self, definition: Definition) -> str:
        """The plainest name that `find` takes to this definition alone."""
        if definition not in self._written:
            self._written[definition] = next(
                text for text in self._spellings(definition) if self.matches(text) == [definition]
            )
        return self._written[definition]

    def _spellings(self, definition: Definition) -> Iterator[str]:
        yield "::".join(map(without_arguments, (*definition.scope, definition.name)))
        scoped = "::".join((*definition.scope, definition.name))
        yield scoped
        for file in definition.files[:1]:
            parts = file.split("/")
            for count in range(1, len(parts) + 1):
                yield f"{'/'.join(parts[-count:])}::{scoped}"
        yield f"::{scoped}"
        yield from (symbol.name for symbol in definition.symbols)
        yield f"{definition.name}@{self._named[definition.name].index(definition) + 1}"

    def matches(self, text: str) -> list[Definition]:
        text = without_bars(text)
        name, _, number = text.rpartition("@")
        if name in self._named and number.isdecimal() and len(number) < 9:
            return self._named[name][int(number) - 1 : int(number)]
        if "." in text and "::" not in text and not {text, text.split(".")[0]} & self._named.keys():
            return self._dotted.get(text, [])
        *qualifiers, name = [text] if text in self._named else _parts(text)
        found = [d for d in self._named.get(name, ()) if _is_within(d, qualifiers)]
        # As in C, a bare name means the one at file level, if there is one.
        return [d for d in found if not d.is_minor] or found

    @cached_property
    def _dotted(self) -> dict[str, list[Definition]]:
        """TinyOS's `Timer$0$due` and `Timer__0__due`, as `Timer.0.due` and `Timer.due`."""
        found: dict[str, list[Definition]] = {}
        for name in filter(_TINYOS_NAME.fullmatch, self._named):
            parts = re.split(r"\$|__", name)
            for text in {".".join(parts), ".".join(p for p in parts if not p.isdecimal())}:
                found.setdefault(text, []).extend(self.matches(name))
        return found


def _is_within(definition: Definition, qualifiers: list[str]) -> bool:
    scope = list(definition.scope)
    if not qualifiers or _ends_with(scope, qualifiers):
        return True
    file, *inner = qualifiers
    if not file:
        return definition.is_global and inner == scope
    if inner and not _ends_with(scope, inner):
        return False
    return any(has_suffix(path, file) for path in definition.files)


def _ends_with(scope: list[str], written: list[str]) -> bool:
    pairs = zip(reversed(written), reversed(scope), strict=False)
    return len(written) <= len(scope) and all(
        one in (name, without_arguments(name)) for one, name in pairs
    )
