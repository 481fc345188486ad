"""Holds plans against every access that programs really make on the simulator."""

import random

import pytest

from examples.build import IMAGES
from tests.analysis.images import (
    BREAKPOINTS_ONLY,
    PATCHES_ONLY,
    addresses,
    compile_c,
    load,
    real_gaps,
)
from tests.device import Device
from tests.effort import seeds
from tests.families import FAMILIES
from tests.firmware.compilers import compiler
from tests.random_firmware import random_program
from wringerx.analysis import Method, WatchRequest, plan_watches
from wringerx.analysis.flow_graph import FlowGraph
from wringerx.native import lib


def trace(code, instructions, until=None):
    """The addresses that ran, and each (instruction, address, size, write) that they accessed."""
    device = Device(code.firmware)
    device.watch_everything()
    end = until and code.firmware.lookup(until).address
    ran, accesses, pc = set(), set(), device.register(code.isa.pc)
    while pc != end and device.stop.clock.instructions < instructions:
        ran.add(pc)
        before = device.stop.clock.instructions
        assert device.run(instructions=1) in (lib.WX_STOP_LIMIT, lib.WX_STOP_ACCESS)
        is_instruction = device.stop.clock.instructions > before  # and no interrupt's entry
        for access in device.stop.accesses[0 : device.stop.access_count * is_instruction]:
            if access.kind != lib.WX_ACCESS_UPDATE:
                accesses.add((pc, access.address, access.size, access.kind == lib.WX_ACCESS_WRITE))
        pc = device.stop.pc
    return ran, accesses


def check(code, ran, accesses):
    places = [(v.address, v.type.size) for v in code.firmware.variables()]
    places += [(code.stack_top() - 64, 64)]
    places += [(span.start, len(span)) for span in FAMILIES[code.chip.machine].memory]
    requests = [
        WatchRequest("", start, size, not writes, writes)
        for start, size in places
        for writes in (False, True)
    ]
    plan = plan_watches(code, BREAKPOINTS_ONLY, [], requests)
    hits = 0
    for watch in plan.watches:
        wanted = watch.request
        assert watch.method is Method.BREAKPOINTS
        # Else a gap could stand in for any store. Nothing here needs one.
        assert [gap for gap in real_gaps(watch) if "interrupt handler" not in gap.reason] == []
        hitting = {
            pc
            for pc, address, size, write in accesses
            if write == wanted.writes and -size < address - wanted.start < wanted.size
        }
        assert hitting <= addresses(watch.must + watch.may), wanted
        assert addresses(watch.must) & ran <= hitting, wanted
        hits += len(hitting)
    assert hits > 30

    # No patch may land inside an instruction that ran.
    operands = {pc + n for pc in ran for n in range(1, code.instruction(pc).size)}
    assert FlowGraph(code).certain.isdisjoint(operands)


TOOLS = [
    *(
        f"msp430 {flags}"
        for flags in ("-O0", "-O1 -fno-omit-frame-pointer", "-Os", "-O2", "-Oz -g0")
    ),
    *("cortex-m0plus -Os", "cortex-m3 -O0", "cortex-m4 -O2"),
    *(
        "cortex-m0plus-gcc -Os",
        "cortex-m0plus-gcc -O2 -g0",
        "cortex-m3-gcc -O0",
        "cortex-m4-gcc -O2",
    ),
]


@pytest.mark.sparse
@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("seed", seeds(2))
def test_every_access_of_a_random_program_is_at_a_site(tmp_path, seed, tool):
    source = random_program(random.Random(f"{seed} {tool}"), computed_goto=seed % 2, rounds=4)
    code = load(compiler(tool).build(tmp_path, source))
    check(code, *trace(code, 40_000, "done"))
    if not seed % 2 and code.chip.machine == "msp430":  # Flash cannot be patched.
        everything = WatchRequest("", 0, 0x10000, True, True)
        assert not plan_watches(code, PATCHES_ONLY, [], [everything]).stepping


@pytest.mark.parametrize("image", IMAGES, ids=lambda image: f"{image.folder}-{image.name}")
def test_every_access_of_an_example_is_at_a_site(image):
    code = load(image.path)
    check(code, *trace(code, 20_000))


def test_stores_of_an_overflowing_stack_are_among_the_named_gaps(tmp_path):
    source = """
    volatile int victim, depth;
    __attribute__((noinline)) void dive(void) { if (++depth) dive(); NV_BARRIER(); }
    int main(void) { victim = 1; dive(); }
    """
    code = compile_c(tmp_path, source)
    victim, device = code.firmware.lookup("victim").address, Device(code.firmware)
    device.watch(victim, 2)
    (watch,) = plan_watches(
        code, BREAKPOINTS_ONLY, [], [WatchRequest("victim", victim, 2, False, True)]
    ).watches
    writers = set()
    while device.run(instructions=20_000) == lib.WX_STOP_ACCESS and len(writers) < 3:
        writers.add(device.stop.last_pc)
    missed = writers - addresses(watch.must + watch.may)
    assert missed and missed <= addresses(watch.could_miss)
