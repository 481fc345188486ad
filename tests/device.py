"""Drives the simulator through its `target` interface alone, as brute force for other tests."""

from pathlib import Path

from tests.families import FAMILIES
from wringerx.chips import chip_for, load_chip
from wringerx.firmware import Firmware
from wringerx.native import ffi, lib
from wringerx.sim import Simulator

NEVER = 2**64 - 1


def chip_of(firmware: Firmware):
    return load_chip("msp430fr5969") if firmware.machine == "msp430" else chip_for(firmware)


class Device:
    """The chip that the image is for: flashed, powered and before its first instruction."""

    def __init__(self, firmware: Firmware | Path, seed=1):
        self.firmware = Firmware.load(firmware) if isinstance(firmware, Path) else firmware
        self.family = FAMILIES[self.firmware.machine]
        self._simulator = Simulator(chip_of(self.firmware), seed)
        self._target = self._simulator.target
        self._places = {}
        self._run = ffi.new("wx_run *")
        self.stop = ffi.new("wx_stop *")
        for section in self.firmware.sections:
            if section.data is not None:
                self.write(section.load_address, section.data)
        self._target.power(self._target, True)

    def read(self, address, size):
        data = ffi.new("uint8_t[]", size)
        assert self._target.read(self._target, address, data, size)
        return ffi.buffer(data)[:]

    def write(self, address, data):
        assert self._target.write(self._target, address, data, len(data))

    def value(self, name):
        if name not in self._places:
            variable = self.firmware.lookup(name)
            self._places[name] = variable.address, variable.type.size
        return self.read(*self._places[name])

    def register(self, number):
        return self._target.get_register(self._target, number)

    @property
    def pc(self):
        return self.register(self.family.pc)

    def watch_everything(self):
        for span in self.family.memory:
            self.watch(span.start, len(span), lib.WX_ACCESS_READ | lib.WX_ACCESS_WRITE)

    def break_at(self, name):
        assert self._target.arm_breakpoint(self._target, self.firmware.lookup(name).address)

    def watch(self, address, size, kinds=lib.WX_ACCESS_WRITE):
        assert self._target.arm_watchpoint(self._target, address, size, kinds)

    def run(self, instructions=None, cycles=None):
        """Runs for at most so much longer, and gives the reason for which it stopped."""
        now, until = self.stop.clock, self._run.until
        until.instructions = NEVER if instructions is None else now.instructions + instructions
        until.cycles = NEVER if cycles is None else now.cycles + cycles
        until.nanoseconds = NEVER
        self._target.run(self._target, self._run, self.stop)
        return self.stop.reason

    def reboot(self):
        self._target.power(self._target, False)
        self._target.power(self._target, True)
