/* Numbers outside the heap: exact integers from -2^63 to 2^64-1, and doubles. */
#ifndef WX_NUMBER_H
#define WX_NUMBER_H

#include "heap.h"

typedef struct {
    uint64_t magnitude;
    bool negative;
} wx_integer;

WX_INLINE bool wx_is_integer(const wx_probe *probe, wx_value value) {
    return wx_is_small(value) || wx_is(probe, value, WX_OBJECT_POSITIVE) ||
           wx_is(probe, value, WX_OBJECT_NEGATIVE);
}

static inline bool wx_is_float(const wx_probe *probe, wx_value value) {
    return wx_is(probe, value, WX_OBJECT_FLOAT);
}

/* The low 64 bits, in two's complement. */
static inline uint64_t wx_integer_bits(wx_integer integer) {
    return integer.negative ? 0 - integer.magnitude : integer.magnitude;
}

wx_integer wx_integer_value(const wx_probe *, wx_value integer);
double wx_float_value(const wx_probe *, wx_value number);
/* The contents of a wide number. */
uint64_t wx_wide_bits(const wx_probe *, wx_value);
bool wx_address_value(const wx_probe *, wx_value, uint32_t *address);

/* These allocate, and give WX_ABORT on overflow or with no room. */
wx_value wx_make_wide(wx_probe *, wx_object_type, uint64_t bits);
wx_value wx_make_integer(wx_probe *, wx_integer);
wx_value wx_make_unsigned(wx_probe *, uint64_t);
wx_value wx_make_from_bits(wx_probe *, uint64_t bits, bool negative);
wx_value wx_make_float(wx_probe *, double);

double wx_truncate(double);
/* Correctly rounded, for an argument that is not negative. */
double wx_square_root(double);
/* A step of SplitMix64: a hash of `hash` and `word`. */
WX_INLINE uint64_t wx_mix(uint64_t hash, uint64_t word) {
    /* The word is spread first, or two small numbers would hash as any two with the same XOR. */
    hash = (hash ^ word * 0xd6e8feb86659fd93) + 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

#endif
