"""Each harness, with its devices and the valid inputs that the fuzzer starts from."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fuzz.native.devices import Device, bare_avr, bare_cortex_m, bare_msp430
from tests.lang.pure import program_and_outputs, records
from tests.probe.random_modules import random_module
from tests.probe.rig import FIRMWARE, FUNCTIONS, Rig
from tests.probe.test_fuzzing import SCRIPTS
from tests.toolchain import build_avr, build_cortex_m, build_msp430
from wringerx.errors import InputError
from wringerx.lang.compiler import Script, compile_scripts
from wringerx.lang.image import build_image
from wringerx.lang.radio import Peers
from wringerx.lang.source import Source
from wringerx.native import lib
from wringerx.native.definitions import MESSAGES
from wringerx.network.in_band.compact import compact
from wringerx.probe.frames import frame
from wringerx.session.device import open_device
from wringerx.session.settings import Settings
from wringerx.varint import varints

_LISTENER = """
(define kept '())
(on (message 'x) (set! kept (list (arg 0) kept)) (output (arg 0) (arg 1)) (broadcast 'y (arg 0)))
(on (message 'y) (output (equal? (arg 0) kept) (equal? (arg 0) (arg 1))) (set! kept (arg 0)))
(on packet (log (payload)))"""
_SCRIPTS = [
    *SCRIPTS,
    _LISTENER,
    '(on step (check "low" (< level 3) level table (reg \'sp))) (on (after 300) (finish!))',
    "(on (read total) (log (cycles) (boots) (random 9))) (on (write 'stack) (skip!))",
    "(stub third 0) (on (nth 2 (call first)) (stick! level 1 1) (set-reg! 'r4 7) (halt!))",
    "(on (every 50) (log (hits))) (on power-fail (output total)) (on finish (output table))",
    '(invariant "null" (or (= scribble 0) (< (ref scribble 0) 9)))'
    "(on (call fifth) (flip! scribble 9))",
]


@dataclass(frozen=True)
class Target:
    sources: tuple[str, ...]
    devices: Callable[[], list[Device]]
    seeds: Callable[[], list[bytes]]
    longest_input: int


@cache
def _codes():
    with TemporaryDirectory() as name:
        folder = Path(name)
        images = [
            build_msp430(folder, FIRMWARE, name="msp430"),
            build_cortex_m(folder, FIRMWARE, "-DNV=", name="arm"),
            build_avr(folder, FIRMWARE, name="avr"),
        ]
        return [open_device(Settings(elf=image)) for image in images]


def _boards():
    return [(code, like_hardware) for code in _codes() for like_hardware in (False, True)]


def _flashed(code, like_hardware=False, idioms=()):
    image = [(one.load_address, one.data) for one in code.firmware.sections if one.data]
    return Device(code.chip, image, like_hardware, idioms=idioms)


def _probed_devices():
    return [_flashed(*board) for board in _boards()]


def _image(text, code, like_hardware=False):
    script = Script.parse(Source("seed.scm", text))
    program = compile_scripts([script], code, peers=Peers([1, 2]))
    capabilities = Rig(code, like_hardware=like_hardware).probe.capabilities
    return build_image(program, code, capabilities).data


@cache
def _images():
    """Each with the number of its device. No chip can do all that the scripts ask."""
    found = []
    for number, board in enumerate(_boards()):
        for text in _SCRIPTS:
            with suppress(InputError):
                found.append((number, _image(text, *board)))
    assert len(found) > len(_SCRIPTS) * 4
    return found


def _modules():
    code, draw = _codes()[0], random.Random(1)
    addresses = [code.firmware.lookup(name).address for name in FUNCTIONS]
    programs = (program_and_outputs(one)[0] for one in records("programs/*.scm").values())
    images = [(0, _image(program, code)) for program in programs]
    images += [(n % 2 | n % 4 << 6, random_module(draw, addresses)) for n in range(300)]
    return [bytes([choice]) + image for choice, image in _images() + images]


def _conversation(number, image, draw):
    """A module is loaded and runs. Then come all the other commands, with likely fields."""
    code = _boards()[number][0]
    places = [code.firmware.lookup(name).address for name in ("first", "level", "table")]

    def command(name, tail=b"", **given):
        usual = {"address": draw.choice(places), "cycles": 2**40, "instructions": 2**40}
        usual |= {"kind": draw.randrange(lib.WX_FAULT_DRAIN), "steering": draw.randrange(8)}
        usual |= {"step_budget": 1000, "cycle": draw.randrange(900), "pc": places[0]}
        fields = ((usual | given).get(key, draw.randrange(3)) for key in MESSAGES[name].fields)
        return varints(MESSAGES[name].number, *fields) + tail

    size = lib.WX_MAX_TAIL
    commands = [
        command("upload", image[start : start + size], offset=start, total=len(image))
        for start in range(0, len(image), size)
    ]
    commands += [command("load", slot=0), command("run", goes_on=1), command("debug", turn=1)]
    points = varints(places[0], 0, 0, places[1], 2, lib.WX_ACCESS_WRITE)
    names = [name for name, message in MESSAGES.items() if message.role == "command"]
    for name in draw.choices([*names, *["schedule", "go", "steer", "points"] * 3], k=10):
        commands.append(command(name, points if name in ("points", "write", "hear") else b""))
    return commands


def _conversations():
    draw = random.Random(1)
    return [(number, _conversation(number, image, draw)) for number, image in _images() * 2]


def _links():
    return [
        bytes([number]) + b"".join(len(one).to_bytes(2, "little") + one for one in commands)
        for number, commands in _conversations()
    ]


def _lines():
    seeds, size = [], lib.WX_PACKET_BYTES
    for count, (number, commands) in enumerate(_conversations()):
        stream = b"".join(map(frame, commands))
        packets = [varints(lib.WX_PACKET_OPEN, 1, lib.WX_PROTOCOL_VERSION, 100)]
        for start in range(0, len(stream), size):
            head = varints(lib.WX_PACKET_TO_PROBE, 1, start // size * (count % 3) * 4, 0, start, 0)
            packets.append(head + stream[start : start + size])
        parts = [bytes([len(packet), 10]) + packet for packet in packets]
        seeds.append(bytes([number]) + b"".join(parts) + bytes([0, 200]) * 10 + parts[-1])
    return seeds


def _listening_device():
    return [_flashed(_codes()[0], idioms=[_image(_LISTENER, _codes()[0])])]


def _frames():
    draw = random.Random(1)
    likely = [0, 0, 1, 2, 3, 4, 5, 16, 20, 24, 28, 32, 34, 101, 129, 255]
    tags = [number << 4 | lib.WX_TAG_SYMBOL for number in range(4)]
    frames = [bytes([draw.choice(tags), *draw.choices(likely, k=20)]) for _ in range(60)]
    frames += [compact(image)[:127] for _, image in _images()]
    return [bytes([draw.randrange(256)]) + (bytes([len(one)]) + one) * 2 for one in frames]


def _noise():
    return [random.Random(seed).randbytes(8 + seed) for seed in range(200)]


def _cpu(bare, *chips):
    return Target(("cpu.c",), lambda: [bare(chip) for chip in chips], _noise, 300)


TARGETS = {
    "module": Target(("module.c", "board.c"), _probed_devices, _modules, 3000),
    "link": Target(("link.c", "board.c"), _probed_devices, _links, 2000),
    "line": Target(("line.c", "board.c"), _probed_devices, _lines, 2000),
    "air": Target(("air.c", "board.c"), _listening_device, _frames, 1000),
    "msp430": _cpu(bare_msp430, "msp430fr5969", "msp430fr5994", "msp430fr5739", "msp430f1611"),
    "avr": _cpu(bare_avr, "atmega328p", "atmega128"),
    "cortex-m": _cpu(bare_cortex_m, "cortex-m4", "cortex-m3", "cortex-m0plus"),
}
