"""A call through a C++ thunk counts once, whether the thunk goes to the function or copies it."""

import pytest

from tests.firmware.compilers import compiler
from tests.scripts import error, run
from wringerx.lang.values import to_json

SOURCE = """
#define KEPT __attribute__((noinline))
volatile int out, depth;
void (*volatile hook)();
KEPT void other() { out = 9; }
struct Task { virtual void run() {} int a; };
struct Sink {
    virtual void put(int) {} virtual void kept() {} virtual void tail() {} virtual void hooked() {}
    virtual void again() {} virtual Sink *self() { return 0; } int b;
};
struct Shared { virtual void poll() {} int c; };
struct Dev : Task, Sink, virtual Shared {
    void put(int); void kept(); void tail(); void hooked(); void again(); Dev *self(); void poll();
};
void Dev::put(int value) { out = value; b++; }
KEPT void Dev::kept() { out = 3; }
void Dev::tail() { other(); }
void Dev::hooked() { hook(); out = 7; }
void Dev::again() { if (depth) { depth = 0; Dev::again(); } out = 6; }
Dev *Dev::self() { out = 4; return this; }
void Dev::poll() { out = 5; }
extern "C" KEPT void done() { for (;;) out = 0; }
void *operator new(__SIZE_TYPE__, void *place) { return place; }
long room[16];
extern "C" int main() {
    Dev *volatile dev = new (room) Dev;
    Sink *volatile sink = dev;
    Shared *volatile shared = dev;
    hook = other;
    dev->put(1); dev->kept(); dev->tail(); dev->hooked(); dev->again(); dev->self(); dev->poll();
    sink->put(2); sink->kept(); sink->tail(); sink->hooked(); sink->again(); sink->self();
    shared->poll();
    done();
    return 0;
}
"""
METHODS = ("put", "kept", "tail", "hooked", "again", "self", "poll")
TOOLS = (
    *(f"cortex-m4-gcc {level}" for level in ("-O0", "-Os", "-O2", "-O2 -g0", "-O2 -flto")),
    *(f"cortex-m0plus-gcc {level}" for level in ("-O0", "-O2")),
    *(f"cortex-m4-clang {level}" for level in ("-O0", "-O2", "-O2 -g0")),
    *(f"msp430-clang {level}" for level in ("-O0", "-O2")),
)


def build(tool, folder):
    return compiler(tool).build(folder, {"app.cpp": SOURCE}, "-fno-rtti", "-fno-exceptions")


def logged(script, elf):
    outcome = run(script, elf=elf, until="done")
    return [to_json(value) for value in outcome.outputs]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_call_through_a_thunk_counts_once(tmp_path, tool):
    triggers = [f"({kind} Dev::{name})" for name in METHODS for kind in ("call", "return")]
    script = "".join(f'(on {trigger} (output "{trigger}"))' for trigger in triggers)
    assert logged(script, build(tool, tmp_path)) == triggers * 2


@pytest.mark.parametrize("tool", ["cortex-m4-gcc -O2", "cortex-m4-clang -O2"])
def test_what_a_thunk_adjusts_is_refused_and_the_rest_is_read(tmp_path, tool):
    elf = build(tool, tmp_path)
    assert logged("(on (call Dev::put) (output (arg 1)))", elf) == [1, 2]
    assert "thunk" in error("(on (call Dev::put) (output (arg 0)))", elf=elf)
    assert "thunk" in error("(on (return Dev::self) (output (return-value)))", elf=elf)
