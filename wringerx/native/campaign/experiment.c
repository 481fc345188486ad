#include "wringerx/native/campaign/experiment.h"

#include "probe_fw/core/hang.h"
#include "probe_fw/core/number.h"
#include "probe_fw/core/schedule.h"

enum {
    MOST_REMEMBERED = 1 << 19,
    SLACK_SHARE = 100, /* I/O in this last part of the window may fall on either side of its end */
    /* The first look for a hang, in cycles, once the golden run would be over. */
    SHORTEST_LOOK = 128,
    LONGEST_LOOK = 2048,
    LOOK_SHARE = 2048, /* of the run that it might spare, since a step costs as much as 30 cycles */
};

static wx_fault as_fault(wx_strike strike) {
    return (wx_fault){.mask = strike.mask,
                      .value = strike.value,
                      .cycle = strike.cycle,
                      .address = strike.address,
                      .boot = strike.boot,
                      .kind = (uint8_t)strike.kind,
                      .size = (uint8_t)strike.size,
                      .instants = strike.instants,
                      .announced = strike.announced};
}

bool wx_run_to(wx_space *space, uint64_t moment) {
    wx_campaign *campaign = space->campaign;
    wx_schedule *schedule = &campaign->probe->state.schedule;
    wx_fault nothing = as_fault(wx_space_strike(space, 0, moment));
    nothing.kind = WX_FAULT_FLIP;
    nothing.size = 0;
    nothing.then_halt = true;
    wx_schedule_fault(campaign->probe, nothing);
    wx_stopped_reason reason = wx_node_run(campaign, nothing.cycle + 1);
    bool is_there = reason == WX_STOPPED_HALT && !schedule->waiting_count;
    schedule->waiting_count = 0;
    return is_there;
}

void wx_move_base(wx_space *space, uint64_t moment) {
    wx_campaign *campaign = space->campaign;
    wx_node_restore(campaign, campaign->has_base ? &campaign->base : &campaign->flashed);
    if (campaign->has_base && campaign->base_moment == moment)
        return;
    wx_run_to(space, moment);
    wx_node_save(campaign, &campaign->base);
    campaign->has_base = true;
    campaign->base_moment = moment;
}

bool wx_fades(const wx_space *space) {
    return space->campaign->probe->target->fade &&
           (space->config.kind == WX_FAULT_POWER_FAIL || space->config.then_fail);
}

void wx_strike_now(wx_space *space, uint64_t site, uint64_t moment) {
    wx_probe *probe = space->campaign->probe;
    wx_fault fault = as_fault(wx_space_strike(space, site, moment));
    uint32_t pc = wx_pc(space->campaign->sim);
    if (fault.kind != WX_FAULT_POWER_FAIL)
        wx_inject(probe, fault);
    if (wx_fades(space))
        wx_probe_fade(probe, probe->state.run.clock.cycles - fault.cycle);
    else if (fault.kind == WX_FAULT_POWER_FAIL || space->config.then_fail)
        probe->state.run.request = WX_REQUEST_POWER_FAIL;
    if (fault.kind != WX_FAULT_SKIP)
        wx_note_jump(space->campaign->sim, pc, pc, wx_pc(space->campaign->sim));
}

static uint32_t skipped_by(const wx_space *space) {
    return space->config.kind == WX_FAULT_SKIP;
}

/* WX_NOT_MANIFESTED if it has given what the golden run does, in the same order. */
static wx_outcome judge_io(const wx_campaign *campaign) {
    const wx_showing *showing = &campaign->showing;
    uint64_t end = campaign->probe->state.run.clock.nanoseconds,
             slack = campaign->nanoseconds / SLACK_SHARE;
    bool lacks = showing->io_count < campaign->io.count &&
                 campaign->io.items[showing->io_count].nanoseconds + slack < campaign->nanoseconds;
    bool exceeds =
        showing->io_count > campaign->io.count && showing->other_io.nanoseconds + slack < end;
    if (!lacks && !exceeds && !showing->io_differs)
        return WX_NOT_MANIFESTED;
    return end - showing->last_io > 2 * campaign->longest_silence ? WX_HANG : WX_WRONG;
}

static wx_outcome judge_finish(const wx_space *space) {
    const wx_campaign *campaign = space->campaign;
    wx_outcome by_io = campaign->config.judges_io ? judge_io(campaign) : WX_NOT_MANIFESTED;
    /* A new boot repeats outputs, so then only the last count. */
    bool has_rebooted = campaign->boots > 1 || campaign->probe->state.run.boots > 1;
    bool is_right = has_rebooted ? wx_node_result(campaign) == campaign->result
                                 : campaign->showing.outputs == campaign->end.outputs;
    bool has_diverged = wx_node_route(campaign, skipped_by(space)) != campaign->end.route;
    /* Where the script fails the power, that would bring it back. */
    bool could_die = campaign->config.judges_io && !campaign->ends_dead && campaign->boots == 1;
    if (by_io == WX_HANG || (could_die && wx_node_is_dead(campaign)))
        return WX_HANG;
    if (by_io != WX_NOT_MANIFESTED || !is_right)
        return WX_WRONG;
    return has_diverged ? WX_DIVERGED : WX_NOT_MANIFESTED;
}

static wx_outcome judge_stop(const wx_space *space, wx_stopped_reason reason) {
    if (space->campaign->showing.is_detected || reason == WX_STOPPED_PROBLEM)
        return WX_DETECTED;
    if (reason == WX_STOPPED_CRASH || reason == WX_STOPPED_UNSUPPORTED)
        return WX_CRASH;
    return reason == WX_STOPPED_FINISH ? judge_finish(space) : WX_HANG;
}

/* WX_OUTCOMES unless the rest of the run is known to be that of the golden one. */
static wx_outcome judge_rejoin(const wx_space *space, const wx_check *golden) {
    wx_campaign *campaign = space->campaign;
    const wx_showing *showing = &campaign->showing;
    if ((campaign->config.judges_io &&
         (showing->io_differs || showing->io_count != golden->io_count)) ||
        wx_node_state(campaign) != golden->state)
        return WX_OUTCOMES;
    if (showing->outputs != golden->outputs && campaign->boots == 1)
        return WX_WRONG;
    return wx_node_route(campaign, skipped_by(space)) == golden->route ? WX_NOT_MANIFESTED
                                                                       : WX_DIVERGED;
}

/* A flip in a register can lie unused for long. Runs that differ from the golden one by just that
 * flip, at one check, all end alike. */

static uint64_t all_of(wx_check check) {
    return wx_mix(wx_mix(check.state, check.route), check.outputs);
}

uint64_t wx_all_of_the_run(wx_campaign *campaign) {
    return all_of((wx_check){wx_node_state(campaign), wx_node_route(campaign, 0),
                             campaign->showing.outputs, 0});
}

bool wx_differs_by_flip(wx_campaign *campaign, wx_strike flip, uint64_t golden) {
    wx_target *target = campaign->probe->target;
    uint32_t value = target->get_register(target, flip.address);
    target->set_register(target, flip.address, value ^ (uint32_t)flip.mask);
    bool is_golden = wx_all_of_the_run(campaign) == golden;
    target->set_register(target, flip.address, value);
    return is_golden;
}

typedef struct {
    uint64_t keys[64]; /* the checks grow twice as far apart, so there are no more */
    uint32_t count;
} unused_flip;

static wx_ending remember(wx_space *space, const unused_flip *seen, wx_ending ending) {
    if (space->ending_of.count > MOST_REMEMBERED) {
        wx_table_release(&space->ending_of, NULL);
        space->endings.count = 0;
    }
    if (!seen->count || space->campaign->is_cancelled || !WX_APPEND(space->endings, ending, NULL))
        return ending;
    for (uint32_t i = 0; i < seen->count; i++)
        wx_table_set(&space->ending_of, seen->keys[i], (uint32_t)space->endings.count - 1, NULL);
    return ending;
}

static wx_ending ending_at(const wx_space *space, wx_stopped_reason reason) {
    const wx_showing *showing = &space->campaign->showing;
    return (wx_ending){judge_stop(space, reason), showing->is_detected ? showing->detector : 0};
}

/* A device may sleep for long until its brown-out, and that is no sign of a hang. A script that
 * keeps failing the power gets no more time for it. */
static wx_stopped_reason run_to_limit(wx_campaign *campaign) {
    const wx_run_state *run = &campaign->probe->state.run;
    for (uint64_t excused = 0, boots = campaign->boots;; excused = run->faded_cycles) {
        wx_stopped_reason reason = wx_node_run(campaign, campaign->config.limit + excused);
        if (reason != WX_STOPPED_LIMIT || run->faded_cycles == excused ||
            (excused && run->boots > boots + 1))
            return reason;
    }
}

/* To look for a hang is slow, so it waits until the run is late. */
static wx_stopped_reason run_to_end(wx_campaign *campaign) {
    wx_probe *probe = campaign->probe;
    wx_stopped_reason reason = wx_node_run(campaign, campaign->cycles + campaign->cycles / 8 + 1);
    if (reason != WX_STOPPED_LIMIT)
        return reason;
    probe->state.hang.policy = WX_HANGS_REPORTED; /* the script may yet detect it */
    wx_hang_disturb(probe);
    uint64_t worthwhile = campaign->config.limit / LOOK_SHARE;
    wx_hang_search(probe, wx_least(SHORTEST_LOOK + worthwhile, LONGEST_LOOK));
    probe->state.hang.next_search +=
        worthwhile < LONGEST_LOOK ? campaign->config.limit : 3 * campaign->cycles;
    return run_to_limit(campaign);
}

wx_ending wx_run_out(wx_space *space, uint64_t site) {
    wx_campaign *campaign = space->campaign;
    wx_strike flip = wx_space_strike(space, site, 0);
    bool may_be_unused = wx_is_plain_flip(space, site);
    unused_flip seen = {.count = 0};
    /* Most runs that come back do so soon, so the checks grow rarer. They fall on round numbers,
     * where other runs have been too. */
    for (uint64_t check = campaign->probe->state.run.clock.cycles / campaign->check_period + 1,
                  gap = 2;
         check <= campaign->checks.count; check = (check / gap + 1) * gap, gap *= 2) {
        const wx_check *golden = &campaign->checks.items[check - 1];
        wx_stopped_reason reason = wx_node_run(campaign, check * campaign->check_period);
        if (reason != WX_STOPPED_LIMIT)
            return remember(space, &seen, ending_at(space, reason));
        wx_outcome outcome = judge_rejoin(space, golden);
        if (outcome != WX_OUTCOMES)
            return remember(space, &seen, (wx_ending){outcome, 0});
        if (!(may_be_unused = may_be_unused && wx_differs_by_flip(campaign, flip, all_of(*golden))))
            continue;
        uint64_t key = wx_mix(wx_mix(site, 0), check);
        uint32_t known = wx_table_get(&space->ending_of, key);
        if (known != WX_NONE)
            return remember(space, &seen, space->endings.items[known]);
        seen.keys[seen.count++] = key;
    }
    return remember(space, &seen, ending_at(space, run_to_end(campaign)));
}

int wx_space_outcome(wx_space *space, uint64_t site, uint64_t moment) {
    wx_campaign *campaign = space->campaign;
    campaign->has_base = false;
    wx_move_base(space, moment);
    wx_strike_now(space, site, moment);
    wx_outcome outcome = judge_stop(space, run_to_limit(campaign));
    return campaign->lost ? -1 : (int)outcome;
}

uint64_t wx_campaign_last_limit(const wx_campaign *campaign) {
    return campaign->probe->state.run.cycle_limit;
}
