"""The benchmarks give known answers on every runtime, however the power fails."""

import functools
import itertools
import math
import struct
import subprocess
import sys
import zlib

import pytest

from examples.benchmarks.build import BENCHMARKS, RUNTIMES
from tests.device import Device
from tests.examples.benchmarks import benchmark_files
from tests.scripts import EXAMPLES, run, session
from wringerx.lang.values import to_json
from wringerx.native import lib

pytestmark = pytest.mark.slow

PROTECTED = ("checkpoints", "tasks")
each_runtime = pytest.mark.parametrize("runtime", RUNTIMES)
each_benchmark = pytest.mark.parametrize("benchmark", BENCHMARKS)

# Eric Young's test vectors: the CBC one, and some of the ECB ones as key, clear and cipher.
BLOWFISH_CBC = "6b77b4d63006dee605b156e27403979358deb9e7154616d959f1652bd5ff92cc"
BLOWFISH_ECB = [
    ("0000000000000000", "0000000000000000", "4ef997456198dd78"),
    ("ffffffffffffffff", "ffffffffffffffff", "51866fd5b85ecb8a"),
    ("3000000000000000", "1000000000000001", "7d856f9a613063f2"),
    ("0123456789abcdef", "1111111111111111", "61f9c3802281b096"),
    ("fedcba9876543210", "0123456789abcdef", "0aceab0fc6a0a28d"),
    ("7ca110454a1a6e57", "01a1d6d039776742", "59c68245eb05282b"),
    ("0131d9619dc1376e", "5cd54ca83def57da", "b1b8cc0b250f09a0"),
]
RSA_PRIMES, RSA_EXPONENT = (0xF1234559, 0xDEADBEDF), 17


def load(benchmark, runtime, *more_scripts, **flags):
    elf, script = benchmark_files(benchmark, runtime)
    return run(script.read_text(), *more_scripts, elf=elf, **flags)


def outputs_of(outcome):
    assert (outcome.stop, outcome.violations, outcome.complete) == ("finished", [], True)
    return [to_json(value) for value in outcome.outputs]


@functools.cache
def steady(benchmark, runtime):
    return load(benchmark, runtime)


def result(benchmark, runtime):
    (value,) = outputs_of(steady(benchmark, runtime))
    return value


def xorshift(x):
    x ^= x << 7 & 0xFFFF
    x ^= x >> 9
    return x ^ x << 8 & 0xFFFF


def noise(count, x=0xACE1):
    return [x := xorshift(x) for _ in range(count)]


@each_runtime
def test_crc_agrees_with_zlib(runtime):
    assert result("crc", runtime) == zlib.crc32(bytes(x & 0xFF for x in noise(512)))


@each_runtime
def test_each_way_to_count_bits_agrees_with_pythons(runtime):
    counts = [x.bit_count() for x in noise(7 * 64)]
    assert result("bitcount", runtime) == [sum(counts[i * 64 :][:64]) for i in range(7)]


@each_runtime
def test_rsa_decrypts_with_the_private_key(runtime):
    modulus = math.prod(RSA_PRIMES)
    private = pow(RSA_EXPONENT, -1, math.prod(prime - 1 for prime in RSA_PRIMES))
    blocks = result("rsa", runtime)
    assert max(blocks) < modulus
    clear = b"".join(pow(block, private, modulus).to_bytes(7, "big") for block in blocks)
    assert clear == b"Power may fail"


@each_runtime
def test_blowfish_gives_the_published_cbc_vector(runtime):
    blocks = result("blowfish", runtime)
    assert "".join(f"{b['left']:08x}{b['right']:08x}" for b in blocks) == BLOWFISH_CBC


@pytest.mark.parametrize(("key", "clear", "cipher"), BLOWFISH_ECB)
def test_blowfish_gives_the_published_ecb_vectors(key, clear, cipher):
    def as_words(text):
        return struct.pack("<2I", *struct.unpack(">2I", bytes.fromhex(text)))

    device = Device(benchmark_files("blowfish", "plain")[0])
    # The schedule repeats a key anyway, and CBC from zeros starts as ECB does.
    inputs = {"key": as_words(key) * 2, "initial_vector": bytes(8), "message": bytes.fromhex(clear)}
    for name, data in inputs.items():
        device.write(device.firmware.lookup(name).address, data)
    device.break_at("task_done")
    assert device.run(instructions=1_000_000) == lib.WX_STOP_BREAKPOINT
    assert device.value("result")[:8] == as_words(cipher)


def decode_lzw(codes, letters):
    """The phrase of each code, and the dictionary."""
    dictionary, phrases = [(letter,) for letter in range(letters)], []
    for code in codes:
        if phrases:
            following = dictionary[code] if code < len(dictionary) else phrases[-1]
            dictionary.append((*phrases[-1], following[0]))
        phrases.append(dictionary[code])
    return phrases, dictionary


@each_runtime
def test_the_cold_chain_log_decodes_to_the_samples(runtime):
    def drift(level, x):
        return min(15, max(0, level + {0: -1, 1: 1}.get(x % 8, 0)))

    log = result("cem", runtime)
    phrases, dictionary = decode_lzw(log["codes"][: log["length"]], letters=16)
    samples = list(itertools.accumulate(noise(239), drift, initial=8))
    assert list(itertools.chain(*phrases)) == samples
    assert len(set(dictionary)) == len(dictionary), "a match was not the longest"


def cuckoo_filter():
    """The buckets once all keys are in, and how many fingerprints were evicted."""
    buckets, evictions = [0] * 64, 0
    for key in noise(32, 0xCAFE):
        hashed = xorshift(key ^ 0x5BD1)
        fingerprint, bucket = hashed >> 8 or 1, hashed % 64
        if buckets[bucket]:
            bucket = (bucket ^ xorshift(fingerprint)) % 64
        while buckets[bucket]:
            buckets[bucket], fingerprint = fingerprint, buckets[bucket]
            bucket, evictions = (bucket ^ xorshift(fingerprint)) % 64, evictions + 1
        buckets[bucket] = fingerprint
    return buckets, evictions


@each_runtime
def test_the_cuckoo_filter_agrees_with_a_model(runtime):
    place = "(ref buffers thread.valid 'filter)" if runtime == "tasks" else "state.shared.filter"
    buckets, evictions = cuckoo_filter()
    assert evictions > 0
    outcome = load("cuckoo", runtime, f"(on finish (output {place}))")
    assert outputs_of(outcome) == [{"inserted": 32, "found": 32}, buckets]


@pytest.mark.sparse
@each_benchmark
@each_runtime
def test_random_failures_leave_the_result_alone(benchmark, runtime):
    elf, script = benchmark_files(benchmark, runtime)
    # With no runtime, or no warning, only a boot that lasts the whole run can finish.
    longest = 5000 if runtime in PROTECTED else steady(benchmark, runtime).cycles * 21 // 20
    compiled = session(script.read_text(), elf=elf, fail_every=f"1..{longest}")
    outcomes = [compiled.run(seed=seed) for seed in range(1, 6)]
    assert sum(outcome.boots for outcome in outcomes) > 2 * len(outcomes)
    for outcome in outcomes:
        assert outputs_of(outcome) == [result(benchmark, runtime)]
        # The boots are shorter than the scripts' bounds on progress.
        warnings = [text for text in outcome.warnings if "no boot lasted that long" not in text]
        assert warnings == [] or outcome.boots == 1


@pytest.mark.sparse
@pytest.mark.parametrize("runtime", PROTECTED)
@pytest.mark.parametrize(
    ("benchmark", "place"),
    [("blowfish", "subkeys"), ("cem", "suffixes"), *((name, "result") for name in BENCHMARKS)],
)
def test_a_task_can_repeat_after_each_unprotected_store(benchmark, place, runtime):
    failures = f"(on (change {place}) (power-fail!))"
    outcome = load(benchmark, runtime, failures)
    assert outcome.boots > 1
    assert outputs_of(outcome) == [result(benchmark, runtime)]


@pytest.mark.sparse
@each_benchmark
@pytest.mark.parametrize("runtime", PROTECTED)
def test_the_scripts_catch_a_runtime_with_its_defect(benchmark, runtime):
    elf, script = benchmark_files(benchmark, runtime, "-UFIXED")
    trigger = {"checkpoints": "(nth 4 (write valid_slot))", "tasks": "(change thread.next)"}
    failure = f"(on {trigger[runtime]} (power-fail!))"
    (violation,) = run(script.read_text(), failure, elf=elf).violations
    assert violation.name.startswith("bad restore")


@pytest.mark.parametrize("runtime", ["plain", *PROTECTED])
def test_the_scripts_catch_a_task_that_never_ends(runtime):
    jump_to_itself = "(on (call task_next_method) (poke! (at (reg 'pc) 'u16) #x3fff))"
    (violation,) = load("bitcount", runtime, jump_to_itself).violations
    assert violation.name.endswith("makes no progress")


def test_the_command_builds_every_image_with_no_absolute_path(tmp_path):
    command = [sys.executable, "-m", "examples.benchmarks.build", tmp_path / "images"]
    subprocess.run(command, cwd=EXAMPLES.parent, check=True, capture_output=True)
    for benchmark, runtime in itertools.product(BENCHMARKS, RUNTIMES):
        image = (tmp_path / "images" / f"{benchmark}-{runtime}.elf").read_bytes()
        assert image == benchmark_files(benchmark, runtime)[0].read_bytes()
        assert bytes(EXAMPLES) not in image
