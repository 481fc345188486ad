"""Writes the page that `--html` names for a network."""

from pathlib import Path

from wringerx.network.network import Network
from wringerx.network.outcome import NetworkOutcome
from wringerx.network.replay import named_files
from wringerx.outputfiles import check_output, write_or_warn


class NetworkPage:
    """Make it before the run: it refuses what is wrong."""

    def __init__(
        self, network: Network, path: Path | None, replay_file: Path | None = None
    ) -> None:
        settings = network.settings
        others = [
            replay_file,
            *map(network.moved, named_files(network)),
            *(script.source.path for script in network.scripts),
            *map(Path, network.copies.files),
            *settings.files,
        ]
        self._path = path
        check_output("--html", self._path, others)

    def write(self, outcome: NetworkOutcome) -> None:
        def page() -> bytes:
            from wringerx.report.topology.page import network_page

            return network_page(outcome)

        write_or_warn(self._path, outcome.warnings, page)
