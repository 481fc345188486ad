#include "wringerx/native/search/image.h"

#include <stdlib.h>
#include <string.h>

#include "probe_fw/core/heap.h"
#include "probe_fw/core/timer.h"
#include "probe_fw/core/varint.h"
#include "wringerx/native/sim/lasting.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/pages.h"
#include "wringerx/native/sim/power.h"

/* Two states with one key must have the same image, so nothing is here that the key leaves out. */
typedef struct {
    uint64_t cycles, random;
    uint32_t boots, heap_used, stuck_count, timer_count;
    wx_value roots[WX_ROOT_COUNT];
    wx_world world;
    wx_stuck_byte stuck[WX_SIM_MAX_STUCK];
} fields;

enum { WORD = sizeof(uint32_t), FIELD_WORDS = sizeof(fields) / WORD, LONGEST_ENTRY = 10 };

static int by_offset(const void *a, const void *b) {
    uint32_t first = ((const wx_stuck_byte *)a)->offset,
             second = ((const wx_stuck_byte *)b)->offset;
    return (first > second) - (first < second);
}

static void read_fields(const wx_image *image, const wx_search_config *config, fields *now) {
    const wx_probe_state *state = &image->probe->state;
    const wx_identity *identity = &image->sim->identity;
    memset(now, 0, sizeof *now);
    now->cycles = config->reads_cycles ? state->run.clock.cycles : 0;
    now->boots = config->reads_boots ? state->run.boots : 0;
    now->random = state->random;
    now->timer_count = state->timers.count;
    now->heap_used = state->heap.used;
    memcpy(now->roots, state->heap.roots, sizeof now->roots);
    memcpy(&now->world, &identity->world, sizeof now->world);
    now->stuck_count = identity->stuck_count;
    memcpy(now->stuck, identity->stuck, now->stuck_count * sizeof *now->stuck);
    qsort(now->stuck, now->stuck_count, sizeof *now->stuck, by_offset);
}

static size_t modules_size(const wx_probe *probe) {
    return probe->state.heap.modules_end - probe->state.heap.stack_size;
}

bool wx_image_init(wx_image *image, wx_probe *probe) {
    wx_sim *sim = wx_sim_of(probe->target);
    wx_collect(probe);
    *image =
        (wx_image){.probe = probe, .sim = sim, .probe_state = probe->state, .books = sim->books};
    image->first_cell = FIELD_WORDS;
    image->first_heap_word = FIELD_WORDS + sim->lasting->cell_count;
    image->words = calloc(image->first_heap_word + probe->state.heap.space_size / WORD, WORD);
    image->modules = malloc(modules_size(probe) + 1);
    if (!image->words || !image->modules)
        return false;
    memcpy(image->modules, probe->arena + probe->state.heap.stack_size, modules_size(probe));
    read_fields(image, &(wx_search_config){0}, (fields *)image->words);
    for (uint32_t cell = 0; cell < sim->lasting->cell_count; cell++)
        image->words[image->first_cell + cell] = wx_lasting_get(sim, cell);
    memcpy(image->words + image->first_heap_word, probe->space, probe->state.heap.used);
    return true;
}

void wx_image_deinit(wx_image *image) {
    free(image->words);
    free(image->modules);
}

static void put_varint(wx_deltas *deltas, uint32_t number) {
    for (; number >= 0x80; number >>= 7)
        deltas->items[deltas->count++] = (uint8_t)(number | 0x80);
    deltas->items[deltas->count++] = (uint8_t)number;
}

static inline void capture_word(wx_image *image, wx_deltas *deltas, uint32_t index,
                                uint32_t value) {
    if (image->words[index] == value)
        return;
    put_varint(deltas, index);
    put_varint(deltas, image->words[index] ^ value);
    image->words[index] = value;
}

static void capture_words(wx_image *image, wx_deltas *deltas, uint32_t first, const void *values,
                          uint32_t count) {
    if (!memcmp(image->words + first, values, (size_t)count * WORD))
        return;
    for (uint32_t i = 0; i < count; i++)
        capture_word(image, deltas, first + i, ((const uint32_t *)values)[i]);
}

bool wx_image_capture(wx_image *image, const wx_search_config *config, wx_deltas *deltas,
                      wx_budget *budget) {
    wx_lasting *lasting = image->sim->lasting;
    uint32_t heap_words = image->probe->state.heap.used / WORD;
    uint32_t old_heap_words = ((const fields *)image->words)->heap_used / WORD;
    size_t most_words = FIELD_WORDS + lasting->touched_count + heap_words + old_heap_words;
    if (!WX_RESERVE(*deltas, most_words * LONGEST_ENTRY, budget))
        return false;
    fields now;
    read_fields(image, config, &now);
    capture_words(image, deltas, 0, &now, FIELD_WORDS);
    for (uint32_t i = 0; i < lasting->touched_count; i++)
        capture_word(image, deltas, image->first_cell + lasting->touched[i],
                     wx_lasting_get(image->sim, lasting->touched[i]));
    wx_lasting_untouch_all(lasting);
    capture_words(image, deltas, image->first_heap_word, image->probe->space, heap_words);
    for (uint32_t i = heap_words; i < old_heap_words; i++)
        capture_word(image, deltas, image->first_heap_word + i, 0);
    return true;
}

void wx_image_apply(wx_image *image, const uint8_t *delta, size_t size) {
    for (const uint8_t *next = delta; (size_t)(next - delta) < size;) {
        uint32_t index = wx_checked_varint(&next);
        image->words[index] ^= wx_checked_varint(&next);
        if (index >= image->first_cell && index < image->first_heap_word)
            wx_lasting_touch(image->sim->lasting, index - image->first_cell);
    }
}

/* By way of the two states' common base. States that are run in order lie close together. */
static void move_to(wx_image *image, const wx_graph *graph, uint32_t state) {
    const wx_state *states = graph->states.items;
    for (uint32_t from = image->state, to = state; from != to;) {
        uint32_t *later = from > to ? &from : &to, start = states[*later - 1].delta_end;
        if (states[*later].delta_end > start)
            wx_image_apply(image, graph->deltas.items + start, states[*later].delta_end - start);
        *later = states[*later].base;
    }
    image->state = state;
}

static void restore_device(wx_image *image, const fields *saved) {
    wx_sim *sim = image->sim;
    wx_lasting *lasting = sim->lasting;
    wx_memory_mark_stuck(sim, false);
    sim->identity.stuck_count = (uint16_t)saved->stuck_count;
    memcpy(sim->identity.stuck, saved->stuck, saved->stuck_count * sizeof *saved->stuck);
    wx_memory_mark_stuck(sim, true);
    sim->identity.world = saved->world;
    sim->books = image->books;
    sim->books.cycles = sim->books.epoch_cycle = saved->cycles;
    wx_power_lose(sim);
    if (sim->memory.paged_count)
        wx_pages_restore(sim, &(wx_open_pages){0});
    for (uint32_t i = 0; i < lasting->touched_count; i++)
        wx_lasting_set(sim, lasting->touched[i],
                       (uint16_t)image->words[image->first_cell + lasting->touched[i]]);
    wx_lasting_untouch_all(lasting);
}

static void restore_probe(wx_image *image, const fields *saved) {
    wx_probe *probe = image->probe;
    wx_probe_state *state = &probe->state;
    *state = image->probe_state;
    state->run = (wx_run_state){.boots = saved->boots, .clock.cycles = saved->cycles};
    state->random = saved->random;
    /* Those that handlers have made. A boot stops every timer, so it is enough that they exist. */
    for (uint32_t made = state->timers.count; made < saved->timer_count; made++)
        wx_timer_make(probe, 0);
    state->heap.used = saved->heap_used;
    memcpy(state->heap.roots, saved->roots, sizeof saved->roots);
    probe->space = probe->arena + state->heap.space;
    probe->fired = 0;
    memcpy(probe->space, image->words + image->first_heap_word, saved->heap_used);
    memcpy(probe->arena + state->heap.stack_size, image->modules, modules_size(probe));
}

void wx_image_enter(wx_image *image, const wx_graph *graph, uint32_t state) {
    move_to(image, graph, state);
    restore_device(image, (const fields *)image->words);
    restore_probe(image, (const fields *)image->words);
}
