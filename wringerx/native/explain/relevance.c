#include "wringerx/native/explain/relevance.h"

#include <stdlib.h>
#include <string.h>

#include "probe_fw/core/number.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/debug_unit.h"
#include "wringerx/native/sim/state.h"

enum { UNTRACKED = UINT16_MAX, WIDEST_CELL = 2 };

static bool has(const wx_cell_set *set, uint32_t cell) {
    return set->words[cell / 64] >> cell % 64 & 1;
}

static void put(wx_cell_set *set, uint32_t cell) {
    set->words[cell / 64] |= (uint64_t)1 << cell % 64;
}

static uint32_t words_in_use(const wx_relevance *self) {
    return (self->cell_count + 63) / 64;
}

#define EACH_REGISTER(number, mask)                                                                \
    for (uint32_t left = (mask), number; left && (number = __builtin_ctz(left), true);             \
         left &= left - 1)

bool wx_relevance_init(wx_relevance *self, wx_sim *sim, wx_budget *budget,
                       bool script_reads_registers) {
    self->sim = sim;
    self->budget = budget;
    self->reader = wx_operand_reader_for(sim);
    self->ignorable_registers = script_reads_registers ? 0 : self->reader.general_registers;
    self->cell_count = WX_REGISTER_CELLS;
    wx_debug_mark_watches(sim);
    wx_memory_mark_kind(&sim->memory, WX_SIM_RAM, WX_MARK_WATCH_READ | WX_MARK_WATCH_WRITE);
    wx_memory_mark_kind(&sim->memory, WX_SIM_NV, WX_MARK_WATCH_READ | WX_MARK_WATCH_WRITE);
    return (self->cell_at = calloc(sim->memory.size, sizeof *self->cell_at));
}

void wx_relevance_deinit(wx_relevance *self) {
    for (size_t i = 0; i < self->links.count; i++)
        WX_RELEASE(self->links.items[i].carried, NULL);
    free(self->cell_at);
    WX_RELEASE(self->suspects, NULL);
    WX_RELEASE(self->sites, NULL);
    WX_RELEASE(self->links, NULL);
    WX_RELEASE(self->grown, NULL);
    WX_RELEASE(self->copies, NULL);
    wx_table_release(&self->site_of, NULL);
    wx_table_release(&self->link_of, NULL);
}

void wx_relevance_begin_pass(wx_relevance *self) {
    self->is_refuted = false;
    for (size_t i = 0; i < self->sites.count; i++)
        self->sites.items[i].has_merged = false;
}

uint32_t wx_relevance_site(wx_relevance *self, uint64_t key) {
    uint32_t site = wx_table_get(&self->site_of, key);
    if (site != WX_NONE)
        return site;
    site = (uint32_t)self->sites.count;
    bool is_kept = WX_APPEND(self->sites, (wx_cut_site){.first_link = WX_NONE}, self->budget) &&
                   wx_table_set(&self->site_of, key, site, self->budget);
    return is_kept ? site : WX_NONE;
}

/* Cells. */

/* A watch compares what is stored with what was there. */
static bool is_watched(const wx_relevance *self, uint32_t offset, uint32_t size) {
    const wx_sim *sim = self->sim;
    return wx_debug_is_watched(sim, wx_address_of(&sim->memory, offset), size, WX_ACCESS_WRITE);
}

static uint32_t add_cell(wx_relevance *self, wx_tracked_cell cell) {
    bool is_tracked = self->cell_count < WX_MOST_CELLS && !is_watched(self, cell.offset, cell.size);
    uint32_t number = is_tracked ? self->cell_count++ : UNTRACKED;
    if (is_tracked)
        self->cells[number] = cell;
    for (uint32_t i = 0; i < cell.size; i++)
        self->cell_at[cell.offset + i] = (uint16_t)number;
    return number;
}

/* Only the CPU and DMA reach these by the bus. A model reaches EEPROM past it. */
static bool is_on_bus(const wx_relevance *self, uint32_t offset) {
    const wx_memory *memory = &self->sim->memory;
    return wx_is_of_kind(memory, offset, WX_SIM_RAM) ||
           (wx_is_of_kind(memory, offset, WX_SIM_NV) && self->sim->core != wx_avr_core());
}

static uint32_t cell_at(wx_relevance *self, uint32_t offset) {
    if (self->cell_at[offset])
        return self->cell_at[offset];
    return is_on_bus(self, offset) ? add_cell(self, (wx_tracked_cell){.offset = offset, .size = 1})
                                   : UNTRACKED;
}

/* The cell whose first value it holds, or WX_NONE. */
static uint32_t origin_of(const wx_relevance *self, uint32_t cell) {
    return has(&self->written, cell) ? self->origins[cell] - 1u : cell;
}

static void read_cell(wx_relevance *self, uint32_t cell) {
    if (cell != UNTRACKED && origin_of(self, cell) != WX_NONE)
        put(&self->read, origin_of(self, cell));
}

static void write_cell(wx_relevance *self, uint32_t cell, uint32_t origin) {
    put(&self->written, cell);
    self->origins[cell] = (uint8_t)(origin + 1);
    if (origin != WX_NONE)
        self->is_lost |= !WX_APPEND(self->copies, (uint16_t)cell, NULL);
    if (cell < WX_REGISTER_CELLS) {
        self->holding = (self->holding & ~(1u << cell)) | (uint32_t)(origin != WX_NONE) << cell;
    } else if (self->follows_input && !self->cells[cell].is_suspect) {
        self->cells[cell].is_suspect = true;
        self->is_lost |= !WX_APPEND(self->suspects, (uint16_t)cell, NULL);
    }
}

static void store_at(wx_relevance *self, uint32_t offset, uint32_t origin) {
    uint32_t cell = self->cell_at[offset] || self->follows_input || origin != WX_NONE
                        ? cell_at(self, offset)
                        : UNTRACKED;
    if (cell != UNTRACKED && !self->cells[cell].is_register)
        write_cell(self, cell, origin);
    else if (origin != WX_NONE)
        put(&self->read, origin);
}

static void keep_for_step(wx_relevance *self, wx_step_access access) {
    if (self->access_count < WX_MOST_STEP_ACCESSES)
        self->accesses[self->access_count++] = access;
    else if (!access.is_store)
        read_cell(self, cell_at(self, access.offset));
}

void wx_relevance_load(wx_relevance *self, uint32_t offset, uint32_t size) {
    for (; size; size--, offset++) {
        if (self->is_in_step)
            keep_for_step(self, (wx_step_access){offset, false});
        else
            read_cell(self, cell_at(self, offset));
    }
}

void wx_relevance_store(wx_relevance *self, uint32_t offset) {
    if (self->is_in_step)
        keep_for_step(self, (wx_step_access){offset, true});
    else
        store_at(self, offset, WX_NONE);
}

void wx_relevance_fetch(wx_relevance *self, uint32_t offset) {
    uint32_t cell = self->cell_at[offset];
    if (cell == UNTRACKED || !is_on_bus(self, offset))
        return;
    self->cell_at[offset] = UNTRACKED;
    if (!cell)
        return;
    self->cells[cell].is_fetched = true;
    self->is_refuted = true; /* it, or a register that was saved to it, may have been ignored */
}

void wx_relevance_deliver(wx_relevance *self, const wx_demand *demand) {
    wx_memory *memory = &self->sim->memory;
    uint32_t offset = wx_offset(memory, demand->address), cell = self->cell_at[offset];
    if (!cell) { /* Reads of it have gone unseen until now. */
        cell = add_cell(self, (wx_tracked_cell){.offset = offset,
                                                .size = demand->size,
                                                .copy = demand->copy,
                                                .is_register = true});
        wx_change_marks(memory->marks + offset, demand->size, 0, WX_MARK_WATCH_READ);
        self->is_refuted = true;
    }
    /* A load in this step may have come first, and then it counts as one of the old value. */
    for (uint32_t i = 0; self->is_in_step && i < self->access_count; i++)
        if (!self->accesses[i].is_store && self->accesses[i].offset - offset < demand->size)
            read_cell(self, cell);
    if (cell != UNTRACKED)
        write_cell(self, cell, WX_NONE);
}

/* Registers. */

static void find_suspects(wx_relevance *self, wx_cut_site *site) {
    const uint32_t *registers = self->sim->identity.registers;
    if (!site->has_registers)
        memcpy(site->registers, registers, sizeof site->registers);
    site->has_registers = true;
    EACH_REGISTER(number, self->ignorable_registers & ~self->suspect_registers) {
        if (registers[number] != site->registers[number]) {
            self->suspect_registers |= 1u << number;
            self->is_refuted = true; /* its reads have gone unseen */
        }
    }
}

void wx_relevance_crash(wx_relevance *self) {
    EACH_REGISTER(number, self->holding)
    read_cell(self, number);
}

void wx_relevance_lose_power(wx_relevance *self) {
    EACH_REGISTER(number, self->reader.general_registers)
    write_cell(self, number, WX_NONE);
}

bool wx_relevance_before_run(wx_relevance *self, bool is_spinning) {
    const wx_sim *sim = self->sim;
    const wx_cell_set *live = &self->sites.items[self->site].live;
    uint32_t known = (uint32_t)(live->words[0] | self->read.words[0]);
    EACH_REGISTER(number, self->holding)
    if (known >> origin_of(self, number) & 1)
        self->holding &= ~(1u << number);
    if (!self->holding && !(self->stacked & ~known))
        return false;
    self->is_spinning = is_spinning;
    self->is_in_step = true;
    self->is_interrupt = false;
    self->access_count = 0;
    self->instructions = sim->books.instructions;
    memcpy(self->registers, sim->identity.registers,
           sim->core->register_count * sizeof *self->registers);
    return true;
}

/* The register that this byte of the stack is for, or WX_NONE. */
static uint32_t stacked_at(const wx_relevance *self, wx_stacking stacking, uint32_t offset) {
    if (!stacking.registers)
        return WX_NONE;
    uint32_t place = (offset - wx_offset(&self->sim->memory, stacking.address)) / stacking.width;
    EACH_REGISTER(number, stacking.registers)
    if (!place--)
        return self->reader.general_registers >> number & 1 ? number : WX_NONE;
    return WX_NONE;
}

static uint32_t held_by(const wx_relevance *self, uint32_t number) {
    return number != WX_NONE && self->holding >> number & 1 ? origin_of(self, number) : WX_NONE;
}

/* A load gives the register the origin of one byte. Any other counts as read. */
static void restore(wx_relevance *self, uint32_t number, uint32_t cell, uint32_t *restored) {
    uint32_t origin = cell == UNTRACKED ? WX_NONE : origin_of(self, cell);
    bool is_carried = origin < WX_REGISTER_CELLS && self->suspect_registers >> number & 1;
    if (!(*restored >> number & 1))
        write_cell(self, number, is_carried ? origin : WX_NONE);
    if (is_carried)
        self->stacked &= ~(1u << origin);
    *restored |= 1u << number;
    if (origin != origin_of(self, number))
        read_cell(self, cell);
}

void wx_relevance_after_run(wx_relevance *self) {
    if (!self->is_in_step)
        return;
    const wx_sim *sim = self->sim;
    bool is_instruction = sim->books.instructions != self->instructions && !self->is_spinning;
    wx_cpu_step step = {self->registers, is_instruction, self->is_interrupt, 0};
    self->is_in_step = false;
    for (uint32_t i = self->access_count; i-- && !step.last_load_end;)
        if (!self->accesses[i].is_store)
            step.last_load_end = wx_address_of(&sim->memory, self->accesses[i].offset) + 1;
    wx_operands operands = self->reader.operands(sim, step);
    uint32_t restored = 0, saved = 0;
    EACH_REGISTER(number, operands.read & self->holding)
    read_cell(self, number);
    for (uint32_t i = 0; i < self->access_count; i++) {
        uint32_t offset = self->accesses[i].offset, number;
        if (self->accesses[i].is_store) {
            number = stacked_at(self, operands.saved, offset);
            saved |= number == WX_NONE ? 0 : 1u << number;
            uint32_t origin = held_by(self, number);
            self->stacked |= origin == WX_NONE ? 0 : 1u << origin;
            store_at(self, offset, origin);
        } else if ((number = stacked_at(self, operands.restored[0], offset)) != WX_NONE ||
                   (number = stacked_at(self, operands.restored[1], offset)) != WX_NONE) {
            restore(self, number, cell_at(self, offset), &restored);
        } else {
            read_cell(self, cell_at(self, offset));
        }
    }
    EACH_REGISTER(number, operands.saved.registers & ~saved & self->holding)
    read_cell(self, number);
    EACH_REGISTER(number, operands.overwritten & self->reader.general_registers)
    write_cell(self, number, WX_NONE);
}

/* Sites. */

void wx_relevance_begin(wx_relevance *self, uint32_t site, bool follows_input) {
    self->site = site;
    self->follows_input = follows_input;
    self->read = self->written = (wx_cell_set){0};
    self->copies.count = 0;
    self->holding = self->suspect_registers;
    self->stacked = 0;
}

static void add_live(wx_relevance *self, uint32_t number, const wx_cell_set *cells) {
    wx_cut_site *site = &self->sites.items[number];
    uint64_t news = 0;
    for (uint32_t i = 0; i < words_in_use(self); i++) {
        news |= cells->words[i] & ~site->live.words[i];
        site->live.words[i] |= cells->words[i];
    }
    if (!news)
        return;
    site->version++;
    self->is_refuted |= site->has_merged;
    self->is_lost |= !WX_APPEND(self->grown, number, NULL);
}

static void carry_back(wx_relevance *self, const wx_site_link *link, uint32_t to) {
    const wx_cell_set *live = &self->sites.items[to].live;
    wx_cell_set needed = {0};
    for (uint32_t i = 0; i < words_in_use(self); i++)
        needed.words[i] = live->words[i] & ~link->overwritten.words[i];
    for (size_t i = 0; i < link->carried.count; i++)
        if (has(live, link->carried.items[i].cell))
            put(&needed, link->carried.items[i].origin);
    add_live(self, link->from, &needed);
}

static bool add_carried(wx_relevance *self, wx_site_link *link, wx_carried_register carried) {
    for (size_t i = 0; i < link->carried.count; i++)
        if (link->carried.items[i].cell == carried.cell &&
            link->carried.items[i].origin == carried.origin)
            return false;
    self->is_lost |= !WX_APPEND(link->carried, carried, NULL);
    return true;
}

static void link_to(wx_relevance *self, uint32_t to) {
    uint64_t key = wx_mix(wx_mix(0, self->site), to), news = 0;
    uint32_t number = wx_table_get(&self->link_of, key);
    if (number == WX_NONE) {
        uint32_t *first = &self->sites.items[to].first_link;
        wx_site_link link = {.overwritten = self->written, .from = self->site, .next = *first};
        number = (uint32_t)self->links.count;
        if (!WX_APPEND(self->links, link, self->budget) ||
            !wx_table_set(&self->link_of, key, number, self->budget)) {
            self->is_lost = true;
            return;
        }
        *first = number;
        news = true;
    }
    wx_site_link *link = &self->links.items[number];
    for (uint32_t i = 0; i < words_in_use(self); i++) {
        news |= link->overwritten.words[i] & ~self->written.words[i];
        link->overwritten.words[i] &= self->written.words[i];
    }
    for (size_t i = 0; i < self->copies.count; i++) {
        uint16_t cell = self->copies.items[i];
        if (self->origins[cell])
            news |= add_carried(self, link, (wx_carried_register){cell, self->origins[cell] - 1});
    }
    if (news)
        carry_back(self, link, to);
}

void wx_relevance_end(wx_relevance *self, uint32_t site) {
    add_live(self, self->site, &self->read);
    if (site != WX_NONE)
        link_to(self, site);
    if (site != WX_NONE && self->follows_input)
        find_suspects(self, &self->sites.items[site]);
    while (self->grown.count) {
        uint32_t to = self->grown.items[--self->grown.count];
        for (uint32_t link = self->sites.items[to].first_link; link != WX_NONE;
             link = self->links.items[link].next)
            carry_back(self, &self->links.items[link], to);
    }
}

/* Fingerprints. */

typedef struct {
    uint64_t copy;
    uint8_t bytes[WIDEST_CELL], written[WIDEST_CELL];
} contents;

static void exchange(wx_memory *memory, const wx_tracked_cell *cell, contents *other) {
    contents old = {cell->copy ? *cell->copy : 0, {0}, {0}};
    for (uint32_t i = 0, at = cell->offset; i < cell->size; i++, at++) {
        old.bytes[i] = memory->bytes[at];
        old.written[i] = memory->written[at];
        memory->bytes[at] = other->bytes[i];
        memory->written[at] = other->written[i];
        memory->dirty_lines[at / WX_LINE] |= WX_DIRTY_SINCE_HASH;
    }
    if (cell->copy)
        *cell->copy = other->copy;
    *other = old;
}

uint64_t wx_relevance_fingerprint(wx_relevance *self, uint32_t number, uint64_t *rest) {
    wx_sim *sim = self->sim;
    const wx_cut_site *site = &self->sites.items[number];
    uint16_t blanked[WX_MOST_CELLS];
    contents kept[WX_MOST_CELLS];
    uint32_t count = 0;
    *rest = 0;
    for (size_t i = 0; i < self->suspects.count; i++) {
        uint16_t cell = self->suspects.items[i];
        if (has(&site->live, cell) || self->cells[cell].is_fetched)
            continue;
        contents *old = &kept[count];
        *old = (contents){0};
        exchange(&sim->memory, &self->cells[blanked[count++] = cell], old);
        *rest = wx_mix(*rest, old->copy << 16 | (uint32_t)old->bytes[1] << 8 | old->bytes[0]);
    }
    memcpy(self->registers, sim->identity.registers, sizeof self->registers);
    EACH_REGISTER(dead, self->suspect_registers & ~(uint32_t)site->live.words[0]) {
        *rest = wx_mix(*rest, sim->identity.registers[dead]);
        sim->core->set_register(sim, dead, 0);
    }
    uint64_t hash =
        wx_mix(wx_state_fingerprint(&sim->target), (uint64_t)site->version << 32 | number);
    memcpy(sim->identity.registers, self->registers, sizeof self->registers);
    while (count--)
        exchange(&sim->memory, &self->cells[blanked[count]], &kept[count]);
    return hash;
}
