#include "wringerx/native/sim/memory.h"

#include <stdlib.h>
#include <string.h>

#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/hash.h"
#include "wringerx/native/sim/lasting.h"
#include "wringerx/native/sim/pages.h"

enum { ERASED = 0xff, WORDS_IN_LINE = WX_LINE / sizeof(uint64_t), LINES_IN_SCAN = 64 };

#define EVERY_BYTE 0x0101010101010101u
/* In the hash, a page has a place by its address, whichever of the pool it is. */
#define FIRST_PAGED_PLACE ((uint64_t)1 << 36)

static uint32_t whole_lines(uint32_t size) {
    return (size + WX_LINE - 1) / WX_LINE * WX_LINE;
}

static uint64_t word_at(const uint8_t *bytes, size_t index) {
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

/* Above the flat part, regions that adjoin still do, and words stay aligned. */
static uint32_t offset_after(const wx_memory *memory, uint32_t start, uint32_t end) {
    const wx_mapping *last =
        memory->fixed_count ? &memory->mappings[memory->fixed_count - 1] : NULL;
    bool adjoins = last && last->offset >= memory->flat_size &&
                   last->region.start + last->region.size == start;
    return adjoins ? last->offset + last->region.size : end + start % sizeof(uint32_t);
}

static void lay_out(wx_memory *memory, const wx_sim_config *config, uint32_t flat_size) {
    uint32_t end = memory->flat_size = flat_size;
    for (uint32_t i = 0; i < config->region_count; i++) {
        wx_sim_region region = config->regions[i];
        if (region.kind == WX_SIM_PAGED) {
            memory->paged[memory->paged_count++] = region;
            continue;
        }
        bool flat = region.start < memory->flat_size;
        uint32_t offset = flat ? region.start : offset_after(memory, region.start, end);
        if (offset + region.size > end)
            end = whole_lines(offset + region.size);
        if (flat)
            memory->flat_size = end;
        memory->mappings[memory->fixed_count++] = (wx_mapping){region, offset};
    }
    memory->mapping_count = memory->fixed_count;
    memory->pool = end;
    memory->size = end + (memory->paged_count ? WX_SIM_MAX_PAGES * WX_SIM_PAGE : 0) + WX_LINE;
}

static void fill(wx_sim *sim, const wx_mapping *mapping) {
    wx_memory *memory = &sim->memory;
    wx_sim_region region = mapping->region;
    uint8_t *bytes = memory->power_on_bytes + mapping->offset;
    bool peripheral = region.kind == WX_SIM_PERIPHERAL;
    memset(memory->marks + mapping->offset,
           peripheral                  ? WX_MARK_PERIPHERAL
           : region.kind == WX_SIM_ROM ? WX_MARK_GUARDED
                                       : 0,
           region.size);
    memset(bytes, peripheral ? 0 : ERASED, region.size);
    if (peripheral)
        wx_apply_reset_values(memory, mapping);
    if (region.kind == WX_SIM_RAM)
        for (uint32_t i = 0; i < region.size; i++)
            bytes[i] = (uint8_t)wx_garbage(sim->seed, region.start + i);
}

void wx_memory_renew_garbage(wx_sim *sim) {
    wx_memory *memory = &sim->memory;
    for (const wx_mapping *one = memory->mappings; one < memory->mappings + memory->fixed_count;
         one++) {
        for (uint32_t i = 0; one->region.kind == WX_SIM_RAM && i < one->region.size; i++) {
            uint32_t offset = one->offset + i;
            memory->power_on_bytes[offset] = (uint8_t)wx_garbage(sim->seed, one->region.start + i);
            if (!memory->written[offset])
                memory->bytes[offset] = memory->power_on_bytes[offset];
            memory->dirty_lines[offset / WX_LINE] |= WX_DIRTY_SINCE_HASH;
        }
    }
}

size_t wx_dirty_lines_size(const wx_memory *memory) {
    return memory->size / WX_LINE + 2 * LINES_IN_SCAN;
}

bool wx_memory_init(wx_sim *sim, const wx_sim_config *config) {
    wx_memory *memory = &sim->memory;
    memory->mappings = calloc(config->region_count + WX_SIM_MAX_PAGES, sizeof *memory->mappings);
    memory->paged = calloc(config->region_count + 1, sizeof *memory->paged);
    memory->reset_values = calloc(config->reset_value_count + 1, sizeof *memory->reset_values);
    if (!memory->mappings || !memory->paged || !memory->reset_values)
        return false;
    memory->reset_value_count = config->reset_value_count;
    for (uint32_t i = 0; i < config->reset_value_count; i++)
        memory->reset_values[i] = config->reset_values[i];
    lay_out(memory, config, sim->core->flat_size);

    uint32_t lines = memory->size / WX_LINE;
    memory->power_on_bytes = malloc(memory->size);
    memory->bytes = malloc(memory->size);
    memory->written = calloc(memory->size, 1);
    memory->stores = calloc(memory->size, sizeof *memory->stores);
    memory->marks = malloc(memory->size);
    memory->dirty_lines = calloc(wx_dirty_lines_size(memory), 1);
    memory->line_hashes = calloc(lines, sizeof *memory->line_hashes);
    if (!memory->power_on_bytes || !memory->bytes || !memory->written || !memory->stores ||
        !memory->marks || !memory->dirty_lines || !memory->line_hashes)
        return false;

    memset(memory->marks, WX_MARK_VACANT, memory->size);
    memset(memory->dirty_lines, WX_DIRTY_SINCE_HASH, lines);
    for (uint32_t offset = 0; offset < WX_LINE; offset++)
        memory->power_on_bytes[offset] = sim->core->vacant_bytes[offset & 1];
    for (uint32_t line = 1; line < lines; line++)
        memcpy(memory->power_on_bytes + line * WX_LINE, memory->power_on_bytes, WX_LINE);
    for (uint32_t i = 0; i < memory->mapping_count; i++)
        fill(sim, &memory->mappings[i]);
    memcpy(memory->bytes, memory->power_on_bytes, memory->size);
    return true;
}

void wx_memory_deinit(wx_memory *memory) {
    free(memory->mappings);
    free(memory->paged);
    free(memory->reset_values);
    free(memory->touched);
    free(memory->power_on_bytes);
    free(memory->bytes);
    free(memory->written);
    free(memory->stores);
    free(memory->marks);
    free(memory->dirty_lines);
    free(memory->line_hashes);
}

uint32_t wx_sparse_offset(const wx_memory *memory, uint32_t address) {
    for (uint32_t i = 0; i < memory->mapping_count; i++) {
        const wx_mapping *mapping = &memory->mappings[i];
        if (address - mapping->region.start < mapping->region.size)
            return mapping->offset + (address - mapping->region.start);
    }
    return wx_nowhere(memory);
}

uint32_t wx_address_of(const wx_memory *memory, uint32_t offset) {
    for (uint32_t i = 0; i < memory->mapping_count; i++)
        if (offset - memory->mappings[i].offset < memory->mappings[i].region.size)
            return memory->mappings[i].region.start + (offset - memory->mappings[i].offset);
    return offset;
}

bool wx_is_of_kind(const wx_memory *memory, uint32_t offset, wx_sim_region_kind kind) {
    for (uint32_t i = 0; i < memory->mapping_count; i++)
        if (offset - memory->mappings[i].offset < memory->mappings[i].region.size)
            return memory->mappings[i].region.kind == kind;
    return false;
}

static void forget_code(wx_sim *sim, uint32_t offset) {
    if (sim->memory.marks[offset] & WX_MARK_CODE) {
        sim->memory.marks[offset] &= (uint8_t)~WX_MARK_CODE;
        sim->core->forget_code(sim, offset);
    }
}

static wx_stuck_byte *find_stuck(wx_sim *sim, uint32_t offset) {
    for (uint32_t i = 0; i < sim->identity.stuck_count; i++)
        if (sim->identity.stuck[i].offset == offset)
            return &sim->identity.stuck[i];
    return NULL;
}

void wx_memory_set(wx_sim *sim, uint32_t offset, uint8_t value, bool written) {
    wx_memory *memory = &sim->memory;
    const wx_stuck_byte *stuck =
        memory->marks[offset] & WX_MARK_GUARDED ? find_stuck(sim, offset) : NULL;
    if (stuck)
        value = (uint8_t)((value & ~stuck->mask) | stuck->value);
    if (memory->bytes[offset] == value && memory->written[offset] == written)
        return;
    if (sim->lasting)
        wx_lasting_note(sim, offset, wx_cell(value, written));
    memory->bytes[offset] = value;
    memory->written[offset] = written;
    memory->dirty_lines[offset / WX_LINE] = WX_DIRTY;
    forget_code(sim, offset);
}

void wx_memory_changed(wx_sim *sim, uint32_t offset, uint32_t size) {
    for (uint32_t line = offset / WX_LINE; line * WX_LINE < offset + size; line++) {
        sim->memory.dirty_lines[line] = WX_DIRTY;
        uint64_t marks = 0;
        for (uint32_t i = 0; i < WORDS_IN_LINE; i++)
            marks |= word_at(sim->memory.marks + line * WX_LINE, i);
        if (marks & WX_MARK_CODE * EVERY_BYTE)
            for (uint32_t i = 0; i < WX_LINE; i++)
                forget_code(sim, line * WX_LINE + i);
    }
}

static void wipe_mapping(wx_sim *sim, const wx_mapping *mapping) {
    wx_memory *memory = &sim->memory;
    uint8_t *dirty_lines = memory->dirty_lines;
    uint32_t first = mapping->offset, end = first + mapping->region.size;
    for (uint32_t line = first / WX_LINE; line * WX_LINE < end; line++) {
        if (!(dirty_lines[line] & WX_DIRTY_SINCE_WIPE))
            continue;
        uint32_t from = line * WX_LINE < first ? first : line * WX_LINE;
        uint32_t size = ((line + 1) * WX_LINE < end ? (line + 1) * WX_LINE : end) - from;
        wx_memory_changed(sim, from, size);
        if (sim->unwritten && mapping->region.kind == WX_SIM_RAM)
            wx_change_marks(memory->marks + from, size, 0, WX_MARK_WATCH_READ);
        if (size == WX_LINE) {
            memcpy(memory->bytes + from, memory->power_on_bytes + from, WX_LINE);
            memset(memory->written + from, 0, WX_LINE);
            dirty_lines[line] = WX_DIRTY & ~WX_DIRTY_SINCE_WIPE;
        } else { /* the line stays dirty, for the region that shares it */
            memcpy(memory->bytes + from, memory->power_on_bytes + from, size);
            memset(memory->written + from, 0, size);
        }
    }
}

void wx_memory_wipe(wx_sim *sim, wx_sim_region_kind kind) {
    for (uint32_t i = 0; i < sim->memory.mapping_count; i++)
        if (sim->memory.mappings[i].region.kind == kind)
            wipe_mapping(sim, &sim->memory.mappings[i]);
    for (uint32_t i = 0; i < sim->identity.stuck_count; i++) {
        uint32_t offset = sim->identity.stuck[i].offset;
        wx_memory_put(sim, offset, sim->memory.bytes[offset]);
    }
}

void wx_memory_mark_kind(wx_memory *memory, wx_sim_region_kind kind, uint8_t marks) {
    for (const wx_mapping *one = memory->mappings; one < memory->mappings + memory->fixed_count;
         one++)
        if (one->region.kind == kind)
            wx_change_marks(memory->marks + one->offset, one->region.size, 0, marks);
}

void wx_memory_mark_stuck(wx_sim *sim, bool stuck) {
    for (uint32_t i = 0; i < sim->identity.stuck_count; i++) {
        uint32_t offset = sim->identity.stuck[i].offset;
        uint8_t *marks = &sim->memory.marks[offset];
        *marks = (uint8_t)(stuck || wx_is_rom(&sim->memory, offset) ? *marks | WX_MARK_GUARDED
                                                                    : *marks & ~WX_MARK_GUARDED);
    }
}

bool wx_memory_stick(wx_sim *sim, uint32_t offset, uint8_t mask, uint8_t value) {
    wx_stuck_byte *stuck = find_stuck(sim, offset);
    if (!stuck) {
        if (sim->identity.stuck_count == WX_SIM_MAX_STUCK)
            return false;
        stuck = &sim->identity.stuck[sim->identity.stuck_count++];
        *stuck = (wx_stuck_byte){.offset = offset};
    }
    stuck->mask |= mask;
    stuck->value = (uint8_t)((stuck->value & ~mask) | (value & mask));
    sim->memory.marks[offset] |= WX_MARK_GUARDED;
    wx_memory_put(sim, offset, sim->memory.bytes[offset]);
    return true;
}

/* 0 while it holds its reset values. */
static uint64_t hash_of_paged_line(const wx_memory *memory, uint32_t line) {
    uint32_t offset = line * WX_LINE;
    uint32_t index = memory->fixed_count + (offset - memory->pool) / WX_SIM_PAGE;
    if (index >= memory->mapping_count)
        return 0;
    const wx_mapping *page = &memory->mappings[index];
    uint64_t place = FIRST_PAGED_PLACE + (page->region.start - page->offset + offset), hash = 0;
    for (uint32_t i = 0; i < WORDS_IN_LINE; i++)
        hash += wx_hash_word(place + i, word_at(memory->bytes + offset, i)) -
                wx_hash_word(place + i, word_at(memory->power_on_bytes + offset, i));
    return hash;
}

static uint64_t hash_of_fixed_line(const wx_memory *memory, uint32_t line) {
    uint64_t place = (uint64_t)line * (WORDS_IN_LINE + 1), hash = 0, written = 0;
    for (uint32_t i = 0; i < WORDS_IN_LINE; i++) {
        hash += wx_hash_word(place++, word_at(memory->bytes + line * WX_LINE, i));
        written |= word_at(memory->written + line * WX_LINE, i) << i;
    }
    return hash + wx_hash_word(place, written);
}

static void rehash_line(wx_memory *memory, uint32_t line) {
    uint64_t hash = line * WX_LINE < memory->pool ? hash_of_fixed_line(memory, line)
                                                  : hash_of_paged_line(memory, line);
    memory->hash += hash - memory->line_hashes[line];
    memory->line_hashes[line] = hash;
    memory->dirty_lines[line] &= (uint8_t)~WX_DIRTY_SINCE_HASH;
}

uint32_t wx_next_dirty_line(const wx_memory *memory, uint32_t line, uint8_t bits) {
    const uint8_t *dirty_lines = memory->dirty_lines;
    const uint64_t wanted = bits * EVERY_BYTE;
    for (uint32_t lines = memory->size / WX_LINE; line < lines; line += LINES_IN_SCAN) {
        uint64_t any = 0;
        for (uint32_t i = 0; i < LINES_IN_SCAN / sizeof any; i++)
            any |= word_at(dirty_lines + line, i);
        if (!(any & wanted))
            continue;
        while (!(word_at(dirty_lines + line, 0) & wanted))
            line += sizeof any;
        while (!(dirty_lines[line] & bits))
            line++;
        return line;
    }
    return UINT32_MAX;
}

uint64_t wx_memory_hash(wx_memory *memory) {
    for (uint32_t line = 0;
         (line = wx_next_dirty_line(memory, line, WX_DIRTY_SINCE_HASH)) != UINT32_MAX; line++)
        rehash_line(memory, line);
    return memory->hash;
}
