"""Real GDBs debug Cortex-M and AVR firmware."""

import re
import shlex
import signal
import subprocess
from functools import partial

import pytest

from tests.gdb.servers import (
    COMMAND,
    ROOT,
    assert_in_order,
    gdb_command,
    run_gdb,
    serving,
    serving_once,
)
from tests.toolchain import build_avr, build_cortex_m

pytestmark = pytest.mark.slow

SOURCE = """\
volatile int count, limit = 5, spare;
volatile float scale = 1.5f;
__attribute__((noinline)) int twice(int n) {
    return 2 * n;
}
__attribute__((noinline)) void done(void) { spare = 1; }
int main(void) {
    while (count < limit) {
        spare = twice(count);
        count = count + 1;
        spare = 0;
    }
    done();
    for (;;)
        spare++;
}
"""
FLUSH = "maintenance flush register-cache"
TARGETS = {
    "cortex-m0plus": ("gdb-multiarch", partial(build_cortex_m, core="cortex-m0plus")),
    "cortex-m4": ("gdb-multiarch", build_cortex_m),
    "atmega328p": ("avr-gdb", build_avr),
}


class Board:
    def __init__(self, chip, folder):
        self.chip, self.folder = chip, folder
        self.gdb, self.build = TARGETS[chip]
        self.elf = self.build(folder, SOURCE, "-O0")

    def saved(self, script):
        (path := self.folder / "a.scm").write_text(f'(firmware "app.elf")\n{script}')
        return path

    def serving(self, script=""):
        return serving(self.saved(script), "--chip", self.chip)

    def debug(self, *commands, script="", **flags):
        with serving_once(self.saved(script), chip=self.chip, **flags) as port:
            return run_gdb(self.gdb, self.elf, port, *commands)


@pytest.fixture(scope="module", params=["cortex-m4", "atmega328p"])
def board(request, tmp_path_factory):
    return Board(request.param, tmp_path_factory.mktemp(request.param))


def test_breakpoints_steps_and_variables(board):
    output = board.debug(
        *("break twice if n == 2", "continue", "backtrace", "finish", "delete", "next", "next"),
        *("print count", "set var limit = 4", "print twice(21)", "hbreak done", "continue"),
        "print count",
    )
    assert_in_order(
        output,
        *("Breakpoint 1, twice (n=2)", "in main ()", "Value returned is $1 = 4"),
        *("10\t", "11\t", "$2 = 3", "$3 = 42", "Breakpoint 2, done", "$4 = 4"),
    )


def test_watchpoints_stop_just_after_their_access(board):
    output = board.debug(
        *("break main", "continue", "watch *(char *)&count", "continue", "delete"),
        *("reverse-stepi", "print count", "rwatch limit", "continue", "delete"),
        *("awatch *(char *)&spare", "continue"),
    )
    assert_in_order(
        output,
        *("Old value = 0", "New value = 1", "$1 = 0", "read watchpoint 3: limit\n\nValue = 5"),
        *("(read/write) watchpoint 4", "Old value = 0", "New value = 2"),
    )


def test_reverse_execution(board):
    output = board.debug(
        *("break done", "continue", "watch count", "reverse-continue", "print count", "stepi"),
        *("reverse-stepi", "delete", "break twice", "reverse-continue", "reverse-continue"),
        *("delete", "reverse-finish", "reverse-next", "reverse-next", "reverse-continue"),
        "monitor status",
    )
    assert_in_order(
        output,
        *("Old value = 5\nNew value = 4", "10\t", "$1 = 4", "Old value = 4\nNew value = 5"),
        *("Old value = 5\nNew value = 4", "twice (n=4)", "twice (n=3)", "9\t", "8\t"),
        *("No more reverse-execution history", "after 0 instructions"),
    )


def test_breakpoints_and_watchpoints_outlast_failures(board):
    output = board.debug(
        *("break main", "continue", "watch count if count == 2", *["continue"] * 3),
        script='(on (given (line "app.c" 11) (= count 2)) (power-fail!))',
    )
    assert_in_order(
        output,
        *("Breakpoint 1, main", "New value = 2", "[1 reboot, now in boot 2]"),
        *("Breakpoint 1, main", "New value = 2"),
    )


def test_a_failure_while_gdb_steps_off_a_breakpoint_does_not_lose_it(board):
    """GDB takes the breakpoint out for that step."""
    output = board.debug(
        *("break twice", "continue", "monitor (on (nth 2 step) (power-fail!))", "continue"),
    )
    assert_in_order(output, "twice (n=0)", "[1 reboot, now in boot 2]", "Breakpoint 1, twice (n=0)")


def test_a_failure_during_next_leaves_the_breakpoints(board):
    output = board.debug(
        *("break app.c:9", "continue", "next", "next", "print count"),
        script='(on (nth 1 (line "app.c" 4)) (power-fail!))',
    )
    assert_in_order(output, "Breakpoint 1", "now in boot 2", "Breakpoint 1", "10\t", "$1 = 0")


def test_a_watchpoint_fires_for_the_last_write_before_a_failure(board):
    output = board.debug(
        *(
            "break main",
            "continue",
            "watch count",
            "continue",
            "monitor (+ count 40)",
            "print count",
            "continue",
        ),
        script="(on (nth 1 (given (change count) (= count 1))) (power-fail!))",
    )
    assert_in_order(output, "Old value = 0\nNew value = 1\n", "41", "$1 = 1\n", "now in boot 2")


def test_a_violation_stops_even_a_next_and_is_reported(board):
    output = board.debug(
        *("break app.c:9 if count == 2", "continue", "next", "print n", "delete", "continue"),
        script='(log "hello") (on (call twice) (log "at" count) (check "small" (not (= count 2))))',
        until="done",
    )
    assert_in_order(output, "hello", "at", "violation: small", "a.scm:2", "SIGABRT", "twice")
    assert_in_order(output, "SIGABRT", "finished: boot 1", "SIGSTOP")


def test_monitor(board):
    output = board.debug(
        *("break twice if n == 3", "continue", "delete", "monitor (* count 100)", "monitor (oops"),
        *('monitor (invariant "low" (< count 4))', "continue", "print count"),
        *("monitor fail", FLUSH, "break main", "continue", "print count", "monitor reset"),
    )
    assert_in_order(
        output,
        *("300\n", "never closed", "violation: low", "SIGABRT", "$1 = 4"),
        *("boot 2", FLUSH, "Breakpoint 2, main", "$2 = 0", "boot 1", "after 0 instructions"),
    )


def test_the_manuals_monitor_commands_and_hook(board):
    page = (ROOT / "docs" / "gdb.md").read_text()
    (hook := board.folder / "hook").write_text(re.search(r"(?ms)^define .*?^end\n", page)[0])
    output = board.debug(
        *(f"source {hook}", "tbreak main", "continue", *re.findall(r"(?m)^\(gdb\) (.*)", page)),
        *("tbreak done", "monitor (poke! limit 3)", "continue", "monitor fail", "frame"),
    )
    assert_in_order(output, "loaded as #1", "loaded as #2", "now in boot 2", "boot 3")
    assert re.search(r"#0 .*(Reset_Handler|__vectors)", output)


def test_load_puts_another_image_in_flash(board, tmp_path):
    other = board.build(tmp_path, SOURCE.replace("limit = 5", "limit = 7"), "-O0")
    with board.serving() as port:
        commands = ("load", "compare-sections -r", "break done", "continue", "print count")
        output = run_gdb(board.gdb, other, port, *commands)
    assert_in_order(output, "Loading section .text", "matched", "$1 = 7")
    assert "MIS-MATCHED" not in output


def test_detach_keeps_the_device_and_kill_starts_it_again(board):
    with board.serving() as port:
        gdb = partial(run_gdb, board.gdb, board.elf)
        gdb(port, "break done", "continue", "detach")
        assert_in_order(gdb(port, "print count", "kill"), "done ()", "$1 = 5", "killed")
        assert "after 0 instructions" in gdb(port, "monitor status")
        commands = ("break twice", "continue", "continue", "run", "kill", "run")
        output = gdb(f"extended-remote 127.0.0.1:{port}", *commands)
        assert_in_order(output, "(n=0)", "(n=1)", "(n=0)", "killed", "(n=0)")


def test_ctrl_c(board):
    with board.serving('(on (call done) (log "running"))') as port:
        command = gdb_command(
            board.gdb, board.elf, f"remote 127.0.0.1:{port}", ["continue", "print count"]
        )
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, text=True, **pipes) as gdb:
            assert any("running" in line for line in gdb.stdout)
            gdb.send_signal(signal.SIGINT)
            assert_in_order(gdb.stdout.read(), "SIGINT", "$1 = 5")


def test_gdb_starts_the_server_on_a_pipe(board):
    server = shlex.join([*COMMAND, "--stdio", "--elf", str(board.elf), "--chip", board.chip])
    output = run_gdb(board.gdb, board.elf, f"remote | {server}", "break done", "continue")
    assert "Breakpoint 1, done" in output


def test_the_special_registers_are_those_of_the_core(tmp_path):
    output = Board("cortex-m4", tmp_path).debug(
        *("break main", "continue", "set $s3 = 2.5", "set $basepri = 0x40", "stepi"),
        *("print $s3", "print/x $d1", "print $basepri", "print $msp == $sp", "print $fpscr"),
        *("set $sp = $sp - 8", "print $msp == $sp", "print $xpsr >> 24 & 1"),
    )
    assert_in_order(output, "$1 = 2.5", "$3 = 64", "$4 = 1", "$5 = 0", "$6 = 1", "$7 = 1")
    output = Board("cortex-m0plus", tmp_path).debug("print $s0", "print $basepri", "print $control")
    assert_in_order(output, "$1 = void", "$2 = void", "$3 = 0")


def test_avr_has_three_address_spaces_and_a_serial_port(tmp_path):
    source = """#include <avr/eeprom.h>
    #include <avr/pgmspace.h>
    char EEMEM kept = 7; volatile char copy; const char PROGMEM fixed = 9;
    __attribute__((noinline)) void done(void) { copy++; }
    int main(void) { copy = eeprom_read_byte((uint8_t *)&kept) + pgm_read_byte(&fixed);
                     UCSR0B = 1 << TXEN0; UDR0 = 'x';
                     loop_until_bit_is_set(UCSR0A, TXC0); done(); for (;;); }"""
    elf = build_avr(tmp_path, source)
    with serving("--elf", elf) as port:
        output = run_gdb(
            *("avr-gdb", elf, port, "x/bd 0x810000", "set {char}0x810000 = 20", "break done"),
            *("continue", "print/d copy", "set $r5 = 33", "x/bd 0x800005", "monitor serial"),
        )
    assert_in_order(output, "\t7\n", "$1 = 29", "\t33\n", "USART0: x")
