"""The peripheral models that the simulator has, and what a chip file must tell each."""

from functools import cache
from itertools import count, takewhile
from typing import Any

from wringerx.native import ffi, lib
from wringerx.records import dataclass


@dataclass(frozen=True)
class Key:
    name: str
    size: int
    optional: bool
    shared: bool


@dataclass(frozen=True)
class PeripheralModel:
    name: str
    index: int
    registers: tuple[Key, ...]
    vectors: tuple[Key, ...]
    rates: tuple[Key, ...]
    numbers: tuple[Key, ...]
    pin_count: int
    is_serial: bool
    is_analog: bool


@cache
def _model_numbers() -> dict[str, int]:
    every = takewhile(bool, map(lib.wx_sim_model_keys, count()))
    return {ffi.string(keys.name).decode(): index for index, keys in enumerate(every)}


def model_names(machine: str) -> list[str]:
    return [name for name in _model_numbers() if name.startswith(f"{machine}-")]


@cache
def peripheral_model(name: str) -> PeripheralModel:
    index = _model_numbers()[name]
    keys = lib.wx_sim_model_keys(index)
    registers, vectors, rates, numbers = map(
        _keys, (keys.registers, keys.vectors, keys.rates, keys.numbers)
    )
    return PeripheralModel(
        name,
        index,
        registers,
        vectors,
        rates,
        numbers,
        keys.pin_count,
        keys.is_serial,
        keys.is_analog,
    )


def _keys(array: Any) -> tuple[Key, ...]:
    used = takewhile(lambda key: key.name, array)
    return tuple(Key(ffi.string(k.name).decode(), k.size, k.optional, k.shared) for k in used)
