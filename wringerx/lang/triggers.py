"""Triggers. Simple ones are the probe's signals; the others add a test, compiled to Scheme."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from wringerx import firmware as fw
from wringerx.errors import InputError
from wringerx.lang import alarms, code_triggers, radio
from wringerx.lang.expander import Expander
from wringerx.lang.forms import Form, Identifier, keyword_of, operands
from wringerx.lang.module import AIM_RANK, HANDLER_RANK, TIMER_RANK, Role, Rule, Signal
from wringerx.lang.occasion import Cause, Occasion, old_value
from wringerx.lang.place_forms import place_of
from wringerx.lang.places import Memory
from wringerx.lang.reading import read
from wringerx.lang.scope import Scope
from wringerx.lang.source import ScriptError, Span
from wringerx.lang.tree import (
    Block,
    Call,
    Constant,
    Lambda,
    Node,
    Reference,
    Step,
    Variable,
    assign,
    bind,
    branch,
    primitive,
    sequence,
)
from wringerx.lang.watches import KINDS, watch
from wringerx.native import lib
from wringerx.records import dataclass
from wringerx.spelling import did_you_mean, in_script, listing

ARMED = "armed already"
BUILT_IN_EVENTS = {
    "boot": lib.WX_SOURCE_BOOT,
    "power-fail": lib.WX_SOURCE_POWER_FAIL,
    "finish": lib.WX_SOURCE_FINISH,
    "step": lib.WX_SOURCE_STEP,
}


@dataclass(frozen=True)
class Trigger:
    """`test` runs once whenever one of `signals` has fired. With none, that is enough."""

    signals: Sequence[int]
    causes: Sequence[Cause] = ()
    test: Node | None = None
    setup: Sequence[Step] = ()  # runs first, and binds the variables of the test
    rank: int = TIMER_RANK  # of the last named event that it waits for

    def fired(self, span: Span) -> Node:
        """For use in a rule that other signals wake too."""
        return self.test or _any_true(span, [primitive(span, "%fired?", s) for s in self.signals])


@dataclass(eq=False)
class Event:
    form: Form
    scope: Scope
    trigger: Trigger | None = None
    subscription: Node | None = None
    is_expanding: bool = False


def _any_true(span: Span, tests: Sequence[Node]) -> Node:
    result = tests[-1]
    for test in reversed(tests[:-1]):
        result = branch(span, test, True, result)
    return result


def subscribe(
    expander: Expander,
    span: Span,
    text: str,
    trigger: Trigger,
    body: Node,
    rank: int,
    role: Role | None,
    flags: int = 0,
) -> tuple[Node, Rule]:
    """The code that makes `body` a handler of the trigger, and the rule that it runs under."""
    rules = expander.module.rules
    handler = body
    if trigger.test:
        flags |= lib.WX_RULE_COUNTS_ITSELF
        handler = branch(span, trigger.test, sequence(span, primitive(span, "%count-hit!"), body))
    rules.append(
        rule := Rule(
            len(rules), span, text, list(dict.fromkeys(trigger.signals)), rank, flags, body, role
        )
    )
    subscription = primitive(
        span, "%subscribe", rule.number, Lambda(span, [], False, handler, is_handler=True)
    )
    return Block(span, trigger.setup, subscription), rule


def during(
    expander: Expander, trigger: Trigger, scope: Scope, expand: Callable[[Scope], Node]
) -> tuple[Trigger, Node]:
    """Expands code that may ask about the trigger, and adds the counter that `hits` needs."""
    inner = Scope(scope)
    inner.occasion = occasion = Occasion(trigger.causes, expander.firmware, expander.isa)
    body = expand(inner)
    if not occasion.hits:
        return trigger, body
    span, hits = body.span, occasion.hits
    counted = sequence(span, assign(span, hits, primitive(span, "+", hits, 1)), body)
    return replace(trigger, setup=[*trigger.setup, (hits, Constant(span, 0))]), counted


def is_trigger(expander: Expander, form: Form, scope: Scope) -> bool:
    form, _ = expander.without_macro(form, scope)
    if isinstance(form, Identifier):
        is_packet = form.name == "packet" and expander.peers is not None
        return form.name in expander.events or form.name in BUILT_IN_EVENTS or is_packet
    return keyword_of(form) in _TRIGGERS


def trigger_of(expander: Expander, form: Form, scope: Scope) -> Trigger:
    with expander.inside(form):
        form, _ = expander.without_macro(form, scope)
        if isinstance(form, Identifier):
            return named(expander, form.span, form.name)
        keyword = keyword_of(form) or ""
        if keyword in _TRIGGERS:
            return _TRIGGERS[keyword](expander, form, scope)
        if keyword in (*expander.events, *BUILT_IN_EVENTS, "packet"):
            raise InputError(f"`{form}` is not a trigger", f"write {keyword} without parentheses")
        hint = (
            did_you_mean(keyword, _TRIGGERS)
            or f"the triggers are {listing([*BUILT_IN_EVENTS, *_TRIGGERS], most=30)}"
        )
        raise InputError(f"`{form}` is not a trigger", hint)


def _simple(*causes: Cause) -> Trigger:
    return Trigger([cause.signal.number for cause in causes], causes)


def private_event(
    expander: Expander,
    span: Span,
    text: str,
    trigger: Trigger,
    rank: int,
    also: Sequence[Node] = (),
) -> tuple[Node, Signal]:
    """A signal that fires for later rules whenever the trigger does."""
    signal = expander.module.signal(lib.WX_SOURCE_SIGNAL, text, None)
    body = sequence(span, *also, primitive(span, "%signal!", signal.number))
    return subscribe(expander, span, text, trigger, body, rank, Role.SILENT)[0], signal


def named(expander: Expander, span: Span, name: str) -> Trigger:
    if name in BUILT_IN_EVENTS:
        return _simple(Cause(name, expander.module.signal(BUILT_IN_EVENTS[name], name, name)))
    event = expander.events.get(name)
    if (
        event is None
        and name == "packet"
        and (expander.peers or name not in expander.firmware.names())
    ):
        return _simple(radio.packet(expander))
    if event is None:
        hint = (
            did_you_mean(name, [*expander.events, *BUILT_IN_EVENTS])
            or f"add (define-event {name} TRIGGER)"
        )
        if name in expander.firmware.names():
            hint = (
                f"write (change {in_script(name)})"
                if expander.firmware.has_variable(name)
                else f"write (call {in_script(name)})"
            )
        raise ScriptError(span, f"no event `{name}`", hint)
    if event.trigger is None:
        if event.is_expanding:
            raise ScriptError(span, f"the event `{name}` is defined in terms of itself")
        event.is_expanding = True
        trigger = trigger_of(expander, event.form, event.scope)
        if trigger.test or trigger.setup:
            rank = trigger.rank + 1
            if rank == HANDLER_RANK:
                raise ScriptError(
                    span, f"events are defined in terms of more than {HANDLER_RANK - 1} others"
                )
            event.subscription, signal = private_event(
                expander, event.form.span, name, trigger, rank
            )
            trigger = Trigger([signal.number], trigger.causes, rank=rank)
        event.trigger = trigger
    return event.trigger


def _watch(expander: Expander, form: Form, scope: Scope) -> Trigger:
    span, keyword = form.span, keyword_of(form) or ""
    place = place_of(expander, operands(form, f"({keyword} PLACE)", 1)[0], scope)
    signals = watch(expander, KINDS[keyword], place)
    trigger = _simple(*(Cause(keyword, signal, place) for signal in signals))
    if not isinstance(place, Memory):
        return trigger
    if place.base:
        trigger = replace(trigger, setup=[(None, _aim(expander, form, place, signals[0]))])
    if place.neighbours and keyword != "change":
        remedy = "use `change`, or " * (keyword == "write")
        expander.module.warn(
            span,
            f"({keyword} {place.text}) may also fire for {listing(place.neighbours, most=4)}, "
            f"since bit fields that share a word are loaded and stored together; {remedy}make it "
            "a plain member",
        )
    if place.bit_size and keyword == "change":
        same = primitive(
            span, "eqv?", read(span, old_value(signals[0], place, place.text)), read(span, place)
        )
        trigger = replace(
            trigger, test=branch(span, trigger.fired(span), primitive(span, "not", same), False)
        )
    return trigger


def _aim(expander: Expander, form: Form, place: Memory, signal: Signal) -> Node:
    span, address = form.span, place.address(form.span)
    body = primitive(span, "%aim!", address)
    subscription, rule = subscribe(
        expander,
        span,
        str(form),
        Trigger([signal.number]),
        body,
        AIM_RANK,
        Role.SILENT,
        lib.WX_RULE_AIMS,
    )
    rule.follows, rule.follows_registers = address, True
    # One signal cannot be in two places, as it would be if a loop added the handler again.
    taken = expander.hoist(Constant(span, False))
    refusal = primitive(
        span,
        "error",
        f"{form} finds its place at run time, so it can be added only once; watch the whole "
        "array, or use a macro",
    )
    return sequence(span, branch(span, taken, refusal, assign(span, taken, True)), subscription)


def _moves(expander: Expander, form: Form, scope: Scope) -> Trigger:
    span, place = form.span, place_of(expander, operands(form, "(moves PLACE)", 1)[0], scope)
    signal = expander.module.signal(lib.WX_SOURCE_SIGNAL, str(form), None)
    trigger = _simple(Cause("moves", signal))
    if not isinstance(place, Memory) or not place.base:
        return trigger
    address = place.address(span)
    (last, _), (now, _) = steps = bind(span, "last", False), bind(span, "address", address)
    fire = branch(span, last, primitive(span, "%fire-next!", signal.number))
    notice = branch(
        span,
        primitive(span, "eqv?", last, now),
        False,
        sequence(span, fire, assign(span, last, now)),
    )
    subscription, rule = subscribe(
        expander,
        span,
        str(form),
        trigger,
        Block(span, steps[1:], notice),
        AIM_RANK,
        Role.SILENT,
        lib.WX_RULE_AIMS,
    )
    rule.follows = address
    return replace(trigger, setup=[steps[0], (None, subscription)])


def any_of(span: Span, triggers: Sequence[Trigger]) -> Trigger:
    merged = Trigger(
        [signal for trigger in triggers for signal in trigger.signals],
        [cause for trigger in triggers for cause in trigger.causes],
        setup=[step for trigger in triggers for step in trigger.setup],
        rank=max(trigger.rank for trigger in triggers),
    )
    if not any(trigger.test for trigger in triggers):
        return merged
    # Every test runs, since each may count or restart something.
    steps = [bind(span, "fired", trigger.fired(span)) for trigger in triggers]
    return replace(
        merged, test=Block(span, steps, _any_true(span, [Reference(span, v) for v, _ in steps]))
    )


def _any(expander: Expander, form: Form, scope: Scope) -> Trigger:
    forms = operands(form, "(any TRIGGER ...)", 1, None)
    return any_of(form.span, [trigger_of(expander, one, scope) for one in forms])


def _given(expander: Expander, form: Form, scope: Scope) -> Trigger:
    inner, condition = operands(form, "(given TRIGGER TEST)", 2)
    trigger, test = during(
        expander, trigger_of(expander, inner, scope), scope, lambda s: expander.test(condition, s)
    )
    return replace(trigger, test=branch(form.span, trigger.fired(form.span), test, False))


def _nth(expander: Expander, form: Form, scope: Scope) -> Trigger:
    count, inner = operands(form, "(nth N TRIGGER)", 2)
    span, trigger = form.span, trigger_of(expander, inner, scope)
    left, _ = step = bind(
        span,
        "left",
        expander.call_standard(count.span, "%ordinal", expander.expression(count, scope)),
    )
    # It stops counting at 0, so that the script's state can come back to what it was.
    count_down = sequence(
        span, assign(span, left, primitive(span, "-", left, 1)), primitive(span, "=", left, 0)
    )
    test = branch(
        span,
        trigger.fired(span),
        branch(span, primitive(span, ">", left, 0), count_down, False),
        False,
    )
    return replace(trigger, test=test, setup=[*trigger.setup, step])


def _timer(
    expander: Expander, form: Form, duration: Form, scope: Scope, mode: int
) -> tuple[Trigger, Node]:
    """A trigger whose timer starts at each boot, and the code that starts it again."""
    span = form.span
    timer, _ = made = bind(span, "timer", primitive(span, "%make-timer"))
    set_off = primitive(
        duration.span, "%start-timer!", timer, mode, expander.expression(duration, scope)
    )
    start = Variable("start", values=[Lambda(span, [], False, set_off)])
    return _timed(expander, form, timer, start, [made])


def _timed(
    expander: Expander, form: Form, timer: Variable, start: Variable, made: Sequence[Step]
) -> tuple[Trigger, Node]:
    span = form.span
    restart = Call(span, Reference(span, start), [])
    at_boot, _ = subscribe(
        expander, span, str(form), named(expander, span, "boot"), restart, TIMER_RANK, Role.SILENT
    )
    # A hunt loads before the first boot, and must not take this for a script that counts them.
    has_booted = False if expander.is_hunting else primitive(span, ">", primitive(span, "boots"), 0)
    if_running = branch(span, has_booted, restart)
    signal = expander.module.signal(lib.WX_SOURCE_TIMER, "timers", "timers")
    setup = [*made, (start, start.values[0]), (None, at_boot), (None, if_running)]
    return Trigger(
        [signal.number], [Cause("timer", signal)], primitive(span, "%expired?", timer), setup
    ), restart


def _after(expander: Expander, form: Form, scope: Scope) -> Trigger:
    return _timer(
        expander, form, operands(form, "(after DURATION)", 1)[0], scope, lib.WX_TIMER_SINCE_BOOT
    )[0]


def _every(expander: Expander, form: Form, scope: Scope) -> Trigger:
    span = form.span
    trigger, restart = _timer(
        expander, form, operands(form, "(every DURATION)", 1)[0], scope, lib.WX_TIMER_PERIODIC
    )
    return replace(
        trigger, test=branch(span, trigger.fired(span), sequence(span, restart, True), False)
    )


def _without(expander: Expander, form: Form, scope: Scope) -> Trigger:
    awaited_form, duration = operands(form, "(without TRIGGER DURATION)", 2)
    span, awaited = form.span, trigger_of(expander, awaited_form, scope)
    timer, restart = _timer(expander, form, duration, scope, lib.WX_TIMER_FROM_NOW)
    test = branch(span, awaited.fired(span), sequence(span, restart, False), timer.fired(span))
    return replace(any_of(span, [awaited, timer]), causes=timer.causes, test=test)


def _alarm(expander: Expander, form: Form, scope: Scope) -> Trigger:
    cause, test = alarms.ringing(expander, form, scope)
    return replace(_simple(cause), test=test)


def _voltage(expander: Expander, form: Form, scope: Scope) -> Trigger:
    """Its timer waits for the voltage to cross, and then to come back, and so on."""
    span, keyword = form.span, keyword_of(form)
    (volts,) = operands(form, f"({keyword} VOLTS)", 1)
    is_below = keyword == "voltage-below"
    expander.module.waits_for_voltage = True
    timer, _ = made = bind(span, "timer", primitive(span, "%make-timer"))
    level = expander.call_standard(volts.span, "%to-microvolts", expander.expression(volts, scope))
    level_variable, _ = leveled = bind(span, "level", level)
    crossed, _ = flag = bind(span, "crossed", False)
    sides = (lib.WX_TIMER_BELOW, lib.WX_TIMER_ABOVE)[:: 1 if is_below else -1]
    way_back = primitive(span, "+", level_variable, -1 if is_below else 1)
    wait = sequence(
        span,
        primitive(span, "%start-timer!", timer, sides[0], level_variable),
        assign(span, crossed, False),
    )
    start = Variable("start", values=[Lambda(span, [], False, wait)])
    turn = branch(
        span,
        crossed,
        sequence(span, Call(span, Reference(span, start), []), False),
        sequence(
            span,
            primitive(span, "%start-timer!", timer, sides[1], way_back),
            assign(span, crossed, True),
            True,
        ),
    )
    trigger = _timed(expander, form, timer, start, [made, leveled, flag])[0]
    return replace(trigger, test=branch(span, trigger.fired(span), turn, False))


def arming(expander: Expander, span: Span) -> Trigger:
    """Where the firmware's variables begin to mean something."""
    triggers = [named(expander, span, "restore")] if "restore" in expander.events else []
    main = expander.firmware.lookup("main")
    if isinstance(main, fw.Function):
        triggers.append(_simple(code_triggers.call_of(expander, span, main)))
    if not triggers:
        message = f"{expander.firmware.path.name} has no `main`, and there is no `restore` event"
        raise ScriptError(span, message, "say where checking starts, with (from TRIGGER)")
    if is_loaded_late(expander):
        triggers.append(_simple(Cause("arming", armed_already(expander))))
    return any_of(span, triggers)


def armed_already(expander: Expander) -> Signal:
    """Fires as a module loads, if the device is past its start-up code."""
    return expander.module.signal(lib.WX_SOURCE_SIGNAL, ARMED, ARMED)


def can_arm(expander: Expander) -> bool:
    return "restore" in expander.events or isinstance(expander.firmware.lookup("main"), fw.Function)


def stub_return(expander: Expander, entry: int) -> Signal:
    """Fires when a stub has returned in place of the function at this address."""
    return expander.module.signal(lib.WX_SOURCE_SIGNAL, "a stub's return", entry)


def _return(expander: Expander, form: Form, scope: Scope) -> Trigger:
    cause = code_triggers.return_(expander, form, scope)
    entry = cause.function and cause.function.address
    stubbed = [stub_return(expander, entry).number] if isinstance(entry, int) else []
    return Trigger([cause.signal.number, *stubbed], [cause])


def _arming(expander: Expander, form: Form, scope: Scope) -> Trigger:
    operands(form, "(arming)", 0)
    return arming(expander, form.span)


def _caused_by(
    find: Callable[[Expander, Form, Scope], Cause],
) -> Callable[[Expander, Form, Scope], Trigger]:
    return lambda expander, form, scope: _simple(find(expander, form, scope))


_TRIGGERS = {
    "call": _caused_by(code_triggers.call),
    "return": _return,
    "line": _caused_by(code_triggers.line),
    "pc": _caused_by(code_triggers.pc),
    "interrupt": _caused_by(code_triggers.interrupt),
    **dict.fromkeys(KINDS, _watch),
    "moves": _moves,
    "every": _every,
    "after": _after,
    "without": _without,
    "alarm": _alarm,
    "voltage-below": _voltage,
    "voltage-above": _voltage,
    "message": _caused_by(radio.message),
    "overheard": _caused_by(radio.message),
    "any": _any,
    "nth": _nth,
    "given": _given,
    "arming": _arming,
}
TRIGGER_KEYWORDS = frozenset(_TRIGGERS)


def is_loaded_late(expander: Expander) -> bool:
    """Whether the device may have run before this module comes."""
    return bool(expander.halt or (expander.peers and expander.peers.is_in_band))
