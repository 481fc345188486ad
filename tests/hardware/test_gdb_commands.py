"""The commands with `--target gdb://`."""

import pytest

from tests.boards.firmware import LASTING, build_checkpoints
from tests.hardware.proxies import BlackMagic
from tests.hardware.servers import mspdebug, qemu
from tests.scripts import EXAMPLES
from wringerx.cli import main
from wringerx.errors import InputError
from wringerx.hardware.address import parse_target


def ids(document):
    return [one["id"] for one in document["violations"]]


def test_the_report_says_what_the_target_cannot_tell(buggy, as_json):
    with qemu(buggy.with_suffix(".elf")) as target:
        code, report = as_json("load", buggy, "--target", target)
    assert (code, ids(report)) == (1, ["bad-restore-of-state"])
    assert report["target"] == f"{target} (QEMU)"
    assert "not by cutting the power" in report["power"]
    (violation,) = report["violations"]
    assert {report["instructions"], report["cycles"], violation["cycle"]} == {None}
    assert any("cannot count cycles" in text for text in report["warnings"])


def test_every_schedule_that_a_hunt_saved_replays_through_qemu(buggy, as_json, tmp_path):
    _, hunt = as_json("hunt", buggy, "--all", "--depth", 1, "--save", f"{tmp_path}/")
    assert hunt["findings"]
    with qemu(buggy.with_suffix(".elf")) as target:
        for finding in hunt["findings"]:
            _, simulated = as_json("replay", finding["replay"])
            code, real = as_json("replay", finding["replay"], "--target", target)
            assert (code, ids(real)) == (1, ids(simulated))
            assert finding["id"] in ids(real)
            for key in ("values", "boot", "pc"):
                assert real["violations"][0][key] == simulated["violations"][0][key]
            assert real["violations"][0]["faults"][0]["pc"] == finding["failures"][0]["pc"]


def test_a_saved_run_names_no_target_and_runs_no_command(buggy, as_json, tmp_path):
    script, saved, trace = tmp_path / "more.scm", tmp_path / "bug.json", tmp_path / "ran"
    with qemu(buggy.with_suffix(".elf")) as target:
        script.write_text(
            f'(firmware (target "{target}") (power "command:echo {{state}} >{trace}"))'
        )
        assert as_json("load", buggy, script, "--power", "reset", "--save", saved)[0] == 1
    code, report = as_json("replay", saved)
    assert (code, report["target"], trace.exists()) == (1, "sim", False)


def test_another_image_is_refused_until_it_is_flashed(buggy, as_json, tmp_path):
    fixed = build_checkpoints(tmp_path, is_fixed=True)
    with qemu(buggy.with_suffix(".elf")) as target:
        code, report = as_json("load", fixed, "--target", target)
        assert code == 2
        assert "the device does not hold fixed-cortex-m4.elf" in report["error"]
        assert as_json("load", fixed, "--target", target, "--flash")[0] == 0


def test_lasting_data_of_an_earlier_run_is_told_of(as_json):
    script = EXAMPLES / "checkpoints" / "predicate.scm"
    with mspdebug() as target:
        first, stale, fresh = (
            as_json("load", script, "--target", target, *flags)[1]
            for flags in (["--flash"], [], ["--flash"])
        )
    assert first == fresh
    assert any("as an earlier run left it" in text for text in stale["warnings"])


def test_black_magic_on_a_serial_port_is_scanned_and_flashed(buggy, soon_buggy, as_json):
    with qemu() as blank, (probe := BlackMagic(blank)).on_pty() as target:
        code, report = as_json("load", soon_buggy, "--target", target, "--flash")
        assert (code, ids(report)) == (1, ["bad-restore-of-state"])
        assert report["target"] == f"{target} (Black Magic Probe)"
        assert not probe.armed
        script = "(on (change state.window[1]) (output (new))) (on (write state.peak) (output 0))"
        shared = ["-e", script, "--elf", buggy.with_suffix(".elf"), "--nv", LASTING]
        shared += ["--until", "(nth 3 (call save_state))"]
        outputs = as_json("load", *shared, "--target", target, "--flash")[1]["outputs"]
    assert outputs == as_json("load", *shared)[1]["outputs"] != []


def test_a_register_that_the_server_lacks_is_no_pass(buggy, as_json):
    script = """(on (call save_state) (check "open" (= 0 (reg 'primask))) (finish!))"""
    with qemu(buggy.with_suffix(".elf")) as target:
        flags = ["--elf", buggy.with_suffix(".elf"), "--nv", LASTING, "--target", target]
        code, report = as_json("load", "-e", script, *flags)
    assert code == 4
    assert "does not show `primask`" in report["warnings"][0]


def test_an_error_in_a_script_is_not_shown_as_a_clean_run(buggy, capsys):
    with qemu(buggy.with_suffix(".elf")) as target:
        assert main(["load", str(buggy), "-e", "(on boot (car 1))", "--target", target]) == 2
    assert capsys.readouterr().out == ""


def test_the_time_limit_ends_a_run_as_inconclusive(buggy, as_json):
    elf = buggy.with_suffix(".elf")
    with qemu(elf) as target:
        flags = ["--elf", elf, "--nv", LASTING, "--target", target, "--time-limit", 0.3]
        code, report = as_json("load", "-e", "1", *flags, "--until", "(nth 2 boot)")
    assert (code, report["stop"]) == (4, "limit")
    assert "was not reached in 0.3 s" in report["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hunt"], "a hunt needs the simulator"),
        (["load", "--html", "page.html"], "need the simulator"),
        (["load", "-e", "(answer SYST_CVR 1)"], "`answer` needs the simulator"),
    ],
)
def test_what_only_the_simulator_can_do_is_refused(buggy, arguments, message, capsys):
    with qemu(buggy.with_suffix(".elf")) as target:
        assert main([*arguments, str(buggy), "--target", target]) == 2
    assert message in capsys.readouterr().err


def test_a_server_for_another_family_is_refused(buggy, as_json):
    with mspdebug() as target:
        code, report = as_json("load", buggy, "--target", target)
    assert code == 2
    assert "not those of the firmware's architecture" in report["error"]


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        ("GDB://localhost:3333/", "gdb://localhost:3333"),
        ("gdb://:3333", "gdb://localhost:3333"),
        ("gdb://[::1]:1", "gdb://[::1]:1"),
        (" gdb:///dev/ttyACM0", "gdb:///dev/ttyACM0"),
        ("gdb://COM3?baud=9600", "gdb://COM3?baud=9600"),
        ("Sim", "None"),
    ],
)
def test_targets_are_read_as_people_write_them(text, usual):
    assert str(parse_target(text)) == usual


@pytest.mark.parametrize("text", ["gdb://host", "gdb://host:0", "gdb://h:65536", "host:1", ""])
def test_other_targets_are_refused(text):
    with pytest.raises(InputError):
        parse_target(text)
