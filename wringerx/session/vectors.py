"""Notices that a Cortex-M has taken another handler than the one at which `interrupt` stops."""

from collections.abc import Iterator, Mapping

from wringerx.chips import Chip
from wringerx.probe import Probe

_VTOR = 0xE000ED08


def replaced_handlers(probe: Probe, chip: Chip, handlers: Mapping[str, int]) -> Iterator[str]:
    """By the table that is in use now."""

    def word(address: int) -> int:
        return int.from_bytes(probe.read(address, 4) or b"", "little")

    for name, flashed in handlers.items() if chip.machine == "arm" else ():
        if (handler := word(word(_VTOR) + 4 * chip.vectors[name]) & ~1) != flashed:
            yield (
                f"(interrupt {name}) stops at the handler that was flashed, but the firmware has "
                f"installed the one at {handler:#x}; write `call` of that function"
            )
