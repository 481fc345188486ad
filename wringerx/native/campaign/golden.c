#include "wringerx/native/campaign/golden.h"

#include <stdlib.h>

#include "probe_fw/core/fingerprint.h"
#include "probe_fw/core/number.h"
#include "wringerx/native/sim/clock.h"

enum { SHORTEST_CHECK_PERIOD = 64, MOST_CHECKS = 1 << 16, OFFSET_BITS = 28 };

static void report(wx_observer *observer, wx_report_kind kind, wx_code_position at,
                   const wx_value *values, uint32_t count) {
    wx_campaign *campaign = (wx_campaign *)observer;
    wx_showing *showing = &campaign->showing;
    if (kind == WX_REPORT_OUTPUT) {
        wx_outputs_add(&showing->last_outputs, campaign->probe, values, count);
        for (uint32_t i = 0; i < count; i++)
            showing->outputs =
                wx_mix(showing->outputs, wx_hash_value(campaign->probe, values[i], false));
    } else if (kind >= WX_REPORT_VIOLATION && !showing->is_detected &&
               wx_table_get(&campaign->accepted, wx_violation_key(kind, at.offset, values[0])) ==
                   WX_NONE) {
        showing->is_detected = campaign->probe->state.run.new_violation = true;
        showing->detector = (uint64_t)values[0] << OFFSET_BITS | at.offset;
    }
}

static void stopped(wx_observer *observer, wx_stopped_reason reason, uint64_t detail) {
    (void)detail;
    ((wx_campaign *)observer)->stopped = reason;
}

static void output(wx_tap *tap, uint32_t channel, uint32_t value) {
    wx_campaign *campaign = wx_campaign_of_tap(tap);
    wx_showing *showing = &campaign->showing;
    wx_io_event event = {wx_now_ns(campaign->sim), channel, value};
    if (campaign->is_recording)
        campaign->lost |= !WX_APPEND(campaign->io, event, NULL);
    if (showing->io_count < campaign->io.count) {
        const wx_io_event *golden = &campaign->io.items[showing->io_count];
        showing->io_differs |= golden->channel != channel || golden->value != value;
    }
    if (showing->io_count < campaign->io.count && !showing->io_differs)
        showing->io_alike++;
    else if (showing->io_count == showing->io_alike)
        showing->other_io = event;
    showing->io_count++;
    showing->io_hash =
        wx_mix(wx_mix(showing->io_hash, (uint64_t)channel << 32 | value), event.nanoseconds);
    showing->last_io = event.nanoseconds;
}

void wx_node_save(wx_campaign *campaign, wx_saved_node *saved) {
    wx_collect(campaign->probe);
    wx_checkpoint_take(&saved->device, campaign->sim);
    campaign->lost |= !wx_probe_save(campaign->probe, &saved->probe);
    saved->showing = campaign->showing;
}

void wx_node_restore(wx_campaign *campaign, const wx_saved_node *saved) {
    wx_checkpoint_restore(&saved->device, campaign->sim);
    wx_probe_restore(campaign->probe, &saved->probe);
    campaign->showing = saved->showing;
}

wx_stopped_reason wx_node_run(wx_campaign *campaign, uint64_t cycle) {
    wx_run_state *run = &campaign->probe->state.run;
    run->running = true;
    run->cycle_limit = cycle;
    campaign->stopped = WX_STOPPED_HALT;
    while (wx_probe_poll(campaign->probe) && !campaign->is_cancelled)
        continue;
    return campaign->stopped;
}

uint64_t wx_node_state(wx_campaign *campaign) {
    wx_probe *probe = campaign->probe;
    const wx_run_state *run = &probe->state.run;
    uint64_t hash = wx_mix(probe->target->fingerprint(probe->target), wx_fingerprint(probe));
    hash = wx_mix(wx_mix(hash, run->clock.cycles), run->clock.nanoseconds);
    hash = wx_mix(hash, campaign->sim->books.power_on_ns);
    return wx_mix(hash, (uint64_t)run->boots << 8 | run->boot_cause);
}

uint64_t wx_node_route(const wx_campaign *campaign, uint32_t skipped) {
    const wx_bookkeeping *books = &campaign->sim->books;
    return wx_mix(wx_mix(wx_mix(books->path, books->instructions + skipped), books->boots),
                  campaign->showing.io_hash);
}

uint64_t wx_node_result(const wx_campaign *campaign) {
    return wx_outputs_here(&campaign->showing.last_outputs, campaign->probe);
}

bool wx_node_is_dead(const wx_campaign *campaign) {
    wx_target *target = campaign->probe->target;
    wx_run request = {.until = {WX_NEVER, campaign->sim->books.cycles + 1, WX_NEVER},
                      .report_idle = true};
    wx_stop stop;
    target->run(target, &request, &stop);
    return stop.reason == WX_STOP_IDLE && stop.detail == WX_IDLE_FOR_GOOD;
}

void wx_step_once(const wx_sim *sim, wx_run *request) {
    const wx_identity *identity = &sim->identity;
    uint64_t next = sim->books.cycles + 1;
    if (identity->asleep && !identity->bus_master && !(identity->interrupts | identity->raised) &&
        sim->books.attention_cycle > next)
        next = sim->books.attention_cycle;
    request->until.cycles = wx_least(request->until.cycles, next);
    request->stepping = true;
}

static bool note_point(wx_observer *observer, wx_run *request) {
    wx_campaign *campaign = (wx_campaign *)observer;
    const wx_run_state *run = &campaign->probe->state.run;
    const wx_sim *sim = campaign->sim;
    request->stepping = true;
    if (!request->resume || sim->identity.asleep || sim->identity.reset_pending)
        return true;
    /* One that faults is tried again, at the handler's first instruction. */
    uint32_t index = (uint32_t)run->clock.instructions,
             sp = sim->identity.registers[sim->target.capabilities.sp_register];
    wx_point_run point = {run->clock.cycles,
                          wx_least(run->instants - run->earlier_instants, UINT16_MAX), wx_pc(sim),
                          run->boots};
    campaign->points.count = index;
    campaign->lost |= !WX_APPEND(campaign->points, point, NULL);
    if (!campaign->stack_moves.count ||
        campaign->stack_moves.items[campaign->stack_moves.count - 1].sp != sp)
        campaign->lost |= !WX_APPEND(campaign->stack_moves, ((wx_stack_move){index, sp}), NULL);
    return !campaign->lost;
}

static wx_check check_now(wx_campaign *campaign) {
    return (wx_check){wx_node_state(campaign), wx_node_route(campaign, 0),
                      campaign->showing.outputs, campaign->showing.io_count};
}

static void measure_silences(wx_campaign *campaign) {
    uint64_t last = 0;
    for (size_t i = 0; i <= campaign->io.count; i++) {
        uint64_t time =
            i < campaign->io.count ? campaign->io.items[i].nanoseconds : campaign->nanoseconds;
        if (time - last > campaign->longest_silence)
            campaign->longest_silence = time - last;
        last = time;
    }
}

bool wx_campaign_record(wx_campaign *campaign) {
    const wx_run_state *run = &campaign->probe->state.run;
    campaign->observer.before_run = note_point;
    campaign->is_recording = true;
    bool finishes = wx_node_run(campaign, campaign->config.limit) == WX_STOPPED_FINISH;
    campaign->observer.before_run = NULL;
    campaign->is_recording = false;
    campaign->cycles = run->clock.cycles;
    campaign->nanoseconds = run->clock.nanoseconds;
    campaign->boots = run->boots;
    campaign->result = wx_node_result(campaign);
    campaign->end = check_now(campaign);
    measure_silences(campaign);
    campaign->ends_dead = wx_node_is_dead(campaign);

    campaign->check_period = campaign->cycles / MOST_CHECKS + SHORTEST_CHECK_PERIOD;
    wx_node_restore(campaign, &campaign->flashed);
    while (finishes && !campaign->lost &&
           wx_node_run(campaign, (campaign->checks.count + 1) * campaign->check_period) ==
               WX_STOPPED_LIMIT)
        campaign->lost |= !WX_APPEND(campaign->checks, check_now(campaign), NULL);
    return finishes && !campaign->lost && wx_node_route(campaign, 0) == campaign->end.route;
}

uint64_t wx_campaign_io_count(const wx_campaign *campaign) {
    return campaign->io.count;
}

const wx_io_event *wx_campaign_other_io(const wx_campaign *campaign, bool of_golden) {
    const wx_showing *showing = &campaign->showing;
    if (of_golden)
        return showing->io_alike < campaign->io.count ? &campaign->io.items[showing->io_alike]
                                                      : NULL;
    return showing->io_alike < showing->io_count ? &showing->other_io : NULL;
}

uint32_t wx_campaign_deepest(const wx_campaign *campaign, wx_sim_range stack, uint32_t bias) {
    uint32_t least = stack.size;
    for (size_t i = 0; i < campaign->stack_moves.count; i++)
        least = (uint32_t)wx_least(least, campaign->stack_moves.items[i].sp + bias - stack.start);
    return stack.start + least;
}

void wx_campaign_trace(const wx_campaign *campaign, size_t room, uint32_t *pcs, uint32_t *sps,
                       uint32_t *boots) {
    const wx_stack_move *moves = campaign->stack_moves.items;
    for (size_t i = 0, move = 0; i < wx_least(room, campaign->points.count); i++) {
        while (move + 1 < campaign->stack_moves.count && moves[move + 1].point <= i)
            move++;
        pcs[i] = campaign->points.items[i].pc;
        sps[i] = moves[move].sp;
        boots[i] = campaign->points.items[i].boot;
    }
}

wx_campaign *wx_campaign_new(wx_node *node, const wx_campaign_config *config) {
    wx_campaign *campaign = calloc(1, sizeof *campaign);
    if (!campaign)
        return NULL;
    wx_probe *probe = campaign->probe = wx_node_probe(node);
    wx_sim *sim = campaign->sim = wx_sim_of(probe->target);
    campaign->config = *config;
    campaign->observer = (wx_observer){.report = report, .stopped = stopped};
    campaign->tap.output = output;
    wx_probe_take_over(probe, &campaign->observer);
    sim->tap = &campaign->tap;
    if (wx_checkpoint_init(&campaign->flashed.device, sim, 0) &&
        wx_checkpoint_init(&campaign->base.device, sim, 1)) {
        wx_node_save(campaign, &campaign->flashed);
        if (!campaign->lost)
            return campaign;
    }
    wx_campaign_free(campaign);
    return NULL;
}

void wx_campaign_free(wx_campaign *campaign) {
    campaign->sim->tap = NULL;
    campaign->probe->observer = NULL;
    wx_checkpoint_deinit(&campaign->flashed.device);
    wx_checkpoint_deinit(&campaign->base.device);
    WX_RELEASE(campaign->flashed.probe.bytes, NULL);
    WX_RELEASE(campaign->base.probe.bytes, NULL);
    WX_RELEASE(campaign->points, NULL);
    WX_RELEASE(campaign->stack_moves, NULL);
    WX_RELEASE(campaign->io, NULL);
    WX_RELEASE(campaign->checks, NULL);
    wx_table_release(&campaign->accepted, NULL);
    free(campaign);
}

bool wx_campaign_accept(wx_campaign *campaign, uint32_t kind, uint32_t name_or_offset) {
    return wx_table_set(&campaign->accepted, wx_violation_key(kind, name_or_offset, name_or_offset),
                        0, NULL);
}

void wx_campaign_cancel(wx_campaign *campaign) {
    campaign->is_cancelled = true;
}
