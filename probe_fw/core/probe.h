/* The probe core: what a board's firmware, or the host, sets up and calls. */
#ifndef WX_PROBE_H
#define WX_PROBE_H

#include <stddef.h>

#include "instruments.h"
#include "radio_state.h"
#include "state.h"
#include "stepper_state.h"
#include "target.h"

typedef struct {
    void (*send)(void *context, const uint8_t *bytes, uint32_t size);
    void *context;
} wx_transport;

enum { WX_MAX_COMMAND = WX_MAX_TAIL + 100 };

/* A run that `goes_on` does not wait at a violation for a host that is away. */
typedef struct {
    bool is_away; /* the transport sets it */
    bool goes_on, stands_at_violation;
    uint32_t runs_ahead; /* `run` commands that are yet to come, and have been carried out */
    uint64_t passed;     /* the device has moved on from the violations among so many events */
} wx_absence;

typedef struct {
    wx_transport transport;
    wx_absence absence;
    uint64_t events_sent;
    uint32_t checksum;
    uint16_t waiting, received;
    bool escaped, damaged;
    uint8_t outgoing[64];
    uint8_t incoming[WX_MAX_COMMAND];
} wx_link;

enum { WX_MAX_TRACE = 16 };

typedef struct {
    uint32_t slot, offset;
} wx_code_position;

/* The running handler. None of it outlives an instant. */
typedef struct {
    wx_value *top;
    struct wx_module *module;
    const uint8_t *instruction;
    struct wx_rule *rule; /* NULL while a module loads */
    struct wx_module *rule_module;
    int64_t steps_left;
    uint32_t primitive, reports;
    bool failed;
    wx_problem_kind problem;
    char expected;
    wx_value culprit;
} wx_machine;

/* Lets code in the probe's own process follow a run. Any function may be NULL. */
typedef struct wx_observer wx_observer;
struct wx_observer {
    /* The device stands where a scheduled fault could strike. The observer may ask for an earlier
     * stop, or end the run by giving false. */
    bool (*before_run)(wx_observer *, wx_run *);
    /* Asked before the probe acts on the powered device in any way. */
    bool (*must_stop)(wx_observer *);
    /* The device has stopped, and no handler knows of it yet. */
    void (*after_run)(wx_observer *, const wx_stop *);
    /* The power is about to fail, and its handlers have not run. */
    void (*failing)(wx_observer *, uint32_t words_kept);
    /* A fade begins. Its brown-out comes to `failing` too. */
    void (*fading)(wx_observer *, uint64_t cycles_ago);
    /* The target has been armed afresh, and the observer may add to that. */
    void (*arm)(wx_observer *);
    /* These two take the place of the link's events. */
    void (*report)(wx_observer *, wx_report_kind, wx_code_position, const wx_value *,
                   uint32_t count);
    void (*stopped)(wx_observer *, wx_stopped_reason, uint64_t detail);
};

/* Everything that lasts is in `state` and the arena, and holds no pointers. Here and in
 * `state`, what is most used comes first: a small offset makes for short code on a board. */
typedef struct wx_probe {
    wx_target *target;
    uint8_t *arena;
    uint8_t *space;        /* arena + state.heap.space */
    wx_observer *observer; /* usually NULL */
    uint32_t fired;        /* a bit for each group of sources in which one has, in this instant */
    uint64_t work;         /* done in this call of wx_probe_poll */
    bool has_lost_return;  /* for lack of room, in any run: restoring a state does not forget it */
    wx_machine machine;
    wx_probe_state state;
    wx_link link;
    wx_measure *measure;  /* NULL but on a board */
    wx_observer stepping; /* the observer, from a debugger's first command on */
    wx_stepper stepper;
    wx_radio radio;
} wx_probe;

/* The arena is aligned to 4 bytes, and from WX_MIN_ARENA to WX_MAX_ARENA long. */
void wx_probe_init(wx_probe *, wx_target *, wx_transport, void *arena, uint32_t arena_size);
/* Makes it as new, but for its link. It does not touch the target. */
void wx_probe_forget(wx_probe *);
/* For a new host: ends the last one's run, and forgets any command that it left unfinished. */
void wx_probe_hang_up(wx_probe *);
/* Takes bytes from the host, and carries out each command that they complete. */
void wx_probe_receive(wx_probe *, const uint8_t *bytes, size_t size);
/* Runs the device for some milliseconds at most. True while there is more to do. */
bool wx_probe_poll(wx_probe *);

/* For an observer: these run the handlers of `power-fail`, and of `finish`. The power stays on. */
void wx_probe_warn_of_failure(wx_probe *);
void wx_probe_finish(wx_probe *);
/* For a target that has `fade`. It does nothing if one has begun. */
void wx_probe_fade(wx_probe *, uint64_t cycles_ago);

#endif
