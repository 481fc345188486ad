"""One script gives the same on the simulator and through QEMU, mspdebug and simavr."""

import re

import pytest

from tests.hardware.devices import SERVERS, device_on
from tests.scripts import EXAMPLES

pytestmark = pytest.mark.slow

CHECKPOINTS = EXAMPLES / "checkpoints"

STORES = """
#include <stdint.h>
#define KEEP __attribute__((noinline))
volatile uint8_t low;
volatile uint8_t padding[80];
volatile uint16_t word;
volatile uint32_t wide;
volatile struct { uint8_t a, b; uint16_t c; } pair;
volatile uint16_t table[8];
NV volatile uint16_t boots;
volatile uint16_t sink;

KEEP void put(volatile uint16_t *place, uint16_t value) { *place = value; }
KEEP uint16_t get(volatile uint16_t *place) { volatile uint16_t copy = *place; return copy + 1; }
KEEP void fill(volatile uint16_t *from, uint8_t count) { while (count--) *from++ = count; }
KEEP void done(void) { sink = 1; }

int main(void) {
    boots++;
    for (uint8_t i = 0; i < 6; i++) {
        low = i / 2;
        wide += 0xc000;
        if (i & 1)
            word = 7;
        else if (i & 2)
            put(&word, 0x100 * i);
        pair.b = i;
        pair.c = pair.a;
        put(&table[i], i & 2);
        sink = get(&table[2]);
    }
    fill(table, 8);
    done();
    for (;;) continue;
}
"""
SCRIPTS = {
    "same-value stores": "(on (write word) (output (hits) word)) (on (write low) (output low))",
    "values in parts": "(on (change wide) (output (old) (new))) (on (change word) (output (new)))",
    "members": "(on (write pair.b) (output 'b pair.b)) (on (change pair) (output pair.c pair.b))",
    "arrays": "(on (write table[2]) (output (hits))) (on (change table) (output (ref table 1)))",
    "reads": "(on (read table[2]) (output (hits))) (on (write table[2]) (output 'stored))",
    "the stack": "(on (write 'stack) (output (reg 'sp)))",
    "calls": "(on (call put) (output (arg 1))) (on (return get) (output (return-value)))",
    "stores beside breakpoints": """(on (write word) (output 'stored))
        (on (line "app.c" 26) (output 'line)) (on (return put) (output 'returned))""",
    "transient values": '(invariant "small" (< word #x200)) (invariant "short" (< wide #x30000))',
    "power failures": """(on (nth 3 (change wide)) (power-fail!))
        (on (nth 9 (call put)) (power-fail!))
        (on boot (output boots (boot-cause) padding[5]))""",
    "faults": """(on (nth 2 (call put)) (flip! wide 17) (poke! pair.a 9))
        (on (nth 4 (call put)) (skip!)) (on (call done) (set-reg! 'r8 5) (output (reg 'r8)))
        (on finish (output wide pair table))""",
    "stubs": "(stub get 77) (on (change sink) (output sink))",
}


def course(outcome):
    violations = [
        (one.id, one.boot, one.count, one.frames[0].pc, [shown.text for shown in one.values])
        for one in outcome.violations
    ]
    return outcome.stop, outcome.boots, outcome.outputs, violations, outcome.complete


@pytest.fixture(scope="module", params=SERVERS)
def stores(request, tmp_path_factory):
    with device_on(request.param, tmp_path_factory.mktemp("stores"), STORES) as device:
        yield device


@pytest.mark.parametrize("script", SCRIPTS)
def test_triggers_fire_alike(stores, script):
    """QEMU stops before a store, and the other two after it."""
    simulated, real = (
        stores.run(SCRIPTS[script], is_real, until="done", keep_going=True)
        for is_real in (False, True)
    )
    assert simulated.outputs or simulated.violations
    assert course(real) == course(simulated)


@pytest.mark.sparse
@pytest.mark.parametrize("is_fixed", [False, True])
@pytest.mark.parametrize("server", SERVERS)
def test_one_script_finds_the_bad_restore(server, is_fixed, tmp_path):
    sources = {path.name: path.read_text() for path in sorted(CHECKPOINTS.glob("*.[ch]"))}
    script = re.sub(r"\(firmware .*", "", (CHECKPOINTS / "predicate.scm").read_text())
    with device_on(server, tmp_path, sources, *["-DFIXED"] * is_fixed) as device:
        outcomes = [device.run(script, is_real, until="app_done") for is_real in (False, True)]
    simulated, real = (([v.id for v in one.violations], one.outputs, one.boots) for one in outcomes)
    assert real == simulated
    assert real[0] == ([] if is_fixed else ["bad-restore-of-state"])
    assert outcomes[1].exit_code() == (0 if is_fixed else 1)
