"""Takes a campaign from its file, or from where it stopped, to its summary."""

import os
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from wringerx.campaign import feasibility
from wringerx.campaign.bench import Bench
from wringerx.campaign.cluster import Cluster
from wringerx.campaign.engine import Engine
from wringerx.campaign.faults import Chunk
from wringerx.campaign.file import CampaignFile
from wringerx.campaign.hunts import Hunts
from wringerx.campaign.inputs import differences, gather, ignores_target
from wringerx.campaign.limits import judged
from wringerx.campaign.progress import Progress, Show
from wringerx.campaign.store import DeviceNotes, Plan, Store
from wringerx.campaign.summarising import Summariser
from wringerx.campaign.summary import Summary
from wringerx.campaign.threads import Threads
from wringerx.campaign.worker import AnyEngine, new_engine, plan_of, this_build
from wringerx.errors import InputError, TargetError
from wringerx.session.outcome import Outcome
from wringerx.session.settings import Flags
from wringerx.spelling import phrase

_MOST_LOSSES = 2
_START_OVER = "discard its results with --restart, or keep them and name another store with --db"


class Interrupted(KeyboardInterrupt):
    """All that was settled is in the store."""


class _UnusableError(Exception):
    """No fault can be judged by this golden run."""

    def __init__(self, golden: Outcome) -> None:
        self.golden = golden
        if golden.failures:
            golden.warnings.append("this is the run with no fault, so no fault was tried")
        elif golden.stop == "finished":
            golden.doubts.append("faults cannot be judged by this run, so none was tried")
        else:
            golden.doubts.append("the run with no fault does not finish, so no fault was tried")


@dataclass
class _Work:
    engine: AnyEngine | None  # None if there are only hunts
    plan: Plan
    goes_on: bool = False  # from what the store has
    is_outdated: bool = False  # another build began the store
    left: list[Chunk] = field(default_factory=list)
    settle: Callable[[Store], None] | None = None  # those that are left


class Runner:
    """Reads and compiles all the inputs when it is made. `flags` are the command line's."""

    def __init__(self, campaign: CampaignFile, flags: Flags, show: Show = lambda _: None) -> None:
        self._campaign, self._show = campaign, show
        self.inputs, self.settings, sessions = gather(campaign, flags)
        recipe, self._session = self.inputs.recipe, sessions[0]
        self._is_for_device = recipe.is_for_device
        if self._is_for_device:
            feasibility.check_limits(campaign.limits)
        elif self.settings.target:
            raise InputError(
                f"{campaign.path.name} has only hunts, and they need the simulator",
                "leave out the target",
            )
        hunting = sessions[bool(campaign.tables) :]
        self._hunts = Hunts(campaign.hunts, hunting, self.settings.jobs, show)
        is_ignored = ignores_target(campaign, flags, recipe)
        self._summariser = Summariser(
            campaign, recipe, self.settings, sessions[0], is_ignored, show
        )
        self._is_interrupted = self._is_settling = False

    def interrupt(self) -> None:
        """For a signal handler. Threads that are at work are brought to an end first."""
        self._is_interrupted = True
        if not self._hunts.interrupt() and not self._is_settling:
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
            earlier = store if store and not store.is_empty else None
            if earlier and not restart and (summary := self._if_finished(earlier)):
                return summary
            if earlier:
                earlier.check()
            try:
                work = self._prepare(stack, None if restart else earlier, scheduler)
            except _UnusableError as error:
                return error.golden
            return self._carry_out(work, store or _new_store(stack, db))

    def _if_finished(self, store: Store) -> Summary | None:
        """By the limits as they are now."""
        self._refuse_other_inputs(store)
        if not store.is_finished or self._hunts.left(store):
            return None
        stored = store.summary()
        if (summary := judged(stored, self._campaign.limits)) != stored:
            store.finish(summary)
        if (build := store.plan().build) != this_build():
            warning = (
                f"these results are from wringerx {build}, and this is {this_build()}; "
                "--restart runs the campaign again"
            )
            return replace(summary, warnings=[*summary.warnings, warning])
        return summary

    def _prepare(self, stack: ExitStack, earlier: Store | None, scheduler: str | None) -> _Work:
        """Changes no file."""
        engine = new_engine(self.inputs, self._session) if self._campaign.tables else None
        if engine and (engine.golden.failures or engine.golden.stop != "finished"):
            raise _UnusableError(engine.golden)
        self._hunts.refuse_futile()
        work = _Work(engine, plan_of(engine))
        if earlier:
            work.goes_on = earlier.plan() == work.plan
            work.is_outdated = not work.goes_on
        if engine:
            done = earlier.settled_chunks() if earlier and work.goes_on else set()
            work.left = [chunk for chunk in engine.chunks() if chunk.number not in done]
            # Tables differ in cost, so only a mix of them gives a fair estimate of the time left.
            random.Random(0).shuffle(work.left)
        if engine and work.left:
            work.settle = self._find_workers(stack, engine, work, scheduler)
        return work

    def _find_workers(
        self, stack: ExitStack, engine: AnyEngine, work: _Work, scheduler: str | None
    ) -> Callable[[Store], None]:
        if isinstance(engine, Engine) and self._is_for_device:
            self._is_settling = True  # Ctrl-C must not cut a device's command short.
            bench = stack.enter_context(
                Bench(engine, self.inputs, self.settings, self._stop_if_interrupted)
            )
            golden, is_usable = bench.run_without_fault()
            if not is_usable:
                raise _UnusableError(golden)
            return partial(self._settle_on_device, bench, golden, work)
        if scheduler is not None:
            cluster = stack.enter_context(Cluster(scheduler, self.inputs, work.plan.digest))
            return partial(self._settle, cluster, work)
        threads = Threads(engine, self.inputs, work.plan.digest, self.settings.jobs)
        return partial(self._settle, threads, work)

    def _carry_out(self, work: _Work, store: Store) -> Summary:
        if not work.goes_on:
            store.begin(self.inputs, work.plan, _set_aside(store) if work.is_outdated else [])
        if work.settle:
            work.settle(store)
        self._hunts.run(store, self._stop_if_interrupted)
        summary = judged(self._summariser.summarise(store, work.engine), self._campaign.limits)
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

    def _settle_on_device(self, bench: Bench, golden: Outcome, work: _Work, store: Store) -> None:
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
            self._settle(bench, work, store)
        except TargetError as error:
            if bench.struck_chunk is not None:
                store.note_loss(bench.struck_chunk)
            done, total = len(store.settled_chunks()), work.plan.chunks
            kept = (
                f"{store.path} has {done:,} of the {total:,} faults, and the same command goes on"
            )
            raise TargetError(error.message, "; ".join(filter(None, (error.hint, kept)))) from None

    def _settle(self, workers: Threads | Cluster | Bench, work: _Work, store: Store) -> None:
        total = work.plan.chunks
        done = before = total - len(work.left)
        unit = "run" if self._is_for_device else "chunk"
        started = stored = time.monotonic()
        self._is_settling = True
        with closing(workers.settle(work.left)) as batches:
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


def _new_store(stack: ExitStack, db: Path) -> Store:
    store = stack.enter_context(Store(db, to_write=True))
    if not store.is_empty:
        raise InputError(f"another run has just made {db}", "use another --db")
    return store


def _set_aside(store: Store) -> list[str]:
    """Two builds may judge a fault differently, so their results are never mixed."""
    return [
        f"wringerx {store.plan().build} began this store, so the campaign started again; "
        f"the earlier results are in {store.set_aside().name}"
    ]
