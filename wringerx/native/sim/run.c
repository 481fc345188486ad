#include "wringerx/native/sim/run.h"

#include "wringerx/native/sim/clock.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/debug_unit.h"
#include "wringerx/native/sim/lasting.h"
#include "wringerx/native/sim/meter.h"
#include "wringerx/native/sim/peripheral.h"
#include "wringerx/native/sim/power.h"
#include "wringerx/native/sim/supply.h"

/* In cycles, so that the time at its end cannot overflow. */
#define LONGEST_REST ((uint64_t)1 << 36)

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static wx_idle_cause idle_cause(const wx_sim *sim) {
    wx_sim_wait wait;
    return wx_sim_could_be_waiting(sim, 0, &wait) ? WX_IDLE_UNLESS_INTERRUPTED : WX_IDLE_FOR_GOOD;
}

/* Passes, in one step, the turns of a jump to itself up to the first that reaches a limit. */
static void spin(wx_bookkeeping *books, uint32_t turn_cycles, uint64_t instructions,
                 uint64_t cycles) {
    uint64_t turns = least(instructions, (cycles - 1) / turn_cycles + 1);
    books->instructions += turns;
    books->cycles += turns * turn_cycles;
}

/* One transfer at a time, so that a watchpoint or a power failure can come between two. */
static void lend_bus(wx_sim *sim) {
    const wx_peripheral *master = &sim->peripherals[sim->identity.bus_master - 1];
    master->model->use_bus(sim, master);
    if (!sim->target.capabilities.sees_dma)
        sim->debug.hit_count = 0;
}

static inline void update_meter(wx_sim *sim) {
    if (sim->books.meter.is_stale || !wx_meter_keeps_code(sim, wx_pc(sim)))
        wx_meter_update(sim, wx_now_ns(sim));
}

/* The entry to an interrupt that ends a sleep draws what the handler does. */
static bool take_interrupt(wx_sim *sim) {
    if (!sim->identity.asleep)
        return sim->core->take_interrupt(sim);
    uint64_t woken_ns = wx_now_ns(sim);
    bool is_taken = sim->core->take_interrupt(sim);
    if (!sim->identity.asleep)
        wx_meter_update(sim, woken_ns);
    return is_taken;
}

/* The first cycle at which the request's time or voltage ends the run, as things stand. */
static uint64_t timed_limit(const wx_sim *sim, const wx_run *request) {
    uint64_t ns = request->until.nanoseconds;
    if (request->voltages.low | request->voltages.high)
        ns = least(ns, wx_supply_leaves(sim, request->voltages));
    return ns == WX_NEVER ? ns : wx_cycle_at(sim, ns);
}

static bool can_end_idle(const wx_sim *sim, const wx_run *request) {
    return wx_peripherals_can_end_idle(sim) ||
           (sim->supply &&
            (wx_supply_can_end_idle(sim) || wx_supply_leaves(sim, request->voltages) != WX_NEVER));
}

static wx_stop_reason run_powered(wx_sim *sim, const wx_run *request, wx_stop *stop) {
    wx_bookkeeping *books = &sim->books;
    const wx_identity *identity = &sim->identity;
    const wx_core *core = sim->core;
    const uint64_t instruction_limit = request->until.instructions;
    const bool is_timed =
        request->until.nanoseconds != WX_NEVER || request->voltages.low | request->voltages.high;

    uint64_t timed_cycle = WX_NEVER, timed_rate = 0, timed_epoch = 0;

    update_meter(sim);
    if (request->resume && !identity->asleep && !identity->reset_pending &&
        !core->execute(sim, 1, 1, stop))
        return stop->reason;

    for (;;) {
        if (identity->asleep != books->sleep_signalled) {
            books->sleep_signalled = identity->asleep;
            wx_peripherals_notify(sim, WX_SIGNAL_SLEEP);
            books->meter.is_stale = true;
        }
        update_meter(sim);
        if (wx_debug_must_stop(sim))
            return WX_STOP_ACCESS;
        /* Firmware that polls comes by at each turn, and the division is slow. */
        if (is_timed &&
            (sim->supply || timed_rate != sim->cycle_ps || timed_epoch != books->epoch_cycle)) {
            timed_cycle = timed_limit(sim, request);
            timed_rate = sim->cycle_ps;
            timed_epoch = books->epoch_cycle;
        }
        uint64_t cycle_limit = least(request->until.cycles, timed_cycle);
        if (books->instructions >= instruction_limit || books->cycles >= cycle_limit)
            return WX_STOP_LIMIT;
        if (request->report_pauses &&
            (identity->asleep ||
             (identity->reset_pending && identity->reset_cause != WX_BOOT_WATCHDOG)))
            return WX_STOP_PAUSE;
        if (books->cycles >= books->attention_cycle) {
            bool is_supply_due = books->cycles >= books->meter.due_cycle;
            if (is_supply_due && (stop->detail = wx_supply_attend(sim)) != WX_SUPPLY_IS_ON)
                return WX_STOP_SUPPLY;
            if (is_supply_due && !(request->voltages.low | request->voltages.high))
                wx_supply_look_ahead(sim);
            wx_events_fire(sim);
            update_meter(sim);
            if (wx_debug_must_stop(sim)) {
                stop->detail = 1;
                return WX_STOP_ACCESS;
            }
            if (identity->reset_pending) {
                stop->detail = identity->reset_cause;
                wx_power_reset(sim);
                return WX_STOP_RESET;
            }
            if (sim->supply) /* the voltage may have taken another course */
                continue;
        }
        uint32_t pc = wx_pc(sim);
        if (identity->bus_master) {
            lend_bus(sim);
            continue;
        }
        if (identity->interrupts | identity->raised && take_interrupt(sim)) {
            wx_note_jump(sim, pc, pc, wx_pc(sim));
            if (!request->report_pauses)
                continue;
            stop->detail = pc;
            return WX_STOP_INTERRUPT;
        }

        /* A jump to itself is idle only once it has run, so that a breakpoint on it is seen. */
        bool looped = pc == books->last_pc && !identity->interrupts_delayed;
        uint32_t turn_cycles = looped && !identity->asleep ? core->spin_cycles(sim) : 0;
        bool breaks = !identity->asleep && (request->stepping || wx_debug_breaks_at(sim, pc));
        if (identity->asleep || turn_cycles) {
            bool endless = cycle_limit == WX_NEVER && !breaks &&
                           (identity->asleep || instruction_limit == WX_NEVER);
            if ((request->report_idle || endless) && !can_end_idle(sim, request)) {
                stop->detail = idle_cause(sim);
                return WX_STOP_IDLE;
            }
        }
        if (breaks)
            return WX_STOP_BREAKPOINT;

        uint64_t instructions = instruction_limit - books->instructions;
        uint64_t cycles = least(cycle_limit, books->attention_cycle) - books->cycles;
        if (identity->asleep) {
            books->cycles += cycles;
            books->meter.slept_cycles += cycles;
        } else if (turn_cycles) {
            spin(books, turn_cycles, instructions, cycles);
        } else if (!core->execute(sim, instructions, cycles, stop)) {
            return stop->reason;
        }
    }
}

uint64_t wx_sim_rests_until(wx_sim *sim, const wx_run *request) {
    const wx_bookkeeping *books = &sim->books;
    const wx_identity *identity = &sim->identity;
    uint32_t pc = wx_pc(sim);
    bool rests = identity->asleep ||
                 (pc == books->last_pc && !identity->interrupts_delayed && !request->stepping &&
                  !wx_debug_breaks_at(sim, pc) && sim->core->spin_cycles(sim));
    if (!rests || identity->interrupts | identity->raised || identity->bus_master ||
        identity->asleep != books->sleep_signalled || books->meter.is_stale ||
        request->report_pauses)
        return wx_now_ns(sim);
    uint64_t cycle =
        least(least(books->attention_cycle, request->until.cycles), timed_limit(sim, request));
    return wx_ns_at(
        sim, least(cycle < books->cycles ? books->cycles : cycle, books->cycles + LONGEST_REST));
}

static wx_stop_reason wait_unpowered(wx_sim *sim, uint64_t until_ns) {
    uint64_t now = wx_now_ns(sim);
    if (until_ns != WX_NEVER && until_ns > now)
        sim->books.unpowered_ns += until_ns - now;
    if (sim->supply)
        wx_supply_idle(sim);
    return WX_STOP_LIMIT;
}

void wx_sim_run(wx_target *target, const wx_run *request, wx_stop *stop) {
    wx_sim *sim = wx_sim_of(target);
    wx_debug_unit *debug = &sim->debug;
    if (debug->watches_changed)
        wx_debug_mark_watches(sim);
    debug->hit_count = 0;
    debug->lasting_changed = false;
    if (sim->lasting)
        sim->lasting->step_size = 0;
    stop->detail = 0;
    stop->reason = sim->identity.powered ? run_powered(sim, request, stop)
                                         : wait_unpowered(sim, request->until.nanoseconds);
    if (sim->supply)
        wx_supply_catch_up(sim);
    stop->pc = wx_pc(sim);
    stop->last_pc = sim->books.last_pc == WX_NO_PC ? stop->pc : sim->books.last_pc;
    stop->clock = (wx_clock){sim->books.instructions, sim->books.cycles, wx_now_ns(sim)};
    stop->access_count = debug->hit_count;
    for (uint32_t i = 0; i < debug->hit_count; i++) {
        const wx_access *hit = &debug->hits[i];
        stop->accesses[i] = (wx_access){hit->address, hit->size, hit->kind};
    }
}
