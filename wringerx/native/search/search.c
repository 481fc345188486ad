/* Deals states out to workers, and merges what they find in the order of the states. So the states,
 * their order and their verdicts do not depend on the number of workers. */
#include "wringerx/native/search/search.h"

#include <stdlib.h>
#include <string.h>

#include "wringerx/native/search/causes.h"
#include "wringerx/native/search/worker.h"

/* A task cannot rejoin the runs of others in its round, so rounds start small. */
enum { TASKS_PER_WORKER = 4, LONGEST_TASK = 128 };

struct wx_search {
    wx_graph graph;
    WX_VECTOR(wx_worker *) workers;
    WX_VECTOR(wx_task) tasks;
    atomic_uint next_task;
    uint32_t handler_count;
    uint32_t depth, depth_start, depth_end, dealt;
    wx_causes causes;
    wx_notes notes;
};

wx_search *wx_search_new(const wx_search_config *config) {
    wx_search *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    wx_graph *graph = &search->graph;
    size_t memory = (size_t)wx_least(config->memory, SIZE_MAX / 2);
    graph->config = *config;
    graph->time_unit = config->cycles / (WX_PASSES / 2) + 1;
    graph->for_states.limit = memory / 2;
    graph->for_tasks.limit = graph->for_marks.limit = memory / 4;
    search->depth_end = 1;
    if (!WX_APPEND(graph->states, (wx_state){.window = WX_NONE}, &graph->for_states)) {
        free(search);
        return NULL;
    }
    return search;
}

static void release_task(wx_graph *graph, wx_task *task) {
    WX_RELEASE(task->found, &graph->for_tasks);
    WX_RELEASE(task->deltas, &graph->for_tasks);
    WX_RELEASE(task->windows, &graph->for_tasks);
    WX_RELEASE(task->marks, &graph->for_marks);
    WX_RELEASE(task->notes, NULL);
}

void wx_search_free(wx_search *search) {
    wx_graph *graph = &search->graph;
    for (size_t i = 0; i < search->workers.count; i++)
        wx_worker_free(search->workers.items[i]);
    for (size_t i = 0; i < search->tasks.count; i++)
        release_task(graph, &search->tasks.items[i]);
    WX_RELEASE(search->workers, NULL);
    WX_RELEASE(search->tasks, NULL);
    WX_RELEASE(search->notes, NULL);
    WX_RELEASE(graph->states, NULL);
    WX_RELEASE(graph->deltas, NULL);
    WX_RELEASE(graph->windows, NULL);
    wx_table_release(&graph->state_of, NULL);
    wx_table_release(&graph->fate_of, NULL);
    wx_table_release(&graph->accepted, NULL);
    wx_table_release(&graph->noted, NULL);
    wx_causes_deinit(&search->causes);
    free(search);
}

bool wx_search_add_worker(wx_search *search, wx_node *node) {
    search->handler_count = 0;
    WX_EACH_SUBSCRIPTION(subscription, wx_node_probe(node)) {
        search->handler_count++;
    }
    if (!WX_RESERVE(search->workers, 1, NULL) ||
        !WX_RESERVE(search->tasks, (search->workers.count + 1) * TASKS_PER_WORKER, NULL))
        return false;
    wx_worker *worker = wx_worker_new(&search->graph, node, search->handler_count);
    if (worker)
        search->workers.items[search->workers.count++] = worker;
    return worker;
}

bool wx_search_accept(wx_search *search, uint32_t kind, uint32_t name_or_offset) {
    return wx_table_set(&search->graph.accepted,
                        wx_violation_key(kind, name_or_offset, name_or_offset), 0, NULL);
}

uint32_t wx_search_plan_round(wx_search *search, bool is_last) {
    wx_graph *graph = &search->graph;
    uint32_t workers = (uint32_t)search->workers.count;
    uint32_t most_tasks = workers > 1 ? workers * TASKS_PER_WORKER : 1;
    uint32_t size = (uint32_t)wx_least(wx_least(search->dealt / 2 + 1, most_tasks * LONGEST_TASK),
                                       search->depth_end - search->dealt);
    uint32_t tasks = (uint32_t)wx_least(size, most_tasks), first = search->dealt;
    graph->is_last = is_last;
    graph->has_next_depth = graph->states.count > search->depth_end;
    search->next_task = 0;
    search->tasks.count = tasks;
    for (uint32_t i = 0; i < tasks; i++)
        search->tasks.items[i] =
            (wx_task){.first = first + size * i / tasks, .end = first + size * (i + 1) / tasks};
    search->dealt += size;
    return (uint32_t)wx_least(tasks, workers);
}

void wx_search_work(wx_search *search, uint32_t worker) {
    for (uint32_t task; (task = search->next_task++) < search->tasks.count;)
        wx_worker_do(search->workers.items[worker], &search->tasks.items[task]);
}

static bool merge_states(wx_graph *graph, wx_task *task) {
    uint32_t previous = 0, start = 0;
    for (size_t i = 0; i < task->found.count; start = task->found.items[i++].delta_end) {
        wx_found_state *found = &task->found.items[i];
        uint32_t base = found->base == WX_NONE ? previous : found->base,
                 size = found->delta_end - start;
        previous = wx_table_get(&graph->state_of, found->key);
        if (previous != WX_NONE)
            continue;
        previous = (uint32_t)graph->states.count;
        if (previous == WX_PASSES || !WX_RESERVE(graph->states, 1, &graph->for_states) ||
            !WX_RESERVE(graph->deltas, size + 1, &graph->for_states) ||
            !wx_table_set(&graph->state_of, found->key, previous, &graph->for_states))
            return false;
        memcpy(graph->deltas.items + graph->deltas.count, task->deltas.items + start, size);
        graph->deltas.count += size;
        graph->states.items[graph->states.count++] =
            (wx_state){found->verdict, base, WX_NONE, (uint32_t)graph->deltas.count};
        found->state = previous;
    }
    return true;
}

/* There must be room for them all. */
static void merge_windows(wx_graph *graph, const wx_task *task) {
    bool follows = false;
    for (size_t i = 0; i < task->windows.count; i++) {
        wx_window window = task->windows.items[i];
        window.state = task->found.items[window.state].state;
        window.follows &= follows;
        follows = window.state != WX_NONE;
        if (window.state == WX_NONE)
            continue;
        wx_state *state = &graph->states.items[window.state];
        if (state->window == WX_NONE)
            state->window = (uint32_t)graph->windows.count;
        graph->windows.items[graph->windows.count++] = window;
    }
}

static void merge(wx_search *search, wx_task *task) {
    wx_graph *graph = &search->graph;
    if (!WX_RESERVE(graph->windows, task->windows.count, &graph->for_states) ||
        !merge_states(graph, task))
        graph->is_full = true;
    merge_windows(graph, task);
    for (size_t i = 0; i < task->marks.count; i++)
        wx_table_set(&graph->fate_of, task->marks.items[i].key, task->marks.items[i].fate,
                     &graph->for_marks);
    for (size_t i = 0; i < task->notes.count; i++) {
        wx_note note = task->notes.items[i];
        if (wx_table_get(&graph->noted, wx_note_key(note)) == WX_NONE &&
            WX_APPEND(search->notes, note, NULL))
            wx_table_set(&graph->noted, wx_note_key(note), 0, NULL);
    }
}

void wx_search_end_round(wx_search *search) {
    for (size_t i = 0; i < search->tasks.count; i++) {
        merge(search, &search->tasks.items[i]);
        release_task(&search->graph, &search->tasks.items[i]);
    }
    search->tasks.count = 0;
    if (!wx_causes_gather(&search->causes, &search->graph, search->dealt, search->depth))
        search->graph.is_full = search->graph.is_cancelled = true;
}

bool wx_search_go_deeper(wx_search *search) {
    if (search->graph.states.count == search->depth_end)
        return false;
    search->depth++;
    search->depth_start = search->depth_end;
    search->depth_end = (uint32_t)search->graph.states.count;
    return true;
}

void wx_search_cancel(wx_search *search) {
    search->graph.is_cancelled = true;
}

wx_search_progress wx_search_progress_of(const wx_search *search) {
    const wx_graph *graph = &search->graph;
    return (wx_search_progress){
        .instructions = graph->instructions,
        .memory = graph->for_states.used + graph->for_tasks.used + graph->for_marks.used,
        .states = (uint32_t)graph->states.count,
        .settled = graph->settled,
        .depth = search->depth,
        .depth_start = search->depth_start,
        .depth_end = search->depth_end,
        .cause_count = (uint32_t)search->causes.all.count,
        .note_count = (uint32_t)search->notes.count,
        .is_full = graph->is_full,
        .is_cancelled = graph->is_cancelled,
        .first_point = graph->first_point,
        .forgot_too_much = graph->forgot_too_much,
        .needs_stack = graph->needs_stack,
        .needs_heap = graph->needs_heap,
        .never_stack = graph->never_stack,
        .is_steady =
            search->depth || (!search->tasks.count && graph->states.items[0].verdict == WX_PASSED),
    };
}

wx_cause wx_search_cause(const wx_search *search, uint32_t index) {
    return search->causes.all.items[index];
}

wx_note wx_search_note(const wx_search *search, uint32_t index) {
    return search->notes.items[index];
}

void wx_search_needed(const wx_search *search, wx_sim_range range, bool *flags) {
    for (size_t w = 0; w < search->workers.count; w++)
        for (uint32_t i = 0; i < range.size; i++)
            flags[i] |= wx_scratch_is_needed(&search->workers.items[w]->scratch, range.start + i);
}

wx_window wx_search_window_to(const wx_search *search, uint32_t state) {
    return search->graph.windows.items[search->graph.states.items[state].window];
}

static const wx_probe *first_probe(const wx_search *search) {
    return search->workers.items[0]->probe;
}

void wx_search_visit(wx_search *search, uint32_t state) {
    wx_image_enter(&search->workers.items[0]->image, &search->graph, state);
}

uint64_t wx_search_random(const wx_search *search) {
    return first_probe(search)->state.random;
}

uint64_t wx_search_global_hash(const wx_search *search, uint32_t global) {
    const wx_probe *probe = first_probe(search);
    const wx_object *globals = wx_at(probe, probe->state.heap.roots[WX_ROOT_GLOBALS]);
    return global < wx_length(globals) ? wx_hash_value(probe, globals->slot[global], true) : 0;
}

uint32_t wx_search_handler_count(const wx_search *search) {
    return search->handler_count;
}

void wx_search_handlers(const wx_search *search, wx_handler *handlers) {
    uint32_t index = 0;
    WX_EACH_SUBSCRIPTION(subscription, first_probe(search)) {
        handlers[index] =
            (wx_handler){wx_hash_value(first_probe(search), subscription[WX_SLOT_HANDLER], true),
                         wx_entry_number(subscription[WX_SLOT_RULE]), false};
        for (size_t i = 0; i < search->workers.count; i++)
            handlers[index].has_fired |= search->workers.items[i]->fired[index];
        index++;
    }
}
