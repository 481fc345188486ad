"""The real line and core, built for this machine, in front of a simulator's target."""

import functools
import os
import random
import select
import threading
import tty
from contextlib import suppress
from pathlib import Path

from cffi import FFI

from tests.host_c import ROOT, shared_library
from wringerx.native import ffi as native
from wringerx.sim import Simulator

ARENA = 32 << 10

ffi = FFI()
ffi.cdef("""
    typedef struct {
        uint32_t (*take)(void *, uint8_t *bytes, uint32_t most);
        void (*send)(void *, const uint8_t *bytes, uint32_t size);
        uint32_t (*milliseconds)(void *);
    } wx_uart;
    void *board_new(void *target, wx_uart *, uint32_t arena_size);
    void board_free(void *line);
    bool board_is_running(void *line);
    bool board_is_alone(void *line);
    bool wx_line_poll(void *line);
    bool wx_line_is_wanted(void *line);
""")


@functools.cache
def library():
    sources = [*ROOT.glob("probe_fw/core/*.c"), ROOT / "probe_fw/serial/line.c"]
    sources.append(Path(__file__).with_suffix(".c"))
    return ffi.dlopen(str(shared_library("line", sources)))


class Noise:
    """Loses, doubles, changes or adds so large a share of the bytes."""

    def __init__(self, share=0.0, seed=1):
        self.share, self._draw, self.strikes = share, random.Random(seed), 0

    def __call__(self, data):
        if not self.share:
            return data
        draw, passed = self._draw, bytearray()
        for byte in data:
            if draw.random() >= self.share:
                passed.append(byte)
                continue
            self.strikes += 1
            other = draw.choice([byte ^ 1 << draw.randrange(8), 0xC0, 0xDB])
            passed += bytes(draw.choice([[], [byte, byte], [other], [other, byte]]))
        return bytes(passed)


class Board:
    """Its UART is `take` and `send`. Its clock moves only when a test moves `now`."""

    def __init__(self, chip):
        self.simulator = Simulator(chip, 1)
        self.now = 2**32 - 1000
        self.calls = []  # of the target's `attach` and `release`
        self._lasting = [region for region in chip.regions if region.is_lasting]
        self._new_device = self.simulator.save()
        self._uart_functions = [
            ffi.callback("uint32_t(void *, uint8_t *, uint32_t)", self._take),
            ffi.callback("void(void *, const uint8_t *, uint32_t)", self._send),
            ffi.callback("uint32_t(void *)", lambda _: self.now % 2**32),
        ]
        self._uart = ffi.new("wx_uart *", self._uart_functions)
        self._attach = native.callback("void(wx_target *, const wx_attachment *)", self._renew)
        self._release = native.callback("void(wx_target *)", lambda _: self.calls.append("release"))
        self.simulator.target.attach, self.simulator.target.release = self._attach, self._release
        self.reboot()

    def reboot(self):
        target = ffi.cast("void *", int(native.cast("uintptr_t", self.simulator.target)))
        self.line = ffi.gc(library().board_new(target, self._uart, ARENA), library().board_free)

    def poll(self):
        return library().wx_line_poll(self.line)

    def is_wanted(self):
        return library().wx_line_is_wanted(self.line)

    @property
    def is_running(self):
        return library().board_is_running(self.line)

    @property
    def is_alone(self):
        return library().board_is_alone(self.line)

    def attaching(self):
        """A real target takes its time here."""

    def _renew(self, target, attachment):
        """As on a real device, only the lasting memory stays."""
        self.calls.append(("attach", attachment.wire, attachment.clock_hz))
        kept = [(one.start, native.new("uint8_t[]", one.size)) for one in self._lasting]
        for start, data in kept:
            target.read(target, start, data, len(data))
        self.simulator.restore(self._new_device)
        for start, data in kept:
            target.write(target, start, data, len(data))
        self.attaching()

    def _take(self, _, room, most):
        data = self.take(most)
        ffi.memmove(room, data, len(data))
        return len(data)

    def _send(self, _, start, size):
        self.send(bytes(ffi.buffer(start, size)))


class PluggedBoard(Board):
    """It runs in a thread, behind a pty to which `path` leads. The thread calls `on_sent` with
    each piece that has gone out, and `on_turn` between two polls."""

    def __init__(self, chip, path):
        super().__init__(chip)
        self.path, self.noise, self.plugs, self.bytes_sent = path, Noise(), 0, 0
        self.on_sent, self.on_turn = lambda data: None, lambda: None
        self._arrived, self._ends, self._is_over = b"", (), False
        self.plug()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def is_plugged(self):
        return bool(self._ends)

    def plug(self):
        self._ends = ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        self.path.symlink_to(os.ttyname(theirs))
        self.plugs += 1

    def unplug(self):
        ends, self._ends = self._ends, ()
        self.path.unlink(missing_ok=True)
        for end in ends:
            os.close(end)

    def take(self, most):
        if not self._arrived and self._ends:
            with suppress(BlockingIOError):
                self._arrived = self.noise(os.read(self._ends[0], 4096))
        data, self._arrived = self._arrived[:most], self._arrived[most:]
        return data

    def send(self, data):
        if self._ends:
            with suppress(BlockingIOError):
                os.write(self._ends[0], self.noise(data))
            self.bytes_sent += len(data)
            self.on_sent(data)

    def close(self):
        self._is_over = True
        self.now += 1 << 30
        self._thread.join()
        self.unplug()

    def _work(self):
        while not self._is_over:
            is_busy = self.poll()
            self.on_turn()
            if not is_busy and not self._arrived:
                select.select(self._ends[:1], [], [], 0.01)
