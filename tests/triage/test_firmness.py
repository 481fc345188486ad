"""Failures that look like the other side's, on a chip with FRAM."""

import pytest

from tests.toolchain import build_msp430
from tests.triage.logs import hooks, log_of
from wringerx.triaging.baseline import learn
from wringerx.triaging.verdict import judge

PROGRAM = """
#define KEEP __attribute__((noinline, used))
NV volatile unsigned total;
volatile unsigned sink, *volatile target = &sink;
const volatile unsigned start[1] = {0};
KEEP void put(unsigned value) { sink = value; }
KEEP void done(void) { sink = 0; }
int main(void) {
    ++*target;
    total += start[0];
    for (int i = 0; i < 5; i++) total += i, put(i);
    done();
    for (;;) continue;
}
"""
SCRIPT = hooks("put") + '(on (call done) (check "sum" (= total 10)))'


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return build_msp430(tmp_path_factory.mktemp("app"), PROGRAM)


@pytest.fixture(scope="module")
def healthy(elf):
    return log_of(elf, SCRIPT)


def verdict_of(healthy, log, *repeats):
    verdict = judge(log, learn([("a run", healthy)]), repeats)
    return verdict.cause, verdict.is_firm


def test_a_stray_store_that_changes_one_bit_of_fram_proves_nothing(elf, healthy):
    log = log_of(elf, SCRIPT, "(on (call main) (poke! target (address-of start)))")
    assert verdict_of(healthy, log) == ("hardware", False)
    assert verdict_of(healthy, log, log) == ("software", False)


@pytest.mark.parametrize(
    "action", ["(stick! total 6 1)", "(stick! sink 5 1) (stick! sink 6 1) (poke! total 1)"]
)
def test_stuck_bits_in_fram_or_in_one_byte_are_found(elf, healthy, action):
    log = log_of(elf, SCRIPT, f"(on (call main) {action})")
    assert verdict_of(healthy, log, log) == ("hardware", True)


def test_a_bug_that_takes_a_power_failure_is_not_the_hardwares(elf, healthy):
    log = log_of(elf, SCRIPT, "(on (nth 3 (return put)) (when (= (boots) 1) (power-fail!)))")
    assert verdict_of(healthy, log, healthy) == ("undecided", False)
