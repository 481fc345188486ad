"""What the MSP430 decoder says of an instruction, and that the simulator does just that."""

import random
from itertools import product

import pytest

from tests.effort import EFFORT
from tests.sim.board import (
    CHIP,
    CLASSIC,
    CPUOFF,
    CRASH,
    FRAM,
    GIE,
    PC,
    RAM,
    READ,
    SP,
    SR,
    UNSUPPORTED,
    WRITE,
    Board,
    assemble,
)
from wringerx.isa import Access, Assignment, Flow, isa_for

ISA = isa_for(CHIP)
HERE, FAR = 0x8000, 0x10100
# Every operation, width and mode, with the four special registers and two ordinary ones.
OPCODES = {
    "two operands": [
        operation | source << 8 | modes << 4 | destination
        for operation, modes in product(range(0x4000, 0x10000, 0x1000), range(16))
        for source, destination in product(range(6), range(5))
    ],
    "one operand": range(0x1000, 0x1400),
    "jumps": range(0x2000, 0x4000, 31),
    "address instructions": range(0x1000),
    "several registers": range(0x1400, 0x1800),
    "extension words": [*range(0x1800, 0x2000)] * 4,
}


def decode(*words, address=HERE):
    return ISA.decode(b"".join(word.to_bytes(2, "little") for word in words), address)


def assembled(source):
    program = assemble(source)
    address = program.labels["main"]
    return ISA.decode(program.firmware.read(address, program.labels["end"] - address), address)


def sum_of(registers, base, offset, bits):
    return ((0 if base is None else registers[base]) + offset) % (1 << bits)


def address_of(access, registers, bits):
    bits = 16 if access.wraps and registers[access.base] < 0x10000 else bits
    return sum_of(registers, access.base, access.offset, bits) & ~(access.size > 1)


def check_effects(instruction, before, after, stop, bits):
    if not instruction.text.startswith("rpt") or "pushx" not in instruction.text:
        assert stop.accesses == [
            (WRITE if a.write else READ, address_of(a, before, bits), a.size)
            for a in instruction.accesses
        ]

    expected = dict(enumerate(before))
    for assignment in instruction.assignments:
        number = assignment.register
        if assignment.offset is None:
            expected[number] = after[number]
        else:
            value = sum_of(before, assignment.source, assignment.offset, assignment.bits or bits)
            expected[number] = value & ~1 if number == SP else value
    assert dict(enumerate(after)) == expected | {PC: after[PC], SR: after[SR]}

    following = instruction.address + instruction.size
    places = {
        Flow.NEXT: [following],
        Flow.BRANCH: [following, instruction.target],
        Flow.JUMP: [instruction.target],
        Flow.CALL: [instruction.target],
    }
    if instruction.flow in places:
        assert after[PC] in places[instruction.flow]
    else:
        assert instruction.target is None


def some_of(opcodes, chance):
    return opcodes if EFFORT > 1 else chance.sample(opcodes, len(opcodes) // 3)


@pytest.mark.parametrize("group", OPCODES)
@pytest.mark.parametrize(
    ("chip", "here"), [(CLASSIC, HERE), (CHIP, HERE), (CHIP, FAR)], ids=range(3)
)
def test_the_simulator_does_what_the_decoder_says(chip, here, group):
    chance, isa = random.Random(f"{group} {chip.core} {here}"), isa_for(chip)
    board = Board.at_main("", chip=chip, extra_nv=[range(FRAM.stop, 1 << 20)])
    board.watch(0, 1 << 20, READ | WRITE)
    for opcode in some_of(OPCODES[group], chance):
        words = [chance.choice((1, -1)) * chance.randrange(0x2000, 0x3000) for _ in range(3)]
        if group == "extension words":
            words[0] = chance.choice(OPCODES[chance.choice(("two operands", "one operand"))])
        code = b"".join((word & 0xFFFF).to_bytes(2, "little") for word in [opcode, *words])
        board.write(here, code)
        for number in range(16):
            page = chance.choice((0, 0, 0x10000, 0xF0000))
            board.set_register(
                number, page + chance.randrange(0x5000, 0x7000) * chance.choice((1, 2))
            )
        board.set_register(PC, here)
        board.set_register(SR, chance.getrandbits(9) & ~(CPUOFF | GIE))
        before, instruction = board.registers(), isa.decode(code, here)
        bits = isa.register_bits
        if instruction and any(
            address_of(a, before, bits) < RAM.start for a in instruction.accesses
        ):
            continue  # a peripheral could reset the chip
        stop = board.run_until(instructions=0, resume=True)
        assert (instruction is None) == (stop.reason in (CRASH, UNSUPPORTED)), hex(opcode)
        if chip.core == "msp430x":  # the classic CPU names the other's instructions
            assert (isa.unsupported_name(code) is not None) == (stop.reason == UNSUPPORTED)
        if instruction:
            check_effects(instruction, before, board.registers(), stop, bits)


@pytest.mark.parametrize(
    "text",
    [
        "mov r4, r5",
        "add.b #1, r15",
        "cmp #0x1234, &0x1c00",
        "xor @r4, -2(sp)",
        "subc @r4+, r5",
        "bis #8, sr",
        "rra 4(r5)",
        "push #-1",
        "pop r10",
        "call r4",
        "br #0x4400",
        "ret",
        "reti",
    ],
)
def test_the_text_is_what_was_assembled(text):
    assert assembled(text).text == text


@pytest.mark.parametrize(
    ("words", "text", "flow", "target"),
    [
        ([0x0110], "reta", Flow.RETURN, None),
        ([0x13B1, 0x2344], "calla #0x12344", Flow.CALL, 0x12344),
        ([0x134C], "calla r12", Flow.INDIRECT_CALL, None),
        ([0x0180, 0x2344], "bra #0x12344", Flow.JUMP, 0x12344),
        ([0x0C00], "bra @r12", Flow.INDIRECT_JUMP, None),
        ([0x0C3D, 0xFFFC], "mova -4(r12), r13", Flow.NEXT, None),
        ([0x0CEC], "adda r12, r12", Flow.NEXT, None),
        ([0x024C], "rlam.a #1, r12", Flow.NEXT, None),
        ([0x0F5C], "rrum #4, r12", Flow.NEXT, None),
        ([0x143A], "pushm.a #4, r10", Flow.NEXT, None),
        ([0x1737], "popm #4, r10", Flow.NEXT, None),
        ([0x1881, 0x40F2, 0x2345, 0x3000], "movx.a #0x12345, &0x13000", Flow.NEXT, None),
        ([0x19CD, 0x100C], "rpt r13 { rrux r12", Flow.NEXT, None),
    ],
)
def test_msp430x_instructions_have_their_text_and_flow(words, text, flow, target):
    instruction = decode(*words)
    assert (instruction.text, instruction.flow, instruction.target) == (text, flow, target)


@pytest.mark.parametrize(
    ("source", "flow", "target"),
    [
        ("nop", Flow.NEXT, None),
        ("cmp r4, pc", Flow.NEXT, None),
        ("br #0x5000", Flow.JUMP, 0x5000),
        ("call #0x5000", Flow.CALL, 0x5000),
        ("call r4", Flow.INDIRECT_CALL, None),
        ("br 2(r4)", Flow.INDIRECT_JUMP, None),
        ("add r4, pc", Flow.INDIRECT_JUMP, None),
        ("ret", Flow.RETURN, None),
        ("reti", Flow.RETURN, None),
    ],
)
def test_the_flow_is_as_exact_as_the_instruction_allows(source, flow, target):
    instruction = assembled(source)
    assert (instruction.flow, instruction.target) == (flow, target)


def test_the_msp430x_pushes_through_the_stack_pointer_once_it_is_lowered():
    push = isa_for(CHIP).decode(bytes.fromhex("11120400"), HERE)
    assert (push.text, push.accesses[0]) == ("push 4(sp)", Access(False, SP, 2, 2, wraps=True))


def test_the_classic_cpu_calls_through_the_stack_pointer_once_it_is_lowered():
    call = isa_for(CLASSIC).decode(bytes.fromhex("91120400"), HERE)
    assert (call.text, call.accesses[0]) == ("call 4(sp)", Access(False, SP, 2, 2))


def test_relative_targets_are_made_absolute():
    assert (decode(0x23FE).text, decode(0x23FE).flow) == ("jne 0x7ffe", Flow.BRANCH)
    assert (decode(0x3C01).target, decode(0x3C01).flow) == (HERE + 4, Flow.JUMP)
    assert decode(0x5030, 0x10).target == HERE + 4 + 0x10  # add #16, pc
    assert decode(0x4480, 0x10).accesses == (Access(True, None, HERE + 2 + 0x10, 2),)


@pytest.mark.parametrize(
    ("source", "assignments"),
    [
        ("mov #0x1234, r4", [(4, None, 0x1234)]),
        ("mov.b #-1, r4", [(4, None, 0xFF)]),
        ("mov r5, r4", [(4, 5, 0, 16)]),
        ("sub #6, sp", [(SP, SP, -6, 16)]),
        ("push r4", [(SP, SP, -2)]),
        ("mov.b @r5+, r4", [(5, 5, 1), (4, None, None)]),
        ("add r5, r4", [(4, None, None)]),
        ("cmp #1, r4", []),
    ],
)
def test_assignments_are_known_where_they_are_a_register_plus_a_constant(source, assignments):
    assert assembled(source).assignments == tuple(Assignment(*a) for a in assignments)


def test_an_instruction_that_is_cut_short_is_not_decoded():
    whole = bytes.fromhex("b2403412001c")  # mov #0x1234, &0x1c00
    assert [ISA.decode(whole[:size], HERE) for size in range(6)] == [None] * 6
    assert ISA.decode(whole + bytes(100), HERE).size == 6


def test_registers_have_their_numbers_and_their_usual_names():
    names = ("PC", "r0", "sp", "sr", "R2", "r15", "r16", "lr")
    assert [ISA.register_number(name) for name in names] == [0, 0, 1, 2, 2, 15, None, None]


def test_a_vector_leads_somewhere_only_if_the_firmware_sets_it():
    program = assemble("")
    assert ISA.vector_target(program.firmware, CHIP.vectors["RESET"]) == program.labels["_start"]
    assert ISA.vector_target(program.firmware, CHIP.vectors["WDT"]) is None
