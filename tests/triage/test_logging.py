"""The log holds what happened, and nothing that a real chip could not tell."""

import msgspec
import pytest

from tests.families import CORTEX_M, MSP430
from tests.hardware.devices import SERVERS
from tests.scripts import error, outputs, run, session
from tests.toolchain import build_avr, build_cortex_m, build_msp430
from tests.triage.logs import hooks, log_of, record, small_device_on
from wringerx.firmware import Firmware
from wringerx.triaging.baseline import learn
from wringerx.triaging.chip_tests import examine_chip
from wringerx.triaging.log import MAX_DEPTH, MAX_HOOKS, BadBits, Call, ChipTests
from wringerx.triaging.verdict import judge

PROGRAM = """
#include <stdint.h>
#define KEEP __attribute__((noinline, used))
volatile int16_t sink, spare;
int16_t *volatile target = (int16_t *)&sink;
KEEP int16_t io(int16_t a, uint32_t b, _Bool c) { *target = a + c; return b - 70001; }
KEEP void deep(int16_t n) {
    volatile char room[90];
    room[n] = n;
    if (n) deep(n - 1);
    sink = io(-n, 70000 + room[n], n & 1);
}
KEEP void done(void) { sink = 0; }
int main(void) { deep(4); done(); for (;;) continue; }
"""
BUILDERS = {"msp430": build_msp430, "arm": build_cortex_m, "avr": build_avr}


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return build_cortex_m(tmp_path_factory.mktemp("arm"), PROGRAM)


@pytest.mark.parametrize("level", ["-O0", "-Os"])
@pytest.mark.parametrize("family", BUILDERS)
def test_calls_have_their_values_and_the_debuggers_backtrace(family, level, tmp_path):
    elf = BUILDERS[family](tmp_path, PROGRAM, level)
    log = log_of(elf, hooks("io"))
    assert [(call.arguments, call.result) for call in log.calls] == [
        ((-n, 70000 + n, n & 1), n - 1) for n in range(5)
    ]
    for number in (1, 4):
        (stop,) = run(f'(on (nth {number} (call io)) (violation "here"))', elf=elf).violations
        callers = tuple(frame.pc for frame in stop.frames[1:] if frame.function in ("deep", "main"))
        assert log.calls[number - 1].stack[: len(callers)] == callers[:4]
        assert len(callers) == 7 - number
    if level == "-Os":
        (first, *_) = log_of(elf, hooks("io"), like_hardware=True).calls
        assert (first.cycles is None) == (family != "arm")
    assert (log.calls[0].stalls is None) == (family != "arm")
    assert (log.calls[0].memory_errors is None) == (family != "msp430")


@pytest.mark.parametrize(("build", "family"), [(build_msp430, MSP430), (build_cortex_m, CORTEX_M)])
def test_a_handler_is_logged_with_the_place_that_it_interrupted(build, family, tmp_path):
    name = family.handler.split("void ")[1].partition("(")[0]
    elf = build(
        tmp_path,
        f"""volatile int sink; {family.handler} {{ sink++; }}
        int main(void) {{ {family.start_timer} for (;;) sink += 3; }}""",
    )
    log = log_of(elf, hooks(name), until=f"(nth 3 (return {name}))")
    (stop,) = run(f'(on (nth 3 (call {name})) (violation "here"))', elf=elf).violations
    assert log.hooks[0].is_handler and log.calls[2].stack == (stop.frames[1].pc,)
    assert log.place(stop.frames[1].pc).startswith("main at app.c")


def test_counters_agree_with_stepping_and_are_null_once_they_may_wrap(tmp_path):
    elf = build_cortex_m(tmp_path, PROGRAM.replace("deep(4)", "deep(20)"))
    counting = """(define steps 0) (on step (set! steps (+ steps 1)))
        (on (nth 1 (call io)) (output steps (cycles)))
        (on (nth 1 (return io)) (output steps (cycles)))"""
    first, start, last, end = outputs(counting, elf=elf, until="done")
    log = log_of(elf, hooks("deep", "io"))
    call = next(call for call in log.calls if call.hook == 1)
    # The first `step` comes before the handler of `call`.
    assert (call.cycles, call.instructions) == (end - start, last - first + 1)
    assert call.stalls == call.cycles - call.instructions > 0 and call.depth == 21
    assert log.calls[0].cycles > 255 and log.calls[0].stalls is log.calls[0].instructions is None


def test_the_largest_call_fits_its_limit():
    most, word = 2**64 - 1, 2**32 - 1
    counters = (most, 510, 255, word, 0xFFFF)
    call = Call(
        MAX_HOOKS - 1, MAX_DEPTH, word, most, (most,) * 6, (word,) * 4, True, most, *counters
    )
    assert len(msgspec.msgpack.encode(call)) <= 128  # as docs/triage-files.md says


def test_only_the_first_arguments_and_only_scalars_are_logged(tmp_path):
    source = """struct two { int a, b; }; volatile int sink;
        __attribute__((noinline, used)) void io(struct two a, int b, int c, int d, int e,
                float f, int g) { sink = a.a + a.b + b + c + d + e + g + (f > 0); }
        __attribute__((noinline)) void done(void) { sink = 0; }
        int main(void) { io((struct two){1, 2}, 2, 3, 4, 5, 0.5f, 7); done(); for (;;); }"""
    (call,) = log_of(build_cortex_m(tmp_path, source), hooks("io")).calls
    assert (call.arguments, call.result) == ((None, 2, 3, 4, 5, 0.5), None)


def test_a_fault_with_no_effect_leaves_no_trace(arm):
    harmless = "(on (nth 2 (call io)) (flip! spare 3) (flip! (reg 'r11) 9))"
    assert log_of(arm, harmless, hooks("io")) == log_of(arm, hooks("io"))


def test_a_hang_is_not_proved_but_waited_for(arm):
    ending = log_of(arm, hooks("io"), until="(nth 2 (call done))").ending
    assert ending.kind == "hang" and ending.cycle >= 200_000


def test_a_crash_that_an_msp430_would_not_report_is_a_hang(tmp_path):
    elf = build_msp430(tmp_path, PROGRAM)
    ending = log_of(elf, "(on (nth 2 (call io)) (set-reg! 'pc #x9000))", hooks("io")).ending
    assert (ending.kind, ending.pc) == ("hang", None)


def test_a_wild_stack_pointer_is_the_firmwares_crash_and_not_the_scripts(arm):
    wild = "(on (nth 2 (call io)) (set-reg! 'sp #x30000000))"
    assert log_of(arm, wild, hooks("io")).ending.kind == "crash"


def test_the_chip_tests_find_a_stuck_bit_and_put_all_back(arm):
    one = session("(on boot (stick! spare 9 0))", hooks("io"), elf=arm, until="done")
    one.run()
    before = one.nodes[0].probe.registers(), one.nodes[0].probe.read(0x20000000, 0x10000)
    assert record(one).tests.ram == (BadBits("spare", 2),)
    assert (one.nodes[0].probe.registers(), one.nodes[0].probe.read(0x20000000, 0x10000)) == before


def test_an_inlined_function_is_refused(tmp_path):
    source = "volatile int s; static void io(void) { s++; } int main(void) { io(); for (;;); }"
    assert "noinline" in error(hooks("io"), elf=build_msp430(tmp_path, source))


@pytest.mark.parametrize("server", SERVERS)
def test_a_gdb_server_gives_the_same_calls_with_no_counters(server, tmp_path):
    with small_device_on(server, tmp_path, PROGRAM) as device:
        simulated = record(device.session(hooks("io"), False, until="done"))
        real = record(one := device.session(hooks("io"), until="done"))
        one.close()
    assert len(real.calls) == 5
    for own, other in zip(real.calls, simulated.calls, strict=True):
        assert (own.arguments, own.result, own.stack) == (
            other.arguments,
            other.result,
            other.stack,
        )
        assert {own.start, own.cycles, own.instructions, own.stalls} == {None}
    assert (real.ending.kind, real.ending.cycle) == ("finished", None)
    assert real.tests == ChipTests((), (), None, (), simulated.tests.is_image_writable)
    assert judge(real, learn([("itself", real)])).cause is None


def test_qemu_and_the_simulator_flag_a_bus_fault_alike(tmp_path):
    wild = "(on (nth 2 (call io)) (poke! target #x30000000))" + hooks("io")
    with small_device_on("qemu", tmp_path, PROGRAM) as device:
        simulated = record(device.session(wild, False, until="done")).ending
        real = record(one := device.session(wild, until="done", time_limit=60)).ending
        one.close()
    assert real == msgspec.structs.replace(simulated, cycle=None)
    assert (real.kind, real.fault_address, real.instruction) == ("crash", 0x30000000, "access")
    assert Firmware.load(device.elf).function_at(real.pc).name == "io"


def test_registers_are_put_back_when_one_is_refused(arm, monkeypatch):
    started = session("", elf=arm, until="done").start()
    started.to_end()
    probe = started.node.probe
    before, command = probe.registers(), probe.command

    def refusing(name, *tail, **fields):
        if name == "set_register" and fields["number"] == 5:
            return command(name, number=10**6, value=0)
        return command(name, *tail, **fields)

    monkeypatch.setattr(probe, "command", refusing)
    assert examine_chip(started.node, (), True, False).registers is None
    assert probe.registers() == before
