"""The instructions at which `call`, `return`, `line`, `pc` and `interrupt` stop."""

from collections.abc import Iterable

from wringerx import firmware as fw
from wringerx.analysis import Executions, find_executions
from wringerx.errors import InputError
from wringerx.lang.code_sites import ReturnSites, beginning_sites, entry_sites
from wringerx.lang.expander import Expander
from wringerx.lang.forms import (
    Form,
    Identifier,
    any_name,
    malformed,
    operands,
    quoted_name,
)
from wringerx.lang.module import Site
from wringerx.lang.occasion import Cause
from wringerx.lang.place_forms import place_of
from wringerx.lang.places import Memory
from wringerx.lang.scope import PlaceAlias, Scope, resolve
from wringerx.lang.source import Span
from wringerx.lang.type_forms import constant_integer, entry_named
from wringerx.native import lib
from wringerx.spelling import did_you_mean, in_script, listing


def function_of(expander: Expander, form: Form, scope: Scope) -> fw.Function:
    firmware = expander.firmware
    with expander.inside(form):
        meaning = resolve(form, scope) if isinstance(form, Identifier) else None
        name = any_name(form)
        if name is None or (meaning and isinstance(meaning.binding, PlaceAlias)):
            place = place_of(expander, form, scope)
            is_code = isinstance(place, Memory) and isinstance(place.type, fw.FunctionType)
            found = (
                firmware.function_at(place.offset)
                if isinstance(place, Memory) and is_code
                else None
            )
            if found is None:
                raise InputError(f"`{form}` is not a function")
            return found
        if meaning and not meaning.home.sees_firmware:
            raise InputError(
                f"a library does not see the firmware's `{name}`", "pass the function to it"
            )
        entity = firmware.lookup(name)
        if entity is None:
            hint = did_you_mean(
                name, (function.name for function in firmware.functions()), in_script
            )
            if (vector := name.removesuffix("_vect")) in expander.code.handlers():
                hint = f"for that vector's handler, write (interrupt {vector})"
            elif vector in expander.chip.vectors:
                hint = "it has no handler for that vector"
            raise InputError(f"no function `{name}` in {firmware.path.name}", hint)
        if not isinstance(entity, fw.Function):
            raise InputError(
                f"`{name}` is a variable, not a function",
                f"did you mean (change {in_script(name)})?",
            )
        return entity


def _cause(
    expander: Expander,
    keyword: str,
    label: str,
    sites: Iterable[Site],
    function: fw.Function | None = None,
) -> Cause:
    unique = tuple(dict.fromkeys(sites))
    signal = expander.module.signal(lib.WX_SOURCE_CODE, label, unique)
    signal.sites = unique
    return Cause(keyword, signal, function=function)


def _executions(
    expander: Expander, span: Span, label: str, excerpts: Iterable[fw.Excerpt]
) -> list[Executions]:
    found = [find_executions(expander.code, excerpt) for excerpt in excerpts]
    if doubts := [address for executions in found for address in executions.doubts]:
        expander.module.warn(
            span,
            f"{label} may fire too often or too seldom: at {doubts[0]:#x}, the optimised code does "
            "not show whether it begins again or goes on; optimise less, or use `noinline`",
        )
    return found


def _entries(function: fw.Function) -> dict[int, tuple[range, ...]]:
    """Those of the function and its clones, with their code."""
    entries = {copy.entry: copy.ranges for copy in function.inlined if copy.is_clone}
    return entries if function.address is None else entries | {function.address: function.ranges}


def _warn_of_folding(expander: Expander, span: Span, label: str, function: fw.Function) -> None:
    if (twins := expander.firmware.folded_with(function)) is not None:
        expander.module.warn(
            span,
            f"{label} may fire too often or too seldom: `{function.name}` is folded with "
            f"{listing(twins) or 'another function'}, whose code is the same; "
            "compile with -fno-ipa-icf, and link without --icf",
        )


def call_of(expander: Expander, span: Span, function: fw.Function) -> Cause:
    label = f"(call {function.name})"
    _warn_of_folding(expander, span, label, function)
    sites: list[Site] = []
    for entry, ranges in _entries(function).items():
        sites += entry_sites(expander.code, entry, ranges)
    for executions in _executions(expander, span, label, expander.firmware.inlined_calls(function)):
        sites += beginning_sites(executions)
    return _cause(expander, "call", label, sorted(sites, key=lambda site: site.address), function)


def call(expander: Expander, form: Form, scope: Scope) -> Cause:
    return call_of(
        expander, form.span, function_of(expander, operands(form, "(call FUNCTION)", 1)[0], scope)
    )


def return_(expander: Expander, form: Form, scope: Scope) -> Cause:
    function = function_of(expander, operands(form, "(return FUNCTION)", 1)[0], scope)
    _warn_of_folding(expander, form.span, str(form), function)
    returns = ReturnSites(expander.code)
    for entry in _entries(function):
        returns.add_function(entry)
    for executions in _executions(
        expander, form.span, str(form), expander.firmware.inlined_calls(function)
    ):
        returns.add_inlined(executions)
    if returns.unknown:
        expander.module.warn(
            form.span,
            f"{form} does not fire if the jump at {returns.unknown[0]:#x} leaves the function",
        )
    if returns.blurred:
        expander.module.warn(
            form.span, f"{form} also fires when other code comes to {returns.blurred[0]:#x}"
        )
    return _cause(expander, "return", str(form), returns.sites, function)


def line(expander: Expander, form: Form, scope: Scope) -> Cause:
    usage = '(line "FILE.c" NUMBER)'
    file_form, number = operands(form, usage, 2)
    file = quoted_name(file_form)
    if file is None:
        raise malformed(form, usage)
    excerpts = expander.firmware.line_excerpts(
        file, constant_integer(expander, number, scope, "a line")
    )
    found = _executions(expander, form.span, str(form), excerpts)
    return _cause(expander, "line", str(form), (s for each in found for s in beginning_sites(each)))


def pc(expander: Expander, form: Form, scope: Scope) -> Cause:
    (operand,) = operands(form, "(pc ADDRESS)", 1)
    address = entry_named(expander, expander.expression(operand, scope))
    if address is None:
        address = constant_integer(expander, operand, scope, "an address")
    region = expander.chip.region_at(address)
    if region is None or region.kind == "peripheral" or address % 2:
        raise InputError(f"no instruction of {expander.chip.name} can start at {address:#x}")
    return _cause(expander, "pc", str(form), [Site(address, lib.WX_SITE_BEFORE)])


def interrupt(expander: Expander, form: Form, scope: Scope) -> Cause:
    written = any_name(operands(form, "(interrupt NAME)", 1)[0]) or ""
    handlers = expander.code.handlers()
    name = written.upper().removesuffix("_VECTOR").removesuffix("_VECT")
    name = next((known for known in expander.chip.vectors if known.upper() == name), name)
    address = handlers.get(name)
    if address is None and isinstance(named := expander.firmware.lookup(written), fw.Function):
        address = named.address if named.address in handlers.values() else None
    if address is None:
        problem = "has no handler for" if name in expander.chip.vectors else "has no interrupt"
        hint = did_you_mean(name, handlers) or f"it handles {listing(handlers)}"
        raise InputError(f"{expander.firmware.path.name} {problem} `{written}`", hint)
    if others := [
        other
        for other, at in handlers.items()
        if at == address and name in handlers and other != name
    ]:
        expander.module.warn(
            form.span, f"{form} also fires for {listing(others)}, since they have one handler"
        )
    for vector in (name,) if name in handlers else (v for v in handlers if handlers[v] == address):
        expander.module.handlers[vector] = address
    function = expander.firmware.function_at(address)
    return _cause(
        expander,
        "interrupt",
        str(form),
        entry_sites(expander.code, address, function.ranges if function else ()),
    )
