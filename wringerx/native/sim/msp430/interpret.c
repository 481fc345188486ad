#include "wringerx/native/sim/msp430/interpret.h"

#include "wringerx/native/sim/bus.h"
#include "wringerx/native/sim/msp430/alu.h"
#include "wringerx/native/sim/msp430/cycles.h"
#include "wringerx/native/sim/msp430/wait_states.h"

/* An interrupt saves bits 19 to 16 of PC in the top four bits of the word that holds SR. */
enum { SAVED_PAGE_MASK = 0xf000, SAVED_PAGE_SHIFT = 4 };

WX_FOLDED uint32_t wrapped(const wx_sim *sim, uint32_t value) {
    return value & wx_msp430_code_of(sim)->register_mask;
}

void wx_msp430_set_register(wx_sim *sim, uint32_t number, uint32_t value) {
    static const uint32_t masks[] = {
        [WX_MSP430_PC] = ~1u,
        [WX_MSP430_SP] = ~1u,
        [WX_MSP430_SR] = WX_SR_MASK,
        [WX_MSP430_CG] = 0,
    };
    value = wrapped(sim, number <= WX_MSP430_CG ? value & masks[number] : value);
    sim->identity.registers[number] = value;
    if (number == WX_MSP430_SR)
        sim->identity.asleep = value & WX_SR_CPUOFF;
}

/* The bus moves a word at a time, but to a watchpoint an address word or a run of registers is one
 * access. `first` is where the hits of that access start. */
static void join_hits(wx_debug_unit *debug, uint32_t first) {
    if (debug->hit_count < first + 2)
        return;
    wx_access *last = &debug->hits[debug->hit_count - 1], *before = last - 1;
    bool is_below = last->address + last->size == before->address;
    if (last->kind != before->kind ||
        (!is_below && before->address + before->size != last->address))
        return;
    before->address = is_below ? last->address : before->address;
    before->size += last->size;
    debug->hit_count--;
}

WX_FOLDED uint32_t load_memory(wx_sim *sim, uint32_t address, uint32_t width) {
    if (width != WX_MSP430_ADDRESS)
        return wx_bus_load(sim, address, width);
    uint32_t first = sim->debug.hit_count, low = wx_bus_load(sim, address, 2);
    uint32_t high = wx_bus_load(sim, wrapped(sim, address + 2), 2);
    join_hits(&sim->debug, first);
    return wrapped(sim, high << 16 | low);
}

WX_FOLDED void store_memory(wx_sim *sim, uint32_t address, uint32_t width, uint32_t value) {
    value &= wx_msp430_mask(width);
    if (width != WX_MSP430_ADDRESS) {
        wx_bus_store(sim, address, width, value);
        return;
    }
    uint32_t first = sim->debug.hit_count;
    wx_bus_store(sim, address, 2, value & WX_MSP430_WORD_MASK);
    wx_bus_store(sim, wrapped(sim, address + 2), 2, value >> 16);
    join_hits(&sim->debug, first);
}

static void push(wx_sim *sim, uint32_t width, uint32_t value) {
    uint32_t *sp = &sim->identity.registers[WX_MSP430_SP];
    *sp = wrapped(sim, *sp - wx_msp430_stack_size(width));
    store_memory(sim, *sp, width, value);
}

static uint32_t pop(wx_sim *sim, uint32_t width) {
    uint32_t *sp = &sim->identity.registers[WX_MSP430_SP], address = *sp;
    *sp = wrapped(sim, address + width);
    return load_memory(sim, address, width);
}

WX_FOLDED uint32_t load(wx_sim *sim, const wx_msp430_operand *operand, uint32_t address,
                        uint32_t width) {
    if (operand->mode >= WX_MSP430_INDIRECT)
        return load_memory(sim, address, width);
    return operand->mode == WX_MSP430_REGISTER
               ? sim->identity.registers[operand->reg] + operand->value
               : operand->value;
}

static void store_register(wx_sim *sim, uint32_t number, uint32_t value) {
    /* The instruction after one that sets GIE always runs (SLAU445I 1.3.4.1). */
    if (number == WX_MSP430_SR && value & ~sim->identity.registers[WX_MSP430_SR] & WX_SR_GIE)
        sim->identity.interrupts_delayed = !(value & WX_SR_CPUOFF);
    wx_msp430_set_register(sim, number, value);
}

WX_FOLDED void store(wx_sim *sim, const wx_msp430_operand *operand, uint32_t address,
                     uint32_t width, uint32_t value) {
    if (operand->mode >= WX_MSP430_INDIRECT)
        store_memory(sim, address, width, value);
    else
        store_register(sim, operand->reg, value);
}

static void return_from_interrupt(wx_sim *sim) {
    uint32_t saved = pop(sim, WX_MSP430_WORD);
    wx_msp430_set_register(sim, WX_MSP430_SR, saved);
    wx_msp430_set_register(sim, WX_MSP430_PC,
                           (saved & SAVED_PAGE_MASK) << SAVED_PAGE_SHIFT |
                               pop(sim, WX_MSP430_WORD));
}

/* `turn` counts the repetitions that are done. */
WX_FOLDED void run_once(wx_sim *sim, const wx_msp430_instruction *instruction, uint32_t width,
                        uint32_t turn) {
    uint32_t *registers = sim->identity.registers;
    const wx_msp430_operation operation = instruction->operation;
    const wx_msp430_operand *source = &instruction->source, *result = &instruction->destination;

    uint32_t address = wx_msp430_address(registers, source, width);
    uint32_t value = load(sim, source, address, width) & wx_msp430_mask(width);
    if (source->mode == WX_MSP430_INCREMENT) {
        uint32_t step = source->reg == WX_MSP430_SP ? wx_msp430_stack_size(width) : width;
        registers[source->reg] = wrapped(sim, registers[source->reg] + step);
    }

    if (operation == WX_MSP430_MOV) {
        store(sim, result, wx_msp430_address(registers, result, width), width, value);
    } else if (operation < WX_MSP430_PUSH) {
        uint32_t other = 0;
        if (operation < WX_MSP430_RRC) {
            address = wx_msp430_address(registers, result, width);
            other = load(sim, result, address, width);
        } else {
            result = source;
        }
        wx_flags flags = wx_flags_from(registers[WX_MSP430_SR]);
        bool carry = wx_flag_c(flags) && !instruction->zero_carry;
        value = wx_msp430_alu(operation, width, value, other, carry, &flags);
        registers[WX_MSP430_SR] = wx_flags_into(registers[WX_MSP430_SR], flags);
        if (wx_msp430_stores(operation))
            store(sim, result, address, width, value);
    } else if (operation == WX_MSP430_PUSH) {
        push(sim, width, value);
    } else if (operation == WX_MSP430_CALL) {
        push(sim, width, registers[WX_MSP430_PC]);
        wx_msp430_set_register(sim, WX_MSP430_PC, value);
    } else if (operation == WX_MSP430_RETI) {
        return_from_interrupt(sim);
    } else if (operation == WX_MSP430_PUSHM) {
        push(sim, width, registers[source->reg - turn]);
    } else if (operation == WX_MSP430_POPM) {
        value = pop(sim, width);
        if (source->reg + turn != WX_MSP430_SP) /* the chip drops what was saved of SP */
            store_register(sim, source->reg + turn, value);
    } else if (wx_msp430_jumps(operation, wx_flags_from(registers[WX_MSP430_SR]))) {
        registers[WX_MSP430_PC] = source->value;
    }
}

WX_OUT_OF_LINE static void run_any(wx_sim *sim, const wx_msp430_instruction *instruction,
                                   uint32_t repeats) {
    const uint32_t first_hit = sim->debug.hit_count;
    sim->books.cycles += repeats * wx_msp430_cycles_of_repeat(instruction);
    for (uint32_t turn = 0; turn <= repeats; turn++) {
        run_once(sim, instruction, instruction->width, turn);
        if (turn)
            join_hits(&sim->debug, first_hit);
    }
}

void wx_msp430_interpret(wx_sim *sim, wx_msp430_instruction instruction) {
    uint32_t *registers = sim->identity.registers;
    const uint32_t repeats = wx_msp430_repeats(registers, &instruction);
    const uint32_t from = registers[WX_MSP430_PC], next = wrapped(sim, from + instruction.size);

    sim->books.instructions++;
    sim->books.cycles += instruction.cycles;
    sim->books.last_pc = from;
    sim->identity.interrupts_delayed = false;
    registers[WX_MSP430_PC] = next;

    if (!repeats && instruction.width == WX_MSP430_WORD)
        run_once(sim, &instruction, WX_MSP430_WORD, 0);
    else
        run_any(sim, &instruction, repeats);
    wx_note_jump(sim, from, next, registers[WX_MSP430_PC]);
}

void wx_msp430_enter_interrupt(wx_sim *sim, uint32_t vector) {
    const uint32_t *registers = sim->identity.registers;
    uint32_t pc = registers[WX_MSP430_PC], sr = registers[WX_MSP430_SR];
    sim->books.cycles += WX_MSP430_INTERRUPT_CYCLES + wx_msp430_interrupt_waits(sim, vector);
    push(sim, WX_MSP430_WORD, pc);
    push(sim, WX_MSP430_WORD, (pc >> SAVED_PAGE_SHIFT & SAVED_PAGE_MASK) | sr);
    wx_msp430_set_register(sim, WX_MSP430_SR, sr & WX_SR_SCG0);
    wx_msp430_set_register(sim, WX_MSP430_PC, wx_bus_load(sim, vector, 2));
}
