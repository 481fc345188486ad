"""JUnit XML. A run has a test case for each check, and one for itself."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from click import unstyle

from wringerx.network.outcome import NetworkOutcome, NodeViolation
from wringerx.network.wording import named
from wringerx.outputfiles import write_file
from wringerx.report.terminal import printable, violation_details
from wringerx.session.accepted import violation_id
from wringerx.session.outcome import Outcome

_WHOLE_RUN = "the run is conclusive"

Case = tuple[str, str | None, str, str]  # its name; `failure`, `error` or `skipped`; why; details


class Suite(NamedTuple):
    name: str
    cases: list[Case]
    notes: str = ""


def doubted(allow_inconclusive: bool) -> str:
    """The kind of a case that is inconclusive."""
    return "skipped" if allow_inconclusive else "error"


def claim_suite(
    name: str, claim: str, kind: str | None = None, message: str = "", lines: Iterable[str] = ()
) -> Suite:
    """For a command that has no checks."""
    report = unstyle("\n".join(lines))
    return Suite(name, [(claim, kind, message, report)], "" if kind else report)


def _violation_cases(outcome: Outcome) -> list[Case]:
    cases: list[Case] = []
    for violation in outcome.violations:
        kind, message = (
            ("skipped", "accepted") if violation.accepted else ("failure", violation.name)
        )
        if isinstance(violation, NodeViolation):
            message += f" on {named(violation.nodes)}"
        cases.append((violation.id, kind, message, "\n".join(violation_details(violation))))
    return cases


def outcome_suite(outcome: Outcome, allow_inconclusive: bool) -> Suite:
    cases = _violation_cases(outcome)
    found = {violation.id for violation in outcome.violations}
    # A check has passed only if the run gave it its whole chance to fail.
    untried = "skipped" if outcome.stop == "violation" or outcome.doubts else None
    cases += (
        (id, untried, "the run was cut short or inconclusive", "")
        for id in map(violation_id, outcome.checks)
        if id not in found
    )
    kind = doubted(allow_inconclusive) if outcome.doubts else None
    cases.append((_WHOLE_RUN, kind, "inconclusive", "\n".join(outcome.doubts)))
    path = outcome.layout.path if isinstance(outcome, NetworkOutcome) else Path(outcome.firmware)
    return Suite(path.name, cases, "\n".join([f"seed {outcome.seed}", *outcome.warnings]))


def error_suite(message: str, so_far: Outcome | None) -> Suite:
    cases = _violation_cases(so_far) if so_far else []
    cases.append((_WHOLE_RUN, "error", message.partition("\n")[0], message))
    return Suite("wringerx", cases)


def _counts(cases: Sequence[Case]) -> dict[str, str]:
    kinds = [kind for _, kind, _, _ in cases]
    return {
        "tests": str(len(cases)),
        "failures": str(kinds.count("failure")),
        "errors": str(kinds.count("error")),
        "skipped": str(kinds.count("skipped")),
    }


def write_junit(path: Path, suites: Sequence[Suite]) -> None:
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root = Element("testsuites", _counts([case for suite in suites for case in suite.cases]))
    for name, cases, notes in suites:
        suite = SubElement(root, "testsuite", _counts(cases), name=printable(name))
        for title, kind, message, details in cases:
            case = SubElement(suite, "testcase", name=printable(title), classname=printable(name))
            if kind:
                SubElement(case, kind, message=printable(message)).text = printable(details)
        SubElement(suite, "system-out").text = printable(notes)
    indent(root)
    write_file(path, tostring(root, "utf-8", xml_declaration=True) + b"\n")
