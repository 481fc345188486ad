"""`plan`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wringerx.jobs.answer import Answer
from wringerx.jobs.caller import Caller
from wringerx.lang.compiler import Script
from wringerx.report.documents import Document
from wringerx.report.junit import claim_suite
from wringerx.report.plan import plan_document, plan_lines
from wringerx.session.session import Session
from wringerx.session.settings import Flags, Settings


def plan(caller: Caller, paths: Sequence[Path], flags: Flags) -> Answer:
    scripts, settings = caller.read(paths, flags, judges=False)
    if settings.network:
        name = settings.network.name
        document, lines = _of_network(caller, scripts, settings)
    else:
        session = caller.hold(Session(scripts, settings))
        name = session.code.firmware.path.name
        document, lines = _of_device(session)
    return Answer(0, lines, lambda: document, lambda: [claim_suite(name, "the scripts compile")])


def _of_device(session: Session) -> tuple[Document, list[str]]:
    image = session.image(explain=True)
    return plan_document(session, image), list(plan_lines(session, image))


def _of_network(
    caller: Caller, scripts: Sequence[Script], settings: Settings
) -> tuple[Document, list[str]]:
    """One for each kind of node. The document is the first one's, with all of them in `builds`."""
    from wringerx.network.network import Network
    from wringerx.network.wording import named

    network = caller.hold(Network(scripts, replace(settings, in_band=False)))
    builds: list[Document] = []
    lines: list[str] = []
    for build, kind in network.kinds.items():
        ids, (document, own) = network.ids_of(build), _of_device(kind.session)
        builds.append(document | {"nodes": ids})
        lines += [*[""] * bool(lines), f"{named(ids)}:", *own]
    return builds[0] | {"builds": builds}, lines
