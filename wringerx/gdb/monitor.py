"""GDB's `monitor` command: a few plain words, and otherwise Scheme."""

from wringerx.errors import WringerxError
from wringerx.gdb.device import Device
from wringerx.session.serial import dropped_warnings

_HELP = """\
monitor (EXPRESSION)  evaluate Scheme, or define a predicate; a firmware name alone is shown
monitor fail          fail the power, and halt at the start of the next boot
monitor reset         start again; the simulator reads the ELF and the scripts afresh
monitor status        say the boot, the cycle and the place
monitor serial        show what the firmware has sent on its serial ports
monitor help          say this"""
_STALE = "GDB still has the old registers: run `maintenance flush register-cache`"


def run_monitor(device: Device, text: str) -> bool:
    """False if it failed, which has then been said."""
    try:
        registers = device.debugger.registers
        _obey(device, text)
        if device.debugger.registers != registers:
            device.say(_STALE)
    except WringerxError as error:
        device.complain(error, "")
        return False
    return True


def _obey(device: Device, text: str) -> None:
    match text.split():
        case [] | ["help"]:
            device.say(_HELP)
        case ["status"]:
            device.say(device.where())
        case ["serial"]:
            _show_serial(device)
        case ["halt"]:  # IDEs send this, as they would to OpenOCD.
            pass
        case ["reset"] | ["reset", "halt" | "init"]:
            device.restart()
            device.say(device.where())
        case ["fail"]:
            device.report(device.debugger.power_fail())
            device.say(device.where())
        case _:
            evaluation = device.workspace.evaluate(text)
            for line in evaluation.lines:
                device.say(line)
            if evaluation.stop:
                device.report(evaluation.stop)


def _show_serial(device: Device) -> None:
    sent, dropped = device.debugger.node.simulator.serial_output()
    for port, data in sent.items():
        lines = data.decode(errors="backslashreplace").splitlines()
        device.say("\n".join(f"{port}: {line}" for line in lines))
    for warning in dropped_warnings(dropped):
        device.say(warning)
    if not sent:
        device.say("nothing has been sent")
