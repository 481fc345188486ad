#include "halting.h"

#include <stddef.h>

#include "state.h"

enum {
    NANOSECONDS = 1000000000,
    LONGEST_RUN = NANOSECONDS / 4, /* between two looks at the link */
    LONGEST_STEP = NANOSECONDS / 100,
    /* Only steps count instructions. The core's own limit, for taking turns, is further off. */
    MOST_STEPS = 1 << 20,
    STEPS_PER_RUN = 256,
};

static wx_halting *halting_of(wx_target *target) {
    return (wx_halting *)target;
}

/* The port, while it works. */
static wx_debug_port *port_of(wx_target *target) {
    wx_debug_port *port = halting_of(target)->port;
    if (port)
        target->failure = port->failure;
    return target->failure ? NULL : port;
}

static bool read(wx_target *target, uint32_t address, uint8_t *bytes, uint32_t size) {
    wx_debug_port *port = port_of(target);
    bool is_mapped = port && port->read(port, address, bytes, size);
    return port_of(target) && is_mapped;
}

static bool write(wx_target *target, uint32_t address, const uint8_t *bytes, uint32_t size) {
    wx_debug_port *port = port_of(target);
    bool is_mapped = port && port->write(port, address, bytes, size);
    return port_of(target) && is_mapped;
}

static uint32_t get_register(wx_target *target, uint32_t number) {
    wx_debug_port *port = port_of(target);
    bool exists = port && number < target->capabilities.register_count;
    uint32_t value = exists ? port->get_register(port, number) : 0;
    return port_of(target) ? value : 0;
}

static void set_register(wx_target *target, uint32_t number, uint32_t value) {
    wx_debug_port *port = port_of(target);
    if (port && number < target->capabilities.register_count)
        port->set_register(port, number, value);
    port_of(target);
}

static void skip(wx_target *target) {
    wx_debug_port *port = port_of(target);
    if (port)
        port->skip(port);
    port_of(target);
}

static void disarm_all(wx_target *target) {
    wx_halting *halting = halting_of(target);
    halting->armed.breakpoint_count = halting->armed.watchpoint_count = 0;
    halting->must_arm = true;
}

static uint64_t cost_of(const wx_capabilities *can, wx_watched_range range) {
    uint32_t span = can->watch_span, last = range.start + range.size - 1;
    return (uint64_t)can->watch_cost * (span ? last / span - range.start / span + 1 : 1);
}

/* For so many more breakpoints, and perhaps one more watchpoint. */
static bool has_room(const wx_halting *halting, uint32_t more, const wx_watched_range *watch) {
    const wx_capabilities *can = &halting->target.capabilities;
    const wx_armed *armed = &halting->armed;
    uint32_t for_code = armed->breakpoint_count + more;
    uint64_t for_data = watch ? cost_of(can, *watch) : 0;
    for (uint32_t i = 0; i < armed->watchpoint_count; i++)
        for_data += cost_of(can, armed->watchpoints[i]);
    if (for_code > WX_MAX_ARMED_BREAKPOINTS ||
        (watch && armed->watchpoint_count == WX_MAX_ARMED_WATCHPOINTS))
        return false;
    if (can->watch_comparators)
        return for_code <= can->comparators && for_data <= can->watch_comparators;
    return for_code + for_data <= can->comparators;
}

static bool breaks_at(const wx_halting *halting, uint32_t address) {
    for (uint32_t i = 0; i < halting->armed.breakpoint_count; i++)
        if (halting->armed.breakpoints[i] == address)
            return true;
    return false;
}

static bool arm_breakpoint(wx_target *target, uint32_t address) {
    wx_halting *halting = halting_of(target);
    if (breaks_at(halting, address))
        return true;
    if (address > target->capabilities.break_end - 1 || !has_room(halting, 1, NULL))
        return false;
    halting->armed.breakpoints[halting->armed.breakpoint_count++] = address;
    return halting->must_arm = true;
}

static bool arm_watchpoint(wx_target *target, uint32_t address, uint32_t size, uint8_t kinds) {
    wx_halting *halting = halting_of(target);
    wx_armed *armed = &halting->armed;
    uint32_t i = 0;
    while (i < armed->watchpoint_count &&
           (armed->watchpoints[i].start != address || armed->watchpoints[i].size != size))
        i++;
    if (i == armed->watchpoint_count) {
        wx_watched_range added = {address, size, 0};
        if (!has_room(halting, 0, &added))
            return false;
        armed->watchpoints[armed->watchpoint_count++] = added;
    }
    armed->watchpoints[i].kinds |= kinds;
    return halting->must_arm = true;
}

/* A patch that a lost link left behind would break the firmware for good. */
static bool arm_patches(wx_target *target) {
    (void)target;
    return false;
}

static void note_boot(wx_halting *halting) {
    halting->must_arm = halting->has_booted = true;
    halting->is_asleep = false;
    halting->last_pc = WX_UNKNOWN_PC;
}

/* The power is back before this returns, so that a device that waits for the host is powered. */
static void power(wx_target *target, bool on) {
    wx_halting *halting = halting_of(target);
    wx_debug_port *port = port_of(target);
    if (!halting->port)
        target->failure = WX_FAILURE_NOT_ATTACHED;
    if (!port || (on && halting->has_booted))
        return;
    if (on)
        port->reset(port);
    else
        target->blind_nanoseconds += port->power_cycle(port);
    note_boot(halting);
    port_of(target);
}

__attribute__((noinline)) static uint64_t scaled(uint64_t count, uint32_t times, uint32_t over) {
    return count / over * times + count % over * times / over;
}

static void count_time(wx_halting *halting, const wx_halt *halt) {
    bool was_asleep = halting->is_asleep && halt->is_asleep;
    uint64_t cycles = halt->cycles ? halt->cycles : 1;
    uint64_t by_time = scaled(halt->nanoseconds, halting->clock_hz, NANOSECONDS);
    /* A cycle counter may stand still in sleep. */
    if ((!halting->target.capabilities.cycle_counter || halt->is_asleep) && by_time > cycles)
        cycles = by_time;
    halting->clock.instructions += !was_asleep && halt->reason != WX_HALT_INTERRUPT;
    halting->clock.cycles += cycles;
    halting->clock.nanoseconds +=
        halt->nanoseconds ? halt->nanoseconds : scaled(cycles, NANOSECONDS, halting->clock_hz) + 1;
    halting->target.blind_nanoseconds += halt->blind_nanoseconds;
    halting->target.vague_accesses += halt->is_vague;
}

static uint32_t program_counter(wx_halting *halting) {
    return get_register(&halting->target, halting->target.capabilities.pc_register);
}

/* True if the core must hear of it, and then `stop` has the reason. */
static bool go(wx_halting *halting, wx_go how, uint64_t nanoseconds, wx_stop *stop) {
    wx_debug_port *port = port_of(&halting->target);
    wx_halt halt = {.last_pc = WX_UNKNOWN_PC};
    uint32_t from = program_counter(halting);
    if (port && halting->must_arm)
        port->arm(port, &halting->armed);
    halting->must_arm = false;
    if (port_of(&halting->target))
        port->go(port, how, nanoseconds, &halt);
    if (!port_of(&halting->target))
        return true;
    count_time(halting, &halt);
    halting->is_asleep = halt.is_asleep;
    halting->last_pc = halt.reason == WX_HALT_STEPPED ? from : halt.last_pc;
    stop->detail = halt.detail;
    stop->access_count = (uint32_t)wx_least(halt.access_count, WX_MAX_ACCESSES);
    __builtin_memcpy(stop->accesses, halt.accesses, sizeof halt.accesses);
    if (halt.reason == WX_HALT_RESET) {
        note_boot(halting);
        stop->access_count = 0;
        stop->reason = WX_STOP_RESET;
    } else if (halt.reason == WX_HALT_CRASH) {
        stop->reason = WX_STOP_CRASH;
    } else if (halt.reason == WX_HALT_INTERRUPT) {
        stop->reason = WX_STOP_INTERRUPT;
    } else if (halt.access_count) {
        stop->reason = WX_STOP_ACCESS;
    }
    return stop->reason != WX_STOP_LIMIT || halt.reason == WX_HALT_ASKED;
}

/* With a value torn, an interrupt that the port cannot tell of would use up the wait. */
static wx_go way_to_step(wx_halting *halting, const wx_run *request) {
    uint32_t pc = program_counter(halting);
    bool is_spinning = pc == halting->last_pc;
    bool is_alone = request->report_pauses || breaks_at(halting, pc);
    return is_alone && !is_spinning ? WX_GO_STEP_ALONE : WX_GO_STEP;
}

static uint64_t cycles_left(const wx_halting *halting, const wx_clock *until) {
    const wx_clock *now = &halting->clock;
    if (until->instructions <= now->instructions || until->cycles <= now->cycles ||
        until->nanoseconds <= now->nanoseconds)
        return 0;
    uint64_t nanoseconds = wx_least(until->nanoseconds - now->nanoseconds, 4ull * NANOSECONDS);
    return wx_least(until->cycles - now->cycles,
                    scaled(nanoseconds, halting->clock_hz, NANOSECONDS) + 1);
}

static void run_until_stop(wx_halting *halting, const wx_run *request, wx_stop *stop) {
    if (request->resume && !halting->is_asleep &&
        go(halting, way_to_step(halting, request), LONGEST_STEP, stop))
        return;
    for (uint32_t turns = 0; turns < STEPS_PER_RUN && port_of(&halting->target); turns++) {
        uint64_t cycles = cycles_left(halting, &request->until);
        uint64_t instructions = request->until.instructions - halting->clock.instructions;
        uint32_t horizon = halting->is_asleep ? 0 : halting->port->stepping_horizon;
        if (!cycles)
            return;
        if (halting->is_asleep
                ? request->report_pauses
                : request->stepping || breaks_at(halting, program_counter(halting))) {
            stop->reason = halting->is_asleep ? WX_STOP_PAUSE : WX_STOP_BREAKPOINT;
            return;
        }
        bool steps = request->stepping || instructions < MOST_STEPS || cycles <= horizon;
        uint64_t nanoseconds = LONGEST_STEP;
        if (!steps || halting->is_asleep)
            nanoseconds =
                wx_least(scaled(cycles - horizon, NANOSECONDS, halting->clock_hz) + 1, LONGEST_RUN);
        if (go(halting, steps ? way_to_step(halting, request) : WX_GO_FREELY, nanoseconds, stop))
            return;
    }
}

static void run(wx_target *target, const wx_run *request, wx_stop *stop) {
    wx_halting *halting = halting_of(target);
    *stop = (wx_stop){.reason = WX_STOP_LIMIT};
    run_until_stop(halting, request, stop);
    stop->pc = program_counter(halting);
    stop->last_pc = halting->last_pc == WX_UNKNOWN_PC ? stop->pc : halting->last_pc;
    stop->clock = halting->clock;
}

static void release(wx_target *target) {
    wx_halting *halting = halting_of(target);
    if (halting->port)
        halting->port->release(halting->port);
    halting->port = NULL;
    target->failure = WX_FAILURE_NOT_ATTACHED;
}

static void attach(wx_target *target, const wx_attachment *attachment) {
    wx_halting *halting = halting_of(target);
    wx_debug_port *port = halting->ports[attachment->wire];
    if (halting->port != port)
        release(target);
    halting->port = port;
    halting->clock_hz = attachment->clock_hz;
    halting->clock = (wx_clock){0};
    note_boot(halting);
    halting->has_booted = false;
    disarm_all(target);
    target->blind_nanoseconds = target->vague_accesses = 0;
    if (!port) {
        target->capabilities = (wx_capabilities){.watch_cost = 1, .is_real = true};
        target->failure =
            attachment->wire == WX_WIRE_NONE ? WX_FAILURE_NONE : WX_FAILURE_NOT_ATTACHED;
        return;
    }
    port->failure = WX_FAILURE_NONE;
    port->attach(port, attachment);
    target->capabilities = port->capabilities;
    target->capabilities.is_real = true;
    target->capabilities.patch_size = 0;
    port_of(target);
}

void wx_halting_init(wx_halting *halting, wx_debug_port *on_host, wx_debug_port *swd,
                     wx_debug_port *spy_bi_wire) {
    *halting = (wx_halting){
        .target = {.capabilities = {.watch_cost = 1, .is_real = true},
                   .failure = WX_FAILURE_NOT_ATTACHED,
                   .read = read,
                   .write = write,
                   .get_register = get_register,
                   .set_register = set_register,
                   .run = run,
                   .skip = skip,
                   .power = power,
                   .disarm_all = disarm_all,
                   .arm_breakpoint = arm_breakpoint,
                   .arm_watchpoint = arm_watchpoint,
                   .arm_patches = arm_patches,
                   .attach = attach,
                   .release = release},
        .ports =
            {[WX_WIRE_ON_HOST] = on_host, [WX_WIRE_SWD] = swd, [WX_WIRE_SPY_BI_WIRE] = spy_bi_wire},
    };
}
