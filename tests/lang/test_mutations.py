"""Damaged scripts run or are refused with a place."""

import random
import re

from tests.effort import scaled
from tests.fuzz.mutation import mutated_scheme
from tests.lang.pure import program_and_outputs, records, written
from wringerx.errors import InputError

COUNT = scaled(200)
SCRIPTS = [program_and_outputs(record)[0] for record in records("programs/*.scm").values()]


def mutant(seed):
    draw = random.Random(seed)
    return mutated_scheme(draw, draw.choice(SCRIPTS), SCRIPTS)


def test_a_damaged_script_runs_or_gets_one_message_with_a_place():
    refused = 0
    for script in map(mutant, range(COUNT)):
        try:
            written(script, handler_steps="200000", arena="64K")
        except InputError as error:
            assert re.match(r"1\.scm:\d+:\d+: .*\n  .*\n  +\^+$", error.message, re.S), script
            refused += 1
        except Exception as error:  # The verifier's refusal of a module is among these.
            error.add_note(script)
            raise
    assert COUNT / 2 < refused < COUNT
