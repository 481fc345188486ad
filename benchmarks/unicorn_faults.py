"""The usual way to inject faults with Unicorn: snapshot, flip, run to the end, restore."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence

import unicorn
from unicorn import arm_const

from benchmarks.simulation_cortex_m import unicorn_at_reset
from wringerx.analysis import Code

Flip = Callable[[unicorn.Uc, random.Random], None]

_REGISTERS = [*(getattr(arm_const, f"UC_ARM_REG_R{n}") for n in range(13)), arm_const.UC_ARM_REG_LR]
_STACK = 256  # bytes
_OVERDUE = 10


def flip_register(peer: unicorn.Uc, rng: random.Random) -> None:
    register = rng.choice(_REGISTERS)
    peer.reg_write(register, peer.reg_read(register) ^ 1 << rng.randrange(32))


def flip_in(addresses: Sequence[int]) -> Flip:
    def flip(peer: unicorn.Uc, rng: random.Random) -> None:
        address = rng.choice(addresses)
        peer.mem_write(address, bytes([peer.mem_read(address, 1)[0] ^ 1 << rng.randrange(8)]))

    return flip


def inject(
    code: Code, instructions: int, flip: Flip, faults: int
) -> tuple[float, Counter[int | None]]:
    """Faults a second of CPU time, and how often each checksum came out; None if there was none.

    The faults are spread evenly over the run. Only the data and the stack are restored.
    """
    peer, rng, firmware = unicorn_at_reset(code), random.Random(1), code.firmware
    for region in code.chip.regions:
        if region.kind == "flash":
            peer.mem_protect(region.start, region.size, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
    done, checksum = (firmware.lookup(name).address for name in ("done", "checksum"))
    spans = [(s.address, s.size) for s in firmware.sections if s.writable and s.size]
    spans.append((peer.reg_read(arm_const.UC_ARM_REG_SP) - _STACK, _STACK))
    pc, now, results = firmware.entry, 0, Counter[int | None]()
    start = time.process_time()
    for fault in range(faults):
        moment = (2 * fault + 1) * instructions // (2 * faults)
        peer.emu_start(pc | 1, done, count=moment - now)
        pc, now = peer.reg_read(arm_const.UC_ARM_REG_PC), moment
        context, memory = peer.context_save(), [bytes(peer.mem_read(*span)) for span in spans]
        flip(peer, rng)
        try:
            peer.emu_start(pc | 1, done, count=_OVERDUE * instructions - now)
        except unicorn.UcError:
            results[None] += 1
        else:
            has_ended = peer.reg_read(arm_const.UC_ARM_REG_PC) == done & ~1
            results[
                int.from_bytes(peer.mem_read(checksum, 2), "little") if has_ended else None
            ] += 1
        peer.context_restore(context)
        for (address, _), data in zip(spans, memory, strict=True):
            peer.mem_write(address, data)
    return faults / (time.process_time() - start), results
