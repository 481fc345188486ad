/* Firmware that takes its checkpoint again after a boot seems to progress, if a sequence number or
 * a counter of boots changes each time. Memory cannot tell, so the code does: a checkpoint is a
 * retake if it comes before the code of the stretch, which is run only on the way to a later one.
 */
#include "probe_fw/core/number.h"
#include "wringerx/native/budget/walker.h"

enum {
    MOST_RETAKES = 3,
    CLOSING_A_LOOP = 16, /* instructions after a checkpoint, which a boot need not run */
};

typedef struct {
    uint64_t when_steady, after_failure;
} visits;

typedef struct {
    wx_hash_table index_by_pc;
    WX_VECTOR(visits) code; /* of the steady stretch */
    uint64_t next_instruction, length;
    bool has_failed;
} comparison;

static void count_step(wx_walker *walker, wx_run *request) {
    comparison *seen = walker->task;
    uint64_t now = walker->sim->books.instructions, key = wx_mix(1, wx_pc(walker->sim));
    request->until.instructions = wx_least(request->until.instructions, now + 1);
    if (now < seen->next_instruction)
        return;
    seen->next_instruction = now + 1;
    uint32_t index = wx_table_get(&seen->index_by_pc, key);
    if (seen->has_failed) {
        if (index != WX_NONE)
            seen->code.items[index].after_failure++;
        return;
    }
    seen->length++;
    visits first = {.when_steady = 1};
    if (index != WX_NONE)
        seen->code.items[index].when_steady++;
    else if (!wx_table_set(&seen->index_by_pc, key, (uint32_t)seen->code.count, NULL) ||
             !WX_APPEND(seen->code, first, NULL))
        wx_walker_end(walker, WX_TRIP_OUT_OF_MEMORY);
}

static void stop_at_checkpoint(wx_walker *walker, wx_budget_mark mark) {
    if (mark == WX_AT_CHECKPOINT)
        wx_walker_end(walker, WX_TRIP_ARRIVED);
}

static wx_trip_end step_to_checkpoint(wx_walker *walker, comparison *seen) {
    uint64_t limit = walker->sim->books.cycles + walker->chart->config.allowance;
    walker->task = seen;
    walker->at_mark = stop_at_checkpoint;
    walker->before_run = count_step;
    return wx_walker_run(walker, limit);
}

/* With other data a loop may turn less often, so half of its turns are enough. */
static uint64_t instructions_skipped(const comparison *seen) {
    uint64_t skipped = 0;
    for (size_t i = 0; i < seen->code.count; i++) {
        visits one = seen->code.items[i];
        if (2 * one.after_failure < one.when_steady)
            skipped += one.when_steady - one.after_failure;
    }
    return skipped;
}

/* A try that goes wrong shows nothing here. The survey's own will meet the same. */
static bool compare(wx_walker *walker, const wx_saved_walk *start, comparison *seen,
                    wx_retakes *found) {
    uint64_t skipped[MOST_RETAKES + 1];
    uint32_t legs = 0;
    if (step_to_checkpoint(walker, seen) == WX_TRIP_OUT_OF_MEMORY)
        return false;
    wx_walker_restore(walker, start);
    walker->probe->state.run.request = WX_REQUEST_POWER_FAIL;
    seen->has_failed = true;
    seen->next_instruction = 0;
    while (legs <= MOST_RETAKES && (!legs || skipped[legs - 1] > CLOSING_A_LOOP)) {
        wx_trip_end end = step_to_checkpoint(walker, seen);
        if (end == WX_TRIP_OUT_OF_MEMORY)
            return false;
        if (end != WX_TRIP_ARRIVED && end != WX_TRIP_FINISHED)
            break;
        if (end == WX_TRIP_FINISHED)
            wx_walker_pass_end(walker);
        if (end == WX_TRIP_ARRIVED || walker->chart->ends_at_checkpoint)
            skipped[legs++] = instructions_skipped(seen);
    }
    *found = (wx_retakes){.compared = seen->length};
    while (legs && skipped[found->count] > skipped[legs - 1] + CLOSING_A_LOOP)
        found->count++;
    found->put_off = found->count ? skipped[0] - skipped[found->count] : 0;
    /* In doubt, an end that counts changes to lasting memory is trusted to count progress. */
    if (walker->chart->ends_at_change && 2 * found->put_off < found->compared)
        *found = (wx_retakes){.compared = seen->length};
    return true;
}

bool wx_walker_find_retakes(wx_walker *walker, const wx_saved_walk *start, wx_retakes *found) {
    comparison seen = {0};
    bool has_room = compare(walker, start, &seen, found);
    wx_walker_restore(walker, start);
    wx_table_release(&seen.index_by_pc, NULL);
    WX_RELEASE(seen.code, NULL);
    return has_room;
}
