"""`explain`, as the command and the function both run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wringerx.errors import InputError
from wringerx.explaining.interfaces import interfaces_of
from wringerx.explaining.pins import leds_of
from wringerx.explaining.questions import Explainer, Question
from wringerx.explaining.result import Explanation
from wringerx.explaining.search import Watcher
from wringerx.explaining.why import why
from wringerx.lang.compiler import Script
from wringerx.report import documents
from wringerx.report.documents import Document
from wringerx.report.explain.document import explanation_document
from wringerx.report.explain.files import MachineFiles
from wringerx.report.explain.interfaces import interface_fields, interface_lines
from wringerx.report.explain.terminal import explanation_lines
from wringerx.session.device import open_device
from wringerx.session.replay import is_replay, open_replay
from wringerx.session.settings import Settings
from wringerx.spelling import listing

Reader = Callable[[Sequence[Path], dict[str, Any]], tuple[list[Script], Settings]]

_FOR_A_FILE = ("elf", "json", "allow_inconclusive", "leds")


@dataclass(frozen=True)
class Answer:
    document: Document
    lines: list[str]
    exit_code: int = 0


def answer(files: Sequence[Path], flags: dict[str, Any], read: Reader, watcher: Watcher) -> Answer:
    """`flags` hold their text, and `read` gives the scripts with the settings."""
    flags = dict(flags)
    question = Question(
        flags.pop("how_to", None),
        flags.pop("since", None),
        *(flags.pop(name, ()) for name in ("what_if", "input", "show")),
    )
    dot, html = (
        Path(path) if (path := flags.pop(name, None)) else None for name in ("dot", "html")
    )
    is_asked = question.how_to is not None or bool(question.what_if)
    if flags.get("junit"):
        raise InputError("`explain` writes no JUnit")
    if any(map(is_replay, files)):
        given = {name: value for name, value in flags.items() if value}
        others = [f"--{name.replace('_', '-')}" for name in given if name not in _FOR_A_FILE]
        if len(files) > 1 or is_asked or question.input or others:
            what = listing(others, "or") or "other file or question"
            raise InputError(
                f"a saved violation has its own scripts and settings, and takes no {what}"
            )
        saved = open_replay(files[0], **given)
        pictures = MachineFiles(dot, html, [*files, saved.session.settings.elf])
        return _told(
            why(files[0], saved, question.show, question.since),
            {},
            pictures,
            saved.session.settings,
        )
    scripts, settings = read(files, flags)
    if not is_asked and (question != Question() or dot or html or flags.get("save")):
        raise InputError("there is no question", "give --how-to, --what-if or a saved violation")
    inputs = [*files, settings.elf, settings.svd, Path(settings.save) if settings.save else None]
    pictures, code = MachineFiles(dot, html, inputs), open_device(settings)
    explainer = Explainer(scripts, settings, code, question, watcher) if is_asked else None
    leds, board = leds_of(code.chip, settings.leds)
    interfaces = interfaces_of(code, [led.pin.name for led in leds])
    if explainer:
        found = explainer.what_if(interfaces) if question.how_to is None else explainer.how_to()
        return _told(found, interface_fields(interfaces), pictures, settings)
    warnings = [*code.firmware.warnings, *interfaces.warnings]
    return Answer(
        documents.success(warnings)
        | documents.chip_fields(code.chip)
        | interface_fields(interfaces),
        [*interface_lines(interfaces, board), *(f"warning: {text}" for text in warnings)],
    )


def _told(found: Explanation, more: Document, pictures: MachineFiles, settings: Settings) -> Answer:
    pictures.write(found)
    document, lines = explanation_document(found) | more, list(explanation_lines(found))
    return Answer(document, lines, found.exit_code(settings.allow_inconclusive))
