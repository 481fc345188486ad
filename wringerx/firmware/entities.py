"""What the firmware's names and addresses stand for."""

from wringerx.firmware.c_types import CType
from wringerx.records import dataclass


@dataclass(frozen=True)
class Section:
    """`data` is None for a section that takes no room in the file, such as `.bss`."""

    name: str
    address: int
    load_address: int
    size: int
    data: bytes | None
    executable: bool
    writable: bool


@dataclass(frozen=True)
class Variable:
    """`typed` is False if only the symbol table knows the variable."""

    name: str
    address: int
    type: CType
    typed: bool


@dataclass(frozen=True)
class Constant:
    """An enumerator, or a variable that the compiler replaced by its value."""

    name: str
    value: int | float
    type: CType


@dataclass(frozen=True)
class Parameter:
    name: str
    type: CType


@dataclass(frozen=True)
class InlinedCopy:
    """More code for a function: where it was inlined, or a clone that the compiler made of it."""

    entry: int
    ranges: tuple[range, ...]
    is_clone: bool = False
    is_thunk: bool = False  # a clone whose `this` points to a base class


@dataclass(frozen=True)
class Function:
    """`address` is None if it exists only inlined. The types are None without debug information."""

    name: str
    address: int | None
    ranges: tuple[range, ...]
    return_type: CType | None
    parameters: tuple[Parameter, ...] | None
    inlined: tuple[InlinedCopy, ...] = ()
    is_label: bool = False  # a symbol with no type, which may as well mark data among the code


@dataclass(frozen=True)
class SourceLocation:
    function: str | None
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Frame:
    """In a caller, `pc` is where it resumes and `line` is that of the call."""

    pc: int
    function: str | None
    file: str | None
    line: int | None


@dataclass(frozen=True)
class InRegister:
    number: int


@dataclass(frozen=True)
class InMemory:
    """At the address `register` + `offset`, or `offset` alone."""

    register: int | None
    offset: int


@dataclass(frozen=True)
class Computed:
    """The value is `register` + `offset`, or `offset` alone, cut to the piece's size."""

    register: int | None
    offset: int


@dataclass(frozen=True)
class Piece:
    size: int
    source: InRegister | InMemory | Computed

    @property
    def register(self) -> int | None:
        """The register that holds it, or that its address or value is computed from."""
        return self.source.number if isinstance(self.source, InRegister) else self.source.register


@dataclass(frozen=True)
class Local:
    """Where a value is at one instruction. The pieces go from the little end to the big."""

    type: CType
    location: tuple[Piece, ...]
