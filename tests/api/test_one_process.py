"""Calls in one process, in turn or on threads, must not affect each other."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import wringerx
from tests.toolchain import build_avr, require
from wringerx import chips
from wringerx.decoding import thumb
from wringerx.lang.limits import room_to_recurse

TICKING = """
#include <avr/interrupt.h>
volatile char due;
ISR(TIMER0_OVF_vect) { due = 1; }
__attribute__((noinline)) void done(void) { due = 0; }
int main(void) { TCCR0B = 1; TIMSK0 = 1; sei(); while (!due); done(); }
"""


def test_an_image_that_is_rebuilt_is_read_again(project):
    elf, results = project / "app.elf", []
    for build in ("fixed.elf", "buggy.elf", "fixed.elf"):
        elf.write_bytes((project / build).read_bytes())
        os.utime(elf, (0, 0))
        results.append(wringerx.load(project / "predicate.scm", elf=elf, fail_every=(1500, 3000)))
    assert [result.ok for result in results] == [True, False, True]


def test_a_handler_has_only_the_name_that_this_chip_gives_it(tmp_path):
    require("avr-gcc")
    run = {"elf": build_avr(tmp_path, TICKING, "-O1"), "until": "done"}
    own = tmp_path / "own.toml"
    text = Path(chips.__file__).with_name("atmega328p.toml").read_text()
    own.write_text(text.replace("TIMER0_", "CLOCK_"))
    names = {None: "TIMER0_OVF_vect", own: "CLOCK_OVF_vect"}
    for chip, other in ((None, own), (own, None), (None, own)):
        assert wringerx.load(text=f"(on (call {names[chip]}) (output 1))", chip=chip, **run).outputs
        with pytest.raises(wringerx.InputError, match=names[other]):
            wringerx.load(text=f"(on (call {names[other]}) (output 1))", chip=chip, **run)


def meet(work):
    """Whether two threads come to be inside `work` at once, where it calls its argument."""
    barrier = threading.Barrier(2, timeout=0.2)
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(work, barrier.wait) for _ in range(2)]
    errors = {type(run.exception()) for run in runs}
    assert errors in ({type(None)}, {threading.BrokenBarrierError})
    return not barrier.broken


def test_threads_take_turns_with_the_limit_on_recursion():
    def compile_(pause):
        with room_to_recurse(), room_to_recurse():
            pause()

    usual = sys.getrecursionlimit()
    assert not meet(compile_) and sys.getrecursionlimit() == usual


def test_threads_take_turns_with_the_disassembler(monkeypatch):
    """Else an `it` on one thread can make a `str` on another `streq`, which is no store."""
    real = thumb._disassembler

    def decode(pause):
        monkeypatch.setattr(thumb, "_disassembler", lambda is_v8: (pause(), real(is_v8))[1])
        assert thumb.decode(b"\x08\x60", 0).name == "str"

    assert not meet(decode)
