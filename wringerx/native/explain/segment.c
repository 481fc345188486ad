/* Runs from one moment to the next. A question shows only once the device has taken the value, so
 * such a segment runs again, up to just before that. */
#include "probe_fw/core/fingerprint.h"
#include "probe_fw/core/number.h"
#include "probe_fw/core/schedule.h"
#include "probe_fw/core/timer.h"
#include "wringerx/native/explain/state.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/debug_unit.h"
#include "wringerx/native/sim/lasting.h"
#include "wringerx/native/sim/peripheral.h"

enum {
    /* A busy device has a moment at its first interrupt or change of valuation after so many
     * instructions, which keeps its moments in step with its loops. With none, after twice that. */
    SPACING = 1000,
    STORE_BACK = 8, /* instructions */
    SLEEP_SLICE = 1 << 22,
    LONGEST_SLEEP = 1 << 28, /* cycles */
    MOST_STOPS = 1 << 14,
};

static wx_explorer *explorer_of(wx_tap *tap) {
    return (wx_explorer *)wx_story_of_tap(tap);
}

/* The device stops after this step. */
static void call(wx_explorer *self) {
    self->segment.is_called = self->story.sim->debug.lasting_changed = true;
}

static void settle_lack(wx_explorer *self, wx_remark_kind kind) {
    wx_segment *segment = &self->segment;
    segment->lack.kind = kind;
    if (segment->lack_deadline && !segment->is_asked)
        wx_explorer_note(self, segment->lack);
    segment->lack_deadline = 0;
}

static void load(wx_tap *tap, uint32_t offset, uint32_t size) {
    wx_relevance_load(&explorer_of(tap)->relevance, offset, size);
}

static void fetch(wx_tap *tap, uint32_t offset) {
    wx_relevance_fetch(&explorer_of(tap)->relevance, offset);
}

static void store(wx_tap *tap, uint32_t offset) {
    wx_explorer *self = explorer_of(tap);
    const wx_sim *sim = self->story.sim;
    if (sim->books.instructions <= self->segment.lack_deadline &&
        offset == wx_offset(&sim->memory, self->segment.lack.channel)) {
        self->segment.lack.value = sim->books.last_pc;
        settle_lack(self, WX_REMARK_READ_BACK);
    }
    wx_relevance_store(&self->relevance, offset);
}

static void output(wx_tap *tap, uint32_t channel, uint32_t value) {
    wx_story *story = wx_story_of_tap(tap);
    if (channel < story->sim->peripheral_count &&
        story->sim->peripherals[channel].model->keys.is_serial)
        wx_story_add(story, (wx_happening){.kind = WX_HAPPENS_SENDING,
                                           .subject = channel,
                                           .value = value,
                                           .pc = story->sim->books.last_pc});
}

static void interrupt(wx_tap *tap, uint32_t vector) {
    wx_explorer *self = explorer_of(tap);
    wx_story_note_interrupt(tap, vector);
    self->relevance.is_interrupt = self->segment.was_busy = self->segment.is_in_step_with_run =
        true;
    self->segment.situation.is_polling = false;
    call(self);
}

static void demand(wx_tap *tap, const wx_demand *demand) {
    wx_explorer *self = explorer_of(tap);
    wx_segment *segment = &self->segment;
    wx_question question;
    if (demand->kind != WX_INPUT_LOAD)
        wx_relevance_deliver(&self->relevance, demand);
    if (demand->is_given || segment->is_asked || !wx_question_of(self, demand, &question))
        return;
    if (segment->aim == WX_NOWHERE) {
        wx_explorer_note(self, (wx_remark){WX_REMARK_READ, WX_SIM_ABSENT, demand->address, 0,
                                           self->story.sim->books.last_pc});
        return;
    }
    segment->is_asked = true;
    segment->situation.question = question;
    call(self);
}

static void lack(wx_tap *tap, uint32_t peripheral, uint32_t address) {
    wx_explorer *self = explorer_of(tap);
    wx_segment *segment = &self->segment;
    const wx_sim *sim = self->story.sim;
    const wx_peripheral *owner = peripheral == WX_SIM_ABSENT ? NULL : &sim->peripherals[peripheral];
    if (segment->is_asked || (owner && owner->model->keys.pin_count &&
                              wx_port_flags_are_varied(self, peripheral, address)))
        return;
    if (owner && owner->model->keys.is_serial && owner->model->heeds &&
        owner->model->heeds(sim, owner, 0)) {
        if (!segment->situation.is_polling)
            call(self);
        segment->is_moment_due |= !segment->situation.is_polling;
        segment->situation.is_polling = true;
        return;
    }
    for (uint32_t i = 0; i < self->config.register_count; i++)
        if (address - self->config.registers[i].address < self->config.registers[i].size)
            return;
    settle_lack(self, WX_REMARK_READ);
    segment->lack = (wx_remark){WX_REMARK_READ, peripheral, address, 0, sim->books.last_pc};
    segment->lack_deadline = sim->books.instructions + STORE_BACK;
}

static void report(wx_observer *observer, wx_report_kind kind, wx_code_position at,
                   const wx_value *values, uint32_t count) {
    wx_explorer *self = (wx_explorer *)observer;
    if (self->segment.is_asked)
        return;
    if (kind >= WX_REPORT_VIOLATION)
        wx_explorer_note(self, (wx_remark){WX_REMARK_VIOLATION, kind, at.offset, values[0],
                                           self->story.probe->state.run.pc});
    self->story_observer.report(observer, kind, at, values, count);
}

static void stopped(wx_observer *observer, wx_stopped_reason reason, uint64_t detail) {
    (void)detail;
    wx_explorer *self = (wx_explorer *)observer;
    if (reason == WX_STOPPED_PROBLEM)
        self->progress.is_broken = true;
    if (reason == WX_STOPPED_CRASH || reason == WX_STOPPED_UNSUPPORTED)
        wx_relevance_crash(&self->relevance);
    if (!self->segment.is_asked)
        wx_explorer_note(self, (wx_remark){WX_REMARK_ENDING, reason, 0, 0, wx_pc(self->story.sim)});
}

static bool has_timer(const wx_probe *probe) {
    WX_EACH_TIMER(timer, probe) {
        if (timer->running)
            return true;
    }
    return false;
}

static bool is_spinning(wx_sim *sim) {
    uint32_t pc = wx_pc(sim);
    return !sim->identity.asleep && pc == sim->books.last_pc && !sim->identity.interrupts_delayed &&
           !wx_debug_breaks_at(sim, pc) && sim->core->spin_cycles(sim);
}

static bool has_come_to_question(const wx_explorer *self, wx_run *request) {
    const wx_segment *segment = &self->segment;
    const wx_run_state *run = &self->story.probe->state.run;
    if (segment->aim == WX_AT_CYCLE) {
        request->until.cycles = wx_least(request->until.cycles, segment->aimed_at);
        return run->clock.cycles >= segment->aimed_at;
    }
    if (segment->aim == WX_AT_INSTRUCTION && run->clock.instructions < segment->aimed_at) {
        request->until.instructions = wx_least(request->until.instructions, segment->aimed_at);
        return false;
    }
    request->stepping = true;
    return segment->aim == WX_AT_ONCE || request->resume;
}

/* Of what a script can set, outside memory, that outlasts a power failure. */
static uint64_t hash_of_settings(const wx_sim *sim) {
    const wx_identity *identity = &sim->identity;
    const wx_world *world = &identity->world;
    uint64_t hash = wx_mix(world->analog_set, world->analog_codes);
    for (uint32_t i = 0; i < sim->peripheral_count; i++)
        hash = wx_mix(hash, (uint64_t)world->ports[i].driven << 32 | world->ports[i].levels);
    for (uint32_t left = world->analog_set; left; left &= left - 1)
        hash = wx_mix(hash, world->analog[__builtin_ctz(left)]);
    for (uint32_t i = 0; i < identity->stuck_count; i++)
        hash = wx_mix(hash, (uint32_t)identity->stuck[i].mask << 16 | identity->stuck[i].value);
    return hash;
}

/* Then a power failure would leave something else than before. */
static bool has_script_changed(wx_explorer *self) {
    wx_segment *segment = &self->segment;
    wx_probe *probe = self->story.probe;
    if (!self->config.sees_failures || !self->config.failures ||
        (segment->script_hash && segment->instants == probe->state.run.instants))
        return false;
    uint64_t before = segment->script_hash;
    segment->instants = probe->state.run.instants;
    segment->script_hash = wx_mix(wx_fingerprint_values(probe), hash_of_settings(self->story.sim));
    return before && before != segment->script_hash;
}

static bool is_moment(wx_explorer *self, bool is_resting, wx_run *request) {
    wx_segment *segment = &self->segment;
    const wx_clock *now = &self->story.probe->state.run.clock;
    uint64_t done = now->instructions - segment->first_instruction;
    bool is_late = done >= (segment->is_in_step_with_run ? SPACING : 2 * SPACING) && !is_resting;
    /* A handler of the failure may see what it would wipe, so each step has a moment. */
    bool is_stepped = self->config.handles_failures && !is_resting &&
                      segment->situation.failures < self->config.failures;
    if (is_stepped) {
        segment->is_moment_due |= done || segment->is_in_step_with_run;
        request->until.instructions = wx_least(request->until.instructions, now->instructions + 1);
    }
    segment->is_moment_due |= has_script_changed(self) || (is_resting && segment->was_busy) ||
                              (is_late && now->instructions > segment->lack_deadline) ||
                              now->cycles - segment->first_cycle >= LONGEST_SLEEP ||
                              segment->stops >= MOST_STOPS;
    /* A schedule cannot name the moment after an event: its input would come before that. */
    if (segment->is_moment_due && !segment->is_after_event)
        return true;
    if (segment->is_moment_due)
        request->until.cycles = wx_least(request->until.cycles, now->cycles + 1);
    if (!is_resting)
        request->until.instructions =
            wx_least(request->until.instructions,
                     now->instructions + (done < 2 * SPACING ? 2 * SPACING - done : 1));
    return false;
}

static bool has_reached_goal(wx_explorer *self) {
    wx_segment *segment = &self->segment;
    const wx_happening_list *list = &self->story.happenings;
    for (; segment->happenings_seen < list->count; segment->happenings_seen++) {
        uint32_t kind = list->items[segment->happenings_seen].kind;
        if (kind == WX_HAPPENS_GOAL)
            return true;
        segment->is_in_step_with_run |= kind == WX_HAPPENS_VALUATION;
    }
    return false;
}

static bool before_run(wx_observer *observer, wx_run *request) {
    wx_explorer *self = (wx_explorer *)observer;
    wx_segment *segment = &self->segment;
    wx_sim *sim = self->story.sim;
    const wx_clock *now = &self->story.probe->state.run.clock;
    wx_story_note_boot(&self->story);
    if (segment->is_asked || has_reached_goal(self))
        return false;
    bool spins = is_spinning(sim), is_resting = spins || sim->identity.asleep;
    bool is_aimed = segment->aim != WX_ANYWHERE && segment->aim != WX_NOWHERE;
    segment->is_at_moment =
        is_aimed ? has_come_to_question(self, request) : is_moment(self, is_resting, request);
    if (segment->is_at_moment)
        return false;
    segment->was_busy |= !is_resting;
    segment->is_called = segment->is_in_step_with_run = false;
    request->report_pauses |= !sim->identity.asleep && !sim->identity.reset_pending;
    request->report_idle = is_resting && !is_aimed && !has_timer(self->story.probe);
    if (sim->identity.asleep) /* it may wake with no interrupt */
        request->until.instructions = wx_least(request->until.instructions, now->instructions + 1);
    bool steps = wx_relevance_before_run(&self->relevance, spins);
    request->until.cycles =
        wx_least(request->until.cycles, now->cycles + (steps && !is_resting ? 1 : SLEEP_SLICE));
    return true;
}

static void after_run(wx_observer *observer, const wx_stop *stop) {
    wx_explorer *self = (wx_explorer *)observer;
    wx_segment *segment = &self->segment;
    const wx_sim *sim = self->story.sim;
    wx_relevance_after_run(&self->relevance);
    segment->stops++;
    segment->is_after_event = stop->reason == WX_STOP_ACCESS && stop->detail;
    segment->is_moment_due |= stop->reason == WX_STOP_IDLE;
    self->story.probe->state.hang.idle = false; /* the world may yet move it on */
    if (sim->lasting &&
        (sim->lasting->step_size || (sim->debug.lasting_changed && !segment->is_called)))
        segment->situation.may_fail = segment->is_moment_due = true;
}

static void failing(wx_observer *observer, uint32_t words_kept) {
    wx_explorer *self = (wx_explorer *)observer;
    self->story_observer.failing(observer, words_kept);
    wx_relevance_lose_power(&self->relevance);
}

void wx_segment_attach(wx_explorer *self) {
    self->story_observer = self->story.observer;
    self->story.observer = (wx_observer){.before_run = before_run,
                                         .after_run = after_run,
                                         .failing = failing,
                                         .report = report,
                                         .stopped = stopped};
    self->story.tap = (wx_tap){
        load, store, self->config.maps_machine ? output : NULL, interrupt, demand, lack, fetch};
}

static void make_choice(wx_explorer *self, const wx_moment *from, wx_choice choice) {
    wx_segment *segment = &self->segment;
    wx_probe *probe = self->story.probe;
    const wx_question *question = &from->situation.question;
    /* Several things can then happen at one moment. */
    segment->is_moment_due = choice.kind == WX_ACT || choice.kind == WX_FAIL;
    /* A script may have counted the first boot, and the run may end before any other moment. */
    segment->is_moment_due |=
        !probe->state.run.boots && from->situation.may_fail && self->config.failures;
    segment->situation.is_polling &= choice.kind == WX_GO_ON || choice.input == WX_INPUT_LOAD;
    if (choice.kind == WX_FAIL) {
        segment->situation.failures += self->config.failures != UINT32_MAX;
        probe->state.run.request = WX_REQUEST_POWER_FAIL;
    } else if (choice.kind != WX_GO_ON) {
        wx_story_add(&self->story, (wx_happening){.kind = WX_HAPPENS_INPUT,
                                                  .subject = choice.input,
                                                  .channel = choice.channel,
                                                  .value = choice.value,
                                                  .usual = question->usual,
                                                  .pc = wx_pc(self->story.sim),
                                                  .counts = choice.counts});
        wx_fault input = {.kind = WX_FAULT_INPUT,
                          .mask = choice.input,
                          .address = choice.channel,
                          .value = choice.value};
        if (!wx_inject(probe, input))
            segment->aim = WX_NOWHERE;
    }
}

static void attempt(wx_explorer *self, const wx_moment *from, wx_choice choice, wx_aim aim,
                    uint64_t aimed_at, bool follows_input) {
    wx_story *story = &self->story;
    wx_segment *segment = &self->segment;
    wx_run_state *run = &story->probe->state.run;
    wx_snapshot_return(&self->snapshots);
    wx_relevance_begin(&self->relevance, from->site, follows_input);
    story->happenings.count = 0;
    story->valuation = from->situation.valuation;
    story->boots = run->boots;
    *segment = (wx_segment){.situation = from->situation,
                            .aim = aim,
                            .aimed_at = aimed_at,
                            .first_instruction = run->clock.instructions,
                            .first_cycle = run->clock.cycles};
    segment->situation.question = (wx_question){0};
    make_choice(self, from, choice);
    run->running = true;
    run->cycle_limit = WX_NEVER;
    while (wx_probe_poll(story->probe))
        continue;
    settle_lack(self, WX_REMARK_READ);
    segment->situation.valuation = story->valuation;
    self->progress.instructions += run->clock.instructions - segment->first_instruction;
}

void wx_segment_run(wx_explorer *self, const wx_moment *from, wx_choice choice,
                    bool follows_input) {
    wx_segment *segment = &self->segment;
    const wx_clock *now = &self->story.probe->state.run.clock;
    attempt(self, from, choice, WX_ANYWHERE, 0, follows_input);
    if (!segment->is_asked)
        return;
    wx_question question = segment->situation.question;
    if (segment->is_after_event)
        attempt(self, from, choice, WX_AT_CYCLE, now->cycles, follows_input);
    else
        attempt(self, from, choice, WX_AT_INSTRUCTION, now->instructions - 1, follows_input);
    /* DMA, or a script's action, has made it take the value. That can be given earlier. */
    if (segment->is_asked)
        attempt(self, from, choice, WX_AT_ONCE, 0, follows_input);
    if (segment->is_asked)
        attempt(self, from, choice, WX_NOWHERE, 0, follows_input);
    else
        segment->situation.question = question;
}
