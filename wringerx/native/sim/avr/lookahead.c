#include "wringerx/native/sim/avr/lookahead.h"

#include "wringerx/native/sim/avr/handlers.h"
#include "wringerx/native/sim/memory.h"

enum { MOST_STEPS = 48 };

typedef struct {
    const wx_sim *sim;
    wx_avr_instruction load;
    uint32_t seen[MOST_STEPS];
    uint32_t steps;
} walk;

wx_avr_instruction wx_avr_instruction_at(const wx_sim *sim, uint32_t address) {
    uint8_t bytes[WX_AVR_LONGEST];
    wx_avr_instruction in;
    for (uint32_t i = 0; i < sizeof bytes; i++)
        bytes[i] = sim->memory.bytes[wx_offset(&sim->memory, address + i)];
    wx_avr_decode(bytes, address, ((const wx_avr_code *)sim->code_cache)->pc_mask, &in);
    return in;
}

static bool is_load(wx_avr_operation operation) {
    return operation == WX_AVR_IN || operation == WX_AVR_LDS ||
           (operation >= WX_AVR_LD && operation <= WX_AVR_LD_DECREMENT) ||
           (operation >= WX_AVR_LPM && operation <= WX_AVR_ELPM_INCREMENT) ||
           operation == WX_AVR_POP;
}

static bool is_store(wx_avr_operation operation) {
    return operation == WX_AVR_OUT || operation == WX_AVR_STS || operation == WX_AVR_PUSH ||
           (operation >= WX_AVR_ST && operation <= WX_AVR_ST_DECREMENT);
}

/* Whether it may compute with the register, or take an address from it. */
static bool reads(wx_avr_instruction in, uint32_t reg) {
    wx_avr_operation operation = in.operation;
    if (operation == WX_AVR_MOV)
        return in.r == reg;
    if (operation == WX_AVR_MOVW)
        return in.r / 2u == reg / 2;
    if (operation == WX_AVR_ADIW || operation == WX_AVR_SBIW)
        return in.d / 2u == reg / 2;
    if (operation <= WX_AVR_FMULSU || operation == WX_AVR_CPSE)
        return (in.d == reg || in.r == reg) && !(operation == WX_AVR_EOR && in.d == in.r);
    if (operation >= WX_AVR_LD && operation <= WX_AVR_ELPM_INCREMENT && reg >= WX_AVR_XL)
        return true;
    return in.d == reg &&
           ((operation <= WX_AVR_BST && operation != WX_AVR_LDI) || is_store(operation));
}

static bool overwrites(wx_avr_instruction in, uint32_t reg) {
    if (in.operation == WX_AVR_MOVW)
        return in.d / 2u == reg / 2;
    return in.d == reg && (in.operation == WX_AVR_MOV || in.operation == WX_AVR_LDI ||
                           in.operation == WX_AVR_EOR || is_load(in.operation));
}

/* On every path from `at`, for as long as the register holds the byte. */
static uint32_t follow(walk *self, uint32_t at) {
    for (uint32_t i = 0; i < self->steps; i++)
        if (self->seen[i] == at)
            return 0;
    if (self->steps == MOST_STEPS)
        return WX_AVR_UNKNOWN_BITS;
    self->seen[self->steps++] = at;
    wx_avr_instruction in = wx_avr_instruction_at(self->sim, at);
    wx_avr_operation operation = in.operation;
    uint32_t reg = self->load.d, next = at + in.size;
    bool is_own = in.d == reg;
    bool stores_back = (operation == WX_AVR_OUT || operation == WX_AVR_STS) &&
                       self->load.operation < WX_AVR_LD && in.k == self->load.k;
    if (is_own && operation == WX_AVR_ANDI)
        return in.k;
    if (is_own && (operation == WX_AVR_ORI || stores_back))
        return follow(self, next);
    if (is_own && operation == WX_AVR_BST)
        return 1u << in.r | follow(self, next);
    if (reads(in, reg))
        return WX_AVR_UNKNOWN_BITS;
    if (overwrites(in, reg))
        return 0;
    if (operation >= WX_AVR_CPSE && operation <= WX_AVR_SBIS) {
        bool tests = is_own && (operation == WX_AVR_SBRC || operation == WX_AVR_SBRS);
        uint32_t bits = (uint32_t)tests << in.r | follow(self, next);
        return bits | follow(self, next + in.skipped);
    }
    switch (operation) {
    case WX_AVR_BRBS:
    case WX_AVR_BRBC: {
        uint32_t bits = follow(self, next);
        return bits | follow(self, in.k);
    }
    case WX_AVR_RJMP:
    case WX_AVR_JMP:
    case WX_AVR_RCALL: /* if the callee leaves it alone, the walk ends at the return */
    case WX_AVR_CALL:
        return follow(self, in.k);
    case WX_AVR_IJMP:
    case WX_AVR_ICALL:
    case WX_AVR_RET:
    case WX_AVR_RETI:
        return WX_AVR_UNKNOWN_BITS;
    default:
        return operation >= WX_AVR_SPM ? WX_AVR_UNKNOWN_BITS : follow(self, next);
    }
}

uint32_t wx_avr_tested_bits(const wx_sim *sim) {
    wx_avr_instruction load = wx_avr_instruction_at(sim, sim->books.last_pc);
    if (load.operation == WX_AVR_SBIC || load.operation == WX_AVR_SBIS)
        return 1u << load.r;
    if (load.operation == WX_AVR_SBI || load.operation == WX_AVR_CBI)
        return 0;
    walk self = {.sim = sim, .load = load};
    return is_load(load.operation) ? follow(&self, sim->books.last_pc + load.size)
                                   : WX_AVR_UNKNOWN_BITS;
}
