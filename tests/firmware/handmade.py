"""DWARF 3 written by hand as assembly, for what no compiler at hand would write."""

from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_FORM, ENUM_DW_TAG


class Entry:
    """A value is a number, an expression as bytes, or text: a name, a label or an entry's `id`.

    A location may be a list of two labels and an expression each.
    """

    def __init__(self, tag: str | int, id: str | None = None, *children: "Entry", **attributes):
        self.tag = ENUM_DW_TAG[f"DW_TAG_{tag}"] if isinstance(tag, str) else tag
        self.id, self.children, self.attributes = id, children, attributes

    def write(self, info: list[str], abbreviations: list[str]) -> None:
        encoded = {name: _encode(name, value) for name, value in self.attributes.items()}
        code = len(abbreviations) + 1
        fields = [code, self.tag, int(bool(self.children))]
        for name, (form, _) in encoded.items():
            fields += [ENUM_DW_AT[f"DW_AT_{name}"], ENUM_DW_FORM[f"DW_FORM_{form}"]]
        abbreviations.append(f".uleb128 {', '.join(map(str, fields))}, 0, 0")
        info += [f".L{self.id}:"] * bool(self.id)
        info += [f".uleb128 {code}", *(text for _, text in encoded.values())]
        for child in self.children:
            child.write(info, abbreviations)
        info += [".byte 0"] * bool(self.children)


def _encode(name: str, value: int | str | bytes | list) -> tuple[str, str]:
    if isinstance(value, list):
        items = [f".long {a}, {b}\n.short {len(code)}\n{_bytes(code)}" for a, b, code in value]
        table = "\n".join(['.pushsection .debug_loc, "", @progbits\n3:', *items, ".long 0, 0"])
        return "data4", f"{table}\n.popsection\n.long 3b"
    if isinstance(value, int):
        return "sdata", f".sleb128 {value}"
    if isinstance(value, bytes):
        return "block1", _bytes(bytes([len(value), *value]))
    if name in ("type", "abstract_origin", "specification"):
        return "ref_addr", f".long .L{value} - .Linfo"
    if name in ("low_pc", "high_pc"):
        return "addr", f".long {value}"
    if name == "location":
        return "block1", f".byte 5, 3\n.long {value}"
    return "string", f'.asciz "{value}"'


def _bytes(content: bytes) -> str:
    return f".byte {', '.join(map(str, content))}"


def debug_sections(producer: str, *units: list[Entry]) -> str:
    """Link this with `-g0`, so that its sections are the first of their names."""
    info, abbreviations = [], []
    for entries in units:
        info += [".long 2f - 1f", "1: .short 3", ".long 0", ".byte 4"]
        root = Entry("compile_unit", None, *entries, name="../app.c", language=2, producer=producer)
        root.write(info, abbreviations)
        info.append("2:")
    sections = ['.section .debug_info, "", @progbits', ".Linfo:", *info]
    sections += ['.section .debug_abbrev, "", @progbits', *abbreviations, ".byte 0\n"]
    return "\n".join(sections)


def data(name: str, size: int, content: str = "") -> str:
    body = content or f".skip {size}"
    return f".data\n.balign 2\n.type {name}, @object\n.size {name}, {size}\n{name}: {body}\n"


def code(name: str, body: str) -> str:
    """It ends at the label `.LNAME_end`."""
    return f".text\n.global {name}\n.type {name}, @function\n{name}:\n{body}\n.L{name}_end:\n"


def function(name: str, *children: Entry, id: str | None = None, **attributes) -> Entry:
    place = {"low_pc": name, "high_pc": f".L{name}_end"}
    return Entry("subprogram", id, *children, name=name, external=1, **place, **attributes)


def register(number: int) -> bytes:
    return bytes([0x50 + number])


def on_stack(offset: int) -> bytes:
    return bytes([0x71, offset])


INT = Entry("base_type", "int", name="int", byte_size=2, encoding=5)
