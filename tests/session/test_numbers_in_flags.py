import pytest

from wringerx.errors import InputError
from wringerx.session.settings import from_flags


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("max_cycles", "0x1b", 27),
        ("max_cycles", "5e4", 50_000),
        ("arena", "16 KiB", 16_384),
        ("memory", "2G", 2 << 30),
        ("timeout", "1.5", 1.5),
        ("timeout", "2min", 120),
        ("time_limit", "500 ms", 0.5),
    ],
)
def test_numbers_are_read_as_people_write_them(name, text, value):
    assert from_flags({name: text}) == {name: value}


@pytest.mark.parametrize(
    ("name", "text"),
    [("seed", "1k"), ("jobs", "1k"), ("timeout", "0ms"), ("timeout", "-1s"), ("timeout", "3V")],
)
def test_what_could_be_misread_is_refused(name, text):
    with pytest.raises(InputError, match=f"--{name}: "):
        from_flags({name: text})
