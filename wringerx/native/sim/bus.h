/* Accesses to memory: the firmware's, which watchpoints and peripherals see, and the debugger's. */
#ifndef WX_SIM_BUS_H
#define WX_SIM_BUS_H

#include "wringerx/native/sim/device.h"

/* Aligned and little-endian. The clock has already been moved to the instruction's end. */
uint32_t wx_bus_load(wx_sim *sim, uint32_t address, uint32_t size);
void wx_bus_store(wx_sim *sim, uint32_t address, uint32_t size, uint32_t value);

/* Tells the tap that the core takes these bytes with no load. */
void wx_bus_note_fetch(const wx_sim *sim, uint32_t address, uint32_t size);
/* True if code can be fetched from every byte of the range. */
bool wx_bus_can_fetch(const wx_sim *sim, uint32_t address, uint32_t size, wx_crash_cause *cause);

bool wx_bus_peek(wx_target *target, uint32_t address, uint8_t *bytes, uint32_t size);
bool wx_bus_poke(wx_target *target, uint32_t address, const uint8_t *bytes, uint32_t size);
bool wx_bus_stick(wx_target *target, uint32_t address, uint8_t mask, uint8_t value);
bool wx_bus_last_write(wx_target *target, uint32_t address, uint32_t size, wx_write_record *record);

#endif
