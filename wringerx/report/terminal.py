"""A run's outcome as text. Colours are dropped where the output is not a terminal."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from click import style

from wringerx.chips import Chip
from wringerx.firmware import Frame
from wringerx.lang.values import write
from wringerx.network.outcome import NetworkOutcome, NodeViolation
from wringerx.network.wording import seconds_text
from wringerx.report import in_band, network
from wringerx.session.outcome import Moment, Outcome, Shown, Violation
from wringerx.sim.energy import Energy
from wringerx.spelling import counted, phrase
from wringerx.supply import Supply
from wringerx.supply.units import show

_MOST_VALUES = 12
_MOST_OUTPUTS = 100
_MOST_VIOLATIONS = 20
_MOST_REMARKS = 30
_LONGEST_LINE = 1000
_FAR_UP = re.compile(r"^(\.\./){4,}")  # as from where a C library was built


def printable(text: str) -> str:
    """Names and strings come from users' files, and must not steer the terminal."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in text
    )


def one_line(text: str) -> str:
    """A name must not pass for a line or a column of the report."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def chip_line(chip: Chip) -> str:
    return f"{chip.name}, {nv_text(chip.nv)}"


def nv_text(nv: Sequence[tuple[int, int]]) -> str:
    regions = ", ".join(f"{start:#x}..{start + size - 1:#x}" for start, size in nv)
    return f"non-volatile at {regions}" if regions else "with no non-volatile memory"


def frame_text(frame: Frame) -> str:
    file = _FAR_UP.sub(".../", frame.file or "")
    line = f" at {file}:{frame.line}" if file and frame.line else ""
    return f"{frame.function or '?'}{line} ({frame.pc:#06x})"


def labelled(label: str, text: str, colour: str) -> str:
    return f"{style(label + ':', fg=colour, bold=True)} {printable(text)}"


def warning_lines(warnings: Iterable[str], label: str = "warning") -> Iterator[str]:
    texts = list(warnings)
    if more := texts[_MOST_REMARKS:]:
        texts[_MOST_REMARKS:] = [f"and {len(more):,} more, which --json lists"]
    return (labelled(label, text, "yellow") for text in texts)


def _when(moment: Moment | Violation) -> str:
    cycle = f", cycle {moment.cycle:,}" * moment.is_cycle_exact
    return f"in boot {moment.boot}{cycle}" if moment.boot else "before the first boot"


def _last_write(moment: Moment) -> str:
    if moment.frame:
        return f"last written by {frame_text(moment.frame)} {_when(moment)}"
    return (
        f"last changed by a fault or the script {_when(moment)}"
        if moment.boot
        else "not written since flashing"
    )


def shown_lines(
    label: str, values: Sequence[Shown], most: int, has_json: bool = True
) -> Iterator[str]:
    for index, shown in enumerate(values[:most]):
        yield f"{'' if index else label:8}{shown.name} = {shown.text}"
        if shown.last_write:
            yield f"{'':10}{_last_write(shown.last_write)}"
    if len(values) > most:
        yield f"{'':8}and {len(values) - most} more" + ", which --json lists" * has_json


def violation_details(
    violation: Violation, with_faults: bool = True, has_json: bool = True
) -> Iterator[str]:
    """`has_json` is whether the command takes that flag."""
    if violation.explanation:
        yield violation.explanation
    if violation.span:
        yield f"script  {violation.span}"
    if isinstance(violation, NodeViolation):
        yield network.node_line(violation)
    repeats = f", the first of {violation.count:,} times" if violation.count > 1 else ""
    yield f"when    {_when(violation)}{repeats}"
    for index, frame in enumerate(violation.frames):
        yield f"{'from' if index else 'in':8}{frame_text(frame)}"
    yield from shown_lines("values", violation.values, _MOST_VALUES, has_json)
    for index, fault in enumerate(violation.faults if with_faults else ()):
        where = f", before {frame_text(fault.frame)}" if fault.frame else ""
        yield f"{'' if index else 'after':8}{fault.what} {_when(fault)}{where}"
    if isinstance(violation, NodeViolation):
        yield from network.hop_lines(violation)
    yield f"id      {violation.id}"


def shell_word(path: str) -> str:
    if path.isprintable():
        return shlex.quote(f"./{path}" if path.startswith("-") else path)
    # The usual quotes would keep control characters raw, which no report may hold.
    try:
        data = os.fsencode(path)
    except UnicodeError:
        data = path.encode(errors="surrogatepass")
    plain = {byte for byte in range(0x20, 0x7F) if chr(byte) not in "\\'!"}
    word = "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data)
    return f"$'./{word}'" if path.startswith("-") else f"$'{word}'"


def replay_line(path: Path) -> str:
    return f"replay  wringerx replay {shell_word(str(path))}"


def _clipped(text: str) -> str:
    return text[:_LONGEST_LINE] + "... (--json has the rest)" * (len(text) > _LONGEST_LINE)


def _output_lines(outcome: Outcome, prefix: str = "") -> Iterator[str]:
    for port, data in outcome.serial.items():
        lines = (
            data.decode(errors="backslashreplace")
            .replace("\r\n", "\n")
            .removesuffix("\n")
            .split("\n")
        )
        if len(lines) > _MOST_OUTPUTS:
            earlier = len(lines) - _MOST_OUTPUTS
            yield f"{prefix}{port} sent {earlier:,} lines before these, which --json has"
        for line in lines[-_MOST_OUTPUTS:]:
            yield labelled(prefix + port, _clipped(line), "cyan")
    for value in outcome.outputs[:_MOST_OUTPUTS]:
        yield labelled(f"{prefix}output", _clipped(write(value)), "cyan")
    if len(outcome.outputs) > _MOST_OUTPUTS:
        yield f"and {len(outcome.outputs) - _MOST_OUTPUTS:,} more outputs, which --json lists"


def node_output_lines(outcome: NetworkOutcome) -> Iterator[str]:
    lines = [line for n in outcome.nodes for line in _output_lines(n.outcome, f"node {n.id} ")]
    yield from lines[: 2 * _MOST_OUTPUTS]
    if more := lines[2 * _MOST_OUTPUTS :]:
        yield f"and {len(more):,} more lines of output, which --json has"


def _opening_lines(outcome: Outcome) -> Iterator[str]:
    if isinstance(outcome, NetworkOutcome):
        yield printable(network.heading(outcome))
        yield from node_output_lines(outcome)
        return
    yield printable(f"{outcome.firmware} on {chip_line(outcome.chip)}; seed {outcome.seed}")
    if real := outcome.target:
        yield printable(f"through {real.name}; power failures by {real.power}")
    yield from _output_lines(outcome)


def _violation_lines(violations: list[Violation]) -> Iterator[str]:
    if len(violations) > _MOST_VIOLATIONS:  # Accepted ones must not crowd out the others.
        violations = sorted(violations, key=lambda one: one.accepted)
    for violation in violations[:_MOST_VIOLATIONS]:
        yield ""
        yield labelled(
            *(
                ("accepted", violation.name, "yellow")
                if violation.accepted
                else ("violation", violation.name, "red")
            )
        )
        yield from (f"  {printable(line)}" for line in violation_details(violation))
    if more := [one.id for one in violations[_MOST_VIOLATIONS:]]:
        yield ""
        yield printable(f"and {len(more):,} more, which --json has in full: {phrase(more)}")


def run_lines(outcome: Outcome) -> Iterator[str]:
    yield from _opening_lines(outcome)
    yield from _violation_lines(outcome.violations)
    if outcome.saved_as:
        yield f"  {printable(replay_line(outcome.saved_as))}"
    if outcome.violations:
        yield ""
    yield from warning_lines(outcome.warnings)
    yield from warning_lines(outcome.doubts, "inconclusive")
    if outcome.supply and outcome.energy:
        yield labelled("supply", supply_line(outcome.supply, outcome.energy, outcome.chip), "cyan")
    if isinstance(outcome, NetworkOutcome):
        yield from map(printable, in_band.lines(outcome.in_band) if outcome.in_band else ())
        yield network.traffic_text("packets", (node.packets for node in outcome.nodes))
        yield network.traffic_text("messages", (node.messages for node in outcome.nodes))
    yield run_summary(outcome)


def borrowed_currents(chip: Chip) -> str:
    """To follow a figure of energy, if it is not that of the chip by this name."""
    part = chip.currents.part if chip.currents else chip.name
    return f"; currents as of {part}" * (part.lower() != chip.name.lower())


def supply_line(supply: Supply, energy: Energy, chip: Chip) -> str:
    return (
        f"{supply} gave {show(energy.joules, 'J')} in {show(energy.seconds, 's')}, "
        f"{show(energy.powered_seconds, 's')} of that with power, and failed "
        f"{counted(energy.brownouts, 'time')}{borrowed_currents(chip)}"
    )


def run_summary(outcome: Outcome) -> str:
    failures, accepted = len(outcome.failures), len(outcome.violations) - len(outcome.failures)
    verdict = (
        counted(failures, "violation")
        if failures
        else "inconclusive"
        if outcome.doubts
        else "no violations"
    )
    colour = "red" if failures else "yellow" if outcome.doubts else "green"
    verb = "finished" if outcome.stop == "finished" else "stopped"
    totals = counted(outcome.boots, "boot")
    if not outcome.target or outcome.target.counts_cycles:
        totals = f"{counted(outcome.cycles, 'cycle')} and {totals}"
    if not outcome.target:
        totals = f"{counted(outcome.instructions, 'instruction')}, {totals}"
    if isinstance(outcome, NetworkOutcome):
        totals = (
            f"{seconds_text(outcome.ns)} on {counted(len(outcome.nodes), 'node')}, with {totals}"
        )
    aside = f" ({accepted} accepted)" if accepted else ""
    return f"{style(verdict, fg=colour, bold=True)}{aside}: {verb} after {totals}"
