"""`line`, `call` and `return` fire once for each execution, in optimised code too."""

import re
from collections import Counter
from random import Random

import pytest

from tests.effort import seeds
from tests.firmware.compilers import compiler
from tests.lang.inlining_programs import inlining_program
from tests.scripts import error, run
from wringerx.errors import InputError
from wringerx.firmware import Firmware
from wringerx.lang.values import to_json

# With the least share of triggers that must be exact, and come with no warning.
TOOLS = {
    "msp430 -O0": 1,
    "msp430 -Os": 0.7,
    "msp430 -O2": 0.7,
    "msp430-clang -O2": 0.7,
    "cortex-m0plus-gcc -O0": 1,
    "cortex-m3-gcc -O3": 0.7,
    "cortex-m4 -O2": 0.4,
}
PRELUDE = """#define INLINE static inline __attribute__((always_inline))
volatile int port, level, other;
__attribute__((noinline)) int get(void) { return other; }
__attribute__((noinline)) void done(void) { for (;;) __asm__ volatile(""); }
"""


def from_main(script, elf, **flags):
    """What a script outputs once `main` has begun, and the warnings."""
    outcome = run(f"(on (call main) (output 'main)) {script}", elf=elf, until="done", **flags)
    found = [to_json(value) for value in outcome.outputs]
    return found[found.index("main") + 1 :], [w for w in outcome.warnings if "never" not in w]


def has_code(firmware, line):
    try:
        return bool(firmware.line_addresses("app.c", line))
    except InputError:
        return False


@pytest.mark.parametrize(("tool", "share"), TOOLS.items())
def test_a_trigger_alternates_with_its_store_or_warns(tmp_path, tool, share):
    verdicts = Counter()
    for seed in seeds(2):
        program = inlining_program(Random(seed))
        elf = compiler(tool).build(tmp_path, program.source)
        firmware = Firmware.load(elf)
        pairs = [
            (f'(line "app.c" {line})', f"(write {variable})")
            for line, variable in program.lines.items()
            if has_code(firmware, line)
        ]
        for name in program.functions:
            pairs += [(f"(call {name})", f"(write {name}_in)")]
            pairs += [(f"(write {name}_out)", f"(return {name})")]
        script = " ".join(
            f"(on {trigger} (output (list {number} {side})))"
            for number, pair in enumerate(pairs)
            for side, trigger in enumerate(pair)
        )
        events, warnings = from_main(script, elf, like_hardware=seed % 2 == 1)
        for number, pair in enumerate(pairs):
            sides = "".join(str(side) for of, side in events if of == number)
            is_doubted = any(trigger in warning for trigger in pair for warning in warnings)
            assert is_doubted or re.fullmatch("(01)*", sides), (seed, pair, sides)
            verdicts[is_doubted] += 1
    assert verdicts[False] >= share * verdicts.total()


@pytest.fixture(params=TOOLS)
def build(request, tmp_path):
    return lambda source: compiler(request.param).build(tmp_path, PRELUDE + source)


TWICE = """INLINE void send(int x) {
    port = x;
}
int main(void) { level = 1; send(1);
    level = 5; send(2); done(); }
"""
UNROLLED = """INLINE void send(int x) {
    port = x;
}
int main(void) { for (int i = 0; i < 3; i++) {
    level++;
    send(level); }
    done(); }
"""


@pytest.mark.parametrize(("source", "levels"), [(TWICE, [1, 5]), (UNROLLED, [1, 2, 3])], ids="tu")
def test_every_copy_fires(build, source, levels):
    elf = build(source)
    for trigger in ('(line "app.c" 6)', "(call send)", "(return send)"):
        assert from_main(f"(on {trigger} (output level))", elf) == (levels, []), trigger


def test_a_line_in_pieces_fires_once(build):
    elf = build("""int main(void) { level = 1;
    port = (other ? get() : 3) +
        level
        + get(); done(); }""")
    assert from_main('(on (line "app.c" 6) (output level))', elf) == ([1], [])


def test_an_inlined_function_returns_by_each_way_out_and_after_its_last_call(build):
    elf = build("""__attribute__((noinline)) void bump(void) { level++; }
    INLINE void step(void) { if (other++ & 1) { port = 1; return; } bump(); }
    __attribute__((noinline)) void last(void) { port = 0; step(); }
    int main(void) { step(); port = 0; step(); last(); last(); done(); }""")
    found, warnings = from_main("(on (return step) (output (list level port)))", elf)
    assert (found, warnings) == ([[1, 0], [1, 1], [2, 0], [2, 1]], [])


def test_an_inlined_function_has_no_return_value(build):
    elf = build(
        "INLINE int f(void) { other = 1; return port; } int main(void) { level = f(); done(); }"
    )
    message = error("(on (return f) (output (return-value)))", elf=elf, until="done")
    assert "`(return-value)` is unknown where `f` is inlined" in message


def test_copies_that_cannot_be_told_from_a_macro_get_a_warning(tmp_path):
    source = "int main(void) { for (int i = 0; i < 3; i++)\n port = 4;\n done(); }"
    elf = compiler("msp430 -O2").build(tmp_path, PRELUDE + source)
    _, (warning,) = from_main('(on (line "app.c" 6) (output port))', elf)
    assert '(line "app.c" 6) may fire too often or too seldom' in warning
