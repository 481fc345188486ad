"""Takes a campaign from its file, or from where it stopped, to its summary."""

import json
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from wringerx.campaign import feasibility
from wringerx.campaign.bench import Bench
from wringerx.campaign.cluster import Cluster
from wringerx.campaign.engine import Engine
from wringerx.campaign.faults import Chunk, Row
from wringerx.campaign.file import CampaignFile
from wringerx.campaign.inputs import differences, gather, ignores_target
from wringerx.campaign.limits import judged
from wringerx.campaign.store import DeviceNotes, Store, StoredFinding, StoredHunt
from wringerx.campaign.summary import HuntSummary, Summary, TableSummary
from wringerx.campaign.threads import Threads
from wringerx.campaign.worker import AnyEngine, new_engine, plan_of
from wringerx.errors import InputError, TargetError
from wringerx.search.hunt import Hunter
from wringerx.search.result import Hunt
from wringerx.session.outcome import Outcome
from wringerx.session.settings import Flags, from_flags
from wringerx.spelling import phrase

_MOST_LOSSES = 2
_BLIND = (
    "in some runs the target could not see everything, as just after a boot, so a check may have "
    "been missed; `replay --row` with the target says what"
)
_START_OVER = "discard its results with --restart, or keep them and name another store with --db"


@dataclass(frozen=True)
class Progress:
    """`done` of `total` are in `unit`s, of which `before` were done by earlier runs."""

    task: str
    unit: str
    done: int
    total: int
    seconds: float  # at this task
    before: int = 0
    threads: int | None = None


class Interrupted(KeyboardInterrupt):
    """All that was settled is in the store."""


class Runner:
    """Reads and compiles all the inputs when it is made. `flags` are the command line's."""

    def __init__(
        self,
        campaign: CampaignFile,
        flags: Flags,
        show: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self._campaign, self._show = campaign, show
        self.inputs, self.settings, self._sessions = gather(campaign, flags)
        self._is_for_device = self.inputs.recipe.is_for_device
        self._ignores_target = ignores_target(campaign, flags, self.inputs.recipe)
        if self._is_for_device:
            feasibility.check_limits(campaign.limits)
        elif self.settings.target:
            raise InputError(
                f"{campaign.path.name} has only hunts, and they need the simulator",
                "leave out the target",
            )
        self._is_interrupted = self._is_settling = False
        self._hunter: Hunter | None = None

    def interrupt(self) -> None:
        """For a signal handler. Threads that are at work are brought to an end first."""
        self._is_interrupted = True
        if self._hunter and self._hunter.is_searching:
            self._hunter.interrupt()
        elif not self._is_settling:
            raise Interrupted

    def run(
        self, db: Path, restart: bool = False, scheduler: str | None = None
    ) -> Summary | Outcome:
        """An outcome is that of a golden run by which no fault could be judged."""
        if self._is_for_device and scheduler is not None:
            raise InputError(
                "--scheduler cannot share out one real device", "leave out one of them"
            )
        with ExitStack() as stack:
            # A new store is made only once nothing else can be refused.
            store = stack.enter_context(Store(db, to_write=True)) if os.path.exists(db) else None
            resumed = store if store and not store.is_empty and not restart else None
            if resumed:
                self._refuse_other_inputs(resumed)
                if resumed.is_finished and not self._hunts_left(resumed):
                    return self._judge_again(resumed)
            if store and not store.is_empty:
                store.check()
            tables = self._campaign.tables
            engine = new_engine(self.inputs, self._sessions[0]) if tables else None
            if engine and (engine.golden.failures or engine.golden.stop != "finished"):
                return _unusable(engine.golden)
            for number in range(len(self._campaign.hunts)):
                self._new_hunter(number)  # It refuses a hunt that is futile.
            plan = plan_of(engine)
            outdated = resumed if resumed and resumed.plan() != plan else None
            resumed = None if outdated else resumed
            done = resumed.settled_chunks() if resumed else set()
            left = [c for c in engine.chunks() if c.number not in done] if engine else []
            # Tables differ in cost, so only a mix of them gives a fair estimate of the time left.
            random.Random(0).shuffle(left)
            workers: Threads | Cluster | Bench | None = None
            if isinstance(engine, Engine) and left and self._is_for_device:
                self._is_settling = True  # Ctrl-C must not cut a device's command short.
                workers = bench = stack.enter_context(
                    Bench(engine, self.inputs, self.settings, self._stop_if_interrupted)
                )
                on_device, is_usable = bench.run_without_fault()
                if not is_usable:
                    return _unusable(on_device)
            elif engine and left and scheduler is None:
                workers = Threads(engine, self.inputs, plan.digest, self.settings.jobs)
            elif left and scheduler is not None:
                workers = stack.enter_context(Cluster(scheduler, self.inputs, plan.digest))
            if not store:
                store = stack.enter_context(Store(db, to_write=True))
                if not store.is_empty:
                    raise InputError(f"another run has just made {db}", "use another --db")
            if not resumed:
                store.begin(self.inputs, plan, _set_aside(outdated) if outdated else [])
            if isinstance(workers, Bench):
                self._settle_on_device(store, workers, on_device, left, plan.chunks)
            elif workers:
                self._settle(store, workers, left, plan.chunks)
            for number in self._hunts_left(store):
                self._hunt(store, number)
            summary = judged(self._summarise(store, engine), self._campaign.limits)
            store.finish(summary)
            return summary

    def _stop_if_interrupted(self) -> None:
        if self._is_interrupted:
            raise Interrupted

    def _refuse_other_inputs(self, store: Store) -> None:
        if changed := differences(store.recipe(), self.inputs.recipe):
            raise InputError(
                f"{store.path} holds the results of another campaign: "
                f"{phrase(changed, most=5)} changed",
                _START_OVER,
            )

    def _judge_again(self, store: Store) -> Summary:
        stored = store.summary()
        if (summary := judged(stored, self._campaign.limits)) != stored:
            store.finish(summary)
        return summary

    def _settle_on_device(
        self, store: Store, bench: Bench, golden: Outcome, left: Sequence[Chunk], total: int
    ) -> None:
        def note_device(has_blind_spot: bool) -> None:
            earlier = store.device_notes()
            has_blind_spot |= bool(earlier and earlier.device.has_blind_spot)
            device = replace(bench.device, has_blind_spot=has_blind_spot)
            if (notes := DeviceNotes(device, [*golden.doubts, *golden.warnings])) != earlier:
                store.note_device(notes)

        note_device(golden.has_blind_spot)
        bench.on_blind_spot = lambda: note_device(True)
        # A fault can itself end the link, and must not hold up the campaign for good.
        bench.given_up = {
            chunk for chunk, n in Counter(store.losses()).items() if n >= _MOST_LOSSES
        }
        try:
            self._settle(store, bench, left, total)
        except TargetError as error:
            if bench.struck_chunk is not None:
                store.note_loss(bench.struck_chunk)
            done = len(store.settled_chunks())
            kept = (
                f"{store.path} has {done:,} of the {total:,} faults, and the same command goes on"
            )
            raise TargetError(error.message, "; ".join(filter(None, (error.hint, kept)))) from None

    def _settle(
        self, store: Store, workers: Threads | Cluster | Bench, left: Sequence[Chunk], total: int
    ) -> None:
        done = before = total - len(left)
        unit = "run" if self._is_for_device else "chunk"
        started = stored = time.monotonic()
        self._is_settling = True
        with closing(workers.settle(left)) as batches:
            for batch in batches:
                now = time.monotonic()
                if batch:
                    store.add(batch, now - stored)
                    done, stored = done + 1, now
                self._show(
                    Progress("faults", unit, done, total, now - started, before, workers.count)
                )
                self._stop_if_interrupted()
        self._is_settling = False
        self._stop_if_interrupted()

    def _bounds(self, number: int) -> str:
        return json.dumps(from_flags(dict(self._campaign.hunts[number].bounds)))

    def _hunts_left(self, store: Store) -> list[int]:
        """One whose bounds have changed is run again."""
        done = store.hunt_bounds()
        return [n for n in range(len(self._campaign.hunts)) if done.get(n) != self._bounds(n)]

    def _new_hunter(self, number: int) -> Hunter:
        table = self._campaign.hunts[number]
        session = self._sessions[bool(self._campaign.tables) + number]
        bounds = from_flags(dict(table.bounds))
        session.settings = replace(session.settings, jobs=self.settings.jobs, **bounds)
        try:
            return Hunter(
                session,
                lambda at: self._show(
                    Progress(
                        f"{table.name}, depth {at.depth}",
                        "state",
                        at.settled,
                        at.waiting,
                        at.seconds,
                    )
                ),
            )
        except InputError as error:
            raise InputError(f"the hunt `{table.name}`: {error.message}", error.hint) from None

    def _hunt(self, store: Store, number: int) -> None:
        started, self._hunter = time.monotonic(), self._new_hunter(number)
        hunt, self._hunter = self._hunter.run(), None
        self._stop_if_interrupted()
        name, outcome = self._campaign.hunts[number].name, hunt.outcome
        summary = HuntSummary(name, hunt.verdict, hunt.depth, hunt.states, [], outcome.doubts)
        accepted = dict.fromkeys(v.id for v in outcome.violations if v.accepted)
        notes = [*outcome.warnings, *(f"found `{id}`, which is accepted" for id in accepted)]
        stored = StoredHunt(summary, notes, outcome.instructions, outcome.cycles)
        findings = list(_findings(number, hunt))
        store.add_hunt(number, self._bounds(number), stored, findings, time.monotonic() - started)

    def _summarise(self, store: Store, engine: AnyEngine | None) -> Summary:
        started, session = time.monotonic(), self._sessions[0]
        tables = self._tables(store, engine) if engine else []
        hunts = [store.hunt(number) for number in range(len(self._campaign.hunts))]
        warnings = (
            [*engine.golden.doubts, *engine.golden.warnings, *engine.warnings] if engine else []
        )
        for hunt in hunts:
            warnings += [
                f"{hunt.summary.name}: {text}" for text in hunt.warnings if text not in warnings
            ]
        on_device = store.device_notes()
        if on_device:
            warnings += [*on_device.warnings, *[_BLIND] * on_device.device.has_blind_spot]
        warnings += [*self._setting_warnings(), *store.warnings()]
        steady = engine.golden if engine else hunts[0]
        return Summary(
            self._campaign.path.name,
            self.inputs.recipe.elf,
            session.code.firmware.sha256,
            session.code.chip.name,
            session.settings.seed,
            str(
                session.settings.until
                or ("its time is up" if self.settings.network else "(finish!)")
            ),
            steady.instructions,
            steady.cycles,
            engine.judged_by if engine else "its hunts",
            store.seconds() + time.monotonic() - started,
            tables,
            [hunt.summary for hunt in hunts],
            warnings=list(dict.fromkeys(warnings)),
            device=on_device.device if on_device else None,
            supply=str(supply) if (supply := session.settings.supply) else None,
            nv=session.code.chip.nv,
        )

    def _setting_warnings(self) -> Iterator[str]:
        if self.settings.like_hardware:
            yield "`like-hardware` is ignored: a campaign needs the whole simulator"
        if self._ignores_target:
            yield "a script's `target` is ignored: give it with --target, or in the campaign's file"
        if not self._is_for_device:
            return
        yield (
            "a real target cannot tell `diverged` from `not-manifested`, which has both. A crash "
            "that it neither reports nor resets for counts as what follows from it"
        )
        if self.settings.jobs not in (None, 1):
            yield "`jobs` is ignored for the faults: they run on one device, one at a time"
        if self._campaign.hunts:
            yield "the hunts ran on the simulator, since a real target has no snapshots"

    def _tables(self, store: Store, engine: AnyEngine) -> list[TableSummary]:
        started, done, total = time.monotonic(), 0, store.row_count()

        def rows(table: int) -> Iterator[Row]:
            nonlocal done
            for page in store.pages_of_rows(table):
                self._show(Progress("summary", "row", done, total, time.monotonic() - started))
                yield from page
                done += len(page)

        numbers = range(len(self._campaign.tables))
        return [engine.summarise(n, rows(n), store.experiments(n)) for n in numbers]


def _unusable(golden: Outcome) -> Outcome:
    if golden.failures:
        golden.warnings.append("this is the run with no fault, so no fault was tried")
    elif golden.stop == "finished":
        golden.doubts.append("faults cannot be judged by this run, so none was tried")
    else:
        golden.doubts.append("the run with no fault does not finish, so no fault was tried")
    return golden


def _set_aside(store: Store) -> list[str]:
    """Two builds may judge a fault differently, so their results are never mixed."""
    return [
        f"wringerx {store.plan().build} began this store, so the campaign started again; "
        f"the earlier results are in {store.set_aside().name}"
    ]


def _findings(number: int, hunt: Hunt) -> Iterator[StoredFinding]:
    for finding in hunt.findings:
        if not (found := finding.violation).accepted:
            playback = finding.playback
            result = playback.result and tuple(replace(s, last_write=None) for s in playback.result)
            playback = replace(playback, result=result)
            yield StoredFinding(number, found.id, found.boot, found.cycle, finding.points, playback)
