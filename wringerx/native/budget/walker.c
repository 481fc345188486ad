#include "wringerx/native/budget/walker.h"

#include <stdlib.h>

#include "probe_fw/core/heap.h"
#include "probe_fw/core/number.h"
#include "wringerx/native/sim/energy.h"
#include "wringerx/native/sim/power.h"

wx_chart *wx_chart_new(const wx_chart_config *config) {
    wx_chart *chart = calloc(1, sizeof *chart);
    if (chart)
        chart->config = *config;
    return chart;
}

void wx_chart_free(wx_chart *chart) {
    wx_table_release(&chart->accepted, NULL);
    wx_table_release(&chart->last_point, NULL);
    WX_RELEASE(chart->starts, NULL);
    free(chart->stretches);
    free(chart);
}

bool wx_chart_accept(wx_chart *chart, uint32_t kind, uint32_t word) {
    return wx_table_set(&chart->accepted, wx_violation_key(kind, word, word), 0, NULL);
}

void wx_chart_cancel(wx_chart *chart) {
    chart->is_cancelled = true;
}

const wx_chart_totals *wx_chart_totals_of(const wx_chart *chart) {
    return &chart->totals;
}

const wx_stretch *wx_chart_stretches(const wx_chart *chart) {
    return chart->stretches;
}

wx_expense wx_walker_meter(const wx_walker *walker) {
    wx_energy energy = wx_sim_energy(walker->sim);
    return (wx_expense){walker->sim->books.cycles, energy.powered_seconds, energy.coulombs};
}

wx_expense wx_expense_since(const wx_walker *walker, wx_expense start) {
    wx_expense now = wx_walker_meter(walker);
    return (wx_expense){now.cycles - start.cycles, now.seconds - start.seconds,
                        now.coulombs - start.coulombs};
}

/* The meter's sums are rounded differently from one place in a run to another. */
bool wx_costs_more(const wx_chart *chart, wx_expense one, wx_expense other) {
    double leak = chart->config.leak_amperes, first = one.coulombs + leak * one.seconds,
           second = other.coulombs + leak * other.seconds;
    return one.coulombs || other.coulombs ? first > second * (1 + 1e-7) : one.cycles > other.cycles;
}

uint64_t wx_walker_key_left(wx_walker *walker) {
    wx_sim *sim = walker->sim;
    if (wx_lasting_last_mark_left_ps(sim) == WX_NO_LAST_MARK)
        return wx_walker_key(walker);
    wx_trial_begin(sim, walker);
    wx_power_warn(sim);
    uint64_t key = wx_walker_key(walker);
    if (!wx_trial_end(sim))
        wx_walker_end(walker, WX_TRIP_OUT_OF_MEMORY);
    return key;
}

uint64_t wx_walker_route(const wx_walker *walker) {
    const wx_bookkeeping *books = &walker->sim->books;
    return wx_mix(wx_mix(books->path, books->instructions), books->boots);
}

static void report(wx_observer *observer, wx_report_kind kind, wx_code_position at,
                   const wx_value *values, uint32_t count) {
    wx_walker *walker = (wx_walker *)observer;
    const wx_chart *chart = walker->chart;
    if (kind == WX_REPORT_OUTPUT) {
        wx_outputs_add(&walker->course.outputs, walker->probe, values, count);
    } else if (kind == WX_REPORT_LOG) {
        if (count == 2 && values[0] == chart->config.mark && walker->at_mark)
            walker->at_mark(walker, (wx_budget_mark)(values[1] >> 1));
    } else if (kind >= WX_REPORT_VIOLATION &&
               wx_table_get(&chart->accepted, wx_violation_key(kind, at.offset, values[0])) ==
                   WX_NONE) {
        walker->end = WX_TRIP_FAULTY;
    }
}

static bool has_right_result(wx_walker *walker) {
    wx_chart *chart = walker->chart;
    uint64_t result = wx_outputs_here(&walker->course.outputs, walker->probe);
    if (!chart->has_result)
        chart->result = result;
    chart->has_result = true;
    return result == chart->result;
}

static void stopped(wx_observer *observer, wx_stopped_reason reason, uint64_t detail) {
    wx_walker *walker = (wx_walker *)observer;
    if (reason == WX_STOPPED_SUPPLY && detail == WX_SUPPLY_STARVES)
        wx_walker_end(walker, WX_TRIP_STARVED);
    else if (reason == WX_STOPPED_HALT || reason == WX_STOPPED_SUPPLY)
        wx_walker_end(walker, WX_TRIP_HALTED);
    else if (reason != WX_STOPPED_FINISH || !has_right_result(walker))
        walker->end = WX_TRIP_FAULTY;
    else if (walker->end != WX_TRIP_FAULTY)
        walker->end = WX_TRIP_FINISHED;
}

static bool before_run(wx_observer *observer, wx_run *request) {
    wx_walker *walker = (wx_walker *)observer;
    if (!walker->end && walker->before_run)
        walker->before_run(walker, request);
    return !walker->end;
}

static void failing(wx_observer *observer, uint32_t words_kept) {
    wx_walker *walker = (wx_walker *)observer;
    const wx_run_state *run = &walker->probe->state.run;
    wx_located_failure failure = {.delay = run->clock.cycles - run->boot_clock.cycles,
                                  .cycle = run->clock.cycles,
                                  .boot = run->boots,
                                  .instants = (uint32_t)(run->instants - run->earlier_instants),
                                  .words_kept = words_kept,
                                  .pc = wx_pc(walker->sim),
                                  .announced = run->announced};
    if (!WX_APPEND(walker->failures, failure, NULL))
        wx_walker_end(walker, WX_TRIP_OUT_OF_MEMORY);
    if (walker->at_failure)
        walker->at_failure(walker);
}

wx_trip_end wx_walker_run(wx_walker *walker, uint64_t cycle_limit) {
    wx_probe_state *state = &walker->probe->state;
    walker->end = WX_TRIP_GOING;
    state->run.running = true;
    state->run.cycle_limit = cycle_limit;
    state->hang.policy = (wx_hang_policy)walker->chart->config.hangs;
    while (!walker->chart->is_cancelled && wx_probe_poll(walker->probe))
        continue;
    wx_walker_end(walker, WX_TRIP_CANCELLED);
    return walker->end;
}

void wx_walker_pass_end(wx_walker *walker) {
    walker->probe->state.run.phase = WX_PHASE_ON;
    walker->probe->state.run.request = WX_REQUEST_NONE;
}

bool wx_saved_walk_init(wx_saved_walk *saved, wx_walker *walker) {
    *saved = (wx_saved_walk){0};
    return wx_checkpoint_init(&saved->device, walker->sim, 0);
}

void wx_saved_walk_deinit(wx_saved_walk *saved) {
    wx_checkpoint_deinit(&saved->device);
    WX_RELEASE(saved->probe.bytes, NULL);
}

bool wx_walker_save(wx_walker *walker, wx_saved_walk *saved) {
    saved->course = walker->course;
    saved->key = wx_walker_key(walker);
    wx_collect(walker->probe);
    wx_checkpoint_take(&saved->device, walker->sim);
    return wx_probe_save(walker->probe, &saved->probe);
}

void wx_walker_restore(wx_walker *walker, const wx_saved_walk *saved) {
    wx_checkpoint_restore(&saved->device, walker->sim);
    wx_probe_restore(walker->probe, &saved->probe);
    wx_arm_all(walker->probe);
    walker->sim->lasting->hash = saved->key;
    walker->course = saved->course;
    walker->failures.count = 0;
}

wx_walker *wx_walker_new(wx_chart *chart, wx_node *node) {
    wx_probe *probe = wx_node_probe(node);
    wx_sim *sim = wx_sim_of(probe->target);
    wx_walker *walker = wx_sim_follow_lasting(sim) ? calloc(1, sizeof *walker) : NULL;
    if (!walker)
        return NULL;
    *walker = (wx_walker){.observer = {.before_run = before_run,
                                       .failing = failing,
                                       .report = report,
                                       .stopped = stopped},
                          .chart = chart,
                          .probe = probe,
                          .sim = sim,
                          .course.is_due = true};
    probe->observer = &walker->observer;
    return walker;
}

void wx_walker_free(wx_walker *walker) {
    walker->probe->observer = NULL;
    WX_RELEASE(walker->failures, NULL);
    free(walker);
}

const wx_trip *wx_walker_trip(const wx_walker *walker) {
    return &walker->trip;
}

const wx_located_failure *wx_walker_failures(const wx_walker *walker, size_t *count) {
    *count = walker->failures.count;
    return walker->failures.items;
}
