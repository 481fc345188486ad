/* What the code does with a byte that it has just loaded. */
#ifndef WX_AVR_LOOKAHEAD_H
#define WX_AVR_LOOKAHEAD_H

#include "wringerx/native/sim/avr/decode.h"
#include "wringerx/native/sim/avr/system.h"

enum { WX_AVR_UNKNOWN_BITS = 0x1ff }; /* which no test of a byte gives */

wx_avr_instruction wx_avr_instruction_at(const wx_sim *, uint32_t address);
/* The bits of the running instruction's load that can matter, but for being stored back. */
uint32_t wx_avr_tested_bits(const wx_sim *);

#endif
