"""What the base station knows of one node, from its parcels alone."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy

from wringerx.native import lib
from wringerx.network.in_band.loader import Loader
from wringerx.network.in_band.parcels import Inbox, Record, Topic
from wringerx.network.in_band.versions import Deployment
from wringerx.network.wording import log_line
from wringerx.probe.events import Hits, Repeats, Report
from wringerx.session.listener import Listener
from wringerx.varint import VarintReader


class Dossier:
    def __init__(self, deployment: Deployment, member: Loader, log: Callable[[str], None]) -> None:
        self.member, self._inbox = member, Inbox()
        self.last_heard_ns: int | None = None
        self.version = 0  # the latest that it has installed with no report missing before that
        self.dropped = 0
        self._ns = 0  # of the report at hand

        def log_here(line: str) -> None:
            log(log_line(member.id, self._ns, line))

        # Its device has long moved on, and nobody can ask it for callers or last writes.
        distant, session = copy(member.node), member.kind.session
        distant.is_lost, distant.is_simulated = True, False
        self._listener = Listener(
            distant, session.program, session.settings, member.outcome, session.accepted, log_here
        )
        # Versions go by slots that no probe has.
        self.programs = self._listener.programs = {
            lib.WX_MAX_MODULES + one.number: program
            for one in deployment.versions
            if (program := one.programs.get(member.kind.build))
        }

    def add(self, parcel: bytes, ns: int) -> Iterator[int]:
        """Gives the time of each report, once that is in the node's outcome."""
        self.last_heard_ns = ns
        return self._read(self._inbox.add(parcel), is_in_order=True)

    def read_stranded(self) -> Iterator[int]:
        return self._read(self._inbox.stranded(), is_in_order=False)

    def _read(self, records: Iterable[Record], is_in_order: bool) -> Iterator[int]:
        for record in records:
            version, *numbers = record.numbers
            slot = lib.WX_MAX_MODULES + version
            if record.topic is Topic.INSTALLED:
                self.version, self.dropped = version if is_in_order else self.version, numbers[1]
            elif record.topic is Topic.REPEATS:
                self._listener.count_repeats(Repeats(slot, numbers[0], numbers[1], record.tail))
            elif record.topic is Topic.HITS:
                self.member.known_hits += _hits(slot, record.tail)
            else:
                self._ns, kind, offset, pc, cycle, boot = numbers
                with self.member.blamed():
                    self._listener.hear(Report(kind, slot, offset, pc, cycle, boot, record.tail))
                    self._listener.examine_violations()
                yield self._ns


def _hits(slot: int, data: bytes) -> list[Hits]:
    reader, found = VarintReader(data), list[Hits]()
    while not reader.at_end:
        unfired, has_fired = divmod(reader.number(), 2)
        found.append(Hits(slot, len(found), has_fired, unfired))
    return found
