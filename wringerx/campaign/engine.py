"""Settles a campaign's faults on one simulated node. The work is in C, and releases the GIL."""

import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from wringerx.campaign import feasibility
from wringerx.campaign.faults import (
    AREAS,
    DOUBTS,
    OUTCOMES,
    UNJUDGED,
    Chunk,
    Faults,
    Row,
    Settled,
    as_rows,
)
from wringerx.campaign.route import Trace
from wringerx.campaign.row_replay import as_fault, detector_id, io_difference, replay_strike
from wringerx.campaign.space import Space, space_of
from wringerx.campaign.summary import TableSummary
from wringerx.campaign.tally import ROW, Tally
from wringerx.errors import InputError, TargetError
from wringerx.lang.values import is_whole
from wringerx.native import ffi, lib
from wringerx.native.ownership import owned
from wringerx.probe.events import Fault
from wringerx.session.accepted import accepted_words
from wringerx.session.evidence import name_at
from wringerx.session.holding import (
    FOR_MORE_CHARGES,
    ONE_CHARGE,
    lasts_on_one_charge,
    meaning_of_failure,
)
from wringerx.session.outcome import Outcome
from wringerx.session.results import FOR_SMALLER_OUTPUTS, TOO_LARGE_TO_COMPARE, has_whole_result
from wringerx.session.session import Session

ENGINE_VERSION = 1  # Raise it if an outcome can change, so that no store mixes two.

_OVERDUE = 10  # times the golden run
_LEAST_LIMIT = 10_000  # cycles


class Strike(NamedTuple):
    fault: Fault  # at its boot and cycle on the simulator
    then_fail: bool
    is_in_stack: bool

    @property
    def fails_power(self) -> bool:
        return self.then_fail or self.fault.kind == lib.WX_FAULT_POWER_FAIL


class Engine:
    """One for each thread. Several can share a session, if they are made one at a time. If `golden`
    fails or does not finish, nothing else may be used. One that `is_for_device` runs no chunk: it
    makes one of each fault, for a `Bench`."""

    def __init__(
        self, session: Session, tables: Sequence[Faults], is_for_device: bool = False
    ) -> None:
        program, self._is_for_device = session.program, is_for_device
        if struck := next((table for table in tables if table.nodes), None):
            raise InputError(f"the faults `{struck.name}` name `nodes`, and there is no `network`")
        if not session.settings.until and not program.uses_of("finish!"):
            hint = 'set `until` to a function, or to a time such as "(after (ms 2000))"'
            raise InputError("a campaign needs an end point", hint)
        self._session, self._spaces = session, [space_of(session, table) for table in tables]
        for table in range(len(tables)) if is_for_device else ():
            self.check_for_device(table)
        self.golden = golden = session.run()
        self.warnings = [text for space in self._spaces for text in space.warnings]
        self.fails_power = any(space.model.fails_power for space in self._spaces)
        self.judged_by = ""
        if golden.failures or golden.stop != "finished":
            return
        if golden.instructions > lib.WX_LONGEST_GOLDEN_RUN:
            message = (
                f"the run with no fault has {golden.instructions:,} instructions, and a campaign's "
                f"limit is {lib.WX_LONGEST_GOLDEN_RUN:,}"
            )
            raise InputError(message, "choose an earlier `until`")
        if not (
            all(map(is_whole, golden.outputs)) if golden.boots == 1 else has_whole_result(golden)
        ):
            raise InputError(TOO_LARGE_TO_COMPARE, FOR_SMALLER_OUTPUTS)
        if session.hold and self.fails_power:
            self._describe_fades()
        self._limit = max(_OVERDUE * golden.cycles, _LEAST_LIMIT)
        self._node = session.start().node
        self._campaign = self._record_golden_run()
        self._is_cancelled = False
        self._natives: list[Any] = []
        self._totals: list[int] = []
        self._samples: list[int] = []
        self._site_counts: list[int] = []
        self._frame_at = cache(self._node.frame_at)
        self._name_at = cache(partial(name_at, session.code.firmware))
        for index in range(len(tables)):
            self._open(index)
        self._describe_oracle()

    def check_for_device(self, table: int) -> None:
        feasibility.check_program(self._session)
        feasibility.check_space(self._session, self._spaces[table])

    def _describe_fades(self) -> None:
        if lasts_on_one_charge(self.golden):
            raise InputError(f"{ONE_CHARGE}, so its power cannot fail", FOR_MORE_CHARGES)
        assert self.golden.supply
        self.warnings.append(meaning_of_failure(self.golden.supply, self._session.code.chip))

    def _record_golden_run(self) -> Any:
        program = self._session.program
        config = {
            "limit": self._limit,
            "judges_io": program.ends_by_time,
            "times_matter": program.has_restless_invariant,
        }
        campaign = lib.wx_campaign_new(self._node.native, ffi.new("wx_campaign_config *", config))
        campaign = self._node.own(campaign, lib.wx_campaign_free)
        for kind, word in accepted_words(program, self._session.accepted):
            if not lib.wx_campaign_accept(campaign, kind, word):
                raise MemoryError
        if not lib.wx_campaign_record(campaign):
            raise TargetError(
                "the run with no fault could not be recorded", "is this computer short of memory?"
            )
        return campaign

    def _open(self, index: int) -> None:
        space = self._spaces[index]
        stack = (space.stack.start, len(space.stack))
        deepest = lib.wx_campaign_deepest(self._campaign, stack, self._stack_bias())
        space = self._spaces[index] = space.with_stack_from(deepest)
        native, faults = self._native(space, 0), space.faults
        totals = [lib.wx_space_faults_in(native, place) for place in range(len(space.targets))]
        if not sum(totals):
            is_idle = faults.during and not lib.wx_space_moments(native)
            cause = "none of its `during` functions runs" if is_idle else "its places never exist"
            cause = cause if self.golden.instructions else "no instruction runs"
            raise InputError(f"the faults `{faults.name}` are none: {cause} before `until`")
        if sum(totals) >= 2**63:
            raise InputError(
                f"the faults `{faults.name}` are more than can be counted", "name fewer places"
            )
        samples = faults.samples if faults.samples and faults.samples < sum(totals) else 0
        if self._is_for_device:  # As in a sample, each fault has a row, or it does not count.
            feasibility.check_count(space, samples := samples or sum(totals))
        self._natives.append(self._native(space, samples) if samples else native)
        self._totals.append(sum(totals))
        self._samples.append(samples)
        self._site_counts.append(sum(map(space.model.sites_in, space.targets)))

    def _stack_bias(self) -> int:
        return self._session.code.isa.data_base + self._session.code.isa.stack_bias

    def _native(self, space: Space, samples: int) -> Any:
        model, faults = space.model, space.faults
        places = [
            (t.kind, t.start, t.first_bit, model.sites_in(t), (None, *AREAS).index(t.area))
            for t in space.targets
        ]
        config = {
            "kind": model.kind,
            "stride": model.stride,
            "width": model.width,
            "value": model.value,
            "then_fail": model.then_fail,
            "by_time": faults.weight == "time",
            "samples": samples,
            "seed": self._session.settings.seed
            ^ zlib.crc32(faults.name.encode(errors="replace")) << 32,
            "places": ffi.new("wx_fault_place[]", places),
            "place_count": len(places),
            "during": ffi.new("wx_sim_range[]", [(span.start, len(span)) for span in space.during]),
            "during_count": len(space.during),
            "stack": (space.stack.start, len(space.stack)),
            "stack_bias": self._stack_bias(),
        }
        native = lib.wx_space_new(self._campaign, ffi.new("wx_space_config *", config))
        return owned(native, lib.wx_space_free, needs=self._campaign)

    def _describe_oracle(self) -> None:
        golden, is_timed = self.golden, self._session.program.ends_by_time
        has_io = is_timed and lib.wx_campaign_io_count(self._campaign) > 0
        outputs = golden.outputs if golden.boots == 1 else golden.result
        parts = ["its outputs"] * bool(outputs) + ["its pins and serial lines"] * has_io
        self.judged_by = " and ".join(parts) or "whether it finishes"
        if not parts:
            self.warnings.append(
                "no result is compared, so a wrong one goes unseen; add (on finish (output "
                "...)) to a script"
            )
        elif outputs and not golden.result and self.fails_power:
            self.warnings.append(
                "after a power failure only the outputs at `finish` are compared, and there "
                "are none"
            )

    def chunks(self) -> list[Chunk]:
        if self._is_for_device:
            return [Chunk(number, *fault) for number, fault in enumerate(self._single_faults())]
        chunks: list[Chunk] = []
        count = ffi.new("size_t *")
        for table, native in enumerate(self._natives):
            if not (planned := lib.wx_space_plan(native, count)):
                raise MemoryError
            if count[0] > lib.WX_MOST_CHUNKS:
                message = (
                    f"the faults `{self._spaces[table].faults.name}` need more than "
                    f"{lib.WX_MOST_CHUNKS:,} chunks of work, which is weeks"
                )
                raise InputError(message, "draw fewer `samples`, or narrow them with `during`")
            chunks += (
                Chunk(number, table, c.first_site, c.end_site, c.first_moment, c.end_moment)
                for number, c in enumerate(planned[0 : count[0]], start=len(chunks))
            )
        return chunks

    def _single_faults(self) -> Iterator[tuple[int, int, int, int, int]]:
        for table, (native, count) in enumerate(zip(self._natives, self._samples, strict=True)):
            listed = ffi.new("wx_chunk[]", count)
            lib.wx_space_list(native, count == self._totals[table], listed)
            for one in listed:
                yield table, one.first_site, one.end_site, one.first_moment, one.end_moment

    def trace(self) -> Trace:
        count = self.golden.instructions
        trace = Trace(*(array("I", [0]) * count for _ in Trace._fields))
        columns = (ffi.from_buffer("uint32_t[]", column) for column in trace)
        lib.wx_campaign_trace(self._campaign, count, *columns)
        return trace

    def run(self, chunk: Chunk) -> Settled | None:
        """None if it is cancelled."""
        count, experiments = ffi.new("size_t *"), ffi.new("uint64_t *")
        first_id = (chunk.number << lib.WX_ROW_BITS) + 1
        rows = lib.wx_space_settle(
            self._natives[chunk.table], chunk[2:], first_id, chunk.table, count, experiments
        )
        if not rows:
            if self._is_cancelled:
                return None
            raise MemoryError
        data = ffi.buffer(rows, count[0] * ffi.sizeof("wx_row"))
        return Settled(chunk.number, experiments[0], as_rows(ROW.iter_unpack(data)))

    def cancel(self) -> None:
        self._is_cancelled = True
        lib.wx_campaign_cancel(self._campaign)

    def summarise(self, table: int, rows: Iterable[Row], experiments: int) -> TableSummary:
        space, golden = self._spaces[table], self.golden
        unjudged = Counter[str]()

        def judged() -> Iterator[Row]:
            for row in rows:
                if row.outcome == UNJUDGED and row.detector in DOUBTS:
                    unjudged[DOUBTS[row.detector]] += 1
                else:
                    yield row

        tally = Tally(
            self._session, space, self._natives[table], judged() if self._is_for_device else rows
        )
        moments = golden.cycles if space.faults.weight == "time" else golden.instructions
        faults = (self._samples[table] or self._totals[table]) - unjudged.total()
        summary = tally.summary(moments, self._totals[table], faults, experiments)
        return replace(summary, tells_diverged=not self._is_for_device, unjudged=dict(unjudged))

    def site_count(self, table: int) -> int:
        return self._site_counts[table] if table in range(len(self._spaces)) else 0

    def _strike(self, row: Row) -> Any:
        space = self._spaces[row.table] if 0 <= row.table < len(self._spaces) else None
        golden = self.golden
        moments = golden.cycles if space and space.faults.weight == "time" else golden.instructions
        if not (0 <= row.site < self.site_count(row.table) and 0 <= row.last_moment < moments):
            raise InputError(f"row {row.id} is not one of this campaign's faults")
        return lib.wx_space_strike(self._natives[row.table], row.site, row.last_moment)

    def strike(self, row: Row) -> Strike:
        """The row's last fault."""
        strike, space = self._strike(row), self._spaces[row.table]
        is_in_stack = space.targets[strike.place].kind == lib.WX_IN_STACK
        return Strike(as_fault(strike), space.model.then_fail, is_in_stack)

    def describe(self, row: Row) -> dict[str, str | int | None]:
        strike = self._strike(row)
        target, frame = self._spaces[row.table].targets[strike.place], self._frame_at(strike.pc)
        is_in_memory = target.kind in (lib.WX_IN_MEMORY, lib.WX_IN_STACK)
        cause = DOUBTS[row.detector] if row.outcome == UNJUDGED else None
        if row.outcome == lib.WX_DETECTED:
            cause = detector_id(self._session.program, row.detector)
        return {
            "place": self._name_at(strike.address)
            if target.area in ("ram", "nv")
            and self._session.code.firmware.variable_at(strike.address)
            else target.name,
            "area": target.area,
            "bit": strike.bit if target.area else None,
            "address": strike.address if is_in_memory else None,
            "function": frame.function,
            "file": frame.file,
            "line": frame.line,
            "detector": cause,
        }

    def outcome_of(self, row: Row) -> str:
        """Of the row's last fault, by a whole run."""
        verdict: int = lib.wx_space_outcome(self._natives[row.table], row.site, row.last_moment)
        if verdict < 0:
            raise MemoryError
        return OUTCOMES[verdict]

    def replay(self, row: Row, log: Callable[[str], None] = lambda _: None) -> tuple[Outcome, str]:
        """The row's last fault, with no pruning and no early exit."""
        strike, name = self._strike(row), self.outcome_of(row)
        then_fail = self._spaces[row.table].model.then_fail
        session, is_timed = self._session, self._session.program.ends_by_time
        other_io = io_difference(session.code.chip, self._campaign) if is_timed else []
        limit = lib.wx_campaign_last_limit(self._campaign)
        outcome = replay_strike(session, self.golden, strike, then_fail, limit, name, other_io, log)
        return outcome, name
