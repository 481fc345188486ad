"""Tries a parser on damaged input. It must give a result or a WringerxError, and do so soon."""

import io
import itertools
import signal
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from random import Random

from wringerx.cli import main
from wringerx.errors import WringerxError

# Given a seeded Random, it damages a sample and uses it. False or an error is a refusal.
Attempt = Callable[[Random], bool]


class Stuck(BaseException):
    pass


@dataclass
class Tally:
    fates: Counter = field(default_factory=Counter)
    faults: dict[tuple, str] = field(default_factory=dict)  # the first from each line of code

    def __str__(self):
        return "\n".join([*self.faults.values(), str(dict(self.fates))])


def command(*arguments):
    """Its exit code and what it prints."""
    with redirect_stdout(out := io.StringIO()), redirect_stderr(out):
        code = main([*map(str, arguments)])
    assert "out of memory" not in out.getvalue()
    return code, out.getvalue()


def is_accepted(*arguments):
    return command(*arguments)[0] not in (2, 3)


def require_exit(code, *arguments):
    """Of a sample before its damage, or else all attempts might be refused for one cause."""
    found, text = command(*arguments)
    assert found == code, text[-600:]
    return text


def _give_up(*_):
    raise Stuck


def try_parser(prepare: Callable[[], Attempt], folder, is_done, first_seed=0, most_cpu_seconds=60):
    """Until the tally `is_done`. The folder keeps the files of the last attempt."""
    tally, usual = Tally(), signal.signal(signal.SIGVTALRM, _give_up)
    with chdir(folder):
        attempt = prepare()
        for seed in itertools.count(first_seed):
            signal.setitimer(signal.ITIMER_VIRTUAL, most_cpu_seconds)
            try:
                fate = "accepted" if attempt(Random(seed)) else "refused"
            except WringerxError:
                fate = "refused"
            except (Exception, Stuck) as error:
                fate = "failed"
                frames = traceback.extract_tb(error.__traceback__)
                last = [frame for frame in frames if "wringerx" in frame.filename] or frames
                text = "".join(traceback.format_exception(error, limit=-8))[-3000:]
                place = type(error), last[-1].filename, last[-1].lineno
                tally.faults.setdefault(place, f"seed {seed}:\n{text}")
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            tally.fates[fate] += 1
            if is_done(tally):
                break
    signal.signal(signal.SIGVTALRM, usual)
    return tally
