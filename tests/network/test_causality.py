"""The scheduler lets nodes run ahead and rest. Lock-step must give the same run, to the cycle."""

import random
from collections import defaultdict

import pytest

from tests.effort import seeds
from tests.network.motes import SERIAL, link, nodes, shaped, write
from wringerx.native import lib
from wringerx.network.medium import Medium
from wringerx.network.network import Network
from wringerx.network.running import NetworkRun
from wringerx.probe.events import Sent, Stopped
from wringerx.session.session import read_scripts

CHATTER = """
(on (message 'hop)
  (output (cycles) (sender) (arg 0))
  (when (< (arg 0) 2) (send (sender) 'hop (+ (arg 0) 1))))
(on packet (output (cycles) (sender) (payload)))
(on (every (+ 9000 (random 20000))) (broadcast 'hop 0))
"""


def network_of(folder, file, script, seed=1):
    return Network(*read_scripts([], [script], network=write(folder, file), seed=seed))


class Unplugged:
    """In the place of the medium, so that a probe sends its frames to the host."""

    def join(self, id, node, port):
        node.probe.command("join", node=id)


def in_lock_step(network, delays, duration_ns):
    """With no scheduler: the node that is furthest behind makes one step, over its link."""
    (kind,) = network.kinds.values()
    runs = {
        id: kind.start(site, Unplugged(), 1, print) for id, site in network.layout.sites.items()
    }
    clocks, cycles = dict.fromkeys(runs, 0), dict.fromkeys(runs, 0)
    coming, free, counts = defaultdict(list), defaultdict(int), defaultdict(int)

    def take_events(id, until_cycle):
        """What an instant sends is stamped with the time at which the node stands then."""
        probe, sent = runs[id].node.probe, []
        probe.run(until_cycle)
        while not isinstance(event := probe.next_event(), Stopped):
            sent.append(event) if isinstance(event, Sent) else runs[id].hear(event)
        return event, sent

    def transmit(id, ns, frame):
        queue = id, frame.is_message
        free[queue] = max(free[queue], ns) + (17 + len(frame.tail)) * 32_000
        counts[queue] += 1
        for (sender, receiver), delay in delays.items():
            if sender == id:
                coming[receiver].append((free[queue] + delay, counts[queue], *queue, frame))

    while clocks[id := min(clocks, key=clocks.get)] < duration_ns:
        coming[id].sort(key=lambda arrival: arrival[:4])
        is_hearing = coming[id] and coming[id][0][0] <= clocks[id]
        if is_hearing:
            _, _, sender, is_message, frame = coming[id].pop(0)
            fields = {"sender": sender, "destination": frame.destination, "weakness": 60}
            runs[id].node.probe.command(
                "hear", frame.tail, is_message=is_message, heard=1, out_of=1, **fields
            )
        stop, sent = take_events(id, cycles[id] + (not is_hearing))
        for frame in sent:
            # A stub runs before its instruction, and a timer's handler after one.
            transmit(id, stop.nanoseconds if frame.is_message else clocks[id], frame)
        clocks[id], cycles[id] = stop.nanoseconds, stop.cycles
    return runs


def test_it_agrees_with_naive_lock_step(tmp_path, calling):
    delays = {(0, 1): 0, (1, 0): 7_300, (1, 2): 0, (2, 1): 1_200_500, (2, 0): 40_000}
    links = "".join(link(a, b, f'delay = "{ns}ns"') for (a, b), ns in delays.items())
    script = CHATTER.replace("9000 (random 20000)", "2000 (random 3000)")
    network = network_of(tmp_path, f'duration = "14ms"\n{calling}{nodes("0..2")}{links}', script)
    expected = in_lock_step(network, delays, network.layout.duration_ns)
    run = NetworkRun(network)
    run.advance(network.layout.duration_ns)
    digest = network.kinds.popitem()[1].session.code.firmware.lookup("digest").address
    for id, member in run.members.items():
        assert len(member.outcome.outputs) > 30
        assert member.outcome.outputs == expected[id].outcome.outputs
        assert (
            member.node.probe.read(digest, 2) == expected[id].node.probe.read(digest, 2) != b"\0\0"
        )


def harsh_file(top, draw):
    each = [
        f'outages = ["{draw.randrange(100)}ms..{draw.randrange(100, 200)}ms"]',
        f'supply = "{draw.randrange(2, 9)}uF,in={draw.randrange(30, 70)}uA"',
        f"fail_every = [{draw.randrange(9000, 20000)}, 400000]",
        'start = "0..90ms"',
        "",
    ]
    draw.shuffle(each)
    quality = f'loss = 0.2\ndelay = "{draw.choice([0, 13, 900])}us"'
    listed = "".join(nodes(id, more) for id, more in enumerate(each))
    return f'duration = "0.6s"\n{top}{listed}{shaped("random", quality)}'


def facts_of(run):
    outcome = run.conclude()
    devices = [
        (
            one.outcome.outputs,
            one.outcome.instructions,
            one.outcome.boots,
            one.packets,
            one.messages,
        )
        for one in outcome.nodes
    ]
    return devices, outcome.record.hops()


@pytest.mark.parametrize("seed", seeds(2))
def test_resting_and_running_ahead_change_nothing(tmp_path, calling, seed, monkeypatch):
    """Against a run in which no node rests, and none is more than an instruction ahead."""
    file = harsh_file(SERIAL if seed % 2 else calling, random.Random(seed))
    network = network_of(tmp_path, file, CHATTER, seed)
    (usual := NetworkRun(network)).advance(network.layout.duration_ns)
    monkeypatch.setattr(
        "wringerx.network.running.Medium", lambda *given, **_: Medium(*given[:3], in_step=True)
    )
    slow = NetworkRun(network)
    for ns in range(0, network.layout.duration_ns + 1, lib.WX_NET_BYTE_NS * 3):
        for id in slow.members:
            slow.medium.review(id)
        slow.advance(ns)
    devices, hops = facts_of(usual)
    assert {hop.fate for hop in hops} >= {"heard", "lost", "receiver-off"}
    assert (devices, hops) == facts_of(slow)
