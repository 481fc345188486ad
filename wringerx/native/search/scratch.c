#include "wringerx/native/search/scratch.h"

#include <stdlib.h>
#include <string.h>

#include "probe_fw/core/module.h"
#include "wringerx/native/sim/hash.h"
#include "wringerx/native/sim/lasting.h"
#include "wringerx/native/sim/memory.h"

/* A forgotten byte is one that counts as never written. */
enum { KEPT, SCRATCH, NEEDED };

static bool is_in_trial(const wx_scratch *self) {
    return self->sim->lasting->trial.is_open;
}

static void need(wx_scratch *self, uint32_t offset) {
    if (self->roles[offset] == SCRATCH) {
        self->roles[offset] = NEEDED;
        self->is_wrong = true;
    }
}

/* The bytes of the room for the stack that lie below SP. More than all of them if SP is elsewhere.
 */
static uint32_t free_room(const wx_scratch *self) {
    const wx_capabilities *can = &self->sim->target.capabilities;
    return self->sim->identity.registers[can->sp_register] + can->data_base - self->stack_address;
}

/* Only where something has been pushed: an AVR sets SP by halves, and so strays for a moment. */
static void follow_stack(wx_scratch *self) {
    uint32_t room = free_room(self);
    const uint8_t *written = self->sim->memory.written + self->stack.start;
    if (room < self->never_stack &&
        (written[room] || (room + 1 < self->stack.size && written[room + 1])))
        self->never_stack = room;
}

/* A checkpoint copies whole frames, with the slots that are yet to be filled, or all of RAM. What
 * it finds where the stack has never been is no leftover, and may be a heap. */
static void load_from_stack(wx_scratch *self, uint32_t place) {
    if (!is_in_trial(self))
        self->is_wrong = self->needs_stack = true;
    else if (place < self->never_stack && place < free_room(self))
        self->is_wrong = self->needs_heap = true;
}

static void load(wx_tap *tap, uint32_t offset, uint32_t size) {
    wx_scratch *self = (wx_scratch *)tap;
    follow_stack(self);
    for (uint32_t at = offset; at < offset + size; at++) {
        if (self->sim->memory.written[at])
            continue;
        need(self, at);
        if (at - self->stack.start < self->stack.size)
            load_from_stack(self, at - self->stack.start);
    }
}

static void store(wx_tap *tap, uint32_t offset) {
    wx_scratch *self = (wx_scratch *)tap;
    follow_stack(self);
    if (self->keeps_stores && !is_in_trial(self))
        need(self, offset);
}

/* A watch's copy keeps what is forgotten, and no fingerprint has it. So that counts as a read. */
static void load_what_is_copied(wx_scratch *self, wx_sim_range forgotten) {
    WX_EACH_SOURCE(source, module, self->probe) {
        wx_range range = {forgotten.start, forgotten.size};
        if (!(source->flags & WX_WATCH_COPY && source->aimed && wx_overlap(source->place, range)))
            continue;
        range = wx_intersection(source->place, range);
        load(&self->tap, wx_offset(&self->sim->memory, range.start), range.size);
    }
}

bool wx_scratch_init(wx_scratch *self, wx_probe *probe, const wx_search_config *config) {
    wx_sim *sim = wx_sim_of(probe->target);
    const wx_memory *memory = &sim->memory;
    *self = (wx_scratch){.tap = {.load = load, .store = store},
                         .sim = sim,
                         .probe = probe,
                         .roles = calloc(memory->size, 1),
                         .flashed = malloc(memory->size),
                         .stack = {wx_offset(memory, config->stack.start), config->stack.size},
                         .stack_address = config->stack.start};
    if (!self->roles || !self->flashed)
        return false;
    memcpy(self->flashed, memory->bytes, memory->size);
    for (uint32_t i = 0; i < config->scratch_count; i++)
        memset(self->roles + wx_offset(memory, config->scratch[i].start), SCRATCH,
               config->scratch[i].size);
    sim->tap = &self->tap;
    sim->lasting->marks_reads = config->scratch_count;
    wx_lasting_mark(sim);
    return true;
}

void wx_scratch_deinit(wx_scratch *self) {
    if (self->sim)
        self->sim->tap = NULL;
    free(self->roles);
    free(self->flashed);
}

void wx_scratch_begin_run(wx_scratch *self, const wx_search_config *config, bool is_steady) {
    self->keeps_stores = is_steady;
    self->never_stack = config->may_have_heap ? self->stack.size : 0;
}

static bool has_any(const uint8_t *roles, const uint8_t *written) {
    uint8_t any = 0;
    for (uint32_t i = 0; i < WX_LINE; i++)
        any |= roles[i] & written[i];
    return any;
}

void wx_scratch_forget(wx_scratch *self) {
    const wx_memory *memory = &self->sim->memory;
    for (uint32_t line = 0; line < memory->pool; line += WX_LINE) {
        if (!has_any(self->roles + line, memory->written + line))
            continue;
        for (uint32_t at = line; at < line + WX_LINE; at++)
            if (self->roles[at] == SCRATCH)
                wx_memory_set(self->sim, at, self->flashed[at], false);
    }
    for (uint32_t i = 0; i < memory->fixed_count; i++) {
        wx_sim_region region = memory->mappings[i].region;
        if (region.kind == WX_SIM_NV)
            load_what_is_copied(self, (wx_sim_range){region.start, region.size});
    }
}

static uint64_t hash_of_bytes(const wx_memory *memory, uint32_t start, uint32_t end) {
    uint64_t hash = 0;
    for (uint32_t at = start; at < end; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, memory->bytes + at, end - at < sizeof word ? end - at : sizeof word);
        hash += wx_hash_word(~(uint64_t)at, word);
    }
    return hash;
}

uint64_t wx_scratch_fingerprint(wx_scratch *self) {
    wx_target *target = &self->sim->target;
    wx_memory *memory = &self->sim->memory;
    uint32_t dead = free_room(self);
    follow_stack(self);
    if (!self->stack.size || dead > self->stack.size)
        return target->fingerprint(target);
    uint32_t start = self->stack.start, sp = start + dead, end = start + self->stack.size;
    /* Not only what has been popped: a heap may lie there, and must show by its reads. */
    for (const uint8_t *next = memory->written + start;
         (next = memchr(next, true, (size_t)(memory->written + sp - next))); next++) {
        uint32_t at = (uint32_t)(next - memory->written);
        wx_memory_set(self->sim, at, memory->bytes[at], false);
        memory->marks[at] |= WX_MARK_WATCH_READ;
        load_what_is_copied(self, (wx_sim_range){self->stack_address + (at - start), 1});
    }

    uint64_t hash = target->fingerprint(target);
    uint32_t first = start / WX_LINE, last = (end - 1) / WX_LINE;
    for (uint32_t line = first; line <= last; line++)
        hash -= memory->line_hashes[line];
    return hash + hash_of_bytes(memory, first * WX_LINE, start) +
           hash_of_bytes(memory, sp, (last + 1) * WX_LINE);
}

bool wx_scratch_is_needed(const wx_scratch *self, uint32_t address) {
    return self->roles[wx_offset(&self->sim->memory, address)] == NEEDED;
}
