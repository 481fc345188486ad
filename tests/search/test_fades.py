"""Hunts, campaigns and --fail-every with a capacitor, where a failure comes with a warning."""

import shutil
from itertools import pairwise

import pytest

from tests.campaign.engines import Settlement
from tests.campaign.projects import Project
from tests.scripts import ANY_FIRMWARE, EXAMPLES, error, run, session
from tests.search.hunts import build, hunt
from tests.search.just_in_time import HEADS, generate
from wringerx.errors import InputError
from wringerx.session.replay import open_replay

FOLDER = EXAMPLES / "just_in_time"
SCRIPT = (FOLDER / "predicate.scm").read_text()
TWICE = "no-batch-is-in-the-journal-twice"


@pytest.fixture
def project(tmp_path):
    for name in ("buggy.elf", "fixed.elf", "predicate.scm"):
        shutil.copy(FOLDER / name, tmp_path)
    return Project(tmp_path)


def test_a_finding_tells_where_the_warning_comes_and_the_power_goes(project):
    script, saved, page = (project.folder / name for name in ("predicate.scm", "a.json", "a.html"))
    code, found = project.json("hunt", script, "--save", saved, "--html", page)
    (finding,) = found["findings"]
    (failure,) = finding["failures"]
    warning, end = failure["warning"], failure["brownout"]
    assert (code, finding["id"], found["supply"]) == (1, TWICE, "4.7uF,hold=1.9V,on=2.58V,off=1.8V")
    assert (warning["after"]["function"], warning["function"]) == ("nth_lowest", "supply_interrupt")
    assert (end["function"], end["asleep"]) == ("memcpy", False)
    assert failure["cycle"] < warning["cycle"] < end["cycle"]
    assert f"the power goes</em>in cycle {end['cycle']:,}" in page.read_text()
    assert "voltage, 1.8 V to 2.58 V" in page.read_text() and "<polyline" in page.read_text()

    code, text = project.text("replay", saved)
    assert (code, "warning" in text) == (1, False)
    assert f"power failed in boot 1, cycle {end['cycle']:,}" in text
    text = project.text("hunt", script)[1]
    assert f"harvest stops in boot 1, cycle {failure['cycle']:,}" in text
    assert "from save_state" in text


def test_a_pass_says_what_was_not_tried(tmp_path):
    script, flags = generate(tmp_path, "msp430")
    found = hunt(script, **flags | {"supply": flags["supply"] + ",in=1uA"})
    assumed = "\n".join(found.assumptions)
    assert (found.verdict, found.outcome.exit_code()) == ("exhausted", 0)
    assert "does not come back before the power goes at 1.8 V" in assumed
    assert "whether bursts of this capacitor alone do, `budget` tells" in assumed
    assert f"the first charge lasts for {found.first_point} of the steady run's" in assumed
    assert [text.partition(":")[0] for text in found.outcome.warnings] == [
        "the supply's `in` is ignored"
    ]


def test_a_search_that_is_cut_short_at_once_blames_no_trigger():
    outcome = hunt(SCRIPT, elf=FOLDER / "fixed.elf", timeout=0.001).outcome
    timed_out, remedy = outcome.doubts
    assert timed_out == "the search timed out after 0.001 s (--timeout)"
    assert f"a fade from each of the {outcome.cycles:,} cycles" in remedy


def test_a_run_that_one_charge_lasts_proves_nothing():
    flags = {"elf": FOLDER / "buggy.elf", "supply": "47uF,on=2.6V,off=1.8V"}
    outcome = hunt(SCRIPT, **flags).outcome
    assert (outcome.exit_code(), outcome.warnings) == (4, [])
    assert "one charge of the capacitor lasts the whole run" in outcome.doubts[0]
    with pytest.raises(InputError, match="its power cannot fail"):
        Settlement(SCRIPT, flags, "power-failure")


def test_firmware_that_ignores_its_supply_fails_with_no_warning(tmp_path):
    source = "int main(void) { kept[0] = 0; while (++kept[0] < 60) {} kept[1]++; done(); }"
    flags = build(tmp_path, "cortex-m0plus", source) | {"supply": "10nF,on=3V,off=2V"}
    found = hunt("(on finish (output (peek #x60000001 'u8)))", **flags, replays_in=tmp_path)
    (finding,) = found.findings
    assert (finding.violation.name, finding.strikes[0].fade.warning) == ("wrong-result", None)
    assert "takes no notice of the supply above 2.001 V" in found.outcome.warnings[0]


def test_a_wait_for_a_higher_voltage_is_no_hang():
    outcome = hunt(SCRIPT, elf=FOLDER / "fixed.elf", supply="4.7uF,on=2.2V,off=1.8V").outcome
    assert (outcome.exit_code(), outcome.violations) == (4, [])
    assert "`monitor_sleep_until_good` (monitor.h:70) for a higher voltage" in outcome.doubts[0]


@pytest.mark.parametrize("meanwhile", ["", "if (!++spin) ++*(volatile uint32_t *)HEAP"])
def test_nor_is_one_that_only_a_restore_makes(tmp_path, meanwhile):
    restore = f"b = SAVED[2]; while (*(volatile uint8_t *)0x200 & 16) {meanwhile};"
    script, flags = generate(tmp_path, "msp430", restore=restore)
    flags["supply"] += ",warn=P1.4@2.5V"
    outcome = hunt(script, **flags, depth=1).outcome
    assert (outcome.exit_code(), outcome.violations) == (4, [])
    assert "for a higher voltage" in outcome.doubts[0]


def test_a_long_sleep_before_the_brown_out_is_no_hang(tmp_path):
    save = 'SAVED[2] = b; VALID = 1; __asm__ volatile("bis #0xf0, r2");'
    script, flags = generate(tmp_path, "msp430", save=save)
    settlement = Settlement(script, flags, "power-failure")
    assert set(settlement.outcomes()) <= {"diverged", "not-manifested"}
    outcome, name = settlement.engine.replay(settlement.first_row("diverged"))
    assert (name, outcome.stop, outcome.boots) == ("diverged", "finished", 2)
    assert outcome.cycles > 50 * settlement.engine.golden.cycles
    assert hunt(script, **flags).verdict == "exhausted"

    script, flags = generate(tmp_path, "msp430", save=save, restore="")
    (finding,) = hunt(script, **flags, replays_in=tmp_path).findings
    assert (finding.violation.name, finding.is_bricked) == ("wrong-result", False)
    assert finding.strikes[0].fade.brown_out.is_asleep


def test_a_script_that_keeps_failing_the_power_does_not_put_off_a_hang(tmp_path):
    script, flags = generate(tmp_path, "msp430", boot="while (VALID > 1 && VALID != 0xff) {{}}")
    script += "(on boot (power-fail!))"
    flags["supply"] = flags["supply"].replace("on=2.3V", "on=2.6V")
    table = {"variables": ("(range #x1800 #x1801)",), "samples": 40}
    assert Settlement(script, flags, **table).outcomes()["hang"]


def test_the_script_sees_what_only_checkpoints_write(tmp_path):
    script, flags = generate(tmp_path, "msp430", save="SAVED[2] = b; kept[12] = step;")
    script += """(on (call done) (check "not at 6" (not (= (peek #x180c 'u8) 6))))"""
    (finding,) = hunt(script, **flags, replays_in=tmp_path).findings
    assert finding.violation.name == "not at 6"


SMALL_SUPPLY = "100nF,hold=2V,on=2.1V,off=1.8V,warn=P1.3@2.0V"


@pytest.mark.parametrize(("mask", "verdict"), [(31, "violated"), (63, "exhausted")])
def test_the_old_value_of_a_checkpoint_tells_runs_apart(tmp_path, mask, verdict):
    source = f"""{HEADS["msp430"]}
    NV volatile uint16_t saved = 0;
    volatile uint8_t step;
    KEPT void save(void) {{ saved = (step & {mask}) << 8 | step; for (;;) SLEEP; }}
    int main(void) {{
        START;
        step = saved;
        __asm__ volatile("clr r12" ::: "r12");
        for (; step < 60; step++) if (WARNED) save();
        done();
    }}"""
    script = '(on (change saved) (check "the stamp never goes back" (>= (new) (old))))'
    flags = build(tmp_path, "msp430", source)
    assert hunt(script, **flags, supply=SMALL_SUPPLY, replays_in=tmp_path).verdict == verdict


@pytest.mark.parametrize(("early", "verdict"), [(0, "violated"), (7, "exhausted")])
def test_a_heap_that_only_a_fade_reads_is_no_dead_stack(tmp_path, early, verdict):
    source = f"""{HEADS["msp430"]}
    NV volatile uint8_t saved_step = 0, flushed = 7;
    volatile uint8_t step;
    KEPT void saved(void) {{ __asm__ volatile(""); }}
    KEPT void save(void) {{
        saved_step = step;
        if (step >= 40) flushed = HEAP[0];
        saved();
        for (;;) SLEEP;
    }}
    int main(void) {{
        START;
        step = saved_step;
        HEAP[0] = 7;
        if (step && step < 10) HEAP[0] = {early};
        __asm__ volatile("clr r12" ::: "r12");
        for (; step < 60; step++) if (WARNED) save();
        done();
    }}"""
    script = '(on (call saved) (check "a flush holds the reading" (= flushed 7)))'
    found = hunt(script, **build(tmp_path, "msp430", source), supply=SMALL_SUPPLY)
    assert (found.verdict, found.has_forgotten_stack) == (verdict, True)


def test_handlers_of_power_fail_run_at_the_brown_out(tmp_path):
    script = """(on power-fail (check "it is saved" (= (peek #x1800 'u8) 1)))"""
    assert hunt(script, **generate(tmp_path, "msp430")[1]).verdict == "exhausted"
    _, flags = generate(tmp_path, "msp430", "a checkpoint that grows")
    (finding,) = hunt(script, **flags, replays_in=tmp_path).findings
    assert finding.violation.cycle == finding.strikes[0].fade.brown_out.cycle


def test_a_voltage_that_changes_is_refused():
    flags = {"elf": ANY_FIRMWARE, "until": "app_done", "supply": "square:3V,period=5ms"}
    assert "a hunt fails the power itself" in error(**flags, is_hunt=True)
    with pytest.raises(InputError, match="a campaign fails the power itself"):
        Settlement("", flags, "power-failure")


@pytest.mark.parametrize(
    ("options", "message"),
    [("hold=1.8V", "must be above 1.8 V"), ("hold=2V,in=1mA", "stands in for a harvester")],
)
def test_a_hold_that_cannot_be_is_refused(options, message):
    assert message in error(supply=f"1uF,on=3V,off=1.8V,{options}")


def test_a_campaigns_rows_and_findings_replay(project):
    project.write(
        'scripts = ["predicate.scm"]\n[[hunts]]\n'
        '[[faults]]\nmodel = "power-failure"\nweight = "time"\nsamples = 300\n'
    )
    code, result = project.run()
    assert (code, result["outcomes"]["hang"]) == (1, 0)
    assert "a failure is that the harvest stops" in result["warnings"][0]
    db = project.folder / "c.db"
    rows = project.sql("SELECT id FROM results WHERE outcome = 'detected'")
    for choice in (("--finding", 1), *(("--row", row) for (row,) in rows[:3])):
        code, again = project.json("replay", db, *choice)
        assert (code, again["warnings"], again["violations"][0]["id"]) == (1, [], TWICE)
    assert rows


def test_each_cycles_fault_replays_with_its_outcome(tmp_path):
    script, flags = generate(tmp_path, "msp430", "a checkpoint that grows")
    settlement = Settlement(script, flags, "power-failure", weight="time")
    edges = [pair for pair in pairwise(settlement.rows) if pair[0].outcome != pair[1].outcome]
    assert len(edges) > 1
    for row in (row for pair in edges for row in pair):
        outcome, name = settlement.engine.replay(row)
        assert (outcome.outputs != settlement.engine.golden.outputs) == (name == "wrong-result")


def test_fail_every_stops_the_harvest(project):
    script, saved = project.folder / "predicate.scm", project.folder / "a.json"
    code, found = project.json("load", script, "--fail-every", 10_500, "--save", saved)
    again = open_replay(saved).run()
    assert (code, again.warnings, again.doubts) == (1, [], [])
    assert [(v.id, v.cycle) for v in again.violations] == [(TWICE, found["violations"][0]["cycle"])]
    for period in ("10500", "1", "7000..12000"):
        outcome = run(SCRIPT, elf=FOLDER / "fixed.elf", fail_every=period)
        assert (outcome.exit_code(), outcome.warnings) == (0, [])
        assert outcome.boots > 1


def test_fail_every_beside_a_harvester_says_that_it_is_abrupt():
    loading = session(SCRIPT, elf=FOLDER / "fixed.elf", supply="4.7uF,in=9uA", fail_every="5000")
    outcome = loading.run()
    assert outcome.violations[0].faults[0].cycle == 5000
    assert "cuts the power with no warning" in outcome.warnings[0]


def test_the_page_of_a_hunt_that_finds_nothing_has_the_voltage_down_to_its_hold(project):
    script, flags = generate(project.folder, "msp430")
    page, settings = project.folder / "a.html", [f"--{k}={v}" for k, v in flags.items()]
    (project.folder / "a.scm").write_text(script)
    code, found = project.json("hunt", project.folder / "a.scm", *settings, "--html", page)
    assert (code, found["verdict"]) == (0, "exhausted")
    assert "The run on steady power" in page.read_text() and "<polyline" in page.read_text()


def test_a_monitor_that_is_not_wired_is_suggested(tmp_path):
    source = "int main(void) { while (!(*(volatile uint8_t *)0x200 & 8)) {} done(); }"
    flags = build(tmp_path, "msp430", source)
    doubt = hunt("", **flags, supply="1uF").outcome.doubts[0]
    assert "good=PIN@VOLTS" in doubt and "good=" not in run("", **flags).doubts[0]


def test_campaigns_name_their_supplies_and_a_diff_warns_of_another(project):
    stores = []
    for size in ("4.7uF", "4uF"):
        file = project.folder / f"{size}.toml"
        file.write_text(
            f'scripts = ["predicate.scm"]\nsupply = "{size},on=2.58V"\n'
            '[[faults]]\nmodel = "power-failure"\nsamples = 5'
        )
        assert project.json("campaign", "run", file)[1]["supply"].startswith(f"{size},hold=")
        stores.append(file.with_suffix(".db"))
    warnings = project.json("campaign", "diff", *stores)[1]["warnings"]
    assert any(text.startswith("`supply` was 4.7uF") for text in warnings)
