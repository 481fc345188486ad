"""One device with its probe."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wringerx.analysis import Code
from wringerx.errors import InputError
from wringerx.firmware import Frame
from wringerx.hardware.connection import Connection
from wringerx.isa import CALLS, Flow
from wringerx.native import lib
from wringerx.native.ownership import owned
from wringerx.probe import InProcess, Probe
from wringerx.session.outcome import Moment
from wringerx.session.settings import Settings
from wringerx.sim import Simulator
from wringerx.sim.simulator import Mould
from wringerx.sim.wiring import Patience
from wringerx.supply.numbers import LARGEST_COUNT


class Node:
    """It starts with nothing loaded. A simulated one has no power yet, and is flashed only if its
    `mould` is."""

    def __init__(
        self,
        code: Code,
        settings: Settings,
        owns_failures: bool = False,
        connection: Connection | None = None,
        mould: Mould | None = None,
    ) -> None:
        self.code, self.firmware = code, code.firmware
        self.is_simulated = connection is None
        self.is_lost = False  # so nothing more can be asked of the probe
        if connection:
            self.probe = connection.attach()
        else:
            self._simulator = Simulator(
                code.chip, settings.seed, like_hardware=settings.like_hardware, mould=mould
            )
            if supply := settings.supply:
                is_limited = supply.ends or settings.max_cycles < LARGEST_COUNT
                self._simulator.attach(supply, None if is_limited else Patience())
            self._link = InProcess(self._simulator.target, settings.arena)
            self.probe = Probe(self._link)
        self.probe.configure(settings.seed, settings.handler_steps, owns_failures=owns_failures)

    @property
    def simulator(self) -> Simulator:
        self._require_simulator()
        return self._simulator

    @property
    def native(self) -> Any:
        """For the searches and observers that are written in C."""
        self._require_simulator()
        return self._link.node

    def _require_simulator(self) -> None:
        if not self.is_simulated:
            raise InputError("only the simulator can do that", "leave out --target")

    def flash(self) -> None:
        for section in self.firmware.sections:
            if section.data is not None:
                self.probe.write(section.load_address, section.data)

    @property
    def counts_cycles(self) -> bool:
        """If not, its counts are only lower bounds."""
        return self.probe.capabilities.cycle_counter

    @property
    def faded_cycles(self) -> int:
        """Those from when a held supply's harvest stops, to the brown-out."""
        return int(lib.wx_node_faded_cycles(self.native)) if self.is_simulated else 0

    def frame_at(self, pc: int) -> Frame:
        where = self.firmware.locate(pc)
        return Frame(pc, where.function, where.file, where.line)

    def backtrace(self, pc: int) -> list[Frame]:
        """From the instruction at `pc`, which is the next to run or has just run."""
        isa, firmware = self.code.isa, self.firmware
        if self.is_lost:
            return firmware.calls_at(pc)
        registers = self.probe.registers()
        now, instruction = registers[isa.pc], self.code.instruction(pc)
        flow = instruction.flow if instruction else Flow.NEXT
        is_interrupted = now in self.code.handlers().values()
        if pc != now and not is_interrupted and flow in (*CALLS, Flow.INDIRECT_JUMP, Flow.JUMP):
            # These are easily undone, and may have led to where no caller can be found.
            registers[isa.sp] += firmware.return_address_size * (
                flow in CALLS and isa.link_register is None
            )
            registers[isa.pc] = now = pc
        frames = firmware.backtrace(now, registers, self.probe.read)
        # Start-up code may have no symbol, as avr-libc's has none where it calls `main`.
        if [frame.function for frame in frames[-2:]] == ["main", None]:
            frames.pop()
        if pc == now or is_interrupted:
            return frames
        callers = frames[len(firmware.calls_at(now)) :]
        if flow is Flow.RETURN:
            call = firmware.calls_at(now - 1) if firmware.function_at(now - 1) else []
            callers = [*(replace(frame, pc=now) for frame in call), *callers]
        elif firmware.function_at(pc) != firmware.function_at(now):
            callers = []
        return [*firmware.calls_at(pc), *callers]

    def last_write(self, address: int, size: int) -> Moment | None:
        write = self.probe.last_write(address, size) if self.is_simulated else None
        if write is None:
            return None
        if write.by_probe:
            return Moment("injected" if write.boot else "flashed", write.boot, write.cycle, None)
        return Moment("written", write.boot, write.cycle, self.frame_at(write.pc))

    def own(self, pointer: Any, free: Callable[[Any], None]) -> Any:
        """Takes an observer from C, and keeps this node alive until that has been freed."""
        return owned(pointer, free, needs=self.native)
