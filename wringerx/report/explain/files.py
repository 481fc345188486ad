"""Writes the files that `--dot` and `--html` name."""

from collections.abc import Sequence
from pathlib import Path

from wringerx.explaining.machine import Machine
from wringerx.explaining.result import Explanation
from wringerx.outputfiles import check_output, write_or_warn
from wringerx.report.explain import wording
from wringerx.report.explain.dot import dot_text
from wringerx.report.explain.picture import picture_of
from wringerx.report.pages import asset, templates


class MachineFiles:
    """It checks the names before the work, so that no input is lost."""

    def __init__(self, dot: Path | None, html: Path | None, others: Sequence[Path | None]) -> None:
        check_output("--dot", dot, others)
        check_output("--html", html, [*others, dot])
        self._dot, self._html = dot, html

    def write(self, found: Explanation) -> None:
        write_or_warn(self._dot, found.warnings, lambda: _dot(found).encode(errors="replace"))
        write_or_warn(self._html, found.warnings, lambda: _page(found).encode(errors="replace"))


def _dot(found: Explanation) -> str:
    title = f"{wording.title(found)} ({found.verdict}: {wording.verdict_text(found)})"
    return dot_text(found.machine or Machine(), title)


def _page(found: Explanation) -> str:
    from markupsafe import Markup

    return (
        templates("explain")
        .get_template("page.html")
        .render(
            title=wording.title(found),
            style=Markup(asset("campaign", "page.css") + asset("explain", "page.css")),
            found=found,
            verdict=wording.verdict_text(found),
            varied=list(wording.varied_texts(found)),
            picture=found.machine and picture_of(found.machine),
        )
    )
