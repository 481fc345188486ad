#include "wringerx/native/sim/lasting.h"

#include <stdlib.h>
#include <string.h>

#include "wringerx/native/sim/clock.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/hash.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/peripheral.h"

#define NO_CELL UINT32_MAX
#define FIRST_STUCK_PLACE ((uint64_t)1 << 32)

void wx_lasting_free(wx_lasting *lasting) {
    if (!lasting)
        return;
    free(lasting->spans);
    free(lasting->touched);
    free(lasting->is_touched);
    free(lasting->trial.undo);
    free(lasting);
}

void wx_lasting_mark(wx_sim *sim) {
    wx_memory_mark_kind(&sim->memory, WX_SIM_NV,
                        WX_MARK_WATCH_WRITE | (sim->lasting->marks_reads ? WX_MARK_WATCH_READ : 0));
}

bool wx_sim_follow_lasting(wx_sim *sim) {
    const wx_memory *memory = &sim->memory;
    if (sim->lasting)
        return true;
    wx_lasting *lasting = calloc(1, sizeof *lasting);
    if (!lasting)
        return false;
    lasting->spans = calloc(memory->fixed_count + 1, sizeof *lasting->spans);
    for (uint32_t m = 0; lasting->spans && m < memory->fixed_count; m++) {
        wx_mapping mapping = memory->mappings[m];
        if (mapping.region.kind == WX_SIM_NV || mapping.region.kind == WX_SIM_ROM) {
            lasting->spans[lasting->span_count++] =
                (wx_sim_range){mapping.offset, mapping.region.size};
            lasting->cell_count += mapping.region.size;
        }
    }
    lasting->touched = calloc(lasting->cell_count + 1, sizeof *lasting->touched);
    lasting->is_touched = calloc(lasting->cell_count + 1, 1);
    if (!lasting->spans || !lasting->touched || !lasting->is_touched) {
        wx_lasting_free(lasting);
        return false;
    }
    sim->lasting = lasting;
    wx_lasting_mark(sim);
    return true;
}

static uint32_t number_at(const wx_lasting *lasting, uint32_t offset) {
    for (uint32_t i = 0, first = 0; i < lasting->span_count; first += lasting->spans[i++].size)
        if (offset - lasting->spans[i].start < lasting->spans[i].size)
            return first + (offset - lasting->spans[i].start);
    return NO_CELL;
}

static uint32_t offset_of(const wx_lasting *lasting, uint32_t number) {
    const wx_sim_range *span = lasting->spans;
    for (; number >= span->size; span++)
        number -= span->size;
    return span->start + number;
}

static uint16_t cell_at(const wx_memory *memory, uint32_t offset) {
    return wx_cell(memory->bytes[offset], memory->written[offset]);
}

static void put_back(wx_sim *sim, wx_old_cell old) {
    wx_memory_set(sim, old.offset, (uint8_t)old.cell, old.cell >> 8);
}

uint16_t wx_lasting_get(const wx_sim *sim, uint32_t number) {
    return cell_at(&sim->memory, offset_of(sim->lasting, number));
}

void wx_lasting_set(wx_sim *sim, uint32_t number, uint16_t cell) {
    put_back(sim, (wx_old_cell){offset_of(sim->lasting, number), cell});
}

void wx_lasting_touch(wx_lasting *lasting, uint32_t number) {
    if (!lasting->is_touched[number]) {
        lasting->is_touched[number] = true;
        lasting->touched[lasting->touched_count++] = number;
    }
}

void wx_lasting_untouch_all(wx_lasting *lasting) {
    while (lasting->touched_count)
        lasting->is_touched[lasting->touched[--lasting->touched_count]] = false;
}

bool wx_is_lasting(const wx_sim *sim, uint32_t address, uint32_t size) {
    for (uint32_t i = 0; i < size; i++)
        if (number_at(sim->lasting, wx_offset(&sim->memory, address + i)) == NO_CELL)
            return false;
    return true;
}

static void keep_for_undoing(wx_trial *trial, wx_old_cell old) {
    if (trial->undo_count == trial->undo_capacity) {
        uint32_t capacity = 2 * trial->undo_capacity + WX_LONGEST_STEP;
        wx_old_cell *undo = realloc(trial->undo, capacity * sizeof old);
        trial->lost |= !undo;
        if (!undo)
            return;
        trial->undo = undo;
        trial->undo_capacity = capacity;
    }
    trial->undo[trial->undo_count++] = old;
}

void wx_lasting_note(wx_sim *sim, uint32_t offset, uint16_t cell) {
    wx_lasting *lasting = sim->lasting;
    wx_old_cell old = {offset, cell_at(&sim->memory, offset)};
    uint32_t number = number_at(lasting, offset);
    if (lasting->trial.is_open)
        keep_for_undoing(&lasting->trial, old);
    if (number == NO_CELL)
        return;
    lasting->hash += wx_hash_word(number, cell) - wx_hash_word(number, old.cell);
    wx_lasting_touch(lasting, number);
    lasting->writer_pc = sim->books.last_pc;
    if (lasting->trial.is_open)
        return;
    if (lasting->step_size < WX_LONGEST_STEP)
        lasting->step[lasting->step_size++] = old;
    sim->debug.lasting_changed = true;
}

uint64_t wx_lasting_fingerprint(const wx_sim *sim) {
    const wx_identity *identity = &sim->identity;
    uint64_t hash = sim->lasting->hash + identity->world.hash;
    for (uint32_t i = 0; i < identity->stuck_count; i++) {
        wx_stuck_byte stuck = identity->stuck[i];
        hash +=
            wx_hash_word(FIRST_STUCK_PLACE + stuck.offset, (uint64_t)stuck.mask << 8 | stuck.value);
    }
    return hash;
}

int64_t wx_lasting_last_mark_left_ps(const wx_sim *sim) {
    int64_t first = WX_NO_LAST_MARK;
    for (uint64_t left = sim->books.scheduled; left; left &= left - 1) {
        uint32_t index = (uint32_t)__builtin_ctzll(left);
        if (sim->peripherals[index].model->lose_power && wx_event_left_ps(sim, index) < first)
            first = wx_event_left_ps(sim, index);
    }
    return first;
}

/* Where in the step a word starts; the step's size if it has no such word. */
static uint32_t start_of_word(const wx_sim *sim, uint32_t index) {
    const wx_lasting *lasting = sim->lasting;
    uint32_t at = 0, word_mask = ~(sim->core->word_size - 1u);
    for (; at < lasting->step_size && index; at++)
        index -= at + 1 == lasting->step_size ||
                 (lasting->step[at].offset ^ lasting->step[at + 1].offset) & word_mask;
    return at;
}

uint32_t wx_lasting_changed_word(const wx_sim *sim, uint32_t index) {
    uint32_t at = start_of_word(sim, index);
    return at < sim->lasting->step_size ? wx_address_of(&sim->memory, sim->lasting->step[at].offset)
                                        : WX_SIM_ABSENT;
}

bool wx_lasting_tear(wx_target *target, uint32_t kept) {
    wx_sim *sim = wx_sim_of(target);
    if (!sim->lasting)
        return false;
    uint32_t size = sim->lasting->step_size, first = start_of_word(sim, kept);
    for (uint32_t at = size; at > first; at--)
        put_back(sim, sim->lasting->step[at - 1]);
    sim->lasting->step_size = size;
    return first < size;
}

void wx_trial_begin(wx_sim *sim, void *owner) {
    wx_trial *trial = &sim->lasting->trial;
    memcpy(&trial->identity, &sim->identity, sizeof trial->identity);
    trial->books = sim->books;
    trial->cycle_ps = sim->cycle_ps;
    trial->owner = owner;
    trial->is_open = true;
}

bool wx_trial_end(wx_sim *sim) {
    wx_trial *trial = &sim->lasting->trial;
    bool has_changed = memcmp(&sim->identity, &trial->identity, sizeof sim->identity);
    if (has_changed) {
        wx_memory_mark_stuck(sim, false);
        memcpy(&sim->identity, &trial->identity, sizeof sim->identity);
        wx_memory_mark_stuck(sim, true);
    }
    for (uint32_t at = trial->undo_count; at; at--) {
        wx_old_cell old = trial->undo[at - 1];
        put_back(sim, old);
        has_changed |= sim->memory.marks[old.offset] & WX_MARK_PERIPHERAL;
    }
    sim->books = trial->books;
    sim->cycle_ps = trial->cycle_ps;
    trial->undo_count = 0;
    trial->is_open = false;
    if (has_changed)
        wx_peripherals_notify(sim, WX_SIGNAL_RESTORED);
    return !trial->lost;
}
