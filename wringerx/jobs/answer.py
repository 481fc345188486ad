"""What a job gives back, in each of its forms."""

from collections.abc import Callable, Iterable

from wringerx.records import dataclass
from wringerx.report.documents import Document, run_document
from wringerx.report.junit import Suite, outcome_suite
from wringerx.report.terminal import run_lines
from wringerx.session.outcome import Outcome
from wringerx.session.settings import Settings


@dataclass(frozen=True)
class Answer:
    """Only the forms that are asked for are made, so `lines` may be a generator."""

    exit_code: int
    lines: Iterable[str]
    document: Callable[[], Document]
    suites: Callable[[], list[Suite]] = list


def answer_of(
    outcome: Outcome,
    settings: Settings,
    lines: Iterable[str] | None = None,
    document: Callable[[], Document] | None = None,
) -> Answer:
    """The outcome is the verdict. By default it is the report too."""
    return Answer(
        outcome.exit_code(settings.allow_inconclusive),
        run_lines(outcome) if lines is None else lines,
        document or (lambda: run_document(outcome)),
        lambda: [outcome_suite(outcome, settings.allow_inconclusive)],
    )
