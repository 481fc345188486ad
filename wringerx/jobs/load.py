"""`load`: one run of a device or a network."""

from collections.abc import Sequence
from pathlib import Path

from wringerx.errors import TargetError
from wringerx.jobs.answer import Answer, answer_of
from wringerx.jobs.caller import Caller
from wringerx.jobs.tracing import Tracing
from wringerx.lang.compiler import Script
from wringerx.session.session import Session
from wringerx.session.settings import Flags, Settings


def load(caller: Caller, paths: Sequence[Path], flags: Flags) -> Answer:
    tracing = Tracing.take_from(flags)
    scripts, settings = caller.read(paths, flags)
    if settings.network:
        return _load_network(caller, scripts, settings, tracing)
    session = caller.hold(Session(scripts, settings))
    files = tracing.files_for(session)
    if settings.save is None:
        outcome = session.run(caller.log)
    else:
        from wringerx.session.saving import run_and_save

        outcome = run_and_save(session, caller.log)
    if files:
        files.write_run(outcome)
    return answer_of(outcome, settings)


def _load_network(
    caller: Caller, scripts: Sequence[Script], settings: Settings, tracing: Tracing
) -> Answer:
    from wringerx.network import replay
    from wringerx.network.channels import network_class, start_run
    from wringerx.session.saving import check_destination

    network = caller.hold(network_class(settings)(scripts, settings))
    page, is_saved = tracing.page_for(network), settings.save is not None
    for kind in network.kinds.values() if is_saved else ():
        check_destination(kind.session)
    run = start_run(network, caller.log)
    try:
        outcome = run.to_end()
    except (TargetError, KeyboardInterrupt):
        if network.peers.has_real_node:
            network.cut_short = run.salvage()
        raise
    if is_saved and outcome.violations:
        replay.save(network, outcome)
    page.write(outcome)
    return answer_of(outcome, settings)
