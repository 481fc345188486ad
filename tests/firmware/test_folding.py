"""Functions with the same code keep their names and types, and are known to be folded."""

import pytest

from tests.firmware.compilers import AVR_GCC, compiler
from tests.scripts import outputs, run

SOURCE = """
#define BODY { x = v; y = v + 1; x = y; y = x; x = 3; y = x + 1; x = y + 2; y = x + 7; }
#define KEPT __attribute__((noinline))
volatile int x, y;
static void pointed1(int v) BODY
static void pointed2(int v) BODY
void (*volatile first)(int) = pointed1, (*volatile second)(int) = pointed2;
KEPT static void called1(short v) BODY
KEPT static void called2(short v) BODY
#ifdef __cplusplus
extern "C" {
#endif
KEPT void single(void) { x = 77; }
void alias(void) __attribute__((alias("single")));
KEPT void done(void) { for (;;) x = 0; }
int main(void) { first(1); second(2); called1(x); called2(y); alias(); done(); }
#ifdef __cplusplus
}
#endif
"""


@pytest.mark.parametrize(
    ("tool", "file"),
    [
        ("cortex-m4-gcc -Os", "app.c"),
        ("cortex-m4-gcc -O2", "app.c"),
        ("cortex-m4-gcc -O2 -flto", "app.c"),
        ("cortex-m4-gcc -Os", "app.cpp"),
        ("cortex-m0plus-gcc -Os", "app.c"),
        ("cortex-m4 -ffunction-sections -Wl,--icf=all", "app.c"),
    ],
)
def test_folded_functions_know_each_other(tmp_path, tool, file):
    firmware = compiler(tool).load(tmp_path, {file: SOURCE}, "-fno-exceptions")
    for one, other in (("pointed1", "pointed2"), ("called1", "called2")):
        for name, twin in ((one, other), (other, one)):
            function = firmware.function_named(name)
            assert [parameter.name for parameter in function.parameters] == ["v"]
            assert twin in firmware.folded_with(function)
    for name in ("single", "main"):
        assert firmware.folded_with(firmware.function_named(name)) is None


def test_a_function_that_became_a_jump_is_a_trigger(tmp_path):
    elf = compiler("cortex-m4-gcc -Os").build(tmp_path, SOURCE)
    script = "(on (call pointed2) (output (arg 0))) (on (return pointed2) (output 0))"
    assert outputs(script, elf=elf, until="done") == [2, 0]
    warnings = run(script, elf=elf, until="done").warnings
    assert ["`pointed2` is folded with" in text for text in warnings] == [True, True]


def test_a_fold_that_old_gcc_does_not_describe_is_found(tmp_path):
    firmware = AVR_GCC.load(tmp_path, SOURCE)
    for name, twin in (("pointed1", "pointed2"), ("called2", "called1")):
        assert firmware.folded_with(firmware.function_named(name)) == (twin,)


def test_the_same_code_twice_is_no_fold(tmp_path):
    firmware = compiler("cortex-m4-gcc -O2 -fno-ipa-icf").load(tmp_path, SOURCE)
    assert {firmware.folded_with(function) for function in firmware.functions()} == {None}
