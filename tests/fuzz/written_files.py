"""The files that users and their tools write. Each function prepares a `trials.Attempt`."""

import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

import h5py

from tests.chips.test_svd import SVD
from tests.firmware.test_bad_input import corrupted
from tests.fuzz.mutation import as_toml, mutated_bytes, mutated_scheme, mutated_text, mutated_tree
from tests.fuzz.trials import is_accepted, require_exit
from tests.scripts import EXAMPLES
from tests.supply.test_binary_traces import double, long_double, recording, surface
from tests.toolchain import build_cortex_m
from wringerx import chips

MSP430, AVR = EXAMPLES / "checkpoints" / "fixed.elf", EXAMPLES / "sensing" / "blink.elf"
ARM_PROGRAM = """
struct { short peak, history[4]; } volatile state;
__attribute__((noinline)) void step(int by) { state.peak += by; }
int main(void) { for (;;) step(3); }
"""
_BRIEFLY = ("--max-cycles", 3000)
_IDLY = ("-e", "(on boot 1)", *_BRIEFLY)

_FORMS = """
(import (wringerx intermittent) (wringerx bits) (wringerx integrity) (wringerx power))
(define-place peak state.peak)
(define-event saved (return save_state))
(define-event often (any (every (us 200)) (nth 2 saved) (given (call load_state) (> (hits) 1))))
(invariant "low" (< peak 4096) (from saved))
(invariant "at" (>= (at #x4400 'u16) (ref (at (address-of state) (array 'u8 4)) 1)) (at often))
(on (change state.peak) (check "fits" (>= (new) 0) (old) (size-of state) (var "state")))
(on (write (range #x1c00 #x1c10)) (log (peek #x1c00 'i32) (reg 'sp) P1OUT))
(on (read (section ".data")) (output (cycles) (boot-cause)))
(on (after 500) (flip! state.peak 3) (stick! P1OUT 1 1) (poke! peak 7) (set-reg! 'r4 1))
(on (after 2900) (skip!))
(on (pc #x4400) (set-pin! 'P1.1 1) (set-adc! 2 1.5) (raise! 'PORT1))
(on (nth 2 (line "logger.c" 31)) (power-fail!))
(on (return main) (log (return-value)))
(on (voltage-below 2.0) (finish!))
(stub load_state 0)
(answer P2IN (random 256))
(makes-progress state.total (within 900))
(fail-at (nth 2 saved) (delay 10))
"""


def _write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def _damaged_toml(draw, text):
    if draw.random() < 0.1:
        return mutated_text(draw, text)
    return as_toml(mutated_tree(draw, tomllib.loads(text)))


def scripts():
    """With firmware, as against the plain Scheme of tests/lang/test_mutations.py."""
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.[ch]"))
    paths = sorted(Path().glob("*/*.scm"))
    samples = {path: text for path in paths if '(firmware "' in (text := path.read_text())}
    samples[Path("checkpoints/forms.scm")] = '(firmware "fixed.elf")' + _FORMS
    samples[Path("network/one-packet.scm")] = Path("network/one-packet.scm").read_text()
    weights = [8 if path.stem == "forms" else 1 for path in samples]
    require_exit(0, "load", "-e", _FORMS, "--elf", MSP430, *_BRIEFLY)

    def attempt(draw):
        (path,) = draw.choices([*samples], weights)
        text = mutated_scheme(draw, samples[path], [*samples.values()])
        limit = ("--time-limit", 0.01) if path.parent.name == "network" else _BRIEFLY
        return is_accepted("load", _write(path.with_stem("a"), text), *limit)

    return attempt


def accept_files():
    sample = "# known\nlow  # and why\nbad-value-in-state\ncrash in main\n"

    def attempt(draw):
        text = mutated_text(draw, sample).encode(draw.choice(("utf-8", "utf-16", "utf-32")))
        Path("accept").write_bytes(mutated_bytes(draw, text) if draw.random() < 0.5 else text)
        script = '(on boot (violation "low"))'
        return is_accepted("load", "--elf", MSP430, "-e", script, "--accept", "accept", *_BRIEFLY)

    return attempt


def images():
    """Through the commands, as against the questions of tests/firmware/test_bad_input.py."""
    arm = build_cortex_m(Path(), ARM_PROGRAM)
    watch = "(on (change state) (log state)) (on (return main) (log 1))"
    samples = [(MSP430, watch), (arm, watch), (AVR, "(on (call main) (violation 'here))")]

    def attempt(draw):
        path, script = draw.choice(samples)
        Path("a.elf").write_bytes(corrupted(path.read_bytes(), draw))
        load = ("load", "--elf", "a.elf", "-e", script, *_BRIEFLY)
        plan = ("plan", "--elf", "a.elf", "-e", script, "--like-hardware")
        return is_accepted(*draw.choice((load, load, plan, ("symbols", "a.elf"))))

    return attempt


def chip_files():
    arm, folder = build_cortex_m(Path(), ARM_PROGRAM), Path(chips.__file__).parent
    images = {"msp430fr5969": MSP430, "msp430fr5994": MSP430, "atmega128": AVR}
    images |= {"msp430f1611": MSP430, "cortex-m0plus": arm, "cortex-m4": arm}
    trees = {name: tomllib.loads((folder / f"{name}.toml").read_text()) for name in images}

    def attempt(draw):
        name = draw.choice([*images])
        chip = _write("chip.toml", as_toml(mutated_tree(draw, trees[name])))
        supply = draw.choice(((), ("--supply", "10uF")))
        return is_accepted("load", "--elf", images[name], "--chip", chip, *supply, *_IDLY)

    return attempt


def svd_files():
    arm = build_cortex_m(Path(), ARM_PROGRAM)

    def attempt(draw):
        parts = SVD.replace(">", ">\0").replace("</", "\0</").split("\0")
        at = draw.choice([n for n, part in enumerate(parts) if part.strip()[:1] not in "<"])
        parts[at] = mutated_text(draw, parts[at])
        text = "".join(parts) if draw.random() < 0.8 else mutated_text(draw, SVD)
        return is_accepted("load", "--elf", arm, "--svd", _write("a.svd", text), *_IDLY)

    return attempt


_NETWORK = """
duration = "20ms"
firmware = "gossip.elf"
radio = { uart = "UCA0" }
variables = { node_id = "id" }
start = "0..2ms"
partitioned = true
[[nodes]]
id = "0..2"
fail_every = "5000..9000"
[[nodes]]
id = [8]
chip = "msp430fr5969"
nv = ["0x1c00:0x10"]
scripts = ["node.scm"]
supply = "100uF,in=150uA"
outages = ["2ms..2.5ms"]
flips = [{ at = "3ms", place = "count", bit = 9 }]
[[links]]
shape = "grid"
columns = 2
loss = 0.1
[[links]]
shape = "random"
nodes = "0..2"
degree = 2
seed = 1
after = "1ms"
[[links]]
from = 1
to = 8
both = true
after = "3ms"
loss = "60%"
delay = "1ms"
rssi = -88
"""


def lay_out_network():
    shutil.copy(EXAMPLES / "network" / "gossip.elf", ".")
    _write("node.scm", "(on packet (log (sender)))")
    return _write("net.toml", _NETWORK)


def network_files():
    load = ("load", "--network", lay_out_network(), "--time-limit", 0.01, "-e", "1")
    require_exit(0, *load)

    def attempt(draw):
        _write("net.toml", _damaged_toml(draw, _NETWORK))
        return is_accepted(*load)

    return attempt


_CAMPAIGN = """
firmware = "fixed.elf"
chip = "msp430fr5969"
scripts = ["checks.scm"]
until = "(after 400)"
seed = 1
nv = ["0x1c00:0x10"]
max-cycles = 1000
weight = "time"
limits = { failures = "0.1%", crash = 0 }
[[faults]]
name = "the state"
model = "bit-flip"
variables = ["state.peak"]
samples = "all"
limits = { hang = 5, wrong-result = 1800 }
[[faults]]
model = "stuck-at-1"
areas = ["ram", "sp"]
during = ["main", "_start"]
samples = 5
[[faults]]
model = "instruction-skip"
samples = 5
[[hunts]]
name = "one"
depth = 1
timeout = 1
"""


def lay_out_campaign():
    shutil.copy(MSP430, ".")
    _write("checks.scm", '(invariant "low" (< state.peak 4096)) (on finish (output state.peak))')
    return _write("c.toml", _CAMPAIGN)


def campaign_files():
    run = ("campaign", "run", lay_out_campaign(), "--restart", "--jobs", 1)
    require_exit(1, *run)

    def attempt(draw):
        _write("c.toml", _damaged_toml(draw, _CAMPAIGN))
        return is_accepted(*run)

    return attempt


def _is_played(path, is_harvest, options=""):
    supply = f"{'1uF,in=' * is_harvest}trace:{path}{options}"
    return is_accepted("load", "--elf", MSP430, "--supply", supply, *_IDLY)


def supplies():
    samples = [
        "47uF,in=1mA,on=3V,off=2V,max=3.6V,start=2.5V,leak=1uA,for=50ms",
        "square:3V,period=5ms,duty=50%,for=1s",
        "10uF,in=triangle:2mW,period=1ms,leak=1Mohm,adc=3/2,warn=P1.3@2.2V..2.6V",
    ]

    def attempt(draw):
        supply = mutated_text(draw, draw.choice(samples)).replace("\0", "")  # as in any argument
        return is_accepted("load", "--elf", MSP430, "--supply", supply, *_IDLY)

    for sample in samples:
        require_exit(0, "load", "--elf", MSP430, "--supply", sample, *_IDLY)
    return attempt


def csv_traces():
    samples = [
        ("time (ms),voltage (V)\n0,3.3\n0.5,2.9\n1,1.2\n1.5,3.0\n9,3.1\n", False),
        ('# a logger\n"Time [s]";"I [mA]"\r\n0,0;1,5\r\n0,001;0\r\n0,002;2,5\r\n0,5;1\r\n', True),
        ("time\tP (mW)\n2024-01-02T10:00:00.000\t5\n2024-01-02T10:00:00.010\t0.5\n", True),
        ("time,volts\n10:00:00.000,3.3V\n10:00:00.001,2900mV\n10:00:00.009,3V\n", False),
    ]

    def attempt(draw):
        text, is_harvest = draw.choice(samples)
        end = draw.choice(("", ",end=repeat", ",end=hold"))
        return _is_played(_write("a.csv", mutated_text(draw, text)), is_harvest, end)

    return attempt


def ekho_traces():
    layouts = [([None] * 3, double), ([5, 5.25, 6], double), ([5, 5.25, 6], long_double)]
    samples = [surface(Path(), *layout).read_bytes() for layout in layouts]

    def attempt(draw):
        data = mutated_bytes(draw, draw.choice(samples), keeps_size=draw.random() < 0.9)
        Path("a.ivs").write_bytes(data)
        return _is_played("a.ivs", True)

    return attempt


def shepherd_traces():
    """The file stays sound HDF5, which is not ours to parse."""

    def attempt(draw):
        datatype = draw.choice(("ivsample", "ivcurve", "isc_voc"))
        Path("recording.h5").unlink(missing_ok=True)  # The last run may not have been collected.
        path = recording(Path(), [3000, 2000, 1000] * 3, [100, 400, 900] * 3, datatype=datatype)
        with h5py.File(path, "r+") as file:
            data = file["data"]
            data.attrs["window_samples"] = 3
            holder = draw.choice([file, data, data["voltage"], data["current"]]).attrs
            if draw.random() < 0.4:
                holder = data
            key = draw.choice(sorted(holder))
            old = holder[key] if holder is not data else holder[key][:]
            changed = mutated_tree(draw, [old.tolist() if hasattr(old, "tolist") else old])
            del holder[key]
            # HDF5 cannot hold every value.
            with suppress(IndexError, TypeError, ValueError, OSError, RuntimeError):
                holder[key] = changed[0]
        return _is_played(path, datatype != "ivsample" or draw.random() < 0.5)

    return attempt
