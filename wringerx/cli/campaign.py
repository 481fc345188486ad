"""Campaigns at the terminal: running them, their reports, and replays from their stores."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wringerx.campaign.diff import compare
from wringerx.campaign.file import read_campaign
from wringerx.campaign.replaying import replay_finding, replay_row
from wringerx.campaign.runner import Interrupted, Runner
from wringerx.campaign.store import Store
from wringerx.campaign.summary import Summary
from wringerx.cli.console import INTERRUPTED, Console
from wringerx.cli.progress import ProgressDisplay, on_first_interrupt
from wringerx.errors import InputError
from wringerx.report.campaign.diff import diff_document, diff_lines
from wringerx.report.campaign.document import campaign_document, untried_document
from wringerx.report.campaign.progress import progress_line
from wringerx.report.campaign.terminal import summary_lines
from wringerx.report.campaign.verdict import verdict
from wringerx.report.documents import run_document
from wringerx.report.terminal import labelled, run_lines
from wringerx.session.outcome import Outcome
from wringerx.session.settings import from_flags
from wringerx.supply.numbers import whole_number


@dataclass(frozen=True)
class _Outputs:
    html: Path | None = None
    csv: Path | None = None
    junit: Path | None = None

    def refuse_to_overwrite(self, others: Iterable[Path | None]) -> None:
        _refuse_clashes(vars(self), others)

    def write(self, summary: Summary, db: str, allow_inconclusive: bool) -> None:
        if self.junit:
            from wringerx.report.campaign.junit import write_junit

            write_junit(self.junit, summary, db, allow_inconclusive)
        if self.html:
            from wringerx.report.campaign.page import write_html

            write_html(self.html, summary, db)
        if self.csv:
            from wringerx.report.campaign.table import write_csv

            write_csv(self.csv, summary, db)


def _refuse_clashes(outputs: dict[str, Path | None], others: Iterable[Path | None]) -> None:
    taken = {os.path.realpath(other): other for other in others if other}
    for flag, path in outputs.items():
        if path is None or path.is_char_device():
            continue
        if (real := os.path.realpath(path)) in taken:
            raise InputError(f"--{flag} would overwrite {taken[real]}", "choose another name")
        if flag != "db" and path.is_dir():
            raise InputError(f"--{flag}: {path} is a folder", "give the name of a file")
        taken[real] = path


def _path(text: str | None) -> Path | None:
    return Path(text) if text else None


def run_campaign(
    console: Console,
    file: Path,
    /,
    db: Path | None,
    restart: bool,
    scripts: Sequence[Path],
    scheduler: str | None,
    html: Path | None,
    csv: Path | None,
    **flags: Any,
) -> int:
    # Errors go to the JUnit file too, so it is checked against each input as that becomes known.
    named = [file, db, *scripts, _path(flags["elf"])]
    _Outputs(junit=_path(flags["junit"])).refuse_to_overwrite(named)
    console.junit = _path(flags["junit"])
    campaign = read_campaign(file)
    campaign = replace(campaign, scripts=(*campaign.scripts, *scripts))
    console.json |= bool(campaign.flags.get("json"))
    console.junit, db = None, db or campaign.db
    junit = _path(flags["junit"] or campaign.flags.get("junit"))
    named += [campaign.path, *campaign.scripts, _path(campaign.flags.get("elf"))]
    named += (script for hunt in campaign.hunts for script in hunt.scripts or ())
    _Outputs(junit=junit).refuse_to_overwrite([*named, db])
    console.junit = junit

    display = ProgressDisplay(progress_line)
    runner = Runner(campaign, flags, display.show)
    settings = runner.settings
    console.json, console.junit = settings.json, None
    outputs = _Outputs(html or campaign.html, csv or campaign.csv, settings.junit)
    outputs.refuse_to_overwrite(
        [*named, db, settings.elf, settings.accept, *map(Path, runner.inputs.files)]
    )
    console.junit = settings.junit
    try:
        with on_first_interrupt(runner.interrupt):
            result = runner.run(db, restart, scheduler)
    except Interrupted:
        display.clear()
        again = "run it again without --restart" if restart else "the same command goes on with it"
        kept = f"; what was settled is in {db}\nhint: {again}"
        console.fail("interrupted" + kept * os.path.exists(db))
        return INTERRUPTED
    finally:
        display.clear()
    if isinstance(result, Outcome):
        result.warnings += (
            f"{path} is not written" for path in (outputs.html, outputs.csv) if path
        )
        console.write_junit(result, settings.allow_inconclusive)
        console.show(lambda: untried_document(result), run_lines(result))
        return result.exit_code(settings.allow_inconclusive)
    _report(console, result, db, outputs, settings.allow_inconclusive)
    word = verdict(result).word
    if word == "inconclusive" and not settings.allow_inconclusive:
        return 4
    return 1 if word == "failed" else 0


def _report(
    console: Console, summary: Summary, db: Path, outputs: _Outputs, allow_inconclusive: bool
) -> None:
    outputs.write(summary, str(db), allow_inconclusive)
    console.show(
        lambda: campaign_document(summary) | {"db": str(db)}, summary_lines(summary, str(db))
    )


def _summary(db: Path) -> Summary:
    with Store(db) as store:
        return store.summary()


def report_campaign(
    console: Console,
    db: Path,
    html: Path | None,
    csv: Path | None,
    junit: str | None,
    allow_inconclusive: bool,
) -> int:
    outputs = _Outputs(html, csv, _path(junit))
    outputs.refuse_to_overwrite([db])
    console.junit = outputs.junit
    _report(console, _summary(db), db, outputs, allow_inconclusive)
    return 0


def diff_campaigns(console: Console, old: Path, new: Path) -> int:
    difference = compare(_summary(old), _summary(new))
    console.show(lambda: diff_document(difference), diff_lines(difference))
    return 1 if difference.worse else 0


def replay_stored(
    console: Console, db: Path, row: str | None, finding: str | None, flags: dict[str, Any]
) -> int:
    _Outputs(junit=_path(flags["junit"])).refuse_to_overwrite([db])
    console.junit = _path(flags["junit"])
    if (row is None) == (finding is None):
        raise InputError(
            "a campaign's store needs one of --row N and --finding N",
            f"`wringerx campaign report {db}` gives commands that replay",
        )
    flag, replay = ("finding", replay_finding) if row is None else ("row", replay_row)
    try:
        id = whole_number(row or finding or "", 0, 2**63 - 1)
    except InputError as error:
        raise InputError(f"--{flag}: {error.message}") from None
    outcome, name = replay(db, id, from_flags(flags), console.log)
    console.write_junit(outcome, flags["allow_inconclusive"])
    lines = [*run_lines(outcome), labelled("outcome", name, "cyan")]
    console.show(lambda: run_document(outcome) | {"outcome": name}, lines)
    return outcome.exit_code(flags["allow_inconclusive"])
