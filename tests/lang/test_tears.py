"""Numbers that take several stores: judged neither too early nor never."""

import pytest

from tests.scripts import outputs, run
from tests.toolchain import build_cortex_m, build_msp430
from wringerx import load

SOURCE = """
#include <stdint.h>
#define WORD(address) (*(volatile uint16_t *)address)
struct node { volatile uint32_t value; struct node *next; } nodes[80];
NV volatile uint16_t how;
NV volatile uint32_t lasting;
volatile uint32_t flags, counter = 0xfff0, step_size = 0x7fff;
volatile union { uint16_t word; uint8_t bytes[2]; } both;
__attribute__((interrupt(50))) void tick(void) {
    for (volatile int i = 0; i < (how == 9 ? 5000 : 4); i++) {}
}
__attribute__((noinline)) void linked(void) { NV_BARRIER(); }
int main(void) {
    if (how < 3) WORD(&flags) = 4;
    if (how == 1) __asm__ volatile("bis #0x10, r2");
    if (how == 2) WORD(0x15c) = 0;
    if (how == 3) {
        WORD(0x15c) = 0x5a1e; /* an interrupt every 512 cycles */
        WORD(0x100) = 1;
        __asm__ volatile("nop\\n eint\\n nop");
        for (;;) counter += step_size;
    }
    if (how == 4) both.bytes[0] = 9, both.bytes[0] = 0;
    if (how == 5) {
        for (int i = 0; i < 80; i++)
            nodes[i].value = 0xffff, nodes[i].next = i < 79 ? &nodes[i + 1] : 0;
        linked();
        for (int i = 0; i < 80; i++) nodes[i].value++;
    }
    if (how == 6) WORD(&lasting)++;
    if (how == 7) WORD(&flags) = 3, WORD(&flags) = 1, WORD(&flags) = 1, flags = 0x10001, flags = 0;
    if (how == 9) {
        __asm__ volatile("nop\\n eint\\n nop");
        counter += step_size * 2;
    }
    while (how == 8)
        __asm__ volatile("1: inc &counter\\n jnc 1b\\n inc &counter+2\\n jmp 1b" ::: "memory");
    for (;;) NV_BARRIER();
}
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_msp430(tmp_path_factory.mktemp("tears"), SOURCE)


@pytest.fixture(params=[False, True], ids=["unrestricted", "like hardware"])
def exit_code(request, elf):
    def exit_code(how, script, max_cycles=20000):
        script = f"(import (wringerx integrity) (wringerx intermittent)) (poke! how {how}) {script}"
        return run(script, elf=elf, like_hardware=request.param, max_cycles=max_cycles).exit_code()

    return exit_code


@pytest.mark.parametrize("how", [0, 1, 2], ids=["running", "asleep", "reset"])
def test_a_store_to_half_of_a_number_is_judged_whatever_follows(exit_code, how):
    assert exit_code(how, '(invariant "x" (zero? flags))') == 1


def test_an_interrupt_between_the_halves_does_not_use_up_the_wait(exit_code):
    inside = (
        "(define torn #f) (on (write counter) (set! torn (not torn))) (expect (given (interrupt "
        "WDT) torn))"
    )
    assert exit_code(3, f"(monotonic counter) {inside}", max_cycles=100_000) == 0


@pytest.mark.parametrize("other", ["", "(on (change both.word) #t)", "(on (change both) #t)"])
def test_a_watch_on_another_view_of_a_byte_hides_nothing(exit_code, other):
    assert exit_code(4, f'(invariant "x" (zero? both.bytes[0])) {other}') == 1


def test_numbers_behind_more_pointers_than_the_probe_remembers_are_still_whole(exit_code):
    script = """(define (all? allowed node)
                  (or (zero? node) (and (memv (ref (at node "struct node") 'value) allowed)
                                        (all? allowed (ref (at node "struct node") 'next)))))
                (invariant "x" (all? '({}) (address-of nodes)) (from (call linked)))"""
    assert exit_code(5, script.format("#xffff #x10000")) == 0
    assert exit_code(5, script.format("#xffff")) == 1


def test_a_change_that_each_failure_cuts_short_is_still_progress(exit_code):
    assert (
        exit_code(6, "(not-starved lasting (boots 3)) (on (write lasting) (power-fail!))", 50000)
        == 0
    )


def test_a_half_that_is_soon_stored_again_is_judged_as_it_was(exit_code):
    assert exit_code(7, '(invariant "x" (not (= flags 3)))') == 1
    assert exit_code(7, """(invariant "x" (memv flags '(0 3 1 #x10001)))""") == 0


@pytest.fixture(params=["unrestricted", "like hardware", "polling"])
def target(request, elf, tmp_path):
    if request.param != "polling":
        return {"elf": elf, "like_hardware": request.param != "unrestricted"}
    chip = tmp_path / "poor.toml"
    chip.write_text('extends = "msp430fr5969"\n[debug]\ncomparators = 0\nwatch_comparators = 0')
    return {"elf": elf, "like_hardware": True, "chip": chip}


def changes(how, place, target, more=""):
    script = f"""(poke! how {how}) (define is-on #f) (on (call main) (set! is-on #t))
    (on (given (change {place}) is-on) (output (list (old) (new))) {more})"""
    return outputs(script, max_cycles=3000, **target)


def test_a_counter_with_a_rare_carry_shows_each_value(target):
    found = changes(8, "counter", target)
    assert found[:40] == [[n, n + 1] for n in range(0xFFF0, 0xFFF0 + 40)]


def test_a_value_that_is_judged_late_is_not_blamed_on_the_next_store(elf):
    script = '(poke! how 7) (invariant "x" (not (= flags 3)))'
    (violation,) = run(script, elf=elf, max_cycles=3000).violations
    assert [(one.text, one.last_write) for one in violation.values] == [("3", None)]


def test_a_flip_in_that_instant_strikes_the_value_that_is_there_now(elf):
    found = changes(7, "flags", {"elf": elf}, "(when (= (new) 3) (flip! flags 4) (output flags))")
    assert found[:2] == [[0, 3], 0x11]


def test_a_thread_that_is_away_for_long_leaves_its_number_torn(exit_code):
    away = """(define armed #f) (on (call main) (set! armed #t))
              (on (nth 1 (given (write counter) armed)) (raise! 'WDT)) (expect (interrupt WDT))"""
    assert exit_code(9, f"(monotonic counter) {away}", max_cycles=200_000) == 0


PAIR = """
volatile union { struct { unsigned short length, room; }; unsigned char low; unsigned all; } v;
__attribute__((noinline)) void start(void) { __asm__ volatile(""); }
int main(void) { v.room = 8; start(); v.low = 5; v.all = 2 << 16 | 1; for (;;) {} }
"""


def test_a_wider_store_shows_no_mixture_of_old_and_new(tmp_path):
    script = '(invariant "x" (<= v.length v.room) (from (call start)))'
    assert run(script, elf=build_cortex_m(tmp_path, PAIR), max_cycles=3000).exit_code() == 0


@pytest.mark.parametrize(("least", "count"), [(0, 0), (0xFFF8, 1)])
def test_another_node_sees_a_number_that_is_never_whole(elf, tmp_path, least, count):
    (network := tmp_path / "net.toml").write_text('duration = "3ms"\n[[nodes]]\nid = "0..1"')
    script = f"""(poke! how 8) (when (= node-id 0)
      (invariant "x" (not (< {least} (on-node 1 counter) {least and 0x10400}))))"""
    assert len(load(text=script, elf=elf, network=network).violations) == count


STRADDLED = """
volatile union { struct __attribute__((packed)) { char tag; unsigned value; }; unsigned head; } v;
__attribute__((noinline)) void start(void) { __asm__ volatile(""); }
int main(void) { start(); for (;;) v.head = 0x500; }
"""


def test_a_wider_store_that_repeats_does_not_prolong_the_wait(tmp_path):
    script = '(invariant "x" (zero? v.value) (from (call start)))'
    assert run(script, elf=build_cortex_m(tmp_path, STRADDLED), max_cycles=3000).exit_code() == 1
