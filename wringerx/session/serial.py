"""Gives files to a node's serial ports, as `--uart-in [PORT=]FILE` asks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wringerx.chips import Chip, Peripheral
from wringerx.chips.models import peripheral_model
from wringerx.errors import InputError
from wringerx.records import dataclass
from wringerx.session.node import Node
from wringerx.spelling import counted, listing
from wringerx.userfiles import read_start

MAX_INPUT_BYTES = 16 << 20


@dataclass(frozen=True)
class SerialInput:
    """With no port named, each port gets a copy of its own."""

    path: Path
    data: bytes
    ports: tuple[Peripheral, ...]


def read_inputs(chip: Chip, choices: Sequence[tuple[str | None, Path]]) -> list[SerialInput]:
    ports = {p.name.lower(): p for p in chip.peripherals if peripheral_model(p.model).is_serial}
    inputs: list[SerialInput] = []
    for name, path in choices:
        if not ports or (name and name.lower() not in ports):
            known = f"it has {listing(p.name for p in ports.values())}" if ports else None
            raise InputError(
                f"--uart-in: {chip.name} has no serial port{f' `{name}`' * bool(name)}", known
            )
        chosen = (ports[name.lower()],) if name else tuple(ports.values())
        if taken := [port.name for other in inputs for port in other.ports if port in chosen]:
            raise InputError(
                f"--uart-in: {taken[0]} is given two files", "write PORT=FILE for each"
            )
        inputs.append(SerialInput(path, _read(path), chosen))
    return inputs


def _read(path: Path) -> bytes:
    data = read_start(path, MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise InputError(f"{path} is larger than the limit of 16 MiB for serial input")
    return data


def connect(node: Node, inputs: Sequence[SerialInput]) -> None:
    for one in inputs:
        for port in one.ports:
            node.simulator.send_serial(port, one.data)


def unread_warnings(node: Node, inputs: Sequence[SerialInput]) -> Iterator[str]:
    for one in inputs:
        if unread := min(map(node.simulator.serial_unread, one.ports)):
            yield (
                f"the firmware did not receive the last {unread:,} of the {len(one.data):,} bytes "
                f"of {one.path}"
            )


def dropped_warnings(dropped: int) -> list[str]:
    text = f"the serial output is cut at its limit, and lacks {counted(dropped, 'byte')} at its end"
    return [text] * bool(dropped)
