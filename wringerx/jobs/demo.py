"""Runs the bundled examples: each folder's script, on its `buggy.elf` and on its `fixed.elf`."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from click import style

from wringerx.bundled import bundled_folder
from wringerx.errors import TargetError
from wringerx.jobs.answer import Answer
from wringerx.report.documents import Document, run_document, success
from wringerx.report.terminal import run_lines
from wringerx.session.outcome import Outcome
from wringerx.session.session import Session, read_scripts
from wringerx.userfiles import shortest_path

_EXIT_CODES = {"buggy": 1, "fixed": 0}


@dataclass(frozen=True)
class Trial:
    title: str
    command: str
    outcome: Outcome
    is_as_expected: bool


def demo() -> Answer:
    trials = list(_trials())
    is_as_expected = all(trial.is_as_expected for trial in trials)

    def document() -> Document:
        runs = [{"title": trial.title, **run_document(trial.outcome)} for trial in trials]
        return success([]) | {"as_expected": is_as_expected, "runs": runs}

    return Answer(int(not is_as_expected), _lines(trials, is_as_expected), document)


def _lines(trials: Sequence[Trial], is_as_expected: bool) -> Iterator[str]:
    for trial in trials:
        yield style(f"== {trial.title}", bold=True)
        yield f"$ {trial.command}"
        yield from (*run_lines(trial.outcome), "")
    yield (
        "Every bug was found, and every fix is clean."
        if is_as_expected
        else "An example did not do as it should."
    )


def _trials() -> Iterator[Trial]:
    paths = sorted(bundled_folder("examples").glob("*/predicate.scm"), reverse=True)
    if not paths:
        raise TargetError("the examples are missing from this installation")
    for path in map(shortest_path, paths):
        for twin, exit_code in _EXIT_CODES.items():
            elf = path.with_name(f"{twin}.elf")
            scripts, settings = read_scripts([path], elf=elf)
            outcome = Session(scripts, settings).run()
            subject = scripts[0].source.text.partition("\n")[0].strip("; .")
            command = shlex.join(["wringerx", "load", str(path), "--elf", str(elf)])
            yield Trial(f"{subject}: {twin}", command, outcome, outcome.exit_code() == exit_code)
