"""The sequential search on real targets, against what the simulator computes."""

from contextlib import closing

import pytest

import wringerx
from tests.energy.budgeting import EVENTS, farads_for, finishes, has_warning, spinning
from tests.hardware.devices import SERVERS, device_on
from tests.probe.line_board import PluggedBoard
from tests.toolchain import build_msp430
from wringerx.chips import load_chip

pytestmark = pytest.mark.slow

TASKS = """
#define KEPT __attribute__((noinline))
NV volatile unsigned char next = 1;
KEPT unsigned char load(void) { return next; }
KEPT void save(unsigned char task) { next = task + 1; }
KEPT void done(void) { for (;;) __asm__ volatile(""); }
KEPT void light(void) { %s }
KEPT void heavy(void) { %s }
int main(void) {
    for (unsigned char task = load(); task < 5; task++) {
        if (task == 3) heavy(); else light();
        save(task);
    }
    done();
}"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    elf = build_msp430(tmp_path_factory.mktemp("tasks"), TASKS % (spinning(20), spinning(400)))
    return {"elf": elf, "until": "done", "text": EVENTS}


@pytest.fixture(scope="module")
def computed(settings):
    return wringerx.budget(**settings).json


@pytest.fixture
def on_board(settings, tmp_path):
    """Our probe's core and serial line, on a device that counts its cycles."""
    with closing(PluggedBoard(load_chip("msp430fr5969"), tmp_path / "tty")) as board:
        real = {"target": f"serial://{board.path}", "flash": True}
        yield lambda **flags: wringerx.budget(**settings | real | flags)
        assert board.calls[-1] == "release"


@pytest.mark.parametrize("percent", [1, 5, 25])
def test_the_search_ends_within_its_resolution_of_the_computed_budget(
    settings, computed, on_board, percent
):
    result = on_board(resolution=f"{percent}%")
    found, need = result.json, computed["cycles"]
    assert result.ok and (found["method"], found["confirmed"]) == ("sequential", True)
    assert found["search"]["starved_at"] < need <= found["cycles"] <= need * (1 + percent / 100) + 5
    assert finishes(settings, fail_every=found["cycles"])
    stretch = found["stretches"][0]
    assert stretch["functions"][0]["function"] == "heavy" and stretch["functions"][0]["share"] > 0.6
    assert stretch["restore"]["cycles"] == computed["stretches"][0]["restore"]["cycles"]
    assert found["farads"] == pytest.approx(farads_for(found["cycles"]))
    assert "the energy is an estimate, at 210 µA" in result.report


def test_a_measured_current_replaces_the_data_sheet_s(on_board):
    found = on_board(current="1.2 mA", on="3.3V", off="2V", resolution="25%").json
    assert found["farads"] == pytest.approx(farads_for(found["cycles"], 1.2e-3, 1.3))


def test_a_task_longer_than_the_longest_burst_is_inconclusive(on_board):
    result = on_board(longest=1000, resolution="25%")
    assert not result.ok and result.json["cycles"] is None
    assert has_warning(result, "no burst of up to 1,000 cycles")


@pytest.mark.parametrize(("share", "verdict"), [(0.5, False), (1.0, None), (1.5, True)])
def test_a_capacitor_is_judged_only_outside_the_last_step(computed, on_board, share, verdict):
    result = on_board(supply=f"{computed['farads'] * share * 1e9}nF", resolution="25%")
    assert (result.ok, result.json["capacitor"]["finishes"]) == (bool(verdict), verdict)
    assert [one.id for one in result.violations] == ["starved-in-heavy"] * (verdict is False)


def test_a_violation_on_the_way_ends_the_search(on_board):
    result = on_board(text=f'{EVENTS} (on (call heavy) (check "early" (< next 3)))')
    assert [one.name for one in result.violations] == ["early"] and result.json["cycles"] is None


def test_a_checkpoint_that_saves_nothing_new_does_not_pass(on_board):
    result = on_board(text="(define-event checkpoint (return load))", timeout=1)
    assert not result.ok and result.json["cycles"] is None


@pytest.mark.parametrize("server", SERVERS)
def test_a_server_that_counts_no_cycles_gives_only_a_lower_bound(server, tmp_path):
    with device_on(server, tmp_path, TASKS % (spinning(1), spinning(12))) as device:
        settings = device.flags | {"elf": device.elf, "until": "done", "text": EVENTS}
        result = wringerx.budget(**settings, target=device.target, flash=True, resolution="50%")
    found = result.json
    assert not result.ok and has_warning(result, "only a lower bound is known")
    assert (found["cycles"], found["checkpoints"], found["violations"]) == (None, 4, [])
    assert 64 <= found["search"]["starved_at"] < wringerx.budget(**settings).json["cycles"]
