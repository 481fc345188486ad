"""Names what has happened in a run, and folds what repeats."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from wringerx.explaining.inputs import channel_name, register_name, vector_name
from wringerx.explaining.pins import pins_of
from wringerx.explaining.predicate import Part
from wringerx.explaining.script import MARKER
from wringerx.firmware import Frame
from wringerx.native import ffi, lib
from wringerx.session.session import Session

T = TypeVar("T", bound=Hashable)
Valuation = tuple[int | bool, ...] | None  # None before `main`

_LONGEST_PERIOD = 64
_FALSE = -(2**63)
_RESETS = {
    lib.WX_BOOT_WATCHDOG: "the watchdog resets it",
    lib.WX_BOOT_WAKE: "it wakes by a reset",
    lib.WX_BOOT_SOFTWARE: "it resets itself",
}


class Happening(NamedTuple):
    """A copy of a `wx_happening`."""

    kind: int
    subject: int = 0
    channel: int = 0
    value: int = 0
    usual: int = 0
    pc: int = 0
    boot: int = 0
    cycle: int = 0
    nanoseconds: int | None = None
    announced: bool = False
    counts: bool = True

    @classmethod
    def of(cls, native: Any) -> "Happening":
        return cls(*(getattr(native, name) for name in cls._fields))


def happenings_of(native: Any) -> list[Happening]:
    return [Happening.of(native.items[index]) for index in range(native.count)]


@dataclass(frozen=True)
class Event:
    """Two are equal whenever they came."""

    kind: str
    name: str
    value: int | None
    text: str
    at: Happening | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Repeat(Generic[T]):
    items: tuple["T | Repeat[T]", ...]
    count: int


def folded(items: Sequence[T]) -> tuple[T | Repeat[T], ...]:
    """At each place it takes the loop that covers the most. Loops of loops are found in turn."""
    numbers: dict[T, int] = {}
    row = [numbers.setdefault(item, len(numbers)) for item in items]
    result: list[T | Repeat[T]] = []
    at = 0
    while at < len(row):
        period, count = 1, 1
        for size in range(1, min(_LONGEST_PERIOD, (len(row) - at) // 2) + 1):
            if count > 1 and size % period == 0 and size <= period * count - period:
                continue  # only the same loop again
            body, times = row[at : at + size], 1
            while row[at + times * size : at + (times + 1) * size] == body:
                times += 1
            if times > 1 and times * size > count * period:
                period, count = size, times
        result.append(Repeat(folded(items[at : at + period]), count) if count > 1 else items[at])
        at += period * count
    again: Any = folded(result) if len(result) < len(row) else tuple(result)
    return tuple(again)


def events_text(events: Iterable[Event | Repeat[Event]]) -> str:
    def text(one: Event | Repeat[Event]) -> str:
        if not isinstance(one, Repeat):
            return one.text
        body = events_text(one.items)
        is_simple = len(one.items) == 1 and not isinstance(one.items[0], Repeat)
        return f"{body if is_simple else f'({body})'} \N{MULTIPLICATION SIGN}{one.count:,}"

    return ", ".join(map(text, events))


def byte_text(value: int) -> str:
    return f"{value:#04x}" + f" '{chr(value)}'" * (0x20 <= value < 0x7F)


def story_config(session: Session, parts: Sequence[Part]) -> Any:
    chip = session.code.chip
    timers = (one for one in chip.peripherals if any(w in one.model for w in ("timer", "watchdog")))
    names = {name for one in timers for name in one.settings.values()} | {"SysTick"}
    ticks = {vector & 0xFF for name, vector in chip.vectors.items() if name in names}
    marker = session.program.module.texts.words_for(MARKER.__eq__)[0]
    config = {
        "marker": marker,
        "part_count": len(parts),
        "is_tick": [n in ticks for n in range(256)],
    }
    return ffi.new("wx_story_config *", config)


class Teller:
    """`story` is the `wx_story` that has numbered the valuations."""

    def __init__(self, session: Session, story: Any, parts: Sequence[Part]) -> None:
        self._chip, self._story, self._count = session.code.chip, story, len(parts)
        self._pins = {pin.channel: pin for pin in pins_of(self._chip).values()}
        self._ports = {
            self._chip.registers[
                str(one.settings["IN" if "IN" in one.settings else "PIN"])
            ].address: one.pins
            for one in self._chip.peripherals
            if one.pins
        }
        firmware = session.code.firmware
        self.frames = cache(lambda pc: tuple(firmware.calls_at(pc)))
        self._register = cache(lambda address: register_name(self._chip, address))

    def valuation(self, number: int) -> Valuation:
        if not number:
            return None
        values = lib.wx_story_valuation(self._story, number)
        row = (values[index] for index in range(self._count))
        return tuple(value != _FALSE if value <= _FALSE + 1 else value for value in row)

    def function(self, pc: int) -> str:
        frames: Sequence[Frame] = self.frames(pc)
        return (frames and frames[-1].function) or f"{pc:#x}"

    def events(self, one: Happening) -> Iterator[Event]:
        if one.kind == lib.WX_HAPPENS_TICK:
            name = vector_name(self._chip, one.subject)
            yield Event("tick", name, None, f"tick {name}", one)
        elif one.kind == lib.WX_HAPPENS_FAILURE:
            yield Event("power", "power", None, f"power fails in {self.function(one.pc)}", one)
        elif one.kind == lib.WX_HAPPENS_BOOT and one.subject != lib.WX_BOOT_POWER_ON:
            yield Event("reset", "reset", None, _RESETS.get(one.subject, "it is reset"), one)
        elif one.kind == lib.WX_HAPPENS_INPUT:
            yield from self._inputs(one)

    def _inputs(self, one: Happening) -> Iterator[Event]:
        chip, value = self._chip, one.value
        if one.subject == lib.WX_INPUT_SAMPLE:
            name = channel_name(chip, one.channel)
            yield Event("analog", name, value, f"{name} = {value:#x}", one)
        elif one.subject == lib.WX_INPUT_EDGE and one.channel in self._pins:
            name = self._pins[one.channel].name
            yield Event("edge", name, value, f"{name} {'rises' if value else 'falls'}", one)
        elif one.subject == lib.WX_INPUT_BYTE and one.channel < len(chip.peripherals):
            name = chip.peripherals[one.channel].name
            yield Event("byte", name, value, f"{name} receives {byte_text(value)}", one)
        elif one.subject == lib.WX_INPUT_INTERRUPT:
            name = vector_name(chip, one.channel)
            yield Event("interrupt", name, None, f"interrupt {name}", one)
        elif one.subject == lib.WX_INPUT_LOAD and one.counts:
            yield from self._loaded(one)

    def _loaded(self, one: Happening) -> Iterator[Event]:
        if one.channel not in self._ports:
            name = self._register(one.channel)
            yield Event("register", name, one.value, f"{name} reads {one.value:#x}", one)
            return
        changed = [
            f"{name} reads {one.value >> 8 * byte + bit & 1}"
            for byte in range(2)
            for bit, name in enumerate(self._ports.get(one.channel + byte, ()))
            if (one.value ^ one.usual) >> 8 * byte + bit & 1
        ]
        if changed:
            yield Event("pins", self._register(one.channel), one.value, " and ".join(changed), one)
