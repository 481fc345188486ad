#include "tear.h"

#include "instant.h"
#include "patch.h"

/* In instructions. An interrupt that switches threads may come back late or never, and the device
 * is stepped meanwhile. */
enum { PATIENCE = 16, LONGEST_INTERRUPT = 1000000, LONGEST_REAL_INTERRUPT = 10000 };

/* The scalar of one watch that holds a byte, or just that byte. */
static wx_range scalar_in(wx_module *module, const wx_source *source, uint32_t address) {
    if (!(source->flags & WX_WATCH_JOINS) || !source->aimed || !wx_contains(source->place, address))
        return (wx_range){address, 1};
    uint32_t start = address - source->place.start, end = start + 1;
    while (start && end - start < WX_LARGEST_SCALAR && wx_continues_scalar(module, source, start))
        start--;
    while (end - start < WX_LARGEST_SCALAR && wx_continues_scalar(module, source, end))
        end++;
    return (wx_range){source->place.start + start, end - start};
}

static wx_range widest_scalar_at(wx_probe *probe, uint32_t address) {
    wx_range widest = {address, 1};
    WX_EACH_WATCH(source, module, probe) {
        wx_range scalar = scalar_in(module, source, address);
        if (scalar.size > widest.size)
            widest = scalar;
    }
    return widest;
}

static uint8_t bytes_stored(wx_range scalar, wx_range store) {
    wx_range part = wx_intersection(scalar, store);
    return (uint8_t)(((1u << part.size) - 1) << (part.start - scalar.start));
}

bool wx_is_torn(const wx_probe *probe, wx_range range) {
    for (uint32_t i = 0; i < probe->state.watches.tear_count; i++) {
        const wx_tear *tear = &probe->state.watches.tears[i];
        uint8_t bytes = wx_overlap(tear->scalar, range) ? bytes_stored(tear->scalar, range) : 0;
        if (bytes & tear->stored && bytes & ~tear->stored)
            return true;
    }
    return false;
}

bool wx_is_torn_for(const wx_probe *probe, wx_module *module, const wx_source *source,
                    uint32_t address) {
    return wx_is_torn(probe, scalar_in(module, source, address));
}

static bool has_tear(const wx_watch_state *watches, wx_range scalar) {
    for (uint32_t i = 0; i < watches->tear_count; i++)
        if (wx_overlap(watches->tears[i].scalar, scalar))
            return true;
    return false;
}

static void end_tear(wx_probe *probe, uint32_t index) {
    wx_watch_state *watches = &probe->state.watches;
    wx_touch(probe, watches->tears[index].scalar);
    watches->mended = true;
    __builtin_memmove(watches->tears + index, watches->tears + index + 1,
                      (--watches->tear_count - index) * sizeof(wx_tear));
}

static wx_tear *open_tear(wx_probe *probe, wx_range scalar) {
    wx_watch_state *watches = &probe->state.watches;
    if (watches->tear_count == WX_MAX_TEARS)
        end_tear(probe, 0);
    bool is_reopened =
        WX_IF_SIMULATED(watches->overwritten.scalar.start == scalar.start &&
                        watches->overwritten.deadline == probe->state.run.clock.instructions);
    watches->tears[watches->tear_count] = (wx_tear){.scalar = scalar, .is_reopened = is_reopened};
    return &watches->tears[watches->tear_count++];
}

static void extend(wx_probe *probe, wx_tear *tear, uint8_t stored) {
    if (stored & ~tear->stored) /* or a loop could put it off for ever */
        tear->deadline = probe->state.run.clock.instructions + PATIENCE;
    tear->stored |= stored;
    tear->pc = probe->state.run.pc;
}

void wx_tears_note_store(wx_probe *probe, wx_range store) {
    wx_watch_state *watches = &probe->state.watches;
    /* Only the scalars at the two ends of a store can be covered in part. */
    wx_range scalar = {0, 0};
    for (uint32_t end = 0; end < 2; end++) {
        uint32_t address = store.start + end * (store.size - 1);
        if (wx_contains(scalar, address))
            break;
        scalar = widest_scalar_at(probe, address);
        if (wx_intersection(scalar, store).size < scalar.size && !has_tear(watches, scalar))
            open_tear(probe, scalar);
    }
    for (uint32_t i = watches->tear_count; i--;) {
        wx_tear *tear = &watches->tears[i];
        if (!wx_overlap(tear->scalar, store))
            continue;
        extend(probe, tear, bytes_stored(tear->scalar, store));
        if (tear->stored == bytes_stored(tear->scalar, tear->scalar))
            end_tear(probe, i);
    }
}

void wx_tears_note_scalar(wx_probe *probe, wx_range scalar) {
    const wx_watch_state *watches = &probe->state.watches;
    if (scalar.size > WX_LARGEST_SCALAR || has_tear(watches, scalar))
        return;
    uint8_t stored = 0;
    for (uint32_t i = 0; i < watches->touched_count; i++)
        if (wx_overlap(watches->touched[i], scalar))
            stored |= bytes_stored(scalar, watches->touched[i]);
    if (!stored || stored == bytes_stored(scalar, scalar))
        return;
    extend(probe, open_tear(probe, scalar), stored);
}

void wx_tears_remember(wx_probe *probe) {
    wx_watch_state *watches = &probe->state.watches;
    for (wx_tear *tear = watches->tears; tear < watches->tears + watches->tear_count; tear++)
        wx_read_device(probe, tear->scalar.start, tear->before, tear->scalar.size);
}

/* A polled watch has no accesses, so the bytes are compared too. A store that reaches further has
 * changed the neighbours as well, and those cannot be shown as they were. */
static bool is_stored_again(wx_probe *probe, const wx_tear *tear, const wx_accesses *accesses) {
    uint8_t now[WX_LARGEST_SCALAR], bytes = 0;
    for (uint32_t i = 0; i < accesses->count; i++) {
        wx_range store = {accesses->items[i].address, accesses->items[i].size};
        if (accesses->items[i].kind != WX_ACCESS_WRITE || !wx_overlap(tear->scalar, store))
            continue;
        if (wx_intersection(tear->scalar, store).size < store.size)
            return false;
        bytes |= bytes_stored(tear->scalar, store);
    }
    if (probe->state.watches.polling &&
        wx_read_device(probe, tear->scalar.start, now, tear->scalar.size))
        for (uint32_t i = 0; i < tear->scalar.size; i++)
            bytes |= (uint8_t)((now[i] != tear->before[i]) << i);
    return bytes & tear->stored;
}

void wx_tears_judge_overwritten(wx_probe *probe, const wx_accesses *accesses) {
    wx_watch_state *watches = &probe->state.watches;
    uint32_t pc = probe->state.run.pc;
    for (uint32_t i = watches->tear_count; i--;) {
        if (i >= watches->tear_count || !is_stored_again(probe, &watches->tears[i], accesses))
            continue;
        watches->overwritten = watches->tears[i];
        probe->state.run.pc = watches->overwritten.pc;
        end_tear(probe, i);
        if (wx_fire_changes(probe))
            wx_run_instant(probe);
        wx_commit_copies(probe);
        watches->overwritten.scalar.size = 0;
        if (WX_IF_SIMULATED(true))
            watches->overwritten.deadline = probe->state.run.clock.instructions;
    }
    probe->state.run.pc = pc;
}

const uint8_t *wx_tears_last_judged(wx_probe *probe, wx_range range) {
    const wx_watch_state *watches = &probe->state.watches;
    for (const wx_tear *tear = watches->tears; tear < watches->tears + watches->tear_count; tear++)
        if (wx_overlap(tear->scalar, range) && !tear->is_reopened)
            return NULL;
    WX_EACH_WATCH(source, module, probe) {
        if (source->flags & WX_WATCH_COPY && source->flags & WX_WATCH_JOINS && source->aimed &&
            wx_contains(source->place, range.start) &&
            wx_contains(source->place, range.start + range.size - 1))
            return (const uint8_t *)module + source->copy + (range.start - source->place.start);
    }
    return NULL;
}

void wx_tears_rewind(const wx_probe *probe, wx_range range, uint8_t *bytes) {
    const wx_tear *tear = &probe->state.watches.overwritten;
    for (uint32_t i = 0; i < tear->scalar.size; i++)
        if (wx_contains(range, tear->scalar.start + i))
            bytes[tear->scalar.start + i - range.start] = tear->before[i];
}

void wx_tears_note_interrupt(wx_probe *probe, uint32_t resumes_at) {
    wx_watch_state *watches = &probe->state.watches;
    for (wx_tear *tear = watches->tears; tear < watches->tears + watches->tear_count; tear++) {
        if (tear->is_interrupted)
            continue;
        tear->is_interrupted = true;
        tear->interrupted_at = probe->state.run.clock.instructions;
        tear->resumes_at = resumes_at;
    }
}

static bool is_due(wx_probe *probe, wx_tear *tear, uint64_t instructions) {
    wx_target *target = probe->target;
    if (tear->is_interrupted && instructions != WX_NEVER) {
        uint64_t away = instructions - tear->interrupted_at;
        uint32_t pc = target->get_register(target, target->capabilities.pc_register);
        bool is_simulated = WX_IF_SIMULATED(!target->capabilities.is_real);
        if (pc != tear->resumes_at &&
            away < (is_simulated ? LONGEST_INTERRUPT : LONGEST_REAL_INTERRUPT))
            return false;
        tear->is_interrupted = false;
        tear->deadline += away;
    }
    return tear->deadline <= instructions;
}

void wx_tears_expire(wx_probe *probe, uint64_t instructions) {
    wx_watch_state *watches = &probe->state.watches;
    for (uint32_t i = watches->tear_count; i--;) {
        if (!is_due(probe, &watches->tears[i], instructions))
            continue;
        if (!watches->touched_count) /* the instant is about that store alone */
            probe->state.run.pc = watches->tears[i].pc;
        end_tear(probe, i);
    }
}

uint64_t wx_tears_deadline(const wx_probe *probe) {
    uint64_t deadline = WX_NEVER, next = probe->state.run.clock.instructions + 1;
    for (uint32_t i = 0; i < probe->state.watches.tear_count; i++) {
        const wx_tear *tear = &probe->state.watches.tears[i];
        deadline = wx_least(deadline, tear->is_interrupted ? next : tear->deadline);
    }
    return deadline;
}
