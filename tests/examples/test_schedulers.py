"""The two AVR kernels of the scheduler study."""

import json
import re
import shutil

import pytest

from examples.build import EXAMPLES, SCHEDULERS, WARNINGS, build_avr_image
from tests.scripts import outputs, run
from wringerx.cli import main

pytestmark = pytest.mark.slow

FOLDER = EXAMPLES / "schedulers"
TICK = 7_372_800 // 64  # cycles
PERIODS = (12, 20, 40)  # ticks
each_image = pytest.mark.parametrize("image", SCHEDULERS, ids=lambda image: image.name)


def build(tmp_path, kernel, program):
    source, elf = tmp_path / "program.c", tmp_path / "program.elf"
    source.write_text(program)
    build_avr_image(FOLDER, (*kernel, "board.c", str(source)), (*WARNINGS, "-I."), elf)
    return elf


@each_image
def test_the_leds_keep_their_rates_until_after_the_count_of_ticks_wraps(image):
    ticks = 66_001
    script = f"""
    (define (nearest-tick) (quotient (+ (cycles) {TICK // 2}) {TICK}))
    (on (change PORTA) (output (list (nearest-tick) (bitwise-xor (old) (new)))))
    """
    expected = [
        [tick, 1 << led]
        for tick in range(1, ticks)
        for led, period in enumerate(PERIODS)
        if tick % period == 0
    ]
    until = f"(after {ticks * TICK})"
    assert outputs(script, elf=image.path, until=until, max_cycles="1e10") == expected


@each_image
def test_each_toggle_is_sent_and_the_checks_are_silent(image):
    outcome = run(image.path.with_suffix(".scm").read_text(), elf=image.path)
    assert (outcome.stop, outcome.violations, outcome.doubts) == ("finished", [], [])
    assert outcome.serial == {"USART0": b"0100120010120010012"}


def test_tasks_run_in_order_and_a_full_queue_refuses_one(tmp_path):
    program = """
    #include "board.h"
    #include "events.h"
    static void first(void) { serial_send('a'); }
    static void second(void) { serial_send('b'); }
    static void nothing(void) {}
    int main(void) {
        board_init();
        uint8_t posted = task_post(second) + task_post(first);
        while (task_post(nothing))
            posted++;
        serial_send('0' + posted);
        scheduler_run();
    }
    """
    outcome = run("", elf=build(tmp_path, ("events.c",), program), until="(after (ms 50))")
    assert outcome.serial == {"USART0": b"8ba"}


@pytest.mark.parametrize("is_locked", [True, False])
def test_busy_threads_take_turns_and_only_a_mutex_keeps_their_sum_right(tmp_path, is_locked):
    program = f"""
    #include "board.h"
    #include "threads.h"
    static struct semaphore mutex = {{.count = {1 if is_locked else 3}}};
    volatile uint16_t sum;
    static void add(void) {{
        for (uint16_t round = 0; round < 500; round++) {{
            semaphore_wait(&mutex);
            uint16_t before = sum;
            for (uint8_t delay = 0; delay < 200; delay++)
                __asm__ volatile("nop" ::: "memory");
            sum = before + 1;
            semaphore_post(&mutex);
        }}
        serial_send('.');
    }}
    int main(void) {{
        board_init();
        while (thread_new(add)) {{
        }}
        scheduler_run();
    }}
    """
    elf = build(tmp_path, ("threads.c", "switch.S"), program)
    outcome = run("(on finish (output sum))", elf=elf, until="(after (ms 1000))")
    assert (outcome.violations, outcome.serial) == ([], {"USART0": b"..."})
    assert (outcome.outputs == [1500]) == is_locked


@each_image
def test_a_sample_of_the_campaign_fails_in_silence_less_often_with_the_checks(
    image, tmp_path, capsys
):
    folder = shutil.copytree(FOLDER, tmp_path / "work")
    campaign = folder / f"{image.name}.toml"
    campaign.write_text(re.sub(r"samples = .*", "samples = 50", campaign.read_text()))

    def outcomes(*flags):
        assert main(["campaign", "run", str(campaign), "--restart", "--json", *flags]) == 0
        report = json.loads(capsys.readouterr().out)
        assert (report["faults"], report["warnings"]) == (200, [])
        return report["outcomes"]

    plain, checked = outcomes(), outcomes("--script", str(campaign.with_suffix(".scm")))
    assert plain["detected"] == 0 < checked["detected"]
    assert min(plain["crash"], plain["not-manifested"]) > 0
    assert checked["wrong-result"] < plain["wrong-result"]
    # The same faults are drawn, and a check can only move one to `detected`.
    assert all(checked[outcome] <= plain[outcome] for outcome in plain if outcome != "detected")
