/* Arithmetic. An exact result that does not fit is a problem, never a wrapped or rounded value. */
#include "number.h"
#include "primitives.h"
#include "vm.h"

typedef struct {
    bool exact;
    wx_integer integer;
    double real;
} number;

typedef enum { ADD, SUBTRACT, MULTIPLY, DIVIDE } operation;
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 0 };

static number unpack(const wx_probe *probe, wx_value value) {
    if (wx_is_float(probe, value))
        return (number){.real = wx_float_value(probe, value)};
    return (number){.exact = true, .integer = wx_integer_value(probe, value)};
}

static double real_of(number n) {
    if (!n.exact)
        return n.real;
    return n.integer.negative ? -(double)n.integer.magnitude : (double)n.integer.magnitude;
}

static wx_integer signed_as(uint64_t magnitude, bool negative) {
    return (wx_integer){magnitude, negative && magnitude};
}

static bool add_integers(wx_integer *a, wx_integer b) {
    if (a->negative == b.negative)
        return !__builtin_add_overflow(a->magnitude, b.magnitude, &a->magnitude);
    *a = a->magnitude >= b.magnitude ? signed_as(a->magnitude - b.magnitude, a->negative)
                                     : signed_as(b.magnitude - a->magnitude, b.negative);
    return true;
}

static bool combine_integers(wx_integer *a, wx_integer b, operation op) {
    uint64_t magnitude;
    if (op == ADD || op == SUBTRACT)
        return add_integers(a, signed_as(b.magnitude, b.negative != (op == SUBTRACT)));
    if (op == DIVIDE)
        magnitude = a->magnitude / b.magnitude;
    else if (__builtin_mul_overflow(a->magnitude, b.magnitude, &magnitude))
        return false;
    *a = signed_as(magnitude, a->negative != b.negative);
    return true;
}

static wx_value fold(wx_probe *probe, const wx_value *args, uint32_t count, operation op) {
    if (count == 1 && op == SUBTRACT && wx_is_float(probe, args[0]))
        return wx_make_float(probe, -wx_float_value(probe, args[0]));
    bool from_identity = count == 0 || (count == 1 && (op == SUBTRACT || op == DIVIDE));
    number a = unpack(probe, from_identity ? wx_small(op >= MULTIPLY) : args[0]);
    for (uint32_t i = !from_identity; i < count; i++) {
        if (op == DIVIDE && args[i] == wx_small(0))
            return wx_fail(probe, WX_PROBLEM_DIVISION_BY_ZERO, WX_FALSE);
        number b = unpack(probe, args[i]);
        /* There are no fractions, so a quotient with a remainder is inexact. */
        if (a.exact && b.exact &&
            (op != DIVIDE || a.integer.magnitude % b.integer.magnitude == 0)) {
            if (!combine_integers(&a.integer, b.integer, op))
                return wx_fail(probe, WX_PROBLEM_OVERFLOW, WX_FALSE);
            continue;
        }
        double x = real_of(a), y = real_of(b);
        a.exact = false;
        a.real = op == ADD ? x + y : op == SUBTRACT ? x - y : op == MULTIPLY ? x * y : x / y;
    }
    return a.exact ? wx_make_integer(probe, a.integer) : wx_make_float(probe, a.real);
}

WX_PRIMITIVE(add) {
    return fold(probe, args, count, ADD);
}

WX_PRIMITIVE(subtract) {
    return fold(probe, args, count, SUBTRACT);
}

WX_PRIMITIVE(multiply) {
    return fold(probe, args, count, MULTIPLY);
}

WX_PRIMITIVE(divide) {
    return fold(probe, args, count, DIVIDE);
}

/* The integer that a number equals, whether it is exact or not. */
static bool whole(const wx_probe *probe, wx_value value, wx_integer *integer) {
    number n = unpack(probe, value);
    if (!n.exact && !(n.real == wx_truncate(n.real) && __builtin_fabs(n.real) < 0x1p64))
        return false;
    *integer = n.exact ? n.integer : signed_as((uint64_t)__builtin_fabs(n.real), n.real < 0);
    return true;
}

/* After `whole` has refused a number: it is too large, or else it has a fraction. */
static wx_value fail_not_whole(wx_probe *probe, wx_value value) {
    if (__builtin_fabs(wx_float_value(probe, value)) >= 0x1p64)
        return wx_fail(probe, WX_PROBLEM_RANGE, value);
    return wx_fail_type(probe, 'w', value);
}

static wx_value divide_whole(wx_probe *probe, const wx_value *args, wx_primitive_number which) {
    wx_integer a, b, result;
    if (!whole(probe, args[0], &a))
        return fail_not_whole(probe, args[0]);
    if (!whole(probe, args[1], &b))
        return fail_not_whole(probe, args[1]);
    if (!b.magnitude)
        return wx_fail(probe, WX_PROBLEM_DIVISION_BY_ZERO, WX_FALSE);
    if (which == WX_PRIMITIVE_quotient)
        result = signed_as(a.magnitude / b.magnitude, a.negative != b.negative);
    else
        result = signed_as(a.magnitude % b.magnitude, a.negative);
    if (which == WX_PRIMITIVE_modulo && result.magnitude && a.negative != b.negative)
        add_integers(&result, b);
    if (wx_is_float(probe, args[0]) || wx_is_float(probe, args[1]))
        return wx_make_float(probe, real_of((number){.exact = true, .integer = result}));
    return wx_make_integer(probe, result);
}

WX_PRIMITIVE(quotient) {
    return divide_whole(probe, args, WX_PRIMITIVE_quotient);
}

WX_PRIMITIVE(remainder) {
    return divide_whole(probe, args, WX_PRIMITIVE_remainder);
}

WX_PRIMITIVE(modulo) {
    return divide_whole(probe, args, WX_PRIMITIVE_modulo);
}

#define ORDER(a, b) ((a) < (b) ? LESS : (a) > (b) ? GREATER : (a) == (b) ? EQUAL : UNORDERED)

static int order(const wx_probe *probe, wx_value left, wx_value right) {
    wx_integer a, b;
    /* Large integers round when they become doubles, so compare as integers where both are. */
    if (whole(probe, left, &a) && whole(probe, right, &b)) {
        if (a.negative != b.negative)
            return a.negative ? LESS : GREATER;
        return a.negative ? ORDER(b.magnitude, a.magnitude) : ORDER(a.magnitude, b.magnitude);
    }
    double x = wx_float_value(probe, left), y = wx_float_value(probe, right);
    if (x == y && wx_is_float(probe, left) != wx_is_float(probe, right)) /* rounded up to 2^64 */
        return wx_is_float(probe, left) ? GREATER : LESS;
    return ORDER(x, y);
}

static inline wx_value ordered(wx_probe *probe, const wx_value *args, uint32_t count, int allowed) {
    for (uint32_t i = 1; i < count; i++)
        if (!(order(probe, args[i - 1], args[i]) & allowed))
            return WX_FALSE;
    return WX_TRUE;
}

WX_PRIMITIVE(equal) {
    return ordered(probe, args, count, EQUAL);
}

WX_PRIMITIVE(less) {
    return ordered(probe, args, count, LESS);
}

WX_PRIMITIVE(greater) {
    return ordered(probe, args, count, GREATER);
}

WX_PRIMITIVE(at_most) {
    return ordered(probe, args, count, LESS | EQUAL);
}

WX_PRIMITIVE(at_least) {
    return ordered(probe, args, count, GREATER | EQUAL);
}

WX_PRIMITIVE(exact) {
    wx_integer integer;
    if (!whole(probe, args[0], &integer))
        return fail_not_whole(probe, args[0]);
    return wx_make_integer(probe, integer);
}

WX_PRIMITIVE(inexact) {
    return wx_make_float(probe, wx_float_value(probe, args[0]));
}

static double round_down(double x) {
    double whole_part = wx_truncate(x);
    return whole_part > x ? whole_part - 1 : whole_part;
}

static double round_up(double x) {
    return -round_down(-x);
}

static double round_to_even(double x) {
    double size = __builtin_fabs(x);
    /* Doubles from 2^52 on have no fraction, so the addition itself rounds to even. */
    return size < 0x1p52 ? __builtin_copysign(size + 0x1p52 - 0x1p52, x) : x;
}

static wx_value rounded(wx_probe *probe, wx_value value, double (*how)(double)) {
    if (!wx_is_float(probe, value))
        return value;
    return wx_make_float(probe, how(wx_float_value(probe, value)));
}

WX_PRIMITIVE(floor) {
    return rounded(probe, args[0], round_down);
}

WX_PRIMITIVE(ceiling) {
    return rounded(probe, args[0], round_up);
}

WX_PRIMITIVE(round) {
    return rounded(probe, args[0], round_to_even);
}

WX_PRIMITIVE(truncate) {
    return rounded(probe, args[0], wx_truncate);
}

WX_PRIMITIVE(sqrt) {
    number n = unpack(probe, args[0]);
    if (real_of(n) < 0)
        return wx_fail(probe, WX_PROBLEM_RANGE, args[0]);
    double root = wx_square_root(real_of(n));
    uint64_t nearest = n.exact ? (uint64_t)round_to_even(root) : 0;
    if (n.exact && nearest <= UINT32_MAX && nearest * nearest == n.integer.magnitude)
        return wx_make_unsigned(probe, nearest);
    return wx_make_float(probe, root);
}

/* The sign acts as a 65th bit. */
#define BITWISE(identity, assign)                                                                  \
    uint64_t bits = identity;                                                                      \
    bool negative = bits != 0;                                                                     \
    for (uint32_t i = 0; i < count; i++) {                                                         \
        wx_integer integer = wx_integer_value(probe, args[i]);                                     \
        bits assign wx_integer_bits(integer);                                                      \
        negative assign integer.negative;                                                          \
    }                                                                                              \
    return wx_make_from_bits(probe, bits, negative)

WX_PRIMITIVE(bitwise_and) {
    BITWISE(UINT64_MAX, &=);
}

WX_PRIMITIVE(bitwise_ior) {
    BITWISE(0, |=);
}

WX_PRIMITIVE(bitwise_xor) {
    BITWISE(0, ^=);
}

WX_PRIMITIVE(arithmetic_shift) {
    wx_integer n = wx_integer_value(probe, args[0]), by = wx_integer_value(probe, args[1]);
    if (!n.magnitude)
        return args[0];
    if (by.negative) { /* rounds towards minus infinity */
        uint64_t shifted = by.magnitude < 64 ? (n.magnitude - n.negative) >> by.magnitude : 0;
        return wx_make_integer(probe, signed_as(shifted + n.negative, n.negative));
    }
    if (by.magnitude >= 64 || n.magnitude > UINT64_MAX >> by.magnitude)
        return wx_fail(probe, WX_PROBLEM_OVERFLOW, WX_FALSE);
    return wx_make_integer(probe, signed_as(n.magnitude << by.magnitude, n.negative));
}

static uint64_t next_random(wx_probe *probe) {
    return probe->state.random = wx_mix(probe->state.random, 0);
}

WX_PRIMITIVE(random) {
    number limit = unpack(probe, args[0]);
    if (!(real_of(limit) > 0 && real_of(limit) < __builtin_inf()))
        return wx_fail(probe, WX_PROBLEM_RANGE, args[0]);
    if (!limit.exact)
        return wx_make_float(probe, (double)(next_random(probe) >> 11) * 0x1p-53 * limit.real);
    uint64_t bound = limit.integer.magnitude, uneven = (0 - bound) % bound, draw;
    do
        draw = next_random(probe);
    while (draw < uneven);
    return wx_make_unsigned(probe, draw % bound);
}
