"""Random stores to every modelled register: the host is safe, and looking changes nothing."""

import random

import pytest

from tests.effort import seeds
from tests.sim.board import CHIP, Board
from tests.sim.msp430.bench import F1611, FR5739, FR5994, send, set_pin, set_volts
from wringerx.chips.models import peripheral_model

CODE, SLEEP, RETI = 0x5000, (0xD032, 0x0018), 0x1300
MOV_TO_ADDRESS, MOV_FROM_ADDRESS, BYTE = 0x40B2, 0x4214, 0x40
RESETTING = ("watchdog", "pmm", "mpu", "fram")


def program(chip, chance):
    """It keeps to a few peripherals, so that their settings come to mean something."""
    usable = [p for p in chip.peripherals if not any(part in p.model for part in RESETTING)]
    addresses = [
        chip.registers[peripheral.settings[key.name]].address
        for peripheral in chance.sample(usable, 4) + [p for p in usable if "dma" in p.model]
        for key in peripheral_model(peripheral.model).registers[:14]
        if key.name in peripheral.settings and key.name != "CSCTL0"
    ]
    words = [0x4031, 0x2400]
    for _ in range(300):
        address = chance.choice(addresses)
        byte = BYTE if address % 2 or chance.random() < 0.2 else 0
        value = chance.getrandbits(chance.choice((3, 6, 10, 16, 16)))
        load, store = (MOV_FROM_ADDRESS | byte, address), (MOV_TO_ADDRESS | byte, value, address)
        words += chance.choice((load, store, store, store))
    return b"".join(word.to_bytes(2, "little") for word in (*words, *SLEEP, RETI))


def boot(chip, code):
    board = Board(chip=chip)
    board.write(CODE, code)
    for name, vector in chip.vectors.items():
        board.set_word(vector, CODE if name == "RESET" else CODE + len(code) - 2)
    for port in chip.peripherals:
        if peripheral_model(port.model).is_serial:
            send(board, port.name, b"input")
    board.power(True)
    set_pin(board, "P1", 0, 1)
    set_volts(board, 0, 1.0)
    return board


@pytest.mark.parametrize("chip", [CHIP, FR5994, FR5739, F1611], ids=lambda chip: chip.name)
def test_a_run_is_the_same_however_it_is_stopped_looked_at_and_restored(chip):
    for seed in seeds(40):
        chance = random.Random(seed)
        code = program(chip, chance)
        straight, watched = boot(chip, code), boot(chip, code)
        end = straight.run_until(cycles=20_000)
        for limit in sorted(chance.sample(range(end.clock.cycles), min(30, end.clock.cycles))):
            watched.run_until(cycles=limit)
            watched.fingerprint()
        watched.simulator.restore(watched.simulator.save())
        assert watched.run_until(cycles=20_000) == end, seed
        assert watched.fingerprint() == straight.fingerprint(), seed
