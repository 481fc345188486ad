"""Counts, sizes, times and shares as people write them, in every flag, clause and key."""

import re

from wringerx.errors import InputError
from wringerx.supply.units import parse

LARGEST_COUNT = 2**62
_BINARY_PREFIXES = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_WITH_PREFIX = re.compile(r"(\d{1,20})\s*([kmg])i?b?")
_NO_LIMIT = "for no limit in practice, write 1e9"
_BARE_NUMBER = re.compile(r"(\d{1,9}\.?\d*|\.\d+)(e-?\d{1,2})?")


def whole_number(text: str, least: int, most: int = LARGEST_COUNT) -> int:
    """50000, 50_000, 5e4 or 0xc350. Not 50k, which could be thousands or 1024s."""
    plain = _plain(text)
    if match := re.fullmatch(r"(\d{1,20})(?:e(\d{1,2}))?", plain):
        return _within(text, int(match[1]) * 10 ** int(match[2] or 0), least, most)
    if re.fullmatch(r"0x[0-9a-f]{1,16}", plain):
        return _within(text, int(plain, 16), least, most)
    if _WITH_PREFIX.fullmatch(plain):
        raise InputError(f"`{text}` is not a whole number", "write 50000 or 5e4")
    raise InputError(f"`{text}` is not a whole number from {least:,} up")


def byte_count(text: str, least: int, most: int = LARGEST_COUNT) -> int:
    """A whole number, or 16K, 4M or 2GiB."""
    if match := _WITH_PREFIX.fullmatch(_plain(text)):
        return _within(text, int(match[1]) * _BINARY_PREFIXES[match[2]], least, most)
    return whole_number(text, least, most)


def cycle_range(text: str) -> tuple[int, int]:
    first, dots, last = text.partition("..")
    shortest, longest = whole_number(first, 1), whole_number(last if dots else first, 1)
    if shortest > longest:
        raise InputError(f"the range {text} is empty", "write the smaller number first")
    return shortest, longest


def seconds(text: str) -> float:
    """90, 90s, 500ms or 2min."""
    value = float(_plain(text)) if _BARE_NUMBER.fullmatch(_plain(text)) else parse(text, "s")
    if value <= 0:
        raise InputError("it must be more than 0 seconds", _NO_LIMIT)
    if value > 1e9:
        raise InputError(f"{text} is more than the limit of 1e9 seconds", _NO_LIMIT)
    return value


def share(text: str) -> float:
    """0.45 or 45%."""
    number = _plain(text).removesuffix("%").strip()
    value = float(number) / (100 if "%" in text else 1) if _BARE_NUMBER.fullmatch(number) else -1
    if not 0 <= value <= 1:
        raise InputError(f"`{text}` is not a share from 0 to 1", "write it as 0.45 or 45%")
    return value


def _plain(text: str) -> str:
    return text.strip().lower().replace("_", "").replace("#x", "0x")


def _within(text: str, number: int, least: int, most: int) -> int:
    if not least <= number <= most:
        raise InputError(f"{text} is not from {least:,} to {most:,}")
    return number
