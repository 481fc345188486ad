"""What each page takes for granted, and the checks of the blocks that are of no usual kind."""

import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import yaml

from tests.chips.test_svd import SVD
from tests.docs.blocks import ROOT, read_page
from tests.docs.reader import Page, spawn
from tests.firmware.test_names import PROGRAM as AMBIGUOUS
from tests.network.motes import CALLING
from tests.predicates.test_presets import RUNTIMES, STAND_INS
from tests.toolchain import build_cortex_m, build_msp430
from wringerx.native.definitions import MESSAGES
from wringerx.probe.frames import Message, encode

APP = Path(__file__).with_name("app.c").read_text()


def msp430_app():
    build_msp430(Path.cwd(), APP)


def cortex_m_app():
    build_cortex_m(Path.cwd(), APP, "-O0", "-Wl,--defsym=flash_start=0x08004000")
    build_cortex_m(Path.cwd(), APP, "-DCLOCK_STATUS=0x40021000", name="clocked")
    for name in ("predicate.scm", "checks.scm"):
        Path(name).write_text('(firmware "app.elf" (until done)) (invariant "few" (< count 9))')
    Path("nrf52840.svd").write_text(SVD)


def radio_app():
    build_msp430(Path.cwd(), CALLING)


def is_a_network(reader, block):
    output = reader.command(f"wringerx load --network {reader.save(block, 'toml')}")
    assert re.search(r"packets: [1-9].* sent, [1-9].* received", output), output


def runs_in_band(reader, block):
    output = reader.command(f"wringerx load --in-band --network {reader.save(block, 'toml')}")
    assert "version 3: the unloading reached 5 of 5 nodes" in output, output


def is_the_papers_module(_, block):
    """The page's first command runs it."""
    assert Path("one-packet.scm").read_text().strip().endswith(block.text.strip())


def small_samples():
    """The study's own campaigns take minutes."""
    campaign = Path("examples/schedulers/events.toml")
    campaign.write_text(re.sub(r"samples = .*", "samples = 50", campaign.read_text()))


def is_a_diagram(_reader, _block):
    """No example, so there is nothing to run."""


def script_on(firmware):
    return lambda reader, block: reader.scheme(block, firmware)


def script_on_stand_in(name, flags, *definitions):
    def check(reader, block):
        paths = [STAND_INS / RUNTIMES[name].source, *STAND_INS.glob("*.h")]
        sources = {path.name: path.read_text() for path in paths}
        build_msp430(Path.cwd(), sources, *RUNTIMES[name].flags, *definitions, name=name)
        reader.scheme(block, f"--elf {name}.elf {flags}")

    return check


def accepts_the_bad_restore(reader, block):
    output = reader.command(f"wringerx load predicate.scm --accept {reader.save(block, 'txt')}")
    assert "bad restore of state" in output


def prints_the_pages_table(reader, block):
    table = reader.command(block.text)
    assert f"\n\n{table}\n" in read_page("docs/profile.md"), table


def supplies_the_device(reader, block):
    trace = reader.save(block, "csv")
    assert " in 500 µs" in reader.command(
        f"wringerx load --elf fixed.elf -e 1 --supply trace:{trace}"
    )


def hooks_monitor(reader, block):
    reader.gdb(replace(block, text=f"{block.text}(gdb) monitor status\n...boot 1...\n"))


def is_the_error_for_count(reader, block):
    build_msp430(Path.cwd(), AMBIGUOUS)
    output = reader.command("wringerx load --elf app.elf -e '(log count)'  # exits with 2")
    assert all(line in output for line in block.text.splitlines()), output


def is_the_frame_of_a_read(_, block):
    fields = {"sequence": 7, "address": 0x1C00, "size": 2}
    assert bytes.fromhex(block.text) == encode(Message(MESSAGES["read"], fields, b""))


def embeds_the_core(_, block):
    """It is compiled, and not run: it needs a board around it, and never returns."""
    Path("board.c").write_text(f"""
        #include "probe_fw/core/probe.h"
        wx_probe probe;
        uint32_t arena[4096];
        uint8_t bytes[64];
        size_t take_from_host(uint8_t *);
        void send(void *, const uint8_t *, uint32_t);
        void board(wx_target *target, void *context) {{ {block.text} }}""")
    strict = ("-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only")
    assert spawn(os.environ.get("CC", "cc"), *strict, f"-I{ROOT}", "board.c") == (0, "")


def passes_on_two_nights(_, block):
    """The workflow's own commands, after the one that installs and builds."""
    steps = yaml.safe_load(block.text)["jobs"]["faults"]["steps"]
    _, *commands = (step["run"] for step in steps if "run" in step)
    define = f'wringerx() {{ {shlex.quote(sys.executable)} -m wringerx "$@"; }}'
    night = "\n".join([define, "rm mine.db", *commands])
    (first, before), (second, after) = (spawn("sh", "-ec", night) for _ in range(2))
    assert (first, second) == (0, 0), before + after
    assert "worse" in after and "worse" not in before
    assert all(any(Path().glob(name)) for name in steps[-1]["with"]["path"].split())


_ON_APP = "--elf app.elf --until done"
SPECIAL_PAGES = {
    "README.md": Page(folder="."),
    "examples/README.md": Page(folder="."),
    "docs/architecture.md": Page(checks={"─ read ─ expand ─": is_a_diagram}),
    "docs/campaigns.md": Page(checks={"runs-on:": passes_on_two_nights}),
    "docs/chips/cortex-m.md": Page(
        firmware=_ON_APP,
        prepare=cortex_m_app,
        checks={"(answer ": script_on("--elf clocked.elf --until '(after (ms 25))'")},
    ),
    "docs/commands.md": Page(checks={"bad-restore-of-state ": accepts_the_bad_restore}),
    "docs/energy.md": Page(
        folder=".", firmware="--elf examples/just_in_time/fixed.elf --until app_done"
    ),
    "docs/explain.md": Page(folder="examples/sensing"),
    "docs/firmware.md": Page(checks={"is ambiguous": is_the_error_for_count}),
    "docs/gdb.md": Page(prepare=cortex_m_app, checks={"hookpost-monitor": hooks_monitor}),
    "docs/in-band.md": Page(
        folder="examples/network",
        firmware="--network relay.toml --in-band --time-limit 2",
        checks={"[in-band]": runs_in_band, "(define (trace": is_the_papers_module},
    ),
    "docs/language.md": Page(prepare=msp430_app),
    "docs/network-libraries.md": Page(folder="examples/network"),
    "docs/networks.md": Page(
        folder="examples/network",
        firmware="--network line.toml",
        prepare=radio_app,
        checks=dict.fromkeys(('after = "', "radio_receive("), is_a_network),
    ),
    "docs/presets.md": Page(
        checks={
            "(wringerx mementos)": script_on_stand_in(
                "mementos", "--until done --fail-every 400..1400", "-Dround=readings"
            ),
            "(wringerx coala)": script_on_stand_in(
                "coala", "--until done --fail-every 900..1800", "-Dprotected=_v_seed"
            ),
            "(wringerx iclib)": script_on_stand_in("iclib", "--until done", "-DWATCHES_SUPPLY"),
        }
    ),
    "docs/probe.md": Page(
        checks={"wx_probe_init(": embeds_the_core, "c0  05  07": is_the_frame_of_a_read}
    ),
    "docs/profile.md": Page(folder=".", checks={"benchmarks.compare": prints_the_pages_table}),
    "docs/repl.md": Page(folder="examples/tasks"),
    "docs/scheduler-study.md": Page(folder=".", prepare=small_samples),
    "docs/triage.md": Page(folder="examples/triage", firmware="--elf sensor.elf --until done"),
    "docs/triage-files.md": Page(folder="examples/triage"),
    "docs/supply-traces.md": Page(checks={"Time (ms);": supplies_the_device}),
}
