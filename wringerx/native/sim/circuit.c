#include "wringerx/native/sim/circuit.h"

#include <math.h>

/* The current of a given power is taken along its tangent, for so large a change of voltage. That
 * is off by under 1e-5 on average. */
#define TANGENT_SHARE 0.005
#define LEAST_TANGENT_SHARE 0.0002
/* Below this, a given power has the current that it has here. */
#define LEAST_VOLTS 0.01

/* A current near one voltage, on one side of it as far as `bound`. */
typedef struct {
    double amperes, per_volt, per_second;
    double bound;
} tangent;

/* A tangent leaves out the product of the changes in power and in voltage. This keeps that as small
 * as its other error, given the time that the capacitor takes. */
static double tangent_share(double amperes, double drawn, double watts_per_second, double farads) {
    if (!watts_per_second)
        return TANGENT_SHARE;
    double net = fabs(amperes - drawn);
    double room = net * fmax(amperes, net) / (fabs(watts_per_second) * farads);
    return room < 1 ? fmax(TANGENT_SHARE * sqrt(room), LEAST_TANGENT_SHARE) : TANGENT_SHARE;
}

static tangent of_power(double watts, double per_second, double volts, bool above, double drawn,
                        double farads) {
    if (above ? volts < LEAST_VOLTS : volts <= LEAST_VOLTS)
        return (tangent){watts / LEAST_VOLTS, 0, per_second / LEAST_VOLTS, above ? LEAST_VOLTS : 0};
    double share = tangent_share(watts / volts, drawn, per_second, farads);
    return (tangent){watts / volts, -watts / (volts * volts), per_second / volts,
                     above ? volts * (1 + share) : fmax(volts * (1 - share), LEAST_VOLTS)};
}

static tangent of_curve(const double *curve, uint32_t points, double volts, bool above) {
    uint32_t below = 0, rest = points; /* the points that are on the lower side of the line */
    while (below < rest) {
        uint32_t middle = (below + rest) / 2;
        if (above ? curve[middle] <= volts : curve[middle] < volts)
            below = middle + 1;
        else
            rest = middle;
    }
    if (below == points)
        return (tangent){0, 0, 0, above ? INFINITY : points ? curve[points - 1] : 0};
    const double *amperes = curve + points;
    if (!below)
        return (tangent){amperes[0], 0, 0, above ? curve[0] : 0};
    double per_volt = (amperes[below] - amperes[below - 1]) / (curve[below] - curve[below - 1]);
    return (tangent){amperes[below - 1] + per_volt * (volts - curve[below - 1]), per_volt, 0,
                     curve[below - !above]};
}

static double feed_value(const wx_flow *flow) {
    const wx_cursor *feed = &flow->feed;
    return feed->slope
               ? feed->value + feed->slope * wx_seconds(flow->piece.start_ns - feed->start_ns)
               : feed->value;
}

/* Into the capacitor, after the device and the leaks have had theirs. */
static tangent net_current(wx_supply *supply, wx_flow *flow, bool above) {
    const wx_sim_supply *config = &supply->config;
    double volts = flow->piece.volts, value = feed_value(flow);
    double drawn = flow->amperes + config->leak_amperes + config->leak_siemens * volts;
    tangent net = {0, 0, 0, above ? INFINITY : 0};
    if (!flow->is_cut_off && config->measure == WX_FEED_CURVES) {
        uint32_t points;
        const double *curve = wx_feed_curve(supply, &flow->feed, &points);
        net = of_curve(curve, points, volts, above);
    } else if (!flow->is_cut_off && (value || flow->feed.slope)) {
        net = config->measure == WX_FEED_WATTS
                  ? of_power(value, flow->feed.slope, volts, above, drawn, config->farads)
                  : (tangent){value, 0, flow->feed.slope, net.bound};
    }
    net.amperes -= drawn;
    net.per_volt -= config->leak_siemens;
    return net;
}

/* A nanosecond on, so that a current that has just passed zero has its new sign. */
static double soon(tangent net) {
    return net.amperes + net.per_second * 1e-9;
}

static void plan_capacitor(wx_supply *supply, wx_flow *flow) {
    const wx_sim_supply *config = &supply->config;
    wx_piece *piece = &flow->piece;
    uint64_t latest_ns = flow->feed.end_ns;
    tangent net = net_current(supply, flow, true);
    bool rises = soon(net) > 0 && piece->volts < config->max_volts;
    if (!rises)
        net = net_current(supply, flow, false);
    double lowest = flow->is_down || flow->is_cut_off ? 0 : config->hold_volts;
    bool was_held = flow->is_held;
    flow->is_held = lowest && piece->volts <= lowest;
    if (flow->is_held && !was_held) {
        flow->is_newly_held = true;
        flow->held_ns = piece->start_ns;
    }
    if (rises || (soon(net) < 0 && piece->volts > lowest)) {
        piece->slope = net.amperes / config->farads;
        piece->decay = -net.per_volt / config->farads;
        piece->ramp = net.per_second / config->farads;
    } else if (net.per_second && net.amperes * net.per_second <= 0) {
        /* It is full or empty, until the current changes its sign. */
        double wait_ns = ceil(-net.amperes / net.per_second * 1e9);
        if (wait_ns < (double)(latest_ns - piece->start_ns))
            latest_ns = piece->start_ns + (wait_ns < 1 ? 1 : (uint64_t)wait_ns);
    }
    double limit = rises ? (flow->is_down ? config->on_volts : config->max_volts)
                         : (flow->is_down ? 0 : fmax(config->off_volts, lowest));
    wx_piece_close(piece, latest_ns, rises ? fmin(net.bound, limit) : fmax(net.bound, limit));
}

static void plan_voltage(const wx_sim_supply *config, wx_flow *flow) {
    flow->piece.slope = flow->feed.slope;
    double bound = flow->feed.slope > 0 ? (flow->is_down ? config->on_volts : INFINITY)
                                        : (flow->is_down ? -INFINITY : config->off_volts);
    wx_piece_close(&flow->piece, flow->feed.end_ns, bound);
}

uint8_t wx_circuit_monitors(const wx_sim_supply *config, uint8_t good, uint32_t microvolts) {
    uint8_t now = 0;
    for (uint32_t i = 0; i < config->monitor_count; i++) {
        const wx_sim_monitor *monitor = &config->monitors[i];
        now |= (uint8_t)((microvolts >= (good >> i & 1 ? monitor->falling : monitor->rising)) << i);
    }
    return now;
}

static void pass_thresholds(const wx_sim_supply *config, wx_flow *flow) {
    double volts = flow->piece.volts;
    flow->peak_volts = volts > flow->peak_volts ? volts : flow->peak_volts;
    if (!flow->is_down && volts <= config->off_volts) {
        flow->is_down = flow->must_fail = true;
        flow->is_cut_off = false;
        flow->amperes = 0;
    } else if (volts >= config->on_volts) {
        flow->is_down = false;
    }
    if (config->monitor_count)
        flow->good = wx_circuit_monitors(config, flow->good, wx_microvolts(volts));
}

void wx_circuit_plan(wx_supply *supply, wx_flow *flow) {
    wx_piece *piece = &flow->piece;
    if (!supply)
        return;
    const wx_sim_supply *config = &supply->config;
    piece->slope = piece->decay = piece->ramp = 0;
    pass_thresholds(config, flow);
    wx_feed_seek(supply, &flow->feed, piece->start_ns);
    if (config->farads) {
        plan_capacitor(supply, flow);
    } else {
        piece->volts = feed_value(flow);
        pass_thresholds(config, flow);
        plan_voltage(config, flow);
    }
}

typedef struct {
    double coulombs, joules;
} draw;

static draw close_at(const wx_supply *supply, wx_flow *flow, uint64_t ns) {
    wx_piece *piece = &flow->piece;
    draw drawn = {0, 0};
    if (supply && supply->listener && supply->listener->flow == flow)
        supply->listener->hear(supply->listener, piece, ns);
    if (flow->amperes) {
        drawn = (draw){flow->amperes * wx_seconds(ns - piece->start_ns),
                       flow->amperes * wx_piece_volt_seconds(piece, ns)};
        flow->coulombs += drawn.coulombs;
        flow->joules += drawn.joules;
    }
    piece->volts = wx_piece_volts(piece, ns);
    piece->start_ns = ns;
    return drawn;
}

/* A listener hears of every piece, so with one no step is known. */
static bool can_know_steps(const wx_supply *supply, const wx_flow *flow) {
    return supply && supply->config.farads && supply->config.measure == WX_FEED_WATTS &&
           !supply->listener && !flow->feed.slope && !flow->piece.ramp &&
           flow->piece.end_ns < flow->feed.end_ns;
}

uint64_t wx_circuit_step(wx_supply *supply, wx_flow *flow, uint64_t ns) {
    bool can_know = can_know_steps(supply, flow);
    uint64_t count = can_know ? wx_take_known_steps(&supply->known, flow, ns) : 0;
    if (count)
        return count;
    wx_step_key before = can_know ? wx_step_key_of(flow) : (wx_step_key){0};
    draw drawn = close_at(supply, flow, flow->piece.end_ns);
    wx_circuit_plan(supply, flow);
    if (can_know)
        wx_remember_step(&supply->known, &before, flow, drawn.coulombs, drawn.joules);
    return 1;
}

uint64_t wx_circuit_quiet_until(wx_supply *supply, const wx_flow *flow, wx_band band) {
    return can_know_steps(supply, flow) ? wx_known_to_stay(&supply->known, flow, band)
                                        : flow->piece.end_ns;
}

void wx_circuit_cut(wx_supply *supply, wx_flow *flow, uint64_t ns) {
    wx_circuit_reach(supply, flow, ns);
    if (ns > flow->piece.start_ns)
        close_at(supply, flow, ns);
}
