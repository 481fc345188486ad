"""Runs one fault of a campaign as `load` would, to show what it does."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wringerx.chips.chip import Chip
from wringerx.errors import TargetError
from wringerx.lang.compiler import Program
from wringerx.lang.source import ScriptError
from wringerx.lang.values import to_json, write
from wringerx.native import lib
from wringerx.probe.events import Fault, Stopped
from wringerx.session.accepted import accepted_words, reported_id
from wringerx.session.faults import moment_of
from wringerx.session.outcome import Outcome, Shown, Violation
from wringerx.session.results import result_differences
from wringerx.session.run import Run
from wringerx.session.session import Session

_OFFSET_BITS = 28
_SCRIPT_ERROR = "script-error"


def detector_id(program: Program, detector: int) -> str:
    word, offset = divmod(detector, 1 << _OFFSET_BITS)
    return reported_id(program, word, offset) if word else _SCRIPT_ERROR


def detector_code(program: Program, violation: Violation) -> int:
    """One for which `detector_id` gives the violation's id."""
    for kind, word in accepted_words(program, [violation.id]):
        is_named = kind == lib.WX_REPORT_VIOLATION
        return word << _OFFSET_BITS if is_named else int(lib.WX_FALSE) << _OFFSET_BITS | word
    return 0


def as_fault(strike: Any) -> Fault:
    """From a `wx_strike`."""
    return Fault(
        strike.kind, strike.address, strike.size, strike.mask, strike.value, strike.boot,
        strike.cycle, strike.announced, instants=strike.instants,
    )  # fmt: skip


def io_difference(chip: Chip, campaign: Any) -> list[Shown]:
    """Of the run that the `wx_campaign` has just made."""
    found, expected = (lib.wx_campaign_other_io(campaign, of_golden) for of_golden in (False, True))
    if not (found or expected):
        return []
    texts = [_io_text(chip, event) if event else None for event in (found, expected)]
    text = f"{texts[0] or 'nothing'}, expected {texts[1] or 'nothing'}"
    return [Shown("first other I/O", text, {"expected": texts[1], "found": texts[0]})]


def _io_text(chip: Chip, event: Any) -> str:
    address = event.channel - lib.WX_SIM_MAX_PERIPHERALS
    name = chip.peripherals[event.channel].name if address < 0 else chip.register_name(address)
    return f"{event.value:#04x} on {name or hex(address)} at {event.nanoseconds / 1e6:.3f} ms"


def replay_strike(
    session: Session,
    golden: Outcome,
    strike: Any,
    then_fail: bool,
    limit: int,
    verdict: str,
    other_io: list[Shown],
    log: Callable[[str], None],
) -> Outcome:
    """`strike` is a `wx_strike`, and `verdict` the outcome that the engine has found for it."""
    run = session.start(None, log, max_cycles=limit, keep_going=False)
    run.hangs = lib.WX_HANGS_REPORTED
    fault = as_fault(strike)
    run.node.probe.schedule(fault)
    if then_fail:
        run.node.probe.schedule(replace(fault, kind=lib.WX_FAULT_POWER_FAIL, mask=0))
    outcome = run.outcome
    try:
        run.to_end()
    except ScriptError as error:
        add_script_error(run, error)
    except TargetError as error:
        add_violation(run, "crash", error.message, [])
    outcome.serial, _ = run.node.simulator.serial_output()
    outcome.doubts.clear()
    is_shown = any(one.name == verdict for one in outcome.violations)
    if verdict == "hang" and not is_shown:
        cause = (
            f"it has not finished after {limit:,} cycles"
            if outcome.stop != "finished"
            else "its pins and serial lines have fallen silent, or it has stopped for good"
        )
        add_violation(run, verdict, cause, other_io)
    elif verdict == "wrong-result":
        values = output_differences(outcome, golden)
        what = (
            "its outputs differ from those"
            if values
            else "what its pins and serial lines do differs from that"
        )
        add_violation(run, verdict, f"{what} of the run with no fault", values or other_io)
    return outcome


def add_script_error(run: Run, error: ScriptError) -> None:
    while not isinstance(stop := run.node.probe.next_event(), Stopped):
        continue
    outcome = run.outcome
    outcome.instructions, outcome.cycles, outcome.boots = stop.instructions, stop.cycles, stop.boots
    add_violation(run, _SCRIPT_ERROR, error.reason, []).span = error.span


def output_differences(outcome: Outcome, golden: Outcome) -> list[Shown]:
    if (
        last := result_differences(outcome.result, golden.result)
    ) or outcome.boots + golden.boots > 2:
        return last
    found, expected = (
        [
            Shown(f"output #{n}", write(value), to_json(value))
            for n, value in enumerate(one.outputs, start=1)
        ]
        for one in (outcome, golden)
    )
    return result_differences(found, expected)


def add_violation(run: Run, name: str, explanation: str, values: list[Shown]) -> Violation:
    node, outcome = run.node, run.outcome
    frames = node.backtrace(node.probe.registers()[node.code.isa.pc])
    faults = [moment_of(node, event) for event in node.probe.tally() if isinstance(event, Fault)]
    outcome.stop = "violation" if outcome.stop == "limit" else outcome.stop
    outcome.violations.append(
        Violation(
            name, name, outcome.boots, outcome.cycles, frames, values, faults, None, explanation
        )
    )
    outcome.violations[-1].is_cycle_exact = node.counts_cycles
    return outcome.violations[-1]
