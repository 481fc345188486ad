/* A handler does only what is plain. When it finds a mark on a byte that it would access, or
 * anything that could fault, it changes nothing and leaves the instruction to the interpreter. */
#include <string.h>

#include "wringerx/native/sim/arm/cpu.h"
#include "wringerx/native/sim/memory.h"

/* C does not promise tail calls, so a chain is kept short enough for the stack to hold it. */
enum { LONGEST_CHAIN = 1024, MOST_CYCLES = 0x4000, CYCLE_SHIFT = 16 };
enum { ONE_CYCLE = 1 << CYCLE_SHIFT | 1 };

#define FUEL_SPENT 0x80008000u
#define STATE sim, slot, previous, fuel, result, carries
#define FLAGS ((wx_arm_flags){result, carries})
#define REGISTERS (sim->identity.registers)
#define HANDLER(name) static outcome name(WX_ARM_PARAMETERS)

typedef const wx_arm_slot *outcome;

WX_ARM_FOLDED void write_back(WX_ARM_PARAMETERS) {
    uint32_t spent = wx_arm_code_of(sim)->first_fuel - fuel;
    if (!previous)
        return;
    REGISTERS[WX_ARM_PC] = slot->address;
    REGISTERS[WX_ARM_XPSR] =
        wx_arm_it_into(wx_arm_flags_into(REGISTERS[WX_ARM_XPSR], FLAGS), slot->it);
    wx_arm_bank_sp(REGISTERS);
    sim->books.last_pc = previous->address;
    sim->books.instructions += (uint16_t)spent;
    sim->books.cycles += spent >> CYCLE_SHIFT;
}

__attribute__((noinline)) outcome wx_arm_pause(WX_ARM_PARAMETERS) {
    write_back(STATE);
    return NULL;
}

__attribute__((noinline)) HANDLER(interpret) {
    write_back(STATE);
    return slot;
}

WX_ARM_FOLDED outcome go_to(wx_sim *sim, const wx_arm_slot *slot, const wx_arm_slot *next,
                            uint32_t fuel, wx_arm_flags flags) {
    if (__builtin_expect(fuel & FUEL_SPENT, 0))
        return wx_arm_pause(sim, next, slot, fuel, flags.result, flags.carries);
    return next->handler(sim, next, slot, fuel, flags.result, flags.carries);
}

WX_ARM_FOLDED outcome branch_to(wx_sim *sim, const wx_arm_slot *slot, const wx_arm_slot *next,
                                uint32_t fuel, wx_arm_flags flags) {
    wx_note_jump(sim, slot->address, slot->address + slot->instruction.size, next->address);
    return go_to(sim, slot, next, fuel - slot->branch_fuel, flags);
}

/* To a target that is known to be neither this instruction nor the next. */
WX_ARM_FOLDED outcome branch_away(wx_sim *sim, const wx_arm_slot *slot, uint32_t fuel,
                                  wx_arm_flags flags) {
    wx_note_leap(sim, slot->address, slot->instruction.value);
    return go_to(sim, slot, slot->target, fuel - slot->branch_fuel, flags);
}

#define GO_ON(flags) go_to(sim, slot, slot->next, fuel - slot->fuel, flags)
#define BRANCH(to) branch_to(sim, slot, to, fuel, FLAGS)

HANDLER(in_it_block) {
    if (slot->passes >> (wx_arm_flags_into(0, FLAGS) >> 28) & 1)
        return slot->body(STATE);
    return go_to(sim, slot, slot->next, fuel - ONE_CYCLE, FLAGS);
}

/* Data processing. */

WX_ARM_FOLDED outcome process(WX_ARM_PARAMETERS, wx_arm_operation operation, wx_arm_form form,
                              bool sets_flags) {
    const wx_arm_instruction *in = &slot->instruction;
    wx_arm_flags flags = FLAGS;
    bool carry = carries & WX_ARM_C;
    (void)previous;
    uint32_t operand = wx_arm_operand(in, form, REGISTERS[in->rm], REGISTERS, &carry);
    uint32_t value = wx_arm_alu(operation, REGISTERS[in->rn], operand, carry, &flags);
    if (operation < WX_ARM_TST)
        REGISTERS[in->rd] = value;
    return GO_ON(sets_flags ? flags : FLAGS);
}

/* clang-format off */
#define EACH_FORM(X, operation, flags)                                                             \
    X(operation, IMMEDIATE, flags) X(operation, ROTATED_IMMEDIATE, flags)                          \
    X(operation, REGISTER, flags) X(operation, LSL, flags) X(operation, LSR, flags)                \
    X(operation, ASR, flags) X(operation, ROR, flags)
#define EITHER_WAY(X, operation) EACH_FORM(X, operation, 0) EACH_FORM(X, operation, 1)
#define EACH_PROCESS(X)                                                                            \
    EITHER_WAY(X, AND) EITHER_WAY(X, BIC) EITHER_WAY(X, ORR) EITHER_WAY(X, ORN)                    \
    EITHER_WAY(X, EOR) EITHER_WAY(X, MOV) EITHER_WAY(X, ADD) EITHER_WAY(X, ADC)                    \
    EITHER_WAY(X, SBC) EITHER_WAY(X, SUB) EITHER_WAY(X, RSB)                                       \
    EACH_FORM(X, TST, 1) EACH_FORM(X, TEQ, 1) EACH_FORM(X, CMN, 1) EACH_FORM(X, CMP, 1)            \
    X(MUL, REGISTER, 0) X(MUL, REGISTER, 1) X(MOV, BY_REGISTER, 0) X(MOV, BY_REGISTER, 1)
/* clang-format on */

#define DEFINE_PROCESS(operation, form, flags)                                                     \
    HANDLER(operation##_##form##_##flags) {                                                        \
        return process(STATE, WX_ARM_##operation, WX_ARM_##form, flags);                           \
    }
#define LIST_PROCESS(operation, form, flags)                                                       \
    [WX_ARM_##operation][WX_ARM_##form][flags] = operation##_##form##_##flags,

EACH_PROCESS(DEFINE_PROCESS)

static const wx_arm_handler processes[WX_ARM_CMP + 1][WX_ARM_BY_REGISTER + 1][2] = {
    EACH_PROCESS(LIST_PROCESS)};

#define DEFINE_EXTEND(name, type)                                                                  \
    HANDLER(name) {                                                                                \
        (void)previous;                                                                            \
        REGISTERS[slot->instruction.rd] = (uint32_t)(type)REGISTERS[slot->instruction.rm];         \
        return GO_ON(FLAGS);                                                                       \
    }

DEFINE_EXTEND(uxtb, uint8_t)
DEFINE_EXTEND(uxth, uint16_t)
DEFINE_EXTEND(sxtb, int8_t)
DEFINE_EXTEND(sxth, int16_t)

HANDLER(compute) {
    (void)previous;
    wx_arm_compute(&slot->instruction, REGISTERS);
    return GO_ON(FLAGS);
}

HANDLER(divide) {
    return REGISTERS[slot->instruction.rm] ? compute(STATE) : interpret(STATE);
}

HANDLER(nothing) {
    (void)previous;
    return GO_ON(FLAGS);
}

/* Memory. The host is little-endian, as the guest is. */

WX_ARM_FOLDED uint32_t scalar_at(const uint8_t *bytes, uint32_t width) {
    uint16_t half;
    uint32_t word;
    if (width == sizeof half) {
        memcpy(&half, bytes, sizeof half);
        return half;
    }
    if (width < sizeof half)
        return *bytes;
    memcpy(&word, bytes, sizeof word);
    return word;
}

WX_ARM_FOLDED bool is_plain(const wx_sim *sim, uint32_t address, uint32_t width, uint8_t slow,
                            uint32_t *offset) {
    const wx_arm_window *window = &wx_arm_code_of(sim)->windows[address >> WX_ARM_WINDOW_SHIFT];
    uint32_t inside = address - window->start;
    if (__builtin_expect(inside >= window->size || address & (width - 1), 0))
        return false;
    *offset = window->offset + inside;
    return __builtin_expect(!(scalar_at(sim->memory.marks + *offset, width) & slow * 0x01010101u),
                            1);
}

WX_ARM_FOLDED bool are_plain(const wx_sim *sim, uint32_t address, uint32_t size, uint8_t slow,
                             uint32_t *offset) {
    const wx_arm_window *window = &wx_arm_code_of(sim)->windows[address >> WX_ARM_WINDOW_SHIFT];
    uint32_t inside = address - window->start, marks = 0;
    if ((uint64_t)inside + size - 4 >= window->size || address & 3)
        return false;
    *offset = window->offset + inside;
    for (uint32_t done = 0, word; done < size; done += 4) {
        memcpy(&word, sim->memory.marks + *offset + done, 4);
        marks |= word;
    }
    return !(marks & slow * 0x01010101u);
}

WX_ARM_FOLDED uint32_t get(const wx_sim *sim, uint32_t offset, uint32_t width) {
    return scalar_at(sim->memory.bytes + offset, width);
}

WX_ARM_FOLDED wx_store_record record_of(const wx_sim *sim, const wx_arm_slot *slot, uint32_t fuel) {
    uint32_t cycles = (wx_arm_code_of(sim)->first_fuel - fuel + slot->fuel) >> CYCLE_SHIFT;
    return (wx_store_record){sim->books.cycles + cycles, slot->address,
                             wx_store_stamp(sim->books.boots, false)};
}

WX_ARM_FOLDED void put(wx_sim *sim, uint32_t offset, uint32_t width, uint32_t value) {
    memcpy(sim->memory.bytes + offset, &value, width);
    memset(sim->memory.written + offset, 1, width);
    sim->memory.dirty_lines[offset / WX_LINE] = WX_DIRTY;
}

WX_ARM_FOLDED void note_store(wx_sim *sim, const wx_arm_slot *slot, uint32_t fuel, uint32_t offset,
                              uint32_t size) {
    if (!sim->memory.stores)
        return;
    wx_store_record record = record_of(sim, slot, fuel), *records = sim->memory.stores + offset;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < size; i++)
        records[i] = record;
}

typedef enum { OFFSET, INDEXED, BEFORE, AFTER, MODE_COUNT } mode;

WX_ARM_FOLDED outcome transfer(WX_ARM_PARAMETERS, bool loads, uint32_t width, bool is_signed,
                               mode mode) {
    const wx_arm_instruction *in = &slot->instruction;
    uint32_t base = REGISTERS[in->rn], offset, value;
    uint32_t moved = base + (mode == INDEXED ? REGISTERS[in->rm] << in->amount : in->value);
    if (!is_plain(sim, mode == AFTER ? base : moved, width, loads ? WX_SLOW_LOAD : WX_SLOW_STORE,
                  &offset))
        return interpret(STATE);
    if (loads)
        value = wx_arm_extended(get(sim, offset, width), 8 * width, is_signed);
    else
        put(sim, offset, width, REGISTERS[in->rd]);
    if (mode >= BEFORE)
        REGISTERS[in->rn] = moved;
    if (loads)
        REGISTERS[in->rd] = value;
    else
        note_store(sim, slot, fuel, offset, width);
    return GO_ON(FLAGS);
}

/* clang-format off */
#define EACH_MODE(X, ...)                                                                          \
    X(__VA_ARGS__, OFFSET) X(__VA_ARGS__, INDEXED) X(__VA_ARGS__, BEFORE) X(__VA_ARGS__, AFTER)
#define EACH_TRANSFER(X)                                                                           \
    EACH_MODE(X, 0, 1, 0) EACH_MODE(X, 0, 2, 0) EACH_MODE(X, 0, 4, 0) EACH_MODE(X, 1, 1, 0)        \
    EACH_MODE(X, 1, 2, 0) EACH_MODE(X, 1, 4, 0) EACH_MODE(X, 1, 1, 1) EACH_MODE(X, 1, 2, 1)
/* clang-format on */

#define DEFINE_TRANSFER(loads, width, is_signed, mode)                                             \
    HANDLER(transfer_##loads##width##is_signed##mode) {                                            \
        return transfer(STATE, loads, width, is_signed, mode);                                     \
    }
#define LIST_TRANSFER(loads, width, is_signed, mode)                                               \
    [loads][width / 2][is_signed][mode] = transfer_##loads##width##is_signed##mode,

EACH_TRANSFER(DEFINE_TRANSFER)

static const wx_arm_handler transfers[2][3][2][MODE_COUNT] = {EACH_TRANSFER(LIST_TRANSFER)};

HANDLER(transfer_dual) {
    const wx_arm_instruction *in = &slot->instruction;
    bool loads = in->operation == WX_ARM_LOAD_DUAL;
    uint32_t address = REGISTERS[in->rn] + in->value, offset;
    if (!are_plain(sim, address, 8, loads ? WX_SLOW_LOAD : WX_SLOW_STORE, &offset))
        return interpret(STATE);
    if (loads) {
        REGISTERS[in->rd] = get(sim, offset, 4);
        REGISTERS[in->ra] = get(sim, offset + 4, 4);
    } else {
        put(sim, offset, 4, REGISTERS[in->rd]);
        put(sim, offset + 4, 4, REGISTERS[in->ra]);
        note_store(sim, slot, fuel, offset, 8);
    }
    return GO_ON(FLAGS);
}

/* NULL for what is new, leaves Thumb state or returns from an exception: none has such a slot. */
WX_ARM_FOLDED const wx_arm_slot *slot_at_pointer(const wx_sim *sim, uint32_t pointer) {
    return pointer < WX_ARM_EXC_RETURN ? wx_arm_find_slot(sim, pointer ^ 1, 0) : NULL;
}

WX_ARM_FOLDED outcome transfer_multiple(WX_ARM_PARAMETERS, bool loads, bool branches) {
    const wx_arm_instruction *in = &slot->instruction;
    uint32_t base = REGISTERS[in->rn], size = in->width, offset;
    uint32_t moved = in->descends ? base - size : base + size;
    const wx_arm_slot *target = NULL;
    if (!are_plain(sim, in->descends ? moved : base, size, loads ? WX_SLOW_LOAD : WX_SLOW_STORE,
                   &offset) ||
        (branches && !(target = slot_at_pointer(sim, get(sim, offset + size - 4, 4)))))
        return interpret(STATE);
    if (!loads)
        note_store(sim, slot, fuel, offset, size);
    for (uint32_t list = in->value & ~(1u << WX_ARM_PC); list; list &= list - 1, offset += 4) {
        if (loads)
            REGISTERS[__builtin_ctz(list)] = get(sim, offset, 4);
        else
            put(sim, offset, 4, REGISTERS[__builtin_ctz(list)]);
    }
    if (in->writes_back)
        REGISTERS[in->rn] = moved;
    return branches ? BRANCH(target) : GO_ON(FLAGS);
}

HANDLER(store_multiple) {
    return transfer_multiple(STATE, false, false);
}

HANDLER(load_multiple) {
    return transfer_multiple(STATE, true, false);
}

HANDLER(load_multiple_and_branch) {
    return transfer_multiple(STATE, true, true);
}

/* Branches. */

/* clang-format off */
#define EACH_CONDITION(X)                                                                          \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14)
/* clang-format on */

#define DEFINE_BRANCH(condition)                                                                   \
    HANDLER(branch_##condition) {                                                                  \
        (void)previous;                                                                            \
        return wx_arm_holds(condition, FLAGS) ? branch_away(sim, slot, fuel, FLAGS)                \
                                              : GO_ON(FLAGS);                                      \
    }
#define LIST_BRANCH(condition) branch_##condition,

EACH_CONDITION(DEFINE_BRANCH)

static const wx_arm_handler branches[] = {EACH_CONDITION(LIST_BRANCH)};

HANDLER(compare_and_branch) {
    const wx_arm_instruction *in = &slot->instruction;
    (void)previous;
    return !REGISTERS[in->rn] == (in->operation == WX_ARM_CBZ) ? BRANCH(slot->target)
                                                               : GO_ON(FLAGS);
}

HANDLER(call) {
    (void)previous;
    REGISTERS[WX_ARM_LR] = slot->next->address | 1;
    return BRANCH(slot->target);
}

HANDLER(branch_to_register) {
    const wx_arm_slot *target = slot_at_pointer(sim, REGISTERS[slot->instruction.rm]);
    if (!target)
        return interpret(STATE);
    if (slot->instruction.operation == WX_ARM_BLX)
        REGISTERS[WX_ARM_LR] = slot->next->address | 1;
    return BRANCH(target);
}

/* Choosing. */

static bool is_special(uint32_t number) {
    return number == WX_ARM_SP || number == WX_ARM_PC;
}

static wx_arm_handler for_process(const wx_arm_instruction *in) {
    bool keeps_sp_aligned = in->rd == WX_ARM_SP && in->rn == WX_ARM_SP && in->value % 4 == 0 &&
                            in->form <= WX_ARM_ROTATED_IMMEDIATE &&
                            (in->operation == WX_ARM_ADD || in->operation == WX_ARM_SUB);
    if ((is_special(in->rd) && !keeps_sp_aligned) || in->rn == WX_ARM_PC || in->rm == WX_ARM_PC)
        return NULL;
    return processes[in->operation][in->form][in->sets_flags];
}

static wx_arm_handler for_transfer(const wx_arm_instruction *in) {
    mode mode = in->post_indexed               ? AFTER
                : in->writes_back              ? BEFORE
                : in->form == WX_ARM_IMMEDIATE ? OFFSET
                                               : INDEXED;
    if (is_special(in->rd) || (in->writes_back && in->rn == WX_ARM_SP && in->value % 4))
        return NULL;
    return transfers[in->operation == WX_ARM_LOAD][in->width / 2][in->is_signed][mode];
}

static wx_arm_handler handler_for(const wx_arm_slot *slot) {
    const wx_arm_instruction *in = &slot->instruction;
    bool ends_it_block = !slot->next->it;
    if (in->operation <= WX_ARM_CMP)
        return for_process(in);
    if (in->operation <= WX_ARM_DIVIDE) {
        if (is_special(in->rd) || is_special(in->ra))
            return NULL;
        bool only_extends = in->operation == WX_ARM_EXTEND && in->rn == WX_ARM_ZERO && !in->amount;
        if (only_extends && in->width == 8)
            return in->is_signed ? sxtb : uxtb;
        if (only_extends && in->width == 16)
            return in->is_signed ? sxth : uxth;
        return in->operation == WX_ARM_DIVIDE ? divide : compute;
    }
    switch (in->operation) {
    case WX_ARM_LOAD:
    case WX_ARM_STORE:
        return for_transfer(in);
    case WX_ARM_LOAD_DUAL:
    case WX_ARM_STORE_DUAL:
        return in->writes_back || is_special(in->rd) || is_special(in->ra) ? NULL : transfer_dual;
    case WX_ARM_STORE_MULTIPLE:
        return store_multiple;
    case WX_ARM_LOAD_MULTIPLE:
        if (in->value >> WX_ARM_PC)
            return ends_it_block ? load_multiple_and_branch : NULL;
        return load_multiple;
    case WX_ARM_B:
        return in->value == slot->address || in->value == slot->next->address
                   ? NULL
                   : branches[in->condition];
    case WX_ARM_BL:
        return call;
    case WX_ARM_CBZ:
    case WX_ARM_CBNZ:
        return compare_and_branch;
    case WX_ARM_BX:
    case WX_ARM_BLX:
        return ends_it_block && in->rm != WX_ARM_PC ? branch_to_register : NULL;
    case WX_ARM_IT: /* the next slot is the one for its state */
        return slot->it ? NULL : nothing;
    case WX_ARM_NOP:
        return nothing;
    default:
        return NULL;
    }
}

void wx_arm_specialise(wx_arm_slot *slot, wx_arm_level level) {
    uint32_t condition = wx_arm_it_condition(slot->it);
    slot->fuel = (uint32_t)slot->instruction.cycles << CYCLE_SHIFT | 1;
    slot->branch_fuel = slot->fuel + (wx_arm_refill_cycles(level) << CYCLE_SHIFT);
    slot->body = handler_for(slot);
    slot->handler = !slot->body ? interpret : condition < WX_ARM_ALWAYS ? in_it_block : slot->body;
    slot->passes = 0;
    for (uint32_t nzcv = 0; slot->handler == in_it_block && nzcv < 16; nzcv++)
        slot->passes |= wx_arm_holds(condition, wx_arm_flags_from(nzcv << 28)) << nzcv;
}

outcome wx_arm_run_handlers(wx_sim *sim, const wx_arm_slot *slot, uint64_t instructions,
                            uint64_t cycles) {
    wx_arm_flags flags = wx_arm_flags_from(REGISTERS[WX_ARM_XPSR]);
    uint32_t fuel = (uint32_t)((cycles < MOST_CYCLES ? cycles : MOST_CYCLES) - 1) << CYCLE_SHIFT |
                    (uint32_t)((instructions < LONGEST_CHAIN ? instructions : LONGEST_CHAIN) - 1);
    wx_arm_code_of(sim)->first_fuel = fuel;
    return slot->handler(sim, slot, NULL, fuel, flags.result, flags.carries);
}
