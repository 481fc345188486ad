"""Compiles scripts, against one firmware, into one module for the probe."""

from collections.abc import Sequence
from dataclasses import field

from wringerx.analysis import Code
from wringerx.errors import InputError
from wringerx.lang import (
    action_forms,
    alarms,
    binding_forms,
    call_forms,
    control_forms,
    fault_forms,
    ground_truth,
    handler_forms,
    invariants,
    libraries,
    measures,
    network_forms,
    peripheral_snapshots,
    place_forms,
    quotation,
    report_forms,
    snapshots,
    stubs,
    world_forms,
)
from wringerx.lang.bytecode import Bytecode, generate
from wringerx.lang.effects import Effects
from wringerx.lang.expander import Expander
from wringerx.lang.forms import Form, keyword_of
from wringerx.lang.limits import MAX_ENTRIES, room_to_recurse
from wringerx.lang.module import Module, ReportSite
from wringerx.lang.places import Place
from wringerx.lang.radio import Peers
from wringerx.lang.reader import read
from wringerx.lang.scope import Scope
from wringerx.lang.source import Source, Span
from wringerx.lang.tree import Node, Primitive, sequence
from wringerx.lang.triggers import Event
from wringerx.lang.truth import refuse_indirect_tests
from wringerx.lang.values import Special
from wringerx.records import dataclass

_FORM_MODULES = (
    action_forms,
    alarms,
    binding_forms,
    call_forms,
    control_forms,
    fault_forms,
    ground_truth,
    handler_forms,
    invariants,
    libraries,
    measures,
    network_forms,
    place_forms,
    quotation,
    report_forms,
    snapshots,
    peripheral_snapshots,
    stubs,
    world_forms,
)
SPECIAL_FORMS = {name: form for module in _FORM_MODULES for name, form in module.FORMS.items()}


@dataclass(frozen=True)
class Script:
    source: Source
    forms: Sequence[Form]

    @classmethod
    def parse(cls, source: Source) -> "Script":
        return cls(source, read(source))


@dataclass(frozen=True)
class Context:
    """What the scripts have defined, for code that is compiled after them."""

    expander: Expander
    scopes: Sequence[Scope]
    events: dict[str, Event]
    libraries: libraries.Loaded


@dataclass(frozen=True)
class Program:
    module: Module
    bytecode: Bytecode
    only_watches: bool  # nothing in it can move a stuck device on, or end the run there
    ends_by_time: bool
    has_restless_invariant: bool  # one that acts, or reads what changes with no store
    context: Context | None = field(default=None, repr=False)

    @property
    def tree(self) -> Node:
        return self.bytecode.functions[0].node.body

    def uses_of(self, name: str) -> list[Primitive]:
        """Of a primitive, but for those whose value is only shown in a log or as evidence."""
        nodes = [node for node in self.bytecode.nodes() if isinstance(node, Primitive)]
        shown = {
            argument
            for node in nodes
            if isinstance(node.note, ReportSite)
            for argument in node.arguments or ()
        }
        return [node for node in nodes if node.name == name and node not in shown]


def compile_scripts(
    scripts: Sequence[Script],
    code: Code,
    until: Form | None = None,
    is_hunting: bool = False,
    peers: Peers | None = None,
) -> Program:
    """`until` is a function's name or a trigger. It sees the definitions of the script that it is
    in, or else of the last."""
    with room_to_recurse():
        try:
            return _compile(scripts, code, until, is_hunting, peers)
        except RecursionError:
            raise InputError("the scripts are nested too deeply to compile") from None


def place_named(text: str, code: Code, origin: str) -> Place:
    """As a script with no definitions would find it."""
    forms = read(Source(origin, text))
    if len(forms) != 1:
        raise InputError(f"{origin}: `{text}` is not one name")
    known = libraries.Libraries(SPECIAL_FORMS)
    expander = Expander(code, known, forms)
    known.load_standard(expander)
    scope = known.new_top()
    scope.sees_firmware = True
    with room_to_recurse():
        return place_forms.place_of(expander, forms[0], scope)


def _compile(
    scripts: Sequence[Script], code: Code, until: Form | None, is_hunting: bool, peers: Peers | None
) -> Program:
    known = libraries.Libraries(SPECIAL_FORMS)
    expander = Expander(
        code, known, [form for script in scripts for form in script.forms], is_hunting, peers
    )
    expander.has_timed_end = until is not None and keyword_of(until) in ("after", "every")
    known.load_standard(expander)
    scopes, pending = {}, []
    scope = known.new_top()
    scope.sees_firmware = True
    for script in scripts:
        scope = scopes[script.source] = known.new_top()
        scope.sees_firmware = True
        pending += expander.declare(script.forms, scope)
    nodes = [expander.complete(one)[1] for one in pending]
    passive_actions = 0
    if until:
        ending, is_passive = handler_forms.until(
            expander, until, scopes.get(until.span.source, scope)
        )
        nodes.append(ending)
        passive_actions += is_passive
    start = Span(scripts[0].source if scripts else Source("", ""), 0, 0)
    if peers and peers.is_read:
        nodes.append(ground_truth.publication(expander, start))
    program = sequence(start, *expander.prologue, *nodes, Special.UNSPECIFIED)
    refuse_indirect_tests(program)
    effects = Effects(program)
    complete_rules(expander, effects)
    module = expander.module
    bytecode = generate(program, module.texts)
    compiled = Program(
        module,
        bytecode,
        effects.count_actions() == passive_actions,
        effects.ends_by_time(module),
        effects.has_restless_invariant(module, code.chip),
        Context(expander, list(scopes.values()), expander.events, known.loaded()),
    )
    for use in compiled.uses_of("power-fail!") if is_hunting else ():
        module.ignore_failure(use.span)
    return compiled


def complete_rules(expander: Expander, effects: Effects) -> None:
    module = expander.module
    for rule in module.rules:
        rule.role = rule.role or effects.role_of(rule)
        if rule.follows:
            with expander.inside(Form(rule.span)):
                effects.link_reads(expander, rule, rule.follows)
    if (
        max(len(module.rules), len(module.signals), sum(len(r.signals) for r in module.rules))
        > MAX_ENTRIES
    ):
        raise InputError(f"the scripts have more than {MAX_ENTRIES:,} handlers or triggers")
