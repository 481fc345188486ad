"""Compares the runtimes' overheads on the benchmarks: `python -m examples.benchmarks.compare`.

It prints the table of docs/profile.md. `--html FILE` also charts it."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.benchmarks.build import BENCHMARKS, RUNTIMES, build_benchmark, script_for
from examples.build import BuildError
from wringerx.energy.profile.figures import Comparison, Profile, Series
from wringerx.energy.profile.profiler import Build, Profiler
from wringerx.errors import WringerxError
from wringerx.outputfiles import write_file
from wringerx.report.profile.page import profile_page
from wringerx.report.profile.tables import NOTHING, length, ratio
from wringerx.report.profile.terminal import comparison_lines
from wringerx.session.session import read_scripts

# Each boot starts on a good supply, so no start-up waits for one, and ends after a warning. The
# boots are short enough for the shortest benchmark to need two.
SUPPLY = "sawtooth:2.5V,period=16ms,low=1.7V"
PLAIN, *PROTECTED = RUNTIMES


def compare(image_of: Callable[[str, str], Path]) -> dict[str, Comparison]:
    def build(benchmark: str, runtime: str) -> Build:
        elf = image_of(benchmark, runtime)
        return Build(*read_scripts([script_for(runtime)], elf=elf, supply=SUPPLY))

    return {
        name: Profiler().compare([build(name, one) for one in PROTECTED], build(name, PLAIN))
        for name in BENCHMARKS
    }


def table_lines(results: Mapping[str, Comparison]) -> Iterator[str]:
    def mean(figure: str) -> Callable[[Profile], str]:
        def cell(profile: Profile) -> str:
            series = getattr(profile, figure)
            return length(series.mean) if isinstance(series, Series) else NOTHING

        return cell

    figures = {
        "run time": lambda profile: ratio(profile.runtime),
        "start-up": mean("startup"),
        "shut-down": mean("shutdown"),
        "lost work": mean("lost"),
    }
    yield _row("Overhead", "Runtime", *(f"`{name}`" for name in results))
    yield "|---|---|" + "--:|" * len(results)
    for figure, cell in figures.items():
        for index, runtime in enumerate(PROTECTED):
            cells = (cell(comparison.profiles[index]) for comparison in results.values())
            yield _row("" if index else figure, f"`{runtime}`", *cells)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |".replace("|  |", "| |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Compares the runtimes' overheads.")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also chart them on one page")
    page = parser.parse_args().html
    # From inside the folder, so that the images have short names.
    with TemporaryDirectory() as folder, chdir(folder):
        results = compare(lambda *build: Path(build_benchmark(*build, Path(folder)).name))
    for comparison in results.values():
        if comparison.exit_code:
            raise SystemExit("\n".join(comparison_lines(comparison)))
    print("\n".join(table_lines(results)))
    if page:
        write_file(page, profile_page("The runtimes on the benchmarks", results))


if __name__ == "__main__":
    try:
        main()
    except (BuildError, WringerxError, OSError) as error:
        raise SystemExit(str(error)) from None
