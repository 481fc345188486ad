"""Long runs of the fuzzers: `python -m tests.fuzz [NAME ...]`, or `make fuzz`."""

import argparse
import random
import resource
import shutil
import time

from tests.fuzz.native import running
from tests.fuzz.native.targets import TARGETS
from tests.fuzz.parsers import PARSERS
from tests.fuzz.trials import try_parser

_MOST_MEMORY = 4 << 30
_CPU_SECONDS_FOR_AN_ATTEMPT = 30


def _fuzz_parser(name, seconds, first_seed):
    def is_done(_):
        return time.monotonic() >= end

    end = time.monotonic() + seconds
    folder, usual = running.WORK / name, resource.getrlimit(resource.RLIMIT_AS)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, usual[1]))
    tally = try_parser(PARSERS[name], folder, is_done, first_seed, _CPU_SECONDS_FOR_AN_ATTEMPT)
    resource.setrlimit(resource.RLIMIT_AS, usual)  # AddressSanitizer maps terabytes.
    print(tally)
    return not tally.faults


def main():
    names = [*TARGETS, *PARSERS]
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(names)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each; with 0, one attempt")
    parser.add_argument("--seed", type=int, default=random.randrange(1, 1 << 31))
    parser.add_argument("--coverage", action="store_true", help="of the C, by file")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no fuzzer `{unknown.pop()}`")
    failed = []
    for name in options.names or names:
        print(f"== {name}, from seed {options.seed}", flush=True)
        fuzz = running.fuzz if name in TARGETS else _fuzz_parser
        if not fuzz(name, options.seconds, options.seed):
            failed.append(name)
        elif options.coverage and name in TARGETS:
            running.report_coverage(name)
    return f"faults in {', '.join(failed)}: see {running.WORK}" if failed else 0


raise SystemExit(main())
