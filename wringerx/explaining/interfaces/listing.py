"""Sorts the registers and interrupts that the firmware uses into inputs and outputs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from wringerx.analysis import Code
from wringerx.analysis.constants import propagate
from wringerx.analysis.flow_graph import FlowGraph
from wringerx.chips.chip import Peripheral
from wringerx.explaining.interfaces.bits import bits_of
from wringerx.explaining.interfaces.calls import Calls, sleeps
from wringerx.explaining.interfaces.roles import (
    Kind,
    faces_the_world,
    kind_of_register,
    kind_of_vector,
)
from wringerx.explaining.interfaces.uses import Use, Uses
from wringerx.isa import Flow
from wringerx.spelling import listing

_BLOCK = 0x400  # the usual size of a Cortex-M's peripheral


@dataclass
class Interface:
    """A peripheral. `pins` are those that it may use, which can be all of a port's."""

    name: str
    kind: Kind
    interrupts: set[str] = field(default_factory=set)
    registers: set[str] = field(default_factory=set)
    pins: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Interfaces:
    inputs: list[Interface]
    outputs: list[Interface]
    startup_outputs: list[Interface]  # written only then
    unresolved_accesses: int  # instructions, whose addresses are known only as they run
    warnings: list[str]


def interfaces_of(code: Code, led_pins: Collection[str] = ()) -> Interfaces:
    return _Finder(code, led_pins).find()


class _Finder:
    def __init__(self, code: Code, led_pins: Collection[str]) -> None:
        self._code, self._machine, self._led_pins = code, code.chip.machine, set(led_pins)
        self._flow = FlowGraph(code)
        known = propagate(self._flow)
        self._calls, self._uses = Calls(self._flow, known), Uses(self._flow, known)
        self._register_name = cache(code.chip.register_name)
        self._owners: dict[str | int, list[Peripheral]] = defaultdict(list)
        for peripheral in code.chip.peripherals:
            for name in {one for one in peripheral.settings.values() if isinstance(one, str)}:
                self._owners[name].append(peripheral)
                if register := code.chip.registers.get(name):
                    self._owners[register.address].append(peripheral)

    def find(self) -> Interfaces:
        code, handlers = self._code, dict(self._handlers())
        live = self._calls.within([*self._starts(), *code.handlers().values()])
        # No call need lead to the tasks of an RTOS.
        tasks = self._calls.pointed_to - live
        live |= self._calls.within(tasks)
        uses = list(self._uses.among(live))
        inputs: dict[str, Interface] = {}
        for vector, entry in handlers.items():
            if kind := kind_of_vector(self._machine, vector):
                interface = self._entry(inputs, self._owners.get(vector, []), vector, kind)
                interface.interrupts.add(vector)
                interface.functions.add(self._function_name(entry))
        reads = [use for use in uses if not use.writes]
        waits = [use.site for use in reads if self._note(inputs, use) not in (None, "time")]
        late = self._after_startup(live, [*handlers.values(), *tasks], waits)
        outputs: dict[str, Interface] = {}
        early: dict[str, Interface] = {}
        for use in uses:
            if use.writes:
                self._note(outputs if use.site in late else early, use)
        resolved = {use.instruction.address for use in uses}
        return Interfaces(
            _in_order(inputs.values()),
            _in_order(outputs.values()),
            _in_order(one for name, one in early.items() if name not in outputs),
            len(self._uses.unresolved(live) - resolved),
            list(self._warnings(uses, {*inputs, *outputs, *early})),
        )

    def _starts(self) -> list[int]:
        """Keil's start-up code reaches `main` by ways that cannot be followed."""
        firmware = self._code.firmware
        mains = [one.address for one in firmware.functions() if one.name == "main"]
        reset = self._code.handlers().get("RESET")  # On AVR the entry is only a jump to it.
        return [firmware.entry, *filter(None, [reset, *mains])]

    def _handlers(self) -> Iterator[tuple[str, int]]:
        """A stopgap only spins, or serves several vectors and stores nothing."""
        vectors: dict[int, tuple[str, int]] = {}
        for name, entry in self._code.handlers().items():  # An SVD's names come first.
            vectors.setdefault(self._code.chip.vectors[name], (name, entry))
        sharers = Counter(entry for _, entry in vectors.values())
        reset = self._code.handlers().get("RESET")
        for name, entry in vectors.values():
            is_own = sharers[entry] == 1 and not self._spins(entry)
            if entry != reset and (is_own or self._stores(entry)):
                yield name, entry

    def _spins(self, entry: int) -> bool:
        reached = self._calls.within([entry])
        return all(self._flow.instructions[at].flow is Flow.JUMP for at in reached)

    def _stores(self, entry: int) -> bool:
        return any(
            access.write and access.base != self._code.isa.sp
            for at in self._calls.within([entry])
            for access in self._flow.instructions[at].accesses
        )

    def _after_startup(self, live: set[int], handlers: Iterable[int], waits: list[int]) -> set[int]:
        """Start-up ends at a sleep or an input other than time, and has no loop or handler."""
        calls = self._calls
        main = calls.within(self._starts())
        ends = {at for at in main if sleeps(self._flow.instructions[at])} | main.intersection(waits)
        return calls.within(handlers) | calls.after(ends, main) | calls.in_loops(live)

    def _note(self, found: dict[str, Interface], use: Use) -> Kind | None:
        kind = None
        for offset in range(use.size if self._machine != "arm" else 1):
            address = use.address + offset
            name = self._register_name(address)
            if not (own := kind_of_register(self._machine, name, use.writes)):
                continue
            bits = bits_of(self._flow, use) if own == "pins" else 0
            if own == "pins" and not bits >> 8 * offset & 0xFF:
                continue
            kind, owners = own, self._owners.get(address) or self._owners.get(name or "", [])
            port = owners[0].pins if owners else ()
            pins = {pin for n, pin in enumerate(port) if bits >> 8 * offset + n & 1}
            leds, shares = pins & self._led_pins if use.writes else set(), []
            if leds:
                shares.append((self._entry(found, [], "LEDs", "LEDs"), leds))
            if not leds or leds != pins:
                group = self._group(name, address)
                shares.append((self._entry(found, owners, group, kind), pins - leds))
            for interface, share in shares:
                interface.registers.add(name or f"{address:#x}")
                interface.functions.add(self._function_name(use.site))
                interface.pins |= share
        return kind

    def _group(self, register: str | None, address: int) -> str:
        if register is None:
            return f"{address - address % _BLOCK:#x}"
        return register.partition("_")[0] if self._machine == "arm" else register

    def _entry(
        self, found: dict[str, Interface], owners: list[Peripheral], otherwise: str, kind: Kind
    ) -> Interface:
        """A register that peripherals share goes to one that is listed, if there is one."""
        names = [one.name for one in owners if one.name in found or len(owners) == 1]
        name = names[0] if names else otherwise
        return found.setdefault(name, Interface(name, kind))

    def _function_name(self, at: int) -> str:
        function = self._code.firmware.function_at(at)
        return function.name if function else f"{at:#x}"

    def _warnings(self, uses: list[Use], listed: set[str]) -> Iterator[str]:
        names = {self._register_name(use.address) for use in uses}
        if any(name and name.startswith("DMA") for name in names):
            yield "the firmware uses DMA, whose reads and writes are not listed"
        if self._machine == "arm" and None in names:
            yield "some peripherals have only an address: name them with --svd FILE"
        used = {self._group(name, 0) for name in names if name and self._machine == "arm"}
        if unknown := sorted(filter(faces_the_world, used - listed)):
            yield (
                "these are used but not listed, since the registers' names do not show that they "
                f"carry data: {listing(unknown)}"
            )


def _in_order(interfaces: Iterable[Interface]) -> list[Interface]:
    return sorted(interfaces, key=lambda one: (one.kind, one.name))
