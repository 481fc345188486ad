"""Runs the benchmarks, and exits with 1 if a target is missed."""

import sys
import tempfile
from pathlib import Path

import click

from benchmarks import (
    campaigns,
    energy,
    explain,
    handlers,
    hunt,
    interactive,
    memory,
    network,
    probe,
    simulation,
    simulation_avr,
    simulation_cortex_m,
    startup,
    supply_traces,
    through_gdb,
    triage,
)
from benchmarks.figures import table

BENCHMARKS = {
    "simulation": simulation.measure,
    "avr": simulation_avr.measure,
    "cortex-m": simulation_cortex_m.measure,
    "handlers": handlers.measure,
    "hunt": hunt.measure,
    "campaigns": campaigns.measure,
    "interactive": interactive.measure,
    "gdb": through_gdb.measure,
    "probe": probe.measure,
    "energy": energy.measure,
    "explain": explain.measure,
    "traces": supply_traces.measure,
    "network": network.measure,
    "triage": triage.measure,
    "startup": startup.measure,
    "memory": memory.measure,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Measure the named benchmarks, or all of them."""
    with tempfile.TemporaryDirectory() as folder:
        figures = [one for name in names or BENCHMARKS for one in BENCHMARKS[name](Path(folder))]
    print(table(figures))
    sys.exit(any(figure.is_missed for figure in figures))


main()
