"""Profiles as one HTML file that has no script and loads nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from click import unstyle
from markupsafe import Markup

from wringerx.energy.profile.figures import (
    Breakdown,
    Comparison,
    Missing,
    Profile,
    Series,
    Work,
)
from wringerx.report.pages import asset, templates
from wringerx.report.profile import tables
from wringerx.report.terminal import borrowed_currents, chip_line, run_summary
from wringerx.session.outcome import Outcome
from wringerx.version import __version__

_MOST_FUNCTIONS = 200


@dataclass(frozen=True)
class Bar:
    """`base` is the plain build's part of it, and `reach` goes from the least to the most."""

    value: float = 0
    label: str = tables.NOTHING
    tip: str = ""
    base: float = 0
    reach: tuple[float, float] | None = None

    @property
    def extent(self) -> float:
        return self.reach[1] if self.reach else self.value


def _run_time(profile: Profile, has_plain: bool) -> Bar:
    work = profile.runtime
    if not isinstance(work, Work):
        return Bar(tip=work.reason)
    length, factor = tables.length(work.cost), tables.size(work.ratio)
    if not has_plain:
        return Bar(tables.size(work.cost) or 0, length)
    return Bar(factor, tables.ratio(work), length, min(factor, 1)) if factor else Bar(tip=length)


def _mean(figure: Series | Missing) -> Bar:
    if isinstance(figure, Missing):
        return Bar(tip=figure.reason)
    least, mean, most = (
        tables.size(cost) or 0 for cost in (figure.least, figure.mean, figure.most)
    )
    tip = f"{figure.count:,}, from {tables.length(figure.least)} to {tables.length(figure.most)}"
    return Bar(mean, tables.length(figure.mean), tip, reach=(least, most) if most > least else None)


def _lost(profile: Profile) -> Bar:
    lost = profile.lost
    if isinstance(lost, Missing):
        return Bar(tip=lost.reason)
    return Bar(tables.size(lost.total) or 0, tables.length(lost.total), f"in {lost.count:,} boots")


def _energy(profile: Profile) -> Bar:
    return Bar(profile.total.joules or 0, tables.energy(profile.total))


def profile_page(title: str, groups: Mapping[str, Comparison]) -> bytes:
    """Each group has a heading, which may be empty, and all share the chart's scales."""
    has_plain = all(comparison.plain for comparison in groups.values())
    columns: dict[str, Callable[[Profile], Bar]] = {
        "run time, to the plain build's" if has_plain else "run time": (
            lambda profile: _run_time(profile, has_plain)
        ),
        "first start-up": lambda profile: _mean(profile.first_startup),
        "later start-up": lambda profile: _mean(profile.startup),
        "shut-down": lambda profile: _mean(profile.shutdown),
        "all lost work": _lost,
        "energy of the run": _energy,
    }
    chart = {
        heading: [
            (profile.outcome.firmware, [bar_of(profile) for bar_of in columns.values()])
            for profile in comparison.profiles
        ]
        for heading, comparison in groups.items()
    }
    rows = [bars for group in chart.values() for _, bars in group]
    scales = [max(bar.extent for bar in column) or 1 for column in zip(*rows, strict=True)]
    page = templates("profile").get_template("page.html")
    return page.render(
        title=title,
        style=Markup(asset("campaign", "page.css") + asset("profile", "page.css")),
        version=__version__,
        columns=list(columns),
        chart=chart,
        scales=scales,
        has_plain=has_plain,
        groups=groups,
        tables=tables,
        details=_details,
        summary=_summary,
    ).encode()


def _summary(outcome: Outcome) -> str:
    chip = outcome.chip
    return f"{chip_line(chip)}{borrowed_currents(chip)}; {unstyle(run_summary(outcome))}"


def _details(profile: Profile) -> list[tables.Table]:
    if not isinstance(profile.breakdown, Breakdown):
        return [tables.overheads(profile)]
    functions = tables.functions(profile.breakdown, profile.total, _MOST_FUNCTIONS)
    return [tables.overheads(profile), functions]
