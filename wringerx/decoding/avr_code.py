"""The idioms of avr-gcc and libgcc that no one instruction shows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wringerx.decoding.avr_fields import AT_SPH, AT_SPL, Fields

Reader = Callable[[int, int], bytes | None]

TABLE_JUMP = "__tablejump2__"
SHARED_PROLOGUE, SHARED_EPILOGUE = "__prologue_saves__", "__epilogue_restores__"

_ADJUSTS = ("adiw", "sbiw", "sbci", "sbc", "adc")
_LONGEST_TABLE = 4096
_START_UP_LENGTH = 16  # instructions


class Owner(NamedTuple):
    name: str
    ranges: Sequence[range]


class FirstSp(NamedTuple):
    value: int
    stores: tuple[int, ...]  # the instructions that set its halves


class Idioms:
    """`owner` gives the function that holds an address."""

    def __init__(self, read: Reader, owner: Callable[[int], Owner | None]) -> None:
        self._read = read
        self._owner = owner

    def at(self, address: int) -> Fields | None:
        data = self._read(address, 4) or self._read(address, 2)
        fields = Fields(data, address) if data else None
        return fields if data and fields and fields.size <= len(data) else None

    def before(self, fields: Fields, count: int) -> list[Fields]:
        """What the words before it decode as, in order."""
        found = (self.at(fields.address - 2 * back) for back in range(count, 0, -1))
        return [one for one in found if one]

    def name_at(self, address: int) -> str | None:
        owner = self._owner(address)
        return owner.name if owner else None

    def jumps_into(self, fields: Fields, name: str) -> bool:
        return fields.name in ("jmp", "rjmp") and self.name_at(fields.k) == name

    def loaded(self, fields: Fields, *registers: int) -> int | None:
        """The number that LDIs just before it have put in the registers, low byte first."""
        values = {one.d: one.k for one in self.before(fields, 4) if one.name == "ldi"}
        if not values.keys() >= set(registers):
            return None
        return int.from_bytes(bytes(values[register] for register in registers), "little")

    def cases(self, jump: Fields) -> tuple[int, ...]:
        """Of a jump to TABLE_JUMP. The table's word address has just been added to Z."""
        recent, low, owner = self.before(jump, 3), 30, self._owner(jump.address)
        if recent and (recent[-1].name, recent[-1].d) == ("movw", low):
            low = recent.pop().r
        adds = recent[-2:]
        if not owner or [(one.name, one.d) for one in adds] != [("subi", low), ("sbci", low + 1)]:
            return ()
        table = 2 * (-(adds[1].k << 8 | adds[0].k) & 0xFFFF)
        found: dict[int, None] = {}
        for entry in range(table, table + _LONGEST_TABLE, 2):
            target = 2 * int.from_bytes(self._read(entry, 2) or b"", "little")
            if any(target in span for span in owner.ranges):
                found[target] = None
            elif all(target != span.stop for span in owner.ranges):  # a case that cannot happen
                break
        return tuple(found)

    def jumps_by_return(self, fields: Fields) -> bool:
        """GCC's computed jump, when Z is taken: it pushes the target."""
        recent = [one.name for one in self.before(fields, 2)]
        return fields.name == "ret" and recent == ["push", "push"]

    def moves_frame(self, store: Fields) -> bool:
        """Whether a store to half of SP is of a pair that was read from SP and then adjusted."""
        low, owner = store.d & ~1, self._owner(store.address)
        others = [one for one in self.before(store, 5) if one.name not in ("in", "out", "bclr")]
        if not owner or not others or others[-1].name not in _ADJUSTS or others[-1].d & ~1 != low:
            return False
        code = (self.at(address) for span in owner.ranges for address in span[::2])
        return owner.name == SHARED_EPILOGUE or any(
            one and (one.name, one.d, one.k) == ("in", low, AT_SPL) for one in code
        )

    def saved_by(self, jump: Fields) -> list[int]:
        """The registers that a jump into SHARED_PROLOGUE pushes."""
        saved, fields = [], self.at(jump.k)
        while fields and fields.name == "push":
            saved.append(fields.d)
            fields = self.at(fields.next)
        return saved

    def first_sp(self) -> FirstSp | None:
        """What the start-up code sets SP to."""
        fields = self.at(0)
        loaded: dict[int, int] = {}
        halves: dict[int, int] = {}
        stores = []
        for _ in range(_START_UP_LENGTH):
            if fields is None:
                break
            loaded = {n: value for n, value in loaded.items() if n not in fields.changed()}
            if fields.name == "ldi":
                loaded[fields.d] = fields.k
            elif fields.name == "out" and fields.d in loaded:
                halves[fields.k] = loaded[fields.d]
                stores.append(fields.address)
            if AT_SPL in halves and AT_SPH in halves:
                return FirstSp(halves[AT_SPH] << 8 | halves[AT_SPL], tuple(stores))
            fields = self.at(fields.k if fields.name in ("jmp", "rjmp") else fields.next)
        return None
