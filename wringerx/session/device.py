"""The firmware and the chip that the settings name."""

import re
from functools import lru_cache

from wringerx.analysis import Code
from wringerx.chips import Chip, chip_for, chip_names, fit_chip, load_chip, with_svd
from wringerx.errors import InputError
from wringerx.firmware import Firmware
from wringerx.session.settings import Settings
from wringerx.spelling import listing
from wringerx.supply.numbers import byte_count

_NV_SECTION = re.compile(r"(?<![a-z])(nv|fe?ram|mram)|persist|eeprom|backup|bkp|retain", re.I)


def open_device(settings: Settings) -> Code:
    if settings.elf is None:
        raise InputError(
            "no firmware is named", 'add (firmware "app.elf") to a script, or pass --elf app.elf'
        )
    # Handlers take the names of the chip's vectors, which a user's file may choose freely.
    is_built_in = not settings.chip or settings.chip.lower() in chip_names()
    firmware = Firmware.load(settings.elf, is_shared=is_built_in)
    spans = tuple(_span(firmware, text) for text in settings.nv)
    code = _on_chip(firmware, load_chip(settings.chip) if settings.chip else None, spans)
    return Code(firmware, with_svd(code.chip, settings.svd)) if settings.svd else code


@lru_cache(maxsize=4)
def _on_chip(firmware: Firmware, chip: Chip | None, nv: tuple[range, ...]) -> Code:
    """Sessions on the same image and chip share what has been decoded."""
    return Code(firmware, fit_chip(chip, firmware, nv) if chip else chip_for(firmware, nv))


def nv_hint(code: Code) -> str:
    """For a chip with no non-volatile memory. It names the sections that may be meant as such."""
    likely = [
        f"--nv {section.name}"
        for section in code.firmware.sections
        if section.writable and section.size and _NV_SECTION.search(section.name)
    ]
    options = " ".join(likely) or "--nv START:SIZE or --nv SECTION"
    return f"add the memory that outlasts a power failure with {options}"


def _span(firmware: Firmware, text: str) -> range:
    for section in firmware.sections:
        if section.name == text:
            return range(section.address, section.address + section.size)
    start, colon, size = text.partition(":")
    if not colon:
        sections = listing(section.name for section in firmware.sections)
        raise InputError(
            f"--nv: {firmware.path.name} has no section `{text}`",
            f"write START:SIZE, or one of {sections}",
        )
    try:
        first = byte_count(start, 0)
        return range(first, first + byte_count(size, 1))
    except InputError as error:
        raise InputError(
            f"--nv {text}: {error.message}", "write START:SIZE, as 0x1c00:0x100"
        ) from None
