"""A simulated chip with all of the target interface at hand, and an assembler to program it."""

import functools
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from tests.toolchain import build_msp430
from wringerx.chips import load_chip
from wringerx.firmware import Firmware
from wringerx.native import ffi, lib
from wringerx.sim import Simulator

CHIP = load_chip("msp430fr5969")
CLASSIC = replace(CHIP, core="msp430")
RAM = range(0x1C00, 0x2400)
FRAM = range(0x4400, 0x14000)
VACANT = 0x3000
NEVER = 2**64 - 1

PC, SP, SR = range(3)
C, Z, N, GIE, CPUOFF, OSCOFF, SCG0, SCG1, V = (1 << bit for bit in range(9))

READ, WRITE = lib.WX_ACCESS_READ, lib.WX_ACCESS_WRITE
LIMIT, ACCESS, BREAKPOINT, RESET, IDLE, CRASH, UNSUPPORTED = (
    getattr(lib, f"WX_STOP_{name}")
    for name in ("LIMIT", "ACCESS", "BREAKPOINT", "RESET", "IDLE", "CRASH", "UNSUPPORTED")
)

_CONSTANTS = {
    **{name: register.address for name, register in CHIP.registers.items()},
    "GIE": GIE,
    "CPUOFF": CPUOFF,
    "WDTPW": 0x5A00,
    "WDTHOLD": 0x80,
    "WDTTMSEL": 0x10,
    "WDTCNTCL": 0x08,
    "ACLK": 0x20,
    "VLO": 0x40,
    "BY_64": 7,
    "BY_512": 6,
}
_PRELUDE = """
        .bss
        .balign 2
a:      .skip   2
b:      .skip   2
        .section .persistent, "aw"
kept:   .short  0
        .text
        .global main
main:
"""


@dataclass(frozen=True)
class Program:
    firmware: Firmware
    labels: dict[str, int]

    @staticmethod
    def load(path):
        with path.open("rb") as stream:
            symbols = ELFFile(stream).get_section_by_name(".symtab").iter_symbols()
            labels = {symbol.name: symbol["st_value"] for symbol in symbols}
        return Program(Firmware.load(path), labels)


@functools.cache
def assemble(source):
    """`source` is `main`, and runs into `end`, a jump to itself.

    It can use the chip's register names, the words `a` and `b` in RAM and `kept` in FRAM. A label
    `on_timer` becomes the handler of the watchdog's interrupt.
    """
    constants = [f".set {name}, {value}" for name, value in _CONSTANTS.items() if name in source]
    with tempfile.TemporaryDirectory() as folder:
        text = "\n".join([*constants, _PRELUDE, source, "end: jmp end", ""])
        # The preprocessor takes a process of its own.
        flags = () if re.search(r"(?m)^\s*#", source) else ("-xassembler",)
        return Program.load(build_msp430(Path(folder), {"app.S": text}, *flags))


class Clock(NamedTuple):
    instructions: int
    cycles: int
    nanoseconds: int


class Stop(NamedTuple):
    reason: int
    detail: int
    pc: int
    last_pc: int
    clock: Clock
    accesses: list[tuple[int, int, int]]  # kind, address, size


class Write(NamedTuple):
    cycle: int
    pc: int
    boot: int
    by_probe: bool


class Board:
    """Blank and without power. `board["name"]` is the address of a label or a register."""

    def __init__(self, seed=1, chip=CHIP, **options):
        self.simulator = Simulator(chip, seed, **options)
        self.target = self.simulator.target
        self.labels = {name: register.address for name, register in chip.registers.items()}

    @classmethod
    def booted(cls, source, **options):
        """About to run `source` straight from reset: no stack, and the watchdog running."""
        board = cls(**options)
        board.flash(assemble(source))
        board.set_word(CHIP.vectors["RESET"], board["main"])
        board.power(True)
        return board

    @classmethod
    def at_main(cls, source, **options):
        """About to run `source` after the start-up code, which holds the watchdog."""
        board = cls(**options)
        board.flash(assemble(source))
        board.power(True)
        board.run_to("main")
        return board

    def __getitem__(self, place):
        return self.labels[place] if isinstance(place, str) else place

    def call(self, operation, *arguments):
        return getattr(self.target, operation)(self.target, *arguments)

    def flash(self, program):
        self.labels |= program.labels
        for section in program.firmware.sections:
            if section.data is not None:
                assert self.write(section.load_address, section.data)
        if "on_timer" in program.labels:
            self.set_word(CHIP.vectors["WDT"], self["on_timer"])

    def read(self, place, size):
        data = ffi.new("uint8_t[]", size)
        return ffi.buffer(data)[:] if self.call("read", self[place], data, size) else None

    def write(self, place, data):
        return self.call("write", self[place], data, len(data))

    def word(self, place):
        return int.from_bytes(self.read(place, 2), "little")

    def set_word(self, place, value):
        assert self.write(place, value.to_bytes(2, "little"))

    def register(self, number):
        return self.call("get_register", number)

    def set_register(self, number, value):
        self.call("set_register", number, value)

    def registers(self):
        return [self.register(number) for number in range(16)]

    def power(self, on):
        self.call("power", on)

    def reboot(self):
        self.power(False)
        self.power(True)

    def break_at(self, place):
        return self.call("arm_breakpoint", self[place])

    def watch(self, place, size=2, kinds=WRITE):
        return self.call("arm_watchpoint", self[place], size, kinds)

    def disarm(self):
        self.call("disarm_all")

    def stick(self, place, mask, value):
        return self.call("stick", self[place], mask, value)

    def last_write(self, place, size=2):
        record = ffi.new("wx_write_record *")
        if not self.call("last_write", self[place], size, record):
            return None
        return Write(record.cycle, record.pc, record.boot, record.by_probe)

    def fingerprint(self):
        return self.call("fingerprint")

    @property
    def clock(self):
        return self.run_until(instructions=0, nanoseconds=0).clock

    def run_until(self, instructions=NEVER, cycles=NEVER, nanoseconds=NEVER, **flags):
        request = ffi.new("wx_run *", {"until": (instructions, cycles, nanoseconds), **flags})
        stop = ffi.new("wx_stop *")
        self.call("run", request, stop)
        clock = Clock(stop.clock.instructions, stop.clock.cycles, stop.clock.nanoseconds)
        accesses = [(a.kind, a.address, a.size) for a in stop.accesses[0 : stop.access_count]]
        return Stop(stop.reason, stop.detail, stop.pc, stop.last_pc, clock, accesses)

    def run(self, instructions=NEVER, cycles=10_000_000, nanoseconds=NEVER, **flags):
        """The limits count from now. Idling is reported unless `report_idle` is false."""
        limits = zip(self.clock, (instructions, cycles, nanoseconds), strict=True)
        until = (min(now + more, NEVER) for now, more in limits)
        return self.run_until(*until, **{"report_idle": True, **flags})

    def run_to(self, place):
        """Leaves nothing armed."""
        self.break_at(place)
        stop = self.run()
        self.disarm()
        assert (stop.reason, stop.pc) == (BREAKPOINT, self[place])
        return stop
