"""Expands forms to the expressions of `tree`."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from wringerx.errors import InputError
from wringerx.lang import firmware_names, quotation
from wringerx.lang.forms import Form, Identifier, ListForm, Literal
from wringerx.lang.limits import MAX_EXPANSION, MAX_EXPANSION_DEPTH
from wringerx.lang.macros import Macro
from wringerx.lang.module import Module
from wringerx.lang.scope import Pending, Scope, SpecialForm, resolve
from wringerx.lang.source import ScriptError, Span, wrong_count
from wringerx.lang.tree import (
    Assign,
    Block,
    Call,
    Constant,
    Lambda,
    Node,
    Operand,
    Primitive,
    Reference,
    Step,
    Variable,
    node_of,
)
from wringerx.lang.truth import as_test, refuse_futile_comparison
from wringerx.lang.values import Special
from wringerx.native import definitions

if TYPE_CHECKING:
    from wringerx.analysis import Code
    from wringerx.lang.libraries import Libraries
    from wringerx.lang.occasion import Occasion
    from wringerx.lang.radio import Peers
    from wringerx.lang.scope import Binding
    from wringerx.lang.triggers import Event


class Expander:
    """Holds what the scripts of one module share while they are expanded."""

    def __init__(
        self,
        code: Code,
        libraries: Libraries,
        top_forms: Sequence[Form],
        is_hunting: bool = False,
        peers: Peers | None = None,
    ) -> None:
        self.is_hunting, self.peers = is_hunting, peers
        self.has_timed_end = False  # `until` is written as a time
        self.see(code)
        self.libraries = libraries
        self.events: dict[str, Event] = {}
        self.begin(Module(peers.texts) if peers else Module(), top_forms)

    def see(self, code: Code) -> None:
        """From now on, names are this firmware's."""
        self.code, self.firmware, self.chip, self.isa = code, code.firmware, code.chip, code.isa

    def begin(
        self, module: Module, top_forms: Sequence[Form], halt: Occasion | None = None
    ) -> None:
        """`halt` is where the device stands, for a module that loads in mid-run."""
        self.module, self.halt = module, halt
        self.prologue: list[Node] = []  # constants, and what is used of the bundled libraries
        self.private: dict[Variable, Callable[[], None] | None] = {}  # those, with their definers
        self.top_forms = set(top_forms)
        self._allowance = MAX_EXPANSION + sum(f.span.end - f.span.start for f in top_forms)
        self._depth = 0

    def spend(self, forms: int, span: Span) -> None:
        self._allowance -= forms
        if self._allowance < 0:
            message = f"macros expand to more than {MAX_EXPANSION:,} forms"
            raise ScriptError(span, message, "does a macro use itself without end?")

    @contextmanager
    def inside(self, form: Form) -> Iterator[None]:
        """Bounds the nesting, and gives errors about the firmware a place in the script."""
        self.spend(1, form.span)
        if self._depth == MAX_EXPANSION_DEPTH:
            message = f"this expands to forms nested more than {MAX_EXPANSION_DEPTH:,} deep"
            raise ScriptError(
                form.span, message, "does a macro or an alias use itself without end?"
            )
        self._depth += 1
        try:
            yield
        except ScriptError:
            raise
        except InputError as error:
            raise ScriptError(form.span, error.message, error.hint) from None
        finally:
            self._depth -= 1

    def without_macro(self, form: Form, scope: Scope) -> tuple[Form, Binding | None]:
        """The form once it no longer starts with a macro, and what it then starts with."""
        while isinstance(form, ListForm) and form.items and isinstance(form.items[0], Identifier):
            binding = resolve(form.items[0], scope).binding
            if not isinstance(binding, Macro):
                return form, binding
            self.spend(3, form.span)
            form = binding.apply(form, scope)
        return form, None

    def expression(self, form: Form, scope: Scope) -> Node:
        with self.inside(form):
            form, binding = self.without_macro(form, scope)
            if isinstance(form, Identifier):
                return firmware_names.operand(self, form, scope) or self._name(form, scope, False)
            if isinstance(form, Literal):
                return Constant(form.span, form.value)
            if not isinstance(form, ListForm):
                return quotation.constant(self, form)
            if not isinstance(binding, SpecialForm):
                return refuse_futile_comparison(self._call(form, binding, scope))
            if binding.belongs:
                raise _out_of_place(form.items[0], binding)
            if binding.expand is None:
                hint = "move it to the top level, or to the start of a body"
                raise ScriptError(form.span, f"`{binding.name}` is not an expression", hint)
            return binding.expand(self, form, scope)

    def expressions(self, forms: Sequence[Form], scope: Scope) -> list[Node]:
        return [self.expression(form, scope) for form in forms]

    def test(self, form: Form, scope: Scope) -> Node:
        return as_test(self.expression(form, scope))

    def _name(self, name: Identifier, scope: Scope, called: bool) -> Node:
        binding = resolve(name, scope).binding
        if isinstance(binding, Variable):
            return self.reference(name.span, binding, called)
        if isinstance(binding, definitions.Primitive):
            return Primitive(name.span, binding.name, None)
        if isinstance(binding, SpecialForm) and binding.stands_alone and binding.expand:
            return binding.expand(self, ListForm(name.span, (name,)), scope)
        if isinstance(binding, SpecialForm) and binding.as_procedure:
            return self.standard(name.span, binding.as_procedure)
        if isinstance(binding, SpecialForm) and binding.belongs:
            raise _out_of_place(name, binding)
        if binding is None:
            raise firmware_names.unknown(self, name, scope, called)
        if called:
            raise ScriptError(name.span, f"`{name.name}` is a place, not a procedure")
        raise ScriptError(
            name.span, f"`{name.name}` is a form, not a value", f"write ({name.name} ...)"
        )

    def reference(self, span: Span, variable: Variable, called: bool = False) -> Node:
        variable.referenced = True
        variable.escapes |= not called
        if define := variable.define_lazily:
            variable.define_lazily, variable.values = None, []
            self.private[variable] = define
            depth, self._depth = self._depth, 0  # The definition is not nested in its first use.
            define()
            self._depth = depth
        return Reference(span, variable)

    def _call(self, form: ListForm, binding: Binding | None, scope: Scope) -> Node:
        if not form.items:
            raise ScriptError(
                form.span, "`()` is not an expression", "write '() for the empty list"
            )
        if form.tail:
            raise ScriptError(form.span, "a call cannot have a `.`", "pass a list with `apply`")
        head, *rest = form.items
        callee = (
            self._name(head, scope, True)
            if isinstance(head, Identifier)
            else self.expression(head, scope)
        )
        arguments = self.expressions(rest, scope)
        if not isinstance(binding, definitions.Primitive):
            return Call(form.span, callee, arguments)
        if message := wrong_count(str(head), binding.fewest, binding.most, len(arguments)):
            raise ScriptError(form.span, message)
        if binding.name == "not":
            as_test(arguments[0])
        if binding.name == "apply":
            return Call(form.span, callee, arguments)
        return Primitive(form.span, binding.name, arguments)

    def standard(self, span: Span, name: str) -> Node:
        """A procedure of the standard library, whatever the script calls by that name."""
        variable = self.libraries.standard.bindings[name]
        assert isinstance(variable, Variable)
        return self.reference(span, variable)

    def call_standard(self, span: Span, name: str, *arguments: Operand) -> Node:
        return Call(span, self.standard(span, name), [node_of(span, a) for a in arguments])

    def hoist(self, value: Node) -> Variable:
        """A variable that gets this value once, when the module loads."""
        variable = Variable("constant", is_global=True, values=[value])
        self.prologue.append(Assign(value.span, variable, value))
        self.private[variable] = None
        return variable

    def declare(self, forms: Sequence[Form], scope: Scope) -> list[Pending]:
        """The first pass over a body, which finds the names that it defines."""
        found: list[Pending] = []
        queue: deque[Pending | Form] = deque(forms)
        while queue:
            item = queue.popleft()
            if isinstance(item, Pending):
                found.append(item)
                continue
            with self.inside(item):
                form, binding = self.without_macro(item, scope)
                if isinstance(binding, SpecialForm) and binding.declare:
                    assert isinstance(form, ListForm)
                    queue.extendleft(reversed(binding.declare(self, form, scope)))
                else:
                    found.append(Pending(form.span, None, partial(self.expression, form, scope)))
        return found

    def complete(self, pending: Pending) -> Step:
        """The second pass, over one of them."""
        variable = pending.variable
        if variable is None:
            return None, pending.expand()
        used_before = variable.referenced
        value = pending.expand()
        variable.values.append(value)
        if variable.is_global:
            return None, Assign(pending.span, variable, value)
        variable.early = used_before or (variable.referenced and not isinstance(value, Lambda))
        return variable, value

    def body(self, forms: Sequence[Form], scope: Scope, span: Span) -> Node:
        steps = [self.complete(pending) for pending in self.declare(forms, Scope(scope))]
        ends_with_value = steps and steps[-1][0] is None
        result = steps.pop()[1] if ends_with_value else Constant(span, Special.UNSPECIFIED)
        return Block(span, steps, result) if steps else result


def _out_of_place(word: Form, binding: SpecialForm) -> ScriptError:
    return ScriptError(word.span, f"`{word}` is out of place", f"it belongs {binding.belongs}")
