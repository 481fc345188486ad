"""Values by their type, for people and for JSON."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING

from wringerx.firmware.c_types import (
    ArrayType,
    BoolType,
    CType,
    EnumType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
    StructType,
)
from wringerx.firmware.elf import AVR_DATA_SPACE
from wringerx.records import dataclass

if TYPE_CHECKING:
    from wringerx.firmware.image import Firmware

MAX_ELEMENTS_SHOWN = 16
MAX_CHARACTERS_SHOWN = 64
_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_ESCAPES = {ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t", ord('"'): '\\"', 92: "\\\\"}


@dataclass(frozen=True)
class Value:
    text: str
    json: object


def describe_value(
    firmware: Firmware, type: CType, data: bytes, bit_offset: int = 0, bit_size: int = 0
) -> Value:
    """`data` starts at the value's first byte. The bits, if given, select a bit field in it."""
    if isinstance(type, StructType):
        return _struct(firmware, type, data)
    if isinstance(type, ArrayType):
        return _array(firmware, type, data)
    if isinstance(type, FloatType) and len(data) >= type.size and type.size in _FLOAT_FORMATS:
        return _float(data[: type.size])
    bits = bit_size or (type.bits if isinstance(type, IntegerType) else None) or 8 * type.size
    number = int.from_bytes(data[: (bit_offset + bits + 7) // 8], "little") >> bit_offset
    number &= (1 << bits) - 1
    if isinstance(type, IntegerType | EnumType) and type.signed and number >> bits - 1:
        number -= 1 << bits
    if isinstance(type, BoolType) and number in (0, 1):
        return Value("true" if number else "false", bool(number))
    if isinstance(type, EnumType):
        for name, value in type.enumerators:
            if value == number:
                return Value(name, name)
    if isinstance(type, PointerType):
        return _pointer(firmware, type, number)
    return Value(str(number), number) if bits else Value("void", None)


def _float(data: bytes) -> Value:
    format = _FLOAT_FORMATS[len(data)]
    (number,) = struct.unpack(format, data)
    if not math.isfinite(number):
        return Value(str(number), str(number))
    # The fewest digits that give the same bits: 0.1, not 0.10000000149011612.
    for digits in range(1, 18):
        short = float(f"{number:.{digits}g}")
        try:
            if struct.pack(format, short) == data:
                break
        except OverflowError:
            continue
    return Value(repr(short), number)


def _struct(firmware: Firmware, type: StructType, data: bytes) -> Value:
    fields = {}
    for member in type.named_members():
        part = data[member.offset : member.offset + member.type.size + 1]
        fields[member.name] = describe_value(
            firmware, member.type, part, member.bit_offset, member.bit_size
        )
    text = ", ".join(f"{name} = {value.text}" for name, value in fields.items())
    return Value(f"{{{text}}}", {name: value.json for name, value in fields.items()})


def _array(firmware: Firmware, type: ArrayType, data: bytes) -> Value:
    element, data = type.element, data[: type.size]
    items = [
        describe_value(firmware, element, data[start : start + element.size])
        for start in range(0, len(data), element.size or 1)
    ]
    json = [item.json for item in items]
    if element.name == "char":
        return Value(_string(data), json)
    shown = [item.text for item in items[:MAX_ELEMENTS_SHOWN]]
    if len(items) > len(shown):
        shown.append(f"... {len(items) - len(shown)} more")
    return Value(f"[{', '.join(shown)}]", json)


def _string(data: bytes) -> str:
    """Only the NULs at the end are left out, so that arrays which differ read differently."""
    content = data.rstrip(b"\0")
    text = "".join(
        _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\x{byte:02x}")
        for byte in content[:MAX_CHARACTERS_SHOWN]
    )
    return f'"{text}"...' if len(content) > MAX_CHARACTERS_SHOWN else f'"{text}"'


def _pointer(firmware: Firmware, type: PointerType, number: int) -> Value:
    if number == 0:
        return Value("NULL", 0)
    target = type.target
    # Runtimes keep functions in `void *` too.
    if isinstance(target, FunctionType) or (target.size == 0 and firmware.machine != "avr"):
        address = {"arm": number & ~1, "avr": 2 * number}.get(firmware.machine, number)
        function = firmware.function_at(address)
        if function is not None and function.address == address:
            return Value(function.name, function.name)
    if not isinstance(target, FunctionType):
        address = number | AVR_DATA_SPACE if firmware.machine == "avr" else number
        if variable := firmware.variable_at(address):
            path = _path_to(variable.type, address - variable.address, target)
            return Value(f"&{variable.name}{path}", number)
    return Value(f"{number:#06x}", number)


def _path_to(type: CType, offset: int, target: CType) -> str:
    """The members and indices that lead to a `target` at `offset` inside a `type`."""
    if offset == 0 and (target.size == 0 or _is_alike(type, target)):
        return ""
    if isinstance(type, ArrayType) and type.element.size:
        index, rest = divmod(offset, type.element.size)
        return f"[{index}]{_path_to(type.element, rest, target)}"
    if isinstance(type, StructType):
        for member in type.named_members():
            if not member.bit_size and 0 <= offset - member.offset < member.type.size:
                if not offset and (member.name or "").startswith("_vptr"):
                    return ""  # to a base class
                return f".{member.name}{_path_to(member.type, offset - member.offset, target)}"
    return f" + {offset} byte{'s' * (offset > 1)}" if offset else ""


def _is_alike(one: CType, other: CType) -> bool:
    return one.__class__ is other.__class__ and one.size == other.size
