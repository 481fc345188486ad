"""Joins what the nodes have found, and says what the run leaves in doubt."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from wringerx.lang.module import Module, Role
from wringerx.lang.values import display
from wringerx.native import lib
from wringerx.network.coverage import Coverage
from wringerx.network.links import parts_of
from wringerx.network.medium import Medium
from wringerx.network.member import Member
from wringerx.network.network import Network
from wringerx.network.outcome import NetworkOutcome
from wringerx.network.wording import named, seconds_text
from wringerx.session.missed_triggers import missed_by
from wringerx.session.run import CUT_SHORT
from wringerx.spelling import listing, phrase


def judge(
    outcome: NetworkOutcome,
    network: Network,
    medium: Medium,
    members: Mapping[int, Member],
    is_cut_short: bool,
) -> None:
    until = network.settings.until
    unfinished = [id for id, member in members.items() if member.state != "finished"]
    if outcome.stop != "violation" and not is_cut_short and not (until and unfinished):
        outcome.stop = "finished"
    coverage = Coverage(members.values())
    outcome.nodes = [member.result() for member in members.values()]
    _sum_up(outcome, members)
    if outcome.stop != "violation":
        outcome.doubts[:0] = [*_partition(network), *_flood(outcome, network, medium)]
        outcome.doubts += [*_unread(medium, members), *_unsettled(members)]
        outcome.warnings += _too_late(network)
        if until and unfinished:
            when = seconds_text(outcome.ns)
            outcome.doubts.append(f"`{until}` was not reached on {named(unfinished)} in {when}")
        outcome.warnings += _about_power(outcome, members, is_finishing=not (until or is_cut_short))
        if network.settings.accept:
            outcome.warnings += next(iter(network.kinds.values())).session.unused_acceptances(
                outcome
            )
    else:
        outcome.warnings += [*_partition(network), *_flood(outcome, network, medium)]
    outcome.warnings += [*_about_radios(outcome, medium), *_unreached(medium, members)]
    coverage.judge(outcome)


def salvage(outcome: NetworkOutcome, members: Mapping[int, Member]) -> None:
    """For a run that cannot go on. It asks no real node anything."""
    for member in members.values():
        if member.node.is_simulated:
            member.tally()
    outcome.nodes = [member.result() for member in members.values()]
    _sum_up(outcome, members)
    outcome.doubts.append(CUT_SHORT)


def _sum_up(outcome: NetworkOutcome, members: Mapping[int, Member]) -> None:
    counts: Counter[str] = Counter()
    warnings, doubts = defaultdict(list), defaultdict(list)
    for id, member in members.items():
        own = member.outcome
        outcome.instructions += own.instructions
        outcome.cycles += own.cycles
        outcome.boots += own.boots
        outcome.faults += own.faults
        outcome.outputs += own.outputs
        outcome.has_blind_spot |= own.has_blind_spot
        counts.update({one.id: one.count for one in own.violations})
        connection, stop = member.kind.session.connection, member.last_stop
        for text in dict.fromkeys([*own.warnings, *(connection.warnings if connection else ())]):
            warnings[text].append(id)
        for text in [*own.doubts, *(missed_by(stop) if stop else ())]:
            doubts[text].append(id)
    for violation in outcome.violations:
        violation.count = counts[violation.id]
    outcome.warnings += (f"{named(ids)}: {text}" for text, ids in warnings.items())
    outcome.doubts += (f"{named(ids)}: {text}" for text, ids in doubts.items())


def _partition(network: Network) -> Iterator[str]:
    parts = parts_of(network.layout)
    if len(parts) > 1 and not network.layout.may_be_partitioned:
        yield (
            f"the network is partitioned into {len(parts):,} parts that no link joins: "
            f"{phrase((f'({named(part)})' for part in parts), most=6)}; link them, or say "
            f"`partitioned = true` in {network.layout.path}"
        )


def _flood(outcome: NetworkOutcome, network: Network, medium: Medium) -> Iterator[str]:
    dropped = {one.id: n for one in outcome.nodes if (n := one.messages.fates["queue-full"])}
    if dropped:
        words = (medium.counts(id).dropped_tag for id in dropped)
        tags = dict.fromkeys(display(network.peers.texts.atom(word)) for word in words)
        yield (
            f"a message flood: the scripts on {named(dropped)} sent faster than the air carries, "
            f"so {sum(dropped.values()):,} messages, such as {listing(tags, most=3)}, found "
            f"{lib.WX_NET_QUEUE} others waiting and were dropped"
        )


def _unread(medium: Medium, ids: Collection[int]) -> Iterator[str]:
    counts = {id: medium.counts(id) for id in ids}
    if never := [id for id in ids if medium.was_missed(id)]:
        yield f"`on-node` never found {named(never)} up, so the checks that ask there never ran"
    if lost := [id for id, one in counts.items() if one.reads_of_no_node]:
        yield f"on {named(lost)}, `on-node` was given an id that no node has, and its check ended"


def _unreached(medium: Medium, ids: Collection[int]) -> Iterator[str]:
    counts = {id: one for id in ids if (one := medium.counts(id)).unreached}
    if counts:
        pairs = (f"{id} -> {one.unreached_id}" for id, one in counts.items())
        yield (
            f"{named(counts)}: {sum(one.unreached for one in counts.values()):,} messages were "
            f"lost, since no link leads to their destination, as for {phrase(pairs, most=3)}"
        )


def _unsettled(members: Mapping[int, Member]) -> Iterator[str]:
    ids = defaultdict(set)
    for id, member in members.items():
        for _, text in member.outcome.unsettled:
            ids[text].add(id)
    return (f"{named(sorted(some))}: {text}" for text, some in ids.items())


def _too_late(network: Network) -> Iterator[str]:
    end = network.layout.duration_ns
    late = [
        site.id
        for site in network.layout.sites.values()
        if any(ns >= end for ns in (*(f.ns for f in site.flips), *(o[0] for o in site.outages)))
    ]
    if late:
        yield f"{named(late)}: a flip or an outage is due after the end, at {seconds_text(end)}"


def _about_power(
    outcome: NetworkOutcome, members: Mapping[int, Member], is_finishing: bool
) -> Iterator[str]:
    if never := [one.id for one in outcome.nodes if not one.outcome.boots]:
        outcome.has_blind_spot = True
        yield f"{named(never)} never had power"
    missed = [
        id
        for id, member in members.items()
        if is_finishing
        and member.state == "off"
        and _needs_finish(member.kind.session.program.module)
    ]
    if missed:
        outcome.has_blind_spot = True
        yield f"`finish` did not fire on {named(missed)}, with no power at the end"


def _needs_finish(module: Module) -> bool:
    """A library's handler that checks nothing is no loss."""
    signals = (s for rule in module.rules if rule.role is not Role.SILENT for s in rule.signals)
    return any(module.signals[number].kind == lib.WX_SOURCE_FINISH for number in signals)


def _about_radios(outcome: NetworkOutcome, medium: Medium) -> Iterator[str]:
    nodes = outcome.nodes
    for counts, text in (
        (
            {one.id: one.packets.fates["queue-full"] for one in nodes},
            f"packets were dropped, since {lib.WX_NET_QUEUE} waited for the air already",
        ),
        (
            {one.id: one.packets.fates["receiver-full"] for one in nodes},
            "packets were dropped, since the firmware had not read those before from its UART",
        ),
        (
            {one.id: medium.counts(one.id).bad_frames for one in nodes},
            f"frames on the UART had a length above {lib.WX_MAX_PAYLOAD}, and were not sent",
        ),
        (
            {one.id: one.messages.fates["sender-off"] for one in nodes},
            "messages were not sent, since the node had no power; send from `boot` or later",
        ),
        (
            {one.id: medium.counts(one.id).refused_acts for one in nodes},
            "planned faults or modules were refused",
        ),
    ):
        if total := sum(counts.values()):
            yield f"{named(id for id, count in counts.items() if count)}: {total:,} {text}"
