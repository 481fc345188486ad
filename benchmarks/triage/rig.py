"""One program on the simulator: its baseline, and its runs with a fault."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tests.cortex_m.build import FOLDER, build_cortex_m_image
from wringerx.errors import TargetError
from wringerx.firmware import Firmware
from wringerx.native import lib
from wringerx.probe.events import Fault
from wringerx.session.outcome import Outcome
from wringerx.session.run import Run
from wringerx.session.session import Session, read_scripts
from wringerx.triaging.baseline import learn
from wringerx.triaging.job import PATIENCE
from wringerx.triaging.log import Log
from wringerx.triaging.recording import Recorder

HERE = Path(__file__).resolve().parent
# The I/O functions. The thresholds were chosen on the first set alone.
TUNING = {"thermostat": ("adc_read", "valve_set"), "bridge": ("uart_get", "spi_write")}
EVALUATION = {
    "recorder": ("flash_status", "flash_erase", "flash_program"),
    "motor": ("current_sample", "pwm_write"),
    "radio": ("radio_write", "radio_send", "sensor_wait"),
    "panel": ("i2c_transfer", "keypad_poll"),
}
# With the cause and the unit that are right for each.
KINDS = {
    "transient fetch": ("hardware", "fetch"),
    "transient register": ("hardware", "execute"),
    "transient load": ("hardware", "memory"),
    "stuck fetch": ("hardware", "fetch"),
    "stuck register": ("hardware", "execute"),
    "stuck load": ("hardware", "memory"),
    "I/O timing": ("software", None),
    "race": ("software", None),
    "bad argument": ("software", None),
}
FIRST_UNSEEN_SEED = 1_000_000

_INPUTS = 12  # seeds for the faulty runs
_MOST_TRIES = 2000  # for each fault that takes effect
_TRACE = "(on step (output (cycles) (reg 'pc) (reg 'sp) (reg 'primask)))"


@dataclass(frozen=True)
class Trial:
    """A failing run's log, and those of two repetitions."""

    kind: str
    log: Log
    repeated: Log
    retimed: Log  # with the same data, but with interrupts and answers at other times


def build(name: str, folder: Path) -> Path:
    (source,) = (HERE / "programs").glob(f"*/{name}.c")
    layout, elf = folder / "small.ld", folder / f"{name}.elf"
    layout.write_text((FOLDER / "cortex_m.ld").read_text().replace("LENGTH = 64K", "LENGTH = 4K"))
    flags = ["-Wall", "-Wextra", "-Werror", f"-Wl,-T,{layout}"]
    build_cortex_m_image(source.parent, [source.name], flags, "cortex-m3", elf)
    return elf


class Rig:
    def __init__(self, name: str, folder: Path, healthy_runs: int) -> None:
        self.name, self._functions = name, (TUNING | EVALUATION)[name]
        self._elf = build(name, folder)
        self._random = random.Random(name)
        hooks = f"(import (wringerx triage)) (log-calls IRQ0_Handler {' '.join(self._functions)})"
        self.plain, self.logged, self._traced = map(self._session, ("", hooks, _TRACE))
        self._recorder = Recorder(self.logged)
        self.baseline = learn((name, self.log_of(seed)) for seed in range(healthy_runs))
        for session in (self.plain, self.logged):
            session.settings = replace(session.settings, max_cycles=PATIENCE * self.baseline.cycles)
        self._healthy, self._moments = cache(self.log_of), cache(self._trace)

    def _session(self, text: str) -> Session:
        firmware = Firmware.load(self._elf)
        counts = {name: len(firmware.lookup(name).parameters) for name in self._functions}
        self._with_arguments = [name for name, count in counts.items() if count]
        slips = [f"(on (call {f}) (pass-arguments {counts[f]}))" for f in self._with_arguments]
        world = (HERE / "world.scm").read_text()
        return Session(*read_scripts([], [world, *slips, text], elf=self._elf, until="done"))

    def run(self, session: Session, seed: int, faults: Sequence[Fault] = ()) -> Outcome:
        def prepare(run: Run) -> None:
            run.hangs = lib.WX_HANGS_IGNORED
            if session is self.logged:
                self._recorder.attach(run)
            for fault in faults:
                run.node.probe.schedule(fault)

        return session.run(seed=seed, prepare=prepare)

    def log_of(self, seed: int, faults: Sequence[Fault] = ()) -> Log:
        outcome = self.run(self.logged, seed, faults)
        # A crash can come before a transient fault in the code has passed, and must not freeze it.
        code = self.logged.code
        for fault in faults:
            if fault.kind == lib.WX_FAULT_FLIP and code.is_constant(fault.address):
                self.logged.nodes[0].probe.write(
                    fault.address, code.firmware.read(fault.address, 1)
                )
        return self._recorder.conclude(outcome)

    def trials(self, kind: str, count: int) -> Iterator[Trial]:
        retiming = (self._model("other-timing", 0),)
        for _ in range(count):
            seed, faults = self._effective(kind)
            log = self.log_of(seed, faults)
            if kind.startswith("transient"):
                yield Trial(kind, log, self._healthy(seed), self._healthy(seed, retiming))
            elif kind in ("I/O timing", "race"):
                yield Trial(kind, log, self.log_of(seed, faults), self._healthy(seed, retiming))
            else:
                lasting = [replace(fault, cycle=0) for fault in faults]
                again = (self.log_of(seed, [*more, *lasting]) for more in ((), retiming))
                yield Trial(kind, log, *again)

    def _effective(self, kind: str) -> tuple[int, list[Fault]]:
        """One after which the run crashes, hangs or has other outputs."""
        for _ in range(_MOST_TRIES):
            seed = FIRST_UNSEEN_SEED + self._random.randrange(_INPUTS)
            faults = self._draw(kind, seed)
            try:
                outcome = self.run(self.plain, seed, faults)
            except TargetError:  # It has run wild in peripherals that the simulator cannot hold.
                continue
            if outcome.stop != "finished" or outcome.outputs != self._moments(seed)[1]:
                return seed, faults
        raise RuntimeError(f"no fault of the kind `{kind}` takes effect on {self.name}")

    def _trace(self, seed: int) -> tuple[list[tuple[int, ...]], list[int]]:
        """The cycle, PC, SP and PRIMASK before each instruction; and the run's result."""
        *numbers, result = self.run(self._traced, seed).outputs
        return list(zip(*[iter(numbers)] * 4, strict=True)), [result]

    def _draw(self, kind: str, seed: int) -> list[Fault]:
        draw, code = self._random, self.plain.code
        moments = self._moments(seed)[0]
        cycle, pc, sp, _ = draw.choice([m for m in moments if m[3]] if kind == "race" else moments)
        is_stuck, bit = kind.startswith("stuck"), draw.randrange(8)

        def in_memory(address: int, value: int, at: int = cycle) -> Fault:
            how = lib.WX_FAULT_STICK if is_stuck else lib.WX_FAULT_FLIP
            return Fault(how, address, 1, 1 << bit, value & 1 << bit, 1, at, announced=True)

        if kind.endswith("fetch"):
            address = pc + draw.randrange(code.instruction(pc).size)
            fault = in_memory(address, ~code.firmware.read(address, 1)[0])
            return (
                [fault] if is_stuck else [fault, replace(fault, cycle=cycle + 1, announced=False)]
            )
        if kind.endswith("register"):
            how = lib.WX_FAULT_STICK_REGISTER if is_stuck else lib.WX_FAULT_FLIP_REGISTER
            number, mask = draw.choice(code.isa.general_registers()), 1 << draw.randrange(32)
            return [Fault(how, number, 0, mask, draw.choice((0, mask)), 1, cycle, announced=True)]
        if kind.endswith("load"):
            data = (s for s in code.firmware.sections if s.writable)
            spans = [
                *(range(s.address, s.address + s.size) for s in data),
                range(sp, code.stack_top()),
            ]
            return [in_memory(draw.choice([at for s in spans for at in s]), draw.randrange(256))]
        if kind == "I/O timing":
            return [self._model("late-answer", cycle, int(10 ** draw.uniform(2, 6)))]
        if kind == "race":
            return [self._model("race", cycle)]
        log = self._healthy(seed)
        calls = sum(log.hooks[call.hook].name in self._with_arguments for call in log.calls)
        return [self._model("bad-argument", 0, draw.randrange(calls), draw.randrange(7 * 12))]

    def _model(self, name: str, cycle: int, first: int = 0, second: int = 0) -> Fault:
        """The world's script comes first in each session, so its signals have the same numbers."""
        signal = self.plain.program.module.fault_models[name].signal
        return Fault(lib.WX_FAULT_MODEL, first, 1, second, signal, 1, cycle, announced=True)
