/* Peripheral models. A model keeps its registers in the device's memory, so that the debugger reads
 * them without disturbing it, and the rest of its state in wx_peripheral_state. */
#ifndef WX_SIM_PERIPHERAL_H
#define WX_SIM_PERIPHERAL_H

#include "wringerx/native/sim/device.h"

/* A store by the firmware, `offset` bytes into the model's register number `reg`. One that covers
 * several registers comes as one of these for each. */
typedef struct {
    uint32_t reg;
    uint32_t offset;
    uint32_t size;
    uint32_t value;
} wx_register_store;

/* Keys. A shared register may belong to other peripherals too, and each sees every access. */
#define WX_KEY(key)                                                                                \
    { .name = key }
#define WX_OPTIONAL_KEY(key)                                                                       \
    { .name = key, .optional = true }
#define WX_REGISTER(key, bytes)                                                                    \
    { .name = key, .size = bytes }
#define WX_OPTIONAL_REGISTER(key, bytes)                                                           \
    { .name = key, .size = bytes, .optional = true }
#define WX_SHARED_REGISTER(key, bytes)                                                             \
    { .name = key, .size = bytes, .shared = true }

/* What every peripheral is told. A family numbers its own signals from WX_SIGNAL_OF_FAMILY. */
enum {
    WX_SIGNAL_SLEEP,    /* the CPU has fallen asleep or woken */
    WX_SIGNAL_RESTORED, /* a saved state is back: only caches may change */
    WX_SIGNAL_OF_FAMILY
};

enum { WX_HEEDED_VOLTAGES = WX_SIM_PERIPHERAL_WORDS - 1 };

/* Where a serial port puts a byte that has come. */
typedef struct {
    uint8_t reg;
    bool is_copied; /* to the first word of the state */
} wx_receiver;

/* Any of the functions may be NULL. */
struct wx_model {
    wx_sim_keys keys;
    wx_receiver received;
    /* `sense` is called when the supply leaves the band in word WX_HEEDED_VOLTAGES of the state. */
    bool heeds_supply;
    /* The registers have been cleared. The state is cleared only by a loss of power. */
    void (*reset)(wx_sim *, const wx_peripheral *, uint8_t source);
    /* Power is about to fail: the last chance to leave a mark on non-volatile memory. It may do
     * so only while it has an event, and what it does may change only at that event, or at a store
     * to its registers or to that memory. */
    void (*lose_power)(wx_sim *, const wx_peripheral *);
    /* Sees a store before it happens. False: memory keeps its value, or what the model set. */
    bool (*admit)(wx_sim *, const wx_peripheral *, wx_register_store);
    /* The firmware or the debugger has written a register. */
    void (*update)(wx_sim *, const wx_peripheral *, uint32_t reg);
    /* Brings up to date the registers that change with time, such as a counter, before anybody
     * looks at them. It must not change the device's future. */
    void (*refresh)(wx_sim *, const wx_peripheral *);
    /* The firmware has read a register. */
    void (*was_read)(wx_sim *, const wx_peripheral *, uint32_t reg);
    /* The CPU has entered this interrupt, which may be another peripheral's. */
    void (*acknowledge)(wx_sim *, const wx_peripheral *, uint32_t vector);
    /* A pin or a voltage outside the chip has been set. */
    void (*sense)(wx_sim *, const wx_peripheral *);
    /* More bytes wait on its serial line. */
    void (*input_came)(wx_sim *, const wx_peripheral *);
    void (*notify)(wx_sim *, const wx_peripheral *, uint32_t signal);
    /* While it is `identity.bus_master`: makes one transfer, and adds its cycles to the clock. */
    void (*use_bus)(wx_sim *, const wx_peripheral *);
    /* Whether a store to memory that it has marked with WX_MARK_GUARDED is to do nothing. */
    bool (*protects)(wx_sim *, const wx_peripheral *, uint32_t address);
    /* Of a port: a bit for each pin that it drives, above a byte of the levels that it drives. */
    uint16_t (*driven)(const wx_sim *, const wx_peripheral *);
    /* These two are for a model that schedules events. */
    void (*fire)(wx_sim *, const wx_peripheral *, uint64_t due_ps);
    bool (*can_end_idle)(const wx_sim *, const wx_peripheral *);
    /* The register that lets something outside the chip interrupt now, or WX_SIM_ABSENT. */
    uint32_t (*awaits_world)(const wx_sim *, const wx_peripheral *);
    /* Whether an edge on this pin may interrupt, this vector is enabled, or a UART has room. */
    bool (*heeds)(const wx_sim *, const wx_peripheral *, uint32_t line);
};

#define MODEL(name) const wx_model *name(void);
#include "wringerx/native/sim/models.def"
#undef MODEL

/* For models. */

static inline uint64_t *wx_peripheral_state(wx_sim *sim, const wx_peripheral *peripheral) {
    return sim->identity.peripherals[peripheral->index];
}

static inline bool wx_has_register(const wx_peripheral *peripheral, uint32_t reg) {
    return peripheral->wiring.registers[reg] != WX_SIM_ABSENT;
}

static inline uint32_t wx_value_at(const wx_sim *sim, uint32_t offset, uint32_t size) {
    const uint8_t *bytes = sim->memory.bytes + offset;
    uint32_t value = size ? bytes[0] : 0;
    for (uint32_t i = 1; i < size; i++)
        value |= (uint32_t)bytes[i] << 8 * i;
    return value;
}

/* An optional register that the chip lacks reads as 0, and ignores what it is set to. */
static inline uint32_t wx_register_get(const wx_sim *sim, const wx_peripheral *peripheral,
                                       uint32_t reg) {
    return wx_value_at(sim, peripheral->offsets[reg], peripheral->sizes[reg]);
}

void wx_register_set(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg, uint32_t value);
void wx_register_modify(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg,
                        uint32_t cleared, uint32_t set);
/* Lists the register as not modelled, since the firmware uses a part of it that is not. */
void wx_register_unmodelled(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg);
/* From `was_read`: the value depends on an input that no script gives. A loop on it is no hang. */
void wx_register_awaits_world(wx_sim *sim, const wx_peripheral *peripheral, uint32_t reg);
void wx_peripherals_notify(wx_sim *sim, uint32_t signal);

/* For the device. */

/* What a power failure would leave may change, though no memory does. */
static inline void wx_peripheral_stirs(wx_sim *sim, const wx_peripheral *peripheral) {
    sim->debug.lasting_changed |= sim->lasting && peripheral->model->lose_power;
}

bool wx_peripherals_init(wx_sim *sim, const wx_sim_config *config);
void wx_peripherals_deinit(wx_sim *sim);
void wx_peripherals_reset(wx_sim *sim, uint8_t source);
uint32_t wx_peripherals_load(wx_sim *sim, uint32_t address, uint32_t size);
/* A bit for each byte of the store that is to be kept. */
uint32_t wx_peripherals_admit(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value);
/* Brings the models of these bytes up to date, before the debugger changes them. */
void wx_peripherals_catch_up(wx_sim *sim, uint32_t address, uint32_t size);
bool wx_peripherals_protect(wx_sim *sim, uint32_t address);
void wx_peripherals_update(wx_sim *sim, uint32_t address, uint32_t size);
/* After a store by the firmware, for the tap. */
void wx_peripherals_tell_outputs(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value);
/* For the owners of this byte, or with WX_SIM_ABSENT for all. */
void wx_peripherals_refresh(wx_sim *sim, uint32_t offset);
void wx_peripherals_acknowledge(wx_sim *sim, uint32_t vector);
bool wx_peripherals_can_end_idle(const wx_sim *sim);
/* A register that lets a peripheral with no model interrupt, or WX_SIM_ABSENT. */
uint32_t wx_unmodelled_enable(const wx_sim *sim);

#endif
