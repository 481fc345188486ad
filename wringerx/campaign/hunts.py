"""Runs a campaign's `[[hunts]]`, and stores what they find."""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from wringerx.campaign.file import HuntTable
from wringerx.campaign.progress import Progress, Show
from wringerx.campaign.store import Store, StoredFinding, StoredHunt
from wringerx.campaign.summary import HuntSummary
from wringerx.errors import InputError
from wringerx.search.hunt import Hunter
from wringerx.search.result import Hunt
from wringerx.search.result import Progress as HuntProgress
from wringerx.session.session import Session
from wringerx.session.settings import from_flags

_BOUND_AS_FLAG = re.compile(r"\(--(depth|timeout|all|memory)\)")


class Hunts:
    """There is a session for each table."""

    def __init__(
        self, tables: Sequence[HuntTable], sessions: Sequence[Session], jobs: int | None, show: Show
    ) -> None:
        self._tables, self._sessions, self._jobs, self._show = tables, sessions, jobs, show
        self._hunter: Hunter | None = None

    def refuse_futile(self) -> None:
        for number in range(len(self._tables)):
            self._new_hunter(number)

    def left(self, store: Store) -> list[int]:
        """One whose bounds have changed is run again."""
        done = store.hunt_bounds()
        return [n for n in range(len(self._tables)) if done.get(n) != self._bounds(n)]

    def interrupt(self) -> bool:
        """False if none is searching."""
        if not (self._hunter and self._hunter.is_searching):
            return False
        self._hunter.interrupt()
        return True

    def run(self, store: Store, stop_if_interrupted: Callable[[], None]) -> None:
        for number in self.left(store):
            started, self._hunter = time.monotonic(), self._new_hunter(number)
            hunt, self._hunter = self._hunter.run(), None
            stop_if_interrupted()
            stored, findings = _stored(self._tables[number], hunt), list(_findings(number, hunt))
            seconds = time.monotonic() - started
            store.add_hunt(number, self._bounds(number), stored, findings, seconds)

    def _bounds(self, number: int) -> str:
        return json.dumps(from_flags(dict(self._tables[number].bounds)))

    def _new_hunter(self, number: int) -> Hunter:
        table, session = self._tables[number], self._sessions[number]

        def show(at: HuntProgress) -> None:
            task = f"{table.name}, depth {at.depth}"
            self._show(Progress(task, "state", at.settled, at.waiting, at.seconds))

        bounds = from_flags(dict(table.bounds))
        session.settings = replace(session.settings, jobs=self._jobs, **bounds)
        try:
            return Hunter(session, show)
        except InputError as error:
            raise InputError(f"the hunt `{table.name}`: {error.message}", error.hint) from None


def _stored(table: HuntTable, hunt: Hunt) -> StoredHunt:
    outcome = hunt.outcome
    doubts = [_BOUND_AS_FLAG.sub(r"(`\1` in its table)", text) for text in outcome.doubts]
    summary = HuntSummary(table.name, hunt.verdict, hunt.depth, hunt.states, [], doubts)
    accepted = dict.fromkeys(v.id for v in outcome.violations if v.accepted)
    notes = [*outcome.warnings, *(f"found `{id}`, which is accepted" for id in accepted)]
    return StoredHunt(summary, notes, outcome.instructions, outcome.cycles)


def _findings(number: int, hunt: Hunt) -> Iterator[StoredFinding]:
    for finding in hunt.findings:
        if not (found := finding.violation).accepted:
            playback = finding.playback
            result = playback.result and tuple(replace(s, last_write=None) for s in playback.result)
            playback = replace(playback, result=result)
            yield StoredFinding(number, found.id, found.boot, found.cycle, finding.points, playback)
