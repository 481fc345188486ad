"""The names in the source behind C++'s and Rust's linker names, for code with no DWARF."""

import re

# A name at file level, a nested one, or a function's static. L marks a file's static.
_OPENING = re.compile(r"_Z(?P<local>Z)?(?P<nested>N[rVKRO]*)?")
_LENGTH = re.compile(r"L?([1-9]\d{0,3})")
_RUST_HASH = re.compile(r"h[0-9a-f]{16}")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_STATIC = re.compile(r"[a-z]+E([1-9]\d{0,3})(\w+)")
_ANONYMOUS = "_GLOBAL__N"


def demangled(symbol: str) -> tuple[str, ...] | None:
    """The scopes and then the name, if all are plain identifiers.

    Templates, operators, constructors and Rust's trait implementations keep their linker names.
    """
    opening = _OPENING.match(symbol)
    if opening is None or "." in symbol:  # then it is only a part of what it is named after
        return None
    path: list[str] = []
    at = opening.end()
    while (opening["nested"] or not path) and (length := _LENGTH.match(symbol, at)):
        at = length.end() + int(length[1])
        path.append(symbol[length.end() : at])
    rest = symbol[at:]
    if at > len(symbol) or rest.startswith("I") or (opening["nested"] and rest[:1] != "E"):
        return None
    if opening["local"]:
        static = _STATIC.fullmatch(rest[1:] if opening["nested"] else rest)
        if static is None or int(static[1]) != len(static[2]):
            return None
        path.append(static[2])
    elif path and rest.startswith("E") and _RUST_HASH.fullmatch(path[-1]):
        path.pop()
    path = [part for part in path if not part.startswith(_ANONYMOUS)]
    return tuple(path) if path and all(map(_IDENTIFIER.fullmatch, path)) else None
