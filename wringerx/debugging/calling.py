"""Calls a function of the firmware on a halted device."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wringerx import firmware as fw
from wringerx.debugging.debugger import Debugger
from wringerx.debugging.stops import Stop
from wringerx.debugging.workspace import Workspace
from wringerx.errors import InputError, WringerxError
from wringerx.lang.source import ScriptError, wrong_count
from wringerx.lang.values import Value, write

_ROOM_PER_ARGUMENT = 8  # bytes, for those that go on the stack
_STACK_ALIGNMENT = 8
_THUMB_STATE = 1 << 24


class Unreturned(NamedTuple):
    """What stopped a call, and what has become of the device."""

    stop: Stop
    message: str


class _Before(NamedTuple):
    boots: int
    registers: Mapping[int, int]
    is_announced: bool


def call_function(
    debugger: Debugger, workspace: Workspace, function: fw.Function, arguments: Sequence[Value]
) -> str | Unreturned | None:
    """Gives the result as text, with the registers put back and the stores kept.

    If the function does not return, a simulated device is as it was before the call."""
    if function.address is None:
        raise InputError(
            f"`{function.name}` has no address: it is inlined wherever it is called",
            "declare it `__attribute__((noinline))`",
        )
    count = len(arguments if function.parameters is None else function.parameters)
    if message := wrong_count(function.name, count, count, len(arguments)):
        raise InputError(message)
    if isinstance(function.return_type, fw.StructType):
        raise InputError(f"`{function.name}` returns a struct, so it cannot be called from here")
    landing = _landing(debugger)
    before = _Before(debugger.position.boots, debugger.registers, debugger.is_announced)
    mark = None if debugger.is_real else debugger.timeline.mark()
    points = debugger.breakpoints, debugger.watchpoints

    def undo() -> str:
        if mark:
            debugger.timeline.go_to(mark)
            return "the call has been undone"
        if debugger.position.boots != before.boots or (
            _exception(debugger, debugger.registers) != _exception(debugger, before.registers)
        ):
            return "the device stays where that left it"
        _put_back(debugger, before)
        return "the registers have been put back, but its stores stay"

    try:
        with debugger.discreetly():
            _enter(debugger, function.address, landing, count)
            _pass(workspace, function, arguments)
        debugger.set_announced(False)
        debugger.breakpoints, debugger.watchpoints = {landing}, set()
        stop = debugger.resume(debugger.session.settings.max_cycles)
        has_rebooted = stop.position.boots != before.boots
        if stop.reason != "breakpoint" or has_rebooted:
            cause = "the device booted again" if has_rebooted else stop.message or stop.reason
            return Unreturned(stop, f"`{function.name}` did not return ({cause}), so {undo()}")
        result = _result(debugger, function)
    except WringerxError as error:
        if not debugger.is_fatal(error):
            undo()
        raise
    finally:
        debugger.breakpoints, debugger.watchpoints = points
    _put_back(debugger, before)
    return result


def _reset_handler(debugger: Debugger) -> int:
    return debugger.node.code.handlers().get("RESET", debugger.node.firmware.entry)


def _landing(debugger: Debugger) -> int:
    """No trigger is likely to be there, and the device stops before it would start up again."""
    start = _reset_handler(debugger)
    first = debugger.node.code.instruction(start)
    # A real target may take a visit to the very first instruction for a reset.
    return start + first.size if debugger.is_real and first else start


def _exception(debugger: Debugger, registers: Mapping[int, int]) -> int:
    """The one that a Cortex-M is in. No write to a register takes it out of that."""
    isa = debugger.node.code.isa
    status = isa.register_number("sr")
    return 0 if isa.link_register is None or status is None else registers[status] & 0x1FF


def _put_back(debugger: Debugger, before: _Before) -> None:
    aliases, now = debugger.node.code.isa.aliases, debugger.registers
    with debugger.discreetly():
        # An alias still differs only if the target lacks the register that it stands for.
        for number, value in sorted(before.registers.items(), key=lambda item: item[0] in aliases):
            if now[number] != value:
                debugger.set_register(number, value)
                now = debugger.registers  # One register may choose another's bank.
    debugger.set_announced(before.is_announced)


def _enter(debugger: Debugger, entry: int, landing: int, arguments: int) -> None:
    node, isa = debugger.node, debugger.node.code.isa
    sp = node.probe.registers()[isa.sp]
    region = node.code.chip.region_at(isa.data_base + sp - 1)
    if (
        debugger.position.pc == _reset_handler(debugger)
        or not region
        or region.kind not in ("ram", "nv")
    ):
        raise InputError("the firmware has not set up its stack yet", "run to `main` first")
    sp = (sp - _ROOM_PER_ARGUMENT * arguments) & -_STACK_ALIGNMENT
    if isa.link_register is None:
        size = node.firmware.return_address_size
        sp -= size
        data = isa.code_pointer(landing).to_bytes(
            size, "big" if isa.pushes_big_endian else "little"
        )
        if not debugger.write(isa.data_base + isa.stack_bias + sp, data):
            raise InputError("the stack has no room for a call")
    else:
        debugger.set_register(isa.link_register, isa.code_pointer(landing))
    # Out of sleep and of any IT block, and with no interrupts where the same register says so.
    status = isa.register_number("sr")
    assert status is not None
    exception = _exception(debugger, debugger.registers)
    debugger.set_register(status, 0 if isa.link_register is None else _THUMB_STATE | exception)
    debugger.set_register(isa.sp, sp)
    debugger.set_register(isa.pc, entry)


def _pass(workspace: Workspace, function: fw.Function, arguments: Sequence[Value]) -> None:
    for index, argument in enumerate(arguments):
        try:
            workspace.evaluate(f"(poke! (arg {index}) {write(argument)})")
        except ScriptError as error:
            raise InputError(f"argument {index} of `{function.name}`: {error.reason}") from None


def _result(debugger: Debugger, function: fw.Function) -> str | None:
    if function.return_type and not function.return_type.size:
        return None
    node = debugger.node
    local, registers = node.firmware.return_value(function), node.probe.registers()
    data = b""
    for piece in local.location:
        if not isinstance(piece.source, fw.InRegister):
            raise InputError(f"`{function.name}` does not return its result in registers")
        data += registers[piece.source.number].to_bytes(8, "little")[: piece.size]
    return fw.describe_value(node.firmware, local.type, data).text
