"""Evaluates Scheme against a halted device, and keeps track of what that leaves on the probe."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from wringerx.analysis import Capabilities
from wringerx.debugging.debugger import Debugger, Loaded
from wringerx.debugging.stops import Stop
from wringerx.errors import InputError
from wringerx.firmware import CType
from wringerx.lang.compiler import Program
from wringerx.lang.effects import Effects
from wringerx.lang.forms import Form, Identifier, ListForm, any_name, keyword_of
from wringerx.lang.image import build_image
from wringerx.lang.inputs import RESULT, Halt, Input, Inputs
from wringerx.lang.reader import read
from wringerx.lang.source import ScriptError, Source
from wringerx.lang.tree import Reference, Variable, descendants
from wringerx.lang.values import Special, Value, write
from wringerx.native import lib
from wringerx.probe import RefusedError

# The scripts have slot 0 and the definitions' values the next. One is kept free for expressions.
_SHELF_SLOT = 1
MOST_ENTRIES = lib.WX_MAX_MODULES - 3

_LARGEST_SHELF = 1024
_LONGEST_VALUE = 20_000  # characters
_NAMED_BY_OPERAND = ("invariant", "stub", "answer")
_ADDRESSES = ("address-of", "reg")


@dataclass
class Evaluation:
    lines: list[str] = field(default_factory=list)
    stop: Stop | None = None
    outputs: list[Value] = field(default_factory=list)


@dataclass(frozen=True)
class Entry:
    """An input that is still on the probe."""

    number: int
    text: str
    name: tuple[str, str] | None  # an input with the same takes its place
    input: Input
    slot: int
    globals_end: int
    needs: frozenset[Variable]  # to be loaded again, after time travel

    @property
    def is_import(self) -> bool:
        return self.text.startswith("(import")


class Workspace:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        shelf_size = min(_LARGEST_SHELF, debugger.node.probe.arena_size // 256)
        self.inputs = Inputs(debugger.session.program, shelf_size)
        self.entries: list[Entry] = []
        self._numbers = count(1)
        self._has_shelf = False

    def evaluate(self, text: str) -> Evaluation:
        """The forms take effect one by one, up to the first that fails or stops the device."""
        whole = Evaluation()
        for part in self.each(Source("input", text)):
            whole.lines += part.lines
            whole.stop = part.stop
        return whole

    def each(self, source: Source) -> Iterator[Evaluation]:
        """Of a file, the `firmware` form is left out, and all forms run whatever stops."""
        forms = [f for f in read(source) if not (source.path and keyword_of(f) == "firmware")]
        for group in self._groups(forms):
            yield (evaluation := self._evaluate(group))
            if evaluation.stop and not source.path:
                return

    def _groups(self, forms: Sequence[Form]) -> Iterator[list[Form]]:
        """Definitions in a row go together, since they may use each other. But a value can fail,
        and must not take a procedure with it that has replaced another."""
        group: list[Form] = []
        replaces = False
        for form in forms:
            target = _defined_by(form)
            is_procedure = isinstance(target, ListForm)
            if group and not (target and _defined_by(group[0]) and (is_procedure or not replaces)):
                yield group
                group, replaces = [], False
            group.append(form)
            name = target and (keyword_of(target) or any_name(target))
            replaces |= name in self.inputs.scope.bindings
        if group:
            yield group

    def values_of(self, forms: Sequence[Form]) -> list[Value]:
        """For the operands of a command."""
        values = []
        for form in forms:
            items = [Identifier(form.span, "output", "output"), form]
            evaluation = self._evaluate([ListForm(form.span, items)])
            if evaluation.stop or len(evaluation.outputs) < 2:
                raise InputError(f"`{form}` does more than give a value")
            values.append(evaluation.outputs[-2])  # The last is the value of `output` itself.
        return values

    def type_of(self, text: str) -> CType | None:
        """If the text names a place."""
        forms = read(Source("input", text))
        place = self.inputs.place(forms[0], self._debugger.position.pc) if forms else None
        return place.type if place else None

    def load_file(self, path: Path) -> Iterator[Evaluation]:
        return self.each(Source.read(path))

    def find(self, wanted: str) -> Entry:
        """By its number, or by the name of an invariant or of what it defines."""
        name = wanted.strip('"')
        for entry in reversed(self.entries):
            names = [entry.name and entry.name[1], *(v.name for v in entry.input.defines)]
            if wanted.lstrip("#") == str(entry.number) or name in names:
                return entry
        raise InputError(f"nothing that was entered has the name or number `{wanted}`")

    def unload(self, entry: Entry) -> None:
        if entry.is_import:
            raise InputError("a library cannot be unloaded")
        others = [other for other in self.entries if other is not entry]
        later = {v for other in others if other.number > entry.number for v in other.input.defines}
        current = [variable for variable in entry.input.defines if variable not in later]
        for variable in current:
            if variable in self._debugger.session.program.bytecode.globals:
                raise InputError(f"the scripts need `{variable.name}`", "define it again instead")
            if user := next((o for o in others if _uses(o.input.program, variable)), None):
                raise InputError(f"#{user.number} uses `{variable.name}`", "unload that first")
        if user := self._built_on(entry):
            raise InputError(f"#{user.number} is built on #{entry.number}", "unload that first")
        self._drop(entry)
        self.inputs.forget(current)

    def _built_on(self, entry: Entry) -> Entry | None:
        """A later one that time travel could not load again without this one."""
        defined = set(entry.input.defines)
        for later in self.entries[self.entries.index(entry) + 1 :]:
            if not defined.isdisjoint(later.needs):
                return later
            defined.difference_update(later.input.defines)
        return None

    def _drop(self, entry: Entry) -> None:
        self._debugger.unload(entry.slot)
        self.entries.remove(entry)

    def _evaluate(self, forms: Sequence[Form]) -> Evaluation:
        debugger, name = self._debugger, _name_of(forms[0])
        first_global = max([self.inputs.shelf.stop, *(e.globals_end for e in self.entries)])
        taken = {entry.slot for entry in self.entries}
        slot = next(slot for slot in count(_SHELF_SLOT + 1) if slot not in taken)
        programs = [entry.input.program for entry in self.entries]
        with self.inputs.compiled(forms, self._halt(), first_global, programs) as new:
            needs = _needed_to_load(new.program)
            replaced = [
                entry
                for entry in self.entries
                if _replaces(new, name, entry)
                and needs.isdisjoint(entry.input.defines)
                and not self._built_on(entry)
            ]
            if new.must_stay and len(self.entries) - len(replaced) >= MOST_ENTRIES:
                raise InputError(
                    f"the probe is full: {MOST_ENTRIES} inputs have left handlers or definitions",
                    "unload one, or put several in one (begin ...)",
                )
            if new.must_stay and not self._has_shelf:
                self._load(_SHELF_SLOT, self.inputs.shelf_program(), self.inputs.shelf.start)
                self._has_shelf = True
            # Its procedures go with it if it fails, and must not have taken the place of others.
            with debugger.undoably() if new.must_stay else nullcontext():
                loaded = self._load(slot, new.program, first_global)
        lines = [*_results(loaded, new, forms[-1]), *self._warnings(new)]
        if name and name[0] == "invariant" and name[1] in debugger.session.check_names():
            lines.append(f"warning: the scripts' own check `{name[1]}` stays in force too")
        for entry in replaced:
            self._drop(entry)
        if not new.must_stay:
            debugger.unload(slot)
            return Evaluation(lines, loaded.stop, loaded.outputs)
        text = " ".join(map(str, forms))
        end = first_global + len(new.program.bytecode.globals)
        self.entries.append(entry := Entry(next(self._numbers), text, name, new, slot, end, needs))
        if new.program.module.rules and not entry.is_import:
            olds = ", ".join(f"#{old.number}" for old in replaced)
            lines.append(f"loaded as #{entry.number}{f', in place of {olds}' * bool(olds)}")
        return Evaluation(lines, loaded.stop)

    def _load(self, slot: int, program: Program, first_global: int) -> Loaded:
        everything = self._debugger.node.probe.capabilities
        signals = program.module.live_signals()
        if everything.is_real and any(signal.kind == lib.WX_SOURCE_ASK for signal in signals):
            raise InputError("`answer` needs the simulator", "on a real device the world is real")
        try:
            return self._load_with(everything, slot, program, first_global)
        except RefusedError as error:
            if error.refusal != lib.WX_REFUSAL_NO_COMPARATOR:
                raise
        program.module.warnings.append("no comparator is left, so the probe steps, which is slow")
        nothing = replace(everything, comparators=0, watch_comparators=0, can_patch=False)
        return self._load_with(nothing, slot, program, first_global)

    def _load_with(
        self, capabilities: Capabilities, slot: int, program: Program, first_global: int
    ) -> Loaded:
        image = build_image(program, self._debugger.node.code, capabilities, False, first_global)
        try:
            loaded = self._debugger.load(slot, program, image.data)
        except ScriptError as error:
            if "before the first boot" in (error.hint or ""):  # That is so only of a script.
                error.hint = None
            raise
        program.module.warnings += self._debugger.session.gaps(image)
        return loaded

    def _halt(self) -> Halt:
        position = self._debugger.position
        frames = self._debugger.node.backtrace(position.pc)
        return Halt(position.pc, position.cycles, any(f.function == "main" for f in frames))

    def _warnings(self, new: Input) -> Iterator[str]:
        texts = list(new.program.module.warnings)
        if new.program.module.rules and self._debugger.has_finished:
            texts.append(
                "the run has finished, so this checks nothing until you go back or fail the power"
            )
        programs = [self._debugger.session.program, *(e.input.program for e in self.entries)]
        for program in programs if new.defines else ():
            for rule in (rule for rule in program.module.rules if rule.follows):
                reached = Effects(program.tree).reachable(rule.follows or program.tree)
                used = {node.variable for node in reached if isinstance(node, Reference)}
                texts += (
                    f"an invariant ({rule.span}) uses `{variable.name}`, and wakes only for the "
                    "places that it read before; enter that invariant again"
                    for variable in new.defines
                    if variable in used
                )
        return (f"warning: {text}" for text in dict.fromkeys(texts))


def _defined_by(form: Form) -> Form | None:
    is_definition = isinstance(form, ListForm) and keyword_of(form) == "define" and form.items[1:]
    return form.items[1] if is_definition and isinstance(form, ListForm) else None


def _name_of(form: Form) -> tuple[str, str] | None:
    keyword = keyword_of(form)
    if keyword in _NAMED_BY_OPERAND and isinstance(form, ListForm) and form.items[1:]:
        return keyword, any_name(form.items[1]) or str(form.items[1])
    return None


def _replaces(new: Input, name: tuple[str, str] | None, entry: Entry) -> bool:
    old = entry.input
    if name:
        return name == entry.name
    if not (old.defines and old.is_replaceable and set(old.defines) <= set(new.defines)):
        return False
    # A procedure that was passed around may still be held somewhere.
    has_procedures = len(old.program.bytecode.functions) > 1
    return not (has_procedures and any(variable.escapes for variable in old.defines))


def _needed_to_load(program: Program) -> frozenset[Variable]:
    """What its top level reads, and what the procedures among those may read."""
    needed: set[Variable] = set()
    nodes = [node for _, node in program.bytecode.functions[0].origins]
    while nodes:
        if isinstance(node := nodes.pop(), Reference) and node.variable not in needed:
            needed.add(node.variable)
            nodes += (part for value in node.variable.values for part in descendants(value))
    return frozenset(needed)


def _uses(program: Program, variable: Variable) -> bool:
    return any(getattr(node, "variable", None) is variable for node in program.bytecode.nodes())


def _results(loaded: Loaded, new: Input, form: Form) -> Iterator[str]:
    outputs, logs = list(loaded.outputs), list(loaded.logs)
    value: object = Special.UNSPECIFIED
    text = None
    if logs and logs[-1] and logs[-1][0].name == RESULT:
        value, text = logs[-1][0].json, logs.pop()[0].text
    elif new.outputs_result and outputs:
        value, text = outputs[-1], write(outputs.pop())
    yield from (" ".join(one.text for one in log) for log in logs)
    yield from (f"output: {write(one)}" for one in outputs)
    if keyword_of(form) in _ADDRESSES and type(value) is int:
        yield f"{value:#06x}"
    elif text is not None and value is not Special.UNSPECIFIED:
        yield text[:_LONGEST_VALUE] + "..." * (len(text) > _LONGEST_VALUE)
