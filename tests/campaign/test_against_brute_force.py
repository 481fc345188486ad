"""Pruning, sliding and early exits, against a whole run for each single fault."""

from collections import Counter
from functools import cache
from itertools import product

import pytest

from tests.campaign.engines import Settlement
from tests.campaign.programs import OUTPUTS, VARIABLES, generate
from tests.effort import EFFORT, crossed, fewer, seeds
from tests.search.hunts import build
from wringerx.campaign.faults import OUTCOMES
from wringerx.native import lib

FAMILIES = ("msp430", "cortex-m0plus", "cortex-m4", "avr")
PROGRAMS = crossed(FAMILIES, (1, 0, 3, 1) if EFFORT == 1 else seeds())
WEIGHTS = ("instructions", "time")
WATCHING = """
(define latest 0)
(invariant "count is small" (or (> spare 3) (< count 16)))
(invariant "the cursor is sane" (< (ref cursor 0) 128))
(invariant "it keeps a value" (begin (set! latest (+ wide table[3])) #t))
(define changes 0)
(on (change table) (set! changes (+ changes 1)))
(on (change spare) (output (old)))
(define started #f)
(on (call main) (set! started #t))
(on (every 31) (check "flags" (or (not started) (< flags.high 2))))
(on (call next) (check "argument" (< (arg 0) 200) changes))
(on finish (output changes latest))
"""
RESTLESS = '(invariant "late" (or (< (cycles) 150) (odd? (cycles)) (< count 16)))'
CASES = {
    "variables": ("", {"variables": VARIABLES}),
    "watched variables": (WATCHING, {"variables": VARIABLES}),
    "watched, by time": (WATCHING, {"variables": ("count", "table[1]", "flags"), "weight": "time"}),
    "an invariant on time": (RESTLESS, {"variables": ("count",)}),
    "the same, by time": (RESTLESS, {"variables": ("count",), "weight": "time"}),
    "code": ("", {"variables": ("next",)}),
    "registers": (WATCHING, {"variables": ("r4", "RESULT")}),
    "sp and sr, by time": ("", {"areas": ("sp", "sr"), "weight": "time"}),
    "bursts": (WATCHING, {"model": "burst", "width": 11, "variables": ("table", "wide")}),
    "stuck bits": (WATCHING, {"model": "stuck-at-1", "variables": ("count", "sum", "spare")}),
    "stuck bytes": ("", {"model": "stuck-at-value", "value": 9, "variables": ("table", "wide")}),
    "skips": (WATCHING, {"model": "instruction-skip"}),
    "failures, by time": ("", {"model": "power-failure", "weight": "time"}),
    "a script's failure": (
        "(on (nth 1 (call next)) (power-fail!))",
        {"variables": ("count", "sum")},
    ),
}


def outcome_of(settlement, site, moment):
    return OUTCOMES[lib.wx_space_outcome(settlement.engine._natives[0], site, moment)]


def brute_force(settlement, sites=None):
    (count,) = settlement.engine._site_counts
    faults = product(sites or range(count), range(settlement.summary.moments))
    return {fault: outcome_of(settlement, *fault) for fault in faults}


def tried_sites(settlement):
    """At the least effort every seventh of many, which is a bit in each byte, and never the same
    bit as in the byte before."""
    (count,) = settlement.engine._site_counts
    return range(0, count, 7 if EFFORT == 1 and count > 16 else 1)


def manifested(outcomes):
    return {fault: name for fault, name in outcomes.items() if name != "not-manifested"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return cache(lambda program: generate(tmp_path_factory.mktemp("program"), *program))


@pytest.fixture(params=PROGRAMS, ids=str)
def flags(request, built):
    return built(request.param)


# At the least effort each case runs on two of the families.
TRIALS = dict.fromkeys([*crossed(PROGRAMS, CASES), *crossed(PROGRAMS[::-1], CASES)])


@pytest.mark.parametrize(("program", "case"), TRIALS, ids=str)
def test_every_fault_has_the_outcome_of_its_own_whole_run(built, program, case):
    script, table = CASES[case]
    settlement = Settlement(script + OUTPUTS, built(program), **table)
    found, sites = settlement.manifested(), tried_sites(settlement)
    expected = manifested(brute_force(settlement, sites))
    assert {fault: name for fault, name in found.items() if fault[0] in sites} == expected != {}
    faults = sites.stop * settlement.summary.moments
    harmless = Counter({"not-manifested": faults - len(found)})
    assert settlement.outcomes() == Counter(found.values()) + harmless
    assert settlement.summary.faults == faults


@pytest.fixture(scope="module", params=["msp430", "cortex-m0plus", "avr"])
def with_pointer(request, tmp_path_factory):
    source = """
    volatile uint8_t cells[8] __attribute__((aligned(8))), which;
    volatile uint8_t *volatile cursor = cells;
    int main(void) {
        cells[1] = 200; cells[2] = 200; cells[1] = 0; cells[4] = 200; cells[2] = 0;
        cursor = &cells[3]; which = 3;
        cells[2] = 200; cells[4] = 0; cells[2] = 0;
        done();
    }"""
    return build(tmp_path_factory.mktemp("pointer"), request.param, source)


@pytest.mark.sparse
@pytest.mark.parametrize("weight", WEIGHTS)
@pytest.mark.parametrize(
    "script",
    [
        '(invariant "it is small" (< (ref cursor 0) 100))',
        "(on (change (ref cursor 0)) (output (new)))",
        "(on (write (ref cells which)) (output 1))",
    ],
)
def test_a_fault_may_lead_the_script_to_memory_that_it_never_watched(with_pointer, script, weight):
    settlement = Settlement(script, with_pointer, variables=("cursor", "which"), weight=weight)
    assert settlement.manifested() == manifested(brute_force(settlement)) != {}


def trace_of(flags):
    """PC and SP before each instruction, as a script sees them."""
    script = "(on step (output (list (reg 'pc) (reg 'sp))))"
    golden = Settlement(script, flags, "instruction-skip", samples=1).engine.golden
    return [tuple(value.items) for value in golden.outputs[: golden.instructions]]


def test_only_the_live_part_of_the_stack_has_faults(flags):
    settlement = Settlement(OUTPUTS, flags, areas=("stack",))
    code, (space,) = settlement.session.code, settlement.engine._spaces
    lowest = [sp + code.isa.data_base + code.isa.stack_bias for _, sp in trace_of(flags)]
    sites, moments = range(settlement.engine._site_counts[0]), range(settlement.summary.moments)
    expected = {
        (site, moment): outcome_of(settlement, site, moment)
        for site, moment in product(sites, moments)
        if space.stack.start <= lowest[moment] <= space.targets[0].start + site // 8
    }
    assert settlement.manifested() == manifested(expected) != {}
    assert settlement.outcomes() == Counter(expected.values())


@pytest.mark.parametrize(
    ("program", "places"),
    crossed(PROGRAMS, [("count", "table", "next"), ("RESULT", "sp")]),
    ids=str,
)
def test_counts_by_function_and_during_one_are_exact(built, program, places):
    flags = built(program)
    whole = Settlement(OUTPUTS, flags, variables=places)
    functions = [whole.session.code.firmware.locate(pc).function for pc, _ in trace_of(flags)]
    expected = Counter(
        (functions[moment], name) for (_, moment), name in brute_force(whole).items()
    )
    found = Counter()
    for group in whole.summary.functions:
        name = None if group.name == "outside any function" else group.name
        found.update({(name, outcome): count for outcome, count in group.outcomes.items()})
    assert +found == expected
    during = Settlement(OUTPUTS, flags, variables=places, during=("next",))
    assert during.outcomes() == {
        name: n for (where, name), n in expected.items() if where == "next"
    }


@pytest.mark.parametrize(("weight", "program"), crossed(WEIGHTS, fewer(PROGRAMS, 2)), ids=str)
def test_every_way_of_adding_up_gives_the_same_totals(built, program, weight):
    table = {"variables": VARIABLES, "areas": ("stack", "sr"), "weight": weight}
    summary = Settlement(WATCHING + OUTPUTS, built(program), **table).summary
    bins = [counts for strip in summary.strips for counts in strip.bins]
    for parts in (
        bins,
        *(
            [g.outcomes for g in groups]
            for groups in (summary.areas, summary.places, summary.functions)
        ),
    ):
        assert sum(map(Counter, parts), Counter()) == +Counter(summary.outcomes)
    assert sum(summary.outcomes.values()) == summary.faults == summary.space
    assert (
        sum(group.outcomes["detected"] for group in summary.detectors)
        == summary.outcomes["detected"]
        > 0
    )


@pytest.mark.parametrize("program", fewer(PROGRAMS[::-1], 2), ids=str)
def test_each_sample_has_the_outcome_that_the_whole_space_gives_it(built, program):
    flags = built(program)
    table = {"variables": (*VARIABLES, "RESULT"), "areas": ("stack",)}
    whole = Settlement(WATCHING + OUTPUTS, flags, **table)
    sample = Settlement(WATCHING + OUTPUTS, flags, **table, samples=3000)
    assert (len(sample.rows), sample.summary.faults, sample.summary.space) == (
        3000,
        3000,
        whole.summary.faults,
    )
    known = whole.manifested()
    for row in sample.rows:
        assert OUTCOMES[row.outcome] == known.get((row.site, row.last_moment), "not-manifested")
    # It is drawn from the faults, and not from their classes.
    for name, count in sample.summary.outcomes.items():
        share = whole.summary.outcomes[name] / whole.summary.faults
        assert abs(count - 3000 * share) <= 5 * (3000 * share * (1 - share)) ** 0.5 + 1


@pytest.mark.parametrize(("program", "case"), crossed(PROGRAMS, CASES), ids=str)
def test_a_row_of_each_outcome_replays_as_load_would_show_it(built, program, case):
    flags = built(program)
    script, table = CASES[case]
    settlement = Settlement(script + OUTPUTS, flags, **table, samples=400)
    for name in settlement.outcomes():
        row = settlement.first_row(name)
        outcome, verdict = settlement.engine.replay(row)
        shown = [settlement.engine.describe(row)["detector"]] if name == "detected" else [name]
        found = [v.id if name == "detected" else v.name for v in outcome.violations]
        assert (verdict, found[:1]) == (
            name,
            [] if name in ("diverged", "not-manifested") else shown,
        )


def test_a_place_that_is_named_twice_counts_once(flags):
    areas = ("ram", "code", "registers", "sp")
    plain = Settlement(OUTPUTS, flags, areas=areas, samples=1)
    names = ("count", "flags.low", "next", "r4", "sp")
    both = Settlement(OUTPUTS, flags, variables=names, areas=areas, samples=1)
    assert both.summary.space == plain.summary.space
    assert sum("counts once" in text for text in both.engine.warnings) == len(names)
    once, twice = (
        Settlement(OUTPUTS, flags, variables=names, samples=1).summary.space
        for names in (("r4",), ("r4", "R4"))
    )
    assert once == twice
