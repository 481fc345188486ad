/* A handler does only what is plain. When it finds a mark on a byte that it would access, it
 * changes nothing and leaves the whole instruction to the interpreter. */
#include "wringerx/native/sim/avr/handlers.h"

#include "wringerx/native/sim/avr/alu.h"
#include "wringerx/native/sim/memory.h"

/* C does not promise tail calls, so a chain is kept short enough for the stack to hold it. */
enum { LONGEST_CHAIN = 1024, MOST_CYCLES = 0x4000, CYCLE_SHIFT = 16 };

#define FUEL_SPENT 0x80008000u
#define STATE sim, slot, previous, fuel, sreg, code
#define PARAMETERS                                                                                 \
    wx_sim *sim, const wx_avr_slot *slot, const wx_avr_slot *previous, uint32_t fuel,              \
        uint32_t sreg, const wx_avr_code *code

typedef const wx_avr_slot *outcome;

WX_FOLDED uint32_t address_of(const wx_avr_code *code, const wx_avr_slot *slot) {
    return (uint32_t)(slot - code->slots) * 2;
}

WX_FOLDED const wx_avr_slot *slot_of_word(const wx_avr_code *code, uint32_t word) {
    return &code->slots[word & code->pc_mask / 2];
}

WX_FOLDED void write_back(PARAMETERS) {
    uint32_t *registers = sim->identity.registers, spent = code->first_fuel - fuel;
    if (!previous)
        return;
    registers[WX_AVR_PC] = address_of(code, slot) & code->pc_mask;
    registers[WX_AVR_SREG] = sreg;
    for (uint32_t i = 0; i < 3; i++)
        registers[WX_AVR_X + i] = wx_avr_pair(sim, WX_AVR_XL + 2 * i);
    sim->books.last_pc = address_of(code, previous);
    sim->books.instructions += (uint16_t)spent;
    sim->books.cycles += spent >> CYCLE_SHIFT;
}

__attribute__((noinline)) WX_AVR_HANDLER(wx_avr_pause) {
    write_back(STATE);
    return NULL;
}

__attribute__((noinline)) static WX_AVR_HANDLER(interpret) {
    write_back(STATE);
    return slot;
}

WX_FOLDED uint32_t burn(uint32_t fuel, uint32_t cycles) {
    return fuel - (cycles << CYCLE_SHIFT | 1);
}

WX_FOLDED outcome go_on(const wx_avr_slot *next, uint32_t cycles, PARAMETERS) {
    (void)previous;
    fuel = burn(fuel, cycles);
    if (__builtin_expect(fuel & FUEL_SPENT, 0))
        return wx_avr_pause(sim, next, slot, fuel, sreg, code);
    return next->handler(sim, next, slot, fuel, sreg, code);
}

WX_FOLDED outcome go_to(const wx_avr_slot *next, uint32_t cycles, PARAMETERS) {
    uint32_t from = address_of(code, slot);
    wx_note_jump(sim, from, (from + slot->instruction.size) & code->pc_mask,
                 address_of(code, next) & code->pc_mask);
    return go_on(next, cycles, STATE);
}

/* Interrupts wait for the instruction after one that enables them. A handler need not note that if
 * none is pending, and the chain goes on. */
WX_FOLDED bool may_enable(const wx_sim *sim, const wx_avr_slot *next, uint32_t fuel_after) {
    return !(sim->identity.interrupts | sim->identity.raised) && !(fuel_after & FUEL_SPENT) &&
           next->handler != wx_avr_pause;
}

WX_FOLDED void set_pair(wx_sim *sim, uint64_t low, uint32_t value) {
    sim->identity.registers[low] = value & 0xff;
    sim->identity.registers[low + 1] = value >> 8 & 0xff;
}

WX_FOLDED uint32_t offset_of(const wx_avr_code *code, uint32_t address) {
    return code->data_offsets[address & WX_AVR_DATA_MASK];
}

WX_FOLDED bool marked(const wx_sim *sim, uint32_t offset, uint8_t marks) {
    return __builtin_expect(sim->memory.marks[offset] & marks, 0);
}

WX_FOLDED void put(uint32_t offset, uint32_t value, uint32_t cycles, PARAMETERS) {
    (void)previous, (void)sreg;
    cycles += (code->first_fuel - fuel) >> CYCLE_SHIFT;
    if (sim->memory.stores)
        sim->memory.stores[offset] =
            (wx_store_record){sim->books.cycles + cycles, address_of(code, slot),
                              wx_store_stamp(sim->books.boots, false)};
    sim->memory.bytes[offset] = (uint8_t)value;
    sim->memory.written[offset] = 1;
    sim->memory.dirty_lines[offset / WX_LINE] = WX_DIRTY;
}

/* The shapes of handlers. Their first argument is a constant. */

WX_FOLDED outcome compute(wx_avr_operation operation, PARAMETERS) {
    const wx_avr_instruction *instruction = &slot->instruction;
    uint32_t *registers = sim->identity.registers, *d = &registers[instruction->d];
    uint32_t b = operation >= WX_AVR_BLD    ? instruction->r
                 : operation >= WX_AVR_SUBI ? instruction->k
                                            : registers[instruction->r];
    uint32_t result = wx_avr_alu(code, operation, *d, b, &sreg);
    if (operation != WX_AVR_CP && operation != WX_AVR_CPC && operation != WX_AVR_CPI)
        *d = result;
    return go_on(slot + 1, 1, STATE);
}

WX_FOLDED outcome compute_pair(wx_avr_operation operation, PARAMETERS) {
    uint32_t *registers = sim->identity.registers;
    uint64_t d = slot->instruction.d, r = slot->instruction.r;
    if (operation == WX_AVR_MOVW) {
        registers[d] = registers[r];
        registers[d + 1] = registers[r + 1];
    } else if (operation >= WX_AVR_ADIW) {
        set_pair(sim, d,
                 wx_avr_word_sum(operation == WX_AVR_ADIW, wx_avr_pair(sim, (uint32_t)d),
                                 slot->instruction.k, &sreg));
    } else {
        set_pair(sim, 0, wx_avr_product(operation, registers[d], registers[r], &sreg));
    }
    return go_on(slot + 1, wx_avr_cycles(operation), STATE);
}

WX_FOLDED outcome change_flag(wx_avr_operation operation, PARAMETERS) {
    uint32_t flag = 1u << slot->instruction.r;
    if (operation == WX_AVR_BSET && flag == WX_SREG_I && !may_enable(sim, slot + 1, burn(fuel, 1)))
        return interpret(STATE);
    sreg = operation == WX_AVR_BSET ? sreg | flag : sreg & ~flag;
    return go_on(slot + 1, 1, STATE);
}

WX_FOLDED const wx_avr_slot *target_of(wx_avr_operation operation, const wx_sim *sim,
                                       const wx_avr_slot *slot, const wx_avr_code *code) {
    if (operation == WX_AVR_IJMP || operation == WX_AVR_ICALL)
        return slot_of_word(code, wx_avr_pair(sim, WX_AVR_ZL));
    return &code->slots[slot->instruction.k / 2];
}

WX_FOLDED outcome jump(wx_avr_operation operation, PARAMETERS) {
    bool is_branch = operation <= WX_AVR_BRBC;
    if (is_branch && (sreg >> slot->instruction.r & 1) != (operation == WX_AVR_BRBS))
        return go_on(slot + 1, 1, STATE);
    return go_to(target_of(operation, sim, slot, code), wx_avr_cycles(operation) + is_branch,
                 STATE);
}

WX_FOLDED outcome call(wx_avr_operation operation, PARAMETERS) {
    uint32_t *sp = &sim->identity.registers[WX_AVR_SP], cycles = wx_avr_cycles(operation);
    uint32_t low = offset_of(code, *sp), high = offset_of(code, *sp - 1);
    if (marked(sim, low, WX_SLOW_STORE) || marked(sim, high, WX_SLOW_STORE))
        return interpret(STATE);
    uint32_t word = (address_of(code, slot + 1 + (operation == WX_AVR_CALL)) & code->pc_mask) / 2;
    *sp = (*sp - 2) & WX_AVR_DATA_MASK;
    put(low, word, cycles, STATE);
    put(high, word >> 8, cycles, STATE);
    return go_to(target_of(operation, sim, slot, code), cycles, STATE);
}

WX_FOLDED outcome go_back(wx_avr_operation operation, PARAMETERS) {
    uint32_t *sp = &sim->identity.registers[WX_AVR_SP], cycles = wx_avr_cycles(operation);
    uint32_t high = offset_of(code, *sp + 1), low = offset_of(code, *sp + 2);
    const wx_avr_slot *next =
        slot_of_word(code, (uint32_t)sim->memory.bytes[high] << 8 | sim->memory.bytes[low]);
    if (marked(sim, low, WX_SLOW_LOAD) || marked(sim, high, WX_SLOW_LOAD) ||
        (operation == WX_AVR_RETI && !may_enable(sim, next, burn(fuel, cycles))))
        return interpret(STATE);
    *sp = (*sp + 2) & WX_AVR_DATA_MASK;
    sreg |= operation == WX_AVR_RETI ? WX_SREG_I : 0;
    return go_to(next, cycles, STATE);
}

WX_FOLDED outcome skip(wx_avr_operation operation, PARAMETERS) {
    const wx_avr_instruction *instruction = &slot->instruction;
    uint32_t value = sim->identity.registers[instruction->d];
    if (operation == WX_AVR_CPSE ? value != sim->identity.registers[instruction->r]
                                 : (value >> instruction->r & 1) != (operation == WX_AVR_SBRS))
        return go_on(slot + 1, 1, STATE);
    return instruction->skipped == 2 ? go_to(slot + 2, 2, STATE) : go_to(slot + 3, 3, STATE);
}

WX_FOLDED outcome load(wx_avr_operation operation, PARAMETERS) {
    wx_avr_instruction instruction = slot->instruction;
    uint32_t address = wx_avr_data_address(sim, operation, &slot->instruction);
    uint32_t offset = offset_of(code, address);
    if (marked(sim, offset, WX_SLOW_LOAD))
        return interpret(STATE);
    if (operation == WX_AVR_POP)
        sim->identity.registers[WX_AVR_SP] = address;
    else if (wx_avr_moves_pair(operation))
        set_pair(sim, instruction.r, address + (operation == WX_AVR_LD_INCREMENT));
    sim->identity.registers[instruction.d] = sim->memory.bytes[offset];
    return go_on(slot + 1 + (operation == WX_AVR_LDS), 2, STATE);
}

WX_FOLDED outcome store(wx_avr_operation operation, PARAMETERS) {
    uint32_t address = wx_avr_data_address(sim, operation, &slot->instruction);
    uint32_t offset = offset_of(code, address),
             value = sim->identity.registers[slot->instruction.d];
    if (marked(sim, offset, WX_SLOW_STORE))
        return interpret(STATE);
    if (operation == WX_AVR_PUSH)
        sim->identity.registers[WX_AVR_SP] = (address - 1) & WX_AVR_DATA_MASK;
    else if (wx_avr_moves_pair(operation))
        set_pair(sim, slot->instruction.r, address + (operation == WX_AVR_ST_INCREMENT));
    put(offset, value, 2, STATE);
    return go_on(slot + 1 + (operation == WX_AVR_STS), 2, STATE);
}

WX_FOLDED outcome load_flash(wx_avr_operation operation, PARAMETERS) {
    uint32_t z = wx_avr_pair(sim, WX_AVR_ZL), address = z & code->pc_mask;
    if (address >= sim->memory.flat_size || marked(sim, address, WX_SLOW_LOAD))
        return interpret(STATE);
    set_pair(sim, WX_AVR_ZL, z + (operation == WX_AVR_LPM_INCREMENT));
    sim->identity.registers[slot->instruction.d] = sim->memory.bytes[address];
    return go_on(slot + 1, 3, STATE);
}

/* IN and OUT with SP or SREG, which every prologue and every critical section has. */
WX_FOLDED outcome move_own(wx_avr_operation operation, PARAMETERS) {
    uint32_t address = slot->instruction.k, shift = address == WX_AVR_AT_SPH ? 8 : 0;
    uint32_t *d = &sim->identity.registers[slot->instruction.d],
             *sp = &sim->identity.registers[WX_AVR_SP];
    if (address < WX_AVR_AT_SPL ||
        marked(sim, offset_of(code, address), WX_MARK_WATCH_READ | WX_MARK_WATCH_WRITE))
        return interpret(STATE);
    if (operation == WX_AVR_IN)
        *d = address == WX_AVR_AT_SREG ? sreg : *sp >> shift & 0xff;
    else if (address != WX_AVR_AT_SREG)
        *sp = (*sp & ~(0xffu << shift)) | *d << shift;
    else if (*d & ~sreg & WX_SREG_I && !may_enable(sim, slot + 1, burn(fuel, 1)))
        return interpret(STATE);
    else
        sreg = *d;
    return go_on(slot + 1, 1, STATE);
}

WX_FOLDED outcome pass_by(wx_avr_operation operation, PARAMETERS) {
    return go_on(slot + 1, wx_avr_cycles(operation), STATE);
}

#define HANDLER(shape, operation)                                                                  \
    static WX_AVR_HANDLER(run_##operation) {                                                       \
        return shape(WX_AVR_##operation, STATE);                                                   \
    }
#include "wringerx/native/sim/avr/handlers.def"
#undef HANDLER

wx_avr_handler wx_avr_handler_for(const wx_avr_instruction *instruction) {
    static const wx_avr_handler handlers[WX_AVR_ILLEGAL + 1] = {
#define HANDLER(shape, operation) [WX_AVR_##operation] = run_##operation,
#include "wringerx/native/sim/avr/handlers.def"
#undef HANDLER
    };
    return handlers[instruction->operation] ? handlers[instruction->operation] : interpret;
}

const wx_avr_slot *wx_avr_run_handlers(wx_sim *sim, const wx_avr_slot *slot, uint64_t instructions,
                                       uint64_t cycles) {
    /* Each half starts one short, and so turns negative just as its allowance is spent. */
    uint32_t fuel = (uint32_t)((cycles < MOST_CYCLES ? cycles : MOST_CYCLES) - 1) << CYCLE_SHIFT |
                    (uint32_t)((instructions < LONGEST_CHAIN ? instructions : LONGEST_CHAIN) - 1);
    wx_avr_code *code = sim->code_cache;
    code->first_fuel = fuel;
    return wx_avr_handler_for(&slot->instruction)(sim, slot, NULL, fuel,
                                                  sim->identity.registers[WX_AVR_SREG], code);
}
