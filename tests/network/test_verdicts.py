"""How a network's run ends, and what its reports say."""

from xml.etree import ElementTree

import pytest

from tests.network.motes import GOSSIP, SERIAL, link, nodes, run, shaped, write
from wringerx.cli import main

LINE = f'duration = "2s"{SERIAL}{nodes("0..3")}{shaped("line")}'
RELAY = """
(on (given (after (ms 100)) (= node-id 0)) (send 1 'relay))
(on (message 'relay)
  (check "it stays near" (< node-id 2) node-id)
  (when (< node-id 3) (send (+ node-id 1) 'relay)))"""


def test_a_violation_names_its_node_everywhere(tmp_path, capsys):
    junit = tmp_path / "junit.xml"
    flags = ["--network", str(write(tmp_path, LINE)), "--junit", str(junit), "--keep-going"]
    assert main(["load", "-e", RELAY, *flags]) == 1
    assert "node    2, at 0.101" in (text := capsys.readouterr().out)
    assert "and later on node 3" in text and "1 -> 2  message relay" in text
    failure = ElementTree.parse(junit).find(".//failure")
    assert failure.get("message") == "it stays near on nodes 2 and 3"


def test_the_hops_lead_back_from_a_violation(tmp_path):
    result = run(tmp_path, LINE, RELAY)
    (found,) = result.json["violations"]
    assert (result.violations[0].node, found["nodes"], found["count"]) == (2, [2], 1)
    first, second = found["hops"]
    assert [(hop["sender"], hop["receiver"]) for hop in found["hops"]] == [(0, 1), (1, 2)]
    assert (first["cause"], second["cause"]) == (None, first["frame"])
    assert result.json["seconds"] == found["seconds"] == second["arrived_seconds"]


def test_the_earliest_violation_is_the_one_that_stops_the_run(tmp_path):
    script = '(on (after (- 900 (* 10 node-id))) (violation "late"))'
    assert [one.node for one in run(tmp_path, LINE, script).violations] == [3]


def test_a_check_must_fire_on_some_node(tmp_path):
    check = '(on (message \'x) (check "fine" (= (arg 0) 1)))'
    assert run(tmp_path, LINE, check + "(on (given boot (= node-id 0)) (send 1 'x 1))").ok
    result = run(tmp_path, LINE, check)
    assert not result.ok and "never fired on any node, so its check never ran" in result.report


@pytest.mark.parametrize(
    ("fate", "check", "why"),
    [
        ('outages = "1s.."', '(on finish (check "x" (< node-id 4)))', "did not live to `finish`"),
        ('start = "5s"', '(invariant "x" (< node_id 4))', "never had power"),
        ("fail_every = 20", '(invariant "x" (< node_id 4))', "`(call main)` never fired"),
    ],
)
def test_a_check_that_a_node_has_missed_is_no_pass(tmp_path, fate, check, why):
    file = LINE + nodes(4, fate)
    result = run(tmp_path, file, check, time_limit=1.1 if "finish" in check else 0.3)
    assert not result.ok and "this check never ran on node 4, " in result.report
    assert why in result.report
    assert run(tmp_path, file, f"(unless (= node-id 4) {check})", time_limit=0.3).ok


def test_an_invariant_with_its_own_start_may_be_for_some_nodes(tmp_path):
    result = run(tmp_path, LINE, '(invariant "x" (< count 99) (from (given packet (= node-id 1))))')
    assert result.ok and not result.json["complete"]
    assert "never ran on nodes 0, 2 and 3" in result.report


def test_a_check_that_no_node_has(tmp_path):
    check = '(when (= node-id 20) (invariant "x" #f))'
    alone, beside = (run(tmp_path, LINE, check + more) for more in ("", "(expect boot)"))
    assert not alone.ok and beside.ok
    assert all("no node came to this check" in one.report for one in (alone, beside))


def test_each_check_must_find_its_node_up(tmp_path):
    script = """(when (= node-id 0)
      (on (after (ms 10)) (check "early" (< (on-node 4 count) 99)))
      (on (after (ms {})) (check "late" (< (on-node 4 count) 99))))"""
    file = LINE + nodes(4, 'outages = "1s.."')
    assert run(tmp_path, file, script.format(900)).ok
    assert (
        "inconclusive: `on-node` never found node 4"
        in run(tmp_path, file, script.format(1100)).report
    )


def test_what_comes_too_late_is_a_warning(tmp_path):
    file = LINE + nodes(4, 'flips = [{ at = "5s", place = "count", bit = 1 }]')
    first, second = run(tmp_path, file, "(on finish (broadcast 'bye))").json["warnings"]
    assert "sent at `finish`" in first and "node 4: a flip or an outage is due after" in second


def test_the_json_sums_the_energy(tmp_path):
    found = run(tmp_path, LINE, seed=5).json
    assert found["powered_seconds"] == pytest.approx(8, abs=0.01) and found["brownouts"] == 0
    assert found["joules"] == sum(node["joules"] for node in found["nodes"]) > 0
    assert {node["seed"] for node in found["nodes"]} == {5}


def test_until_must_be_reached_on_all_nodes(tmp_path):
    assert run(tmp_path, LINE, until="(after (ms 10))").json["seconds"] == 0.01
    result = run(tmp_path, LINE, until="(given (after (ms 10)) (< node-id 3))")
    assert not result.ok and "was not reached on node 3 in 2.0" in result.report


def test_a_crash_is_that_nodes_violation(tmp_path):
    script = "(on (given (after 5000) (= node-id 2)) (set-reg! 'pc #x1000) (set-reg! 'sr 0))"
    result = run(tmp_path, LINE, script, keep_going=True)
    assert [(one.name, one.node) for one in result.violations] == [("crash", 2)]
    assert [one["state"] for one in result.json["nodes"]].count("crashed") == 1


def test_a_partition(tmp_path):
    file = (
        SERIAL
        + nodes("0..5")
        + shaped("line", 'nodes = "0..3"')
        + link(4, 5)
        + link(3, 4, "loss = 1")
    )
    result = run(tmp_path, file)
    assert not result.ok and not result.violations
    assert (
        "partitioned into 2 parts that no link joins: (nodes 0..3) and (nodes 4 and 5)"
        in result.report
    )
    assert run(tmp_path, "partitioned = true" + file).ok
    assert run(tmp_path, file + link(3, 4, 'after = "9s"\nloss = 0.5')).ok


@pytest.mark.parametrize(
    "script",
    [
        "(on boot (broadcast 'echo)) (on (message 'echo) (broadcast 'echo))",
        "(on boot (do ((i 0 (+ i 1))) ((= i 300000)) (broadcast 'echo i)))",
    ],
)
def test_a_flood_ends_the_run(tmp_path, script):
    result = run(tmp_path, f'duration = "1h"{SERIAL}{nodes("0..8")}{shaped("grid")}', script)
    assert not result.ok and result.json["seconds"] < 2
    assert "a message flood" in result.report and "such as `echo`" in result.report


def test_other_commands_refuse_a_network(tmp_path, capsys):
    assert main(["hunt", "--elf", str(GOSSIP), "--network", str(write(tmp_path, LINE))]) == 2
    assert "not a network" in capsys.readouterr().err


def test_plan_shows_each_kind_of_node(tmp_path, capsys):
    (script := tmp_path / "relay.scm").write_text(RELAY)
    file = write(tmp_path, LINE + nodes(4, "fail_every = 9000"))
    assert main(["plan", str(script), "--network", str(file)]) == 0
    first, second = capsys.readouterr().out.split("node 4:")
    assert first.startswith("nodes 0..3:") and "power-fail!" in second and "%send" in first


def test_the_nodes_that_never_ran_a_check_are_named(tmp_path):
    script = """(on (given boot (= node-id 0)) (send 1 'x 1))
    (on (message 'x) (check "fine" (= (arg 0) 1)))
    (on (given (message 'x) (= node-id 1)) (check "chosen" (= (arg 0) 1)))"""
    result = run(tmp_path, LINE, script, time_limit=0.1)
    (warning,) = result.json["warnings"]
    assert result.ok and "never ran on nodes 0, 2 and 3, where `(message 'x)` never" in warning


def test_a_message_to_a_node_out_of_reach_gets_a_warning(tmp_path):
    script = "(on boot (send (* 2 node-id) 'x) (broadcast 'x))"
    (warning,) = run(tmp_path, LINE, script, time_limit=0.1).json["warnings"]
    assert warning.startswith("nodes 2 and 3: 2 messages") and "2 -> 4 and 3 -> 6" in warning


def test_a_node_that_is_off_at_the_end_has_the_networks_time(tmp_path):
    file = LINE + nodes(4, 'supply = "10uF,in=1uA"') + nodes(5, 'outages = "0.1s.."')
    *_, harvesting, failed = run(tmp_path, file, time_limit=0.5).json["nodes"]
    assert [(one["state"], one["seconds"]) for one in (harvesting, failed)] == [("off", 0.5)] * 2
