"""Resets a device through its debug server, and halts it before its first instruction."""

import time

from wringerx.analysis import Code
from wringerx.errors import TargetError
from wringerx.remote import dialects
from wringerx.remote.client import PATIENCE
from wringerx.remote.device import HARDWARE, Device, Trigger

_BOOT_ROM_SECONDS = 5
_BETWEEN_LOOKS = 0.001


def first_instruction(code: Code) -> int:
    return 0 if code.chip.machine == "avr" else code.handlers().get("RESET", code.firmware.entry)


def is_only_restarted(device: Device) -> bool:
    """As published, DIPS says that it has reset an MSP430, and does nothing."""
    return device.dialect is dialects.DIPS and device.code.chip.machine == "msp430"


def reset(device: Device) -> None:
    """Its lasting memory stays as it is, and nothing stays armed."""
    code, client, entry = device.code, device.client, first_instruction(device.code)
    device.arm(())
    if device.dialect is dialects.QEMU:
        _reset_qemu(device, entry)
    elif device.dialect is dialects.SIMAVR:
        _reset_simavr(device, entry)
    elif is_only_restarted(device):
        device.registers.set(code.isa.status, 0)
        device.registers.set(code.isa.pc, entry)
    elif device.dialect.reset == "vRun":
        client.resume(b"vRun;")
        device.stop_within(PATIENCE)
    elif client.monitor(device.dialect.reset) is None:
        raise TargetError(f"the GDB server refuses `monitor {device.dialect.reset}`")
    device.forget()
    if device.pc != entry and not device.dialect.is_emulator:  # It may be in a boot ROM.
        device.arm([Trigger(HARDWARE, entry, 2)])
        device.resume()
        device.stop_within(_BOOT_ROM_SECONDS)
        device.arm(())
    if device.pc != entry:
        raise TargetError(
            f"after a reset the device is at {device.pc:#x}, and not at {entry:#x}, where "
            f"{code.firmware.path.name} starts",
            "is the firmware linked for this board?",
        )


def _reset_qemu(device: Device, entry: int) -> None:
    """QEMU resets a little later than it says, and loads the image of `-kernel` again."""
    code, memory = device.code, device.memory
    spans = [
        (section.load_address, section.size)
        for section in code.firmware.sections
        if (region := code.chip.region_at(section.load_address)) and region.is_lasting
        if section.data or section.address == section.load_address
    ]
    lasting = [(address, memory.read(address, size)) for address, size in spans]
    device.registers.set(code.isa.pc, entry + 2)
    device.client.monitor(device.dialect.reset)
    deadline = time.monotonic() + PATIENCE
    while device.pc == entry + 2 and time.monotonic() < deadline:
        time.sleep(_BETWEEN_LOOKS)
        device.forget()
    device.forget()
    for address, data in lasting:
        if data and memory.read(address, len(data)) != data:
            memory.write(address, data)
    # It has taken these two from that image too, which may not be the one that was flashed.
    if (sp := code.isa.initial_sp(code.firmware)) and device.pc != entry + 2:
        device.registers.set(code.isa.sp, sp)
        device.registers.set(code.isa.pc, entry)


def _reset_simavr(device: Device, entry: int) -> None:
    """Version 1.6 runs on after `r`, and looks at breakpoints only from the second instruction."""
    first = device.code.instruction(entry)
    second = entry if first is None else first.target or entry + first.size
    device.arm([Trigger(HARDWARE, second, 2)])
    device.registers.set(device.code.isa.pc, entry + 2)
    device.client.resume(b"r")
    device.stop_within(0.2)
    device.arm(())
    device.forget()
    if device.pc == second:
        device.registers.set(device.code.isa.pc, entry)
