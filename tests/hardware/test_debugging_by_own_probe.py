"""The REPL and the GDB server through the probe's real image, with a model at its pins."""

import subprocess
import sys

import pytest

from tests.boards.nucleo.rig import Nucleo
from tests.gdb.servers import PATIENCE, assert_in_order, run_gdb, serving
from tests.gdb.test_with_gdb import SOURCE
from tests.hardware.debugging import TOUR, assert_tour_is_as_simulated, started
from tests.toolchain import build_cortex_m, build_msp430, require
from wringerx.debugging.calling import call_function
from wringerx.debugging.debugger import Debugger
from wringerx.debugging.workspace import Workspace
from wringerx.errors import InputError
from wringerx.session.session import Session, read_scripts

pytestmark = pytest.mark.slow

SLEEPER = """
__attribute__((noinline, used)) int twice(int n) { return 2 * n; }
int main(void) {
    *(volatile unsigned *)0x15c = 0x5a80; /* holds the watchdog */
    for (;;) __asm__ volatile("bis #0x10, r2");
}
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    require("arm-none-eabi-gcc")
    return build_cortex_m(tmp_path_factory.mktemp("debugging"), SOURCE, "-O0")


def test_a_tour_over_spy_bi_wire_is_as_on_the_simulator(piped, tmp_path):
    require("arm-none-eabi-gcc")
    elf = build_msp430(tmp_path, SOURCE, "-O0")
    with Nucleo(elf, "msp430fr5969") as board:
        assert_tour_is_as_simulated(piped, elf, "msp430fr5969", board.target)
        assert (board.view.is_powered, board.view.power_cuts) == (True, 1)


def test_over_swd_cycles_are_counted_and_a_late_halt_is_said(piped, elf):
    command = ("repl", "--elf", elf, "--chip", "cortex-m4", "--until", "done")
    with Nucleo(elf, "cortex-m4") as board:
        code, out, err = piped(TOUR, *command, "--target", board.target)
    assert (code, err) == (1, "")
    before, _, after = out.partition("watchpoint: ")
    assert ", cycle " in before and piped(TOUR, *command)[1].startswith(before)
    assert_in_order(after, "now 3; this target may halt up to", "boot 2", "violation: low", "\n5\n")


def test_gdb_keeps_its_breakpoint_across_a_real_cut(elf):
    with Nucleo(elf, "cortex-m4") as board:
        flags = ("--elf", elf, "--chip", "cortex-m4", "--target", board.target)
        with serving(*flags) as port:
            output = run_gdb(
                *("gdb-multiarch", elf, port, "monitor (on (nth 3 (call twice)) (power-fail!))"),
                *("break twice if n == 3", "continue", "finish", "print $primask"),
            )
        assert board.view.power_cuts == 1
    assert_in_order(output, "now in boot 2", "twice (n=3)", "is $1 = 6", "$2 = 0")


def test_a_sleeper_can_be_interrupted_and_called_and_the_board_states_its_limits(tmp_path):
    require("arm-none-eabi-gcc")
    elf = build_msp430(tmp_path, SLEEPER)
    with Nucleo(elf, "msp430fr5969") as board:
        session = Session(*read_scripts([], elf=str(elf), target=board.target))
        try:
            debugger = Debugger(session)
            debugger.poll = debugger.interrupt
            assert debugger.resume().reason == debugger.step().reason == "interrupted"
            debugger.poll, asleep = lambda: None, debugger.registers
            twice = session.code.firmware.lookup("twice")
            assert call_function(debugger, Workspace(debugger), twice, [21]) == "42"
            assert debugger.registers == asleep and asleep[2] & 0x10
            debugger.breakpoints.update(range(0x4400, 0x4400 + 2 * 33, 2))
            with pytest.raises(InputError, match="at most 32 breakpoint addresses"):
                debugger.resume()
        finally:
            session.close()


def test_a_probe_that_falls_silent_ends_the_repl_with_3(elf):
    with Nucleo(elf, "cortex-m4") as board:
        command = [sys.executable, "-m", "wringerx", "repl", "--elf", elf, "--chip", "cortex-m4"]
        command += ["--target", f"{board.target}?wait=5", "--max-cycles", "1e15"]
        command += ["-e", '(on (call done) (log "under way"))']
        with started(command, "under way", stdin=subprocess.PIPE) as (repl, _), board.paused():
            assert (repl.wait(PATIENCE), repl.stdout.read()) == (3, "")
            assert "has not answered" in repl.stderr.read()
