#include "wringerx/native/explain/operands.h"

#include "wringerx/native/sim/arm/cpu.h"
#include "wringerx/native/sim/avr/lookahead.h"
#include "wringerx/native/sim/core.h"
#include "wringerx/native/sim/memory.h"
#include "wringerx/native/sim/msp430/decode.h"

#define ALL UINT32_MAX

static uint32_t bit(uint32_t number) {
    return number < 32 ? 1u << number : 0;
}

static uint32_t row(uint32_t first, uint32_t count) {
    return ((1u << count) - 1) << first;
}

static void fetch(const wx_sim *sim, uint32_t address, uint8_t *bytes, uint32_t size) {
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = sim->memory.bytes[wx_offset(&sim->memory, address + i)];
}

/* MSP430. */

static wx_msp430_instruction msp430_at(const wx_sim *sim, uint32_t address) {
    uint8_t bytes[WX_MSP430_LONGEST];
    wx_msp430_instruction in;
    fetch(sim, address, bytes, sizeof bytes);
    wx_msp430_decode(bytes, address, sim->core == wx_msp430x_core(), &in);
    return in;
}

static uint32_t msp430_register_of(wx_msp430_operand operand) {
    return operand.mode == WX_MSP430_REGISTER || operand.mode >= WX_MSP430_INDIRECT
               ? bit(operand.reg)
               : 0;
}

static wx_operands msp430_operands(const wx_sim *sim, wx_cpu_step step) {
    if (!step.is_instruction)
        return (wx_operands){0};
    wx_msp430_instruction in = msp430_at(sim, step.registers[WX_MSP430_PC]);
    uint32_t source = msp430_register_of(in.source), result = msp430_register_of(in.destination);
    uint32_t old_sp = step.registers[WX_MSP430_SP], sp = sim->identity.registers[WX_MSP430_SP];
    uint32_t count = in.repeats + 1u;
    if (in.repeats_by_register)
        return (wx_operands){.read = ALL};
    if (in.operation == WX_MSP430_PUSHM)
        return in.source.reg < WX_MSP430_CG + count
                   ? (wx_operands){.read = ALL}
                   : (wx_operands){.saved = {row(in.source.reg + 1u - count, count), sp, in.width}};
    if (in.operation == WX_MSP430_POPM)
        return (wx_operands){.restored = {{row(in.source.reg, count), old_sp, in.width}}};
    if (in.operation == WX_MSP430_PUSH && in.source.mode == WX_MSP430_REGISTER && count == 1)
        return (wx_operands){.saved = {source, sp, in.width}};
    if (in.operation != WX_MSP430_MOV || in.destination.mode != WX_MSP430_REGISTER || count > 1)
        return (wx_operands){.read = source | result};
    if (in.source.mode == WX_MSP430_INCREMENT && in.source.reg == WX_MSP430_SP)
        return (wx_operands){.restored = {{result, old_sp, in.width}}};
    return (wx_operands){.read = source, .overwritten = result};
}

static bool msp430_is_constant(wx_msp430_operand operand) {
    return operand.mode == WX_MSP430_CONSTANT || operand.mode == WX_MSP430_IMMEDIATE;
}

static uint32_t msp430_bits_used(const wx_sim *sim, uint32_t size) {
    wx_msp430_instruction in = msp430_at(sim, sim->books.last_pc);
    if (in.width != size || in.repeats || in.repeats_by_register)
        return ALL;
    if (in.operation == WX_MSP430_BIT && msp430_is_constant(in.source))
        return in.source.value;
    if (in.operation == WX_MSP430_BIT && in.source.mode == WX_MSP430_REGISTER)
        return sim->identity.registers[in.source.reg] + in.source.value;
    if (in.destination.mode != WX_MSP430_REGISTER || in.destination.reg <= WX_MSP430_CG ||
        in.source.mode != WX_MSP430_ABSOLUTE)
        return ALL;
    if (in.operation == WX_MSP430_BIT || in.operation == WX_MSP430_AND)
        return sim->identity.registers[in.destination.reg];
    wx_msp430_instruction next = msp430_at(sim, sim->books.last_pc + in.size);
    bool masks = in.operation == WX_MSP430_MOV && next.operation == WX_MSP430_AND &&
                 msp430_is_constant(next.source) && next.destination.mode == WX_MSP430_REGISTER &&
                 next.destination.reg == in.destination.reg;
    return masks ? next.source.value : ALL;
}

/* AVR. */

/* The registers are the first bytes of data space too. */
static wx_operands avr_transfer(wx_avr_instruction in, wx_cpu_step step) {
    bool is_direct = in.operation < WX_AVR_LD;
    uint32_t base = is_direct ? 0 : step.registers[in.r] | step.registers[in.r + 1] << 8;
    uint32_t pointer = is_direct ? 0 : row(in.r, 2);
    bool stores = in.operation == WX_AVR_STS || in.operation == WX_AVR_OUT ||
                  (in.operation >= WX_AVR_ST && in.operation <= WX_AVR_ST_DECREMENT);
    if (in.operation < WX_AVR_LPM && ((base + in.k) & WX_AVR_DATA_MASK) <= WX_AVR_SREG)
        return (wx_operands){.read = ALL};
    return stores ? (wx_operands){.read = pointer | bit(in.d)}
                  : (wx_operands){.read = pointer, .overwritten = bit(in.d)};
}

static wx_operands avr_operands(const wx_sim *sim, wx_cpu_step step) {
    if (!step.is_instruction)
        return (wx_operands){0};
    wx_avr_instruction in = wx_avr_instruction_at(sim, step.registers[WX_AVR_PC]);
    wx_avr_operation operation = in.operation;
    uint32_t d = bit(in.d), r = bit(in.r), top = WX_AVR_DATA_BASE + step.registers[WX_AVR_SP];
    switch (operation) {
    case WX_AVR_EOR:
    case WX_AVR_SUB:
        return d == r ? (wx_operands){.overwritten = d} : (wx_operands){.read = d | r};
    case WX_AVR_MOV:
        return (wx_operands){.read = r, .overwritten = d};
    case WX_AVR_MOVW:
        return (wx_operands){.read = 3 * r, .overwritten = 3 * d};
    case WX_AVR_LDI:
        return (wx_operands){.overwritten = d};
    case WX_AVR_ADIW:
    case WX_AVR_SBIW:
        return (wx_operands){.read = 3 * d};
    case WX_AVR_IJMP:
    case WX_AVR_ICALL:
        return (wx_operands){.read = row(WX_AVR_ZL, 2)};
    case WX_AVR_CPSE:
        return (wx_operands){.read = d | r};
    case WX_AVR_SBRC:
    case WX_AVR_SBRS:
        return (wx_operands){.read = d};
    case WX_AVR_SBI:
    case WX_AVR_CBI:
        return (wx_operands){0};
    case WX_AVR_PUSH:
        return (wx_operands){.saved = {d, top, 1}};
    case WX_AVR_POP:
        return (wx_operands){.restored = {{d, top + 1, 1}}};
    default:
        if (operation <= WX_AVR_FMULSU)
            return (wx_operands){.read = d | r, .overwritten = operation >= WX_AVR_MUL ? 3 : 0};
        if (operation <= WX_AVR_BST)
            return (wx_operands){.read = d};
        if (operation >= WX_AVR_LDS && operation <= WX_AVR_ELPM_INCREMENT)
            return avr_transfer(in, step);
        return (wx_operands){.read = operation >= WX_AVR_SPM ? ALL : 0};
    }
}

static uint32_t avr_bits_used(const wx_sim *sim, uint32_t size) {
    (void)size;
    wx_avr_instruction in = wx_avr_instruction_at(sim, sim->books.last_pc);
    if (in.operation == WX_AVR_SBIC || in.operation == WX_AVR_SBIS)
        return bit(in.r);
    wx_avr_instruction next = wx_avr_instruction_at(sim, sim->books.last_pc + in.size);
    bool loads = in.operation == WX_AVR_IN || in.operation == WX_AVR_LDS;
    return loads && next.operation == WX_AVR_ANDI && next.d == in.d ? next.k : ALL;
}

/* Cortex-M. */

enum { STACKED = 0x100f /* r0 to r3, and r12 */, FRAME = 32, FLOAT_FRAME_READ = 100 };

static wx_operands arm_instruction(const wx_sim *sim, wx_cpu_step step, wx_arm_instruction in) {
    wx_arm_operation operation = in.operation;
    uint32_t sources = bit(in.rn) | bit(in.rm) | bit(in.ra), result = bit(in.rd);
    bool on_stack = in.rn == WX_ARM_SP && in.writes_back;
    if (operation == WX_ARM_STORE_MULTIPLE && on_stack && in.descends)
        return (wx_operands){.saved = {in.value, sim->identity.registers[WX_ARM_SP], 4}};
    if (operation == WX_ARM_LOAD_MULTIPLE && on_stack && !in.descends)
        return (wx_operands){.restored = {{in.value, step.registers[WX_ARM_SP], 4}}};
    if (operation == WX_ARM_STORE_MULTIPLE)
        return (wx_operands){.read = sources | in.value};
    if (operation == WX_ARM_LOAD_MULTIPLE)
        return (wx_operands){.read = sources, .overwritten = in.value};
    if (operation < WX_ARM_TST || operation == WX_ARM_LOAD || operation == WX_ARM_EXTEND ||
        operation == WX_ARM_EXTRACT)
        return (wx_operands){.read = sources, .overwritten = result};
    if (operation == WX_ARM_FLOAT || operation >= WX_ARM_MRS)
        return (wx_operands){.read = ALL};
    return (wx_operands){.read = sources | result};
}

static wx_operands arm_operands(const wx_sim *sim, wx_cpu_step step) {
    const uint32_t *now = sim->identity.registers;
    bool changes_level = wx_arm_current_exception(now) != wx_arm_current_exception(step.registers);
    if (!step.is_instruction) {
        uint32_t frame = now[wx_arm_active_sp(step.registers)];
        return step.is_interrupt ? (wx_operands){.saved = {STACKED, frame, 4}}
                                 : (wx_operands){.read = changes_level ? ALL : 0};
    }
    uint8_t bytes[4];
    fetch(sim, step.registers[WX_ARM_PC], bytes, sizeof bytes);
    bool is_conditional = wx_arm_it_from(step.registers[WX_ARM_XPSR]);
    wx_arm_instruction in =
        wx_arm_decode(bytes[0] | bytes[1] << 8, bytes[2] | bytes[3] << 8, step.registers[WX_ARM_PC],
                      wx_arm_level_of(sim), is_conditional);
    wx_operands operands = arm_instruction(sim, step, in);
    if (is_conditional)
        return (wx_operands){.read = operands.read | operands.saved.registers |
                                     (changes_level ? ALL : 0)};
    if (!changes_level)
        return operands;
    /* A fault's handler starts with such a value in LR, and what a return leads to does not. */
    bool returns = (in.operation == WX_ARM_BX || in.operation == WX_ARM_LOAD_MULTIPLE) &&
                   now[WX_ARM_LR] < WX_ARM_EXC_RETURN;
    if (!returns)
        return (wx_operands){.read = ALL};
    uint32_t size = now[WX_ARM_CONTROL] & WX_CONTROL_FPCA ? FLOAT_FRAME_READ : FRAME;
    operands.restored[1] = (wx_stacking){STACKED, step.last_load_end - size, 4};
    return operands;
}

static uint32_t all_bits_used(const wx_sim *sim, uint32_t size) {
    (void)sim, (void)size;
    return ALL;
}

wx_operand_reader wx_operand_reader_for(const wx_sim *sim) {
    if (sim->core == wx_avr_core())
        return (wx_operand_reader){ALL, avr_operands, avr_bits_used};
    if (sim->core == wx_msp430_core() || sim->core == wx_msp430x_core())
        return (wx_operand_reader){row(WX_MSP430_CG + 1, 12), msp430_operands, msp430_bits_used};
    return (wx_operand_reader){row(0, WX_ARM_SP), arm_operands, all_bits_used};
}
