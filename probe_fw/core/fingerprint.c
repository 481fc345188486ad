#include "fingerprint.h"

#include "module.h"
#include "number.h"
#include "timer.h"

static uint64_t of_timers(const wx_probe *probe, bool periodic) {
    uint64_t hash = 0;
    WX_EACH_TIMER(timer, probe) {
        bool counts = timer->running && timer->periodic == periodic;
        hash =
            wx_mix(hash, counts ? wx_mix(timer->in_nanoseconds, wx_timer_left(probe, timer)) : 0);
    }
    return hash;
}

uint64_t wx_fingerprint_deadlines(const wx_probe *probe) {
    return of_timers(probe, false);
}

uint64_t wx_fingerprint_values(wx_probe *probe) {
    wx_collect(probe);
    const uint32_t *words = (const uint32_t *)probe->space;
    uint32_t count = probe->state.heap.used / sizeof *words;
    uint64_t sum = wx_mix(count, words[count - 1]);
    /* Of pairs of words, and a sum, so that none waits for the one before. */
    for (uint32_t i = 1; i < count; i += 2)
        sum += wx_mix(count + i, (uint64_t)words[i] << 32 | words[i - 1]);
    return wx_mix(sum, probe->state.random);
}

static uint64_t of_triggers(wx_probe *probe) {
    const wx_probe_state *state = &probe->state;
    const wx_run_state *run = &state->run;
    uint64_t hash = wx_mix(wx_mix(run->phase, run->request << 8), run->skip_requested);
    uint64_t now = run->clock.instructions;
    hash = wx_mix(hash, state->schedule.stuck_register.mask << 1 | run->announced);
    for (const wx_tear *tear = state->watches.tears;
         tear < state->watches.tears + state->watches.tear_count; tear++) {
        hash = wx_mix(hash, (uint64_t)tear->scalar.start << 9 |
                                (uint32_t)tear->is_interrupted << 8 | tear->stored);
        hash = wx_mix(hash, tear->deadline - now);
    }
    for (uint32_t i = 0; i < state->sites.tail_jump_count; i++) {
        wx_tail_jump jump = state->sites.tail_jumps[i];
        hash = wx_mix(hash, (uint64_t)jump.frame << 32 | jump.link);
        hash = wx_mix(hash, (uint32_t)jump.slot << WX_SLOT_SHIFT | jump.source);
    }
    WX_EACH_SOURCE(source, module, probe) {
        hash = wx_mix(hash, source->loops);
        /* Copies are the same as the device's memory, but for what is torn. */
        for (uint32_t i = 0;
             state->watches.tear_count && source->flags & WX_WATCH_COPY && i < source->place.size;
             i++)
            hash = wx_mix(hash, ((uint8_t *)module)[source->copy + i]);
    }
    return hash;
}

uint64_t wx_fingerprint_waits(wx_probe *probe) {
    return wx_mix(wx_mix(of_timers(probe, false), of_timers(probe, true)), of_triggers(probe));
}

uint64_t wx_fingerprint(wx_probe *probe) {
    return wx_mix(wx_fingerprint_values(probe), wx_fingerprint_waits(probe));
}
