/* The Cortex-M0+, M3 and M4 as cores of the device. */
#include <stdlib.h>

#include "wringerx/native/sim/arm/system.h"
#include "wringerx/native/sim/bus.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/debug_unit.h"

uint32_t wx_arm_fault_address(const wx_sim *sim) {
    return wx_arm_code_of(sim)->fault_address;
}

static bool refuse(wx_stop *stop, wx_arm_fault fault) {
    stop->reason = fault == WX_ARM_NO_PAGE ? WX_STOP_UNSUPPORTED : WX_STOP_CRASH;
    stop->detail = fault == WX_ARM_NO_PAGE ? WX_SIM_OUT_OF_PAGES : (uint32_t)fault;
    return false;
}

static bool take_fault(wx_sim *sim, wx_arm_fault fault, wx_stop *stop) {
    fault = wx_arm_handle(sim, fault);
    return fault == WX_ARM_NO_FAULT || refuse(stop, fault);
}

static const wx_arm_slot *fetch(wx_sim *sim, wx_crash_cause *cause) {
    *cause = WX_CRASH_NOT_THUMB;
    return sim->identity.registers[WX_ARM_XPSR] & WX_XPSR_THUMB ? wx_arm_fetch(sim, cause) : NULL;
}

static bool execute(wx_sim *sim, uint64_t instructions, uint64_t cycles, wx_stop *stop) {
    const wx_bookkeeping *books = &sim->books;
    const uint64_t first_instruction = books->instructions, first_cycle = books->cycles;
    wx_arm_code *code = wx_arm_code_of(sim);
    wx_crash_cause cause;
    if (WX_ARM_STATE(sim, WX_ARM_DOOM))
        return refuse(stop, (wx_arm_fault)((int64_t)WX_ARM_STATE(sim, WX_ARM_DOOM) - 1));
    const wx_arm_slot *slot = fetch(sim, &cause);
    if (!slot)
        return take_fault(sim, cause, stop);

    code->needs_attention = false;
    for (uint64_t done = 0, spent = 0;;) {
        if (slot->handler != wx_arm_pause)
            slot = wx_arm_run_handlers(sim, slot, instructions - done, cycles - spent);
        if (!slot)
            return true;
        wx_arm_fault fault = wx_arm_interpret(sim, slot->instruction);
        if (fault != WX_ARM_NO_FAULT)
            return take_fault(sim, fault, stop);
        done = books->instructions - first_instruction;
        spent = books->cycles - first_cycle;
        if (code->needs_attention || wx_debug_must_stop(sim) || done >= instructions ||
            spent >= cycles || !(slot = fetch(sim, &cause)) || slot->handler == wx_arm_pause)
            return true;
    }
}

static uint32_t spin_cycles(wx_sim *sim) {
    wx_crash_cause cause;
    const wx_arm_slot *slot = WX_ARM_STATE(sim, WX_ARM_DOOM) ? NULL : fetch(sim, &cause);
    wx_arm_flags flags = wx_arm_flags_from(sim->identity.registers[WX_ARM_XPSR]);
    if (!slot || !wx_arm_aims_at_itself(slot) || !wx_arm_holds(slot->instruction.condition, flags))
        return 0;
    return slot->instruction.cycles + wx_arm_refill_cycles(wx_arm_level_of(sim));
}

static uint32_t peek(wx_sim *sim, uint32_t address) {
    uint32_t value = 0;
    wx_bus_note_fetch(sim, address, 4);
    for (uint32_t i = 0; i < 4; i++)
        value |= (uint32_t)sim->memory.bytes[wx_offset(&sim->memory, address + i)] << 8 * i;
    return value;
}

static void skip(wx_sim *sim) {
    uint32_t *registers = sim->identity.registers, xpsr = registers[WX_ARM_XPSR];
    registers[WX_ARM_PC] += wx_arm_size(peek(sim, registers[WX_ARM_PC]) & 0xffff);
    registers[WX_ARM_XPSR] = wx_arm_it_into(xpsr, wx_arm_it_advanced(wx_arm_it_from(xpsr)));
}

static bool take_interrupt(wx_sim *sim) {
    uint32_t exception = wx_arm_most_urgent(sim);
    if (!exception || WX_ARM_STATE(sim, WX_ARM_DOOM) || !wx_arm_would_rouse(sim, exception))
        return false;
    WX_ARM_STATE(sim, WX_ARM_AWAITS_EVENT) = sim->identity.asleep = false;
    if (!wx_arm_preempts(sim, exception, WX_HEED_EVERY_MASK))
        return false; /* under PRIMASK, it only wakes */
    wx_tap_interrupt(sim, exception);
    wx_arm_fault fault = wx_arm_enter(sim, exception);
    WX_ARM_STATE(sim, WX_ARM_DOOM) = (uint64_t)(fault + 1);
    return fault == WX_ARM_NO_FAULT;
}

static bool raise_exception(wx_sim *sim, uint32_t exception) {
    uint32_t irq_count = wx_arm_level_of(sim) == WX_ARM_M0PLUS ? 32 : WX_ARM_IRQ_COUNT;
    if (exception != WX_EXCEPTION_NMI && exception != WX_EXCEPTION_SVCALL &&
        (exception < WX_EXCEPTION_PENDSV || exception >= WX_EXCEPTION_IRQ0 + irq_count))
        return false;
    wx_arm_set_pending(sim, exception, true);
    return true;
}

static bool interrupts_enabled(const wx_sim *sim) {
    const uint32_t *registers = sim->identity.registers;
    return !WX_ARM_STATE(sim, WX_ARM_EXITED) &&
           (sim->identity.asleep || !(registers[WX_ARM_PRIMASK] | registers[WX_ARM_FAULTMASK]));
}

static void reset(wx_sim *sim) {
    uint32_t table = wx_arm_setting(sim, WX_SCB_VECTOR_TABLE), start = peek(sim, table + 4);
    for (uint32_t number = WX_ARM_PRIMASK; number <= WX_ARM_FPSCR; number++)
        wx_arm_set_register(sim, number, 0);
    wx_arm_set_register(sim, WX_ARM_XPSR, start & 1 ? WX_XPSR_THUMB : 0);
    wx_arm_set_register(sim, WX_ARM_MSP, peek(sim, table));
    wx_arm_set_register(sim, WX_ARM_LR, UINT32_MAX);
    wx_arm_set_register(sim, WX_ARM_PC, start);
}

static size_t code_cache_size(const wx_memory *memory) {
    (void)memory;
    return sizeof(wx_arm_code);
}

static void *new_code_cache(const wx_memory *memory, wx_arm_level level) {
    wx_arm_code *code = calloc(1, sizeof *code);
    if (code) {
        code->level = level;
        code->system_offset = wx_offset(memory, WX_SCS);
    }
    return code;
}

static uint32_t sleep_mode(const wx_sim *sim) {
    return !!(wx_arm_system(sim, WX_SCS_SCR) & WX_SCR_SLEEPDEEP);
}

#define DEFINE_CORE(function, level)                                                               \
    static void *new_cache_for_##level(const wx_memory *memory) {                                  \
        return new_code_cache(memory, level);                                                      \
    }                                                                                              \
    const wx_core *function(void) {                                                                \
        static const wx_core core = {                                                              \
            .register_count = WX_ARM_REGISTER_COUNT,                                               \
            .pc_register = WX_ARM_PC,                                                              \
            .sp_register = WX_ARM_SP,                                                              \
            .word_size = 4,                                                                        \
            .patch_size = 2,                                                                       \
            .patch = {0x00, 0xbe}, /* bkpt 0 */                                                    \
            .reset_cycles = 4,                                                                     \
            .code_cache_size = code_cache_size,                                                    \
            .new_code_cache = new_cache_for_##level,                                               \
            .forget_code = wx_arm_forget_code,                                                     \
            .breakpoint_changed = wx_arm_breakpoint_changed,                                       \
            .reset = reset,                                                                        \
            .set_register = wx_arm_set_register,                                                   \
            .skip = skip,                                                                          \
            .execute = execute,                                                                    \
            .take_interrupt = take_interrupt,                                                      \
            .raise = raise_exception,                                                              \
            .interrupts_enabled = interrupts_enabled,                                              \
            .sleep_mode = sleep_mode,                                                              \
            .spin_cycles = spin_cycles,                                                            \
        };                                                                                         \
        return &core;                                                                              \
    }

DEFINE_CORE(wx_cortex_m0plus_core, WX_ARM_M0PLUS)
DEFINE_CORE(wx_cortex_m3_core, WX_ARM_M3)
DEFINE_CORE(wx_cortex_m4_core, WX_ARM_M4)
