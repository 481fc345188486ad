"""Arithmetic against Guile's, where integers change their representation and floats run out."""

import math
import random
import re
from itertools import product

import pytest

from tests.effort import scaled
from tests.lang.guile import FAILS, guile_values
from tests.lang.pure import refusal, values
from wringerx.lang.atoms import LARGEST_INTEGER, SMALLEST_INTEGER

_EDGES = {sign * (2**bits + d) for sign in (1, -1) for bits in (30, 63, 64) for d in (-1, 0, 1)}
INTEGERS = [
    n
    for n in sorted({0, 1, -1, 2, -3, 12, 2**32, -(2**32), 2**53 + 1, *_EDGES})
    if SMALLEST_INTEGER <= n <= LARGEST_INTEGER
]
WHOLE_FLOATS = ["3.0", "-8.0", "9007199254740992.0", "9223372036854775808.0"]
FLOATS = [
    *WHOLE_FLOATS,
    *("0.0", "-0.0", "0.5", "-0.75", "2.5", "-3.5", "0.49999999999999994", "4503599627370495.5"),
    *("18446744073709551616.0", "5e-324", "1e308", "+inf.0", "-inf.0", "+nan.0"),
]
NUMBERS = [*INTEGERS, *FLOATS]
SOME = [1, -3, 2**53 + 1, 2**64 - 1, *FLOATS]
DIVISIONS = "quotient remainder modulo floor-quotient floor-remainder"

SWEEPS = [
    ("+ - * = < > <= >= eqv? min max gcd lcm", INTEGERS, INTEGERS),
    (f"{DIVISIONS} truncate-quotient truncate-remainder", INTEGERS, INTEGERS),
    ("bitwise-and bitwise-ior bitwise-xor any-bit-set? every-bit-set?", INTEGERS, INTEGERS),
    ("arithmetic-shift", INTEGERS, [0, 1, -1, 30, -30, 33, 63, -63, 64, -64, -65, -1000]),
    ("expt", INTEGERS, [0, 1, 2, 3, 19, 63, 64]),
    ("/", [0, 1, -6, 2**30, -(2**63), 2**53 - 1], [0, 1, -1, 2, 3, -7, 2**32]),
    ("+ - * = < > <= >= eqv?", SOME, SOME),
    ("/", SOME, FLOATS),
    ("min max", [1, 0.5, "+inf.0", "+nan.0"], [2, -0.5, "-inf.0", "+nan.0"]),
    (f"{DIVISIONS} gcd lcm", [21, "21.0", "-22.0"], [0, 4, "-4.0", "0.0"]),
    ("quotient remainder modulo gcd lcm", [0, 1.5], [2, 0.5]),
    ("- abs square inexact floor ceiling round truncate exact? inexact?", NUMBERS),
    ("zero? positive? negative? nan? finite? infinite? integer? rational?", NUMBERS),
    ("exact even? odd?", [*INTEGERS, *WHOLE_FLOATS, "+inf.0", "+nan.0"]),
    ("bitwise-not bit-count integer-length first-set-bit", INTEGERS),
    ("sqrt", [0, 2, 16, (2**32 - 1) ** 2, 2**64 - 1, "-0.0", 0.25, 5e-324, 1e308, "+inf.0"]),
]
_REFUSALS_TRIED = scaled(3)  # for each procedure, since every one takes a run of its own


def _can_give(value):
    if re.fullmatch(r"-?\d+", value):
        return SMALLEST_INTEGER <= int(value) <= LARGEST_INTEGER
    return value != FAILS


@pytest.mark.parametrize("sweep", SWEEPS, ids=lambda sweep: sweep[0])
def test_a_result_is_guiles_or_else_is_refused_for_its_size(sweep):
    names, *operands = sweep
    calls = {
        f"({name} {' '.join(map(str, arguments))})": name
        for name in names.split()
        for arguments in product(*operands)
    }
    guiles = dict(zip(calls, guile_values(calls), strict=True))
    expected = {call: value for call, value in guiles.items() if _can_give(value)}
    found = dict(zip(expected, values(expected), strict=True))
    assert [
        (call, found[call], value) for call, value in expected.items() if found[call] != value
    ] == []
    for name in names.split():
        refused = [call for call in calls if calls[call] == name and call not in expected]
        for call in random.Random(name).sample(refused, min(len(refused), _REFUSALS_TRIED)):
            cause = (
                "divides by zero|whole number|out of range" if guiles[call] == FAILS else "large"
            )
            assert re.search(cause, refusal(call)), call


def _floats(calls):
    return [float(text.replace("inf.0", "inf").replace("nan.0", "nan")) for text in values(calls)]


def test_square_roots_are_correctly_rounded():
    chance = random.Random(1)
    numbers = [math.ldexp(1 + chance.random(), chance.randrange(-1074, 1023)) for _ in range(1000)]
    assert _floats(f"(sqrt {x})" for x in numbers) == [math.sqrt(x) for x in numbers]


@pytest.mark.parametrize(
    ("name", "function", "ranges"),
    [
        ("exp", math.exp, [(-708, 709)]),
        ("ln", math.log, [(0, 1e300)]),
        ("ln", math.log, [(0.5, 2)]),
        ("sin", math.sin, [(-1e6, 1e6)]),
        ("cos", math.cos, [(-1e6, 1e6)]),
        ("tan", math.tan, [(-10, 10)]),
        ("asin", math.asin, [(-1, 1)]),
        ("acos", math.acos, [(-1, 1)]),
        ("atan", math.atan, [(-100, 100)]),
        ("atan", math.atan2, [(-5, 5), (-5, 5)]),
        ("expt", math.pow, [(0, 100), (-8, 8)]),
    ],
)
def test_elementary_functions_are_right_to_15_digits(name, function, ranges):
    chance = random.Random(name)
    points = [
        [chance.uniform(*bounds) * chance.choice((1, 1, 0.01, 1e-9)) for bounds in ranges]
        for _ in range(200)
    ]
    found = _floats(f"({name} {' '.join(map(str, point))})" for point in points)
    assert found == pytest.approx([function(*point) for point in points], rel=5e-15, abs=0)


def test_elementary_functions_give_guiles_values_at_their_edges():
    edges = ["0.0", "-0.0", "+inf.0", "-inf.0", "+nan.0"]
    calls = [
        *(f"({name} {x})" for name in ("exp", "sin", "cos", "tan", "atan") for x in edges),
        *(f"(atan {y} {x})" for y, x in product([*edges, "1.0", "-1.0"], repeat=2)),
        *(f"({name} {x})" for name in ("asin", "acos") for x in ("-1.0", "0.0", "1.0")),
        *("(exp 710.0)", "(exp -745.0)", "(exp -746.0)", "(ln 1.0)", "(ln 0.0)", "(ln +inf.0)"),
        *(
            f"(expt {x} {y})"
            for x in ("0.0", "1.0", "+inf.0")
            for y in (0.0, 2.0, 1.25, *edges[2:])
        ),
    ]
    assert dict(zip(calls, values(calls), strict=True)) == dict(
        zip(calls, guile_values(calls), strict=True)
    )


def test_random_numbers_cover_their_range_and_stay_in_it():
    draws = "(list-tabulate 200 (lambda (i) (random {})))"
    assert values(
        [
            f"(list-sort < (delete-duplicates {draws.format(3)}))",
            f"(every (lambda (x) (and (inexact? x) (<= 0 x 0.5))) {draws.format(0.5)})",
            f"(integer-length (apply max {draws.format(LARGEST_INTEGER)}))",
        ]
    ) == ["(0 1 2)", "#t", "64"]


@pytest.mark.parametrize("limit", ["0", "-1", "+inf.0", "+nan.0"])
def test_random_needs_a_finite_limit_above_zero(limit):
    assert f"{limit} is out of range for `random`" in refusal(f"(random {limit})")
