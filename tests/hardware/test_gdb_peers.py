"""Probes that cannot be had here, and servers that garble, repeat themselves or fall silent."""

import os
import random
import re
from dataclasses import replace

import pytest

from tests.boards.firmware import LASTING
from tests.effort import EFFORT
from tests.hardware.devices import device_on
from tests.hardware.proxies import BlackMagic, Dips, Hangup, Proxy, ThreeTriggers
from tests.hardware.test_against_simulator import SCRIPTS, STORES, course
from wringerx.remote import client
from wringerx.remote.packets import frame

pytestmark = pytest.mark.slow


def both_ways(device, target, script):
    return (
        replace(device, target=target).run(script, is_real, until="done", keep_going=True)
        for is_real in (False, True)
    )


@pytest.mark.parametrize("sets_watchpoints", [False, True])
def test_three_triggers_are_enough(sets_watchpoints, tmp_path):
    with (
        device_on("mspdebug", tmp_path, STORES) as device,
        (probe := ThreeTriggers(device.target, sets_watchpoints)).on_loopback() as target,
    ):
        for script in (SCRIPTS["stores beside breakpoints"], "(on (write word) (output word))"):
            simulated, real = both_ways(device, target, script)
            assert course(real) == course(simulated)
            assert any("do not fire" in text for text in real.warnings) != sets_watchpoints
    assert not probe.armed


def test_dips_restarts_an_msp430_and_tells_of_its_power_failures(tmp_path):
    script = "(on boot (output (boots))) (on (call fill) (output 'filled))"
    with (
        device_on("mspdebug", tmp_path, STORES) as device,
        (probe := Dips(device.target)).on_pty() as target,
    ):
        simulated, real = both_ways(device, target, script)
        assert course(real) == course(simulated)
        assert any("cannot reset an MSP430" in text for text in real.warnings)
        probe.fails_in = probe.heard.count(b"c")
        _, real = both_ways(device, target, script)
    assert (real.stop, real.boots, real.complete) == ("finished", 2, False)


def test_black_magic_watches_all_of_a_large_place(tmp_path):
    """It reads the size as a decimal number, so 0x100 would cover 128 bytes."""
    source = STORES.replace("padding[80]", "padding[256] __attribute__((aligned(256)))")
    source = source.replace("    boots++;", "    padding[200] = 1;")
    with (
        device_on("qemu", tmp_path, source, is_blank=True) as device,
        BlackMagic(device.target).on_pty() as target,
    ):
        simulated, real = both_ways(
            device, target, "(on (read padding) 1) (on (write padding) (output (hits)))"
        )
    assert real.outputs == simulated.outputs


class Unknown(Proxy):
    """It hides that it is QEMU, so each packet is acknowledged. Its reset is OpenOCD's."""

    def answer(self, packet):
        if packet == b"qRcmd," + b"reset halt".hex().encode():
            return BlackMagic._reset(self) or b"OK"
        return b"" if packet.startswith((b"qqemu", b"qRcmd")) else super().answer(packet)


class Noisy(Unknown):
    """All that it does is within the protocol."""

    def __init__(self, target, seed):
        super().__init__(target)
        self._chance, self.refusals = random.Random(seed), 0

    def _next_notice(self):
        while (byte := os.read(self._front, 1)) == b"+":
            continue
        return byte

    def answer(self, packet):
        if self._chance.random() < 0.05:
            os.write(self._front, b"-")
            again = self._next_notice()
            while not re.search(rb"#..$", again):
                again += os.read(self._front, 1 << 16)
            assert again == frame(packet)
            self.refusals += 1
        if packet == b"c":
            os.write(self._front, frame(b"O" + b"hello".hex().encode()) + b"%Stop:W00#00")
        if self._chance.random() < 0.05:
            os.write(self._front, frame(b"O"))  # OpenOCD's sign of life
        return super().answer(packet)

    def write(self, reply):
        reply = re.sub(rb"(\w)\1{4}", rb"\1*!", reply)
        if self._chance.random() < 0.05:
            os.write(self._front, b"+" + frame(reply)[:-2] + b"zz")
            assert self._next_notice() == b"-"
        super().write(reply)


def test_retries_repeats_and_output_change_nothing(tmp_path):
    with (
        device_on("qemu", tmp_path, STORES, is_blank=True) as device,
        (link := Noisy(device.target, 1)).on_loopback() as target,
    ):
        simulated, real = both_ways(device, target, SCRIPTS["members"])
    assert course(real) == course(simulated)
    assert link.refusals


class Garbling(Proxy):
    """One answer is `nonsense`. None is silence."""

    left, nonsense = 0, None

    def write(self, reply):
        self.left -= 1
        if self.left:
            super().write(reply)
        elif self.nonsense is None:
            os.read(self._front, 1 << 16)
            raise Hangup
        else:
            super().write(self.nonsense(reply))


NONSENSE = [
    lambda reply: reply[: len(reply) // 4 * 2],
    lambda reply: reply[:-1],
    lambda reply: b"x" * len(reply),
    lambda reply: re.sub(rb'bitsize="\d+"', b'bitsize="-99999999999"', reply) + b"\xff",
    *(lambda _, text=text: text for text in (b"", b"E01", b"  ", b"X09", b"*~", b"\x1b[2J", b"Fx")),
    None,
]


def test_a_garbled_answer_is_never_a_finding_or_a_traceback(tmp_path, as_json, monkeypatch):
    script = '(invariant "small" (< low 3)) (on (nth 2 (call put)) (output word) (finish!))'
    chance, codes = random.Random(EFFORT), set()
    with (
        device_on("qemu", tmp_path, STORES) as device,
        (link := Garbling(device.target)).on_loopback() as target,
    ):
        command = ["load", "-e", script, "--elf", device.elf, "--nv", LASTING, "--target", target]
        code, expected = as_json(*command, "--flash")
        answers = len(link.heard)
        assert code == 0
        monkeypatch.setattr(client, "PATIENCE", 0.5)
        for link.nonsense in NONSENSE * EFFORT:
            link.left = chance.choice([chance.randint(1, 12), answers - chance.randrange(100)])
            code, report = as_json(*command, "--flash")
            assert code in (2, 3) or (code, report["outputs"]) == (0, expected["outputs"]), report
            assert not report.get("so_far", {}).get("violations")
            codes.add(code)
    assert 3 in codes
