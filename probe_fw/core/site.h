/* Sites: the instructions at which the device stops, and what each stop means. */
#ifndef WX_SITE_H
#define WX_SITE_H

#include "module.h"
#include "watch.h"

/* The first site at or after the address. */
WX_INLINE wx_site *wx_first_site(wx_module *module, uint32_t address) {
    wx_site *first = WX_TABLE(wx_site, module, sites);
    for (uint32_t count = module->sites.count; count;) {
        uint32_t half = count / 2;
        if (first[half].address < address) {
            first += half + 1;
            count -= half + 1;
        } else {
            count = half;
        }
    }
    return first;
}

static inline wx_site *wx_sites_end(wx_module *module) {
    return WX_TABLE(wx_site, module, sites) + module->sites.count;
}

#define WX_EACH_SITE_AT(site, module, probe, at)                                                   \
    WX_EACH_MODULE(module, probe)                                                                  \
    for (wx_site *site = wx_first_site(module, at);                                                \
         site < wx_sites_end(module) && site->address == (at); site++)

bool wx_arm_sites(wx_probe *);
/* Fires what comes before the instruction at `pc`. True if anything did. */
bool wx_sites_before(wx_probe *, uint32_t pc);

/* Whether the instruction at `pc` must run alone, between the next two calls. */
bool wx_sites_need_step(wx_probe *, uint32_t pc);
/* Adds the accesses that the instruction is about to make. */
void wx_sites_predict(wx_probe *, uint32_t pc, wx_accesses *);
/* Fires what follows from the instruction, given SP before it and PC after. True if anything did.
 */
bool wx_sites_after(wx_probe *, uint32_t pc, uint32_t sp, uint32_t next_pc);
/* A stub returns from this frame, and so do the functions that have come to it by a tail call. They
 * fire in an instant of their own. */
void wx_sites_return_in_place(wx_probe *, uint32_t frame, uint32_t link_register);

void wx_sites_boot(wx_probe *);
void wx_forget_tail_jumps(wx_probe *, uint32_t slot);

#endif
