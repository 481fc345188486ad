"""A snapshot leaves out padding, and never data."""

import pytest

from tests.firmware.compilers import compiler
from tests.scripts import error, outputs, run

SOURCE = """
#define KEPT extern "C" __attribute__((noinline))
struct Counter { short n; };
struct Flag { char up; };
struct Face { virtual void show() {} };
struct App : virtual Counter { char step; };
namespace inner {
struct Left : virtual Counter, virtual Flag { char left; };
struct Right : virtual Flag, virtual Counter { long right; };
struct Both : Left, Right { char own; };
}
template <class T> struct Box : virtual Counter { T item; };
struct Shown : virtual Face, virtual Counter { char own; };
struct Elsewhere { virtual void key(); short far; };
struct Heir : Elsewhere { char own; };
struct Owner { char first; Elsewhere part; };
struct Chooser { char first; short Counter::*field; void (Face::*method)(); };
struct Holder { char first; App apps[2]; };
App app, *volatile pointer = &app;
inner::Both both;
Box<char> box; Shown shown; Heir heir; Owner owner; Chooser chooser; Holder holder;
volatile int out;
KEPT void before() { out = 1; }
KEPT void done() { for (;;) out = 0; }
void *operator new(__SIZE_TYPE__, void *place) { return place; }
template <class T> void construct(T &object) { new (&object) T; }  // as the start-up code does not
extern "C" int main() {
    construct(app); construct(both); construct(box); construct(shown); construct(holder);
    before();
    app.n = 1; both.n = 2; both.up = 3; box.n = 4; shown.n = 5; heir.far = 6; owner.part.far = 7;
    chooser.method = &Face::show; holder.apps[1].n = 8;
    done();
    return 0;
}
"""
# It stands for the unit that defines `Elsewhere`, built with no debug information.
LIBRARY = "void _ZN9Elsewhere3keyEv(void) {} const long _ZTV9Elsewhere[3];"
FLEXIBLE = """
struct packet { long id; char kind; char data[]; } packet = {1, 2, {3, 4, 5, 6, 7, 8}};
struct packet *volatile pointer = &packet;
volatile int index;
__attribute__((noinline)) void before(void) { index = 0; }
__attribute__((noinline)) void done(void) { for (;;) index = 0; }
int main(void) { before(); packet.data[index + AT] = 9; done(); }
"""


@pytest.fixture(scope="module", params=["cortex-m4-gcc -O0", "cortex-m4-clang -O0"])
def elf(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    sources = {"app.cpp": SOURCE, "library.c": LIBRARY}
    return compiler(request.param).build(folder, sources, "-fno-rtti", "-fno-exceptions")


def compared(place, elf):
    script = f"""(define kept #f) (on (call before) (set! kept (snapshot {place})))
        (on finish (let ((now (snapshot {place})))
          (check "same" (equal? kept now) (differences kept now))))"""
    return run(script, elf=elf, until="done")


@pytest.mark.parametrize(
    ("place", "difference"),
    [
        ("app", "app.n"),
        ("both", "both.up"),
        ("holder", "holder.apps[1].n"),
        ("chooser", "chooser.method"),
        ("owner", "owner.part"),
        ("box", "box._bytes_at_5"),
        ("shown", "shown._bytes_at_5"),
        ("heir", "heir."),
        ("pointer[0]", "pointer[0]._bytes_at_5"),
    ],
)
def test_a_change_to_any_data_is_a_difference(elf, place, difference):
    (violation,) = compared(place, elf).violations
    assert difference in repr(violation)


def test_the_virtual_bases_of_a_whole_object_are_named(elf):
    script = "(on finish (output app.n both.n both.up holder.apps[1].n holder.apps[0].n))"
    assert outputs(script, elf=elf, until="done") == [1, 2, 3, 8, 0]
    assert "has no member `n`" in error("(on finish (output pointer->n))", elf=elf)


def test_padding_beside_a_virtual_base_is_still_left_out(elf):
    script = """(on finish (let ((kept (snapshot app)))
        (poke! (at (+ (address-of app) 5) 'u8) 77) (output (equal? kept (snapshot app)))))"""
    assert outputs(script, elf=elf, until="done") == [True]


def test_virtual_bases_that_may_be_elsewhere_are_warned_of(elf):
    assert any("misses its virtual bases" in w for w in compared("pointer[0]", elf).warnings)
    assert not any("misses" in warning for warning in compared("app", elf).warnings)


@pytest.mark.parametrize("tool", ["cortex-m4-gcc -O0", "cortex-m4 -O0"])
@pytest.mark.parametrize("index", [0, 5])
def test_a_flexible_array_is_compared(tmp_path, tool, index):
    elf = compiler(tool).build(tmp_path, FLEXIBLE, f"-DAT={index}")
    assert f"packet.data[{index}]" in repr(compared("packet", elf).violations)
    through_pointer = compared("pointer[0]", elf)
    assert bool(through_pointer.violations) == (index == 0)
    assert any("misses the flexible array" in warning for warning in through_pointer.warnings)
