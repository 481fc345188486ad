/* Time, and the queue of events. Each peripheral has at most one event, its next. */
#ifndef WX_SIM_CLOCK_H
#define WX_SIM_CLOCK_H

#include "wringerx/native/sim/device.h"

enum { WX_PS_IN_NS = 1000 };

static inline uint64_t wx_period_ps(uint32_t hz) {
    return (1000000000000u + hz / 2) / hz;
}

/* If power and the rate stay as they are. */
static inline uint64_t wx_ns_at(const wx_sim *sim, uint64_t cycle) {
    const wx_bookkeeping *books = &sim->books;
    uint64_t cycles = cycle - books->epoch_cycle; /* split, so that no product overflows */
    return books->unpowered_ns + books->epoch_ns + cycles / WX_PS_IN_NS * sim->cycle_ps +
           (cycles % WX_PS_IN_NS * sim->cycle_ps + books->epoch_ps) / WX_PS_IN_NS;
}

static inline uint64_t wx_now_ns(const wx_sim *sim) {
    return wx_ns_at(sim, sim->books.cycles);
}

static inline uint64_t wx_uptime_ns(const wx_sim *sim) {
    return wx_now_ns(sim) - sim->books.power_on_ns;
}

/* Time with power. It wraps after 213 days, so only differences mean anything. */
static inline uint64_t wx_now_ps(const wx_sim *sim) {
    const wx_bookkeeping *books = &sim->books;
    return books->epoch_ns * WX_PS_IN_NS + books->epoch_ps +
           (books->cycles - books->epoch_cycle) * sim->cycle_ps;
}

/* Changes the rate of the CPU's clock from this cycle on. Events keep their times. The model that
 * calls this sets the rate at each reset too. */
void wx_set_cycle_ps(wx_sim *sim, uint64_t cycle_ps);

/* The first cycle at which wx_now_ns has reached `nanoseconds`, if power and the rate stay as they
 * are. For a time that has passed, it is some cycle that has. */
uint64_t wx_cycle_at(const wx_sim *sim, uint64_t nanoseconds);

static inline bool wx_event_scheduled(const wx_sim *sim, uint32_t peripheral) {
    return sim->books.scheduled >> peripheral & 1;
}

/* Negative if the event is overdue. */
static inline int64_t wx_event_left_ps(const wx_sim *sim, uint32_t peripheral) {
    return (int64_t)(sim->books.due_ps[peripheral] - wx_now_ps(sim));
}

/* After a change to what `attention_cycle` is the least of. */
void wx_plan_attention(wx_sim *sim);
void wx_event_schedule(wx_sim *sim, uint32_t peripheral, uint64_t due_ps);
void wx_event_cancel(wx_sim *sim, uint32_t peripheral);
/* Fires, in order, the events that are due. */
void wx_events_fire(wx_sim *sim);

/* The device resets at the next instruction boundary. The first request wins. */
void wx_request_reset(wx_sim *sim, wx_boot_cause cause, uint8_t source);

#endif
