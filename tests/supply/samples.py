"""Reads a whole trace, as the simulator would."""

from contextlib import closing
from itertools import count, takewhile

from wringerx.supply.traces import open_trace


def read_all(path, is_harvest=False, **options):
    """Its measure, times and values."""
    options = {key.replace("_", "-"): value for key, value in options.items()}
    with closing(open_trace(path, options, is_harvest)) as trace:
        blocks = list(takewhile(bool, map(trace.block, count())))
        for index in reversed(range(len(blocks))):
            assert trace.block(index) == blocks[index]
        seconds = [time for block in blocks for time in block.seconds]
        return trace.measure, seconds, [value for block in blocks for value in block.values]
