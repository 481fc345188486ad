"""Running, stepping and going back, against the states that a plain forward walk passes."""

import random

import pytest

from tests.campaign.programs import generate
from tests.scripts import EXAMPLES, session
from tests.search.hunts import build
from tests.toolchain import build_msp430
from wringerx.debugging import history, stepper
from wringerx.debugging.debugger import Debugger
from wringerx.lang.compiler import Script, compile_scripts
from wringerx.lang.image import build_image
from wringerx.lang.source import ScriptError, Source
from wringerx.probe.stepping import Watchpoint
from wringerx.search.hunt import Hunter

BUGGY = EXAMPLES / "checkpoints" / "buggy.elf"
COUNTS = "(define saves 0) (on (call save_state) (set! saves (+ saves 1)))"


def debugger(*texts, lines=None, **flags):
    log = (lambda _: None) if lines is None else lines.append
    return Debugger(session(*texts, **{"until": "app_done"} | flags), log=log)


def address(device, name):
    return device.node.firmware.lookup(name).address


def state(device):
    return device.position, device.node.probe.fingerprints()


def load(device, slot, text):
    program = compile_scripts([Script.parse(Source("input", text))], device.node.code)
    image = build_image(
        program, device.node.code, device.node.probe.capabilities, first_global=100 * slot
    )
    return device.load(slot, program, image.data)


@pytest.fixture(params=["one snapshot", "many"])
def spacing(request, monkeypatch):
    if request.param == "many":
        monkeypatch.setattr(history, "_FIRST_SPACING", 1e-9)
        monkeypatch.setattr(history, "MOST_BYTES", 3 << 20)
        monkeypatch.setattr(stepper, "_SHORTEST_SLICE", 50)


def test_it_starts_before_the_first_instruction_and_ends_as_load_does():
    lines = []
    device = debugger("(on finish (log 'bye) (output 1))", lines=lines, fail_every="900..2000")
    assert (device.position.instructions, device.position.boots) == (0, 1)
    stop, outcome = device.resume(), device.session.run()
    assert (stop.reason, stop.position.cycles, stop.position.boots) == (
        "finished",
        outcome.cycles,
        outcome.boots,
    )
    assert [line.split()[-1] for line in lines] == ["bye", "1"]
    assert device.step().reason == "finished"


@pytest.mark.sparse
@pytest.mark.parametrize("family", ["msp430", "cortex-m4", "avr"])
def test_going_back_gives_the_very_state_that_was_there(tmp_path, family, spacing):
    script = "(define n 0) (on (write sum) (set! n (+ n 1))) (on (nth 1 (call next)) (power-fail!))"
    device, states = debugger(script, **generate(tmp_path, family, 1)), []
    while not states or device.step().reason == "step":
        states.append(state(device))
    assert [position.instructions for position, _ in states] == list(range(len(states)))
    assert states[-1][0].boots == 2
    rng = random.Random(1)
    for _ in range(30):
        target, now = rng.randrange(len(states)), device.position.instructions
        if target != now:
            (device.step if target > now else device.timeline.step_back)(abs(target - now))
            assert state(device) == states[target]
    assert (device.timeline.step_back(10**6).reason, state(device)) == ("start", states[0])


@pytest.mark.parametrize("like_hardware", [False, True])
def test_breakpoints_outlast_failures_and_are_met_again_backwards(spacing, like_hardware):
    device, hits = debugger(COUNTS, fail_every="900..2000", like_hardware=like_hardware), []
    device.breakpoints |= {
        address(device, name) for name in ("save_state", "load_state", "main", "memcpy")
    }
    while len(hits) < 25:
        assert device.resume().reason == "breakpoint"
        hits.append(state(device))
    assert hits[-1][0].boots > 2
    for expected in reversed(hits[:-1]):
        assert (device.timeline.resume_back().reason, state(device)) == ("breakpoint", expected)
    assert device.timeline.resume_back().reason == "start"


def test_a_watchpoint_stops_after_a_write_and_backwards_before_it(spacing):
    device = debugger(fail_every="900..2000")
    slot = address(device, "valid_slot")
    device.watchpoints.add(Watchpoint(slot, 1))
    stops = [device.resume() for _ in range(5)]
    assert {(stop.reason, stop.access) for stop in stops} == {("watchpoint", (slot, "write"))}
    for stop in reversed(stops):
        back = device.timeline.resume_back()
        assert (back.reason, back.position.instructions) == (
            "watchpoint",
            stop.position.instructions - 1,
        )
    device.watchpoints.clear()
    device.resume()
    written = device.node.probe.last_write(slot, 1)
    assert device.timeline.back_to_write(slot, 1).position.pc == written.pc
    here = state(device)
    assert (device.timeline.back_to_write(address(device, "main"), 2).reason, state(device)) == (
        "start",
        here,
    )


def test_going_back_by_boots(spacing):
    device = debugger(fail_every="900")
    device.resume(cycles=3000)
    assert device.position.boots == 4
    stops = [device.timeline.back_to_boot() for _ in range(5)]
    assert [stop.position.boots for stop in stops] == [4, 3, 2, 1, 1]
    assert {stop.position.pc for stop in stops} == {device.node.firmware.entry}
    assert stops[-1].reason == "start"


def test_what_the_user_changes_is_a_part_of_the_history(spacing):
    device, states = debugger(COUNTS), []
    for change in (
        lambda: device.write(address(device, "state"), b"\x07"),
        lambda: device.set_register(15, 9),
        device.power_fail,
    ):
        device.step(300)
        change()
        device.step(5)
        states.append(state(device))
    device.step(1000)
    for expected in reversed(states):
        device.timeline.step_back(device.position.instructions - expected[0].instructions)
        assert state(device) == expected
    assert not device.write(0x3000, b"x")


def test_a_mark_can_be_reached_from_either_side():
    device = debugger(COUNTS)
    device.step(2000)
    mark, there = device.timeline.mark(), state(device)
    device.timeline.step_back(1500)
    device.power_fail()
    device.timeline.go_to(mark)
    assert state(device) == there
    assert device.timeline.step_back(1999).position.boots == 1


def test_each_violation_stops_it_and_so_do_crashes_hangs_and_errors():
    device = debugger('(on (call save_state) (check "few" (< state.samples 8)))')
    first, second = device.resume(), device.resume()
    assert [stop.violations[0].name for stop in (first, second)] == ["few", "few"]
    assert second.position.cycles > first.position.cycles
    device.set_register(0, 0x3000)
    assert device.resume().violations[0].name == "crash"
    assert device.power_fail().position.boots == 2
    assert debugger(until="(given boot #f)").resume().violations[0].name == "hang"
    assert debugger(until=None).resume().reason == "idle"
    failing = debugger("(on (call save_state) (car 1))")
    assert "car" in failing.resume().message
    assert failing.step().reason == "step"


def test_it_can_be_interrupted():
    device = debugger("(on (every 100) (poke! state.samples 1))", until=None, fail_every="5000")
    device.poll = device.interrupt
    assert device.resume().reason == "interrupted"
    device.poll = lambda: None
    assert device.step().reason == "step"


def test_stepping_by_lines_into_over_and_out():
    device = debugger()
    device.breakpoints.add(address(device, "main"))
    device.resume()
    functions = lambda stops: {device.node.firmware.function_at(s.position.pc).name for s in stops}  # noqa: E731
    start = device.timeline.mark()
    assert functions(device.step_line(over=True) for _ in range(60)) == {"main"}
    device.timeline.go_to(start)
    while device.node.frame_at(device.step_line().position.pc).function != "load_state":
        assert device.position.instructions < 1000
    assert functions([device.step_out()]) == {"main"}


def test_stepping_out_of_an_inlined_function_stops_in_the_one_around_it():
    device = debugger()
    device.breakpoints.update(device.node.firmware.line_addresses("logger.c", 44))
    assert device.node.frame_at(device.resume().position.pc).function == "take_sample"
    assert device.node.firmware.function_at(device.position.pc).name == "main"
    device.breakpoints.clear()
    stop = device.step_out()
    assert (stop.reason, device.node.frame_at(stop.position.pc).function) == ("step", "main")


def test_a_step_in_a_loop_on_one_line_can_be_interrupted(tmp_path):
    elf = build_msp430(tmp_path, "volatile long n;\nint main(void) { while (n < 9999) n++;\n}")
    device = debugger(elf=str(elf), until=None)
    device.breakpoints.add(address(device, "main"))
    device.resume()
    device.breakpoints.clear()
    device.poll = device.interrupt
    assert device.step_line().reason == "interrupted"


def test_a_failure_while_it_steps_over_a_call_ends_the_step_in_the_next_boot():
    device = debugger("(on (nth 1 (call load_state)) (power-fail!))")
    device.breakpoints.add(address(device, "main"))
    device.resume()
    device.breakpoints.clear()
    stops = [device.step_line(over=True) for _ in range(4)]
    assert ({stop.reason for stop in stops}, stops[-1].position.boots) == ({"step"}, 2)


def test_a_module_gives_its_values_and_its_actions_take_effect():
    device = debugger()
    device.step(500)
    loaded = load(device, 1, "(output (+ 1 2)) (log state.samples)")
    assert (loaded.outputs, loaded.shown[0].name, loaded.stop) == ([3], "state.samples", None)
    device.unload(1)
    with pytest.raises(ScriptError, match="car"):
        load(device, 1, "(car 1)")
    assert load(device, 1, '(violation "now")').stop.violations[0].name == "now"
    assert load(device, 2, "(power-fail!)").stop.position.boots == 2
    assert load(device, 3, "(finish!)").stop.reason == "finished"


def test_later_modules_come_along_into_the_past_without_their_actions():
    device = debugger()
    device.step(200)
    early = device.position, device.node.probe.fingerprints()[0]
    device.step(3000)
    load(device, 1, '(poke! valid_slot 1) (power-fail!) (on (call save_state) (violation "seen"))')
    device.timeline.step_back(3000)
    assert (device.position, device.node.probe.fingerprints()[0]) == early
    assert device.resume().violations[0].name == "seen"
    device.unload(1)
    device.timeline.step_back(5)
    assert device.resume().reason == "finished"


def test_a_finding_has_its_history_behind_it(spacing):
    hunting = session(
        (EXAMPLES / "checkpoints" / "predicate.scm").read_text(), elf=BUGGY, is_hunt=True
    )
    (finding,) = Hunter(hunting).run().findings
    device = Debugger(hunting, finding.playback)
    for _ in range(2):
        (violation,) = device.resume().violations
        assert (violation.id, violation.cycle) == (finding.violation.id, finding.violation.cycle)
        assert device.timeline.back_to_write(address(device, "valid_slot"), 1).position.boots == 1


def test_hundreds_of_changes_by_hand_do_not_push_the_start_out_of_the_history():
    device = debugger(COUNTS)
    start = state(device)
    for _ in range(300):
        device.write(0x2000, b"x")
        device.step()
    assert device.timeline.step_back(301).reason == "start"
    assert device.position == start[0]


def test_a_run_that_is_only_too_long_stops_where_its_replay_does(tmp_path):
    source = """NV volatile uint8_t is_busy; volatile uint32_t turns;
    int main(void) { while (is_busy) turns++; is_busy = 1; is_busy = 0; done(); }"""
    hunting = session("", **build(tmp_path, "msp430", source), is_hunt=True)
    (finding,) = Hunter(hunting).run().findings
    device = Debugger(hunting, finding.playback)
    (violation,) = device.resume().violations
    assert "ten times the steady run" in violation.explanation
    assert (violation.id, violation.cycle) == (finding.violation.id, finding.violation.cycle)
    assert device.resume(1000).reason == "limit"
