"""What the pages of a run, a hunt and a network share: the verdict, the warnings and the style."""

from click import unstyle
from markupsafe import Markup

from wringerx.report.pages import asset, templates
from wringerx.session.outcome import Outcome
from wringerx.version import __version__


def framed(package: str, outcome: Outcome, summary: str, **values: object) -> bytes:
    """Fills the package's `page.html`, which extends `frame.html`."""
    word, _, reason = unstyle(summary).partition(": ")
    styles = (asset(one, "page.css") for one in dict.fromkeys(("campaign", "trace", package)))
    page = (
        templates(package)
        .get_template("page.html")
        .render(
            values,
            outcome=outcome,
            word=word,
            reason=reason,
            state="failed" if outcome.failures else "inconclusive" if outcome.doubts else "passed",
            version=__version__,
            style=Markup("".join(styles)),
        )
    )
    return page.encode()
