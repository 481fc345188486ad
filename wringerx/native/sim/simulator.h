/* The simulator as others see it: a device that is built from a chip's description. */
#ifndef WX_SIMULATOR_H
#define WX_SIMULATOR_H

#include <stddef.h>

#include "probe_fw/core/target.h"

/* binding: begin */
enum {
    WX_SIM_MAX_PERIPHERALS = 48,
    WX_SIM_MAX_KEYS = 96, /* registers of one peripheral */
    WX_SIM_ANALOG_CHANNELS = 32,
    WX_SIM_MAX_SERIAL = 0x100000, /* bytes of output that are kept */
    WX_SIM_MAX_READS = 256,
    WX_SIM_MAX_STUCK = 256, /* bytes */
    WX_SIM_PAGE = 256,
    WX_SIM_MAX_PAGES = 256,
    WX_SIM_OUT_OF_PAGES = 0x7fffffff, /* a detail of WX_STOP_UNSUPPORTED that is no opcode */
    WX_SIM_MIN_HZ = 1000,
    WX_SIM_MAX_HZ = 1000000000,
};
#define WX_SIM_ABSENT 0xffffffff

/* ROM is flash: it can be flashed, and a store to it does nothing. PAGED is for registers that no
 * model has: see pages.h. */
typedef enum {
    WX_SIM_RAM,
    WX_SIM_NV,
    WX_SIM_PERIPHERAL,
    WX_SIM_ROM,
    WX_SIM_PAGED
} wx_sim_region_kind;

typedef struct {
    uint32_t start;
    uint32_t size;
} wx_sim_range;

typedef struct {
    uint32_t start;
    uint32_t size;
    wx_sim_region_kind kind;
} wx_sim_region;

/* Of one byte of a register that no model has. */
typedef struct {
    uint32_t address, value;
} wx_sim_reset_value;

typedef struct {
    const char *name;
    uint8_t size; /* of a register */
    bool optional, shared;
} wx_sim_key;

/* What a chip file tells a peripheral model. The places after the last key have no name. */
typedef struct {
    const char *name; /* it starts with that of the family */
    wx_sim_key registers[96];
    wx_sim_key vectors[12];
    wx_sim_key rates[4];
    wx_sim_key numbers[12];
    uint8_t pin_count;
    bool is_serial, is_analog;
} wx_sim_keys;

/* The values for those keys, or WX_SIM_ABSENT. Rates are in Hz. */
typedef struct {
    uint32_t model;
    uint32_t registers[96];
    uint32_t vectors[12];
    uint32_t rates[4];
    uint32_t numbers[12];
} wx_sim_peripheral;

/* wringerx.chips has checked all of this. Regions are in address order, and do not overlap. */
typedef struct {
    const char *core;
    uint32_t clock_hz;
    uint64_t seed;
    const wx_sim_region *regions;
    uint32_t region_count;
    const wx_sim_reset_value *reset_values; /* in address order */
    uint32_t reset_value_count;
    const wx_sim_peripheral *peripherals;
    uint32_t peripheral_count;
    const wx_sim_range *interrupt_enables; /* of the peripherals that are not modelled */
    uint32_t interrupt_enable_count;
    const wx_sim_range *reserved; /* addresses among the registers, where stores do nothing */
    uint32_t reserved_count;
    uint16_t comparators; /* these four go into wx_capabilities */
    uint16_t watch_comparators;
    uint8_t watch_cost;
    bool sees_dma;
} wx_sim_config;

typedef struct wx_sim wx_sim;

/* NULL past the last model. */
const wx_sim_keys *wx_sim_model_keys(uint32_t model);

/* Keeps no pointer into the configuration. NULL if the host is out of memory. */
wx_sim *wx_sim_new(const wx_sim_config *config);
void wx_sim_free(wx_sim *sim);
wx_target *wx_sim_target(wx_sim *sim);

/* The first address from `from` on that the firmware has touched and that only stores its value, or
 * -1. Restoring a state forgets none of them. */
int64_t wx_sim_next_unmodelled(const wx_sim *sim, uint32_t from);

typedef struct {
    uint32_t address, size, pc;
} wx_sim_ignored_store;

/* The firmware's first store to flash, or one of size 0. Restoring a state does not forget it. */
wx_sim_ignored_store wx_sim_first_ignored_store(const wx_sim *sim);

typedef struct {
    uint32_t lowest, highest;
} wx_sim_handlers;

/* What a Cortex-M has found in an exception's vector, or zeros. Restoring a state keeps them. */
wx_sim_handlers wx_sim_handlers_taken(const wx_sim *sim, uint32_t exception);

/* A register that the firmware polls, at `pc`, or else one that enables an interrupt. */
typedef struct {
    uint32_t address, pc;
    bool is_polled;
} wx_sim_wait;

/* Whether something that is not simulated could end a loop of this many cycles, or for 0, a sleep
 * or a jump to itself. */
bool wx_sim_could_be_waiting(const wx_sim *sim, uint64_t period, wx_sim_wait *wait);

typedef struct {
    uint8_t peripheral, value;
} wx_sim_serial_byte;

/* All that was sent, across boots. Only the first WX_SIM_MAX_SERIAL of `count` are there. */
const wx_sim_serial_byte *wx_sim_serial_output(const wx_sim *sim, uint64_t *count);
/* Copies the bytes that a peripheral is to receive. False if the host is out of memory. */
bool wx_sim_serial_input(wx_sim *sim, uint32_t peripheral, const uint8_t *bytes, uint32_t size);
uint32_t wx_sim_serial_unread(const wx_sim *sim, uint32_t peripheral);

/* From now on the device stops after each change to what would outlast a power failure, and its
 * stores can be torn. False if the host is out of memory. */
bool wx_sim_follow_lasting(wx_sim *sim);

typedef struct {
    uint32_t pc, address;
} wx_sim_read;

/* From now on it lists the instructions that read RAM which nothing has written since the power
 * came, each with the lowest such address. False if the host is out of memory. */
bool wx_sim_follow_unwritten(wx_sim *sim);
/* The first WX_SIM_MAX_READS of them. */
const wx_sim_read *wx_sim_unwritten_reads(const wx_sim *sim, uint32_t *count);

/* Identity and bookkeeping, as plain bytes. What is armed is no part of them. */
size_t wx_sim_state_size(const wx_sim *sim);
void wx_sim_save(const wx_sim *sim, uint8_t *state);
/* False, with nothing changed, if the state is of another chip, seed or supply. */
bool wx_sim_restore(wx_sim *sim, const uint8_t *state, size_t size);
/* binding: end */

#endif
