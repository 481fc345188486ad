#include "wringerx/native/sim/power.h"

#include <string.h>

#include "wringerx/native/sim/clock.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/hash.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/meter.h"
#include "wringerx/native/sim/peripheral.h"
#include "wringerx/native/sim/supply.h"
#include "wringerx/native/sim/world.h"

/* For garbage, registers are cells above every address. */
#define FIRST_REGISTER_CELL ((uint64_t)1 << 32)

static void stop_everything(wx_sim *sim) {
    wx_identity *identity = &sim->identity;
    identity->interrupts = identity->raised = 0;
    memset(identity->core, 0, sizeof identity->core);
    identity->asleep = identity->interrupts_delayed = identity->reset_pending = false;
    identity->reset_cause = identity->reset_source = identity->bus_master = 0;
    memset(identity->shared, 0, sizeof identity->shared);
    sim->books.sleep_signalled = false;
    memset(sim->books.driven, 0, sizeof sim->books.driven);
    sim->books.scheduled = 0;
    sim->books.attention_cycle = sim->books.meter.due_cycle = WX_NEVER;
    sim->books.last_pc = WX_NO_PC;
    wx_memory_wipe(sim, WX_SIM_PERIPHERAL);
}

static void boot(wx_sim *sim, uint8_t source) {
    stop_everything(sim);
    sim->books.boots++;
    if (sim->serial_peer)
        wx_serial_reset_peer(sim);
    wx_peripherals_reset(sim, source);
    sim->core->reset(sim);
    wx_meter_update(sim, wx_now_ns(sim));
}

static void lose_registers(wx_sim *sim) {
    for (uint32_t number = 0; number < sim->core->register_count; number++) {
        uint64_t garbage = wx_garbage(sim->seed, FIRST_REGISTER_CELL + number);
        sim->core->set_register(sim, number, (uint32_t)garbage);
    }
}

void wx_power_lose_memory(wx_sim *sim) {
    lose_registers(sim);
    wx_memory_wipe(sim, WX_SIM_RAM);
}

void wx_power_lose(wx_sim *sim) {
    wx_identity *identity = &sim->identity;
    identity->powered = false;
    memset(identity->peripherals, 0, sim->peripheral_count * sizeof *identity->peripherals);
    wx_power_lose_memory(sim);
    stop_everything(sim);
}

void wx_power_reseed(wx_sim *sim, uint64_t seed) {
    sim->seed = seed;
    wx_memory_renew_garbage(sim);
    lose_registers(sim);
    stop_everything(sim);
}

void wx_power_warn(wx_sim *sim) {
    for (uint32_t i = 0; i < sim->peripheral_count; i++)
        if (sim->peripherals[i].model->lose_power)
            sim->peripherals[i].model->lose_power(sim, &sim->peripherals[i]);
}

void wx_power_switch(wx_target *target, bool on) {
    wx_sim *sim = wx_sim_of(target);
    if (sim->supply && on != sim->identity.powered)
        wx_supply_switch(sim, on);
    if (on && !sim->identity.powered) {
        sim->identity.powered = true;
        /* From a whole nanosecond, so that a boot does not depend on when the power went. */
        wx_set_cycle_ps(sim, sim->cycle_ps);
        sim->books.epoch_ps = 0;
        sim->books.power_on_ns = wx_now_ns(sim);
        boot(sim, WX_SOURCE_POWER_ON);
    } else if (!on && sim->identity.powered) {
        wx_power_warn(sim);
        wx_power_lose(sim);
        wx_meter_update(sim, wx_now_ns(sim));
    }
}

void wx_power_reset(wx_sim *sim) {
    sim->books.cycles += sim->core->reset_cycles;
    boot(sim, sim->identity.reset_source);
}
