"""A device behind a debug server, as the probe core's debug port. debug_port.h has the contract."""

from typing import Any

from wringerx.hardware import cortex_m
from wringerx.hardware.motion import Motion
from wringerx.hardware.power_cycle import Scrambler, cut_power
from wringerx.hardware.resetting import first_instruction, is_only_restarted, reset
from wringerx.hardware.trials import Abilities, try_out
from wringerx.hardware.watching import Watched
from wringerx.native import lib
from wringerx.power import Switch
from wringerx.remote.client import DeviceLostError
from wringerx.remote.device import Device

# A deadline this near is reached by steps, in cycles. An emulator's are some ten times quicker.
_HORIZON, _EMULATORS_HORIZON = 500, 5000
_SILICON_LATENESS = 4  # instructions: a DWT's halt is not precise, whatever one trial shows
_SPARE_FROM = 4  # comparators, for one to be kept to notice resets
_COUNTER_WRAP = 1 << 32
_LARGEST_ACCESS = 0xFFFF


class GdbPort:
    def __init__(self, device: Device, switch: Switch | None, seed: int) -> None:
        self._device, self._switch, self._scrambler = device, switch, Scrambler(device, seed)
        self._can: Abilities | None = None
        self._counter: int | None = None
        self._is_code_changed = self._has_booted = False
        self._written: list[tuple[int, int, int]] = []  # an update of each range
        self.warnings: list[str] = []

    @property
    def unwatchable(self) -> tuple[range, ...]:
        return self._can.unwatchable if self._can else ()

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def note_flashing(self) -> None:
        self._can, self._is_code_changed = None, False

    def attach(self, native: Any) -> None:
        """Fills in a `wx_debug_port`. It tries nothing out unless the device holds the firmware."""
        device, code = self._device, self._device.code
        if device.client.is_running:
            device.client.interrupt()
        device.forget()
        if self._can is None and self._holds_code():
            reset(device)
            self._can = try_out(device)
            reset(device)
            self.warnings[:] = [f"{device.dialect.name}: {doubt}" for doubt in self._can.doubts]
            if is_only_restarted(device):
                self._warn("DIPS cannot reset an MSP430, so its peripherals keep their state")
        can = self._can or Abilities()
        is_dwt = code.chip.machine == "arm" and can.watchpoints and not can.stop_before
        late = max(can.late, _SILICON_LATENESS * bool(is_dwt))
        has_spare = can.breakpoints >= _SPARE_FROM
        if can.breakpoints and not has_spare:
            self._warn(
                "when all comparators are in use, a reset by the device itself goes unnoticed"
            )
        self._motion = Motion(device, can, late, self._warn)
        self._motion.is_code_changed = self._is_code_changed
        self._counter = 0 if cortex_m.start_units(device) else None
        has_pool = can.watchpoints and not can.share_comparators
        native.stepping_horizon = _EMULATORS_HORIZON if device.dialect.is_emulator else _HORIZON
        native.capabilities = {
            "comparators": can.breakpoints - has_spare,
            "watch_comparators": can.watchpoints if has_pool else 0,
            "watch_cost": (2 if can.matches_start_only else 1) if can.watchpoints else 0xFF,
            "watch_span": 2 if can.matches_start_only else can.widest,
            "halt_latency": late,
            "cycle_counter": self._counter is not None,
            "sees_dma": False,
            "armed_before_boot": self._switch is None,
            "register_count": len(code.isa.register_names),
            "pc_register": code.isa.pc,
            "sp_register": code.isa.sp,
            "data_base": code.isa.data_base,
        }

    def _holds_code(self) -> bool:
        return all(
            self._device.memory.read(section.load_address, section.size) == section.data
            for section in self._device.code.firmware.sections
            if section.executable and section.data and section.address == section.load_address
        )

    def release(self) -> None:
        if not self._device.client.is_running:
            self._device.arm(())

    def read(self, address: int, size: int) -> bytes | None:
        data = self._device.memory.read(address, size)
        if data is None and self._device.code.chip.maps(address, size):
            # Unless the device is still there, this would pass for a wild pointer.
            entry = first_instruction(self._device.code)
            if self._device.memory.fetch(entry, 2) is None:
                raise DeviceLostError
        return data

    def write(self, address: int, data: bytes) -> bool:
        code, memory = self._device.code, self._device.memory
        if not code.chip.maps(address, len(data)) or not memory.write(address, data):
            return False
        if any(
            one.executable
            and one.address < address + len(data)
            and address < one.address + one.size
            for one in code.firmware.sections
        ):
            self._is_code_changed = self._motion.is_code_changed = True
        region = code.chip.region_at(address)
        # A server may say that it has written to flash, when it has not.
        return not region or not region.is_lasting or memory.read(address, len(data)) == data

    def get_register(self, number: int) -> int:
        return self._device.registers.get(number)

    def set_register(self, number: int, value: int) -> None:
        self._device.registers.set(number, value)
        self._motion.was_steered |= number == self._device.code.isa.pc

    def skip(self) -> None:
        device, instruction = self._device, self._motion.instruction()
        device.registers.set(
            device.code.isa.pc, device.pc + (instruction.size if instruction else 2)
        )
        if device.code.chip.machine == "arm":
            cortex_m.leave_it_slot(device)

    def arm(self, armed: Any) -> None:
        ranges = [
            Watched(
                *self._within_reach(one.start, one.size),
                bool(one.kinds & lib.WX_ACCESS_READ),
                bool(one.kinds & lib.WX_ACCESS_WRITE),
            )
            for one in armed.watchpoints[0 : armed.watchpoint_count]
        ]
        for one in ranges:  # A plan avoids these, but a debugger's user may ask.
            if any(span.start < one.end and one.start < span.stop for span in self.unwatchable):
                self._warn(f"{self._device.dialect.name} misses some accesses to {one.start:#x}")
        self._motion.arm(list(armed.breakpoints[0 : armed.breakpoint_count]), ranges)
        self._written = [
            (start, min(one.end - start, _LARGEST_ACCESS), lib.WX_ACCESS_UPDATE)
            for one in ranges
            for start in range(one.start, one.end, _LARGEST_ACCESS)
            if one.writes
        ]
        if self._has_booted:
            self._has_booted = False
            self._counter = (
                cortex_m.cycles(self._device) if cortex_m.start_units(self._device) else None
            )

    def _within_reach(self, start: int, size: int) -> tuple[int, int]:
        """A stack's range starts at 0, in case it overflows. No mask is so wide, and below a
        Cortex-M's RAM an overflow faults."""
        code = self._device.code
        region = code.chip.region_at(start + size - 1)
        if (
            code.chip.machine == "arm"
            and not self._device.dialect.is_emulator
            and not start
            and region
            and region.kind == "ram"
        ):
            return region.start, size - region.start
        return start, size

    def go(self, how: int, nanoseconds: int, native: Any) -> None:
        """Fills in a `wx_halt`."""
        device, seconds = self._device, nanoseconds / 1e9
        # How much slower than the chip an emulator may be.
        slowness = max(device.code.chip.clock_hz / (device.dialect.least_hz or float("inf")), 1)
        if how == lib.WX_GO_FREELY:
            halt = self._motion.run(seconds)
        else:
            halt = self._motion.step(how == lib.WX_GO_STEP_ALONE, seconds)
        native.reason, native.detail, native.is_asleep = halt.reason, halt.detail, halt.is_asleep
        native.cycles = halt.cycles
        native.nanoseconds = round(halt.seconds * 1e9 / slowness)
        native.blind_nanoseconds = round(halt.blind_seconds * 1e9)
        native.is_vague = halt.is_vague or len(halt.touches) > lib.WX_MAX_ACCESSES
        if halt.last_pc is not None:
            native.last_pc = halt.last_pc
        accesses = [
            (address, size, lib.WX_ACCESS_WRITE if writes else lib.WX_ACCESS_READ)
            for address, size, writes in halt.touches
        ]
        if native.is_vague:  # An update fires no `write`, but has the core look for changes.
            accesses = self._written + accesses
        for index, access in enumerate(accesses[: lib.WX_MAX_ACCESSES]):
            native.accesses[index], native.access_count = access, index + 1
        self._has_booted |= halt.reason == lib.WX_HALT_RESET
        if self._counter is not None and halt.reason != lib.WX_HALT_RESET:
            earlier, self._counter = self._counter, cortex_m.cycles(device)
            passed = (self._counter - earlier) % _COUNTER_WRAP
            native.cycles = passed if passed < _COUNTER_WRAP // 2 else 0  # Firmware may clear it.

    def reset(self) -> None:
        self._has_booted = True
        self._scrambler.reset()
        self._motion.note_boot()

    def power_cycle(self) -> int:
        if self._switch is None:
            self.reset()
            return 0
        self._has_booted = True
        self._motion.note_boot()
        return round(cut_power(self._device, self._switch) * 1e9)
