#include "wringerx/native/sim/bus.h"

#include <string.h>

#include "probe_fw/core/inline.h"
#include "wringerx/native/sim/debug_unit.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/pages.h"
#include "wringerx/native/sim/peripheral.h"
#include "wringerx/native/sim/unwritten.h"

/* Whether a byte of a scalar has one of these marks. */
WX_HOT bool is_marked(const wx_memory *memory, uint32_t offset, uint32_t size, uint8_t marks) {
    uint32_t all = 0;
    memcpy(&all, memory->marks + offset, size);
    return all & marks * 0x01010101u;
}

static uint8_t marks_of(const wx_memory *memory, uint32_t offset, uint32_t size) {
    uint8_t marks = 0;
    for (uint32_t i = 0; i < size; i++)
        marks |= memory->marks[offset + i];
    return marks;
}

/* Others put a watchpoint's marks on memory too. */
static bool is_read_watched(wx_sim *sim, uint32_t address, uint32_t size) {
    wx_tap_load(sim, wx_offset(&sim->memory, address), size);
    if (sim->unwritten)
        return wx_unwritten_check(sim, address, size);
    return !sim->tap || wx_debug_is_watched(sim, address, size, WX_ACCESS_READ);
}

WX_COLD uint32_t load_any(wx_sim *sim, uint32_t address, uint32_t size) {
    uint32_t offset = wx_offset(&sim->memory, address);
    uint8_t marks = marks_of(&sim->memory, offset, size);
    if (marks & WX_MARK_WATCH_READ && is_read_watched(sim, address, size))
        wx_debug_note_hit(sim, address, size, WX_ACCESS_READ);
    if (marks & WX_MARK_PERIPHERAL)
        return wx_peripherals_load(sim, address, size);
    uint32_t value = 0;
    for (uint32_t i = 0; i < size; i++)
        value |= (uint32_t)sim->memory.bytes[offset + i] << 8 * i;
    return value;
}

/* The functions for scalars are compiled for each size, and do only what is plain. */
WX_HOT uint32_t load_scalar(wx_sim *sim, uint32_t address, uint32_t size) {
    uint32_t offset = wx_offset(&sim->memory, address), value = 0;
    if (is_marked(&sim->memory, offset, size, WX_SLOW_LOAD))
        return load_any(sim, address, size);
    const uint8_t *bytes = sim->memory.bytes + offset;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < size; i++)
        value |= (uint32_t)bytes[i] << 8 * i;
    return value;
}

uint32_t wx_bus_load(wx_sim *sim, uint32_t address, uint32_t size) {
    return size == 2   ? load_scalar(sim, address, 2)
           : size == 1 ? load_scalar(sim, address, 1)
           : size == 4 ? load_scalar(sim, address, 4)
                       : load_any(sim, address, size);
}

static inline void store_byte(wx_sim *sim, uint32_t offset, uint8_t value, wx_store_record record) {
    wx_memory *memory = &sim->memory;
    uint8_t marks = memory->marks[offset];
    if (marks & WX_MARK_VACANT)
        return;
    if (sim->tap && sim->tap->store)
        sim->tap->store(sim->tap, offset);
    if (memory->stores)
        memory->stores[offset] = record;
    wx_memory_set(sim, offset, value, !(marks & WX_MARK_PERIPHERAL));
}

WX_COLD void store_any(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value) {
    uint32_t offset = wx_offset(&sim->memory, address);
    uint8_t marks = marks_of(&sim->memory, offset, size);
    if (marks & WX_MARK_WATCH_WRITE &&
        ((!sim->lasting && !sim->tap) || wx_debug_is_watched(sim, address, size, WX_ACCESS_WRITE)))
        wx_debug_note_hit(sim, address, size, WX_ACCESS_WRITE);
    uint32_t kept =
        marks & WX_MARK_PERIPHERAL ? wx_peripherals_admit(sim, address, size, value) : UINT32_MAX;
    if (marks & WX_MARK_GUARDED && wx_is_rom(&sim->memory, offset)) {
        if (!sim->ignored_store.size)
            sim->ignored_store = (wx_sim_ignored_store){address, size, sim->books.last_pc};
        return;
    }
    if (marks & WX_MARK_GUARDED && wx_peripherals_protect(sim, address))
        return;
    const wx_bookkeeping *books = &sim->books;
    wx_store_record record = {books->cycles, books->last_pc, wx_store_stamp(books->boots, false)};
    for (uint32_t i = 0; i < size; i++)
        if (kept >> i & 1)
            store_byte(sim, offset + i, (uint8_t)(value >> 8 * i), record);
    if (marks & WX_MARK_PERIPHERAL && kept)
        wx_peripherals_update(sim, address, size);
    if (marks & WX_MARK_PERIPHERAL && sim->tap)
        wx_peripherals_tell_outputs(sim, address, size, value);
}

WX_HOT void store_scalar(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value) {
    wx_memory *memory = &sim->memory;
    uint32_t offset = wx_offset(memory, address);
    if (sim->lasting || sim->tap ||
        is_marked(memory, offset, size, WX_SLOW_STORE & ~WX_MARK_WATCH_WRITE)) {
        store_any(sim, address, size, value);
        return;
    }
    const wx_bookkeeping *books = &sim->books;
    wx_store_record record = {books->cycles, books->last_pc, wx_store_stamp(books->boots, false)};
    uint8_t bytes[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16),
                       (uint8_t)(value >> 24)};
    if (memory->stores) {
        wx_store_record *records = memory->stores + offset;
#pragma GCC unroll 4
        for (uint32_t i = 0; i < size; i++)
            records[i] = record;
    }
    memcpy(memory->bytes + offset, bytes, size);
    memset(memory->written + offset, 1, size);
    memory->dirty_lines[offset / WX_LINE] = memory->dirty_lines[(offset + size - 1) / WX_LINE] =
        WX_DIRTY;
    if (is_marked(memory, offset, size, WX_MARK_WATCH_WRITE))
        wx_debug_note_hit(sim, address, size, WX_ACCESS_WRITE);
}

void wx_bus_store(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value) {
    if (size == 2)
        store_scalar(sim, address, 2, value);
    else if (size == 1)
        store_scalar(sim, address, 1, value);
    else if (size == 4)
        store_scalar(sim, address, 4, value);
    else
        store_any(sim, address, size, value);
}

void wx_bus_note_fetch(const wx_sim *sim, uint32_t address, uint32_t size) {
    for (uint32_t i = 0; sim->tap && sim->tap->fetch && i < size; i++)
        sim->tap->fetch(sim->tap, wx_offset(&sim->memory, address + i));
}

bool wx_bus_can_fetch(const wx_sim *sim, uint32_t address, uint32_t size, wx_crash_cause *cause) {
    wx_bus_note_fetch(sim, address, size);
    for (uint32_t i = 0; i < size; i++) {
        uint32_t offset = wx_offset(&sim->memory, address + i);
        if (!sim->memory.written[offset]) {
            bool outside = sim->memory.marks[offset] & (WX_MARK_VACANT | WX_MARK_PERIPHERAL);
            *cause = outside ? WX_CRASH_FETCH_OUTSIDE_MEMORY : WX_CRASH_FETCH_UNWRITTEN;
            return false;
        }
    }
    return true;
}

WX_COLD bool peek_any(wx_target *target, uint32_t address, uint8_t *bytes, uint32_t size) {
    const wx_memory memory = wx_sim_of(target)->memory;
    for (uint32_t i = 0; i < size; i++) {
        uint32_t offset = address + i;
        if (offset >= memory.flat_size)
            offset = wx_sparse_offset(&wx_sim_of(target)->memory, offset);
        if (memory.marks[offset] & WX_MARK_VACANT) {
            if (!wx_is_paged(&wx_sim_of(target)->memory, address + i))
                return false;
            bytes[i] = wx_reset_byte(&wx_sim_of(target)->memory, address + i);
            continue;
        }
        if (memory.marks[offset] & WX_MARK_PERIPHERAL)
            wx_peripherals_refresh(wx_sim_of(target), offset);
        wx_tap_load(wx_sim_of(target), offset, 1);
        bytes[i] = memory.bytes[offset];
    }
    return true;
}

WX_HOT bool peek_scalar(wx_target *target, uint32_t address, uint8_t *bytes, uint32_t size) {
    const wx_sim *sim = wx_sim_of(target);
    uint32_t offset = wx_offset(&sim->memory, address);
    if (address % size || (sim->tap && sim->tap->load) ||
        is_marked(&sim->memory, offset, size, WX_MARK_VACANT | WX_MARK_PERIPHERAL))
        return peek_any(target, address, bytes, size);
    memcpy(bytes, sim->memory.bytes + offset, size);
    return true;
}

bool wx_bus_peek(wx_target *target, uint32_t address, uint8_t *bytes, uint32_t size) {
    return size == 2   ? peek_scalar(target, address, bytes, 2)
           : size == 1 ? peek_scalar(target, address, bytes, 1)
           : size == 4 ? peek_scalar(target, address, bytes, 4)
                       : peek_any(target, address, bytes, size);
}

/* Opens the pages that it needs. */
static bool mapped(wx_sim *sim, uint32_t address, uint32_t size) {
    const wx_memory *memory = &sim->memory;
    for (uint32_t i = 0; i < size; i++)
        if (memory->marks[wx_offset(memory, address + i)] & WX_MARK_VACANT &&
            !wx_pages_open(sim, address + i))
            return false;
    return true;
}

bool wx_bus_poke(wx_target *target, uint32_t address, const uint8_t *bytes, uint32_t size) {
    wx_sim *sim = wx_sim_of(target);
    if (!mapped(sim, address, size))
        return false;
    wx_peripherals_catch_up(sim, address, size);
    wx_store_record record = {sim->books.cycles, 0, wx_store_stamp(sim->books.boots, true)};
    for (uint32_t i = 0; i < size; i++)
        store_byte(sim, wx_offset(&sim->memory, address + i), bytes[i], record);
    wx_peripherals_update(sim, address, size);
    return true;
}

bool wx_bus_stick(wx_target *target, uint32_t address, uint8_t mask, uint8_t value) {
    wx_sim *sim = wx_sim_of(target);
    wx_peripherals_catch_up(sim, address, 1);
    if (!mapped(sim, address, 1) ||
        !wx_memory_stick(sim, wx_offset(&sim->memory, address), mask, value))
        return false;
    wx_peripherals_update(sim, address, 1);
    return true;
}

bool wx_bus_last_write(wx_target *target, uint32_t address, uint32_t size,
                       wx_write_record *record) {
    const wx_memory *memory = &wx_sim_of(target)->memory;
    wx_store_record last = {0};
    for (uint32_t m = 0; m < memory->mapping_count; m++) {
        wx_sim_range part = wx_mapped_part(&memory->mappings[m], address, size);
        for (uint32_t i = 0; i < part.size; i++) {
            wx_store_record store = memory->stores[part.start + i];
            if (store.cycle > last.cycle || (store.cycle == last.cycle && store.stamp > last.stamp))
                last = store;
        }
    }
    uint32_t boot = last.stamp >> 2;
    bool by_probe = last.stamp == wx_store_stamp(boot, true);
    *record = (wx_write_record){last.cycle, last.pc, boot, by_probe};
    return last.stamp != 0;
}

wx_sim_ignored_store wx_sim_first_ignored_store(const wx_sim *sim) {
    return sim->ignored_store;
}
