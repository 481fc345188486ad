"""Names and hints that a first script for one's own firmware depends on."""

import io
import json

import pytest

import wringerx
from tests.scripts import ANY_FIRMWARE, EXAMPLES, error, outputs, run
from tests.search.hunts import hunt
from tests.toolchain import build_avr, build_cortex_m, build_msp430
from wringerx.cli import main
from wringerx.errors import InputError
from wringerx.firmware import Firmware, Frame
from wringerx.report.terminal import frame_text

GAUGE = """
#include <avr/eeprom.h>
#include <avr/interrupt.h>
struct { uint8_t ticks, spare[2]; } volatile state;
uint8_t EEMEM saved = 1;
ISR(TIMER0_OVF_vect) { state.ticks++; }
__attribute__((noinline)) void done(void) { for (;;) __asm__ volatile(""); }
int main(void) {
    if (eeprom_read_byte(&saved) == 0xff) for (;;);
    eeprom_write_byte(&saved, 2);
    eeprom_write_byte(&saved, 3);
    TCCR0B = 1, TIMSK0 = 1;
    sei();
    while (state.ticks < 2);
    done();
}
"""
METER = """
namespace app {
enum class Mode { Off, On };
enum class Link { Off, Up };
struct Stage { virtual int run() { return 1; } };
struct Filter : Stage { int gain = 2; };
template <typename T> struct Store {
    T kept;
    __attribute__((noinline)) void save(T value) { kept = value; }
};
template <typename T> __attribute__((noinline)) T twice(T value) { return value + value; }
__attribute__((section(".fram"))) Store<Mode> store = {Mode::Off};
Filter filter;
Stage *volatile stage = &filter;
volatile Link link = Link::Up;
volatile int number = 1;
}
extern "C" __attribute__((noinline)) void done() { for (;;) __asm__ volatile(""); }
extern "C" int main() {
    app::store.save(app::Mode::On);
    app::number = app::twice(app::number) + app::twice(0.5f) + app::stage->run() + int(app::link);
    done();
}
"""


@pytest.fixture(scope="module")
def gauge(tmp_path_factory):
    return {"elf": build_avr(tmp_path_factory.mktemp("gauge"), GAUGE), "until": "done"}


@pytest.fixture(scope="module")
def meter(tmp_path_factory):
    flags = ("-xc++", "-O0", "-fno-rtti", "-fno-exceptions")
    return {"elf": build_cortex_m(tmp_path_factory.mktemp("meter"), METER, *flags), "until": "done"}


@pytest.mark.parametrize("name", ["TIMER0_OVF_vect", "__vector_16"])
def test_an_avr_handler_goes_by_avr_libcs_names(gauge, name):
    script = f"""(on (call {name}) (output 1)) (on (interrupt {name}) (output 2))
                 (on (return {name}) (output (= {name} __vector_16)))"""
    assert outputs(script, **gauge) == [1, 2, True] * 2


def test_a_handler_with_an_asm_label_is_one_function():
    elf = EXAMPLES / "sensing" / "blink.elf"
    firmware = Firmware.load(elf)
    assert firmware.lookup("__vector_15") is firmware.lookup("tick_interrupt")
    names = ("tick_interrupt", "__vector_15", "TIMER0_COMP_vect")
    script = "".join(f"(on (nth 1 (interrupt {name})) (output {name}))" for name in names)
    first, *others = outputs(script, elf=elf, until="(return tick_interrupt)")
    assert others == [first, first]


def test_a_vector_with_no_handler_is_no_function(gauge):
    assert "no handler for that vector" in error("(on (call INT1_vect) 1)", **gauge)


def test_the_linkers_marks_give_way_to_real_names(gauge):
    names = {function.name for function in Firmware.load(gauge["elf"]).functions()}
    assert {"__init", "__bad_interrupt", "__vector_16"} <= names
    assert not {"__dtors_end", "__vector_2", "__vector_default"} & names


def test_a_failure_in_a_library_names_its_caller(gauge):
    found = hunt("", **gauge)
    (strike,) = found.findings[0].strikes
    assert strike.frame.function == "eeprom_write_byte"
    assert [(frame.function, frame.line) for frame in strike.callers] == [("main", 10)]


def test_a_hunt_says_what_it_assumes_of_eeprom(gauge):
    found = hunt("(stub eeprom_read_byte 1)", **gauge)
    assert any("EEPROM" in text for text in found.assumptions)


@pytest.mark.parametrize("script", ["state.ticks", "(= 1 IDLE)"])
def test_a_name_that_needs_debug_information_says_how_to_get_it(tmp_path, script):
    assert "compile it with -g" in error(script, elf=build_avr(tmp_path, GAUGE, "-g0"))


@pytest.mark.parametrize(
    ("script", "hint"), [("&state.peak", "(address-of state.peak)"), ("*state", "state[0]")]
)
def test_an_operator_of_c_gets_its_spelling(script, hint):
    assert f"write {hint}" in error(script)


def test_cpp_names_are_written_as_in_the_source(meter):
    script = """(on (return Store::save) (output (= store.kept Mode::On) Link::Off app::Link::Up))
                (on (call app::Store<app::Mode>::save) (output (arg 1)))
                (on (call twice<float>) (output (arg 0)))"""
    assert outputs(script, **meter) == [1, True, 0, 1, 0.5]
    assert "`app::Link::Off` or `app::Mode::Off`" in error("Off", **meter)
    assert "`app::twice<float>` or `app::twice<int>`" in error("(on (call twice) 1)", **meter)
    (violation,) = run('(on finish (violation "shown" stage))', **meter).violations
    assert violation.values[0].text == "&app::filter"


def test_a_frame_names_a_method_with_its_class(meter):
    (violation,) = run('(on (write store.kept) (violation "here"))', **meter).violations[-1:]
    assert [frame.function for frame in violation.frames[:2]] == ["Store::save", "main"]


def test_a_backtrace_leaves_out_start_up_code_that_has_no_name(gauge):
    (violation,) = run('(on (call eeprom_read_byte) (violation "here"))', **gauge).violations
    assert [frame.function for frame in violation.frames] == ["eeprom_read_byte", "main"]


def test_symbols_lists_enumerators_as_scripts_write_them(meter, capsys):
    assert main(["symbols", str(meter["elf"]), "Link::", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["symbols"]
    assert {(one["name"], one["kind"], one["value"]) for one in found} == {
        ("app::Link::Off", "constant", 0),
        ("app::Link::Up", "constant", 1),
    }
    assert outputs("(output app::Link::Up)", **meter) == [1]


def test_disassembly_shows_a_literal_pool_as_words(tmp_path, monkeypatch, capsys):
    source = "volatile int count; int main(void) { for (;;) count++; }"
    elf = build_cortex_m(tmp_path, source, core="cortex-m0plus")
    monkeypatch.setattr("sys.stdin", io.StringIO(",dis main"))
    assert main(["repl", "--elf", str(elf)]) == 0
    *code, literal = capsys.readouterr().out.splitlines()
    assert literal.endswith(f".word {Firmware.load(elf).lookup('count').address:#x}  ; count")
    assert any(" str " in line for line in code)


@pytest.mark.parametrize(
    ("build", "flags"),
    [
        (build_msp430, ()),
        (build_cortex_m, ("-Wl,--defsym=flash_start=0",)),
        (build_cortex_m, ("-Wl,--defsym=flash_start=0x08000000",)),
    ],
)
def test_a_store_by_a_null_pointer_is_not_taken_for_missing_memory(tmp_path, build, flags):
    source = """
    __attribute__((noinline)) void done(void) { __asm__ volatile(""); }
    volatile int *volatile nowhere;
    int main(void) { nowhere[2] = 1; done(); }"""
    outcome = run("#t", elf=build(tmp_path, source, *flags), until="done")
    (text,) = [*outcome.warnings, *(one.explanation for one in outcome.violations)]
    assert "null pointer" in text and "--nv" not in text


def test_memory_that_was_meant_to_last_is_named(meter):
    with pytest.raises(InputError, match=r"with --nv \.fram$"):
        hunt("", **meter)
    script = "(define-event restore (call main)) (on (nth 1 restore) (power-fail!))"
    assert run(script, **meter).warnings[-1].endswith("with --nv .fram")
    assert run(script, nv=(".fram",), **meter).warnings == []


def test_load_needs_no_script():
    assert main(["load", "--elf", str(ANY_FIRMWARE), "--until", "app_done"]) == 0


def test_a_c_librarys_path_is_shortened():
    frame = Frame(16, "exit", "../" * 8 + "newlib/exit.c", 5)
    assert frame_text(frame) == "exit at .../newlib/exit.c:5 (0x0010)"


def test_a_campaign_keeps_apart_functions_of_one_name(meter, tmp_path):
    file = tmp_path / "skips.toml"
    file.write_text('[[faults]]\nmodel = "instruction-skip"\nduring = ["Stage::run", "main"]\n')
    (table,) = wringerx.run_campaign(file, jobs=1, **meter).json["tables"]
    assert {group["name"] for group in table["functions"]} == {"app::Stage::run", "main"}
