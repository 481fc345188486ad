"""A name that a hint or the list of symbols offers can be pasted as it is."""

import re

import pytest

from tests.firmware.compilers import compiler
from tests.scripts import error, outputs
from wringerx.firmware import Firmware
from wringerx.lang.reader import read_one
from wringerx.report.symbols import find_symbols, symbols_lines
from wringerx.spelling import in_script, without_bars

SOURCE = """
template <class T, int N> struct Ring {
    static struct Counts { int pushes; } counts;
    void push(T) { counts.pushes += N; }
};
template <class T, int N> typename Ring<T, N>::Counts Ring<T, N>::counts;
Ring<short, 4> small; Ring<long, 8> large;
extern "C" void done() { for (;;); }
extern "C" int main() { small.push(1); large.push(2); done(); }
"""


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pasted")
    return compiler("cortex-m4-gcc -O0").build(folder, {"app.cpp": SOURCE}, "-fno-exceptions")


def offered(script, elf):
    names = re.findall("`([^`]+)`", error(script, elf=elf).partition("hint:")[2])
    assert names
    return names


def test_the_choices_for_an_ambiguous_function_can_be_pasted(elf):
    for name in offered("(on (call push) 1)", elf):
        for written in (name, f'"{name}"'):
            assert outputs(f"(on (call {written}) (output 1))", elf=elf, until="done") == [1]
        assert Firmware.load(elf).function_named(name)


@pytest.mark.parametrize("mistake", ["Ring::counts", "|Ring<short,4>::counts|"])
def test_the_choices_for_a_variable_can_be_pasted(elf, mistake):
    for name in offered(f"(on finish (output {mistake}))", elf):
        assert outputs(f"(on finish (output (size-of {name})))", elf=elf, until="done")


def test_symbols_are_listed_as_a_script_writes_them(elf):
    name = "|Ring<long int, 8>::counts.pushes|"
    assert name in "".join(symbols_lines(find_symbols(Firmware.load(elf), "pushes"), []))
    assert outputs(f"(on finish (output {name}))", elf=elf, until="done") == [8]


@pytest.mark.parametrize(
    "name", ["a.b[2]", "A::operator()", "operator[]", "F<1, 2>::operator|", "F<'\\0'>", "#a.c::x"]
)
def test_any_name_is_read_back(name):
    assert read_one("-e", in_script(name)).name == without_bars(in_script(name)) == name
