"""What an AVR could get from outside, or cannot hold."""

import pytest

from tests.sim.avr.mega import DATA, Mega

RUN = "ldi r16, 1; out TCCR1B, r16"
# Whether ICF1, which is bit 5 of TIFR, can matter.
READS = {
    "in r24, TIFR; sbrs r24, 5; nop; ldi r24, 0": True,
    "in r24, TIFR; andi r24, 0x21": True,
    "in r24, TIFR; sbrs r24, 2; rjmp 1f; bst r24, 5; 1: ldi r24, 0": True,
    f"{RUN}; in r24, TIFR; mov r25, r24; ldi r24, 0": True,
    "in r24, TIFR; rcall 1f; rjmp end; 1: sbrc r24, 5; nop; clr r24; ret": True,
    f"{RUN}; in r24, TIFR; sts 0x100, r24": True,
    "lds r24, ICR1L + 0x20": True,
    f"{RUN}; in r24, TIFR; sbrs r24, 2; nop; ldi r24, 0": False,
    f"{RUN}; ldi r30, TIFR + 0x20; clr r31; ld r24, Z; andi r24, 4": False,
    f"{RUN}; in r24, TIFR; ori r24, 4; out TIFR, r24": False,
    "in r24, TIFR; mov r25, r24": False,  # It is taken for another timer's, since this one is off.
}


@pytest.mark.parametrize("source", READS)
def test_a_capture_flag_that_may_be_tested_is_an_input(source):
    board = Mega.assembled(source, "atmega128")
    board.run_to("end")
    wait = board.simulator.could_be_waiting(100)
    assert bool(wait and wait.is_polled) == READS[source]


def test_a_reserved_address_keeps_nothing_and_is_listed():
    board = Mega.assembled("ldi r16, 7; sts 0xd0, r16; lds r17, 0xd0; sts TWBR, r16; lds r18, TWBR")
    board.run_to("end")
    assert (board.register(17), board.register(18)) == (0, 7)
    assert board.simulator.touched_reserved() == [DATA + 0xD0]
    assert board.simulator.unmodelled_registers() == ["TWBR"]
