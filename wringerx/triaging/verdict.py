"""Weighs the signs in a log. It sees nothing but logs and the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wringerx.triaging.baseline import Baseline
from wringerx.triaging.call_criteria import DEFAULT_ALPHA, CallCriteria
from wringerx.triaging.ending_criteria import chip_signs, ending_signs
from wringerx.triaging.log import Log
from wringerx.triaging.repetition import FAILURES, has_come_back, parting_of
from wringerx.triaging.signs import Cause, Sign, Unit
from wringerx.triaging.timeline import visits_of


@dataclass(frozen=True)
class Verdict:
    """`cause` is None for a run that has not failed. The signs are in the order of time."""

    cause: Cause | Literal["undecided"] | None
    reason: str
    signs: Sequence[Sign] = ()
    unit: Unit | None = None
    is_firm: bool = False  # as against a presumption
    repeats: int = 0
    came_back: int = 0


def signs_in(log: Log, baseline: Baseline, alpha: float = DEFAULT_ALPHA) -> list[Sign]:
    visits, criteria = visits_of(log), CallCriteria(log, baseline, alpha)
    signs = [sign for visit in visits for sign in criteria.signs(visit)]
    signs += [*ending_signs(log, baseline, visits), *chip_signs(log, baseline)]
    return sorted(signs, key=lambda sign: sign.moment)


def judge(
    log: Log,
    baseline: Baseline,
    repeats: Sequence[Log] = (),
    has_failed: bool = False,
    alpha: float = DEFAULT_ALPHA,
) -> Verdict:
    """`has_failed` is the user's word for a failure that the log's ending does not show."""
    signs = signs_in(log, baseline, alpha)
    has_failed |= log.ending.kind in FAILURES
    came_back = sum(has_come_back(log, again) for again in repeats) if has_failed else 0
    later = (sign for again in repeats for sign in chip_signs(again, baseline))
    if proof := next((sign for sign in (*signs, *later) if sign.is_proof), None):
        signs += [proof] * (proof not in signs)
        verdict = Verdict("hardware", proof.text, unit=proof.unit, is_firm=True)
    elif not has_failed:
        verdict = Verdict(None, "the run has not failed")
    elif repeats and came_back == len(repeats):
        verdict = _recurring(log, signs)
    elif passed := [
        a for a in repeats if a.ending.kind not in FAILURES and not has_come_back(log, a)
    ]:
        verdict = _fleeting(log, passed, signs, came_back)
    else:
        verdict = _by_first_sign(signs)
    return replace(verdict, signs=signs, repeats=len(repeats), came_back=came_back)


def _by_first_sign(signs: Sequence[Sign]) -> Verdict:
    """What follows the first may be no more than its effect."""
    first = next((sign for sign in signs if sign.cause), None)
    if signs and first is None:
        return Verdict("undecided", "the signs could be either the software's or the hardware's")
    if first is None or first.cause is None:
        return Verdict("undecided", "nothing in the log sets this run apart from the healthy ones")
    return Verdict(first.cause, f"the first sign is that {first.text}", unit=first.unit)


def _recurring(log: Log, signs: Sequence[Sign]) -> Verdict:
    if changed := next((sign for sign in signs if sign.criterion == "changed-image"), None):
        return Verdict("software", f"it came back each time, and {changed.text}")
    if log.tests.registers is None or log.tests.ram is None:
        untested = "the chip's registers" + " and RAM" * (log.tests.ram is None)
        reason = f"it came back each time; so would a stuck bit in {untested}, which are untested"
        return Verdict("software", reason)
    reason = (
        "it came back each time, and the chip's code, registers and RAM are sound; peripherals "
        "are not tested"
    )
    return Verdict("software", reason, is_firm=True)


def _fleeting(log: Log, passed: Sequence[Log], signs: Sequence[Sign], came_back: int) -> Verdict:
    """A run with the same inputs has passed. That clears the software only if timed alike."""
    parting = max((parting_of(log, again) for again in passed), key=lambda one: one.moment)
    if _last_boot(log) > max(map(_last_boot, passed)):
        reason = "it did not come back, but nor did its reboot, which may be a power failure's"
        return Verdict("undecided", f"{reason}: `wringerx hunt` shows if one can break it")
    if not parting.by_world and not came_back and log.ending.cycle is not None:
        reason = (
            "it did not come back, and until the two runs parted, they had the same I/O and "
            "interrupts at the same cycles"
        )
        # As in the paper, a fault that leaves the timing alone is taken for one in data.
        return Verdict(
            "hardware",
            reason,
            unit="execute" if parting.is_slower_or_faster else "memory",
            is_firm=not log.unlogged_handlers,
        )
    start = "it did not come back" + " each time" * bool(came_back)
    # What the run that passed has too is not the cause. A call's signs come just before its end.
    first = next(
        (sign for sign in signs if sign.cause and sign.moment >= parting.moment - 0.25), None
    )
    if first and first.is_timing:
        return Verdict("software", f"{start}, but it may depend on timing: {first.text}")
    if came_back:
        return replace(_by_first_sign(signs), is_firm=False)
    reason = f"{start}, and nothing points to timing; but the two runs may have had other I/O"
    return Verdict(
        "hardware", reason, unit=(first and first.unit) or ("execute" if first else "memory")
    )


def _last_boot(log: Log) -> int:
    return log.calls[-1].boot if log.calls else 1
