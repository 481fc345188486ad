"""Makes a log of what (wringerx triage) reports, and of how the run ends.

Only what a debugger could tell of a real chip goes in: no proved hang, and no injected fault.
"""

import hashlib
from collections import Counter
from typing import Literal

from wringerx.errors import InputError
from wringerx.lang.source import Source
from wringerx.lang.values import List, Symbol, Value, write
from wringerx.native import lib
from wringerx.probe.events import Report, Stopped
from wringerx.session.outcome import Outcome
from wringerx.session.run import Run
from wringerx.session.session import Session
from wringerx.triaging.chip_tests import examine_chip
from wringerx.triaging.log import (
    MAX_DEPTH,
    MAX_HOOKS,
    Call,
    ChipTests,
    Ending,
    Hook,
    Image,
    Log,
    Scalar,
)

_LIBRARY = "triage.scm"
_COUNTER_RANGE = 256  # of the DWT's profiling counters
_BFAR_IS_VALID = 1 << 15
_FRAM_ERRORS = 0xE
_MOST_SHARING = 3  # vectors, for a handler of the firmware's own
_TRAPS = ("udf", "bkpt", "svc", "sdiv", "udiv", "v")  # These can fault by themselves.


class Recorder:
    """`attach` it to each run of the session before that starts, and `conclude` after it."""

    def __init__(self, session: Session, may_write: bool = True, tests_nv: bool = True) -> None:
        self._session, self._may_write, self._tests_nv = session, may_write, tests_nv
        self._sources = _library_sources(session)
        self._names: dict[int, str] = {}
        self._hooks: dict[int, int] = {}  # numbers, by entry
        self._calls: list[Call] = []
        self._open: list[tuple[Call, tuple[Scalar, ...]]] = []  # with the counters at its start

    def attach(self, run: Run) -> None:
        self._run, self._counts_cycles = run, run.node.counts_cycles
        if run.node.is_simulated and self._session.settings.like_hardware:
            self._counts_cycles = "DWT_CYCCNT" in self._session.code.chip.registers
        self._hooks, self._calls, self._open = {}, [], []
        run.diverted_logs = dict.fromkeys(self._sources, self._hear)
        run.hangs = lib.WX_HANGS_IGNORED

    def _hear(self, report: Report) -> None:
        match self._run.values_of(report):
            case [Symbol("call"), int(entry), arguments, stack, counters]:
                self._enter(report, entry, _scalars(arguments), stack, _scalars(counters))
            case [Symbol("return"), int(entry), result, counters, faults, errors]:
                if call := self._leave(report, entry, _scalars(counters)):
                    call.result = _scalar(result)
                    call.fault_flags, call.memory_errors = _flags(faults), _flags(errors)
            case [Symbol("hook"), int(entry)]:
                if entry in self._hooks:
                    raise InputError(f"`{self._hook(entry).name}` is in `log-calls` twice")
                if len(self._hooks) == MAX_HOOKS:
                    raise InputError(f"`log-calls` takes at most {MAX_HOOKS} functions")
                self._hooks[entry] = len(self._hooks)

    def _enter(
        self,
        report: Report,
        entry: int,
        arguments: tuple[Scalar, ...],
        stack: Value,
        counters: tuple[Scalar, ...],
    ) -> None:
        if self._open and self._open[-1][0].boot != report.boot:
            self._open.clear()
        del self._open[MAX_DEPTH:]
        start = report.cycle if self._counts_cycles else None
        callers = tuple(one for one in _scalars(stack) if isinstance(one, int))
        call = Call(self._hooks[entry], len(self._open), report.boot, start, arguments, callers)
        self._calls.append(call)
        self._open.append((call, counters))

    def _leave(self, report: Report, entry: int, counters: tuple[Scalar, ...]) -> Call | None:
        """None for a call that began in another boot, or never did."""
        hook = self._hooks[entry]
        for index in reversed(range(len(self._open))):
            call, before = self._open[index]
            if call.hook == hook and call.boot == report.boot:
                break
        else:
            return None
        del self._open[index]  # Those above it may be another thread's.
        call.has_returned = True
        if call.start is not None:
            call.cycles = report.cycle - call.start
            if call.cycles < _COUNTER_RANGE and before and counters:  # or they may have wrapped
                stalls, folded = (
                    int((new or 0) - (old or 0)) % _COUNTER_RANGE
                    for old, new in zip(before, counters, strict=True)
                )
                call.stalls, call.instructions = stalls, max(call.cycles - stalls + folded, 0)
        return call

    def conclude(self, outcome: Outcome) -> Log:
        """The device must still stand where the run ended."""
        session, node = self._session, self._run.node
        stop, firmware, chip = node.probe.last_stop, node.firmware, session.code.chip
        if stop is None or node.is_lost:
            ending, tests = Ending("cut"), ChipTests()
        else:
            ending = self._ending(outcome, stop)
            missing = session.connection.missing_registers if session.connection else ()
            tests = examine_chip(node, missing, self._may_write, self._tests_nv)
        addresses = {address for call in self._calls for address in call.stack}
        return Log(
            Image(firmware.path.name, firmware.sha256),
            chip.name,
            outcome.target.name if outcome.target else "sim",
            tuple((r.start, r.size) for r in chip.regions if r.kind != "peripheral"),
            tuple(map(self._hook, self._hooks)),
            self._places(addresses, ending.pc),
            ending,
            tests,
            tuple(outcome.warnings) if outcome.has_blind_spot and outcome.target else (),
            self._calls,
            self._unlogged_handlers(),
        )

    def _unlogged_handlers(self) -> tuple[str, ...]:
        """One that serves many vectors is the default, for those that never come."""
        vectors = self._session.code.handlers()
        uses = Counter(vectors.values())
        return tuple(
            name
            for name, entry in vectors.items()
            if name != "RESET" and entry not in self._hooks and uses[entry] <= _MOST_SHARING
        )

    def _hook(self, entry: int) -> Hook:
        code = self._session.code
        function = code.firmware.function_at(entry)
        assert function
        parameters = tuple(parameter.name for parameter in function.parameters or ())
        return Hook(function.name, parameters, entry in code.handlers().values())

    def _places(self, addresses: set[int], pc: int | None) -> dict[int, str]:
        """A return address goes by the call before it."""
        handlers = {n for entry, n in self._hooks.items() if self._hook(entry).is_handler}
        exact = {pc, *(c.stack[0] for c in self._calls if c.stack and c.hook in handlers)}
        places = {}
        for address in sorted(addresses | {one for one in exact if one is not None}):
            site = address if address in exact else max(address - 1, 0)
            if site not in self._names:
                where = self._session.code.firmware.locate(site)
                line = f" at {where.file}:{where.line}" if where.file and where.line else ""
                self._names[site] = f"{where.function}{line}" if where.function else ""
            if self._names[site]:
                places[address] = self._names[site]
        return places

    def _ending(self, outcome: Outcome, stop: Stopped) -> Ending:
        has_crashed = stop.reason in (lib.WX_STOPPED_CRASH, lib.WX_STOPPED_UNSUPPORTED)
        pc = stop.last_pc if has_crashed and outcome.target else stop.pc
        chip, errors = self._session.code.chip, self._register("GCCTL1")
        checks = tuple(
            one.name for one in outcome.failures if one.span or one.name == "wrong-result"
        )
        ending = Ending(
            "stopped",
            checks,
            pc,
            stop.cycles if self._counts_cycles else None,
            fault_flags=self._register("SCB_CFSR"),
            memory_errors=errors and errors & _FRAM_ERRORS,
            outputs=_digest(outcome),
        )
        if (ending.fault_flags or 0) & _BFAR_IS_VALID:
            ending.fault_address = self._register("SCB_BFAR")
        if has_crashed and (chip.machine == "arm" or chip.region_at(pc) is None):
            ending.kind, ending.instruction = "crash", self._instruction_at(pc)
        elif has_crashed:  # A real chip with no fault exception would just be lost.
            ending.kind, ending.pc, ending.cycle = "hang", None, None
        elif checks:
            ending.kind = "check"
        elif stop.reason == lib.WX_STOPPED_FINISH:
            ending.kind = "finished"
        elif stop.reason == lib.WX_STOPPED_HALT and not self._run.is_out_of_time(stop):
            ending.kind = "cut"
        elif stop.reason != lib.WX_STOPPED_SUPPLY and self._session.settings.until:
            ending.kind = "hang"
        return ending

    def _register(self, name: str) -> int | None:
        register = self._session.code.chip.registers.get(name)
        data = register and self._run.node.probe.read(register.address, register.size)
        return int.from_bytes(data, "little") if data else None

    def _instruction_at(self, pc: int) -> Literal["access", "plain", "trap"] | None:
        code = self._session.code
        function, region = code.firmware.function_at(pc), code.chip.region_at(pc)
        if not function or function.address is None or not region or region.kind != "flash":
            return None
        routine = code.routine(function.address)
        instruction = routine.instructions.get(pc)
        if instruction is None or pc in routine.swept:
            return None
        if instruction.text.startswith(_TRAPS):
            return "trap"
        return "access" if instruction.accesses else "plain"


def _library_sources(session: Session) -> set[Source]:
    sources = {node.span.source for node in session.program.uses_of("%report")}
    found = {s for s in sources if s.bundled and s.path and s.path.name == _LIBRARY}
    if not found:
        raise InputError(
            "the scripts log no calls",
            "add (import (wringerx triage)) and (log-calls FUNCTION ...), with the I/O functions",
        )
    return found


def _digest(outcome: Outcome) -> str:
    text = repr((list(map(write, outcome.outputs)), sorted(outcome.serial.items())))
    return hashlib.sha256(text.encode()).hexdigest()


def _scalar(value: Value) -> Scalar:
    if isinstance(value, bool):
        return int(value)
    return value if isinstance(value, int | float) else None


def _scalars(values: Value) -> tuple[Scalar, ...]:
    return tuple(map(_scalar, values.items)) if isinstance(values, List) else ()


def _flags(value: Value) -> int | None:
    return value if isinstance(value, int) else None
