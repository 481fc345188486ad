"""Lets a device behind a debug server step or run, and says why it stopped, whatever the server."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from wringerx.errors import TargetError
from wringerx.hardware import cortex_m
from wringerx.hardware.accesses import Touch, touches
from wringerx.hardware.hindsight import Hindsight
from wringerx.hardware.resetting import first_instruction
from wringerx.hardware.trials import Abilities
from wringerx.hardware.watching import Watched, Watching
from wringerx.isa import LONGEST_INSTRUCTION, Flow, Instruction
from wringerx.native import lib
from wringerx.remote.client import (
    FAULT,
    INTERRUPTED,
    NO_SIGNAL,
    PATIENCE,
    TRAP,
    DeviceLostError,
    StopReply,
)
from wringerx.remote.device import Device, OutOfReachError, Trigger
from wringerx.remote.dialects import DIPS, OPENOCD, QEMU

# Of the wait for a running device, this much may have passed before it began to run.
_START_SECONDS, _EMULATORS_START_SECONDS = 0.02, 0.1
_SLEEPS = ("wfi", "wfe", "sleep")
_BKPT = 0xBE  # its upper byte
_GIE, _CPUOFF = 0x08, 0x10  # of an MSP430
_USES_SR = {"sr", "r2", "dint", "eint", "reti"}


@dataclass
class Halt:
    """As a `wx_halt`."""

    reason: int
    detail: int = 0
    last_pc: int | None = None
    is_asleep: bool = False
    seconds: float = 0
    touches: list[Touch] = field(default_factory=list)
    is_vague: bool = False
    cycles: int = 0
    blind_seconds: float = 0


def _as_trigger(halt: Halt) -> Halt:
    """For a step that ends a free run."""
    if halt.reason == lib.WX_HALT_STEPPED:
        halt.reason = lib.WX_HALT_TRIGGER
    return halt


class Motion:
    """Comparators that are left over guard the first instruction, and the handler of faults."""

    def __init__(
        self,
        device: Device,
        can: Abilities,
        late: int,
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self._device, self._can = device, can
        self._code, self._isa = device.code, device.code.isa
        self._entry = first_instruction(device.code)
        self._guards = [self._entry, *filter(None, [device.code.handlers().get("HardFault")])]
        self._handlers = set(device.code.handlers().values()) - {self._entry}
        self._hindsight = Hindsight(device, late, can.watchpoints)
        self._function_at = cache(device.code.firmware.function_at)
        self._is_asleep = False
        self.was_steered = False  # the host has set PC in this boot
        self.is_code_changed = False
        self.arm((), ())

    def arm(self, breakpoints: Sequence[int], ranges: Sequence[Watched]) -> None:
        self._watching = Watching(ranges, self._can)
        self._breaks_at_entry = self._entry in breakpoints
        room = self._can.breakpoints - len(self._watching.covers) * self._can.share_comparators
        guards = [at for at in self._guards if at not in breakpoints]
        self._breakpoints = {
            address: Trigger(self._can.breakpoint_type, address, 2)
            for address in (*breakpoints, *guards[: max(room - len(breakpoints), 0)])
        }
        self._triggers = [*self._breakpoints.values(), *self._watching.triggers]
        self._is_refused = False

    def note_boot(self) -> None:
        self._is_asleep = self.was_steered = False

    def instruction(self) -> Instruction | None:
        """The one at PC."""
        pc, memory = self._device.pc, self._device.memory
        if not self.is_code_changed and self._function_at(pc):
            return self._code.instruction(pc)
        data = memory.read(pc, LONGEST_INSTRUCTION) or memory.read(pc, 2)
        if data is None or data == self._code.firmware.read(pc, len(data)):
            return self._code.instruction(pc)
        return self._isa.decode(data, pc)

    def step(self, is_alone: bool, seconds: float) -> Halt:
        device, isa = self._device, self._isa
        if self._is_at_bkpt():
            return Halt(lib.WX_HALT_CRASH, lib.WX_CRASH_BREAKPOINT, device.pc)
        pc, sp, instruction = device.pc, device.registers.get(isa.sp), self.instruction()
        made = touches(isa, instruction, device.registers.get) if instruction else []
        in_the_way = [self._breakpoints[pc]] if pc in self._breakpoints else []
        if self._can.stop_before:
            covers = self._watching.hit_by(made) if instruction else self._watching.covers
            in_the_way += (cover.trigger for cover in covers)
        device.remove(in_the_way)
        may_sleep = self._is_asleep or bool(instruction and instruction.text.startswith(_SLEEPS))
        is_held = is_alone and not may_sleep and self._hold_interrupts(instruction)
        if not is_alone:
            self._tell_of_held_interrupts()
        self._hindsight.note_step()
        began = time.monotonic()
        device.step(is_alone and not may_sleep)
        stop = device.stop_within(seconds if may_sleep else PATIENCE)
        if stop is None and not may_sleep:
            raise TargetError(f"the GDB server does not finish a step at {pc:#x}")
        if is_held:
            self._set_status(self._status() | _GIE)
        was_asleep, self._is_asleep = self._is_asleep, stop is None or self._is_cpu_off()
        if ending := self._ending(stop, pc, began):
            return ending
        if self._has_entered_interrupt(instruction, sp):
            return Halt(lib.WX_HALT_INTERRUPT, detail=pc)
        if was_asleep and device.pc == pc:
            return Halt(lib.WX_HALT_ASKED, is_asleep=self._is_asleep)
        wanted = self._watching.wanted(made)
        is_vague = instruction is None and bool(self._watching.triggers)
        cycles = self._least_cycles(instruction, len(made)) if instruction else 0
        return Halt(lib.WX_HALT_STEPPED, 0, pc, self._is_asleep, 0, wanted, is_vague, cycles)

    def _tell_of_held_interrupts(self) -> None:
        dialect = self._device.dialect
        if (
            self._code.chip.machine == "arm"
            and not (dialect.step_modes or dialect.is_emulator)
            and cortex_m.is_interrupt_pending(self._device)
        ):
            self._warn(
                f"{dialect.name} may hold interrupts off for as long as the device is stepped"
            )

    def _least_cycles(self, instruction: Instruction, accesses: int) -> int:
        """Of the one that has just run: a cycle for each fetch, each access and a jump."""
        fetches = instruction.size // 2 if self._code.chip.machine == "msp430" else 1
        return fetches + accesses + (self._device.pc != instruction.address + instruction.size)

    def run(self, seconds: float) -> Halt:
        device, watching = self._device, self._watching
        if (device.pc in self._breakpoints and not self._is_asleep) or self._is_at_bkpt():
            # It is at one of the guards, or about to crash.
            return _as_trigger(self.step(True, seconds))
        if not self._try_arming():
            return _as_trigger(self.step(False, seconds))
        looks_back = watching.covers and not self._can.stop_before
        if looks_back:
            self._hindsight.note_start(watching)
        dialect, start, began = device.dialect, device.pc, time.monotonic()
        margin = _EMULATORS_START_SECONDS if dialect.is_emulator else _START_SECONDS
        device.resume()
        stop = device.client.wait(seconds + margin)
        is_asked = stop is None
        stop = stop or device.client.interrupt()
        self._is_asleep = self._is_cpu_off()
        if ending := self._ending(stop, start, began):
            return ending
        is_at_breakpoint = device.pc in self._breakpoints or self._is_at_bkpt()
        halt = Halt(lib.WX_HALT_ASKED if is_asked else lib.WX_HALT_TRIGGER)
        is_watch = stop.watch is not None or (
            stop.signal == TRAP and not (is_asked or is_at_breakpoint)
        )
        if watching.triggers and self._can.stop_before and is_watch:
            return _as_trigger(self._step_over_access(seconds))
        if looks_back:
            found = self._hindsight.find(is_watch, stop.watch, self._breakpoints)
            halt.touches, halt.last_pc, halt.is_vague = found.touches, found.pc, found.is_vague
        if is_asked and not (is_watch or is_at_breakpoint or halt.touches):
            halt.seconds = seconds
        halt.is_asleep = self._is_asleep
        return halt

    def _try_arming(self) -> bool:
        try:
            if not self._is_refused:
                self._device.arm(self._triggers)
        except OutOfReachError as error:
            self._is_refused = True
            self._device.arm(())
            self._warn(f"{error.message}, so the device is stepped")
        return not self._is_refused

    def _step_over_access(self, seconds: float) -> Halt:
        """A breakpoint at the same instruction would have come first."""
        instruction = self.instruction()
        made = touches(self._isa, instruction, self._device.registers.get) if instruction else []
        if instruction and self._watching.hit_by(made):
            if self._device.dialect is QEMU and cortex_m.make_store(
                self._device, instruction, made[0]
            ):
                wanted, cycles = self._watching.wanted(made), self._least_cycles(instruction, 1)
                return Halt(
                    lib.WX_HALT_STEPPED, 0, instruction.address, touches=wanted, cycles=cycles
                )
            return self.step(True, seconds)
        self._device.remove(self._watching.triggers)
        halt = self.step(True, seconds)
        halt.is_vague = True
        return halt

    def _ending(self, stop: StopReply | None, start: int, began: float) -> Halt | None:
        """A crash or a reset, if there has been one."""
        device, signal = self._device, stop.signal if stop else None
        if device.dialect is OPENOCD and signal == NO_SIGNAL:  # Its registers are stale.
            raise DeviceLostError
        if device.dialect is DIPS and signal == INTERRUPTED:
            return self._boot(lib.WX_BOOT_POWER_ON, time.monotonic() - began)
        pc = device.pc
        region = self._code.chip.region_at(pc)
        if self._code.chip.machine == "arm":
            if device.dialect.scans and signal == FAULT:  # It has taken the fault back.
                return Halt(lib.WX_HALT_CRASH, lib.WX_CRASH_FAULT, pc)
            if (culprit := cortex_m.faulting_pc(device)) is not None:
                return Halt(lib.WX_HALT_CRASH, lib.WX_CRASH_FAULT, culprit)
        elif region is None or region.kind == "peripheral":
            return Halt(lib.WX_HALT_CRASH, lib.WX_CRASH_FETCH_OUTSIDE_MEMORY, pc)
        if stop and stop.is_error:
            if device.dialect.is_emulator:
                return Halt(lib.WX_HALT_CRASH, lib.WX_CRASH_ILLEGAL_INSTRUCTION, pc)
            raise TargetError("the GDB server failed while the device ran", "see its own output")
        is_reset = pc == self._entry != start and not self._has_call_returned()
        return self._boot(lib.WX_BOOT_UNKNOWN) if is_reset else None

    def _has_call_returned(self) -> bool:
        """A function that GDB calls returns to the first instruction, under a breakpoint."""
        if not (self.was_steered and self._breaks_at_entry):
            return False
        sp = self._device.registers.get(self._isa.sp)
        return self._code.chip.machine != "arm" or sp != self._isa.initial_sp(self._code.firmware)

    def _boot(self, cause: int, blind_seconds: float = 0) -> Halt:
        self.note_boot()
        self._device.arm(())  # It may have cleared comparators behind the server's back.
        return Halt(lib.WX_HALT_RESET, cause, blind_seconds=blind_seconds)

    def _is_at_bkpt(self) -> bool:
        """With no debugger it would be a HardFault. A server would go on after it."""
        device = self._device
        if device.dialect.is_emulator or self.is_code_changed or self._code.chip.machine != "arm":
            return False
        return (self._code.firmware.read(device.pc, 2) or bytes(2))[1] == _BKPT

    def _has_entered_interrupt(self, instruction: Instruction | None, sp: int) -> bool:
        """In the instruction's place."""
        pc = self._device.pc
        if pc not in self._handlers or self._device.registers.get(self._isa.sp) == sp:
            return False
        if self._code.chip.machine == "avr" or instruction is None:
            return False  # An AVR runs the instruction first.
        return instruction.target != pc and instruction.flow is not Flow.INDIRECT_CALL

    def _status(self) -> int:
        return self._device.registers.get(self._isa.status)

    def _set_status(self, value: int) -> None:
        self._device.registers.set(self._isa.status, value)

    def _is_cpu_off(self) -> bool:
        return self._code.chip.machine == "msp430" and bool(self._status() & _CPUOFF)

    def _hold_interrupts(self, instruction: Instruction | None) -> bool:
        """On an MSP430, whose servers do not. True if they must be let go again."""
        if self._code.chip.machine != "msp430" or not self._status() & _GIE or not instruction:
            return False
        if _USES_SR.intersection(instruction.text.lower().replace(",", " ").split()):
            return False
        self._set_status(self._status() & ~_GIE)
        return True
