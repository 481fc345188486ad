"""Steps the simulator and keeps the true call stack, from the instructions alone."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from tests.device import Device
from tests.effort import EFFORT
from wringerx.errors import InputError
from wringerx.firmware import Computed, Firmware, InRegister, Local

_MAX_STEPS = 100_000


class Moment(NamedTuple):
    """Before the instruction at `pc`. `called` and `left` are functions' entries."""

    pc: int
    # Where each unfinished call or interrupt will resume, innermost first.
    resumes: list[int]
    called: int | None
    left: int | None


class Novelty:
    """At the least effort a moment counts only if its instruction has not yet run at this depth,
    or if it is the first in a call or an interrupt from a new place. Otherwise all count."""

    def __init__(self) -> None:
        self._seen = set()

    def __call__(self, pc: int, resumes: list[int]) -> bool:
        marks = {(pc, len(resumes)), ("from", *resumes[:1])}
        is_new = not marks <= self._seen
        self._seen |= marks
        return is_new or EFFORT > 1


def moments(device: Device, until: str = "done") -> Iterator[Moment]:
    """A call or an interrupt is over when PC and SP are back to where they were."""
    family, firmware = device.family, device.firmware
    end, stack = firmware.lookup(until).address, []
    is_in_switch_helper = cache(partial(_is_switch_helper, firmware))
    called = left = None
    for _ in range(_MAX_STEPS):
        pc, sp = device.pc, device.register(family.sp)
        if not is_in_switch_helper(pc):
            yield Moment(pc, [resume for resume, _, _ in reversed(stack)], called, left)
        if pc == end:
            return
        code, count = int.from_bytes(device.read(pc, 4), "little"), device.stop.clock.instructions
        device.run(cycles=1)
        called = left = None
        if device.stop.clock.instructions == count:  # it entered an interrupt instead
            stack.append((pc, sp, device.pc))
        elif stack and stack[-1][:2] == (device.pc, device.register(family.sp)):
            *_, left = stack.pop()
        elif family.is_call(code) and _enters(firmware, device.pc):
            called = device.pc
            stack.append((family.resume(device), sp, called))
    raise AssertionError(f"`{until}` is not reached")


def _is_switch_helper(firmware: Firmware, pc: int) -> bool:
    function = firmware.function_at(pc)
    return function is not None and function.name.startswith("__gnu_thumb1_case")


def _enters(firmware: Firmware, pc: int) -> bool:
    """On Thumb a call may be skipped, or serve as a far jump or as a `switch`."""
    if firmware.machine != "arm":
        return True
    return firmware.function_at(pc).address == pc and not _is_switch_helper(firmware, pc)


def in_turn(variables: list, pc: int) -> list:
    """Those to ask for here: all, or at the least effort a third, which moves on with the PC."""
    return variables[pc // 2 % 3 :: 3] if EFFORT == 1 else variables


def answer(find, *arguments) -> Local | None:
    """Where the firmware says that a value is, unless it refuses to say."""
    try:
        return find(*arguments)
    except InputError:
        return None


def read_local(device: Device, local: Local) -> bytes:
    data = b""
    for piece in local.location:
        source = piece.source
        if isinstance(source, InRegister):
            number = device.register(source.number)
        else:
            base = 0 if source.register is None else device.register(source.register)
            number = base + source.offset
        if isinstance(source, InRegister | Computed):
            data += (number % 256**piece.size).to_bytes(piece.size, "little")
        else:
            data += device.read(number % 256**device.firmware.pointer_size, piece.size)
    return data


def backtrace(device: Device) -> list:
    ram = device.family.ram

    def read(address, size):
        return device.read(address, size) if address in ram and address + size <= ram.stop else None

    registers = [device.register(number) for number in range(device.family.register_count)]
    return device.firmware.backtrace(device.pc, registers, read)
