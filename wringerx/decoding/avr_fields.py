"""AVR instructions as the simulator's decoder gives them, and their text."""

from typing import Any

from wringerx.decoding.instruction import Flow
from wringerx.native import ffi, lib

SR, SP, PC, X, Y, Z = range(32, 38)
DATA_BASE = 0x800000
IO_BASE, AT_SPL, AT_SPH = 0x20, 0x5D, 0x5E
PAIR_OF = {26 + half: X + half // 2 for half in range(6)}
LARGEST_FLASH = 0x20000

_OPERATIONS = {
    value: name.removeprefix("WX_AVR_").lower()
    for value, name in ffi.typeof("wx_avr_operation").elements.items()
}
_FLAGS = "cznvshti"
_BRANCHES = {
    "brbs": ("brcs", "breq", "brmi", "brvs", "brlt", "brhs", "brts", "brie"),
    "brbc": ("brcc", "brne", "brpl", "brvc", "brge", "brhc", "brtc", "brid"),
}
_FLOWS = {
    **dict.fromkeys(("brbs", "brbc", "cpse", "sbrc", "sbrs", "sbic", "sbis"), Flow.BRANCH),
    **dict.fromkeys(("rjmp", "jmp"), Flow.JUMP),
    **dict.fromkeys(("rcall", "call"), Flow.CALL),
    **dict.fromkeys(("ret", "reti"), Flow.RETURN),
    "ijmp": Flow.INDIRECT_JUMP,
    "icall": Flow.INDIRECT_CALL,
}


class Fields:
    """One instruction as the decoder gives it. `name` is the operation's, without `step`."""

    def __init__(self, data: bytes, address: int, pc_mask: int = LARGEST_FLASH - 1) -> None:
        found: Any = ffi.new("wx_avr_instruction *")
        padded = bytes(data[: lib.WX_AVR_LONGEST]).ljust(lib.WX_AVR_LONGEST, b"\0")
        lib.wx_avr_decode(padded, address, pc_mask, found)
        self.address = address
        self.operation: int = found.operation
        self.name, _, step = _OPERATIONS[found.operation].partition("_")
        self.step = {"": 0, "increment": 1, "decrement": -1}[step]
        self.d: int = found.d
        self.r: int = found.r
        self.k: int = found.k
        self.size: int = found.size
        self.skipped: int = found.skipped
        self.next: int = address + self.size

    @property
    def reserves_stack(self) -> bool:
        """A call of the next instruction, which is GCC's way to take two bytes of stack."""
        return self.name == "rcall" and self.k == self.next

    @property
    def has_two_registers(self) -> bool:
        return bool(self.operation < lib.WX_AVR_SUBI) or self.name == "cpse"

    @property
    def flow(self) -> Flow:
        return Flow.NEXT if self.reserves_stack else _FLOWS.get(self.name, Flow.NEXT)

    @property
    def target(self) -> int | None:
        if self.skipped:
            return self.next + self.skipped
        return self.k if self.flow in (Flow.BRANCH, Flow.JUMP, Flow.CALL) else None

    def changed(self) -> set[int]:
        """Those of r0 to r31 that it changes, other than through a pointer."""
        changed = {self.r, self.r + 1} if self.step else set()
        if self.name in ("movw", "adiw", "sbiw"):
            return {self.d, self.d + 1}
        if "mul" in self.name:
            return {0, 1}
        if self.name in ("sts", "out"):
            return {self.k} if self.k < IO_BASE else set()
        computes = self.operation <= lib.WX_AVR_BLD and not self.name.startswith("cp")
        if computes or self.name in ("lds", "in", "ld", "lpm", "elpm", "pop"):
            changed.add(self.d)
        return changed

    def __str__(self) -> str:
        name, d = self.name, f"r{self.d}"
        if name in _BRANCHES:
            return f"{_BRANCHES[name][self.r]} {self.k:#06x}"
        if name in ("bset", "bclr"):
            return ("se" if name == "bset" else "cl") + _FLAGS[self.r]
        if name in ("ld", "st", "lpm", "elpm"):
            pointer = "XYZ"[PAIR_OF[self.r] - X]
            pointer = {0: pointer, 1: f"{pointer}+", -1: f"-{pointer}"}[self.step]
            if self.k:
                name, pointer = f"{name}d", f"{pointer}+{self.k}"
            return f"{name} {pointer}, {d}" if self.name == "st" else f"{name} {d}, {pointer}"
        port, place = f"{self.k - IO_BASE:#04x}", f"{self.k:#06x}"
        operands: tuple[object, ...] = ()
        if self.has_two_registers:
            operands = (d, f"r{self.r}")
        elif self.operation < lib.WX_AVR_COM:
            operands = (d, f"{self.k:#04x}")
        elif self.operation < lib.WX_AVR_BLD or name in ("push", "pop"):
            operands = (d,)
        elif name in ("bld", "bst", "sbrc", "sbrs"):
            operands = (d, self.r)
        elif name in ("sbic", "sbis", "sbi", "cbi"):
            operands = (port, self.r)
        elif name in ("rjmp", "jmp", "rcall", "call"):
            operands = (place,)
        moves = {"lds": (d, place), "sts": (place, d), "in": (d, port), "out": (port, d)}
        return f"{name} {', '.join(map(str, moves.get(name, operands)))}".rstrip()
