"""`budget`."""

from collections.abc import Sequence
from pathlib import Path

from wringerx.energy.budget.finder import BudgetFinder, take_choices
from wringerx.jobs.answer import Answer, answer_of
from wringerx.jobs.caller import Caller
from wringerx.report.budget import budget_document, budget_lines
from wringerx.session.settings import Flags


def budget(caller: Caller, paths: Sequence[Path], flags: Flags) -> Answer:
    choices = take_choices(flags)
    scripts, settings = caller.read(paths, flags)
    finder = BudgetFinder(scripts, settings, choices)
    caller.hold(finder.session)
    found = finder.run()
    return answer_of(found.outcome, settings, budget_lines(found), lambda: budget_document(found))
