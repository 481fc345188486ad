"""Modules and reports on the network's own links. The back channel is the oracle."""

import random

import pytest

from examples.build import EXAMPLES
from tests.docs.blocks import read_page
from tests.effort import seeds
from tests.network.motes import SERIAL, link, nodes, outputs, run, shaped, write
from wringerx import InputError, load, replay
from wringerx.cli import main
from wringerx.network.channels import start_run
from wringerx.network.in_band.compact import compact, expand
from wringerx.network.in_band.parcels import Inbox, Outbox, Record, Topic
from wringerx.network.in_band.versions import Deployment
from wringerx.session.session import read_scripts

PAPER = EXAMPLES / "network" / "one-packet.scm"
HOLDS = '(invariant "it counts slowly" (< count 1000))'

# It only watches the application, and only while it should be on all nodes with either channel.
WATCHER = """
(define (is-time?) (< 14e9 (now) 18e9))
(define digest 0)
(on (given packet (is-time?))
  (set! digest (modulo (+ (* 31 digest) (sender) (payload 0 'u16) (now)) 1000003))
  (when (= (modulo digest 16) 0) (log (sender) count (make-bytevector (modulo digest 200) 7)))
  (check "seldom" (> (modulo digest {rarity}) 0) digest (sender) count))
(on (given power-fail (is-time?)) (output 'off count))
(invariant "no round count" (not (and (is-time?) (= (* count 2) (+ 120 node-id)))) count)
(on finish (output digest))"""


def line(more="", count=4, loss=0.2):
    ids = f"0..{count - 1}"
    links = shaped("line", f'loss = {loss}\nnodes = "{ids}"')
    return f'duration = "4s"{SERIAL}{nodes(ids)}{links}{more}'


def status(result):
    """What the command would exit with."""
    return 0 if result.ok else 1 if result.violations else 4


def random_network(rng, is_hostile):
    text = f'duration = "18s"\nstart = "0..2s"{SERIAL}'
    count = rng.randint(4, 14)
    for id in range(count):
        start = rng.choice([rng.uniform(2, 4), rng.uniform(15, 17), rng.uniform(17, 19)])
        end = "" if is_hostile and rng.random() < 0.3 else f"{start + rng.uniform(0, 2):.3f}s"
        text += nodes(id, f'outages = ["{start:.3f}s..{end}"]' * (rng.random() < 0.4))
    loss = rng.uniform(0, 0.8 if is_hostile else 0.35)
    text += shaped(rng.choice(["line", "grid", "random", "full"]), f"loss = {loss:.2f}")
    for _ in range(3 * is_hostile):
        text += link(*rng.sample(range(count), 2), f'loss = 1\nafter = "{rng.uniform(0, 19):.3f}s"')
    drain = rng.choice(["0", "300ms", "10s"]) if is_hostile else "60s"
    return f'{text}\n[in_band]\nbase = {rng.randrange(count)}\ndrain = "{drain}"'


def findings(folder, file, script, **settings):
    logs = []
    result = run(folder, file, script, keep_going=True, log=logs.append, **settings)
    keys = "node", "nodes", "count", "seconds", "cycle", "boot", "pc", "values"
    found = {one["id"]: {key: one[key] for key in keys} for one in result.json["violations"]}
    return result, found, sorted(logs)


@pytest.mark.parametrize("seed", seeds(4))
def test_it_finds_what_the_back_channel_finds(tmp_path, seed):
    rng = random.Random(seed)
    file, script = random_network(rng, False), WATCHER.format(rarity=rng.choice([20, 300]))
    result, *found = findings(tmp_path, file, script, seed=seed, in_band=True)
    oracle, *expected = findings(tmp_path, file, script, seed=seed)
    assert found == expected and expected[1]
    assert not result.json["in_band"]["unconfirmed"] + result.json["in_band"]["never_heard"]
    for node in oracle.json["nodes"]:  # One that is off at the end finishes when it is back.
        assert outputs(result)[node["id"]][: len(node["outputs"])] == node["outputs"]


@pytest.mark.parametrize("seed", seeds(6))
def test_what_it_misses_it_doubts_and_it_makes_nothing_up(tmp_path, seed):
    rng = random.Random(seed)
    file = random_network(rng, True)
    script = """
        (on (given (change count) (< 14e9 (now) 18e9))
          (output count)
          (check "seldom" (> (modulo (+ (now) node-id) 97) 0)))"""
    result, found, _ = findings(tmp_path, file, script, seed=seed, in_band=True)
    oracle, expected, _ = findings(tmp_path, file, script, seed=seed)
    assert all(set(one["nodes"]) <= set(expected[id]["nodes"]) for id, one in found.items())
    reach = result.json["in_band"]
    doubted = {*reach["never_loaded"], *reach["never_heard"], *reach["unconfirmed"]}
    for id, told in outputs(result).items():
        assert set(told) <= set(outputs(oracle)[id])
        if id not in doubted and reach["versions"][0]["installed_seconds"][str(id)] < 14:
            assert told == outputs(oracle)[id]
    assert not (doubted and (status(result) == 0 or result.json["complete"]))


def test_a_module_spreads_hop_by_hop_in_frames_that_the_links_lose(tmp_path):
    settings = {"network": str(write(tmp_path, line(count=6))), "in_band": True}
    deployment = Deployment(*read_scripts([], [WATCHER.format(rarity=9)], **settings))
    outcome = start_run(deployment, print).to_end()
    hops = [hop for hop in outcome.record.hops() if hop.tag == "%piece" and hop.values[0] == 1]
    assert max(len(hop.data) for hop in hops) == 116 and "lost" in {hop.fate for hop in hops}
    for id in range(1, 6):
        heard = [hop for hop in hops if (hop.receiver, hop.fate) == (id, "heard")]
        firsts = {hop.values[2]: hop for hop in reversed(heard)}
        assert b"".join(firsts[i].values[3] for i in sorted(firsts)) == deployment.versions[0].data
        whole_at = max(hop.arrived_ns for hop in firsts.values())
        assert 0 <= outcome.in_band.versions[0].installed_ns[id] - whole_at < 20_000


def test_a_node_that_joins_late_is_checked_at_once(tmp_path):
    file = line(nodes(9, 'start = "3s"') + link(3, 9, "both = true"))
    result = run(tmp_path, file, '(invariant "few nodes" (< node_id 9))', in_band=True)
    (found,) = result.json["violations"]
    assert found["node"] == 9 and 3 < found["seconds"] < result.json["seconds"] < 4
    assert not any((hop["tag"] or "").startswith("%") for hop in found["hops"])


def test_a_node_that_boots_all_the_time_takes_part(tmp_path):
    file = line(nodes(9, "fail_every = [5000, 15000]") + link(3, 9, "both = true"))
    result = run(tmp_path, file, HOLDS, in_band=True)
    assert (status(result), result.json["complete"]) == (0, True)
    assert result.json["nodes"][-1]["boots"] > 200


def test_a_violation_as_the_power_fails_is_told_after_the_next_boot(tmp_path):
    file = line(nodes(9, 'outages = ["2s..3s"]') + link(3, 9, "both = true"))
    result = run(tmp_path, file, '(on power-fail (violation "it failed"))', in_band=True)
    (found,) = result.json["violations"]
    assert (found["node"], round(found["seconds"], 3)) == (9, 2) and result.json["seconds"] > 3


def test_a_checkpoint_from_before_the_module_is_no_bad_restore(tmp_path):
    script = """
        (import (wringerx intermittent))
        (define-event checkpoint-start (call mote_wait))
        (define-event checkpoint (call mote_init))
        (define-event restore (call main))
        (restores-match count)"""
    file = line(nodes(9, 'start = "1s"\noutages = ["3s..3.1s"]') + link(3, 9, "both = true"))
    assert not run(tmp_path, file, script, in_band=True).violations


def test_an_alarm_rings_once_after_its_latest_setting_in_this_boot(tmp_path):
    script = """
        (define bell (make-alarm))
        (on (given (after (ms 10)) (= (boots) 1)) (set-alarm! bell (ms 100)))
        (on (given (after (ms 50)) (= (boots) 1)) (set-alarm! bell (ms 200)))
        (on (alarm bell) (output (quotient (now) 1000000)) (set-alarm! bell (ms 900)))"""
    file = f'duration = "2s"{SERIAL}' + nodes(0, 'outages = ["500ms..600ms"]')
    assert outputs(run(tmp_path, file, script)) == {0: [250]}


def test_versions_replace_each_other_and_unload(tmp_path):
    script = "(on (every (ms 500)) (output '{0})) (on finish (output 'end))"
    (tmp_path / "second.scm").write_text(script.format("b"))
    updates = """
        [[in_band.updates]]
        at = "2.2s"
        scripts = ["second.scm"]
        [[in_band.updates]]
        at = "4.2s"
        scripts = []"""
    file = line(nodes(9, 'outages = ["1.7s..5s"]') + link(3, 9, "both = true") + updates, loss=0)
    result = run(tmp_path, file, script.format("a"), in_band=True, time_limit=7)
    assert outputs(result)[1] == [*"aaaa", "end", *"bbbb", "end"]
    assert outputs(result)[9] == [*"aaa", "end"]
    assert status(result) == 4 and result.json["in_band"]["never_loaded"] == [9]
    assert "node 9 never got version 2 of the module" in result.json["warnings"]
    assert "sent only with --in-band" in run(tmp_path, file, "1").json["warnings"][0]
    early = run(tmp_path, file, script.format("a"), in_band=True, time_limit=1.2)
    assert status(early) == 4 and early.json["in_band"]["versions"][1]["installed_seconds"] == {}


@pytest.mark.parametrize(
    ("links", "key", "words"),
    [
        (link(9, 3), "never_loaded", "node 9 never got the module"),
        (link(3, 9), "never_heard", "never heard node 9"),
        (
            link(3, 9, "both = true") + link(9, 3, 'loss = 1\nafter = "2s"'),
            "unconfirmed",
            "reports of node 9 may be lost",
        ),
    ],
)
def test_a_violation_that_cannot_get_through_is_no_pass(tmp_path, capsys, links, key, words):
    file = line(f'{nodes(9)}{links}[in_band]\ndrain = "5s"')
    script = '(on (after (ms 3000)) (check "few nodes" (< node-id 9)))'
    assert status(run(tmp_path, file, script)) == 1
    result = run(tmp_path, file, script, in_band=True)
    assert (status(result), result.json["in_band"][key]) == (4, [9])
    assert main(["load", "-e", script, "--network", str(tmp_path / "net.toml"), "--in-band"]) == 4
    assert words in capsys.readouterr().out


def test_reports_go_round_a_parent_that_is_gone(tmp_path):
    links = "".join(link(a, b, "both = true") for a, b in [(0, 1), (1, 4), (0, 2), (2, 3), (3, 4)])
    file = f'duration = "4s"{SERIAL}{nodes([0, "2..4"])}{nodes(1, """outages = ["2s.."]""")}{links}'
    script = '(on (after (ms 3000)) (check "few nodes" (< node-id 4)))'
    assert [one.node for one in run(tmp_path, file, script, in_band=True).violations] == [4]


def test_a_flood_of_logs_is_bounded_and_lets_a_violation_through(tmp_path):
    flood = "(on (given (every (ms 2)) (= node-id 3)) (log (make-bytevector 90)))"
    result = run(tmp_path, line(), flood, in_band=True)
    assert status(result) == 4 and result.json["in_band"]["dropped_reports"] > 1000
    check = '(on (after (ms 3000)) (check "few nodes" (< node-id 3)))'
    assert status(run(tmp_path, line(), flood + check, in_band=True)) == 1


def test_many_children_do_not_flood_their_parent(tmp_path):
    file = f'duration = "1s"{SERIAL}{nodes("0..80")}' + link(0, '"1..80"', "both = true")
    assert status(run(tmp_path, file, HOLDS, in_band=True)) == 0


def test_a_check_that_never_ran_is_doubted_in_band_too(tmp_path):
    result = run(tmp_path, line(), '(on (message \'never) (check "x" (> count 0)))', in_band=True)
    assert status(result) == 4 and "never fired on any node" in result.json["warnings"][0]


@pytest.mark.parametrize("like_hardware", [False, True])
def test_each_firmware_gets_its_own_module(tmp_path, calling, like_hardware):
    own = calling.replace('variables = { node_id = "id" }', 'scripts = "own.scm"')
    (tmp_path / "own.scm").write_text("(on finish (output (> taken 0)))")
    file = line(nodes(9, own) + link(3, 9, "both = true"))
    script = '(on finish (output node_id)) (invariant "it stays" (= node_id node-id))'
    result = run(tmp_path, file, script, in_band=True, like_hardware=like_hardware)
    assert outputs(result) == {0: [0], 1: [1], 2: [2], 3: [3], 9: [9, True]}
    assert status(result) == 0


def test_a_run_in_band_replays(tmp_path):
    script = '(on (after (ms 3000)) (check "few nodes" (< node-id 3)))'
    result = run(tmp_path, line(), script, in_band=True, save=tmp_path / "run.json")
    again = replay(tmp_path / "run.json")
    assert again.json["violations"] == result.json["violations"] != []
    assert again.json["in_band"] == result.json["in_band"]


@pytest.mark.parametrize(
    ("more", "script", "words"),
    [
        ("[in_band]\nbase = 7", "1", "`in-band.base` names an unknown node, 7"),
        ('[[in_band.updates]]\nat = "1s"', "1", "to unload, write"),
        ('[[in_band.updates]]\nat = "0"\nscripts = []', "1", "must be later"),
        ('[[in_band.updates]]\nat = "1s"\nscripts = "gone.scm"', "1", "gone.scm"),
        ("", "(firmware (until main))", "`until` does not go with --in-band"),
        ("", "(on boot (finish!))", "`finish!` does not go with --in-band"),
        ("", "(on boot (log (on-node 1 count)))", "reads other nodes directly"),
        ("", "(on (given packet (= node-id 2)) (car 1))", "on node 2: `car`"),
        ("", "(car 1)", "on node 0: `car`"),
        (nodes(9, 'target = "gdb://localhost:1"'), "1", "only simulated nodes, not node 9"),
    ],
)
def test_what_cannot_run_in_band_is_refused(tmp_path, capsys, more, script, words):
    path = write(tmp_path, line(more))
    assert main(["load", "-e", script, "--network", str(path), "--in-band"]) == 2
    assert words in capsys.readouterr().err


def test_a_radios_stub_is_called_but_does_not_return(tmp_path, calling):
    file = f'duration = "1s"\n{calling}{nodes([0, 1])}{shaped("line")}'
    script = "(expect (call radio_send)) (expect (return radio_send))"
    (doubt,) = run(tmp_path, file, script, in_band=True).warnings
    assert "`(return radio_send)` never fired" in doubt


def test_one_device_has_no_band():
    with pytest.raises(InputError, match="--in-band needs a network"):
        load(text="1", elf=EXAMPLES / "network" / "gossip.elf", in_band=True)


def test_the_papers_module_fits_one_frame_as_the_manual_says():
    logs = []
    result = load(PAPER, in_band=True, keep_going=True, time_limit=4, log=logs.append)
    assert result.violations[0].node == 1 and any(log.endswith("] (1 2 3)") for log in logs)
    reach = result.json["in_band"]
    module = reach["versions"][0]
    (frame,) = module["frames"]
    assert frame <= 116 and len(module["installed_seconds"]) == 7
    data = Deployment(*read_scripts([PAPER], in_band=True)).versions[0].data
    page = read_page("docs/in-band.md")
    for row, size in {
        "The module on the air": len(data),
        "Its frame": frame,
        "Its image": len(expand(data)),
        "The resident agent": reach["resident_bytes"],
    }.items():
        assert next(text for text in page.splitlines() if f"| {row}" in text).endswith(
            f"| {size:,} |"
        )


@pytest.mark.parametrize("name", ["election", "versions", "queues", "routes"])
def test_the_papers_cases_are_caught_in_band_and_their_twins_pass(name):
    script = PAPER.with_name(f"{name}.scm")
    assert load(script, in_band=True).violations[0].id == load(script).violations[0].id
    assert load(script, in_band=True, elf=PAPER.with_name(f"{name}-fixed.elf"))


def test_any_bytes_come_back_from_their_compact_form():
    rng = random.Random(1)
    for _ in range(3000):
        data = bytes(rng.randrange(rng.choice([4, 20, 256])) for _ in range(rng.randrange(80)))
        assert expand(compact(data)) == data
        assert len(expand(data)) <= len(data) * 8 // 3


def test_records_come_in_order_however_their_parcels_do():
    rng, outbox, inbox, parcels = random.Random(1), Outbox(65534), Inbox(), []
    records = [Record(Topic.HITS, (i,), rng.randbytes(rng.randrange(300))) for i in range(300)]
    for record in records:
        outbox.add(record)
        parcels += filter(None, (outbox.take() for _ in range(rng.randrange(6))))
    parcels += iter(outbox.take, None)
    assert max(map(len, parcels)) == 102
    held_back, *others = rng.sample(parcels, len(parcels))
    others += rng.choices(others, k=200)
    early = [record for parcel in others for record in inbox.add(parcel)]
    assert len(early) < len(records) and early + list(inbox.add(held_back)) == records


def test_a_sleeping_base_station_unloads_no_earlier_than_the_end(tmp_path):
    script = "(on finish (output (now)))"
    result = run(tmp_path, line(loss=0), script, in_band=True, time_limit=6.2)
    assert all(6.2e9 <= ns <= result.json["seconds"] * 1e9 for (ns,) in outputs(result).values())


def test_a_path_is_not_broken_while_the_module_spreads(tmp_path):
    script = """(import (wringerx traceroute)) (route-by (lambda (to) (- node-id 1)))
    (path-cost-bound 0 {} (every (ms 100)))"""
    file = f'duration = "7s"\nin_band.base = 3{SERIAL}{nodes("0..3")}' + link(
        2, 1, 'after = "1.5s"'
    )
    file += link(0, 1, "both = true") + link(1, 2) + link(2, 3, "both = true")
    assert status(run(tmp_path, file, script.format(9), in_band=True)) == 0
    assert status(run(tmp_path, file, script.format(2), in_band=True)) == 1
