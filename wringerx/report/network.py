"""What a report says of a network, beyond what it says of any run."""

from collections import Counter
from collections.abc import Iterable, Iterator

from wringerx.lang.values import to_json, write
from wringerx.network.outcome import Hop, NetworkOutcome, NodeResult, NodeViolation, Traffic
from wringerx.network.wording import named, seconds_text
from wringerx.spelling import phrase

_MOST_HOPS = 6
_LONGEST_CONTENTS = 60
_FATES = {
    "lost": "lost",
    "receiver-off": "missed without power",
    "receiver-full": "dropped by a full receiver",
    "queue-full": "dropped by a full queue",
    "sender-off": "not sent without power",
}


def hop_text(hop: Hop) -> str:
    return f"{seconds_text(hop.arrived_ns)}  {hop.sender} -> {hop.receiver}  {hop_contents(hop)}"


def hop_contents(hop: Hop) -> str:
    if hop.tag is None:
        contents = f"packet {hop.data.hex(' ')}"
    else:
        contents = " ".join(["message", hop.tag, *map(write, hop.values)])
    contents = contents[:_LONGEST_CONTENTS] + "..." * bool(contents[_LONGEST_CONTENTS:])
    notes = [f"for {hop.destination}"] * (hop.destination not in (None, hop.receiver))
    notes += [_FATES[hop.fate]] if hop.fate in _FATES else []
    return ", ".join([contents.strip(), *notes])


def node_line(violation: NodeViolation) -> str:
    others = [id for id in violation.nodes if id != violation.node]
    later = f", and later on {named(others)}" * bool(others)
    return f"node    {violation.node}, at {seconds_text(violation.ns)}{later}"


def hop_lines(violation: NodeViolation) -> Iterator[str]:
    for index, hop in enumerate(violation.hops[-_MOST_HOPS:]):
        yield f"{'' if index else 'radio':8}{hop_text(hop)}"


def heading(outcome: NetworkOutcome) -> str:
    return f"{outcome.layout.path}: {builds_text(outcome)}; seed {outcome.seed}"


def builds_text(outcome: NetworkOutcome) -> str:
    builds: dict[str, list[int]] = {}
    for one in outcome.nodes:
        real = one.outcome.target
        through = f" through {real.name}" if real else ""
        builds.setdefault(f"{one.outcome.firmware} on {one.outcome.chip.name}{through}", []).append(
            one.id
        )
    return phrase((f"{text} ({named(ids)})" for text, ids in builds.items()), most=4)


def traffic_text(noun: str, traffic: Iterable[Traffic]) -> str:
    sent, fates = 0, Counter[str]()
    for one in traffic:
        sent += one.sent
        fates.update(one.fates)
    rest = "".join(f", {fates[fate]:,} {text}" for fate, text in _FATES.items() if fates[fate])
    return f"{noun}: {sent:,} sent, {fates['heard']:,} received{rest}"


def hop_fields(hop: Hop) -> dict[str, object]:
    return {
        "frame": hop.frame,
        "cause": hop.cause,
        "sent_seconds": hop.sent_ns / 1e9,
        "arrived_seconds": hop.arrived_ns / 1e9,
        "sender": hop.sender,
        "receiver": hop.receiver,
        "destination": hop.destination,
        "fate": hop.fate,
        "rssi": hop.rssi,
        "tag": hop.tag,
        "values": list(hop.data) if hop.tag is None else [to_json(one) for one in hop.values],
    }


def violation_fields(violation: NodeViolation) -> dict[str, object]:
    return {
        "node": violation.node,
        "nodes": sorted(violation.nodes),
        "seconds": violation.ns / 1e9,
        "hops": [hop_fields(hop) for hop in violation.hops],
    }


def node_fields(node: NodeResult) -> dict[str, object]:
    return {
        "id": node.id,
        "state": node.state,
        "packets": {"sent": node.packets.sent, **node.packets.fates},
        "messages": {"sent": node.messages.sent, **node.messages.fates},
    }
