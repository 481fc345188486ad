"""An access to a bit field is an access to its word, and the run says so."""

import pytest

from tests.scripts import run
from tests.toolchain import build_cortex_m

SOURCE = """
volatile struct { unsigned reading : 10, busy : 1; int plain; unsigned alone : 3; } s, *p = &s;
volatile struct { unsigned low : 8, high : 8; } bytes;
volatile int out;
__attribute__((noinline)) void done(void) { out = 0; }
int main(void) {
    s.reading = 5; s.busy = 1; s.plain = 1; s.alone = 1; bytes.high = 1;
    out = p->reading + s.alone;
    done();
}
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_cortex_m(tmp_path_factory.mktemp("fields"), SOURCE)


def blurred(script, elf):
    return [w for w in run(script, elf=elf, until="done").warnings if "may also fire" in w]


@pytest.mark.parametrize(
    ("trigger", "neighbour"),
    [
        ("(write s.reading)", "busy"),
        ("(read s.busy)", "reading"),
        ("(write p->reading)", "busy"),
        ("(write bytes.low)", "high"),
    ],
)
def test_an_access_that_a_neighbour_shares_is_warned_of(elf, trigger, neighbour):
    (warning,) = blurred(f"(on {trigger} 1)", elf)
    assert f"{trigger} may also fire for `{neighbour}`" in warning


def test_a_library_that_watches_a_bit_field_warns_too(elf):
    script = "(stays-fresh s.reading (within 500) (at (write out)))"
    assert blurred(f"(import (wringerx intermittent)) {script}", elf)


def test_what_is_exact_gets_no_warning(elf):
    script = """(on (change s.reading) 1) (invariant "small" (< s.reading 9))
        (on (write s.alone) 1) (on (write s.plain) 1) (on (write s) 1)"""
    assert blurred(script, elf) == []
