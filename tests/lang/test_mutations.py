"""Damaged scripts run or are refused with a place."""

import random
import re

from tests.effort import scaled
from tests.lang.pure import program_and_outputs, records, written
from wringerx.errors import InputError

COUNT = scaled(200)
SCRIPTS = [program_and_outputs(record)[0] for record in records("programs/*.scm").values()]

_TOKEN = re.compile(r"""[^\s()'`,]+|\S""")
_STRAYS = [
    *"()[]'`,.\"|\\#;_\n",
    *(
        ",@",
        "#(",
        "#u8(",
        "#;",
        "#|",
        "|#",
        "...",
        "()",
        "=>",
        "else",
        "#e",
        "#x",
        "1e",
        "a.b",
        "a[0]",
    ),
    *("define", "lambda", "let", "begin", "set!", "quote", "unquote", "import", "syntax-rules"),
]


def _forms(script):
    """Where each list and each other token starts and ends."""
    found, opened = [], []
    for token in _TOKEN.finditer(script):
        if token[0] == "(":
            opened.append(token.start())
        else:
            found.append(
                (opened.pop() if token[0] == ")" and opened else token.start(), token.end())
            )
    return found


def mutant(seed):
    """Most changes keep the parentheses balanced, so as to get past the reader."""
    chance = random.Random(seed)
    script = chance.choice(SCRIPTS)
    for _ in range(chance.choice((1, 1, 2, 4))):
        start, end = chance.choice(_forms(script) or [(0, 0)])
        old = script[start:end]
        donor = chance.choice((script, chance.choice(SCRIPTS)))
        other = donor[slice(*chance.choice(_forms(donor) or [(0, 0)]))]
        stray = chance.choice(_STRAYS)
        new = chance.choice(
            ("", other, f"{old} {other}", f"({old})", f". {old}", old[1:-1], stray, stray + old)
        )
        script = script[:start] + new + script[end:]
    return script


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
