"""The `wringerx` fixture. Nothing else of the product is imported until a test calls it."""

from __future__ import annotations

import contextlib
import os
import re
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pytest

import wringerx

if TYPE_CHECKING:
    from wringerx.api import keywords


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("wringerx").addoption(
        "--wringerx-save",
        metavar="FOLDER",
        help="Where tests leave replay files and stores. Default: wringerx-results in the rootdir.",
    )


class Wringerx:
    """The functions of `wringerx`, which fail the test unless their result is ok. Relative paths
    start from the test's file."""

    def __init__(self, home: Path, results: Path) -> None:
        self._home, self._results = home, results

    def load(
        self,
        *scripts: keywords.File,
        text: str | None = None,
        log: keywords.Log | None = print,
        **settings: Unpack[keywords.LoadSettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        settings.setdefault("save", f"{self._results}{os.sep}")
        return self._require(wringerx.load, *scripts, text=text, log=log, **settings)

    def hunt(
        self,
        *scripts: keywords.File,
        text: str | None = None,
        **settings: Unpack[keywords.HuntSettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        settings.setdefault("save", f"{self._results}{os.sep}")
        return self._require(wringerx.hunt, *scripts, text=text, **settings)

    def budget(
        self,
        *scripts: keywords.File,
        text: str | None = None,
        **settings: Unpack[keywords.BudgetSettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        settings.setdefault("save", f"{self._results}{os.sep}")
        return self._require(wringerx.budget, *scripts, text=text, **settings)

    def profile(
        self,
        *files: keywords.File,
        text: str | None = None,
        between: Sequence[tuple[str, str]] = (),
        log: keywords.Log | None = print,
        **settings: Unpack[keywords.ProfileSettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        return self._require(
            wringerx.profile, *files, text=text, between=between, log=log, **settings
        )

    def explain(
        self,
        *files: keywords.File,
        text: str | None = None,
        **settings: Unpack[keywords.ExplainSettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        return self._require(wringerx.explain, *files, text=text, **settings)

    def triage(
        self,
        *files: keywords.File,
        text: str | None = None,
        log: keywords.Log | None = print,
        **settings: Unpack[keywords.TriageSettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        return self._require(wringerx.triage, *files, text=text, log=log, **settings)

    def replay(
        self,
        file: keywords.File,
        /,
        *,
        log: keywords.Log | None = print,
        **settings: Unpack[keywords.ReplaySettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        return self._require(wringerx.replay, file, log=log, **settings)

    def run_campaign(
        self,
        file: keywords.File,
        /,
        *scripts: keywords.File,
        text: str | None = None,
        **settings: Unpack[keywords.CampaignSettings],
    ) -> wringerx.Result:
        __tracebackhide__ = True
        if settings.get("db") is None:  # The test's own store may be of an earlier build.
            settings["db"] = self._results / "campaign.db"
            settings.setdefault("restart", True)
        result = self._require(wringerx.run_campaign, file, *scripts, text=text, **settings)
        if result.json["verdict"] == "finished" and not settings.get("allow_inconclusive"):
            hint = "hint: add [limits] to it, or pass allow_inconclusive=True and judge its result"
            message = f"the campaign has no limits, so no fault can fail it\n{hint}"
            pytest.fail(f"{message}\n\n{result.report}", pytrace=False)
        return result

    def _require(
        self, job: Callable[..., wringerx.Result], /, *arguments: Any, **settings: Any
    ) -> wringerx.Result:
        __tracebackhide__ = True
        try:
            with contextlib.chdir(self._home):
                result = job(*arguments, **settings)
        except wringerx.WringerxError as error:
            message = str(error)
        else:
            if result.ok:
                return result
            message = f"{_headline(result)}\n\n{result.report}"
        from wringerx.report.terminal import printable

        pytest.fail(printable(message), pytrace=False)


def _headline(result: wringerx.Result) -> str:
    """pytest's summary shows only the first line."""
    names = dict.fromkeys(one.name for one in result.violations if not one.accepted)
    if names:
        return f"violation: {', '.join(names)}"
    verdict = result.json.get("verdict")
    if verdict == "failed":
        return "the campaign failed"
    if result.json["complete"] and "ending" in result.json:  # of a triage
        return f"failure: {verdict or result.json['ending']}"
    return "inconclusive"


@pytest.fixture(name="wringerx")
def wringerx_fixture(request: pytest.FixtureRequest) -> Wringerx:
    """Runs firmware with `.load`, `.hunt` and the other commands, and fails with their report."""
    config, test = request.config, request.node
    chosen = config.getoption("--wringerx-save")
    root = config.invocation_params.dir / chosen if chosen else config.rootpath / "wringerx-results"
    name = re.sub(r"[^\w-]+", "_", test.name, flags=re.ASCII)[:80].strip("_")
    tag = zlib.crc32(test.nodeid.encode(errors="backslashreplace"))  # Names need not be unique.
    return Wringerx(request.path.parent, root / f"{name}-{tag:08x}")
