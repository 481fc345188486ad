/* The cycles that the CPU waits for FRAM. The controller's read cache is 2-way associative, with
 * four lines of 64 bits (SLAU445I 6.9). TI does not say which line a miss replaces, or what a write
 * does: here it is the least recently used of its set, and a write always waits. */
#ifndef WX_MSP430_WAIT_STATES_H
#define WX_MSP430_WAIT_STATES_H

#include "wringerx/native/sim/msp430/alu.h"
#include "wringerx/native/sim/msp430/code.h"

/* The core's words of identity. A set has the lines that it holds, the more recent in its low half.
 * The cache is followed only while there are wait states. */
enum { WX_MSP430_WAIT_STATES, WX_MSP430_FIRST_SET, WX_MSP430_SETS = 2, WX_MSP430_CACHE_LINE = 8 };

static inline uint32_t wx_msp430_wait_states(const wx_sim *sim) {
    return (uint32_t)sim->identity.core[WX_MSP430_WAIT_STATES];
}

WX_FOLDED bool wx_msp430_is_fram(const wx_sim *sim, uint32_t address) {
    return wx_msp430_code_of(sim)->is_fram[(address & WX_MSP430_ADDRESS_MASK) / WX_MSP430_PAGE];
}

WX_FOLDED uint32_t wx_msp430_read_misses(wx_sim *sim, uint32_t address) {
    uint32_t line = address / WX_MSP430_CACHE_LINE, tag = ~line; /* so that 0 is no line */
    uint64_t *set = &sim->identity.core[WX_MSP430_FIRST_SET + line % WX_MSP430_SETS], held = *set;
    if ((uint32_t)held == tag || !wx_msp430_is_fram(sim, address))
        return 0;
    *set = held << 32 | tag;
    return held >> 32 != tag;
}

/* A read would neither wait nor change the cache. */
static inline bool wx_msp430_is_at_hand(const wx_sim *sim, uint32_t address) {
    uint32_t line = address / WX_MSP430_CACHE_LINE;
    return !wx_msp430_wait_states(sim) || !wx_msp430_is_fram(sim, address) ||
           (uint32_t)sim->identity.core[WX_MSP430_FIRST_SET + line % WX_MSP430_SETS] == ~line;
}

uint32_t wx_msp430_data_misses(wx_sim *sim, const wx_msp430_instruction *instruction);

/* For the instruction that is about to run. It takes the cache through its accesses. */
WX_FOLDED uint32_t wx_msp430_waits(wx_sim *sim, const wx_msp430_slot *slot) {
    const wx_msp430_instruction *instruction = &slot->instruction;
    uint32_t misses = wx_msp430_read_misses(sim, slot->address);
    if (instruction->size > 2)
        misses += wx_msp430_read_misses(sim, slot->address + instruction->size - 2);
    if (instruction->source.mode >= WX_MSP430_INDIRECT ||
        instruction->destination.mode >= WX_MSP430_INDIRECT ||
        (instruction->operation >= WX_MSP430_PUSH && instruction->operation < WX_MSP430_JNE))
        misses += wx_msp430_data_misses(sim, instruction);
    return misses * wx_msp430_wait_states(sim);
}

/* For the entry to an interrupt, before anything is pushed. */
uint32_t wx_msp430_interrupt_waits(wx_sim *sim, uint32_t vector);

#endif
