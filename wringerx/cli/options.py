"""The flags that commands share. Their text is parsed with the scripts' `firmware` clauses."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


OF_A_DEVICE = ("power", "flash", "time_limit")
OF_A_VERDICT = ("json", "junit", "allow_inconclusive", "max_cycles", "time_limit")


def hiding(*names: str) -> Callable[[click.Command], click.Command]:
    """Takes shared flags that do not apply out of the help. Their errors say more than click's."""

    def decorate(command: click.Command) -> click.Command:
        for option in command.params:
            if isinstance(option, click.Option) and option.name in names:
                option.hidden = True
        return command

    return decorate


scripts = click.argument("scripts", metavar="[SCRIPT...]", nargs=-1, type=Path)
expressions = click.option(
    "-e", "--eval", "expressions", metavar="EXPR", multiple=True, help="A line of script."
)
json = click.option("--json", is_flag=True, help="Print one JSON object, and nothing else.")
junit = click.option("--junit", metavar="FILE", help="Also write the result as JUnit XML.")
allow_inconclusive = click.option(
    "--allow-inconclusive", is_flag=True, help="Exit with 0, not 4, if inconclusive."
)
jobs = click.option("--jobs", metavar="N", help="The cores to use. Default: all.")

elf = click.option("--elf", metavar="FILE", help="The firmware.")

# These change where a run happens and what is made of it, but not the run.
reporting = _together(
    click.option(
        "--target", metavar="sim|gdb://HOST:PORT|serial://DEVICE", help="Where the firmware runs."
    ),
    click.option("--power", metavar="SWITCH", help="How a GDB server's device loses power."),
    click.option("--flash", is_flag=True, help="Program a real device first."),
    click.option(
        "--time-limit", metavar="TIME", help="Stop a real device or a network after so long."
    ),
    click.option("--like-hardware", is_flag=True, help="Use only the real chip's debug resources."),
    json,
    junit,
    click.option(
        "--accept", metavar="FILE", help="The ids of violations that do not fail the run."
    ),
    allow_inconclusive,
)

shared = _together(
    elf,
    click.option("--chip", metavar="NAME|FILE.toml", help="The chip. By default, the ELF decides."),
    click.option("--svd", metavar="FILE", help="The registers and interrupts of a Cortex-M chip."),
    click.option(
        "--nv", metavar="START:SIZE|SECTION", multiple=True, help="More non-volatile memory."
    ),
    click.option("--until", metavar="FUNCTION|TRIGGER", help="Where a run is finished."),
    click.option("--seed", metavar="N", help="Of random numbers and of RAM's garbage. Default: 1."),
    click.option(
        "--uart-in", metavar="[PORT=]FILE", multiple=True, help="What a serial port receives."
    ),
    click.option("--supply", metavar="SUPPLY", help="Such as 47uF,in=1mA or square:3V,period=5ms."),
    click.option("--network", metavar="FILE.toml", help="Run on the nodes and links of this file."),
    click.option("--max-cycles", metavar="N", help="Stop after so many cycles. Default: 1e8."),
    reporting,
    click.option("--arena", metavar="BYTES", help="The probe's memory for scripts. Default: 4M."),
    click.option(
        "--handler-steps", metavar="N", help="The calls that one handler may make. Default: 2e7."
    ),
)

running = _together(
    click.option(
        "--fail-every", metavar="N|MIN..MAX", help="Fail the power so many cycles after each boot."
    ),
    click.option("--keep-going", is_flag=True, help="Do not stop at the first violation."),
)

in_band = click.option(
    "--in-band", is_flag=True, help="Send modules and reports over the network's own links."
)

save = click.option("--save", metavar="PATH", help="Save what is found, for `wringerx replay`.")

tracing = _together(
    click.option("--trace", metavar="FILE.vcd", type=Path, help="Write the run as a waveform."),
    click.option(
        "--trace-variable", metavar="PLACE", multiple=True, help="Add this to the waveform."
    ),
    click.option("--html", metavar="FILE", type=Path, help="Draw the run's timeline on a page."),
)


timeout = click.option("--timeout", metavar="TIME", help="Give up after so long. Default: 60s.")
memory = click.option("--memory", metavar="BYTES", help="For the search's states. Default: 2G.")

hunting = _together(
    click.option("--depth", metavar="N", help="Try at most so many failures in a run."),
    timeout,
    click.option("--all", is_flag=True, help="Finish the depth, and count each cause's points."),
    jobs,
    memory,
)

explaining = _together(
    click.option("--how-to", metavar="EXPR", help='Find the fewest events to, say, "LED 1 is on".'),
    click.option(
        "--what-if",
        metavar="INPUT=VALUE",
        multiple=True,
        help="Find all output states with this fixed.",
    ),
    click.option("--input", metavar="INPUT=VALUES", multiple=True, help="Vary it only so."),
    click.option("--show", metavar="EXPR", multiple=True, help="Tell states apart by this."),
    click.option("--since", metavar="TIME|FUNCTION|TRIGGER", help="Pass over what comes before."),
    click.option("--leds", metavar="PIN,...", help="The LEDs' pins. !PIN is lit by a low level."),
    click.option(
        "--depth", metavar="N", help="Try at most so many events in a run. Default: 1000."
    ),
    timeout,
    memory,
    click.option("--dot", metavar="FILE", help="Also write the state machine for Graphviz."),
    click.option("--html", metavar="FILE", help="Also draw it on one page."),
)

budgeting = _together(
    click.option("--on", metavar="VOLTS", help="Where the device turns on. Default: 3V."),
    click.option("--off", metavar="VOLTS", help="Where it turns off. Default: the chip's."),
    timeout,
    click.option("--current", metavar="AMPERES", help="What a real device draws, such as 1.2mA."),
    click.option("--resolution", metavar="SHARE", help="Of a real device's search. Default: 5%."),
    click.option("--longest", metavar="N", help="Its longest burst, in cycles. Default: 1e7."),
)

profiling = _together(
    click.option(
        "--against",
        metavar="PLAIN.elf",
        type=Path,
        multiple=True,
        help="The build with no runtime. Repeat it to give scripts before the ELF.",
    ),
    click.option(
        "--between", metavar="A B", nargs=2, multiple=True, help="Time from trigger A to trigger B."
    ),
    click.option(
        "--pin",
        metavar="N[=startup|runtime|shutdown]",
        multiple=True,
        help="Time the pulses on this pin of our own probe.",
    ),
    click.option("--html", metavar="FILE", type=Path, help="Also chart it on one page."),
)

triaging = _together(
    click.option("--learn", metavar="FILE", help="Write a baseline, from healthy runs or logs."),
    click.option("--runs", metavar="N", help="To learn from. Default: 100; on a device, 10."),
    click.option("--record", metavar="FILE", help="Write the run's log."),
    click.option("--baseline", metavar="FILE", help="Judge the run, or the first log, by this."),
    click.option("--repeat", metavar="N", help="Run it so many times more, with the same inputs."),
    click.option(
        "--once", metavar="SCRIPT", multiple=True, help="Load this in the first run only."
    ),
    click.option("--failed", is_flag=True, help="The run has failed, though no check says so."),
    click.option("--alpha", metavar="SHARE", help="How far the normal ranges are widened."),
    click.option("--read-only", is_flag=True, help="Do not test RAM and registers after a run."),
)

campaigning = _together(
    click.option("--db", metavar="FILE", type=Path, help="The store. Default: beside the file."),
    click.option("--restart", is_flag=True, help="Discard the results that the store has."),
    click.option(
        "--script", "scripts", metavar="FILE", type=Path, multiple=True, help="One more script."
    ),
    jobs,
    click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of a Dask scheduler."),
)

pages = _together(
    click.option("--html", metavar="FILE", type=Path, help="Also write the report as one page."),
    click.option("--csv", metavar="FILE", type=Path, help="Also write its counts as CSV."),
)
