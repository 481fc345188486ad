"""What healthy runs do, and its file. docs/triage-files.md has the format."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Struct

from wringerx.errors import InputError
from wringerx.outputfiles import write_file
from wringerx.spelling import listing
from wringerx.textfile import read_text
from wringerx.triaging.log import Count, Image, Log, Scalar
from wringerx.triaging.timeline import Visit, visits_of

FORMAT = 1
MAX_BASELINE_BYTES = 64 << 20

_KIND = "wringerx triage baseline"
_MOST_CHOICES = 8
_FEWEST_SIGHTINGS = 3  # of each choice. With a rarer one, there are probably more to come.


class Range(Struct, omit_defaults=True):
    """With `only`, the values are so few that any other is unusual."""

    least: int | float
    most: int | float
    only: tuple[int | float, ...] | None = None

    def __str__(self) -> str:
        if self.only or self.least == self.most:
            return " or ".join(map(number, self.only or [self.least]))
        return f"{number(self.least)} to {number(self.most)}"


class Site(Struct):
    """The calls of one function from one place. `after` has the gap since each other site."""

    place: str
    calls: Count
    arguments: tuple[Range | None, ...]
    result: Range | None
    cycles: Range | None
    instructions: Range | None
    stalls: Range | None
    after: dict[str, Range | None]
    stacks: tuple[tuple[Count, ...], ...]


class Baseline(Struct):
    kind: str
    format: int
    firmware: Image
    chip: str
    target: str
    hooks: tuple[str, ...]
    runs: Count
    cycles: Count | None  # of the longest run
    changes_image: bool
    fault_flags: Count
    interrupted: dict[str, dict[int, Count]]  # how often each handler came before each address
    sites: dict[str, Site]
    boots: Count = 1  # the last in which a healthy run has made a call
    memory_errors: Count = 0  # A server with no model of the register may show all its bits set.


def number(value: int | float) -> str:
    return f"{value:#x}" if isinstance(value, int) and value > 0xFFFF else str(value)


class _Tally(Counter[int | float]):
    def add(self, value: Scalar) -> None:
        if value is not None and math.isfinite(value):
            self[value] += 1

    def span(self) -> Range | None:
        return Range(min(self), max(self)) if self else None

    def choices(self) -> Range | None:
        is_closed = 0 < len(self) <= _MOST_CHOICES and min(self.values()) >= _FEWEST_SIGHTINGS
        return Range(min(self), max(self), tuple(sorted(self))) if is_closed else self.span()


@dataclass
class _Sightings:
    place: str
    calls: int = 0
    arguments: defaultdict[int, _Tally] = field(default_factory=lambda: defaultdict(_Tally))
    results: _Tally = field(default_factory=_Tally)
    cycles: _Tally = field(default_factory=_Tally)
    instructions: _Tally = field(default_factory=_Tally)
    stalls: _Tally = field(default_factory=_Tally)
    after: defaultdict[str, _Tally] = field(default_factory=lambda: defaultdict(_Tally))
    stacks: set[tuple[int, ...]] = field(default_factory=set)

    def add(self, visit: Visit) -> None:
        call = visit.call
        self.calls += 1
        for index, value in enumerate(call.arguments):
            self.arguments[index].add(value)
        self.results.add(call.result)
        self.cycles.add(visit.cycles)
        if visit.cycles == call.cycles:  # An interrupt's share of these is not known.
            self.instructions.add(call.instructions)
            self.stalls.add(call.stalls)
        if not visit.hook.is_handler:
            self.after[visit.after].add(visit.gap)
            self.stacks.add(call.stack)

    def site(self) -> Site:
        return Site(
            self.place,
            self.calls,
            tuple(self.arguments[index].choices() for index in sorted(self.arguments)),
            self.results.choices(),
            self.cycles.span(),
            self.instructions.span(),
            self.stalls.span(),
            {site: gaps.span() for site, gaps in sorted(self.after.items())},
            tuple(sorted(self.stacks)),
        )


def learn(logs: Iterable[tuple[str, Log]]) -> Baseline:
    """From at least one healthy run, each with its name for messages."""
    sites: dict[str, _Sightings] = {}
    interrupted: defaultdict[str, Counter[int]] = defaultdict(Counter)
    baseline, first = None, ""
    for name, log in logs:
        _require_health(name, log)
        if baseline is None:
            hooks, first = tuple(hook.name for hook in log.hooks), name
            baseline = Baseline(
                _KIND, FORMAT, log.firmware, log.chip, log.target, hooks, 0, None, False, 0, {}, {}
            )
        require_fit(baseline, first, log, name)
        baseline.runs += 1
        if log.ending.cycle is not None:
            baseline.cycles = max(baseline.cycles or 0, log.ending.cycle)
        baseline.changes_image |= bool(log.tests.code or log.tests.constants)
        baseline.fault_flags |= log.ending.fault_flags or 0
        baseline.memory_errors |= log.ending.memory_errors or 0
        for visit in visits_of(log):
            stack, is_handler = visit.call.stack, visit.hook.is_handler
            if visit.site not in sites:
                place = log.place(stack[0]) if stack and not is_handler else ""
                sites[visit.site] = _Sightings(place)
            sites[visit.site].add(visit)
            baseline.boots = max(baseline.boots, visit.call.boot)
            baseline.fault_flags |= visit.call.fault_flags or 0
            baseline.memory_errors |= visit.call.memory_errors or 0
            if is_handler and stack:
                interrupted[visit.site][stack[0]] += 1
    assert baseline
    if not sites:
        raise InputError(f"no healthy run has called {listing(baseline.hooks, 'or')}")
    baseline.sites = {key: sites[key].site() for key in sorted(sites)}
    baseline.interrupted = {key: dict(sorted(at.items())) for key, at in interrupted.items()}
    return baseline


def _require_health(name: str, log: Log) -> None:
    stuck = [*(log.tests.registers or ()), *(log.tests.ram or ())]
    problems = {
        "check": f"it fails {listing(log.ending.checks)}",
        "crash": f"it crashes in {log.place(log.ending.pc)}",
        "hang": "it does not reach its `until`",
    }
    problem = problems.get(log.ending.kind) or (stuck and f"a bit of {stuck[0].place} is stuck")
    if problem:
        raise InputError(f"{name} is no healthy run: {problem}", "`wringerx load` says more")


def require_fit(baseline: Baseline, baseline_name: str, log: Log, log_name: str) -> None:
    require_same_image(baseline, baseline_name, log.firmware, log_name)
    hooks = [hook.name for hook in log.hooks]
    if sorted(hooks) != sorted(baseline.hooks):
        raise InputError(
            f"{baseline_name} has the calls of {listing(baseline.hooks)}, but {log_name} those of "
            f"{listing(hooks)}",
            "use the same `log-calls` for both",
        )
    if log.chip != baseline.chip:
        raise InputError(f"{baseline_name} is for {baseline.chip}, but {log_name} for {log.chip}")


def require_same_image(baseline: Baseline, baseline_name: str, image: Image, name: str) -> None:
    if image.sha256 != (own := baseline.firmware).sha256:
        raise InputError(
            f"{baseline_name} is from another ELF than {name}: {own.name} with the SHA-256 "
            f"{own.sha256[:12]}..., and not {image.name} with {image.sha256[:12]}...",
            "its addresses and times fit only that build; learn again with --learn",
        )


def write_baseline(path: Path, baseline: Baseline) -> None:
    write_file(path, msgspec.json.format(msgspec.json.encode(baseline), indent=1) + b"\n")


def _integer(text: str) -> int:
    if abs(value := int(text)) >= 1 << 64:
        raise ValueError("a number has more than 64 bits")
    return value


def read_baseline(path: Path) -> Baseline:
    text = read_text(path, MAX_BASELINE_BYTES)
    foreign = InputError(f"{path} is not a baseline", "`wringerx triage --learn` writes one")
    try:
        content = json.loads(text, parse_int=_integer)
    except (ValueError, RecursionError) as error:
        if _KIND not in text[:100]:
            raise foreign from None
        message = f"the baseline {path} is truncated or damaged: it is not whole JSON ({error})"
        raise InputError(message) from None
    if not isinstance(content, dict) or content.get("kind") != _KIND:
        raise foreign
    if type(version := content.get("format")) is int and version > FORMAT:
        message = f"{path} has format {version}, and this wringerx reads up to {FORMAT}"
        raise InputError(message, "update wringerx")
    try:
        return msgspec.json.decode(text, type=Baseline)
    except msgspec.MsgspecError as error:
        raise InputError(f"the baseline {path} is damaged: {error}") from None
