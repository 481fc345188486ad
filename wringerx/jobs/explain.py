"""`explain`: the inputs and outputs, a question about them, or a saved violation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wringerx.analysis import Code
from wringerx.errors import INCONCLUSIVE, INTERRUPTED, InputError
from wringerx.explaining.interfaces import Interfaces, interfaces_of
from wringerx.explaining.pins import leds_of
from wringerx.explaining.questions import Explainer, Question
from wringerx.explaining.result import Explanation
from wringerx.explaining.search import Watcher
from wringerx.explaining.why import why
from wringerx.jobs.answer import Answer
from wringerx.jobs.caller import Caller, take_path
from wringerx.report import documents
from wringerx.report.documents import Document
from wringerx.report.explain.document import explanation_document
from wringerx.report.explain.files import MachineFiles
from wringerx.report.explain.interfaces import interface_fields, interface_lines
from wringerx.report.explain.terminal import explanation_lines, progress_line
from wringerx.report.junit import claim_suite, doubted
from wringerx.report.terminal import chip_line, printable, warning_lines
from wringerx.session.device import open_device
from wringerx.session.replay import is_replay, open_replay
from wringerx.session.session import refuse_network
from wringerx.session.settings import Flags, Settings
from wringerx.spelling import as_flag, listing

_FOR_A_FILE = ("elf", "json", "junit", "allow_inconclusive", "leds")


def explain(caller: Caller, paths: Sequence[Path], flags: Flags) -> Answer:
    question = Question(
        flags.pop("how_to", None),
        flags.pop("since", None),
        *(flags.pop(name, ()) for name in ("what_if", "input", "show")),
    )
    dot, html = take_path(flags, "dot"), take_path(flags, "html")
    is_asked = question.how_to is not None or bool(question.what_if)
    if any(map(is_replay, paths)):
        others = [as_flag(name) for name in flags if name not in _FOR_A_FILE]
        others += [caller.typed.name] if caller.typed else []
        if len(paths) > 1 or is_asked or question.input or others:
            what = listing(others, "or") or "other file or question"
            raise InputError(
                f"a saved violation has its own scripts and settings, and takes no {what}"
            )
        saved = open_replay(paths[0], **flags)
        settings = saved.session.settings
        pictures = MachineFiles(dot, html, [*paths, *settings.files])
        return _told(why(paths[0], saved, question.show, question.since), {}, pictures, settings)
    scripts, settings = caller.read(paths, flags, judges=False)
    refuse_network(settings)
    if not is_asked and (question != Question() or dot or html or "save" in flags):
        raise InputError("there is no question", "give --how-to, --what-if or a saved violation")
    pictures, code = MachineFiles(dot, html, [*paths, *settings.files]), open_device(settings)
    watcher = Watcher(caller.progress(progress_line))
    explainer = Explainer(scripts, settings, code, question, watcher) if is_asked else None
    leds, board = leds_of(code.chip, settings.leds)
    interfaces = interfaces_of(code, [led.pin.name for led in leds])
    if not explainer:
        return _listed(code, interfaces, board)
    with caller.working(watcher.interrupt):
        found = explainer.what_if(interfaces) if question.how_to is None else explainer.how_to()
    answer = _told(found, interface_fields(interfaces), pictures, settings)
    return replace(answer, exit_code=INTERRUPTED) if watcher.is_interrupted else answer


def _listed(code: Code, interfaces: Interfaces, board: str | None) -> Answer:
    path, warnings = code.firmware.path, [*code.firmware.warnings, *interfaces.warnings]
    heading = printable(f"{path} on {chip_line(code.chip)}")
    device = {"firmware": str(path), **documents.chip_fields(code.chip)}
    return Answer(
        0,
        [heading, *interface_lines(interfaces, board), *warning_lines(warnings)],
        lambda: documents.success(warnings) | device | interface_fields(interfaces),
        lambda: [claim_suite(path.name, "the inputs and outputs are listed")],
    )


def _told(found: Explanation, more: Document, pictures: MachineFiles, settings: Settings) -> Answer:
    pictures.write(found)
    name, lines = Path(found.firmware).name, list(explanation_lines(found))
    kind = None if found.is_answered else doubted(settings.allow_inconclusive)
    return Answer(
        0 if found.is_answered or settings.allow_inconclusive else INCONCLUSIVE,
        lines,
        lambda: explanation_document(found) | more,
        lambda: [claim_suite(name, "the question is answered", kind, "inconclusive", lines)],
    )
