/* The MSP430 and the MSP430X as cores of the device: fetching, the code cache, interrupts and
 * reset. */
#include <stdlib.h>

#include "wringerx/native/sim/bus.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/debug_unit.h"
#include "wringerx/native/sim/msp430/alu.h"
#include "wringerx/native/sim/msp430/cycles.h"
#include "wringerx/native/sim/msp430/handlers.h"
#include "wringerx/native/sim/msp430/interpret.h"
#include "wringerx/native/sim/msp430/signals.h"
#include "wringerx/native/sim/msp430/system.h"
#include "wringerx/native/sim/msp430/wait_states.h"
#include "wringerx/native/sim/peripheral.h"

static wx_msp430_slot *slots_of(wx_sim *sim) {
    return wx_msp430_code_of(sim)->slots;
}

static size_t code_cache_size(const wx_memory *memory) {
    return sizeof(wx_msp430_code) + memory->flat_size / 2 * sizeof(wx_msp430_slot);
}

static void *new_code_cache(const wx_memory *memory, bool is_msp430x) {
    uint32_t mask = is_msp430x ? WX_MSP430_ADDRESS_MASK : WX_MSP430_WORD_MASK;
    uint32_t end = memory->flat_size <= mask ? memory->flat_size : mask + 1;
    wx_msp430_code *code = calloc(1, code_cache_size(memory));
    if (!code)
        return NULL;
    code->is_msp430x = is_msp430x;
    code->register_mask = mask;
    code->end = end;
    for (uint32_t address = 0; address < end; address += 2)
        code->slots[address / 2] = (wx_msp430_slot){.handler = wx_msp430_pause, .address = address};
    for (uint32_t i = 0; i < memory->mapping_count; i++) {
        wx_sim_region region = memory->mappings[i].region;
        for (uint32_t page = region.start / WX_MSP430_PAGE;
             page * WX_MSP430_PAGE < region.start + region.size && page < sizeof code->is_fram;
             page++)
            code->is_fram[page] |= region.kind == WX_SIM_NV;
    }
    return code;
}

static void forget_code(wx_sim *sim, uint32_t offset) {
    for (uint32_t back = 0; back < WX_MSP430_LONGEST && back <= offset; back += 2) {
        wx_msp430_slot *slot = &slots_of(sim)[(offset - back) / 2];
        if (slot->instruction.size > back)
            *slot = (wx_msp430_slot){.handler = wx_msp430_pause, .address = slot->address};
    }
}

/* Whether the instruction goes to its own address, if it goes anywhere, and does nothing else. */
static bool aims_at_itself(const wx_msp430_instruction *instruction, uint32_t address) {
    wx_msp430_operand source = instruction->source, destination = instruction->destination;
    bool branch = instruction->operation == WX_MSP430_MOV && instruction->width != WX_MSP430_BYTE &&
                  source.mode == WX_MSP430_IMMEDIATE && destination.mode == WX_MSP430_REGISTER &&
                  destination.reg == WX_MSP430_PC;
    return (branch || instruction->operation >= WX_MSP430_JNE) && source.value == address;
}

static void choose_handler(wx_sim *sim, uint32_t address) {
    wx_msp430_slot *slot = &slots_of(sim)[address / 2];
    if (!slot->instruction.size || sim->memory.marks[address] & WX_MARK_BREAKPOINT ||
        wx_debug_patched(sim, address) || aims_at_itself(&slot->instruction, address))
        slot->handler = wx_msp430_pause;
    else
        wx_msp430_specialise(wx_msp430_code_of(sim), slot);
}

static void breakpoint_changed(wx_sim *sim, uint32_t offset) {
    if (offset < wx_msp430_code_of(sim)->end && offset % 2 == 0)
        choose_handler(sim, offset);
}

/* Returns the opcode. */
static uint32_t decode_at(const wx_sim *sim, uint32_t address, wx_msp430_instruction *instruction) {
    uint8_t bytes[WX_MSP430_LONGEST];
    for (uint32_t i = 0; i < sizeof bytes; i++)
        bytes[i] = sim->memory.bytes[wx_offset(&sim->memory, address + i)];
    wx_msp430_decode(bytes, address, wx_msp430_code_of(sim)->is_msp430x, instruction);
    /* What makes it illegal may lie past its first word. */
    bool is_illegal = instruction->operation == WX_MSP430_ILLEGAL;
    wx_bus_note_fetch(sim, address, is_illegal ? sizeof bytes : instruction->size);
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

static const wx_msp430_slot *refuse(wx_stop *stop, wx_stop_reason reason, uint32_t detail) {
    stop->reason = reason;
    stop->detail = detail;
    return NULL;
}

WX_OUT_OF_LINE static const wx_msp430_slot *fill_slot(wx_sim *sim, uint32_t address,
                                                      wx_stop *stop) {
    wx_msp430_code *code = wx_msp430_code_of(sim);
    wx_msp430_instruction instruction;
    wx_crash_cause cause;
    uint32_t opcode = decode_at(sim, address, &instruction);
    if (!wx_bus_can_fetch(sim, address, instruction.size, &cause))
        return refuse(stop, WX_STOP_CRASH, cause);
    /* An erased vector or function pointer leads to the reset vector, which is never code. */
    if (instruction.operation == WX_MSP430_ILLEGAL || address == WX_MSP430_RESET_VECTOR)
        return refuse(stop, WX_STOP_CRASH, WX_CRASH_ILLEGAL_INSTRUCTION);
    if (instruction.operation == WX_MSP430_UNDEFINED)
        return refuse(stop, WX_STOP_UNSUPPORTED, opcode);

    if (address + instruction.size >= code->end) { /* a handler needs the slot after its own */
        code->uncached = (wx_msp430_slot){wx_msp430_pause, 0, address, instruction};
        return &code->uncached;
    }
    code->slots[address / 2].instruction = instruction;
    for (uint32_t i = 0; i < instruction.size; i++)
        sim->memory.marks[address + i] |= WX_MARK_CODE;
    choose_handler(sim, address);
    return &code->slots[address / 2];
}

static const wx_msp430_slot *decoded_slot(wx_sim *sim, uint32_t address, wx_stop *stop) {
    if (address < wx_msp430_code_of(sim)->end && slots_of(sim)[address / 2].instruction.size)
        return &slots_of(sim)[address / 2];
    return fill_slot(sim, address, stop);
}

/* Every change to SR but to its flags is interpreted, so this returns right after it. */
static bool execute(wx_sim *sim, uint64_t instructions, uint64_t cycles, wx_stop *stop) {
    const wx_msp430_slot *slot = decoded_slot(sim, sim->identity.registers[WX_MSP430_PC], stop);
    if (!slot)
        return false;
    if (slot->handler != wx_msp430_pause && !sim->identity.interrupts_delayed)
        slot = wx_msp430_run_handlers(sim, slot, instructions, cycles);
    else if (wx_msp430_wait_states(sim))
        sim->books.cycles += wx_msp430_waits(sim, slot);
    if (slot)
        wx_msp430_interpret(sim, slot->instruction);
    return true;
}

static uint32_t spin_cycles(wx_sim *sim) {
    wx_stop refusal;
    const uint32_t *registers = sim->identity.registers;
    const wx_msp430_slot *slot = decoded_slot(sim, registers[WX_MSP430_PC], &refusal);
    bool spins =
        slot && aims_at_itself(&slot->instruction, registers[WX_MSP430_PC]) &&
        wx_msp430_jumps(slot->instruction.operation, wx_flags_from(registers[WX_MSP430_SR]));
    /* It runs once more if it would wait, as after the wait states were set from outside. */
    return spins && wx_msp430_is_at_hand(sim, slot->address) ? slot->instruction.cycles : 0;
}

static void skip(wx_sim *sim) {
    wx_msp430_instruction instruction;
    uint32_t pc = sim->identity.registers[WX_MSP430_PC];
    decode_at(sim, pc, &instruction);
    wx_msp430_set_register(sim, WX_MSP430_PC, pc + instruction.size);
}

static bool interrupts_enabled(const wx_sim *sim) {
    return sim->identity.registers[WX_MSP430_SR] & WX_SR_GIE;
}

static bool take_interrupt(wx_sim *sim) {
    if (!interrupts_enabled(sim) || (sim->identity.interrupts_delayed && !sim->identity.asleep))
        return false;
    uint32_t vector = WX_MSP430_RESET_VECTOR;
    for (uint64_t lines = sim->identity.interrupts | sim->identity.raised; !(lines & 1);
         lines >>= 1)
        vector -= 2;
    sim->identity.raised &= ~wx_msp430_line(vector);
    wx_peripherals_acknowledge(sim, vector);
    wx_msp430_enter_interrupt(sim, vector);
    return true;
}

static bool raise_interrupt(wx_sim *sim, uint32_t vector) {
    if (vector < WX_MSP430_LOWEST_VECTOR || vector >= WX_MSP430_RESET_VECTOR || vector % 2)
        return false;
    sim->identity.raised |= wx_msp430_line(vector);
    return true;
}

static void reset(wx_sim *sim) {
    const uint8_t *vector = sim->memory.bytes + WX_MSP430_RESET_VECTOR;
    wx_bus_note_fetch(sim, WX_MSP430_RESET_VECTOR, 2);
    wx_msp430_set_register(sim, WX_MSP430_SR, 0);
    wx_msp430_set_register(sim, WX_MSP430_PC, vector[0] | (uint32_t)vector[1] << 8);
}

static void *new_classic_cache(const wx_memory *memory) {
    return new_code_cache(memory, false);
}

static void *new_msp430x_cache(const wx_memory *memory) {
    return new_code_cache(memory, true);
}

/* The patch is `mov.b r3, r3`, and SLAU445I 1.9.2 gives what vacant memory reads as. Flat memory
 * reaches past 64 KiB, so that it takes in a region that starts there. */
#define EITHER_CORE                                                                                \
    .register_count = 16, .pc_register = WX_MSP430_PC, .sp_register = WX_MSP430_SP,                \
    .word_size = 2, .patch_size = 2, .patch = {0x43, 0x43}, .vacant_bytes = {0xff, 0x3f},          \
    .reset_cycles = WX_MSP430_RESET_CYCLES, .flat_size = WX_MSP430_WORD_MASK + 1 + WX_LINE,        \
    .forget_code = forget_code, .breakpoint_changed = breakpoint_changed, .reset = reset,          \
    .code_cache_size = code_cache_size, .set_register = wx_msp430_set_register, .skip = skip,      \
    .execute = execute, .take_interrupt = take_interrupt, .raise = raise_interrupt,                \
    .interrupts_enabled = interrupts_enabled, .spin_cycles = spin_cycles,                          \
    .sleep_mode = wx_msp430_sleep_mode

const wx_core *wx_msp430_core(void) {
    static const wx_core core = {EITHER_CORE, .new_code_cache = new_classic_cache};
    return &core;
}

const wx_core *wx_msp430x_core(void) {
    static const wx_core core = {EITHER_CORE, .new_code_cache = new_msp430x_cache};
    return &core;
}
