from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.analysis.images import UNLIMITED, addresses, assemble, at, real_gaps, request
from tests.effort import scaled
from wringerx.analysis import Capabilities, Method, Watchpoint, WatchRequest, plan_watches

WATCHPOINT, BREAKPOINTS, POLLING = Method


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    return assemble(
        tmp_path_factory.mktemp("planner"),
        """
        function main
        cold:   clr &a
                inc &a
                inc &a
        outer:  inc &b
        inner:  inc &c
                jnz inner
                jc outer
                push r10
                call #computed
                pop r10
                ret
        end main
        function computed
                br r12
        swept:  mov &c, r12
                ret
        end computed
        """,
    )


def target(comparators, **changes):
    return replace(UNLIMITED, comparators=comparators, **changes)


def plan(code, capabilities, names, breakpoints=()):
    requests = [request(code, name) for name in names]
    return plan_watches(code, capabilities, at(code, *breakpoints), requests)


def methods(planned):
    return [watch.method for watch in planned.watches]


def test_an_unlimited_target_gets_a_watchpoint_for_everything(code):
    planned = plan(code, UNLIMITED, "abc", ["main", "inner"])
    assert methods(planned) == [WATCHPOINT] * 3
    assert planned.hardware_breakpoints == at(code, "main", "inner")
    assert (planned.sites, planned.patched_breakpoints, planned.stepping) == ((), (), False)


def test_overlapping_places_share_a_watchpoint(code):
    requests = [
        WatchRequest("word", 0x1C02, 2, False, True),
        WatchRequest("struct", 0x1C00, 6, False, True),
        WatchRequest("tail", 0x1C05, 3, True, False),
    ]
    assert plan_watches(code, target(1), [], requests).watchpoints == (
        Watchpoint(0x1C00, 8, True, True),
    )
    assert set(plan_watches(code, UNLIMITED, [], requests).watchpoints) == {
        Watchpoint(0x1C00, 6, False, True),
        Watchpoint(0x1C05, 3, True, False),
    }


def test_a_scarce_watchpoint_goes_to_the_variable_in_the_innermost_loop(code):
    planned = plan(code, target(2), "abc")
    assert methods(planned) == [BREAKPOINTS, BREAKPOINTS, WATCHPOINT]
    assert planned.comparators_used == 2


def test_spare_comparators_go_to_the_hottest_stores_and_the_rest_are_patched(code):
    planned = plan(code, target(2, watch_cost=3), "abc")
    assert planned.hardware_breakpoints == at(code, "inner")
    assert set(planned.patched_breakpoints) >= set(at(code, "cold", "outer"))


def test_a_watchpoint_is_given_up_to_make_room_for_patching(code):
    planned = plan(code, target(2, watch_cost=2), "a", ["inner", "outer"])
    assert (methods(planned), planned.stepping) == ([BREAKPOINTS], False)


def test_a_breakpoint_on_doubtful_code_takes_a_comparator(code):
    planned = plan(code, target(2), "", ["inner", "outer", "swept"])
    assert planned.hardware_breakpoints == at(code, "swept")


@pytest.mark.parametrize("lack", ["can_patch", "armed_before_boot"])
def test_without_patching_the_plan_steps_and_polls_what_is_left(code, lack):
    planned = plan(code, target(2, **{lack: False}), "abc")
    assert planned.stepping
    assert sorted(methods(planned), key=str) == [POLLING, WATCHPOINT, WATCHPOINT]


def test_a_target_that_is_armed_late_says_so_for_every_watch(code):
    (watch,) = plan(code, replace(UNLIMITED, armed_before_boot=False), "a").watches
    assert ["after a boot" in gap.reason for gap in real_gaps(watch)] == [True]


def test_a_pool_for_watchpoints_leaves_the_breakpoints_theirs(code):
    planned = plan(code, target(2, watch_comparators=2), "ab", ["main", "inner"])
    assert (methods(planned), planned.patched_breakpoints) == ([WATCHPOINT] * 2, ())


CAPABILITIES = st.builds(
    Capabilities,
    comparators=st.none() | st.integers(0, 12),
    watch_comparators=st.sampled_from([0, 0, 1, 2, 4]),
    watch_cost=st.integers(1, 3),
    sees_dma=st.booleans(),
    armed_before_boot=st.booleans(),
    can_patch=st.booleans(),
)
REQUESTS = st.builds(
    lambda place, kinds: WatchRequest("place", *place, *kinds),
    st.tuples(st.integers(0x1C00, 0x1C20), st.integers(1, 4))
    | st.sampled_from([(0, 0x10000), (0x2300, 0x100)]),
    st.sampled_from([(False, True), (True, False), (True, True)]),
)


@settings(max_examples=scaled(150), derandomize=True, deadline=None, database=None)
@given(
    CAPABILITIES,
    st.lists(st.sampled_from(["main", "outer", "inner", "computed", "swept"])),
    st.lists(REQUESTS, max_size=14),
    st.booleans(),
)
def test_a_plan_covers_everything_within_what_the_target_has(code, has, labels, requests, explain):
    breakpoints = at(code, *labels)
    planned = plan_watches(code, has, breakpoints, requests, explain)
    hardware, patched = set(planned.hardware_breakpoints), set(planned.patched_breakpoints)

    for_watchpoints = len(planned.watchpoints) * has.watch_cost
    for_breakpoints = len(hardware) + bool(patched)
    assert planned.comparators_used == for_watchpoints + for_breakpoints
    if has.watch_comparators:
        assert for_watchpoints <= has.watch_comparators
    if has.comparators is not None:
        shared = 0 if has.watch_comparators else for_watchpoints
        assert for_breakpoints + shared <= has.comparators
    if patched:
        assert has.can_patch and has.armed_before_boot
        assert patched.isdisjoint({*hardware, *at(code, "swept")})

    stops = set() if planned.stepping else {*breakpoints, *addresses(planned.sites)}
    assert hardware | patched == stops
    assert [watch.request for watch in planned.watches] == requests
    for watch in planned.watches:
        wanted = watch.request
        if watch.method is WATCHPOINT:
            assert any(
                point.start <= wanted.start <= point.start + point.size - wanted.size
                and point.reads >= wanted.reads
                and point.writes >= wanted.writes
                for point in planned.watchpoints
            )
        else:
            assert watch.method is (POLLING if planned.stepping else BREAKPOINTS)
            assert set(watch.must + watch.may) <= set(planned.sites)
