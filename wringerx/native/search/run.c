#include <stdlib.h>

#include "probe_fw/core/fingerprint.h"
#include "probe_fw/core/number.h"
#include "wringerx/native/search/worker.h"
#include "wringerx/native/sim/clock.h"
#include "wringerx/native/sim/lasting.h"

enum {
    MARK_SPACING =
        64, /* instructions: a run looks at every change, but leaves a mark only so often */
    RECENTLY = 2000,       /* cycles */
    TIME_TO_REJOIN = 2000, /* cycles, for which a held run is stepped though it tries no fade */
};

static wx_worker *worker_of(wx_observer *observer) {
    return (wx_worker *)observer;
}

uint64_t wx_worker_key(wx_worker *worker) {
    const wx_search_config *config = &worker->graph->config;
    const wx_run_state *run = &worker->probe->state.run;
    wx_course *course = &worker->walk.course;
    if (course->hashed_instants != run->instants) {
        course->hashed_instants = run->instants;
        course->script_hash =
            wx_mix(wx_fingerprint_values(worker->probe), worker->probe->state.timers.count);
    }
    uint64_t key = wx_mix(course->script_hash, wx_lasting_fingerprint(worker->sim));
    if (config->reads_boots)
        key = wx_mix(key, run->boots);
    return config->reads_cycles ? wx_mix(key, run->clock.cycles) : key;
}

uint64_t wx_worker_verdict_at_finish(wx_worker *worker) {
    uint64_t hash = wx_outputs_here(&worker->walk.course.outputs, worker->probe);
    /* A handler of `power-fail` can finish before the steady result is known. */
    if (worker->sim->lasting->trial.is_open)
        return hash << WX_VERDICT_KIND_BITS | WX_UNJUDGED;
    if (!worker->walk.state)
        worker->graph->outputs = hash;
    return hash == worker->graph->outputs ? WX_PASSED : WX_WRONG_RESULT;
}

static void note(wx_worker *worker, wx_report_kind kind, uint32_t offset, wx_value name) {
    wx_note note = {kind, offset, name, worker->walk.state};
    if (wx_table_get(&worker->graph->noted, wx_note_key(note)) == WX_NONE &&
        wx_table_get(&worker->noted, wx_note_key(note)) == WX_NONE &&
        WX_APPEND(worker->task->notes, note, NULL))
        wx_table_set(&worker->noted, wx_note_key(note), 0, NULL);
}

static void report(wx_observer *observer, wx_report_kind kind, wx_code_position at,
                   const wx_value *values, uint32_t count) {
    wx_worker *worker = worker_of(observer);
    wx_course *course = &worker->walk.course;
    if (kind == WX_REPORT_OUTPUT) {
        wx_outputs_add(&course->outputs, worker->probe, values, count);
    } else if (kind != WX_REPORT_LOG) {
        uint64_t id = wx_violation_key(kind, at.offset, values[0]);
        if (kind == WX_REPORT_WARNING || wx_table_get(&worker->graph->accepted, id) != WX_NONE)
            note(worker, kind, at.offset, values[0]);
        else if (!course->verdict)
            course->verdict = wx_verdict(WX_VIOLATED, at.offset, values[0]);
    }
}

/* One that may wait for what is not simulated must not be grouped with a true hang. */
static uint64_t stuck(const wx_worker *worker, wx_verdict_kind kind, uint64_t period) {
    wx_sim_wait wait;
    bool waits = wx_sim_could_be_waiting(worker->sim, period, &wait);
    return wx_verdict(kind, worker->graph->config.accepts_hangs ? worker->walk.state : 0,
                      waits && (kind == WX_STUCK || wait.is_polled));
}

static uint64_t verdict_of_stop(wx_worker *worker, wx_stopped_reason reason, uint64_t detail) {
    switch (reason) {
    case WX_STOPPED_FINISH:
        return wx_worker_verdict_at_finish(worker);
    case WX_STOPPED_LIMIT:
        return stuck(worker, WX_OVERDUE, RECENTLY);
    case WX_STOPPED_IDLE:
        return stuck(worker, WX_STUCK, 0);
    case WX_STOPPED_REPEATING:
        return stuck(worker, WX_STUCK, detail);
    case WX_STOPPED_CRASH:
    case WX_STOPPED_UNSUPPORTED:
        return wx_verdict(WX_CRASHED,
                          worker->graph->config.accepts_crashes ? worker->walk.state : reason,
                          (uint32_t)detail);
    default:
        return wx_verdict(WX_BROKEN, 0, reason == WX_STOPPED_PROBLEM);
    }
}

static void stopped(wx_observer *observer, wx_stopped_reason reason, uint64_t detail) {
    wx_worker *worker = worker_of(observer);
    if (!worker->walk.course.verdict)
        worker->walk.course.verdict = verdict_of_stop(worker, reason, detail);
}

static void leave_mark(wx_worker *worker, uint64_t key) {
    wx_budget *budget = &worker->graph->for_marks;
    wx_task *task = worker->task;
    const wx_clock *now = &worker->probe->state.run.clock;
    worker->walk.next_mark = now->instructions + MARK_SPACING;
    if (WX_RESERVE(task->marks, 1, budget) && WX_RESERVE(worker->mark_cycles, 1, budget) &&
        wx_table_set(&worker->marks, key, (uint32_t)task->marks.count, budget)) {
        task->marks.items[task->marks.count++] = (wx_mark){key, worker->walk.state};
        worker->mark_cycles.items[worker->mark_cycles.count++] = now->cycles;
    }
}

/* A run that comes late to a way that ends well goes on alone, since it may be overdue. */
static uint64_t inherit(wx_worker *worker, wx_fate fate) {
    const wx_run_state *run = &worker->probe->state.run;
    if (!(fate & WX_PASSES))
        return worker->graph->states.items[fate].verdict;
    uint64_t left = (fate - WX_PASSES) * worker->graph->time_unit;
    if (left >= run->cycle_limit - run->clock.cycles)
        return WX_UNSETTLED;
    worker->walk.cycles_left = left;
    return WX_PASSED;
}

static void mark_as_passing(wx_worker *worker) {
    uint64_t end = worker->probe->state.run.clock.cycles + worker->walk.cycles_left;
    uint64_t unit = worker->graph->time_unit;
    for (size_t i = 0; i < worker->mark_cycles.count; i++)
        worker->task->marks.items[worker->walk.first_mark + i].fate =
            WX_PASSES + (uint32_t)((end - worker->mark_cycles.items[i] + unit - 1) / unit);
}

/* A run that comes to one of the marks so far at another time would read another time. */
static void drop_marks_before_uptime(wx_worker *worker) {
    if (!worker->sim->has_read_uptime)
        return;
    worker->sim->has_read_uptime = false;
    worker->task->marks.count = worker->walk.first_mark;
    worker->mark_cycles.count = 0;
}

/* The verdict of a run that has been in this very state, if there is one. */
static uint64_t rejoin(wx_worker *worker, uint64_t fingerprint, bool may_mark) {
    const wx_graph *graph = worker->graph;
    const wx_task *task = worker->task;
    const wx_walk *walk = &worker->walk;
    wx_probe *probe = worker->probe;
    uint64_t key = wx_mix(wx_mix(walk->key, fingerprint), wx_fingerprint_waits(probe));
    if (graph->config.reads_boot_cause)
        key = wx_mix(key, probe->state.run.boot_cause);
    drop_marks_before_uptime(worker);
    wx_fate fate = wx_table_get(&graph->fate_of, key);
    uint32_t place = wx_table_get(&worker->marks, key);
    if (fate == WX_NONE && place < task->marks.count && task->marks.items[place].key == key) {
        if (place >= walk->first_mark)
            return stuck(worker, WX_STUCK,
                         probe->state.run.clock.cycles -
                             worker->mark_cycles.items[place - walk->first_mark]);
        fate = task->marks.items[place].fate;
    }
    if (fate != WX_NONE)
        return inherit(worker, fate);
    if (may_mark)
        leave_mark(worker, key);
    return WX_UNSETTLED;
}

static void stop_at_next_point(const wx_worker *worker, wx_run *request) {
    const wx_sim *sim = worker->sim;
    const wx_walk *walk = &worker->walk;
    uint64_t next = sim->books.cycles + 1;
    /* In sleep, RAM and registers stay as they are until the next event. */
    if (sim->identity.asleep && !sim->identity.bus_master && !walk->is_due &&
        walk->grain == WX_AT_INSTRUCTIONS && !(sim->identity.interrupts | sim->identity.raised) &&
        sim->books.attention_cycle > next)
        next = sim->books.attention_cycle;
    request->until.cycles = wx_least(request->until.cycles, next);
    request->stepping |= walk->is_due;
}

/* A write that a peripheral is busy with outlasts a failure from the cycle in which it is due. That
 * is before its event, and so before any handler that hears of it. */
static void stop_where_write_is_due(wx_worker *worker, wx_run *request) {
    int64_t left_ps = wx_lasting_last_mark_left_ps(worker->sim);
    wx_clock *until = &request->until;
    if (left_ps == WX_NO_LAST_MARK)
        return;
    if (left_ps <= 0)
        worker->walk.is_due = true;
    else if (left_ps < WX_PS_IN_NS)
        until->cycles = wx_least(until->cycles, worker->sim->books.cycles + 1);
    else /* by time, since the clock may change its rate */
        until->nanoseconds =
            wx_least(until->nanoseconds, wx_now_ns(worker->sim) + (uint64_t)left_ps / WX_PS_IN_NS);
}

static bool before_run(wx_observer *observer, wx_run *request) {
    wx_worker *worker = worker_of(observer);
    wx_walk *walk = &worker->walk;
    const wx_run_state *run = &worker->probe->state.run;
    if (walk->course.verdict ||
        atomic_load_explicit(&worker->graph->is_cancelled, memory_order_relaxed))
        return false;
    uint64_t key = wx_worker_key(worker);
    bool has_changed = key != walk->key || run->boots != walk->boots;
    walk->key = key;
    walk->boots = run->boots;
    walk->is_due |= has_changed || walk->grain != WX_AT_CHANGES;
    if (walk->is_collecting)
        stop_where_write_is_due(worker, request);
    /* A schedule cannot name the moment after an event: its failure would come before that. */
    bool can_be_named =
        !walk->is_after_event || run->announced || run->instants != walk->instants_at_event;
    if (walk->is_collecting && walk->is_due && can_be_named) {
        wx_try_failure(worker, 0);
        walk->is_due = false;
    }
    wx_target *target = worker->probe->target;
    bool may_mark = run->clock.instructions >= walk->next_mark;
    if (has_changed && !worker->graph->config.reads_cycles &&
        (walk->course.verdict = rejoin(worker, target->fingerprint(target), may_mark)))
        return false;
    if (walk->is_collecting && (walk->is_due || walk->grain != WX_AT_CHANGES))
        stop_at_next_point(worker, request);
    return true;
}

static void after_run(wx_observer *observer, const wx_stop *stop) {
    wx_worker *worker = worker_of(observer);
    wx_walk *walk = &worker->walk;
    const wx_sim *sim = worker->sim;
    walk->is_after_event = stop->reason == WX_STOP_ACCESS && stop->detail;
    walk->instants_at_event = worker->probe->state.run.instants;
    if (!sim->debug.lasting_changed || !walk->is_collecting)
        return;
    walk->is_due = true;
    if (walk->is_after_event) /* its write has opened a window already, when it was due */
        return;
    uint32_t address = wx_lasting_changed_word(sim, 0);
    for (uint32_t words = 1; address != WX_SIM_ABSENT; words++) {
        walk->write = (wx_edge){sim->lasting->writer_pc, address};
        address = wx_lasting_changed_word(sim, words);
        if (address != WX_SIM_ABSENT && walk->is_collecting && !walk->course.verdict)
            wx_try_failure(worker, words);
    }
}

/* Each cycle is a point, from when the supply comes to be held. Until then a failure would change
 * nothing, since there is no harvest. */
static bool before_held_run(wx_observer *observer, wx_run *request) {
    wx_worker *worker = worker_of(observer);
    wx_graph *graph = worker->graph;
    wx_walk *walk = &worker->walk;
    const wx_sim *sim = worker->sim;
    const wx_flow *flow = &sim->books.meter.flow;
    uint64_t now = sim->books.cycles;
    if (walk->course.verdict || atomic_load_explicit(&graph->is_cancelled, memory_order_relaxed))
        return false;
    if (walk->is_in_fade || !flow->is_held)
        return true;
    if (!walk->is_held) {
        /* That was within the last instruction. The cycle before stands for all earlier ones. */
        uint64_t ago = (wx_now_ns(sim) - flow->held_ns) * 1000 / sim->cycle_ps + 1;
        walk->is_held = true;
        walk->held_cycle = walk->next_cycle = now - wx_least(ago, now);
        if (!walk->state)
            graph->first_point = walk->held_cycle;
        wx_scratch_forget(&worker->scratch);
    }
    walk->is_collecting &= !worker->scratch.is_wrong;
    /* Others rely on the check of what a collecting run has popped, so that goes on to its end. So
     * does the steady run, which shows how deep the stack gets. */
    if (!walk->is_collecting && !worker->mark_cycles.count && walk->state &&
        now > walk->held_cycle + TIME_TO_REJOIN)
        return true;
    if (now >= walk->next_cycle) {
        wx_try_fades(worker, now + 1 - walk->next_cycle);
        walk->next_cycle = now + 1;
        walk->key = wx_worker_key(worker);
        uint64_t fingerprint = wx_scratch_fingerprint(&worker->scratch);
        if (!graph->config.reads_cycles &&
            (walk->course.verdict = rejoin(worker, fingerprint, walk->is_collecting)))
            return false;
    }
    request->until.cycles = wx_least(request->until.cycles, now + 1);
    return true;
}

static void begin_run(wx_worker *worker, uint32_t state) {
    const wx_graph *graph = worker->graph;
    const wx_task *task = worker->task;
    wx_probe_state *probe = &worker->probe->state;
    if (state) /* else the node is as flashed, perhaps with sections in RAM */
        wx_image_enter(&worker->image, graph, state);
    worker->mark_cycles.count = 0;
    worker->walk = (wx_walk){.state = state,
                             .first_boot = probe->run.boots + 1,
                             .course.hashed_instants = WX_NEVER,
                             .first_mark = task->marks.count,
                             .first_found = task->found.count,
                             .first_window = task->windows.count,
                             .is_collecting =
                                 !graph->is_full &&
                                 !(graph->is_last && (graph->has_next_depth || task->found.count)),
                             .write.address = WX_SIM_ABSENT};
    wx_scratch_begin_run(&worker->scratch, &graph->config, !state);
    probe->run.running = true;
    probe->run.cycle_limit =
        probe->run.clock.cycles + (state ? graph->config.cycles : graph->config.steady_cycles);
    probe->hang.policy = (wx_hang_policy)graph->config.hangs;
}

static void run_state(wx_worker *worker, uint32_t state) {
    wx_graph *graph = worker->graph;
    wx_task *task = worker->task;
    wx_walk *walk = &worker->walk;
    size_t first_delta = task->deltas.count;
    begin_run(worker, state);
    while (wx_probe_poll(worker->probe))
        continue;
    uint64_t verdict = walk->course.verdict;
    wx_close_window(worker, (wx_edge){wx_pc(worker->sim), WX_SIM_ABSENT});
    wx_note_fired(worker->probe, worker->fired);
    if (task->deltas.count > first_delta)
        wx_image_apply(&worker->image, task->deltas.items + first_delta,
                       task->deltas.count - first_delta);
    drop_marks_before_uptime(worker);
    if (verdict == WX_PASSED) {
        mark_as_passing(worker);
    } else {
        task->found.count = walk->first_found;
        task->windows.count = walk->first_window;
        task->deltas.count = first_delta;
    }
    /* A run that joined one which was too long might still be short enough. */
    if (!verdict || wx_kind_of(verdict) == WX_OVERDUE)
        task->marks.count = walk->first_mark;
    graph->states.items[state].verdict = verdict;
    if (worker->scratch.needs_stack)
        graph->needs_stack = true;
    if (worker->scratch.needs_heap)
        graph->needs_heap = true;
    if (!state)
        graph->never_stack = worker->scratch.never_stack;
    if (worker->scratch.is_wrong)
        graph->forgot_too_much = true;
    graph->instructions += worker->probe->state.run.clock.instructions;
}

void wx_worker_do(wx_worker *worker, wx_task *task) {
    wx_graph *graph = worker->graph;
    worker->task = task;
    for (uint32_t state = task->first; state < task->end && !graph->is_cancelled; state++) {
        uint64_t *verdict = &graph->states.items[state].verdict;
        if (wx_kind_of(*verdict) == WX_UNJUDGED)
            *verdict = *verdict == (graph->outputs << WX_VERDICT_KIND_BITS | WX_UNJUDGED)
                           ? WX_PASSED
                           : WX_WRONG_RESULT;
        else if (!*verdict)
            run_state(worker, state);
        graph->settled += *verdict != WX_UNSETTLED;
    }
    wx_table_release(&worker->found, &graph->for_tasks);
    wx_table_release(&worker->marks, &graph->for_marks);
    wx_table_release(&worker->noted, NULL);
    WX_RELEASE(worker->mark_cycles, &graph->for_marks);
}

wx_worker *wx_worker_new(wx_graph *graph, wx_node *node, uint32_t handler_count) {
    wx_worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    wx_probe *probe = worker->probe = wx_node_probe(node);
    worker->graph = graph;
    worker->sim = wx_sim_of(probe->target);
    worker->real_target = *probe->target;
    worker->listens_for_failures = wx_listens_for_failures(probe);
    worker->fired = calloc(handler_count + 1, sizeof *worker->fired);
    if (!worker->fired || !wx_sim_follow_lasting(worker->sim) ||
        !wx_sim_follow_unwritten(worker->sim) || !wx_image_init(&worker->image, probe) ||
        (graph->config.fades && !(wx_scratch_init(&worker->scratch, probe, &graph->config) &&
                                  wx_checkpoint_init(&worker->before_fade, worker->sim, 0)))) {
        wx_worker_free(worker);
        return NULL;
    }
    worker->observer = (wx_observer){
        .before_run = before_run, .after_run = after_run, .report = report, .stopped = stopped};
    if (graph->config.fades)
        worker->observer = (wx_observer){.before_run = before_held_run,
                                         .failing = wx_end_fade,
                                         .report = report,
                                         .stopped = stopped};
    wx_probe_take_over(probe, &worker->observer);
    return worker;
}

void wx_worker_free(wx_worker *worker) {
    wx_image_deinit(&worker->image);
    wx_scratch_deinit(&worker->scratch);
    wx_checkpoint_deinit(&worker->before_fade);
    WX_RELEASE(worker->before_trial.bytes, NULL);
    free(worker->fired);
    free(worker);
}
