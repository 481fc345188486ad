/* A handler does only what is plain. When it finds a mark on a byte that it would access, it
 * changes nothing and leaves the whole instruction to the interpreter, but for a plain store that
 * hits a watchpoint. */
#include "wringerx/native/sim/msp430/handlers.h"

#include <string.h>

#include "wringerx/native/sim/debug_unit.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/meter.h"
#include "wringerx/native/sim/msp430/alu.h"
#include "wringerx/native/sim/msp430/cycles.h"
#include "wringerx/native/sim/msp430/wait_states.h"

/* C does not promise tail calls, so a chain is kept short enough for the stack to hold it. */
enum { LONGEST_CHAIN = 1024, MOST_CYCLES = 0x4000, CYCLE_SHIFT = 16 };

#define CYCLES_SPENT 0x80000000u
#define FUEL_SPENT (CYCLES_SPENT | 0x8000u)
/* With wait states, these bits are added to the fuel. The upper makes it look spent after every
 * instruction, and the lower is borrowed when the instructions really are. */
#define WAITING 0xc000u
#define STATE sim, slot, previous, fuel, result, carries
#define PARAMETERS                                                                                 \
    wx_sim *sim, const wx_msp430_slot *slot, const wx_msp430_slot *previous, uint32_t fuel,        \
        uint32_t result, uint32_t carries

typedef const wx_msp430_slot *outcome;

/* An operand's width, and X if the instruction has an extension word. */
typedef enum { B, W, A, XB, XW, XA, VARIANTS } variant;

WX_FOLDED uint32_t width_of(variant kind) {
    return 1u << kind % XB;
}

WX_FOLDED const wx_msp430_slot *slot_at(const wx_sim *sim, uint32_t address) {
    return &wx_msp430_code_of(sim)->slots[address / 2];
}

WX_FOLDED void write_back(PARAMETERS) {
    uint32_t *registers = sim->identity.registers,
             spent = wx_msp430_code_of(sim)->first_fuel - fuel;
    sim->books.cycles += spent >> CYCLE_SHIFT;
    if (!previous)
        return;
    registers[WX_MSP430_PC] = slot->address;
    registers[WX_MSP430_SR] = wx_flags_into(registers[WX_MSP430_SR], (wx_flags){result, carries});
    sim->books.last_pc = previous->address;
    sim->books.instructions += (uint16_t)spent;
}

WX_OUT_OF_LINE WX_MSP430_HANDLER(wx_msp430_pause) {
    write_back(STATE);
    return NULL;
}

WX_OUT_OF_LINE static WX_MSP430_HANDLER(interpret) {
    write_back(STATE);
    return slot;
}

WX_OUT_OF_LINE static WX_MSP430_HANDLER(wait_or_pause) {
    if (!wx_msp430_wait_states(sim) || (fuel & (CYCLES_SPENT | WAITING)) != WAITING ||
        slot->handler == wx_msp430_pause)
        return wx_msp430_pause(STATE);
    fuel -= wx_msp430_waits(sim, slot) << CYCLE_SHIFT;
    return slot->handler(STATE);
}

WX_FOLDED outcome go_on(wx_sim *sim, const wx_msp430_slot *slot, const wx_msp430_slot *next,
                        uint32_t fuel, wx_flags flags) {
    fuel -= slot->fuel;
    if (WX_RARELY(fuel & FUEL_SPENT))
        return wait_or_pause(sim, next, slot, fuel, flags.result, flags.carries);
    return next->handler(sim, next, slot, fuel, flags.result, flags.carries);
}

WX_FOLDED bool marked(const wx_sim *sim, uint32_t address, uint32_t width, uint8_t marks) {
    uint16_t pair;
    uint32_t four;
    if (width == WX_MSP430_BYTE)
        return sim->memory.marks[address] & marks;
    if (width == WX_MSP430_WORD) {
        memcpy(&pair, sim->memory.marks + address, sizeof pair);
        return pair & marks * 0x0101;
    }
    memcpy(&four, sim->memory.marks + address, sizeof four);
    return four & marks * 0x01010101u;
}

/* False if the operand is past flat memory, or has one of `marks`. */
WX_FOLDED bool locate(const wx_sim *sim, const wx_msp430_operand *operand, wx_msp430_mode mode,
                      uint32_t width, uint8_t marks, uint32_t *address) {
    uint32_t base = sim->identity.registers[operand->reg];
    uint32_t offset = mode == WX_MSP430_INDEXED ? operand->value : 0;
    *address = wx_msp430_aligned(base + offset, width);
    /* A sum below 64 KiB is the same by either rule. */
    if (WX_RARELY(*address > WX_MSP430_WORD_MASK)) {
        *address = wx_msp430_aligned(wx_msp430_sum(base, offset, operand->wraps), width);
        if (*address + width > sim->memory.flat_size)
            return false;
    }
    return !marked(sim, *address, width, marks);
}

WX_FOLDED uint32_t load(const wx_sim *sim, uint32_t address, uint32_t width) {
    const uint8_t *bytes = sim->memory.bytes + address;
    if (width == WX_MSP430_BYTE)
        return bytes[0];
    uint32_t low = bytes[0] | (uint32_t)bytes[1] << 8;
    return width == WX_MSP430_WORD ? low : low | (bytes[2] & 15u) << 16;
}

WX_FOLDED void note_store(wx_sim *sim, const wx_msp430_slot *slot, uint32_t fuel, uint32_t address,
                          uint32_t width) {
    uint32_t cycles = (wx_msp430_code_of(sim)->first_fuel - fuel + slot->fuel) >> CYCLE_SHIFT;
    wx_store_record record = {sim->books.cycles + cycles, slot->address,
                              wx_store_stamp(sim->books.boots, false)};
    wx_store_record *records = sim->memory.stores + address;
    records[0] = record;
    if (width >= WX_MSP430_WORD)
        records[1] = record;
    if (width == WX_MSP430_ADDRESS)
        records[2] = records[3] = record;
}

WX_FOLDED void store(wx_sim *sim, const wx_msp430_slot *slot, uint32_t fuel, uint32_t address,
                     uint32_t width, uint32_t value) {
    uint8_t bytes[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16), 0};
    memcpy(sim->memory.bytes + address, bytes, width);
    memset(sim->memory.written + address, 1, width);
    sim->memory.dirty_lines[address / WX_LINE] = WX_DIRTY;
    if (width == WX_MSP430_ADDRESS)
        sim->memory.dirty_lines[(address + 2) / WX_LINE] = WX_DIRTY;
    if (sim->memory.stores)
        note_store(sim, slot, fuel, address, width);
}

WX_FOLDED uint32_t words_of(wx_msp430_mode mode) {
    return mode == WX_MSP430_IMMEDIATE || mode >= WX_MSP430_INDEXED;
}

/* The slot after the opcode and the words of the source. */
WX_FOLDED const wx_msp430_slot *after(const wx_msp430_slot *slot, variant kind,
                                      wx_msp430_mode mode) {
    return slot + 1 + (kind >= XB) + words_of(mode);
}

/* False if the operand is in marked memory. */
WX_FOLDED bool fetch(const wx_sim *sim, const wx_msp430_operand *operand, wx_msp430_mode mode,
                     uint32_t width, uint32_t *value) {
    uint32_t address;
    if (mode == WX_MSP430_CONSTANT || mode == WX_MSP430_IMMEDIATE)
        *value = operand->value;
    else if (mode == WX_MSP430_REGISTER)
        *value = sim->identity.registers[operand->reg] & wx_msp430_mask(width);
    else if (locate(sim, operand, mode, width, WX_SLOW_LOAD, &address))
        *value = load(sim, address, width);
    else
        return false;
    return true;
}

WX_FOLDED void increment(wx_sim *sim, const wx_msp430_operand *operand, wx_msp430_mode mode,
                         uint32_t width) {
    uint32_t *reg = &sim->identity.registers[operand->reg];
    if (mode == WX_MSP430_INCREMENT)
        *reg = (*reg + width) & wx_msp430_code_of(sim)->register_mask;
}

/* Whether the `size` bytes from `address` are in flat memory, where SP does not wrap. */
WX_FOLDED bool holds_stack(const wx_sim *sim, uint32_t address, uint32_t size) {
    return (uint64_t)address + size < wx_msp430_code_of(sim)->end;
}

WX_FOLDED bool has_slot(const wx_sim *sim, uint32_t width, uint32_t address) {
    return width != WX_MSP430_ADDRESS || address < wx_msp430_code_of(sim)->end;
}

/* The meter must see a call or a branch into or out of RAM. A jump does not reach that far. */
WX_FOLDED bool can_go_to(const wx_sim *sim, uint32_t width, uint32_t address) {
    return has_slot(sim, width, address) && wx_meter_keeps_code(sim, address);
}

/* The shapes of handlers. Their first three arguments are constants. */

WX_FOLDED outcome to_register(wx_msp430_operation operation, variant kind, wx_msp430_mode mode,
                              PARAMETERS) {
    const wx_msp430_instruction *instruction = &slot->instruction;
    uint32_t width = width_of(kind), value;
    if (WX_RARELY(!fetch(sim, &instruction->source, mode, width, &value)))
        return interpret(STATE);
    increment(sim, &instruction->source, mode, width);
    uint32_t *reg = &sim->identity.registers[instruction->destination.reg];
    wx_flags flags = {result, carries};
    value = wx_msp430_alu(operation, width, value, *reg, wx_flag_c(flags), &flags);
    if (wx_msp430_stores(operation))
        *reg = value;
    return go_on(sim, slot, after(slot, kind, mode), fuel, flags);
}

/* The store that `previous` has made ends the chain. */
WX_OUT_OF_LINE static outcome hit_watch(PARAMETERS) {
    const wx_msp430_instruction *instruction = &previous->instruction;
    write_back(STATE);
    wx_debug_note_hit(
        sim,
        wx_msp430_address(sim->identity.registers, &instruction->destination, instruction->width),
        instruction->width, WX_ACCESS_WRITE);
    return NULL;
}

/* Whether all that marks a store is a watchpoint. Others put its mark on memory too. */
WX_FOLDED bool is_only_watched(const wx_sim *sim, uint32_t address, uint32_t width, uint8_t slow) {
    return width != WX_MSP430_ADDRESS && address + width <= sim->memory.flat_size && !sim->tap &&
           !sim->lasting && !marked(sim, address, width, slow & ~WX_MARK_WATCH_WRITE);
}

WX_FOLDED outcome to_memory(wx_msp430_operation operation, variant kind, wx_msp430_mode mode,
                            PARAMETERS) {
    const wx_msp430_instruction *instruction = &slot->instruction;
    uint8_t slow = (operation == WX_MSP430_MOV ? 0 : WX_SLOW_LOAD) |
                   (wx_msp430_stores(operation) ? WX_SLOW_STORE : 0);
    uint32_t width = width_of(kind), value, address;
    if (WX_RARELY(!fetch(sim, &instruction->source, mode, width, &value)))
        return interpret(STATE);
    bool is_marked =
        !locate(sim, &instruction->destination, WX_MSP430_INDEXED, width, slow, &address);
    if (WX_RARELY(is_marked) &&
        !(wx_msp430_stores(operation) && is_only_watched(sim, address, width, slow)))
        return interpret(STATE);
    increment(sim, &instruction->source, mode, width);
    wx_flags flags = {result, carries};
    value =
        wx_msp430_alu(operation, width, value, load(sim, address, width), wx_flag_c(flags), &flags);
    if (wx_msp430_stores(operation))
        store(sim, slot, fuel, address, width, value);
    const wx_msp430_slot *next = after(slot, kind, mode) + 1;
    if (WX_RARELY(is_marked))
        return hit_watch(sim, next, slot, fuel - slot->fuel, flags.result, flags.carries);
    return go_on(sim, slot, next, fuel, flags);
}

WX_FOLDED outcome in_place(wx_msp430_operation operation, variant kind, wx_msp430_mode mode,
                           PARAMETERS) {
    const wx_msp430_operand *operand = &slot->instruction.source;
    uint32_t width = width_of(kind), address;
    wx_flags flags = {result, carries};
    if (mode == WX_MSP430_REGISTER) {
        uint32_t *reg = &sim->identity.registers[operand->reg];
        uint32_t value = wx_msp430_alu(operation, width, *reg, 0, wx_flag_c(flags), &flags);
        *reg = operation == WX_MSP430_SXT ? value & wx_msp430_code_of(sim)->register_mask : value;
    } else if (locate(sim, operand, mode, width, WX_SLOW_LOAD | WX_SLOW_STORE, &address)) {
        uint32_t value = load(sim, address, width);
        value = wx_msp430_alu(operation, width, value, 0, wx_flag_c(flags), &flags);
        store(sim, slot, fuel, address, width, value);
    } else {
        return interpret(STATE);
    }
    return go_on(sim, slot, after(slot, kind, mode), fuel, flags);
}

/* A shift of a register by several places. Only the last of them has to set the flags. */
WX_FOLDED outcome repeated(wx_msp430_operation operation, variant kind, wx_msp430_mode mode,
                           PARAMETERS) {
    (void)previous;
    const wx_msp430_instruction *instruction = &slot->instruction;
    const uint32_t width = width_of(kind), mask = wx_msp430_mask(width), sign = mask / 2 + 1;
    uint32_t repeats = wx_msp430_repeats(sim->identity.registers, instruction);
    uint32_t *reg = &sim->identity.registers[instruction->source.reg], value = *reg & mask;
    wx_flags flags = {result, carries};
    if (instruction->repeats_by_register)
        fuel -= repeats << CYCLE_SHIFT;
    if (operation == WX_MSP430_ADD)
        value <<= repeats;
    else if (operation == WX_MSP430_RRA)
        value = value & sign ? ~((value ^ mask) >> repeats) : value >> repeats;
    else if (instruction->zero_carry)
        value >>= repeats;
    else
        while (repeats--)
            value = wx_msp430_alu(operation, width, value, 0, wx_flag_c(flags), &flags);
    bool carry = wx_flag_c(flags) && !instruction->zero_carry;
    *reg = wx_msp430_alu(operation, width, value, value, carry, &flags);
    return go_on(sim, slot, after(slot, kind, mode), fuel, flags);
}

WX_FOLDED outcome to_stack(wx_msp430_operation operation, variant kind, wx_msp430_mode mode,
                           PARAMETERS) {
    const bool call = operation == WX_MSP430_CALL;
    uint32_t width = width_of(kind), *sp = &sim->identity.registers[WX_MSP430_SP];
    uint32_t address = *sp - width, value;
    if (WX_RARELY(!fetch(sim, &slot->instruction.source, mode, width, &value) ||
                  !holds_stack(sim, address, width) || marked(sim, address, width, WX_SLOW_STORE) ||
                  (call && !can_go_to(sim, width, value))))
        return interpret(STATE);
    increment(sim, &slot->instruction.source, mode, width);
    *sp = address;
    const wx_msp430_slot *next = after(slot, kind, mode);
    store(sim, slot, fuel, address, width, call ? next->address : value);
    if (call)
        wx_note_jump(sim, slot->address, next->address, value & ~1u);
    return go_on(sim, slot, call ? slot_at(sim, value) : next, fuel, (wx_flags){result, carries});
}

/* PUSHM and POPM. The lowest register is at the lowest address. */
WX_FOLDED outcome several(wx_msp430_operation operation, variant kind, wx_msp430_mode mode,
                          PARAMETERS) {
    const bool pushes = operation == WX_MSP430_PUSHM;
    uint32_t *registers = sim->identity.registers, repeats = slot->instruction.repeats;
    uint32_t *reg = &registers[slot->instruction.source.reg - (pushes ? repeats : 0)];
    uint32_t width = width_of(kind), size = (repeats + 1) * width;
    uint32_t start = registers[WX_MSP430_SP] - (pushes ? size : 0), end = start + size;
    if (WX_RARELY(!holds_stack(sim, start, size)))
        return interpret(STATE);
    for (uint32_t address = start; address < end; address += width)
        if (WX_RARELY(marked(sim, address, width, pushes ? WX_SLOW_STORE : WX_SLOW_LOAD)))
            return interpret(STATE);
    for (uint32_t address = start; address < end; address += width, reg++) {
        if (pushes)
            store(sim, slot, fuel, address, width, *reg);
        else
            *reg = load(sim, address, width);
    }
    registers[WX_MSP430_SP] = pushes ? start : end;
    return go_on(sim, slot, after(slot, kind, mode), fuel, (wx_flags){result, carries});
}

WX_FOLDED outcome to_pc(wx_msp430_operation operation, variant kind, wx_msp430_mode mode,
                        PARAMETERS) {
    uint32_t width = width_of(kind), value;
    if (WX_RARELY(!fetch(sim, &slot->instruction.source, mode, width, &value) ||
                  !(operation == WX_MSP430_MOV ? can_go_to : has_slot)(sim, width, value)))
        return interpret(STATE);
    increment(sim, &slot->instruction.source, mode, width);
    wx_flags flags = {result, carries};
    if (operation != WX_MSP430_MOV && !wx_msp430_jumps(operation, flags))
        return go_on(sim, slot, slot + 1, fuel, flags);
    wx_note_jump(sim, slot->address, slot->address + slot->instruction.size, value & ~1u);
    return go_on(sim, slot, slot_at(sim, value), fuel, flags);
}

/* Compilers clear or set the carry before a shift, and read SR to make a comparison's value. */
static WX_MSP430_HANDLER(change_carry) {
    (void)previous;
    bool carry = slot->instruction.operation == WX_MSP430_BIS;
    carries = wx_carries(carry, wx_flag_v((wx_flags){result, carries}));
    return go_on(sim, slot, slot + 1, fuel, (wx_flags){result, carries});
}

static WX_MSP430_HANDLER(read_sr) {
    (void)previous;
    uint32_t *registers = sim->identity.registers;
    wx_flags flags = {result, carries};
    registers[slot->instruction.destination.reg] = wx_flags_into(registers[WX_MSP430_SR], flags);
    return go_on(sim, slot, slot + 1, fuel, flags);
}

#define HANDLER(shape, operation, kind, mode)                                                      \
    static WX_MSP430_HANDLER(shape##_##operation##_##kind##_##mode) {                              \
        return shape(WX_MSP430_##operation, kind, WX_MSP430_##mode, STATE);                        \
    }
#include "wringerx/native/sim/msp430/handlers.def"
#undef HANDLER

enum {
    SHAPE_to_register,
    SHAPE_to_memory,
    SHAPE_in_place,
    SHAPE_repeated,
    SHAPE_to_stack,
    SHAPE_several,
    SHAPE_to_pc,
    SHAPES
};

static const wx_msp430_handler handlers[SHAPES][WX_MSP430_UNDEFINED][VARIANTS][WX_MSP430_ABSOLUTE] =
    {
#define HANDLER(shape, operation, kind, mode)                                                      \
    [SHAPE_##shape][WX_MSP430_##operation][kind][WX_MSP430_##mode] =                               \
        shape##_##operation##_##kind##_##mode,
#include "wringerx/native/sim/msp430/handlers.def"
#undef HANDLER
};

/* Whether a handler may put its result in the register as it is. */
static bool plain_result(const wx_msp430_instruction *instruction, uint8_t reg) {
    wx_msp430_operation operation = instruction->operation;
    wx_msp430_operand source = instruction->source;
    bool constant = source.mode == WX_MSP430_CONSTANT || source.mode == WX_MSP430_IMMEDIATE;
    switch (reg) {
    case WX_MSP430_PC:
    case WX_MSP430_SR:
        return false;
    case WX_MSP430_SP:
        return constant && source.value % 2 == 0 &&
               (operation == WX_MSP430_ADD || operation == WX_MSP430_SUB);
    case WX_MSP430_CG:
        return constant && source.value == 0 && operation == WX_MSP430_MOV; /* NOP */
    default:
        return true;
    }
}

/* For an instruction that is repeated, or ignores the carry. */
static int repeated_shape(const wx_msp430_instruction *instruction) {
    uint8_t reg = instruction->source.reg, repeats = instruction->repeats;
    if (instruction->repeats_by_register && repeats == WX_MSP430_SR)
        return SHAPES;
    if (instruction->operation == WX_MSP430_PUSHM)
        return reg - repeats > WX_MSP430_CG ? SHAPE_several : SHAPES;
    if (reg <= WX_MSP430_CG ||
        (instruction->operation < WX_MSP430_RRC && instruction->destination.reg != reg))
        return SHAPES;
    return instruction->operation == WX_MSP430_POPM ? SHAPE_several : SHAPE_repeated;
}

/* SHAPES if the instruction has none. */
static int shape_of(const wx_msp430_code *code, const wx_msp430_instruction *instruction) {
    wx_msp430_operation operation = instruction->operation;
    wx_msp430_operand source = instruction->source, destination = instruction->destination;
    bool increments = source.mode == WX_MSP430_INCREMENT;
    uint32_t words = 1 + (instruction->form == WX_MSP430_EXTENDED) + words_of(source.mode) +
                     words_of(destination.mode);
    if ((source.mode == WX_MSP430_REGISTER && (source.reg == WX_MSP430_SR || source.value)) ||
        (increments && source.reg == WX_MSP430_SP && instruction->width == WX_MSP430_BYTE) ||
        instruction->size != 2 * words)
        return SHAPES;
    if (operation >= WX_MSP430_JNE)
        return source.value < code->end ? SHAPE_to_pc : SHAPES;
    if (instruction->repeats || instruction->repeats_by_register || instruction->zero_carry ||
        operation >= WX_MSP430_PUSHM)
        return repeated_shape(instruction);
    if (operation >= WX_MSP430_PUSH)
        return increments && source.reg == WX_MSP430_SP ? SHAPES : SHAPE_to_stack;
    if (operation >= WX_MSP430_RRC) {
        if (source.mode != WX_MSP430_REGISTER)
            return SHAPE_in_place;
        return instruction->form != WX_MSP430_PLAIN ? repeated_shape(instruction)
               : source.reg > WX_MSP430_CG          ? SHAPE_in_place
                                                    : SHAPES;
    }
    if (destination.mode != WX_MSP430_REGISTER)
        return increments && source.reg == destination.reg ? SHAPES : SHAPE_to_memory;
    if (destination.reg == WX_MSP430_PC)
        return SHAPE_to_pc;
    return plain_result(instruction, destination.reg) ? SHAPE_to_register : SHAPES;
}

static wx_msp430_handler handler_for(const wx_msp430_code *code,
                                     const wx_msp430_instruction *instruction) {
    wx_msp430_operation operation = instruction->operation;
    wx_msp430_operand source = instruction->source, destination = instruction->destination;
    variant kind = (instruction->form == WX_MSP430_EXTENDED ? XB : B) + instruction->width / 2;
    if (destination.mode == WX_MSP430_REGISTER && kind == W) {
        if (destination.reg == WX_MSP430_SR && source.mode == WX_MSP430_CONSTANT &&
            source.value == WX_SR_C && (operation == WX_MSP430_BIC || operation == WX_MSP430_BIS))
            return change_carry;
        if (operation == WX_MSP430_MOV && source.mode == WX_MSP430_REGISTER &&
            source.reg == WX_MSP430_SR && destination.reg > WX_MSP430_CG)
            return read_sr;
    }
    int shape = shape_of(code, instruction);
    wx_msp430_mode mode = source.mode == WX_MSP430_ABSOLUTE ? WX_MSP430_INDEXED : source.mode;
    return shape == SHAPES ? NULL : handlers[shape][operation][kind][mode];
}

void wx_msp430_specialise(const wx_msp430_code *code, wx_msp430_slot *slot) {
    const wx_msp430_instruction *instruction = &slot->instruction;
    wx_msp430_handler handler = handler_for(code, instruction);
    uint32_t repeats = instruction->repeats_by_register ? 0 : instruction->repeats;
    uint32_t cycles = instruction->cycles + repeats * wx_msp430_cycles_of_repeat(instruction);
    slot->handler = handler ? handler : interpret;
    slot->fuel = cycles << CYCLE_SHIFT | 1;
}

const wx_msp430_slot *wx_msp430_run_handlers(wx_sim *sim, const wx_msp430_slot *slot,
                                             uint64_t instructions, uint64_t cycles) {
    /* Each half starts one short, and so turns negative just as its allowance is spent. */
    uint32_t fuel = (uint32_t)((cycles < MOST_CYCLES ? cycles : MOST_CYCLES) - 1) << CYCLE_SHIFT |
                    (uint32_t)((instructions < LONGEST_CHAIN ? instructions : LONGEST_CHAIN) - 1);
    uint32_t waited = 0;
    if (wx_msp430_wait_states(sim)) {
        fuel |= WAITING;
        waited = wx_msp430_waits(sim, slot);
    }
    wx_msp430_code_of(sim)->first_fuel = fuel;
    wx_flags flags = wx_flags_from(sim->identity.registers[WX_MSP430_SR]);
    fuel -= waited << CYCLE_SHIFT;
    return slot->handler(sim, slot, NULL, fuel, flags.result, flags.carries);
}
