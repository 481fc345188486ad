"""The computed budget, against closed forms and against plain runs."""

import random

import pytest

import wringerx
from tests.device import Device
from tests.effort import seeds
from tests.energy.budgeting import (
    AMPERES,
    EVENTS,
    HERTZ,
    OFF,
    ON,
    capacitor,
    farads_for,
    finishes,
    has_warning,
    spinning,
    tasks,
)
from tests.scripts import EXAMPLES
from tests.search.hunts import FAMILIES, build
from tests.toolchain import build_msp430

# Three tasks, of which the second waits. By the manual, `mov #N` takes 2 cycles, `dec` and `nop`
# take 1, and a jump takes 2.
WAITING = """
NV volatile int tasks;
__attribute__((naked)) int main(void) {
    __asm__("1: cmp #1, &tasks \\n jne 2f \\n" WAIT "2: inc &tasks \\n"
            "cmp #3, &tasks \\n jlo 1b \\n br #done");
}
__attribute__((used, naked)) void done(void) { __asm__("1: jmp 1b"); }"""
LOOP = "mov #{}, r12\\n 3: dec r12\\n jnz 3b\\n"
LONGEST_LOOP = 60_000


def waiting(folder, cycles):
    code = ""
    while cycles >= 20:
        turns = min((cycles - 2) // 3, LONGEST_LOOP)
        turns -= turns == 8  # which has a shorter encoding
        code, cycles = code + LOOP.format(turns), cycles - 2 - 3 * turns
    code += "nop\\n" * cycles
    return build_msp430(folder, f'#define WAIT "{code}"\n{WAITING}')


@pytest.fixture(scope="module")
def cycles_around_the_wait(tmp_path_factory):
    """From a boot to the checkpoint, on the bare simulator."""
    device = Device(waiting(tmp_path_factory.mktemp("bare"), 0))
    device.watch(device.firmware.lookup("tasks").address, 2)
    device.run()
    return device.stop.clock.cycles


@pytest.mark.parametrize("seconds", [64e-6, 124e-6, 1e-3, 15e-3, 60e-3, 0.25, 1.0])
def test_a_task_of_known_length_is_within_a_percent(tmp_path, cycles_around_the_wait, seconds):
    cycles = round(seconds * HERTZ)
    elf = waiting(tmp_path, cycles - cycles_around_the_wait)
    settings = {"elf": elf, "until": "done", "text": "(define-event checkpoint (change tasks))"}
    result = wringerx.budget(**settings)
    found = result.json
    assert result.ok and result.warnings == ()
    assert (found["method"], found["confirmed"], found["cycles"]) == ("computed", True, cycles)
    assert found["seconds"] == pytest.approx(seconds, rel=1e-6)
    assert found["farads"] == pytest.approx(farads_for(cycles), rel=1e-6)
    assert found["joules"] == pytest.approx(AMPERES * seconds * (ON + OFF) / 2, rel=1e-6)
    stretch = found["stretches"][0]
    assert (stretch["from"]["checkpoint"], stretch["to"]["checkpoint"]) == (1, 2)

    # The store that commits need only begin, and it takes 4 cycles.
    short = min(0.99 * cycles, cycles - 5)
    assert finishes(settings, supply=capacitor(found["farads"] * 1.0001), cycles=5 * cycles)
    assert not finishes(settings, supply=capacitor(farads_for(short)), cycles=5 * cycles)


@pytest.mark.sparse
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", seeds(3))
def test_plain_runs_finish_above_the_budget_and_starve_below(tmp_path, family, seed):
    draw = random.Random(f"{family} {seed}")
    turns = [draw.randrange(100, 900) for _ in range(draw.randrange(3, 8))]
    settings = tasks(tmp_path, turns, draw.randrange(300), family)
    found = wringerx.budget(**settings).json
    assert (found["complete"], found["confirmed"], found["method"]) == (True, True, "computed")
    for share in (0.5, 0.9, 0.99, 1.0001, 1.01, 1.1, 1.7):
        supply = capacitor(found["farads"] * share)
        assert finishes(settings, supply=supply) == (share > 1), share
    assert finishes(settings, fail_every=found["cycles"] + 1)
    assert not finishes(settings, fail_every=found["cycles"] - 5)


def test_the_restore_counts_and_decides_which_stretch_is_costliest(tmp_path):
    """The first task is the longest, but no restore comes before it."""
    quick, slow = (
        wringerx.budget(**tasks(tmp_path, [520, 100, 500, 100], restore)).json["stretches"]
        for restore in (0, 1000)
    )
    assert (quick[0]["from"]["checkpoint"], slow[0]["from"]["checkpoint"]) == (0, 2)
    (before,) = (one for one in quick if one["from"]["checkpoint"] == 2)
    added = slow[0]["restore"]["cycles"] - before["restore"]["cycles"]
    assert added > 3000
    assert slow[0]["cycles"] - before["cycles"] == pytest.approx(added, abs=2)
    assert [one["function"] for one in slow[0]["functions"]] == ["spin", "task3"]


def test_the_costliest_stretch_is_by_charge_and_not_by_cycles(tmp_path):
    """The comparator draws 11 µA, which is 5% more."""
    comparing = "*(volatile uint16_t *)0x8c2 = %d;"
    settings = tasks(tmp_path, [1020, comparing % 0x400 + spinning(1000) + comparing % 0, 10])
    found = wringerx.budget(**settings).json
    first, second, *_ = found["stretches"]
    assert first["functions"][0]["function"] == "task2" and first["cycles"] < second["cycles"]
    assert found["farads"] == pytest.approx(farads_for(first["cycles"], 221e-6), rel=0.002)
    assert finishes(settings, supply=capacitor(found["farads"] * 1.001))
    assert not finishes(settings, supply=capacitor(found["farads"] * 0.995))


@pytest.mark.parametrize(
    ("flags", "options", "amperes", "volts"),
    [
        ({"on": "3.3 V", "off": "2000mV"}, ",on=3.3V,off=2V", AMPERES, 1.3),
        ({"supply": "47uF,on=2.4V,leak=40uA"}, ",on=2.4V,leak=40uA", AMPERES + 40e-6, 0.6),
        ({"supply": "47uF,leak=24kohm"}, ",leak=24kohm", AMPERES + 100e-6, 1.2),
    ],
)
def test_thresholds_and_leaks_count(tmp_path, flags, options, amperes, volts):
    settings = tasks(tmp_path, [100, 700, 100])
    found = wringerx.budget(**settings, **flags).json
    assert found["farads"] == pytest.approx(farads_for(found["cycles"], amperes, volts), rel=0.003)
    assert finishes(settings, supply=capacitor(found["farads"] * 1.001, options))
    assert not finishes(settings, supply=capacitor(found["farads"] * 0.99, options))


def test_a_recovery_that_only_a_failure_midway_causes_counts(tmp_path):
    """As with an undo log. A plain run meets it only by luck, so the oracle places a failure."""
    body = f"if (kept[1] == 1) {{ {spinning(900)} }} kept[1] = 1; {spinning(300)} kept[1] = 2;"
    settings = tasks(tmp_path, [100, body, 100])
    found = wringerx.budget(**settings).json
    assert found["stretches"][0]["failure"]["function"] == "task2"
    midway = "(on (nth 1 (write (at #x1801 'u8))) (power-fail!))"
    failing = settings | {"text": EVENTS + midway}
    assert finishes(failing, fail_every=found["cycles"] + 1)
    assert not finishes(failing, fail_every=found["cycles"] - 5)
    assert finishes(settings, fail_every=found["cycles"] // 2)


def test_work_that_lasts_with_no_checkpoint_counts_as_progress(tmp_path):
    body = f"for (uint8_t i = kept[1] + 1; i < 10; i++) {{ {spinning(200)} kept[1] = i; }}"
    settings = tasks(tmp_path, [10, body, 10])
    found = wringerx.budget(**settings).json
    assert found["cycles"] < max(one["whole"]["cycles"] for one in found["stretches"]) / 5
    assert finishes(settings, fail_every=found["cycles"] + 1)
    assert not finishes(settings, fail_every=found["cycles"] - 5)


def test_a_counter_of_boots_is_no_progress(tmp_path):
    source = f"""
    KEPT void save(void) {{ kept[0]++; }}
    int main(void) {{ kept[1]++; while (kept[0] != 3) {{ {spinning(400)} save(); }} done(); }}"""
    settings = build(tmp_path, "msp430", source)
    settings["text"] = "(define-event checkpoint (return save))"
    found = wringerx.budget(**settings).json
    assert (found["complete"], found["confirmed"]) == (True, True)
    assert finishes(settings, fail_every=found["cycles"] + 1)
    assert not finishes(settings, fail_every=round(found["cycles"] * 0.99))


def test_a_recovery_that_only_later_boots_have_is_searched_for(tmp_path):
    source = f"""
    KEPT void save(void) {{ kept[0]++; }}
    int main(void) {{
        if (kept[1] == 2) {{ {spinning(300)} }} else kept[1]++;
        while (kept[0] != 9) {{ {spinning(400)} save(); }}
        done();
    }}"""
    settings = build(tmp_path, "msp430", source)
    settings["text"] = "(define-event checkpoint (return save))"
    result = wringerx.budget(**settings)
    found = result.json
    assert found["method"] == "searched" and has_warning(result, "comes from a search")
    assert found["farads"] > 1.5 * found["stretches"][0]["farads"]
    assert finishes(settings, supply=capacitor(found["farads"] * 1.001))
    assert not finishes(settings, supply=capacitor(found["farads"] * 0.99))


@pytest.mark.parametrize(
    ("example", "event"),
    [("checkpoints", ""), ("tasks", "(define-event checkpoint (change thread.valid))")],
)
def test_the_examples_finish_on_their_budgets(example, event):
    folder = EXAMPLES / example
    script = (folder / "predicate.scm").read_text().partition("(fail-at")[0] + event
    settings = {"text": script.replace("(not-starved checkpoint (boots 10))", "")}
    settings["elf"] = folder / "fixed.elf"
    result = wringerx.budget(**settings)
    assert result.ok and result.json["confirmed"]
    assert finishes(settings, supply=capacitor(result.json["farads"] * 1.001))
    assert not finishes(settings, supply=capacitor(result.json["farads"] * 0.99))


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    return tasks(tmp_path_factory.mktemp("uneven"), [100, 900, 100, 600, 100])


@pytest.mark.parametrize(("nanofarads", "stuck"), [(2500, ""), (1500, "2"), (700, "24")])
def test_each_task_that_can_never_finish_on_the_capacitor_is_named(uneven, nanofarads, stuck):
    result = wringerx.budget(**uneven, supply=f"{nanofarads} nF")
    assert [one.id for one in result.violations] == [f"starved-in-task{n}" for n in stuck]
    given = result.json["capacitor"]
    assert given["too_costly"] == len(stuck)
    assert (
        result.ok == given["finishes"] == finishes(uneven, supply=f"{nanofarads}nF") == (not stuck)
    )
    assert result.json["farads"] == pytest.approx(wringerx.budget(**uneven).json["farads"])


def test_a_capacitor_that_relies_on_its_harvest_is_told_of(uneven):
    strong, weak = (wringerx.budget(**uneven, supply=f"700nF,in={n}uA") for n in (190, 10))
    assert strong.ok and has_warning(strong, "relies on what is harvested")
    assert weak.violations[0].id == "starved-in-task2"


def test_a_starved_task_can_be_accepted(uneven, tmp_path):
    (tmp_path / "known.txt").write_text("starved-in-task2\n")
    result = wringerx.budget(**uneven, supply="700nF", accept=tmp_path / "known.txt")
    assert not result.ok and [one.accepted for one in result.violations] == [True, False]
    assert not has_warning(result, "starved-in-task2")


# What a boot does, and what a checkpoint does. `kept[0]` is the progress.
RETAKING = {
    "double buffer": ("", "kept[2 + (~kept[1] & 1)] = kept[0]; kept[1]++;"),
    "counter of boots": ("kept[1]++;", "kept[2] = kept[0];"),
    "nothing new": ("", "kept[2] = kept[0];"),
    "long boot": (f"kept[1]++; {spinning(900)}", "kept[2] = kept[0];"),
}
PROGRESS = "(nth 12 (change (at #x1800 'u8)))"


def endless(folder, kind, loop="save(); work(); kept[0]++;", work=None, family="msp430"):
    boot, save = RETAKING[kind]
    source = f"""
    KEPT void save(void) {{ {save} }}
    KEPT void work(void) {{ {work or spinning(400)} }}
    int main(void) {{ {boot} for (;;) {{ {loop} }} }}"""
    settings = build(folder, family, source) | {"until": "(nth 12 checkpoint)"}
    return settings | {"text": "(define-event checkpoint (return save))"}


def assert_is_least_that_progresses(settings, result):
    assert result.ok and result.json["confirmed"]
    settings, farads = settings | {"until": PROGRESS}, result.json["farads"]
    assert finishes(settings, supply=capacitor(farads * 1.001))
    assert not finishes(settings, supply=capacitor(farads * 0.98))


@pytest.mark.parametrize("until", ["(nth 12 checkpoint)", "(nth 12 (call save))"])
@pytest.mark.parametrize("kind", RETAKING)
def test_a_checkpoint_that_a_boot_takes_again_is_no_progress(tmp_path, kind, until):
    settings = endless(tmp_path, kind) | {"until": until}
    result = wringerx.budget(**settings)
    assert_is_least_that_progresses(settings, result)
    small = wringerx.budget(**settings, supply=capacitor(result.json["farads"] * 0.9))
    assert [one.name for one in small.violations] == ["starved"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_checkpoint_taken_again_is_found_on_each_family(tmp_path, family):
    settings = endless(tmp_path, "double buffer", family=family)
    found = wringerx.budget(**settings).json
    assert found["confirmed"] and found["cycles"] > wringerx.load(**settings).json["cycles"] / 12


def test_a_checkpoint_taken_again_does_not_end_the_last_stretch(tmp_path):
    work = "for (volatile unsigned i = kept[0] == 9 ? 900 : 100; i; i--);"
    settings = endless(tmp_path, "double buffer", work=work)
    assert_is_least_that_progresses(settings, wringerx.budget(**settings))


def test_a_checkpoint_after_the_work_is_progress_beside_a_counter_of_boots(tmp_path):
    settings = endless(tmp_path, "counter of boots", "work(); kept[0]++; save();")
    result = wringerx.budget(**settings)
    assert_is_least_that_progresses(settings, result)


def test_a_checkpoint_that_may_or_may_not_be_taken_again_is_inconclusive(tmp_path):
    loop = f"work(); kept[0]++; save(); {spinning(20)}"
    settings = endless(tmp_path, "counter of boots", loop)
    plain = wringerx.budget(**settings, supply="1uF")
    assert not plain.ok and not plain.violations and has_warning(plain, "may be too high")
    assert wringerx.budget(**settings | {"until": PROGRESS}).ok


@pytest.mark.parametrize("wait", ["eeprom_busy_wait();", ""])
def test_the_repair_of_an_eeprom_write_that_is_cut_short_counts(tmp_path, wait):
    """With no wait, the write is still under way at the checkpoint."""
    source = f"""
    #include <avr/eeprom.h>
    uint8_t EEMEM step = 0;
    KEPT void repair(void) {{ {spinning(40_000)} }}
    KEPT void save(uint8_t n) {{ eeprom_write_byte(&step, n); {wait} }}
    int main(void) {{
        uint8_t n = eeprom_read_byte(&step);
        if (n == 0xff) repair(), n = 0;
        while (n < 3) {{ {spinning(4000)} save(++n); }}
        done();
    }}"""
    settings = build(tmp_path, "avr", source) | {"text": "(define-event checkpoint (return save))"}
    found = wringerx.budget(**settings).json
    assert found["method"] == "computed"
    assert found["stretches"][0]["functions"][0]["function"] == "repair"
    for share in (1.001, 1.03, 1.1, 1.3):
        assert finishes(settings, supply=capacitor(found["farads"] * share), cycles=10**7)


def test_the_budget_is_above_a_capacitor_that_starves(tmp_path):
    """Only the fifth task of a later boot is fragile, and no run near the budget has one."""
    source = f"""
    KEPT void save(void) {{ kept[0]++; }}
    KEPT void fragile(void) {{ kept[2] = 1; {spinning(50)} kept[2] = 0; }}
    int main(void) {{
        if (kept[2] == 1) {{ {spinning(5000)} }}
        for (uint8_t n = 1; kept[0] != 40; n++) {{
            {spinning(300)}
            if (n == 5 && kept[0] != 3) fragile();
            save();
        }}
        done();
    }}"""
    settings = build(tmp_path, "msp430", source)
    settings["text"] = "(define-event checkpoint (return save))"
    least = wringerx.budget(**settings).json["farads"]
    sizes = (least * (4 + n / 20) for n in range(30))
    farads = next(size for size in sizes if not finishes(settings, supply=capacitor(size)))
    result = wringerx.budget(**settings, supply=capacitor(farads))
    assert [one.name for one in result.violations] == ["starved"]
    assert result.json["farads"] > farads and result.json["method"] == "searched"


def slow_to_boot(folder, boot):
    source = f"""
    __attribute__((section(".persistent"))) volatile unsigned count = 0;
    KEPT void save(void) {{ count++; }}
    int main(void) {{ {boot} {spinning(2000)} while (count < 5000) save(); done(); }}"""
    return build(folder, "msp430", source) | {"text": "(define-event checkpoint (return save))"}


@pytest.mark.parametrize("boot", ["", "kept[0]++;"])
def test_a_run_that_is_only_slow_does_not_starve(tmp_path, boot):
    settings = slow_to_boot(tmp_path, boot)
    supply = capacitor(wringerx.budget(**settings).json["stretches"][0]["farads"] * 1.0001)
    assert finishes(settings, supply=supply, cycles=10**9)
    result = wringerx.budget(**settings, supply=supply)
    assert not result.ok and not result.violations and result.json["capacitor"]["finishes"] is None
    assert has_warning(result, "still moving on") and not has_warning(result, "starve")


def test_a_run_that_saves_for_ever_and_gets_nowhere_starves(tmp_path, monkeypatch):
    monkeypatch.setattr("wringerx.energy.budget.runs._LEAST_INSTRUCTIONS", 0)
    source = f"""
    __attribute__((section(".persistent"))) volatile unsigned long saves = 0;
    KEPT void save(void) {{ saves++; }}
    int main(void) {{ while (kept[0] != 3) {{ save(); {spinning(400)} kept[0]++; }} done(); }}"""
    settings = build(tmp_path, "msp430", source)
    settings["text"] = "(define-event checkpoint (return save))"
    result = wringerx.budget(**settings, supply="300nF")
    assert [one.name for one in result.violations] == ["starved"]
    assert result.json["below"]["ending"] == "crawls" and result.json["confirmed"]
