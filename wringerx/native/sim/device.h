/* The parts of a simulated device that are the same for every family of CPU. */
#ifndef WX_SIM_DEVICE_H
#define WX_SIM_DEVICE_H

#include "wringerx/native/sim/energy.h"
#include "wringerx/native/sim/flow.h"

enum {
    WX_SIM_MAX_REGISTERS = 64,
    WX_SIM_CORE_WORDS = 8,
    WX_SIM_PERIPHERAL_WORDS = 8,
    WX_SIM_SHARED_WORDS = 8,
    WX_SIM_MAX_GIVEN = 4,
};

#define WX_NO_PC UINT32_MAX

typedef struct {
    uint32_t offset;
    uint16_t mask;
    uint16_t value;
} wx_stuck_byte;

typedef struct {
    uint32_t driven, levels;
    uint32_t searched; /* those of the driven pins that no script drives */
} wx_port;

/* An input that is used once. */
typedef struct {
    uint32_t kind; /* WX_INPUT_BYTE, WX_INPUT_SAMPLE or WX_INPUT_LOAD; 0 in a free place */
    uint32_t channel, value;
} wx_given;

/* See world.h. Ports and serial lines go by their peripheral's index. */
typedef struct {
    uint64_t hash;
    wx_port ports[WX_SIM_MAX_PERIPHERALS];
    uint32_t serial_received[WX_SIM_MAX_PERIPHERALS];
    uint32_t analog[WX_SIM_ANALOG_CHANNELS];
    uint32_t analog_set, analog_codes; /* a bit for each channel */
    uint32_t bytes_coming[2];          /* a bit for each peripheral */
    wx_given given[WX_SIM_MAX_GIVEN];
} wx_world;

/* With the memory's `bytes` and `written`, and the time left to each event, this decides the
 * device's future. */
typedef struct {
    uint32_t registers[WX_SIM_MAX_REGISTERS];
    uint64_t interrupts;              /* a bit for each line that asks to be served */
    uint64_t raised;                  /* the same, for those that were raised from outside */
    uint64_t core[WX_SIM_CORE_WORDS]; /* the core's own, and cleared by a reset */
    bool powered;
    bool asleep;
    bool interrupts_delayed; /* until one more instruction has run */
    bool reset_pending;
    uint8_t reset_cause;  /* a wx_boot_cause */
    uint8_t reset_source; /* in the family's own terms */
    uint8_t bus_master;   /* 1 more than the index of a peripheral that halts the CPU, or 0 */
    uint16_t stuck_count;
    uint64_t shared[WX_SIM_SHARED_WORDS]; /* what peripherals tell each other; cleared by a reset */
    uint64_t peripherals[WX_SIM_MAX_PERIPHERALS][WX_SIM_PERIPHERAL_WORDS];
    wx_world world;
    wx_stuck_byte stuck[WX_SIM_MAX_STUCK];
} wx_identity;

/* With the memory's `stores`, this is the device's past. */
typedef struct {
    uint64_t instructions;
    uint64_t cycles;
    uint64_t unpowered_ns;
    uint64_t power_on_ns;        /* when the power last came */
    uint64_t epoch_cycle;        /* when the CPU's clock last changed its rate */
    uint64_t epoch_ns, epoch_ps; /* the time with power until then, and its part below 1 ns */
    bool sleep_signalled;        /* what the peripherals were last told */
    uint64_t attention_cycle;    /* when the next event, a reset or the supply is due */
    uint64_t wait_cycle;
    wx_sim_wait wait; /* the latest read of what is not simulated */
    uint64_t serial_sent;
    uint64_t path;                           /* a hash of the jumps so far: see wx_note_jump */
    uint16_t driven[WX_SIM_MAX_PERIPHERALS]; /* what the tap last heard of each port */
    uint32_t boots;
    uint32_t last_pc;
    wx_meter meter;     /* with a supply it decides the future too: see wx_supply_hash */
    uint64_t scheduled; /* a bit for each peripheral with an event */
    uint64_t due_ps[WX_SIM_MAX_PERIPHERALS]; /* on the scale of wx_now_ps */
} wx_bookkeeping;

typedef struct {
    uint64_t cycle;
    uint32_t pc;
    uint32_t stamp; /* see wx_store_stamp; 0 if there has been no store */
} wx_store_record;

typedef struct {
    wx_sim_region region;
    uint32_t offset;
} wx_mapping;

/* Each array is indexed by offset (see wx_offset), or by line of WX_LINE bytes. */
typedef struct {
    uint32_t size;
    uint32_t flat_size;   /* below this, an address is its own offset */
    wx_mapping *mappings; /* the fixed ones in address order, and then the open pages */
    uint32_t mapping_count, fixed_count;
    wx_sim_region *paged;
    uint32_t paged_count;
    uint32_t pool; /* the offset of the first page */
    wx_sim_reset_value *reset_values;
    uint32_t reset_value_count;
    uint32_t *touched; /* the addresses that had WX_MARK_UNMODELLED in pages that are closed */
    uint32_t touched_count;
    uint8_t *power_on_bytes;

    uint8_t *bytes;   /* identity */
    uint8_t *written; /* identity: 1 if flashed or stored to, and not lost since */

    wx_store_record *stores; /* NULL while nobody will ask who stored last */

    uint8_t *marks; /* caches, from here on */
    uint8_t *dirty_lines;
    uint64_t *line_hashes;
    uint64_t hash;
} wx_memory;

typedef struct {
    uint32_t start;
    uint32_t size;
    uint32_t kinds;
} wx_trigger;

typedef struct {
    wx_trigger *items;
    uint32_t count;
    uint32_t capacity;
} wx_triggers;

/* The debugger's settings, which are no part of the device's state. */
typedef struct {
    wx_triggers breakpoints;
    wx_triggers watches;
    wx_triggers marked_watches; /* those that the memory's marks show */
    wx_triggers answers;
    wx_answerer answerer;
    bool watches_changed;
    bool patches;
    bool lasting_changed; /* see lasting.h */
    uint32_t hit_count;
    wx_access hits[WX_MAX_ACCESSES];
} wx_debug_unit;

/* The device takes a value from the world. */
typedef struct {
    wx_input_kind kind; /* as in wx_given */
    uint32_t channel;
    uint32_t address, size; /* of the register that gets it */
    uint64_t *copy;         /* a word of the model's state that gets it too, or NULL */
    uint32_t bits;          /* of a converter */
    uint32_t value;         /* the usual one, unless another `is_given` */
    bool is_given;
} wx_demand;

/* Sees what the device does. It hears only of loads that are not a core's own, so the bytes that it
 * cares for must carry a watchpoint's marks. Any function may be NULL. */
typedef struct wx_tap wx_tap;
struct wx_tap {
    void (*load)(wx_tap *, uint32_t offset, uint32_t size); /* by the debugger too */
    void (*store)(wx_tap *, uint32_t offset);
    /* A byte on a serial line, a port's new outputs, or a store to a register that has no model. */
    void (*output)(wx_tap *, uint32_t channel, uint32_t value);
    void (*interrupt)(wx_tap *, uint32_t vector); /* the CPU takes it */
    void (*demand)(wx_tap *, const wx_demand *);
    /* The firmware reads what depends on an input that nothing gives. The peripheral is
     * WX_SIM_ABSENT if no model has the register, and the address if there is no register. */
    void (*lack)(wx_tap *, uint32_t peripheral, uint32_t address);
    /* The core takes a byte with no load, as code or a reset vector. It may cache the byte, and
     * then use it again unheard. */
    void (*fetch)(wx_tap *, uint32_t offset);
};

typedef struct wx_core wx_core;
typedef struct wx_model wx_model;
typedef struct wx_lasting wx_lasting;
typedef struct wx_unwritten wx_unwritten;
typedef struct wx_supply wx_supply;

typedef struct {
    const wx_model *model;
    wx_sim_peripheral wiring;
    uint32_t index;
    /* Where its registers are in memory. An absent one has the size 0, as all from the end on do.
     */
    uint32_t register_end, offsets[WX_SIM_MAX_KEYS];
    uint8_t sizes[WX_SIM_MAX_KEYS];
} wx_peripheral;

typedef struct {
    uint8_t *bytes;
    uint32_t size;
} wx_serial_input;

/* Something on one serial line that answers while the device runs, as a radio does. */
typedef struct wx_serial_peer wx_serial_peer;
struct wx_serial_peer {
    /* False for a byte that means nothing to it, which is then kept as output. */
    bool (*take)(wx_serial_peer *, uint8_t byte);
    void (*reset)(wx_serial_peer *); /* with the device, at each boot */
    uint32_t peripheral;
};

struct wx_sim {
    wx_target target; /* first, so that a target's address is its simulator's */
    const wx_core *core;
    void *code_cache; /* the core's */
    wx_memory memory;
    wx_bookkeeping books;
    wx_identity identity;
    wx_debug_unit debug;
    wx_lasting *lasting;     /* NULL unless that is followed */
    wx_unwritten *unwritten; /* the same */
    wx_tap *tap;             /* the same */
    wx_supply *supply;       /* NULL for steady power */
    uint64_t drawing,
        heeding; /* a bit for each peripheral that draws current; that heeds the supply */

    /* The firmware has read the time since the power came, which is in no fingerprint. Only whoever
     * asks clears it. */
    bool has_read_uptime;

    uint64_t seed;
    uint64_t cycle_ps; /* saved with the books; see wx_set_cycle_ps */
    uint64_t config_hash;
    size_t shared_size; /* of the arrays that it shares with others: see mould.h */
    wx_peripheral peripherals[WX_SIM_MAX_PERIPHERALS];
    uint32_t peripheral_count;
    uint64_t *owners; /* by offset: a bit for each peripheral that models the byte */
    wx_sim_range *interrupt_enables;
    uint32_t interrupt_enable_count;
    wx_sim_range *reserved;
    uint32_t reserved_count;
    wx_sim_ignored_store ignored_store;
    wx_sim_handlers handlers_taken[UINT8_MAX + 1];
    wx_serial_peer *serial_peer; /* usually NULL */
    wx_sim_serial_byte *serial_output;
    wx_serial_input serial_inputs[WX_SIM_MAX_PERIPHERALS];
    wx_sim_currents currents;
};

static inline wx_sim *wx_sim_of(wx_target *target) {
    return (wx_sim *)target;
}

static inline uint32_t wx_pc(const wx_sim *sim) {
    return sim->identity.registers[sim->target.capabilities.pc_register];
}

static inline void wx_note_leap(wx_sim *sim, uint32_t from, uint32_t to) {
    sim->books.path = (sim->books.path + ((uint64_t)from << 32 | to)) * 0x9e3779b97f4a7c15u +
                      (sim->books.path >> 32);
}

/* `next` is the address after the instruction at `from`. Two runs of as many instructions with the
 * same path have run the same ones, however they were run. */
static inline void wx_note_jump(wx_sim *sim, uint32_t from, uint32_t next, uint32_t to) {
    if (to != next && to != from)
        wx_note_leap(sim, from, to);
}

static inline void wx_tap_load(const wx_sim *sim, uint32_t offset, uint32_t size) {
    if (sim->tap && sim->tap->load)
        sim->tap->load(sim->tap, offset, size);
}

static inline void wx_tap_interrupt(const wx_sim *sim, uint32_t vector) {
    if (sim->tap && sim->tap->interrupt)
        sim->tap->interrupt(sim->tap, vector);
}

static inline void wx_tap_lack(const wx_sim *sim, uint32_t peripheral, uint32_t address) {
    if (sim->tap && sim->tap->lack)
        sim->tap->lack(sim->tap, peripheral, address);
}

static inline void wx_tap_output(const wx_sim *sim, uint32_t channel, uint32_t value) {
    if (sim->tap && sim->tap->output)
        sim->tap->output(sim->tap, channel, value);
}

#endif
