/* A capacitor that is fed a steady power takes the same short steps in every burst. Those that have
 * been worked out are kept, so that a burst costs little however short it is. */
#ifndef WX_SIM_KNOWN_STEPS_H
#define WX_SIM_KNOWN_STEPS_H

#include "wringerx/native/sim/piece.h"

/* A piece, at whatever time. */
typedef struct {
    uint64_t length;
    double volts, end_volts, slope, decay;
} wx_shape;

/* All that a step depends on. */
typedef struct {
    wx_shape piece;
    double amperes, watts;
    uint64_t conditions;
} wx_step_key;

/* From the end of one piece to the next, where no threshold is passed. */
typedef struct wx_known_step {
    uint64_t serial;
    struct wx_known_step *next; /* if that still has `next_serial` */
    uint64_t next_serial;
    double coulombs, joules; /* of the piece that ends */
    wx_shape to;
    wx_step_key key;
} wx_known_step;

/* Voltages are told apart by so many bits after their first, which is finer than a step is long. */
enum { WX_STEP_BITS = 8, WX_STEP_SLOTS = 2 << WX_STEP_BITS };

typedef struct {
    uint64_t count;
    wx_known_step steps[2][WX_STEP_SLOTS]; /* with power and without */
} wx_known_steps;

wx_step_key wx_step_key_of(const wx_flow *);
/* The flow has just taken a step from `before`, in which the device drew so much. */
void wx_remember_step(wx_known_steps *, const wx_step_key *before, const wx_flow *, double coulombs,
                      double joules);
/* Takes the known steps that come by this time, and counts them. */
uint64_t wx_take_known_steps(wx_known_steps *, wx_flow *, uint64_t ns);
/* The end of this piece, or of a later one up to which the voltage is known to stay in the band. */
uint64_t wx_known_to_stay(wx_known_steps *, const wx_flow *, wx_band);

#endif
