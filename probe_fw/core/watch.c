#include "watch.h"

#include "instant.h"
#include "patch.h"
#include "tear.h"

enum { CHUNK = 64, LARGEST_PLAIN_STORE = 4 };

bool wx_arm_watches(wx_probe *probe) {
    wx_target *target = probe->target;
    probe->state.watches.polling = false;
    WX_EACH_MODULE(module, probe) {
        WX_EACH(wx_source, source, module, sources) {
            probe->state.watches.polling |= source->flags & WX_WATCH_POLLED;
        }
        WX_EACH(wx_watchpoint, point, module, watchpoints) {
            if (!target->arm_watchpoint(target, point->range.start, point->range.size,
                                        point->kinds))
                return false;
        }
    }
    return true;
}

static bool has_copy(const wx_source *source) {
    return source->flags & WX_WATCH_COPY && source->aimed;
}

static uint8_t *copy_at(wx_module *module, const wx_source *source, uint32_t address) {
    return (uint8_t *)module + source->copy + (address - source->place.start);
}

void wx_copy_place(wx_probe *probe, wx_module *module, wx_source *source) {
    if (has_copy(source))
        wx_read_device(probe, source->place.start, copy_at(module, source, source->place.start),
                       source->place.size);
}

/* The copy of a torn scalar keeps the last whole value, for `change` to compare with. */
static bool is_held_back(const wx_probe *probe, wx_module *module, const wx_source *source,
                         uint32_t address) {
    return probe->state.watches.tear_count && wx_is_torn_for(probe, module, source, address);
}

/* The first run of bytes in the range that differ from the copy; empty if there is none. */
static wx_range first_difference(wx_probe *probe, wx_module *module, const wx_source *source,
                                 wx_range range) {
    wx_range found = {0, 0};
    for (uint32_t done = 0; done < range.size; done += CHUNK) {
        uint8_t now[CHUNK];
        uint32_t start = range.start + done, size = (uint32_t)wx_least(CHUNK, range.size - done);
        const uint8_t *copy = copy_at(module, source, start);
        if (!wx_read_device(probe, start, now, size))
            continue;
        for (uint32_t i = 0; i < size; i++) {
            if (now[i] != copy[i] && !is_held_back(probe, module, source, start + i))
                found = (wx_range){found.size ? found.start : start + i, found.size + 1};
            else if (found.size)
                return found;
        }
    }
    return found;
}

static bool is_live(wx_probe *probe, wx_access access) {
    uint32_t sp =
        probe->target->get_register(probe->target, probe->target->capabilities.sp_register) +
        probe->target->capabilities.data_base;
    /* A pop has read what now lies just below SP. */
    return access.address + access.size + (access.kind == WX_ACCESS_READ) > sp;
}

static bool was_followed(const wx_watch_state *watches, wx_range range) {
    if (watches->followed_count > WX_MAX_FOLLOWED)
        return true;
    for (uint32_t i = 0; i < watches->followed_count; i++)
        if (wx_overlap(watches->followed[i], range))
            return true;
    return false;
}

static bool covers(wx_probe *probe, const wx_source *source, wx_access access) {
    wx_range range = {access.address, access.size};
    return source->kind >= WX_SOURCE_READ && source->aimed && wx_overlap(source->place, range) &&
           (!(source->flags & WX_WATCH_ABOVE_SP) || is_live(probe, access)) &&
           (!(source->flags & WX_WATCH_FOLLOWED) || was_followed(&probe->state.watches, range));
}

void wx_touch(wx_probe *probe, wx_range range) {
    wx_watch_state *watches = &probe->state.watches;
    if (watches->touched_count < WX_MAX_TOUCHED)
        watches->touched[watches->touched_count++] = range;
    else
        watches->touched[0] = wx_cover(watches->touched[0], range);
}

static bool note_access(wx_probe *probe, wx_access access) {
    wx_source_kind kind = access.kind == WX_ACCESS_READ ? WX_SOURCE_READ : WX_SOURCE_WRITE;
    wx_range range = {access.address, access.size};
    bool fired = false, may_tear = !WX_IF_SIMULATED(!probe->state.watches.tear_count);
    if (access.kind == WX_ACCESS_UPDATE) {
        wx_touch(probe, range);
        return false;
    }
    WX_EACH_WATCH(source, module, probe) {
        if (source->kind == kind && covers(probe, source, access))
            fired = wx_fire(probe, source);
        may_tear = may_tear || wx_splits_scalar(module, source, range);
    }
    if (kind == WX_SOURCE_WRITE) {
        wx_touch(probe, range);
        if (may_tear)
            wx_tears_note_store(probe, range);
    }
    return fired;
}

static bool is_touched(const wx_watch_state *watches, wx_range range) {
    for (uint32_t i = 0; i < watches->touched_count; i++)
        if (wx_overlap(watches->touched[i], range))
            return true;
    return false;
}

static bool poll(wx_probe *probe, wx_module *module, const wx_source *source) {
    bool fired = false;
    uint32_t end = source->place.start + source->place.size;
    for (uint32_t start = source->place.start; start < end;) {
        wx_range found = first_difference(probe, module, source, (wx_range){start, end - start});
        if (!found.size)
            break;
        found.size = (uint32_t)wx_least(found.size, UINT16_MAX);
        if (!is_touched(&probe->state.watches, found))
            fired |=
                note_access(probe, (wx_access){found.start, (uint16_t)found.size, WX_ACCESS_WRITE});
        start = found.start + found.size;
    }
    probe->work += source->place.size / CHUNK;
    return fired;
}

static bool fire_touched(wx_probe *probe) {
    const wx_watch_state *watches = &probe->state.watches;
    bool fired = false;
    WX_EACH_WATCH(source, module, probe) {
        for (uint32_t i = 0;
             source->kind == WX_SOURCE_CHANGE && source->aimed && i < watches->touched_count; i++) {
            if (!wx_overlap(source->place, watches->touched[i]))
                continue;
            wx_range found = first_difference(probe, module, source,
                                              wx_intersection(source->place, watches->touched[i]));
            if (found.size &&
                covers(probe, source,
                       (wx_access){found.start, (uint16_t)found.size, WX_ACCESS_WRITE}))
                fired = wx_fire(probe, source);
        }
    }
    return fired;
}

static bool retry_blocked_rules(wx_probe *probe) {
    bool any = false;
    WX_EACH_MODULE(module, probe) WX_EACH(wx_rule, rule, module, rules) {
        any |= rule->retried = rule->blocked;
        rule->blocked = false;
    }
    if (any)
        probe->fired = WX_ALL_GROUPS;
    return any;
}

bool wx_fire_changes(wx_probe *probe) {
    wx_watch_state *watches = &probe->state.watches;
    bool fired = watches->touched_count && fire_touched(probe);
    if (watches->mended)
        fired |= retry_blocked_rules(probe);
    watches->mended = false;
    return fired;
}

WX_COLD bool after_anything(wx_probe *probe, const wx_accesses *accesses, uint64_t instructions) {
    wx_watch_state *watches = &probe->state.watches;
    bool fired = false;
    for (uint32_t i = 0; i < accesses->count; i++)
        fired |= note_access(probe, accesses->items[i]);
    if (watches->polling) {
        WX_EACH_WATCH(source, module, probe) {
            if (source->flags & WX_WATCH_POLLED && source->aimed)
                fired |= poll(probe, module, source);
        }
    }
    if (watches->tear_count)
        wx_tears_expire(probe, instructions);
    return wx_fire_changes(probe) || fired;
}

/* Whether a store of whole scalars lies inside a watch that asks nothing more of it. */
static bool is_plain_for(wx_module *module, const wx_source *source, wx_range store) {
    return wx_contains(source->place, store.start) &&
           wx_contains(source->place, store.start + store.size - 1) &&
           !(source->flags & (WX_WATCH_ABOVE_SP | WX_WATCH_FOLLOWED)) &&
           !wx_splits_scalar(module, source, store);
}

WX_HOT bool differs(wx_probe *probe, const uint8_t *copy, wx_range store) {
    uint8_t now[LARGEST_PLAIN_STORE];
    if (!wx_read_device(probe, store.start, now, store.size))
        return false;
    for (uint32_t i = 0; i < store.size; i++)
        if (now[i] != copy[i])
            return true;
    return false;
}

bool wx_watches_after(wx_probe *probe, const wx_accesses *accesses, uint64_t instructions) {
    /* Mostly one plain store is all that has happened, and one pass will do. What it has fired
     * when it finds otherwise would be fired anyway. */
    wx_watch_state *watches = &probe->state.watches;
    const wx_access *access = &accesses->items[0];
    if (!WX_IF_SIMULATED(accesses->count == 1) || access->kind != WX_ACCESS_WRITE ||
        access->size > LARGEST_PLAIN_STORE || watches->tear_count || watches->touched_count ||
        watches->polling || watches->mended)
        return after_anything(probe, accesses, instructions);
    wx_range store = {access->address, access->size};
    bool fired = false;
    WX_EACH_WATCH(source, module, probe) {
        if (source->kind < WX_SOURCE_READ || !source->aimed || !wx_overlap(source->place, store))
            continue;
        if (!is_plain_for(module, source, store))
            return after_anything(probe, accesses, instructions);
        if (source->kind == WX_SOURCE_WRITE ||
            (source->kind == WX_SOURCE_CHANGE &&
             differs(probe, copy_at(module, source, store.start), store)))
            fired = wx_fire(probe, source);
    }
    watches->touched[0] = store;
    watches->touched_count = 1;
    return fired;
}

WX_COLD void commit_whole_scalars(wx_probe *probe, wx_module *module, const wx_source *source,
                                  wx_range part) {
    for (uint32_t address = part.start; address - part.start < part.size; address++)
        if (!is_held_back(probe, module, source, address))
            wx_read_device(probe, address, copy_at(module, source, address), 1);
}

void wx_commit_copies(wx_probe *probe) {
    wx_watch_state *watches = &probe->state.watches;
    for (uint32_t i = 0; i < watches->touched_count; i++) {
        WX_EACH_WATCH(source, module, probe) {
            if (!has_copy(source) || !wx_overlap(source->place, watches->touched[i]))
                continue;
            wx_range part = wx_intersection(source->place, watches->touched[i]);
            if (watches->tear_count)
                commit_whole_scalars(probe, module, source, part);
            else
                wx_read_device(probe, part.start, copy_at(module, source, part.start), part.size);
        }
    }
    watches->touched_count = 0;
}

void wx_watches_note_fault(wx_probe *probe, wx_range range) {
    wx_touch(probe, range);
    WX_EACH_WATCH(source, module, probe) {
        if (source->flags & WX_WATCH_FAULTS &&
            covers(probe, source, (wx_access){range.start, (uint16_t)range.size, WX_ACCESS_WRITE}))
            probe->state.watches.faulted = source->faulted = true;
    }
}

void wx_watches_note_input(wx_probe *probe) {
    WX_EACH_WATCH(source, module, probe) {
        bool may_be_register = has_copy(source) && source->place.size <= sizeof(uint32_t);
        if (may_be_register && !is_touched(&probe->state.watches, source->place) &&
            first_difference(probe, module, source, source->place).size)
            wx_watches_note_fault(probe, source->place);
    }
}

void wx_fire_faulted_watches(wx_probe *probe) {
    probe->state.watches.faulted = false;
    WX_EACH_SOURCE(source, module, probe) {
        if (source->faulted)
            wx_fire(probe, source);
        source->faulted = false;
    }
}

void wx_follow(wx_probe *probe, wx_range range) {
    wx_watch_state *watches = &probe->state.watches;
    for (uint32_t i = 0; i < wx_least(watches->followed_count, WX_MAX_FOLLOWED); i++)
        if (watches->followed[i].start == range.start && watches->followed[i].size == range.size)
            return;
    watches->followed[watches->followed_count++ % WX_MAX_FOLLOWED] = range;
    if (watches->followed_count == 3 * WX_MAX_FOLLOWED) /* it stays above the ring's size */
        watches->followed_count -= WX_MAX_FOLLOWED;
}

void wx_look_for_unseen_writes(wx_probe *probe) {
    WX_EACH_WATCH(source, module, probe) {
        if (source->flags & WX_WATCH_BY_SITES && has_copy(source))
            probe->state.watches.unseen_writes +=
                first_difference(probe, module, source, source->place).size > 0;
    }
}

void wx_watches_boot(wx_probe *probe) {
    wx_watch_state *watches = &probe->state.watches;
    watches->tear_count = watches->followed_count = watches->touched_count = 0;
    watches->faulted = false;
    WX_EACH_MODULE(module, probe) {
        WX_EACH(wx_source, source, module, sources) {
            source->faulted = false;
            wx_copy_place(probe, module, source);
        }
        WX_EACH(wx_rule, rule, module, rules) {
            rule->blocked = false;
        }
    }
}
