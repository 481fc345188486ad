/* The capacitor with its harvester, or a source of voltage, under a load. It knows no device. */
#ifndef WX_SIM_CIRCUIT_H
#define WX_SIM_CIRCUIT_H

#include "wringerx/native/sim/feed.h"
#include "wringerx/native/sim/piece.h"

/* With no supply the voltage stays as it is. */

/* Goes past the end of the piece, and perhaps of more that end by `ns` and pass no threshold. Gives
 * their number. */
uint64_t wx_circuit_step(wx_supply *, wx_flow *, uint64_t ns);
/* The end of this piece, or of a later one up to which it is known that the voltage stays in the
 * band and passes no threshold. */
uint64_t wx_circuit_quiet_until(wx_supply *, const wx_flow *, wx_band);
/* Ends the piece at this time, so that the flow can be changed. wx_circuit_plan must follow. */
void wx_circuit_cut(wx_supply *, wx_flow *, uint64_t ns);
/* Starts a piece, from the time and the voltage that it has. */
void wx_circuit_plan(wx_supply *, wx_flow *);

/* Goes on to the piece that holds this time. */
static inline void wx_circuit_reach(wx_supply *supply, wx_flow *flow, uint64_t ns) {
    while (flow->piece.end_ns <= ns)
        wx_circuit_step(supply, flow, ns);
}

/* The monitors that are good at this voltage, given those that were. */
uint8_t wx_circuit_monitors(const wx_sim_supply *, uint8_t good, uint32_t microvolts);

#endif
