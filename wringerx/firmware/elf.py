"""The ELF container: its checks, sections and symbols."""

import hashlib
import io
import stat
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from elftools.elf.constants import SH_FLAGS, SHN_INDICES
from elftools.elf.elffile import ELFFile

from wringerx.errors import InputError
from wringerx.firmware.entities import Section
from wringerx.records import dataclass
from wringerx.userfiles import cannot_read, read_firmware

Machine = Literal["msp430", "arm", "avr"]

MAX_FILE_SIZE = 256 << 20
AVR_DATA_SPACE = 0x800000
AVR_FUSES = 0x820000  # then the lock bits and the signature, which are all for the programmer
AVR_DEVICE_NOTE = ".note.gnu.avr.deviceinfo"

_MACHINES: dict[str, Machine] = {"EM_MSP430": "msp430", "EM_ARM": "arm", "EM_AVR": "avr"}
_EM_IAR_MSP430 = 0x430
_SYMBOL = struct.Struct("<IIIBBH")
_STT_NOTYPE, _STT_OBJECT, _STT_FUNC, _STT_FILE = 0, 1, 2, 4
_ATTRIBUTES = (".MSP430.attributes", ".ARM.attributes", "__TI_build_attributes")
_REBUILD = "build or copy the file again"


class Symbol(NamedTuple):
    """`file` is known for local symbols only. A label is a place in code that has no type."""

    name: str
    address: int
    size: int
    kind: Literal["function", "label", "data"]
    is_global: bool
    file: str | None


@dataclass(frozen=True)
class Elf:
    path: Path
    sha256: str
    machine: Machine
    entry: int
    sections: tuple[Section, ...]
    symbols: tuple[Symbol, ...]
    # Debug information, comments and build attributes, by section name.
    metadata: Mapping[str, bytes]
    flags: int
    # ARM's `$t`, `$d` and `$a`, in order: an address, and whether Thumb code starts there.
    mapping_symbols: tuple[tuple[int, bool], ...]

    @cached_property
    def symbols_at(self) -> Mapping[int, list[Symbol]]:
        found: dict[int, list[Symbol]] = {}
        for symbol in self.symbols:
            found.setdefault(symbol.address, []).append(symbol)
        return found

    def section_at(self, address: int) -> Section | None:
        return next((s for s in self.sections if 0 <= address - s.address < s.size), None)

    def is_code(self, address: int) -> bool:
        return any(s.executable and 0 <= address - s.address < s.size for s in self.sections)

    def read(self, address: int, size: int) -> bytes | None:
        """Initial contents at run addresses, or None if the file does not hold them all."""
        found = b""
        while len(found) < size:
            section = self.section_at(address + len(found))
            if section is None or section.data is None:
                return None
            start = address + len(found) - section.address
            found += section.data[start : start + size - len(found)]
        return found


def read_image(path: Path) -> bytes:
    return read_firmware(path, _read_file)


def parse_elf(path: Path, content: bytes) -> Elf:
    if not content.startswith(b"\x7fELF"):
        raise InputError(
            f"{path} is not an ELF file" if content else f"{path} is empty, not an ELF file",
            "give the linker's output (.elf or .out); a .hex or .bin file has no names",
        )
    if len(content) < 52:
        raise InputError(f"{path} is truncated: it ends inside the ELF header", _REBUILD)
    _check_extent(path, content)
    try:
        return _parse(path, content)
    except InputError:
        raise
    except Exception as error:  # pyelftools lets many kinds escape on damaged input
        raise InputError(f"{path} is damaged: {error}", _REBUILD) from error


def _read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"cannot read {path}: it is not a regular file")
        if status.st_size > MAX_FILE_SIZE:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_SIZE >> 20} MiB")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise cannot_read(path, error) from None


def _check_extent(path: Path, content: bytes) -> None:
    """The section table comes last, so a file that was cut short has lost some of it."""
    if content[4:6] == b"\x01\x01":
        start, entry_size, count = struct.unpack_from("<I10xHH", content, 32)
        if (end := start + entry_size * count) > len(content):
            raise InputError(
                f"{path} is truncated: it has {len(content)} bytes and needs {end}", _REBUILD
            )


def _parse(path: Path, content: bytes) -> Elf:
    file = ELFFile(io.BytesIO(content))
    machine = _machine(path, file)
    all_sections = [file.get_section(index) for index in range(file["e_shnum"])]
    segments = list(file.iter_segments("PT_LOAD")) if file["e_phnum"] else []
    sections, metadata, room = [], {}, MAX_FILE_SIZE
    for section in all_sections:
        if section["sh_type"] == "SHT_NULL" or section["sh_size"] == 0:
            continue
        stored = section["sh_type"] != "SHT_NOBITS"
        if stored and section["sh_offset"] + section["sh_size"] > len(content):
            raise InputError(
                f"{path} is truncated or damaged: section {section.name} ends after the file does",
                _REBUILD,
            )
        if stored and section.name == AVR_DEVICE_NOTE:
            metadata[section.name] = content[section["sh_offset"] :][: section["sh_size"]]
        elif machine == "avr" and section["sh_addr"] >= AVR_FUSES:
            continue
        elif section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            sections.append(_allocated(section, segments, content if stored else None))
        elif stored and section.name in _ATTRIBUTES:
            metadata[".attributes"] = section.data()
        elif stored and section.name.startswith((".debug_", ".comment", ".stab")):
            # A compressed section states its own size, and to zlib 0 means no limit.
            room -= section.data_size
            if room < 0 or section.data_size == 0:
                raise InputError(
                    f"{path} is damaged: section {section.name} has an impossible size", _REBUILD
                )
            metadata[section.name] = section.data()
    all_symbols = list(_symbols(all_sections, machine))
    symbols = tuple(symbol for symbol in all_symbols if not _is_assemblers_own(symbol.name))
    marks = {(s.address, s.name[1] == "t") for s in all_symbols if _is_mapping_symbol(s.name)}
    if not symbols:
        raise InputError(
            f"{path} is stripped: it has no symbols",
            "use the file from before `strip`, link without -s, and compile with -g",
        )
    if not any(section.data for section in sections):
        raise InputError(
            f"{path} holds no code or data",
            "give the image itself, not a file of its debug information",
        )
    entry = file["e_entry"] & ~1 if machine == "arm" else file["e_entry"]
    digest = hashlib.sha256(content).hexdigest()
    sections.sort(key=lambda section: section.address)
    mapping = tuple(sorted(marks)) if machine == "arm" else ()
    flags = file["e_flags"]
    return Elf(path, digest, machine, entry, tuple(sections), symbols, metadata, flags, mapping)


def _machine(path: Path, file: ELFFile) -> Machine:
    machine = _MACHINES.get(file["e_machine"])
    if file["e_machine"] == _EM_IAR_MSP430:
        raise InputError(
            f"{path} is in the ELF dialect of IAR's XLINK, which has no sections",
            "build it with GCC, clang or TI's compiler",
        )
    if machine is None or file.elfclass != 32 or not file.little_endian:
        order = "" if file.little_endian else "big-endian "
        name = str(file["e_machine"]).removeprefix("EM_")
        raise InputError(
            f"{path} is built for the wrong architecture: {order}{file.elfclass}-bit {name}",
            "wringerx reads firmware for MSP430, little-endian ARM and AVR",
        )
    if file["e_type"] == "ET_REL":
        raise InputError(f"{path} is a relocatable object file, not a program", "link it first")
    if file["e_type"] != "ET_EXEC":
        raise InputError(
            f"{path} is not linked to fixed addresses: its type is {file['e_type']}",
            "link it with the chip's linker script, without -shared or -pie",
        )
    return machine


def _allocated(section: Any, segments: Sequence[Any], content: bytes | None) -> Section:
    address, offset, size = section["sh_addr"], section["sh_offset"], section["sh_size"]
    return Section(
        section.name,
        address,
        address if content is None else _load_address(address, offset, size, segments),
        size,
        None if content is None else content[offset : offset + size],
        executable=bool(section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR),
        writable=bool(section["sh_flags"] & SH_FLAGS.SHF_WRITE),
    )


def _load_address(address: int, offset: int, size: int, segments: Sequence[Any]) -> int:
    """Keil's linker puts flash and the image of RAM in one segment, which has flash's address."""
    found = {
        address == segment["p_vaddr"] + inside: segment["p_paddr"] + inside
        for segment in segments
        if 0 <= (inside := offset - segment["p_offset"]) <= segment["p_filesz"] - size
    }
    return int(found.get(True, found.get(False, address)))


def _symbols(sections: Sequence[Any], machine: Machine) -> Iterator[Symbol]:
    """Unpacked in bulk: vendors' images have thousands, and pyelftools takes them one by one."""
    table = next((s for s in sections if s["sh_type"] == "SHT_SYMTAB"), None)
    if table is None:
        return
    strings = sections[table["sh_link"]].data()
    flags = [section["sh_flags"] for section in sections]
    spans = [range(s["sh_addr"], s["sh_addr"] + s["sh_size"]) for s in sections]
    file = None
    for start, address, size, info, _, index in _SYMBOL.iter_unpack(table.data()):
        name = strings[start : strings.index(0, start)].decode(errors="replace")
        type, is_global = info & 15, info >> 4 != 0
        if type == _STT_FILE:
            file = name or None
        if type not in (_STT_NOTYPE, _STT_OBJECT, _STT_FUNC):
            continue
        in_section = index < len(sections) and flags[index] & SH_FLAGS.SHF_ALLOC
        if not in_section and index != SHN_INDICES.SHN_ABS:
            continue
        kind: Literal["function", "label", "data"] = "data"
        if type == _STT_FUNC:
            kind, address = "function", address & ~1 if machine == "arm" else address
        elif type == _STT_NOTYPE and in_section and flags[index] & SH_FLAGS.SHF_EXECINSTR:
            kind = "label" if address in spans[index] else "data"
        yield Symbol(name, address, size, kind, is_global, None if is_global else file)


def _is_mapping_symbol(name: str) -> bool:
    return name.partition(".")[0] in ("$t", "$d", "$a")


def _is_assemblers_own(name: str) -> bool:
    """Branch targets (`.L3`, TI's `$C$L3`, gas's `L0^A`) and ARM's mapping symbols (`$t`)."""
    return not name or name.startswith((".L", "$")) or not name.isprintable()
