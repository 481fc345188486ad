/* Joins the circuit to the device: its power, its pins and its peripherals. Those in the second
 * group are only for a device that has a supply. */
#ifndef WX_SIM_SUPPLY_H
#define WX_SIM_SUPPLY_H

#include "wringerx/native/sim/device.h"

uint32_t wx_supply_voltage(wx_target *);
/* Whether the voltage may ever change. */
bool wx_supply_varies(const wx_sim *);

/* Finds when it next needs attention. */
void wx_supply_schedule(wx_sim *);
/* Gives it that. The device may go on only after WX_SUPPLY_IS_ON. */
wx_supply_news wx_supply_attend(wx_sim *);
/* Puts that off, past pieces in which nothing happens. The flow then lags behind the clock, so
 * wx_supply_catch_up must follow before the device's run ends. */
void wx_supply_look_ahead(wx_sim *);
void wx_supply_catch_up(wx_sim *);
/* Just before the device's power changes. */
void wx_supply_switch(wx_sim *, bool on);
/* Lets time pass without power. */
void wx_supply_idle(wx_sim *);
/* When the voltage leaves the band, if that is before it next needs attention. */
uint64_t wx_supply_leaves(const wx_sim *, wx_band);
bool wx_supply_can_end_idle(const wx_sim *);
uint64_t wx_supply_hash(const wx_sim *);

/* For a model that heeds the supply. A reading is all that it makes of a voltage, and each part of
 * one must only rise or only fall with that. Its `sense` is called once the reading has changed.
 * With NULL it waits for nothing. */
typedef uint64_t wx_reading(const wx_sim *, const wx_peripheral *, uint32_t microvolts);
void wx_supply_heed(wx_sim *, const wx_peripheral *, wx_reading *);

#endif
