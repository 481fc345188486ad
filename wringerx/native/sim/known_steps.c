#include "wringerx/native/sim/known_steps.h"

#include <string.h>

enum { FRACTION_BITS = 52 };
enum { MOST_AHEAD = 64 }; /* steps. Each reading of the voltage takes those that have passed */

wx_step_key wx_step_key_of(const wx_flow *flow) {
    const wx_piece *piece = &flow->piece;
    return (wx_step_key){{piece->end_ns - piece->start_ns, piece->volts, piece->end_volts,
                          piece->slope, piece->decay},
                         flow->amperes,
                         flow->feed.value,
                         (uint64_t)(flow->good << 5 | flow->is_down << 4 | flow->must_fail << 3 |
                                    flow->is_cut_off << 2 | flow->is_held << 1 |
                                    flow->is_newly_held)};
}

static wx_known_step *slot_of(wx_known_steps *known, const wx_flow *flow, double volts) {
    uint64_t bits;
    memcpy(&bits, &volts, sizeof bits);
    return &known->steps[flow->is_down][(bits >> (FRACTION_BITS - WX_STEP_BITS)) % WX_STEP_SLOTS];
}

/* Whether a change of the feed comes too late to have a say in a piece that starts at this time. */
static bool is_clear_of_change(const wx_flow *flow, uint64_t start_ns, uint64_t length) {
    uint64_t end_ns = flow->feed.end_ns < WX_HORIZON_NS ? flow->feed.end_ns : WX_HORIZON_NS;
    return start_ns < end_ns && length < (end_ns - start_ns) / 2;
}

void wx_remember_step(wx_known_steps *known, const wx_step_key *before, const wx_flow *flow,
                      double coulombs, double joules) {
    wx_step_key after = wx_step_key_of(flow);
    if (after.conditions == before->conditions &&
        is_clear_of_change(flow, flow->piece.start_ns, after.piece.length))
        *slot_of(known, flow, before->piece.volts) = (wx_known_step){.serial = ++known->count,
                                                                     .coulombs = coulombs,
                                                                     .joules = joules,
                                                                     .to = after.piece,
                                                                     .key = *before};
}

static wx_known_step *find(wx_known_steps *known, const wx_flow *flow, const wx_step_key *key) {
    wx_known_step *step = slot_of(known, flow, key->piece.volts);
    return step->serial && !memcmp(&step->key, key, sizeof *key) ? step : NULL;
}

static wx_known_step *first_step(wx_known_steps *known, const wx_flow *flow) {
    wx_step_key key = wx_step_key_of(flow);
    return find(known, flow, &key);
}

static inline wx_known_step *step_after(wx_known_steps *known, const wx_flow *flow,
                                        wx_known_step *step) {
    if (step->next && step->next->serial == step->next_serial)
        return step->next;
    wx_step_key key = step->key;
    key.piece = step->to;
    step->next = find(known, flow, &key);
    step->next_serial = step->next ? step->next->serial : 0;
    return step->next;
}

uint64_t wx_take_known_steps(wx_known_steps *known, wx_flow *flow, uint64_t ns) {
    uint64_t count = 0, end_ns = flow->piece.end_ns;
    double coulombs = flow->coulombs, joules = flow->joules, peak = flow->peak_volts;
    const wx_shape *last = NULL;
    for (wx_known_step *step = first_step(known, flow);
         step && end_ns <= ns && is_clear_of_change(flow, end_ns, step->to.length);
         step = step_after(known, flow, step), count++) {
        last = &step->to;
        coulombs += step->coulombs;
        joules += step->joules;
        peak = last->volts > peak ? last->volts : peak;
        end_ns += last->length;
    }
    if (!last)
        return 0;
    flow->piece = (wx_piece){
        end_ns - last->length, end_ns, last->volts, last->end_volts, last->slope, last->decay, 0};
    flow->coulombs = coulombs;
    flow->joules = joules;
    flow->peak_volts = peak;
    return count;
}

uint64_t wx_known_to_stay(wx_known_steps *known, const wx_flow *flow, wx_band band) {
    uint64_t end_ns = flow->piece.end_ns, count = 0;
    bool is_bounded = band.low || band.high;
    for (wx_known_step *step = first_step(known, flow);
         step && count < MOST_AHEAD && is_clear_of_change(flow, end_ns, step->to.length) &&
         (!is_bounded || wx_band_holds(band, wx_microvolts(step->to.end_volts)));
         step = step_after(known, flow, step), count++)
        end_ns += step->to.length;
    return end_ns;
}
