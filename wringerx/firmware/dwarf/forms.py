"""How attribute values are encoded."""

from functools import cached_property

from elftools.dwarf.enums import ENUM_DW_FORM

from wringerx.firmware.dwarf.cursor import Cursor, DamagedError
from wringerx.records import dataclass

RawValue = int | bytes | str

FORM_NAMES = {
    code: name.removeprefix("DW_FORM_")
    for name, code in ENUM_DW_FORM.items()
    if isinstance(code, int)
} | {0x25 + index: f"strx{index + 1}" for index in range(4)}

_BY_SIZE = {
    0: "flag_present implicit_const",
    1: "data1 ref1 flag strx1 addrx1",
    2: "data2 ref2 strx2 addrx2",
    3: "strx3 addrx3",
    4: "data4 ref4 strx4 addrx4 ref_sup4",
    8: "data8 ref8 ref_sig8 ref_sup8",
    16: "data16",
}
_OFFSETS = ("strp", "line_strp", "sec_offset", "strp_sup", "GNU_ref_alt", "GNU_strp_alt")
_ULEB = {"udata", "ref_udata", "strx", "addrx", "loclistx", "rnglistx"}
_ULEB |= {"GNU_addr_index", "GNU_str_index"}
_BLOCK_LENGTHS = {"block1": 1, "block2": 2, "block4": 4}


@dataclass(frozen=True)
class Encoding:
    """What a unit's header says about the values in it."""

    version: int
    address_size: int
    offset_size: int

    @cached_property
    def fixed_sizes(self) -> dict[str, int]:
        sizes = {form: size for size, forms in _BY_SIZE.items() for form in forms.split()}
        sizes |= dict.fromkeys(_OFFSETS, self.offset_size)
        sizes["addr"] = self.address_size
        sizes["ref_addr"] = self.address_size if self.version == 2 else self.offset_size
        return sizes

    def read(self, cursor: Cursor, form: str) -> RawValue:
        size = self.fixed_sizes.get(form)
        if size is not None:
            return cursor.unsigned(size)
        if form == "string":
            return cursor.string()
        if form in ("exprloc", "block"):
            return cursor.take(cursor.uleb())
        if form in _BLOCK_LENGTHS:
            return cursor.take(cursor.unsigned(_BLOCK_LENGTHS[form]))
        if form in _ULEB:
            return cursor.uleb()
        if form == "sdata":
            return cursor.sleb()
        raise DamagedError(f"a value has the unknown form {form}")


def read_form(cursor: Cursor) -> str:
    code = cursor.uleb()
    return FORM_NAMES.get(code) or hex(code)
