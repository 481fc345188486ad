/* The faults of one table: its sites and moments, and the classes that they fall into. */
#ifndef WX_CAMPAIGN_SPACE_H
#define WX_CAMPAIGN_SPACE_H

#include "wringerx/native/campaign/golden.h"

typedef struct {
    uint64_t first, end;
    uint64_t before; /* the moments in earlier stretches */
} wx_stretch;

typedef WX_VECTOR(wx_stretch) wx_stretches;

/* A byte's accesses, in order. Each is twice the last moment whose faults come before it, plus 1 if
 * it is a use. Only the first for each moment is kept. */
typedef WX_VECTOR(uint64_t) wx_accesses_of;

/* Faults at one site that all do the same, and that need an experiment. */
typedef struct {
    uint64_t site, first, last, faults;
} wx_class;

typedef struct {
    wx_outcome outcome;
    uint64_t detector;
} wx_ending;

struct wx_space {
    wx_campaign *campaign;
    wx_space_config config;
    wx_fault_place *places;
    uint64_t *first_sites; /* of each place, and then their count */
    uint64_t moments;
    wx_stretch always;
    wx_stretches during;

    wx_stretches live; /* of the byte of the stack at `live_address` */
    uint32_t live_address;
    bool has_live;

    /* By offset in the device's memory: 0, or 1 more than a place in `accesses`. NULL until the
     * accesses are recorded. */
    uint32_t *log_of;
    WX_VECTOR(wx_accesses_of) accesses;

    wx_hash_table ending_of; /* see experiment.c */
    WX_VECTOR(wx_ending) endings;

    WX_VECTOR(wx_class) classes;
    WX_VECTOR(wx_chunk) chunks;
    WX_VECTOR(wx_row) rows;
};

typedef struct {
    const wx_fault_place *place;
    uint32_t address, size; /* of the bytes that it covers; or a register's number */
    uint32_t bit;           /* the first, counted from there */
} wx_site_at;

wx_site_at wx_site_of(const wx_space *, uint64_t site);
/* Whether def/use pruning applies. */
bool wx_is_prunable(const wx_space *, const wx_fault_place *);
bool wx_is_plain_flip(const wx_space *, uint64_t site); /* in such a register */

/* Of the moments from `first` up to `end`, those that `during` leaves. */
uint64_t wx_moments_in(const wx_space *, uint64_t first, uint64_t end);
/* The nth of those, from 0. */
uint64_t wx_nth_moment(const wx_space *, uint64_t n);
/* The instruction that a moment belongs to, and the first moment of one, or of the run's end. */
uint32_t wx_point_at(const wx_space *, uint64_t moment);
uint64_t wx_moment_of(const wx_space *, uint64_t point);

/* When the site exists: always, but for the stack. */
const wx_stretch *wx_life_of(wx_space *, wx_site_at, size_t *count);
bool wx_exists_at(const wx_space *, wx_site_at, uint64_t moment);

/* uses.c */
bool wx_record_uses(wx_space *);
/* Whether anything could see a fault at this site and moment, and the last moment that is like it.
 */
bool wx_is_seen(const wx_space *, wx_site_at, uint64_t moment, uint64_t *last);

/* plan.c */
/* Moves a fault's `last` to the end of its class, at a prunable site. False if it is never used. */
bool wx_delay(wx_space *, wx_class *fault);
/* Appends a prunable site's classes within some moments. */
void wx_find_classes(wx_space *, uint64_t site, uint64_t first, uint64_t end);
wx_class wx_draw(const wx_space *, uint64_t number);

#endif
