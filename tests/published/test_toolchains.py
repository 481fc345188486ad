"""Images of other toolchains and systems do what their sources say."""

from itertools import pairwise

from tests import scripts
from tests.published.images import image


def test_keils_hal_blinks_every_500_ticks():
    ticks = scripts.outputs(
        """(answer #x40021000 #x83)
           (on (given (call HAL_GPIO_WritePin) (= (arg 2) GPIO_PIN_RESET)) (output uwTick))""",
        elf=image("Qhw126/stm32f103-blink", "MDK-ARM/Blink/Blink.axf"),
        until="(nth 5 (call HAL_Delay))",
    )
    assert ticks == [0, 1002, 2004]  # HAL_Delay adds a tick


def test_keils_compressed_data_is_unpacked():
    elf = image("3509212760/stm32-watch-FreeRTOS", "Objects/Project.axf")
    script = "(on finish (output MyRTC_Time[0] MyRTC_Time[5]))"
    assert scripts.outputs(script, elf=elf, until="main") == [2025, 55]


def test_iars_freertos_runs_both_tasks_every_2000_ticks():
    ticks = scripts.outputs(
        "(on (call vTaskDelay) (output xTickCount))",
        elf=image("VoCucLuongDao/FreeRTOS_Library", "Debug/Exe/Project.out"),
        until="(nth 4 (call vTaskDelay))",
        max_cycles=10**9,
    )
    assert ticks == [0, 0, 2000, 2000]


def test_rusts_bus_fault_is_traced_to_its_source():
    path = "probe-rs-debug/tests/debug-unwind-tests/nRF52833_xxAA_hardfault_from_busfault.elf"
    outcome = scripts.run("(answer #x40000100 1)", elf=image("probe-rs/probe-rs", path))
    (crash,) = outcome.violations
    assert crash.frames[1].function == "trigger_hardfault_from_busfault"
    assert not any("damaged" in text for text in outcome.warnings)


def test_an_arduino_sketch_blinks_five_times_for_a_button():
    times = scripts.outputs(
        "(on (after (ms 10)) (set-pin! 'PB0 0)) (on (change PORTD) (output timer0_millis))",
        elf=image("Daan1254/functions_start_semester", ".pio/build/uno/firmware.elf"),
        until="(after (ms 3000))",
    )
    assert [later - earlier for earlier, later in pairwise(times)] == [250] * 9


def test_inks_seven_ways_to_count_bits_agree():
    counts = scripts.outputs(
        f"""(import (wringerx ink))
            (define-place shared (ink-shared 15 __persistent_vars))
            (on finish (output {" ".join(f"shared.n_{way}" for way in range(7))}))""",
        elf=image("TUDSSL/InK", "Application/bitcount_eval/Debug/bitcount_eval.out"),
        until="t_end",
    )
    assert counts == [sum((4 + 13 * turn).bit_count() for turn in range(100))] * 7
