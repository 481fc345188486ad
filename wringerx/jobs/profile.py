"""`profile`: which builds the files name, and their page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wringerx.energy.profile.figures import Comparison
from wringerx.energy.profile.profiler import Build, Profiler
from wringerx.errors import InputError
from wringerx.jobs.answer import Answer
from wringerx.jobs.caller import Caller, take_path
from wringerx.outputfiles import check_output, write_or_warn
from wringerx.report.junit import outcome_suite
from wringerx.report.profile.document import comparison_document
from wringerx.report.profile.terminal import comparison_lines
from wringerx.session.settings import Flags
from wringerx.userfiles import peek

_ELF_MAGIC = b"\x7fELF"


def profile(caller: Caller, paths: Sequence[Path], flags: Flags) -> Answer:
    profiler = Profiler(flags.pop("between", ()), flags.pop("pin", ()), caller.log)
    html, against = take_path(flags, "html"), list(map(Path, flags.pop("against", ())))
    builds = _read_builds(caller, paths, flags)
    plain = _read_plain(caller, against, flags, builds[0]) if against else None
    for build in filter(None, [*builds, plain]):
        scripts = (script.source.path for script in build.scripts)
        check_output("--html", html, [*scripts, *build.settings.files])
    found = profiler.compare(builds, plain)
    write_or_warn(html, found.profiles[0].outcome.warnings, lambda: _page(found))
    return Answer(
        found.exit_code,
        comparison_lines(found),
        lambda: comparison_document(found),
        lambda: [outcome_suite(one.outcome, found.allow_inconclusive) for one in found.everyone],
    )


def _read_builds(caller: Caller, paths: Sequence[Path], flags: Flags) -> list[Build]:
    groups = _group_files(paths)
    if groups[0][1] and "elf" in flags:
        raise InputError("--elf does not go with ELFs among the files", "list them all as files")
    return [Build(*caller.read(own, {"elf": elf} | flags)) for own, elf in groups]


def _read_plain(caller: Caller, against: Sequence[Path], flags: Flags, first: Build) -> Build:
    (paths, elf), *others = _group_files(against)
    if others:
        raise InputError("--against names more than one ELF", "there is one plain build")
    if paths:
        return Build(*caller.read(paths, flags | {"elf": elf}, with_typed=False))
    return Build([], replace(first.settings, elf=elf))


def _group_files(paths: Sequence[Path]) -> list[tuple[list[Path], Path | None]]:
    """Each ELF with the scripts just before it, or if there are none, with those of the last."""
    groups: list[tuple[list[Path], Path | None]] = []
    scripts: list[Path] = []
    for path in paths:
        if _is_elf(path):
            groups.append((scripts or (groups[-1][0] if groups else []), path))
            scripts = []
        else:
            scripts.append(path)
    if scripts and groups:
        raise InputError(f"no ELF follows {scripts[-1]}", "put each ELF after its scripts")
    return groups or [(scripts, None)]


def _is_elf(path: Path) -> bool:
    return peek(path, len(_ELF_MAGIC)) == _ELF_MAGIC or path.suffix.lower() == ".elf"


def _page(found: Comparison) -> bytes:
    from wringerx.report.profile.page import profile_page

    first, *others = found.profiles
    title = f"{len(others) + 1} builds" if others else first.outcome.firmware
    return profile_page(title, {"": found})
