/* A 16-bit CPU stores a 32-bit number in two steps. Between them the number is torn, and nothing
 * should judge it. */
#ifndef WX_TEAR_H
#define WX_TEAR_H

#include "watch.h"

static inline bool wx_continues_scalar(wx_module *module, const wx_source *source,
                                       uint32_t offset) {
    const uint8_t *joins = (const uint8_t *)module + source->joins;
    return offset < source->place.size && joins[offset / 8] >> offset % 8 & 1;
}

/* Whether either end of the store lies inside a scalar of this watch. */
static inline bool wx_splits_scalar(wx_module *module, const wx_source *source, wx_range store) {
    uint32_t offset = store.start - source->place.start;
    return source->flags & WX_WATCH_JOINS &&
           (wx_continues_scalar(module, source, offset) ||
            wx_continues_scalar(module, source, offset + store.size));
}

/* Opens or mends the tears that a store touches. */
void wx_tears_note_store(wx_probe *, wx_range store);
/* Opens one for a scalar that no watch knows of, if this instant's stores covered a part of it. */
void wx_tears_note_scalar(wx_probe *, wx_range scalar);
/* A second store to the same bytes shows that the first was all there was to come. So the torn
 * scalars are remembered before the device runs, and judged as they were if that has happened. */
void wx_tears_remember(wx_probe *);
void wx_tears_judge_overwritten(wx_probe *, const wx_accesses *);
/* For another node, which may never find it whole: the bytes of a range that is torn only by such
 * second stores, as they were last judged. Else NULL. */
const uint8_t *wx_tears_last_judged(wx_probe *, wx_range);
/* Puts the earlier bytes of the one that is being judged into those that were read. */
void wx_tears_rewind(const wx_probe *, wx_range, uint8_t *bytes);
/* The instructions of an interrupt do not count towards the wait of what it has interrupted. */
void wx_tears_note_interrupt(wx_probe *, uint32_t resumes_at);
/* Ends the tears whose deadline is at or before this instruction count. */
void wx_tears_expire(wx_probe *, uint64_t instructions);
/* When the device must next stop for them. */
uint64_t wx_tears_deadline(const wx_probe *);

/* Whether some of the range has been stored and some has not. */
bool wx_is_torn(const wx_probe *, wx_range);
/* The same of the scalar that holds this byte, as one watch sees it: a union has several views. */
bool wx_is_torn_for(const wx_probe *, wx_module *, const wx_source *, uint32_t address);

#endif
