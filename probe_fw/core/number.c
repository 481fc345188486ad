#include "number.h"

#include "vm.h"

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

typedef union {
    uint64_t bits;
    double number;
} float_bits;

uint64_t wx_wide_bits(const wx_probe *probe, wx_value value) {
    const wx_object *object = wx_at(probe, value);
    return (uint64_t)object->slot[1] << 32 | object->slot[0];
}

wx_integer wx_integer_value(const wx_probe *probe, wx_value value) {
    if (!wx_is_small(value))
        return (wx_integer){wx_wide_bits(probe, value), wx_is(probe, value, WX_OBJECT_NEGATIVE)};
    int32_t small = wx_small_value(value);
    return (wx_integer){(uint64_t)(small < 0 ? -small : small), small < 0};
}

double wx_float_value(const wx_probe *probe, wx_value value) {
    if (wx_is_float(probe, value))
        return (float_bits){.bits = wx_wide_bits(probe, value)}.number;
    wx_integer integer = wx_integer_value(probe, value);
    return integer.negative ? -(double)integer.magnitude : (double)integer.magnitude;
}

bool wx_address_value(const wx_probe *probe, wx_value value, uint32_t *address) {
    if (!wx_is_integer(probe, value))
        return false;
    wx_integer integer = wx_integer_value(probe, value);
    *address = (uint32_t)integer.magnitude;
    return !integer.negative && integer.magnitude <= UINT32_MAX;
}

wx_value wx_make_wide(wx_probe *probe, wx_object_type type, uint64_t bits) {
    wx_value value = wx_allocate(probe, type, sizeof bits);
    if (value != WX_ABORT) {
        wx_at(probe, value)->slot[0] = (uint32_t)bits;
        wx_at(probe, value)->slot[1] = (uint32_t)(bits >> 32);
    }
    return value;
}

wx_value wx_make_integer(wx_probe *probe, wx_integer integer) {
    if (integer.magnitude <= (uint64_t)WX_SMALL_MAX + integer.negative)
        return wx_small((int32_t)wx_integer_bits(integer));
    if (integer.negative && integer.magnitude > (uint64_t)INT64_MAX + 1)
        return wx_fail(probe, WX_PROBLEM_OVERFLOW, WX_FALSE);
    return wx_make_wide(probe, integer.negative ? WX_OBJECT_NEGATIVE : WX_OBJECT_POSITIVE,
                        integer.magnitude);
}

wx_value wx_make_unsigned(wx_probe *probe, uint64_t number) {
    return wx_make_integer(probe, (wx_integer){number, false});
}

wx_value wx_make_from_bits(wx_probe *probe, uint64_t bits, bool negative) {
    if (negative && bits == 0) /* -2^64 */
        return wx_fail(probe, WX_PROBLEM_OVERFLOW, WX_FALSE);
    return wx_make_integer(probe, (wx_integer){negative ? 0 - bits : bits, negative});
}

wx_value wx_make_float(wx_probe *probe, double number) {
    /* Processors differ in which NaN they make; one is enough. */
    float_bits canonical = {.number = number == number ? number : __builtin_nan("")};
    return wx_make_wide(probe, WX_OBJECT_FLOAT, canonical.bits);
}

double wx_truncate(double number) {
    if (!(__builtin_fabs(number) < 0x1p52))
        return number;
    return __builtin_copysign((double)(int64_t)number, number);
}

/* Digit by digit, since a freestanding build has no maths library. */
double wx_square_root(double number) {
    if (number == 0 || number != number || number == __builtin_inf())
        return number;
    if (number < 0x1p-900) /* makes subnormal numbers normal */
        return wx_square_root(number * 0x1p200) * 0x1p-100;
    const uint64_t hidden_bit = (uint64_t)1 << FRACTION_BITS;
    uint64_t bits = (float_bits){.number = number}.bits;
    int64_t exponent = (int64_t)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
    uint64_t rest = ((bits & (hidden_bit - 1)) | hidden_bit) << (1 + (exponent & 1));
    uint64_t root = 0;
    for (uint64_t digit = hidden_bit << 1; digit; digit >>= 1) {
        if (2 * root + digit <= rest) {
            rest -= 2 * root + digit;
            root += digit;
        }
        rest <<= 1;
    }
    /* A square root is never exactly between two doubles, so one more bit decides the rounding. */
    uint64_t biased = (uint64_t)((exponent >> 1) + EXPONENT_BIAS - 1);
    return (float_bits){.bits = (biased << FRACTION_BITS) + (root + 1) / 2}.number;
}
