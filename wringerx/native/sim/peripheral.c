#include "wringerx/native/sim/peripheral.h"

#include <stdlib.h>

#include "wringerx/native/sim/clock.h"
#include "wringerx/native/sim/debug_unit.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/meter.h"
#include "wringerx/native/sim/world.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const wx_model *model_at(uint32_t index) {
    static const wx_model *(*const models[])(void) = {
#define MODEL(name) name,
#include "wringerx/native/sim/models.def"
#undef MODEL
    };
    return index < COUNT_OF(models) ? models[index]() : NULL;
}

const wx_sim_keys *wx_sim_model_keys(uint32_t model) {
    return model_at(model) ? &model_at(model)->keys : NULL;
}

static void place_register(wx_sim *sim, wx_peripheral *peripheral, uint32_t reg) {
    peripheral->offsets[reg] = wx_offset(&sim->memory, peripheral->wiring.registers[reg]);
    peripheral->sizes[reg] = (uint8_t)peripheral->model->keys.registers[reg].size;
    if (peripheral->sizes[reg])
        peripheral->register_end = reg + 1;
    for (uint32_t byte = 0; byte < peripheral->sizes[reg]; byte++) {
        uint32_t offset = peripheral->offsets[reg] + byte;
        sim->owners[offset] |= (uint64_t)1 << peripheral->index;
    }
}

bool wx_peripherals_init(wx_sim *sim, const wx_sim_config *config) {
    sim->owners = calloc(sim->memory.size, sizeof *sim->owners);
    sim->interrupt_enables = calloc(config->interrupt_enable_count + 1, sizeof(wx_sim_range));
    sim->reserved = calloc(config->reserved_count + 1, sizeof(wx_sim_range));
    if (!sim->owners || !sim->interrupt_enables || !sim->reserved)
        return false;
    sim->reserved_count = config->reserved_count;
    for (uint32_t i = 0; i < config->reserved_count; i++)
        sim->reserved[i] = config->reserved[i];
    sim->interrupt_enable_count = config->interrupt_enable_count;
    for (uint32_t i = 0; i < config->interrupt_enable_count; i++)
        sim->interrupt_enables[i] = config->interrupt_enables[i];

    sim->peripheral_count = config->peripheral_count;
    for (uint32_t i = 0; i < config->peripheral_count; i++) {
        wx_peripheral *peripheral = &sim->peripherals[i];
        *peripheral = (wx_peripheral){.model = model_at(config->peripherals[i].model),
                                      .wiring = config->peripherals[i],
                                      .index = i};
        for (uint32_t reg = 0; reg < WX_SIM_MAX_KEYS; reg++)
            if (wx_has_register(peripheral, reg))
                place_register(sim, peripheral, reg);
    }
    return true;
}

void wx_peripherals_deinit(wx_sim *sim) {
    free(sim->owners);
    free(sim->interrupt_enables);
    free(sim->reserved);
}

void wx_register_set(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg, uint32_t value) {
    uint32_t offset = peripheral->offsets[reg];
    uint32_t size = peripheral->sizes[reg];
    if (!size || value == wx_value_at(sim, offset, size))
        return;
    if ((sim->memory.marks[offset] | sim->memory.marks[offset + size - 1]) & WX_MARK_WATCH_WRITE)
        wx_debug_note_hit(sim, peripheral->wiring.registers[reg], size, WX_ACCESS_UPDATE);
    for (uint32_t i = 0; i < size; i++)
        wx_memory_put(sim, offset + i, (uint8_t)(value >> 8 * i));
}

void wx_register_modify(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg,
                        uint32_t cleared, uint32_t set) {
    wx_register_set(sim, peripheral, reg, (wx_register_get(sim, peripheral, reg) & ~cleared) | set);
}

void wx_register_unmodelled(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg) {
    for (uint32_t i = 0; i < peripheral->sizes[reg]; i++)
        sim->memory.marks[peripheral->offsets[reg] + i] |= WX_MARK_UNMODELLED;
}

static void note_wait(wx_sim *sim, uint32_t peripheral, uint32_t address) {
    wx_tap_lack(sim, peripheral, address);
    sim->books.wait =
        (wx_sim_wait){.address = address, .pc = sim->books.last_pc, .is_polled = true};
    sim->books.wait_cycle = sim->books.cycles;
}

void wx_register_awaits_world(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg) {
    if (!wx_debug_answers(sim, peripheral->wiring.registers[reg], peripheral->sizes[reg]))
        note_wait(sim, peripheral->index, peripheral->wiring.registers[reg]);
}

void wx_peripherals_reset(wx_sim *sim, uint8_t source) {
    for (uint32_t i = 0; i < sim->peripheral_count; i++)
        if (sim->peripherals[i].model->reset)
            sim->peripherals[i].model->reset(sim, &sim->peripherals[i], source);
}

void wx_peripherals_notify(wx_sim *sim, uint32_t signal) {
    for (uint32_t i = 0; i < sim->peripheral_count && sim->identity.powered; i++)
        if (sim->peripherals[i].model->notify)
            sim->peripherals[i].model->notify(sim, &sim->peripherals[i], signal);
}

bool wx_peripherals_protect(wx_sim *sim, uint32_t address) {
    for (uint32_t i = 0; i < sim->peripheral_count; i++) {
        const wx_peripheral *peripheral = &sim->peripherals[i];
        if (peripheral->model->protects && peripheral->model->protects(sim, peripheral, address))
            return true;
    }
    return false;
}

static uint64_t owners_of(const wx_sim *sim, uint32_t address, uint32_t size) {
    uint64_t owners = 0;
    for (uint32_t i = 0; i < size; i++)
        owners |= sim->owners[wx_offset(&sim->memory, address + i)];
    return owners;
}

#define EACH_OWNER(owner, owners, sim)                                                             \
    for (uint64_t left = (owners); left; left &= left - 1)                                         \
        for (const wx_peripheral *owner = &(sim)->peripherals[__builtin_ctzll(left)]; owner;       \
             owner = NULL)

/* The first register from `reg` on that overlaps the range, or WX_SIM_MAX_KEYS. */
static uint32_t next_within(const wx_peripheral *owner, uint32_t reg, uint32_t address,
                            uint32_t size) {
    for (; reg < owner->register_end; reg++) {
        uint32_t start = owner->wiring.registers[reg], own_size = owner->sizes[reg];
        if (address + size - 1 - start < own_size + size - 1 && own_size)
            return reg;
    }
    return WX_SIM_MAX_KEYS;
}

#define EACH_REGISTER(reg, owner, address, size)                                                   \
    for (uint32_t reg = 0; (reg = next_within(owner, reg, address, size)) < WX_SIM_MAX_KEYS; reg++)

static void refresh(wx_sim *sim, uint64_t owners) {
    EACH_OWNER(owner, sim->identity.powered ? owners : 0, sim) {
        if (owner->model->refresh)
            owner->model->refresh(sim, owner);
    }
}

void wx_peripherals_refresh(wx_sim *sim, uint32_t offset) {
    uint64_t all = sim->peripheral_count ? UINT64_MAX >> (64 - sim->peripheral_count) : 0;
    refresh(sim, offset == WX_SIM_ABSENT ? all : sim->owners[offset]);
}

/* The models that the firmware is about to access, brought up to date. */
static uint64_t approach(wx_sim *sim, uint32_t address, uint32_t size) {
    uint64_t owners = owners_of(sim, address, size);
    if (owners) {
        wx_events_fire(sim);
        refresh(sim, owners);
    } else if (!wx_debug_answers(sim, address, size)) {
        for (uint32_t i = 0; i < size; i++)
            sim->memory.marks[wx_offset(&sim->memory, address) + i] |= WX_MARK_UNMODELLED;
    }
    return owners;
}

void wx_peripherals_catch_up(wx_sim *sim, uint32_t address, uint32_t size) {
    sim->books.meter.is_stale = true;
    if (sim->identity.powered && owners_of(sim, address, size))
        approach(sim, address, size);
}

uint32_t wx_peripherals_load(wx_sim *sim, uint32_t address, uint32_t size) {
    uint64_t owners = approach(sim, address, size);
    uint32_t value = wx_value_at(sim, wx_offset(&sim->memory, address), size);
    EACH_OWNER(owner, owners, sim) {
        if (owner->model->was_read)
            EACH_REGISTER(reg, owner, address, size) owner->model->was_read(sim, owner, reg);
    }
    if (wx_debug_answers(sim, address, size))
        return wx_debug_ask(sim, address, size, value);
    if (wx_world_may_give(sim)) {
        wx_demand demand = {WX_INPUT_LOAD, address, address, size, .value = value};
        wx_world_demand(sim, &demand);
        if (demand.is_given)
            return demand.value;
    }
    if (!owners)
        note_wait(sim, WX_SIM_ABSENT, address);
    return value;
}

/* A bit for each byte. */
static uint32_t reserved_bytes(const wx_sim *sim, uint32_t address, uint32_t size) {
    uint32_t bytes = 0;
    for (uint32_t r = 0; r < sim->reserved_count; r++)
        for (uint32_t i = 0; i < size; i++)
            bytes |= (uint32_t)(address + i - sim->reserved[r].start < sim->reserved[r].size) << i;
    return bytes;
}

uint32_t wx_peripherals_admit(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value) {
    uint32_t kept = (1u << size) - 1;
    uint64_t owners = approach(sim, address, size);
    if (!owners)
        kept &= ~reserved_bytes(sim, address, size);
    wx_meter_note_store(sim, owners);
    EACH_OWNER(owner, owners, sim) EACH_REGISTER(reg, owner, address, size) {
        uint32_t start = owner->wiring.registers[reg], first = start > address ? start : address;
        uint32_t skipped = first - address, room = owner->sizes[reg] - (first - start);
        uint32_t count = room < size - skipped ? room : size - skipped;
        wx_peripheral_stirs(sim, owner);
        uint32_t part = value >> 8 * skipped & UINT32_MAX >> (32 - 8 * count);
        if (owner->model->admit &&
            !owner->model->admit(sim, owner, (wx_register_store){reg, first - start, count, part}))
            kept &= ~(((1u << count) - 1) << skipped);
    }
    return kept;
}

void wx_peripherals_update(wx_sim *sim, uint32_t address, uint32_t size) {
    EACH_OWNER(owner, sim->identity.powered ? owners_of(sim, address, size) : 0, sim) {
        EACH_REGISTER(reg, owner, address, size) {
            if (owner->model->update)
                owner->model->update(sim, owner, reg);
        }
    }
}

void wx_peripherals_tell_outputs(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value) {
    uint64_t owners = owners_of(sim, address, size);
    if (!owners)
        wx_tap_output(sim, WX_SIM_MAX_PERIPHERALS + address, value & UINT32_MAX >> (32 - 8 * size));
    EACH_OWNER(owner, owners, sim) {
        uint16_t *known = &sim->books.driven[owner->index];
        if (owner->model->driven && *known != owner->model->driven(sim, owner))
            wx_tap_output(sim, owner->index, *known = owner->model->driven(sim, owner));
    }
}

void wx_peripherals_acknowledge(wx_sim *sim, uint32_t vector) {
    wx_tap_interrupt(sim, vector);
    for (uint32_t i = 0; i < sim->peripheral_count; i++)
        if (sim->peripherals[i].model->acknowledge)
            sim->peripherals[i].model->acknowledge(sim, &sim->peripherals[i], vector);
}

bool wx_peripherals_can_end_idle(const wx_sim *sim) {
    EACH_OWNER(owner, sim->books.scheduled, sim) {
        if (!owner->model->can_end_idle || owner->model->can_end_idle(sim, owner))
            return true;
    }
    return false;
}
