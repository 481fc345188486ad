"""Definitions from the symbol table, for all that the debug information leaves out."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from wringerx.firmware.definitions import Definition
from wringerx.firmware.elf import Elf, Symbol
from wringerx.firmware.mangling import demangled
from wringerx.firmware.spans import SpanIndex

_CLONE = re.compile(r"\.(constprop|isra|part|cold|specialized|argprom|argelim)\b")
_FRAGMENT = re.compile(r"\.(part|cold)\b")
_RENAMED = re.compile(r"(.+?)(\.(lto_priv|llvm|constprop|isra|specialized)\.\d+)+")
_TI_STATIC = re.compile(r"([^$]+)\$\d+")
_GCC_STATIC = re.compile(r"([^.]+)\.\d+(\.lto_priv\.\d+)?")
_LLVM_STATIC = re.compile(r"([^.]+)\.([A-Za-z_]\w*)")
_MARK = re.compile(r"__\w+_(start|end)(__)?|__vector_(\d+|default)")


def is_clone(symbol: Symbol) -> bool:
    """Whether the compiler made this from another function, maybe with other parameters."""
    return _CLONE.search(symbol.name) is not None


def is_fragment(symbol: Symbol) -> bool:
    """Whether this is a piece split off a function, which only some of its calls reach."""
    return _FRAGMENT.search(symbol.name) is not None


def symbols_for(elf: Elf, name: str, address: int, linker_name: str = "") -> list[Symbol]:
    """The symbols at `address` that a compiler could have named after `name` in the source."""
    label = linker_name.lstrip("*\x01")  # GCC's and LLVM's marks of an `asm` label
    found = elf.symbols_at.get(address, ())
    return [symbol for symbol in found if symbol.name == label or _is_named_after(symbol, name)]


def _is_named_after(symbol: Symbol, name: str) -> bool:
    if symbol.name.startswith("_Z") and f"{len(name)}{name}" in symbol.name:
        return True
    return symbol.name == name or name in re.split(r"[.$]", symbol.name)


def symbol_definitions(elf: Elf, described: Sequence[Definition]) -> Iterator[Definition]:
    """One definition for each symbol that none of `described` stands for."""
    taken = {symbol for definition in described for symbol in definition.symbols}
    symbols = [symbol for symbol in dict.fromkeys(elf.symbols) if symbol not in taken]
    comment = elf.metadata.get(".comment", b"")
    only_gcc = b"GCC" in comment and b"clang" not in comment and b"LLD" not in comment
    functions = [d for d in described if d.kind == "function"]
    code = _code_definitions(elf, [s for s in symbols if s.kind != "data"], functions)
    data = [_definition(s, s.size) for s in symbols if s.kind == "data"]
    for definition in code + data:
        _guess_source_name(definition, only_gcc)
        yield definition


def _definition(symbol: Symbol, size: int) -> Definition:
    return Definition(
        symbol.name,
        "variable" if symbol.kind == "data" else "function",
        files=[symbol.file.replace("\\", "/")] if symbol.file else [],
        is_global=symbol.is_global,
        address=symbol.address,
        ranges=(range(symbol.address, symbol.address + size),) if size else (),
        symbols=[symbol],
    )


def _guess_source_name(definition: Definition, only_gcc: bool) -> None:
    name = definition.name
    match = _RENAMED.fullmatch(name) if "." in name else None
    if path := demangled(match[1] if match else name):
        definition.scope, definition.name, definition.is_minor = path[:-1], path[-1], len(path) > 1
        return
    if "." not in name and "$" not in name:
        return
    if definition.kind == "variable":
        # To LLVM `pair.1` is one field of `pair`, which must not pass for the whole.
        static = _TI_STATIC.fullmatch(name) or (_GCC_STATIC.fullmatch(name) if only_gcc else None)
        if static:
            definition.name, definition.is_minor = static[1], True
            return
        if static := _LLVM_STATIC.fullmatch(name):
            definition.scope, definition.name, definition.is_minor = (static[1],), static[2], True
    if match and not is_fragment(definition.symbols[0]):
        definition.name = match[1]


def _code_definitions(
    elf: Elf, symbols: list[Symbol], described: list[Definition]
) -> list[Definition]:
    """Functions and labels. One without a size reaches up to the next that is as important."""
    found = [_definition(symbol, symbol.size) for symbol in symbols if symbol.size]
    starts = {span.start for d in described + found for span in d.ranges}
    starts |= {s.address for s in elf.symbols if s.kind == "data" and s.size}
    unsized = [symbol for symbol in symbols if not symbol.size]
    for group in (
        [s for s in unsized if s.kind == "function"],
        [s for s in unsized if s.kind == "label" and s.is_global],
        [s for s in unsized if s.kind == "label" and not s.is_global],
    ):
        owners = SpanIndex((span, span) for d in described + found for span in d.ranges)
        starts |= {symbol.address for symbol in group}
        boundaries = sorted(starts)
        for symbol in group:
            section, owner = elf.section_at(symbol.address), owners.at(symbol.address)
            end = section.address + section.size if section else symbol.address
            following = bisect_right(boundaries, symbol.address)
            if owner is not None:
                end = owner.stop
            elif following < len(boundaries):
                end = min(end, boundaries[following])
            found.append(_definition(symbol, end - symbol.address))
            found[-1].is_inner = owner is not None or _is_mark(elf, symbol)
    return found


def _is_mark(elf: Elf, symbol: Symbol) -> bool:
    """A linker's boundary or an unused vector, at something that has a name of its own."""
    beside = elf.symbols_at[symbol.address]
    return bool(_MARK.fullmatch(symbol.name)) and not all(_MARK.fullmatch(s.name) for s in beside)
