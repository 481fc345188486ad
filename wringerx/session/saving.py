"""Saves violations where `--save` says."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from wringerx.errors import InputError, WringerxError
from wringerx.outputfiles import check_writable, refuse_overwriting
from wringerx.session.outcome import Outcome, Violation
from wringerx.session.playback import Locator, Playback
from wringerx.session.replay import is_replay, write_replay
from wringerx.session.session import Session


def located(session: Session, playback: Playback | None = None) -> Playback:
    """Runs it once more, to place the failures by address and hit count."""
    run = session.start(playback)
    locator = Locator(run.node)
    run.to_end()
    return replace(playback or Playback(), failures=locator.failures())


def run_and_save(session: Session, log: Callable[[str], None]) -> Outcome:
    check_destination(session)
    outcome = session.run(log)
    if outcome.violations and session.connection:
        outcome.saved_as = _save_from_simulator(session, outcome)
    elif outcome.violations:
        (outcome.saved_as,) = save_all(session, outcome, [(located(session), outcome.violations)])
    return outcome


def _save_from_simulator(real: Session, outcome: Outcome) -> Path | None:
    """A real device cannot tell where its failures struck, as a replay file must."""
    session = Session(real.scripts, replace(real.settings, target=None), copies=real.copies)
    try:
        again = session.run().violations
    except WringerxError:
        again = []
    if {one.id for one in again} != {one.id for one in outcome.violations}:
        outcome.warnings.append("nothing is saved: the simulator does not find the same violations")
        return None
    return save_all(session, outcome, [(located(session), again)])[0]


def check_destination(session: Session) -> None:
    """Before the work, so that neither an input nor the result is lost."""
    path = Path(session.settings.save or "")
    inputs = [session.code.firmware.path, *(script.source.path for script in session.scripts)]
    copies = map(Path, session.copies.files)
    refuse_overwriting("--save", path, [*inputs, session.settings.accept, *copies])
    junit = session.settings.junit
    if junit and os.path.realpath(junit) == os.path.realpath(path):
        raise InputError(f"--save and --junit both name {path}", "choose another name for one")
    check_writable("--save", path)


def paths_for(destination: str, ids: Sequence[str]) -> Iterator[Path]:
    """A folder gets a file named after each. Otherwise those after the first are numbered. A name
    that the user did not choose replaces only another replay file."""
    path, taken = Path(destination), set()
    is_folder = destination.endswith(("/", os.sep)) or os.path.isdir(path)
    for id in ids:
        name = "".join(c if c.isalnum() or c in "-_." else "_" for c in id)[:100].lstrip(".")
        first = path / f"{name or 'violation'}.json" if is_folder else path
        numbered = (first.with_stem(f"{first.stem}-{n}") for n in count(2))
        chosen = next(
            one
            for one in chain([first], numbered)
            if str(one).lower() not in taken
            and (one == path or not os.path.exists(one) or is_replay(one))
        )
        taken.add(str(chosen).lower())
        yield chosen


def save_all(
    session: Session, outcome: Outcome, runs: Sequence[tuple[Playback, Sequence[Violation]]]
) -> list[Path | None]:
    """A file that cannot be written is a warning, so that what was found is still reported."""
    paths = paths_for(session.settings.save or "", [violations[0].id for _, violations in runs])
    saved: list[Path | None] = []
    for path, (playback, violations) in zip(paths, runs, strict=True):
        try:
            write_replay(path, session, playback, violations)
            saved.append(path)
        except InputError as error:
            outcome.warnings.append(f"`{violations[0].id}` is not saved: {error.message}")
            saved.append(None)
    return saved
