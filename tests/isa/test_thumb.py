"""What is said of Thumb instructions, held against running them on Unicorn."""

from random import Random

import pytest

from tests.effort import scaled
from wringerx.decoding.thumb import PC, S0, decode
from wringerx.decoding.thumb_code import skipped_by
from wringerx.isa import Flow

unicorn = pytest.importorskip("unicorn")
arm = unicorn.arm_const

COUNT = scaled(8000)
MEMORY, ADDRESS = 0x200000, 0x10002
REGISTERS = {n: getattr(arm, f"UC_ARM_REG_R{n}") for n in range(15)}
REGISTERS |= {S0 + n: getattr(arm, f"UC_ARM_REG_S{n}") for n in range(32)}


class Oracle:
    def __init__(self):
        self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self.cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self.cpu.mem_map(0, MEMORY)
        self.cpu.mem_write(0, (0x4001).to_bytes(4, "little") * (MEMORY // 4))
        self.cpu.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, self._note)
        self._start = self.cpu.context_save()

    def _note(self, cpu, kind, address, size, value, _):
        self.touched |= {(kind == unicorn.UC_MEM_WRITE, address + i) for i in range(size)}

    def run(self, code, registers, flags=0):
        """The registers after the first instruction, or None if it faults."""
        self.touched = set()
        self.cpu.context_restore(self._start)
        self.cpu.mem_write(ADDRESS, code)
        self.cpu.ctl_remove_cache(ADDRESS, ADDRESS + 8)
        for number, value in registers.items():
            self.cpu.reg_write(REGISTERS[number], value)
        self.cpu.reg_write(arm.UC_ARM_REG_APSR_NZCV, flags << 28)
        try:
            self.cpu.emu_start(ADDRESS | 1, MEMORY, count=1)
        except unicorn.UcError:
            return None
        after = {number: self.cpu.reg_read(name) for number, name in REGISTERS.items()}
        return after | {PC: self.cpu.reg_read(arm.UC_ARM_REG_PC)}


def random_code(chance):
    first, second = chance.randrange(0xE800, 0xFC00), chance.getrandbits(16)
    match chance.randrange(8):
        case 0 | 1:
            first = chance.randrange(0xE800)
        case 2:
            first, second = chance.randrange(0xEC00, 0xEF00), second & 0xF0FF | 0xA00
        case 3:  # a load or store with an index
            first, second = chance.randrange(0xF800, 0xF940), second & 0xF03F
        case 4:  # the table branches, and the loads and stores of several registers
            first = chance.choice([0xE8D0 | first & 15, chance.randrange(0xE800, 0xEA00)])
            second = chance.choice([second, second & 0x1F | 0xF000])
    return first.to_bytes(2, "little") + second.to_bytes(2, "little")


def is_unpredictable(found):
    moves_base = "!" in found.text or "], " in found.text
    overlaps = moves_base and found.accesses and found.accesses[0].base in found.moved
    literal = found.accesses and found.accesses[0].base is None and found.reads.count(PC) == 1
    return overlaps or (found.size == 4 and PC in found.reads and not literal)


def test_accesses_assignments_and_flow_are_those_of_unicorn():
    chance, oracle, names = Random(1), Oracle(), set()
    for _ in range(COUNT):
        code = random_code(chance)
        found = decode(code, ADDRESS)
        # Unicorn runs a whole IT block as one, and an exclusive store fails without a load.
        if not found or is_unpredictable(found) or found.name.startswith(("it", "strex", "wf")):
            continue
        before = {number: chance.randrange(0x20000, 0x28000, 8) for number in REGISTERS}
        after = oracle.run(code, before, chance.randrange(16))
        if after is None:
            continue
        names.add(found.name)
        value = before | {None: 0}
        starts = (
            (a, value[a.base] + a.offset + (value[a.index] << a.shift)) for a in found.accesses
        )
        touched = {(a.write, start + i) for a, start in starts for i in range(a.size)}
        # Unicorn splits an unaligned load into aligned ones.
        is_split = any(access.offset % access.size for access in found.accesses)
        assert touched <= oracle.touched if is_split else touched == oracle.touched, found
        changes = {change.register: change for change in found.assignments}
        for number in REGISTERS:
            change = changes.get(number)
            if change is None:
                assert after[number] == before[number], found
            elif change.offset is not None:
                wanted = ((value[change.source] & change.mask) + change.offset) % 2**32
                assert after[number] | 3 * (number == 13) == wanted | 3 * (number == 13), found
        following = ADDRESS + found.size
        allowed = {
            Flow.NEXT: [following],
            Flow.JUMP: [found.target],
            Flow.CALL: [found.target],
            Flow.BRANCH: [found.target, following],
        }
        assert after[PC] in allowed.get(found.flow, [after[PC]]), found
    assert len(names) > 120
    assert {"tbb", "tbh", "ldrd", "stmdb", "vldr", "vmov", "movt", "umull", "cbz"} <= names


@pytest.mark.parametrize("condition", range(14))
def test_a_condition_fails_for_the_flags_that_unicorn_does_not_branch_on(condition):
    oracle, branch = Oracle(), bytes([0x10, 0xD0 | condition])
    fails = [oracle.run(branch, {}, flags)[PC] == ADDRESS + 2 for flags in range(16)]
    assert skipped_by(condition) == sum(failed << flags for flags, failed in enumerate(fails))
