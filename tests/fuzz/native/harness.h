/* What the harnesses for libFuzzer share. devices.py writes the devices of each. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wringerx/native/sim/checkpoint.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition);                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

typedef struct {
    uint32_t address, size;
    const uint8_t *bytes;
} piece;

typedef struct {
    wx_sim_config config;
    const piece *image;
    uint32_t image_count;
    /* Only for the CPUs. An area is for code, and has the bytes that are to end that. */
    const piece *areas, *idioms;
    uint32_t areas_count, idioms_count;
    const uint32_t *registers, *vectors;
    uint32_t registers_count, vectors_count;
    wx_sim_range ram;
} device;

enum { MOST_DEVICES = 8 };
extern const device devices[];
extern const uint32_t device_count;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    const uint8_t *next;
    size_t left;
} input;

/* A little-endian number. Past the end of the input there are zeros. */
static inline uint32_t take(input *in, uint32_t size) {
    uint32_t number = 0;
    for (uint32_t i = 0; i < size && in->left; i++, in->left--)
        number |= (uint32_t)*in->next++ << 8 * i;
    return number;
}

static inline input take_part(input *in, size_t size) {
    input part = {in->next, size < in->left ? size : in->left};
    in->next += part.left;
    in->left -= part.left;
    return part;
}

/* A new simulator would cost more than most inputs do. */
typedef struct {
    wx_sim *sim;
    wx_checkpoint flashed;
    uint64_t fingerprint;
} bench;

static inline wx_target *as_flashed(bench *at, const device *chosen) {
    if (!at->sim) {
        REQUIRE(at->sim = wx_sim_new(&chosen->config));
        wx_target *target = &at->sim->target;
        for (const piece *p = chosen->image; p < chosen->image + chosen->image_count; p++)
            REQUIRE(target->write(target, p->address, p->bytes, p->size));
        REQUIRE(wx_checkpoint_init(&at->flashed, at->sim, 0));
        at->fingerprint = target->fingerprint(target);
    }
    wx_target *target = &at->sim->target;
    target->disarm_all(target);
    wx_checkpoint_restore(&at->flashed, at->sim);
    REQUIRE(target->fingerprint(target) == at->fingerprint);
    return target;
}

#endif
