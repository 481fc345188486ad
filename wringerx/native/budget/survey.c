/* After a failure, a burst has made progress once lasting memory is as the steady run has it at a
 * later point, and stays so up to a checkpoint. A burst that pays for that from every point moves
 * on each time, wherever the last one ended. Where memory is never as in the steady run, only the
 * checkpoint counts, unless it is a retake. */
#include <stdlib.h>

#include "probe_fw/core/number.h"
#include "wringerx/native/budget/walker.h"

enum {
    MOST_STATES = 1 << 22,
    FEWEST_TRIED = 16,     /* of a stretch's points, if it has so many */
    WORK_FOR_A_TRY = 2000, /* what a snapshot and a boot cost the host, in instructions */
};

static void count_mark(wx_walker *walker, wx_budget_mark mark) {
    wx_course_of_walk *course = &walker->course;
    if (mark == WX_AT_CHECKPOINT) {
        course->is_due = true;
        walker->trip.checkpoint_pc = walker->probe->state.run.pc;
    } else if (mark == WX_AT_CHECKPOINT_START && !walker->chart->has_result) {
        walker->chart->totals.checkpoint_starts++;
    }
}

static void stop_at_point(wx_walker *walker, wx_run *request) {
    (void)request;
    const wx_course_of_walk *course = &walker->course;
    if (course->is_due || wx_walker_key(walker) != course->key ||
        wx_walker_key_left(walker) != course->key_left)
        wx_walker_end(walker, WX_TRIP_ARRIVED);
}

/* `starts` says whether a stretch starts there. */
static wx_trip_end next_point(wx_walker *walker, bool *starts) {
    wx_course_of_walk *course = &walker->course;
    walker->at_mark = count_mark;
    walker->before_run = stop_at_point;
    wx_trip_end end = wx_walker_run(walker, walker->chart->config.steady_cycles + 1);
    if (end == WX_TRIP_ARRIVED) {
        *starts = course->is_due;
        course->checkpoints += course->is_due && course->points;
        course->points++;
        course->is_due = false;
        course->key = wx_walker_key(walker);
        course->key_left = wx_walker_key_left(walker);
    }
    return end;
}

static bool cuts_write(const wx_course_of_walk *course) {
    return course->key_left != course->key;
}

static uint32_t points_in(const wx_chart *chart, uint32_t stretch) {
    return chart->starts.items[stretch + 1].point - chart->starts.items[stretch].point;
}

/* The first stretch stands for the boot that comes before each. */
static double work_of_trying(const wx_chart *chart, uint32_t most) {
    const wx_milestone *starts = chart->starts.items;
    double work = 0;
    for (uint32_t i = 0; i + 1 < chart->starts.count; i++)
        work += (double)wx_least(points_in(chart, i), most) *
                (double)(starts[i + 1].instructions - starts[i].instructions +
                         starts[1].instructions + WORK_FOR_A_TRY);
    return work;
}

static void plan_tries(wx_chart *chart) {
    for (uint32_t i = 0; i + 1 < chart->starts.count; i++)
        if (points_in(chart, i) > chart->most_points)
            chart->most_points = points_in(chart, i);
    chart->most_tried = FEWEST_TRIED;
    while (chart->most_tried < chart->most_points &&
           work_of_trying(chart, 2 * chart->most_tried) <= (double)chart->config.work)
        chart->most_tried *= 2;
}

static bool add_milestone(wx_walker *walker, uint32_t point) {
    wx_milestone milestone = {point, walker->sim->books.instructions};
    return WX_APPEND(walker->chart->starts, milestone, NULL);
}

wx_trip_end wx_walker_draw(wx_walker *walker) {
    wx_chart *chart = walker->chart;
    wx_course_of_walk *course = &walker->course;
    wx_hash_table *table = &chart->last_point;
    wx_trip_end end;
    bool starts;
    while ((end = next_point(walker, &starts)) == WX_TRIP_ARRIVED) {
        /* A failure in a write does not leave this state, so an earlier point stands for it. */
        bool is_charted = wx_table_get(table, course->key) == WX_NONE ? table->count < MOST_STATES
                                                                      : !cuts_write(course);
        if (course->points == WX_NONE || (starts && !add_milestone(walker, course->points - 1)) ||
            (is_charted && !wx_table_set(table, course->key, course->points - 1, NULL)))
            return WX_TRIP_OUT_OF_MEMORY;
    }
    /* It may finish before its first instruction. */
    if ((!course->points && !add_milestone(walker, 0)) || !add_milestone(walker, course->points) ||
        !(chart->stretches = calloc(chart->starts.count, sizeof *chart->stretches)))
        return WX_TRIP_OUT_OF_MEMORY;
    chart->totals.cost = wx_walker_meter(walker);
    chart->totals.instructions = walker->sim->books.instructions;
    chart->totals.route = wx_walker_route(walker);
    chart->totals.points = course->points;
    chart->totals.checkpoints = course->checkpoints;
    chart->end_pc = wx_pc(walker->sim);
    chart->ends_at_checkpoint = course->is_due;
    chart->ends_at_change = !course->is_due && wx_walker_key(walker) != course->key;
    plan_tries(chart);
    return end;
}

wx_trip_end wx_walker_go_to(wx_walker *walker, uint32_t point) {
    wx_trip_end end = WX_TRIP_ARRIVED;
    bool starts;
    while (end == WX_TRIP_ARRIVED && walker->course.points <= point)
        end = next_point(walker, &starts);
    return end;
}

/* Of the points that are tried, the first from this one on. Commits come last, so half of the
 * tries go to the last points. */
static uint32_t tried_from(const wx_chart *chart, uint32_t stretch, uint32_t point) {
    uint32_t first = chart->starts.items[stretch].point, count = points_in(chart, stretch);
    uint32_t half = chart->most_tried / 2, place = point - first;
    if (count <= chart->most_tried || place >= count - half)
        return point;
    uint32_t stride = (count - 1) / half;
    return first +
           (uint32_t)wx_least(((uint64_t)place + stride - 1) / stride * stride, count - half);
}

typedef struct {
    wx_stretch found;
    wx_expense start;
    uint64_t start_key, key;
    uint32_t goal;    /* the first point that counts as ahead */
    uint32_t reached; /* the point that lasting memory is at now, or WX_NONE */
    uint64_t sample_period;
    uint32_t retakes, retaken; /* how many are expected, and how many there have been */
    bool has_moved_on;
    bool has_met_end; /* its place, where an end such as `nth` counts */
} attempt;

static bool is_ahead(const attempt *try) {
    return try->reached != WX_NONE && try->reached >= try->goal;
}

static void follow_memory(wx_walker *walker) {
    attempt *try = walker->task;
    if (wx_walker_key(walker) == try->key)
        return;
    bool was_ahead = is_ahead(try);
    try->key = wx_walker_key(walker);
    try->reached = wx_table_get(&walker->chart->last_point, try->key);
    if (is_ahead(try) && !was_ahead)
        try->found.need = wx_expense_since(walker, try->start);
}

static void close_attempt(wx_walker *walker) {
    attempt *try = walker->task;
    try->found.whole = wx_expense_since(walker, try->start);
    try->found.to_pc = walker->probe->state.run.pc;
    if (!is_ahead(try))
        try->found.need = try->found.whole;
}

static void attempt_mark(wx_walker *walker, wx_budget_mark mark) {
    attempt *try = walker->task;
    follow_memory(walker);
    if (mark == WX_AT_RESTORE && !try->found.has_restore) {
        try->found.has_restore = true;
        try->found.restore = wx_expense_since(walker, try->start);
    }
    /* One that saves what was saved before is no progress. */
    bool is_new = try->reached == WX_NONE && try->key != try->start_key;
    if (mark != WX_AT_CHECKPOINT)
        return;
    if (!is_ahead(try) && try->retaken < try->retakes) {
        try->retaken++;
    } else if (is_ahead(try) || is_new) {
        try->has_moved_on = true;
        close_attempt(walker);
        wx_walker_end(walker, WX_TRIP_ARRIVED);
    }
}

static void attempt_step(wx_walker *walker, wx_run *request) {
    attempt *try = walker->task;
    wx_trip *trip = &walker->trip;
    follow_memory(walker);
    try->has_met_end |= wx_pc(walker->sim) == walker->chart->end_pc;
    if (!try->sample_period)
        return;
    uint64_t next = try->start.cycles + trip->sample_count * try->sample_period;
    for (; trip->sample_count < WX_TRIP_SAMPLES && next <= walker->sim->books.cycles;
         next += try->sample_period)
        trip->samples[trip->sample_count++] = walker->probe->state.run.pc;
    if (trip->sample_count < WX_TRIP_SAMPLES)
        request->until.cycles = wx_least(request->until.cycles, next);
}

static uint32_t stretch_with(const wx_chart *chart, uint32_t point) {
    uint32_t low = 0, high = (uint32_t)chart->starts.count - 1;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(chart->starts.items[middle].point <= point ? &low : &high) = middle;
    }
    return low;
}

static wx_trip_end try_failure(wx_walker *walker, attempt *try) {
    const wx_chart *chart = walker->chart;
    const wx_course_of_walk *course = &walker->course;
    uint32_t point = course->points - 1, stretch = course->checkpoints;
    uint32_t last = wx_table_get(&chart->last_point, course->key);
    try->found = (wx_stretch){.point = point,
                              .first_point = chart->starts.items[stretch].point,
                              .end_point = chart->starts.items[stretch + 1].point,
                              .number = stretch,
                              .to = stretch + 1,
                              .from_pc = walker->trip.checkpoint_pc,
                              .retakes = try->retakes,
                              .is_measured = true,
                              .is_midway = point != chart->starts.items[stretch].point};
    try->start = wx_walker_meter(walker);
    try->start_key = course->key_left;
    try->key = course->key;
    try->reached = last;
    try->goal = tried_from(chart, stretch, point + 1);
    if (last != WX_NONE && last >= try->goal)
        try->goal = last + 1;
    walker->task = try;
    walker->at_mark = attempt_mark;
    walker->before_run = attempt_step;
    walker->probe->state.run.request = WX_REQUEST_POWER_FAIL;
    wx_trip_end end = wx_walker_run(walker, try->start.cycles + chart->config.allowance);
    if (end == WX_TRIP_FINISHED && try->retakes && !try->has_moved_on && !is_ahead(try)) {
        wx_walker_pass_end(walker); /* a retake has brought it on */
        end = wx_walker_run(walker, try->start.cycles + chart->config.allowance);
    }
    if (end == WX_TRIP_FINISHED) {
        follow_memory(walker);
        close_attempt(walker);
        try->found.is_last = true;
    } else if (is_ahead(try) && stretch_with(chart, try->reached) > stretch) {
        try->found.to = stretch_with(chart, try->reached);
    }
    return end == WX_TRIP_FINISHED ? WX_TRIP_ARRIVED : end;
}

wx_trip_end wx_walker_sample(wx_walker *walker, const wx_stretch *stretch) {
    return try_failure(walker,
                       &(attempt){.sample_period = stretch->whole.cycles / WX_TRIP_SAMPLES + 1,
                                  .retakes = stretch->retakes});
}

typedef struct {
    wx_saved_walk saved;
    wx_retakes retakes;      /* after a failure at the start of the latest stretch that was tried */
    uint64_t compared_shape; /* of the stretch that they were found in */
    bool is_end_a_count;     /* a try has met its place, and gone on */
} survey;

/* If the try goes wrong, the node stays where it did. */
static wx_trip_end try_and_return(wx_walker *walker, survey *self, attempt *try, uint32_t retakes) {
    *try = (attempt){.retakes = retakes};
    wx_trip_end end = try_failure(walker, try);
    self->is_end_a_count |= try->has_met_end && !try->found.is_last;
    if (end == WX_TRIP_ARRIVED)
        wx_walker_restore(walker, &self->saved);
    return end;
}

/* Where the firmware has to reach the end by itself, the runs on bursts show a retake up. */
static bool may_have_retaken(const wx_chart *chart, const survey *self, const attempt *try) {
    bool has_counted = try->found.is_last ? self->is_end_a_count : try->has_met_end;
    return try->found.number && !is_ahead(try) && (chart->ends_at_checkpoint || has_counted);
}

/* Comparing is slow, so it is not done again for a stretch that is like the last. */
static bool note_retakes(wx_walker *walker, survey *self, const wx_stretch *found) {
    const wx_milestone *start = &walker->chart->starts.items[found->number];
    wx_retakes *total = &walker->chart->totals.retakes;
    uint64_t shape = wx_mix(wx_mix(wx_mix(found->from_pc, found->to_pc), found->whole.cycles),
                            start[1].instructions - start->instructions);
    if (shape != self->compared_shape &&
        !wx_walker_find_retakes(walker, &self->saved, &self->retakes))
        return false;
    self->compared_shape = shape;
    total->count = self->retakes.count > total->count ? self->retakes.count : total->count;
    total->compared += self->retakes.compared;
    total->put_off += self->retakes.put_off;
    return true;
}

static wx_trip_end measure_point(wx_walker *walker, survey *self, bool starts) {
    attempt try;
    if (!wx_walker_save(walker, &self->saved))
        return WX_TRIP_OUT_OF_MEMORY;
    wx_trip_end end = try_and_return(walker, self, &try, starts ? 0 : self->retakes.count);
    if (end == WX_TRIP_ARRIVED && starts) {
        if (!may_have_retaken(walker->chart, self, &try))
            self->compared_shape = self->retakes.count = 0;
        else if (!note_retakes(walker, self, &try.found))
            return WX_TRIP_OUT_OF_MEMORY;
        if (self->retakes.count)
            end = try_and_return(walker, self, &try, self->retakes.count);
    }
    if (end != WX_TRIP_ARRIVED)
        return end;
    wx_stretch *worst = &walker->chart->stretches[walker->course.checkpoints];
    if (!worst->is_measured || wx_costs_more(walker->chart, try.found.need, worst->need))
        *worst = try.found;
    walker->chart->totals.tried++;
    return end;
}

static bool is_worth_trying(wx_walker *walker, bool starts, uint64_t *start_key) {
    wx_chart *chart = walker->chart;
    const wx_course_of_walk *course = &walker->course;
    uint32_t point = course->points - 1, last = wx_table_get(&chart->last_point, course->key);
    bool is_as_before = point && course->key_left == *start_key;
    if (starts) {
        *start_key = course->key_left;
        return !is_as_before;
    }
    /* What a failure leaves here, it leaves later too. The store before a checkpoint is such. */
    if (!cuts_write(course) && last != WX_NONE && last > point &&
        tried_from(chart, stretch_with(chart, last), last) == last)
        return false;
    bool is_tried = tried_from(chart, course->checkpoints, point) == point;
    chart->totals.left_out += !is_tried;
    return is_tried;
}

wx_trip_end wx_walker_survey(wx_walker *walker) {
    survey self = {0};
    uint64_t start_key = 0;
    bool starts;
    wx_trip_end end =
        wx_saved_walk_init(&self.saved, walker) ? WX_TRIP_ARRIVED : WX_TRIP_OUT_OF_MEMORY;
    while (end == WX_TRIP_ARRIVED && (end = next_point(walker, &starts)) == WX_TRIP_ARRIVED)
        if (is_worth_trying(walker, starts, &start_key))
            end = measure_point(walker, &self, starts);
    wx_saved_walk_deinit(&self.saved);
    return end;
}
