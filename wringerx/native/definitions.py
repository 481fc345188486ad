"""The opcodes, primitives, problems and messages of the probe core, from its own tables."""

from collections.abc import Iterator

from wringerx.native import ffi, lib
from wringerx.records import dataclass


@dataclass(frozen=True)
class Opcode:
    number: int
    name: str
    operands: int


@dataclass(frozen=True)
class Primitive:
    """`most` is None for any number of arguments. The last letter of `types` repeats."""

    number: int
    name: str
    fewest: int
    most: int | None
    types: str


@dataclass(frozen=True)
class Problem:
    name: str
    message: str
    hint: str


@dataclass(frozen=True)
class MessageType:
    number: int
    name: str
    role: str
    fields: tuple[str, ...]


def _rows(table: str) -> Iterator[tuple[int, list[str]]]:
    rows = (line.split("\t") for line in ffi.string(lib.wx_definitions()).decode().splitlines())
    return enumerate(row[1:] for row in rows if row[0] == table)


OPCODES = {name: Opcode(n, name, int(operands)) for n, (name, operands) in _rows("opcode")}
PRIMITIVES = {
    name: Primitive(n, name, int(fewest), int(most) if most.isdigit() else None, types)
    for n, (name, fewest, most, types) in _rows("primitive")
}
PROBLEMS = [Problem(*row) for _, row in _rows("problem")]
MESSAGES = {
    name: MessageType(n, name, role, tuple(fields.split(", ")))
    for n, (name, role, fields) in _rows("message")
}
