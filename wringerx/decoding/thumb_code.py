"""Thumb instructions in their image, where the bytes around them change what they mean."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Protocol

from wringerx.decoding.instruction import CALLS, Assignment, Flow
from wringerx.decoding.thumb import CONDITIONS, LR, SP, ThumbInstruction, decode, is_wide

_LONGEST_IT_BLOCK = 14  # bytes, from the IT to the block's last instruction
_LOOK_BACK = 12  # instructions
_ALWAYS = 14
_PADDING = (0xBF00, 0x46C0)  # `nop` and `mov r8, r8`
# GCC's Thumb-1 `switch` calls one of these, with a table after the call: (entry size, signed).
_SWITCH_HELPERS = {
    "__gnu_thumb1_case_uqi": (1, False),
    "__gnu_thumb1_case_sqi": (1, True),
    "__gnu_thumb1_case_uhi": (2, False),
    "__gnu_thumb1_case_shi": (2, True),
    "__gnu_thumb1_case_si": (4, True),
}


class Section(Protocol):
    """This and `Function` are what it needs of those in `firmware`, which is a layer above."""

    @property
    def address(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def data(self) -> bytes | None: ...
    @property
    def writable(self) -> bool: ...


class Function(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def address(self) -> int | None: ...
    @property
    def is_label(self) -> bool: ...
    @property
    def ranges(self) -> Sequence[range]: ...


def skipped_by(condition: int) -> int:
    """A bit for each value of the flags NZCV with which a condition fails."""
    table = 0
    for flags in range(16):
        n, z, c, v = (bool(flags & bit) for bit in (8, 4, 2, 1))
        holds = (z, c, n, v, c and not z, n == v, n == v and not z)[condition >> 1]
        table |= (holds == bool(condition & 1)) << flags
    return table


class ThumbCode:
    """`marks` are the mapping symbols, as `Firmware.mapping_symbols` has them."""

    def __init__(
        self,
        sections: Sequence[Section],
        marks: Sequence[tuple[int, bool]],
        function_at: Callable[[int], Function | None],
    ) -> None:
        self._sections = [section for section in sections if section.data is not None]
        self._marks = marks
        self._function_at = function_at
        self._plain: dict[int, ThumbInstruction | None] = {}
        self._boundaries: dict[int, bool] = {}  # within rows of wide halfwords, as of many calls

    def instruction(self, address: int) -> ThumbInstruction | None:
        """None also where mapping symbols show data, or the middle of an instruction."""
        found = self._decode(address)
        if found is None:
            return None
        found = self._with_flow(self._with_constants(found))
        condition = self._condition(address)
        if condition >= _ALWAYS or found.name == "bkpt":
            return found
        operands = found.text.partition(" ")[2]
        # Inside the block, a narrow instruction sets no flags.
        name = found.name.removesuffix("s") if found.size == 2 else found.name
        return replace(
            found,
            name=name,
            text=f"{name}{CONDITIONS[condition]} {operands}".rstrip(),
            flow=Flow.BRANCH if found.flow is Flow.JUMP else found.flow,
            skipped=skipped_by(condition),
        )

    def before(self, address: int) -> ThumbInstruction | None:
        """The instruction that ends at `address`, whatever the code around it."""
        for size in (4, 2):
            found = self._decode(address - size)
            if found and found.size == size and self._is_boundary(address - size):
                return found
        return None

    def _decode(self, address: int) -> ThumbInstruction | None:
        if address not in self._plain:
            data, (span, is_code) = self._read(address, 4), self._stretch(address)
            is_hidden = is_code is False or (is_code and not self._is_boundary(address))
            is_whole = len(data) >= 2 and address % 2 == 0 and not is_hidden
            self._plain[address] = (
                decode(data[: span.stop - address], address) if is_whole else None
            )
        return self._plain[address]

    def _section(self, address: int) -> Section | None:
        return next((s for s in self._sections if 0 <= address - s.address < s.size), None)

    def _read(self, address: int, size: int) -> bytes:
        section = self._section(address)
        if section is None or section.data is None:
            return b""
        return section.data[address - section.address : address - section.address + size]

    def _halfword(self, address: int) -> int:
        return int.from_bytes(self._read(address, 2), "little")

    def _stretch(self, address: int) -> tuple[range, bool | None]:
        """The bytes under one mapping symbol, and whether they are code. None: there is none."""
        section = self._section(address)
        if section is None:
            return range(0), False
        start, stop = section.address, section.address + section.size
        index = bisect_right(self._marks, (address, True))
        if index < len(self._marks):
            stop = min(stop, self._marks[index][0])
        if index == 0 or self._marks[index - 1][0] < start:
            return range(start, stop), None
        return range(self._marks[index - 1][0], stop), self._marks[index - 1][1]

    def _code_start(self, address: int) -> int:
        """The nearest place before `address` at which an instruction is known to start."""
        function = self._function_at(address)
        starts = [span.start for span in (function.ranges if function else ()) if address in span]
        return max([self._stretch(address)[0].start, *starts])

    def _is_boundary(self, address: int) -> bool:
        """A halfword that cannot begin a wide instruction ends an instruction of either size."""
        if not is_wide(self._halfword(address - 2)):
            return True
        at, start, known = address, self._code_start(address), self._boundaries
        while at > start and at not in known and is_wide(self._halfword(at - 2)):
            at -= 2
        is_boundary = known.get(at, True) if at > start else True
        for later in range(at + 2, address + 2, 2):
            known[later] = is_boundary = not is_boundary
        return is_boundary

    def _condition(self, address: int) -> int:
        for at in range(address - 2, address - _LONGEST_IT_BLOCK - 2, -2):
            halfword = self._halfword(at)
            is_it = halfword >> 8 == 0xBF and halfword & 15
            if is_it and at >= self._code_start(address) and self._is_boundary(at):
                state, following = halfword & 0xFF, at + 2
                while following < address:
                    following += 4 if is_wide(self._halfword(following)) else 2
                    state = state & 0xE0 | state << 1 & 0x1F
                return state >> 4 if following == address and state & 15 else _ALWAYS
        return _ALWAYS

    def _leading_to(self, address: int) -> Iterator[ThumbInstruction]:
        """Backwards, the instructions that run straight into `address`."""
        start = self._code_start(address)
        while address > start and (found := self.before(address)) and found.flow is Flow.NEXT:
            yield found
            address = found.address

    def _with_constants(self, found: ThumbInstruction) -> ThumbInstruction:
        if found.name == "ldr" and found.assignments and found.accesses[0].base is None:
            literal = found.accesses[0].offset
            section, data = self._section(literal), self._read(literal, 4)
            if section and not section.writable and len(data) == 4:
                value = Assignment(found.moved[0], None, int.from_bytes(data, "little"))
                return replace(found, assignments=(value,))
        # Thumb-1 has no immediate for the size of a large frame.
        if found.name == "add" and found.assignments == (Assignment(SP, None, None),):
            amount = self._constant(found.reads[-1], found.address) if found.size == 2 else None
            if amount is not None:
                amount = (amount + (1 << 31)) % (1 << 32) - (1 << 31)
                return replace(found, assignments=(Assignment(SP, SP, amount),))
        return found

    def _constant(self, register: int, address: int) -> int | None:
        for found in islice(self._leading_to(address), _LOOK_BACK):
            for change in self._with_constants(found).assignments if found.name != "add" else ():
                if change.register == register and change.source is None:
                    if found.name != "lsls" or "#" not in found.text:
                        return change.offset
                    value = self._constant(found.reads[0], found.address)
                    return None if value is None else value << int(found.text.split("#")[1], 0)
            if any(change.register == register for change in found.assignments):
                break
        return None

    def _with_flow(self, found: ThumbInstruction) -> ThumbInstruction:
        after = found.address + found.size
        if found.flow is Flow.CALL and found.target is not None:
            callee = self._function_at(found.target)
            if callee and callee.name in _SWITCH_HELPERS:
                size, signed = _SWITCH_HELPERS[callee.name]
                start = after + -after % size
                jump = replace(found, flow=Flow.INDIRECT_JUMP, target=None)
                return self._with_cases(jump, start, start, size, signed)
            is_own = callee is not None and callee is self._function_at(found.address)
            if is_own and callee and found.target != callee.address and not callee.is_label:
                return replace(found, flow=Flow.JUMP)  # Thumb-1's `b` does not reach so far.
        if found.flow in CALLS:
            padding = 2 if self._halfword(after) in _PADDING else 0
            return replace(found, is_final=self._stretch(after + padding)[1] is False)
        if found.flow is not Flow.INDIRECT_JUMP:
            return found
        if found.name in ("tbb", "tbh") and found.accesses[0].base is None:
            return self._with_cases(found, after, after, found.accesses[0].size, False)
        recent = list(islice(self._leading_to(found.address), 2))
        if found.name == "add" and [each.name for each in recent] in (
            ["lsls", "ldrb"],
            ["lsls", "ldrh"],
        ):  # clang's stand-in for `tbb` and `tbh` on Thumb-1
            size = recent[1].accesses[0].size
            return self._with_cases(found, after + -after % 4, after + 2, size, False)
        if found.name == "bx" and self._is_popped(found.reads[0], found.address):
            return replace(found, flow=Flow.RETURN)
        return found

    def _is_popped(self, register: int, address: int) -> bool:
        """Thumb-1 cannot pop LR, so an epilogue with more to do takes another register."""
        for found in islice(self._leading_to(address), _LOOK_BACK):
            if found.name == "pop" and found.moved[-1] == register != LR:
                return True
            if any(change.register == register for change in found.assignments):
                break
        return False

    def _with_cases(
        self, jump: ThumbInstruction, start: int, origin: int, size: int, signed: bool
    ) -> ThumbInstruction:
        """A table of distances from `origin`. Only its mapping symbol tells how long it is."""
        span, is_code = self._stretch(start)
        if is_code is not False or not span:
            return jump
        function, cases = self._function_at(jump.address), []
        for at in range(start, span.stop - size + 1, size):
            distance = int.from_bytes(self._read(at, size), "little", signed=signed)
            target = origin + distance * (1 if size == 4 else 2)
            # What fails this is padding, a literal, or a case that cannot happen.
            if self._function_at(target) is function and self._decode(target):
                cases.append(target)
        return replace(jump, cases=tuple(dict.fromkeys(cases)))
