"""The predicates and tools for networks, on traffic that the tests make up."""

import random

import networkx
import pytest

from tests.effort import seeds
from tests.network.motes import GOSSIP, SERIAL, link, nodes, outputs, run, shaped
from wringerx import WringerxError, load

QUIET = SERIAL.replace('radio = { uart = "UCA0" }', "")  # The application sends nothing.
IMPORTS = "(import (wringerx network))"


def at(ms, id, action):
    return f"(when (= node-id {id}) (on (nth 1 (after (ms {ms}))) {action}))"


def off(ids, period):
    return nodes(ids, f'outages = ["{period}"]')


def found(result):
    return [(one["node"], one["values"]) for one in result.json["violations"]]


def file(count, links=None, seconds=3, top=QUIET):
    return f'duration = "{seconds}s"{top}{nodes(f"0..{count - 1}")}{links or shaped("full")}'


@pytest.mark.parametrize(
    ("clauses", "second", "is_found"),
    [
        ("", at(590, 2, "(send 1 'lead 7 2)"), True),  # This one is overheard.
        ("", at(610, 2, "(send 1 'lead 7 2)"), False),
        ("", at(200, 1, "(broadcast 'lead 7 1)"), False),
        ("(term (arg 0))", at(200, 2, "(broadcast 'lead 8 2)"), False),
        ("(term (arg 0))", at(200, 2, "(broadcast 'lead 8 2) (broadcast 'lead 7 2)"), True),
        ("(leader (arg 1))", at(200, 2, "(broadcast 'lead 7 1)"), False),
        ("(leader (arg 1)) (term (arg 0))", at(200, 1, "(broadcast 'lead 7 2)"), True),
    ],
)
def test_one_leader(tmp_path, clauses, second, is_found):
    script = f"""{IMPORTS} {at(100, 1, "(broadcast 'lead 7 1)")} {second}
    (when (= node-id 0)
      (one-leader (any (message 'lead) (overheard 'lead)) (within (ms 500)) {clauses}))"""
    result = run(tmp_path, file(3, seconds=1), script)
    assert found(result) == [(0, {"leader": 2, "rival": 1})] * is_found
    assert result.ok != is_found


def test_a_leader_that_is_never_heard_is_no_pass(tmp_path):
    result = run(tmp_path, file(2), f"{IMPORTS} (one-leader packet (within (ms 500)))")
    assert not result.ok and "never fired on any node" in result.json["warnings"][0]


def jumps(folder, outage, step, lost_until="0s"):
    """Node 0 counts, and tells nobody. At 2 s a packet moves the count of node 1 from 0."""
    text = f'''duration = "3s"{SERIAL}{off(0, "0s..")}{nodes(1)}
    {off(2, outage)}{nodes(3)}{link(3, "[0, 1]")}
    {link(2, 1, f'after = "{lost_until}"')}'''
    script = f"""{IMPORTS} (no-jump-after-reboot count (by 10) (within (ms 500)))
    {at(2000, 3, f"(send-packet! 1 (bytevector {step % 256} {step // 256}))")}"""
    return run(folder, text, script)


@pytest.mark.parametrize(
    ("outage", "step", "lost_until", "verdict"),
    [
        ("1s..1.9s", 11, "0s", "violation"),
        ("1s..1.9s", 10, "0s", "nothing"),
        ("1s..1.9s", 65526, "0s", "nothing"),  # ten back, around the end
        ("1s..1.9s", 65525, "0s", "violation"),
        ("1s..1.9s", 11, "2.3s", "violation"),  # The word comes after the jump.
        ("1s..1.9s", 11, "2.9s", "no check"),
        ("1s..1.4s", 11, "0s", "warning"),
        ("1s..2.1s", 11, "0s", "warning"),
    ],
)
def test_a_jump_and_a_reboot_are_correlated(tmp_path, outage, step, lost_until, verdict):
    result = jumps(tmp_path, outage, step, lost_until)
    values = {"rebooted-neighbour": 2, "before": 0, "since": step}
    assert found(result) == [(1, values)] * (verdict == "violation")
    is_warned = any("count jumped, but no neighbour" in text for text in result.json["warnings"])
    assert is_warned == (verdict in ("warning", "no check"))


def test_nodes_that_reboot_together_may_catch_up(tmp_path):
    text = f'duration = "7s"{SERIAL}{nodes(0)}{off([1, 2], "5s..5.5s")}'
    script = f"{IMPORTS} (no-jump-after-reboot count (by 10) (within (ms 1000)))"
    result = run(tmp_path, text + shaped("line"), f"{script} (on finish (output count))")
    assert result.ok and not result.json["warnings"] and outputs(result)[2][0] > 20


def test_density_counts_those_heard_within_the_time(tmp_path):
    beacons = "".join(at(100 * id, id, "(broadcast 'hello)") for id in (1, 2, 3))
    script = f"{IMPORTS} {beacons} (density-bound 2 (within (ms {{}})) (of (message 'hello)))"
    assert run(tmp_path, file(4), script.format(190)).ok
    assert found(run(tmp_path, file(4), script.format(210))) == [(0, {"(neighbours)": [1, 2, 3]})]


@pytest.mark.parametrize(
    ("change", "is_found"), [("loss = 0.1", False), ("loss = 0.8", True), ("rssi = -86", True)]
)
def test_a_link_is_held_to_its_ratio_and_strength(tmp_path, change, is_found):
    links = shaped("line") + link(1, 2, f'after = "3s"\n{change}')
    result = run(tmp_path, file(3, links, 20, SERIAL), f"{IMPORTS} (link-bound 0.6 -85)")
    assert [(node, values["(sender)"]) for node, values in found(result)] == [(2, 1)] * is_found
    assert result.ok != is_found


@pytest.mark.parametrize("seed", seeds(2))
def test_ping_counts_the_hops_of_a_shortest_path(tmp_path, seed):
    graph = networkx.gnm_random_graph(14, 15, seed=seed)
    links = "".join(link(a, b, "both = true") for a, b in graph.edges)
    pings = "".join(at(100 + 50 * id, 0, f"(ping {id})") for id in graph)
    text = "partitioned = true\n" + file(14, links)
    result = run(tmp_path, text, f"(import (wringerx ping)) {pings}")
    distances = networkx.shortest_path_length(graph, 0)
    answers = {id: hops for _, id, hops in outputs(result)[0]}
    assert answers.keys() == set(graph) and result.ok
    assert {id: hops for id, hops in answers.items() if hops is not False} == distances


def test_neighbours_answer_for_a_dead_node_over_lossy_links(tmp_path):
    text = f'''duration = "6s"{SERIAL}{nodes("0..7")}{off(8, "3s..")}
    {shaped("grid", "loss = 0.2")}{link(8, 5, "rssi = -90")}'''
    script = f"""(import (wringerx ping)) (log-neighbours)
    (share-state (every (ms 400)) (boots) 'up)
    {at(1000, 0, "(ping 8)")}
    {at(3500, 0, "(ping 8 (lambda (hops) (output hops) (query-help 8)))")}"""
    for seed in range(4):
        result = run(tmp_path, text, script, seed=seed)
        alive, dead, (_, _, answers) = outputs(result)[0]
        assert alive[2] >= 4 and dead is False and not result.json["warnings"]
        assert [(id, rssi, state) for id, _, rssi, _, state in answers] == [
            (5, -90, [1, "up"]),
            (7, -60, [1, "up"]),
        ]
        assert all(1500 < age < 2500 and 0.4 < ratio <= 1 for _, age, _, ratio, _ in answers)


def test_sixty_neighbours_answer_without_a_flood(tmp_path):
    script = f"""(import (wringerx ping)) (log-neighbours (message 'hello) (arg 0))
    {at(50, 60, "(broadcast 'hello 9)")} {at(100, 0, "(query-help 60)")}"""
    result = run(tmp_path, file(61, seconds=1.2), script)
    ((_, _, answers),) = outputs(result)[0]
    assert result.ok and [(one[0], one[4]) for one in answers] == [(id, [9]) for id in range(60)]


def traced(folder, text, router, origin, destination, **settings):
    script = f"""(import (wringerx traceroute)) (route-by (lambda (to) {router}))
    {at(100, origin, f"(traceroute {destination})")}"""
    ((_, _, ending, hops),) = outputs(run(folder, text, script, **settings))[origin]
    return ending, hops


@pytest.mark.parametrize(
    ("router", "ending", "hops"),
    [
        ("(- node-id 1)", "reached", [[2, 1, -60], [1, 1, -80], [0, 1, -60]]),
        ("(if (= node-id 1) 65535 (- node-id 1))", "no-route", [[2, 1, -60], [1, 1, -80]]),
        ("#f", "no-route", []),
        ("(if (= node-id 2) 0 2)", "broken", [[2, 1, -60], [0, 16, False]]),
        ("(if (= node-id 2) 1 2)", "loop", [[2, 1, -60], [1, 1, -80], [2, 1, -60]]),
    ],
)
def test_traceroute_follows_the_router(tmp_path, router, ending, hops):
    links = shaped("line") + link(2, 1, 'rssi = -80\ndelay = "50ms"')
    assert traced(tmp_path, file(4, links), router, 3, 0) == (ending, hops)


def test_the_longest_route_fits_a_message(tmp_path):
    text = f'duration = "2s"{QUIET}{nodes("65500..65523")}{shaped("line")}'
    for destination, ending in ((65522, "reached"), (65523, "too-long")):
        hops = [[id, 1, -60] for id in range(65501, 65523)]
        assert traced(tmp_path, text, "(+ node-id 1)", 65500, destination) == (ending, hops)


def test_transmissions_average_what_the_loss_predicts_and_each_arrives_once(tmp_path):
    script = """(import (wringerx hops))
    (on-delivery 'number (lambda (from value) (output value)))
    (on (given (every (ms 50)) (= node-id 0))
      (when (<= (hits) 300) (deliver! 1 'number (hits) (lambda (tries rssi) (output tries)))))"""
    links = link(0, 1, "loss = 0.4") + link(1, 0, "loss = 0.2")
    seen = outputs(run(tmp_path, file(2, links, 16), script))
    assert sorted(seen[1]) == list(range(1, 301))
    assert sum(seen[0]) / 300 == pytest.approx(1 / (0.6 * 0.8), rel=0.12)


def test_later_keeps_its_times_across_an_outage(tmp_path):
    delays = random.Random(1).sample(range(0, 2000, 30), 20)
    calls = "".join(f"(later (ms {ms}) (lambda () (output (list {ms} (now)))))" for ms in delays)
    text = f'duration = "3s"{QUIET}{off(0, "1s..1.5s")}'
    seen = outputs(run(tmp_path, text, f"(import (wringerx hops)) (on (nth 1 boot) {calls})"))[0]
    assert sorted(ms for ms, _ in seen) == sorted(delays)
    for ms, ns in seen:
        assert 0 <= ns / 1e6 - (1500 if 990 <= ms < 1500 else ms) < 12


def test_a_path_is_not_passed_on_too_few_traces(tmp_path):
    script = """(import (wringerx traceroute)) (route-by (lambda (to) {}))
    (path-cost-bound 0 1 (every (ms 400)) (times {}))"""
    assert run(tmp_path, file(2), script.format(0, 4)).ok
    short = run(tmp_path, file(2), script.format("#f", 9))
    assert not short.ok and not found(short)
    lost = {"ending": "no-route", "transmissions": 0, "hops": []}
    assert found(run(tmp_path, file(2), script.format("#f", 4))) == [(1, lost)]


def test_each_node_needs_its_traces(tmp_path):
    script = """(import (wringerx traceroute)) (route-by (lambda (to) 0))
    (path-cost-bound 0 1 (every (ms 400)))"""
    result = run(tmp_path, file(2) + nodes(2, 'start = "2s"'), script)
    assert not result.ok and "node 2: `path-cost-bound` had fewer traces" in result.report


def test_the_last_trace_of_a_run_counts(tmp_path):
    script = """(import (wringerx traceroute)) (route-by (lambda (to) 0))
    (path-cost-bound 0 0 (every (ms 700)))"""
    assert [node for node, _ in found(run(tmp_path, file(2), script))] == [1]


@pytest.mark.sparse
@pytest.mark.parametrize("in_band", [False, True])
@pytest.mark.parametrize("question", ["ping 7", "query-help 7", "traceroute 7", "ask!"])
def test_a_question_that_is_open_at_the_end_is_no_pass(tmp_path, question, in_band):
    script = f"""(import (wringerx ping) (wringerx traceroute) (wringerx hops))
    (route-by (lambda (to) 9)) (query-timeout! (ms 1500))
    {at("{}", 1, f"({question} (lambda answer (output 'told)))")}"""
    late = run(tmp_path, file(3), script.format(2950), in_band=in_band)
    assert not late.ok and not outputs(late)[1]
    assert "inconclusive: node 1: a question of" in late.report
    early = run(tmp_path, file(3), script.format(1000), in_band=in_band)
    assert early.ok and outputs(early)[1] == ["told"]


@pytest.mark.parametrize("ending", ["(halt!)", "(finish!)", "#f"])
def test_a_question_stays_open_however_its_node_ends(tmp_path, ending):
    script = f"(import (wringerx ping)) {at(100, 2, f'(ping 7) {ending}')}"
    result = run(tmp_path, file(2) + off(2, "0.2s.."), script)
    assert not result.ok and "node 2: a question of" in result.report


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("(import (wringerx traceroute)) (on (after 9000) (traceroute 1))", "(route-by "),
        ("(import (wringerx traceroute)) (path-cost-bound 0 1 (every 9) (times 0))", "`times`"),
        (f"{IMPORTS} (link-bound 60 -85)", "a reception ratio is from 0 to 1"),
        (f"{IMPORTS} (density-bound 3 (within 500))", "expected (ms N) or (us N)"),
        (f"{IMPORTS} (one-leader packet (within (ms 1)) (round 1))", "(term X) or (leader ID)"),
    ],
)
def test_a_wrong_use_names_its_cause(tmp_path, script, message):
    with pytest.raises(WringerxError) as error:
        run(tmp_path, file(2), script)
    assert message in str(error.value)


def test_importing_with_no_network_says_how_to_get_one():
    with pytest.raises(WringerxError, match=r"needs a network(?s:.*)pass --network"):
        load(text="(import (wringerx ping))", elf=GOSSIP)


@pytest.mark.parametrize("size", [0, 102, 103])
def test_values_are_collected_up_to_their_limit_of_size(tmp_path, size):
    """Through another node, and for long enough that the frames' numbers take more bytes."""
    script = f"""(import (wringerx collection))
    (define collect!
      (collection ('route 'value 'answer) (= node-id 0)
        (lambda (value) (output (+ (* 1000 (bytevector-length value)) (first-byte value))))
        (lambda () #f)))
    (define (first-byte value) (if (zero? {size}) 0 (bytevector-u8-ref value 0)))
    (when (= node-id 2)
      (on (after (ms 1)) (do ((n 0 (+ n 1))) ((= n 100)) (collect! (make-bytevector {size} n)))))"""
    network = file(3, shaped("line"))
    if size > 102:
        with pytest.raises(WringerxError, match="at most 102 bytes, not 103"):
            run(tmp_path, network, script)
        return
    expected = {1000 * size + n for n in range(100 if size else 1)}
    assert set(outputs(run(tmp_path, network, script))[0]) == expected


@pytest.mark.parametrize(("leader", "count"), [("(sender)", 1), ("(list 1 2)", 0)])
def test_terms_and_leaders_may_be_any_values(tmp_path, leader, count):
    claims = " ".join(at(100 * id, id, "(broadcast 'lead)") for id in (1, 2))
    script = f"""{IMPORTS} {claims} (when (= node-id 0)
      (one-leader (message 'lead) (within (ms 500)) (term (bytevector 1 2)) (leader {leader})))"""
    assert len(run(tmp_path, file(3, seconds=1), script).violations) == count
