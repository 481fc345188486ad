"""What `wringerx triage` prints."""

from collections.abc import Iterator

from wringerx.report.documents import Document, success
from wringerx.report.junit import Suite, claim_suite, doubted
from wringerx.report.terminal import labelled, printable, warning_lines
from wringerx.spelling import counted, listing
from wringerx.triaging.job import Triaged
from wringerx.triaging.log import Log
from wringerx.triaging.verdict import Verdict

_MOST_SHOWN, _MOST_IN_JSON = 6, 1000


def triage_document(result: Triaged) -> Document:
    request, baseline, log, verdict = result.request, result.baseline, result.log, result.verdict
    source = log or baseline
    assert source
    signs = verdict.signs if verdict else ()
    return success(result.warnings, result.is_conclusive) | {
        "firmware": source.firmware.name,
        "chip": source.chip,
        "target": source.target,
        "baseline": baseline and str(request.learn or request.baseline),
        "runs": baseline and baseline.runs,
        "log": request.record and str(request.record),
        "calls": len(log.calls) if log else None,
        "ending": log and log.ending.kind,
        "checks": log and list(log.ending.checks),
        "verdict": verdict and verdict.cause,
        "unit": verdict and verdict.unit,
        "firm": verdict and verdict.is_firm,
        "reason": verdict and verdict.reason,
        "repeats": verdict and verdict.repeats,
        "came_back": verdict and verdict.came_back,
        "signs": len(signs),
        "evidence": [
            {
                "criterion": sign.criterion,
                "points_to": sign.cause,
                "unit": sign.unit,
                "proof": sign.is_proof,
                "call": sign.call,
                "text": sign.text,
            }
            for sign in signs[:_MOST_IN_JSON]
        ],
    }


def triage_suite(result: Triaged) -> Suite:
    source, verdict = result.log or result.baseline, result.verdict
    assert source
    kind, message = None, ""
    if not result.is_conclusive:
        kind, message = doubted(result.allows_inconclusive), "inconclusive"
    elif result.exit_code and result.log:
        kind, message = "failure", (verdict and verdict.cause) or _ending(result.log)
    claim = "the run is healthy" if result.log else "a baseline is learnt"
    return claim_suite(source.firmware.name, claim, kind, message, triage_lines(result))


def triage_lines(result: Triaged) -> Iterator[str]:
    request, baseline, log = result.request, result.baseline, result.log
    if log:
        calls = counted(len(log.calls), "call")
        yield printable(f"{log.firmware.name} on {log.chip}: {calls}, and then {_ending(log)}")
    elif baseline:
        calls = counted(sum(site.calls for site in baseline.sites.values()), "call")
        yield printable(
            f"{baseline.firmware.name} on {baseline.chip}: learnt {request.learn} from {calls} in "
            f"{counted(baseline.runs, 'healthy run')}"
        )
    if request.record:
        yield printable(f"the log is in {request.record}")
    yield from warning_lines(result.warnings)
    if result.verdict:
        yield from _verdict_lines(result.verdict)


def _ending(log: Log) -> str:
    where = log.place(log.ending.pc)
    return {
        "finished": "it finished",
        "check": f"it failed {listing(log.ending.checks)}",
        "crash": f"it crashed in {where}",
        "hang": f"it hung in {where}",
        "stopped": "it was stopped",
        "cut": "the log was cut short",
    }[log.ending.kind]


def _verdict_lines(verdict: Verdict) -> Iterator[str]:
    signs = verdict.signs
    shown = [sign for number, sign in enumerate(signs) if number < _MOST_SHOWN or sign.is_proof]
    shown = shown[: 2 * _MOST_SHOWN]
    for sign in shown:
        call = "" if sign.call is None else f"call {sign.call}: "
        yield printable(f"  {sign.criterion:17}{call}{sign.text}")
    if len(signs) > len(shown):
        yield f"  and {len(signs) - len(shown):,} more signs, which --json lists"
    if verdict.repeats and verdict.cause:
        runs = counted(verdict.repeats, "run")
        yield f"  {'repetition':17}it came back in {verdict.came_back} of {runs}"
    if verdict.cause is None:
        yield labelled("no failure", "the log shows none; if you saw one, add --failed", "green")
        return
    is_presumed = not verdict.is_firm and verdict.cause != "undecided"
    label = verdict.cause + f" ({verdict.unit})" * bool(verdict.unit) + ", presumably" * is_presumed
    yield labelled(label, verdict.reason, "red" if verdict.is_firm else "yellow")
    if not verdict.is_firm and not verdict.repeats:
        yield "hint: a run with the same inputs would say more: add --repeat 1, or that run's log"
