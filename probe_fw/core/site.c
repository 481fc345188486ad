#include "site.h"

#include "instant.h"
#include "patch.h"

bool wx_arm_sites(wx_probe *probe) {
    wx_target *target = probe->target;
    wx_site_state *state = &probe->state.sites;
    state->stepping = false;
    state->patched = (wx_range){0, 0};
    WX_EACH_MODULE(module, probe) {
        state->stepping |= module->stepping;
        WX_EACH(wx_site, site, module, sites) {
            if (site->placement == WX_PLACED_IN_COMPARATOR &&
                !target->arm_breakpoint(target, site->address))
                return false;
            if (site->placement != WX_PLACED_BY_PATCH)
                continue;
            wx_range span = {site->address, target->capabilities.patch_size};
            if (!WX_IF_SIMULATED(span.size) || span.size > UINT32_MAX - span.start ||
                !target->arm_patches(target))
                return false;
            state->patched = state->patched.size ? wx_cover(state->patched, span) : span;
        }
    }
    return wx_place_patches(probe, WX_EVERYWHERE);
}

static wx_source *source_of(wx_module *module, const wx_site *site) {
    return WX_TABLE(wx_source, module, sources) + site->source;
}

static bool is_skipped(const wx_probe *probe, const wx_site *site) {
    return site->skipped &&
           site->skipped >> (probe->target->get_register(probe->target, site->status) >> 28) & 1;
}

bool wx_sites_before(wx_probe *probe, uint32_t pc) {
    bool fired = probe->state.sites.stepping && wx_fire_all(probe, WX_SOURCE_STEP);
    WX_EACH_SITE_AT(site, module, probe, pc) {
        if (site->kind != WX_SITE_BEFORE)
            continue;
        wx_source *source = source_of(module, site);
        if (source->loops)
            source->loops--;
        else if (!is_skipped(probe, site))
            fired = wx_fire(probe, source);
    }
    return fired;
}

bool wx_sites_need_step(wx_probe *probe, uint32_t pc) {
    WX_EACH_SITE_AT(site, module, probe, pc) {
        if (site->kind != WX_SITE_BEFORE || site->patched)
            return true;
    }
    return false;
}

void wx_sites_predict(wx_probe *probe, uint32_t pc, wx_accesses *accesses) {
    WX_EACH_SITE_AT(site, module, probe, pc) {
        if (site->kind < WX_SITE_READ || is_skipped(probe, site))
            continue;
        uint32_t address = site->operand;
        if (site->index != WX_NO_REGISTER)
            address += probe->target->get_register(probe->target, site->index) << site->shift;
        if (site->base != WX_NO_REGISTER) {
            uint32_t base = probe->target->get_register(probe->target, site->base);
            uint32_t mask = site->wraps && base <= UINT16_MAX ? UINT16_MAX : module->address_mask;
            address = ((address + base) & mask) + probe->target->capabilities.data_base;
        }
        uint8_t kind = site->kind == WX_SITE_READ ? WX_ACCESS_READ : WX_ACCESS_WRITE;
        wx_add_access(accesses,
                      &(wx_access){address & ~(uint32_t)site->ignored_bits, site->size, kind});
    }
}

/* A Cortex-M's handler returns through such a link, and PC never holds it. */
#define FIRST_EXCEPTION_RETURN 0xF0000000u

/* Enough of the return address to tell calls apart, and never 0. */
static uint32_t link_at(wx_probe *probe, uint32_t link_register, uint32_t frame) {
    wx_target *target = probe->target;
    uint8_t bytes[2] = {0};
    if (link_register != WX_NO_REGISTER)
        return target->get_register(target, link_register) | 1;
    wx_read_device(probe, frame + target->capabilities.data_base, bytes, sizeof bytes);
    return 1u << 16 | (uint32_t)bytes[1] << 8 | bytes[0];
}

/* A call has one frame. A jump into a shared epilogue is made from somewhere below that. */
static bool is_over_at(const wx_tail_jump *jump, uint32_t frame) {
    return jump->link ? jump->frame == frame : jump->frame <= frame;
}

static void drop_tail_jump(wx_site_state *state, uint32_t index) {
    __builtin_memmove(state->tail_jumps + index, state->tail_jumps + index + 1,
                      (--state->tail_jump_count - index) * sizeof(wx_tail_jump));
}

/* After a `longjmp`, another call can have taken the frame. */
static bool has_same_link(wx_probe *probe, const wx_tail_jump *jump, uint32_t link_register) {
    return !jump->link || jump->link >= FIRST_EXCEPTION_RETURN ||
           jump->link == link_at(probe, link_register, jump->frame);
}

/* Ends one function's tail jumps whose frame this site leaves. True if it returns for one. */
static bool end_tail_jumps(wx_probe *probe, const wx_site *site, const wx_tail_jump *here) {
    wx_site_state *state = &probe->state.sites;
    bool returns = false;
    for (uint32_t i = state->tail_jump_count; i--;) {
        const wx_tail_jump *jump = &state->tail_jumps[i];
        if (jump->slot != here->slot || jump->source != here->source ||
            !is_over_at(jump, here->frame))
            continue;
        returns |= has_same_link(probe, jump, site->base);
        drop_tail_jump(state, i);
    }
    return returns;
}

static void begin_tail_jump(wx_probe *probe, const wx_tail_jump *jump) {
    wx_site_state *state = &probe->state.sites;
    if (state->tail_jump_count == WX_MAX_TAIL_JUMPS) {
        drop_tail_jump(state, 0);
        probe->has_lost_return = true;
    }
    state->tail_jumps[state->tail_jump_count++] = *jump;
}

bool wx_sites_after(wx_probe *probe, uint32_t pc, uint32_t sp, uint32_t next_pc) {
    bool fired = false;
    WX_EACH_SITE_AT(site, module, probe, pc) {
        if (site->kind == WX_SITE_LOOP && next_pc == site->operand)
            source_of(module, site)->loops++;
        if (site->kind < WX_SITE_RETURN || site->kind > WX_SITE_SHARED_RETURN ||
            next_pc == site->operand || is_skipped(probe, site))
            continue;
        wx_tail_jump here = {sp + site->size, 0, (uint16_t)module->slot, site->source};
        bool returns = end_tail_jumps(probe, site, &here);
        if (site->kind == WX_SITE_TAIL_CALL)
            here.link = link_at(probe, site->base, here.frame);
        if (site->kind == WX_SITE_TAIL_CALL || site->kind == WX_SITE_TAIL_JUMP)
            begin_tail_jump(probe, &here);
        else if (returns || site->kind == WX_SITE_RETURN)
            fired = wx_fire(probe, source_of(module, site));
    }
    return fired;
}

void wx_sites_return_in_place(wx_probe *probe, uint32_t frame, uint32_t link_register) {
    wx_site_state *state = &probe->state.sites;
    for (uint32_t i = state->tail_jump_count; i--;) {
        const wx_tail_jump *jump = &state->tail_jumps[i];
        if (!is_over_at(jump, frame))
            continue;
        wx_source *sources = WX_TABLE(wx_source, wx_module_in(probe, jump->slot), sources);
        if (has_same_link(probe, jump, link_register))
            probe->state.watches.faulted = sources[jump->source].faulted = true;
        drop_tail_jump(state, i);
    }
}

void wx_sites_boot(wx_probe *probe) {
    probe->state.sites.tail_jump_count = 0;
    WX_EACH_SOURCE(source, module, probe) {
        source->loops = 0;
    }
}

void wx_forget_tail_jumps(wx_probe *probe, uint32_t slot) {
    wx_site_state *state = &probe->state.sites;
    for (uint32_t i = state->tail_jump_count; i--;)
        if (state->tail_jumps[i].slot == slot)
            drop_tail_jump(state, i);
}
