"""A named thing as the index holds it, before its types are read."""

from dataclasses import field
from typing import Literal

from wringerx.firmware.dwarf.entries import Entry
from wringerx.firmware.elf import Symbol
from wringerx.records import dataclass

Kind = Literal["variable", "constant", "function"]


@dataclass(eq=False)
class Definition:
    name: str
    kind: Kind
    # The source files that were compiled to it: several, if it is from a header.
    files: list[str] = field(default_factory=list)
    # The functions and namespaces around it, outermost first.
    scope: tuple[str, ...] = ()
    is_global: bool = False
    # It gives way to others of its name: a function's static, or a name guessed from a symbol's.
    is_minor: bool = False
    address: int | None = None
    ranges: tuple[range, ...] = ()
    entry: Entry | None = None
    symbols: list[Symbol] = field(default_factory=list)
    # Entries for the inlined copies and the clones of a function.
    copies: list[Entry] = field(default_factory=list)
    # Why it is not in the image, as the end of a sentence.
    absence: str | None = None
    # A label inside a function, which can be named but owns no address.
    is_inner: bool = False
    # A function whose code is not described, since it was the same as another's.
    is_folded: bool = False

    @property
    def is_label(self) -> bool:
        return self.entry is None and all(symbol.kind == "label" for symbol in self.symbols)
