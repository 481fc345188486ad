/* Settles the faults of one chunk, with as few experiments as it can. */
#include <stdlib.h>

#include "probe_fw/core/number.h"
#include "wringerx/native/campaign/experiment.h"

typedef struct {
    wx_space *space;
    uint64_t first_id, table, experiments;
} settling;

static bool must_stop(const settling *self) {
    return self->space->campaign->lost || self->space->campaign->is_cancelled;
}

static void add_row(settling *self, wx_class class, wx_ending ending) {
    wx_space *space = self->space;
    wx_row row = {self->first_id + space->rows.count,
                  self->table,
                  class.site,
                  class.first,
                  space->config.samples ? class.first : class.last,
                  class.faults,
                  ending.outcome,
                  ending.detector};
    space->campaign->lost |= !WX_APPEND(space->rows, row, NULL);
}

static void try_class(settling *self, wx_class class) {
    wx_move_base(self->space, class.last);
    wx_strike_now(self->space, class.site, class.last);
    add_row(self, class, wx_run_out(self->space, class.site));
    self->experiments++;
}

static int by_moment(const void *a, const void *b) {
    const wx_class *first = a, *second = b;
    if (first->last != second->last)
        return first->last < second->last ? -1 : 1;
    if (first->site != second->site)
        return first->site < second->site ? -1 : 1;
    return (first->first > second->first) - (first->first < second->first);
}

/* A drawn fault in memory is tried just before its next use, which spares the run up to there. */
static void draw(settling *self, uint64_t number) {
    wx_space *space = self->space;
    wx_class drawn = wx_draw(space, number);
    if (wx_is_prunable(space, wx_site_of(space, drawn.site).place) && !wx_delay(space, &drawn))
        add_row(self, drawn, (wx_ending){WX_NOT_MANIFESTED, 0});
    else
        space->campaign->lost |= !WX_APPEND(space->classes, drawn, NULL);
}

static void settle_classes(settling *self) {
    wx_space *space = self->space;
    if (space->classes.count)
        qsort(space->classes.items, space->classes.count, sizeof(wx_class), by_moment);
    for (size_t i = 0; i < space->classes.count && !must_stop(self); i++)
        try_class(self, space->classes.items[i]);
}

/* Sliding: no decoder says which registers an instruction uses, so the faulty run is held against
 * the golden one at each step. While it differs by just the flip, a later flip would do the same.
 */

typedef struct {
    uint64_t first, end; /* moments */
    uint64_t *hashes;
} foresight;

typedef enum { STRAYED, USED, OVERWRITTEN, UNTOUCHED } fate;

static fate step(wx_space *space, const foresight *golden, wx_strike strike, uint64_t next) {
    wx_campaign *campaign = space->campaign;
    if (!wx_run_to(space, next))
        return STRAYED;
    if (wx_differs_by_flip(campaign, strike, golden->hashes[next - golden->first]))
        return UNTOUCHED;
    return wx_all_of_the_run(campaign) == golden->hashes[next - golden->first] ? OVERWRITTEN : USED;
}

/* Gives the last moment that it has settled. */
static uint64_t slide(settling *self, const foresight *golden, uint64_t site, uint64_t first) {
    wx_space *space = self->space;
    wx_strike strike = wx_space_strike(space, site, first);
    uint64_t last = first;
    fate found = UNTOUCHED;
    wx_move_base(space, first);
    wx_strike_now(space, site, first);
    while (last + 1 < golden->end && (found = step(space, golden, strike, last + 1)) == UNTOUCHED)
        last++;
    if (found == OVERWRITTEN)
        return last;
    wx_class class = {site, first, wx_nth_moment(space, wx_moments_in(space, 0, last + 1) - 1),
                      wx_moments_in(space, first, last + 1)};
    if (found == STRAYED) { /* the step may have ended the run */
        wx_move_base(space, first);
        wx_strike_now(space, site, first);
    }
    add_row(self, class, wx_run_out(space, site));
    self->experiments++;
    return last;
}

static bool foresee(wx_space *space, foresight *golden) {
    golden->hashes = malloc((golden->end - golden->first) * sizeof *golden->hashes);
    wx_move_base(space, golden->first);
    for (uint64_t moment = golden->first + 1; golden->hashes && moment < golden->end; moment++) {
        wx_run_to(space, moment);
        golden->hashes[moment - golden->first] = wx_all_of_the_run(space->campaign);
    }
    return golden->hashes;
}

/* All the cycles of an instruction are one moment to a fault, which strikes at its end. Only a
 * fade tells them apart. */
static uint64_t try_moment(settling *self, uint64_t site, uint64_t moment, uint64_t end) {
    wx_space *space = self->space;
    uint64_t last = moment;
    wx_move_base(space, moment);
    if (space->config.by_time && !wx_fades(space) &&
        wx_site_of(space, site).place->kind != WX_IN_STACK)
        last = wx_least(space->campaign->probe->state.run.clock.cycles, end - 1);
    wx_strike_now(space, site, moment);
    wx_class class = {site, moment, wx_nth_moment(space, wx_moments_in(space, 0, last + 1) - 1),
                      wx_moments_in(space, moment, last + 1)};
    add_row(self, class, wx_run_out(space, site));
    self->experiments++;
    return last;
}

static void sweep(settling *self, wx_chunk chunk) {
    wx_space *space = self->space;
    uint64_t *unsettled =
        calloc(chunk.end_site - chunk.first_site, sizeof *unsettled); /* from this moment on */
    foresight golden = {chunk.first_moment, chunk.end_moment, NULL};
    bool slides = wx_is_plain_flip(space, chunk.first_site) && !space->config.by_time;
    space->campaign->lost |= !unsettled || (slides && !foresee(space, &golden));
    uint64_t end = wx_moments_in(space, 0, chunk.end_moment);
    for (uint64_t n = wx_moments_in(space, 0, chunk.first_moment); n < end && !must_stop(self);
         n++) {
        uint64_t moment = wx_nth_moment(space, n);
        for (uint64_t site = chunk.first_site; site < chunk.end_site; site++) {
            uint64_t *next = &unsettled[site - chunk.first_site];
            if (moment >= *next && wx_exists_at(space, wx_site_of(space, site), moment))
                *next = 1 + (slides ? slide(self, &golden, site, moment)
                                    : try_moment(self, site, moment, chunk.end_moment));
        }
    }
    free(unsettled);
    free(golden.hashes);
}

const wx_row *wx_space_settle(wx_space *space, wx_chunk chunk, uint64_t first_id, uint64_t table,
                              size_t *count, uint64_t *experiments) {
    wx_campaign *campaign = space->campaign;
    settling self = {space, first_id, table, 0};
    bool prunes = false;
    for (uint32_t place = 0; place < space->config.place_count; place++)
        prunes |= wx_is_prunable(space, &space->places[place]);
    campaign->lost |= !WX_RESERVE(space->rows, 1, NULL) || (prunes && !wx_record_uses(space));
    campaign->has_base = false;
    space->rows.count = space->classes.count = 0;
    if (must_stop(&self))
        return NULL;
    wx_store_record *stores = campaign->sim->memory.stores;
    campaign->sim->memory.stores = NULL;
    if (space->config.samples)
        for (uint64_t number = chunk.first_moment; number < chunk.end_moment; number++)
            draw(&self, number);
    else if (wx_is_prunable(space, wx_site_of(space, chunk.first_site).place))
        for (uint64_t site = chunk.first_site; site < chunk.end_site; site++)
            wx_find_classes(space, site, chunk.first_moment, chunk.end_moment);
    else
        sweep(&self, chunk);
    settle_classes(&self);
    campaign->sim->memory.stores = stores;
    *count = space->rows.count;
    *experiments = self.experiments;
    return must_stop(&self) ? NULL : space->rows.items;
}
