/* Follows a run from burst to burst, and tells when it has stopped getting anywhere. */
#include "wringerx/native/budget/walker.h"
#include "wringerx/native/sim/energy.h"

typedef struct {
    wx_burst_limits limits;
    wx_hash_table seen; /* the states of lasting memory that bursts have started from */
    wx_expense start, saving_start;
    uint32_t repeats, barren; /* bursts in a row */
    bool is_counted;          /* false for what comes before the first failure, at a point */
    bool is_saving, has_saved, has_restored;

    uint64_t saved_key;   /* lasting memory at the latest checkpoint */
    uint32_t retakes_due; /* of the next checkpoints, so many are no progress */
    uint32_t retaken;     /* and not yet made up for, though the end has counted them */
    bool has_checkpointed, is_past_end;
} bursts;

static void keep_costlier(const wx_walker *walker, wx_expense *costliest, wx_expense start) {
    wx_expense cost = wx_expense_since(walker, start);
    if (wx_costs_more(walker->chart, cost, *costliest))
        *costliest = cost;
}

static void note_warning(wx_walker *walker) {
    wx_trip *trip = &walker->trip;
    double volts = wx_sim_energy(walker->sim).volts;
    if (!trip->lowest_warning || volts < trip->lowest_warning)
        trip->lowest_warning = volts;
    if (volts > trip->highest_warning)
        trip->highest_warning = volts;
    trip->warning_pc = walker->probe->state.run.pc;
}

static bool is_retake(const wx_walker *walker) {
    const bursts *run = walker->task;
    uint64_t key = wx_walker_key(walker);
    return run->retakes_due &&
           (key == run->saved_key || wx_table_get(&walker->chart->last_point, key) == WX_NONE);
}

static void count_checkpoint(wx_walker *walker) {
    bursts *run = walker->task;
    run->has_checkpointed = true;
    if (is_retake(walker)) {
        run->retakes_due--;
        run->retaken += !run->is_past_end;
    } else {
        run->retakes_due = 0;
        run->has_saved = true;
        if (run->is_past_end && !--run->retaken)
            wx_walker_end(walker, WX_TRIP_FINISHED);
    }
    run->saved_key = wx_walker_key(walker);
}

/* What has changed in lasting memory since the last checkpoint may be work that the next saves. */
static void expect_retakes(wx_walker *walker) {
    bursts *run = walker->task;
    if (run->has_checkpointed || !run->is_counted) {
        bool has_changed = wx_walker_key(walker) != run->saved_key;
        run->retakes_due = has_changed ? 0 : walker->chart->totals.retakes.count;
    }
    run->has_checkpointed = false;
}

static void burst_mark(wx_walker *walker, wx_budget_mark mark) {
    bursts *run = walker->task;
    wx_trip *trip = &walker->trip;
    if (mark == WX_AT_CHECKPOINT_START) {
        run->is_saving = true;
        run->saving_start = wx_walker_meter(walker);
        note_warning(walker);
    } else if (mark == WX_AT_CHECKPOINT) {
        if (run->is_saving)
            keep_costlier(walker, &trip->checkpoint, run->saving_start);
        run->is_saving = false;
        count_checkpoint(walker);
        trip->checkpoints++;
        trip->checkpoint_pc = walker->probe->state.run.pc;
    } else if (!run->has_restored) {
        run->has_restored = true;
        keep_costlier(walker, &trip->restore, run->start);
    }
}

/* With a counter of boots in lasting memory no state comes back, and only patience can tell. */
static void judge_burst(wx_walker *walker) {
    bursts *run = walker->task;
    const wx_chart *chart = walker->chart;
    uint64_t key = wx_walker_key(walker);
    uint32_t point = wx_table_get(&chart->last_point, key);
    bool is_further = point != WX_NONE && point > walker->trip.furthest;
    walker->trip.furthest = is_further ? point : walker->trip.furthest;
    run->repeats = wx_table_get(&run->seen, key) == WX_NONE ? 0 : run->repeats + 1;
    /* Off the steady run's states, checkpoints vouch for it until they outnumber that run's. */
    if (is_further || (point == WX_NONE && run->has_saved && !run->repeats &&
                       walker->trip.checkpoints <= chart->totals.checkpoints))
        walker->trip.advanced_at = walker->sim->books.instructions;
    run->barren = is_further || run->has_saved ? 0 : run->barren + 1;
    if (!wx_table_set(&run->seen, key, 0, NULL))
        wx_walker_end(walker, WX_TRIP_OUT_OF_MEMORY);
    if (run->is_saving && !run->has_saved && run->limits.checkpoints_must_fit)
        wx_walker_end(walker, WX_TRIP_CUT);
    if (run->repeats >= run->limits.repeats ||
        run->barren >= (uint64_t)chart->most_points + run->limits.repeats)
        wx_walker_end(walker, WX_TRIP_STARVED);
}

static void end_burst(wx_walker *walker) {
    bursts *run = walker->task;
    wx_trip *trip = &walker->trip;
    if (run->is_counted) {
        trip->bursts++;
        trip->unsaved += !run->has_saved;
        trip->stop_pc = wx_pc(walker->sim);
        judge_burst(walker);
    }
    expect_retakes(walker);
    run->is_counted = true;
    run->is_saving = run->has_saved = run->has_restored = false;
    run->start = wx_walker_meter(walker);
}

static void limit_burst(wx_walker *walker, wx_run *request) {
    const bursts *run = walker->task;
    const wx_bookkeeping *books = &walker->sim->books;
    uint64_t end = run->start.cycles + run->limits.cycles;
    if (books->instructions > run->limits.instructions)
        wx_walker_end(walker, WX_TRIP_CRAWLED);
    if (!run->limits.cycles)
        return;
    request->until.cycles = wx_least(request->until.cycles, end);
    if (books->cycles >= end) {
        request->resume = false;
        walker->probe->state.run.request = WX_REQUEST_POWER_FAIL;
    }
}

wx_trip_end wx_walker_run_bursts(wx_walker *walker, const wx_burst_limits *limits) {
    bursts run = {.limits = *limits,
                  .saved_key = wx_walker_key(walker),
                  .start = wx_walker_meter(walker),
                  .is_counted = !walker->course.points};
    if (!run.is_counted)
        walker->probe->state.run.request = WX_REQUEST_POWER_FAIL;
    walker->task = &run;
    walker->at_mark = burst_mark;
    walker->at_failure = end_burst;
    walker->before_run = limit_burst;
    wx_trip_end end = wx_walker_run(walker, INT64_MAX);
    if (end == WX_TRIP_FINISHED && (run.retaken += run.retakes_due)) {
        run.is_past_end = true;
        wx_walker_pass_end(walker);
        end = wx_walker_run(walker, INT64_MAX);
    }
    walker->trip.route = wx_walker_route(walker);
    wx_table_release(&run.seen, NULL);
    return end;
}
