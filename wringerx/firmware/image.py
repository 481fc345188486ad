"""A firmware image: the one way in to its sections, names, types and lines."""

from __future__ import annotations

import hashlib
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from wringerx.errors import InputError
from wringerx.firmware.avr.target import Target, target_of
from wringerx.firmware.c_types import CType
from wringerx.firmware.catalogue import Catalogue
from wringerx.firmware.described import Described
from wringerx.firmware.dwarf.entries import DebugInfo
from wringerx.firmware.dwarf.frames import CallFrames
from wringerx.firmware.dwarf.types import TypeReader
from wringerx.firmware.elf import Elf, parse_elf, read_image
from wringerx.firmware.entities import Constant, Frame, Function, Local, SourceLocation, Variable
from wringerx.firmware.excerpts import Excerpt, Excerpts
from wringerx.firmware.folding import Folds
from wringerx.firmware.frames.family import Activation, CallFrame, Family, family_for
from wringerx.firmware.frames.steps import Step
from wringerx.firmware.locals import Locals
from wringerx.firmware.scopes import calls_at
from wringerx.firmware.source_lines import SourceLines
from wringerx.firmware.spans import SpanIndex
from wringerx.firmware.toolchains import build_attributes, memory_model
from wringerx.firmware.type_names import find_type
from wringerx.spelling import did_you_mean, in_script

MAX_FRAMES = 64
_MOST_KEPT, _LARGEST_KEPT = 8, 4 << 20


class _Recent(threading.local):
    """Threads share no images, since these fill their tables as they are asked."""

    def __init__(self) -> None:
        self.images: dict[tuple[Path, bytes], Firmware] = {}


_recent = _Recent()


class Firmware:
    """Addresses are the ELF's: in bytes, without the Thumb bit, and AVR's data from 0x800000."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self.path = elf.path
        self.sha256 = elf.sha256
        self.machine = elf.machine
        self.entry = elf.entry
        self.sections = elf.sections
        self.symbols = elf.symbols
        self.mapping_symbols = elf.mapping_symbols
        self._model = memory_model(elf)
        self.pointer_size = self._model.pointer_size
        self.return_address_size = self._model.code_pointer_size
        self._warnings: list[str] = []
        self._is_damaged = False
        self._info = info = DebugInfo(elf.metadata, self._warn_of_damage)
        self._types = TypeReader(elf, info, self.pointer_size, self._model.code_pointer_size)
        self._lines = SourceLines(elf, info)
        described = Described(elf, info, self._lines)
        self._catalogue = Catalogue(elf, info, described, self._types, self._decode)
        self.has_debug_info = any(unit.has_types for unit in info.units)
        self.lack_of_types: str | None = None  # and its remedy
        if not self.has_debug_info:
            lack, flag = "no types", "with -g"
            if ".stab" in elf.metadata:
                lack, flag = "stabs, not DWARF", "with -gdwarf-2"
            elif any(unit.is_split for unit in info.units):
                lack, flag = "its types in .dwo files", "without -gsplit-dwarf"
            self.lack_of_types = (
                f"{self.path.name} has {lack}, so its variables are read as unsigned integers; "
                f"compile it {flag}"
            )
            self._warnings.append(self.lack_of_types)

    @classmethod
    def load(cls, path: Path, is_shared: bool = True) -> Firmware:
        """An unchanged image that this thread has lately loaded is not parsed again. One that is
        to get names of its own must not be shared."""
        content = read_image(path := Path(path))
        if not is_shared:
            return cls(parse_elf(path, content))
        key = path, hashlib.sha256(content).digest()
        firmware = _recent.images.pop(key, None)
        # Damage is told of as it is met, so each user of such an image must meet it anew.
        if firmware is None or firmware._is_damaged:
            firmware = cls(parse_elf(path, content))
        if len(content) <= _LARGEST_KEPT:
            _recent.images = dict([*_recent.images.items(), (key, firmware)][-_MOST_KEPT:])
        return firmware

    @property
    def warnings(self) -> tuple[str, ...]:
        """These can grow, since debug information is read when it is needed."""
        return tuple(self._warnings)

    @cached_property
    def avr_target(self) -> Target:
        return target_of(self._elf)

    def _warn_of_damage(self, cause: str) -> None:
        self._is_damaged = True
        start = f"{self.path.name}: some debug information is damaged and is ignored"
        if not any(warning.startswith(start) for warning in self._warnings):
            self._warnings.append(f"{start}: {cause}")

    def build_attributes(self, vendor: str) -> dict[int, int]:
        return build_attributes(self._elf, vendor)

    def read(self, address: int, size: int) -> bytes | None:
        """Initial contents at run addresses, or None if the file does not hold them all."""
        return self._elf.read(address, size)

    def lookup(self, name: str) -> Variable | Constant | Function | None:
        """Raises InputError if the name is ambiguous or optimised out."""
        return self._catalogue.lookup(name)

    def function_named(self, name: str) -> Function:
        if not isinstance(found := self.lookup(name), Function):
            hint = did_you_mean(name, (function.name for function in self.functions()), in_script)
            raise InputError(f"no function `{name}` in {self.path.name}", hint)
        return found

    def add_alias(self, name: str, address: int) -> None:
        """Another name for the function that starts there, unless the image has that name."""
        owner = self._catalogue.code.at(address)
        if owner and owner.address == address:
            self._catalogue.names.add_alias(name, owner)

    def has_variable(self, name: str) -> bool:
        """Whether a variable or a constant has this name, be it ambiguous or optimised out."""
        return any(one.kind != "function" for one in self._catalogue.names.matches(name))

    def names(self) -> Iterable[str]:
        """Names that are worth suggesting in place of a misspelt one."""
        definitions = self._catalogue.definitions
        return {d.name for d in definitions} | set(map(self._catalogue.names.written, definitions))

    def variables(self) -> Sequence[Variable]:
        found = (e for e in self._catalogue.entities("variable") if isinstance(e, Variable))
        return sorted(found, key=lambda variable: variable.address)

    def functions(self) -> Sequence[Function]:
        found = (e for e in self._catalogue.entities("function") if isinstance(e, Function))
        return sorted(found, key=lambda f: (f.address is None, f.address or 0))

    def constants(self) -> Sequence[Constant]:
        return [e for e in self._catalogue.entities("constant") if isinstance(e, Constant)]

    def optimised_out(self) -> Sequence[str]:
        """The variables and functions of the source that the image does not hold."""
        catalogue = self._catalogue
        absent = (d for d in catalogue.definitions if catalogue.entity(d) is None)
        return sorted(map(catalogue.names.written, absent))

    def find_type(self, name: str) -> CType | None:
        return find_type(name, self._types, self.machine, self.pointer_size)

    def function_at(self, address: int) -> Function | None:
        """The function whose own code holds `address`, whatever was inlined there."""
        return self._catalogue.function_at(address)

    def variable_at(self, address: int) -> Variable | None:
        return self._data.at(address)

    def is_data_among_code(self, address: int) -> bool:
        """A literal pool, a jump table or a constant, as far as the symbols tell."""
        section = self._elf.section_at(address)
        if section is None or not section.executable:
            return False
        index = bisect_right(self.mapping_symbols, (address, True))
        if index and self.mapping_symbols[index - 1][0] >= section.address:
            return not self.mapping_symbols[index - 1][1]
        return self.variable_at(address) is not None and self.function_at(address) is None

    @cached_property
    def _data(self) -> SpanIndex[Variable]:
        return SpanIndex((range(v.address, v.address + v.type.size), v) for v in self.variables())

    def locate(self, address: int) -> SourceLocation:
        """In inlined code, the innermost function."""
        return next(calls_at(self._catalogue, self._lines, address))

    def calls_at(self, address: int) -> list[Frame]:
        """The function that holds `address`, after those that are inlined into it there."""
        calls = calls_at(self._catalogue, self._lines, address)
        return [Frame(address, call.function, call.file, call.line) for call in calls]

    def line_addresses(self, file: str, line: int) -> tuple[int, ...]:
        """Where the statements of a line start. `file` is the end of the file's path."""
        return tuple(dict.fromkeys(row.address for row in self._lines.starts(file, line)))

    def line_excerpts(self, file: str, line: int) -> list[Excerpt]:
        return list(Excerpts(self._catalogue, self._lines).of_line(file, line))

    def inlined_calls(self, function: Function) -> list[Excerpt]:
        definition = self._catalogue.names.find(function.name) if function.inlined else None
        excerpts = Excerpts(self._catalogue, self._lines)
        return list(excerpts.of_calls(definition)) if definition else []

    def folded_with(self, function: Function) -> tuple[str, ...] | None:
        """The functions whose calls cannot be told from its own, since they had the same code.

        None if it is not folded, and empty if the image does not show with what.
        """
        definition = self._catalogue.names.find(function.name)
        twins = self._folds.twins(definition) if definition else None
        return None if twins is None else tuple(sorted(map(self._catalogue.names.written, twins)))

    @cached_property
    def _folds(self) -> Folds:
        return Folds(self._elf, self._catalogue.definitions, self._decode)

    def local(self, name: str, pc: int) -> Local:
        """Where a local variable or a parameter is, before the instruction at `pc`."""
        return self._locals.local(name, pc)

    def local_names(self, pc: int) -> list[str]:
        """Of the locals and parameters in scope at `pc`, innermost first."""
        return self._locals.names(pc) if self._family else []

    def argument(self, function: Function, index: int) -> Local:
        """Where an argument is, before the instruction at `function.address`."""
        return self._locals.argument(function, index)

    def return_value(self, function: Function) -> Local:
        """Where the result is, just after the function has returned."""
        return self._locals.return_value(function)

    def backtrace(
        self, pc: int, registers: Sequence[int], read: Callable[[int, int], bytes | None]
    ) -> list[Frame]:
        """Innermost first, inlined calls too. It ends early rather than guess at a caller."""
        frames: list[Frame] = []
        current: Activation | None = Activation(pc, dict(enumerate(registers)))
        while current is not None and len(frames) < MAX_FRAMES:
            for call in calls_at(self._catalogue, self._lines, current.site):
                frames.append(Frame(current.pc, call.function, call.file, call.line))
            current = self._family.caller(current, read) if self._family else None
        return frames[:MAX_FRAMES]

    def call_frames(self, function: Function) -> list[CallFrame]:
        """What unwinds the stack from each call in a function, with no debug information."""
        starts = [function.address, *(copy.entry for copy in function.inlined if copy.is_clone)]
        found = (self._catalogue.code.at(start) for start in starts if start is not None)
        family = self._family
        return [frame for one in found if one and family for frame in family.call_frames(one)]

    def _decode(self, address: int) -> Step | None:
        return self._family.decode(address) if self._family else None

    @cached_property
    def _family(self) -> Family | None:
        return family_for(self._elf, self._catalogue, CallFrames(self._elf, self._info))

    @cached_property
    def _locals(self) -> Locals:
        if self._family is None:
            raise InputError(
                f"locals, arguments and return values cannot be read on {self.machine.upper()}"
            )
        return Locals(self._elf, self._catalogue, self._types, self._lines, self._family)
