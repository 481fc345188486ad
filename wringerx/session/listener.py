"""Gathers what a probe reports into an outcome, with the names of its scripts."""

from collections.abc import Callable, Container
from dataclasses import replace
from itertools import dropwhile

from wringerx.errors import InputError
from wringerx.lang.compiler import Program
from wringerx.lang.module import DoubtSite, ReportSite
from wringerx.lang.source import ScriptError, Source
from wringerx.lang.tree import Primitive
from wringerx.lang.values import Value, display, is_whole, to_json, write
from wringerx.native import lib
from wringerx.probe import RefusedError
from wringerx.probe.events import Event, Fault, Problem, Repeats, Report, Stopped, decoding, misfit
from wringerx.session import endings
from wringerx.session.accepted import bad_value_id, violation_id
from wringerx.session.evidence import Describer
from wringerx.session.faults import moment_of
from wringerx.session.node import Node
from wringerx.session.outcome import Outcome, Shown, Violation
from wringerx.session.problems import script_error
from wringerx.session.settings import Settings
from wringerx.varint import VarintReader

MAX_OUTPUT_BYTES = 4 << 20  # as the probe sends them: about a million numbers
_FEWEST_VALUES = {lib.WX_REPORT_WARNING: 1, lib.WX_REPORT_VIOLATION: 1, lib.WX_REPORT_BAD_VALUE: 2}


class Listener:
    """`programs` has those that are loaded, by slot."""

    def __init__(
        self,
        node: Node,
        program: Program,
        settings: Settings,
        outcome: Outcome,
        accepted: Container[str],
        log: Callable[[str], None],
    ) -> None:
        self.node, self.programs, self._settings = node, {0: program}, settings
        self.outcome, self._accepted, self._log = outcome, accepted, log
        self._violations: dict[str, Violation] = {}
        self._unexamined: list[Report] = []  # until the device has stopped
        self._output_bytes = 0
        self._drops: list[str] = []
        self.deadline: float | None = None  # for a real device, by `time.monotonic`
        # The logs of these scripts are not shown. Each goes to a function.
        self.diverted_logs: dict[Source, Callable[[Report], None]] = {}
        self._last_outputs: list[tuple[Primitive, list[Value]]] = []
        self._last_output_at = (0, 0, 0)

    def load(self, slot: int, program: Program, image: bytes) -> None:
        """What its top level reports is left among the probe's events."""
        probe = self.node.probe
        self.programs[slot] = program
        try:
            probe.load(slot, image)
        except RefusedError as error:
            try:
                while probe.events:
                    self.hear(probe.events.popleft())
            finally:
                probe.events.clear()
                self.examine_violations()
                del self.programs[slot]
            if error.refusal != lib.WX_REFUSAL_NO_ROOM:
                raise
            message = (
                f"the probe's arena of {probe.arena_size:,} bytes is exhausted by loading the "
                "scripts"
            )
            hint = "watch smaller places, or raise --arena"
            raise self._with_apt_hint(InputError(message, hint)) from None

    def _with_apt_hint(self, error: InputError) -> InputError:
        if error.hint and self.node.probe.is_arena_fixed:
            other_way = "use a GDB server, with which scripts run on the host"
            error.hint = error.hint.replace("raise --arena", other_way)
        return error

    def until_stop(self, limit: int, hangs: int) -> Stopped:
        self.node.probe.run(limit, hangs, goes_on=True)
        while not isinstance(event := self.node.probe.next_event(self.deadline), Stopped):
            self.hear(event)
        self.examine_violations()
        return event

    def hear(self, event: Event) -> None:
        if isinstance(event, Problem):
            with decoding():
                error = script_error(event, self.programs, self._settings.handler_steps)
            raise self._with_apt_hint(error)
        if not isinstance(event, Report):
            raise misfit()
        if event.kind >= lib.WX_REPORT_VIOLATION:
            self._unexamined.append(event)
        elif event.kind == lib.WX_REPORT_OUTPUT:
            self._keep_output(event)
        elif event.kind == lib.WX_REPORT_WARNING:
            self._warn(f"{self._origin(event).span}: {display(self.values_of(event)[0])}")
        elif self.is_doubt(event):
            text, stands = self.values_of(event)
            doubt, unsettled = (event.slot, display(text)), self.outcome.unsettled
            self.outcome.unsettled = [one for one in unsettled if one != doubt] + [doubt] * bool(
                stands
            )
        elif divert := self.diverted_logs.get(self._origin(event).span.source):
            divert(event)
        else:
            line = " ".join(one.text for one in self.logged(event))
            cycle = f", cycle {event.cycle}" * self.node.counts_cycles
            self._log(f"[boot {event.boot}{cycle}] {line}")

    def examine_violations(self) -> None:
        """Those that it has heard of. The device must still stand where they stopped it."""
        self._note_drops()
        while self._unexamined:  # One stays there if the link is lost meanwhile.
            self._examine(self._unexamined[0])
            del self._unexamined[0]

    def _note_drops(self) -> None:
        events, violations = self.node.probe.take_drops()
        if events:
            self._drops.append(
                f"while the host was away the probe ran out of room, and dropped {events:,} of "
                "its events" + f"; violations among them: {violations:,}" * bool(violations)
            )
            self.outcome.doubts.append(self._drops[-1])

    def take_findings(self) -> tuple[list[Violation], list[Value], list[str]]:
        """The violations, outputs and warnings so far. If they come again, they are new."""
        outcome = self.outcome
        found = outcome.violations, outcome.outputs, outcome.warnings + self._drops
        outcome.violations, outcome.outputs, outcome.warnings = [], [], []
        self._violations, self._output_bytes, self._drops = {}, 0, []
        return found

    def values_of(self, event: Report | Repeats) -> list[Value]:
        reader, values = VarintReader(event.tail), []
        with decoding():
            while not reader.at_end:
                values.append(self.programs[event.slot].module.texts.read(reader))
        if len(values) < _FEWEST_VALUES.get(getattr(event, "kind", lib.WX_REPORT_WARNING), 0):
            raise misfit()
        return values

    def is_doubt(self, report: Report) -> bool:
        return isinstance(self._origin(report).note, DoubtSite)

    def logged(self, report: Report) -> list[Shown]:
        return self._describe(report, self.values_of(report), traced=False)

    def die(self, stop: Stopped, fatality: endings.Fatality) -> None:
        name, frames = fatality.name, self.node.backtrace(fatality.pc)
        if not self.node.is_simulated:  # It has gone on into its fault handler.
            frames = list(dropwhile(lambda frame: frame.pc != fatality.pc, frames)) or frames
        # Not the innermost of inlined functions, which would change with the optimiser's mood.
        function = self.node.firmware.function_at(fatality.pc)
        id = violation_id(f"{name} in {function.name}") if function else name
        self._add(
            Violation(id, name, stop.boots, stop.cycles, frames, [], [], None, fatality.explanation)
        )
        self.outcome.stop = "violation"
        if id in self._accepted:
            self._blind_spot(f"the run ended early, at the accepted `{id}`")

    def _warn(self, text: str) -> None:
        if text not in self.outcome.warnings:
            self.outcome.warnings.append(text)

    def _blind_spot(self, text: str) -> None:
        self.outcome.has_blind_spot = True
        self._warn(text)

    def _origin(self, event: Report | Repeats) -> Primitive:
        with decoding():
            origin = self.programs[event.slot].bytecode.origin(event.offset)
        return origin if isinstance(origin, Primitive) else Primitive(origin.span, "", None)

    def _describe(self, report: Report, values: list[Value], traced: bool) -> list[Shown]:
        note, layouts = self._origin(report).note, self.programs[report.slot].module.layouts
        evidence = note.evidence if isinstance(note, ReportSite) else ()
        return Describer(self.node, layouts, traced).describe(evidence, values)

    def _keep_output(self, report: Report) -> None:
        origin = self._origin(report)
        self._output_bytes += len(report.tail)
        if self._output_bytes > MAX_OUTPUT_BYTES:
            message = (
                "the outputs are more than the limit of 4 MiB, after "
                f"{len(self.outcome.outputs):,} values"
            )
            raise ScriptError(origin.span, message, "show values with `log`, which keeps none")
        values = self.values_of(report)
        if not all(map(is_whole, values)):
            self._blind_spot(f"{origin.span}: an output is circular or too large, and is cut short")
        self.outcome.outputs += values
        if self._last_output_at != (at := (report.boot, report.cycle, report.pc)):
            self._last_output_at, self._last_outputs = at, []
        self._last_outputs.append((origin, values))

    def _identify(self, event: Report | Repeats, name: Value) -> tuple[str, str]:
        if name is False:
            return bad_value_id(self._origin(event)), "bad-value"
        return violation_id(display(name)), display(name)

    def _examine(self, report: Report) -> None:
        first, *values = self.values_of(report)
        id, name = self._identify(report, first)
        if known := self._violations.get(id):
            known.count += 1
            return
        origin, explanation = self._origin(report), None
        if report.kind == lib.WX_REPORT_BAD_VALUE:
            shown, explanation = _bad_value(origin, values[0])
        else:
            shown = self._describe(report, values, traced=True) if values else []
        frames = self.node.backtrace(report.pc) if report.boot else []
        violation = Violation(
            id, name, report.boot, report.cycle, frames, shown, [], origin.span, explanation
        )
        self._add(violation)
        if violation.accepted and report.kind == lib.WX_REPORT_BAD_VALUE:
            self._blind_spot(
                f"{origin.span}: a `bad-value` ends its handler, so the rest did not run"
            )
        if self.node.probe.has_passed(report):  # Asked last: the link may break at any time.
            self._forget_later_state(violation, report)

    def _forget_later_state(self, violation: Violation, report: Report) -> None:
        violation.frames = self.node.firmware.calls_at(report.pc) if report.boot else []
        violation.values = [replace(one, last_write=None) for one in violation.values]
        violation.faults = [
            one for one in violation.faults if (one.boot, one.cycle) < (report.boot, report.cycle)
        ]
        self._warn(
            f"the device ran on from `{violation.name}` while the host was away, so its callers "
            "are not known"
        )

    def count_repeats(self, repeats: Repeats) -> None:
        id, _ = self._identify(repeats, self.values_of(repeats)[0])
        origin = self._origin(repeats)
        kind = origin.arguments[0] if origin.name == "%report" and origin.arguments else None
        if id in self._violations and getattr(kind, "value", None) != lib.WX_REPORT_WARNING:
            self._violations[id].count += repeats.count

    def _add(self, violation: Violation) -> None:
        tally = [] if self.node.is_lost else self.node.probe.tally(only_faults=True)
        faults = (event for event in tally if isinstance(event, Fault))
        with decoding():
            violation.faults = [moment_of(self.node, fault) for fault in faults]
        violation.is_cycle_exact = self.node.counts_cycles
        violation.accepted = violation.id in self._accepted
        self._violations[violation.id] = violation
        self.outcome.violations.append(violation)


def _bad_value(origin: Primitive, value: Value) -> tuple[list[Shown], str]:
    if origin.name == "%index":
        index = Shown("index", write(value), to_json(value))
        return [index], f"the index in `{origin.note}` is out of bounds"
    text = f"{value:#06x}" if isinstance(value, int) else write(value)
    fault = "is null" if value == 0 else "leads outside memory"
    return [Shown("pointer", text, to_json(value))], f"the pointer in `{origin.note}` {fault}"
