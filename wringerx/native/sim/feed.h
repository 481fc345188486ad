/* Walks through the samples of a waveform or a trace. */
#ifndef WX_SIM_FEED_H
#define WX_SIM_FEED_H

#include "wringerx/native/sim/device.h"
#include "wringerx/native/sim/known_steps.h"

/* Hears of each piece of one flow as it ends, and of none of its copies'. */
typedef struct wx_piece_listener {
    void (*hear)(struct wx_piece_listener *, const wx_piece *, uint64_t end_ns);
    const wx_flow *flow;
} wx_piece_listener;

/* A supply's settings, caches and a listener. None is a part of the device's state. */
struct wx_supply {
    wx_sim_supply config;
    uint64_t held[2]; /* 1 more than the index of each block, or 0 */
    wx_sim_block blocks[2];
    wx_piece_listener *listener;
    bool has_looked_ahead; /* in the present run of the device */
    wx_known_steps known;
};

void wx_feed_start(wx_supply *, wx_cursor *, uint64_t now_ns);
/* Goes on to the stretch that holds this time. */
void wx_feed_seek(wx_supply *, wx_cursor *, uint64_t now_ns);
/* The volts and then the amperes of the present curve, until the next call. */
const double *wx_feed_curve(wx_supply *, wx_cursor *, uint32_t *points);

#endif
