"""Commands through the probe's image, against the same on the simulator."""

import tomllib
from dataclasses import replace

import pytest

from tests.boards.nucleo.devices import Device, cortex_m, msp430
from tests.boards.nucleo.rig import FLOATING, MILLISECOND, NO_PLL, Nucleo
from tests.campaign.devices import ROWS, VARIABLES, project, simulated_rows, table
from tests.effort import EFFORT, fewer, scaled
from tests.gdb.servers import PATIENCE
from tests.toolchain import build_msp430
from wringerx.native import lib
from wringerx.probe.events import Report
from wringerx.probe.transports import USUAL_WAIT
from wringerx.session.session import read_scripts

pytestmark = pytest.mark.slow

SPARE = 0x2001_0FF0  # lasting, and not the firmware's


@pytest.fixture(params=["spy-bi-wire", "swd"])
def device(request, tmp_path):
    return cortex_m(tmp_path) if request.param == "swd" else msp430("checkpoints")


def findings(result):
    return result["stop"], result["boots"], result["outputs"], ids(result)


def ids(result):
    return [violation["id"] for violation in result["violations"]]


def is_left_powered(board):
    with board.paused():
        board.run(10 * MILLISECOND)
    return board.view.microvolts == 3_300_000


def as_on_the_simulator(device, wringerx):
    expected_code, expected = wringerx("load", device.script, "--elf", device.elf)
    with device.wired() as board:
        code, result = wringerx("load", device.script, *device.flags(board))
        assert code == expected_code, result
        assert findings(result) == findings(expected)
        assert board.view.power_cuts == 1
        assert is_left_powered(board)
    return code, result


def test_inks_bug_is_found_over_spy_bi_wire(wringerx, tmp_path):
    device, sooner = msp430("tasks"), tmp_path / "sooner.scm"
    sooner.write_text(device.script.read_text().replace("(within 50000)", "(within 3000)"))
    code, result = as_on_the_simulator(replace(device, script=sooner), wringerx)
    assert (code, ids(result)) == (1, ["thread.next-makes-no-progress"])
    assert any("ran unwatched" in warning for warning in result["warnings"])


def test_its_fix_is_silent(wringerx, tmp_path):
    keys, device = min(EFFORT, 32), msp430("tasks", is_fixed=True)
    sources = {path.name: path.read_text() for path in device.elf.parent.glob("*.[ch]")}
    sources["cuckoo.c"] = sources["cuckoo.c"].replace("KEYS = 32", f"KEYS = {keys}")
    device = replace(device, elf=build_msp430(tmp_path, sources, "-DFIXED"))
    code, result = as_on_the_simulator(device, wringerx)
    assert (code, result["outputs"]) == (0, [{"inserted": keys, "found": keys}])


def test_a_bad_restore_is_found_over_swd(wringerx, tmp_path):
    code, result = as_on_the_simulator(cortex_m(tmp_path), wringerx)
    assert (code, ids(result)) == (1, ["bad-restore-of-state"])


def test_a_good_restore_is_silent(wringerx, tmp_path):
    code, result = as_on_the_simulator(cortex_m(tmp_path, is_fixed=True), wringerx)
    assert (code, result["stop"], result["warnings"]) == (0, "finished", [])


@pytest.mark.parametrize("device", fewer(["swd", "spy-bi-wire"], 1), indirect=True)
def test_a_supply_that_stays_on_is_the_cause_and_the_results_so_far_are_kept(device, wringerx):
    script = ["-e", "(on (call save_state) (output (hits)) (when (= (hits) 2) (power-fail!)))"]
    # On its slowest clock, which only SWD can use, the probe's patience takes fewest instructions.
    with device.wired(NO_PLL if device.chip == "cortex-m4" else 0) as board:
        board.view.is_fed_elsewhere = True
        code, result = wringerx("load", *script, *device.flags(board))
        board.view.is_fed_elsewhere = False
        assert is_left_powered(board)
        assert board.view.power_cuts == 0
    assert (code, result["so_far"]["outputs"]) == (3, [1, 2])
    assert "supply stayed on" in result["error"]


def test_loose_wires_are_the_cause(device, wringerx):
    with Nucleo() as board:
        code, result = wringerx("load", device.script, *device.flags(board))
        assert is_left_powered(board)
    assert code == 3
    assert "does not answer" in result["error"]


def test_a_fault_of_the_probes_own_gives_the_power_back(tmp_path):
    device = cortex_m(tmp_path)
    script = "(on (call save_state) (power-fail!))"
    with device.wired() as board, device.running(board, script), board.paused():
        board.run_until(lambda: board.view.microvolts < 300_000)
        board.enter_hard_fault()
        board.run(10 * MILLISECOND)
        assert (board.view.microvolts, board.view.is_led_lit) == (3_300_000, True)
        assert list(board.view.drives) == [FLOATING] * 3


def test_it_keeps_watch_while_the_host_is_away_and_counts_what_it_drops(tmp_path):
    device = cortex_m(tmp_path)
    script = f"""(define seen 0)
        (on (call load_state)
          (when (> (peek {SPARE} 'u8) 0)
            (set! seen (+ seen 1))
            (log (make-vector 100 seen)))
          (check "early" (< seen 30))
          (if (= seen 30) (finish!) (power-fail!)))"""
    with device.wired() as board:
        with board.paused():
            board.poke(SPARE, b"\0")
        with device.running(board, script) as probe:
            with board.paused():
                board.view.is_unplugged = True
                board.poke(SPARE, b"\1")
                cuts = board.view.power_cuts
                board.run_until(lambda: board.view.power_cuts >= cuts + 29)
                board.run(100 * MILLISECOND)
                board.view.is_unplugged = False
            reports = []
            while isinstance(event := probe.next_event(), Report):
                reports.append(event.kind)
            dropped, dropped_violations = probe.take_drops()
    assert reports[-1] == lib.WX_REPORT_VIOLATION
    assert (reports.count(lib.WX_REPORT_LOG) + dropped, dropped_violations) == (30, 0)
    assert dropped > 0


def test_an_endless_loop_gets_a_budget_that_ends_before_the_host_gives_up():
    device, tried = msp430("checkpoints"), scaled(5000)
    budget = read_scripts([], target="serial://probe")[1].handler_steps
    loop = f"(on boot (do ((n 0 (+ n 1))) ((= n {tried}))) (power-fail!))"
    with device.wired() as board, device.running(board, loop), board.paused():
        times = []
        for cuts in (board.view.power_cuts + 1, board.view.power_cuts + 2):
            board.run_until(lambda cuts=cuts: board.view.power_cuts == cuts)
            times.append(board.view.now / 1e9)
    assert (times[1] - times[0]) * budget / tried < USUAL_WAIT


@pytest.mark.parametrize("device", fewer(["swd", "spy-bi-wire"], 1), indirect=True)
def test_a_hunts_finding_replays(device, wringerx, tmp_path):
    saved = tmp_path / "bug.json"
    _, hunt = wringerx("hunt", device.script, "--depth", 1, "--save", saved)
    with device.wired() as board:
        code, result = wringerx("replay", saved, "--target", board.target, "--flash")
        assert board.view.power_cuts == 1
    assert (code, ids(result)) == (1, [hunt["findings"][0]["id"]])


@pytest.mark.parametrize(("family", "chip"), [("msp430", "msp430fr5969"), ("cortex-m0plus",) * 2])
def test_a_sampled_campaign_has_the_simulators_outcomes(family, chip, tmp_path):
    made = project(tmp_path, family, table(variables=VARIABLES, samples=scaled(4)))
    nv = tuple(tomllib.loads((tmp_path / "c.toml").read_text())["nv"])
    with Nucleo(tmp_path / "app.elf", chip, nv) as board:
        code, report = made.run("--target", board.target, "--flash", "--time-limit", PATIENCE)
    assert (code, report["faults"], report["unjudged"]) == (0, scaled(4), 0), report
    assert made.sql(ROWS) == simulated_rows(made)


def test_it_is_a_node_of_a_network(tmp_path, wringerx):
    device = Device(build_msp430(tmp_path, "int main(void) { for (;;) {} }"), "msp430fr5969")
    script = """
        (on (given (call main) (= node-id 7)) (send 1 'hello -70 '(2.5 #u8(9))))
        (on (message 'hello) (send (sender) 'back (arg 1) (arg 0)) (finish!))
        (on (message 'back) (output (sender) (rssi) (arg 0) (arg 1)) (finish!))"""
    with device.wired() as board:
        (file := tmp_path / "net.toml").write_text(f"""
            duration = "{PATIENCE}s"
            firmware = '{device.elf}'
            nodes = [{{ id = 1 }}, {{ id = 7, target = "{board.target}" }}]
            links = [{{ shape = "line", rssi = -81 }}]""")
        code, result = wringerx("load", "-e", script, "--network", file, "--flash")
    assert (code, result["outputs"]) == (0, [1, -81, [2.5, [9]], -70])


def test_a_full_arena_is_named_and_the_probe_serves_the_next_script(wringerx, tmp_path):
    device = cortex_m(tmp_path, is_fixed=True)
    keep = "(define b (make-bytevector {} 7)) (on boot (output (bytevector-length b)) (finish!))"
    leak = "(on boot (let more ((all '())) (more (cons (make-bytevector 500 0) all))))"
    too_long = "".join(f"(on boot (output #u8({f'{n} ' * 4000})))" for n in range(8))
    with device.wired() as board:
        for script in (keep.format(14_000), leak, too_long):
            code, result = wringerx("load", "-e", script, *device.flags(board))
            assert code == 2 and "arena" in result["error"], result
            assert "use a GDB server" in result["error"]
        code, result = wringerx("load", "-e", keep.format(12_000), *device.flags(board))
        assert (code, result["outputs"]) == (0, [12_000])
        assert is_left_powered(board)
