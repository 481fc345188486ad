/* What triggers are compiled to, and reports. */
#include "instant.h"
#include "number.h"
#include "primitives.h"
#include "report.h"
#include "site.h"
#include "timer.h"
#include "vm.h"
#include "watch.h"

/* (%subscribe rule handler) */
WX_PRIMITIVE(subscribe) {
    wx_module *module = probe->machine.module;
    if (probe->machine.rule)
        return wx_fail(probe, WX_PROBLEM_LATE_HANDLER, WX_FALSE);
    if (wx_count_value(args[0]) >= module->rules.count || !wx_is(probe, args[1], WX_OBJECT_CLOSURE))
        return wx_fail(probe, WX_PROBLEM_RANGE, args[0]);
    return wx_subscribe(probe, module, wx_count_value(args[0]), &args[1]) ? WX_UNSPECIFIED
                                                                          : WX_ABORT;
}

static wx_source *source_in(wx_probe *probe, wx_value number) {
    wx_module *module = probe->machine.module;
    if (wx_count_value(number) < module->sources.count)
        return WX_TABLE(wx_source, module, sources) + wx_count_value(number);
    wx_fail(probe, WX_PROBLEM_RANGE, number);
    return NULL;
}

WX_PRIMITIVE(fired) {
    const wx_source *source = source_in(probe, args[0]);
    return source ? wx_boolean(source->fired) : WX_ABORT;
}

/* (%signal! source) */
WX_PRIMITIVE(signal) {
    wx_source *source = source_in(probe, args[0]);
    if (!source)
        return WX_ABORT;
    if (probe->machine.rule && source->kind == WX_SOURCE_SIGNAL)
        wx_fire(probe, source);
    return WX_UNSPECIFIED;
}

/* (%fire-next! source): in an instant of its own, before the device goes on. */
WX_PRIMITIVE(fire_next) {
    wx_source *source = source_in(probe, args[0]);
    if (!source)
        return WX_ABORT;
    probe->state.watches.faulted = source->faulted = true;
    return WX_UNSPECIFIED;
}

/* (%leave-frame! offset link-register): the frame is at SP plus the offset. */
WX_PRIMITIVE(leave_frame) {
    wx_target *target = probe->target;
    uint32_t sp = target->get_register(target, target->capabilities.sp_register);
    uint32_t link = wx_count_value(args[1]);
    wx_sites_return_in_place(probe, sp + wx_count_value(args[0]),
                             link < target->capabilities.register_count ? link : WX_NO_REGISTER);
    return WX_UNSPECIFIED;
}

/* (%fault-place 0) is the address that a fault model is to strike, and 1 gives the bit. */
WX_PRIMITIVE(fault_place) {
    const wx_fault *fault = &probe->state.schedule.model;
    return wx_make_unsigned(probe, wx_count_value(args[0]) ? fault->mask : fault->address);
}

WX_PRIMITIVE(count_hit) {
    if (probe->machine.rule)
        wx_count_hit(probe);
    return WX_UNSPECIFIED;
}

/* (%aim! address): moves the watch that the running rule aims. */
WX_PRIMITIVE(aim) {
    const wx_machine *machine = &probe->machine;
    uint32_t address = (uint32_t)wx_integer_value(probe, args[0]).magnitude;
    if (!machine->rule || !(machine->rule->flags & WX_RULE_AIMS))
        return wx_fail(probe, WX_PROBLEM_CANNOT, WX_FALSE);
    wx_source *source = wx_linked_source(machine->rule_module, machine->rule, 0);
    if (source->aimed && source->place.start == address)
        return WX_UNSPECIFIED;
    source->aimed = source->place.size <= UINT32_MAX - address;
    source->place.start = source->aimed ? address : 0;
    wx_copy_place(probe, machine->rule_module, source);
    return WX_UNSPECIFIED;
}

WX_PRIMITIVE(make_timer) {
    uint32_t number = wx_timer_make(probe, probe->machine.module->slot);
    if (number == WX_MAX_TIMERS)
        return wx_fail(probe, WX_PROBLEM_TIMERS, wx_small(WX_MAX_TIMERS));
    return wx_small((int32_t)number);
}

static wx_timer *timer_in(wx_probe *probe, wx_value number) {
    wx_timer_state *state = &probe->state.timers;
    if (wx_count_value(number) < state->count && state->timers[wx_count_value(number)].owner)
        return &state->timers[wx_count_value(number)];
    wx_fail(probe, WX_PROBLEM_RANGE, number);
    return NULL;
}

/* (%start-timer! timer mode duration): a number of cycles, or a pair of a symbol and nanoseconds.
 * To wait for a voltage, it is microvolts. */
WX_PRIMITIVE(start_timer) {
    wx_timer *timer = timer_in(probe, args[0]);
    wx_timer_mode mode = (wx_timer_mode)wx_least(wx_count_value(args[1]), WX_TIMER_ABOVE);
    bool in_nanoseconds = wx_is(probe, args[2], WX_OBJECT_PAIR);
    wx_value amount = in_nanoseconds ? wx_cdr(probe, args[2]) : args[2];
    if (!timer)
        return WX_ABORT;
    if (mode > WX_TIMER_PERIODIC && !WX_IF_SIMULATED(probe->target->microvolts))
        return wx_fail(probe, WX_PROBLEM_CANNOT, WX_FALSE);
    if (!wx_is_integer(probe, amount) || wx_integer_value(probe, amount).negative ||
        (mode == WX_TIMER_PERIODIC && amount == wx_small(0)))
        return wx_fail(probe, WX_PROBLEM_DURATION, args[2]);
    wx_timer_start(probe, timer, mode, wx_integer_value(probe, amount).magnitude, in_nanoseconds);
    return WX_UNSPECIFIED;
}

WX_PRIMITIVE(expired) {
    const wx_timer *timer = timer_in(probe, args[0]);
    return timer ? wx_boolean(timer->expired) : WX_ABORT;
}

/* (%report kind value ...) */
WX_PRIMITIVE(report) {
    wx_report_kind kind = (wx_report_kind)wx_least(wx_count_value(args[0]), WX_REPORT_VIOLATION);
    if (kind >= WX_REPORT_WARNING &&
        (count < 2 || !(wx_has_tag(args[1], WX_TAG_STRING) || wx_has_tag(args[1], WX_TAG_SYMBOL))))
        return wx_fail_type(probe, 't', count < 2 ? WX_FALSE : args[1]);
    wx_report(probe, kind, args + 1, count - 1);
    return WX_UNSPECIFIED;
}
