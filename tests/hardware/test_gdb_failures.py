"""Real power failures, and what is left when the link or the switch fails."""

import os
import signal
import socket

import pytest

from tests.boards.firmware import LASTING
from tests.hardware.proxies import BlackMagic, Dropping, Proxy
from tests.hardware.servers import qemu
from wringerx.cli import main
from wringerx.hardware import power_cycle

pytestmark = pytest.mark.slow

EARLY = '(on (call save_state) (output (hits)) (check "early" (> (hits) 1)))'


def test_a_refused_connection_names_its_cause(buggy, as_json):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        code, report = as_json(
            "load", buggy, "--target", f"gdb://127.0.0.1:{unused.getsockname()[1]}"
        )
    assert code == 3
    assert "connection refused" in report["error"]


def test_a_missing_serial_device_is_named(buggy, as_json, tmp_path):
    code, report = as_json("load", buggy, "--target", f"gdb://{tmp_path}/tty")
    assert code == 3
    assert f"cannot open {tmp_path}/tty" in report["error"]


def test_a_link_that_drops_within_a_packet_keeps_the_results_and_disarms(buggy, as_json, tmp_path):
    flags, junit = ["-e", EARLY, "--keep-going"], tmp_path / "junit.xml"
    with qemu(buggy.with_suffix(".elf")) as real, (whole := Proxy(real)).on_loopback() as target:
        as_json("load", buggy, *flags, "--target", target)
    last = whole.heard.count(b"c") - 3
    with (
        qemu(buggy.with_suffix(".elf")) as real,
        (link := Dropping(real, last)).on_loopback() as target,
    ):
        code, report = as_json("load", buggy, *flags, "--target", target, "--junit", junit)
    assert code == 3
    assert "closed the connection in the middle of a packet" in report["error"]
    so_far = report["so_far"]
    assert (so_far["violations"][0]["id"], so_far["complete"]) == ("early", False)
    assert so_far["outputs"][:3] == [1, 2, 3]
    assert 'name="early"' in junit.read_text()
    assert not link.armed


def test_a_link_that_drops_anywhere_is_never_a_finding(buggy, as_json):
    """It drops at each of the last requests of a run that finds nothing."""

    class Failing(Proxy):
        left = 10**9

        def answer(self, packet):
            self.left -= 1
            if self.left == 0:
                raise OSError
            return super().answer(packet)

    elf = buggy.with_suffix(".elf")
    script = '(on (return save_state) (check "grows" (> state.samples 0)) (power-fail!))'
    flags = ["-e", script, "--elf", elf, "--nv", LASTING, "--until", "(nth 2 boot)", "--flash"]
    with qemu(elf) as real, (link := Failing(real)).on_loopback() as target:
        as_json("load", *flags, "--target", target)
        link.heard.clear()
        assert as_json("load", *flags, "--target", target)[0] == 0
        last_run = max(n for n, packet in enumerate(link.heard) if packet == b"c")
        for link.left in range(last_run - 2, last_run + 10):
            code, report = as_json("load", *flags, "--target", target)
            assert (code, report["so_far"]["violations"]) == (3, [])


def test_ctrl_c_keeps_the_results_and_disarms(buggy, capsys):
    class Interrupting(Proxy):
        def answer(self, packet):
            if packet == b"c" and len(self.armed) > 3 and self.heard.count(b"c") == 20:
                os.kill(os.getpid(), signal.SIGINT)
            return super().answer(packet)

    with qemu(buggy.with_suffix(".elf")) as real, (link := Interrupting(real)).on_loopback() as to:
        assert main(["load", str(buggy), "-e", EARLY, "--keep-going", "--target", to]) == 130
    assert "violation: early" in capsys.readouterr().out
    assert not link.armed


@pytest.fixture
def supply(tmp_path):
    (path := tmp_path / "supply").write_text("on")
    return path


def test_a_switch_cuts_the_power_and_the_blind_time_is_told(soon_buggy, as_json, supply):
    power = f"command:echo {{state}} > {supply}.new && mv {supply}.new {supply}"
    with qemu() as blank, (probe := BlackMagic(blank, supply)).on_pty() as target:
        code, report = as_json("load", soon_buggy, "--target", target, "--flash", "--power", power)
    assert (code, report["violations"][0]["id"]) == (1, "bad-restore-of-state")
    assert (probe.power_failures, report["boots"], supply.read_text()) == (1, 2, "on\n")
    assert report["blind_seconds"] > 0
    assert not report["complete"]
    assert any("ran unwatched" in text for text in report["warnings"])


def test_a_supply_that_stays_on_is_no_power_failure(buggy, as_json, supply, monkeypatch):
    monkeypatch.setattr(power_cycle, "FALL_SECONDS", 0.2)
    flags = ["-e", EARLY, "--keep-going", "--power", f"command:echo {{state}} >> {supply}"]
    with qemu(buggy.with_suffix(".elf")) as real, (link := Proxy(real)).on_loopback() as target:
        code, report = as_json("load", buggy, *flags, "--target", target)
    assert code == 3
    assert "the supply stayed on" in report["error"]
    assert [one["id"] for one in report["so_far"]["violations"]] == ["early"]
    assert supply.read_text().split()[-2:] == ["off", "on"]
    assert not link.armed


def test_a_device_that_does_not_come_back_is_told_of(soon_buggy, as_json, supply, monkeypatch):
    monkeypatch.setattr(power_cycle, "RISE_SECONDS", 0.2)
    power = f"command:test {{state}} = on || echo off > {supply}"
    with qemu() as blank, BlackMagic(blank, supply).on_pty() as target:
        code, report = as_json("load", soon_buggy, "--target", target, "--flash", "--power", power)
    assert code == 3
    assert "is not back" in report["error"]
    assert "finds no device" in report["error"]
