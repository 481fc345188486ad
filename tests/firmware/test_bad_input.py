"""Files that are not firmware, and firmware that is damaged."""

import contextlib
import functools
import io
import itertools
import os
import struct
from random import Random

import pytest
from elftools.elf.elffile import ELFFile

from tests.effort import scaled, seeds
from tests.firmware.compilers import ARM_GCC, MSP430, compiler, run
from tests.firmware.handmade import INT, Entry, code, data, debug_sections
from wringerx.errors import InputError
from wringerx.firmware import Firmware, describe_value
from wringerx.firmware.elf import MAX_FILE_SIZE

PROGRAM = """
struct item { struct item *next; int (*act)(char); enum { A, B } kind : 2; char name[2][3]; } item;
volatile int in;
static inline int twice(int x) { static int calls; calls += in; return 2 * x + calls; }
__attribute__((noinline)) int work(int a, long b) { int c = twice(a); in = c; return c + b; }
int main(void) { for (int i = 0; i < in; i++) work(i, in); return item.kind; }
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return MSP430.build(tmp_path_factory.mktemp("image"), PROGRAM).read_bytes()


def refusal(path):
    with pytest.raises(InputError) as caught:
        Firmware.load(path)
    assert str(path) in caught.value.message
    return str(caught.value)


def written(folder, content):
    (folder / "bad.elf").write_bytes(content)
    return folder / "bad.elf"


def patched(content, offset, replacement):
    return content[:offset] + replacement + content[offset + len(replacement) :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b":020000040000FA\n:00000001FF\n", "is not an ELF file\nhint: .* a .hex or .bin file"),
        (b"@4400\n31 40 00 24\nq\n", "is not an ELF file"),
        (b"!<arch>\n", "is not an ELF file"),
        (b"\x7fELF", "is truncated: it ends inside the ELF header"),
        (b"\x7fELF" + bytes(100), "is damaged"),
    ],
)
def test_a_file_of_another_kind_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        Firmware.load(written(tmp_path, content))


def test_what_is_not_a_readable_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "it is not a regular file" in refusal(tmp_path)
    assert "it is not a regular file" in refusal(tmp_path / "pipe")
    assert "No such file" in refusal(tmp_path / "missing.elf")
    with pytest.raises(InputError, match="no file can have that name"):
        Firmware.load(tmp_path / "a\0b")


def test_a_huge_file_is_refused_unread(tmp_path):
    os.truncate(path := written(tmp_path, b""), MAX_FILE_SIZE + 1)
    assert "larger than the limit of 256 MiB" in refusal(path)


def test_a_file_cut_short_anywhere_is_called_truncated(tmp_path, image):
    for length in [*range(4, len(image), 37), len(image) - 1]:
        assert "is truncated" in refusal(written(tmp_path, image[:length]))


@pytest.mark.parametrize("how", ["--strip-all", "--strip-sections"])
def test_a_stripped_image_is_refused(tmp_path, image, how):
    run("llvm-objcopy", how, path := written(tmp_path, image))
    assert "is stripped: it has no symbols\nhint: use the file from before" in refusal(path)


def test_a_file_of_debug_information_alone_is_refused(tmp_path, image):
    run("llvm-objcopy", "--only-keep-debug", path := written(tmp_path, image))
    assert "holds no code" in refusal(path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target=x86_64-none-elf", "wrong architecture: 64-bit X86_64"),
        ("--target=aarch64-none-elf", "wrong architecture: 64-bit AARCH64"),
        ("--target=riscv32-none-elf", "wrong architecture: 32-bit RISCV"),
        ("--target=armeb-none-eabi", "wrong architecture: big-endian 32-bit ARM"),
        ("--target=msp430", "is a relocatable object file, not a program\nhint: link it first"),
    ],
)
def test_code_for_something_else_is_refused(tmp_path, flags, message):
    run("clang", flags, "-xc", "-c", "-", "-o", tmp_path / "a.o", input=PROGRAM)
    assert message in refusal(tmp_path / "a.o")


def test_a_shared_library_is_refused(tmp_path):
    path = ARM_GCC.build(
        tmp_path, PROGRAM, "-shared", "-fPIC", "-mcpu=cortex-m3", "-Wl,-Ttext=0x1000"
    )
    assert "is not linked to fixed addresses" in refusal(path)


def test_iar_s_own_machine_number_is_named(tmp_path, image):
    assert "IAR's XLINK" in refusal(written(tmp_path, patched(image, 18, b"\x30\x04")))


def sections_of(content):
    return {section.name: section for section in ELFFile(io.BytesIO(content)).iter_sections()}


@pytest.mark.parametrize("size", [0, 2**32 - 1])
def test_a_compressed_section_that_claims_any_size_is_not_unpacked(tmp_path, size):
    content = ARM_GCC.build(tmp_path, PROGRAM, "-gz").read_bytes()
    start = sections_of(content)[".debug_info"]["sh_offset"]
    path = written(tmp_path, patched(content, start + 4, struct.pack("<I", size)))
    assert "section .debug_info has an impossible size" in refusal(path)


def test_damaged_debug_information_leaves_the_symbols_and_a_warning(tmp_path, image):
    start = sections_of(image)[".debug_info"]["sh_offset"]
    firmware = Firmware.load(written(tmp_path, patched(image, start, b"\xf0\xff\xff\x7f")))
    assert not firmware.lookup("in").typed
    assert "some debug information is damaged and is ignored" in firmware.warnings[0]


def member(type, offset=0, name="m"):
    return Entry("member", name=name, type=type, data_member_location=offset)


def doubling(tag, child, **attributes):
    """60 types that each have the next one twice."""
    ids = ["bad", *(f"t{number}" for number in range(60))]
    pairs = itertools.pairwise([*ids, "int"])
    return [Entry(tag, id, child(inner), child(inner), **attributes) for id, inner in pairs]


@pytest.mark.parametrize(
    "types",
    [
        pytest.param([Entry("typedef", "bad", name="t", type="bad")], id="a typedef of itself"),
        pytest.param([Entry("pointer_type", "bad", type="bad")], id="a pointer to itself"),
        pytest.param([Entry("const_type", "bad", abstract_origin="bad")], id="its own origin"),
        pytest.param(
            [Entry("structure_type", "bad", member("bad"), byte_size=2)], id="a struct in itself"
        ),
        pytest.param(
            [Entry("structure_type", "bad", member("int", 2), byte_size=2)], id="a member outside"
        ),
        pytest.param(
            [Entry("array_type", "bad", Entry("subrange_type", count=2**40), type="int")],
            id="an endless array",
        ),
        pytest.param([Entry("base_type", "bad", name="t", byte_size=-1)], id="a negative size"),
        pytest.param(doubling("union_type", member, byte_size=2), id="2**60 members"),
        pytest.param(
            doubling("subroutine_type", lambda type: Entry("formal_parameter", type=type)),
            id="2**60 parameters",
        ),
    ],
)
def test_an_impossible_type_is_ignored_with_a_warning(tmp_path, types):
    entries = [INT, *types, Entry("variable", name="x", type="bad", location="x")]
    source = data("x", 2) + code("main", "ret") + debug_sections("handmade", entries)
    firmware = MSP430.load(tmp_path, {"a.S": source}, "-g0")
    assert firmware.lookup("x").type.name == "uint16_t"
    assert "damaged and is ignored" in firmware.warnings[0]


def ask_everything(firmware):
    """Only the questions that are documented to fail may do so, and only with an InputError."""
    refusable = contextlib.suppress(InputError)
    firmware.optimised_out()
    for name in firmware.names():
        with refusable:
            firmware.lookup(name)
    for variable in firmware.variables():
        content = bytes(range(1, 256))[: variable.type.size]
        if len(content) == variable.type.size:
            describe_value(firmware, variable.type, content)
    for question in (
        lambda: firmware.find_type("struct item"),
        lambda: firmware.line_addresses("app.c", 5),
    ):
        with refusable:
            question()
    for function in firmware.functions():
        with refusable:
            firmware.argument(function, 1)
        with refusable:
            firmware.return_value(function)
        for pc in (address for span in function.ranges[:2] for address in span[:60:6]):
            firmware.backtrace(pc, [0x2000] * 16, lambda _, size: b"\x50\x44\0\0"[:size])
            for name in "abcix":
                with refusable:
                    firmware.local(name, pc)


@functools.cache
def parts_of(content):
    """The start and the size of each section, and of the headers."""
    parts = [(s["sh_offset"], s["sh_size"]) for s in sections_of(content).values() if s["sh_size"]]
    return [*parts, (0, 180), (ELFFile(io.BytesIO(content))["e_shoff"], 800)]


def corrupted(content, chance):
    """A few bytes of the headers or of one section are changed."""
    start, size = chance.choice(parts_of(content))
    damaged = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at = min(start + chance.randrange(size), len(content) - 4)
        flipped = bytes([damaged[at] ^ 1 << chance.randrange(8)])
        patch = chance.choice([flipped, flipped, chance.randbytes(1), b"\0", b"\xff" * 4])
        damaged[at : at + len(patch)] = patch
    return bytes(damaged)


@pytest.mark.parametrize(
    "tool", ["msp430", "msp430 -O0 -gdwarf-2", "msp430-clang -gdwarf-4", "arm-gcc -flto"]
)
def test_random_damage_gives_an_input_error_or_a_usable_image(tmp_path, tool):
    content, loaded = compiler(tool).build(tmp_path, PROGRAM).read_bytes(), 0
    for seed in seeds(40):
        try:
            firmware = Firmware.load(written(tmp_path, corrupted(content, Random(seed))))
        except InputError:
            continue
        ask_everything(firmware)
        loaded += 1
    assert loaded > scaled(20)
