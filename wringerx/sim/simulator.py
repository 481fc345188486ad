"""Builds the C simulator from a chip's description."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

from wringerx.chips import Chip, Peripheral, Register
from wringerx.chips.models import Key, peripheral_model
from wringerx.errors import InputError, TargetError
from wringerx.native import ffi, lib
from wringerx.native.ownership import owned
from wringerx.records import dataclass
from wringerx.sim.energy import Energy, read_meter, set_currents
from wringerx.sim.wiring import PINS_IN_PORT, Feeder, Patience, native_supply
from wringerx.supply import Supply

_MOST_MEMORY = 64 << 20
_SHORT_LOOP, _LONG_SLEEP = 500, 100_000  # instructions, and cycles
_NEVER = 2**64 - 1
_KINDS = {
    "ram": lib.WX_SIM_RAM,
    "nv": lib.WX_SIM_NV,
    "flash": lib.WX_SIM_ROM,
    "peripheral": lib.WX_SIM_PERIPHERAL,
}


@dataclass(frozen=True)
class Wait:
    """A register that the firmware polls at `pc`, or else one that enables an interrupt."""

    address: int
    pc: int
    is_polled: bool


@dataclass(frozen=True)
class Mould:
    """Gives devices that share the memory and the caches that none of them changes."""

    native: Any

    def cast(self, seed: int) -> Any:
        return lib.wx_mould_cast(self.native, seed % (1 << 64))


class Simulator:
    """One device, without power. It is ready to be flashed, or else as its `mould` is."""

    def __init__(
        self,
        chip: Chip,
        seed: int,
        extra_nv: Sequence[range] = (),
        like_hardware: bool = False,
        supply: Supply | None = None,
        mould: "Mould | None" = None,
    ) -> None:
        self.chip = chip.with_nv(extra_nv)
        self._seed = seed
        device = mould.cast(seed) if mould else _new_device(self.chip, seed, like_hardware)
        if not device:
            raise TargetError(f"there is not enough memory to simulate {chip.name}")
        self._device = owned(device, lib.wx_sim_free)
        self.target = owned(lib.wx_sim_target(device), lambda _: None, needs=self._device)
        if not mould:
            set_currents(device, self.chip)
        self.fed_ports: set[str] = set()
        self.supply: Supply | None = None
        self._feeder: Feeder | None = None
        if supply:
            self.attach(supply)

    def attach(self, supply: Supply, patience: Patience | None = None) -> None:
        """In place of any other, at any stop. The supply's own time starts now.

        From then on `target.await_supply` must come before `target.power` on, as in the probe.
        """
        feeder = Feeder(supply)
        config = native_supply(supply, self.chip, feeder, patience)
        if not lib.wx_sim_attach_supply(self._device, config):
            raise MemoryError
        self.supply, self._feeder = supply, feeder
        self.energy()

    def as_mould(self) -> "Mould | None":
        """It may be flashed, and nothing more, now or later. None if no page can be shared."""
        native = lib.wx_mould_new(self._device)
        return Mould(owned(native, lib.wx_mould_free, needs=self._device)) if native else None

    def energy(self) -> Energy:
        """Exact at any stop. Raises the error of a trace that could not be read."""
        energy = read_meter(self._device)
        if self._feeder and self._feeder.error:
            raise self._feeder.error
        return energy

    @property
    def is_powered(self) -> bool:
        return read_meter(self._device).is_powered

    def drain(self, volts: float) -> None:
        """Sets the capacitor's voltage, and cuts its input off until the power next fails."""
        if not lib.wx_sim_drain(self._device, volts):
            raise InputError("only a device that runs on a capacitor can be drained")

    def unmodelled_registers(self) -> list[str]:
        """Peripheral registers that the firmware touched and that only store their value."""
        if not (touched := self._touched()):
            return []
        touched.difference_update(*self.chip.reserved())
        # Of the names for one byte, take the widest that was touched all over, else the narrowest.
        names: dict[int, str] = {}
        for register in sorted(self.chip.registers.values(), key=lambda register: register.size):
            span = _span(register)
            if register.name.endswith(("_L", "_H")):
                continue
            for address in touched.intersection(span):
                if address not in names or (register.size > 1 and touched.issuperset(span)):
                    names[address] = register.name
        word = {"arm": 4, "avr": 1}.get(self.chip.machine, 2)
        return list(dict.fromkeys(names.get(a, f"{a & -word:#06x}") for a in sorted(touched)))

    def touched_reserved(self) -> list[int]:
        """The reserved addresses that the firmware has touched."""
        touched = self._touched()
        gaps = self.chip.reserved() if touched else []
        return [address for gap in gaps for address in gap if address in touched]

    def _touched(self) -> set[int]:
        touched, address = set(), -1
        while (address := lib.wx_sim_next_unmodelled(self._device, address + 1)) >= 0:
            touched.add(address)
        return touched

    def first_ignored_store(self) -> tuple[int, int] | None:
        """The address and the PC of the firmware's first store to flash."""
        store = lib.wx_sim_first_ignored_store(self._device)
        return (store.address, store.pc) if store.size else None

    def handlers_taken(self, vector: str) -> set[int]:
        """The lowest and the highest that a Cortex-M has entered for it, in any run."""
        taken = lib.wx_sim_handlers_taken(self._device, self.chip.vectors[vector])
        return {taken.lowest & ~1, taken.highest & ~1} if taken.highest else set()

    def fault_address(self) -> int:
        """Of the access behind the latest bus error or alignment fault, on Cortex-M."""
        return int(lib.wx_arm_fault_address(self._device)) if self.chip.machine == "arm" else 0

    def could_be_waiting(self, period: int) -> Wait | None:
        """For what is not simulated, in a loop of so many cycles, or for 0 while it idles."""
        wait = ffi.new("wx_sim_wait *")
        if not lib.wx_sim_could_be_waiting(self._device, period, wait):
            return None
        return Wait(wait.address, wait.pc, wait.is_polled)

    def repeats_unheeding(self, period: int, code: Mapping[int, bytes]) -> bool:
        """Whether its state is back in so many cycles, with no heed of what is not simulated.

        A copy runs, with nothing armed, and with `code` in place of any patched breakpoints.
        """
        copy = self._copy(code)
        target, stop = copy.target, ffi.new("wx_stop *")
        request = ffi.new("wx_run *")
        target.run(target, request, stop)
        start, state = stop.clock.cycles, target.fingerprint(target)
        request.until = (_NEVER, start + period, _NEVER)
        while stop.reason == lib.WX_STOP_LIMIT and stop.clock.cycles < start + period:
            if copy.could_be_waiting(0):
                return False
            request.until.instructions = stop.clock.instructions + 1
            target.run(target, request, stop)
        wait = copy.could_be_waiting(period)
        return bool(target.fingerprint(target) == state) and not (wait and wait.is_polled)

    def stuck_period(self, code: Mapping[int, bytes]) -> int | None:
        """0 if it idles, or the cycles of a short loop that repeats its state. A copy runs."""
        copy = self._copy(code)
        target, stop = copy.target, ffi.new("wx_stop *")
        request = ffi.new("wx_run *")
        target.run(target, request, stop)
        start, pc, state = stop.clock.cycles, stop.pc, target.fingerprint(target)
        request.report_idle = True
        for _ in range(_SHORT_LOOP):
            request.until = (stop.clock.instructions + 1, start + _LONG_SLEEP, _NEVER)
            target.run(target, request, stop)
            if stop.reason != lib.WX_STOP_LIMIT or stop.clock.cycles >= start + _LONG_SLEEP:
                return 0 if stop.reason == lib.WX_STOP_IDLE else None
            if stop.pc == pc and target.fingerprint(target) == state:
                return int(stop.clock.cycles - start)
        return None

    def would_heed(self, supply: Supply, cycles: int, code: Mapping[int, bytes]) -> bool:
        """Whether it would run other instructions on that supply, within so many cycles. Copies
        run, as above."""
        same, other = self._copy(code), self._copy(code)
        other.attach(supply)
        return same._run_for(cycles) != other._run_for(cycles)

    def heeded_pins(self, port: Peripheral, cycles: int, code: Mapping[int, bytes]) -> list[str]:
        """Those whose level, high and then low for so many cycles each, makes it run other
        instructions. Copies run, as above."""
        copy = self._copy(code)
        start, first = copy.save(), PINS_IN_PORT * self.chip.peripherals.index(port)

        def course(pin: int | None) -> Iterator[tuple[int, int]]:
            copy.restore(start)
            for level in (1, 0):
                if pin is not None:
                    copy.target.input(copy.target, lib.WX_INPUT_PIN, first + pin, level)
                yield copy._run_for(cycles)

        usual = list(course(None))
        return [name for pin, name in enumerate(port.pins) if list(course(pin)) != usual]

    def _copy(self, code: Mapping[int, bytes]) -> "Simulator":
        copy = Simulator(self.chip, self._seed, supply=self.supply)
        copy.restore(self.save())
        for address, data in code.items():
            copy.target.write(copy.target, address, data, len(data))
        return copy

    def _run_for(self, cycles: int) -> tuple[int, int]:
        """Gives its count of instructions, and its PC."""
        request, stop = ffi.new("wx_run *"), ffi.new("wx_stop *")
        self.target.run(self.target, request, stop)
        request.until = (_NEVER, stop.clock.cycles + cycles, _NEVER)
        self.target.run(self.target, request, stop)
        return stop.clock.instructions, stop.pc

    def send_serial(self, peripheral: Peripheral, data: bytes) -> None:
        """Gives it all that it is to receive in this run."""
        index = self.chip.peripherals.index(peripheral)
        if not lib.wx_sim_serial_input(self._device, index, data, len(data)):
            raise TargetError("there is not enough memory for the serial input")
        self.fed_ports.add(peripheral.name)

    def serial_unread(self, peripheral: Peripheral) -> int:
        return int(lib.wx_sim_serial_unread(self._device, self.chip.peripherals.index(peripheral)))

    def serial_output(self) -> tuple[dict[str, bytes], int]:
        """What each peripheral has sent, and how many more bytes there was no room for."""
        count = ffi.new("uint64_t *")
        start = lib.wx_sim_serial_output(self._device, count)
        kept = min(count[0], lib.WX_SIM_MAX_SERIAL) if start else 0
        pairs = bytes(ffi.buffer(start, 2 * kept)) if kept else b""
        senders, values = pairs[0::2], pairs[1::2]
        sent = {
            self.chip.peripherals[index].name: bytes(
                compress(values, (s == index for s in senders))
            )
            for index in sorted(set(senders))
        }
        return sent, count[0] - kept

    def allow_torn_stores(self) -> None:
        """A scheduled failure can then strike inside a store. It slows stores to lasting memory."""
        if not lib.wx_sim_follow_lasting(self._device):
            raise MemoryError

    def follow_unwritten_reads(self) -> None:
        if not lib.wx_sim_follow_unwritten(self._device):
            raise MemoryError

    def unwritten_reads(self) -> dict[int, int]:
        """The lowest address of RAM that each instruction read when nothing had written it."""
        count = ffi.new("uint32_t *")
        reads = lib.wx_sim_unwritten_reads(self._device, count)
        return {reads[index].pc: reads[index].address for index in range(count[0])}

    def save(self) -> bytes:
        """The device's state. What is armed is the debugger's, and no part of it."""
        state = ffi.new("uint8_t[]", lib.wx_sim_state_size(self._device))
        lib.wx_sim_save(self._device, state)
        return bytes(ffi.buffer(state))

    def restore(self, state: bytes) -> None:
        if not lib.wx_sim_restore(self._device, state, len(state)):
            raise InputError(
                "the saved state is from a simulator with another chip, seed or supply"
            )


def _span(register: Register) -> range:
    return range(register.address, register.address + register.size)


def _new_device(chip: Chip, seed: int, like_hardware: bool) -> Any:
    config = device_config(chip, like_hardware) | {"seed": seed % (1 << 64)}
    return lib.wx_sim_new(ffi.new("wx_sim_config *", config))


@lru_cache(maxsize=8)
def device_config(chip: Chip, like_hardware: bool) -> dict[str, Any]:
    if chip.interrupt_enables is None:
        enables = [(r.start, r.size) for r in chip.regions if r.kind == "peripheral"]
    else:
        enables = [(register.address, register.size) for register in chip.interrupt_enables]
    regions = [
        (r.start, r.size, lib.WX_SIM_PAGED if chip.is_paged(r) else _KINDS[r.kind])
        for r in chip.regions
    ]
    if sum(r.size for r in chip.regions if not chip.is_paged(r)) > _MOST_MEMORY:
        raise TargetError(f"{chip.name} has more memory than the limit of {_MOST_MEMORY >> 20} MiB")
    reset_values = {
        register.address + offset: value
        for register in chip.registers.values()
        for offset, value in enumerate(register.reset_value.to_bytes(register.size, "little"))
        if value
    }
    reserved = [(gap.start, len(gap)) for gap in chip.reserved()]
    return {
        "core": ffi.new("char[]", chip.core.encode()),
        "clock_hz": chip.clock_hz,
        "regions": ffi.new("wx_sim_region[]", regions),
        "region_count": len(regions),
        "reset_values": ffi.new("wx_sim_reset_value[]", sorted(reset_values.items())),
        "reset_value_count": len(reset_values),
        "peripherals": ffi.new("wx_sim_peripheral[]", [_wiring(chip, p) for p in chip.peripherals]),
        "peripheral_count": len(chip.peripherals),
        "interrupt_enables": ffi.new("wx_sim_range[]", enables),
        "interrupt_enable_count": len(enables),
        "reserved": ffi.new("wx_sim_range[]", reserved),
        "reserved_count": len(reserved),
        "comparators": chip.debug.comparators if like_hardware else lib.WX_UNLIMITED,
        "watch_comparators": chip.debug.watch_comparators if like_hardware else 0,
        "watch_cost": chip.debug.watch_cost if like_hardware else 1,
        "sees_dma": chip.debug.sees_dma if like_hardware else True,
    }


def _wiring(chip: Chip, peripheral: Peripheral) -> dict[str, object]:
    model = peripheral_model(peripheral.model)

    def values(keys: Sequence[Key], look_up: Callable[[Any], int]) -> list[int]:
        given = (peripheral.settings.get(key.name) for key in keys)
        return [lib.WX_SIM_ABSENT if value is None else look_up(value) for value in given]

    return {
        "model": model.index,
        "registers": values(model.registers, lambda name: chip.registers[name].address),
        "vectors": values(model.vectors, chip.vectors.__getitem__),
        "rates": values(model.rates, int),
        "numbers": values(model.numbers, int),
    }
