"""Firmware that waits for something which is not simulated, and the line that would give it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from wringerx.chips import Peripheral
from wringerx.chips.models import peripheral_model
from wringerx.native import lib
from wringerx.probe.events import Stopped
from wringerx.session.holding import hold_of
from wringerx.session.node import Node
from wringerx.sim import Wait
from wringerx.spelling import listing, phrase
from wringerx.supply.levels import levels_of
from wringerx.supply.spec import Wave

_RECENTLY = 2000  # cycles
_LAST_PART = 20  # of a run that reached its limit; a poll may sleep or delay between its reads
_TIME_TO_NOTICE = 10_000_000  # cycles, for firmware that looks at its supply now and then
_PIN_TRIALS = (5000, 500_000)  # cycles at each level; a poll may delay between its reads
_IRQS_IN_REGISTER = 32
_NEAR_NULL = 0x100


def find_wait(node: Node, stop: Stopped) -> Wait | None:
    simulator = node.simulator
    if stop.reason == lib.WX_STOPPED_IDLE:
        # A poll with a time-out gives up, and ends in an error handler's endless loop.
        return simulator.could_be_waiting(0) or _last_poll(node, stop, _RECENTLY)
    if stop.reason == lib.WX_STOPPED_REPEATING:
        wait = simulator.could_be_waiting(stop.detail)
        if wait and (wait.is_polled or not _is_deaf(node, stop)):
            return wait
        return None
    return (
        _last_poll(node, stop, max(stop.cycles // _LAST_PART, _RECENTLY))
        or simulator.could_be_waiting(0)
        or _last_poll(node, stop, stop.cycles)
    )


def as_stuck(node: Node, stop: Stopped) -> Stopped | None:
    """The stop that a device would have come to, had its time not run out first."""
    period = node.simulator.stuck_period(_code(node))
    if period is None:
        return None
    reason = lib.WX_STOPPED_REPEATING if period else lib.WX_STOPPED_IDLE
    return replace(stop, reason=reason, detail=period)


def _last_poll(node: Node, stop: Stopped, cycles: int) -> Wait | None:
    """A read with a store after it only served to change some of the register's bits."""
    wait = node.simulator.could_be_waiting(cycles)
    if wait is None or not wait.is_polled:
        return None
    if wait.address < _NEAR_NULL and not node.code.chip.register_name(wait.address):
        return None  # through a null pointer
    write = node.probe.last_write(wait.address, 1)
    if write is None or write.by_probe:
        return wait
    since = node.simulator.could_be_waiting(max(stop.cycles - write.cycle - 1, 1))
    return wait if since == wait else None


def _is_deaf(node: Node, stop: Stopped) -> bool:
    """Whether interrupts are off all the way round the loop."""
    return node.simulator.repeats_unheeding(stop.detail, _code(node))


def waits_for_voltage(node: Node, stop: Stopped) -> bool:
    """A held supply never rises, but a real harvest would go on to charge the capacitor."""
    supply = node.simulator.supply if node.is_simulated else None
    hold = hold_of(supply)
    if not supply or not hold or node.simulator.energy().volts < hold:  # then it fades
        return False
    levels = levels_of(supply, node.code.chip)
    full = replace(supply, source=Wave("constant", "V", levels.most), on_volts=levels.on)
    period = stop.detail if stop.reason == lib.WX_STOPPED_REPEATING else 0
    return node.simulator.would_heed(full, 2 * period + _TIME_TO_NOTICE, _code(node))


def _code(node: Node) -> dict[int, bytes]:
    return {
        section.address: node.probe.read(section.address, section.size) or b""
        for section in node.firmware.sections
        if section.executable
    }


def remedy(node: Node, wait: Wait) -> str:
    fix = _input_for(node, wait)
    if not (supply := node.simulator.supply):
        return fix
    if "set-pin!" in fix and not supply.monitors:
        return (
            f"{fix}; or, for a supply monitor's pin, good=PIN@VOLTS or warn=PIN@VOLTS to --supply"
        )
    if "set-adc!" in fix and not supply.dividers:
        return f"{fix}; or, for a divider from the supply, adc=CHANNEL/RATIO to --supply"
    return fix


def _input_for(node: Node, wait: Wait) -> str:
    chip = node.code.chip
    name = chip.register_name(wait.address)
    owners = list(_owners(node, wait.address))
    if not wait.is_polled:
        for port in owners:
            if pin := next(_enabled_pins(node, port, wait.address), None):
                return _toggle(pin)
    owner = owners[0] if owners else None
    model = owner and peripheral_model(owner.model)
    if owner and owner.pins:
        return _toggle_polled(node, [port for port in owners if port.pins])
    if owner and model and model.is_serial:
        is_fed = owner.name in node.simulator.fed_ports
        return "more bytes to its --uart-in" if is_fed else f"--uart-in {owner.name}=FILE"
    if model and model.is_analog:
        return "(on (after 1000) (set-adc! CHANNEL VALUE))"
    if wait.is_polled:
        return f"(answer {name or hex(wait.address)} VALUE)"
    first, *others = list(_enabled_irqs(node)) or ["INTERRUPT"]
    also = f", or the same for {listing(others, 'or')}" if others else ""
    return f"(on (every (ms 1)) (raise! {first})){also}"


def _toggle(pin: str) -> str:
    """It serves for either level and either edge, whenever the firmware starts to look."""
    return f"(on (every (ms 1)) (set-pin! '{pin} (modulo (hits) 2)))"


def _toggle_polled(node: Node, ports: Sequence[Peripheral]) -> str:
    """Each pin is tried, since the mask may be anywhere, as in a driver's table."""
    simulator, code = node.simulator, _code(node)
    for cycles in _PIN_TRIALS:
        if pins := [pin for port in ports for pin in simulator.heeded_pins(port, cycles, code)]:
            others = f", or the same for {phrase(pins[1:], 'or')}" if pins[1:] else ""
            return _toggle(pins[0]) + others
    choices = phrase((f"{port.pins[0]} to {port.pins[-1]}" for port in ports), "or")
    return f"{_toggle('PIN')} for each pin that it needs, of {choices}"


def _set_bits(node: Node, address: int, size: int) -> list[int]:
    value = int.from_bytes(node.probe.read(address, size) or b"", "little")
    return [bit for bit in range(8 * size) if value >> bit & 1]


def _enabled_pins(node: Node, port: Peripheral, address: int) -> Iterator[str]:
    """An AVR's EIMSK has a bit for each external interrupt; other masks have one for each pin."""
    settings = port.settings
    is_external = node.code.chip.register_name(address) == settings.get("EIMSK", "")
    for bit in _set_bits(node, address, 1) if port.pins else ():
        external = bit - int(settings.get("first_external_bit", 0))
        if not is_external:
            yield port.pins[bit]
        elif f"external_{external}" in settings:
            first = int(settings.get("first_external_pin", 0))
            yield from port.pins[first + external : first + external + 1]


def _enabled_irqs(node: Node) -> Iterator[str]:
    """By their names in an SVD file, if there is one."""
    chip = node.code.chip
    for index in count():
        if not (register := chip.registers.get(f"NVIC_ISER{index}")):
            return
        for bit in _set_bits(node, register.address, 4):
            vector = chip.vectors.get(f"IRQ{_IRQS_IN_REGISTER * index + bit}")
            yield from [name for name, number in chip.vectors.items() if number == vector][:1]


def _owners(node: Node, address: int) -> Iterator[Peripheral]:
    chip = node.code.chip
    for peripheral in chip.peripherals:
        for key in peripheral_model(peripheral.model).registers:
            register = chip.registers.get(str(peripheral.settings.get(key.name)))
            if register and 0 <= address - register.address < register.size:
                yield peripheral
