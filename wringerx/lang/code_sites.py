"""Sites that make the probe fire once for each entry to some code, or for each exit from it."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from wringerx.analysis import Code, Executions
from wringerx.analysis.frames import stack_change
from wringerx.isa import CALLS, Flow
from wringerx.lang.module import Site
from wringerx.native import lib


def entry_sites(code: Code, entry: int, ranges: tuple[range, ...]) -> Iterator[Site]:
    """A loop that starts at the entry comes back to it without a call."""
    yield Site(entry, lib.WX_SITE_BEFORE)
    yield from (Site(at, lib.WX_SITE_LOOP, entry) for at in code.loops_to(entry, ranges))


def beginning_sites(executions: Executions) -> Iterator[Site]:
    for address, skipped in executions.begins.items():
        yield Site(address, lib.WX_SITE_BEFORE, skipped=skipped)
    yield from (Site(source, lib.WX_SITE_LOOP, begin) for source, begin in executions.loops)


class ReturnSites:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.sites: list[Site] = []
        self.unknown: list[int] = []  # jumps that may leave unseen
        self.blurred: list[int] = []  # where a return cannot be told from another's arrival

    def add_function(self, entry: int) -> None:
        exits, routine = self._code.exits(entry), self._code.routine(entry)
        self.sites += (self._return(at, lib.WX_SITE_RETURN) for at in exits.returns)
        by_pointer = self._code.tail_calls_by_pointer(entry)
        for at in sorted({*exits.tail_jumps, *by_pointer & routine.unresolved}):
            staying = [target for target in routine.successors[at] if target not in routine.leaving]
            self._add_jump(entry, at, staying)
        self._add_shared(exits.shared_returns, exits.unknown, by_pointer, exits.returns)

    def add_inlined(self, executions: Executions) -> None:
        if not executions.begins:
            return
        entry = self._code.function_entry(min(executions.begins))
        routine, paths = self._code.routine(entry), self._code.paths(entry)
        unknown = routine.unresolved & executions.body
        by_pointer = unknown and unknown & self._code.tail_calls(entry)
        for at in sorted(by_pointer):
            self._add_jump(entry, at, paths[at])
        self._add_shared((), unknown, by_pointer)
        arrivals: dict[int, set[int]] = {}
        for at, over in sorted(executions.ends.items()):
            targets = paths[at]
            tails = over & routine.leaving if at in executions.body else frozenset()
            for tail in tails:
                self._add_tail_call(entry, at, tail, [to for to in targets if to != tail])
            others = [to for to in targets if to not in over - tails]
            if routine.instructions[at].flow in CALLS or len(others) > 1:
                for target in over - tails:
                    arrivals.setdefault(target, set()).add(at)
            elif over - tails or routine.instructions[at].flow is Flow.RETURN:
                site = self._framed(at, lib.WX_SITE_RETURN, others)
                self.sites.append(replace(site, skipped=executions.conditions[at]))
        # What ends with a call is over when control arrives after it, and not from elsewhere.
        for target, sources in arrivals.items():
            skipped = executions.conditions[min(sources)]
            self.sites.append(Site(target, lib.WX_SITE_BEFORE))
            for at, targets in paths.items():
                if target in targets and at not in sources:
                    self.sites.append(Site(at, lib.WX_SITE_LOOP, target))
                    self.blurred += [target] * (routine.instructions[at].flow in CALLS)
            if skipped:  # A call that is skipped goes there at once.
                self.sites.append(Site(min(sources), lib.WX_SITE_LOOP, target))

    def _add_tail_call(self, entry: int, jump: int, target: int, staying: list[int]) -> None:
        exits = self._code.exits(target)
        self._add_jump(entry, jump, staying)
        returns = (*exits.returns, *exits.shared_returns)
        self._add_shared(returns, exits.unknown, self._code.tail_calls_by_pointer(target))

    def _add_jump(self, entry: int, at: int, staying: Sequence[int]) -> None:
        is_call = at in self._code.tail_calls(entry)
        site = self._framed(
            at, lib.WX_SITE_TAIL_CALL if is_call else lib.WX_SITE_TAIL_JUMP, staying
        )
        self.sites.append(replace(site, link=self._code.isa.link_register))

    def _add_shared(
        self,
        returns: Iterable[int],
        unknown: Iterable[int],
        by_pointer: Set[int],
        own: Iterable[int] = (),
    ) -> None:
        """A pointer can lead to any function."""
        shared = {*returns, *(self._code.all_returns if by_pointer else ())}.difference(own)
        self.sites += (self._return(at, lib.WX_SITE_SHARED_RETURN) for at in sorted(shared))
        self.unknown += sorted(set(unknown) - by_pointer)

    def _return(self, address: int, kind: int) -> Site:
        found = self._code.instruction(address)
        return self._framed(
            address, kind, [address + found.size] if found and found.skipped else []
        )

    def _framed(self, address: int, kind: int, staying: Sequence[int]) -> Site:
        """A frame is where the return address lies, or else SP as the caller has it."""
        isa, found = self._code.isa, self._code.instruction(address)
        site = Site(address, kind, *staying[:1])
        if isa.link_register is None:
            return replace(site, frame=isa.stack_bias)
        popped = stack_change(isa, found) if found and found.flow is Flow.RETURN else 0
        return replace(site, frame=popped % 256, link=isa.pc)
