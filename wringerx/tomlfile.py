"""A TOML table whose values are checked as they are taken."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TypeVar

from wringerx.errors import InputError
from wringerx.records import dataclass
from wringerx.spelling import did_you_mean, listing
from wringerx.textfile import read_text

T = TypeVar("T")

_ENDLESS_KEY = re.compile(r"""(?:\.[\w"' \t-]++){100}""")  # tomllib takes the square of its parts
_KIND_NAMES = {
    int: "an integer",
    str: "a string",
    bool: "true or false",
    list: "an array",
    dict: "a table",
}


def _odd_character(text: str, problem: str) -> str | None:
    """Pasted text brings spaces and quotes that look like the plain ones."""
    if not (at := re.search(r"\(at line (\d+), column (\d+)\)$", problem)):
        return None
    character = text.split("\n")[int(at[1]) - 1][int(at[2]) - 1 :][:1]
    if "\\" in text.split("\n")[int(at[1]) - 1] and re.search(
        "Unescaped|hex value|Unicode", problem
    ):
        return "write / between folders; in a string, a backslash starts an escape"
    if character.isascii():
        return None
    name = unicodedata.name(character, "unnamed").lower()
    return f"the character there is U+{ord(character):04X} ({name}); type a plain one"


@dataclass(frozen=True)
class Table:
    path: Path
    prefix: str
    values: dict[str, Any]

    @staticmethod
    def read(path: Path) -> "Table":
        text = read_text(path)
        if _ENDLESS_KEY.search(text):
            raise InputError(f"{path} is nested too deeply")
        try:
            return Table(path, "", tomllib.loads(text))
        except ValueError as error:
            hint = _odd_character(text, str(error))
            raise InputError(f"{path} is not valid TOML: {error}", hint) from None
        except RecursionError:
            raise InputError(f"{path} is nested too deeply") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def over(self, base: "Table") -> "Table":
        """With what it lacks taken from `base`. An empty array takes a key of that away."""
        values = dict(base.values)
        for key, value in self.values.items():
            below = values.get(key)
            if isinstance(value, dict) and isinstance(below, dict):
                values[key] = self.table(key).over(base.table(key)).values
            elif value == [] and key in values and not isinstance(below, list):
                del values[key]
            else:
                values[key] = value
        return Table(self.path, self.prefix, values)

    def error(self, key: str, problem: str, hint: str | None = None) -> InputError:
        return InputError(f"{self.path}: `{self.prefix}{key}` {problem}", hint)

    def allow(self, *keys: str) -> None:
        for key in self:
            if key not in keys:
                hint = did_you_mean(key, keys) or f"the keys here are {listing(keys)}"
                raise self.error(key, "is not a known key", hint)

    def hyphenated(self) -> "Table":
        """With `-` for `_` in its own keys, as the flags have."""
        values: dict[str, Any] = {}
        for written, value in self.values.items():
            if (key := written.replace("_", "-")) in values:
                raise self.error(key, "is given twice")
            values[key] = value
        return Table(self.path, self.prefix, values)

    def take(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = self.values.get(key, default)
        if value is None:
            raise self.error(key, "is missing")
        if type(value) is not kind:
            raise self.error(key, f"must be {_KIND_NAMES[kind]}")
        return value

    def number(self, key: str, least: int, most: int, default: int | None = None) -> int:
        value = self.take(key, int, default)
        if not least <= value <= most:
            raise self.error(key, f"must be from {least} to {most} ({least:#x} to {most:#x})")
        return value

    def known(self, key: str, name: str, what: str, names: Collection[str]) -> str:
        """`name`, which was found at `key` and must be among `names`."""
        if name not in names:
            hint = did_you_mean(name, names) or (f"use {listing(names, 'or')}" if names else None)
            raise self.error(key, f"names an unknown {what}, `{name}`", hint)
        return name

    def choice(self, key: str, what: str, names: Collection[str]) -> str:
        return self.known(key, self.take(key, str), what, names)

    def table(self, key: str, optional: bool = False) -> "Table":
        values = self.take(key, dict, {} if optional else None)
        return Table(self.path, f"{self.prefix}{key}.", values)
