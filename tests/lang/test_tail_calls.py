"""`return` fires at the same moments of a program, whether or not its calls became jumps."""

import pytest

from tests.firmware.compilers import compiler
from tests.scripts import outputs, run, session
from tests.search.hunts import hunt
from tests.toolchain import build_avr, build_cortex_m
from wringerx.native import lib

SOURCE = """
#define KEPT __attribute__((noinline, used))
volatile int moment, zero, sink;
static void *resumption[5];
KEPT void done(void) { for (;;) __asm__ volatile(""); }
KEPT void leaf(int x) { moment++; sink = x; }
KEPT void branchy(int x) { leaf(x); leaf(x + 1); moment++; }
KEPT void deep(int x) { if (x) { deep(x - 1); moment++; } }
KEPT void escape(int x) { moment++; if (x) __builtin_longjmp(resumption, 1); }
KEPT int sensor(int x) { moment++; return sink + x; }
void (*volatile hook)(int);

KEPT void to_leaf(int x) { moment++; leaf(x); }
KEPT void to_branchy(int x) { if (x) branchy(x); }
KEPT void to_deep(int x) { moment++; deep(x); }
KEPT void after_a_call(int x) { branchy(x); branchy(x + 2); }
KEPT void to_hook(int x) { if (hook) hook(x); }
KEPT void to_to_hook(int x) { leaf(x); to_hook(x); }
KEPT void to_escape(int x) { moment++; escape(x); }
KEPT int to_sensor(int x) { moment++; return sensor(x); }
KEPT void crowded(int x) { /* with -mcall-prologues, it ends in a shared epilogue */
    long a = sink, b = zero, c = sink, d = zero;
    leaf(x); sink = a * b; leaf(x); sink = (c + d) >> 9; leaf(x + a + b + c + d);
}
static inline __attribute__((always_inline)) void inlined(int x) { moment++; hook(x); }
KEPT void to_inlined(int x) { inlined(x); }

int main(void) {
    void (*const hooks[])(int) = {leaf, branchy, deep, to_branchy};
#ifdef ESCAPES
    if (!__builtin_setjmp(resumption)) to_escape(1 + zero);
    escape(zero); moment++;
    if (!__builtin_setjmp(resumption)) to_escape(1 + zero);
    sink = sensor(zero); moment++;
#endif
    to_escape(zero); moment++;
    to_hook(zero); moment++;
    for (volatile int i = 0; i < 4; i++) {
        hook = hooks[i];
        to_leaf(i); moment++; leaf(i); moment++;
        to_branchy(i); moment++; branchy(i); moment++;
        to_deep(i); moment++; after_a_call(i); moment++;
        to_hook(i); moment++; to_to_hook(i); moment++; to_inlined(i); moment++;
        crowded(i); moment++; sink = to_sensor(i); moment++; sink = sensor(i); moment++;
    }
    done();
}
"""
FUNCTIONS = """to_leaf to_branchy to_deep after_a_call to_hook to_to_hook to_escape to_sensor
    crowded inlined"""
RETURNS = " ".join(f"(on (return {f}) (output (list '{f} moment)))" for f in FUNCTIONS.split())
TOOLS = ("cortex-m3-gcc", "cortex-m4", "avr")


def build(folder, tool, *flags):
    folder.mkdir(exist_ok=True)
    escapes = ["-DESCAPES"] if tool != "cortex-m4" else ["-D__builtin_longjmp(a,b)="]
    if tool == "avr":
        return build_avr(folder, SOURCE, *escapes, *flags)
    return compiler(tool).build(folder, SOURCE, *escapes, *flags)


@pytest.fixture(
    scope="module", params=[*(f"{tool} -O2" for tool in TOOLS), "avr -Os -mcall-prologues"]
)
def twins(request, tmp_path_factory):
    tool, *flags = request.param.split()
    folder = tmp_path_factory.mktemp("tails")
    return build(folder / "calls", tool, "-O0"), build(folder / "jumps", tool, *flags)


def test_the_calls_have_become_jumps(twins, request):
    has_shared_epilogue = "prologues" in request.node.name
    most = 1 if has_shared_epilogue else len(FUNCTIONS.split())
    for elf, count in zip(twins, (0, most), strict=True):
        signals = session(RETURNS, elf=elf).program.module.signals
        kinds = [{site.kind for site in signal.sites} for signal in signals]
        assert sum(lib.WX_SITE_SHARED_RETURN in one for one in kinds) == count


@pytest.mark.parametrize("like_hardware", [False, True])
@pytest.mark.parametrize("stub", ["", "(stub sensor 7)"])
def test_returns_are_as_with_plain_calls(twins, stub, like_hardware):
    calls, jumps = twins
    expected = outputs(RETURNS + stub, elf=calls, until="done")
    assert {name for name, _ in expected} == set(FUNCTIONS.split())
    found = outputs(RETURNS + stub, elf=jumps, until="done", like_hardware=like_hardware)
    assert sorted(found) == sorted(expected)


def test_a_jump_through_a_pointer_leaves_no_doubt(twins):
    assert run("(on (return to_hook) #t)", elf=twins[1], until="done").warnings == []


THREADS = """
#define KEPT __attribute__((noinline, used))
volatile int moment;
unsigned stack[64] __attribute__((aligned(8)));
KEPT void done(void) { for (;;) __asm__ volatile(""); }
KEPT void leaf(void) { moment++; }
KEPT void serve(void) { leaf(); moment++; }
KEPT void IRQ1_Handler(void) { moment++; serve(); }
KEPT void interrupted(void) { *(volatile unsigned *)0xe000e200 = 2; while (!moment) {} }
KEPT void waits(void) { interrupted(); moment++; }
KEPT void thread(void) { waits(); }
int main(void) {
    *(volatile unsigned *)0xe000e100 = 2;
    __asm__ volatile("msr psp, %0\\n msr control, %1\\n isb" :: "r"(stack + 64), "r"(2));
    thread();
    done();
}
"""


def test_a_handler_returns_through_a_tail_call_to_another_stack(tmp_path):
    elf = build_cortex_m(tmp_path, THREADS, "-O2", core="cortex-m3")
    script = "(on (any (return IRQ1_Handler) (return thread)) (output moment))"
    assert outputs(script, elf=elf, until="done") == [3, 4]


RECURSION = """
#define KEPT __attribute__((noinline))
volatile int sink, depth = DEPTH;
KEPT void done(void) { for (;;) __asm__ volatile(""); }
KEPT void visit(int n);
KEPT void descend(int n) { if (n) { visit(n - 1); sink = n; } }
KEPT void visit(int n) { sink = n; descend(n); }
#define BOOTS (*(volatile int *)0x20008000)
int main(void) { descend(depth + BOOTS++); done(); }
"""


@pytest.mark.parametrize(("depth", "code"), [(16, 0), (17, 4)])
def test_more_tail_calls_than_the_probe_keeps_are_no_pass(tmp_path, depth, code):
    elf = build_cortex_m(tmp_path, RECURSION, "-O2", f"-DDEPTH={depth}")
    script = "(poke! (at #x20008000 'u32) 0) (on (return visit) (output 1))"
    flags = {"elf": elf, "until": "done", "nv": ("0x20008000:4",)}
    outcome = run(script, **flags)
    assert (outcome.exit_code(), len(outcome.outputs)) == (code, 16)
    doubts = hunt(script.replace("output", "log"), depth=1, **flags).outcome.doubts
    assert ["more tail calls" in text for text in doubts] == [True]
