/* What a burst of energy must pay for.
 *
 * A point is a moment of the run on steady power at which a failure would leave something new: the
 * start, a checkpoint, a change to lasting memory, or a write to it that can be cut short. They are
 * numbered from 0. A stretch is the points from one checkpoint up to the next. */
#ifndef WX_BUDGET_H
#define WX_BUDGET_H

#include "wringerx/native/trace/trace.h"

/* binding: begin */
enum { WX_TRIP_SAMPLES = 512 };

/* The script logs the symbol of the chart's `mark`, and then one of these. */
typedef enum { WX_AT_CHECKPOINT, WX_AT_CHECKPOINT_START, WX_AT_RESTORE } wx_budget_mark;

typedef enum {
    WX_TRIP_GOING,
    WX_TRIP_ARRIVED, /* at the point or the checkpoint that it was to reach */
    WX_TRIP_FINISHED,
    WX_TRIP_STARVED,
    WX_TRIP_CRAWLED, /* it has used up its instructions */
    WX_TRIP_CUT,     /* the power failed inside a checkpoint that has to fit */
    WX_TRIP_FAULTY,  /* a violation, a built-in one too, or an error in the script */
    WX_TRIP_HALTED,  /* by the script, or at the supply's end */
    WX_TRIP_CANCELLED,
    WX_TRIP_OUT_OF_MEMORY,
} wx_trip_end;

typedef struct {
    uint64_t cycles;
    double seconds, coulombs;
} wx_expense;

/* From the boot that follows a failure at `point`. */
typedef struct {
    wx_expense need;  /* until lasting memory is ahead of the point, and stays so */
    wx_expense whole; /* until the next checkpoint, or the end */
    wx_expense restore;
    uint32_t first_point, point, end_point;
    uint32_t number, to; /* the checkpoints that it starts and ends at */
    uint32_t from_pc, to_pc;
    uint32_t retakes; /* the checkpoints after the boot that are no progress */
    bool is_measured, is_midway, has_restore, is_last;
} wx_stretch;

typedef struct {
    uint32_t mark;
    uint32_t hangs;
    uint64_t steady_cycles;
    uint64_t allowance; /* of cycles, after a failure */
    uint64_t work;      /* in instructions: past about so many, only some points are tried */
    double leak_amperes;
} wx_chart_config;

/* Checkpoints that are taken again after a boot. They are sought if they could bring the end on. */
typedef struct {
    uint32_t count;    /* after one boot */
    uint64_t compared; /* instructions of the steady run */
    uint64_t put_off;  /* those of them that a boot runs only after the retakes */
} wx_retakes;

typedef struct {
    wx_expense cost;
    wx_retakes retakes;
    uint64_t instructions, route;
    uint32_t points, checkpoints, checkpoint_starts;
    uint32_t tried, left_out;
} wx_chart_totals;

/* What the run on steady power goes through, and what each stretch of it needs. */
typedef struct wx_chart wx_chart;
wx_chart *wx_chart_new(const wx_chart_config *);
void wx_chart_free(wx_chart *);
bool wx_chart_accept(wx_chart *, uint32_t kind, uint32_t word);
/* From another thread. Every walker of it then stops. */
void wx_chart_cancel(wx_chart *);
const wx_chart_totals *wx_chart_totals_of(const wx_chart *);
/* One more than there are checkpoints. */
const wx_stretch *wx_chart_stretches(const wx_chart *);

typedef struct {
    uint64_t instructions;
    uint64_t cycles;  /* if not 0, the walker itself fails the power so long after each boot */
    uint32_t repeats; /* it starves after so many bursts in a row from states that it has had */
    bool checkpoints_must_fit;
} wx_burst_limits;

typedef struct {
    uint64_t route; /* as the chart's, if it has done the very same */
    uint32_t bursts, checkpoints;
    uint32_t unsaved; /* the bursts that ended with no checkpoint */
    /* The costliest from a boot to `restore`, and from `checkpoint-start` to `checkpoint`. */
    wx_expense restore, checkpoint;
    double lowest_warning, highest_warning; /* the volts at `checkpoint-start`, or 0 */
    uint32_t warning_pc, checkpoint_pc, stop_pc;
    uint32_t furthest;    /* of the steady run's points that a burst has left memory at */
    uint64_t advanced_at; /* in instructions: the end of the latest burst that surely moved on */
    uint32_t sample_count, samples[512];
} wx_trip;

/* The supply falls to `volts` at every `period`th cycle, and a checkpoint should follow. */
typedef struct {
    double volts;
    uint64_t period, patience; /* in cycles */
    wx_expense worst;          /* from a fall to the end of its checkpoint */
    uint64_t worst_cycle;      /* of the first fall that costs so much */
} wx_falls;

/* It is the observer of a node that is yet to run. NULL if the host is out of memory. */
typedef struct wx_walker wx_walker;
wx_walker *wx_walker_new(wx_chart *, wx_node *);
void wx_walker_free(wx_walker *);
const wx_trip *wx_walker_trip(const wx_walker *);
/* Those since the start, for a replay. */
const wx_located_failure *wx_walker_failures(const wx_walker *, size_t *count);

/* Each of these needs a new walker, and the chart must be drawn first. */
wx_trip_end wx_walker_draw(wx_walker *);
/* Fails the power at the points, and measures the stretches. */
wx_trip_end wx_walker_survey(wx_walker *);
wx_trip_end wx_walker_go_to(wx_walker *, uint32_t point);
wx_trip_end wx_walker_go_to_cycle(wx_walker *, uint64_t cycle);
/* On a capacitor that hardly drains. The trip gets the checkpoints, and the costliest of them. */
wx_trip_end wx_walker_try_falls(wx_walker *, wx_falls *);
/* On the same. Raises `volts` to the highest at which the worst fall still brings a checkpoint. */
wx_trip_end wx_walker_find_threshold(wx_walker *, wx_falls *, double on_volts);

/* At a stretch's point: goes through it again after a failure, and samples the PC on the way. */
wx_trip_end wx_walker_sample(wx_walker *, const wx_stretch *);
/* Runs to the end, on whatever supply the device has now. At a point, the power first fails. */
wx_trip_end wx_walker_run_bursts(wx_walker *, const wx_burst_limits *);
/* binding: end */

#endif
