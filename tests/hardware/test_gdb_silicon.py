"""What only a chip does, through a real OpenOCD: late halts, few comparators, real power cuts."""

import random
from collections import Counter
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from tests.boards.swd.rig import accesses_of
from tests.boards.test_swd_watches import READ, WRITE, Twin, overlaps
from tests.effort import seeds
from tests.hardware.bench import LASTING, Bench, build_small
from tests.hardware.devices import Device
from tests.hardware.test_against_simulator import CHECKPOINTS, SCRIPTS, STORES, course
from tests.hardware.test_gdb_events import COMMON
from tests.random_firmware import random_program
from wringerx.errors import TargetError
from wringerx.hardware.address import parse_target
from wringerx.hardware.gdb_port import GdbPort
from wringerx.lang.values import to_json
from wringerx.native import ffi, lib
from wringerx.remote import device as remote
from wringerx.remote.channel import TcpChannel

pytestmark = pytest.mark.slow


@contextmanager
def on_bench(folder, sources, *flags, core="cortex-m3"):
    elf = build_small(folder, sources, *flags, core=core)
    with (bench := Bench(elf)).behind_openocd() as target:
        yield bench, Device(elf, {"nv": (LASTING,)}, target)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """It has four breakpoints and two watchpoints, and no counter."""
    with on_bench(tmp_path_factory.mktemp("stores"), STORES, core="cortex-m0plus") as (_, device):
        yield device


@pytest.mark.parametrize("script", ["reads", "stores beside breakpoints", "transient values"])
def test_late_halts_fire_the_same_triggers(stores, script):
    simulated, real = (
        stores.run(SCRIPTS[script], is_real, until="done", keep_going=True)
        for is_real in (False, True)
    )
    assert real.outputs == simulated.outputs
    assert [one.id for one in real.violations] == [one.id for one in simulated.violations]


@pytest.mark.parametrize("is_fixed", [False, True])
def test_the_bad_restore_is_found(is_fixed, tmp_path):
    sources = {path.name: path.read_text() for path in sorted(CHECKPOINTS.glob("*.[ch]"))}
    script = """(import (wringerx intermittent))
        (define-event checkpoint-start (call save_state))
        (define-event checkpoint (return save_state))
        (define-event restore (return load_state))
        (restores-match state)
        (on (nth 4 (change valid_slot)) (power-fail!))"""
    until = "(given (return save_state) (> (boots) 1))"
    flags = ["-fno-optimize-sibling-calls", *["-DFIXED"] * is_fixed]  # so that the breakpoints fit
    with on_bench(tmp_path, sources, *flags) as (_, device):
        simulated, real = (device.run(script, is_real, until=until) for is_real in (False, True))
    assert course(real)[:-1] == course(simulated)[:-1]
    assert [one.id for one in real.violations] == ([] if is_fixed else ["bad-restore-of-state"])


EVENTFUL = """
volatile uint8_t mode;
void SysTick_Handler(void) { ticks++; }
int main(void) {
    work(&boots);
    while (mode == 1 && boots < 3) *(volatile uint32_t *)0xe000ed0c = 0x05fa0004;
    if (mode == 2) __asm__ volatile("bkpt 1");
    if (mode == 3) work((void *)0x70000001);
    if (mode == 4) {
        *(volatile uint32_t *)0xe000e014 = 40;
        *(volatile uint32_t *)0xe000e010 = 7;
        while (ticks < 2) continue;
    }
    if (mode == 5) { *(volatile uint32_t *)0xe000edfc = 0; work(&ticks); }
    done();
    for (;;) work(&ticks);
}"""


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    with on_bench(tmp_path_factory.mktemp("eventful"), COMMON + EVENTFUL) as both:
        yield both


def in_mode(mode, script=""):
    return f"(on (call main) (poke! mode {mode})) {script}"


def test_a_reset_by_the_firmware_is_a_boot(eventful):
    script = in_mode(1, "(on (change boots) (output (boot-cause) boots))")
    outputs = eventful[1].run(script, until="done").outputs
    assert list(map(to_json, outputs)) == ["power-on", 1, "reset", 2, "reset", 3]


@pytest.mark.parametrize("mode", [2, 3])
def test_a_fault_and_a_breakpoint_instruction_are_crashes(eventful, mode):
    simulated, real = (
        [
            (one.id, one.frames[0].pc)
            for one in eventful[1].run(in_mode(mode), is_real, until="done").violations
        ]
        for is_real in (False, True)
    )
    assert real == simulated != []


def test_a_stepped_device_takes_its_interrupts(eventful):
    script = in_mode(4, "(on step #t) (on (call SysTick_Handler) (output ticks))")
    assert eventful[1].run(script, until="done", max_cycles=2000).outputs[:2] == [0, 1]


def test_firmware_that_turns_the_watchpoints_off_is_no_clean_pass(eventful):
    outcome = eventful[1].run(in_mode(5, "(on (change ticks) (output ticks))"), until="done")
    assert (outcome.outputs[-1:], outcome.complete) == ([1], False)


def test_a_power_cut_leaves_the_server_running_and_all_is_armed_again(eventful):
    bench, device = eventful
    script = """(on (call work) (when (= (hits) (* 3 (boots))) (power-fail!)))
        (on (given (change ticks) (= (boots) 3)) (output boots) (finish!))"""
    cuts = bench.power_failures
    outcome = device.run(script, power=bench.switch, time_limit="120")
    assert (outcome.stop, outcome.outputs, bench.power_failures - cuts) == ("finished", [3], 2)
    assert outcome.target.blind_seconds > 0
    assert not outcome.complete


@contextmanager
def port_of(bench, device):
    address = parse_target(device.target)
    with closing(
        remote.Device(lambda: TcpChannel(address.name, address.port), bench.model.code)
    ) as behind:
        port = GdbPort(behind, None, 1)
        port.attach(ffi.new("wx_debug_port *"))
        yield port


def go(port, ranges=(), breakpoints=()):
    halt = ffi.new("wx_halt *", {"last_pc": lib.WX_UNKNOWN_PC})
    port.arm(ffi.new("wx_armed *", (len(breakpoints), len(ranges), breakpoints, ranges)))
    port.go(lib.WX_GO_FREELY, 10_000_000, halt)
    return halt


def test_a_device_without_power_gives_no_values(tmp_path):
    """OpenOCD gives zeros for its memory, and a stop with the registers that it last saw."""
    with on_bench(tmp_path, STORES) as (bench, device), port_of(bench, device) as port:
        bench.set_power(False)
        with pytest.raises(TargetError, match="lost the device"):
            port.read(0x20000100, 4)
        with pytest.raises(TargetError, match="lost the device"):
            go(port)


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize(("core", "level"), [("cortex-m3", "-O2"), ("cortex-m0plus", "-Os")])
def test_no_access_is_invented_and_none_is_lost_without_a_word(tmp_path, core, level, seed):
    chance, verdicts = random.Random(f"{core} {seed}"), Counter()
    source = random_program(chance, computed_goto=True).replace("i < 8; i++) { f0", "; i++) { f0")
    with (
        on_bench(tmp_path, source, level, core=core) as (bench, device),
        port_of(bench, device) as port,
    ):
        code = bench.model.code
        view = SimpleNamespace(code=code, true_clock=bench.true_clock)
        twin, variables = Twin(view), [v for v in code.firmware.variables() if v.address >> 28 == 2]
        go(port, breakpoints=[code.firmware.lookup("main").address])
        view.pc = port.get_register(15)
        twin.catch_up([])
        for turn in range(60):
            if turn % 12 == 0:
                kinds = [WRITE, WRITE, READ, READ | WRITE]
                ranges = [
                    (v.address, v.type.size, chance.choice(kinds))
                    for v in chance.sample(variables, 2)
                ]
            halt, view.pc = go(port, ranges), port.get_register(15)
            truth = [access for _, access in twin.catch_up(ranges)]
            reported = [one for one in accesses_of(halt) if one[2] != lib.WX_ACCESS_UPDATE]
            assert halt.is_vague or reported == truth
            assert all(any(overlaps(one, true) for true in truth) for one in reported)
            verdicts["vague" if halt.is_vague else "exact" if truth else "none"] += 1
            if not truth and halt.reason == lib.WX_HALT_ASKED:
                break
    print(verdicts)
    assert verdicts["exact"]
