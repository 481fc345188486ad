/* The probe's lasting state, as plain data. wx_fingerprint says which parts are its identity. */
#ifndef WX_STATE_H
#define WX_STATE_H

#include "inline.h"
#include "target.h"
#include "value.h"

enum {
    WX_MAX_TEARS = 20, /* a tear lasts about 16 instructions, and most make one at most */
    WX_MAX_FOLLOWED = 64,
    WX_MAX_TOUCHED = 2 * WX_MAX_ACCESSES + WX_MAX_TEARS,
    WX_LARGEST_SCALAR = 8,
    WX_MAX_TAIL_JUMPS = 16,
    WX_MAX_TALLIES = 32,
    WX_RECENT_FAULTS = 4,
};

typedef enum {
    WX_ROOT_GLOBALS,
    WX_ROOT_SUBSCRIPTIONS, /* a chain of vectors, in the order that they run */
    WX_ROOT_CURSOR,
    WX_ROOT_UPLOAD,
    WX_ROOT_KEPT, /* a debugger's copy of the globals */
    WX_ROOT_COUNT,
} wx_root;

/* The arena is the stack, then the modules, then the two halves of the heap. */
typedef struct {
    uint32_t arena_size, stack_size, modules_end;
    uint32_t space, space_size, used;
    wx_value roots[WX_ROOT_COUNT];
} wx_heap;

typedef struct {
    uint32_t start, size;
} wx_range;

/* A scalar of which only some bytes have been stored. */
typedef struct {
    wx_range scalar;
    uint64_t deadline, interrupted_at; /* in instructions */
    uint8_t before[WX_LARGEST_SCALAR]; /* its bytes, while the device runs */
    uint32_t pc, resumes_at;
    uint8_t stored;
    bool is_interrupted;
    bool is_reopened; /* by the store at which the last one was judged */
} wx_tear;

typedef struct {
    uint32_t tear_count, followed_count, touched_count;
    uint64_t unseen_writes;
    bool polling, faulted, mended;
    wx_tear tears[WX_MAX_TEARS];
    wx_tear overwritten;              /* reads give this one's earlier bytes, within its instant */
    wx_range touched[WX_MAX_TOUCHED]; /* copies are brought up to date after the instant */
    wx_range followed[WX_MAX_FOLLOWED]; /* what WILD rules have read: a ring */
} wx_watch_state;

typedef struct {
    uint32_t frame, link; /* as site.c reads them. A link of 0 is not known */
    uint16_t slot, source;
} wx_tail_jump;

typedef struct {
    wx_tail_jump tail_jumps[WX_MAX_TAIL_JUMPS];
    uint32_t tail_jump_count;
    wx_range patched; /* covers every patch */
    bool stepping;
} wx_site_state;

typedef struct {
    uint64_t deadline;
    uint8_t owner; /* the module's slot + 1 */
    bool running, periodic, in_nanoseconds, expired;
    uint8_t side; /* WX_TIMER_BELOW or WX_TIMER_ABOVE if the deadline is microvolts, else 0 */
} wx_timer;

typedef struct {
    uint32_t count;
    wx_timer timers[WX_MAX_TIMERS];
} wx_timer_state;

/* One thing done to the device from outside, and when. A power failure with a `mask` strikes inside
 * the store that ends at `cycle`, after so many of the words that it changes. */
typedef struct {
    uint64_t mask, value, cycle;
    uint32_t address, boot, pc;
    uint8_t kind, size;
    uint32_t instants; /* that are to run in its cycle before it */
    /* A relative `cycle` counts from the boot, or from so many `hits` of `pc` in it. */
    uint32_t hits;
    bool relative;
    bool announced; /* after the handlers that run before the next instruction */
    bool then_halt; /* so that the host can queue the next ones in time */
} wx_fault;

typedef struct {
    uint64_t applied;
    uint32_t waiting_count;
    bool streamed;
    bool owns_failures;             /* so `power-fail!` does nothing */
    bool is_deaf;                   /* so no action does anything */
    bool steps;                     /* there is no comparator left to count hits with */
    wx_fault stuck_register, model; /* the latest of those two kinds */
    wx_fault waiting[WX_MAX_SCHEDULED];
    wx_fault recent[WX_RECENT_FAULTS]; /* a ring */
} wx_schedule;

typedef struct {
    uint64_t repeats;
    uint32_t slot, offset;
    wx_value name;
} wx_tally;

typedef struct {
    wx_hang_policy policy;
    uint64_t quiet_since; /* the cycle of the last boot or fault */
    /* Idling */
    bool idle, nudging, waiting;
    uint64_t idle_instants;
    /* Looking for a state that comes back */
    uint64_t next_search, search_end, anchor_cycle, anchor_registers, anchor;
    uint32_t anchor_pc, anchor_sp, comparisons_left;
    bool searching, anchored, clock_was_read;
    /* Looking for a boot that comes back, under a simulated supply */
    bool browned_out, script_has_counted;
    uint64_t boot_anchor;
} wx_hang_state;

typedef enum { WX_PHASE_OFF, WX_PHASE_ON, WX_PHASE_FAILING, WX_PHASE_FINISHED } wx_phase;
typedef enum { WX_REQUEST_NONE, WX_REQUEST_POWER_FAIL, WX_REQUEST_FINISH } wx_request;
typedef enum { WX_FADE_NONE, WX_FADE_BEGUN, WX_FADE_OVER } wx_fade;

typedef struct {
    wx_phase phase;
    wx_request request; /* the first one of an instant wins */
    bool skip_requested, halt_requested, new_violation, broken;
    bool running;
    bool announced; /* the handlers that run before the instruction at PC have run */
    uint32_t pc;    /* of the instruction that this instant is about */
    uint32_t boots;
    wx_boot_cause boot_cause;
    wx_clock clock, boot_clock;
    wx_range asked; /* by a load, which gets `answer` */
    uint32_t answer;
    uint64_t cycle_limit;
    uint64_t instants;         /* in which a handler ran */
    uint64_t earlier_instants; /* those before this cycle of this boot */
    uint32_t standstill;       /* instants since the clock last moved */
    wx_fade fade;              /* see the target's `fade` */
    uint64_t faded_cycles;     /* in all fades so far */
} wx_run_state;

typedef struct {
    wx_heap heap;
    wx_run_state run;
    uint64_t random, step_budget;
    uint32_t tally_count;
    wx_hang_state hang;
    wx_site_state sites;
    wx_schedule schedule;
    wx_watch_state watches;
    uint32_t modules[WX_MAX_MODULES]; /* offsets in the arena; 0 for a free slot */
    wx_timer_state timers;
    wx_tally tallies[WX_MAX_TALLIES];
} wx_probe_state;

WX_INLINE bool wx_overlap(wx_range a, wx_range b) {
    return b.start - a.start < a.size ? b.size : a.start - b.start < b.size && a.size;
}

static inline bool wx_contains(wx_range range, uint32_t address) {
    return address - range.start < range.size;
}

static inline wx_range wx_cover(wx_range a, wx_range b) {
    uint32_t start = a.start < b.start ? a.start : b.start;
    uint32_t end_of_a = a.start + a.size, end_of_b = b.start + b.size;
    return (wx_range){start, (end_of_a > end_of_b ? end_of_a : end_of_b) - start};
}

static inline uint64_t wx_least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* The ranges must overlap. */
static inline wx_range wx_intersection(wx_range a, wx_range b) {
    uint32_t start = a.start > b.start ? a.start : b.start;
    uint32_t left_in_a = a.size - (start - a.start), left_in_b = b.size - (start - b.start);
    return (wx_range){start, left_in_a < left_in_b ? left_in_a : left_in_b};
}

#endif
