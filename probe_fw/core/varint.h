/* Unsigned LEB128, in which modules, bytecode and messages hold their numbers. */
#ifndef WX_VARINT_H
#define WX_VARINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "inline.h"

/* Reads bytes that nobody has checked yet. After a failure it gives zeros and stays `bad`. */
typedef struct {
    const uint8_t *next, *end;
    bool bad;
} wx_reader;

WX_INLINE uint64_t wx_read_varint(wx_reader *reader, uint64_t most) {
    uint64_t number = 0;
    /* No more bytes than `most` needs, so that wx_checked_varint cannot shift too far. */
    for (unsigned shift = 0; !reader->bad && reader->next < reader->end; shift += 7) {
        if (shift >= 64 || (shift && !(most >> shift)))
            break;
        uint8_t byte = *reader->next++;
        if (shift == 63 && byte > 1)
            break;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80) && number <= most)
            return number;
        if (!(byte & 0x80))
            break;
    }
    reader->bad = true;
    return 0;
}

WX_INLINE const uint8_t *wx_read_bytes(wx_reader *reader, uint32_t size) {
    if (reader->bad || size > (size_t)(reader->end - reader->next)) {
        reader->bad = true;
        return NULL;
    }
    reader->next += size;
    return reader->next - size;
}

/* Reads an operand that the verifier has accepted. */
static inline uint32_t wx_checked_varint(const uint8_t **next) {
    uint32_t byte = *(*next)++, number = byte & 0x7f;
    if (__builtin_expect(byte < 0x80, true))
        return byte;
#if __STDC_HOSTED__
#pragma GCC unroll 4
#endif
    for (unsigned shift = 7; shift < 32; shift += 7) {
        byte = *(*next)++;
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

#endif
