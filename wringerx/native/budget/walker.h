/* walker.c follows a node, survey.c measures the stretches with the help of retakes.c, and bursts.c
 * and falls.c run on a capacitor. */
#ifndef WX_BUDGET_WALKER_H
#define WX_BUDGET_WALKER_H

#include "wringerx/native/budget/budget.h"
#include "wringerx/native/script.h"
#include "wringerx/native/sim/checkpoint.h"
#include "wringerx/native/sim/lasting.h"

typedef struct {
    uint32_t point;
    uint64_t instructions;
} wx_milestone;

struct wx_chart {
    wx_chart_config config;
    wx_chart_totals totals;
    atomic_bool is_cancelled;
    wx_hash_table accepted;
    wx_hash_table last_point;       /* that has each state of lasting memory */
    WX_VECTOR(wx_milestone) starts; /* of the stretches, and then the end */
    wx_stretch *stretches;
    uint64_t result;
    uint32_t most_points, most_tried; /* of one stretch */
    uint32_t end_pc;
    bool has_result, ends_at_checkpoint, ends_at_change;
};

/* What a failure that is only tried takes back. */
typedef struct {
    wx_outputs outputs;
    uint64_t key, key_left; /* of lasting memory, and of what a failure would leave of it */
    uint32_t points, checkpoints;
    bool is_due;
} wx_course_of_walk;

struct wx_walker {
    wx_observer observer; /* first, so that its address is the walker's */
    wx_chart *chart;
    wx_probe *probe;
    wx_sim *sim;
    wx_course_of_walk course;
    wx_trip_end end;
    wx_trip trip;
    WX_VECTOR(wx_located_failure) failures;

    /* What it is busy with. Any may be NULL. */
    void *task;
    void (*at_mark)(wx_walker *, wx_budget_mark);
    void (*at_failure)(wx_walker *);
    void (*before_run)(wx_walker *, wx_run *);
};

/* A walker as it was, while something is tried on its node. */
typedef struct {
    wx_checkpoint device;
    wx_probe_copy probe;
    wx_course_of_walk course;
    uint64_t key;
} wx_saved_walk;

/* These two give false if the host is out of memory. */
bool wx_saved_walk_init(wx_saved_walk *, wx_walker *);
bool wx_walker_save(wx_walker *, wx_saved_walk *);
void wx_walker_restore(wx_walker *, const wx_saved_walk *);
void wx_saved_walk_deinit(wx_saved_walk *);

static inline uint64_t wx_walker_key(const wx_walker *walker) {
    return walker->sim->lasting->hash;
}

/* As a failure would leave it now, with any write that is under way cut short. */
uint64_t wx_walker_key_left(wx_walker *);

/* The first reason stands. */
static inline void wx_walker_end(wx_walker *walker, wx_trip_end end) {
    if (!walker->end)
        walker->end = end;
}

wx_expense wx_walker_meter(const wx_walker *);
wx_expense wx_expense_since(const wx_walker *, wx_expense);
bool wx_costs_more(const wx_chart *, wx_expense, wx_expense);
uint64_t wx_walker_route(const wx_walker *);
wx_trip_end wx_walker_run(wx_walker *, uint64_t cycle_limit);
/* Lets a run that has finished go on. */
void wx_walker_pass_end(wx_walker *);
/* At the start of a stretch, where it is again afterwards. False if the host is out of memory. */
bool wx_walker_find_retakes(wx_walker *, const wx_saved_walk *start, wx_retakes *);

#endif
