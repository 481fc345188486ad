/* Turns accesses to memory into `read`, `write` and `change`. */
#ifndef WX_WATCH_H
#define WX_WATCH_H

#include "module.h"

/* Those of one instruction: from watchpoints, from sites and from polling. */
typedef struct {
    uint32_t count;
    wx_access items[2 * WX_MAX_ACCESSES];
} wx_accesses;

/* Leaves out one that is there already. */
WX_INLINE void wx_add_access(wx_accesses *accesses, const wx_access *access) {
    for (uint32_t i = 0; i < accesses->count; i++) {
        const wx_access *known = &accesses->items[i];
        if (known->address == access->address && known->size == access->size &&
            known->kind == access->kind)
            return;
    }
    /* A range that wraps around would be taken to overlap places that it does not. */
    bool is_range = access->size && access->size <= UINT32_MAX - access->address;
    if (is_range && accesses->count < sizeof accesses->items / sizeof *access)
        accesses->items[accesses->count++] =
            (wx_access){access->address, access->size, access->kind};
}

bool wx_arm_watches(wx_probe *);
/* Brings the whole of a watch's copy up to date. */
void wx_copy_place(wx_probe *, wx_module *, wx_source *);

/* Fires the watches that these accesses concern, and those that tears have held back until
 * `instructions`. True if anything fired. */
bool wx_watches_after(wx_probe *, const wx_accesses *, uint64_t instructions);
/* Fires `change` for what is touched, and the rules that have waited for a tear. */
bool wx_fire_changes(wx_probe *);
/* Notes that memory may differ from its copies, which wx_commit_copies then brings up to date. */
void wx_touch(wx_probe *, wx_range);
void wx_commit_copies(wx_probe *);

void wx_watches_note_fault(wx_probe *, wx_range);
/* An input from outside may have changed any register. */
void wx_watches_note_input(wx_probe *);
/* Fires the watches that asked to hear of the faults since the last call. */
void wx_fire_faulted_watches(wx_probe *);

/* Notes a read by a WILD rule, so that stores there are heard. */
void wx_follow(wx_probe *, wx_range);
/* Counts the places that have changed with no site having seen it. */
void wx_look_for_unseen_writes(wx_probe *);
void wx_watches_boot(wx_probe *);

#endif
