"""What a hunt's verdict rests on, and what it leaves open, in words."""

import re
from collections.abc import Iterator

from wringerx.lang.module import UNTIL_RANK, Signal
from wringerx.native import lib
from wringerx.search.result import Hunt
from wringerx.session.holding import meaning_of_failure
from wringerx.session.results import FOR_SMALLER_OUTPUTS, TOO_LARGE_TO_COMPARE, has_whole_result
from wringerx.session.session import Session
from wringerx.spelling import phrase

_MOST_READS = 5
_COUNTED_END = re.compile(r"\(nth\s")
_EARLY_OUTPUTS = (
    "outputs that are made before `finish` are not compared, since a failure repeats them"
)


def _signals_of_until(session: Session) -> list[Signal]:
    module = session.program.module
    rules = (rule for rule in module.rules if rule.rank == UNTIL_RANK)
    return [module.signals[number] for rule in rules for number in rule.signals]


def ends_by_time(session: Session) -> bool:
    """Then a stuck device comes to the end too."""
    return any(signal.kind == lib.WX_SOURCE_TIMER for signal in _signals_of_until(session))


def _ends_by_lasting_access(session: Session) -> bool:
    return any(
        signal.reach.start < start + size and start < signal.reach.stop
        for signal in _signals_of_until(session)
        if signal.kind >= lib.WX_SOURCE_READ
        for start, size in session.code.chip.nv
    )


def doubts(session: Session, hunt: Hunt, timeout: float) -> Iterator[str]:
    """Why it proves nothing that it found nothing."""
    if hunt.outcome.outputs and not hunt.outcome.result:
        yield f"{_EARLY_OUTPUTS}; keep the values, and give them in (on finish (output ...))"
    if not has_whole_result(hunt.outcome):
        yield f"{TOO_LARGE_TO_COMPARE}; {FOR_SMALLER_OUTPUTS}"
    if hunt.bound == "timeout":
        yield f"the search timed out after {timeout:g} s (--timeout)"
        if session.hold is not None and not hunt.covered:
            yield (
                f"it runs a fade from each of the {hunt.outcome.cycles:,} cycles: choose an "
                "earlier `until`, set the supply's `hold` just above the warning, or sample the "
                "cycles in a campaign of power failures by time"
            )
    elif hunt.bound == "memory":
        yield "the search ran out of memory (--memory)"
    elif hunt.bound == "interrupt":
        yield "the search was interrupted"


def warnings(session: Session, hunt: Hunt) -> Iterator[str]:
    outcome = hunt.outcome
    if ends_by_time(session):
        yield (
            f"a stuck device reaches `{session.settings.until}` too, so only a check such as "
            "`makes-progress` can show a hang"
        )
    is_wrong = any(finding.violation.id == "wrong-result" for finding in hunt.findings)
    if is_wrong and _COUNTED_END.search(str(session.settings.until)):
        yield (
            f"`{session.settings.until}` counts across boots, so code that a failure repeats can "
            "end the run early, with a wrong result; end it by the firmware's own state, with "
            "`given`"
        )
    if len(outcome.outputs) > len(outcome.result) and (outcome.result or outcome.failures):
        yield _EARLY_OUTPUTS
    for id in dict.fromkeys(finding.violation.id for finding in hunt.accepted_endings):
        yield f"no more failures were tried in runs that end in the accepted `{id}`"
    if count := sum(bool(f.strikes) and not f.is_explained for f in hunt.findings):
        yield f"there was no time to explain {count:,} of the findings; `replay` shows each"
    if hunt.open_by:
        names = phrase(hunt.open_by)
        yield f"{names} may keep the search open, with a new value after each failure"
    for read in hunt.unwritten_reads[:_MOST_READS]:
        frame = read.frame
        where = f"{frame.file}:{frame.line}" if frame.line else f"{frame.pc:#x}"
        yield (
            f"`{frame.function or '?'}` ({where}) reads `{read.variable}`, which nothing has "
            "written since the power came"
        )
    if len(hunt.unwritten_reads) > _MOST_READS:
        yield f"{len(hunt.unwritten_reads) - _MOST_READS} more instructions read such RAM"


def assumptions(session: Session, hunt: Hunt) -> Iterator[str]:
    outcome, program = hunt.outcome, session.program
    oracle = [
        "a crash",
        *["a hang"] * (not ends_by_time(session)),
        *["a wrong result"] * bool(outcome.result),
        *["a failed check"] * bool(outcome.checks),
    ]
    yield (
        f"a bug shows as {phrase(oracle, 'or')}"
        + "; no result is compared, for want of (on finish (output ...))" * (not outcome.result)
    )
    has_inputs = (
        session.settings.uart_in or program.uses_of("%input!") or program.uses_of("%answer!")
    )
    yield (
        "the only inputs are those that the scripts and --uart-in give"
        if has_inputs
        else "nothing comes from outside the chip"
    )
    garbage = f"RAM and registers come up with the garbage of seed {outcome.seed}"
    yield garbage + (
        ", and some of that RAM is read"
        if hunt.unwritten_reads
        else "; no run reads that RAM before it writes it"
        + ", unless its harvest has stopped" * (session.hold is not None)
    )
    if _ends_by_lasting_access(session):
        yield (
            "the run is over once `until` fires, so no failure comes after that access to "
            "non-volatile memory; a later `until` tries what it leaves"
        )
    if any(one.model == "avr-eeprom" for one in session.code.chip.peripherals):
        yield "an EEPROM byte whose write is cut short is left at 0xff; a chip may leave any value"
    if session.hold is None:
        yield "a word is stored whole or not at all"
        return
    assert session.settings.supply
    yield meaning_of_failure(session.settings.supply, session.code.chip)
    if hunt.first_point:
        yield (
            f"the first charge lasts for {hunt.first_point:,} of the steady run's "
            f"{outcome.cycles:,} cycles, so no warning comes in those"
        )
    yield "the harvest keeps it going; whether bursts of this capacitor alone do, `budget` tells"
    yield "the device draws the chip file's currents, and the power goes between two instructions"
    if hunt.has_forgotten_stack:
        yield "what calls that have returned leave on the stack does not change what a warning does"
