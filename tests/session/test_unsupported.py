"""What the simulator lacks is exit code 3 with its name, and never the firmware's crash."""

import subprocess

import pytest

from examples.build import MSP430
from tests.scripts import run
from tests.toolchain import build_avr, build_cortex_m, build_msp430, require
from wringerx.errors import TargetError

DONE = '__attribute__((noinline)) void done(void) { for (;;) __asm__ volatile(""); }\n'


def program(assembly):
    return DONE + f'int main(void) {{ __asm__ volatile("{assembly}"); done(); }}'


@pytest.mark.parametrize(
    ("core", "encoding", "name"),
    [
        ("cortex-m4", 0xEE300B00, "vadd.f64"),
        ("cortex-m4", 0xE8D00FAF, "lda"),
        ("cortex-m4", 0xFE800A00, "vmaxnm.f32"),
        ("cortex-m3", 0xEE300A00, "vadd.f32"),
        ("cortex-m3", 0xFA80F080, "qadd"),
        ("cortex-m0plus", 0xFBB0F0F0, "udiv"),
    ],
)
def test_an_instruction_of_a_bigger_cortex_m(tmp_path, core, encoding, name):
    elf = build_cortex_m(tmp_path, program(f".inst.w {encoding:#x}"), core=core)
    with pytest.raises(TargetError, match=f"{core} cannot run the instruction `{name}` at .*main"):
        run("", elf=elf, until="done")


@pytest.mark.parametrize("assembly", ["udf #0", "udf #254", ".word 0x0b00ee30"])
def test_a_trap_or_data_is_a_crash(tmp_path, assembly):
    outcome = run("", elf=build_cortex_m(tmp_path, program(assembly)), until="done")
    assert [violation.id for violation in outcome.violations] == ["crash-in-main"]


def test_an_msp430x_instruction_on_the_classic_cpu(tmp_path):
    chip = tmp_path / "classic.toml"
    chip.write_text('extends = "msp430fr5969"\ncore = "msp430"')
    elf = build_msp430(tmp_path, program(".short 0x151a"))
    with pytest.raises(TargetError, match="cannot run the instruction `pushm"):
        run("", elf=elf, until="done", chip=str(chip))


def test_an_image_that_is_marked_for_the_msp430x_on_the_classic_cpu(tmp_path):
    elf = build_msp430(tmp_path, program(""))
    attributes = tmp_path / "attributes"
    attributes.write_bytes(b"A\x12\0\0\0mspabi\0\1\7\0\0\0\4\2")  # Tag_ISA is 2
    update = f"--update-section=.MSP430.attributes={attributes}"
    subprocess.run([require("llvm-objcopy"), update, elf], check=True)
    with pytest.raises(TargetError, match="for the MSP430X, whose instructions msp430f1611 lacks"):
        run("", elf=elf, chip="msp430f1611")


def linked_with(folder, name, address):
    return build_msp430(folder, program(""), f"-Wl,--defsym={name}={address:#x}")


def test_an_msp430_with_the_same_memory_and_other_registers(tmp_path):
    elf = linked_with(tmp_path, "WDTCTL", 0x1CC)
    with pytest.raises(TargetError, match=r"not simulated: its WDTCTL is at 0x01cc, .* at 0x015c"):
        run("", elf=elf, until="done")
    assert run("", elf=elf, until="done", chip="msp430fr5969").stop == "finished"
    assert run("", elf=linked_with(tmp_path, "WDTCTL", 0x15C), until="done").stop == "finished"


def with_fram_from(folder, start, *flags):
    layout = (MSP430 / "msp430fr5969.ld").read_text(encoding="utf-8").replace("0x0800", "0x0400")
    layout = layout.replace("0x4400, LENGTH = 0xbb80", f"{start}, LENGTH = 0x3000")
    return build_msp430(folder, {"app.c": program(""), "a.ld": layout}, "-Wl,-T,a.ld", *flags)


def test_an_image_that_starts_at_the_fram_of_a_smaller_msp430_is_for_that(tmp_path):
    assert run("", elf=with_fram_from(tmp_path, 0xC200), until="done").chip.name == "msp430fr5739"


def test_no_chip_is_suggested_that_lacks_the_memory(tmp_path):
    with pytest.raises(TargetError, match="not simulated") as refusal:
        run("", elf=with_fram_from(tmp_path, 0x3D00, "-Wl,--defsym=WDTCTL=0x1cc"))
    assert refusal.value.hint == "describe the chip with --chip FILE.toml"


def test_an_avr_with_other_vectors_than_the_chip_that_is_named(tmp_path):
    flags = {"chip": "atmega328p", "until": "done"}
    with pytest.raises(TargetError, match="atmega32u4 with 43 vectors, but atmega328p has 26"):
        run("", elf=build_avr(tmp_path, program(""), chip="atmega32u4"), **flags)
    relative = build_avr(tmp_path, program(""), chip="atmega168")
    assert run("", elf=relative, **flags).stop == "finished"


def test_an_image_with_no_attributes_on_too_small_a_core(tmp_path):
    elf = build_cortex_m(tmp_path, program(""))
    subprocess.run([require("arm-none-eabi-objcopy"), "-R", ".ARM.attributes", elf], check=True)
    with pytest.raises(TargetError, match="cortex-m0plus cannot run the instruction `"):
        run("", elf=elf, until="done", chip="cortex-m0plus")


def test_a_rom_that_is_called_by_a_pointer_gets_its_stub(tmp_path):
    source = DONE + "int main(void) { ((void (*)(void))0x1fff1ff1)(); done(); }"
    elf = build_cortex_m(tmp_path, source)
    (crash,) = run("", elf=elf, until="done").violations
    assert (
        run(crash.explanation.partition(" it with ")[2], elf=elf, until="done").stop == "finished"
    )
