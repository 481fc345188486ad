"""The firmware and the chip that the settings name."""

from wringerx.analysis import Code
from wringerx.chips import chip_for, fit_chip, load_chip, with_svd
from wringerx.errors import InputError
from wringerx.firmware import Firmware
from wringerx.session.settings import Settings
from wringerx.spelling import listing
from wringerx.supply.numbers import byte_count


def open_device(settings: Settings) -> Code:
    if settings.elf is None:
        raise InputError(
            "no firmware is named", 'add (firmware "app.elf") to a script, or pass --elf app.elf'
        )
    firmware = Firmware.load(settings.elf)
    spans = [_span(firmware, text) for text in settings.nv]
    if settings.chip:
        chip = fit_chip(load_chip(settings.chip), firmware, spans)
    else:
        chip = chip_for(firmware, spans)
    return Code(firmware, with_svd(chip, settings.svd) if settings.svd else chip)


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
