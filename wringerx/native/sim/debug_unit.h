/* Breakpoints and watchpoints, and the comparators that they take. */
#ifndef WX_SIM_DEBUG_UNIT_H
#define WX_SIM_DEBUG_UNIT_H

#include "wringerx/native/sim/memory.h"

void wx_debug_deinit(wx_debug_unit *debug);

void wx_debug_disarm_all(wx_target *target);
bool wx_debug_arm_breakpoint(wx_target *target, uint32_t address);
bool wx_debug_arm_watchpoint(wx_target *target, uint32_t address, uint32_t size, uint8_t kinds);
bool wx_debug_arm_patches(wx_target *target);
bool wx_debug_arm_answer(wx_target *target, uint32_t address, uint32_t size, wx_answerer);

bool wx_debug_answers(const wx_sim *sim, uint32_t address, uint32_t size);
uint32_t wx_debug_ask(wx_sim *sim, uint32_t address, uint32_t size, uint32_t usual_value);
void wx_debug_note_hit(wx_sim *sim, uint32_t address, uint32_t size, uint8_t kind);
/* For an access to marked bytes, where a mark need not be a watchpoint's. */
bool wx_debug_is_watched(const wx_sim *sim, uint32_t address, uint32_t size, uint8_t kind);
bool wx_debug_is_listed(const wx_sim *sim, uint32_t address);

/* Makes the memory's marks show the watchpoints. This waits until the device runs, so that to
 * disarm and arm the same ranges again costs nothing, however large they are. */
void wx_debug_mark_watches(wx_sim *sim);
/* The same, for a mapping that is new. */
void wx_debug_mark_mapping(wx_sim *sim, const wx_mapping *mapping);

bool wx_debug_patched(const wx_sim *sim, uint32_t offset);

static inline bool wx_debug_must_stop(const wx_sim *sim) {
    /* With `||` they are loaded as one word, which must wait for the stores to both. */
    return sim->debug.hit_count + sim->debug.lasting_changed;
}

static inline bool wx_debug_breaks_at(const wx_sim *sim, uint32_t address) {
    uint32_t offset = wx_offset(&sim->memory, address);
    if (offset == wx_nowhere(&sim->memory)) /* such as a ROM that a script stands in for */
        return wx_debug_is_listed(sim, address);
    return sim->memory.marks[offset] & WX_MARK_BREAKPOINT ||
           (sim->debug.patches && wx_debug_patched(sim, offset));
}

#endif
