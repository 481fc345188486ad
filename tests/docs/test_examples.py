"""Every code block of the manual runs, page by page, in a copy of examples/checkpoints.

    sh, or indented   each command exits with 0 (`replay` with 1), or as it says: `# exits with 1`
    `$ command`       it prints the lines shown, with `...` for anything, also after `wringerx> `.
                      It exits with 1 if a `violation:` is shown
    scheme            `wringerx load` finds nothing, and each trigger fires
    toml              it runs as a campaign, or as the chip of a run
    python, sql, gdb  see `Reader`

A script or a campaign is saved for the page's commands if its first line is `;; a.scm` or
`# a.toml`, or if the text before it has "as `a.scm`" or ends with "`a.scm`:".

What needs a board (`gdb://`, `serial://`, `--power`, `openocd`, `st-flash`) or a cluster is only
parsed, and needs no mark. For more of that kind, add a pattern to `ONLY_PARSED` in parsing.py.
For another folder or firmware, a diagram, or a block with a check of its own, add to
`SPECIAL_PAGES` in pages.py. Any other block that cannot be run fails its page's test.
"""

import click
import pytest

from tests.docs.blocks import PAGES, blocks_in, read_page
from tests.docs.pages import SPECIAL_PAGES
from tests.docs.reader import Page, follow
from wringerx.errors import InputError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", sorted({*PAGES, *SPECIAL_PAGES}))
def test_the_examples_run_as_written(name, tmp_path):
    follow(blocks_in(read_page(name)), SPECIAL_PAGES.get(name, Page()), tmp_path)


REPL = "$ wringerx repl checks.scm\nwringerx> (+ 20 22)\n"
WRONG_PAGES = [
    ("    wringerx load predicate.scm", "exits with 1"),
    ("    wringerx load checks.scm  # exits with 1", "exits with 0"),
    ("- A list.\n\n      wringerx load absent.scm", "exits with 2"),
    ("    a diagram", "nothing runs `a`"),
    ("```text\nwords\n```", "nothing runs `text`"),
    ("```\n$ wringerx load checks.scm\noutput: 7\n```", "expected"),
    ("```\n$ wringerx load checks.scm\n```", "expected"),
    (f"```\n{REPL}4\n```", "expected"),
    (f"```\n{REPL}42\n```\nLater:\n```\nwringerx> (+ 1 1)\n42\n```", "expected"),
    (f"```\n{REPL}42\nwringerx> ,quit\nwringerx> 1\n1\n```", "does not take all"),
    ("```scheme\n(on finish (output absent))\n```", "exits with 2"),
    ("```scheme\n(on (nth 2 boot) (power-fail!))\n```", "never fired"),
    ('```toml\nextends = "msp430fr5969"\nregions.sram.size = 2\n```', "exits with"),
    ('```toml\nscripts = ["checks.scm"]\n[[faults]]\nmodel = "absent"\n```', "exits with 2"),
    ("```python\nprint(1 + 1)  # 3\n```", "expected"),
    ("```python\ndef test_it():\n    assert False\n```", "exits with 1"),
    ("    wringerx load a.scm --target gdb://board:3333 --absent", "No such option"),
    ("    --power absent:1", "--power: "),
    ("    make absent", "No rule"),
    ("    pip install 'wringerx[absent]'", "absent"),
    ("    WRINGERX_ABSENT=1 pytest tests/docs", "nothing reads"),
]


@pytest.mark.parametrize(("markdown", "message"), WRONG_PAGES)
def test_a_wrong_example_fails(markdown, message, tmp_path):
    with pytest.raises((AssertionError, click.UsageError, InputError)) as caught:
        follow(blocks_in(markdown), Page(), tmp_path)
    assert message in str(caught.value)
