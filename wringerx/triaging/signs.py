"""What a sign is, and which way it points."""

from dataclasses import dataclass
from typing import Literal

Cause = Literal["software", "hardware"]
Unit = Literal["fetch", "execute", "memory"]


@dataclass(frozen=True)
class Sign:
    """Something unusual. `moment` is the index of a call, or a half more for what follows it."""

    criterion: str
    text: str
    cause: Cause | None = None
    unit: Unit | None = None
    moment: float = float("inf")
    call: int | None = None
    is_proof: bool = False  # Software cannot have this effect.
    is_timing: bool = False  # so it need not come back with the same data


def is_one_bit_from(value: int, least: int, most: int, lowest_bit: int) -> int | None:
    """The bit, from `lowest_bit` up, whose flip would bring the value into that range."""
    bits = range(lowest_bit, max(abs(value), abs(most)).bit_length())
    return next((bit for bit in bits if least <= value ^ 1 << bit <= most), None)
