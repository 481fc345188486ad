#include "instant.h"

#include "heap.h"
#include "report.h"
#include "timer.h"
#include "vm.h"
#include "watch.h"

/* Far more instants than a script has reason to spend on one cycle. */
enum { MAX_STANDSTILL = 100000 };

bool wx_fire_all(wx_probe *probe, wx_source_kind kind) {
    bool any = false;
    WX_EACH_SOURCE(source, module, probe) {
        if (source->kind == kind)
            any = wx_fire(probe, source);
    }
    return any;
}

static wx_rule *rule_of(wx_module *module, wx_value entry) {
    return WX_TABLE(wx_rule, module, rules) + wx_entry_number(entry);
}

static bool is_due(wx_module *module, const wx_rule *rule) {
    for (uint32_t link = 0; link < rule->link_count; link++)
        if (wx_linked_source(module, rule, link)->fired)
            return true;
    return rule->retried || rule->flags & WX_RULE_AIMS;
}

void wx_count_hit(wx_probe *probe) {
    wx_rule *rule = probe->machine.rule;
    rule->hits += rule->hits < UINT32_MAX;
    if (!rule->unfired)
        return;
    wx_value *is_unfired =
        &wx_at(probe, probe->state.heap.roots[WX_ROOT_CURSOR])->slot[WX_SLOT_IS_UNFIRED];
    rule->unfired -= *is_unfired == WX_TRUE;
    *is_unfired = WX_FALSE;
}

static bool run_handler(wx_probe *probe, wx_module *module, wx_rule *rule, wx_value closure) {
    probe->machine.rule = rule;
    probe->machine.rule_module = module;
    if (!(rule->flags & WX_RULE_COUNTS_ITSELF))
        wx_count_hit(probe);
    if (probe->state.run.standstill <= MAX_STANDSTILL)
        return wx_call(probe, closure);
    probe->state.run.standstill = 0;
    wx_fail(probe, WX_PROBLEM_STANDSTILL, WX_FALSE);
    wx_report_problem(probe, NULL, 0);
    return false;
}

void wx_run_instant(wx_probe *probe) {
    wx_run_state *run = &probe->state.run;
    wx_value *roots = probe->state.heap.roots;
    bool ran = false;
    run->standstill++;
    for (wx_value next = roots[WX_ROOT_SUBSCRIPTIONS]; next != WX_NIL && !run->broken;) {
        const wx_value *subscription = wx_at(probe, next)->slot;
        wx_value current = next;
        next = subscription[WX_SLOT_NEXT];
        if (!((uint32_t)wx_small_value(subscription[WX_SLOT_GROUPS]) & probe->fired) &&
            subscription[WX_SLOT_GROUPS] != wx_small(0))
            continue;
        wx_module *module = wx_module_in(probe, wx_entry_slot(subscription[WX_SLOT_RULE]));
        wx_rule *rule = rule_of(module, subscription[WX_SLOT_RULE]);
        if (!is_due(module, rule))
            continue;
        ran = true;
        roots[WX_ROOT_CURSOR] = current; /* the handler may move it */
        run->broken = !run_handler(probe, module, rule, subscription[WX_SLOT_HANDLER]);
        next = wx_at(probe, roots[WX_ROOT_CURSOR])->slot[WX_SLOT_NEXT];
    }
    roots[WX_ROOT_CURSOR] = WX_NIL;
    run->instants += ran;
    WX_EACH_MODULE(module, probe) {
        WX_EACH(wx_source, source, module, sources) {
            source->fired = false;
        }
        if (probe->fired != WX_ALL_GROUPS) /* so no rule was retried */
            continue;
        WX_EACH(wx_rule, rule, module, rules) {
            rule->retried = false;
        }
    }
    probe->fired = 0;
    if (probe->state.timers.count)
        wx_timers_end_instant(probe);
    if (probe->state.watches.touched_count)
        wx_commit_copies(probe);
}

void wx_run_instant_here(wx_probe *probe) {
    wx_target *target = probe->target;
    probe->state.run.pc = target->get_register(target, target->capabilities.pc_register);
    wx_run_instant(probe);
}

static uint8_t rank_of(const wx_probe *probe, wx_value subscription) {
    wx_value entry = wx_at(probe, subscription)->slot[WX_SLOT_RULE];
    return rule_of(wx_module_in(probe, wx_entry_slot(entry)), entry)->rank;
}

/* None for a rule that must be looked at in every instant. */
static uint32_t groups_of(wx_module *module, const wx_rule *rule) {
    uint32_t groups = 0;
    for (uint32_t link = 0; link < rule->link_count; link++)
        groups |= 1u << wx_linked_source(module, rule, link)->group;
    return rule->flags & WX_RULE_AIMS ? 0 : groups;
}

bool wx_subscribe(wx_probe *probe, wx_module *module, uint32_t number, const wx_value *closure) {
    wx_rule *rule = WX_TABLE(wx_rule, module, rules) + number;
    wx_value added = wx_allocate(probe, WX_OBJECT_VECTOR, WX_SUBSCRIPTION_SLOTS);
    if (added == WX_ABORT)
        return false;
    wx_value *link = &probe->state.heap.roots[WX_ROOT_SUBSCRIPTIONS];
    while (*link != WX_NIL && rank_of(probe, *link) <= rule->rank) {
        wx_value *other = wx_at(probe, *link)->slot;
        /* Only where a rule has several handlers, since the marks become a part of the state. */
        if (other[WX_SLOT_RULE] == wx_entry(module, number) && !rule->unfired) {
            other[WX_SLOT_IS_UNFIRED] = WX_TRUE;
            rule->unfired = 1;
        }
        link = &other[WX_SLOT_NEXT];
        probe->machine.steps_left--;
    }
    wx_value *subscription = wx_at(probe, added)->slot;
    subscription[WX_SLOT_IS_UNFIRED] = wx_boolean(rule->unfired);
    rule->unfired += rule->unfired > 0;
    subscription[WX_SLOT_NEXT] = *link;
    subscription[WX_SLOT_GROUPS] = wx_small((int32_t)groups_of(module, rule));
    subscription[WX_SLOT_RULE] = wx_entry(module, number);
    subscription[WX_SLOT_HANDLER] = *closure;
    rule->has_handler = true;
    *link = added;
    return true;
}

void wx_unsubscribe(wx_probe *probe, uint32_t slot) {
    for (wx_value *link = &probe->state.heap.roots[WX_ROOT_SUBSCRIPTIONS]; *link != WX_NIL;) {
        wx_value *subscription = wx_at(probe, *link)->slot;
        if (wx_entry_slot(subscription[WX_SLOT_RULE]) == slot)
            *link = subscription[WX_SLOT_NEXT];
        else
            link = &subscription[WX_SLOT_NEXT];
    }
}
