"""The effects of one Thumb instruction of ARMv6-M or ARMv7E-M, from capstone's disassembly.

The operands are read from the text. Capstone's operand details differ between its versions, and
leave out some registers that are written.
"""

import re
import threading
from functools import cache
from typing import Any

from wringerx.decoding.instruction import Access, Assignment, Flow, Instruction
from wringerx.records import dataclass

SP, LR, PC, XPSR, MSP, PSP, PRIMASK, BASEPRI, FAULTMASK, CONTROL, FPSCR, S0 = range(13, 25)
_FLOAT_REGISTERS = 32
_CORE = {f"r{n}": n for n in range(13)} | {"sb": 9, "sl": 10, "fp": 11, "ip": 12}
_CORE |= {"sp": SP, "lr": LR, "pc": PC}
_REGISTER = re.compile(r"\b(?:r\d+|s[blp]|[fi]p|lr|pc|[sd]\d+)\b")
_NUMBER = re.compile(r"#(-?(?:0x[\da-f]+|\d+))")

CONDITIONS = ("eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
_BRANCHES = {"cbz", "cbnz", *(f"b{condition}" for condition in CONDITIONS)}
_SINGLE = re.compile(r"(ld|st)r(ex)?s?([bhd]?)t?|v(ld|st)r")
_MULTIPLE = re.compile(r"v?(push|pop|(ld|st)m(ia|db)?)|f(ld|st)m(ia|db)x")
_NO_RESULT = re.compile(
    r"cm[pn]|tst|teq|vcmpe?|nop|yield|wf[ei]|sev|hint|dbg|[di][sm]b|p?ssbb|csdb|clrex|pl[di]w?"
    r"|it[te]*"
)
_TWO_RESULTS = re.compile(r"[su]mull|[su]mlal.*|smlsldx?|umaal")
_KEEPS_RESULT = re.compile(r"[su]mlal.*|smlsldx?|umaal|movt|bf[ci]|vn?ml[as]|vfn?m[as]")
_NEEDS_TWO_SOURCES = re.compile(r"(ad[dc]|sub|sbc|and|orr|eor|bic|ls[lr]|asr|ror|mul)s?")
# Those of ARMv8-M, of coprocessors and of the A profile, which capstone decodes all the same.
_FOREIGN = re.compile(
    r"bl?xns|bxj|tta?t?|sg|lda.*|stl.*|(ld|st)rexd|hvc|smc|eret|hlt|crc32.*|srs.*|rfe.*|setend|cps"
    r"|(ld|st)c2?l?|m(cr|rc|crr|rrc)2?|cdp2?|v(dup|rint.|sel..|m..nm|cvt[anpm]|lldm|lstm)"
)
_SPECIAL = {"primask": PRIMASK, "basepri": BASEPRI, "basepri_max": BASEPRI, "msp": MSP, "psp": PSP}
_SPECIAL |= {"faultmask": FAULTMASK, "control": CONTROL}

# Capstone keeps the state of an IT block, which would reach another thread's instruction.
_disassembling = threading.Lock()


@dataclass(frozen=True)
class ThumbInstruction(Instruction):
    name: str = ""  # the mnemonic, with no condition and no suffix after a dot
    reads: tuple[int, ...] = ()
    moved: tuple[int, ...] = ()  # the registers that it loads or stores, by rising address


def is_wide(first_halfword: int) -> bool:
    return first_halfword >= 0xE800


def decode(data: bytes, address: int) -> ThumbInstruction | None:
    """As it is outside an IT block."""
    size = 4 if is_wide(int.from_bytes(data[:2], "little")) else 2
    found = _disassemble(data[:size], address)
    if found is None:
        return None
    _, size, mnemonic, operands = found
    name, _, suffix = mnemonic.partition(".")
    name = name[:3] if name.startswith(("mrs", "msr")) else name
    is_simd = name[0] == "v" and (data[1] in (0xEF, 0xFF, 0xF9) or suffix in ("8", "16"))
    if is_simd or _FOREIGN.fullmatch(name) or (name == "blx" and operands[0] == "#"):
        return None
    effects = _Effects(name, operands, address)
    if max(effects.registers, default=0) >= S0 + _FLOAT_REGISTERS:
        return None
    effects.work_out()
    return ThumbInstruction(
        address,
        size,
        f"{mnemonic} {operands}".rstrip(),
        effects.flow,
        effects.target,
        effects.accesses,
        tuple(change for change in effects.changes.values() if change.register != PC),
        is_prefix=name.startswith("it"),
        name=name,
        reads=tuple(effects.reads),
        moved=tuple(effects.moved),
    )


def any_cores_mnemonic(data: bytes) -> str | None:
    """None for what is undefined on every Cortex-M, and for `udf`, which is meant to be."""
    for is_v8 in (False, True):
        if found := _disassemble(data[:4], 0, is_v8):
            _, _, mnemonic, _ = found
            return None if mnemonic.startswith(("udf", "trap", "__brkdiv0")) else mnemonic
    return None


def _disassemble(
    data: bytes, address: int, is_v8: bool = False
) -> tuple[int, int, str, str] | None:
    with _disassembling:
        return next(_disassembler(is_v8).disasm_lite(bytes(data), address, 1), None)


@cache
def _disassembler(is_v8: bool) -> Any:
    import capstone  # It takes longer to import than many runs take in all.

    mode = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | capstone.CS_MODE_V8 * is_v8
    return capstone.Cs(capstone.CS_ARCH_ARM, mode)


def _registers_in(text: str) -> list[int]:
    """A `d` register is two `s` registers."""
    numbers = []
    for name in _REGISTER.findall(text):
        if name in _CORE:
            numbers.append(_CORE[name])
        elif name[0] == "s":
            numbers.append(S0 + int(name[1:]))
        else:
            numbers += (S0 + 2 * int(name[1:]), S0 + 2 * int(name[1:]) + 1)
    return numbers


def _number_in(text: str) -> int | None:
    match = _NUMBER.search(text)
    return int(match[1], 0) if match else None


class _Effects:
    def __init__(self, name: str, operands: str, address: int) -> None:
        self._name, self._operands, self._address = name, operands, address
        self._aligned_pc = (address + 4) & ~3
        self.registers = _registers_in(operands)
        self.flow = Flow.NEXT
        self.target: int | None = None
        self.accesses: tuple[Access, ...] = ()
        self.changes: dict[int, Assignment] = {}
        self.reads = self.registers
        self.moved: list[int] = []

    def work_out(self) -> None:
        name = self._name
        if name in ("b", "bl", "bx", "blx", "tbb", "tbh", "udf", "trap") or name in _BRANCHES:
            self._transfer()
        elif single := _SINGLE.fullmatch(name):
            self._single({"b": 1, "h": 2}.get(single[3], 4))
        elif _MULTIPLE.fullmatch(name):
            self._multiple()
        elif name in ("svc", "bkpt"):  # The handler or the debugger may leave results.
            self._lose(0, 1, 2, 3, 12)
        elif name in ("msr", "cpsid", "cpsie"):
            self._special()
        elif name[0] == "v":
            self._floating()
        elif not _NO_RESULT.fullmatch(name):
            self._arithmetic()
        if PC in self.changes:
            pops = bool(self.accesses) and self.accesses[0].base == SP and SP in self.changes
            is_return = pops or self.changes[PC] == Assignment(PC, LR, 0)
            self.flow = Flow.RETURN if is_return else Flow.INDIRECT_JUMP

    def _lose(self, *registers: int) -> None:
        self.changes |= {number: Assignment(number, None, None) for number in registers}

    def _set(self, register: int, source: int | None, offset: int, mask: int = -1) -> None:
        self.changes[register] = Assignment(register, source, offset, mask=mask)

    def _transfer(self) -> None:
        name = self._name
        if name in ("udf", "trap"):  # It faults, and so never gets further.
            self.flow, self.target = Flow.JUMP, self._address
        elif name in ("tbb", "tbh"):
            base, index = self.registers
            shift = int(name == "tbh")
            offset = self._address + 4 if base == PC else 0
            self.flow = Flow.INDIRECT_JUMP
            self.accesses = (
                Access(False, None if base == PC else base, offset, 1 << shift, index, shift),
            )
        elif name == "bx":
            self.flow = Flow.RETURN if self.registers == [LR] else Flow.INDIRECT_JUMP
        elif name == "blx":
            self.flow = Flow.INDIRECT_CALL
        else:
            self.flow = {"b": Flow.JUMP, "bl": Flow.CALL}.get(name, Flow.BRANCH)
            self.target = (_number_in(self._operands) or 0) % (1 << 32)
        if name in ("bl", "blx"):
            self._lose(LR)

    def _single(self, unit: int) -> None:
        values, _, rest = self._operands.partition("[")
        inside, _, after = rest.partition("]")
        write = self._name.startswith(("st", "vst"))
        self.moved = _registers_in(values)
        if self._name.startswith("strex"):
            self._lose(self.moved.pop(0))
        base, *index = _registers_in(inside)
        size, number = unit * len(self.moved), _number_in(inside) or 0
        if base == PC:
            self.accesses = (Access(write, None, self._aligned_pc + number, size),)
        elif index:
            self.accesses = (Access(write, base, 0, size, index[0], number),)
        else:
            self.accesses = (Access(write, base, number, size),)
        if after:
            self._set(base, base, number if after == "!" else _number_in(after) or 0)
        self._move(write, base, *index)

    def _multiple(self) -> None:
        name = self._name.lstrip("vf")
        pointer, _, values = self._operands.partition("{")
        self.moved = _registers_in(values)
        base = _registers_in(pointer)[0] if pointer else SP
        size = 4 * len(self.moved)
        step = size + 4 * name.endswith("x")
        descends = name == "push" or "db" in name
        write = name.startswith(("push", "st"))
        self.accesses = (Access(write, base, -step if descends else 0, size),)
        if not pointer or "!" in pointer:
            self._set(base, base, -step if descends else step)
        self._move(write, base)

    def _move(self, write: bool, *addressing: int) -> None:
        self.reads = [*addressing, *(self.moved if write else ())]
        if not write:
            self._lose(*self.moved)

    def _special(self) -> None:
        if self._name != "msr":
            self._lose(PRIMASK, FAULTMASK)
        elif register := _SPECIAL.get(self._operands.partition(",")[0]):
            self._lose(register)
            if register in (MSP, PSP, CONTROL):
                self._lose(SP)

    def _floating(self) -> None:
        results = _registers_in(self._operands.partition(",")[0])
        if self._name == "vmov" and len(self.registers) == 4:
            results = self.registers[:2]
        if _NO_RESULT.fullmatch(self._name):
            results = []
        if not _KEEPS_RESULT.fullmatch(self._name):
            self.reads = self.registers[len(results) :]
        self._lose(*results, FPSCR)

    def _arithmetic(self) -> None:
        name = self._name
        if not self.registers:
            return
        result, *sources = self.registers
        number = _number_in(self._operands)
        if _TWO_RESULTS.fullmatch(name):
            self._lose(sources.pop(0))
        if _NEEDS_TWO_SOURCES.fullmatch(name) and self._operands.count(",") == 1:
            sources.insert(0, result)
        if not _KEEPS_RESULT.fullmatch(name):
            cancels = name[:3] in ("eor", "sub", "sbc") and sources[:1] == sources[1:]
            self.reads = [] if cancels else sources
        self._lose(result)
        if number is None:
            if name in ("mov", "movs") and len(sources) == 1 and sources != [PC]:
                self._set(result, sources[0], 0)
        elif name == "adr":
            self._set(result, None, self._aligned_pc + number)
        elif name == "movt":
            self._set(result, result, number << 16, mask=0xFFFF)
        elif name[:3] in ("mov", "mvn") and not sources:
            self._set(result, None, (number if name[:3] == "mov" else ~number) % (1 << 32))
        elif name[:3] in ("add", "sub") and len(sources) == 1:
            amount = (number if name[:3] == "add" else -number) + (1 << 31)
            amount = amount % (1 << 32) - (1 << 31)
            if sources == [PC]:
                self._set(result, None, self._aligned_pc + amount)
            else:
                self._set(result, sources[0], amount)
