#include "probe_fw/core/number.h"
#include "wringerx/native/search/worker.h"
#include "wringerx/native/sim/lasting.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/power.h"

/* Even before an instruction's handlers, and odd after them. */
static uint64_t position_of(const wx_run_state *run) {
    return 2 * run->clock.instructions + run->announced;
}

void wx_close_window(wx_worker *worker, wx_edge before) {
    wx_walk *walk = &worker->walk;
    const wx_run_state *run = &worker->probe->state.run;
    if (!walk->is_in_window)
        return;
    wx_window *window = &worker->task->windows.items[worker->task->windows.count - 1];
    uint64_t boundaries = (position_of(run) + 1) / 2 - (walk->window_position + 1) / 2;
    /* A torn store, a transfer by DMA or a sleep has a point, though no instruction ends in it. */
    bool has_point = window->point.words_kept || run->clock.cycles > walk->window_cycle;
    if (!worker->graph->config.fades) /* those are counted one by one */
        window->points = (uint32_t)wx_least(
            boundaries ? boundaries : has_point && !window->point.announced, UINT32_MAX);
    window->before = before;
    walk->is_in_window = false;
}

static uint32_t add_state(wx_worker *worker, uint64_t key, uint64_t verdict) {
    wx_graph *graph = worker->graph;
    wx_task *task = worker->task;
    uint32_t place = (uint32_t)task->found.count;
    if (!WX_RESERVE(task->found, 1, &graph->for_tasks) ||
        !wx_table_set(&worker->found, key, place, &graph->for_tasks) ||
        !wx_image_capture(&worker->image, &graph->config, &task->deltas, &graph->for_tasks))
        return WX_NONE;
    uint32_t base = place == worker->walk.first_found ? worker->walk.state : WX_NONE;
    task->found.items[task->found.count++] =
        (wx_found_state){key, verdict, base, (uint32_t)task->deltas.count, WX_NONE};
    return place;
}

/* Its place in the task, if this run is the first to lead to it. */
static uint32_t own_state(wx_worker *worker, uint64_t key, uint64_t verdict) {
    wx_graph *graph = worker->graph;
    const wx_task *task = worker->task;
    if (wx_table_get(&graph->state_of, key) != WX_NONE)
        return WX_NONE;
    uint32_t place = wx_table_get(&worker->found, key);
    if (place < task->found.count && task->found.items[place].key == key) /* else it was dropped */
        return place >= worker->walk.first_found ? place : WX_NONE;
    place = WX_RESERVE(worker->task->windows, 1, &graph->for_tasks)
                ? add_state(worker, key, verdict)
                : WX_NONE;
    if (place == WX_NONE)
        graph->is_full = true;
    worker->walk.is_collecting = !graph->is_last && !graph->is_full;
    return place;
}

void wx_enter_window(wx_worker *worker, uint64_t key, uint64_t verdict, wx_point point,
                     wx_edge after) {
    wx_walk *walk = &worker->walk;
    const wx_run_state *run = &worker->probe->state.run;
    if (key == walk->window_key)
        return;
    bool follows = walk->is_in_window;
    wx_close_window(worker, after);
    walk->window_key = key;
    walk->window_position = position_of(run);
    walk->window_cycle = run->clock.cycles;
    wx_window window = {point, after,  after, walk->state, own_state(worker, key, verdict),
                        0,     follows};
    walk->is_in_window = window.state != WX_NONE &&
                         WX_APPEND(worker->task->windows, window, &worker->graph->for_tasks);
}

/* These two stand in for the target's own while handlers are tried, to see what those depend on. */

static wx_worker *worker_of(wx_target *target) {
    return wx_sim_of(target)->lasting->trial.owner;
}

static void depend_on(wx_worker *worker, wx_grain grain) {
    const wx_probe *probe = worker->probe;
    bool is_handler = probe->state.heap.roots[WX_ROOT_CURSOR] != WX_NIL &&
                      !(probe->machine.rule->flags & WX_RULE_AIMS);
    if (is_handler && grain > worker->walk.grain)
        worker->walk.grain = grain;
}

static bool spy_on_read(wx_target *target, uint32_t address, uint8_t *bytes, uint32_t size) {
    wx_worker *worker = worker_of(target);
    const wx_memory *memory = &worker->sim->memory;
    if (!wx_is_lasting(worker->sim, address, size)) {
        bool is_register = memory->marks[wx_offset(memory, address)] & WX_MARK_PERIPHERAL;
        depend_on(worker, is_register ? WX_AT_CYCLES : WX_AT_INSTRUCTIONS);
    }
    return worker->real_target.read(target, address, bytes, size);
}

static uint32_t spy_on_register(wx_target *target, uint32_t number) {
    depend_on(worker_of(target), WX_AT_INSTRUCTIONS);
    return worker_of(target)->real_target.get_register(target, number);
}

void wx_judge_handlers(wx_worker *worker) {
    wx_probe *probe = worker->probe;
    wx_run_state *run = &probe->state.run;
    wx_course *course = &worker->walk.course;
    while (run->request == WX_REQUEST_FINISH && run->phase != WX_PHASE_FINISHED && !run->broken)
        wx_probe_finish(probe);
    wx_note_fired(probe, worker->fired);
    if (!course->verdict && (run->broken || run->halt_requested))
        course->verdict = wx_verdict(WX_BROKEN, 0, run->broken);
    if (!course->verdict && run->phase == WX_PHASE_FINISHED)
        course->verdict = wx_worker_verdict_at_finish(worker);
}

static void run_handlers(wx_worker *worker) {
    wx_target *target = worker->probe->target;
    target->read = spy_on_read;
    target->get_register = spy_on_register;
    wx_probe_warn_of_failure(worker->probe);
    wx_judge_handlers(worker);
    target->read = worker->real_target.read;
    target->get_register = worker->real_target.get_register;
}

/* A peripheral's write can be the window's edge. True if it is, and the failure cuts it short. */
static bool let_peripherals_mark(wx_sim *sim, wx_edge *after) {
    const wx_trial *trial = &sim->lasting->trial;
    uint32_t before = trial->undo_count;
    bool is_busy = wx_lasting_last_mark_left_ps(sim) > 0;
    wx_power_warn(sim);
    if (after->address != WX_SIM_ABSENT || trial->undo_count == before)
        return false;
    *after =
        (wx_edge){sim->lasting->writer_pc, wx_address_of(&sim->memory, trial->undo[before].offset)};
    return is_busy;
}

static void try_with_effects(wx_worker *worker, wx_point point, wx_edge after) {
    wx_walk *walk = &worker->walk;
    wx_sim *sim = worker->sim;
    wx_course course = walk->course;
    if (worker->listens_for_failures && !wx_probe_save(worker->probe, &worker->before_trial)) {
        worker->graph->is_full = true;
        return;
    }
    wx_trial_begin(sim, worker);
    if (point.words_kept)
        wx_lasting_tear(&sim->target, point.words_kept);
    if (worker->listens_for_failures)
        run_handlers(worker);
    point.cuts_write = let_peripherals_mark(sim, &after);
    uint64_t verdict = walk->course.verdict, key = wx_worker_key(worker);
    wx_enter_window(worker, key + verdict, verdict, point, after);
    if (!wx_trial_end(sim))
        worker->graph->is_full = worker->graph->is_cancelled = true;
    if (worker->listens_for_failures)
        wx_probe_restore(worker->probe, &worker->before_trial);
    walk->course = course;
}

void wx_try_failure(wx_worker *worker, uint32_t words_kept) {
    wx_walk *walk = &worker->walk;
    const wx_run_state *run = &worker->probe->state.run;
    wx_point point = {.cycle = run->clock.cycles - run->boot_clock.cycles,
                      .boot = run->boots - walk->first_boot,
                      .instants = (uint32_t)(run->instants - run->earlier_instants),
                      .words_kept = (uint8_t)words_kept,
                      .announced = run->announced};
    wx_edge after = walk->write;
    if (after.address == WX_SIM_ABSENT)
        after.pc = wx_pc(worker->sim);
    walk->write.address = WX_SIM_ABSENT;
    walk->grain = worker->graph->config.reads_cycles ? WX_AT_CYCLES : WX_AT_CHANGES;
    if (words_kept || worker->listens_for_failures ||
        wx_lasting_last_mark_left_ps(worker->sim) != WX_NO_LAST_MARK)
        try_with_effects(worker, point, after);
    else
        wx_enter_window(worker, wx_worker_key(worker), WX_UNSETTLED, point, after);
}
