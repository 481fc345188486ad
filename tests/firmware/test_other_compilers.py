"""The habits of TI's compiler and of GCC for MSP430, which Debian lacks, in handmade images."""

import contextlib

import pytest

from tests.device import Device
from tests.firmware.compilers import MSP430
from tests.firmware.handmade import (
    INT,
    Entry,
    code,
    data,
    debug_sections,
    function,
    on_stack,
    register,
)
from tests.firmware.stepping import backtrace, moments, read_local
from wringerx.errors import InputError
from wringerx.firmware import InMemory, InRegister, Piece, describe_value

TI_FAR_TYPE, TI_BRANCH = 0x4080, 0x4088
PLUS = b"\x23"
# The EABI's attributes for MSP430X with the large code model and the restricted data model.
LARGE_MODEL = """
.section __TI_build_attributes, "", @progbits
.byte 'A'
.long 22
.asciz "mspabi"
.byte 1
.long 11
.byte 4, 2, 6, 2, 8, 3
"""
WORK = """
        .short 0x140a           ; pushm.a #1, r10
        sub #4, sp
framed: mov r12, 0(sp)
stored: mov 12(sp), r10
        add #4, sp
        .short 0x160a           ; popm.a #1, r10
        .short 0x0110           ; reta
"""


def variable(name, location, type="int", tag="variable"):
    return Entry(tag, name=name, type=type, location=location)


def parameter(name, location):
    return variable(name, location, tag="formal_parameter")


@pytest.fixture(scope="module")
def ti(tmp_path_factory):
    """It has a unit for each function and variable, and others for the types."""
    types = [
        INT,
        Entry(TI_FAR_TYPE, "far", type="int"),
        Entry("volatile_type", "volatile", type="far"),
        Entry("pointer_type", "pointer", type="int", address_class=20),
        Entry(
            "structure_type",
            "thread",
            Entry("member", name="state", type="volatile", data_member_location=PLUS + b"\0"),
            Entry("member", name="next", type="pointer", data_member_location=PLUS + b"\2"),
            byte_size=6,
        ),
    ]
    work = function(
        "work",
        parameter("first", register(12)),
        parameter("last", on_stack(12)),
        variable("first", on_stack(0)),
        variable("last", register(10)),
        variable("twin", on_stack(2)),
        variable("twin", register(11)),
        variable("buffer", "buffer$1"),
        Entry(TI_BRANCH, low_pc="stored"),
        type="pointer",
    )
    units = [variable("thread", "thread", "thread")], [work], [function("main")], types
    source = data("thread", 6, ".short -2\n.long 0x12344") + data("buffer$1", 2)
    source += data("plain$2", 2) + code("work", WORK) + code("main", ".short 0x0110")
    source += LARGE_MODEL + debug_sections("TI MSP430 C/C++ Codegen", *units)
    # LLVM's own attributes would hide TI's.
    script = "SECTIONS { /DISCARD/ : { *(.MSP430.attributes) } } INSERT AFTER .text"
    flags = "-g0", "-Wl,--script=discard.ld"
    return MSP430.load(tmp_path_factory.mktemp("ti"), {"a.S": source, "discard.ld": script}, *flags)


def test_far_types_offset_expressions_and_20_bit_pointers_are_read(ti):
    thread = ti.lookup("thread")
    value = describe_value(ti, thread.type, ti.read(thread.address, 6))
    assert value.json == {"state": -2, "next": 0x12344}
    assert ti.warnings == ()


def test_the_build_attributes_give_the_size_of_pointers(ti):
    assert ti.find_type("int *").size == 4


def test_a_function_s_static_is_found_without_its_number(ti):
    assert ti.lookup("work::buffer") == ti.lookup("buffer") == ti.lookup("buffer$1")
    assert ti.lookup("plain") == ti.lookup("plain$2")


def test_a_function_has_its_signature_though_its_unit_has_no_types(ti):
    work = ti.lookup("work")
    assert [parameter.name for parameter in work.parameters] == ["first", "last"]
    assert ti.return_value(work).location == (Piece(4, InRegister(12)),)
    assert ti.lookup("main").parameters == ()


def test_an_argument_on_the_stack_is_described_from_after_the_prologue(ti):
    work = ti.lookup("work")
    assert ti.argument(work, 1).location == (Piece(2, InMemory(1, 4)),)
    assert ti.local("last", work.address) == ti.argument(work, 1)


def test_a_parameter_is_read_from_its_home_only_once_it_is_stored(ti):
    assert ti.local("first", ti.lookup("work").address).location == (Piece(2, InRegister(12)),)
    with pytest.raises(InputError, match="not yet stored"):
        ti.local("first", ti.lookup("framed").address)
    assert ti.local("first", ti.lookup("stored").address).location == (Piece(2, InMemory(1, 0)),)


@pytest.mark.parametrize("name", ["last", "twin"])
def test_a_register_with_no_lifetime_is_refused(ti, name):
    with pytest.raises(InputError, match="does not say when its register holds it"):
        ti.local(name, ti.lookup("stored").address)


@pytest.fixture(scope="module")
def mspgcc(tmp_path_factory):
    variadic = function(
        "variadic",
        parameter("format", b"\x91\0"),
        Entry("unspecified_parameters"),
        parameter("format", b"\x91\2"),
        frame_base=on_stack(2),
    )
    source = code("variadic", "ret") + code("main", "ret") + code("_reset_vector__", "br #main")
    source += debug_sections("GNU C 4.7.2", [INT, variadic])
    folder = tmp_path_factory.mktemp("mspgcc")
    return MSP430.load(folder, {"a.S": source}, "-g0", "-Wl,-e,_reset_vector__")


def test_mspgcc_passes_values_from_r15_down(mspgcc):
    main = mspgcc.lookup("main")
    assert mspgcc.argument(main, 1).location == (Piece(2, InRegister(14)),)
    assert mspgcc.return_value(main).location == (Piece(2, InRegister(15)),)


def test_a_parameter_that_is_listed_again_after_the_ellipsis_is_ignored(mspgcc):
    variadic = mspgcc.lookup("variadic")
    assert len(variadic.parameters) == 1
    assert mspgcc.argument(variadic, 0).location == (Piece(2, InMemory(1, 2)),)


# How GCC joins a `long` that came in r15 and on the stack: it moves the return address down.
SPLIT = """
        decd sp
        mov 2(sp), 0(sp)
        push r10
        mov r15, 4(sp)
joined: pop r10
        mov @sp, 2(sp)
        incd sp
        ret
"""
CALLER = "push #0x1234\n mov #0x5678, r15\n call #split\n incd sp\n call #done"
LOOP = """
        nop
start:  inc r12
updated: mov r11, r13
overwritten: inc r15
halved: ret
"""
PIECES = register(14) + b"\x93\2" + register(15) + b"\x93\2"


@pytest.fixture(scope="module")
def gcc(tmp_path_factory):
    def throughout(code):
        return [("start", ".Lloop_end", code)]

    split = function(
        "split",
        *(variable(name, register(12), tag="formal_parameter") for name in "abc"),
        variable("wide", b"\x91\x7e", "long", tag="formal_parameter"),
        frame_base=b"\x9c",
    )
    loop = function(
        "loop",
        variable("counter", throughout(register(12))),
        variable("dead", throughout(register(13))),
        variable("pair", throughout(PIECES), "long"),
        variable("timeless", register(12)),
    )
    wrapped = PLUS + b"\xfc" + b"\xff" * 8 + b"\1"
    field = {"name": "field", "type": "long", "byte_size": 4, "bit_size": 14}
    entries = [
        INT,
        Entry("base_type", "long", name="long", byte_size=4, encoding=5),
        Entry("union_type", None, Entry("member", **field, bit_offset=2), name="u", byte_size=4),
        Entry(
            "structure_type",
            None,
            Entry("member", **field, bit_offset=-14, data_member_location=wrapped),
            name="s",
            byte_size=2,
        ),
    ]
    source = code("main", CALLER) + code("done", "jmp done") + code("split", SPLIT)
    source += code("loop", LOOP) + debug_sections("GNU C17 12.2.0", [*entries, split, loop])
    return MSP430.load(tmp_path_factory.mktemp("gcc"), {"a.S": source}, "-g0")


def test_a_split_argument_and_the_caller_are_found_as_the_return_address_moves(gcc):
    device, values = Device(gcc), {}
    for moment in moments(device):
        assert [frame.pc for frame in backtrace(device)] == [moment.pc, *moment.resumes]
        with contextlib.suppress(InputError):
            values[moment.pc] = read_local(device, gcc.local("wide", moment.pc))
    assert set(values.values()) == {bytes.fromhex("78563412")}
    assert {gcc.lookup("split").address, gcc.lookup("joined").address} <= values.keys()


@pytest.mark.parametrize(
    ("name", "last_true", "first_false"),
    [
        ("dead", "updated", "overwritten"),
        ("pair", "overwritten", "halved"),
        ("timeless", "start", "updated"),
    ],
)
def test_a_register_that_gcc_forgets_to_take_back_is_refused(gcc, name, last_true, first_false):
    assert isinstance(gcc.local(name, gcc.lookup(last_true).address).location[0].source, InRegister)
    with pytest.raises(InputError, match="its register may have been given to something else"):
        gcc.local(name, gcc.lookup(first_false).address)


def test_a_register_that_is_changed_in_place_still_holds_its_variable(gcc):
    assert gcc.local("counter", gcc.lookup("halved").address).location == (
        Piece(2, InRegister(12)),
    )


@pytest.mark.parametrize("name", ["union u", "struct s"])
def test_a_bit_field_s_storage_unit_may_begin_before_its_struct(gcc, name):
    field = gcc.find_type(name).member("field")
    assert (field.offset, field.bit_offset, field.bit_size) == (0, 0, 14)


def test_keils_compiler_keeps_the_types_in_another_unit_and_marks_no_prototypes(tmp_path):
    work = function("work", parameter("first", register(12)))
    source = code("work", "ret") + code("main", "ret") + debug_sections("ArmCC", [work], [INT])
    (first,) = MSP430.load(tmp_path, {"a.S": source}, "-g0").lookup("work").parameters
    assert (first.name, first.type.name) == ("first", "int")


def test_a_weak_handler_in_assembly_gives_way_to_the_one_that_is_linked(tmp_path):
    weak = Entry("subprogram", name="tick", low_pc=".Lweak", high_pc=".Lweak_end")
    source = code("tick", "ret") + code("main", "ret\n.Lweak: jmp .Lweak\n.Lweak_end:")
    firmware = MSP430.load(tmp_path, {"a.S": source + debug_sections("Assembler", [weak])}, "-g0")
    assert firmware.read(firmware.lookup("tick").address, 2) == b"\x30\x41"


def test_tis_methods_take_their_parameters_types_from_the_class(tmp_path):
    def untyped(name, number):
        return Entry("formal_parameter", name=name, location=register(number))

    declared = Entry(
        "subprogram", "send", Entry("formal_parameter", type="int"), name="send", declaration=1
    )
    radio = Entry("class_type", "radio", declared, name="Radio", byte_size=1)
    send = function("send", untyped("this", 12), untyped("byte", 13), specification="send")
    units = [send, function("main", untyped("count", 12))], [INT, radio]
    source = code("send", "ret") + code("main", "ret") + debug_sections("TI MSP430", *units)
    firmware = MSP430.load(tmp_path, {"a.S": source}, "-g0")
    this, byte = (firmware.argument(firmware.lookup("send"), index) for index in range(2))
    assert (this.type.name, byte.type.name) == ("Radio *", "int")
    assert byte.location == (Piece(2, InRegister(13)),)
    with pytest.raises(InputError, match="does not say where it is"):
        firmware.argument(firmware.lookup("main"), 0)
