"""Builds the probe's drivers and the models of chips' pins into a library for this process."""

import functools

from cffi import FFI

from tests.host_c import ROOT, shared_library
from wringerx.native import ffi as native_ffi

ffi = FFI()
ffi.cdef("""
    typedef struct {
        void (*drive)(void *, uint64_t now, int pin, int level);
        bool (*sense_data)(void *, uint64_t now);
        void (*power)(void *, uint64_t now, bool on);
        void (*free)(void *);
        uint64_t clocks;
        const char *misuse;
    } wx_chip_pins;
    wx_chip_pins *wx_swd_chip_new(void *device, uint32_t options);
    wx_chip_pins *wx_sbw_chip_new(void *device, uint32_t options);

    void *direct_new(wx_chip_pins *);
    void *direct_target(void *wires, void *port);
    void direct_stick_switch(void *wires, bool is_stuck);
    void direct_plan_outage(void *wires, uint64_t delay, uint64_t duration);
    uint64_t direct_now(void *wires);
""")


@functools.cache
def library():
    """Modules declare their own functions in it with `ffi.cdef`."""
    sources = [ROOT / "probe_fw/core/halting.c", *ROOT.glob("probe_fw/drivers/**/*.c")]
    sources += ROOT.glob("tests/boards/**/*.c")
    return ffi.dlopen(str(shared_library("boards", sources, "-O1")))


def from_native(pointer):
    return ffi.cast("void *", int(native_ffi.cast("uintptr_t", pointer)))


def to_native(type, pointer):
    return native_ffi.cast(type, int(ffi.cast("uintptr_t", pointer)))
