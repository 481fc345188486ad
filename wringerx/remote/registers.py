"""A halted device's registers, by the simulator's numbers, wherever its server keeps them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wringerx.errors import InputError, TargetError
from wringerx.isa import Isa
from wringerx.remote.client import Client, DeviceLostError, is_error, shown

_MOST_INCLUDES = 16
_LARGEST_REGISTER = 512  # bytes
_UNREADABLE = "the GDB server cannot read the device's registers"
_AVR_PAIRS = {"x": "r26", "y": "r28", "z": "r30"}
_PACKED_SPECIALS = ("primask", "basepri", "faultmask", "control")


@dataclass(frozen=True)
class _Slot:
    """Where the server has a register: its number, and its bytes in the reply to `g`."""

    number: int
    offset: int
    size: int


@dataclass(frozen=True)
class _Part:
    slot: _Slot
    start: int
    size: int


class Registers:
    def __init__(self, client: Client, isa: Isa, machine: str) -> None:
        self._client, self._isa = client, isa
        self._all: bytearray | None = None
        self._size: int | None = None  # of them all
        self._others: dict[int, bytes] = {}
        self._values: dict[int, int] = {}
        slots = _described(client, machine) or _usual(machine, len(self._read_all()))
        self._parts = _parts(slots, isa)
        if not {isa.pc, isa.sp} <= self._parts.keys():
            raise _other_family(machine)

    def forget(self) -> None:
        self._all = None
        self._others.clear()
        self._values.clear()

    def has(self, number: int) -> bool:
        """Of its own: `get` also gives a guess for `msp`."""
        return number in self._parts or self._isa.register_names[number] in _AVR_PAIRS

    def get(self, number: int) -> int:
        """0 for one that the server does not have."""
        if (value := self._values.get(number)) is None:
            value = self._values[number] = self._fetch(number)
        return value

    def move_pc(self, address: int) -> None:
        """As `set`, on a server that takes `P`, and with no round trip of its own."""
        slot = self._parts[self._isa.pc].slot
        data = address.to_bytes(slot.size, "little")
        self._read_all()[slot.offset : slot.offset + slot.size] = data
        self._client.insist(b"P%x=%b" % (slot.number, data.hex().encode()))
        self._values[self._isa.pc] = address

    def _fetch(self, number: int) -> int:
        if part := self._parts.get(number):
            start = part.slot.offset + part.start
            if len(data := self._read_all()[start : start + part.size]) == part.size:
                return int.from_bytes(data, "little")
            return int.from_bytes(self._bytes(part.slot)[part.start :][: part.size], "little")
        name = self._isa.register_names[number]
        if name in _AVR_PAIRS:
            low = self._isa.register_names.index(_AVR_PAIRS[name])
            return self.get(low) | self.get(low + 1) << 8
        return self.get(self._isa.sp) if name == "msp" else 0

    def set(self, number: int, value: int) -> None:
        name = self._isa.register_names[number]
        if name in _AVR_PAIRS:
            low = self._isa.register_names.index(_AVR_PAIRS[name])
            self.set(low, value & 0xFF)
            self.set(low + 1, value >> 8)
            return
        part = self._parts.get(number) or (self._parts[self._isa.sp] if name == "msp" else None)
        if part is None:
            raise TargetError(f"the GDB server has no register `{name}`")
        slot, data = part.slot, bytearray(self._bytes(part.slot))
        data[part.start : part.start + part.size] = (value % 256**part.size).to_bytes(
            part.size, "little"
        )
        reply = self._client.request(b"P%x=%b" % (slot.number, data.hex().encode()))
        if not reply:
            everything = self._read_all()
            everything[slot.offset : slot.offset + slot.size] = data
            reply = self._client.request(b"G" + everything.hex().encode())
        self.forget()  # Some registers are views of others, and some bits cannot be set.
        if reply != b"OK":
            raise TargetError(f"the GDB server cannot set `{name}`: it answers `{shown(reply)}`")

    def _bytes(self, slot: _Slot) -> bytes:
        everything = self._read_all()
        if slot.offset + slot.size <= len(everything):
            return bytes(everything[slot.offset : slot.offset + slot.size])
        if slot.number not in self._others:
            reply = self._client.request(b"p%x" % slot.number)
            if is_error(reply) or len(reply) < 2 * slot.size:
                raise DeviceLostError(_UNREADABLE)
            self._others[slot.number] = _unhexed(reply)[: slot.size]
        return self._others[slot.number]

    def _read_all(self) -> bytearray:
        if self._all is None:
            reply = self._client.request(b"g")
            self._size = self._size or len(reply)
            # An `x` stands for what cannot be read. The first registers are those that matter.
            if not reply or is_error(reply) or len(reply) != self._size or b"x" in reply[:128]:
                raise DeviceLostError(_UNREADABLE)
            self._all = bytearray(_unhexed(reply))
        return self._all


def _unhexed(reply: bytes) -> bytes:
    try:
        return bytes.fromhex(reply.replace(b"x", b"0").decode())
    except ValueError:
        raise TargetError(f"the GDB server gives `{shown(reply)}` as registers") from None


def _other_family(machine: str) -> InputError:
    return InputError(
        f"the GDB server's registers are not those of the firmware's architecture, {machine}",
        "is it the server for this device?",
    )


def _usual(machine: str, total: int) -> dict[str, _Slot]:
    """As GDB takes them to be, with no description."""
    if machine == "msp430" and total in (32, 64):
        sizes = {f"r{number}": total // 16 for number in range(16)}
    elif machine == "avr" and total == 39:
        sizes = {f"r{number}": 1 for number in range(32)} | {"sreg": 1, "sp": 2, "pc": 4}
    elif machine == "arm" and total >= 68:
        floats = {f"f{number}": 12 for number in range(8)} | {"fps": 4} if total == 168 else {}
        sizes = {f"r{number}": 4 for number in range(16)} | floats | {"xpsr": 4}
    else:
        raise _other_family(machine)
    return _laid_out([(number, name, size) for number, (name, size) in enumerate(sizes.items())])


def _described(client: Client, machine: str) -> dict[str, _Slot]:
    """Servers' XML is often not well formed, so this only looks for the tags."""
    registers, number = [], 0
    for tag in _register_tags(client, "target.xml", [_MOST_INCLUDES]):
        fields = dict(re.findall(r"""(\w+)\s*=\s*["']([^"']*)""", tag))
        try:
            number = int(fields.get("regnum", str(number)))
            size = range(_LARGEST_REGISTER + 1).index(int(fields["bitsize"]) // 8)
            registers.append((number, fields["name"].lower(), size))
        except (KeyError, ValueError):
            raise TargetError(f"the GDB server describes a register as `{tag[:80]}`") from None
        number += 1
    slots = _laid_out(sorted(registers))
    if machine == "arm" and slots and not {"xpsr", "cpsr"} & slots.keys():
        raise _other_family(machine)
    return slots


def _register_tags(client: Client, name: str, includes_left: list[int]) -> Iterator[str]:
    includes_left[0] -= 1
    text = (client.document("features", name) or b"").decode("latin-1")
    for match in re.finditer(r"""(?s)<!--.*?-->|<(reg\s[^>]*)|href=["']([\w./-]+)""", text):
        if match[1]:
            yield match[1]
        elif match[2] and includes_left[0] > 0:
            yield from _register_tags(client, match[2], includes_left)


def _laid_out(registers: list[tuple[int, str, int]]) -> dict[str, _Slot]:
    slots: dict[str, _Slot] = {}
    offset = 0
    for number, name, size in registers:
        slots.setdefault(name, _Slot(number, offset, size))
        offset += size
    return slots


def _parts(slots: dict[str, _Slot], isa: Isa) -> dict[int, _Part]:
    parts: dict[str, _Part] = {}
    for name, slot in slots.items():
        if match := re.fullmatch(r"d(\d\d?)", name):
            for half in (0, 1):
                parts.setdefault(f"s{2 * int(match[1]) + half}", _Part(slot, 4 * half, 4))
        elif name == "special":
            parts |= {one: _Part(slot, byte, 1) for byte, one in enumerate(_PACKED_SPECIALS)}
        else:
            parts["xpsr" if name == "cpsr" else name] = _Part(slot, 0, min(slot.size, 4))
    numbers = ((isa.register_number(name), part) for name, part in parts.items())
    return {number: part for number, part in numbers if number is not None}
