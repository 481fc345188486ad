"""`on`, `expect`, `define-event`, and the end of a run."""

from collections.abc import Sequence

from wringerx.lang import code_triggers, triggers
from wringerx.lang.expander import Expander
from wringerx.lang.forms import (
    Form,
    Identifier,
    ListForm,
    any_name,
    identifier,
    keyword_of,
    operands,
)
from wringerx.lang.libraries import require_top
from wringerx.lang.module import HANDLER_RANK, UNTIL_RANK, Role
from wringerx.lang.scope import FormTable, Pending, Scope, resolve
from wringerx.lang.source import ScriptError
from wringerx.lang.tree import (
    Constant,
    Node,
    primitive,
)
from wringerx.lang.triggers import Event, Trigger, subscribe, trigger_of
from wringerx.lang.values import Special
from wringerx.native.definitions import PRIMITIVES

FORMS = FormTable()


def refuse_nesting(form: Form, scope: Scope) -> None:
    if scope.occasion:
        hint = "add it at the top level, and guard it with `given`"
        raise ScriptError(form.span, "a handler cannot be added from inside a handler", hint)


@FORMS.expression("on")
def _on(expander: Expander, form: ListForm, scope: Scope) -> Node:
    refuse_nesting(form, scope)
    when, *forms = operands(form, "(on TRIGGER BODY ...)", 2, None)
    if expander.is_hunting and _only_fails_power(when, forms, scope):
        # Its counters and timers would keep apart states that are alike.
        expander.module.ignore_failure(form.span)
        return Constant(form.span, Special.UNSPECIFIED)
    trigger = trigger_of(expander, when, scope)
    trigger, body = triggers.during(
        expander, trigger, scope, lambda s: expander.body(forms, s, form.span)
    )
    subscription, rule = subscribe(
        expander, form.span, str(when), trigger, body, HANDLER_RANK, None
    )
    rule.is_written_out = resolve(identifier(form.items[0], ""), scope).home.sees_firmware
    if not rule.is_written_out and isinstance(when, ListForm) and when.span == form.span:
        # A library made this trigger, so the user knows it by the form that they wrote.
        rule.trigger_text = _as_written(form)
    return subscription


def _as_written(form: Form) -> str:
    return " ".join(form.span.text.split())


def _only_fails_power(when: Form, body: Sequence[Form], scope: Scope) -> bool:
    match body:
        case [ListForm(items=[Identifier() as name], tail=None)]:
            fails = resolve(name, scope).binding is PRIMITIVES["power-fail!"]
            return fails and not _has_own_test(when, scope)
    return False


def _has_own_test(form: Form, scope: Scope) -> bool:
    """A `given` of the user's may do more than test."""
    if isinstance(form, Identifier):
        return form.name == "given" and resolve(form, scope).home.sees_firmware
    return isinstance(form, ListForm) and any(_has_own_test(item, scope) for item in form.items)


@FORMS.expression("hunting?")
def _is_hunting(expander: Expander, form: ListForm, scope: Scope) -> Node:
    operands(form, "(hunting?)", 0)
    return Constant(form.span, expander.is_hunting)


@FORMS.expression("expect")
def _expect(expander: Expander, form: ListForm, scope: Scope) -> Node:
    refuse_nesting(form, scope)
    (when,) = operands(form, "(expect TRIGGER)", 1)
    trigger, nothing = trigger_of(expander, when, scope), Constant(form.span, False)
    return subscribe(expander, form.span, str(when), trigger, nothing, HANDLER_RANK, Role.CHECK)[0]


@FORMS.expression("%expect-lasting")
def _expect_lasting(expander: Expander, form: ListForm, scope: Scope) -> Node:
    """For a check that needs a boot to last until a timer fires."""
    (when,) = operands(form, "(%expect-lasting TRIGGER)", 1)
    nothing = Constant(form.span, False)
    # A timer since the boot keeps runs from merging, and a hunt sees a stuck device as a hang.
    if expander.is_hunting and not expander.has_timed_end:
        return nothing
    trigger, text = trigger_of(expander, when, scope), _as_written(form)
    role = Role.LASTING_CHECK if expander.has_timed_end else Role.LASTING
    return subscribe(expander, form.span, text, trigger, nothing, HANDLER_RANK, role)[0]


@FORMS.declaration("define-event")
def _define_event(expander: Expander, form: ListForm, scope: Scope) -> list[Pending]:
    require_top(form, scope)
    usage = "(define-event NAME TRIGGER)"
    target, trigger = operands(form, usage, 2)
    name = identifier(target, usage).name
    if name in triggers.BUILT_IN_EVENTS:
        raise ScriptError(target.span, f"`{name}` is a built-in event")
    if known := expander.events.get(name):
        if str(known.form) == str(trigger) and keyword_of(trigger) in ("call", "return"):
            return []
        message = f"the event `{name}` is defined already, at {known.form.span}"
        raise ScriptError(target.span, message, "scripts share their events; define it once")
    event = expander.events[name] = Event(trigger, scope)

    def expand() -> Node:
        triggers.named(expander, target.span, name)
        return event.subscription or Constant(form.span, Special.UNSPECIFIED)

    return [Pending(form.span, None, expand)]


@FORMS.expression("if-loaded-late")
def _if_loaded_late(expander: Expander, form: ListForm, scope: Scope) -> Node:
    then, otherwise = operands(form, "(if-loaded-late THEN OTHERWISE)", 2)
    return expander.expression(then if triggers.is_loaded_late(expander) else otherwise, scope)


@FORMS.expression("if-event")
def _if_event(expander: Expander, form: ListForm, scope: Scope) -> Node:
    """Chooses while compiling, so the other branch may name what does not exist."""
    subject, *branches = operands(form, "(if-event NAME-OR-TRIGGER THEN OTHERWISE)", 3)
    is_trigger = triggers.is_trigger(expander, subject, scope)
    if isinstance(subject, Identifier) and resolve(subject, scope).home.sees_firmware:
        name, is_variable = subject.name, expander.firmware.has_variable(subject.name)
        if is_trigger and is_variable:
            hint = f"write (change {name}) for the variable, or (any {name}) for the event"
            raise ScriptError(subject.span, f"`{name}` is both a variable and an event", hint)
        if not is_trigger and not is_variable and _is_function(expander, name):
            raise ScriptError(subject.span, f"`{name}` is a function", f"write (call {name})")
    return expander.expression(branches[not is_trigger], scope)


@FORMS.expression("if-register")
def _if_register(expander: Expander, form: ListForm, scope: Scope) -> Node:
    """Chooses while compiling, as `if-event` does."""
    name, *branches = operands(form, '(if-register "NAME" THEN OTHERWISE)', 3)
    return expander.expression(branches[any_name(name) not in expander.chip.registers], scope)


def _is_function(expander: Expander, name: str) -> bool:
    return any(function.name == name for function in expander.firmware.functions())


@FORMS.declaration("firmware")
def _firmware(expander: Expander, form: ListForm, scope: Scope) -> list[Pending]:
    """The session has read it already, since nothing can be expanded before the ELF is known."""
    if form not in expander.top_forms:
        raise ScriptError(form.span, "`firmware` must be written out at the top level of a script")
    return []


def until(expander: Expander, form: Form, scope: Scope) -> tuple[Node, bool]:
    """The handler that ends the run, and whether only the firmware decides when it does."""
    name = any_name(form)
    if name is None and keyword_of(form) is None:
        raise ScriptError(
            form.span,
            f"`{form}` is not a function or a trigger",
            f"for a time, write (after {form})",
        )
    # The built-in events are no use as an end, and C functions are often called so.
    is_function = name in triggers.BUILT_IN_EVENTS and _is_function(expander, name or "")
    is_trigger = keyword_of(form) not in (None, "quote", "var") or triggers.is_trigger(
        expander, form, scope
    )
    if is_trigger and not is_function:
        trigger = trigger_of(expander, form, scope)
    else:
        cause = code_triggers.call_of(
            expander, form.span, code_triggers.function_of(expander, form, scope)
        )
        trigger = Trigger([cause.signal.number])
    finish = primitive(form.span, "finish!")
    subscription, _ = subscribe(
        expander, form.span, str(form), trigger, finish, UNTIL_RANK, Role.SILENT
    )
    return subscription, trigger.test is None and not trigger.rank
