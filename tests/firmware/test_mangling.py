"""C++'s and Rust's linker names, in images with no debug information."""

import pytest

from tests.firmware.compilers import MSP430
from tests.firmware.handmade import Entry, data, debug_sections
from wringerx.errors import InputError
from wringerx.firmware.mangling import demangled

SKETCH = """
#define KEPT __attribute__((noinline, used))
namespace app { volatile int level = 3; struct Port { int write(int); int write(long); }; }
namespace { KEPT void hidden() { app::level = 0; } }
static volatile int count = 5;
KEPT int app::Port::write(int byte) { return byte + count++; }
KEPT int app::Port::write(long) { return 2; }
KEPT void loop() { static volatile int turns = 7; turns = turns + 1; }
extern "C" int main() { loop(); }
"""


def test_cplusplus_goes_by_the_names_in_its_source(tmp_path):
    firmware = MSP430.load(tmp_path, {"app.c": SKETCH}, "-g0", "-xc++", "-w")
    for name, value in {"app::level": 3, "level": 3, "count": 5, "loop::turns": 7}.items():
        assert firmware.read(firmware.lookup(name).address, 1) == bytes([value])
    assert firmware.lookup("loop") == firmware.lookup("_Z4loopv")
    assert firmware.locate(firmware.lookup("hidden").address).function == "hidden"
    assert firmware.locate(firmware.lookup("write@1").address).function == "app::Port::write"
    with pytest.raises(InputError, match="ambiguous") as refusal:
        firmware.lookup("Port::write")
    assert "`_ZN3app4Port5writeEi` or `_ZN3app4Port5writeEl`" in refusal.value.hint


@pytest.mark.parametrize(
    ("symbol", "path"),
    [
        ("_ZN3hal3rcc6freeze17h1185ba6181b03752E", ("hal", "rcc", "freeze")),
        ("_ZNK3app5Queue4sizeEv", ("app", "Queue", "size")),
        ("_ZZN3app4tickEvE4last", ("app", "tick", "last")),
        ("_ZN3app5QueueC2Ev", None),
        ("_ZN3app5QueueIiE4sizeEv", None),
        ("_Z3maxIiET_S0_S0_", None),
        ("_ZTV5Print", None),
        ("_ZL4pair.1", None),
        ("_ZN9_$LT$T$GT4into17h1185ba6181b03752E", None),
        ("_Z99short", None),
    ],
)
def test_only_plain_names_are_read(symbol, path):
    assert demangled(symbol) == path


def test_rusts_unit_type_is_no_damage(tmp_path):
    unit = Entry("base_type", "unit", name="()", byte_size=0, encoding=7)
    pointer = Entry("pointer_type", "pointer", type="unit", byte_size=2)
    variable = Entry("variable", name="context", type="pointer", location="context")
    assembly = data("context", 2) + debug_sections("rustc", [unit, pointer, variable])
    firmware = MSP430.load(tmp_path, {"a.S": assembly, "b.c": "int main(void) {}"}, "-g0")
    assert (firmware.lookup("context").type.name, list(firmware.warnings)) == ("() *", [])
