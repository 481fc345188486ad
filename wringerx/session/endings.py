"""What it means that the device crashed, is stuck, or ran out of time."""

from wringerx.errors import TargetError
from wringerx.isa import LONGEST_INSTRUCTION, Flow
from wringerx.native import lib
from wringerx.probe.events import Stopped, decoding
from wringerx.records import dataclass
from wringerx.session.node import Node
from wringerx.session.waiting import find_wait, remedy, waits_for_voltage

_CRASHES = {
    lib.WX_CRASH_ILLEGAL_INSTRUCTION: "what is at {pc} is not an instruction",
    lib.WX_CRASH_FETCH_OUTSIDE_MEMORY: "it went to {pc}, where there is no memory",
    lib.WX_CRASH_FETCH_UNWRITTEN: "it went to {pc}, where nothing has been written",
    lib.WX_CRASH_BUS_ERROR: "HardFault: it accessed {address}, where it has no memory to use",
    lib.WX_CRASH_UNALIGNED: "HardFault: its access to {address} is not aligned",
    lib.WX_CRASH_DIVISION_BY_ZERO: "HardFault: it divided by zero",
    lib.WX_CRASH_NOT_THUMB: "HardFault: it went to {pc} by a pointer without the Thumb bit",
    lib.WX_CRASH_NO_COPROCESSOR: "HardFault: it used an FPU or coprocessor that is off or absent",
    lib.WX_CRASH_BREAKPOINT: "HardFault: it ran a `bkpt` instruction",
    lib.WX_CRASH_SUPERVISOR_CALL: "HardFault: it ran `svc` where SVCall cannot preempt it",
    lib.WX_CRASH_EXCEPTION_STACK: "HardFault: an exception's frame at {address} is outside memory",
    lib.WX_CRASH_EXCEPTION_RETURN: "HardFault: it left an exception with a bad EXC_RETURN or frame",
    lib.WX_CRASH_VECTOR_TABLE: "HardFault: an exception's vector at {address} is outside memory",
    lib.WX_CRASH_FAULT: "it has entered its fault handler",
}
NEAR_NULL = 0x400
BY_NULL = "a null pointer may have led there"


@dataclass(frozen=True)
class Fatality:
    """A built-in violation that ends the run."""

    name: str
    pc: int
    explanation: str


def describe_code(node: Node, pc: int) -> str:
    frame = node.frame_at(pc)
    line = f" ({frame.file}:{frame.line})" if frame.file and frame.line else ""
    return f"{pc:#x} in `{frame.function}`{line}" if frame.function else f"{pc:#x}"


def crash(node: Node, stop: Stopped) -> Fatality:
    """Raises TargetError if it is the simulator that falls short, and not the firmware."""
    sections = [section for section in node.firmware.sections if section.executable]
    is_in_code = any(0 <= stop.pc - section.address < section.size for section in sections)
    pc = stop.pc if is_in_code else stop.last_pc
    is_crash = stop.reason == lib.WX_STOPPED_CRASH
    if not node.is_simulated:
        with decoding():
            cause = _CRASHES[stop.detail].format(pc=f"{stop.last_pc:#06x}", address="an address")
        return Fatality("crash", stop.last_pc, cause)
    if not is_crash and stop.detail == lib.WX_SIM_OUT_OF_PAGES:
        raise TargetError(
            f"at {describe_code(node, stop.pc)} the firmware has touched more than the "
            f"{lib.WX_SIM_MAX_PAGES} pages of peripheral registers that the simulator can hold",
            f"if there is memory at {node.simulator.fault_address():#x}, add it with --nv",
        )
    is_as_built = is_in_code and all(
        node.probe.read(section.address, section.size) == section.data
        for section in sections
        if stop.faults and section.data is not None and section.address == section.load_address
    )
    if is_as_built and not is_crash:
        name = _unsupported_name(node, stop.pc)
        what = f"`{name}` ({stop.detail:#06x})" if name else f"{stop.detail:#06x}"
        raise _unsupported(node, stop.pc, what)
    if is_as_built and _is_for_another_core(node, stop):
        raise _unsupported(node, stop.pc, f"`{_unsupported_name(node, stop.pc)}`")
    if is_crash:
        return Fatality("crash", pc, _cause(node, stop, is_in_code))
    return Fatality(
        "crash", pc, f"it went to {stop.pc:#06x}, which holds no instruction of the firmware's"
    )


def _cause(node: Node, stop: Stopped, is_in_code: bool) -> str:
    """With no fault injected, the memory may be the chip's, and only missing from the ELF."""
    address = node.simulator.fault_address()
    cause = _CRASHES[stop.detail].format(pc=f"{stop.pc:#06x}", address=f"{address:#x}")
    last = node.code.instruction(stop.last_pc)
    if stop.detail == lib.WX_CRASH_BUS_ERROR:
        if address < NEAR_NULL:
            cause += f"; {BY_NULL}"
        elif not stop.faults:
            cause += "; if the chip has memory there, add it with --nv START:SIZE"
    elif last and not is_in_code:
        is_vacant = stop.detail == lib.WX_CRASH_FETCH_OUTSIDE_MEMORY and stop.pc >= NEAR_NULL
        is_by_pointer = last.flow is Flow.INDIRECT_CALL and is_vacant and not stop.faults
        if last.target == stop.pc or is_by_pointer:
            cause += f"; if that is a ROM, stand in for it with (stub {stop.pc:#x} 0)"
    return cause


def _unsupported_name(node: Node, pc: int) -> str | None:
    data = node.probe.read(pc, LONGEST_INSTRUCTION) or node.probe.read(pc, 2) or b""
    return node.code.isa.unsupported_name(data)


def _unsupported(node: Node, pc: int, what: str) -> TargetError:
    return TargetError(
        f"the simulator of {node.code.chip.name} cannot run the instruction {what} at "
        f"{describe_code(node, pc)}",
        "choose another --chip, or stand in for its function with (stub FUNCTION VALUE)",
    )


def _is_for_another_core(node: Node, stop: Stopped) -> bool:
    """As against bytes that only look like an instruction, where a wild jump has led."""
    lacks = [lib.WX_CRASH_ILLEGAL_INSTRUCTION]
    if node.code.isa.register_number("fpscr") is None:
        lacks.append(lib.WX_CRASH_NO_COPROCESSOR)
    function = node.firmware.function_at(stop.pc)
    if stop.detail not in lacks or function is None or function.address is None:
        return False
    successors = node.code.routine(function.address).successors.values()
    is_meant = stop.pc == function.address or any(stop.pc in after for after in successors)
    is_code = not node.firmware.is_data_among_code(stop.pc)
    return is_meant and is_code and _unsupported_name(node, stop.pc) is not None


def hang(stop: Stopped, until: object) -> Fatality:
    if stop.reason == lib.WX_STOPPED_IDLE:
        return Fatality(
            "hang",
            stop.last_pc,
            f"it will never reach `{until}`: it sleeps or spins with nothing to end that",
        )
    return Fatality(
        "hang",
        stop.pc,
        f"it will never reach `{until}`: its whole state repeats every {stop.detail:,} cycles",
    )


def awaited(node: Node, stop: Stopped) -> str | None:
    """What the firmware waits for, if that is not simulated, and how a script can give it."""
    if waits_for_voltage(node, stop):
        return (
            f"the firmware waits at {describe_code(node, stop.pc)} for a higher voltage, and a "
            "supply that is held never rises; set its `on` above the voltage that it waits for"
        )
    wait = find_wait(node, stop) if node.is_simulated else None
    if wait is None:
        return None
    name = node.code.chip.register_name(wait.address) or hex(wait.address)
    where, fix = describe_code(node, wait.pc), remedy(node, wait)
    # A register's accessor says little.
    for holder in node.firmware.calls_at(wait.pc)[1:][-1:]:
        where += f", inlined in `{holder.function}` ({holder.file}:{holder.line})"
    is_proved = stop.reason in (lib.WX_STOPPED_IDLE, lib.WX_STOPPED_REPEATING)
    if not wait.is_polled:
        return (
            f"the firmware {'waits' if is_proved else 'may be waiting'} at {where} for an "
            f"interrupt that {name} enables, and nothing that is modelled raises it; add {fix}"
        )
    if stop.reason == lib.WX_STOPPED_IDLE:
        verb = f"stopped at {describe_code(node, stop.last_pc)} just after it read"
    else:
        verb = "polls" if is_proved else "may be polling"
    return (
        f"the firmware {verb} {name} at {where}, and nothing that is modelled changes it; add {fix}"
    )
