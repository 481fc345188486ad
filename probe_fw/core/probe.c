/* Runs the device from instant to instant. docs/probe.md gives the order of things. */
#include "probe.h"

#include "hang.h"
#include "heap.h"
#include "instant.h"
#include "link.h"
#include "patch.h"
#include "schedule.h"
#include "site.h"
#include "stepper.h"
#include "tear.h"
#include "timer.h"
#include "watch.h"

/* Work is counted in instructions and bytecode calls, and a stop of the device costs about ten. */
enum { WORK_PER_POLL = 1 << 21, WORK_PER_STOP = 10, DEFAULT_STEP_BUDGET = 1 << 20 };

void wx_probe_init(wx_probe *probe, wx_target *target, wx_transport transport, void *arena,
                   uint32_t arena_size) {
    __builtin_memset(probe, 0, sizeof *probe);
    probe->target = target;
    probe->arena = arena;
    probe->link.transport = transport;
    probe->state.heap.arena_size = arena_size;
    wx_probe_forget(probe);
}

void wx_probe_forget(wx_probe *probe) {
    uint32_t arena_size = probe->state.heap.arena_size;
    __builtin_memset(&probe->state, 0, sizeof probe->state);
    probe->fired = 0;
    probe->has_lost_return = false;
    wx_stepper_end(probe);
    probe->link.absence.stands_at_violation = false;
    probe->link.absence.runs_ahead = 0;
    probe->state.step_budget = DEFAULT_STEP_BUDGET;
    wx_heap_init(probe, arena_size);
}

#define OBSERVES(probe, function) ((probe)->observer && (probe)->observer->function)

static uint32_t program_counter(const wx_probe *probe) {
    return probe->target->get_register(probe->target, probe->target->capabilities.pc_register);
}

static void stop_running(wx_probe *probe, wx_stopped_reason reason, uint64_t detail) {
    wx_run_state *run = &probe->state.run;
    run->running = false;
    if (WX_IF_SIMULATED(OBSERVES(probe, stopped))) {
        probe->observer->stopped(probe->observer, reason, detail);
        return;
    }
    wx_target *target = probe->target;
    bool is_debugged = wx_stepper_is_on(probe);
    uint32_t pc = program_counter(probe);
    uint32_t sp = is_debugged ? target->get_register(target, target->capabilities.sp_register) : 0;
    if (target->failure) { /* perhaps only now, and then the registers are not the device's */
        reason = WX_STOPPED_FAILURE;
        detail = target->failure;
    }
    WX_BEGIN_EVENT(probe, stopped, .reason = reason, .detail = detail, .pc = pc, .last_pc = run->pc,
                   .instructions = run->clock.instructions, .cycles = run->clock.cycles,
                   .nanoseconds = run->clock.nanoseconds, .boots = run->boots,
                   .faults = probe->state.schedule.applied,
                   .unseen_writes = probe->state.watches.unseen_writes,
                   .blind_nanoseconds = probe->target->blind_nanoseconds,
                   .vague_accesses = probe->target->vague_accesses,
                   .has_lost_return = probe->has_lost_return);
    if (is_debugged)
        wx_stepper_send_standing(probe, pc, sp);
    wx_link_end(probe);
}

static void instant_of(wx_probe *probe, wx_source_kind kind) {
    wx_fire_all(probe, kind);
    wx_run_instant_here(probe);
}

static void boot(wx_probe *probe, wx_boot_cause cause) {
    wx_run_state *run = &probe->state.run;
    run->phase = WX_PHASE_ON;
    run->boots++;
    run->boot_cause = cause;
    run->boot_clock = run->clock;
    run->announced = false;
    run->earlier_instants = run->instants;
    if (probe->state.schedule.stuck_register.mask)
        wx_hold_stuck_register(probe);
    wx_watches_boot(probe);
    wx_sites_boot(probe);
    wx_timers_boot(probe);
    wx_hang_disturb(probe);
    instant_of(probe, WX_SOURCE_BOOT);
}

/* What follows from the accesses, the returns and the time that has passed. */
WX_HOT void instant_after(wx_probe *probe, const wx_accesses *accesses, bool fired,
                          uint64_t tears_due) {
    fired |= wx_watches_after(probe, accesses, tears_due);
    if (probe->state.timers.count && wx_timers_expire(probe)) {
        wx_fire_all(probe, WX_SOURCE_TIMER);
        fired = true;
    }
    if (fired)
        wx_run_instant(probe);
    else
        wx_commit_copies(probe);
}

/* No more stores will come, so what is torn is judged as it is. */
static void settle_tears(wx_probe *probe) {
    instant_after(probe, &(wx_accesses){0}, false, WX_NEVER);
}

static void instant_before(wx_probe *probe, uint32_t pc) {
    wx_run_state *run = &probe->state.run;
    run->pc = pc;
    uint64_t period = WX_IF_SIMULATED(probe->state.hang.searching) ? wx_hang_period(probe, pc) : 0;
    if (period) {
        stop_running(probe, WX_STOPPED_REPEATING, period);
        return;
    }
    if (probe->state.schedule.waiting_count && wx_schedule_count_hit(probe, pc))
        return;
    run->announced = true;
    if (wx_sites_before(probe, pc))
        wx_run_instant(probe);
}

static void plan_run(wx_probe *probe, wx_run *request) {
    const wx_probe_state *state = &probe->state;
    const wx_clock *now = &state->run.clock;
    *request =
        (wx_run){.until = {now->instructions + WORK_PER_POLL, state->run.cycle_limit, WX_NEVER},
                 .stepping = state->sites.stepping};
    request->report_pauses = state->watches.tear_count;
    if (state->watches.tear_count)
        request->until.instructions =
            wx_least(request->until.instructions, wx_tears_deadline(probe));
    if (state->schedule.stuck_register.mask) {
        request->stepping = true;
        request->until.instructions = now->instructions + 1;
    }
    if (state->schedule.waiting_count)
        wx_schedule_limit(probe, request);
    if (state->timers.count)
        wx_timers_limit(probe, request);
    wx_hang_limit(probe, request);
    request->resume = state->run.announced && request->until.cycles > now->cycles &&
                      request->until.nanoseconds > now->nanoseconds;
}

static void heed_supply(wx_probe *probe, wx_supply_news news) {
    bool is_fade = probe->target->fade && news == WX_SUPPLY_FAILS;
    probe->state.hang.browned_out = news == WX_SUPPLY_FAILS && !is_fade;
    if (is_fade)
        probe->state.run.fade = WX_FADE_OVER;
    if (news == WX_SUPPLY_FAILS)
        probe->state.run.request = WX_REQUEST_POWER_FAIL;
    else
        stop_running(probe, WX_STOPPED_SUPPLY, news);
}

static void handle_stop(wx_probe *probe, const wx_stop *stop, const wx_accesses *accesses,
                        bool fired) {
    switch (stop->reason) {
    case WX_STOP_INTERRUPT:
        wx_tears_note_interrupt(probe, stop->detail);
        __attribute__((fallthrough));
    case WX_STOP_LIMIT:
    case WX_STOP_ACCESS:
        instant_after(probe, accesses, fired, stop->clock.instructions);
        break;
    case WX_STOP_BREAKPOINT:
        instant_before(probe, stop->pc);
        break;
    case WX_STOP_RESET:
        boot(probe, (wx_boot_cause)stop->detail);
        break;
    case WX_STOP_PAUSE:
        settle_tears(probe);
        break;
    case WX_STOP_IDLE:
        if (probe->state.watches.tear_count)
            settle_tears(probe);
        else if (WX_IF_SIMULATED(wx_hang_is_final(probe)))
            stop_running(probe, WX_STOPPED_IDLE, stop->detail);
        break;
    case WX_STOP_SUPPLY:
        if (WX_IF_SIMULATED(true))
            heed_supply(probe, (wx_supply_news)stop->detail);
        break;
    case WX_STOP_CRASH:
        stop_running(probe, WX_STOPPED_CRASH, stop->detail);
        break;
    case WX_STOP_UNSUPPORTED:
        stop_running(probe, WX_STOPPED_UNSUPPORTED, stop->detail);
        break;
    }
}

void wx_probe_finish(wx_probe *probe) {
    if (probe->state.watches.tear_count) {
        settle_tears(probe);
        return;
    }
    wx_look_for_unseen_writes(probe);
    probe->state.run.phase = WX_PHASE_FINISHED;
    instant_of(probe, WX_SOURCE_FINISH);
}

void wx_probe_warn_of_failure(wx_probe *probe) {
    wx_run_state *run = &probe->state.run;
    run->request = WX_REQUEST_NONE;
    run->phase = WX_PHASE_FAILING;
    instant_of(probe, WX_SOURCE_POWER_FAIL);
}

void wx_probe_fade(wx_probe *probe, uint64_t cycles_ago) {
    if (probe->state.run.fade)
        return;
    if (OBSERVES(probe, fading))
        probe->observer->fading(probe->observer, cycles_ago);
    probe->state.run.fade = WX_FADE_BEGUN;
    probe->target->fade(probe->target, cycles_ago);
    wx_hang_disturb(probe);
}

static void begin_failing(wx_probe *probe, uint32_t words_kept) {
    if (WX_IF_SIMULATED(OBSERVES(probe, failing)))
        probe->observer->failing(probe->observer, words_kept);
    if (!words_kept) /* no watch has been told of the torn store */
        wx_look_for_unseen_writes(probe);
    wx_probe_warn_of_failure(probe);
}

static bool gives_way(wx_probe *probe) {
    wx_medium *medium = probe->radio.medium;
    if (!WX_IF_SIMULATED(medium) || probe->state.run.clock.nanoseconds < medium->pause_ns)
        return false;
    probe->work = WORK_PER_POLL;
    return medium->has_paused = true;
}

static void run_device(wx_probe *probe) {
    wx_target *target = probe->target;
    wx_run_state *run = &probe->state.run;
    wx_run request;
    wx_accesses accesses;
    wx_stop stop;
    plan_run(probe, &request);
    if (WX_IF_SIMULATED(probe->radio.medium)) {
        wx_medium *medium = probe->radio.medium;
        medium->next_run = request;
        if (gives_way(probe))
            return;
        request.until.nanoseconds = wx_least(request.until.nanoseconds, medium->pause_ns);
    }
    if (OBSERVES(probe, before_run) && !probe->observer->before_run(probe->observer, &request)) {
        run->running = false;
        if (!WX_IF_SIMULATED(OBSERVES(probe, stopped)))
            stop_running(probe, WX_STOPPED_OBSERVER, 0);
        return;
    }
    accesses.count = 0;
    uint32_t pc = request.resume ? program_counter(probe) : 0, sp = 0;
    bool alone = request.resume && (probe->state.watches.polling || wx_sites_need_step(probe, pc));
    if (alone) {
        request.until.instructions = run->clock.instructions + 1;
        sp = target->get_register(target, target->capabilities.sp_register);
        wx_sites_predict(probe, pc, &accesses);
        wx_lift_patches(probe, (wx_range){pc, 1});
    }
    if (probe->state.watches.tear_count)
        wx_tears_remember(probe);
    target->run(target, &request, &stop);
    uint64_t executed = stop.clock.instructions - run->clock.instructions;
    if (alone)
        wx_place_patches(probe, (wx_range){pc, 1});
    if (stop.clock.cycles != run->clock.cycles) {
        run->standstill = 0;
        run->announced = false;
        run->earlier_instants = run->instants;
    }
    if (WX_IF_SIMULATED(run->fade))
        run->faded_cycles += stop.clock.cycles - run->clock.cycles;
    run->clock = stop.clock;
    run->pc = stop.last_pc;
    probe->work += target->capabilities.is_real ? WORK_PER_POLL : executed + WORK_PER_STOP;
    if (target->failure)
        return;
    if (probe->state.schedule.stuck_register.mask)
        wx_hold_stuck_register(probe);
    if (OBSERVES(probe, after_run))
        probe->observer->after_run(probe->observer, &stop);
    uint32_t words_kept = probe->state.schedule.waiting_count ? wx_schedule_tear(probe) : 0;
    if (words_kept) {
        begin_failing(probe, words_kept);
        return;
    }
    bool has_run_alone = alone && executed && stop.last_pc == pc;
    if (!has_run_alone) /* nothing was predicted, or a handler has put the device to sleep */
        accesses.count = 0;
    for (uint32_t i = 0; i < stop.access_count; i++)
        wx_add_access(&accesses, &stop.accesses[i]);
    if (probe->state.watches.tear_count)
        wx_tears_judge_overwritten(probe, &accesses);
    handle_stop(probe, &stop, &accesses, has_run_alone && wx_sites_after(probe, pc, sp, stop.pc));
}

static void go_on_powered(wx_probe *probe) {
    wx_run_state *run = &probe->state.run;
    if (probe->state.watches.touched_count)
        wx_commit_copies(probe);
    if (probe->state.watches.faulted) {
        wx_fire_faulted_watches(probe);
        wx_run_instant(probe);
    } else if (OBSERVES(probe, must_stop) && probe->observer->must_stop(probe->observer)) {
        stop_running(probe, WX_STOPPED_OBSERVER, 0);
    } else if (run->request == WX_REQUEST_POWER_FAIL && WX_IF_SIMULATED(probe->target->fade) &&
               run->fade != WX_FADE_OVER) {
        run->request = WX_REQUEST_NONE;
        wx_probe_fade(probe, 0);
    } else if (run->request == WX_REQUEST_POWER_FAIL) {
        begin_failing(probe, 0);
    } else if (probe->state.schedule.waiting_count && wx_schedule_play(probe)) {
        return;
    } else if (run->request == WX_REQUEST_FINISH) {
        wx_probe_finish(probe);
    } else if (run->skip_requested) {
        run->skip_requested = false;
        wx_inject(probe, (wx_fault){.kind = WX_FAULT_SKIP});
    } else if (run->clock.cycles >= run->cycle_limit) {
        stop_running(probe, WX_STOPPED_LIMIT, 0);
    } else {
        run_device(probe);
    }
}

static bool is_supply_back(wx_probe *probe) {
    wx_target *target = probe->target;
    wx_supply_news news = target->await_supply(target, &probe->state.run.clock.nanoseconds);
    if (news == WX_SUPPLY_IS_ON && wx_hang_boots_repeat(probe))
        news = WX_SUPPLY_STARVES;
    if (news == WX_SUPPLY_RECHARGES)
        probe->work = WORK_PER_POLL;
    else if (news != WX_SUPPLY_IS_ON)
        stop_running(probe, WX_STOPPED_SUPPLY, news);
    return news == WX_SUPPLY_IS_ON;
}

static void go_on(wx_probe *probe) {
    wx_run_state *run = &probe->state.run;
    switch (run->phase) {
    case WX_PHASE_ON:
        go_on_powered(probe);
        break;
    case WX_PHASE_FAILING:
        if (run->request == WX_REQUEST_FINISH) {
            wx_probe_finish(probe);
            break;
        }
        run->request = WX_REQUEST_NONE;
        run->skip_requested = false;
        wx_inject(probe, (wx_fault){.kind = WX_FAULT_POWER_FAIL});
        break;
    case WX_PHASE_OFF:
        if (probe->state.schedule.waiting_count && wx_schedule_play(probe))
            break;
        if (gives_way(probe) ||
            (WX_IF_SIMULATED(probe->target->await_supply) && !is_supply_back(probe)) ||
            gives_way(probe))
            break;
        probe->target->power(probe->target, true);
        boot(probe, WX_BOOT_POWER_ON);
        break;
    case WX_PHASE_FINISHED:
        stop_running(probe, WX_STOPPED_FINISH, 0);
        break;
    }
}

static bool is_on_its_own(const wx_absence *absence) {
    return absence->is_away && absence->goes_on;
}

bool wx_probe_poll(wx_probe *probe) {
    wx_run_state *run = &probe->state.run;
    wx_absence *absence = &probe->link.absence;
    if (absence->stands_at_violation && is_on_its_own(absence)) {
        absence->stands_at_violation = false;
        absence->runs_ahead++;
        absence->passed = probe->link.events_sent;
        run->running = true;
    }
    for (probe->work = 0; run->running && probe->work < WORK_PER_POLL; probe->work++) {
        if (probe->target->failure) {
            stop_running(probe, WX_STOPPED_FAILURE, probe->target->failure);
        } else if (run->broken) {
            run->broken = false;
            stop_running(probe, WX_STOPPED_PROBLEM, 0);
        } else if (run->new_violation && !is_on_its_own(absence)) {
            run->new_violation = false;
            absence->stands_at_violation = true;
            stop_running(probe, WX_STOPPED_VIOLATION, 0);
        } else if (run->halt_requested) {
            run->halt_requested = false;
            stop_running(probe, WX_STOPPED_HALT, 0);
        } else {
            if (run->new_violation) /* its stop waits for the host to be back */
                absence->passed = probe->link.events_sent;
            go_on(probe);
        }
    }
    return run->running;
}
