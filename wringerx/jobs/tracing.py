"""The flags that ask for a run's traces. Their writers are imported only if one is given."""

from pathlib import Path
from typing import TYPE_CHECKING

from wringerx.errors import InputError
from wringerx.jobs.caller import take_path
from wringerx.records import dataclass
from wringerx.session.session import Session
from wringerx.session.settings import Flags

if TYPE_CHECKING:
    from wringerx.network.network import Network
    from wringerx.report.topology.files import NetworkPage
    from wringerx.report.trace.files import TraceFiles


@dataclass(frozen=True)
class Tracing:
    """These are no settings: they do not change the run, and a script has no clause for them."""

    trace: Path | None
    variables: tuple[str, ...]
    html: Path | None

    @classmethod
    def take_from(cls, flags: Flags) -> "Tracing":
        variables = flags.pop("trace_variable", ())
        return cls(take_path(flags, "trace"), variables, take_path(flags, "html"))

    @property
    def is_asked(self) -> bool:
        return bool(self.trace or self.variables or self.html)

    def files_for(self, session: Session, replay_file: Path | None = None) -> "TraceFiles | None":
        if not self.is_asked:
            return None
        from wringerx.report.trace.files import TraceFiles

        return TraceFiles(session, self.trace, self.variables, self.html, replay_file)

    def page_for(self, network: "Network", replay_file: Path | None = None) -> "NetworkPage":
        from wringerx.report.topology.files import NetworkPage

        if self.trace or self.variables:
            raise InputError("--trace records one device, not a network", "--html draws one")
        return NetworkPage(network, self.html, replay_file)
