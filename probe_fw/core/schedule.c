#include "schedule.h"

#include "hang.h"
#include "link.h"
#include "module.h"
#include "patch.h"
#include "watch.h"

static void send_fault(wx_probe *probe, const wx_fault *fault) {
    WX_BEGIN_EVENT(probe, fault, .kind = fault->kind, .address = fault->address,
                   .size = fault->size, .mask = fault->mask, .value = fault->value,
                   .boot = fault->boot, .cycle = fault->cycle, .announced = fault->announced,
                   .pc = fault->pc);
    wx_link_end(probe);
}

static bool change_memory(wx_probe *probe, const wx_fault *fault) {
    wx_target *target = probe->target;
    uint8_t bytes[sizeof fault->mask];
    wx_range *rewound = &probe->state.watches.overwritten.scalar;
    if (wx_overlap(*rewound, (wx_range){fault->address, fault->size}))
        rewound->size = 0; /* a fault strikes the device as it is */
    if (fault->size > UINT32_MAX - fault->address ||
        !wx_read_device(probe, fault->address, bytes, fault->size))
        return false;
    for (uint32_t i = 0; i < fault->size; i++) {
        uint8_t mask = (uint8_t)(fault->mask >> 8 * i);
        uint8_t value =
            fault->kind == WX_FAULT_FLIP ? (uint8_t)~bytes[i] : (uint8_t)(fault->value >> 8 * i);
        bytes[i] = (uint8_t)((bytes[i] & ~mask) | (value & mask));
        if (fault->kind == WX_FAULT_STICK &&
            !(WX_IF_SIMULATED(target->stick) &&
              target->stick(target, fault->address + i, mask, value)))
            return false;
    }
    wx_watches_note_fault(probe, (wx_range){fault->address, fault->size});
    return wx_write_device(probe, fault->address, bytes, fault->size);
}

static void change_register(wx_target *target, const wx_fault *fault) {
    uint64_t old = target->get_register(target, fault->address);
    uint64_t mask = fault->kind == WX_FAULT_SET_REGISTER ? UINT64_MAX : fault->mask;
    uint64_t value = fault->kind == WX_FAULT_FLIP_REGISTER ? ~old : fault->value;
    if (fault->kind == WX_FAULT_SET_REGISTER || (old ^ value) & mask)
        target->set_register(target, fault->address, (uint32_t)((old & ~mask) | (value & mask)));
}

void wx_hold_stuck_register(wx_probe *probe) {
    change_register(probe->target, &probe->state.schedule.stuck_register);
}

static bool fire_model(wx_probe *probe, const wx_fault *fault) {
    wx_module *module = wx_module_in(probe, 0);
    if (!module || fault->value >= module->sources.count)
        return false;
    probe->state.schedule.model = *fault;
    probe->state.watches.faulted = WX_TABLE(wx_source, module, sources)[fault->value].faulted =
        true;
    return true;
}

static bool apply(wx_probe *probe, const wx_fault *fault, uint32_t pc) {
    wx_target *target = probe->target;
    wx_run_state *run = &probe->state.run;
    switch (fault->kind) {
    case WX_FAULT_POWER_FAIL:
        target->power(target, false);
        run->phase = WX_PHASE_OFF;
        if (WX_IF_SIMULATED(true))
            run->fade = WX_FADE_NONE;
        return true;
    case WX_FAULT_SET_REGISTER:
    case WX_FAULT_FLIP_REGISTER:
    case WX_FAULT_STICK_REGISTER:
        if (fault->address >= target->capabilities.register_count)
            return false;
        if (fault->kind == WX_FAULT_STICK_REGISTER)
            probe->state.schedule.stuck_register = *fault;
        change_register(target, fault);
        run->announced &= target->get_register(target, target->capabilities.pc_register) == pc;
        return true;
    case WX_FAULT_MODEL:
        return fire_model(probe, fault);
    case WX_FAULT_INPUT:
        if (fault->mask > WX_INPUT_INTERRUPT || !WX_IF_SIMULATED(target->input) ||
            !target->input(target, (wx_input_kind)fault->mask, fault->address,
                           (uint32_t)fault->value))
            return false;
        wx_watches_note_input(probe);
        return true;
    case WX_FAULT_DRAIN:
        if (!WX_IF_SIMULATED(target->input) ||
            !target->input(target, WX_INPUT_DRAIN, 0, (uint32_t)wx_least(fault->value, UINT32_MAX)))
            return false;
        wx_watches_note_input(probe);
        return true;
    case WX_FAULT_SKIP:
        wx_lift_patches(probe, (wx_range){pc, 1});
        target->skip(target);
        run->announced = false;
        return wx_place_patches(probe, (wx_range){pc, 1});
    default:
        return change_memory(probe, fault);
    }
}

bool wx_inject(wx_probe *probe, wx_fault fault) {
    const wx_run_state *run = &probe->state.run;
    wx_schedule *schedule = &probe->state.schedule;
    if (schedule->is_deaf)
        return true;
    fault.boot = run->boots;
    fault.cycle = run->clock.cycles;
    fault.announced = run->announced;
    fault.pc = probe->target->get_register(probe->target, probe->target->capabilities.pc_register);
    if (!apply(probe, &fault, fault.pc))
        return false;
    if (probe->state.heap.roots[WX_ROOT_CURSOR] != WX_NIL &&
        probe->machine.rule->flags & WX_RULE_STANDS_IN)
        return true;
    /* Inputs are the usual course of things, and would crowd out the faults. */
    if (fault.kind != WX_FAULT_INPUT && !probe->stepper.is_discreet)
        schedule->recent[schedule->applied++ % WX_RECENT_FAULTS] = fault;
    if (schedule->streamed)
        send_fault(probe, &fault);
    wx_hang_disturb(probe);
    return true;
}

bool wx_inject_bytes(wx_probe *probe, uint32_t address, const uint8_t *bytes, uint32_t size) {
    for (uint32_t done = 0; done < size;) {
        wx_fault fault = {.kind = WX_FAULT_POKE, .address = address + done};
        for (; fault.size < sizeof fault.mask && done < size; fault.size++) {
            fault.mask |= (uint64_t)UINT8_MAX << 8 * fault.size;
            fault.value |= (uint64_t)bytes[done++] << 8 * fault.size;
        }
        if (!wx_inject(probe, fault))
            return false;
    }
    return true;
}

void wx_report_recent_faults(wx_probe *probe) {
    const wx_schedule *schedule = &probe->state.schedule;
    uint64_t count = schedule->streamed ? 0 : wx_least(schedule->applied, WX_RECENT_FAULTS);
    for (; count; count--)
        send_fault(probe, &schedule->recent[(schedule->applied - count) % WX_RECENT_FAULTS]);
}

void wx_arm_schedule(wx_probe *probe) {
    wx_schedule *schedule = &probe->state.schedule;
    schedule->steps = schedule->waiting_count && schedule->waiting[0].hits &&
                      !probe->target->arm_breakpoint(probe->target, schedule->waiting[0].pc);
}

bool wx_schedule_fault(wx_probe *probe, wx_fault fault) {
    wx_schedule *schedule = &probe->state.schedule;
    if (schedule->waiting_count == WX_MAX_SCHEDULED)
        return false;
    schedule->waiting[schedule->waiting_count++] = fault;
    if (schedule->waiting_count == 1 && fault.hits)
        wx_arm_all(probe);
    return true;
}

/* The next fault, once its boot has come and its cycle is known. */
static const wx_fault *timed(wx_probe *probe) {
    const wx_run_state *run = &probe->state.run;
    wx_fault *next = probe->state.schedule.waiting;
    if (next->relative && !next->hits && next->boot == run->boots) {
        next->relative = false;
        next->cycle += run->boot_clock.cycles;
    }
    return next->relative || next->boot > run->boots ? NULL : next;
}

static bool is_torn(const wx_fault *fault) {
    return fault->kind == WX_FAULT_POWER_FAIL && fault->mask;
}

static bool is_due(wx_probe *probe) {
    const wx_run_state *run = &probe->state.run;
    const wx_fault *next = timed(probe);
    if (!next || next->cycle != run->clock.cycles)
        return next && next->cycle < run->clock.cycles;
    return (run->announced || !next->announced) &&
           run->instants - run->earlier_instants >= next->instants;
}

static wx_fault take(wx_probe *probe) {
    wx_schedule *schedule = &probe->state.schedule;
    wx_fault fault = schedule->waiting[0];
    __builtin_memmove(schedule->waiting, schedule->waiting + 1,
                      --schedule->waiting_count * sizeof fault);
    probe->state.run.halt_requested |= fault.then_halt;
    if (schedule->waiting_count && schedule->waiting[0].hits)
        wx_arm_all(probe);
    return fault;
}

void wx_schedule_limit(wx_probe *probe, wx_run *request) {
    const wx_run_state *run = &probe->state.run;
    const wx_schedule *schedule = &probe->state.schedule;
    const wx_fault *next = timed(probe);
    if (!next) {
        request->stepping |= schedule->steps && schedule->waiting[0].boot == run->boots;
        return;
    }
    /* One that waits to be announced needs a stop just before the next instruction. */
    bool is_now = next->cycle <= run->clock.cycles;
    request->stepping |= is_now;
    request->until.cycles = wx_least(request->until.cycles, next->cycle + is_now);
}

bool wx_schedule_count_hit(wx_probe *probe, uint32_t pc) {
    const wx_run_state *run = &probe->state.run;
    wx_fault *next = probe->state.schedule.waiting;
    if (!next->hits || next->pc != pc || next->boot != run->boots || --next->hits)
        return false;
    next->relative = false;
    next->cycle += run->clock.cycles;
    wx_arm_all(probe); /* or a real device would go on stopping there */
    return is_due(probe);
}

uint32_t wx_schedule_tear(wx_probe *probe) {
    const wx_fault *next = timed(probe);
    if (!next || !is_torn(next) || next->cycle > probe->state.run.clock.cycles)
        return 0;
    uint32_t kept = (uint32_t)take(probe).mask;
    if (WX_IF_SIMULATED(probe->target->tear) && probe->target->tear(probe->target, kept))
        return kept;
    probe->state.run.request = WX_REQUEST_POWER_FAIL; /* after the whole store, then */
    return 0;
}

bool wx_schedule_play(wx_probe *probe) {
    if (is_torn(probe->state.schedule.waiting) || !is_due(probe))
        return false;
    wx_fault fault = take(probe);
    const wx_run_state *run = &probe->state.run;
    if (fault.kind == WX_FAULT_POWER_FAIL && WX_IF_SIMULATED(probe->target->fade) &&
        run->phase == WX_PHASE_ON)
        wx_probe_fade(probe, run->clock.cycles - fault.cycle);
    else if (fault.kind == WX_FAULT_POWER_FAIL)
        probe->state.run.request = WX_REQUEST_POWER_FAIL;
    else
        wx_inject(probe, fault);
    return true;
}
