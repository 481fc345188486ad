"""The Scheme that an explanation adds to the user's scripts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wringerx.analysis import Code
from wringerx.chips.models import peripheral_model
from wringerx.errors import InputError
from wringerx.explaining.predicate import Goal, Part
from wringerx.firmware import Function
from wringerx.lang.compiler import Program, Script
from wringerx.lang.effects import Effects
from wringerx.lang.forms import Identifier
from wringerx.lang.places import Memory
from wringerx.lang.reader import read_one
from wringerx.lang.source import Source
from wringerx.lang.tree import Constant, Lambda, Node, Primitive, Read, Reference
from wringerx.lang.values import write
from wringerx.supply.units import parse

MARKER = "the parts of an explanation"
GOAL_PREFIX = "reached "

_CHANGERS = ("vector-set!", "set-car!", "set-cdr!", "bytevector-u8-set!")


class Arming:
    """When the parts begin to count in each boot: at `since`, or else at `main`."""

    def __init__(self, code: Code, since: str | None) -> None:
        self._is_chosen = since is not None
        if since is None:
            has_main = isinstance(code.firmware.lookup("main"), Function)
            self._trigger = "(call main)" if has_main else "boot"
        elif since.strip().lstrip("-.")[:1].isdigit():
            self._trigger = after_text(since, "--since")
        else:
            form = read_one("--since", since)
            is_function = isinstance(form, Identifier) and any(
                one.name == form.name for one in code.firmware.functions()
            )
            self._trigger = f"(call {form})" if is_function else form.span.text

    def invariant(self, name: str, test: str) -> str:
        return f"(invariant {name} {test} (from\n{self._trigger}\n))\n"

    def handler(self, trigger: str, body: str) -> str:
        if not self._is_chosen:
            return f"(on\n{trigger}\n{body})\n"
        return (
            f"(let ((%armed #f)) (on boot (set! %armed #f)) (on\n{self._trigger}\n(set! %armed #t))"
            f" (on (given\n{trigger}\n%armed) {body}))\n"
        )


def after_text(time: str, origin: str) -> str:
    """The trigger for a time since the boot."""
    try:
        seconds = parse(time, "s")
    except InputError as error:
        raise InputError(f"{origin}: {error.message}", error.hint) from None
    if not 1e-6 <= seconds <= 1e6:
        raise InputError(f"{origin}: {time} is not from 1 us to a million seconds")
    return f"(after (us {round(seconds * 1e6)}))"


def reporting(arming: Arming, goal: Goal | None, parts: Sequence[Part]) -> str:
    """It logs the parts whenever they may have changed: see `wx_story_config`."""
    values = " ".join(part.scheme for part in parts)
    holds = goal.whole[0].scheme if goal and not goal.is_trigger else "#f"
    text = arming.invariant('"the parts"', f'(begin (log "{MARKER}" {holds} {values}) #t)')
    if goal and goal.is_trigger:
        text += arming.handler(goal.scheme, f'(log "{MARKER}" #t {values})')
    return text


def violating(arming: Arming, goal: Goal) -> str:
    """For a replay, where the goal is a violation."""
    name = write(GOAL_PREFIX + goal.text)
    if goal.is_trigger:
        return arming.handler(goal.scheme, f"(violation {name})")
    return arming.invariant(name, f"(not {goal.scheme})")


def with_forms(scripts: Sequence[Script], source: Source) -> list[Script]:
    """They see the last script's definitions, and errors still point at their own source."""
    added = Script.parse(source)
    if not scripts or not scripts[-1].forms:
        return [*scripts, added]
    return [*scripts[:-1], replace(scripts[-1], forms=[*scripts[-1].forms, *added.forms])]


def with_text(scripts: Sequence[Script], source: Source) -> list[Script]:
    """The same for a replay file, which holds only the scripts' text."""
    if not scripts:
        return [Script.parse(source)]
    last = scripts[-1].source
    return [*scripts[:-1], Script.parse(replace(last, text=f"{last.text}\n{source.text}"))]


def refuse_unwatchable(program: Program, code: Code, source: Source) -> None:
    """The parts are looked at only after a store, so what changes with none could be missed."""
    effects = Effects(program.tree)
    for rule in program.module.rules:
        if rule.follows and rule.span.source is source:
            for what in _restless(program, code, list(effects.reachable(rule.follows))):
                hint = "say when to look at it, with a trigger: (given (call FUNCTION) TEST)"
                raise InputError(f"{source.name}: {what} can change with no store", hint)


def _restless(program: Program, code: Code, nodes: Sequence[Node]) -> Iterator[str]:
    chip = code.chip
    counters = {
        chip.registers[str(name)].address: name
        for one in chip.peripherals
        for key in peripheral_model(one.model).registers
        if key.name in ("R", "count", "count_high", "CVR", "CYCCNT")
        and (name := one.settings.get(key.name))
    }
    changes_data = any(
        not use.span.source.bundled for name in _CHANGERS for use in program.uses_of(name)
    )
    for node in nodes:
        match node:
            case Primitive(name="cycles" | "voltage"):
                yield f"`({node.name})`"
            case Read(place=Memory(base=None) as place) if place.offset in counters:
                yield f"`{counters[place.offset]}`"
            case Reference(variable=variable) if variable.is_global and not variable.is_bundled:
                is_fixed = all(isinstance(one, Constant | Lambda) for one in variable.values)
                if len(variable.values) > 1 or (changes_data and not is_fixed):
                    yield f"the script's `{variable.name}`"
