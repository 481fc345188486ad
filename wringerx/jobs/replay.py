"""`replay`, from a replay file or from a campaign's store."""

from pathlib import Path

from wringerx.campaign.database import looks_like_a_store
from wringerx.errors import InputError
from wringerx.jobs.answer import Answer, answer_of
from wringerx.jobs.caller import Caller
from wringerx.jobs.tracing import Tracing
from wringerx.report.documents import run_document
from wringerx.report.terminal import labelled, run_lines
from wringerx.session.replay import Replay, Saved, compare_with_saved, open_replay, read_saved
from wringerx.session.settings import Flags, Settings, from_flags, naming_flag
from wringerx.supply.numbers import whole_number


def replay(caller: Caller, path: Path, flags: Flags) -> Answer:
    tracing = Tracing.take_from(flags)
    if _is_stored(path, flags):
        if tracing.is_asked:
            raise InputError("--trace and --html need a replay file, not a campaign's store")
        return _replay_stored(caller, path, flags)
    if (content := read_saved(path)).network is not None:
        return _replay_network(caller, path, content, flags, tracing)
    saved = open_replay(path, content, **flags)
    files = tracing.files_for(caller.hold(saved.session), path)
    outcome = saved.run(caller.log)
    if files:
        files.write_run(outcome, saved.playback)
    return answer_of(outcome, saved.session.settings)


def open_for_repl(path: Path, flags: Flags) -> Replay:
    if _is_stored(path, flags):
        raise InputError("--repl opens a replay file, and not a campaign's store")
    if Tracing.take_from(flags).is_asked:
        raise InputError("--repl writes no traces", "replay it again without --repl")
    return open_replay(path, **flags)


def _is_stored(path: Path, flags: Flags) -> bool:
    return "row" in flags or "finding" in flags or looks_like_a_store(path)


def _replay_network(
    caller: Caller, path: Path, saved: Saved, flags: Flags, tracing: Tracing
) -> Answer:
    from wringerx.network.channels import start_run
    from wringerx.network.replay import open_saved

    network = caller.hold(open_saved(path, saved, flags))
    page = tracing.page_for(network, path)
    outcome = start_run(network, caller.log).to_end()
    compare_with_saved(outcome, saved.expected)
    page.write(outcome)
    return answer_of(outcome, network.settings)


def _replay_stored(caller: Caller, db: Path, flags: Flags) -> Answer:
    from wringerx.campaign.replaying import replay_finding, replay_row

    if ("row" in flags) == ("finding" in flags):
        raise InputError(
            "a campaign's store needs one of --row N and --finding N",
            f"`wringerx campaign report {db}` gives commands that replay",
        )
    flag, bring_back = ("row", replay_row) if "row" in flags else ("finding", replay_finding)
    with naming_flag(flag):
        id = whole_number(flags.pop(flag), 0, 2**63 - 1)
    given = from_flags(flags)
    outcome, name = bring_back(db, id, given, caller.log)
    lines = [*run_lines(outcome), labelled("outcome", name, "cyan")]
    return answer_of(
        outcome, Settings(**given), lines, lambda: run_document(outcome) | {"outcome": name}
    )
