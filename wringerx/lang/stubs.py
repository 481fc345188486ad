"""`stub` and `answer`: handlers that stand in for a function or a register."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from wringerx import firmware as fw
from wringerx.errors import InputError
from wringerx.lang import code_triggers, triggers
from wringerx.lang.call_forms import return_address_at
from wringerx.lang.expander import Expander
from wringerx.lang.forms import Form, Identifier, ListForm, any_name, keyword_of, operands
from wringerx.lang.handler_forms import refuse_nesting
from wringerx.lang.module import HANDLER_RANK, STUB_RANK, Role, Signal, Site
from wringerx.lang.occasion import Cause
from wringerx.lang.place_forms import place_or_none
from wringerx.lang.places import Held, Memory, stack_start
from wringerx.lang.register_writes import registers_of, store_value
from wringerx.lang.scope import FormTable, Scope, resolve
from wringerx.lang.source import ScriptError, Span
from wringerx.lang.tree import (
    Block,
    Constant,
    Node,
    Operand,
    Reference,
    Variable,
    assign,
    bind,
    branch,
    primitive,
    sequence,
)
from wringerx.lang.triggers import Trigger
from wringerx.lang.type_forms import constant_integer
from wringerx.native import lib

FORMS = FormTable()


def _stand_in(
    expander: Expander,
    form: ListForm,
    scope: Scope,
    cause: Cause,
    rank: int,
    finish: Callable[[Node], Node],
    adapt: Callable[[Trigger, Node], tuple[Trigger, Node]] | None = None,
) -> Node:
    refuse_nesting(form, scope)
    trigger = Trigger([cause.signal.number], [cause])
    trigger, body = triggers.during(
        expander, trigger, scope, lambda inner: finish(expander.expression(form.items[2], inner))
    )
    if adapt:
        trigger, body = adapt(trigger, body)
    text = f"({form.items[0]} {form.items[1]} ...)"
    role = Role.SILENT if form.span.source.bundled else Role.NOTABLE
    return triggers.subscribe(
        expander, form.span, text, trigger, body, rank, role, lib.WX_RULE_STANDS_IN
    )[0]


def _register_of(expander: Expander, form: Form, scope: Scope) -> Memory:
    place = place_or_none(expander, form, scope)
    if place is None:
        address = (
            constant_integer(expander, form, scope, "a register's address") | expander.isa.data_base
        )
        known = expander.chip.registers.get(expander.chip.register_name(address) or "")
        size = known.size if known and known.address == address else expander.isa.bits_of(0) // 8
        place = Memory(str(form), fw.IntegerType("register", size, signed=False), offset=address)
    region = (
        expander.chip.region_at(place.offset)
        if isinstance(place, Memory) and not place.base
        else None
    )
    if not (isinstance(place, Memory) and region and region.kind == "peripheral"):
        raise ScriptError(
            form.span, f"`{form}` is not a peripheral's register", "change memory with `poke!`"
        )
    if place.bit_size or place.size not in (1, 2, 4):
        raise ScriptError(form.span, f"`{form}` is not one whole register")
    return place


@FORMS.expression("answer")
def _answer(expander: Expander, form: ListForm, scope: Scope) -> Node:
    place = _register_of(expander, operands(form, "(answer REGISTER VALUE)", 2)[0], scope)
    span, cause = form.span, Cause("answer", _asked(expander, place, place.size))

    def give(value: Node) -> Node:
        return primitive(span, "%answer!", value)

    if expander.chip.machine != "avr" or place.size != 2:
        return _stand_in(expander, form, scope, cause, HANDLER_RANK, give)

    # As in the chip, the load of the low byte latches the high one.
    low, latch = _asked(expander, place, 1).number, Variable("latch", assigned=True)
    is_low = partial(primitive, span, "%fired?", low)

    def latch_and_give(value: Node) -> Node:
        result, _ = step = bind(span, "value", value)
        keep = assign(span, latch, branch(span, is_low(), result, False))
        return Block(span, [step], sequence(span, keep, give(Reference(span, result))))

    def with_latch(trigger: Trigger, body: Node) -> tuple[Trigger, Node]:
        release = sequence(span, give(Reference(span, latch)), assign(span, latch, False))
        setup = [*trigger.setup, (latch, Constant(span, False))]
        is_latched = branch(span, is_low(), False, latch)
        return (
            replace(trigger, signals=[*trigger.signals, low], setup=setup),
            branch(span, is_latched, release, body),
        )

    return _stand_in(expander, form, scope, cause, HANDLER_RANK, latch_and_give, with_latch)


def _asked(expander: Expander, place: Memory, size: int) -> Signal:
    signal = expander.module.signal(lib.WX_SOURCE_ASK, place.text, (place.offset, size))
    signal.start, signal.size = place.offset, size
    return signal


def _stubbed(expander: Expander, form: Form, scope: Scope) -> fw.Function | int:
    meaning = resolve(form, scope) if isinstance(form, Identifier) else None
    is_own = meaning and isinstance(meaning.binding, Variable) and not meaning.is_imported
    if not is_own and (any_name(form) is not None or keyword_of(form) == "var"):
        return code_triggers.function_of(expander, form, scope)
    address = constant_integer(expander, form, scope, "an address") & ~1
    function = expander.firmware.function_at(address)
    return function if function and function.address == address else address


@FORMS.expression("stub")
def _stub(expander: Expander, form: ListForm, scope: Scope) -> Node:
    span, isa = form.span, expander.isa
    target = _stubbed(expander, operands(form, "(stub FUNCTION-OR-ADDRESS VALUE)", 2)[0], scope)
    function, entry = (None, target) if isinstance(target, int) else (target, target.address)
    keep = "declare it `__attribute__((noinline))`"
    if entry is None:
        raise InputError(
            f"`{form.items[1]}` is inlined wherever it is called, so it cannot be stubbed", keep
        )
    if entry in expander.code.handlers().values():
        raise InputError(
            f"`{form.items[1]}` is entered by a vector, not by a call, so it cannot be stubbed"
        )
    if function and function.inlined:
        expander.module.warn(span, f"`{function.name}` is not stubbed where it is inlined; {keep}")
    sites = (Site(entry, lib.WX_SITE_BEFORE),)
    signal = expander.module.signal(lib.WX_SOURCE_CODE, f"(stub {form.items[1]} ...)", sites)
    signal.sites = sites

    def finish(value: Node) -> Node:
        result, _ = step = bind(span, "result", value)
        returned = primitive(span, "%fire-next!", triggers.stub_return(expander, entry).number)
        given = _give(expander, span, function, result)
        left = primitive(
            span, "%leave-frame!", isa.stack_bias, isa.link_register or lib.WX_NO_REGISTER
        )
        return Block(span, [step], sequence(span, given, left, _return(expander, span), returned))

    cause = Cause("call", signal, function=function and replace(function, inlined=()))
    return _stand_in(expander, form, scope, cause, STUB_RANK, finish)


def _give(expander: Expander, span: Span, function: fw.Function | None, value: Variable) -> Operand:
    """Puts the value where the caller looks for it."""
    isa = expander.isa
    if function and function.return_type and not function.return_type.size:
        return False
    if function:
        result = expander.firmware.return_value(function)
        type, pieces = result.type, registers_of(result.location)
    else:
        pieces = tuple((number, isa.bits_of(number) // 8) for number in isa.result_registers)
        type = fw.IntegerType("int", sum(size for _, size in pieces), signed=True)
    giving = store_value(span, isa, Held("the result", type, pieces=pieces), value)
    # With no debug information it may as well return nothing.
    return (
        giving
        if function and function.return_type
        else branch(span, primitive(span, "number?", value), giving)
    )


def _return(expander: Expander, span: Span) -> Node:
    isa = expander.isa
    if isa.link_register is not None:
        address = primitive(
            span, "bitwise-and", primitive(span, "%register", isa.link_register), ~1
        )
        return primitive(span, "%set-register!", isa.pc, isa.bits_of(isa.pc), address)
    size = expander.firmware.return_address_size
    address = return_address_at(span, isa, stack_start(span, isa), size)
    sp = primitive(span, "+", primitive(span, "%register", isa.sp), size)
    return sequence(
        span,
        primitive(span, "%set-register!", isa.pc, isa.bits_of(isa.pc), address),
        primitive(span, "%set-register!", isa.sp, isa.bits_of(isa.sp), sp),
    )
