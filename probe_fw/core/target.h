/* The one interface through which the probe core reaches a device. */
#ifndef WX_TARGET_H
#define WX_TARGET_H

#include <stdbool.h>
#include <stdint.h>

#define WX_NEVER UINT64_MAX

/* binding: begin */
enum { WX_UNLIMITED = 0xffff, WX_MAX_ACCESSES = 8, WX_MAX_PATCH = 4 };

/* What a target can do. The watch plan asks for nothing more. */
typedef struct {
    uint16_t comparators;       /* for breakpoints; WX_UNLIMITED on a simulator */
    uint16_t watch_comparators; /* a pool of its own for watchpoints; 0 if they share the first */
    uint8_t watch_cost;         /* comparators that one watched range takes */
    uint16_t watch_span;  /* if not 0, it takes as many for each aligned block of so many bytes */
    uint8_t halt_latency; /* instructions that may run after a watchpoint hits */
    bool cycle_counter;
    bool sees_dma;
    bool armed_before_boot;
    bool is_real; /* so it is slow, counts only the instructions that it steps, and can fail */
    uint8_t patch_size; /* of the software breakpoint in `patch`; 0 if there is none */
    uint8_t patch[4];
    uint8_t register_count;
    uint8_t pc_register;
    uint8_t sp_register;
    uint32_t break_end; /* if not 0, its breakpoints reach only the addresses below this */
    uint32_t data_base; /* added to a pointer or to SP, it gives the address in this interface */
} wx_capabilities;

/* All three count from flashing, across boots. Cycles go on during sleep, at the rate that the CPU
 * would run at. Time also goes on without power. What a real target cannot count is never high. */
typedef struct {
    uint64_t instructions;
    uint64_t cycles;
    uint64_t nanoseconds;
} wx_clock;

/* Microvolts from `low` up to just below `high`. A `high` of 0 is no limit. */
typedef struct {
    uint32_t low, high;
} wx_band;

typedef struct {
    wx_clock until;   /* stop at the first instruction boundary where any one of these is reached */
    bool resume;      /* first execute the instruction at PC: no interrupt, no breakpoint on it */
    bool stepping;    /* behave as if every address had a breakpoint */
    bool report_idle; /* stop with WX_STOP_IDLE, rather than wait out `until` */
    bool report_pauses; /* stop with WX_STOP_PAUSE and WX_STOP_INTERRUPT, if the target can */
    wx_band voltages;   /* a simulator also stops with WX_STOP_LIMIT when its supply leaves these */
} wx_run;

/* At each instruction boundary a target tries, in this order: ACCESS, LIMIT, its own events (which
 * may RESET it or enter an interrupt, and so make a new boundary), IDLE, BREAKPOINT. */
typedef enum {
    WX_STOP_LIMIT,
    WX_STOP_ACCESS,      /* the last instruction or interrupt entry touched a watched range */
    WX_STOP_BREAKPOINT,  /* the instruction at PC is the next thing to happen */
    WX_STOP_RESET,       /* the device reset itself, and is before its first instruction */
    WX_STOP_IDLE,        /* nothing inside the device will ever move it on */
    WX_STOP_CRASH,       /* the instruction at PC cannot be what the firmware meant */
    WX_STOP_UNSUPPORTED, /* the target cannot run the instruction at PC */
    WX_STOP_PAUSE,       /* the firmware has gone to sleep, or has asked for a reset */
    WX_STOP_INTERRUPT,   /* it has just entered one; `detail` is where it will return to */
    WX_STOP_SUPPLY, /* its simulated supply lets it go no further; `detail` is a wx_supply_news */
} wx_stop_reason;

typedef enum {
    WX_SUPPLY_IS_ON,
    WX_SUPPLY_RECHARGES, /* it is still off, so ask again */
    WX_SUPPLY_FAILS,     /* the device is as it was, until it is switched off */
    /* The rest end a run. */
    WX_SUPPLY_STAYS_OFF,
    WX_SUPPLY_IS_TOO_SLOW, /* to recharge, for the simulator to follow it */
    WX_SUPPLY_ENDED,       /* its trace has */
    WX_SUPPLY_UNREADABLE,
    WX_SUPPLY_TIME_IS_UP,
    WX_SUPPLY_OUTLASTS_PATIENCE, /* the limits that stand in for one of cycles */
    WX_SUPPLY_STARVES,           /* from the probe: the boots repeat, state for state */
} wx_supply_news;

typedef enum {
    WX_BOOT_POWER_ON,
    WX_BOOT_WATCHDOG,
    WX_BOOT_SOFTWARE,
    WX_BOOT_PASSWORD,
    WX_BOOT_WAKE,       /* from a sleep so deep that only a reset ends it */
    WX_BOOT_PROTECTION, /* a store to protected memory */
    WX_BOOT_UNKNOWN,    /* a reset, on a target that does not say why */
} wx_boot_cause;

typedef enum {
    WX_CRASH_ILLEGAL_INSTRUCTION,
    WX_CRASH_FETCH_OUTSIDE_MEMORY,
    WX_CRASH_FETCH_UNWRITTEN, /* from memory that was neither flashed nor stored to */
    /* These would be a HardFault or a lockup on Cortex-M. */
    WX_CRASH_BUS_ERROR,
    WX_CRASH_UNALIGNED,
    WX_CRASH_DIVISION_BY_ZERO,
    WX_CRASH_NOT_THUMB,
    WX_CRASH_NO_COPROCESSOR,
    WX_CRASH_BREAKPOINT,
    WX_CRASH_SUPERVISOR_CALL,
    WX_CRASH_EXCEPTION_STACK,
    WX_CRASH_EXCEPTION_RETURN,
    WX_CRASH_VECTOR_TABLE,
    WX_CRASH_FAULT, /* one of those, on a target that does not say which */
} wx_crash_cause;

typedef enum {
    WX_IDLE_FOR_GOOD,
    WX_IDLE_UNLESS_INTERRUPTED, /* by a source that the target does not model */
} wx_idle_cause;

/* An UPDATE is a peripheral changing its own register. Watchpoints for writes see it. */
enum { WX_ACCESS_READ = 1, WX_ACCESS_WRITE = 2, WX_ACCESS_UPDATE = 4 };

typedef struct {
    uint32_t address;
    uint16_t size;
    uint8_t kind; /* one WX_ACCESS_ value */
} wx_access;

typedef struct {
    wx_stop_reason reason;
    /* The boot, crash or idle cause. For UNSUPPORTED, the opcode. For ACCESS, 1 if it was an event
     * of the device's own, which a LIMIT at this cycle would have come before. */
    uint32_t detail;
    uint32_t pc;
    uint32_t last_pc; /* for ACCESS and CRASH: of the last instruction that ran */
    wx_clock clock;
    uint32_t access_count; /* 0 unless the reason is ACCESS or INTERRUPT */
    wx_access accesses[8];
} wx_stop;

typedef struct {
    uint64_t cycle;
    uint32_t pc;
    uint32_t boot; /* from 1; 0 is flashing */
    bool by_probe; /* flashed or injected, and so with no `pc` */
} wx_write_record;

typedef enum {
    WX_INPUT_PIN,      /* the channel is 32 times the port's place in the chip file, plus the pin */
    WX_INPUT_ADC_CODE, /* what any converter reads on that channel */
    WX_INPUT_MICROVOLTS,
    /* These five come from a search, and go before the device's own events of that cycle. */
    WX_INPUT_EDGE,      /* as WX_INPUT_PIN */
    WX_INPUT_START,     /* a byte sets out for the serial port at this place in the chip file */
    WX_INPUT_BYTE,      /* what that byte is */
    WX_INPUT_SAMPLE,    /* the code of the next conversion on that channel */
    WX_INPUT_LOAD,      /* what the next load from that address reads */
    WX_INPUT_INTERRUPT, /* the channel is a vector, which is pending until the CPU takes it */
    WX_INPUT_DRAIN,     /* only for WX_FAULT_DRAIN */
} wx_input_kind;

/* Gives what a load reads, from inside its instruction. It may call any function but `run`, `skip`
 * and `power`. The device then stops after the instruction, as at a watchpoint. */
typedef struct {
    uint32_t (*ask)(void *context, wx_clock, uint32_t pc, wx_access, uint32_t usual_value);
    void *context;
} wx_answerer;

/* Why a real target can do no more. */
typedef enum {
    WX_FAILURE_NONE,
    WX_FAILURE_NOT_ATTACHED,
    WX_FAILURE_ON_HOST, /* the host's own port, which knows the cause */
    WX_FAILURE_NO_ANSWER,
    WX_FAILURE_GARBLED,
    WX_FAILURE_BUSY,
    WX_FAILURE_LOCKED,
    WX_FAILURE_UNKNOWN_CHIP,
    WX_FAILURE_WILL_NOT_HALT,
    WX_FAILURE_SUPPLY_STAYS_ON,
    WX_FAILURE_SUPPLY_STAYS_OFF,
    WX_FAILURE_CANNOT_WATCH, /* a range that its comparators cannot cover */
} wx_failure;

/* On no wire, modules load and their top levels run. No memory is mapped, and a boot fails. */
typedef enum { WX_WIRE_ON_HOST, WX_WIRE_SWD, WX_WIRE_SPY_BI_WIRE, WX_WIRE_NONE } wx_wire;

typedef struct {
    wx_wire wire;
    uint32_t clock_hz; /* turns time into cycles, where nothing counts those */
} wx_attachment;

/* A new target is without power, with garbage in its volatile memory, and can be flashed. */
typedef struct wx_target wx_target;
struct wx_target {
    wx_capabilities capabilities;
    /* With a failure, reads and writes give false, `run` does nothing, and no result counts. */
    wx_failure failure;
    uint64_t blind_nanoseconds; /* in which the device may have run with nothing armed */
    uint64_t vague_accesses;    /* that hit a watchpoint, and could not be placed within it */

    /* These never disturb the device or hit a watchpoint. False: a byte is not mapped. */
    bool (*read)(wx_target *, uint32_t address, uint8_t *bytes, uint32_t size);
    bool (*write)(wx_target *, uint32_t address, const uint8_t *bytes, uint32_t size);
    uint32_t (*get_register)(wx_target *, uint32_t number);
    void (*set_register)(wx_target *, uint32_t number, uint32_t value);

    /* Without power only time passes, up to `until.nanoseconds`. */
    void (*run)(wx_target *, const wx_run *, wx_stop *);
    /* Moves PC past one instruction without running it. */
    void (*skip)(wx_target *);
    /* Off loses what is volatile. On leaves the device before its first instruction. */
    void (*power)(wx_target *, bool on);

    /* What is armed stays so across power failures. False: no comparator is left. To arm an
     * address twice costs one comparator. A watchpoint hits on any access that overlaps it. */
    void (*disarm_all)(wx_target *);
    bool (*arm_breakpoint)(wx_target *, uint32_t address);
    bool (*arm_watchpoint)(wx_target *, uint32_t address, uint32_t size, uint8_t kinds);
    /* Takes a comparator to make `patch` stop the device as a breakpoint does. */
    bool (*arm_patches)(wx_target *);

    /* The rest is NULL on a target that cannot do it. */

    /* Finds the device, halts it, and makes the target as new. */
    void (*attach)(wx_target *, const wx_attachment *);
    /* Leaves the device powered, with nothing armed. It works after a failure too, if it can. */
    void (*release)(wx_target *);
    /* Holds the bits of `mask` in one byte at those of `value`, from now on and across boots. */
    bool (*stick)(wx_target *, uint32_t address, uint8_t mask, uint8_t value);
    /* Stands in for the world outside the chip. False: it has no such channel. */
    bool (*input)(wx_target *, wx_input_kind, uint32_t channel, uint32_t value);
    /* Until `disarm_all`, loads from these peripheral registers ask. It takes no comparator. */
    bool (*arm_answer)(wx_target *, uint32_t address, uint32_t size, wx_answerer);
    /* The latest store that overlaps the range. False if there has been none. */
    bool (*last_write)(wx_target *, uint32_t address, uint32_t size, wx_write_record *);
    /* Of the words of non-volatile memory that the last step changed, takes back all but the first
     * `kept`, as if the power had failed among them. False if it changed no more than that. */
    bool (*tear)(wx_target *, uint32_t kept);
    /* Equal for two states with the same future: registers, memory, peripherals, and the time
     * left to each pending event. The clock is no part of it. */
    uint64_t (*fingerprint)(wx_target *);
    uint32_t (*microvolts)(wx_target *);
    /* Only with a simulated supply, and before each `power` on: lets time pass toward the moment
     * at which that is back, and gives the time. */
    wx_supply_news (*await_supply)(wx_target *, uint64_t *nanoseconds);
    /* Only with a simulated supply that is held. It takes the place of an abrupt failure: the
     * harvest has stopped so many cycles ago, within the last instruction, and a brown-out follows.
     */
    void (*fade)(wx_target *, uint64_t cycles_ago);
};
/* binding: end */

static inline bool wx_band_holds(wx_band band, uint32_t microvolts) {
    return microvolts >= band.low && (!band.high || microvolts < band.high);
}

static inline void wx_band_narrow(wx_band *band, wx_band other) {
    band->low = other.low > band->low ? other.low : band->low;
    band->high = other.high - 1 < band->high - 1 ? other.high : band->high;
}

/* For what only a simulator can do. A board has none, so its image leaves out the code for it. */
#define WX_IF_SIMULATED(condition) (__STDC_HOSTED__ && (condition))

#endif
