/* Memory that a held run forgets, so that it can rejoin another which has had other checkpoints:
 * the stack below SP, and the non-volatile bytes that only checkpoints use. That they are dead is a
 * guess, which every read checks. If one proves it wrong, the host starts again with less. */
#ifndef WX_SEARCH_SCRATCH_H
#define WX_SEARCH_SCRATCH_H

#include "probe_fw/core/probe.h"
#include "wringerx/native/search/search.h"
#include "wringerx/native/sim/device.h"

typedef struct {
    wx_tap tap; /* first */
    wx_sim *sim;
    wx_probe *probe;
    uint8_t *roles, *flashed; /* by offset */
    wx_sim_range stack;       /* of offsets */
    uint32_t stack_address;
    uint32_t never_stack; /* the bytes at its start that this run's SP has not come down to */
    bool keeps_stores;    /* what this run stores outside a trial is no scratch */
    bool is_wrong, needs_stack, needs_heap;
} wx_scratch;

/* Of a device that is as flashed, and whose lasting memory is followed. False if the host is out of
 * memory. */
bool wx_scratch_init(wx_scratch *, wx_probe *, const wx_search_config *);
void wx_scratch_deinit(wx_scratch *);

void wx_scratch_begin_run(wx_scratch *, const wx_search_config *, bool is_steady);
/* Once in a run, when the supply comes to be held. */
void wx_scratch_forget(wx_scratch *);
/* After that, at each instruction: forgets the stack below SP, and gives the device's fingerprint
 * without it. */
uint64_t wx_scratch_fingerprint(wx_scratch *);
bool wx_scratch_is_needed(const wx_scratch *, uint32_t address);

#endif
