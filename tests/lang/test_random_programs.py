"""Random programs, here and in Guile."""

from tests.effort import scaled
from tests.lang.guile import guile_outputs
from tests.lang.pure import SMALL_ARENA, written
from tests.lang.random_programs import random_program

COUNT = scaled(40)


def test_random_programs_give_guiles_values_in_a_small_arena():
    programs = [random_program(seed) for seed in range(COUNT)]
    for program, expected in zip(programs, guile_outputs(programs), strict=True):
        assert written(program, arena=SMALL_ARENA) == expected, program
