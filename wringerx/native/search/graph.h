/* What the workers of a search share. During a round they write only their own states' verdicts. */
#ifndef WX_SEARCH_GRAPH_H
#define WX_SEARCH_GRAPH_H

#include "probe_fw/core/number.h"
#include "wringerx/native/search/search.h"
#include "wringerx/native/storage.h"

/* A verdict is its kind and what tells two of that kind apart. */
typedef enum {
    WX_UNSETTLED,
    WX_PASSED,
    WX_UNJUDGED, /* it finished, and the rest is the hash of its outputs */
    WX_VIOLATED,
    WX_WRONG_RESULT,
    WX_STUCK,
    WX_OVERDUE,
    WX_CRASHED,
    WX_BROKEN, /* the script failed or halted */
} wx_verdict_kind;

enum { WX_VERDICT_KIND_BITS = 4 };

static inline uint64_t wx_verdict(wx_verdict_kind kind, uint32_t place, uint32_t name) {
    return (uint64_t)name << 32 | place << WX_VERDICT_KIND_BITS | kind;
}

static inline wx_verdict_kind wx_kind_of(uint64_t verdict) {
    return (wx_verdict_kind)(verdict & ((1u << WX_VERDICT_KIND_BITS) - 1));
}

/* Its contents are those of `base`, an earlier state, with a delta: see image.h. */
typedef struct {
    uint64_t verdict;
    uint32_t base, window;
    uint32_t delta_end; /* it starts where that of the state before it ends */
} wx_state;

static inline uint64_t wx_note_key(wx_note note) {
    return wx_mix(wx_mix(note.kind, note.offset), note.name);
}

typedef WX_VECTOR(uint8_t) wx_deltas;
typedef WX_VECTOR(wx_window) wx_windows;
typedef WX_VECTOR(wx_note) wx_notes;

typedef struct {
    wx_search_config config;
    WX_VECTOR(wx_state) states;
    wx_deltas deltas;
    wx_windows windows;
    wx_hash_table state_of; /* by what a failure leaves */
    wx_hash_table fate_of;  /* by a whole machine state */
    wx_hash_table accepted, noted;
    uint64_t outputs;   /* the hash of the steady run's */
    uint64_t time_unit; /* in cycles */
    bool is_last, has_next_depth;
    /* Tasks must have room for what they find, and the marks in `fate_of` must not crowd it out. */
    wx_budget for_states, for_tasks, for_marks;
    atomic_bool is_full, is_cancelled;
    atomic_ullong first_point;
    atomic_bool forgot_too_much, needs_stack, needs_heap;
    atomic_uint never_stack;
    atomic_uint settled;
    atomic_ullong instructions;
} wx_graph;

typedef struct {
    uint64_t key, verdict;
    uint32_t base; /* WX_NONE for the one before it */
    uint32_t delta_end;
    uint32_t state; /* once it is merged; WX_NONE if another task was first */
} wx_found_state;

/* What comes of a whole machine state. If its run passes, that is this bit and the time that the
 * run has yet to take, in `time_unit`s. Otherwise it is the state that the run is from. */
typedef uint32_t wx_fate;
#define WX_PASSES 0x80000000u

typedef struct {
    uint64_t key;
    wx_fate fate;
} wx_mark;

/* Some states for one worker to run, and what it finds. Its windows lead to places in `found`. */
typedef struct {
    uint32_t first, end;
    WX_VECTOR(wx_found_state) found;
    wx_deltas deltas;
    wx_windows windows;
    WX_VECTOR(wx_mark) marks;
    wx_notes notes;
} wx_task;

#endif
