from contextlib import contextmanager

from tests.hardware import servers
from tests.hardware.bench import build_small
from tests.hardware.devices import Device, device_on
from tests.scripts import session
from wringerx.triaging.recording import Recorder


def hooks(*functions):
    return f"(import (wringerx triage)) (log-calls {' '.join(functions)})"


def record(one, seed=None):
    recorder = Recorder(one)
    return recorder.conclude(one.run(seed=seed, prepare=recorder.attach))


def log_of(elf, *texts, **flags):
    return record(session(*texts, elf=elf, **{"until": "done", "max_cycles": 200_000} | flags))


@contextmanager
def small_device_on(server, folder, source):
    """Each run ends with a test of all its RAM."""
    if server != "qemu":
        with device_on(server, folder, source) as device:
            yield device
        return
    with servers.qemu(elf := build_small(folder, source)) as target:
        yield Device(elf, {}, target)
