"""Sums up a store once all its faults and hunts are settled."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wringerx.campaign.faults import Row
from wringerx.campaign.file import CampaignFile
from wringerx.campaign.inputs import Recipe
from wringerx.campaign.progress import Progress, Show
from wringerx.campaign.store import Store, StoredHunt
from wringerx.campaign.summary import Summary, TableSummary
from wringerx.campaign.worker import AnyEngine
from wringerx.session.session import Session
from wringerx.session.settings import Settings

_BLIND = (
    "in some runs the target could not see everything, as just after a boot, so a check may have "
    "been missed; `replay --row` with the target says what"
)
# How the bundled libraries end a warning that no power failure has put them to work.
_FOR_A_FAILURE = "fail the power, as `hunt` and `load --fail-every` do"
_FOR_A_TABLE = 'fail the power, with [[hunts]] or with model = "power-failure"'


@dataclass(frozen=True)
class Summariser:
    """`settings` are the campaign's own, and `session` is its first."""

    campaign: CampaignFile
    recipe: Recipe
    settings: Settings
    session: Session
    ignores_target: bool
    show: Show

    def summarise(self, store: Store, engine: AnyEngine | None) -> Summary:
        started, code, settings = time.monotonic(), self.session.code, self.session.settings
        tables = self._tables(store, engine) if engine else []
        hunts = [store.hunt(number) for number in range(len(self.campaign.hunts))]
        steady, on_device = engine.golden if engine else hunts[0], store.device_notes()
        return Summary(
            self.campaign.path.name,
            self.recipe.elf,
            code.firmware.sha256,
            code.chip.name,
            settings.seed,
            str(settings.until or ("its time is up" if self.settings.network else "(finish!)")),
            steady.instructions,
            steady.cycles,
            engine.judged_by if engine else "its hunts",
            store.seconds() + time.monotonic() - started,
            tables,
            [hunt.summary for hunt in hunts],
            warnings=self._warnings(store, engine, hunts),
            device=on_device.device if on_device else None,
            supply=str(settings.supply) if settings.supply else None,
            nv=code.chip.nv,
        )

    def _tables(self, store: Store, engine: AnyEngine) -> list[TableSummary]:
        started, done, total = time.monotonic(), 0, store.row_count()

        def rows(table: int) -> Iterator[Row]:
            nonlocal done
            for page in store.pages_of_rows(table):
                self.show(Progress("summary", "row", done, total, time.monotonic() - started))
                yield from page
                done += len(page)

        numbers = range(len(self.campaign.tables))
        return [engine.summarise(n, rows(n), store.experiments(n)) for n in numbers]

    def _warnings(
        self, store: Store, engine: AnyEngine | None, hunts: Sequence[StoredHunt]
    ) -> list[str]:
        texts = [*engine.golden.doubts, *engine.golden.warnings, *engine.warnings] if engine else []
        for hunt in hunts:
            texts += [f"{hunt.summary.name}: {text}" for text in hunt.warnings if text not in texts]
        if on_device := store.device_notes():
            texts += [*on_device.warnings, *[_BLIND] * on_device.device.has_blind_spot]
        texts += [*self._setting_warnings(), *store.warnings()]
        if (engine and engine.fails_power) or any(h.scripts is None for h in self.campaign.hunts):
            texts = [text for text in texts if _FOR_A_FAILURE not in text]
        return list(dict.fromkeys(text.replace(_FOR_A_FAILURE, _FOR_A_TABLE) for text in texts))

    def _setting_warnings(self) -> Iterator[str]:
        if self.settings.like_hardware:
            yield "`like-hardware` is ignored: a campaign needs the whole simulator"
        if self.ignores_target:
            yield "a script's `target` is ignored: give it with --target, or in the campaign's file"
        if not self.recipe.is_for_device:
            return
        yield (
            "a real target cannot tell `diverged` from `not-manifested`, which has both. A crash "
            "that it neither reports nor resets for counts as what follows from it"
        )
        if self.settings.jobs not in (None, 1):
            yield "`jobs` is ignored for the faults: they run on one device, one at a time"
        if self.campaign.hunts:
            yield "the hunts ran on the simulator, since a real target has no snapshots"
