"""What `wringerx symbols` shows: the names that a script can use."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from wringerx.firmware import ArrayType, Constant, Firmware, Function, Member, StructType
from wringerx.lang.values import to_json
from wringerx.report.documents import Document, success
from wringerx.report.terminal import printable, warning_lines
from wringerx.spelling import in_script

_DEEPEST_MEMBER = 4


@dataclass(frozen=True)
class Symbol:
    name: str
    kind: str
    address: int | None = None
    size: int | None = None
    type: str | None = None
    value: int | float | None = None  # of a constant


def find_symbols(firmware: Firmware, pattern: str | None) -> list[Symbol]:
    """With a pattern, which is a glob or any part of a name, members are listed too."""
    symbols = []
    for variable in firmware.variables():
        type = variable.type
        symbols.append(Symbol(variable.name, "variable", variable.address, type.size, type.name))
        if pattern:
            symbols += _members(Member(variable.name, type, variable.address), _DEEPEST_MEMBER)
    symbols += map(_function, firmware.functions())
    symbols += map(_constant, firmware.constants())
    symbols += (Symbol(name, "optimised out") for name in firmware.optimised_out())
    return [symbol for symbol in symbols if not pattern or _matches(symbol.name, pattern)]


def _matches(name: str, pattern: str) -> bool:
    return pattern.lower() in name.lower() or fnmatchcase(name.lower(), pattern.lower())


def _members(whole: Member, depth: int) -> Iterator[Symbol]:
    path, type = whole.name, whole.type
    while isinstance(type, ArrayType):
        path, type = f"{path}[0]", type.element
    for member in type.named_members() if isinstance(type, StructType) and depth else ():
        part = Member(f"{path}.{member.name}", member.type, whole.offset + member.offset)
        width = f" : {member.bit_size}" if member.bit_size else ""
        yield Symbol(
            part.name or "", "member", part.offset, member.type.size, member.type.name + width
        )
        yield from _members(part, depth - 1)


def _constant(constant: Constant) -> Symbol:
    return Symbol(constant.name, "constant", type=constant.type.name, value=constant.value)


def _function(function: Function) -> Symbol:
    signature = None
    if function.return_type and function.parameters is not None:
        parameters = ", ".join(
            f"{p.type.name} {p.name}".strip().replace("* ", "*") for p in function.parameters
        )
        signature = f"{function.return_type.name} ({parameters or 'void'})"
    if function.address is None:
        return Symbol(function.name, "inlined function", type=signature)
    return Symbol(
        function.name, "function", function.address, sum(map(len, function.ranges)), signature
    )


def symbols_document(symbols: list[Symbol], warnings: list[str]) -> Document:
    listed = [asdict(one) | {"value": one.value and to_json(one.value)} for one in symbols]
    return success(warnings) | {"symbols": listed}


def symbols_lines(symbols: list[Symbol], warnings: list[str]) -> Iterator[str]:
    width = min(40, max((len(in_script(symbol.name)) for symbol in symbols), default=0))
    if symbols:
        yield f"{'address':>10} {'size':>6}  {'kind':16}  {'name':{width}}  type"
    for symbol in symbols:
        address = "" if symbol.address is None else f"{symbol.address:#06x}"
        name = in_script(symbol.name)
        size = "" if symbol.size is None else symbol.size
        type = (symbol.type or "") + f" = {symbol.value}" * (symbol.value is not None)
        yield printable(
            f"{address:>10} {size:>6}  {symbol.kind:16}  {name:{width}}  {type}"
        ).rstrip()
    yield from warning_lines(warnings)
