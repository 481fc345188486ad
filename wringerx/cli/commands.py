"""The commands. Each imports its job only when it is run, and gives its exit code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from wringerx.cli import options
from wringerx.cli.console import Console
from wringerx.jobs.answer import Answer
from wringerx.session.session import Session, read_scripts
from wringerx.session.settings import Flags
from wringerx.version import __version__

pass_console = click.make_pass_decorator(Console)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="wringerx %(version)s")
def wringerx() -> None:
    """Finds the firmware bugs that appear only when power fails or a bit flips.

    Exit codes: 0 nothing found, 1 a violation, 2 bad input, 3 the target failed, 4 inconclusive.
    """


def _require_script(scripts: Sequence[Path], flags: Flags) -> None:
    if not (scripts or flags["expressions"] or flags["network"] or flags["until"]):
        raise click.UsageError(
            "Missing argument 'SCRIPT...', or option '-e' or '--until'.",
            click.get_current_context(),
        )


@wringerx.command()
@options.scripts
@options.expressions
@options.running
@options.in_band
@options.save
@options.tracing
@options.shared
@pass_console
def load(console: Console, /, scripts: Sequence[Path], **flags: Any) -> int:
    """Run the firmware under the scripts, and report violations."""
    _require_script(scripts, flags)
    from wringerx.jobs import load as job

    return console.tell(job.load(console, scripts, console.begin(flags)))


@options.hiding("network", *options.OF_A_DEVICE)
@wringerx.command(short_help="Search all schedules of power failures for a bug.")
@options.scripts
@options.expressions
@options.hunting
@options.save
@options.tracing
@options.shared
@pass_console
def hunt(console: Console, /, scripts: Sequence[Path], **flags: Any) -> int:
    """Search every schedule of power failures for one that breaks the firmware."""
    from wringerx.jobs import hunt as job

    return console.tell(job.hunt(console, scripts, console.begin(flags)))


@options.hiding("network")
@wringerx.command()
@click.argument("files", metavar="[SCRIPT...] [ELF...]", nargs=-1, type=Path)
@options.profiling
@options.expressions
@options.running
@options.shared
@pass_console
def profile(console: Console, /, files: Sequence[Path], **flags: Any) -> int:
    """Measure a runtime's overheads, and time and energy by function.

    To compare builds, name several ELFs, each after its scripts.
    """
    from wringerx.jobs import profile as job

    return console.tell(job.profile(console, files, console.begin(flags)))


@options.hiding("network", "target", *options.OF_A_DEVICE)
@wringerx.command(short_help="Tell how inputs lead to outputs, or to a violation.")
@click.argument("files", metavar="[SCRIPT...|FILE]", nargs=-1, type=Path)
@options.explaining
@options.expressions
@options.save
@options.shared
@pass_console
def explain(console: Console, /, files: Sequence[Path], **flags: Any) -> int:
    """Tell how inputs lead to outputs, or to the violation that FILE has saved.

    With no question, list the firmware's inputs and outputs.
    """
    from wringerx.jobs import explain as job

    return console.tell(job.explain(console, files, console.begin(flags)))


@options.hiding("network")
@wringerx.command(short_help="Find the smallest capacitor that keeps it progressing.")
@options.scripts
@options.expressions
@options.budgeting
@options.save
@options.shared
@pass_console
def budget(console: Console, /, scripts: Sequence[Path], **flags: Any) -> int:
    """Find the least energy in a burst, and the smallest capacitor, that keep it progressing."""
    from wringerx.jobs import budget as job

    return console.tell(job.budget(console, scripts, console.begin(flags)))


@options.hiding("network")
@wringerx.command(short_help="Tell a failure of the software from one of the hardware.")
@click.argument("files", metavar="[SCRIPT...|LOG...]", nargs=-1, type=Path)
@options.triaging
@options.expressions
@options.running
@options.shared
@pass_console
def triage(console: Console, /, files: Sequence[Path], **flags: Any) -> int:
    """Say whether a failure is the software's or the hardware's, from a log of its I/O calls.

    Of several logs, the first has failed and the others are its repetitions.
    """
    from wringerx.jobs import triage as job

    return console.tell(job.triage(console, files, console.begin(flags)))


@options.hiding("json", "junit")
@wringerx.command(short_help="Evaluate Scheme on the halted firmware, and step it.")
@options.scripts
@options.expressions
@options.running
@options.shared
def repl(scripts: Sequence[Path], **flags: Any) -> int:
    """Evaluate Scheme on the halted firmware, and step it forwards and back."""
    from wringerx.cli.repl.opening import refuse_reports, run_network_repl, run_repl

    refuse_reports(flags)
    parsed, settings = read_scripts(scripts, **flags)
    if settings.network:
        return run_network_repl(parsed, settings)
    return run_repl(Session(parsed, settings))


@wringerx.command(short_help="Bring back a saved violation, or a campaign's fault.")
@click.argument("file", type=Path)
@click.option("--repl", is_flag=True, help="Open the REPL at the violation.")
@click.option("--row", metavar="N", help="The faults to bring back from a campaign's store.")
@click.option("--finding", metavar="N", help="The finding of a hunt in a campaign's store.")
@options.elf
@options.tracing
@options.reporting
@pass_console
def replay(console: Console, /, file: Path, **flags: Any) -> int:
    """Bring back a violation that `hunt` or `load` saved, or a fault of a campaign."""
    from wringerx.jobs import replay as job

    if not flags.pop("repl"):
        return console.tell(job.replay(console, file, console.begin(flags)))
    from wringerx.cli.repl.opening import refuse_reports, run_replay

    refuse_reports(flags)
    return run_replay(job.open_for_repl(file, console.begin(flags)))


@options.hiding("network", *options.OF_A_VERDICT)
@wringerx.command(short_help="Let GDB debug the firmware, across power failures.")
@options.scripts
@options.expressions
@click.option("--listen", metavar="[HOST:]PORT", help="Default: 127.0.0.1:3333. 0 is any port.")
@click.option("--stdio", is_flag=True, help="Serve one GDB on standard input and output.")
@click.option("--replay", metavar="FILE", type=Path, help="Debug a saved violation.")
@options.running
@options.shared
def gdbserver(scripts: Sequence[Path], **flags: Any) -> int:
    """Let GDB debug the firmware, across power failures and in reverse."""
    from wringerx.cli.gdbserver import run_gdbserver

    return run_gdbserver(scripts, **flags)


@wringerx.group()
def campaign() -> None:
    """Settle whole spaces of faults, and report on them."""


@campaign.command("run", short_help="Run a campaign, or go on with it.")
@click.argument("file", metavar="FILE.toml|NAME", type=Path)
@options.expressions
@options.campaigning
@options.pages
@options.shared
@pass_console
def campaign_run(console: Console, /, file: Path, **flags: Any) -> int:
    """Run a campaign file or a ready-made campaign, or go on with it where it stopped."""
    from wringerx.jobs import campaign as job

    return console.tell(job.run(console, file, console.begin(flags)))


@campaign.command("report")
@click.argument("db", type=Path)
@options.pages
@options.junit
@options.json
@options.allow_inconclusive
@pass_console
def campaign_report(console: Console, /, db: Path, **flags: Any) -> int:
    """Report on a finished campaign, from its store."""
    from wringerx.jobs import campaign as job

    return console.tell(job.report(console, db, console.begin(flags)))


@campaign.command("diff")
@click.argument("old", type=Path)
@click.argument("new", type=Path)
@options.junit
@options.json
@pass_console
def campaign_diff(console: Console, /, old: Path, new: Path, **flags: Any) -> int:
    """Say what got worse from one store to another. Exits with 1 if something did."""
    from wringerx.jobs import campaign as job

    console.begin(flags)
    return console.tell(job.diff(old, new))


@wringerx.group()
def probe() -> None:
    """Look at a probe that runs wringerx's own firmware."""


@probe.command("status", short_help="Test the probe, and show what it measures.")
@click.argument("target", metavar="serial://DEVICE")
@click.option("--clear", is_flag=True, help="Then count the pulses afresh.")
@options.json
@pass_console
def probe_status(console: Console, /, target: str, clear: bool, json: bool) -> int:
    """Test the probe, and show the device's supply and the pulses on the profiling pins."""
    from wringerx.hardware.status import ask_status
    from wringerx.report.probe import status_document, status_lines

    status = ask_status(target, clear)
    return console.tell(Answer(0, status_lines(status), lambda: status_document(status)))


@options.hiding("accept", "allow_inconclusive")
@wringerx.command(short_help="Show the watchpoints, their gaps, and the bytecode.")
@options.scripts
@options.expressions
@options.running
@options.shared
@pass_console
def plan(console: Console, /, scripts: Sequence[Path], **flags: Any) -> int:
    """Show where the watchpoints go, what each could miss, and the bytecode."""
    _require_script(scripts, flags)
    from wringerx.jobs import plan as job

    return console.tell(job.plan(console, scripts, console.begin(flags)))


@wringerx.command()
@click.argument("elf", type=Path)
@click.argument("pattern", required=False)
@options.json
@pass_console
def symbols(console: Console, /, elf: Path, pattern: str | None, json: bool) -> int:
    """List the names that scripts can use. PATTERN is a glob, or a part of a name."""
    from wringerx.firmware import Firmware
    from wringerx.report.symbols import find_symbols, symbols_document, symbols_lines

    firmware = Firmware.load(elf)
    found = find_symbols(firmware, pattern)
    warnings = [*firmware.warnings, *[f"no name matches `{pattern or '*'}`"] * (not found)]
    lines = symbols_lines(found, warnings)
    return console.tell(Answer(0, lines, lambda: symbols_document(found, warnings)))


@wringerx.command(short_help="Find the bugs in the bundled examples.")
@options.json
@pass_console
def demo(console: Console, /, json: bool) -> int:
    """Find the bugs in the bundled examples, and show that their fixes hold."""
    from wringerx.jobs import demo as job

    return console.tell(job.demo())
