/* Flags, conditions, shifts and data processing, for the interpreter and the handlers alike. */
#ifndef WX_ARM_ALU_H
#define WX_ARM_ALU_H

#include "wringerx/native/sim/arm/decode.h"

/* For functions whose arguments are constants in each handler. */
#define WX_ARM_FOLDED static inline __attribute__((always_inline))

enum {
    WX_XPSR_EXCEPTION = 0x1ff,
    WX_XPSR_REALIGNED = 1 << 9, /* only on the stack */
    WX_XPSR_GE_SHIFT = 16,
    WX_XPSR_GE = 15 << WX_XPSR_GE_SHIFT,
    WX_XPSR_THUMB = 1 << 24,
    WX_XPSR_IT = 0x0600fc00,
    WX_XPSR_Q = 1 << 27,
};
#define WX_XPSR_NZCV 0xf0000000u

/* N is the sign of `result`, and Z is set if its low half is 0. C and V are as in xPSR >> 28. */
typedef struct {
    int64_t result;
    uint32_t carries;
} wx_arm_flags;

enum { WX_ARM_V = 1, WX_ARM_C = 2 };

WX_ARM_FOLDED wx_arm_flags wx_arm_flags_from(uint32_t xpsr) {
    return (wx_arm_flags){(xpsr >> 31 ? INT64_MIN : 0) + !(xpsr >> 30 & 1), xpsr >> 28 & 3};
}

WX_ARM_FOLDED uint32_t wx_arm_flags_into(uint32_t xpsr, wx_arm_flags flags) {
    return (xpsr & ~WX_XPSR_NZCV) | (uint32_t)(flags.result < 0) << 31 |
           (uint32_t)((uint32_t)flags.result == 0) << 30 | flags.carries << 28;
}

WX_ARM_FOLDED uint32_t wx_arm_it_from(uint32_t xpsr) {
    return (xpsr >> 8 & 0xfc) | (xpsr >> 25 & 3);
}

WX_ARM_FOLDED uint32_t wx_arm_it_into(uint32_t xpsr, uint32_t it) {
    return (xpsr & ~(uint32_t)WX_XPSR_IT) | (it & 0xfc) << 8 | (it & 3) << 25;
}

WX_ARM_FOLDED uint32_t wx_arm_it_advanced(uint32_t it) {
    return it & 7 ? (it & 0xe0) | (it << 1 & 0x1f) : 0;
}

WX_ARM_FOLDED uint32_t wx_arm_it_condition(uint32_t it) {
    return it & 15 ? it >> 4 : WX_ARM_ALWAYS;
}

WX_ARM_FOLDED bool wx_arm_holds(uint32_t condition, wx_arm_flags flags) {
    bool n = flags.result < 0, z = (uint32_t)flags.result == 0;
    bool c = flags.carries & WX_ARM_C, v = flags.carries & WX_ARM_V, negated = condition & 1;
    switch (condition / 2) {
    case 0:
        return z != negated;
    case 1:
        return c != negated;
    case 2:
        return n != negated;
    case 3:
        return v != negated;
    case 4:
        return (c & !z) != negated;
    case 5:
        return (n == v) != negated;
    case 6:
        return ((n == v) & !z) != negated;
    default:
        return true;
    }
}

WX_ARM_FOLDED uint32_t wx_rotated(uint32_t value, uint32_t amount) {
    return value >> (amount & 31) | value << (-amount & 31);
}

/* `amount` is from 1 to 33, or any but 0 for a rotation. */
WX_ARM_FOLDED uint32_t wx_arm_shift(wx_arm_form form, uint32_t value, uint32_t amount,
                                    bool *carry) {
    uint64_t wide = form == WX_ARM_ASR ? (uint64_t)(int64_t)(int32_t)value : value;
    if (form == WX_ARM_LSL) {
        *carry = wide << amount >> 32 & 1;
        return (uint32_t)(wide << amount);
    }
    if (form == WX_ARM_ROR) {
        *carry = wx_rotated(value, amount) >> 31;
        return wx_rotated(value, amount);
    }
    *carry = wide >> (amount - 1) & 1;
    return (uint32_t)(form == WX_ARM_ASR ? (uint64_t)((int64_t)wide >> amount) : wide >> amount);
}

/* The second operand, given rm's value. `carry` comes in as C, and goes out as the shifter's. */
WX_ARM_FOLDED uint32_t wx_arm_operand(const wx_arm_instruction *in, wx_arm_form form, uint32_t rm,
                                      const uint32_t *registers, bool *carry) {
    switch (form) {
    case WX_ARM_IMMEDIATE:
        return in->value;
    case WX_ARM_ROTATED_IMMEDIATE:
        *carry = in->value >> 31;
        return in->value;
    case WX_ARM_REGISTER:
        return rm;
    case WX_ARM_RRX: {
        uint32_t top = (uint32_t)*carry << 31;
        *carry = rm & 1;
        return top | rm >> 1;
    }
    case WX_ARM_BY_REGISTER: {
        uint32_t amount = registers[in->ra] & 0xff;
        if (amount > 33 && in->amount != WX_ARM_ROR)
            amount = 33;
        return amount ? wx_arm_shift(in->amount, rm, amount, carry) : rm;
    }
    default:
        return wx_arm_shift(form, rm, in->amount, carry);
    }
}

WX_ARM_FOLDED uint32_t wx_arm_add(uint32_t a, uint32_t b, uint32_t carry, wx_arm_flags *flags) {
    uint64_t wide = (uint64_t)a + b + carry;
    uint32_t sum = (uint32_t)wide;
    *flags = (wx_arm_flags){(int32_t)sum,
                            (uint32_t)(wide >> 32) * WX_ARM_C + (((a ^ sum) & (b ^ sum)) >> 31)};
    return sum;
}

/* As wx_arm_add with no carry in or borrow, by the host's own flags. */
WX_ARM_FOLDED uint32_t wx_arm_sum(uint32_t a, uint32_t b, bool subtracts, wx_arm_flags *flags) {
    int32_t sum;
    bool overflows = subtracts ? __builtin_sub_overflow((int32_t)a, (int32_t)b, &sum)
                               : __builtin_add_overflow((int32_t)a, (int32_t)b, &sum);
    bool carries = subtracts ? a >= b : (uint32_t)sum < a;
    *flags = (wx_arm_flags){sum, (uint32_t)carries * WX_ARM_C + overflows};
    return (uint32_t)sum;
}

/* Updates `flags` whether or not the instruction keeps them. */
WX_ARM_FOLDED uint32_t wx_arm_alu(wx_arm_operation operation, uint32_t a, uint32_t b,
                                  bool shifter_carry, wx_arm_flags *flags) {
    uint32_t result, carry = flags->carries / WX_ARM_C;
    switch (operation) {
    case WX_ARM_ADD:
    case WX_ARM_CMN:
        return wx_arm_sum(a, b, false, flags);
    case WX_ARM_ADC:
        return wx_arm_add(a, b, carry, flags);
    case WX_ARM_SBC:
        return wx_arm_add(a, ~b, carry, flags);
    case WX_ARM_SUB:
    case WX_ARM_CMP:
        return wx_arm_sum(a, b, true, flags);
    case WX_ARM_RSB:
        return wx_arm_sum(b, a, true, flags);
    case WX_ARM_AND:
    case WX_ARM_TST:
        result = a & b;
        break;
    case WX_ARM_BIC:
        result = a & ~b;
        break;
    case WX_ARM_ORR:
        result = a | b;
        break;
    case WX_ARM_ORN:
        result = a | ~b;
        break;
    case WX_ARM_EOR:
    case WX_ARM_TEQ:
        result = a ^ b;
        break;
    case WX_ARM_MUL:
        result = a * b;
        break;
    default:
        result = b;
    }
    *flags =
        (wx_arm_flags){(int32_t)result, (flags->carries & WX_ARM_V) | shifter_carry * WX_ARM_C};
    return result;
}

/* The low `width` bits of a value, as a word. */
WX_ARM_FOLDED uint32_t wx_arm_extended(uint32_t value, uint32_t width, bool is_signed) {
    return is_signed ? (uint32_t)wx_signed(value, width) : value << (32 - width) >> (32 - width);
}

/* Runs an operation from WX_ARM_MOVT to WX_ARM_DIVIDE. Of xPSR, it uses only Q and GE. */
void wx_arm_compute(const wx_arm_instruction *in, uint32_t *registers);

#endif
