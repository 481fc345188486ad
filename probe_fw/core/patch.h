/* Breakpoints that are patched into the code, and a view of memory that hides them. */
#ifndef WX_PATCH_H
#define WX_PATCH_H

#include "probe.h"
#include "tear.h"

#define WX_EVERYWHERE ((wx_range){0, UINT32_MAX})

/* These act on the patches that overlap the range. False: memory could not be written. */
bool wx_place_patches(wx_probe *, wx_range);
void wx_lift_patches(wx_probe *, wx_range);

/* Puts the original bytes into what was read from the range. */
void wx_hide_patches(wx_probe *, wx_range, uint8_t *bytes);

static inline bool wx_read_device(wx_probe *probe, uint32_t address, uint8_t *bytes,
                                  uint32_t size) {
    if (!probe->target->read(probe->target, address, bytes, size))
        return false;
    if (WX_IF_SIMULATED(probe->state.sites.patched.size))
        wx_hide_patches(probe, (wx_range){address, size}, bytes);
    if (probe->state.watches.overwritten.scalar.size)
        wx_tears_rewind(probe, (wx_range){address, size}, bytes);
    return true;
}

bool wx_write_device(wx_probe *, uint32_t address, const uint8_t *bytes, uint32_t size);

#endif
