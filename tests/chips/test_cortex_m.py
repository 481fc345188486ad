"""The core, vector table and memory that an ELF implies, and whole runs on them."""

import struct
import subprocess

import pytest

from tests import scripts
from tests.cortex_m.build import CORES, FOLDER
from tests.toolchain import build_cortex_m, require
from wringerx.chips import chip_for, fit_chip, load_chip
from wringerx.errors import InputError, TargetError
from wringerx.firmware import Firmware

DONE = '__attribute__((noinline)) void done(void) { __asm__ volatile(""); }\n'
PROGRAM = DONE + "volatile int count = 3; int main(void) { count++; done(); }"
LAYOUT = (FOLDER / "cortex_m.ld").read_text(encoding="utf-8")


def memory(chip):
    return [(r.kind, r.start, r.end) for r in chip.regions if r.kind != "peripheral"]


def linked(folder, layout, source=PROGRAM):
    return build_cortex_m(folder, {"app.c": source, "app.ld": layout}, "-Wl,-T,app.ld")


def by_gcc(folder, *flags, source=PROGRAM):
    (folder / "app.c").write_text(source, encoding="utf-8")
    command = [require("arm-none-eabi-gcc"), "-mthumb", "-Os", "-g", "-nostdlib"]
    command += ["-T", FOLDER / "cortex_m.ld", FOLDER / "start.c", "app.c", "-o", "app.elf", *flags]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "app.elf"


@pytest.mark.parametrize("core", CORES)
def test_the_firmware_decides_the_core_and_runs_on_it_or_a_bigger_one(core, tmp_path):
    elf = build_cortex_m(tmp_path, PROGRAM, "-Wl,--defsym=flash_start=0x08004000", core=core)
    chip = chip_for(Firmware.load(elf))
    assert (chip.name, chip.vector_table) == (core, 0x08004000)
    assert memory(chip) == [("flash", 0x08004000, 0x08005000), ("ram", 0x20000000, 0x20010000)]
    for name in CORES[CORES.index(core) :]:
        script = "(on finish (output count SCB_VTOR))"
        assert scripts.outputs(script, elf=elf, until="done", chip=name) == [4, 0x08004000]
    for name in CORES[: CORES.index(core)]:
        with pytest.raises(TargetError, match=f"is built for {core}, whose instructions {name}"):
            fit_chip(load_chip(name), Firmware.load(elf))


@pytest.mark.parametrize(
    ("flags", "lack"),
    [
        ("-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16", "double precision"),
        ("-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-sp-d16", "FPv5"),
        ("-mcpu=cortex-m23", "ARMv8-M baseline"),
        ("-mcpu=cortex-m33", "ARMv8-M mainline"),
        ("-mcpu=cortex-a7", "the A profile"),
        ("-mcpu=arm7tdmi", "no Cortex-M"),
    ],
)
def test_firmware_for_another_core_is_refused_by_name(flags, lack, tmp_path):
    firmware = Firmware.load(by_gcc(tmp_path, *flags.split()))
    with pytest.raises(TargetError, match=lack):
        chip_for(firmware)
    with pytest.raises(TargetError, match=lack):
        fit_chip(load_chip("cortex-m4"), firmware)


def test_without_attributes_the_core_must_be_named(tmp_path):
    elf = by_gcc(tmp_path, "-mcpu=cortex-m4", "-mfloat-abi=hard")
    assert chip_for(Firmware.load(elf)).name == "cortex-m4"
    subprocess.run([require("arm-none-eabi-objcopy"), "-R", ".ARM.attributes", elf], check=True)
    assert "name it with --chip" in scripts.error("", elf=elf)
    assert scripts.run("", elf=elf, until="done", chip="cortex-m4").stop == "finished"


def as_by_armlink(elf, cpu):
    """One segment, which holds the image of RAM too, and a command line in place of attributes."""
    content = bytearray(elf.read_bytes())
    start, count = struct.unpack_from("<I12xH", content, 28)
    headers = [struct.unpack_from("<5I", content, start + 32 * i) for i in range(count)]
    end = max(offset + size for kind, offset, _, _, size in headers if kind == 1 and size)
    struct.pack_into("<I", content, start + 16, end - headers[0][1])
    struct.pack_into("<H", content, 44, 1)
    content = content.replace(b".ARM.attributes", b".ARM.forgotten_")
    changed = elf.with_suffix(".axf")
    changed.write_bytes(content.replace(b"?" * 20, cpu.ljust(20).encode()))
    return changed


def test_keils_linker_names_the_core_and_keeps_initial_values_in_flash(tmp_path):
    comment = f'__asm__(".ident \\"ArmLink --strict --cpu={"?" * 20} --map\\"");'
    elf = build_cortex_m(tmp_path, PROGRAM + comment, core="cortex-m0plus")
    script = "(on (nth 1 (call done)) (power-fail!)) (on (call done) (output count))"
    flags = {"elf": as_by_armlink(elf, "Cortex-M0+"), "until": "(nth 2 (call done))"}
    assert scripts.outputs(script, **flags) == [4, 4]
    cores = {"M0": "m0plus", "M3": "m3", "M4": "m4", "M4.fp": "m4", "M4.fp.sp": "m4"}
    for cpu, core in cores.items():
        assert chip_for(Firmware.load(as_by_armlink(elf, f"Cortex-{cpu}"))).name == f"cortex-{core}"
    for cpu, lack in {"M7.fp.dp": "double", "M7.fp.sp": "FPv5", "M33": "ARMv8-M main"}.items():
        with pytest.raises(TargetError, match=lack):
            chip_for(Firmware.load(as_by_armlink(elf, f"Cortex-{cpu}")))


def test_the_vector_table_may_follow_a_boot_loader(tmp_path):
    layout = LAYOUT.replace("SECTIONS {", "SECTIONS { .boot : { LONG(7) . = 256; } > FLASH")
    assert chip_for(Firmware.load(linked(tmp_path, layout))).vector_table == 256


def test_firmware_with_no_vector_table_is_refused(tmp_path):
    layout = LAYOUT.replace(
        ".vectors : { KEEP(*(.vectors)) } > FLASH", "/DISCARD/ : { *(.vectors) }"
    )
    assert "has no vector table" in scripts.error("", elf=linked(tmp_path, layout))


def test_ram_may_start_in_a_vendor_area_and_reach_past_the_stack_to_a_heap(tmp_path):
    layout = LAYOUT.replace("0x20000000", "0x1fff8000") + "__HeapLimit = 0x20020000;"
    chip = chip_for(Firmware.load(linked(tmp_path, layout)))
    assert memory(chip)[1:] == [("ram", 0x1FFF8000, 0x20020000)]


def test_a_read_only_section_in_sram_is_ram(tmp_path):
    layout = LAYOUT.replace("/DISCARD/", ".stack : { KEEP(*(.stack)) } > RAM /DISCARD/")
    source = PROGRAM + '__attribute__((section(".stack"))) const char stack[64] = {1};'
    chip = chip_for(Firmware.load(linked(tmp_path, layout, source)))
    assert memory(chip)[1:] == [("ram", 0x20000000, 0x20010000)]


def test_a_bus_error_names_its_address_and_external_memory_mends_it(tmp_path):
    source = DONE + "int main(void) {\n ++*(volatile int *)0x60000004;\n done(); }"
    elf = build_cortex_m(tmp_path, source)
    (crash,) = scripts.run("", elf=elf, until="done").violations
    assert (crash.id, crash.frames[0].line) == ("crash-in-main", 3)
    assert "HardFault: it accessed 0x60000004" in crash.explanation
    assert "add it with --nv" in crash.explanation
    script = """(on (nth 1 (call done)) (power-fail!))
                (on (nth 2 (call done)) (output (peek #x60000004 'u32)) (finish!))"""
    assert scripts.outputs(script, elf=elf, nv=("0x60000000:16",)) == [1]


def test_a_sam_chips_port_for_pins_is_registers_on_the_m0plus(tmp_path):
    source = DONE + "int main(void) { *(volatile int *)0x60000018 = 1; done(); }"
    outcome = scripts.run(
        "", elf=build_cortex_m(tmp_path, source, core="cortex-m0plus"), until="done"
    )
    assert outcome.stop == "finished" and "`0x60000018`" in outcome.warnings[-1]


def test_a_store_to_flash_does_nothing_and_is_warned_of(tmp_path):
    source = DONE + "int main(void) { *(volatile int *)0xf00 = 1; done(); }"
    elf, script = build_cortex_m(tmp_path, source), "(on finish (output (peek #xf00 'u8)))"
    outcome = scripts.run(script, elf=elf, until="done")
    assert outcome.outputs == [0xFF]
    assert "stores to flash do nothing, such as the one to 0xf00" in outcome.warnings[0]
    outcome = scripts.run(script, elf=elf, until="done", nv=("0xf00:4",))
    assert (outcome.outputs, outcome.warnings) == ([1], [])


def test_newlib_prints_through_semihosting(tmp_path):
    source = """
        #include <math.h>
        #include <stdio.h>
        void initialise_monitor_handles(void);
        volatile float two = 2;
        int main(void) { initialise_monitor_handles(); printf("%.5f\\n", sqrtf(two)); done(); }"""
    flags = ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-Wl,--defsym=end=bss_end,--gc-sections"]
    flags += ["-Wl,--start-group", "-lm", "-lc", "-lrdimon", "-lgcc", "-Wl,--end-group"]
    outcome = scripts.run("", elf=by_gcc(tmp_path, *flags, source=DONE + source), until="done")
    assert outcome.serial == {"semihosting": b"1.41421\n"}


def test_a_script_answers_a_register_that_the_firmware_polls(tmp_path):
    source = DONE + "int main(void) { while (*(volatile int *)0x40021000 != 2) {} done(); }"
    elf = build_cortex_m(tmp_path, source)
    assert "(answer 0x40021000 VALUE)" in scripts.run("", elf=elf, until="done").doubts[0]
    assert scripts.run("(answer #x40021000 2)", elf=elf, until="done").stop == "finished"


@pytest.mark.parametrize(
    ("core", "counts"), [("cortex-m0plus", (4, 2)), ("cortex-m3", (6, 4)), ("cortex-m4", (6, 4))]
)
def test_like_hardware_has_the_comparators_of_the_core(core, counts, tmp_path):
    elf = build_cortex_m(tmp_path, PROGRAM, core=core)
    session = scripts.session(
        "(on (write count) (output (new)))", elf=elf, until="done", like_hardware=True
    )
    can = session.nodes[0].probe.capabilities
    assert (can.comparators, can.watch_comparators) == counts
    assert session.run().outputs[-1] == 4


def test_a_chip_file_gives_its_own_memory_but_must_keep_the_system(tmp_path):
    path = tmp_path / "mine.toml"
    regions = """[regions]
        flash = { start = 0, size = 0x8000, kind = "flash" }
        fram = { start = 0x2000_0000, size = 0x2_0000, kind = "nv" }\n"""
    path.write_text(f'extends = "cortex-m4"\n{regions}', encoding="utf-8")
    chip = fit_chip(load_chip(path), Firmware.load(build_cortex_m(tmp_path, PROGRAM)))
    assert memory(chip) == [("flash", 0, 0x8000), ("nv", 0x20000000, 0x20020000)]
    text = f'machine = "arm"\nclock_hz = 1000\n{regions}[vectors]\nRESET = 1'
    path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match='hint: start it with extends = "cortex-m0plus"'):
        load_chip(path)
