"""Triggers on what only Thumb has: conditions, indexed and multiple accesses, and inline tables."""

import pytest

from tests.analysis.images import load, real_gaps, watch
from tests.scripts import outputs, run
from tests.search.hunts import hunt
from tests.toolchain import build_cortex_m

MAIN = """
unsigned words[4] __attribute__((section(".noinit"))), after __attribute__((section(".noinit")));
int run(int);
__attribute__((noinline, weak)) void done(void) { for (;;) __asm__ volatile(""); }
int main(void) { for (int i = 0; i < 4; i++) run(i); done(); }
"""
START = """.syntax unified
    .text
    .global run
    .type run, %function
run:
    movw r2, :lower16:words
    movt r2, :upper16:words
"""


def build(folder, body):
    sources = {"app.c": MAIN, "run.S": f"{START}{body}\n.ltorg\n.size run, . - run\n"}
    return build_cortex_m(folder, sources, core="cortex-m3")


@pytest.fixture(params=["unrestricted", "breakpoints", "polling"])
def target(request, tmp_path):
    if request.param == "unrestricted":
        return {"until": "done"}
    count = 99 if request.param == "breakpoints" else 0
    debug = f"comparators = {count}\nwatch_comparators = 0\nwatch_cost = 100"
    (chip := tmp_path / "poor.toml").write_text(f'extends = "cortex-m3"\n[debug]\n{debug}')
    return {"until": "done", "like_hardware": True, "chip": chip}


ON_WRITE = "(on (write words[1]) (output (reg 'r0)))"
CASES = {
    "a conditional store": (
        "cmp r0, #2; ite lo; strlo r0, [r2, #4]; strhs r0, [r2]; bx lr",
        [0, 1],
    ),
    "an index": ("str r0, [r2, r0, lsl #2]; bx lr", [1]),
    "several registers": ("adds r2, #12; stmdb r2!, {r0, r1}; bx lr", [0, 1, 2, 3]),
    "a literal that looks like IT": (
        "ldr r2, =words; cmp r0, #3; b 1f; .short 0xbf08; 1: str r0, [r2, #4]; bx lr",
        [0, 1, 2, 3],
    ),
    "a table": (
        "tbb [pc, r0]; 0: .byte (1f - 0b) / 2, (2f - 0b) / 2, (2f - 0b) / 2, (1f - 0b) / 2;"
        "2: bx lr; 1: str r0, [r2, #4]; bx lr",
        [0, 3],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_write_fires_only_when_it_happens(tmp_path, target, case):
    body, values = CASES[case]
    assert outputs(ON_WRITE, elf=build(tmp_path, body), **target) == values


def test_a_conditional_return_or_tail_call_fires_only_when_it_is_taken(tmp_path, target):
    body = """push {r4, lr}
        cmp r0, #1; itt eq; moveq r0, #10; popeq {r4, pc}
        pop {r4, lr}
        cmp r0, #2; it eq; beq tail
        adds r0, #20; bx lr
        .size run, . - run
        .type tail, %function
    tail: cmp r0, #2; it ne; bxne lr
        movs r0, #30; bx lr"""
    sources = {"app.c": MAIN, "run.S": START + body}
    elf = build_cortex_m(tmp_path, sources, core="cortex-m3")
    assert outputs("(on (return run) (output (reg 'r0)))", elf=elf, **target) == [20, 10, 30, 23]


def test_a_line_in_an_it_block_fires_only_if_its_condition_holds(tmp_path, target):
    source = """volatile int port, other;
    __attribute__((noinline, weak)) void done(void) { for (;;) __asm__ volatile(""); }
    __attribute__((noinline)) void put(volatile int *to, int x) { if (x > 1)
        *to = x;
        other = x; }
    int main(void) { for (int i = 0; i < 4; i++) put(&port, i); done(); }"""
    code = load(elf := build_cortex_m(tmp_path, source, "-O2", core="cortex-m3"))
    put = code.routine(code.firmware.lookup("put").address)
    assert any(instruction.skipped for instruction in put.instructions.values())
    assert outputs('(on (line "app.c" 4) (output (local "x")))', elf=elf, **target) == [2, 3]


def test_addresses_are_known_from_literals_and_from_halves(tmp_path):
    body = """str r0, [r2, #4]
        ldr r3, =after; str r0, [r3]
        cmp r0, #1; it eq; moveq r3, r2; str r0, [r3]; bx lr"""
    code = load(build(tmp_path, body))
    run = code.firmware.lookup("run").ranges[0]

    def texts(sites):
        return [code.instruction(site.address).text for site in sites if site.address in run]

    words, after = watch(code, "words"), watch(code, "after")
    assert (texts(words.must), texts(words.may)) == (["str r0, [r2, #4]"], ["str r0, [r3]"])
    assert (texts(after.must), texts(after.may)) == (["str r0, [r3]"], ["str r0, [r3]"])
    assert real_gaps(words) == []
    assert code.stack_top() == 0x20010000


RELOCATED = """
#define REGISTER(address) (*(volatile unsigned *)(address))
void (*volatile table[16])(void) __attribute__((aligned(256)));
volatile int ticks;
__attribute__((noinline, weak)) void done(void) { for (;;) __asm__ volatile(""); }
void SysTick_Handler(void) { ticks++; }
void other(void) { ticks += 2; }
int main(void) {
    table[15] = SysTick_Handler;
    REGISTER(0xe000ed08) = (unsigned)table;
    REGISTER(0xe000ed04) = 1 << 26;
    while (!ticks) {}
    table[15] = HANDLER;
    REGISTER(0xe000ed04) = 1 << 26;
    while (ticks < 2) {}
    REGISTER(0xe000ed08) = 0;
    done();
}
"""


@pytest.mark.parametrize("name", ["SysTick", "systick", "SysTick_Handler"])
@pytest.mark.parametrize(("handler", "code"), [("SysTick_Handler", 0), ("other", 4)])
def test_an_interrupt_whose_handler_is_replaced_is_no_pass(tmp_path, name, handler, code):
    elf = build_cortex_m(tmp_path, RELOCATED, f"-DHANDLER={handler}")
    outcome = run(f"(on (interrupt {name}) (output ticks))", elf=elf, until="done")
    assert (outcome.exit_code(), outcome.outputs) == (code, [0] if code else [0, 1])


def test_a_hunt_notices_a_handler_that_only_a_failure_installs(tmp_path):
    source = RELOCATED.replace("table[15] = HANDLER;", "table[15] = LASTING++ ? other : table[15];")
    elf = build_cortex_m(tmp_path, source, "-DLASTING=REGISTER(0x20008000)")
    script = "(poke! (at #x20008000 'u32) 0) (on (interrupt SysTick) #t)"
    flags = {"elf": elf, "until": "done", "nv": ("0x20008000:4",)}
    assert run(script, **flags).exit_code() == 0
    assert "has installed the one" in hunt(script, depth=1, **flags).outcome.doubts[0]
