/* The search of power-failure schedules, as the host drives it. docs/hunt.md has the method.
 *
 * A state is what a power failure leaves. State 0 is the device as flashed. The states of one depth
 * are run in rounds: plan a round, call wx_search_work on a thread for each worker, and end it. */
#ifndef WX_SEARCH_H
#define WX_SEARCH_H

#include "wringerx/native/node.h"
#include "wringerx/native/sim/simulator.h"

/* binding: begin */
typedef struct wx_search wx_search;

typedef struct {
    uint64_t steady_cycles, cycles; /* the most for the run from state 0, and from the others */
    uint64_t memory;                /* bytes, for all that grows */
    uint32_t hangs;                 /* a wx_hang_policy */
    bool reads_cycles, reads_boots,
        reads_boot_cause; /* the script does, so they tell states apart */
    /* Only the host knows the id of a crash or a hang. If it accepts some, each is a cause. */
    bool accepts_crashes, accepts_hangs;
    /* The nodes' supplies are held, so a failure is a fade: see fades.c. */
    bool fades;
    /* What such a run may forget: see scratch.h. Each lies in one region. They must last. */
    wx_sim_range stack;
    const wx_sim_range *scratch;
    uint32_t scratch_count;
    bool may_have_heap; /* not all of `stack` is known to be one */
} wx_search_config;

/* Where a window of failure points starts or ends: at a write, or else before the instruction. */
typedef struct {
    uint32_t pc, address; /* WX_SIM_ABSENT if there is no write */
} wx_edge;

/* The first point of a window. It counts boots from its run's first, and cycles from that boot. */
typedef struct {
    uint64_t cycle;
    uint32_t boot, instants;
    uint8_t words_kept;
    bool announced;
    bool cuts_write; /* that a peripheral is busy with, as an EEPROM is for milliseconds */
} wx_point;

/* Failure points of one run that follow each other and leave the same state. */
typedef struct {
    wx_point point;
    wx_edge after, before;
    uint32_t parent, state; /* that of the run, and that which a failure leaves */
    uint32_t points;
    bool follows; /* straight on from the window before it */
} wx_window;

/* Windows with one bad verdict that follow each other make a stretch. A cause is all the stretches
 * of one depth and verdict that the same instruction opens. */
typedef struct {
    uint64_t points;
    uint32_t depth;
    wx_window first; /* of the first stretch, with `before` and `points` for all of that stretch */
    bool is_closed;  /* the first stretch is known to its end */
} wx_cause;

/* A warning or an accepted violation, with the first state whose run gave it. */
typedef struct {
    uint32_t kind, offset, name, state;
} wx_note;

typedef struct {
    uint64_t instructions;
    size_t memory;
    uint32_t states, settled, depth;
    uint32_t depth_start, depth_end; /* the states of this depth */
    uint32_t cause_count, note_count;
    bool is_full; /* some states could not be kept */
    bool is_cancelled;
    bool is_steady;       /* the run from state 0 has passed */
    uint64_t first_point; /* the cycle from which that run has tried fades */
    bool forgot_too_much, needs_stack, needs_heap; /* then none of its results count */
    uint32_t never_stack; /* the bytes at the start of `stack` that the steady run's leaves free */
} wx_search_progress;

/* NULL if the host is out of memory. */
wx_search *wx_search_new(const wx_search_config *);
void wx_search_free(wx_search *);
/* Takes over a simulated node that is flashed and loaded, and has not booted. All are alike, and
 * must outlive the search. False if the host is out of memory. */
bool wx_search_add_worker(wx_search *, wx_node *);
/* A violation with this name, or a bad value at this offset, then does not end a run. */
bool wx_search_accept(wx_search *, uint32_t kind, uint32_t name_or_offset);

/* The number of workers that the round can use, or 0 if this depth is settled. A last depth only
 * looks for whether there is another. */
uint32_t wx_search_plan_round(wx_search *, bool is_last);
void wx_search_work(wx_search *, uint32_t worker);
void wx_search_end_round(wx_search *);
/* False if no state is left. */
bool wx_search_go_deeper(wx_search *);
/* From any thread: the workers return soon, and the search cannot go on. */
void wx_search_cancel(wx_search *);

/* Another thread may ask while the workers run. */
wx_search_progress wx_search_progress_of(const wx_search *);
wx_cause wx_search_cause(const wx_search *, uint32_t index);
wx_note wx_search_note(const wx_search *, uint32_t index);
/* Sets the flag of each byte of scratch in a range that has turned out to be needed. */
void wx_search_needed(const wx_search *, wx_sim_range, bool *flags);
/* The window that first led to a state other than 0. */
wx_window wx_search_window_to(const wx_search *, uint32_t state);

typedef struct {
    uint64_t hash; /* of the values that it holds */
    uint32_t rule;
    bool has_fired; /* in any run so far */
} wx_handler;

/* Puts the first worker's node in a state. The next three then tell of that state's script. */
void wx_search_visit(wx_search *, uint32_t state);
uint64_t wx_search_random(const wx_search *);
uint64_t wx_search_global_hash(const wx_search *, uint32_t global);
/* Fills in all the handlers, in the order that they run. */
void wx_search_handlers(const wx_search *, wx_handler *);
uint32_t wx_search_handler_count(const wx_search *);
/* binding: end */

#endif
