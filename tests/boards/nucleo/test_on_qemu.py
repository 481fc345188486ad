"""The probe's image on QEMU's STM32F405, which has a UART and no pins."""

import os
import random
import subprocess
import tty
from contextlib import suppress

import pytest

from tests.boards.nucleo.image import probe_image
from tests.boards.nucleo.unwired import outputs_on
from tests.lang.pure import program_and_outputs, records
from tests.scripts import ANY_FIRMWARE
from tests.toolchain import require
from wringerx.errors import TargetError
from wringerx.native import lib
from wringerx.native.definitions import PROBLEMS
from wringerx.probe import Probe, RefusedError
from wringerx.probe.failures import DeviceError
from wringerx.probe.serial_link import SerialLink


@pytest.fixture(scope="module")
def port():
    require("arm-none-eabi-gcc")
    command = [require("qemu-system-arm"), "-machine", "netduinoplus2", "-nodefaults"]
    command += ["-display", "none", "-kernel", probe_image().with_suffix(".bin")]
    command += ["-serial", "null", "-serial", "stdio"]
    own_end, hosts_end = os.openpty()
    tty.setraw(hosts_end)
    with subprocess.Popen(command, stdin=own_end, stdout=own_end) as qemu:
        try:
            for _ in range(24):  # A loaded machine may take longer than a host waits.
                with suppress(TargetError), SerialLink(os.ttyname(hosts_end)):
                    break
            yield os.ttyname(hosts_end)
        finally:
            qemu.kill()
    os.close(own_end)
    os.close(hosts_end)


@pytest.fixture
def probe(port):
    with SerialLink(port) as link:
        yield Probe(link)


def test_the_languages_test_programs_give_their_results_on_a_32_bit_probe(probe):
    programs = records("programs/*.scm")
    assert len(programs) > 20
    for title, record in list(programs.items())[::3]:
        text, expected = program_and_outputs(record)
        assert outputs_on(probe, text) == expected, title


@pytest.mark.parametrize("text", ["(car 1)", "(+ 1 2 'a)", "(vector-ref (vector 1) 0.5)"])
def test_the_boards_own_check_of_types_refuses(text, probe):
    with pytest.raises(RefusedError, match="problem"):
        outputs_on(probe, text)
    (problem,) = probe.events
    assert PROBLEMS[problem.problem].name == "TYPE"


def test_on_no_wire_nothing_is_mapped_and_nothing_boots(probe):
    probe.attach(lib.WX_WIRE_NONE, 1)
    assert probe.read(0x0800_0000, 4) is None
    probe.run(1000)
    with pytest.raises(DeviceError, match="not attached"):
        probe.next_event()


def test_the_status_says_what_an_emulator_cannot_measure(port, wringerx):
    code, status = wringerx("probe", "status", f"serial://{port}")
    assert (code, status["clock_source"], status["volts"]) == (0, "emulated", None)
    assert len(status["warnings"]) == 2


def test_a_run_with_no_device_is_refused(port, wringerx):
    code, result = wringerx(
        "load", "-e", "1", "--elf", ANY_FIRMWARE, "--target", f"serial://{port}"
    )
    assert code == 3
    assert "supply stayed off" in result["error"]


def test_the_boards_own_division_gives_what_pythons_does(probe):
    chance, widths = random.Random(1), (1, 16, 17, 32, 33, 63, 64)
    pairs = [(chance.getrandbits(a), chance.getrandbits(b) | 1) for a in widths for b in widths]
    pairs += [(2**64 - 1, b) for b in (1, 0xFFFF, 0x10000, 2**63, 2**64 - 1)]
    text = " ".join(
        f"(output ({op} {a} {b}))" for a, b in pairs for op in ("quotient", "remainder")
    )
    assert outputs_on(probe, text) == [str(part) for a, b in pairs for part in divmod(a, b)]
