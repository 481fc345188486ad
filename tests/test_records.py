"""The quick `dataclass` against the standard one."""

import dataclasses
import itertools

import pytest

from wringerx import records


def classes(dataclass, **options):
    @dataclass(**options)
    class Empty:
        pass

    @dataclass(**options)
    class One(Empty):
        first: object

    @dataclass(**options)
    class Three(One):
        second: object = dataclasses.field(default=0, repr=False)
        third: object = dataclasses.field(default=0, compare=False)

    @dataclass(**options)
    class Own(One):
        def __repr__(self):
            return "own"

        def __hash__(self):
            return 7

    return Empty, One, Three, Own


def behaviour(dataclass, **options):
    empty, one, three, own = classes(dataclass, **options)
    values = [empty(), empty(), one(1), one(1), one(2), one((1,)), own(1), own(1)]
    values += [three(*fields) for fields in itertools.product((1, 2), repeat=3)]
    values.append(dataclasses.replace(values[-1], third=5))
    hashes = [type(value).__hash__ for value in values]
    return (
        [repr(value) for value in values],
        [a == b for a, b in itertools.product(values, repeat=2)],
        [
            by if by in (None, object.__hash__) else by(v)
            for by, v in zip(hashes, values, strict=True)
        ],
    )


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("eq", [False, True])
def test_it_compares_hashes_and_prints_as_the_standard_one(frozen, eq):
    ours, theirs = (behaviour(m.dataclass, frozen=frozen, eq=eq) for m in (records, dataclasses))
    assert ours == theirs
