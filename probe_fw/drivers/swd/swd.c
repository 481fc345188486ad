#include "swd.h"

#include "accesses.h"
#include "boot.h"
#include "motion.h"
#include "probe_fw/drivers/supply.h"

#define CPUID 0xe000ed00u
#define MVFR0 0xe000ef40u

/* CPUID's implementer and part. */
enum { PART = 0x7f00fff0, M0 = 0x4100c200, M0PLUS = 0x4100c600, M3 = 0x4100c230, M4 = 0x4100c240 };

static wx_swd *swd_of(wx_debug_port *port) {
    return (wx_swd *)port;
}

bool wx_swd_breaks_at(const wx_swd *swd, uint32_t address) {
    for (uint32_t i = 0; swd->armed && i < swd->armed->breakpoint_count; i++)
        if (swd->armed->breakpoints[i] == address)
            return true;
    return false;
}

uint32_t wx_swd_cycles_in(const wx_swd *swd, uint32_t nanoseconds) {
    return (uint32_t)((uint64_t)nanoseconds * swd->clock_hz / WX_SWD_SECOND);
}

static bool still_works(wx_swd *swd) {
    swd->port.failure = swd->cpu.line.failure;
    return !swd->port.failure;
}

static bool identify(wx_swd_cpu *cpu) {
    uint32_t part = wx_swd_load(&cpu->line, CPUID) & PART;
    cpu->is_v7 = part == M3 || part == M4;
    cpu->has_fpu = part == M4 && wx_swd_load(&cpu->line, MVFR0);
    return cpu->is_v7 || part == M0 || part == M0PLUS;
}

static uint32_t cycles_to_halt(wx_swd *swd) {
    uint32_t ignored;
    uint32_t start = wx_swd_now(&swd->cpu.line);
    for (uint32_t i = 0; i < WX_SWD_PACKETS_TO_HALT; i++)
        wx_swd_transfer(&swd->cpu.line, WX_SWD_RDBUFF, &ignored);
    return wx_swd_cycles_in(swd, wx_swd_now(&swd->cpu.line) - start);
}

static void attach(wx_debug_port *port, const wx_attachment *attachment) {
    wx_swd *swd = swd_of(port);
    wx_swd_line *line = &swd->cpu.line;
    swd->clock_hz = attachment->clock_hz;
    swd->units = (wx_swd_comparators){0};
    swd->armed = 0;
    swd->jumps.found = 0;
    wx_swd_boot(swd);
    if (!identify(&swd->cpu))
        wx_swd_fail(line, WX_FAILURE_UNKNOWN_CHIP);
    wx_swd_find_comparators(line, &swd->units, swd->cpu.is_v7);
    port->stepping_horizon = cycles_to_halt(swd);
    /* The first time, it may have been held by its own power-on reset. */
    bool is_held_by_pin = !line->failure && !wx_swd_boot(swd);
    port->capabilities = (wx_capabilities){
        .comparators = swd->units.breakpoint_room,
        .watch_comparators = swd->units.watch_room,
        .watch_cost = swd->units.watch_room ? 1 : UINT8_MAX, /* the FPB cannot stand in */
        .watch_span = (uint16_t)(1u << swd->units.widest_mask),
        .break_end = swd->units.breaks_anywhere ? 0 : WX_M_CODE_END,
        .halt_latency = WX_SWD_HALT_LATENCY,
        .cycle_counter = swd->units.counts_cycles,
        .armed_before_boot = is_held_by_pin,
        .register_count = WX_M_REGISTERS,
        .pc_register = WX_M_PC,
        .sp_register = WX_M_SP,
    };
    still_works(swd);
}

static void release(wx_debug_port *port) {
    wx_swd *swd = swd_of(port);
    wx_swd_line *line = &swd->cpu.line;
    line->wires->power(line->wires, true);
    line->wires->drive(line->wires, WX_PIN_RESET, WX_FLOATING);
    wx_swd_reconnect(line);
    wx_swd_learn_mask(&swd->cpu);
    wx_swd_ask_to_halt(&swd->cpu);
    if (identify(&swd->cpu))
        wx_swd_find_comparators(line, &swd->units, swd->cpu.is_v7);
    wx_swd_store(line, WX_DEMCR, 0);
    if (wx_swd_status(&swd->cpu) & WX_S_HALT) {
        swd->cpu.mask = 0;
        wx_swd_ask_to_halt(&swd->cpu);
    }
    wx_swd_status(&swd->cpu);
    line->wires->drive(line->wires, WX_PIN_DATA, line->data = WX_FLOATING);
}

static bool read(wx_debug_port *port, uint32_t address, uint8_t *bytes, uint32_t size) {
    bool is_mapped = wx_swd_read(&swd_of(port)->cpu.line, address, bytes, size);
    return still_works(swd_of(port)) && is_mapped;
}

/* Flash ignores a store, and may not say so. */
static bool holds(wx_swd_line *line, uint32_t address, const uint8_t *bytes, uint32_t size) {
    uint8_t found[64];
    for (uint32_t part; size; address += part, bytes += part, size -= part) {
        part = size < sizeof found ? size : sizeof found;
        if (!wx_swd_read(line, address, found, part) || __builtin_memcmp(found, bytes, part))
            return false;
    }
    return true;
}

static bool write(wx_debug_port *port, uint32_t address, const uint8_t *bytes, uint32_t size) {
    wx_swd *swd = swd_of(port);
    bool is_written = wx_swd_write(&swd->cpu.line, address, bytes, size);
    if (address < WX_M_CODE_END) {
        swd->jumps.found = 0;
        is_written = holds(&swd->cpu.line, address, bytes, size);
    }
    return still_works(swd) && is_written;
}

static uint32_t get_register(wx_debug_port *port, uint32_t number) {
    uint32_t value = wx_swd_get(&swd_of(port)->cpu, number);
    return still_works(swd_of(port)) ? value : 0;
}

static void set_register(wx_debug_port *port, uint32_t number, uint32_t value) {
    wx_swd_set(&swd_of(port)->cpu, number, value);
    still_works(swd_of(port));
}

static void skip(wx_debug_port *port) {
    wx_swd_cpu *cpu = &swd_of(port)->cpu;
    uint16_t first = 0;
    wx_swd_read(&cpu->line, wx_swd_get(cpu, WX_M_PC), &first, sizeof first);
    wx_swd_skip(cpu, wx_thumb_is_wide(first) ? 4 : 2);
    still_works(swd_of(port));
}

static void arm(wx_debug_port *port, const wx_armed *armed) {
    wx_swd *swd = swd_of(port);
    swd->armed = armed;
    wx_swd_set_breakpoints(&swd->cpu.line, &swd->units, armed->breakpoints,
                           armed->breakpoint_count);
    wx_swd_set_watches(&swd->cpu.line, &swd->units, armed->watchpoints, armed->watchpoint_count);
    still_works(swd);
}

static void go(wx_debug_port *port, wx_go how, uint64_t nanoseconds, wx_halt *halt) {
    wx_swd_go(swd_of(port), how,
              nanoseconds < WX_SWD_SECOND ? (uint32_t)nanoseconds : WX_SWD_SECOND, halt);
    still_works(swd_of(port));
}

static void reset(wx_debug_port *port) {
    wx_swd_boot(swd_of(port));
    still_works(swd_of(port));
}

static uint64_t power_cycle(wx_debug_port *port) {
    wx_swd *swd = swd_of(port);
    swd->cpu.line.failure = wx_supply_cut(swd->cpu.line.wires);
    uint64_t blind = still_works(swd) ? wx_swd_boot(swd) : 0;
    still_works(swd);
    return blind;
}

wx_debug_port *wx_swd_init(wx_swd *swd, wx_wires *wires) {
    __builtin_memset(swd, 0, sizeof *swd);
    swd->cpu.line.wires = wires;
    swd->port = (wx_debug_port){.attach = attach,
                                .release = release,
                                .read = read,
                                .write = write,
                                .get_register = get_register,
                                .set_register = set_register,
                                .skip = skip,
                                .arm = arm,
                                .go = go,
                                .reset = reset,
                                .power_cycle = power_cycle};
    return &swd->port;
}
