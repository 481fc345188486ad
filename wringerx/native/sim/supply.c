#include "wringerx/native/sim/supply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wringerx/native/sim/circuit.h"
#include "wringerx/native/sim/clock.h"
#include "wringerx/native/sim/hash.h"
#include "wringerx/native/sim/meter.h"
#include "wringerx/native/sim/peripheral.h"
#include "wringerx/native/sim/world.h"

/* Steps of a recharge: in one call, and on a feed that repeats, before it is given up. */
enum { STEPS_PER_CALL = 1 << 16, MOST_STEPS = 1 << 27 };
enum { MOST_MICROVOLTS = 100000000 };

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

uint32_t wx_supply_voltage(wx_target *target) {
    return wx_supply_microvolts(wx_sim_of(target));
}

bool wx_supply_varies(const wx_sim *sim) {
    const wx_piece *piece = &sim->books.meter.flow.piece;
    return sim->supply &&
           (sim->supply->config.farads || piece->end_ns != WX_NEVER || !wx_piece_is_flat(piece));
}

static uint64_t end_ns(const wx_sim *sim) {
    uint64_t most = sim->supply->config.most_ns;
    return most ? sim->books.meter.flow.feed.origin_ns + most : WX_NEVER;
}

/* If the device stays as it is. Now or earlier, once a limit has been reached. */
static uint64_t patience_ns(const wx_sim *sim) {
    const wx_sim_supply *config = &sim->supply->config;
    uint64_t most = config->most_powered_ns;
    return most ? sim->books.unpowered_ns + most : WX_NEVER;
}

static uint64_t patience_cycle(const wx_sim *sim) {
    uint64_t most = sim->supply->config.most_awake_cycles;
    return most && !sim->identity.asleep ? sim->books.meter.slept_cycles + most : WX_NEVER;
}

static wx_band band_of(const wx_sim *sim, const wx_peripheral *peripheral) {
    uint64_t word = sim->identity.peripherals[peripheral->index][WX_HEEDED_VOLTAGES];
    return peripheral->model->heeds_supply ? (wx_band){(uint32_t)word, (uint32_t)(word >> 32)}
                                           : (wx_band){0};
}

/* The voltages at which no pin and no peripheral would change. */
static wx_band quiet_band(const wx_sim *sim) {
    const wx_sim_supply *config = &sim->supply->config;
    wx_band band = {0};
    for (uint32_t i = 0; i < config->monitor_count; i++) {
        const wx_sim_monitor *monitor = &config->monitors[i];
        bool is_good = sim->books.meter.shown >> i & 1;
        wx_band_narrow(&band,
                       is_good ? (wx_band){monitor->falling, 0} : (wx_band){0, monitor->rising});
    }
    for (uint64_t left = sim->heeding; left; left &= left - 1)
        wx_band_narrow(&band, band_of(sim, &sim->peripherals[__builtin_ctzll(left)]));
    return band;
}

uint64_t wx_supply_leaves(const wx_sim *sim, wx_band band) {
    const wx_piece *piece = &sim->books.meter.flow.piece;
    uint64_t now = wx_now_ns(sim);
    if (now < piece->end_ns)
        return wx_piece_leaves(piece, now, band);
    return wx_band_holds(band, wx_supply_microvolts(sim)) ? WX_NEVER : now;
}

static void set_due(wx_sim *sim, uint64_t due_ns) {
    wx_meter *meter = &sim->books.meter;
    uint64_t ns = least(due_ns, least(end_ns(sim), patience_ns(sim)));
    meter->due_ns = due_ns;
    meter->due_cycle = least(ns == WX_NEVER ? ns : wx_cycle_at(sim, ns), patience_cycle(sim));
    wx_plan_attention(sim);
}

void wx_supply_schedule(wx_sim *sim) {
    wx_meter *meter = &sim->books.meter;
    const wx_flow *flow = &meter->flow;
    meter->due_ns = meter->due_cycle = WX_NEVER;
    if (!sim->identity.powered)
        return;
    if (flow->must_fail || flow->feed.news || flow->is_newly_held || flow->good != meter->shown)
        set_due(sim, 0);
    else
        set_due(sim, least(flow->piece.end_ns, wx_supply_leaves(sim, quiet_band(sim))));
}

void wx_supply_look_ahead(wx_sim *sim) {
    const wx_meter *meter = &sim->books.meter;
    if (meter->due_ns != meter->flow.piece.end_ns || meter->due_ns == WX_NEVER)
        return;
    wx_band band = quiet_band(sim);
    if (!wx_band_holds(band, wx_microvolts(meter->flow.piece.end_volts)))
        return;
    uint64_t ns = wx_circuit_quiet_until(sim->supply, &meter->flow, band);
    if (ns == meter->due_ns)
        return;
    sim->supply->has_looked_ahead = true;
    set_due(sim, ns);
}

void wx_supply_catch_up(wx_sim *sim) {
    if (!sim->supply->has_looked_ahead)
        return;
    sim->supply->has_looked_ahead = false;
    wx_supply_idle(sim);
    wx_supply_schedule(sim);
}

/* Returns whether a pin has changed. */
static bool drive_pins(wx_sim *sim, bool all) {
    const wx_sim_supply *config = &sim->supply->config;
    wx_meter *meter = &sim->books.meter;
    uint8_t good = wx_circuit_monitors(config, meter->flow.good, wx_supply_microvolts(sim));
    uint8_t changed = all ? UINT8_MAX : good ^ meter->shown;
    meter->shown = meter->flow.good = good;
    for (uint32_t i = 0; i < config->monitor_count; i++)
        if (changed >> i & 1)
            wx_world_set_pin(sim, config->monitors[i].pin,
                             (good >> i & 1) != config->monitors[i].is_warning);
    return changed;
}

static void tell_peripherals(wx_sim *sim, bool all) {
    uint32_t microvolts = wx_supply_microvolts(sim);
    for (uint32_t i = 0; i < sim->peripheral_count; i++) {
        const wx_peripheral *peripheral = &sim->peripherals[i];
        if (peripheral->model->sense &&
            (all || !wx_band_holds(band_of(sim, peripheral), microvolts)))
            peripheral->model->sense(sim, peripheral);
    }
}

static wx_supply_news limit_reached(const wx_sim *sim, uint64_t now) {
    if (sim->books.meter.flow.feed.news)
        return (wx_supply_news)sim->books.meter.flow.feed.news;
    return now >= end_ns(sim) ? WX_SUPPLY_TIME_IS_UP : WX_SUPPLY_IS_ON;
}

/* The device has drawn on the capacitor since the harvest stopped. */
static void fade(wx_target *target, uint64_t cycles_ago) {
    wx_sim *sim = wx_sim_of(target);
    const wx_sim_supply *config = &sim->supply->config;
    wx_flow *flow = &sim->books.meter.flow;
    wx_circuit_cut(sim->supply, flow, wx_now_ns(sim));
    if (flow->is_held) {
        double amperes =
            flow->amperes + config->leak_amperes + config->leak_siemens * flow->piece.volts;
        double seconds = fmin((double)cycles_ago * (double)sim->cycle_ps / 1e12,
                              wx_seconds(wx_now_ns(sim) - flow->held_ns));
        flow->piece.volts -= amperes * seconds / config->farads;
    }
    flow->is_cut_off = true;
    wx_circuit_plan(sim->supply, flow);
    wx_supply_schedule(sim);
}

wx_supply_news wx_supply_attend(wx_sim *sim) {
    wx_flow *flow = &sim->books.meter.flow;
    uint64_t now = wx_now_ns(sim);
    wx_circuit_reach(sim->supply, flow, now);
    if (flow->is_newly_held && sim->lasting)
        sim->debug.lasting_changed = true; /* so that a search hears of it */
    flow->is_newly_held = false;
    if (flow->must_fail)
        return WX_SUPPLY_FAILS;
    if (limit_reached(sim, now))
        return limit_reached(sim, now);
    if (now >= patience_ns(sim) || sim->books.cycles >= patience_cycle(sim))
        return WX_SUPPLY_OUTLASTS_PATIENCE;
    if (flow->good != sim->books.meter.shown ||
        !wx_band_holds(quiet_band(sim), wx_supply_microvolts(sim))) {
        wx_events_fire(sim);
        tell_peripherals(sim, drive_pins(sim, false));
        wx_meter_update(sim, now);
    } else {
        wx_supply_schedule(sim);
    }
    return WX_SUPPLY_IS_ON;
}

void wx_supply_switch(wx_sim *sim, bool on) {
    wx_meter *meter = &sim->books.meter;
    wx_flow *flow = &meter->flow;
    wx_circuit_cut(sim->supply, flow, wx_now_ns(sim));
    meter->brownouts += !on && flow->must_fail;
    if (!on && sim->supply->config.is_burst)
        flow->piece.volts = sim->supply->config.on_volts;
    flow->amperes = 0;
    flow->is_cut_off = false;
    wx_circuit_plan(sim->supply, flow);
    flow->must_fail = on && flow->is_down;
    meter->steps = 0;
    meter->lap = flow->feed.lap;
    meter->lap_volts = -1;
    if (on)
        drive_pins(sim, true);
}

void wx_supply_idle(wx_sim *sim) {
    wx_circuit_reach(sim->supply, &sim->books.meter.flow, wx_now_ns(sim));
}

/* Each lap is like the last. So if one ends no higher than it began, no later one does better. */
static wx_supply_news judge_lap(wx_meter *meter) {
    const wx_flow *flow = &meter->flow;
    if (flow->feed.lap == meter->lap)
        return WX_SUPPLY_RECHARGES;
    bool gains = meter->lap_volts < 0 || flow->piece.volts > meter->lap_volts;
    meter->lap = flow->feed.lap;
    meter->lap_volts = flow->piece.volts > 0 ? flow->piece.volts : 0;
    return !gains                      ? WX_SUPPLY_STAYS_OFF
           : meter->steps > MOST_STEPS ? WX_SUPPLY_IS_TOO_SLOW
                                       : WX_SUPPLY_RECHARGES;
}

static wx_supply_news recharge(wx_sim *sim) {
    wx_meter *meter = &sim->books.meter;
    wx_flow *flow = &meter->flow;
    uint64_t now = wx_now_ns(sim), start = now, end = end_ns(sim);
    wx_supply_news news = WX_SUPPLY_RECHARGES;
    for (uint32_t step = 0; step < STEPS_PER_CALL && news == WX_SUPPLY_RECHARGES; step++) {
        if (limit_reached(sim, now) || !flow->is_down) {
            news = limit_reached(sim, now);
        } else if (flow->piece.end_ns == WX_NEVER) {
            news = WX_SUPPLY_STAYS_OFF;
        } else if (flow->piece.end_ns > end) {
            now = end;
        } else {
            meter->steps += wx_circuit_step(sim->supply, flow, end);
            now = flow->piece.start_ns;
            news = flow->is_down ? judge_lap(meter) : news;
        }
    }
    sim->books.unpowered_ns += now - start;
    return news;
}

static wx_supply_news await_supply(wx_target *target, uint64_t *nanoseconds) {
    wx_sim *sim = wx_sim_of(target);
    wx_supply_news news = sim->identity.powered ? WX_SUPPLY_IS_ON : recharge(sim);
    *nanoseconds = wx_now_ns(sim);
    return news;
}

bool wx_supply_can_end_idle(const wx_sim *sim) {
    return sim->books.meter.due_ns != WX_NEVER;
}

static uint64_t bits_of(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* The times that are left tell apart voltages that move too slowly for a double to. */
uint64_t wx_supply_hash(const wx_sim *sim) {
    uint64_t now = wx_now_ns(sim);
    wx_flow flow = sim->books.meter.flow;
    wx_circuit_reach(sim->supply, &flow, now);
    const uint64_t words[] = {
        bits_of(wx_piece_volts(&flow.piece, now)),
        flow.piece.end_ns == WX_NEVER ? 0 : flow.piece.end_ns - now,
        flow.feed.end_ns == WX_NEVER ? 0 : flow.feed.end_ns - now,
        flow.feed.block << 32 | flow.feed.index,
        (uint64_t)(flow.good << 3 | flow.is_down << 2 | flow.must_fail << 1 | flow.is_cut_off),
    };
    uint64_t hash = 0;
    for (uint32_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = wx_hash_word(i + 1, hash ^ words[i]);
    return hash;
}

/* The voltage nearest to `same` whose reading differs, given that of `other` does. */
static uint32_t first_other(const wx_sim *sim, const wx_peripheral *self, wx_reading *reading,
                            uint64_t present, uint32_t same, uint32_t other) {
    while (same + 1 != other && other + 1 != same) {
        uint32_t middle = (uint32_t)(((uint64_t)same + other) / 2);
        *(reading(sim, self, middle) == present ? &same : &other) = middle;
    }
    return other;
}

static wx_band same_reading(const wx_sim *sim, const wx_peripheral *self, wx_reading *reading) {
    wx_band band = {0};
    uint32_t now = wx_supply_microvolts(sim);
    uint32_t lowest = wx_microvolts(sim->supply->config.off_volts);
    uint64_t present = reading(sim, self, now);
    if (lowest < now && reading(sim, self, lowest) != present)
        band.low = first_other(sim, self, reading, present, now, lowest) + 1;
    uint32_t highest =
        sim->supply->config.farads ? wx_microvolts(sim->supply->config.max_volts) : MOST_MICROVOLTS;
    if (highest > now && reading(sim, self, highest) != present)
        band.high = first_other(sim, self, reading, present, now, highest);
    return band;
}

void wx_supply_heed(wx_sim *sim, const wx_peripheral *self, wx_reading *reading) {
    if (!sim->supply)
        return;
    wx_band band = reading ? same_reading(sim, self, reading) : (wx_band){0};
    uint64_t *kept = &wx_peripheral_state(sim, self)[WX_HEEDED_VOLTAGES];
    uint64_t word = (uint64_t)band.high << 32 | band.low;
    sim->books.meter.is_stale |= word != *kept;
    *kept = word;
}

static void restart(wx_sim *sim) {
    wx_circuit_plan(sim->supply, &sim->books.meter.flow);
    if (!sim->identity.powered)
        return;
    sim->books.meter.flow.must_fail |= sim->books.meter.flow.is_down;
    wx_events_fire(sim);
    drive_pins(sim, true);
    tell_peripherals(sim, true);
    wx_meter_update(sim, wx_now_ns(sim));
}

bool wx_sim_attach_supply(wx_sim *sim, const wx_sim_supply *config) {
    wx_supply *supply = calloc(1, sizeof *supply);
    wx_meter *meter = &sim->books.meter;
    wx_flow *flow = &meter->flow;
    if (!supply)
        return false;
    wx_circuit_cut(sim->supply, flow, wx_now_ns(sim));
    sim->config_hash += config->hash - (sim->supply ? sim->supply->config.hash : 0);
    free(sim->supply);
    sim->supply = supply;
    supply->config = *config;
    sim->target.await_supply = await_supply;
    sim->target.fade = config->hold_volts ? fade : NULL;
    for (uint32_t i = 0; i < sim->peripheral_count; i++)
        sim->heeding |= (uint64_t)sim->peripherals[i].model->heeds_supply << i;
    wx_feed_start(supply, &flow->feed, wx_now_ns(sim));
    flow->piece.volts = config->farads ? config->start_volts : flow->feed.value;
    flow->is_down = !sim->identity.powered && !config->is_burst;
    flow->must_fail = flow->is_cut_off = flow->is_held = false;
    flow->good = 0;
    meter->lap = meter->steps = 0;
    meter->lap_volts = -1;
    restart(sim);
    return true;
}

bool wx_sim_drain(wx_sim *sim, double volts) {
    wx_flow *flow = &sim->books.meter.flow;
    if (!sim->supply || !sim->supply->config.farads || !sim->identity.powered)
        return false;
    wx_circuit_cut(sim->supply, flow, wx_now_ns(sim));
    double most = sim->supply->config.max_volts;
    flow->piece.volts = volts > most ? most : volts > 0 ? volts : 0;
    flow->is_cut_off = true;
    restart(sim);
    return true;
}
