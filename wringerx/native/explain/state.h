/* What the parts of the explorer share. A run is cut into segments at its moments, where the world
 * may act. explorer.c orders the states at those, choices.c lists what can happen in one, segment.c
 * runs to the next, and machine.c gathers the transitions between valuations. */
#ifndef WX_EXPLAIN_STATE_H
#define WX_EXPLAIN_STATE_H

#include "wringerx/native/explain/explorer.h"
#include "wringerx/native/explain/relevance.h"
#include "wringerx/native/explain/snapshots.h"

/* A value that the device takes from the world in its next step. */
typedef struct {
    uint32_t kind; /* as in wx_given */
    uint32_t channel, usual, pc;
    uint32_t pins; /* of a load from ports: the bits that may differ */
    wx_values values;
    uint8_t shift; /* in bits, of a load within its register */
} wx_question;

/* What tells states apart beside the node. */
typedef struct {
    wx_question question;
    uint32_t valuation, failures;
    bool is_polling; /* a serial port, and has had a moment for that */
    bool may_fail;   /* a power failure could leave something else than was flashed */
} wx_situation;

typedef struct {
    wx_situation situation;
    wx_snapshot snapshot;
    uint64_t rest; /* see wx_relevance_fingerprint */
    uint32_t parent, site, cost;
    uint32_t first_happening, happening_count; /* on the way from the parent */
    bool follows_input, is_settled;
} wx_moment;

typedef enum { WX_GO_ON, WX_ANSWER, WX_ACT, WX_FAIL } wx_choice_kind;

typedef struct {
    wx_choice_kind kind;
    uint32_t input, channel, value; /* `input` is a wx_input_kind */
    bool counts;
} wx_choice;

typedef enum { WX_ANYWHERE, WX_AT_CYCLE, WX_AT_INSTRUCTION, WX_AT_ONCE, WX_NOWHERE } wx_aim;

typedef struct {
    wx_situation situation;
    wx_aim aim;        /* how to stop just before the question, once that is known */
    uint64_t aimed_at; /* the cycle, or the count of instructions before it */
    bool is_asked;     /* in this attempt, so it has gone too far */
    bool is_at_moment; /* or else the run is over */
    bool is_moment_due, is_after_event, is_called, was_busy, is_in_step_with_run;
    uint64_t first_instruction, first_cycle, stops;
    size_t happenings_seen;
    uint64_t instants, script_hash;
    wx_remark lack; /* while it may yet be stored back */
    uint64_t lack_deadline;
} wx_segment;

struct wx_explorer {
    wx_story story; /* first, so that its address is the explorer's */
    wx_observer story_observer;
    wx_explorer_config config;
    wx_explorer_progress progress;
    wx_snapshots snapshots;
    wx_relevance relevance;
    wx_segment segment;
    bool reads_uptime; /* the firmware does, so that tells moments apart */

    /* Of this pass. */
    WX_VECTOR(wx_moment) moments;
    wx_happening_list happenings;
    wx_hash_table moment_of;
    WX_VECTOR(uint64_t) queue; /* a heap of a least cost above a moment's number */
    uint32_t oldest, level;
    uint64_t turns_at_level, first_segment, last_segment;
    bool is_cut;

    uint32_t current;
    WX_VECTOR(wx_choice) choices;
    size_t next_choice;

    wx_happening_list answer, events;
    WX_VECTOR(wx_remark) remarks;
    WX_VECTOR(wx_transition) transitions;
    wx_hash_table remarked, transition_of;
};

void wx_explorer_note(wx_explorer *, wx_remark);

/* choices.c */
bool wx_question_of(wx_explorer *, const wx_demand *, wx_question *);
/* Whether every choice there is an event. */
bool wx_question_counts(const wx_question *);
/* Whether the search has edges for all the flags of a port that this load can see. */
bool wx_port_flags_are_varied(const wx_explorer *, uint32_t peripheral, uint32_t address);
void wx_list_choices(wx_explorer *, const wx_moment *);

/* segment.c. It leaves the node at the next moment, and the happenings on the story. */
void wx_segment_attach(wx_explorer *);
void wx_segment_run(wx_explorer *, const wx_moment *from, wx_choice, bool follows_input);

/* machine.c */
void wx_machine_add_segment(wx_explorer *, wx_choice);

#endif
