"""What an image tells about how it was built."""

import re
from enum import Enum, auto

from wringerx.firmware.dwarf.cursor import Cursor, DamagedError
from wringerx.firmware.dwarf.entries import Entry
from wringerx.firmware.elf import Elf
from wringerx.records import dataclass

_FILE_ATTRIBUTES = 1
_CODE_MODEL, _DATA_MODEL = 6, 8
_SMALL = 1
_FIRST_GCC_WITH_MARKS = 8
_ARM_CPU_NAMES = (4, 5)
_COMPATIBILITY = 32  # the one attribute that is a number and a string

# Of "aeabi", with some values.
ARM_ARCHITECTURE, ARM_PROFILE, ARM_FPU, ARM_FLOAT_USE = 6, 7, 10, 27
FPV4, SINGLE_ONLY = 6, 1
_FPV5 = 8
_ARCHITECTURE_OF_CORE = {0: 12, 1: 12, 3: 10, 4: 13, 7: 13, 23: 16, 33: 17, 35: 17}
_NEWEST_ARCHITECTURE = 21
_ARMLINK_CPU = re.compile(rb"ArmLink [^\0]*?--cpu[= ]Cortex-M(\d{1,2})(\S*)", re.IGNORECASE)


class Compiler(Enum):
    GCC = auto()
    LLVM = auto()
    TI = auto()
    MSPGCC = auto()  # the GCC port from before the MSP430 EABI
    UNKNOWN = auto()


def compiler_of(elf: Elf, producer: str) -> Compiler:
    """By a unit's `producer`, which is empty if there is no debug information."""
    if any(symbol.name == "_reset_vector__" for symbol in elf.symbols_at.get(elf.entry, ())):
        return Compiler.MSPGCC  # whose start-up code has this name
    if "clang" in producer:
        return Compiler.LLVM
    if producer.startswith("GNU"):
        return Compiler.GCC
    return Compiler.TI if producer.startswith("TI ") else Compiler.UNKNOWN


def clang_version(producer: str) -> int | None:
    match = re.search(r"clang version (\d{1,4})", producer)
    return int(match[1]) if match else None


def may_be_optimised_by_llvm(function: Entry) -> bool:
    """From DWARF 4 on, clang describes the calls in optimised functions, and in no others."""
    describes_calls = function.has("call_all_calls") or function.has("GNU_all_call_sites")
    unit = function.unit
    return "clang" in unit.producer and (describes_calls or unit.encoding.version < 4)


def may_be_optimised(function: Entry) -> bool:
    producer = function.unit.producer
    if "clang" in producer:
        return may_be_optimised_by_llvm(function)
    # GCC lists its options, unless it is very old or told not to.
    return not (producer.startswith("GNU") and " -" in producer) or _is_gcc_optimising(producer)


def marks_statements(producer: str) -> bool:
    """From version 8, an optimising GCC keeps a mark for each statement and each inlined call."""
    version = re.match(r"GNU \S+ (\d{1,4})\.", producer)
    is_able = version is not None and int(version[1]) >= _FIRST_GCC_WITH_MARKS
    return is_able and _is_gcc_optimising(producer) and "-gno-statement-f" not in producer


def _is_gcc_optimising(producer: str) -> bool:
    return re.findall(r" -O(\S*)", producer)[-1:] not in ([], ["0"])


@dataclass(frozen=True)
class MemoryModel:
    """The sizes of pointers. MSP430X keeps those of 20 bits in 4 bytes."""

    pointer_size: int
    code_pointer_size: int


def memory_model(elf: Elf) -> MemoryModel:
    if elf.machine != "msp430":
        size = 4 if elf.machine == "arm" else 2
        return MemoryModel(size, size)
    attributes = build_attributes(elf, "mspabi")
    # Without attributes, something above 64 KiB shows that pointers to its kind are wide.
    high = {s.executable for s in elf.sections if s.address + s.size > 0x10000}
    wide_data = attributes[_DATA_MODEL] > _SMALL if _DATA_MODEL in attributes else False in high
    wide_code = attributes[_CODE_MODEL] > _SMALL if _CODE_MODEL in attributes else True in high
    return MemoryModel(4 if wide_data else 2, 4 if wide_code else 2)


def build_attributes(elf: Elf, vendor: str) -> dict[int, int]:
    """The numeric attributes of the whole file, by "mspabi" or "aeabi". Empty if damaged."""
    if vendor == "aeabi" and ".attributes" not in elf.metadata:
        return _armlink_attributes(elf.metadata.get(".comment", b""))
    try:
        return _read_attributes(elf.metadata.get(".attributes", b"A"), vendor)
    except DamagedError:
        return {}


def _armlink_attributes(comment: bytes) -> dict[int, int]:
    """Keil's linker drops the attributes, but records its command line."""
    cpu = _ARMLINK_CPU.search(comment)
    if cpu is None:
        return {}
    core, features = int(cpu[1]), cpu[2].lower().split(b".")
    found = {ARM_ARCHITECTURE: _ARCHITECTURE_OF_CORE.get(core, _NEWEST_ARCHITECTURE)}
    if b"fp" in features:
        found[ARM_FPU] = FPV4 if core == 4 else _FPV5
        found[ARM_FLOAT_USE] = SINGLE_ONLY if core == 4 or b"sp" in features else 0
    return found


def _read_attributes(data: bytes, vendor: str) -> dict[int, int]:
    found: dict[int, int] = {}
    vendors = Cursor(data, 1)
    while vendors.position < len(data):
        cursor = Cursor(vendors.take(vendors.unsigned(4) - 4))
        if cursor.string() != vendor or cursor.uleb() != _FILE_ATTRIBUTES:
            continue
        cursor = Cursor(cursor.take(cursor.unsigned(4) - 5))
        while cursor.position < len(cursor.data):
            tag = cursor.uleb()
            is_arms_own = vendor == "aeabi" and tag < _COMPATIBILITY
            is_text = tag in _ARM_CPU_NAMES if is_arms_own else tag % 2
            if not is_text:
                found[tag] = cursor.uleb()
            if is_text or tag == _COMPATIBILITY:
                cursor.string()
    return found
