/* Takes the moments in the order of the fewest events that lead to them, in passes: it starts over
 * when some merging of states may have been wrong, and keeps what it has learnt of relevance. */
#include <stdlib.h>

#include "probe_fw/core/fingerprint.h"
#include "probe_fw/core/number.h"
#include "wringerx/native/explain/state.h"
#include "wringerx/native/sim/clock.h"

enum {
    WORK_PER_CALL = 1 << 20, /* instructions, and a segment costs about a hundred */
    WORK_PER_SEGMENT = 100,
    LEAST_OVERTIME = 2000, /* segments, in which a refuted pass goes on learning */
    /* Moments with no event between them can go on for ever. After so many, some turns go to the
     * oldest that waits, which may find an answer, though not prove it the shortest. */
    PATIENCE = 1 << 12,
    TURNS_IN_ROUND = 4,
    MOST_REMARKS = 1024,
};

void wx_explorer_note(wx_explorer *self, wx_remark remark) {
    uint64_t key = wx_mix(wx_mix(wx_mix(0, remark.kind), remark.subject),
                          (uint64_t)remark.channel << 32 | remark.value);
    key = wx_mix(key, remark.kind == WX_REMARK_READ_BACK ? remark.pc : 0);
    bool is_essential = remark.kind != WX_REMARK_VIOLATION;
    if (wx_table_get(&self->remarked, key) == WX_NONE &&
        (self->remarks.count < MOST_REMARKS || is_essential))
        self->progress.is_full |= !WX_APPEND(self->remarks, remark, &self->story.budget) ||
                                  !wx_table_set(&self->remarked, key, 0, &self->story.budget);
}

static uint32_t least_cost_after(const wx_moment *moment) {
    return moment->cost + wx_question_counts(&moment->situation.question);
}

static bool enqueue(wx_explorer *self, uint32_t number) {
    uint64_t entry = (uint64_t)least_cost_after(&self->moments.items[number]) << 32 | number;
    if (!WX_RESERVE(self->queue, 1, &self->story.budget))
        return false;
    uint64_t *heap = self->queue.items;
    size_t at = self->queue.count++;
    for (; at && heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
    return true;
}

static void dequeue(wx_explorer *self) {
    uint64_t *heap = self->queue.items, last = heap[--self->queue.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->queue.count; at = child) {
        child += child + 1 < self->queue.count && heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

static void end_pass(wx_explorer *self) {
    wx_snapshots_clear(&self->snapshots);
    WX_RELEASE(self->moments, &self->story.budget);
    WX_RELEASE(self->happenings, &self->story.budget);
    WX_RELEASE(self->queue, &self->story.budget);
    wx_table_release(&self->moment_of, &self->story.budget);
}

static void begin_pass(wx_explorer *self) {
    end_pass(self);
    wx_relevance_begin_pass(&self->relevance);
    self->oldest = self->level = 0;
    self->turns_at_level = self->choices.count = self->next_choice = 0;
    self->first_segment = self->progress.segments;
    self->last_segment = WX_NEVER;
    self->is_cut = false;
    self->progress.passes++;
    wx_moment flashed = {.situation.may_fail = self->config.sees_failures,
                         .site = wx_relevance_site(&self->relevance, 0)};
    self->progress.is_full |= flashed.site == WX_NONE ||
                              !WX_APPEND(self->moments, flashed, &self->story.budget) ||
                              !enqueue(self, 0);
}

static bool is_of_use(const wx_explorer *self, uint32_t cost) {
    return cost <= self->config.depth &&
           !(self->progress.has_answer && cost >= self->progress.answer_cost);
}

static uint32_t next_moment(wx_explorer *self) {
    const wx_moment *moments = self->moments.items;
    while (self->queue.count && moments[(uint32_t)self->queue.items[0]].is_settled)
        dequeue(self);
    if (!self->queue.count)
        return WX_NONE;
    uint32_t level = (uint32_t)(self->queue.items[0] >> 32);
    self->turns_at_level = level == self->level ? self->turns_at_level + 1 : 0;
    self->level = level;
    if (!self->relevance.is_refuted && self->progress.covered < (int64_t)level - 1)
        self->progress.covered = (int64_t)wx_least(level - 1, self->config.depth);
    self->is_cut |= level > self->config.depth;
    if (!is_of_use(self, level))
        return WX_NONE;
    if (self->config.maps_machine || self->progress.has_answer || self->turns_at_level < PATIENCE ||
        self->turns_at_level % TURNS_IN_ROUND)
        return (uint32_t)self->queue.items[0];
    while (moments[self->oldest].is_settled ||
           !is_of_use(self, least_cost_after(&moments[self->oldest])))
        self->oldest++;
    return self->oldest;
}

static void keep_answer(wx_explorer *self, uint32_t cost, size_t length) {
    size_t count = length;
    for (uint32_t number = self->current; number; number = self->moments.items[number].parent)
        count += self->moments.items[number].happening_count;
    self->answer.count = 0;
    if (!WX_RESERVE(self->answer, count, NULL)) {
        self->progress.is_full = true;
        self->progress.has_answer = false;
        return;
    }
    self->answer.count = count;
    while (length)
        self->answer.items[--count] = self->story.happenings.items[--length];
    for (uint32_t number = self->current; number; number = self->moments.items[number].parent) {
        const wx_moment *moment = &self->moments.items[number];
        for (uint32_t i = moment->happening_count; i--;)
            self->answer.items[--count] = self->happenings.items[moment->first_happening + i];
    }
    self->progress.has_answer = true;
    self->progress.answer_cost = cost;
}

static uint64_t hash_of_question(const wx_question *question) {
    return wx_mix(wx_mix(0, question->kind), question->channel);
}

static uint64_t key_of(wx_explorer *self, wx_moment *moment) {
    const wx_situation *situation = &moment->situation;
    wx_probe *probe = self->story.probe;
    const wx_run_state *run = &probe->state.run;
    uint64_t key = wx_mix(wx_relevance_fingerprint(&self->relevance, moment->site, &moment->rest),
                          wx_fingerprint(probe));
    key = wx_mix(key, (uint64_t)situation->question.pins << 32 | situation->question.usual);
    key = wx_mix(key, (uint64_t)situation->valuation << 32 | situation->failures);
    key = wx_mix(key,
                 (uint64_t)run->boot_cause << 2 | situation->may_fail << 1 | situation->is_polling);
    key = wx_mix(key, self->reads_uptime ? wx_uptime_ns(self->story.sim) : 0);
    key = wx_mix(key, self->config.reads_boots ? run->boots : 0);
    return wx_mix(key, self->config.reads_cycles ? run->clock.cycles : 0);
}

static bool add_moment(wx_explorer *self, wx_moment moment) {
    wx_budget *budget = &self->story.budget;
    const wx_happening_list *happenings = &self->story.happenings;
    uint64_t key = key_of(self, &moment);
    uint32_t known = wx_table_get(&self->moment_of, key), number = (uint32_t)self->moments.count;
    if (known != WX_NONE) {
        wx_moment *other = &self->moments.items[known];
        self->relevance.sites.items[moment.site].has_merged |= other->rest != moment.rest;
        if (other->cost <= moment.cost)
            return true;
        other->is_settled = true;
    }
    if (!is_of_use(self, moment.cost)) {
        self->is_cut = true;
        return true;
    }
    moment.first_happening = (uint32_t)self->happenings.count;
    moment.happening_count = (uint32_t)happenings->count;
    if (!wx_snapshot_take(&self->snapshots, &moment.snapshot) ||
        !WX_RESERVE(self->happenings, happenings->count + 1, budget))
        return false;
    for (size_t i = 0; i < happenings->count; i++)
        self->happenings.items[self->happenings.count++] = happenings->items[i];
    return WX_APPEND(self->moments, moment, budget) &&
           wx_table_set(&self->moment_of, key, number, budget) && enqueue(self, number);
}

static void follow(wx_explorer *self, wx_choice choice) {
    wx_moment from = self->moments.items[self->current];
    const wx_question *question = &from.situation.question;
    const wx_sim *sim = self->story.sim;
    wx_moment to = {.parent = self->current, .cost = from.cost, .site = WX_NONE};
    to.follows_input = (from.follows_input && choice.kind != WX_FAIL) ||
                       (choice.kind == WX_ANSWER && (question->values.count > 1 || question->pins));
    wx_segment_run(self, &from, choice, to.follows_input);
    self->progress.segments++;
    if (sim->has_read_uptime && !self->reads_uptime)
        self->reads_uptime = self->relevance.is_refuted = true;
    to.situation = self->segment.situation;
    if (self->config.maps_machine)
        wx_machine_add_segment(self, choice);
    for (size_t i = 0; i < self->story.happenings.count; i++) {
        const wx_happening *happening = &self->story.happenings.items[i];
        to.cost += happening->counts;
        if (happening->kind == WX_HAPPENS_GOAL && is_of_use(self, to.cost))
            keep_answer(self, to.cost, i + 1);
        else if (happening->kind == WX_HAPPENS_GOAL)
            self->is_cut = true;
    }
    if (self->segment.is_at_moment) {
        uint64_t place = (uint64_t)wx_pc(sim) << 2 | sim->identity.asleep << 1 | 1;
        to.site = wx_relevance_site(&self->relevance,
                                    wx_mix(hash_of_question(&to.situation.question), place));
        self->progress.is_full |= to.site == WX_NONE;
    }
    wx_relevance_end(&self->relevance, to.site);
    self->progress.is_full |= (to.site != WX_NONE && !add_moment(self, to)) ||
                              self->relevance.is_lost || self->story.is_lost;
}

static void conclude_pass(wx_explorer *self) {
    wx_explorer_progress *progress = &self->progress;
    if (self->relevance.is_refuted) {
        begin_pass(self);
        return;
    }
    progress->is_done = true;
    progress->is_closed = !self->is_cut && !progress->has_answer;
    progress->covered =
        progress->has_answer ? (int64_t)progress->answer_cost - 1 : self->config.depth;
}

static void take_turn(wx_explorer *self) {
    uint64_t segments = self->progress.segments;
    if (self->relevance.is_refuted && self->last_segment == WX_NEVER)
        self->last_segment = 2 * segments - self->first_segment + LEAST_OVERTIME;
    if (segments >= self->last_segment) {
        begin_pass(self);
    } else if (self->next_choice < self->choices.count &&
               is_of_use(self, least_cost_after(&self->moments.items[self->current]))) {
        follow(self, self->choices.items[self->next_choice++]);
    } else if ((self->current = next_moment(self)) == WX_NONE) {
        self->choices.count = 0;
        conclude_pass(self);
    } else {
        wx_moment *moment = &self->moments.items[self->current];
        moment->is_settled = true;
        self->progress.is_full |= !wx_snapshot_enter(&self->snapshots, moment->snapshot);
        wx_list_choices(self, moment);
    }
}

static bool goes_on(const wx_explorer_progress *progress) {
    return !progress->is_done && !progress->is_full && !progress->is_crowded &&
           !progress->is_broken;
}

static uint64_t work_done(const wx_explorer_progress *progress) {
    return progress->instructions + WORK_PER_SEGMENT * progress->segments;
}

bool wx_explorer_work(wx_explorer *self) {
    uint64_t end = work_done(&self->progress) + WORK_PER_CALL;
    while (goes_on(&self->progress) && work_done(&self->progress) < end)
        take_turn(self);
    return goes_on(&self->progress);
}

wx_explorer *wx_explorer_new(wx_node *node, const wx_story_config *story_config,
                             const wx_explorer_config *config) {
    wx_explorer *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    wx_story *story = &self->story;
    self->config = *config;
    self->progress.covered = -1;
    wx_story_init(story, node, story_config, config->memory);
    wx_segment_attach(self);
    story->probe->state.hang.policy = WX_HANGS_IGNORED;
    if ((config->failures && !wx_sim_follow_lasting(story->sim)) ||
        !wx_relevance_init(&self->relevance, story->sim, &story->budget, config->reads_registers) ||
        !wx_snapshots_init(&self->snapshots, story->probe, &story->budget)) {
        wx_explorer_free(self);
        return NULL;
    }
    begin_pass(self);
    return self;
}

void wx_explorer_free(wx_explorer *self) {
    end_pass(self);
    wx_snapshots_deinit(&self->snapshots);
    wx_relevance_deinit(&self->relevance);
    WX_RELEASE(self->choices, NULL);
    WX_RELEASE(self->answer, NULL);
    WX_RELEASE(self->events, NULL);
    WX_RELEASE(self->remarks, NULL);
    WX_RELEASE(self->transitions, NULL);
    wx_table_release(&self->remarked, NULL);
    wx_table_release(&self->transition_of, NULL);
    wx_story_deinit(&self->story);
    free(self);
}

wx_explorer_progress wx_explorer_progress_of(const wx_explorer *self) {
    wx_explorer_progress progress = self->progress;
    progress.states = self->moments.count;
    progress.remark_count = (uint32_t)self->remarks.count;
    progress.transition_count = (uint32_t)self->transitions.count;
    return progress;
}

const wx_story *wx_explorer_story(const wx_explorer *self) {
    return &self->story;
}

wx_happenings wx_explorer_answer(const wx_explorer *self) {
    return (wx_happenings){self->answer.items, self->answer.count};
}

wx_remark wx_explorer_remark(const wx_explorer *self, uint32_t index) {
    return self->remarks.items[index];
}

const wx_transition *wx_explorer_transition(const wx_explorer *self, uint32_t index) {
    return &self->transitions.items[index];
}

wx_happenings wx_explorer_events_of(const wx_explorer *self, const wx_transition *transition) {
    return (wx_happenings){self->events.items + transition->first_event, transition->event_count};
}
