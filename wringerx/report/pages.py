"""What the HTML pages share. Their templates and styles lie beside the modules that fill them."""

from importlib.resources import files
from typing import TYPE_CHECKING

from wringerx.report.terminal import one_line

if TYPE_CHECKING:
    import jinja2


def asset(package: str, name: str) -> str:
    return files(f"wringerx.report.{package}").joinpath(name).read_text(encoding="utf-8")


def templates(package: str) -> "jinja2.Environment":
    """A template of another package is named as `trace/frame.html`."""
    import jinja2

    def read(name: str) -> str:
        home, _, file = name.rpartition("/")
        return asset(home or package, file)

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Whatever is not markup may be a user's, with characters that HTML cannot hold.
        finalize=lambda value: one_line(value) if type(value) is str else value,
    )
    environment.filters["commas"] = "{:,}".format
    return environment
