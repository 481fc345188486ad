"""`campaign run`, `report` and `diff`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wringerx.campaign.diff import compare
from wringerx.campaign.file import read_campaign
from wringerx.campaign.runner import Interrupted, Runner
from wringerx.campaign.store import Store
from wringerx.campaign.summary import Summary
from wringerx.errors import INCONCLUSIVE
from wringerx.jobs.answer import Answer, answer_of
from wringerx.jobs.caller import Caller, take_path
from wringerx.outputfiles import check_output
from wringerx.report.campaign.diff import diff_document, diff_lines, diff_suite
from wringerx.report.campaign.document import campaign_document, untried_document
from wringerx.report.campaign.junit import campaign_suite
from wringerx.report.campaign.progress import progress_line
from wringerx.report.campaign.terminal import summary_lines
from wringerx.report.campaign.verdict import verdict
from wringerx.session.outcome import Outcome
from wringerx.session.settings import Flags


@dataclass(frozen=True)
class _Pages:
    html: Path | None
    csv: Path | None

    def check(self, others: Sequence[Path | None]) -> None:
        check_output("--html", self.html, others)
        check_output("--csv", self.csv, [*others, self.html])

    def write(self, summary: Summary, db: Path) -> None:
        if self.html:
            from wringerx.report.campaign.page import write_html

            write_html(self.html, summary, str(db))
        if self.csv:
            from wringerx.report.campaign.table import write_csv

            write_csv(self.csv, summary, str(db))


def run(caller: Caller, path: Path, flags: Flags) -> Answer:
    campaign = read_campaign(path)
    scripts = (*campaign.scripts, *flags.pop("scripts", ()))
    campaign = replace(campaign, scripts=scripts, typed=caller.typed)
    db, restart = take_path(flags, "db") or campaign.db, flags.pop("restart", False)
    pages = _Pages(
        take_path(flags, "html") or campaign.html, take_path(flags, "csv") or campaign.csv
    )
    scheduler, given = flags.pop("scheduler", None), campaign.flags | flags
    caller.choose_reports(given.get("json", False), take_path(given, "junit"), [db])
    runner = Runner(campaign, flags, caller.progress(progress_line))
    settings = runner.settings
    caller.choose_reports(settings.json, settings.junit, [db])
    hunted = (script for hunt in campaign.hunts for script in hunt.scripts or ())
    pages.check(
        [campaign.path, db, *scripts, *hunted, *settings.files, *map(Path, runner.inputs.files)]
    )
    try:
        with caller.working(runner.interrupt):
            result = runner.run(db, restart, scheduler)
    except Interrupted as interruption:
        if os.path.exists(db):
            again = (
                "run it again without --restart" if restart else "the same command goes on with it"
            )
            interruption.add_note(f"what was settled is in {db}\nhint: {again}")
        raise
    if isinstance(result, Outcome):
        result.warnings += (f"{page} is not written" for page in (pages.html, pages.csv) if page)
        return answer_of(result, settings, document=lambda: untried_document(result))
    pages.write(result, db)
    return _answer(result, db, settings.allow_inconclusive)


def report(caller: Caller, db: Path, flags: Flags) -> Answer:
    pages = _Pages(take_path(flags, "html"), take_path(flags, "csv"))
    pages.check([db, take_path(flags, "junit")])
    summary = _summary(db)
    pages.write(summary, db)
    return replace(_answer(summary, db, "allow_inconclusive" in flags), exit_code=0)


def diff(old: Path, new: Path) -> Answer:
    difference = compare(_summary(old), _summary(new))
    return Answer(
        int(bool(difference.worse)),
        diff_lines(difference),
        lambda: diff_document(difference),
        lambda: [diff_suite(difference, new.name)],
    )


def _summary(db: Path) -> Summary:
    with Store(db) as store:
        return store.summary()


def _answer(summary: Summary, db: Path, allow_inconclusive: bool) -> Answer:
    codes = {"failed": 1, "inconclusive": 0 if allow_inconclusive else INCONCLUSIVE}
    return Answer(
        codes.get(verdict(summary).word, 0),
        summary_lines(summary, str(db)),
        lambda: campaign_document(summary) | {"db": str(db)},
        lambda: [campaign_suite(summary, str(db), allow_inconclusive)],
    )
