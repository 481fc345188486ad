"""Where each execution of a source line or of an inlined call begins and ends.

An optimiser splits an execution into pieces, which must count once, and copies it when it unrolls
a loop, where each copy must count. GCC marks the copies. Elsewhere the two look alike, and are told
apart by *deeds*: one execution does not load, store, call or branch twice for one place in the
source, so an instruction that repeats a deed belongs to the next.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from wringerx.analysis.code import Code
from wringerx.firmware import Excerpt
from wringerx.isa import CALLS, Flow
from wringerx.records import dataclass

Edge = tuple[int, int]


@dataclass(frozen=True)
class Executions:
    # The instructions before which one begins, with the flags for which it does not.
    begins: Mapping[int, int]
    loops: tuple[Edge, ...]  # back to a beginning, within one execution
    # The instructions after which one may be over, with the successors for which it is. The
    # function's own return has none.
    ends: Mapping[int, frozenset[int]]
    conditions: Mapping[int, int]  # of the ends whose executions have one
    body: frozenset[int]  # its own instructions
    doubts: tuple[int, ...]  # where a copy cannot be told from a piece


class _Deed(NamedTuple):
    position: Hashable
    kind: str
    detail: Hashable


class _Repeat(NamedTuple):
    address: int
    is_exact: bool  # It is the same access or call, and not only of the same kind.
    is_separated: bool  # by a deed of other code
    is_own: bool  # A loop has come back to the same instruction.


def find_executions(code: Code, excerpt: Excerpt) -> Executions:
    return _Finder(code, excerpt).find()


class _Finder:
    def __init__(self, code: Code, excerpt: Excerpt) -> None:
        self._code, self._excerpt = code, excerpt
        self._entry = code.function_entry(excerpt.starts[0])
        routine = code.routine(self._entry)
        self._instructions, self._successors = routine.instructions, code.paths(self._entry)
        # Nothing is known to lead to these, so they may be where an indirect jump lands.
        self._roots = [self._entry, *routine.swept.difference(*routine.successors.values())]
        self._predecessors: dict[int, list[int]] = defaultdict(list)
        for address, targets in self._successors.items():
            for target in targets:
                self._predecessors[target].append(address)
        self._own = {
            address: position
            for span, position in excerpt.parts.items()
            for address in span
            if address in self._instructions and not self._instructions[address].is_prefix
        }
        self._deeds = {at: tuple(self._deeds_of(at, place)) for at, place in self._own.items()}
        if not any(self._deeds.values()):
            self._deeds = {
                at: (_Deed(place, self._instructions[at].text.split()[0], at),)
                for at, place in self._own.items()
            }
        self._acts = {at for at, deeds in self._deeds.items() if any(map(_is_act, deeds))}
        self._starts = [self._settled(address) for address in excerpt.starts]
        self._doubts = list(excerpt.starts if excerpt.is_merged else ())

    def find(self) -> Executions:
        excerpt = self._excerpt
        if excerpt.is_marked:
            begins = set(self._starts)
            self._doubts += (at for at in begins if self._starts.count(at) > 1)
            self._doubts += self._acts_astray(begins)
        elif excerpt.is_optimised:
            begins = self._inferred()
            self._check(begins)
        else:
            begins = self._first_of(self._starts)
        loops = tuple(self._loops(begins)) if excerpt.is_call else ()
        live = self._live(begins)
        ends: dict[int, frozenset[int]] = {}
        skips: dict[int, int] = {}
        conditions: dict[int, int] = {}
        for begin in sorted(begins):
            active = self._reached([begin], lambda at: at not in live)
            own_ends = dict(self._ends(active, live, loops))
            if not own_ends and any(target == begin for _, target in loops):
                self._doubts.append(begin)  # The endless loop may be its own or its caller's.
            skips[begin] = 0
            if (last := self._conditional_end(begin, active)) is not None:
                skips[begin] = self._instructions[begin].skipped
                own_ends = {last: frozenset(self._successors[last])}
            ends |= own_ends
            conditions |= dict.fromkeys(own_ends, skips[begin])
        doubts = tuple(sorted(set(self._doubts)))
        return Executions(skips, loops, ends, conditions, frozenset(self._own), doubts)

    def _acts_astray(self, marks: Collection[int]) -> Iterator[int]:
        """Those that were moved ahead of their mark, out of their execution."""
        yield from self._acts & self._before(marks)
        refused = self._deeds.keys() - self._acts
        while repeat := self._first_repeat(marks, refused):
            refused.add(repeat.address)
            is_new = not self._excerpt.is_call or self._reopens(repeat.address, marks)
            if repeat.is_exact and repeat.is_separated and is_new and not repeat.is_own:
                yield repeat.address

    def _settled(self, start: int) -> int:
        """A mark may come some way before the code of a call, and any start before an IT."""
        address = start
        while (found := self._instructions.get(address)) and address not in self._own:
            may_pass = found.is_prefix or (self._excerpt.is_call and not self._is_foreign(address))
            following = address + found.size
            if not may_pass or self._predecessors[following] != [address]:
                return start
            address = following
        return address

    def _deeds_of(self, address: int, position: Hashable) -> Iterator[_Deed]:
        """Spills, arguments and literals are the compiler's own doing, and so are left out."""
        found, sp = self._instructions[address], self._code.isa.sp
        if found.flow in CALLS:
            yield _Deed(position, "call", found.target)
            return
        if found.flow is Flow.BRANCH or found.cases:
            yield _Deed(position, "branch", address)
        for access in found.accesses:
            is_literal = access.base is None and self._code.is_constant(access.offset)
            if access.base != sp and not is_literal:
                kind = "write" if access.write else "read"
                yield _Deed(position, kind, (access.base is None, access.offset, access.size))

    def _is_foreign(self, address: int) -> bool:
        """Whether it is a deed of other code."""
        if address in self._own or any(address in span for span in self._excerpt.inlined):
            return False
        return next(self._deeds_of(address, None), None) is not None

    def _reached(self, starts: Iterable[int], stops: Callable[[int], bool]) -> set[int]:
        """`starts`, and all that they lead to before an instruction that `stops`."""
        pending = [start for start in starts if start in self._instructions]
        reached = set(pending)
        while pending:
            for target in self._successors[pending.pop()]:
                if target in self._instructions and target not in reached and not stops(target):
                    reached.add(target)
                    pending.append(target)
        return reached

    def _before(self, addresses: Collection[int]) -> set[int]:
        """What can run before any of `addresses` has."""
        roots = (root for root in self._roots if root not in addresses)
        return self._reached(roots, addresses.__contains__)

    def _next_of(self, sources: Iterable[int], wanted: Collection[int]) -> set[int]:
        return {to for at in sources for to in self._successors[at] if to in wanted}

    def _first_of(self, addresses: Iterable[int]) -> set[int]:
        """Those that can be reached from the function's entry without passing another."""
        wanted = set(addresses)
        unknown = wanted - self._instructions.keys()
        return self._next_of(self._before(wanted), wanted) | (wanted & {*self._roots}) | unknown

    def _inferred(self) -> set[int]:
        candidates = {*self._starts, *(self._own if self._excerpt.is_call else self._acts)}
        added: set[int] = set()
        refused: set[int] = set()
        while True:
            begins = self._first_of(candidates) | added
            early = {
                at for begin in begins - added for at in self._hoisted(begin, begins - {begin})
            }
            if early:
                candidates = (candidates | self._first_deeds(early)) - early
            elif repeat := self._first_repeat(begins, refused):
                refused.add(repeat.address)
                added.update(self._judge(repeat, begins))
            else:
                return begins

    def _first_deeds(self, starts: Iterable[int]) -> set[int]:
        doers = {address for address, deeds in self._deeds.items() if deeds}
        return self._next_of(self._reached(starts, doers.__contains__), doers)

    def _hoisted(self, begin: int, others: Collection[int]) -> list[int]:
        """A first piece that only prepares registers, if other code acts before the rest does."""
        passed: list[int] = []
        address = begin
        while address in self._instructions and not self._deeds.get(address):
            if address in others or self._is_foreign(address):
                deeds = [deed for at in self._first_deeds([begin]) for deed in self._deeds[at]]
                # The head of a loop is wanted before the first round, not at the test after it.
                return passed if any(deed.kind != "branch" for deed in deeds) else []
            if address in passed or len(self._successors[address]) != 1:
                break
            passed.append(address)
            address = self._successors[address][0]
        return []

    def _first_repeat(self, begins: Collection[int], refused: Collection[int]) -> _Repeat | None:
        """Follows which deeds an execution may have done: by whom, and if others' came since."""
        done: dict[int, frozenset[tuple[int, bool]]] = {
            begin: frozenset() for begin in begins if begin in self._instructions
        }
        pending = sorted(done)
        while pending:
            address = heapq.heappop(pending)
            state = done[address]
            if self._deeds.get(address):
                repeats = [] if address in refused else [*self._repeats(address, state)]
                if repeats:
                    return max(repeats, key=lambda r: (r.is_separated, not r.is_own, r.is_exact))
                state |= {(address, False)}
            elif self._is_foreign(address):
                state = frozenset((doer, True) for doer, _ in state)
            for target in self._successors[address]:
                is_new = target not in done or not state <= done[target]
                if target in self._instructions and target not in begins and is_new:
                    done[target] = done.get(target, state) | state
                    if target not in pending:
                        heapq.heappush(pending, target)
        return None

    def _repeats(self, address: int, done: Iterable[tuple[int, bool]]) -> Iterator[_Repeat]:
        for doer, is_separated in done:
            for old in self._deeds[doer]:
                for new in self._deeds[address]:
                    if new[:2] != old[:2] or (doer == address and not is_separated):
                        continue
                    # A wide value takes several loads and comparisons, and may take several calls.
                    if is_separated or (new == old and _is_act(new)) or new.kind == "write":
                        yield _Repeat(address, new == old, is_separated, doer == address)

    def _judge(self, repeat: _Repeat, begins: Collection[int]) -> list[int]:
        """The beginning that a repeat shows, if it does."""
        lead = [repeat.address]
        while len(sources := self._predecessors[lead[0]]) == 1 and sources[0] not in lead:
            if self._deeds.get(sources[0]) or self._is_foreign(sources[0]) or sources[0] in begins:
                break
            lead.insert(0, sources[0])
        statements = [at for at in lead if at in self._starts and not self._excerpt.is_call]
        begin = statements[:1] or [next(at for at in lead if at in self._own)]
        # A call may hold an unrolled loop of its own. That does not repeat how the call opens.
        if self._excerpt.is_call and not self._reopens(repeat.address, begins):
            self._doubts += begin if repeat.is_separated else ()
            return []
        if repeat.is_separated:
            was_begun = repeat.is_own and not self._is_all_hoisted(begins, begin)
            if was_begun or not repeat.is_exact:
                self._doubts += begin
            return begin
        # With nothing between them, they may as well be a macro's, or the halves of a wide store.
        if statements or repeat.is_exact:
            self._doubts += begin
        return statements[:1]

    def _reopens(self, address: int, begins: Collection[int]) -> bool:
        """Whether it does what an execution does up to its first act. Only that one must repeat."""
        first = self._reached(set(begins) - self._acts, self._acts.__contains__)
        opening = {*first, *begins, *self._next_of(first, self._acts)}
        return not self._places(opening).isdisjoint(self._places([address]))

    def _places(self, addresses: Iterable[int]) -> set[Hashable]:
        return {deed[:2] for address in addresses for deed in self._deeds.get(address, ())}

    def _check(self, begins: Collection[int]) -> None:
        """Doubts what the compiler has merged with other code."""
        bodies = {begin: self._reached([begin], begins.__contains__) for begin in begins}
        for begin, body in bodies.items():
            for later in self._next_of(body, begins) - {begin}:
                if self._places(body).isdisjoint(self._places(bodies[later])):
                    self._doubts.append(later)  # It opens on one path, and goes on from this one.
        acts = {
            deed[1:] for address in self._acts for deed in self._deeds[address] if _is_act(deed)
        }
        acts |= {("write", (False, 0, size)) for size in self._sizes_by_pointer()}
        for span in self._excerpt.unplaced:
            for address in (self._instructions.keys() & span) - self._own.keys():
                if any(deed[1:] in acts for deed in self._deeds_of(address, None)):
                    self._doubts.append(address)

    def _sizes_by_pointer(self) -> Iterator[int]:
        """Stores to two variables may become one, through a register that holds either address."""
        taken = {a.offset for found in self._instructions.values() for a in found.assignments}
        for address in self._acts:
            accesses = self._instructions[address].accesses
            yield from (
                a.size for a in accesses if a.write and a.base is None and a.offset in taken
            )

    def _is_all_hoisted(self, begins: Collection[int], later: Collection[int]) -> bool:
        """Whether no beginning that leads to `later` would go on to count."""
        return all(
            self._hoisted(begin, later)
            for begin in begins
            if self._next_of(self._reached([begin], begins.__contains__), later)
        )

    def _loops(self, begins: Collection[int]) -> Iterator[Edge]:
        for begin in sorted(begins):
            inside = self._reached([begin], lambda at: at in begins or self._is_foreign(at))
            sources = inside.intersection(self._predecessors[begin], self._own)
            yield from ((source, begin) for source in sorted(sources))

    def _live(self, begins: Collection[int]) -> set[int]:
        """The instructions, other than beginnings, from which more of an execution may follow."""
        pending = [*(self._own.keys() - self._before(begins) - {*begins})]
        live = set(pending)
        while pending:
            for source in self._predecessors[pending.pop()]:
                if source not in live and source not in begins:
                    live.add(source)
                    pending.append(source)
        return live

    def _ends(
        self, active: Iterable[int], live: Collection[int], loops: Collection[Edge]
    ) -> Iterator[tuple[int, frozenset[int]]]:
        for address in active:
            targets = self._successors[address]
            over = frozenset(to for to in targets if to not in live and (address, to) not in loops)
            if over or self._instructions[address].flow is Flow.RETURN:
                yield address, over

    def _conditional_end(self, begin: int, active: Collection[int]) -> int | None:
        """The last instruction of an execution that lies in an IT block, under one condition."""
        run, address = [], begin
        while (found := self._instructions.get(address)) and found.skipped and address in active:
            if address in self._own and found.skipped == self._instructions[begin].skipped:
                run.append(address)
            address += found.size
        is_whole = begin in run and all(at in run for at in active if self._deeds.get(at))
        return run[-1] if is_whole else None


def _is_act(deed: _Deed) -> bool:
    """A compiler does these only if the source does. It may load or compute on the off chance."""
    return deed.kind in ("write", "call")
