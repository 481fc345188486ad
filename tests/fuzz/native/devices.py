"""Writes devices as the C that harness.h declares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wringerx.chips import Chip, Region, load_chip
from wringerx.chips.chip import overlaid
from wringerx.native import ffi
from wringerx.sim.simulator import device_config

Pieces = Sequence[tuple[int, bytes]]


@dataclass(frozen=True)
class Device:
    chip: Chip
    image: Pieces
    like_hardware: bool = False
    areas: Pieces = ()
    idioms: Sequence[bytes] = ()


def _words(*words, size=2):
    return b"".join(word.to_bytes(size, "little") for word in words)


def bare_msp430(name):
    chip, main, handler = load_chip(name), 0xC400, 0xCC00
    ram = next(region for region in chip.regions if region.kind == "ram" and region.size >= 1024)
    spin = _words(0x3FFF)
    areas = [(main, spin), (handler, _words(0x1300)), (ram.start, spin)]
    if chip.maps(0x10000, 0x800):
        areas.append((0x10000, spin))
    vectors = [(at, _words(main if n == "RESET" else handler)) for n, at in chip.vectors.items()]
    sleeps = [_words(0xD032, bits) for bits in (0x18, 0x58, 0xD8, 0xF8)]
    # EINT, waking on return, a short loop, and the extension words
    others = [(0xD232,), (0xC0B1, 0xF0, 0), (0x8314, 0x23FC), (0x1800,), (0x1843,), (0x18C4,)]
    return Device(chip, vectors + areas, False, areas, sleeps + [_words(*w) for w in others])


def bare_avr(name):
    chip, main, handler = load_chip(name), 0x400, 0xC00
    areas = [(main, _words(0xCFFF)), (handler, _words(0x9518))]
    vectors = [
        (4 * n, _words(0x940C, (handler if n else main) // 2)) for n in chip.vectors.values()
    ]
    # SEI and SLEEP, SEI, WDR, a short loop, and SPM
    idioms = [(0x9478, 0x9588), (0x9478,), (0x95A8,), (0x951A, 0xF7E1), (0x95E8,)]
    return Device(chip, vectors + areas, False, areas, [_words(*w) for w in idioms])


def bare_cortex_m(name):
    chip, main, handler, ram = load_chip(name), 0x800, 0xC00, 0x2000_0000
    regions = overlaid(chip.regions, Region("flash", 0, 0x1000, "flash"))
    regions = overlaid(regions, Region("ram", ram, 0x1000, "ram"))
    areas = [(main, _words(0xE7FE)), (handler, _words(0x4770)), (ram, _words(0xE7FE))]
    vectors = _words(ram + 0x1000, main + 1, *[handler + 1] * 254, size=4)
    # WFI, WFE, SVC, semihosting, ITTE, a short loop, MSR CONTROL, VADD, and turning the FPU on
    idioms = [(0xBF30,), (0xBF20,), (0xDF00,), (0xBEAB,), (0xBF1A,), (0x3C01, 0xD1FC)]
    idioms += [(0xF381, 0x8814), (0xEE30, 0x0A20)]
    idioms += [(0xF64E, 0x5088, 0xF2CE, 0x0000, 0xF44F, 0x0170, 0x6001)]
    image = [(0, vectors), *areas]
    return Device(replace(chip, regions=regions), image, False, areas, [_words(*w) for w in idioms])


def as_c(devices):
    entries = ",\n".join(map(_device, devices))
    return f"""#include "tests/fuzz/native/harness.h"
const device devices[] = {{{entries}}};
const uint32_t device_count = COUNT(devices);
_Static_assert(COUNT(devices) <= MOST_DEVICES, "too many devices");
"""


def _device(device):
    chip = device.chip
    config = device_config(chip, device.like_hardware) | {"seed": 1}
    modelled = {name for one in chip.peripherals for name in one.settings.values()}
    registers = [r for r in chip.registers.values() if r.name in modelled or chip.machine == "arm"]
    ram = max((r for r in chip.regions if r.kind == "ram"), key=lambda region: region.size)
    fields = [
        ".config = {" + ", ".join(f".{key} = {_field(v)}" for key, v in config.items()) + "}",
        _array("image", "piece", [_piece(*piece) for piece in device.image]),
        _array("areas", "piece", [_piece(*piece) for piece in device.areas]),
        _array("idioms", "piece", [_piece(0, idiom) for idiom in device.idioms]),
        _array("registers", "uint32_t", [*map(str, sorted({r.address for r in registers}))]),
        _array("vectors", "uint32_t", [*map(str, chip.vectors.values())]),
        f".ram = {{{ram.start}, {ram.size}}}",
    ]
    return "{" + ",\n".join(fields) + "}"


def _array(name, type, items):
    array = f"(const {type}[]){{{', '.join(items)}}}" if items else "NULL"
    return f".{name} = {array}, .{name}_count = {len(items)}"


def _piece(address, data):
    return f"{{{address}, {len(data)}, (const uint8_t[]){_initializer(data)}}}"


def _field(value):
    if isinstance(value, int):
        return _initializer(value)
    return (
        f"(const {ffi.typeof(value).item.cname}[]){_initializer(value)}" if len(value) else "NULL"
    )


def _initializer(value):
    if isinstance(value, int):
        return f"{value:d}u"
    if isinstance(value, ffi.CData) and ffi.typeof(value).kind == "struct":
        value = [getattr(value, name) for name, _ in ffi.typeof(value).fields]
    items = (item[0] if isinstance(item, bytes) else item for item in value)
    return "{" + ",".join(map(_initializer, items)) + "}"
