/* The search of input sequences, as the host drives it. docs/explain.md has the method. */
#ifndef WX_EXPLAIN_EXPLORER_H
#define WX_EXPLAIN_EXPLORER_H

#include "wringerx/native/explain/story.h"

/* binding: begin */
enum { WX_MOST_FREE_REGISTERS = 16, WX_MOST_NOTED_VALUES = 4096, WX_MOST_TRANSITIONS = 16384 };

/* With no `count`, it never comes. */
typedef struct {
    uint32_t low, count;
} wx_values;

typedef struct {
    uint32_t address, size;
    wx_values values;
} wx_free_register;

/* Arrays of 48 go by a peripheral's place in the chip file. */
typedef struct {
    uint8_t free_pins[48];
    uint8_t edge_pins[48]; /* these have edges even while they cannot interrupt */
    wx_values samples[32], bytes[48];
    wx_free_register registers[16];
    uint32_t register_count;
    bool is_raised[256];      /* by vector */
    uint32_t depth, failures; /* the most in a run */
    uint64_t memory;
    bool maps_machine;
    /* Of the scripts. */
    bool reads_cycles, reads_boots, reads_registers, sees_failures, handles_failures;
} wx_explorer_config;

typedef enum {
    WX_REMARK_VARIED,    /* `subject` is a wx_input_kind. WX_INPUT_PIN is for a pin's reads */
    WX_REMARK_FAILURES,  /* were tried */
    WX_REMARK_READ,      /* of what is not varied. `subject` is the peripheral, if it is modelled */
    WX_REMARK_READ_BACK, /* the same, where the instruction at `value` then stores to it */
    WX_REMARK_AWAITED,   /* the same, of a register that enables an interrupt */
    WX_REMARK_ENDING,    /* `subject` is a wx_stopped_reason */
    WX_REMARK_VIOLATION, /* `subject` is a wx_report_kind, and `channel` its place in the code */
} wx_remark_kind;

typedef struct {
    uint32_t kind, subject, channel;
    uint32_t value; /* a converter's bits, or a violation's name */
    uint32_t pc;    /* the first time */
} wx_remark;

/* From one valuation to another, or a byte that is sent in one. */
typedef struct {
    wx_happening change; /* a valuation, a boot or a sending */
    uint32_t from, cost;
    uint32_t first_event, event_count; /* since the valuation before, on the shortest way here */
    /* Whether `values` has a bit for each value of the last input that leads here, or each byte. */
    bool has_values;
    uint8_t values[512];
} wx_transition;

typedef struct {
    uint64_t states, segments, instructions; /* the first of this pass, the others of all */
    int64_t covered;                         /* no run of so few events is left out */
    uint32_t passes, answer_cost, remark_count, transition_count;
    bool has_answer, is_done, is_closed; /* closed: no run at all is left out */
    bool is_full, is_crowded;            /* of memory; of transitions */
    bool is_broken;                      /* by an error in a script, which the probe has sent */
} wx_explorer_progress;

typedef struct wx_explorer wx_explorer;

/* Takes over a simulated node that is flashed and loaded, and has not booted. NULL if the host is
 * out of memory. */
wx_explorer *wx_explorer_new(wx_node *, const wx_story_config *, const wx_explorer_config *);
void wx_explorer_free(wx_explorer *);
/* For some milliseconds. True while there is more to do. */
bool wx_explorer_work(wx_explorer *);

wx_explorer_progress wx_explorer_progress_of(const wx_explorer *);
/* It has the valuations. */
const wx_story *wx_explorer_story(const wx_explorer *);
wx_happenings wx_explorer_answer(const wx_explorer *);
wx_remark wx_explorer_remark(const wx_explorer *, uint32_t index);
const wx_transition *wx_explorer_transition(const wx_explorer *, uint32_t index);
wx_happenings wx_explorer_events_of(const wx_explorer *, const wx_transition *);
/* binding: end */

#endif
